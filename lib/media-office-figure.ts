/** Charts and diagrams give their data. What cannot be read, such as a picture, is named where it stands. */
import { oneLine } from './core-text.ts';
import { child, childrenNamed, descendants, type Xml } from './core-xml.ts';
import type { Block, Grid } from './media-document-types.ts';
import { numberFormatter } from './media-office-number.ts';
import { isTrue, type Links, readPart, setting } from './media-office-parts.ts';
import type { Archive } from './media-zip.ts';

interface FigureSource {
  archive: Archive;
  links: Links;
}

const MAX_LABEL_CHARS = 300;

function notRead(what: string, label = ''): string {
  return label.trim() ? `[${what}, not read: ${oneLine(label, MAX_LABEL_CHARS)}]` : `[${what}, not read]`;
}

function plainParagraphs(node: Xml | undefined): string[] {
  const textOf = (paragraph: Xml): string[] => descendants(paragraph, 't').map(({ text }) => text);
  const texts = descendants(node, 'p').map((paragraph) => textOf(paragraph).join(''));
  return texts.filter((text) => text.trim());
}

/** The values that the chart saved for one side of a series, by the index of their point. */
function pointsOf(data: Xml | undefined, from1904: boolean): Map<number, string> {
  const [formatCode] = descendants(data, 'formatCode');
  const format = formatCode && numberFormatter(formatCode.text, { from1904 });
  const points = new Map<number, string>();
  for (const point of descendants(data, 'pt')) {
    const index = Number(point.attributes.idx);
    const stored = child(point, 'v')?.text ?? '';
    const text = format && stored && Number.isFinite(Number(stored)) ? format(Number(stored)) : stored;
    // Categories may have several levels, the innermost first.
    points.set(index, `${text} ${points.get(index) ?? ''}`.trim());
  }
  return points;
}

/** Series that follow each other with the same categories share a table. */
function seriesTables(chart: Xml): Grid[] {
  const from1904 = isTrue(setting(chart, 'date1904'));
  const tables: Grid[] = [];
  let previousLabels = '';
  for (const series of descendants(chart, 'ser')) {
    const name = descendants(child(series, 'tx'), 'v')[0]?.text ?? '';
    const categories = pointsOf(child(series, 'cat') ?? child(series, 'xVal'), from1904);
    const values = pointsOf(child(series, 'val') ?? child(series, 'yVal'), from1904);
    if (values.size === 0) continue;
    const indexes = [...new Set([...categories.keys(), ...values.keys()])].sort((a, b) => a - b);
    const labels = ['', ...indexes.map((index) => categories.get(index) ?? String(index + 1))];
    if (labels.join('\n') !== previousLabels) tables.push(labels.map((label) => [label]));
    previousLabels = labels.join('\n');
    const column = [name, ...indexes.map((index) => values.get(index) ?? '')];
    for (const [row, text] of column.entries()) tables.at(-1)?.[row]?.push(text);
  }
  return tables;
}

function chartBlocks(chart: Xml | undefined): Block[] {
  const title = plainParagraphs(child(chart, 'chart', 'title')).join(' ');
  const tables = chart ? seriesTables(chart) : [];
  if (tables.length === 0) return [notRead('chart', title)];
  return [title ? `[chart: ${title}]` : '[chart]', ...tables];
}

function diagramBlocks(data: Xml | undefined): Block[] {
  const texts = childrenNamed(child(data, 'ptLst'), 'pt').flatMap(plainParagraphs);
  return texts.length > 0 ? ['[diagram, without its arrows]', ...texts] : [notRead('diagram')];
}

/** Nothing if the element is no figure. */
export function figureBlocks(node: Xml, { archive, links }: FigureSource, ancestors: Xml[]): Block[] | undefined {
  const { name, attributes } = node;
  function linkedPart(id: string | undefined): Xml | undefined {
    const path = links.get(id)?.path;
    return path && archive.has(path) ? readPart(archive, path) : undefined;
  }
  switch (name) {
    case 'chart':
      return chartBlocks(linkedPart(attributes.id));
    case 'relIds':
      return diagramBlocks(linkedPart(attributes.dm));
    case 'pic': {
      // Word keeps the description on the frame around the picture.
      const frame = ancestors.findLast((ancestor) => child(ancestor, 'docPr'));
      const described = [child(node, 'nvPicPr', 'cNvPr'), child(frame, 'docPr')];
      return [notRead('picture', described.map((element) => element?.attributes.descr).find(Boolean))];
    }
    case 'imagedata':
      return [notRead('picture', attributes.title)];
    case 'object':
      return [notRead('embedded object', child(node, 'OLEObject')?.attributes.ProgID)];
    case 'oleObj':
      return [notRead('embedded object', attributes.progId)];
    case 'altChunk':
      return [notRead('embedded document', links.get(attributes.id)?.target)];
    default:
      return undefined;
  }
}
