/** The sheets of an Excel workbook, each as a grid under its own column letters and row numbers. */
import { clip } from './core-text.ts';
import { child, childrenNamed, descendants, type Xml } from './core-xml.ts';
import { type Block, type Document, type DocumentPage, Unreadable } from './media-document-types.ts';
import { type CellReader, cellReader, richText } from './media-office-cell.ts';
import { isTrue, linkedParts, linkedPaths, linksOf, readPart, streamPart } from './media-office-parts.ts';
import { shapeStyling } from './media-office-shape.ts';
import { blocksOf } from './media-office-text.ts';
import { type PackedText, packedText } from './media-packed-text.ts';
import type { Archive } from './media-zip.ts';

/** A cell that is not empty. Column A is 1. */
type Cell = [column: number, text: string];

const MAX_CELLS = 20_000_000;
const MAX_CHARS = 300_000_000;
const MAX_LEADING_CHARS = 500;
const ROW_NUMBER_COLUMN = 0;
const HIDDEN = ' (hidden)';

const tooLarge = (): Unreadable =>
  new Unreadable('too-large', 'has a sheet of over 20 million cells or 300 MB of text. Read it with a script.');

/** 1 is `A`, and 27 is `AA`. */
function columnLetters(column: number): string {
  if (column === 0) return '';
  return columnLetters(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26));
}

function columnNumber(letters: string): number {
  let column = 0;
  for (const letter of letters) column = column * 26 + letter.charCodeAt(0) - 64;
  return column;
}

function readRow(row: Xml, readCell: CellReader): Cell[] {
  const cells: Cell[] = [];
  let column = 0;
  for (const cell of row.children) {
    const letters = /^[A-Z]{1,3}/.exec(cell.attributes.r ?? '')?.[0];
    column = letters ? columnNumber(letters) : column + 1;
    const text = readCell(cell);
    if (text) cells.push([column, text]);
  }
  return cells;
}

function columnHeading(column: number, sheet: Xml): string {
  const isHidden = childrenNamed(child(sheet, 'cols'), 'col').some(
    ({ attributes: { hidden, min, max } }) => isTrue(hidden) && Number(min) <= column && column <= Number(max),
  );
  return columnLetters(column) + (isHidden ? HIDDEN : '');
}

/** `rows` has the cells of one row on each line, as JSON. */
function* gridOf(rows: PackedText, columns: number[], sheet: Xml): Iterable<string[]> {
  yield columns.map((column) => columnHeading(column, sheet));
  const places = new Map(columns.map((column, place) => [column, place]));
  for (const piece of rows.pieces()) {
    for (const line of piece.split('\n').slice(0, -1)) {
      const row = columns.map(() => '');
      for (const [column, text] of JSON.parse(line) as Cell[]) row[places.get(column) as number] = text;
      yield row;
    }
  }
}

/** Empty rows and columns are left out, so one far-off cell costs nothing. */
async function cellBlocks(archive: Archive, path: string, readCell: CellReader): Promise<Block[]> {
  const rows = packedText();
  const usedColumns = new Set([ROW_NUMBER_COLUMN]);
  const merged: string[] = [];
  let rowNumber = 0;
  let rowCount = 0;
  function addRow(row: Xml): void {
    rowNumber = Number(row.attributes.r ?? rowNumber + 1);
    const cells = readRow(row, readCell);
    if (cells.length === 0) return;
    for (const [column] of cells) usedColumns.add(column);
    cells.push([ROW_NUMBER_COLUMN, `${rowNumber}${isTrue(row.attributes.hidden) ? HIDDEN : ''}`]);
    rows.append(`${JSON.stringify(cells)}\n`);
    rowCount++;
    if (rowCount * usedColumns.size > MAX_CELLS || rows.length() > MAX_CHARS) throw tooLarge();
  }
  const sheet = await streamPart(archive, path, (element) => {
    if (element.name === 'row') addRow(element);
    if (element.name === 'mergeCell') merged.push(element.attributes.ref ?? '');
    return element.name === 'row' || element.name === 'mergeCell';
  });

  const columns = [...usedColumns].sort((a, b) => a - b);
  const blocks: Block[] = rowCount > 0 ? [gridOf(rows, columns, sheet)] : [];
  if (merged.length === 0) return blocks;
  // A short list goes first, where it helps to read the grid. A long one would push the grid off the first result.
  const list = `Merged: ${merged.join(', ')}`;
  return list.length <= MAX_LEADING_CHARS ? [list, ...blocks] : [...blocks, list];
}

/** A workbook that has threads repeats each of them as a plain comment. */
function commentBlocks(archive: Archive, path: string): Block[] {
  const comments = linkedParts(archive, path, 'comments').flatMap((part) => descendants(part, 'comment'));
  const lines = comments.map((comment) => `${comment.attributes.ref}: ${richText(child(comment, 'text'))}`);
  return lines.length > 0 ? ['[comments]', ...lines] : [];
}

function drawingBlocks(archive: Archive, sheetPath: string): Block[] {
  const blocks = linkedPaths(archive, sheetPath, 'drawing').flatMap((path) =>
    blocksOf(readPart(archive, path), { ...shapeStyling(), archive, links: linksOf(archive, path) }),
  );
  return blocks.length > 0 ? ['[drawings]', ...blocks] : [];
}

export async function readWorkbook(archive: Archive, bookPath: string, book: Xml): Promise<Document> {
  const links = linksOf(archive, bookPath);
  const readCell = await cellReader(archive, bookPath, book);
  const sheets = descendants(book, 'sheet').map(({ attributes: { id, name, state = 'visible' } }) => ({
    name: `"${name}"${state === 'visible' ? '' : ', hidden'}`,
    path: links.get(id)?.path,
  }));
  async function page(number: number): Promise<DocumentPage> {
    const { name = '', path } = sheets[number - 1] ?? {};
    // A module of macros is listed as a sheet, and has no part.
    if (!path) return { name, blocks: [] };
    const cells = await cellBlocks(archive, path, readCell);
    return { name, blocks: [...cells, ...commentBlocks(archive, path), ...drawingBlocks(archive, path)] };
  }
  const names = sheets.map(({ name }, index) => `${index + 1} ${name}`);
  return { unit: 'sheet', count: sheets.length, note: clip(`Sheets: ${names.join('; ')}.`, 1000), page };
}
