/** The commands that the user has allowed for good in a project. They are kept in the user's home, out of its reach. */
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { ioFailure, readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

const FORMAT = 1;

const storeOf = (env: Env): string => join(acuvoHome(env), 'approvals.json');

function readFolders(env: Env): Result<JsonObject, 'config'> {
  const path = storeOf(env);
  const text = readText(path);
  if (!text.ok) return text.kind === 'missing' ? ok({}) : fail('config', `${path} ${text.message}.`);
  const store = parseJson(text.value);
  const folders = dig(store, 'folders');
  if (dig(store, 'v') === FORMAT && isObject(folders)) return ok(folders);
  return fail('config', `${path} is damaged, or was written by a newer version. Correct it or delete it.`);
}

const commandsIn = (folders: JsonObject, root: string): string[] =>
  [folders[root]].flat().filter((command) => typeof command === 'string');

export function approvedCommands(root: string, env: Env): Result<string[], 'config'> {
  const folders = readFolders(env);
  return folders.ok ? ok(commandsIn(folders.value, root)) : folders;
}

export function storeApproval(root: string, command: string, env: Env): Result<undefined, 'config'> {
  const folders = readFolders(env);
  if (!folders.ok) return folders;
  const path = storeOf(env);
  const next = { ...folders.value, [root]: [...new Set([...commandsIn(folders.value, root), command])] };
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeAtomic(path, `${JSON.stringify({ v: FORMAT, folders: next }, null, 2)}\n`, { mode: 0o600 });
    return ok(undefined);
  } catch (error) {
    return fail('config', `${path} ${ioFailure('written', error).message}.`);
  }
}
