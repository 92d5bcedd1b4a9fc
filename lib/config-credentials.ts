/** The user's saved secrets: an Acuvo token, and keys filed under the address that each may be sent to. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readJsonFile, saveJsonFile } from './config-json.ts';
import { savedLoginSecrets } from './config-mcp-logins.ts';
import { ACCOUNT_PROVIDER } from './config-providers.ts';
import type { Env } from './core-env.ts';
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readText } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';

export interface Credentials {
  token?: string | undefined;
  email?: string | undefined;
  gatewayUrl?: string | undefined;
  keys?: Record<string, string> | undefined;
}

export const credentialsFile = (env: Env): string => join(acuvoHome(env), 'credentials.json');
export const configFile = (env: Env): string => join(acuvoHome(env), 'config.json');

/** A file with no `v` is format 1. No message quotes the file, as a parser's own would. */
export function readCredentials(env: Env): Result<Credentials, 'setup'> {
  const path = credentialsFile(env);
  const file = existsSync(path) ? readText(path) : ok('');
  if (!file.ok) return fail('setup', `${path} ${file.message}.`);
  const saved = parseJson(file.value.trim() || '{}');
  const broken = (why: string) => fail('setup', `${path} ${why}. Correct it, or delete it and log in again.`);
  if (!isObject(saved)) return broken('is not a JSON object in UTF-8');
  if (Number(saved.v) > 1)
    return fail('setup', `${path} has format ${Number(saved.v)}, which needs a newer Acuvo Code.`);
  const keys = saved.keys ?? {};
  if (!isObject(keys)) return broken('has "keys" that are not an object');
  const texts = { token: saved.token, email: saved.email, gatewayUrl: saved.gatewayUrl, ...keys };
  const wrong = Object.entries(texts).find(([, value]) => typeof (value ?? '') !== 'string');
  return wrong ? broken(`has a "${wrong[0]}" that is not a string`) : ok(saved);
}

/** Local servers take placeholders such as `x`, which are no secret and would blank out ordinary words. */
export function savedSecrets(env: Env): string[] {
  const saved = readCredentials(env);
  const secrets = saved.ok ? [saved.value.token, ...Object.values(saved.value.keys ?? {})] : [];
  const keys = secrets.map((secret) => secret?.trim() ?? '').filter((secret) => secret.length >= 8);
  return [...keys, ...savedLoginSecrets(env)];
}

export function hasAccount(env: Env): boolean {
  const saved = readCredentials(env);
  return Boolean(env[ACCOUNT_PROVIDER.keyVariable] || (saved.ok && saved.value.token));
}

/** Adds `change` to what is saved, and gives the file's path. A file that cannot be read is left as it is. */
export function saveCredentials(env: Env, change: Credentials): Result<string, 'setup'> {
  const saved = readCredentials(env);
  if (!saved.ok) return saved;
  const keys = change.keys ? { ...saved.value.keys, ...change.keys } : saved.value.keys;
  return saveJsonFile(credentialsFile(env), { v: 1, ...saved.value, ...change, keys }, 0o600);
}

/** The same for the user's config. */
export function saveConfig(env: Env, change: JsonObject): Result<string, 'setup'> {
  const path = configFile(env);
  const saved = readJsonFile(path, path);
  if (saved.ok && isObject(saved.value)) return saveJsonFile(path, { ...saved.value, ...change });
  return fail('setup', `${saved.ok ? `${path} must hold a JSON object.` : saved.message} It was left as it is.`);
}
