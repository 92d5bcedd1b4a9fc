/** The two config files: the user's, and the project's, which can only narrow what the user allows. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { adviserField, council } from './config-advisers.ts';
import { AUTO_FIELD } from './config-auto.ts';
import type { Ask } from './config-env.ts';
import { FLAGS } from './config-flags.ts';
import { headers } from './config-headers.ts';
import { readJsonFile } from './config-json.ts';
import { prices } from './config-prices.ts';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { boolean, type Fields, integer, list, optional, readSettings, text, type Values } from './core-schema.ts';
import { acuvoHome } from './sys-folders.ts';

const SHARED_KEYS = {
  denyPaths: optional(list(text())),
  readOnlyPaths: optional(list(text())),
  sandbox: optional(FLAGS.sandbox.field),
  budget: optional(FLAGS.budget.field),
  maxRounds: optional(FLAGS['max-rounds'].field),
  maxTokens: optional(FLAGS['max-tokens'].field),
  timeout: optional(FLAGS.timeout.field),
  commandTimeout: optional(FLAGS['command-timeout'].field),
  auto: optional(AUTO_FIELD),
};

export const PROJECT_KEYS = {
  ...SHARED_KEYS,
  check: optional(list(text())),
  finalChecks: optional(list(text())),
  finalCheckRetries: optional(integer(0, 10)),
  knownFailures: optional(list(text())),
  pages: optional(list(text())),
};

const USER_ONLY_KEYS = {
  provider: optional(text()),
  model: optional(text()),
  baseUrl: optional(text()),
  effort: optional(FLAGS.effort.field),
  prices: optional(prices),
  shell: optional(boolean()),
  architect: optional(adviserField),
  council: optional(council),
};

/** Trust does not let a project set these. */
export const PRIVATE_KEYS = { headers: optional(headers), passEnv: optional(FLAGS['pass-env'].field) };

export const USER_KEYS = { ...SHARED_KEYS, ...USER_ONLY_KEYS, ...PRIVATE_KEYS };

export const POLICY_KEYS = {
  allowedTools: optional(list(text())),
  allowedModels: optional(list(text())),
  allowShell: optional(boolean()),
  maxCostUsd: optional(FLAGS.budget.field),
  maxRounds: optional(FLAGS['max-rounds'].field),
  sandbox: optional(FLAGS.sandbox.field),
};

export type AdminPolicy = Partial<Values<typeof POLICY_KEYS>> & { path: string };
export type ProjectConfig = Partial<Values<typeof PROJECT_KEYS>>;
export type UserConfig = Partial<Values<typeof USER_KEYS>>;

function checkSettings<Shape extends Fields>(
  fields: Shape,
  given: unknown,
  shown: string,
): Result<Values<Shape>, 'config'> {
  const values = readSettings(fields, given);
  return values.ok ? values : fail('config', `${shown}: ${values.message}.`);
}

export function readUserConfig(path: string): Result<UserConfig, 'config'> {
  const json = readJsonFile(path, path);
  return json.ok ? checkSettings(USER_KEYS, json.value, path) : json;
}

/** A policy that was named and cannot be read stops the run: it must not fail open. */
export function readAdminPolicy(env: Env): Result<AdminPolicy, 'config'> {
  const path = env.ACUVO_POLICY_FILE || join(acuvoHome(env), 'policy.json');
  if (env.ACUVO_POLICY_FILE && !existsSync(path))
    return fail('config', `ACUVO_POLICY_FILE names ${path}, which does not exist.`);
  const json = readJsonFile(path, path);
  const policy = json.ok ? checkSettings(POLICY_KEYS, json.value, path) : json;
  return policy.ok ? ok({ ...policy.value, path }) : policy;
}

/** Keys that belong in the user's own config, and turning the sandbox off, come back as a request for trust. */
export function readProjectConfig(
  path: string,
  shown: string,
): Result<{ config: ProjectConfig; asks: Ask[] }, 'config'> {
  const json = readJsonFile(path, shown);
  const read = json.ok ? checkSettings({ ...PROJECT_KEYS, ...USER_KEYS }, json.value, shown) : json;
  if (!read.ok) return read;
  const widening = Object.entries(read.value).filter(
    ([key, value]) => key in USER_ONLY_KEYS || (key === 'sandbox' && value === 'off'),
  );
  return ok({
    config: read.value,
    asks: widening.length > 0 ? [{ file: shown, settings: Object.fromEntries(widening) }] : [],
  });
}

/** `{ "commands": [...] }`, or the list alone. */
export function readAcceptance(path: string, shown: string): Result<string[], 'config'> {
  const json = readJsonFile(path, shown);
  if (!json.ok) return json;
  const read = checkSettings(
    { commands: optional(list(text())) },
    Array.isArray(json.value) ? { commands: json.value } : json.value,
    shown,
  );
  return read.ok ? ok(read.value.commands ?? []) : read;
}
