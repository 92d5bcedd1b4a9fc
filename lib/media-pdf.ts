/** The typed text of a PDF's pages, through poppler. */
import type { MediaContext } from './media-context.ts';
import { canRun, runProgram } from './media-document-program.ts';
import { strikeFinder } from './media-pdf-strikes.ts';
import { boxedPages, markLayout, pageLines, runsAcross, upright } from './media-pdf-words.ts';
import { inFont } from './media-symbols.ts';
import { type Word, wordsOfText } from './media-table-layout.ts';

/** One page in two forms: laid out with spaces, and as words in their places. */
export interface PlacedText {
  text: string;
  lines: Word[][];
}

export interface TypedPage extends PlacedText {
  /** How much of the page pictures cover, where 1 is all of it. */
  pictureShare: number;
}

export interface Pdf {
  count: number;
  /** Counts from 1. */
  page(number: number): Promise<TypedPage>;
}

const POINTS_PER_INCH = 72;
/** A page with this much under pictures is a scan, which has no drawn lines and is slow to turn into SVG. */
const SCANNED_SHARE = 0.9;

/** In square points, from the table that `pdfimages -list` prints. */
function pictureArea(list: string): number {
  let area = 0;
  for (const line of list.split('\n')) {
    const fields = line.trim().split(/\s+/);
    const [, , type, width, height] = fields;
    const [xPerInch, yPerInch] = fields.slice(-4);
    const squareInches = (Number(width) / Number(xPerInch)) * (Number(height) / Number(yPerInch));
    if ((type === 'image' || type === 'stencil') && Number.isFinite(squareInches))
      area += squareInches * POINTS_PER_INCH ** 2;
  }
  return area;
}

/** The laid-out pages of the PDF that was read last, so that going on in it does not lay all of them out again. */
const lastLayout = (): { bytes?: Buffer; texts: string[] } => ({ texts: [] });

async function laidOutPages(mediaContext: MediaContext, absolute: string, bytes: Buffer): Promise<string[]> {
  const last = mediaContext.scope.once(lastLayout);
  if (last.bytes?.equals(bytes)) return last.texts;
  const layout = await runProgram(mediaContext, 'pdftotext', '-layout', '-enc', 'UTF-8', absolute, '-');
  // A form feed ends each page.
  last.texts = String(layout).split('\f').slice(0, -1);
  last.bytes = bytes;
  return last.texts;
}

export async function openPdf(mediaContext: MediaContext, absolute: string, bytes: Buffer): Promise<Pdf> {
  const texts = await laidOutPages(mediaContext, absolute, bytes);

  async function page(number: number): Promise<TypedPage> {
    const range = ['-f', String(number), '-l', String(number)];
    // The laid-out text is good without these, so their failure is no failure of the page.
    const tryRun = async (name: string, ...args: string[]): Promise<Buffer | undefined> =>
      canRun(mediaContext, name) ? runProgram(mediaContext, name, ...range, ...args).catch(() => undefined) : undefined;

    const text = texts[number - 1] ?? '';
    const [boxes, pictures] = await Promise.all([
      tryRun('pdftotext', '-bbox', '-enc', 'UTF-8', absolute, '-'),
      tryRun('pdfimages', '-list', absolute),
    ]);
    const [boxed] = boxedPages(String(boxes ?? '')).map(upright);
    const pictureShare = boxed ? pictureArea(String(pictures ?? '')) / (boxed.width * boxed.height) : 0;
    if (!boxed || !runsAcross(boxed)) return { text: inFont(text), lines: wordsOfText(text), pictureShare };
    const svg = pictureShare < SCANNED_SHARE ? await tryRun('pdftocairo', '-svg', '-nocrop', absolute, '-') : undefined;
    const lines = pageLines(boxed, strikeFinder(String(svg ?? ''), boxed.transform));
    return {
      text: inFont(markLayout(text, lines.flat())),
      lines: lines.map((words) => words.map((word) => ({ ...word, text: inFont(word.text) }))),
      pictureShare,
    };
  }
  return { count: texts.length, page };
}
