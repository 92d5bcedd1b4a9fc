/** The sheets of an Excel workbook, each as a grid under its own column letters and row numbers. */
import { clip } from './core-text.ts';
import { type Block, type Document, damaged, Unreadable } from './media-document-types.ts';
import { builtInFormat, numberFormatter } from './media-office-number.ts';
import { all, child, linked, linksOf, readPart, type Xml } from './media-office-xml.ts';
import type { Unzip } from './media-zip.ts';

const [MAX_CELLS, MAX_CHARS] = [10_000_000, 100_000_000];
const isTrue = (flag = ''): boolean => flag === '1' || flag === 'true';
const letters = (column: number): string =>
  column > 0 ? letters(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : '';

/** Plain or rich text, without its phonetic guide. */
function stringOf(node: Xml | undefined): string {
  const runs = node?.children.map((run) => (run.name === 'r' ? child(run, 't') : run)) ?? [];
  const text = runs.map((run) => (run?.name === 't' ? run.text : '')).join('');
  return text.replace(/_x([\dA-F]{4})_/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

function cellReader(unzip: Unzip, main: string, book: Xml): (cell: Xml) => string {
  const strings: string[] = [];
  for (const path of linked(unzip, main, 'sharedStrings'))
    readPart(unzip, path, (node) => node.name === 'si' && strings.push(stringOf(node)) > 0);
  const [styles] = linked(unzip, main, 'styles').map((path) => readPart(unzip, path));
  const own = new Map(all(child(styles, 'numFmts'), 'numFmt').map(({ attributes: a }) => [a.numFmtId, a.formatCode]));
  const from1904 = isTrue(child(book, 'workbookPr')?.attributes.date1904);
  const formats = all(child(styles, 'cellXfs'), 'xf').map(({ attributes: { numFmtId } }) =>
    numberFormatter(own.get(numFmtId) ?? builtInFormat(Number(numFmtId)), from1904),
  );
  return (cell) => {
    const { t: type = 'n', s: style = 0 } = cell.attributes;
    const [stored, formula] = [child(cell, 'v')?.text, child(cell, 'f')];
    if (type === 'inlineStr') return stringOf(child(cell, 'is'));
    if (!stored) return formula && type !== 'str' ? `=${formula.text} (not calculated)` : '';
    if (type === 's') return strings[Number(stored)] ?? '#REF!';
    if (type === 'b') return isTrue(stored) ? 'TRUE' : 'FALSE';
    return (type === 'n' && formats[Number(style)]?.(Number(stored))) || stored;
  };
}

/** Empty rows and columns are left out, so one far-off cell costs nothing. */
function readSheet(unzip: Unzip, path: string, show: (cell: Xml) => string): Block[] {
  const rows: Map<number, string>[] = [];
  const used = new Set([0]);
  let [number, chars] = [0, 0];
  const sheet = readPart(unzip, path, (row) => {
    if (row.name !== 'row') return false;
    number = Number(row.attributes.r ?? number + 1);
    const cells = new Map([[0, `${number}${isTrue(row.attributes.hidden) ? ' (hidden)' : ''}`]]);
    let column = 0;
    for (const cell of row.children) {
      const named = /^[A-Z]{1,3}/.exec(cell.attributes.r ?? '')?.[0];
      column = named ? [...named].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) : column + 1;
      const text = show(cell);
      if (!text) continue;
      used.add(column);
      cells.set(column, text);
      chars += text.length;
    }
    if (cells.size > 1) rows.push(cells);
    return true;
  });
  if (rows.length * used.size > MAX_CELLS || chars > MAX_CHARS)
    throw new Unreadable('too-large', 'has a sheet of over 10 million cells or 100 MB of text. Read it with a script.');
  const columns = [...used].sort((a, b) => a - b);
  const merged = all(sheet, 'mergeCell').map((range) => range.attributes.ref);
  const grid = [columns.map(letters), ...rows.map((cells) => columns.map((column) => cells.get(column) ?? ''))];
  return [
    ...(merged.length > 0 ? [clip(`Merged: ${merged.join(', ')}`, 500)] : []),
    ...(rows.length > 0 ? [grid] : []),
  ];
}

export function readWorkbook(unzip: Unzip, main: string, book: Xml): Document {
  const [links, show] = [linksOf(unzip, main), cellReader(unzip, main, book)];
  const sheets = all(book, 'sheet').map(({ attributes: { id, name, state = 'visible' } }) => ({
    name: `"${name}"${state === 'visible' ? '' : ', hidden'}`,
    path: links.get(id)?.path,
  }));
  async function page(number: number): ReturnType<Document['page']> {
    const sheet = sheets[number - 1];
    if (!sheet?.path) throw damaged(`sheet ${number} is missing`);
    return { name: sheet.name, blocks: readSheet(unzip, sheet.path, show) };
  }
  const note = clip(`Sheets: ${sheets.map(({ name }, index) => `${index + 1} ${name}`).join('; ')}.`, 1000);
  return { unit: 'sheet', count: sheets.length, note, page };
}
