/** The sheets of an Excel workbook, each as a grid under its own column letters and row numbers. */
import { clip } from './core-text.ts';
import { child, descendants, type Xml } from './core-xml.ts';
import { type Block, type Document, type DocumentPage, damaged, Unreadable } from './media-document-types.ts';
import { builtInFormat, type NumberFormatter, numberFormatter } from './media-office-number.ts';
import { linkedPaths, linksOf, readPart } from './media-office-parts.ts';
import type { Unzip } from './media-zip.ts';

/** Gives the text that a cell shows. */
type CellReader = (cell: Xml) => string;
/** The cells that are not empty, by column. Column A is 1. */
type Row = Map<number, string>;

const MAX_CELLS = 10_000_000;
const MAX_CHARS = 100_000_000;
const ROW_NUMBER_COLUMN = 0;

const isTrue = (flag = ''): boolean => flag === '1' || flag === 'true';

/** 1 is `A`, and 27 is `AA`. */
function columnLetters(column: number): string {
  if (column === 0) return '';
  return columnLetters(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26));
}

function columnNumber(letters: string): number {
  return [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
}

/** Plain or rich text, without its phonetic guide. */
function stringOf(node: Xml | undefined): string {
  const runs = node?.children.map((run) => (run.name === 'r' ? child(run, 't') : run)) ?? [];
  const text = runs.map((run) => (run?.name === 't' ? run.text : '')).join('');
  return text.replace(/_x([\dA-F]{4})_/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function sharedStrings(unzip: Unzip, bookPath: string): string[] {
  const strings: string[] = [];
  for (const path of linkedPaths(unzip, bookPath, 'sharedStrings')) {
    readPart(unzip, path, (element) => {
      if (element.name !== 'si') return false;
      strings.push(stringOf(element));
      return true;
    });
  }
  return strings;
}

/** One for each cell style, in the order in which cells refer to them. */
function styleFormatters(unzip: Unzip, bookPath: string, book: Xml): NumberFormatter[] {
  const [styles] = linkedPaths(unzip, bookPath, 'styles').map((path) => readPart(unzip, path));
  const declared = descendants(child(styles, 'numFmts'), 'numFmt');
  const ownFormats = new Map(declared.map(({ attributes }) => [attributes.numFmtId, attributes.formatCode]));
  const from1904 = isTrue(child(book, 'workbookPr')?.attributes.date1904);
  return descendants(child(styles, 'cellXfs'), 'xf').map(({ attributes: { numFmtId } }) =>
    numberFormatter(ownFormats.get(numFmtId) ?? builtInFormat(Number(numFmtId)), { from1904 }),
  );
}

function cellReader(unzip: Unzip, bookPath: string, book: Xml): CellReader {
  const strings = sharedStrings(unzip, bookPath);
  const formatters = styleFormatters(unzip, bookPath, book);
  return (cell) => {
    const { t: type = 'n', s: style = 0 } = cell.attributes;
    if (type === 'inlineStr') return stringOf(child(cell, 'is'));
    const stored = child(cell, 'v')?.text;
    const formula = child(cell, 'f');
    if (!stored) return formula && type !== 'str' ? `=${formula.text} (not calculated)` : '';
    if (type === 's') return strings[Number(stored)] ?? '#REF!';
    if (type === 'b') return isTrue(stored) ? 'TRUE' : 'FALSE';
    if (type === 'n') return formatters[Number(style)]?.(Number(stored)) || stored;
    return stored;
  };
}

function readRow(row: Xml, readCell: CellReader): Row {
  const cells: Row = new Map();
  let column = 0;
  for (const cell of row.children) {
    const letters = /^[A-Z]{1,3}/.exec(cell.attributes.r ?? '')?.[0];
    column = letters ? columnNumber(letters) : column + 1;
    const text = readCell(cell);
    if (text) cells.set(column, text);
  }
  return cells;
}

/** Empty rows and columns are left out, so one far-off cell costs nothing. */
function readSheet(unzip: Unzip, path: string, readCell: CellReader): Block[] {
  const rows: Row[] = [];
  const usedColumns = new Set([ROW_NUMBER_COLUMN]);
  let rowNumber = 0;
  let chars = 0;
  const sheet = readPart(unzip, path, (element) => {
    if (element.name !== 'row') return false;
    rowNumber = Number(element.attributes.r ?? rowNumber + 1);
    const cells = readRow(element, readCell);
    if (cells.size === 0) return true;
    for (const [column, text] of cells) {
      usedColumns.add(column);
      chars += text.length;
    }
    cells.set(ROW_NUMBER_COLUMN, `${rowNumber}${isTrue(element.attributes.hidden) ? ' (hidden)' : ''}`);
    rows.push(cells);
    return true;
  });
  if (rows.length * usedColumns.size > MAX_CELLS || chars > MAX_CHARS)
    throw new Unreadable('too-large', 'has a sheet of over 10 million cells or 100 MB of text. Read it with a script.');

  const blocks: Block[] = [];
  const merged = descendants(sheet, 'mergeCell').map((range) => range.attributes.ref);
  if (merged.length > 0) blocks.push(clip(`Merged: ${merged.join(', ')}`, 500));
  const columns = [...usedColumns].sort((a, b) => a - b);
  const body = rows.map((cells) => columns.map((column) => cells.get(column) ?? ''));
  if (body.length > 0) blocks.push([columns.map(columnLetters), ...body]);
  return blocks;
}

export function readWorkbook(unzip: Unzip, bookPath: string, book: Xml): Document {
  const links = linksOf(unzip, bookPath);
  const readCell = cellReader(unzip, bookPath, book);
  const sheets = descendants(book, 'sheet').map(({ attributes: { id, name, state = 'visible' } }) => ({
    name: `"${name}"${state === 'visible' ? '' : ', hidden'}`,
    path: links.get(id)?.path,
  }));
  async function page(number: number): Promise<DocumentPage> {
    const sheet = sheets[number - 1];
    if (!sheet?.path) throw damaged(`sheet ${number} is missing`);
    return { name: sheet.name, blocks: readSheet(unzip, sheet.path, readCell) };
  }
  const names = sheets.map(({ name }, index) => `${index + 1} ${name}`);
  return { unit: 'sheet', count: sheets.length, note: clip(`Sheets: ${names.join('; ')}.`, 1000), page };
}
