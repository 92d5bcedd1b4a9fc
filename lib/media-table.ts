/** Finds the cells in text: a delimited file, or a page whose columns are lined up with spaces. */
import { type Document, type Grid, onePage, Unreadable } from './media-document-types.ts';

export const DELIMITERS = { comma: ',', semicolon: ';', tab: '\t', pipe: '|' };
const SAMPLE_ROWS = 200;

/** `fault` is where a quoted value starts that does not end at a delimiter or at the end of a line. */
function split(text: string, delimiter: string, most = Number.POSITIVE_INFINITY): { rows: Grid; fault?: number } {
  const mark = `\\u${delimiter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const field = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|(?! *")([^${mark}\\r\\n]*))(${mark}|\\r?\\n|\\r|$)`, 'y');
  const rows: Grid = [];
  let row: string[] = [];
  while ((field.lastIndex < text.length || row.length > 0) && rows.length < most) {
    const fault = field.lastIndex;
    const match = field.exec(text);
    if (!match) return { rows, fault };
    row.push(match[2] ?? (match[1] as string).replaceAll('""', '"'));
    if (match[3] === delimiter) continue;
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

export function readDelimited(whole: string, given: string | undefined, tabbed: boolean): Document {
  const [hint = '', stated] = /^"?sep=(.)"?(?:\r?\n|\r)/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const delimiter = given ?? stated ?? (tabbed && text.includes('\t') ? '\t' : findDelimiter(text));
  const { rows, fault } = split(text, delimiter);
  if (fault !== undefined) {
    const line = whole.slice(0, hint.length + fault).split(/\r?\n|\r/).length;
    throw new Unreadable(
      'damaged',
      `has a quote on line ${line} that does not close at the end of its value. Look at it with read_file.`,
    );
  }
  const uneven = rows.some((row) => row.length !== rows[0]?.length) ? ' The rows differ in their number of cells.' : '';
  return { ...onePage(rows.length > 0 ? [rows] : []), note: `Split at ${JSON.stringify(delimiter)}.${uneven}` };
}

type Span = { text: string; from: number };

const overlap = (a: Span, b: Span): number =>
  Math.min(a.from + a.text.length, b.from + b.text.length) - Math.max(a.from, b.from);

/** `columns` is the fullest line. In one with empty cells, each piece goes to the column that it overlaps most. */
function align(line: Span[], columns: Span[]): string[] {
  const row = columns.map(() => '');
  for (const [index, span] of line.entries()) {
    const overlaps = columns.map((column) => overlap(column, span));
    const at = line.length === columns.length ? index : overlaps.indexOf(Math.max(...overlaps));
    row[at] = `${row[at]} ${span.text}`.trim();
  }
  return row;
}

/** A table is a run of lines with wide gaps. A line without any belongs to it if it stays within one column. */
export function layoutTables(text: string): Grid[] {
  const tables: Grid[] = [];
  let [lines, columns, end, blanks]: [Span[][], Span[], number, number] = [[], [], 0, 0];
  const finish = (): void => {
    if (end > 0) tables.push(lines.slice(0, end).map((line) => align(line, columns)));
    [lines, columns, end] = [[], [], 0];
  };
  for (const line of text.split('\n')) {
    const spans = [...line.matchAll(/\S+(?: \S+)*/g)].map(({ 0: text, index }) => ({ text, from: index }));
    const [first] = spans;
    blanks++;
    if (!first) continue;
    const prose = spans.length === 1 && columns.filter((column) => overlap(column, first) > 0).length > 1;
    if (prose || blanks > 3 || lines.length - end > 4) finish();
    if (spans.length > Math.max(1, columns.length)) columns = spans;
    if (columns.length > 0) lines.push(spans);
    // Such a line ends a table only as the rest of a wrapped cell.
    if (spans.length > 1 || (blanks === 1 && end === lines.length - 1)) end = lines.length;
    blanks = 0;
  }
  finish();
  return tables;
}
