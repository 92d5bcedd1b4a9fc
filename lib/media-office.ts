/** The text and tables of Word and PowerPoint files, whose paragraphs and tables have the same shape. */
import { child, descendants, type Xml } from './core-xml.ts';
import {
  type Block,
  type Document,
  type DocumentPage,
  type Grid,
  onePage,
  Unreadable,
} from './media-document-types.ts';
import { linkedPaths, linksOf, readPart } from './media-office-parts.ts';
import { readWorkbook } from './media-office-sheet.ts';
import { openZip, type Unzip } from './media-zip.ts';

/** What goes before a paragraph: a heading's or a list item's mark. It is asked once for each, in order. */
type Marker = (paragraph: Xml) => string;

/** Elements that stand for one character. */
const CHARACTERS: ReadonlyMap<string, string> = new Map(
  Object.entries({ tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }),
);
const ROMAN_ONES = ['', 'i', 'ii', 'iii', 'iv', 'v', 'vi', 'vii', 'viii', 'ix'];
/** Word's own limits. */
const MAX_COLUMNS = 63;
const MAX_LEVELS = 9;
const MAX_MARK_CHARS = 100;
/** The parts of a Word file that are shown after its body. */
const SIDE_PARTS = ['header', 'footer', 'footnotes', 'endnotes', 'comments'];

const noMarker: Marker = () => '';

/** Word keeps a setting in the `val` of an element. */
const setting = (node: Xml | undefined, ...path: string[]): string | undefined => child(node, ...path)?.attributes.val;

/** Tracked changes are shown as `{+added+}` and `[-removed-]`. */
function inlineText(node: Xml): string {
  const { name } = node;
  if (name === 't' || name === 'delText') return node.text;
  // Properties hold no text, and a text box is shown after its paragraph.
  if (name.endsWith('Pr') || name === 'txbxContent') return '';
  if (name.endsWith('noteReference')) return `[^${node.attributes.id}]`;
  const text = CHARACTERS.get(name) ?? node.children.map(inlineText).join('');
  if (!text) return '';
  if (name === 'ins' || name === 'moveTo') return `{+${text}+}`;
  if (name === 'del' || name === 'moveFrom') return `[-${text}-]`;
  return text;
}

function emptyCells(count: number): string[] {
  return Array.from({ length: Math.min(count, MAX_COLUMNS) }, () => '');
}

/** A cell that spans columns is followed by empty ones, so that the columns stay in line. */
function gridOf(table: Xml, marker: Marker): Grid {
  const cellsOf = (cell: Xml): string[] => {
    const text = blocksInside(cell, marker).flat(2).join('\n');
    const span = Number(setting(cell, 'tcPr', 'gridSpan') ?? 1);
    return [text, ...emptyCells(span - 1)];
  };
  return descendants(table, 'tr').map((row) => {
    const skipped = Number(setting(row, 'trPr', 'gridBefore') ?? 0);
    return [...emptyCells(skipped), ...descendants(row, 'tc').flatMap(cellsOf)];
  });
}

function blocksInside(parent: Xml, marker: Marker): Block[] {
  return parent.children.flatMap((each) => blocksOf(each, marker));
}

function blocksOf(node: Xml, marker: Marker): Block[] {
  if (node.name === 'tbl') return [gridOf(node, marker)];
  if (node.name !== 'p') return blocksInside(node, marker);
  // An empty list item takes a number too.
  const mark = marker(node);
  const text = inlineText(node);
  const textBoxes = descendants(node, 'txbxContent').flatMap((box) => blocksInside(box, marker));
  return text.trim() ? [mark + text, ...textBoxes] : textBoxes;
}

/** `format` is Word's name, such as `lowerLetter` or `upperRoman`. */
function numeral(count: number, format = ''): string {
  let text = String(count);
  if (format.endsWith('Letter')) text = String.fromCharCode(97 + ((count - 1) % 26));
  if (format.endsWith('Roman') && count > 0 && count < 40) text = 'x'.repeat(count / 10) + ROMAN_ONES[count % 10];
  return format.startsWith('upper') ? text.toUpperCase() : text;
}

function indexBy(part: Xml | undefined, name: string, attribute: string): Map<string | undefined, Xml> {
  return new Map(descendants(part, name).map((node) => [node.attributes[attribute], node]));
}

function headingMark(styleName: string, outlineLevel: string | undefined): string {
  const named = /^(?:title|heading (\d))$/i.exec(styleName);
  const rank = named ? Number(named[1] ?? 1) : Number(outlineLevel) + 1;
  return rank > 0 && rank <= MAX_LEVELS ? `${'#'.repeat(rank)} ` : '';
}

const firstCount = (level: Xml | undefined): number => Number(setting(level, 'start') ?? 1);

/** A level's pattern is like `%1.%2`, where each number stands for the count at that level. */
function listMark(levels: Xml[], depth: number, counts: number[]): string {
  if (setting(levels[depth], 'numFmt') === 'bullet') return '-';
  const pattern = setting(levels[depth], 'lvlText') ?? '';
  return pattern.slice(0, MAX_MARK_CHARS).replace(/%(\d)/g, (_, digit: string) => {
    const index = Number(digit) - 1;
    return numeral(counts[index] ?? firstCount(levels[index]), setting(levels[index], 'numFmt'));
  });
}

function wordMarker(stylesPart: Xml | undefined, numberingPart: Xml | undefined): Marker {
  const styles = indexBy(stylesPart, 'style', 'styleId');
  const lists = indexBy(numberingPart, 'num', 'numId');
  const levelsByDesign = new Map<string | undefined, Xml[]>();
  for (const [id, design] of indexBy(numberingPart, 'abstractNum', 'abstractNumId'))
    levelsByDesign.set(id, descendants(design, 'lvl').slice(0, MAX_LEVELS));
  const countsByList = new Map<Xml | undefined, number[]>();

  return (paragraph) => {
    const style = styles.get(setting(paragraph, 'pPr', 'pStyle'));
    const sources = [paragraph, style, styles.get(setting(style, 'basedOn'))];
    const inherited = (...path: string[]): string | undefined =>
      sources.map((source) => setting(source, 'pPr', ...path)).find(Boolean);
    // A style's id is translated with Word, and its name is not.
    const heading = headingMark(setting(style, 'name') ?? '', inherited('outlineLvl'));
    const list = lists.get(inherited('numPr', 'numId'));
    const levels = levelsByDesign.get(setting(list, 'abstractNumId')) ?? [];
    const depth = Number(inherited('numPr', 'ilvl') ?? 0);
    if (!levels[depth]) return heading;
    // Deeper levels start afresh.
    const counts = (countsByList.get(list) ?? []).slice(0, depth + 1);
    const previous = counts[depth];
    counts[depth] = previous === undefined ? firstCount(levels[depth]) : previous + 1;
    countsByList.set(list, counts);
    const lead = heading || '  '.repeat(depth);
    const mark = listMark(levels, depth, counts);
    return mark ? `${lead}${mark} ` : lead;
  };
}

function readWord(unzip: Unzip, mainPath: string, body: Xml): Document {
  const partsOf = (type: string): Xml[] => linkedPaths(unzip, mainPath, type).map((path) => readPart(unzip, path));
  const sideBlocks = SIDE_PARTS.flatMap((type) => {
    const labelOf = (item: Xml): string => (type.endsWith('notes') ? `[^${item.attributes.id}] ` : '');
    const items = partsOf(type).flatMap((part) => part.children);
    // Sections often repeat one header.
    const blocks = new Set(items.flatMap((item) => blocksOf(item, () => labelOf(item))));
    return blocks.size > 0 ? [`[${type}]`, ...blocks] : [];
  });
  const marker = wordMarker(partsOf('styles')[0], partsOf('numbering')[0]);
  return onePage([...blocksOf(body, marker), ...sideBlocks]);
}

/** The mask makes a missing level 0, and bounds an absurd one. */
const slideMarker: Marker = (paragraph) => '  '.repeat(Number(child(paragraph, 'pPr')?.attributes.lvl) & 15);

/** A page of notes also has placeholders for the slide's picture and number. */
function holdsNotes(shape: Xml): boolean {
  const placeholder = descendants(shape, 'ph')[0]?.attributes.type;
  return !placeholder || placeholder === 'body';
}

function readSlide(unzip: Unzip, path: string): DocumentPage {
  const slide = readPart(unzip, path);
  const notes = linkedPaths(unzip, path, 'notesSlide')
    .flatMap((part) => descendants(readPart(unzip, part), 'sp'))
    .filter(holdsNotes)
    .flatMap((shape) => blocksOf(shape, noMarker));
  const blocks = blocksOf(slide, slideMarker);
  const { show } = slide.attributes;
  return {
    blocks: notes.length > 0 ? [...blocks, '[notes]', ...notes] : blocks,
    name: show === '0' || show === 'false' ? 'hidden' : '',
  };
}

function readSlides(unzip: Unzip, mainPath: string, deck: Xml): Document {
  const links = linksOf(unzip, mainPath);
  const slides = descendants(child(deck, 'sldIdLst'), 'sldId');
  const paths = slides.map(({ attributes }) => links.get(attributes.id)?.path ?? '');
  return { unit: 'slide', count: paths.length, page: async (number) => readSlide(unzip, paths[number - 1] as string) };
}

export function readOffice(bytes: Buffer): Document {
  const unzip = openZip(bytes);
  const [mainPath = ''] = linkedPaths(unzip, '', 'officeDocument');
  const root = mainPath.endsWith('.xml') ? readPart(unzip, mainPath) : undefined;
  if (root?.name === 'document') return readWord(unzip, mainPath, root);
  if (root?.name === 'presentation') return readSlides(unzip, mainPath, root);
  if (root?.name === 'workbook') return readWorkbook(unzip, mainPath, root);
  throw new Unreadable('format', 'is a ZIP archive, but not DOCX, XLSX or PPTX. Save it as one of those, or as PDF.');
}
