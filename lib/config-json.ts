/** Reads a settings file that a person saved, and writes those in the user's own folder. */
import { existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseSavedJson, repeatedKey } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { ioFailure, readText, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';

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

/** Gives `path`. A link into a folder of dotfiles stays a link. Without a `mode`, a file keeps the one that it has. */
export function saveJsonFile(path: string, value: object, mode?: number): Result<string, 'setup'> {
  try {
    makeFolders(dirname(path), 0o700);
    const target = existsSync(path) ? realpathSync(path) : path;
    writeAtomic(target, `${JSON.stringify(value, null, 2)}\n`, { mode, durable: true });
    return ok(path);
  } catch (error) {
    return fail('setup', `${path} ${ioFailure('written', error).message}.`);
  }
}
