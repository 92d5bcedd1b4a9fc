/** Measures a page as it stands now: its layout and that of its frames, and then its pixels. */
import { AUDIT, FOCUS_AUDIT, PIXEL_AUDIT, PIXEL_QUESTIONS, PLACE_OF_FRAME } from './page-audit.ts';
import { type Box, intersection } from './page-audit-dom.ts';
import type { Questions } from './page-audit-pixels.ts';
import type { Measured } from './page-audit-scene.ts';
import type { Size, Trace } from './page-load.ts';
import { inPage, type Tab } from './page-tab.ts';

/** A page that has loaded, and is being measured. */
export interface OpenPage {
  tab: Tab;
  trace: Trace;
  /** Steps were taken. */
  wasUsed: boolean;
  hasScripts: boolean;
}

export interface View {
  found: Measured[];
  /** In base64. Taken only if it was asked for or needed. */
  png: string | undefined;
  blank: boolean;
  responsive: boolean;
  /** What only the pixels can settle, and lies below the window. */
  unsettled: Box[];
}

interface FrameTree {
  frame: { id: string };
  childFrames?: FrameTree[];
}

const MAX_FRAMES = 6;

export function moved<Item extends { box: Box }>(item: Item, { left, top }: { left: number; top: number }): Item {
  const { box } = item;
  return {
    ...item,
    box: { left: box.left + left, top: box.top + top, right: box.right + left, bottom: box.bottom + top },
  };
}

/** Keeps those of which a good part lies in the area, cut to it. */
function within<Item extends { box: Box }>(items: Item[], area: Box): Item[] {
  const ENOUGH_PIXELS = 100;
  return items.flatMap((item) => {
    const box = intersection(item.box, area);
    const isEnough = (from: keyof Box, to: keyof Box): boolean =>
      box !== undefined && box[to] - box[from] >= Math.min(ENOUGH_PIXELS, item.box[to] - item.box[from]);
    return box && isEnough('left', 'right') && isEnough('top', 'bottom') ? { ...item, box } : [];
  });
}

/** Calls `measure` on each frame of the page's own origin that shows. `place` is the frame's box in the window. */
async function inFrames<Value>(tab: Tab, measure: (frame: Tab, place: Box) => Promise<Value>): Promise<Value[]> {
  const idsBelow = ({ childFrames = [] }: FrameTree): string[] =>
    childFrames.flatMap((child) => [child.frame.id, ...idsBelow(child)]);
  const { frameTree } = await tab.send('Page.getFrameTree');
  const values: Value[] = [];
  for (const id of idsBelow(frameTree as FrameTree)) {
    if (values.length === MAX_FRAMES) break;
    const frame = { ...tab, id };
    try {
      const place = await inPage(frame, PLACE_OF_FRAME);
      if (place) values.push(await measure(frame, place));
    } catch {
      // The page has removed the frame, or has sent it elsewhere.
    }
  }
  return values;
}

function foundInFrame(found: Measured[], place: Box): Measured[] {
  // A frame may scroll, as any box may.
  return found.filter(({ kind }) => kind !== 'scroll').map((each) => moved(each, place));
}

async function auditFrame(frame: Tab, place: Box, wasUsed: boolean): Promise<Questions & { found: Measured[] }> {
  const { found, overPictures, canvases } = await inPage(frame, AUDIT, wasUsed);
  const placed = <Item extends { box: Box }>(items: Item[]): Item[] =>
    within(
      items.map((each) => moved(each, place)),
      place,
    );
  return { found: foundInFrame(found, place), overPictures: placed(overPictures), canvases: placed(canvases) };
}

/** Those that a screenshot of the window can answer. */
function answerable({ overPictures, canvases }: Questions, { loads }: Trace, { width, height }: Size): Questions {
  const area = { left: 0, top: 0, right: width, bottom: height };
  // The picture behind a text may be one that we denied the page.
  const lacksPicture = [...loads.values()].some(({ type, fault }) => fault === 'blocked' && /Image|Media/.test(type));
  return { overPictures: lacksPicture ? [] : within(overPictures, area), canvases: within(canvases, area) };
}

async function screenshot(tab: Tab): Promise<string> {
  const { data } = await tab.send('Page.captureScreenshot', { optimizeForSpeed: true });
  return String(data);
}

/** `size` is that of the window. */
export async function takeView({ tab, trace, wasUsed }: OpenPage, size: Size, wantsPicture: boolean): Promise<View> {
  const main = await inPage(tab, AUDIT, wasUsed);
  const audits = [main, ...(await inFrames(tab, (frame, place) => auditFrame(frame, place, wasUsed)))];
  const all = {
    overPictures: audits.flatMap(({ overPictures }) => overPictures),
    canvases: audits.flatMap(({ canvases }) => canvases),
  };
  const questions = answerable(all, trace, size);
  const needsPixels = main.empty || questions.overPictures.length > 0 || questions.canvases.length > 0;
  const png = needsPixels || wantsPicture ? await screenshot(tab) : undefined;
  const pixels = png && needsPixels ? await inPage(tab, PIXEL_AUDIT, png, questions) : { found: [], plain: false };
  const blank = main.empty && pixels.plain;
  return {
    found: [...audits.flatMap(({ found }) => found), ...(blank ? [] : pixels.found)],
    png,
    blank,
    responsive: main.responsive,
    unsettled: [...main.overPictures, ...main.canvases]
      .map(({ box }) => box)
      .filter(({ top }) => top > size.height - 100),
  };
}

/** Only what the pixels of the window tell. */
export async function measurePixels({ tab, trace }: OpenPage, size: Size): Promise<Measured[]> {
  const questions = answerable(await inPage(tab, PIXEL_QUESTIONS), trace, size);
  if (questions.overPictures.length === 0 && questions.canvases.length === 0) return [];
  const { found } = await inPage(tab, PIXEL_AUDIT, await screenshot(tab), questions);
  return found;
}

export async function measureFocus(tab: Tab): Promise<Measured[]> {
  const own = await inPage(tab, FOCUS_AUDIT);
  const framed = await inFrames(tab, async (frame, place) => foundInFrame(await inPage(frame, FOCUS_AUDIT), place));
  return [...own, ...framed.flat()];
}
