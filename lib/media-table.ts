/** Splits a CSV or TSV file into cells, and says where another reading is possible. */
import { formatCount, plural, unicodeEscape } from './core-text.ts';
import { type Document, type Grid, onePage, Unreadable } from './media-document-types.ts';

interface DelimiterHints {
  /** The one that the caller asked for. */
  delimiter?: string | undefined;
  /** The file's name says that it is split at tabs. */
  namedTsv?: boolean;
}

interface Dialect {
  delimiter: string;
  /** Otherwise a quote is a character like any other. */
  hasQuoting: boolean;
}

interface Row {
  cells: string[];
  /** Where it starts in the text. */
  start: number;
  /** Where a quoted value starts that does not end at a delimiter or at the end of a line. No row follows. */
  faultAt?: number;
}

/** What one pass over all the rows finds. */
interface Shape {
  rowCount: number;
  /** For each number of cells, how many rows have it and where the first of those starts. */
  widths: Map<number, { count: number; start: number }>;
  faultAt: number | undefined;
}

/** How well a delimiter fits the first rows. */
interface Candidate {
  name: string;
  delimiter: string;
  rows: Grid;
  /** How many rows it splits at all. */
  splitCount: number;
  /** The most rows that it splits into one number of cells. */
  evenCount: number;
}

interface Choice {
  delimiter: string;
  /** A sentence for the result, if the choice is not sure. */
  doubt?: string;
}

export const DELIMITERS = { comma: ',', semicolon: ';', tab: '\t', pipe: '|' };
const SAMPLE_ROWS = 200;
/** A title or a remark may take this many rows, and hold any punctuation. */
const STRAY_ROWS = 3;
/** The share of rows or cells that counts as nearly all. */
const MOST = 0.8;
/** Excel's way to name the delimiter, on a first line of its own. */
const SEPARATOR_LINE = /^"?sep=(.)"?(?:\r?\n|\r)/i;
/** A number with a comma in it, and perhaps a sign or a unit: `-1.234,50 €`. */
const NUMBER_WITH_COMMA = /^[^\d,]{0,4}\d[\d.'\s]*,\d+[^\d,]{0,6}$/;
/** No text has it, so every line stays whole. */
const NO_DELIMITER = '\0';

/** Its groups are a quoted value, a bare value, and what ends the value. */
function valuePattern({ delimiter, hasQuoting }: Dialect): RegExp {
  const escaped = unicodeEscape(delimiter);
  const plain = `[^${escaped}\\r\\n]*`;
  const ending = `(${escaped}|\\r?\\n|\\r|$)`;
  if (!hasQuoting) return new RegExp(`()(${plain})${ending}`, 'y');
  const quoted = ' *"([^"]*(?:""[^"]*)*)" *';
  const unquoted = `[^"${escaped}\\r\\n]`;
  const startsWithQuotedWord = ` *"${unquoted}+(?<!\\\\)"${unquoted}+`;
  return new RegExp(`(?:${quoted}|((?! *")${plain}|${startsWithQuotedWord}))${ending}`, 'y');
}

/** Rows with nothing in them are left out. */
function* rowsOf(text: string, dialect: Dialect): Iterable<Row> {
  const pattern = valuePattern(dialect);
  let row: Row = { cells: [], start: 0 };
  while (pattern.lastIndex < text.length || row.cells.length > 0) {
    const valueStart = pattern.lastIndex;
    const match = pattern.exec(text);
    if (!match) {
      yield { ...row, faultAt: valueStart };
      return;
    }
    row.cells.push(match[2] ?? (match[1] as string).replaceAll('""', '"'));
    if (match[3] === dialect.delimiter) continue;
    if (row.cells.some((cell) => cell.trim())) yield row;
    row = { cells: [], start: pattern.lastIndex };
  }
}

function* cellsOf(text: string, dialect: Dialect): Iterable<string[]> {
  for (const { cells } of rowsOf(text, dialect)) yield cells;
}

function shapeOf(text: string, dialect: Dialect): Shape {
  const shape: Shape = { rowCount: 0, widths: new Map(), faultAt: undefined };
  for (const { cells, start, faultAt } of rowsOf(text, dialect)) {
    const width = shape.widths.get(cells.length) ?? { count: 0, start };
    width.count++;
    shape.widths.set(cells.length, width);
    shape.rowCount++;
    shape.faultAt = faultAt;
  }
  return shape;
}

function candidateOf(text: string, name: string, delimiter: string): Candidate {
  function sample(hasQuoting: boolean): Row[] {
    const rows: Row[] = [];
    for (const row of rowsOf(text, { delimiter, hasQuoting })) {
      rows.push(row);
      if (rows.length === SAMPLE_ROWS) break;
    }
    return rows;
  }
  const quoted = sample(true);
  const hasStrayQuote = quoted.at(-1)?.faultAt !== undefined;
  const rows = (hasStrayQuote && delimiter === DELIMITERS.tab ? sample(false) : quoted).map(({ cells }) => cells);
  const widths = rows.map((row) => row.length).filter((width) => width > 1);
  const alike = widths.map((width) => widths.filter((other) => other === width).length);
  return { name, delimiter, rows, splitCount: widths.length, evenCount: Math.max(0, ...alike) };
}

/** Under this reading, nearly every comma is inside a number. */
function hasDecimalCommas(rows: Grid): boolean {
  const cells = rows.flat().filter((cell) => cell.includes(','));
  const numbers = cells.filter((cell) => NUMBER_WITH_COMMA.test(cell.trim()));
  return numbers.length > 0 && numbers.length >= Math.min(cells.length * MOST, Math.max(2, cells.length - STRAY_ROWS));
}

function ambiguous(candidates: Candidate[]): Unreadable {
  const names = candidates.map(({ name }) => name).join(' or ');
  return new Unreadable('ambiguous', `splits as well at each ${names}. Call read_table with \`delimiter\` set to one.`);
}

/** Commas are the only delimiter in sight, and may still be the decimal marks of a single column. */
function commaOrOneColumn({ rows }: Candidate): Choice {
  const [heading = [], ...body] = rows;
  const isDecimal = (row: string[]): boolean => /^-?[\d.]+(?:,\d+)?(?: ?[^\d,]{1,3})?$/.test(row.join(','));
  if (body.length === 0 || !body.every(isDecimal)) return { delimiter: ',' };
  if (heading.length === 1) return { delimiter: NO_DELIMITER, doubt: 'Its commas are taken to be inside numbers.' };
  return isDecimal(heading)
    ? { delimiter: ',', doubt: 'The commas may be decimal marks instead.' }
    : { delimiter: ',' };
}

/** The delimiter that splits the most rows wins, and then the one that splits them most evenly. */
function chooseDelimiter(text: string): Choice {
  const compare = (a: Candidate, b: Candidate): number => b.splitCount - a.splitCount || b.evenCount - a.evenCount;
  let candidates = Object.entries(DELIMITERS)
    .map(([name, delimiter]) => candidateOf(text, name, delimiter))
    .filter(({ splitCount }) => splitCount > 0)
    .sort(compare);
  const comma = candidates.find(({ delimiter }) => delimiter === ',');
  const decimal = candidates.find((other) => other !== comma && hasDecimalCommas(other.rows));
  if (comma && decimal) {
    if (decimal.splitCount >= comma.splitCount) candidates = candidates.filter((other) => other !== comma);
    else if (decimal.splitCount >= comma.splitCount * MOST - 1) throw ambiguous([comma, decimal]);
  }
  const [best, second] = candidates;
  if (!best) return { delimiter: NO_DELIMITER };
  if (!second) return best === comma ? commaOrOneColumn(comma) : { delimiter: best.delimiter };
  if (compare(best, second) === 0) throw ambiguous([best, second]);
  if (second.splitCount < best.splitCount * MOST) return { delimiter: best.delimiter };
  return { delimiter: best.delimiter, doubt: `Most rows also split at each ${second.name}; \`delimiter\` chooses.` };
}

/**
 * Spreadsheets put quotes around a tab-separated value that needs them, and databases write quotes as they are. The
 * quotes are taken off only where the file shows that they were added.
 */
function quotesTabbedValues(text: string): boolean {
  if (!/(?:^|\t) *"/m.test(text)) return false;
  const quoted = shapeOf(text, { delimiter: DELIMITERS.tab, hasQuoting: true });
  if (quoted.faultAt !== undefined) return false;
  const literal = shapeOf(text, { delimiter: DELIMITERS.tab, hasQuoting: false });
  // Lines that are all whole rows were not meant as one value, whatever quotes stand in them.
  if (!isSameShape(quoted, literal)) return literal.widths.size > 1 || literal.rowCount === quoted.rowCount;
  return text.startsWith('"') || /(?:^|\t)"[^"\t\r\n]*(?:""|,[^"\t\r\n]*"(?:\t|$))/m.test(text);
}

function isSameShape(a: Shape, b: Shape): boolean {
  return a.rowCount === b.rowCount && [...a.widths].every(([width, { count }]) => b.widths.get(width)?.count === count);
}

function lineAt(text: string, position: number): number {
  let line = 1;
  for (const _ of text.slice(0, position).matchAll(/\r?\n|\r/g)) line++;
  return line;
}

/** Empty if all rows have one number of cells. */
function unevenRows({ widths }: Shape, lineOf: (position: number) => number): string {
  const [usual, ...others] = [...widths].sort(([, a], [, b]) => b.count - a.count);
  if (!usual || others.length === 0) return '';
  const count = others.reduce((sum, [, width]) => sum + width.count, 0);
  const line = formatCount(lineOf(Math.min(...others.map(([, { start }]) => start))));
  const which = `${plural(count, 'row differs', 'rows differ')} from the usual ${plural(usual[0], 'cell')}`;
  return `${which}, first on line ${line}, so a cell there may be under the wrong heading.`;
}

export function readDelimited(whole: string, hints: DelimiterHints = {}): Document {
  const [separatorLine = '', stated] = SEPARATOR_LINE.exec(whole) ?? [];
  const text = whole.slice(separatorLine.length);
  const lineOf = (position: number): number => lineAt(whole, separatorLine.length + position);
  const implied = hints.namedTsv && text.includes('\t') ? '\t' : undefined;
  const known = hints.delimiter ?? stated ?? implied;
  const { delimiter, doubt } = known ? { delimiter: known, doubt: '' } : chooseDelimiter(text);
  const dialect = { delimiter, hasQuoting: delimiter !== DELIMITERS.tab || quotesTabbedValues(text) };
  const shape = shapeOf(text, dialect);
  if (shape.faultAt !== undefined) {
    const fault = `has a quote on line ${lineOf(shape.faultAt)} that does not close at the end of its value`;
    throw new Unreadable('damaged', `${fault}. Look at it with read_file.`);
  }
  const split = delimiter === NO_DELIMITER ? 'One column.' : `Split at ${JSON.stringify(delimiter)}.`;
  const note = [split, doubt, unevenRows(shape, lineOf)].filter(Boolean).join(' ');
  const rows = { [Symbol.iterator]: () => cellsOf(text, dialect)[Symbol.iterator]() };
  return { ...onePage(shape.rowCount > 0 ? [rows] : []), note };
}
