/** Splits a command line the way a POSIX shell would, and runs or expands nothing. */

import { matchAt } from './core-glob.ts';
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
  assignments: { name: string; value: Word }[];
  words: Word[];
  /** Joining one output stream to the other is left out: they are merged anyway. */
  redirects: { operator: string; target: Word }[];
  /** It sends its errors to its output, which matters before a pipe. */
  merges?: true;
  /** What joins this command to the next: `&&`, `||`, `|`, `;`, `&`, or nothing at the end. */
  joint: string;
  /** How many parentheses open before it, and close after it. */
  opens: number;
  closes: number;
}

export const MAX_COMMAND_CHARS = 100_000;

// Where shells disagree, these follow plain sh: `&>` is two operators, and a lone carriage return is part of a word.
const GAP = /(?:[ \t]+|\r(?=\n)|\\\n|#[^\n]*)+/y;
const MERGE = /(?:2>&1|1?>&2)(?=[ \t\n;&|)]|$)/y;
const REDIRECT = /\d?(?:<<<?|>>|[<>]&?)/y;
const JOINT = /(?:&&|\|\||\|)[ \t\n]*|[;&()\n]/y;
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|((?:[^ \t\r\n'"\\;&|<>()]|\r(?!\n))+)/sy;
const VARIABLE = /\$(?:\w+|\{\w+(?::?-[\w./-]*)?\}|[@*#?$!-])/g;
const ASSIGNMENT = /^([A-Za-z_]\w*)=/;

/** Whether this text, outside single quotes, would run or compute something. */
function substitutes(active: string): boolean {
  return /`|\$(?:[({['"]|\\\n)/.test(active.replace(VARIABLE, ''));
}

function readWord(text: string, start: number): Result<{ word: Word; end: number }, 'syntax'> {
  const word: Word = text[start] === '~' ? { text: '', dynamic: true } : { text: '' };
  let glob = '';
  let wild = false;
  let at = start;
  for (let piece = matchAt(PIECE, text, at); piece; piece = matchAt(PIECE, text, at)) {
    const [whole, single, double, escaped, bare] = piece;
    at += whole.length;
    // What follows a bare `$` decides its meaning: `$(`, `$'` and a joined line all go on past this piece.
    const after = bare?.endsWith('$') ? (/^(?:[('"]|\\\n)/.exec(text.slice(at, at + 2))?.[0] ?? '') : '';
    const active = bare ?? double?.replace(/\\[^\n]|(?<=\$)'/g, ' ') ?? '';
    if (substitutes(active + after))
      return fail('syntax', 'substitution needs a shell. Run that part first and use its value');
    if (active.search(VARIABLE) !== -1) word.dynamic = true;
    const value =
      bare ?? single ?? double?.replace(/\\\n|\\([$`"\\])/g, '$1') ?? (escaped?.replace('\n', '') as string);
    wild ||= bare !== undefined && /[*?[]|\{[^{]*,/.test(bare.replace(VARIABLE, ''));
    word.text += value;
    glob += bare ?? value.replace(/[*?[\]{}\\]/g, '\\$&');
  }
  if (/['"\\]/.test(text[at] ?? '')) return fail('syntax', `a ${text[at]} is left open. Close it or remove it`);
  return ok({ word: wild ? { ...word, glob } : word, end: at });
}

function addWord(command: SimpleCommand, word: Word, source: string): void {
  const name = command.words.length === 0 ? ASSIGNMENT.exec(source)?.[1] : undefined;
  if (name === undefined) command.words.push(word);
  else command.assignments.push({ name, value: { ...word, text: word.text.slice(name.length + 1) } });
}

/** Why no shell could be given this text, if none could. */
export function textRefusal(text: string): string | undefined {
  if (text.length > MAX_COMMAND_CHARS) return 'it is over 100,000 characters. Put the data in a file';
  return text.includes('\0') ? 'it holds a NUL character. Remove it' : undefined;
}

export function parseCommands(text: string): Result<SimpleCommand[], 'syntax'> {
  const refusal = textRefusal(text);
  if (refusal) return fail('syntax', refusal);
  const commands: SimpleCommand[] = [];
  let open: SimpleCommand | undefined;
  let operator: string | undefined;
  let start = 0;
  let opens = 0;
  let depth = 0;
  for (let at = 0; ; ) {
    at += matchAt(GAP, text, at)?.[0].length ?? 0;
    if (at >= text.length) break;
    const merge = matchAt(MERGE, text, at)?.[0];
    const redirect = merge ?? matchAt(REDIRECT, text, at)?.[0];
    const joint = redirect ? undefined : matchAt(JOINT, text, at)?.[0];
    if (operator && (redirect || joint)) break;
    if (redirect?.includes('<<')) return fail('syntax', 'here-documents need a shell. Use write_file');
    if (joint) {
      if (joint === '(') depth++;
      if (joint === ')') depth--;
      if (depth < 0) break;
      const last = commands.at(-1);
      const closed = text.slice(0, at).trimEnd().endsWith(')');
      if (joint === '(' && !open) opens++;
      else if (joint === '(') return fail('syntax', 'parentheses in an argument need quotes');
      else if (last && joint === ')') last.closes++;
      else if (last && (open || closed)) last.joint = joint.trim() || ';';
      else if (joint !== '\n') return fail('syntax', `no command comes before ${joint.trim()}`);
      open = undefined;
      at += joint.length;
      continue;
    }
    if (!open) {
      open = { source: '', assignments: [], words: [], redirects: [], joint: '', opens, closes: 0 };
      opens = 0;
      commands.push(open);
      start = at;
    }
    if (redirect) {
      if (merge?.startsWith('2')) open.merges = true;
      operator = merge ? undefined : redirect;
      at += redirect.length;
    } else {
      const read = readWord(text, at);
      if (!read.ok) return read;
      const { word, end } = read.value;
      if (operator) open.redirects.push({ operator, target: word });
      else addWord(open, word, text.slice(at, end));
      operator = undefined;
      at = end;
    }
    open.source = text.slice(start, at);
  }
  if (depth !== 0) return fail('syntax', 'a parenthesis has no partner. Quote it if it belongs to an argument');
  const dangling = operator ?? /&&|\|+/.exec(commands.at(-1)?.joint ?? '')?.[0];
  return dangling ? fail('syntax', `nothing comes after ${dangling}`) : ok(commands);
}
