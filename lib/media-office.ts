/** The text and tables of Word and PowerPoint files, whose paragraphs and tables have the same shape. */
import { type Block, type Document, onePage, Unreadable } from './media-document-types.ts';
import { readWorkbook } from './media-office-sheet.ts';
import { all, child, linked, linksOf, readPart, type Xml } from './media-office-xml.ts';
import { openZip, type Unzip } from './media-zip.ts';

/** What goes before a paragraph: a heading's or a list item's mark. */
type Marker = (paragraph: Xml) => string;

const SIGNS = new Map(Object.entries({ tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }));
const value = (node: Xml | undefined, ...path: string[]): string | undefined => child(node, ...path)?.attributes.val;

function inline(node: Xml): string {
  const { name } = node;
  if (name === 't' || name === 'delText') return node.text;
  if (name.endsWith('Pr') || name === 'txbxContent') return '';
  if (name.endsWith('noteReference')) return `[^${node.attributes.id}]`;
  const text = SIGNS.get(name) ?? node.children.map(inline).join('');
  if (text && (name === 'ins' || name === 'moveTo')) return `{+${text}+}`;
  return text && (name === 'del' || name === 'moveFrom') ? `[-${text}-]` : text;
}

function blocksOf(node: Xml, marker: Marker = () => ''): Block[] {
  const inside = (parent: Xml): Block[] => parent.children.flatMap((each) => blocksOf(each, marker));
  if (node.name === 'p') {
    const [mark, text] = [marker(node), inline(node)];
    return [...(text.trim() ? [mark + text] : []), ...all(node, 'txbxContent').flatMap(inside)];
  }
  if (node.name !== 'tbl') return inside(node);
  const blanks = (count = '0', less = 0): string[] =>
    Array.from({ length: Math.min(Number(count) - less, 63) }, () => '');
  const cells = (cell: Xml): string[] => [
    inside(cell).flat(2).join('\n'),
    ...blanks(value(cell, 'tcPr', 'gridSpan'), 1),
  ];
  return [
    all(node, 'tr').map((row) => [...blanks(value(row, 'trPr', 'gridBefore')), ...all(row, 'tc').flatMap(cells)]),
  ];
}

function numeral(count: number, format = ''): string {
  let text = String(count);
  if (format.endsWith('Letter')) text = String.fromCharCode(97 + ((count - 1) % 26));
  if (format.endsWith('Roman') && count > 0 && count < 40)
    text = 'x'.repeat(count / 10) + ',i,ii,iii,iv,v,vi,vii,viii,ix'.split(',')[count % 10];
  return format.startsWith('upper') ? text.toUpperCase() : text;
}

function wordMarker(styleParts: Xml[], numberingParts: Xml[]): Marker {
  const index = (parts: Xml[], name: string, key: string) =>
    new Map(all(parts[0], name).map((node) => [node.attributes[key], node]));
  const styles = index(styleParts, 'style', 'styleId');
  const lists = index(numberingParts, 'num', 'numId');
  const designs = new Map(
    all(numberingParts[0], 'abstractNum').map((node) => [node.attributes.abstractNumId, all(node, 'lvl').slice(0, 9)]),
  );
  const counters = new Map<Xml | undefined, number[]>();
  return (paragraph) => {
    const style = styles.get(value(paragraph, 'pPr', 'pStyle'));
    const setting = (...path: string[]): string | undefined =>
      [paragraph, style, styles.get(value(style, 'basedOn'))].map((from) => value(from, 'pPr', ...path)).find(Boolean);
    // A style's id is translated with Word, and its name is not.
    const named = /^(?:title|heading (\d))$/i.exec(value(style, 'name') ?? '');
    const rank = named ? Number(named[1] ?? 1) : Number(setting('outlineLvl')) + 1;
    const heading = rank > 0 && rank < 10 ? `${'#'.repeat(rank)} ` : '';
    const list = lists.get(setting('numPr', 'numId'));
    const levels = designs.get(value(list, 'abstractNumId')) ?? [];
    const depth = Number(setting('numPr', 'ilvl') ?? 0);
    if (!levels[depth]) return heading;
    const first = (level: number): number => Number(value(levels[level], 'start') ?? 1);
    const counts = (counters.get(list) ?? []).slice(0, depth + 1);
    counts[depth] = (counts[depth] ?? first(depth) - 1) + 1;
    counters.set(list, counts);
    const pattern = value(levels[depth], 'numFmt') === 'bullet' ? '-' : (value(levels[depth], 'lvlText') ?? '');
    const mark = pattern
      .slice(0, 100)
      .replace(/%(\d)/g, (_, n) => numeral(counts[n - 1] ?? first(n - 1), value(levels[n - 1], 'numFmt')));
    return `${heading || '  '.repeat(depth)}${mark && `${mark} `}`;
  };
}

function readWord(unzip: Unzip, main: string, body: Xml): Document {
  const parts = (type: string): Xml[] => linked(unzip, main, type).map((path) => readPart(unzip, path));
  const asides = ['header', 'footer', 'footnotes', 'endnotes', 'comments'].flatMap((type) => {
    const label = ({ attributes: { id } }: Xml): string => (type.endsWith('notes') ? `[^${id}] ` : '');
    const items = parts(type).flatMap((part) => part.children);
    const lines = new Set(items.flatMap((item) => blocksOf(item, () => label(item))));
    return lines.size > 0 ? [`[${type}]`, ...lines] : [];
  });
  return onePage([...blocksOf(body, wordMarker(parts('styles'), parts('numbering'))), ...asides]);
}

function readSlides(unzip: Unzip, main: string, deck: Xml): Document {
  const links = linksOf(unzip, main);
  const slides = all(child(deck, 'sldIdLst'), 'sldId').map(({ attributes }) => links.get(attributes.id)?.path ?? '');
  const indent: Marker = (paragraph) => '  '.repeat(Number(child(paragraph, 'pPr')?.attributes.lvl) & 15);
  async function page(number: number): ReturnType<Document['page']> {
    const path = slides[number - 1] as string;
    const slide = readPart(unzip, path);
    const notes = linked(unzip, path, 'notesSlide')
      .flatMap((part) => all(readPart(unzip, part), 'sp'))
      .filter((shape) => /^(?:body)?$/.test(all(shape, 'ph')[0]?.attributes.type ?? ''))
      .flatMap((shape) => blocksOf(shape));
    const blocks = [...blocksOf(slide, indent), ...(notes.length > 0 ? ['[notes]', ...notes] : [])];
    return { blocks, name: /^(?:0|false)$/.test(slide.attributes.show ?? '') ? 'hidden' : '' };
  }
  return { unit: 'slide', count: slides.length, page };
}

export function readOffice(bytes: Buffer): Document {
  const unzip = openZip(bytes);
  const [main = ''] = linked(unzip, '', 'officeDocument');
  const root = main.endsWith('.xml') ? readPart(unzip, main) : undefined;
  if (root?.name === 'document') return readWord(unzip, main, root);
  if (root?.name === 'presentation') return readSlides(unzip, main, root);
  if (root?.name === 'workbook') return readWorkbook(unzip, main, root);
  throw new Unreadable('format', 'is a ZIP archive, but not DOCX, XLSX or PPTX. Save it as one of those, or as PDF.');
}
