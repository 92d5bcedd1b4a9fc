/** JSON as people write it, with comments and trailing commas. */
import { errorMessage, fail, ok, type Result } from './core-result.ts';

const STRING = /"(?:[^"\\\n]|\\.)*"/;
const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//;
const TRAILING_COMMA = /,(?=\s*[\]}])/;

/** For a stray token, `JSON.parse` gives no position. It quotes the text around it, after `...` if that was cut. */
const STRAY_TOKEN = /^Unexpected token '(.+?)', (\.{3})?"(.*)"(?:\.{3})? is not/s;
/** How many characters it quotes on each side of the token. */
const QUOTED_CHARS = 10;
/** The end of its message, from where it gives a position or starts to quote the text. */
const POSITION_OR_QUOTE = /(?: in JSON)? at position.*|, (?:\.{3})?".*|^".*/s;

/** Turns each match of `unwanted` outside a string into spaces, and keeps its line breaks. */
function blankOut(text: string, unwanted: RegExp): string {
  const stringOrUnwanted = new RegExp(`(${STRING.source})|${unwanted.source}`, 'g');
  return text.replace(stringOrUnwanted, (match, string) => string ?? match.replace(/[^\n]/g, ' '));
}

/** Comments become spaces, so every position stays as it was. */
export const withoutComments = (text: string): string => blankOut(text, COMMENT);

/** Comments and trailing commas become spaces, so every position stays as it was. */
export function plainJson(text: string): string {
  return blankOut(withoutComments(text), TRAILING_COMMA);
}

/** Where in `text` the fault lies that the parser's `message` describes. */
function offsetOf(message: string, text: string): number {
  const position = /at position (\d+)/.exec(message)?.[1];
  if (position) return Number(position);
  const [, token, cut, quoted = ''] = STRAY_TOKEN.exec(message) ?? [];
  if (!token) return text.trimEnd().length;
  return cut ? text.indexOf(quoted) + QUOTED_CHARS : text.indexOf(token);
}

/** A failure's message continues a sentence about the file. It quotes none of the text, which may hold a secret. */
export function parseSavedJson(text: string): Result<unknown, 'invalid'> {
  if (/[\0\ufffd]/.test(text)) return fail('invalid', 'is not UTF-8 text. Save it as UTF-8');
  const plain = plainJson(text);
  try {
    return ok(plain.trim() ? JSON.parse(plain) : undefined);
  } catch (error) {
    const message = errorMessage(error);
    const line = plain.slice(0, offsetOf(message, plain)).split('\n').length;
    const cause = message.replace(POSITION_OR_QUOTE, '') || 'Unexpected word';
    const advice = /^Bad (?:escaped|Unicode)/.test(cause) ? '. Write each backslash twice, or use /' : '';
    return fail('invalid', `is not valid JSON, on line ${line}: ${cause.replace("'\n'", 'end of line')}${advice}`);
  }
}

/** The first key that one object of this valid text has twice. `JSON.parse` would keep only its last value. */
export function repeatedKey(text: string): { key: string; line: number } | undefined {
  const plain = plainJson(text);
  const openObjects: Set<string>[] = [];
  for (const token of plain.matchAll(new RegExp(`(${STRING.source})(\\s*:)?|[{}]`, 'g'))) {
    const [whole, quoted = '', colon] = token;
    if (whole === '{') openObjects.push(new Set());
    if (whole === '}') openObjects.pop();
    if (!colon) continue;
    const key: string = JSON.parse(quoted);
    if (openObjects.at(-1)?.has(key)) return { key, line: plain.slice(0, token.index).split('\n').length };
    openObjects.at(-1)?.add(key);
  }
  return undefined;
}
