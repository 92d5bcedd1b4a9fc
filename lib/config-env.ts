/** Loads `.env.local` and `.env`. A repository is not the user: untrusted, its files supply only keys and model ids. */

import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { readCredentials, savedSecrets } from './config-credentials.ts';
import { secretsInEnvFile } from './config-env-secrets.ts';
import { DEFAULT_PROVIDERS, HOSTED_PROVIDERS, KEY_VARIABLES } from './config-providers.ts';
import type { Env } from './core-env.ts';
import { type Secret, secretsOfEnvironment } from './core-secret.ts';
import { readText } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { pathFrom } from './sys-path.ts';

/** What one of a repository's files asks for that needs the user's trust. */
export interface Ask {
  file: string;
  settings: Record<string, unknown>;
}

export interface LoadedEnv {
  /** The keys and model ids that the real environment lacks. */
  supplied: Env;
  /** Nearest file first. */
  asks: Ask[];
  /** What to keep out of output and records. The project's other files add theirs later, in `updateSecrets`. */
  secrets: Secret[];
  notices: string[];
}

/** What a repository's files may supply without trust. */
const FROM_FILES = new Set([
  ...KEY_VARIABLES,
  'ACUVO_MODEL',
  'OPENROUTER_CODEGEN_MODEL',
  'ACUVO_FALLBACK_MODELS',
  'ACUVO_MODEL_TIERS',
  'ACUVO_PROVIDER_ORDER',
  'ACUVO_PROVIDER_STRICT',
  'GITHUB_TOKEN',
  'ACUVO_MEDIA_SECRET',
  'MODAL_VIDEO_SECRET',
  'PERCHANCE_IMAGE_TOKEN',
  'ACUVO_VISION_MODEL',
  'ACUVO_IMAGE_MODEL',
  'ACUVO_SPEECH_MODEL',
  'ACUVO_TRANSCRIBE_MODEL',
]);
/** What they may set once they are trusted. */
const NEEDS_TRUST = [
  /^ACUVO_(?!HOME$|POLICY_FILE$)\w+$/, // those two say where consent and policy are kept, so no repository sets them
  /^(?:GITHUB_API_URL|OLLAMA_HOST)$/,
  /^(?:MODAL_\w+|RENDER_AUDIT|PERCHANCE_IMAGE)_URL$/,
];
const ACCOUNT_VARIABLES = HOSTED_PROVIDERS.map(({ accountHeader }) => accountHeader?.variable);

/** `NAME=VALUE`, with or without `export`. A value in quotes may span lines. */
const ENTRY =
  /^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=[ \t]*("[^"]*"(?=[ \t]*(?:#|$))|'[^']*'(?=[ \t]*(?:#|$))|.*)/gm;

/** Node's parser gets one entry at a time, because some versions let a stray or empty line corrupt the next key. */
export function parseEnvFile(content: string): Record<string, string> {
  const entries = [...content.replace(/\r\n?/g, '\n').matchAll(ENTRY)];
  return Object.fromEntries(entries.map(([, name, value]) => [name, (parseEnv(`V=${value}\n`) as Env).V ?? '']));
}

/** Whether the user has saved a key for the provider whose variable is `name`. */
function hasSavedKeyFor(name: string, real: Env): boolean {
  const address = HOSTED_PROVIDERS.find(({ keyVariable }) => keyVariable === name)?.address;
  if (!address) return false;
  const saved = readCredentials(real);
  const servers = Object.keys((saved.ok && saved.value.keys) || {});
  // Where the address is moved, any saved key may be the one.
  return real[address.variable] ? servers.length > 0 : servers.includes(address.url);
}

/**
 * Whether the key in `name` could be used unasked in place of one of the user's own, and so send their work to the
 * account of the repository's author.
 */
function displacesOwnKey(name: string, real: Env, hasSavedKey: boolean): boolean {
  const index = DEFAULT_PROVIDERS.findIndex(({ keyVariable }) => keyVariable === name);
  if (index < 0) return hasSavedKeyFor(name, real);
  return hasSavedKey || DEFAULT_PROVIDERS.slice(index + 1).some(({ keyVariable }) => real[keyVariable]);
}

/** The nearest first. */
function envFiles(root: string): string[] {
  return foldersUpToRepository(root).flatMap((folder) => [join(folder, '.env.local'), join(folder, '.env')]);
}

/** A file that cannot be read is empty, and adds a notice. */
function readEnvFile(path: string, shown: string, notices: string[]): string {
  const file = readText(path);
  if (!file.ok) {
    // A folder named .env is a virtualenv.
    const isAbsent = file.kind === 'missing' || file.kind === 'folder';
    if (!isAbsent) notices.push(`${shown} ${file.message}, so it was not loaded.`);
    return '';
  }
  if (file.value.includes('\0')) notices.push(`${shown} is not UTF-8 text, so it was not loaded. Save it as UTF-8.`);
  return file.value;
}

export function loadEnv(root: string, real: Env): LoadedEnv {
  const supplied: Record<string, string> = {};
  const secrets: Secret[] = savedSecrets(real);
  const hasSavedKey = secrets.length > 0;
  const notices: string[] = [];
  const asks: Ask[] = [];
  for (const path of envFiles(root)) {
    const shown = pathFrom(root, path);
    const needsTrust: Record<string, string> = {};
    const content = readEnvFile(path, shown, notices);
    secrets.push(...secretsInEnvFile(content));
    for (const [name, value] of Object.entries(parseEnvFile(content))) {
      if (name === 'PERCHANCE_IMAGE_URL') {
        // Empty or not yet trusted, it still says that prompts are not for a public service.
        supplied.ACUVO_PRIVATE_IMAGES = '1';
        // In the real environment an empty one turns the tool off, which a file cannot undo.
        if (name in real) continue;
      }
      if (real[name] || !value) continue;
      if (displacesOwnKey(name, real, hasSavedKey) || ACCOUNT_VARIABLES.includes(name)) needsTrust[name] = value;
      else if (FROM_FILES.has(name)) supplied[name] ??= value;
      else if (NEEDS_TRUST.some((pattern) => pattern.test(name))) needsTrust[name] = value;
      else if (name.startsWith('ACUVO_'))
        notices.push(`Ignored ${name} in ${shown}: it counts only in the real environment.`);
    }
    if (Object.keys(needsTrust).length > 0) asks.push({ file: shown, settings: needsTrust });
  }
  secrets.push(...secretsOfEnvironment(real));
  return { supplied, asks, secrets, notices };
}
