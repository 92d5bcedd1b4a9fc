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
    if (row.some(Boolean)) rows.push(row);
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

type Span = { text: string; from: number; to: number };

/** The fullest line gives the columns. In a line with gaps, each piece goes to the column that it overlaps most. */
function align(lines: Span[][]): Grid {
  const columns = lines.reduce((fullest, line) => (line.length > fullest.length ? line : fullest));
  return lines.map((line) => {
    if (line.length === columns.length) return line.map((span) => span.text);
    const row = columns.map(() => '');
    for (const { text, from, to } of line) {
      const overlaps = columns.map((column) => Math.min(to, column.to) - Math.max(from, column.from));
      const at = overlaps.indexOf(Math.max(...overlaps));
      row[at] = `${row[at]} ${text}`.trim();
    }
    return row;
  });
}

/** A table is two or more lines with wide gaps. A lone piece right under one, within a column, is a wrapped cell. */
export function layoutTables(text: string): Grid[] {
  const runs: Span[][][] = [[]];
  let blanks = 0;
  for (const line of text.split('\n')) {
    const spans = [...line.matchAll(/\S+(?: \S+)*/g)].map(({ 0: text, index: from }) => ({
      text,
      from,
      to: from + text.length,
    }));
    const [run, first] = [runs.at(-1) as Span[][], spans[0]];
    blanks++;
    if (!first) continue;
    const crossed = run.findLast((row) => row.length > 1)?.filter(({ from, to }) => from < first.to && to > first.from);
    if (spans.length > 1 ? blanks <= 4 : blanks === 1 && crossed?.length === 1) run.push(spans);
    else runs.push(spans.length > 1 ? [spans] : []);
    blanks = 0;
  }
  return runs.filter((run) => run.filter((row) => row.length > 1).length > 1).map(align);
}
