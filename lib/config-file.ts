/** The two config files: the user's, and the project's, which can only narrow what the user allows. */
import { FLAGS } from './config-flags.ts';
import { isObject } from './core-json.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { boolean, type Fields, integer, list, optional, readSettings, text, type Values } from './core-schema.ts';
import { readText } from './sys-file.ts';

const SHARED_KEYS = {
  denyPaths: optional(list(text())),
  readOnlyPaths: optional(list(text())),
  budget: optional(FLAGS.budget.field),
  maxRounds: optional(FLAGS['max-rounds'].field),
  maxTokens: optional(FLAGS['max-tokens'].field),
  timeout: optional(FLAGS.timeout.field),
  commandTimeout: optional(FLAGS['command-timeout'].field),
};

const PROJECT_KEYS = {
  ...SHARED_KEYS,
  check: optional(list(text())),
  finalChecks: optional(list(text())),
  finalCheckRetries: optional(integer(0, 10)),
  knownFailures: optional(list(text())),
};

const USER_ONLY_KEYS = {
  provider: optional(text()),
  model: optional(text()),
  baseUrl: optional(text()),
  shell: optional(boolean()),
};

const USER_KEYS = { ...SHARED_KEYS, ...USER_ONLY_KEYS };

export type ProjectConfig = Partial<Values<typeof PROJECT_KEYS>>;
export type UserConfig = Partial<Values<typeof USER_KEYS>>;

/** A settings file's JSON. One that is absent or blank reads as `{}`. */
function readJsonFile(path: string, shown: string): Result<unknown, 'config'> {
  const file = readText(path);
  if (!file.ok) return file.kind === 'missing' ? ok({}) : fail('config', `${shown} ${file.message}.`);
  if (file.value.includes('\0')) return fail('config', `${shown} is not UTF-8 text. Save it as UTF-8.`);
  try {
    return ok(JSON.parse(file.value.trim() || '{}'));
  } catch (error) {
    return fail('config', `${shown} is not valid JSON: ${errorMessage(error)}.`);
  }
}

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

/** `ignored` names keys that count only in the user's own config. */
export function readProjectConfig(
  path: string,
  shown: string,
): Result<{ config: ProjectConfig; ignored: string[] }, 'config'> {
  const json = readJsonFile(path, shown);
  if (!json.ok) return json;
  const given = json.value;
  const ignored = isObject(given) ? Object.keys(USER_ONLY_KEYS).filter((key) => key in given) : [];
  const rest = isObject(given)
    ? Object.fromEntries(Object.entries(given).filter(([key]) => !ignored.includes(key)))
    : given;
  const config = checkSettings(PROJECT_KEYS, rest, shown);
  return config.ok ? ok({ config: config.value, ignored }) : config;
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
