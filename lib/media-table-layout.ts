/** Finds the tables among words that are placed on a page. */
import type { Grid } from './media-document-types.ts';

/** A stretch across the page, in any unit. */
interface Extent {
  start: number;
  end: number;
}

export interface Word extends Extent {
  text: string;
  /** The mean width of its characters. */
  charWidth: number;
}

/** Words that have only spaces between them, and so belong to one cell. */
interface Span extends Extent {
  words: Word[];
}

interface Column extends Extent {
  /** By row. */
  cells: Map<number, Span[]>;
}

export interface LaidOutTable {
  grid: Grid;
  /** A cell did not line up with just one column. */
  isUnsure: boolean;
}

/** A table ends after more blank lines than this, or more lines without a wide gap. */
const MAX_BLANK_LINES = 2;
const MAX_LOOSE_LINES = 4;
/** In characters. */
const WIDEST_SPACE = 1.3;
const EDGE_TOLERANCE = 0.3;
const MAX_HEADING_ROWS = 3;

const extentOf = (parts: Extent[]): Extent => ({
  start: Math.min(...parts.map(({ start }) => start)),
  end: Math.max(...parts.map(({ end }) => end)),
});

/** Negative for extents that lie apart. */
const overlap = (a: Extent, b: Extent): number => Math.min(a.end, b.end) - Math.max(a.start, b.start);

const isFigure = ({ text }: Word): boolean => /^[^\p{L}]*\d[^\p{L}]*$/u.test(text);

function divide(words: Word[], isBoundary: (left: Word, right: Word) => boolean): Span[] {
  const groups: Word[][] = [];
  for (const word of words) {
    const group = groups.at(-1);
    if (group && !isBoundary(group.at(-1) as Word, word)) group.push(word);
    else groups.push([word]);
  }
  return groups.map((group) => ({ ...extentOf(group), words: group }));
}

function isWideGap(left: Word, right: Word): boolean {
  return right.start - left.end > WIDEST_SPACE * Math.max(left.charWidth, right.charWidth);
}

/** A figure that nearly touches its neighbour is told apart by a space between two columns, at the edge of one. */
function isColumnBoundary(left: Word, right: Word, columns: Extent[]): boolean {
  if (!isFigure(left) && !isFigure(right)) return false;
  const leftColumn = columns.findLast((column) => overlap(column, left) > 0);
  const rightColumn = columns.find((column) => overlap(column, right) > 0);
  if (!leftColumn || !rightColumn || leftColumn.start >= rightColumn.start) return false;
  const misses = [left.end - leftColumn.end, right.start - rightColumn.start, right.end - rightColumn.end];
  return misses.some((miss) => Math.abs(miss) <= EDGE_TOLERANCE * right.charWidth);
}

function addCell(column: Column, row: number, span: Span): void {
  column.cells.set(row, [...(column.cells.get(row) ?? []), span]);
}

/** The row starts in the first column and has a cell for each, and none of them lies in the place of another. */
function isInOrder(cells: Span[], columns: Column[]): boolean {
  if (cells.length !== columns.length || overlap(cells[0] as Span, columns[0] as Column) <= 0) return false;
  const keepsToItsPlace = ({ start, end }: Span, index: number): boolean =>
    start >= (columns[index - 1]?.end ?? start) && end <= (columns[index + 1]?.start ?? end);
  return cells.every(keepsToItsPlace);
}

/** The fullest rows lay down the columns. Each later cell widens the one that it meets, or starts a new one. */
function findColumns(rows: Span[][]): { columns: Column[]; isUnsure: boolean } {
  const columns: Column[] = [];
  let isUnsure = false;
  const fullestFirst = [...rows.entries()].sort(([, a], [, b]) => b.length - a.length);
  for (const [row, spans] of fullestFirst) {
    const cells = spans.flatMap(({ words }) => divide(words, (left, right) => isColumnBoundary(left, right, columns)));
    const inOrder = isInOrder(cells, columns);
    for (const [index, cell] of cells.entries()) {
      const met = columns.filter((column, place) => (inOrder ? place === index : overlap(column, cell) > 0));
      const free = met.filter((column) => !column.cells.has(row));
      const [column] = (free.length > 0 ? free : met).sort((a, b) => overlap(b, cell) - overlap(a, cell));
      if (!column) {
        columns.push({ start: cell.start, end: cell.end, cells: new Map([[row, [cell]]]) });
        columns.sort((a, b) => a.start - b.start);
        continue;
      }
      if (met.length > 1 || free.length === 0 || overlap(column, cell) <= 0) isUnsure = true;
      if (met.length === 1) Object.assign(column, extentOf([column, cell]));
      addCell(column, row, cell);
    }
  }
  return { columns, isUnsure };
}

/** A heading at the left of a wide column and figures at its right do not overlap, and yet are one column. */
function joinHeadings(columns: Column[], rows: Span[][]): Column[] {
  const counts = rows.slice(0, MAX_HEADING_ROWS).map((spans) => spans.length);
  const headingRow = counts.indexOf(Math.max(...counts));
  const isHeadingAlone = ({ cells }: Column): boolean => [...cells.keys()].every((row) => row <= headingRow);
  const lacksHeading = ({ cells }: Column): boolean => [...cells.keys()].every((row) => row > headingRow);
  const holdsFigures = ({ cells }: Column): boolean =>
    [...cells.values()].flat().some(({ words }) => words.every(isFigure));
  const joined = [...columns];
  function joinWhere(belongTogether: (left: Column, right: Column) => boolean): void {
    for (let index = 1; index < joined.length; index++) {
      const [left, right] = joined.slice(index - 1) as [Column, Column];
      if (belongTogether(left, right))
        joined.splice(index - 1, 2, { ...extentOf([left, right]), cells: new Map([...left.cells, ...right.cells]) });
    }
  }
  // Figures keep to the right of their column and text to the left, which says on which side to look first.
  joinWhere((left, right) => isHeadingAlone(left) && lacksHeading(right) && holdsFigures(right));
  joinWhere(
    (left, right) => lacksHeading(left) && isHeadingAlone(right) && (!holdsFigures(left) || left === joined[0]),
  );
  joinWhere((left, right) => isHeadingAlone(left) && lacksHeading(right));
  joinWhere((left, right) => lacksHeading(left) && isHeadingAlone(right));
  return joined;
}

function tableOf(rows: Span[][]): LaidOutTable {
  const found = findColumns(rows);
  const columns = joinHeadings(found.columns, rows);
  const textOf = (spans: Span[] = []): string => spans.flatMap(({ words }) => words.map(({ text }) => text)).join(' ');
  return {
    grid: rows.map((_, row) => columns.map(({ cells }) => textOf(cells.get(row)))),
    isUnsure: found.isUnsure || columns.length < found.columns.length,
  };
}

/** The lines of a text whose columns are lined up with spaces. */
export function wordsOfText(text: string): Word[][] {
  const wordOf = ({ 0: word, index }: RegExpExecArray): Word => ({
    text: word,
    start: index,
    end: index + word.length,
    charWidth: 1,
  });
  return text.split('\n').map((line) => [...line.matchAll(/\S+/g)].map(wordOf));
}

/** A table is a run of lines with wide gaps. A line without any belongs to it if it keeps to the columns. */
export function layoutTables(page: Word[][]): LaidOutTable[] {
  const tables: LaidOutTable[] = [];
  let lines: Span[][] = [];
  let fullest: Span[] = [];
  // How many of `lines` are known to be rows. The rest become rows only if another row follows.
  let rowCount = 0;
  let blankLines = 0;
  const finishTable = (): void => {
    if (rowCount > 0) tables.push(tableOf(lines.slice(0, rowCount)));
    lines = [];
    fullest = [];
    rowCount = 0;
  };
  for (const words of page) {
    const atColumns = divide(words, (left, right) => isWideGap(left, right) || isColumnBoundary(left, right, fullest));
    const spans = atColumns.length === fullest.length ? atColumns : divide(words, isWideGap);
    const [first] = spans;
    if (!first) {
      blankLines++;
      continue;
    }
    const isProse = spans.length === 1 && fullest.filter((span) => overlap(span, first) > 0).length > 1;
    if (isProse || blankLines > MAX_BLANK_LINES || lines.length - rowCount > MAX_LOOSE_LINES) finishTable();
    if (spans.length > Math.max(1, fullest.length)) fullest = spans;
    if (fullest.length > 0) lines.push(spans);
    const continuesWrappedCell = blankLines === 0 && rowCount === lines.length - 1;
    if (spans.length > 1 || continuesWrappedCell) rowCount = lines.length;
    blankLines = 0;
  }
  finishTable();
  return tables;
}
