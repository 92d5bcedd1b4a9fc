/** Reads a call's arguments as a JSON object, mending only the slips that have one reading. */
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*("|\\?$)|'[^'\\]*(?:\\.[^'\\]*)*('|\\?$)|,(?=\s*[}\]])|(\w+)(\s*:)?/gs;
const PYTHON_WORDS = new Map([
  ['True', 'true'],
  ['False', 'false'],
  ['None', 'null'],
]);

function mendString(body: string): string {
  // `\d` can only mean a backslash and a d. Beside it, `\b` or `\n` could mean either thing, so nothing is mended.
  const literal = !/\\[bfnrt\\]/.test(body);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these inside a string.
  const mended = body.replace(/\\(u[\da-f]{4}|.)|["\x00-\x1f]/gis, (whole, escaped?: string) => {
    if (escaped === "'") return escaped;
    const valid = escaped !== undefined && (!literal || /^(?:["/]|u....)$/.test(escaped));
    return valid ? whole : JSON.stringify(whole).slice(1, -1);
  });
  return `"${mended}"`;
}

/** Never closes a string or a bracket: what is missing there may be the rest of a file. */
function mend(text: string): string {
  const unfenced = text.trim().replace(/^```(?:json)?(.*)```$/s, '$1');
  return unfenced.replace(TOKEN, (whole, double?: string, single?: string, word?: string, colon?: string) => {
    if (double === '"' || single === "'") return mendString(whole.slice(1, -1));
    if (word) return colon ? `"${word}":` : (PYTHON_WORDS.get(word) ?? word);
    return whole === ',' ? '' : whole;
  });
}

export function parseLoosely(text: string): unknown {
  const exact = parseJson(text);
  if (exact !== undefined) return exact;
  const mended = mend(text).trimEnd();
  return parseJson(mended) ?? (mended.endsWith('}') ? parseJson(mended.slice(0, -1)) : undefined);
}

function whyNot(text: string): string {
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
  for (let depth = 0; depth < 3 && typeof value === 'string'; depth++) {
    value = value.trim() === '' ? null : parseLoosely(value);
  }
  if (Array.isArray(value) && value.length <= 1) value = value[0] ?? null;
  const object: JsonObject | undefined = value === null ? {} : isObject(value) ? value : undefined;
  return object ? ok(JSON.stringify(object)) : fail('not-json', whyNot(text));
}
