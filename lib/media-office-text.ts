/** Paragraphs and tables, which have the same shape in Word, in PowerPoint and in the drawings of a sheet. */
import { child, descendants, type Xml } from './core-xml.ts';
import type { Block, Grid } from './media-document-types.ts';
import { figureBlocks } from './media-office-figure.ts';
import { mathText } from './media-office-math.ts';
import { type Links, setting, switchOf } from './media-office-parts.ts';
import { type Marks, type Run, showRuns } from './media-runs.ts';
import { inFont } from './media-symbols.ts';
import type { Archive } from './media-zip.ts';

export interface RunFormat extends Marks {
  font?: string | undefined;
  /** The font of private characters, where that is set apart. */
  symbolFont?: string | undefined;
}

/** What differs between the programs. `ancestors` are the elements around the paragraph, outermost first. */
export interface Styling {
  /** What goes before a paragraph: a heading's or a list item's mark. It is asked once for each, in order. */
  marker(paragraph: Xml, ancestors: Xml[]): string;
  format(run: Xml, paragraph: Xml, ancestors: Xml[]): RunFormat;
}

/** The part of a file that is being read. */
export interface TextSource extends Styling {
  archive: Archive;
  links: Links;
}

/** Elements that stand for one character. */
const CHARACTERS: ReadonlyMap<string, string> = new Map(
  Object.entries({ tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }),
);
const ADDED = ['{+', '+}'] as const;
const REMOVED = ['[-', '-]'] as const;
/** Elements whose text goes between two marks. `rt` is the reading that is printed above a word. */
const ENCLOSURES: ReadonlyMap<string, readonly [string, string]> = new Map(
  Object.entries({ ins: ADDED, moveTo: ADDED, del: REMOVED, moveFrom: REMOVED, rt: ['(', ')'] as const }),
);
/** What floats in a Word paragraph is shown after it. */
const FLOATING = new Set(['drawing', 'pict', 'object']);
/** Word's own limit. */
const MAX_COLUMNS = 63;
const MAX_CODE_POINT = 0x10ffff;

function characterOf(hex = ''): string {
  const code = Number.parseInt(hex, 16);
  return code >= 0 && code <= MAX_CODE_POINT ? String.fromCodePoint(code) : '\ufffd';
}

/** The text of an element that takes its run's formatting. */
function ownText({ name, text, attributes }: Xml, { font, symbolFont }: RunFormat): string | undefined {
  if (name === 't' || name === 'delText') {
    const asSymbol = (character: string): string => inFont(character, symbolFont);
    return inFont(symbolFont ? text.replace(/[\uf020-\uf0ff]/g, asSymbol) : text, font);
  }
  if (name === 'sym' || name === 'symEx') return inFont(characterOf(attributes.char), attributes.font);
  return CHARACTERS.get(name);
}

/** What stands for a reference or a field of a form. */
function labelOf(node: Xml): string | undefined {
  const { name, attributes } = node;
  if (name === 'footnoteReference') return `[^${attributes.id}]`;
  if (name === 'endnoteReference') return `[^e${attributes.id}]`;
  if (name === 'commentReference') return `[^c${attributes.id}]`;
  if (name === 'checkBox') return (switchOf(node, 'checked') ?? switchOf(node, 'default')) ? '☒' : '☐';
  if (name !== 'ddList') return undefined;
  const chosen = Number(setting(node, 'result') ?? setting(node, 'default') ?? 0);
  return descendants(node, 'listEntry')[chosen]?.attributes.val;
}

function paragraphText(paragraph: Xml, source: TextSource, ancestors: Xml[]): string {
  const runsInside = (node: Xml, format: RunFormat): Run[] => node.children.flatMap((each) => runsOf(each, format));
  const textInside = (node: Xml): string => showRuns(runsInside(node, {}));

  function withAddress(runs: Run[], link: Xml | undefined): Run[] {
    const target = link && source.links.get(link.attributes.id);
    if (target?.type !== 'hyperlink') return runs;
    const text = showRuns(runs);
    const address = target.target.replace(/^mailto:|\/$/g, '');
    return text.trim() && !text.includes(address) ? [{ text: `[${text}](${target.target})` }] : runs;
  }

  function runsOf(node: Xml, format: RunFormat): Run[] {
    const { name } = node;
    if (name.endsWith('Pr') || FLOATING.has(name)) return [];
    if (name === 'r' || name === 'fld') {
      const runs = runsInside(node, source.format(node, paragraph, ancestors));
      return withAddress(runs, child(node, 'rPr', 'hlinkClick'));
    }
    if (name === 'hyperlink') return withAddress(runsInside(node, format), node);
    const text = ownText(node, format);
    if (text !== undefined) return [{ ...format, text }];
    const written = labelOf(node) ?? mathText(node, textInside);
    if (written !== undefined) return [{ text: written }];
    const runs = runsInside(node, format);
    const marks = ENCLOSURES.get(name);
    const enclosed = marks && showRuns(runs);
    return enclosed ? [{ text: marks[0] + enclosed + marks[1] }] : runs;
  }
  return textInside(paragraph);
}

/** A picture that a tracked change removed is not shown. */
function floatingIn(node: Xml): Xml[] {
  if (FLOATING.has(node.name)) return [node];
  return ENCLOSURES.get(node.name) === REMOVED ? [] : node.children.flatMap(floatingIn);
}

function emptyCells(count: number): string[] {
  return Array.from({ length: Math.min(count, MAX_COLUMNS) }, () => '');
}

/** A table inside a cell keeps a line for each of its rows. */
function plainText(blocks: Block[]): string {
  const linesOf = (block: Block): string[] =>
    typeof block === 'string' ? [block] : [...block].map((row) => row.join(' | '));
  return blocks.flatMap(linesOf).join('\n');
}

/** A cell that spans columns is followed by empty ones, so that the columns stay in line. */
function gridOf(table: Xml, source: TextSource, ancestors: Xml[]): Grid {
  return descendants(table, 'tr').map((row) => {
    const cells = emptyCells(Number(setting(row, 'trPr', 'gridBefore') ?? 0));
    for (const cell of descendants(row, 'tc')) {
      const text = plainText(blocksOf(cell, source, [...ancestors, table]));
      const isRemoved = child(row, 'trPr', 'del') ?? child(cell, 'tcPr', 'cellDel');
      cells.push(isRemoved && text && !text.includes(REMOVED[0]) ? REMOVED[0] + text + REMOVED[1] : text);
      cells.push(...emptyCells(Number(setting(cell, 'tcPr', 'gridSpan') ?? 1) - 1));
    }
    return cells;
  });
}

function paragraphBlocks(paragraph: Xml, source: TextSource, ancestors: Xml[]): Block[] {
  // An empty list item takes a number too.
  const mark = source.marker(paragraph, ancestors);
  const text = paragraphText(paragraph, source, ancestors);
  const floating = floatingIn(paragraph).flatMap((node) => blocksOf(node, source));
  return text.trim() ? [mark + text, ...floating] : floating;
}

export function blocksOf(node: Xml, source: TextSource, ancestors: Xml[] = []): Block[] {
  if (node.name === 'tbl') return [gridOf(node, source, ancestors)];
  if (node.name === 'p') return paragraphBlocks(node, source, ancestors);
  const figure = figureBlocks(node, source, ancestors);
  if (figure) return figure;
  const around = [...ancestors, node];
  return node.children.flatMap((each) => blocksOf(each, source, around));
}
