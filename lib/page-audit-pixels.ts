/// <reference lib="dom" />
/** Settles from a screenshot what the styles cannot tell. Runs in the page, since Node cannot decode a picture. */
import { contrastFinding, contrastRatio, paintOver, type TextOverPicture } from './page-audit-contrast.ts';
import { type Box, windowBox } from './page-audit-dom.ts';
import type { Measured } from './page-audit-scene.ts';

export interface Questions {
  overPictures: TextOverPicture[];
  canvases: Measured[];
}

function isOneColour({ data }: ImageData): boolean {
  const pixels = new Uint32Array(data.buffer);
  return pixels.every((pixel) => pixel === pixels[0]);
}

/** The contrast that the best tenth of the pixels reach, so that text counts as faint only where nearly all of it is. */
function contrastAgainst({ colour }: TextOverPicture, { data }: ImageData): number {
  const ratios: number[] = [];
  for (let at = 0; at < data.length; at += 4) {
    const [red = 0, green = 0, blue = 0] = data.subarray(at, at + 3);
    const background = { red, green, blue, alpha: 1 };
    ratios.push(contrastRatio(paintOver(colour, background), background));
  }
  return ratios.sort((a, b) => a - b)[Math.floor(ratios.length * 0.9)] ?? Infinity;
}

/** `png` is the window, in base64, and holds the box of each question. */
export async function readPixels(png: string, questions: Questions): Promise<{ found: Measured[]; plain: boolean }> {
  const UNREADABLE_BELOW = 2.5;
  /** Leaves out a border and its rounded corners. */
  const EDGE_PIXELS = 12;
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (char) => char.charCodeAt(0))]));
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const context = canvas.getContext('2d', { willReadFrequently: true }) as OffscreenCanvasRenderingContext2D;
  context.drawImage(picture, 0, 0);
  const pixelsIn = ({ left, top, right, bottom }: Box, inset = 0): ImageData =>
    context.getImageData(left + inset, top + inset, right - left - 2 * inset, bottom - top - 2 * inset);
  const faintByLook = new Map<string, Measured>();
  for (const each of questions.overPictures) {
    const look = JSON.stringify(each.colour);
    if (faintByLook.has(look)) continue;
    const ratio = contrastAgainst(each, pixelsIn(each.box));
    if (ratio < UNREADABLE_BELOW) faintByLook.set(look, contrastFinding(each.text, each.box, ratio, each.needed));
  }
  const undrawn = questions.canvases.filter(({ box }) => isOneColour(pixelsIn(box, EDGE_PIXELS)));
  return { found: [...faintByLook.values(), ...undrawn], plain: isOneColour(pixelsIn(windowBox())) };
}

export const PIXEL_HELPERS = [isOneColour, contrastAgainst];
