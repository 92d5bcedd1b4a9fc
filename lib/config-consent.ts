/** A file in the user's home, out of any project's reach, that lists what they have allowed in each folder. */

import { join } from 'node:path';
import { saveJsonFile } from './config-json.ts';
import type { Env } from './core-env.ts';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readText } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

export type ConsentFile = 'trust.json' | 'approvals.json' | 'prefixes.json';

const FORMAT = 1;

function readFolders(path: string): Result<JsonObject, 'config'> {
  const text = readText(path);
  if (!text.ok) return text.kind === 'missing' ? ok({}) : fail('config', `${path} ${text.message}.`);
  const store = parseJson(text.value);
  const folders = dig(store, 'folders');
  if (dig(store, 'v') === FORMAT && isObject(folders)) return ok(folders);
  const fix = 'Correct it, or delete it to withdraw all consent.';
  return fail('config', `${path} is damaged, or was written by a newer version. ${fix}`);
}

export function readConsent(file: ConsentFile, root: string, env: Env): Result<string[], 'config'> {
  const folders = readFolders(join(acuvoHome(env), file));
  return folders.ok ? ok([folders.value[root]].flat().filter((each) => typeof each === 'string')) : folders;
}

/** Replaces the folder's list, and gives the file's path. */
export function writeConsent(file: ConsentFile, root: string, list: string[], env: Env): Result<string, 'config'> {
  const path = join(acuvoHome(env), file);
  const before = readFolders(path);
  if (!before.ok) return before;
  const folders = { ...before.value, [root]: list.length > 0 ? list : undefined };
  const saved = saveJsonFile(path, { v: FORMAT, folders }, 0o600);
  return saved.ok ? saved : fail('config', saved.message);
}

export function addConsent(
  file: ConsentFile,
  root: string,
  entries: readonly string[],
  env: Env,
): Result<string, 'config'> {
  const before = readConsent(file, root, env);
  return before.ok ? writeConsent(file, root, [...new Set([...before.value, ...entries])], env) : before;
}
