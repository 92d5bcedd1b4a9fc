/** Finds the cells in text: a delimited file, or a page whose columns are lined up with spaces. */
import { type Document, type Grid, onePage, Unreadable } from './media-document-types.ts';

interface Split {
  rows: Grid;
  /** Where a quoted value starts that does not end at a delimiter or at the end of a line. */
  faultAt?: number;
}

interface DelimiterHints {
  /** The one that the caller asked for. */
  delimiter?: string | undefined;
  /** The file's name says that it is split at tabs. */
  namedTsv?: boolean;
}

/** Words with single spaces between them, and the place in their line where they start. */
interface Span {
  text: string;
  start: number;
}

export const DELIMITERS = { comma: ',', semicolon: ';', tab: '\t', pipe: '|' };
const SAMPLE_ROWS = 200;
/** Excel's way to name the delimiter, on a first line of its own. */
const SEPARATOR_LINE = /^"?sep=(.)"?(?:\r?\n|\r)/i;
/** A table ends after more blank lines than this, or more lines without a wide gap. */
const MAX_BLANK_LINES = 2;
const MAX_LOOSE_LINES = 4;

/** Its groups are a quoted value, a bare value, and what ends the value. */
function valuePattern(delimiter: string): RegExp {
  const escaped = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const quoted = ' *"([^"]*(?:""[^"]*)*)" *';
  const bare = `(?! *")([^${escaped}\\r\\n]*)`;
  return new RegExp(`(?:${quoted}|${bare})(${escaped}|\\r?\\n|\\r|$)`, 'y');
}

function split(text: string, delimiter: string, maxRows = Number.POSITIVE_INFINITY): Split {
  const pattern = valuePattern(delimiter);
  const rows: Grid = [];
  let row: string[] = [];
  while ((pattern.lastIndex < text.length || row.length > 0) && rows.length < maxRows) {
    const start = pattern.lastIndex;
    const match = pattern.exec(text);
    if (!match) return { rows, faultAt: start };
    const [, quoted = '', bare, ending] = match;
    row.push(bare ?? quoted.replaceAll('""', '"'));
    if (ending === delimiter) continue;
    if (row.some((cell) => cell.trim())) rows.push(row);
    row = [];
  }
  return { rows };
}

/** The one that gives the most rows the same number of columns. */
function findDelimiter(text: string): string {
  const scores = Object.entries(DELIMITERS).map(([name, delimiter]) => {
    const widths = split(text, delimiter, SAMPLE_ROWS).rows.map((row) => row.length);
    const alike = widths.map((width) => (width > 1 ? widths.filter((other) => other === width).length : 0));
    return { name, delimiter, score: Math.max(0, ...alike) };
  });
  const best = scores.filter(({ score }) => score > 0 && scores.every((other) => other.score <= score));
  if (best.length < 2) return best[0]?.delimiter ?? ',';
  const names = best.map(({ name }) => name).join(' or ');
  throw new Unreadable(
    'ambiguous',
    `splits as evenly at each ${names}. Call read_table with \`delimiter\` set to one.`,
  );
}

export function readDelimited(whole: string, hints: DelimiterHints = {}): Document {
  const [separatorLine = '', stated] = SEPARATOR_LINE.exec(whole) ?? [];
  const text = whole.slice(separatorLine.length);
  const implied = hints.namedTsv && text.includes('\t') ? '\t' : undefined;
  const delimiter = hints.delimiter ?? stated ?? implied ?? findDelimiter(text);
  const { rows, faultAt } = split(text, delimiter);
  if (faultAt !== undefined) {
    const line = whole.slice(0, separatorLine.length + faultAt).split(/\r?\n|\r/).length;
    throw new Unreadable(
      'damaged',
      `has a quote on line ${line} that does not close at the end of its value. Look at it with read_file.`,
    );
  }
  const uneven = rows.some((row) => row.length !== rows[0]?.length) ? ' The rows differ in their number of cells.' : '';
  return { ...onePage(rows.length > 0 ? [rows] : []), note: `Split at ${JSON.stringify(delimiter)}.${uneven}` };
}

function spansOf(line: string): Span[] {
  return [...line.matchAll(/\S+(?: \S+)*/g)].map((match) => ({ text: match[0], start: match.index }));
}

/** Negative for spans that lie apart. */
function overlap(a: Span, b: Span): number {
  return Math.min(a.start + a.text.length, b.start + b.text.length) - Math.max(a.start, b.start);
}

/** `columns` is the fullest line. In one with empty cells, each piece goes to the column that it overlaps most. */
function align(line: Span[], columns: Span[]): string[] {
  const row = columns.map(() => '');
  for (const [index, span] of line.entries()) {
    const overlaps = columns.map((column) => overlap(column, span));
    const column = line.length === columns.length ? index : overlaps.indexOf(Math.max(...overlaps));
    row[column] = `${row[column]} ${span.text}`.trim();
  }
  return row;
}

/** A table is a run of lines with wide gaps. A line without any belongs to it if it stays within one column. */
export function layoutTables(text: string): Grid[] {
  const tables: Grid[] = [];
  let lines: Span[][] = [];
  let columns: Span[] = [];
  // How many of `lines` are known to be rows. The rest become rows only if another row follows.
  let rowCount = 0;
  let blankLines = 0;
  const finishTable = (): void => {
    if (rowCount > 0) tables.push(lines.slice(0, rowCount).map((line) => align(line, columns)));
    lines = [];
    columns = [];
    rowCount = 0;
  };
  for (const spans of text.split('\n').map(spansOf)) {
    const [first] = spans;
    if (!first) {
      blankLines++;
      continue;
    }
    const isProse = spans.length === 1 && columns.filter((column) => overlap(column, first) > 0).length > 1;
    if (isProse || blankLines > MAX_BLANK_LINES || lines.length - rowCount > MAX_LOOSE_LINES) finishTable();
    if (spans.length > Math.max(1, columns.length)) columns = spans;
    if (columns.length > 0) lines.push(spans);
    const continuesWrappedCell = blankLines === 0 && rowCount === lines.length - 1;
    if (spans.length > 1 || continuesWrappedCell) rowCount = lines.length;
    blankLines = 0;
  }
  finishTable();
  return tables;
}
