/** Renders Markdown a line at a time, as it streams. Prose is wrapped; code is left as it is, so that it copies cleanly. */
import { anyOf } from './core-glob.ts';
import { LineBuffer } from './core-text.ts';
import { codeLine } from './term-highlight.ts';
import type { Block } from './term-highlight-syntax.ts';
import type { Paint, Style } from './term-output.ts';
import { widthOf, wrap } from './term-width.ts';

export interface Markdown {
  /** Takes more text, and gives the rows that it finishes. */
  push(text: string): string[];
  /** The end of what is unfinished, as it would look if nothing followed. */
  pending(): string[];
  /** Gives the remaining rows. */
  end(): string[];
}

/** Every span is bounded, so that a line full of stray marks still takes linear time. */
const INLINE_MARKS = [
  /\\(?<escaped>[*_`[\]|#<>~])/,
  /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,500}?)(?<!`)\k<ticks>(?!`)/,
  /(?<![\w\])])!?\[(?<label>[^[\]]{1,300})\]\((?<url>(?:[^\s()]|\([^\s()]{0,100}\)){1,1000})\)/,
  /(?<bareUrl>https?:\/\/[^\s*`]+)/,
  /(?<![\w*])\*\*(?<bold>[^\s].{0,500}?)(?<!\s)\*\*(?!\*)/,
  /(?<![\w*])\*(?<starred>[^\s*.,/](?:[^*]|\*\*){0,500}?)(?<![\s/*])\*(?![\w*])/,
  /(?<![\w/.])_(?<underscored>[^\s_][^_]{0,500}?)(?<!\s)_(?![\w/])/,
];
const INLINE = new RegExp(anyOf(...INLINE_MARKS), 'g');
const HORIZONTAL_RULE = /^ {0,3}(?:-{3,}|\*{3,}|_{3,})\s*$/;
/** What may open a line of prose: quotation marks, indentation and a list marker. */
const LINE_PREFIX = /^((?: {0,3}> ?)*)(\s*)((?:[-*+]|\d{1,9}[.)]) +)?/;
/** Indentation, the fence itself, and the language. */
const FENCE = /^(\s*)(`{3,}(?!.*`)|~{3,})\s*(.*)/;
/** How much of the unfinished text `pending` lays out. */
const MAX_PENDING = { chars: 4000, tableRows: 20 };
const MIN_COLUMN_WIDTH = 8;
const COLUMN_GAP = '  ';

/** Without colour, only the marks show what is code or a heading, so they stay. */
const isColourless = (paint: Paint): boolean => paint('bold', '.') === '.';

function markedSpan(match: RegExpExecArray, styles: Style[], paint: Paint): string {
  const [whole] = match;
  const { escaped, code, label, url, bareUrl, bold, starred, underscored } = match.groups ?? {};
  if (escaped) return paint(styles, escaped);
  if (bareUrl) return paint(styles, bareUrl);
  if (code) return paint([...styles, 'cyan'], isColourless(paint) ? whole : code);
  if (label) return inline(label, [...styles, 'cyan'], paint) + paint('dim', label === url ? '' : ` (${url})`);
  if (bold) return inline(bold, [...styles, 'bold'], paint);
  return inline(starred ?? underscored ?? '', [...styles, 'italic'], paint);
}

/** Paints the text in `styles`, and each marked span within it in its own style as well. */
function inline(text: string, styles: Style[], paint: Paint): string {
  let painted = '';
  let offset = 0;
  for (const match of text.matchAll(INLINE)) {
    painted += paint(styles, text.slice(offset, match.index)) + markedSpan(match, styles, paint);
    offset = match.index + match[0].length;
  }
  return painted + paint(styles, text.slice(offset));
}

function proseRows(line: string, width: number, paint: Paint): string[] {
  if (HORIZONTAL_RULE.test(line)) return [paint('dim', '─'.repeat(Math.min(width, 40)))];
  const heading = /^#{1,6} +(.*)/.exec(line)?.[1];
  if (heading) return wrap(inline(isColourless(paint) ? line : heading, ['bold'], paint), width);

  const [prefix = '', quotes = '', indent = '', listMarker = ''] = LINE_PREFIX.exec(line) ?? [];
  const quoteDepth = quotes.split('>').length - 1;
  const margin = paint('dim', '│ '.repeat(quoteDepth)) + paint([], indent);
  const bullet = listMarker.replace(/^[-*+]/, '•');
  const text = inline(line.slice(prefix.length), [], paint);
  const textWidth = Math.max(MIN_COLUMN_WIDTH, width - widthOf(margin + bullet));
  // A line with a link or path wider than the window is left for the terminal to wrap, which keeps it whole when copied.
  const staysWhole = line.split(/[^!-~]|\]\(/).some((word) => word.length > textWidth);
  const rows = staysWhole ? [text] : wrap(text, textWidth);
  return rows.map((row, index) => margin + (index === 0 ? bullet : ' '.repeat(bullet.length)) + row);
}

function cellsOf(tableLine: string): string[] {
  const inner = tableLine.trim().replace(/^\||(?<!\\)\|$/g, '');
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll('\\|', '|'));
}

/** Narrows the widest column until the table fits. Gives `undefined` if it cannot fit. */
function columnWidths(rows: readonly string[][], width: number): number[] | undefined {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) {
      widths[column] = Math.max(widths[column] ?? 1, Math.min(width, widthOf(cell)));
    }
  }
  const total = widths.reduce((sum, each) => sum + each, 0) + COLUMN_GAP.length * (widths.length - 1);
  for (let excess = total - width; excess > 0; excess--) {
    const widest = Math.max(...widths);
    if (widest <= MIN_COLUMN_WIDTH) return undefined;
    widths[widths.indexOf(widest)] = widest - 1;
  }
  return widths;
}

/** For a table with too many columns: each row becomes a group of `heading: cell` lines. */
function recordRows(headings: string[], body: string[][], width: number): string[] {
  const records = body.length > 0 ? body : [headings];
  return records.flatMap((cells, index) => {
    const rows = cells.flatMap((cell, column) => wrap(`${headings[column] ?? ''}: ${cell}`, width));
    return index === 0 ? rows : ['', ...rows];
  });
}

interface Column {
  width: number;
  alignsRight: boolean;
}

/** One row of a table, on as many rows of the screen as its tallest cell needs. */
function gridRows(cells: readonly string[], columns: readonly Column[]): string[] {
  const wrapped = columns.map(({ width }, index) => wrap(cells[index] ?? '', width));
  const height = Math.max(...wrapped.map((rows) => rows.length));
  return Array.from({ length: height }, (_, y) => {
    const padded = columns.map(({ width, alignsRight }, index) => {
      const text = wrapped[index]?.[y] ?? '';
      const padding = ' '.repeat(Math.max(0, width - widthOf(text)));
      return alignsRight ? padding + text : text + padding;
    });
    return padded.join(COLUMN_GAP).trimEnd();
  });
}

/** Lines that start with `|` are prose after all, unless the second is a row of dashes. */
function tableRows(lines: readonly string[], width: number, paint: Paint): string[] {
  const [firstRow = [], dashes = [], ...laterRows] = lines.map(cellsOf);
  const isTable = dashes.length > 0 && dashes.every((cell) => /^:?-+:?$/.test(cell));
  if (!isTable) return lines.flatMap((line) => proseRows(line, width, paint));

  const headings = firstRow.map((cell) => inline(cell, ['bold'], paint));
  const body = laterRows.map((row) => row.map((cell) => inline(cell, [], paint)));
  const widths = columnWidths([headings, ...body], width);
  if (!widths) return recordRows(headings, body, width);
  const columns = widths.map((each, index) => ({ width: each, alignsRight: /^-+:$/.test(dashes[index] ?? '') }));
  const rule = paint('dim', widths.map((each) => '─'.repeat(each)).join(COLUMN_GAP));
  return [...gridRows(headings, columns), rule, ...body.flatMap((row) => gridRows(row, columns))];
}

interface CodeBlock {
  fence: string;
  indent: number;
  language: string;
  /** The comment or string that its last line left open. */
  open?: Block | undefined;
}

class MarkdownStream implements Markdown {
  readonly #width: () => number;
  readonly #paint: Paint;
  readonly #lines = new LineBuffer();
  #codeBlock: CodeBlock | undefined;
  /** A table is laid out only once all its lines have come. */
  #tableLines: string[] = [];
  #hasRows = false;
  /** A blank line has come, and is shown only if more follows. */
  #blankPending = false;

  constructor(width: () => number, paint: Paint) {
    this.#width = width;
    this.#paint = paint;
  }

  #afterPendingBlank(rows: string[]): string[] {
    if (rows.length === 0) return rows;
    const spaced = this.#blankPending ? ['', ...rows] : rows;
    this.#hasRows = true;
    this.#blankPending = false;
    return spaced;
  }

  #endTable(): string[] {
    const rows = tableRows(this.#tableLines, this.#width(), this.#paint);
    this.#tableLines = [];
    return this.#afterPendingBlank(rows);
  }

  /** In colour, a blank line on each side sets code apart. */
  #fenceRows(fence: string): string[] {
    if (isColourless(this.#paint)) return this.#afterPendingBlank([this.#paint('dim', fence)]);
    this.#blankPending = this.#hasRows;
    return [];
  }

  #takeCodeLine(line: string, block: CodeBlock): string[] {
    const [, , fence = '', info = ''] = FENCE.exec(line) ?? [];
    if (fence.startsWith(block.fence) && !info) {
      this.#codeBlock = undefined;
      return this.#fenceRows(fence);
    }
    const ownIndent = line.length - line.trimStart().length;
    const code = line.slice(Math.min(block.indent, ownIndent));
    const { painted, open } = codeLine(code, block.language, this.#paint, block.open);
    this.#codeBlock = { ...block, open };
    return this.#afterPendingBlank([painted]);
  }

  #takeLine(line: string): string[] {
    if (this.#codeBlock) return this.#takeCodeLine(line, this.#codeBlock);
    if (/^\s*\|/.test(line)) {
      this.#tableLines.push(line);
      return [];
    }
    const table = this.#endTable();
    if (!line.trim()) {
      this.#blankPending = this.#hasRows;
      return table;
    }
    const [, indent = '', fence = '', info = ''] = FENCE.exec(line) ?? [];
    if (!fence) return table.concat(this.#afterPendingBlank(proseRows(line, this.#width(), this.#paint)));
    // A title or a file's name may follow the language.
    const [language = ''] = info.toLowerCase().split(/[\s:,{]/);
    this.#codeBlock = { fence, indent: indent.length, language };
    return table.concat(this.#fenceRows(fence + info));
  }

  push(text: string): string[] {
    return this.#lines.push(text).flatMap((line) => this.#takeLine(line.replace(/\r$/, '')));
  }

  pending(): string[] {
    const copy = new MarkdownStream(this.#width, this.#paint);
    const tableHead = this.#tableLines.slice(0, 2);
    const tableEnd = this.#tableLines.slice(2).slice(-MAX_PENDING.tableRows);
    copy.#tableLines = [...tableHead, ...tableEnd];
    copy.#lines.unfinished = this.#lines.unfinished.slice(-MAX_PENDING.chars);
    copy.#codeBlock = this.#codeBlock;
    copy.#hasRows = this.#hasRows;
    copy.#blankPending = this.#blankPending;
    return copy.end().flatMap((row) => wrap(row, this.#width(), 'cell'));
  }

  end(): string[] {
    const rows = this.#lines.unfinished ? this.#takeLine(this.#lines.unfinished) : [];
    return rows.concat(this.#endTable());
  }
}

export function createMarkdown(width: () => number, paint: Paint): Markdown {
  return new MarkdownStream(width, paint);
}
