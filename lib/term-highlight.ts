/** Colours one line of code or of a diff, knowing nothing of the lines around it. */
import type { Paint, Style } from './term-output.ts';

/** One list serves every language. */
const KEYWORDS = [
  'break case continue elif else for if match return switch while with', // control flow
  'async await yield', // suspension
  'catch except raise throw try', // errors
  'class const def enum fn func function impl interface let new struct type var', // declarations
  'export from import pub use', // modules
].flatMap((group) => group.split(' '));
const QUOTED = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'/;

function tokenPattern(commentMark: string): RegExp {
  const comment = `(?<comment>(?<!\\S)${commentMark}.*)`;
  const quoted = `(?<quoted>${QUOTED.source})`;
  const keyword = `\\b(?:${KEYWORDS.join('|')})\\b`;
  return new RegExp([comment, quoted, keyword].join('|'), 'g');
}

/** The names that may follow a Markdown fence, by how their comments start. */
const SYNTAXES = [
  {
    tokens: tokenPattern('//'),
    names: 'js jsx cjs mjs javascript ts tsx typescript json go rust rs java c cpp cs kotlin swift php'.split(' '),
  },
  { tokens: tokenPattern('#'), names: 'py python rb ruby sh bash zsh shell toml'.split(' ') },
];
const MAX_COLOURED_CHARS = 1000;
const DIFF_FILE_HEADER = /^(?:diff --git |--- (?:a\/|\/dev\/null)|\+\+\+ (?:b\/|\/dev\/null))/;

export function diffStyle(line: string): Style[] {
  if (DIFF_FILE_HEADER.test(line)) return ['bold'];
  if (line.startsWith('+')) return ['green'];
  if (line.startsWith('-')) return ['red'];
  return line.startsWith('@@') ? ['dim'] : [];
}

function tokenStyle({ groups }: RegExpExecArray): Style {
  if (groups?.comment) return 'dim';
  return groups?.quoted ? 'green' : 'magenta';
}

export function codeLine(line: string, language: string, paint: Paint): string {
  if (language === 'diff' || language === 'patch') return paint(diffStyle(line), line);
  const syntax = SYNTAXES.find(({ names }) => names.includes(language));
  if (!syntax || line.length > MAX_COLOURED_CHARS) return paint([], line);
  let painted = '';
  let offset = 0;
  for (const match of line.matchAll(syntax.tokens)) {
    const [token] = match;
    painted += paint([], line.slice(offset, match.index)) + paint(tokenStyle(match), token);
    offset = match.index + token.length;
  }
  return painted + paint([], line.slice(offset));
}
