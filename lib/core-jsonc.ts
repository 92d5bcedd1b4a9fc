/** JSON as people write it, with comments and trailing commas. */
import { errorMessage, fail, ok, type Result } from './core-result.ts';

const STRING = /"(?:[^"\\\n]|\\.)*"/.source;

function without(text: string, noise: RegExp): string {
  const found = new RegExp(`(${STRING})|${noise.source}`, 'g');
  return text.replace(found, (all, string) => string ?? all.replace(/[^\n]/g, ' '));
}

/** Comments and trailing commas become spaces, so every position stays as it was. */
export function plainJson(text: string): string {
  return without(without(text, /\/\/.*|\/\*[\s\S]*?\*\//), /,(?=\s*[\]}])/);
}

/** For a stray token the parser gives no position, only the ten characters on each side of it. */
function offsetOf(message: string, text: string): number {
  const position = /at position (\d+)/.exec(message)?.[1];
  const [, token, cut, quoted = ''] = /^Unexpected token '(.+?)', (\.{3})?"(.*)"(?:\.{3})? is not/s.exec(message) ?? [];
  if (position || !token) return Number(position ?? text.trimEnd().length);
  return cut ? text.indexOf(quoted) + 10 : text.indexOf(token);
}

/** A failure's message continues a sentence about the file. It quotes none of the text, which may hold a token. */
export function parseSavedJson(text: string): Result<unknown, 'invalid'> {
  if (/[\0\ufffd]/.test(text)) return fail('invalid', 'is not UTF-8 text. Save it as UTF-8');
  const plain = plainJson(text);
  try {
    return ok(plain.trim() ? JSON.parse(plain) : undefined);
  } catch (error) {
    const message = errorMessage(error);
    const line = plain.slice(0, offsetOf(message, plain)).split('\n').length;
    const cause = message.replace(/(?: in JSON)? at position.*|, (?:\.{3})?".*|^".*/s, '') || 'Unexpected word';
    const advice = /^Bad (?:escaped|Unicode)/.test(cause) ? '. Write each backslash twice, or use /' : '';
    return fail('invalid', `is not valid JSON, on line ${line}: ${cause.replace("'\n'", 'end of line')}${advice}`);
  }
}
