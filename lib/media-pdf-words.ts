/** Puts the words of a PDF page on their lines, from their boxes, and finds those that are raised, lowered or struck. */
import { descendants, parseXml } from './core-xml.ts';
import { type Run, type Script, showRuns } from './media-runs.ts';
import type { Word } from './media-table-layout.ts';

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
}

export interface PageWord extends Word {
  /** Without marks. */
  plain: string;
}

/** Gives a box's text as runs, of which those with a line through them are marked. */
export type StrikeFinder = (box: Box) => Run[];

/** These are all shares of the height of a word. */
const SMALLER = 0.9;
const TOUCHING = 0.12;
const LEAST_RAISE = 0.12;
const LEAST_DROP = 0.2;
const SAME_LINE = 0.5;
/** A box reaches below the baseline by about this much. */
const DESCENT = 0.21;
/** Lines that are this far apart have room for another between them. */
const LINE_PITCH = 1.6;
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

/** Most of its text runs from left to right, as the rest of this file assumes. */
export function runsAcross({ boxes }: BoxedPage): boolean {
  const telling = boxes.filter(({ text }) => text.length > 4);
  const others = telling.filter((box) => isTurned(box) || RIGHT_TO_LEFT.test(box.text));
  return others.length <= telling.length / 4;
}

function scriptBeside(box: Box, base: Box): Script | undefined {
  const height = heightOf(base);
  const raise = (baselineOf(base) - baselineOf(box)) / height;
  const isSmaller = heightOf(box) < SMALLER * height;
  if (Math.abs(raise) > 2 * SAME_LINE * SMALLER || heightOf(box) > height / SMALLER || height > 2.2 * heightOf(box))
    return undefined;
  if (raise > (isSmaller ? LEAST_RAISE : LEAST_DROP)) return 'raised';
  return raise < -(isSmaller ? LEAST_RAISE / 2 : LEAST_DROP) ? 'lowered' : undefined;
}

const touches = (left: Box, right: Box): boolean =>
  Math.abs(right.left - left.right) <= TOUCHING * Math.max(heightOf(left), heightOf(right));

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
  const runs = parts.flatMap((part) => findStrikes(part).map((run) => ({ ...run, script: scriptBeside(part, base) })));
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
export function withMarks(text: string, words: PageWord[]): string {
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
