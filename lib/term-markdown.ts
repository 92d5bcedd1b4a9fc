/** Renders Markdown a line at a time, as it streams. Prose is wrapped; code is left as it is, so that it copies cleanly. */
import type { Paint, Style } from './term-output.ts';
import { widthOf, wrap } from './term-width.ts';

export interface Markdown {
  /** The rows that this text finishes. */
  push(text: string): string[];
  /** The end of what is unfinished, as it would look if nothing followed. */
  pending(): string[];
  end(): string[];
}

/** Every span is bounded, so that a line full of stray marks still takes linear time. */
const INLINE = new RegExp(
  [
    /\\(?<escaped>[*_`[\]|#<>~])/,
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,500}?)(?<!`)\k<ticks>(?!`)/,
    /(?<![\w\])])!?\[(?<label>[^[\]]{1,300})\]\((?<url>(?:[^\s()]|\([^\s()]{0,100}\)){1,1000})\)/,
    /(?<bare>https?:\/\/[^\s*`]+)/,
    /(?<![\w*])\*\*(?<bold>[^\s].{0,500}?)(?<!\s)\*\*(?!\*)/,
    /(?<![\w*])\*(?<starred>[^\s*.,/](?:[^*]|\*\*){0,500}?)(?<![\s/*])\*(?![\w*])/,
    /(?<![\w/.])_(?<italic>[^\s_][^_]{0,500}?)(?<!\s)_(?![\w/])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
const KEYWORDS =
  'async await break case catch class const continue def elif else enum except export fn for from func function if impl import interface let match new pub raise return struct switch throw try type use var while with yield';
const tokens = (comment: string): RegExp =>
  new RegExp(
    `((?<!\\S)${comment}.*)|("(?:\\\\.|[^"\\\\])*"|'(?:\\\\.|[^'\\\\])*')|\\b(${KEYWORDS.replaceAll(' ', '|')})\\b`,
  );
const SYNTAX: [RegExp, RegExp][] = [
  [/^(?:[jt]sx?|[cm]js|javascript|typescript|json|go|rust|rs|java|c|cpp|cs|kotlin|swift|php)$/, tokens('//')],
  [/^(?:py|python|rb|ruby|sh|bash|zsh|shell|toml)$/, tokens('#')],
];
const TOKEN_STYLES: Style[][] = [[], ['dim'], ['green'], ['magenta']];
const MAX_COLOURED_CHARS = 1000;
const PENDING = { chars: 4000, tableRows: 20 };
const MIN_COLUMN = 8;

export function diffStyle(line: string): Style[] {
  if (/^(?:diff --git |--- (?:a\/|\/dev\/null)|\+\+\+ (?:b\/|\/dev\/null))/.test(line)) return ['bold'];
  return line[0] === '+' ? ['green'] : line[0] === '-' ? ['red'] : line.startsWith('@@') ? ['dim'] : [];
}

/** Without colour, the marks that would have become a style are all that shows it, so they stay. */
const isPlain = (paint: Paint): boolean => paint('bold', '.') === '.';

function inline(text: string, styles: Style[], paint: Paint): string {
  let [done, at] = ['', 0];
  for (const { 0: whole, index, groups = {} } of text.matchAll(INLINE)) {
    const { escaped, code, label, url, bare, bold, starred, italic } = groups;
    done += paint(styles, text.slice(at, index));
    at = index + whole.length;
    if (code) done += paint([...styles, 'cyan'], isPlain(paint) ? whole : code);
    else if (label) done += inline(label, [...styles, 'cyan'], paint) + paint('dim', label === url ? '' : ` (${url})`);
    else if (escaped || bare) done += paint(styles, escaped ?? whole);
    else done += inline(bold ?? starred ?? italic ?? '', [...styles, bold ? 'bold' : 'italic'], paint);
  }
  return done + paint(styles, text.slice(at));
}

function codeLine(line: string, language: string, paint: Paint): string {
  if (language === 'diff' || language === 'patch') return paint(diffStyle(line), line);
  const syntax = line.length <= MAX_COLOURED_CHARS && SYNTAX.find(([names]) => names.test(language))?.[1];
  return (syntax ? line.split(syntax) : [line])
    .map((piece, at) => paint(TOKEN_STYLES[at % 4] ?? [], piece ?? ''))
    .join('');
}

function prose(line: string, width: number, paint: Paint): string[] {
  if (/^ {0,3}(?:-{3,}|\*{3,}|_{3,})\s*$/.test(line)) return [paint('dim', '─'.repeat(Math.min(width, 40)))];
  const heading = /^#{1,6} +(.*)/.exec(line)?.[1];
  if (heading) return wrap(inline(isPlain(paint) ? line : heading, ['bold'], paint), width);
  const [lead = '', quotes = '', indent = '', mark = ''] =
    /^((?: {0,3}> ?)*)(\s*)((?:[-*+]|\d{1,9}[.)]) +)?/.exec(line) ?? [];
  const margin = paint('dim', '│ '.repeat(quotes.split('>').length - 1)) + paint([], indent);
  const bullet = mark.replace(/^[-*+]/, '•');
  const [text, room] = [
    inline(line.slice(lead.length), [], paint),
    Math.max(MIN_COLUMN, width - widthOf(margin + bullet)),
  ];
  // A line with a link or path wider than the window is left for the terminal to wrap, which keeps it whole when copied.
  const whole = line.split(/[^!-~]|\]\(/).some((word) => word.length > room);
  const rows = whole ? [text] : wrap(text, room);
  return rows.map((row, at) => margin + (at ? ' '.repeat(bullet.length) : bullet) + row);
}

function table(lines: readonly string[], width: number, paint: Paint): string[] {
  const split = (line: string): string[] =>
    line
      .trim()
      .replace(/^\||(?<!\\)\|$/g, '')
      .split(/(?<!\\)\|/);
  const [head = [], rule = [], ...body] = lines.map((line) =>
    split(line).map((cell) => cell.trim().replaceAll('\\|', '|')),
  );
  if (rule.length === 0 || !rule.every((cell) => /^:?-+:?$/.test(cell)))
    return lines.flatMap((line) => prose(line, width, paint));
  const rows = [head, ...body].map((row, at) => row.map((cell) => inline(cell, at ? [] : ['bold'], paint)));
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 1, Math.min(width, widthOf(cell)));
  while (widths.reduce((sum, each) => sum + each + 2, -2) > width) {
    const widest = Math.max(...widths);
    if (widest > MIN_COLUMN) widths[widths.indexOf(widest)] = widest - 1;
    else {
      const record = (row: string[]): string[] =>
        row.flatMap((cell, at) => wrap(`${rows[0]?.[at] ?? ''}: ${cell}`, width));
      return rows.slice(body.length > 0 ? 1 : 0).flatMap((row, at) => [...(at ? [''] : []), ...record(row)]);
    }
  }
  const pad = (text: string, at: number): string => {
    const room = ' '.repeat(Math.max(0, (widths[at] ?? 0) - widthOf(text)));
    return /^-+:$/.test(rule[at] ?? '') ? room + text : text + room;
  };
  const [top = [], ...rest] = rows.map((row) => {
    const cells = widths.map((each, at) => wrap(row[at] ?? '', each));
    const line = (_: unknown, y: number): string =>
      cells
        .map((cell, at) => pad(cell[y] ?? '', at))
        .join('  ')
        .trimEnd();
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, line);
  });
  return [...top, paint('dim', widths.map((each) => '─'.repeat(each)).join('  ')), ...rest.flat()];
}

export function createMarkdown(width: () => number, paint: Paint): Markdown {
  let open = '';
  let fence: { mark: string; indent: number; language: string } | undefined;
  let cells: string[] = [];
  /** A blank line is owed, and is paid only if more follows. `undefined` before the first row. */
  let gap: boolean | undefined;

  function spaced(rows: string[]): string[] {
    if (rows.length === 0) return rows;
    const owed = gap;
    gap = false;
    return owed ? ['', ...rows] : rows;
  }

  function finish(line: string): string[] {
    const [, indent = '', mark = '', info = ''] = /^(\s*)(`{3,}(?!.*`)|~{3,})\s*(.*)/.exec(line) ?? [];
    if (fence) {
      const closes = mark.startsWith(fence.mark) && !info;
      const code = line.slice(Math.min(fence.indent, line.length - line.trimStart().length));
      const row = closes ? paint('dim', mark) : codeLine(code, fence.language, paint);
      if (closes) fence = undefined;
      return [row];
    }
    if (/^\s*\|/.test(line)) {
      cells.push(line);
      return [];
    }
    const before = spaced(table(cells.splice(0), width(), paint));
    if (mark) fence = { mark, indent: indent.length, language: info.trim().toLowerCase() };
    if (line.trim()) return [...before, ...spaced(mark ? [paint('dim', mark + info)] : prose(line, width(), paint))];
    if (gap === false) gap = true;
    return before;
  }

  const end = (): string[] => [...(open ? finish(open) : []), ...spaced(table(cells.splice(0), width(), paint))];
  return {
    end,
    push(text) {
      const [first = '', ...rest] = text.split('\n');
      const lines = [open + first, ...rest];
      open = lines.pop() ?? '';
      return lines.flatMap((line) => finish(line.replace(/\r$/, '')));
    },
    pending() {
      const kept = { open, fence, cells, gap };
      [open, cells] = [open.slice(-PENDING.chars), [...cells.slice(0, 2), ...cells.slice(2).slice(-PENDING.tableRows)]];
      const rows = end().flatMap((row) => wrap(row, width(), false));
      ({ open, fence, cells, gap } = kept);
      return rows;
    },
  };
}
