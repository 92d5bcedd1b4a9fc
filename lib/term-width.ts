/** Measures and wraps text as a terminal lays it out: by grapheme, in columns. */

/** Each of these is a grapheme one column wide, so most text never loads the segmenter. */
const SIMPLE_RANGES = [
  ' -~', // ASCII
  '\xa0-\u02ff', // Latin letters
  '\u2010-\u2027\u2030-\u205e', // punctuation
  '\u2190-\u22ff', // arrows and mathematics
  '\u2500-\u259f', // boxes and blocks
  '\u2800-\u28ff', // Braille, which the spinner is drawn in
];
const WIDE_RANGES = [
  '\u1100-\u115f\ua960-\ua97f\uac00-\ud7a3', // Hangul
  '\u2329\u232a', // angle brackets
  '\u2e80-\u303e', // CJK radicals and punctuation
  '\u3041-\ua4cf', // kana, CJK ideographs and Yi
  '\uf900-\ufaff', // compatibility ideographs
  '\ufe10-\ufe19\ufe30-\ufe6f', // vertical and small forms
  '\uff01-\uff60\uffe0-\uffe6', // full-width forms
  '\u{16fe0}-\u{1b2ff}', // Tangut and more kana
  '\u{1f200}-\u{1f265}', // enclosed ideographs
  '\u{20000}-\u{3fffd}', // rare ideographs
];
const SIMPLE = new RegExp(`^[${SIMPLE_RANGES.join('')}]*$`);
const WIDE = new RegExp(`^[${WIDE_RANGES.join('')}]`, 'u');
const EMOJI = /^\p{Emoji_Presentation}|^\p{Emoji}\ufe0f/u;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;
/** Splitting at this gives text at the even indexes, and style codes at the odd ones. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are our own style codes.
const STYLE_CODE = /(\x1b\[[\d;]*m)/;
const RESET = '\x1b[0m';
/** The segmenter's cost grows with the square of what it is given. */
const SLICE_CHARS = 256;
/** What a tab is shown as. */
export const TAB = '    ';

/** Where a row may end: between words if it can, or after any cell. */
type BreakAt = 'word' | 'cell';

let segmenter: Intl.Segmenter | undefined;

export function graphemes(text: string): string[] {
  if (SIMPLE.test(text.replace(/[\n\t]/g, ''))) return text.split('');
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  let start = 0;
  while (start < text.length) {
    let end = start + SLICE_CHARS;
    const splitsSurrogatePair = (text.codePointAt(end - 1) ?? 0) > 0xffff;
    if (splitsSurrogatePair) end++;
    const pieces = Array.from(segmenter.segment(text.slice(start, end)), ({ segment }) => segment);
    // The last one may go on in the next slice.
    if (end < text.length && pieces.length > 1) pieces.pop();
    for (const piece of pieces) start += piece.length;
    found.push(...pieces);
  }
  return found;
}

export function graphemeAfter(text: string, offset: number): string {
  return graphemes(text.slice(offset, offset + SLICE_CHARS))[0] ?? '';
}

export function graphemeBefore(text: string, offset: number): string {
  return graphemes(text.slice(Math.max(0, offset - SLICE_CHARS), offset)).at(-1) ?? '';
}

/** The columns of one cell: a grapheme, or the plain text that stands in for one. */
function cellWidth(cell: string): number {
  if (SIMPLE.test(cell)) return cell.length;
  if (WIDE.test(cell) || EMOJI.test(cell)) return 2;
  return [...cell.replace(ZERO_WIDTH, '')].length;
}

export function cellsWidth(cells: readonly string[]): number {
  return cells.reduce((sum, cell) => sum + cellWidth(cell), 0);
}

interface StyledCell {
  text: string;
  /** The code that opens its style; empty for none. */
  style: string;
}

function styledCells(painted: string): StyledCell[] {
  const cells: StyledCell[] = [];
  let style = '';
  for (const [index, piece] of painted.replaceAll('\t', TAB).split(STYLE_CODE).entries()) {
    const isCode = index % 2 === 1;
    if (isCode) style = piece === RESET ? '' : piece;
    else for (const text of graphemes(piece)) cells.push({ text, style });
  }
  return cells;
}

function joinStyled(cells: readonly StyledCell[]): string {
  let row = '';
  let openStyle = '';
  for (const { text, style } of cells) {
    if (style !== openStyle) row += openStyle ? RESET + style : style;
    openStyle = style;
    row += text;
  }
  return openStyle ? row + RESET : row;
}

export function widthOf(painted: string): number {
  return styledCells(painted).reduce((sum, { text }) => sum + cellWidth(text), 0);
}

/** The index of each row's first cell. When breaking at words, one space may hang past the edge. */
export function rowStarts(cells: readonly string[], width: number, breakAt: BreakAt): number[] {
  const byWord = breakAt === 'word';
  const starts = [0];
  let rowStart = 0;
  let usedColumns = 0;
  let wordStart = 0;
  for (const [index, cell] of cells.entries()) {
    const columns = cellWidth(cell);
    const limit = byWord && cell === ' ' ? width + 1 : width;
    while (index > rowStart && usedColumns + columns > limit) {
      rowStart = byWord && wordStart > rowStart ? wordStart : index;
      usedColumns = cellsWidth(cells.slice(rowStart, index));
      starts.push(rowStart);
    }
    usedColumns += columns;
    // Scripts with wide characters put no spaces between their words.
    if (cell === ' ' || columns > 1) wordStart = index + 1;
  }
  return starts;
}

/** One line as rows no wider than `width`, each of which opens and closes its own styles. */
export function wrap(painted: string, width: number, breakAt: BreakAt = 'word'): string[] {
  const cells = styledCells(painted);
  const texts = cells.map(({ text }) => text);
  const starts = rowStarts(texts, width, breakAt);
  return starts.map((start, index) => {
    const row = cells.slice(start, starts[index + 1]);
    while (breakAt === 'word' && row.at(-1)?.text === ' ') row.pop();
    return joinStyled(row);
  });
}

/** Breaks long lines between words. One with a word too long for a row, such as an address, is left whole to be copied. */
export function fold(painted: string, width: number): string {
  const indentedWidth = width - TAB.length;
  const folded: string[] = [];
  // A style may span lines, and each row has to open its own.
  let openStyle = '';
  for (const line of painted.split('\n')) {
    const styled = openStyle + line;
    const lastCode = styled.split(STYLE_CODE).at(-2);
    openStyle = lastCode && lastCode !== RESET ? lastCode : '';
    const staysWhole = widthOf(line) <= width || line.split(' ').some((word) => widthOf(word) > indentedWidth);
    folded.push(staysWhole ? styled : wrap(styled, indentedWidth).join(`\n${TAB}`) + openStyle);
  }
  return folded.join('\n');
}

/** One row, with an ellipsis where it was cut. */
export function fit(painted: string, width: number): string {
  const row = painted.replaceAll('\t', TAB).replaceAll('\n', ' ');
  if (widthOf(row) <= width) return row;
  const [kept] = wrap(row, width - 1, 'cell');
  return `${kept}…`;
}
