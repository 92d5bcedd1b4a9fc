/** Colours code and diffs a line at a time, as they stream. */
import { escapeRegExp } from './core-glob.ts';
import { type Block, SYNTAXES, type Syntax } from './term-highlight-syntax.ts';
import type { Paint, Style } from './term-output.ts';

export interface ColouredLine {
  painted: string;
  /** The comment or string that goes on into the next line. */
  open: Block | undefined;
}

const QUOTED = /"(?:\\.|[^"\\])*"|(?<!\w\w)'(?:\\.|[^'\\])*'(?!\w)/;
const LITERAL = /(?<![\w.-])(?:\d[\w.]*|true|false|null|undefined|nil|None|True|False)\b/;
const CALLED = /\b[A-Za-z_]\w*(?=\()/;
const TOKEN_STYLES: Record<string, Style> = {
  comment: 'dim',
  string: 'green',
  keyword: 'magenta',
  literal: 'yellow',
  called: 'cyan',
};
const MAX_COLOURED_CHARS = 1000;
const DIFF_FILE_HEADER = /^(?:diff --git |--- (?:a\/|\/dev\/null)|\+\+\+ (?:b\/|\/dev\/null))/;

function diffStyle(line: string): Style[] {
  if (DIFF_FILE_HEADER.test(line)) return ['bold'];
  if (line.startsWith('+')) return ['green'];
  if (line.startsWith('-')) return ['red'];
  return line.startsWith('@@') ? ['dim'] : [];
}

/** Each kind of token is a named group. Of two that start at one place, the earlier wins. */
function tokenPattern({ lineComment, blocks, keyword, ignoresCase }: Syntax): RegExp {
  const sources = {
    block: blocks.map(({ open }) => escapeRegExp(open)).join('|'),
    comment: lineComment && `(?<!\\S)${lineComment}.*`,
    keyword: keyword.source,
    string: QUOTED.source,
    literal: LITERAL.source,
    called: CALLED.source,
  };
  const groups = Object.entries(sources).flatMap(([name, source]) => (source ? `(?<${name}>${source})` : []));
  return new RegExp(groups.join('|'), ignoresCase ? 'gi' : 'g');
}

function colourTokens(line: string, syntax: Syntax, paint: Paint, alreadyOpen: Block | undefined): ColouredLine {
  const tokens = tokenPattern(syntax);
  let open = alreadyOpen;
  let painted = '';
  let offset = 0;
  function paintUpTo(end: number, style: Style | undefined): void {
    painted += paint(style ?? [], line.slice(offset, end));
    offset = end;
  }
  while (offset < line.length) {
    if (open) {
      const closeAt = line.indexOf(open.close, Math.max(offset, tokens.lastIndex));
      paintUpTo(closeAt < 0 ? line.length : closeAt + open.close.length, TOKEN_STYLES[open.kind]);
      if (closeAt >= 0) open = undefined;
      continue;
    }
    tokens.lastIndex = offset;
    const match = tokens.exec(line);
    paintUpTo(match?.index ?? line.length, undefined);
    if (!match) break;
    const kind = Object.keys(TOKEN_STYLES).find((name) => match.groups?.[name]);
    if (kind) paintUpTo(tokens.lastIndex, TOKEN_STYLES[kind]);
    else open = syntax.blocks.find((block) => block.open === match[0]);
  }
  return { painted, open };
}

/** `open` is what the line before left open. Code in no known language has the colour of inline code. */
export function codeLine(line: string, language: string, paint: Paint, open?: Block): ColouredLine {
  if (language === 'diff' || language === 'patch') return { painted: paint(diffStyle(line), line), open };
  const syntax = SYNTAXES.find(({ names }) => names.split(' ').includes(language));
  if (!syntax) return { painted: paint('cyan', line), open };
  if (line.length > MAX_COLOURED_CHARS) return { painted: paint([], line), open: undefined };
  return colourTokens(line, syntax, paint, open);
}
