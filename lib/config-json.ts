/** Reads a settings file that a person saved. */
import { parseSavedJson } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readText } from './sys-file.ts';

/** One that is absent or blank reads as `{}`. */
export function readJsonFile(path: string, shown: string): Result<unknown, 'config'> {
  const file = readText(path);
  if (!file.ok && file.kind === 'missing') return ok({});
  const json = file.ok ? parseSavedJson(file.value) : file;
  return json.ok ? ok(json.value === undefined ? {} : json.value) : fail('config', `${shown} ${json.message}.`);
}
