/** The user's consent to what a repository asks for. It is kept outside the repository, by a hash of each request. */
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Ask } from './config-env.ts';
import type { Env } from './core-env.ts';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { ioFailure, readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

const FORMAT = 1;

const storeOf = (env: Env): string => join(acuvoHome(env), 'trust.json');
const hashOf = ({ file, settings }: Ask): string =>
  createHash('sha256')
    .update(JSON.stringify([file, settings]))
    .digest('hex');

function readFolders(env: Env): Result<JsonObject, 'config'> {
  const path = storeOf(env);
  const text = readText(path);
  if (!text.ok) return text.kind === 'missing' ? ok({}) : fail('config', `${path} ${text.message}.`);
  const store = parseJson(text.value);
  const folders = dig(store, 'folders');
  if (dig(store, 'v') === FORMAT && isObject(folders)) return ok(folders);
  return fail('config', `${path} is damaged, or was written by a newer version. Delete it to withdraw all consent.`);
}

export function trustedAsks(root: string, asks: readonly Ask[], env: Env): Result<Ask[], 'config'> {
  const folders = readFolders(env);
  if (!folders.ok) return folders;
  const hashes = folders.value[root];
  return ok(asks.filter((ask) => Array.isArray(hashes) && hashes.includes(hashOf(ask))));
}

/** Replaces the folder's consent. With no asks, withdraws it. */
export function storeTrust(root: string, asks: readonly Ask[], env: Env): Result<string, 'config'> {
  const folders = readFolders(env);
  if (!folders.ok) return folders;
  const path = storeOf(env);
  const next = { ...folders.value, [root]: asks.length > 0 ? asks.map(hashOf) : undefined };
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeAtomic(path, `${JSON.stringify({ v: FORMAT, folders: next }, null, 2)}\n`, { mode: 0o600 });
    return ok(path);
  } catch (error) {
    return fail('config', `${path} ${ioFailure('written', error).message}.`);
  }
}
