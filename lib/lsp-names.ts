/** Works out which name on a line the model's question is about. */
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed, oneLine } from './core-text.ts';
import type { Position } from './eco-types-server.ts';
import { SERVED_LANGUAGES } from './lsp-find.ts';

export interface Question {
  kind: 'definition' | 'references' | 'errors' | 'symbols';
  path: string;
  line?: number | undefined;
  /** Counted in characters from 1, or a name on the line. */
  column?: string | undefined;
}

export interface NameOnLine {
  name: string;
  position: Position;
}

const MAX_CANDIDATES = 6;
const IDENTIFIER = /#?[\p{ID_Start}_$][\p{ID_Continue}$]*/gu;
const COMMON_KEYWORDS = ['import', 'from', 'as', 'async', 'await', 'return', 'if', 'else', 'for', 'while', 'in'];
const DECLARING = SERVED_LANGUAGES.flatMap(({ keywords }) => keywords?.declaring ?? []);
const KEYWORDS = new Set([
  ...COMMON_KEYWORDS,
  ...DECLARING,
  ...SERVED_LANGUAGES.flatMap(({ keywords }) => keywords?.other ?? []),
]);
/** A declaring keyword, and perhaps a method's receiver, at the end of a text. */
const ENDS_DECLARING = new RegExp(`\\b(?:${DECLARING.join('|')})[\\s*]+(?:\\([^()]*\\) +)?$`);

/** Lower is likelier. References are most often wanted for what the line declares, and a definition for what it calls. */
function rankOf({ name, position }: NameOnLine, text: string, kind: Question['kind']): number {
  const start = position.character;
  const isDeclared = ENDS_DECLARING.test(text.slice(Math.max(0, start - 100), start));
  if (isDeclared) return kind === 'references' ? 0 : 3;
  return text[start + name.length] === '(' ? 1 : 2;
}

function namesAt(column: string, words: readonly NameOnLine[], text: string): NameOnLine[] {
  if (!/^\d+$/.test(column)) {
    const lastPart = column.replace(/\(.*/, '').split(/\.|::/).at(-1)?.trim();
    return words.filter(({ name }) => name === lastPart);
  }
  const offset = [...text].slice(0, Math.max(0, Number(column) - 1)).join('').length;
  const fromOffset = words.filter(({ name, position }) => offset <= position.character + name.length);
  return fromOffset.filter(({ name }) => !KEYWORDS.has(name)).slice(0, 1);
}

/** The names that the question may mean, likeliest first. */
export function candidateNames(question: Question, lines: readonly string[]): Result<NameOnLine[]> {
  const { kind, path, line = 1, column } = question;
  const text = lines[line - 1]?.slice(0, 10_000);
  if (text === undefined) return fail('position', `\`${path}\` has no line ${line}. Read the file again.`);
  const words = Array.from(text.matchAll(IDENTIFIER), (match) => ({
    name: match[0],
    position: { line: line - 1, character: match.index },
  }));
  const names = words
    .filter(({ name }) => !KEYWORDS.has(name))
    .sort((a, b) => rankOf(a, text, kind) - rankOf(b, text, kind));
  const candidates = column ? namesAt(column, words, text) : names;
  if (candidates.length > 0) return ok(candidates.slice(0, MAX_CANDIDATES));
  const what = column ? `nothing at \`${clip(column, 60)}\`` : 'no name';
  const choices = [...new Set(names.map(({ name }) => name))];
  const hint = choices.length > 0 ? ` Give one of ${listed(choices, 8)} as the column.` : '';
  return fail('position', `Line ${line} of \`${path}\` has ${what}: \`${oneLine(text, 200)}\`.${hint}`);
}
