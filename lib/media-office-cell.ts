/** The text that a cell of a workbook shows, through its font and its number format. */
import { child, childrenNamed, type Xml } from './core-xml.ts';
import { builtInFormat, type NumberFormatter, numberFormatter, textFormatter } from './media-office-number.ts';
import { indexBy, isTrue, linkedParts, linkedPaths, setting, streamPart, switchOf } from './media-office-parts.ts';
import { type Marks, scriptNamed, showRuns, withMarks } from './media-runs.ts';
import { inFont } from './media-symbols.ts';
import { type TextList, textList } from './media-text-list.ts';
import type { Archive } from './media-zip.ts';

export type CellReader = (cell: Xml) => string;

interface Font extends Marks {
  name?: string | undefined;
}

interface CellStyle {
  font: Font;
  showNumber: NumberFormatter;
  showText(text: string): string;
}

/** Plain text, or runs. A run with no font of its own has the cell's. */
type StoredText = string | { text: string; font: Font | undefined }[];

/** A whole number that is longer than a spreadsheet keeps was written by a program, and is likely an id. */
const LONG_INTEGER = /^-?\d{16,}$/;

const MISSING_TEXT = JSON.stringify('[text missing from the file]');

function fontOf(properties: Xml): Font {
  return {
    name: setting(properties, 'name') ?? setting(properties, 'rFont'),
    script: scriptNamed(setting(properties, 'vertAlign')),
    struck: switchOf(properties, 'strike'),
  };
}

/** Excel writes a character that XML cannot hold as `_x000D_`. */
const unescaped = (text = ''): string =>
  text.replace(/_x([\dA-F]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** Without its phonetic guide. */
function storedText(node: Xml | undefined): StoredText {
  const plain = unescaped(child(node, 't')?.text);
  if (!child(node, 'r')) return plain;
  const runs = childrenNamed(node, 'r').map((run) => {
    const properties = child(run, 'rPr');
    return { text: unescaped(child(run, 't')?.text), font: properties && fontOf(properties) };
  });
  return [{ text: plain, font: undefined }, ...runs];
}

function showStored(stored: StoredText, cellFont: Font): string {
  if (typeof stored === 'string') return withMarks(inFont(stored, cellFont.name), cellFont);
  return showRuns(stored.map(({ text, font = cellFont }) => ({ ...font, text: inFont(text, font.name) })));
}

export const richText = (node: Xml | undefined): string => showStored(storedText(node), {});

/** Each is a `StoredText` as JSON. */
async function sharedStrings(archive: Archive, bookPath: string): Promise<TextList> {
  const strings = textList();
  for (const path of linkedPaths(archive, bookPath, 'sharedStrings')) {
    await streamPart(archive, path, (element) => {
      if (element.name !== 'si') return false;
      strings.push(JSON.stringify(storedText(element)));
      return true;
    });
  }
  return strings;
}

/** Gives the style with that number. Each is prepared on first use, since a workbook may have thousands. */
function styleFinder(styles: Xml | undefined, book: Xml): (index: number) => CellStyle {
  const ownFormats = indexBy(childrenNamed(child(styles, 'numFmts'), 'numFmt'), 'numFmtId');
  const fonts = childrenNamed(child(styles, 'fonts'), 'font');
  const cellFormats = childrenNamed(child(styles, 'cellXfs'), 'xf');
  const from1904 = isTrue(child(book, 'workbookPr')?.attributes.date1904);
  const prepared = new Map<number, CellStyle>();
  function prepare(index: number): CellStyle {
    const { numFmtId, fontId = 0 } = cellFormats[index]?.attributes ?? {};
    const format = ownFormats.get(numFmtId)?.attributes.formatCode ?? builtInFormat(Number(numFmtId));
    const font = fonts[Number(fontId)];
    const style = {
      font: font ? fontOf(font) : {},
      showNumber: numberFormatter(format, { from1904 }),
      showText: textFormatter(format),
    };
    prepared.set(index, style);
    return style;
  }
  return (index) => prepared.get(index) ?? prepare(index);
}

export async function cellReader(archive: Archive, bookPath: string, book: Xml): Promise<CellReader> {
  const strings = await sharedStrings(archive, bookPath);
  const findStyle = styleFinder(linkedParts(archive, bookPath, 'styles')[0], book);
  // A library that cannot calculate saves 0 for each formula, and asks for all to be calculated on opening.
  const savesZeros = isTrue(child(book, 'calcPr')?.attributes.fullCalcOnLoad);
  return (cell) => {
    const { t: type = 'n', s: styleIndex = 0 } = cell.attributes;
    const { font, showNumber, showText } = findStyle(Number(styleIndex));
    function asText(stored: StoredText): string {
      const text = showStored(stored, font);
      return text && showText(text);
    }
    if (child(cell, 'is')) return asText(storedText(child(cell, 'is')));
    const value = child(cell, 'v');
    const stored = value?.text ?? '';
    const formula = child(cell, 'f');
    const isCalculated = stored ? !(savesZeros && stored === '0' && type === 'n') : value && type === 'str';
    if (formula && !isCalculated) return `=${formula.text || '…'} (not calculated)`;
    if (!stored) return '';
    if (type === 's') return asText(JSON.parse(strings.at(Number(stored)) ?? MISSING_TEXT));
    if (type === 'str') return asText(unescaped(stored));
    if (type === 'b') return withMarks(isTrue(stored) ? 'TRUE' : 'FALSE', font);
    const isNumber = type === 'n' && Number.isFinite(Number(stored)) && !LONG_INTEGER.test(stored);
    return withMarks(isNumber ? showNumber(Number(stored)) : stored, font);
  };
}
