/**
 * Finds the secrets in an env file. Its readers disagree about `#`, quotes, escapes and `$`, and a command may also
 * print the file as it stands, so every reading of a value counts.
 */

import { matchAt } from './core-glob.ts';
import { randomWords, type Secret, secretsOf } from './core-secret.ts';

/** Up to where a value starts. One that was commented out is no less secret. */
const ENTRY_START = /^[ \t#\ufffd]*(?:export[ \t]+)?['"]?([^\s=#'"]+?)['"]?[ \t]*(?:\??=|:(?=[ \t]))[ \t]*/gm;
/** A value in quotes, which may span lines. In the second form a backslash escapes nothing. */
const QUOTED_FORMS = [/("""|'''|["'`])((?:\\.|[^\\])*?)\1/sy, /(["'`])(.*?)\1/sy];
const REST_OF_LINE = /.*/y;
const REFERENCE = /\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)/g;
/** In single quotes this is a password that starts with `$`, unless the file has such a variable. */
const QUOTED_DOLLAR = /'\$(\w+)'/y;
const COMMENT = /(?:^|[ \t])#.*/gm;
const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const MAX_VALUE_CHARS = 100_000;

/** The most usual reading comes first. */
function readingsAt(text: string, at: number): string[] {
  const line = matchAt(REST_OF_LINE, text, at)?.[0] ?? '';
  if (/^#(?:\s|$)/.test(line)) return [];
  const bare = line.replace(/\s#.*/, '').trim();
  const quoted = QUOTED_FORMS.flatMap((form) => matchAt(form, text, at)?.[2] ?? []);
  // To Python's reader a backtick is no quote.
  const isQuoted = quoted.length > 0 && !line.startsWith('`');
  const written = isQuoted ? quoted : [...quoted, bare, bare.replace(/#.*/, '')];
  // With a quote of its own kind inside, some readers take all between the outer two, and a shell joins the parts.
  const outer = /^(["'`])(.*)\1$/.exec(bare)?.[2];
  if (outer !== undefined) written.push(outer);
  if (/["'\\]/.test(bare)) written.push(bare.replace(/\\(.)|'([^']*)'|"([^"]*)"|^["']/g, '$1$2$3'));
  return written.flatMap((value) => [
    value,
    value.replace(/\\[nr]/g, (escaped) => ESCAPED[escaped.slice(1)] ?? escaped),
    value.replace(/\\([\\'"$nrt])/g, (_, letter) => ESCAPED[letter] ?? letter),
    value.replace(/\\([\\'])/g, '$1'),
    value.replaceAll('$$', '$'),
  ]);
}

export function secretsInEnvFile(content: string): Secret[] {
  // Output loses its NULs too, so this is how a UTF-16 file would be shown.
  const text = content.replaceAll('\0', '').replace(/\r\n?/g, '\n');
  const earlier = new Map<string, string>();
  const expand = (value: string): string =>
    value.replace(REFERENCE, (_, braced, fallback = '', plain) => earlier.get(braced ?? plain) || fallback);
  const secrets: Secret[] = [];
  for (const { 0: start, 1: name = '', index } of text.matchAll(ENTRY_START)) {
    const readings = [...new Set(readingsAt(text, index + start.length))];
    const expanded = readings.map((value) => expand(value).slice(0, MAX_VALUE_CHARS));
    for (const value of new Set([...readings, ...expanded])) secrets.push(...secretsOf(name, value));
    const literal = matchAt(QUOTED_DOLLAR, text, index + start.length)?.[1];
    if (literal && !earlier.has(literal)) secrets.push(...secretsOf(name, literal));
    if (!start.includes('#')) earlier.set(name, expanded[0] ?? '');
  }
  // An entry that was commented out has been judged by its name.
  const remarks = text.replace(ENTRY_START, 'entry=').match(COMMENT) ?? [];
  return [...secrets, ...remarks.flatMap(randomWords)];
}
