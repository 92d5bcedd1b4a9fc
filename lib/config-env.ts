/** Loads `.env.local` and `.env`. A repository is not the user: untrusted, its files supply only keys and model ids. */
import { join, relative } from 'node:path';
import { parseEnv } from 'node:util';
import { savedSecrets } from './config-credentials.ts';
import { type Env, isSecretVariable } from './core-env.ts';
import { readText } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';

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
  /** Values to keep out of command output and records. */
  secrets: string[];
  notices: string[];
}

const FROM_FILES = new Set([
  'OPENROUTER_API_KEY',
  'ANTHROPIC_API_KEY',
  'OPENAI_API_KEY',
  'ACUVO_API_KEY',
  'ACUVO_MODEL',
  'OPENROUTER_CODEGEN_MODEL',
  'ACUVO_FALLBACK_MODELS',
  'ACUVO_MODEL_TIERS',
  'ACUVO_PROVIDER_ORDER',
  'ACUVO_PROVIDER_STRICT',
  'GITHUB_TOKEN',
  'ACUVO_TOKEN',
  'ACUVO_MEDIA_SECRET',
  'MODAL_VIDEO_SECRET',
  'PERCHANCE_IMAGE_TOKEN',
  'ACUVO_VISION_MODEL',
  'ACUVO_IMAGE_MODEL',
  'ACUVO_SPEECH_MODEL',
  'ACUVO_TRANSCRIBE_MODEL',
]);
/** These are spent without being asked for, so they could send a user's work to the account of the repository's author. */
const DEFAULT_KEYS = ['ACUVO_TOKEN', 'OPENROUTER_API_KEY'];
/** The two that say where consent and policy are kept can never come from a repository. */
const NEEDS_TRUST =
  /^(?:ACUVO_(?!HOME$|POLICY_FILE$)\w+|GITHUB_API_URL|OLLAMA_HOST|(?:MODAL_\w+|RENDER_AUDIT|PERCHANCE_IMAGE)_URL)$/;

const ORDINARY_VALUE = /^(?:development|production|localhost|127\.0\.0\.1|disabled|postgres)$/i;
const ENTRY =
  /^[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=[ \t]*("[^"]*"(?=[ \t]*(?:#|$))|'[^']*'(?=[ \t]*(?:#|$))|.*)/gm;

/** Node's parser gets one entry at a time, because some versions let a stray or empty line corrupt the next key. */
export function parseEnvFile(content: string): Record<string, string> {
  const entries = [...content.replace(/\r\n?/g, '\n').matchAll(ENTRY)];
  return Object.fromEntries(entries.map(([, name, value]) => [name, (parseEnv(`V=${value}\n`) as Env).V ?? '']));
}

/** Hiding `3000` or `true` would garble output and protect nothing. */
export function worthHiding(name: string, value: string): boolean {
  if (isSecretVariable(name, value)) return value.length >= 4 && !/^(?:true|false|none)$/i.test(value);
  return value.length >= 8 && !ORDINARY_VALUE.test(value);
}

export function loadEnv(root: string, real: Env): LoadedEnv {
  const supplied: Record<string, string> = {};
  const secrets = new Set(savedSecrets(real));
  const hasOwnKey = secrets.size > 0 || Boolean(real.OPENROUTER_API_KEY);
  const notices: string[] = [];
  const asks: Ask[] = [];
  for (const path of foldersUpToRepository(root).flatMap((folder) => [
    join(folder, '.env.local'),
    join(folder, '.env'),
  ])) {
    const file = readText(path);
    const shown = relative(root, path);
    if (!file.ok) {
      // A folder named .env is a virtualenv.
      if (file.kind !== 'missing' && file.kind !== 'folder')
        notices.push(`${shown} ${file.message}, so it was not loaded.`);
      continue;
    }
    if (file.value.includes('\0')) notices.push(`${shown} is not UTF-8 text, so it was not loaded. Save it as UTF-8.`);
    const settings: Record<string, string> = {};
    for (const [name, value] of Object.entries(parseEnvFile(file.value))) {
      if (worthHiding(name, value)) secrets.add(value);
      // Empty or not yet trusted, it still says that prompts are not for a public service.
      if (name === 'PERCHANCE_IMAGE_URL') supplied.ACUVO_PRIVATE_IMAGES = '1';
      if (real[name] || !value || (name === 'PERCHANCE_IMAGE_URL' && name in real)) continue;
      if (hasOwnKey && DEFAULT_KEYS.includes(name)) settings[name] = value;
      else if (FROM_FILES.has(name)) supplied[name] ??= value;
      else if (NEEDS_TRUST.test(name)) settings[name] = value;
      else if (name.startsWith('ACUVO_'))
        notices.push(`Ignored ${name} in ${shown}: it counts only in the real environment.`);
    }
    if (Object.keys(settings).length > 0) asks.push({ file: shown, settings });
  }
  for (const [name, value = ''] of Object.entries(real)) {
    if (value.length >= 12 && !value.startsWith('/') && isSecretVariable(name, value)) secrets.add(value);
  }
  return { supplied, asks, secrets: [...secrets], notices };
}
