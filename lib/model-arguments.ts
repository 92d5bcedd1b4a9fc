/** Reads a call's arguments as a JSON object, mending only the slips that have one reading. */
import { anyOf } from './core-glob.ts';
import { isObject, parseJson } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';

/** The pieces of almost-JSON that may need mending. A string that is never closed runs to the end of the text. */
const TOKEN_FORMS = [
  /"[^"\\]*(?:\\.[^"\\]*)*("|\\?$)/, // a string in double quotes; captures its end
  /'[^'\\]*(?:\\.[^'\\]*)*('|\\?$)/, // a string in single quotes; captures its end
  /,(?=\s*[}\]])/, // a trailing comma
  /(\w+)(\s*:)?/, // a bare word; captures it, and the colon that makes it a key
];
const TOKEN = new RegExp(anyOf(...TOKEN_FORMS), 'gs');
/** Arguments may arrive as a JSON string that holds JSON, this many times over. */
const MAX_ENCODINGS = 3;
const PYTHON_WORDS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);

function mendString(body: string): string {
  // `\d` can only mean a backslash and a d. Beside it, `\b` or `\n` could mean either thing, so nothing is mended.
  const backslashesAreLiteral = !/\\[bfnrt\\]/.test(body);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these inside a string.
  const mended = body.replace(/\\(u[\da-f]{4}|.)|["\x00-\x1f]/gis, (whole, escaped?: string) => {
    if (escaped === "'") return escaped;
    const valid = escaped !== undefined && (!backslashesAreLiteral || /^(?:["/]|u....)$/.test(escaped));
    return valid ? whole : JSON.stringify(whole).slice(1, -1);
  });
  return `"${mended}"`;
}

/** Never closes a string or a bracket: what is missing there may be the rest of a file. */
function mend(text: string): string {
  const unfenced = text.trim().replace(/^```(?:json)?(.*)```$/s, '$1');
  return unfenced.replace(TOKEN, (whole, doubleEnd?: string, singleEnd?: string, word?: string, colon?: string) => {
    if (doubleEnd === '"' || singleEnd === "'") return mendString(whole.slice(1, -1));
    if (word) return colon ? `"${word}":` : (PYTHON_WORDS.get(word) ?? word);
    return whole === ',' ? '' : whole;
  });
}

/** `undefined` when the text is not JSON even once it is mended, and one closing brace too many is dropped. */
export function parseLoosely(text: string): unknown {
  const exact = parseJson(text);
  if (exact !== undefined) return exact;
  const mended = mend(text).trimEnd();
  return parseJson(mended) ?? (mended.endsWith('}') ? parseJson(mended.slice(0, -1)) : undefined);
}

function whyNotAnObject(text: string): string {
  try {
    JSON.parse(text);
    return `expected a JSON object, got ${oneLine(text, 80)}`;
  } catch (error) {
    return oneLine(errorMessage(error), 200);
  }
}

/** The text of a JSON object: what was sent, byte for byte, when that already is one. */
export function normalizeArguments(text: string): Result<string, 'not-json'> {
  if (isObject(parseJson(text))) return ok(text);
  let value: unknown = text;
  for (let depth = 0; depth < MAX_ENCODINGS && typeof value === 'string'; depth++) {
    value = value.trim() === '' ? null : parseLoosely(value);
  }
  if (Array.isArray(value) && value.length <= 1) value = value[0] ?? null;
  if (value === null) return ok('{}');
  return isObject(value) ? ok(JSON.stringify(value)) : fail('not-json', whyNotAnObject(text));
}
