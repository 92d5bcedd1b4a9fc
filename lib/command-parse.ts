/** Splits a command line the way a POSIX shell would, and runs or expands nothing. */
import { fail, ok, type Result } from './core-result.ts';

export interface Word {
  /** With quotes and escapes removed. A variable stays as it was written. */
  text: string;
  /** The same with quoted characters escaped; present only when an unquoted wildcard makes the word a glob. */
  glob?: string;
  /** Holds a `$VARIABLE` or starts with `~`, so only a shell knows its value. */
  dynamic?: true;
}

export interface SimpleCommand {
  source: string;
  assignments: [name: string, value: Word][];
  words: Word[];
  /** Joining one output stream to the other is left out: they are merged anyway. */
  redirects: { operator: string; target: Word }[];
  /** What joins this command to the next: `&&`, `||`, `|`, `;`, `&`, a parenthesis, or nothing at the end. */
  joint: string;
}

export const MAX_COMMAND_CHARS = 100_000;

const GAP = /(?:[ \t\r]+|\\\r?\n|#[^\n]*)+/y;
const MERGE = /(?:2>&1|1?>&2)(?=[\s;&|)]|$)/y;
const REDIRECT = /\d?(?:<<<?|>>|[<>]&?)|&>>?/y;
const JOINT = /(?:&&|\|\||\|)\s*|[;&()\n]/y;
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^ \t\r\n'"\\;&|<>()]+)/sy;
const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::?-[\w./-]*)?\}|[@*#?$!-])/g;
const ASSIGNMENT = /^([A-Za-z_]\w*)=/;

type Known = Readonly<Record<string, string>>;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Text in which a shell would act on `$` and backticks. `undefined` when that would run or compute something. */
function expand(text: string, known: Known, word: Word): string | undefined {
  if (/`|\$[({[]/.test(text.replace(VARIABLE, ''))) return undefined;
  return text.replace(VARIABLE, (whole, bare, braced) => {
    if (Object.hasOwn(known, bare ?? braced)) return known[bare ?? braced] as string;
    word.dynamic = true;
    return whole;
  });
}

function expandQuoted(text: string, known: Known, word: Word): string | undefined {
  const parts = text
    .split(/\\([$`"\\\n])/)
    .map((part, index) => (index % 2 ? part.replace('\n', '') : expand(part, known, word)));
  return parts.includes(undefined) ? undefined : parts.join('');
}

function readWord(text: string, start: number, known: Known): Result<[Word, number], 'syntax'> {
  const word: Word = text[start] === '~' ? { text: '', dynamic: true } : { text: '' };
  let glob = '';
  let wild = false;
  let at = start;
  for (let piece = matchAt(PIECE, text, at); piece; piece = matchAt(PIECE, text, at)) {
    const [whole, single, double, escaped, bare] = piece;
    at += whole.length;
    let value = single ?? escaped?.replace('\n', '');
    if (double !== undefined) value = expandQuoted(double, known, word);
    // Some shells decode escapes inside $'…', which would hide what the word is.
    if (bare !== undefined && !/^\$['"(]/.test(text.slice(at - 1, at + 1))) value = expand(bare, known, word);
    if (value === undefined) return fail('syntax', 'substitution needs a shell. Run that part first and use its value');
    wild ||= bare !== undefined && /[*?[]|\{.*,/.test(bare.replace(VARIABLE, ''));
    word.text += value;
    glob += bare === undefined ? value.replace(/[*?[\]{}\\]/g, '\\$&') : value;
  }
  if (/['"\\]/.test(text[at] ?? '')) return fail('syntax', `a ${text[at]} is left open. Close it or remove it`);
  return ok([wild ? { ...word, glob } : word, at]);
}

function addWord(command: SimpleCommand, word: Word, source: string): void {
  const name = command.words.length === 0 ? ASSIGNMENT.exec(source)?.[1] : undefined;
  if (name === undefined) command.words.push(word);
  else command.assignments.push([name, { ...word, text: word.text.slice(name.length + 1) }]);
}

/** `known` gives the variables whose values are certain; any other makes its word `dynamic`. */
export function parseCommands(text: string, known: Known = {}): Result<SimpleCommand[], 'syntax'> {
  if (text.length > MAX_COMMAND_CHARS) return fail('syntax', 'it is over 100,000 characters. Put the data in a file');
  if (text.includes('\0')) return fail('syntax', 'it holds a NUL character. Remove it');
  const commands: SimpleCommand[] = [];
  let open: SimpleCommand | undefined;
  let operator: string | undefined;
  let start = 0;
  for (let at = 0; ; ) {
    at += matchAt(GAP, text, at)?.[0].length ?? 0;
    if (at >= text.length) break;
    const merge = matchAt(MERGE, text, at)?.[0];
    const redirect = merge ?? matchAt(REDIRECT, text, at)?.[0];
    const joint = redirect ? undefined : matchAt(JOINT, text, at)?.[0];
    if (operator && (redirect || joint)) break;
    if (redirect?.includes('<<')) return fail('syntax', 'here-documents need a shell. Use write_file');
    if (joint) {
      const last = commands.at(-1);
      const name = joint.trim() || ';';
      if (open) open.joint = name;
      else if (!/[()\n]/.test(joint) && last?.joint !== ')') return fail('syntax', `no command comes before ${name}`);
      else if (last && joint !== '\n' && last.joint !== ')') last.joint = name;
      open = undefined;
      at += joint.length;
      continue;
    }
    if (!open) {
      open = { source: '', assignments: [], words: [], redirects: [], joint: '' };
      commands.push(open);
      start = at;
    }
    if (redirect) {
      operator = merge ? undefined : redirect;
      at += redirect.length;
    } else {
      const read = readWord(text, at, known);
      if (!read.ok) return read;
      const [word, end] = read.value;
      if (operator) open.redirects.push({ operator, target: word });
      else addWord(open, word, text.slice(at, end));
      operator = undefined;
      at = end;
    }
    open.source = text.slice(start, at);
  }
  const dangling = operator ?? /&&|\|+/.exec(commands.at(-1)?.joint ?? '')?.[0];
  return dangling ? fail('syntax', `nothing comes after ${dangling}`) : ok(commands);
}

/** The plainest spelling that both this parser and a shell read back as `text`. */
export function quote(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  return /["$`\\!]/.test(text) ? `'${text.replaceAll("'", `'\\''`)}'` : `"${text}"`;
}
