/** The typed text of a PDF's pages, through poppler. */
import type { MediaContext } from './media-context.ts';
import { canRun, runProgram } from './media-document-program.ts';
import { noStrikes, strikeFinder } from './media-pdf-strikes.ts';
import { boxedPages, pageLines, runsAcross, withMarks } from './media-pdf-words.ts';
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
const SCANNED_SHARE = 0.9;
/** Enough to tell a line through small print from its letters. */
const PICTURE_PIXELS = 2200;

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

export async function openPdf(mediaContext: MediaContext, absolute: string): Promise<Pdf> {
  const layout = await runProgram(mediaContext, 'pdftotext', '-layout', '-enc', 'UTF-8', absolute, '-');
  // A form feed ends each page.
  const texts = String(layout).split('\f').slice(0, -1);

  async function page(number: number): Promise<TypedPage> {
    const run = (name: string, ...args: string[]): Promise<Buffer> =>
      runProgram(mediaContext, name, '-f', String(number), '-l', String(number), ...args);
    // The typed text is good without these two, so their failure is no failure of the page.
    const tryRun = async (name: string, ...args: string[]): Promise<Buffer | undefined> =>
      canRun(mediaContext, name) ? run(name, ...args).catch(() => undefined) : undefined;

    const text = texts[number - 1] ?? '';
    const [boxes, pictures, drawn] = await Promise.all([
      run('pdftotext', '-bbox', '-enc', 'UTF-8', absolute, '-'),
      tryRun('pdfimages', '-list', absolute),
      text.trim() ? tryRun('pdftoppm', '-gray', '-scale-to', String(PICTURE_PIXELS), absolute) : undefined,
    ]);
    const [boxed] = boxedPages(String(boxes));
    const pictureShare = boxed ? pictureArea(String(pictures ?? '')) / (boxed.width * boxed.height) : 0;
    if (!boxed || !runsAcross(boxed)) return { text: inFont(text), lines: wordsOfText(text), pictureShare };
    // The hidden text over a scan does not lie exactly on its letters.
    const lines = pageLines(boxed, drawn && pictureShare < SCANNED_SHARE ? strikeFinder(boxed, drawn) : noStrikes);
    return {
      text: inFont(withMarks(text, lines.flat())),
      lines: lines.map((words) => words.map((word) => ({ ...word, text: inFont(word.text) }))),
      pictureShare,
    };
  }
  return { count: texts.length, page };
}
