/** Puts the words of a PDF page on their lines, from their boxes, and finds those that are raised, lowered or struck. */
import { descendants, parseXml } from './core-xml.ts';
import { type Run, type Script, showRuns } from './media-runs.ts';
import type { Word } from './media-table-layout.ts';

export type Point = [x: number, y: number];
export type Transform = (point: Point) => Point;

/** In points, from the page's top left corner. */
export interface Box {
  text: string;
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export interface BoxedPage {
  width: number;
  height: number;
  boxes: Box[];
  /** Takes a point of the page as it is stored to where it is among `boxes`. */
  transform: Transform;
}

export interface PageWord extends Word {
  /** Without marks. */
  plain: string;
}

/** Gives a box's text as runs, of which those with a line through them are marked. */
export type StrikeFinder = (box: Box) => Run[];

/** These are all shares of the height of a word. */
const SMALLER = 0.9;
const INDEX_SIZE = 0.75;
const MUCH_SMALLER = 0.45;
/** How far the baseline of smaller text moves. Text of the full size must move by `SAME_SIZE_SHIFT`. */
const RAISE = { least: 0.12, most: 0.55 };
const DROP = { least: 0.06, leastForDigits: 0.025, most: 0.4 };
const SAME_SIZE_SHIFT = 0.2;
const SAME_LINE = 0.5;
/** A box reaches below the baseline by about this much. */
const DESCENT = 0.21;
/** Lines that are this far apart have room for another between them. */
const LINE_PITCH = 1.6;
/** A longer word of the full size that is off the line belongs to the next column. */
const MAX_SAME_SIZE_CHARS = 3;
/** In widths of a character. */
const TOUCHING = { gap: 0.2, overlap: 0.4 };
const RIGHT_TO_LEFT = /[\p{Script=Hebrew}\p{Script=Arabic}]/u;

const heightOf = ({ top, bottom }: Box): number => bottom - top;
const baselineOf = (box: Box): number => box.bottom - DESCENT * heightOf(box);
const middleOf = ({ top, bottom }: Box): number => (top + bottom) / 2;

/** Reads what `pdftotext -bbox` prints. */
export function boxedPages(html: string): BoxedPage[] {
  const parsed = parseXml(html.slice(html.lastIndexOf('<body>'), html.lastIndexOf('</html>')));
  return descendants('root' in parsed ? parsed.root : undefined, 'page').map(({ attributes, children }) => ({
    width: Number(attributes.width),
    height: Number(attributes.height),
    transform: (point) => point,
    boxes: children
      .filter(({ text }) => text.trim())
      .map(({ text, attributes: { xMin, xMax, yMin, yMax } }) => ({
        text,
        left: Number(xMin),
        right: Number(xMax),
        top: Number(yMin),
        bottom: Number(yMax),
      })),
  }));
}

const isTurned = (box: Box): boolean => box.text.length > 4 && heightOf(box) > box.right - box.left;

/** A wide table is often printed on its side. This turns such a page so that its text is level. */
export function upright(page: BoxedPage): BoxedPage {
  const telling = page.boxes.filter(({ text }) => text.length > 4);
  if (telling.filter(isTurned).length <= telling.length / 2) return page;
  // The words come in the order in which they are read.
  let stepsDown = 0;
  for (const [index, box] of page.boxes.entries()) {
    const next = page.boxes[index + 1];
    if (next && Math.abs(next.left - box.left) < 1) stepsDown += Math.sign(next.top - box.top);
  }
  const transform: Transform = ([x, y]) => (stepsDown > 0 ? [y, -x] : [-y, x]);
  const boxes = page.boxes.map(({ text, left, right, top, bottom }) => {
    const [x1, y1] = transform([left, top]);
    const [x2, y2] = transform([right, bottom]);
    return { text, left: Math.min(x1, x2), right: Math.max(x1, x2), top: Math.min(y1, y2), bottom: Math.max(y1, y2) };
  });
  return { ...page, boxes, transform };
}

/** Most of its text runs from left to right, as the rest of this file assumes. */
export function runsAcross({ boxes }: BoxedPage): boolean {
  const telling = boxes.filter(({ text }) => text.length > 4);
  // Text that is mirrored or bent falls apart into single letters.
  if (boxes.filter(({ text }) => /^[a-z]$/i.test(text)).length > Math.max(50, boxes.length / 2)) return false;
  const others = telling.filter((box) => isTurned(box) || RIGHT_TO_LEFT.test(box.text));
  return others.length <= telling.length / 4;
}

function scriptBeside(box: Box, base: Box): Script | undefined {
  const size = heightOf(box) / heightOf(base);
  if (size < MUCH_SMALLER || size > 1 / SMALLER || isTurned(box) || isTurned(base)) return undefined;
  const raise = (baselineOf(base) - baselineOf(box)) / heightOf(base);
  if (size >= SMALLER && (Math.abs(raise) < SAME_SIZE_SHIFT || box.text.length > MAX_SAME_SIZE_CHARS)) return undefined;
  if (raise > RAISE.least && raise < RAISE.most) return 'raised';
  // Fonts differ in their descent, so small capitals can seem as low as an index is.
  const leastDrop = /^\d/.test(box.text) && size < INDEX_SIZE ? DROP.leastForDigits : DROP.least;
  return -raise > leastDrop && -raise < DROP.most ? 'lowered' : undefined;
}

/** A gap that is clearly less than a space parts nothing. */
function touches(left: Box, right: Box): boolean {
  const charWidth = (right.right - left.left) / (left.text.length + right.text.length);
  const gap = right.left - left.right;
  return gap <= TOUCHING.gap * charWidth && gap >= -TOUCHING.overlap * charWidth;
}

/** Smaller words are placed last, so that each finds the line of the word that it stands beside. */
function linesOf(boxes: Box[]): Box[][] {
  const lines: Box[][] = [];
  const byHeight = [...boxes].sort((a, b) => Math.round(heightOf(b)) - Math.round(heightOf(a)) || a.left - b.left);
  for (const box of byHeight) {
    const distance = ([first]: Box[]): number => Math.abs(middleOf(first as Box) - middleOf(box));
    const isClear = (line: Box[]): boolean =>
      line.every((other) => Math.min(other.right, box.right) - Math.max(other.left, box.left) < heightOf(box) / 2);
    const near = lines.filter((line) => distance(line) < heightOf(line[0] as Box) && isClear(line));
    const line =
      near.find((each) => each.some((other) => touches(other, box) && scriptBeside(box, other))) ??
      near.filter((each) => distance(each) <= SAME_LINE * heightOf(box)).sort((a, b) => distance(a) - distance(b))[0];
    if (line) line.push(box);
    else lines.push([box]);
  }
  return lines.sort(([a], [b]) => middleOf(a as Box) - middleOf(b as Box));
}

/** A change of font starts a new box within a word. */
function wordOf(parts: Box[], findStrikes: StrikeFinder): PageWord {
  const tallest = Math.max(...parts.map(heightOf));
  const base = parts.find((part) => heightOf(part) >= SMALLER * tallest) as Box;
  const runs = parts.flatMap((part) => {
    const pieces = isTurned(part) ? [{ text: part.text }] : findStrikes(part);
    return pieces.map((run) => ({ ...run, script: scriptBeside(part, base) }));
  });
  const plain = parts.map(({ text }) => text).join('');
  const start = (parts[0] as Box).left;
  const end = (parts.at(-1) as Box).right;
  return { text: showRuns(runs), plain, start, end, charWidth: (end - start) / plain.length };
}

function wordsOf(line: Box[], findStrikes: StrikeFinder): PageWord[] {
  const words: Box[][] = [];
  for (const box of line.toSorted((a, b) => a.left - b.left)) {
    const word = words.at(-1);
    if (word && touches(word.at(-1) as Box, box)) word.push(box);
    else words.push([box]);
  }
  return words.map((parts) => wordOf(parts, findStrikes));
}

/** From top to bottom, with an empty line for each that would fit in a gap. */
export function pageLines({ boxes }: BoxedPage, findStrikes: StrikeFinder): PageWord[][] {
  const lines: PageWord[][] = [];
  let previous: Box | undefined;
  for (const line of linesOf(boxes)) {
    const first = line[0] as Box;
    const pitch = LINE_PITCH * Math.max(1, heightOf(first));
    const blanks = previous ? Math.floor((first.top - previous.bottom) / pitch + SAME_LINE) : 0;
    lines.push(...Array.from({ length: Math.min(blanks, 10) }, () => []), wordsOf(line, findStrikes));
    previous = first;
  }
  return lines;
}

/**
 * Puts the marks into the page's laid-out text, where the Nth word that is spelled one way is the Nth on the page. Marked
 * words that cannot be matched so are listed at the end.
 */
export function markLayout(text: string, words: PageWord[]): string {
  const marked = words.filter((word) => word.text !== word.plain);
  const spelled = text.match(/\S+/g) ?? [];
  const queues = new Map<string, string[]>();
  for (const plain of new Set(marked.map((word) => word.plain))) {
    const alike = words.filter((word) => word.plain === plain).map((word) => word.text);
    if (alike.length === spelled.filter((word) => word === plain).length) queues.set(plain, alike);
  }
  const unplaced = new Set(marked.filter(({ plain }) => !queues.has(plain)).map((word) => word.text));
  const result = text.replace(/\S+/g, (word) => queues.get(word)?.shift() ?? word);
  if (unplaced.size === 0) return result;
  return `${result}\n[Shown above without their marks: ${[...unplaced].join('  ')}]`;
}
