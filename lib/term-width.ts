/** Measures and wraps text as a terminal lays it out: by grapheme, in columns. */

/** Each of these is a grapheme one column wide, so most text never loads the segmenter. */
const SIMPLE = /^[ -~\xa0-\u02ff\u2010-\u2027\u2030-\u205e\u2190-\u22ff\u2500-\u259f\u2800-\u28ff]*$/;
const WIDE =
  /^[\u1100-\u115f\u2329\u232a\u2e80-\u303e\u3041-\ua4cf\ua960-\ua97f\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{16fe0}-\u{1b2ff}\u{1f200}-\u{1f265}\u{20000}-\u{3fffd}]/u;
const EMOJI = /^\p{Emoji_Presentation}|^\p{Emoji}\ufe0f/u;
const UNSEEN = /[\p{Mn}\p{Me}\p{Cf}]/gu;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are our own style codes.
const STYLE = /(\x1b\[[\d;]*m)/;
const RESET = '\x1b[0m';
/** The segmenter's cost grows with the square of what it is given. */
const SLICE = 256;
export const TAB = '    ';

let segmenter: Intl.Segmenter | undefined;

export function graphemes(text: string): string[] {
  if (SIMPLE.test(text.replace(/[\n\t]/g, ''))) return text.split('');
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  for (let at = 0; at < text.length; ) {
    const end = at + SLICE + ((text.codePointAt(at + SLICE - 1) ?? 0) > 0xffff ? 1 : 0);
    const pieces = Array.from(segmenter.segment(text.slice(at, end)), ({ segment }) => segment);
    // The last one may go on in the next slice.
    if (end < text.length && pieces.length > 1) pieces.pop();
    for (const piece of pieces) at += piece.length;
    found.push(...pieces);
  }
  return found;
}

export const graphemeAfter = (text: string, at: number): string => graphemes(text.slice(at, at + SLICE))[0] ?? '';

export const graphemeBefore = (text: string, at: number): string =>
  graphemes(text.slice(Math.max(0, at - SLICE), at)).at(-1) ?? '';

/** The columns of one grapheme, or of the plain text that stands in for one. */
export function cellWidth(cell: string): number {
  if (SIMPLE.test(cell)) return cell.length;
  return WIDE.test(cell) || EMOJI.test(cell) ? 2 : [...cell.replace(UNSEEN, '')].length;
}

export const cellsWidth = (cells: readonly string[]): number => cells.reduce((sum, cell) => sum + cellWidth(cell), 0);

function cellsOf(painted: string): { cells: string[]; styles: string[] } {
  const [cells, styles]: [string[], string[]] = [[], []];
  let style = '';
  for (const [index, piece] of painted.replaceAll('\t', TAB).split(STYLE).entries()) {
    if (index % 2) style = piece === RESET ? '' : piece;
    else for (const cell of graphemes(piece)) styles[cells.push(cell) - 1] = style;
  }
  return { cells, styles };
}

export const widthOf = (painted: string): number => cellsWidth(cellsOf(painted).cells);

/** Where each row starts. With `byWord`, one space may hang past the edge. */
export function rowStarts(cells: readonly string[], width: number, byWord: boolean): number[] {
  const starts = [0];
  let [start, used, gap] = [0, 0, 0];
  for (const [at, cell] of cells.entries()) {
    const size = cellWidth(cell);
    while (at > start && used + size > width + (byWord && cell === ' ' ? 1 : 0)) {
      start = byWord && gap > start ? gap : at;
      used = cellsWidth(cells.slice(start, at));
      starts.push(start);
    }
    used += size;
    if (cell === ' ' || size > 1) gap = at + 1;
  }
  return starts;
}

/** One line as rows no wider than `width`, each of which opens and closes its own styles. */
export function wrap(painted: string, width: number, byWord = true): string[] {
  const { cells, styles } = cellsOf(painted);
  return rowStarts(cells, width, byWord).map((start, index, starts) => {
    let end = starts[index + 1] ?? cells.length;
    while (byWord && end > start && cells[end - 1] === ' ') end--;
    let [row, style] = ['', ''];
    for (let at = start; at < end; at++) {
      if (styles[at] !== style) row += `${style && RESET}${styles[at]}`;
      style = styles[at] as string;
      row += cells[at];
    }
    return `${row}${style && RESET}`;
  });
}

/** Breaks long lines between words. One with a word too long for a row, such as an address, is left whole to be copied. */
export function fold(painted: string, width: number): string {
  const room = width - TAB.length;
  // A style may span lines, and each row has to open its own.
  let open = '';
  const lines = painted.split('\n').map((line) => {
    const whole = open + line;
    const last = whole.split(STYLE).at(-2);
    open = last && last !== RESET ? last : '';
    const stays = widthOf(line) <= width || line.split(' ').some((word) => widthOf(word) > room);
    return stays ? whole : `${wrap(whole, room).join(`\n${TAB}`)}${open}`;
  });
  return lines.join('\n');
}

/** One row, with an ellipsis where it was cut. */
export function fit(painted: string, width: number): string {
  const row = painted.replaceAll('\t', TAB).replaceAll('\n', ' ');
  return widthOf(row) <= width ? row : `${wrap(row, width - 1, false)[0]}…`;
}
