/** Reads a settings file that a person saved. */
import { parseSavedJson, repeatedKey } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { readText } from './sys-file.ts';

/** One that is absent or blank reads as `{}`. */
export function readJsonFile(path: string, shown: string): Result<unknown, 'config'> {
  const file = readText(path);
  if (!file.ok && file.kind === 'missing') return ok({});
  if (!file.ok) return fail('config', `${shown} ${file.message}.`);
  const json = parseSavedJson(file.value);
  if (!json.ok) return fail('config', `${shown} ${json.message}.`);
  const repeated = repeatedKey(file.value);
  if (!repeated) return ok(json.value === undefined ? {} : json.value);
  const key = oneLine(repeated.key, 60);
  return fail('config', `${shown} has "${key}" a second time, on line ${repeated.line}. Join the two into one.`);
}
