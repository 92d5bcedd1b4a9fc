/** The user's consent to what a repository asks for. It is kept outside the repository, by a hash of each request. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { readConsent, writeConsent } from './config-consent.ts';
import type { Ask } from './config-env.ts';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readBytes, readText } from './sys-file.ts';
import { isExecutable } from './sys-which.ts';

/** As much of `Paths` as is needed here. */
interface Resolver {
  root: string;
  resolve(path: string, access: 'inside'): Result<{ absolute: string; path: string }>;
}

const MAX_SCRIPT_BYTES = 200_000_000;
const SCRIPT = /\.(?:[cm]?[jt]s|py|sh|bash|rb|php|pl|go|jar|ps1|cmd|bat)$/i;
const ENDINGS = ['', '.js', '.ts', '.py', '/index.js', '/index.ts', '/__init__.py', '/__main__.py'];
const RELATIVE_PATH = /(?<=["'])\.\.?\/[^"'\n]{1,300}(?=["'])/g;
const PYTHON_IMPORT = /^[ \t]*(?:from|import) +\.*([\w.]*)(?: +import +([\w, ]+))?/gm;

const hashOf = ({ file, settings }: Ask): string =>
  createHash('sha256')
    .update(JSON.stringify([file, settings]))
    .digest('hex');

export function trustedAsks(root: string, asks: readonly Ask[], env: Env): Result<Ask[], 'config'> {
  const hashes = readConsent('trust.json', root, env);
  return hashes.ok ? ok(asks.filter((ask) => hashes.value.includes(hashOf(ask)))) : hashes;
}

/** Replaces the folder's consent. With no asks, withdraws it. */
export function storeTrust(root: string, asks: readonly Ask[], env: Env): Result<string, 'config'> {
  return writeConsent('trust.json', root, asks.map(hashOf), env);
}

/** The paths that a script may import. Most of them will not exist. */
function importsOf(path: string, source: string): string[] {
  const modules = [...(path.endsWith('.py') ? source.matchAll(PYTHON_IMPORT) : [])]
    .flatMap(([, from = '', names = '']) => [from, ...names.split(',').map((name) => `${from}.${name.trim()}`)])
    .map((name) => `./${name.replaceAll('.', '/')}`);
  const near = [...(source.match(RELATIVE_PATH) ?? []), ...modules].map((each) =>
    posix.join(posix.dirname(path), each),
  );
  return [...near, ...modules].flatMap((each) => ENDINGS.map((ending) => each.replace(/\.js$/, '') + ending));
}

/** A hash of each workspace script that `content` names, and of what those import. Data files are left free to change. */
function scriptsNamed(paths: Resolver, content: string): Record<string, string> {
  const words = (content.match(/[^"\\]+/g) ?? []).flatMap((quoted) => [quoted, ...quoted.split(/[\s'=;&|]+/)]);
  const modules = [...content.matchAll(/-m["\s,]+([\w.]+)/g)].flatMap(([, name]) => importsOf('.py', `import ${name}`));
  const manifest = /\b(?:npm|pnpm|yarn|bun)["\s]/.test(content) ? ['package.json'] : [];
  // A path may start at a variable that stands for the project, as in `$CLAUDE_PROJECT_DIR/check.sh`.
  const fromRoot = words.map((word) => word.replace(/^\$(?:\{.*\}|\w*)\/|^\//, './'));
  const queue = new Set([...fromRoot, ...words, ...modules, ...manifest]);
  const scripts: Record<string, string> = {};
  // A set's loop also visits what is added during it.
  for (const word of queue) {
    const place = paths.resolve(word, 'inside');
    if (!place.ok || place.value.path in scripts) continue;
    const { absolute, path } = place.value;
    const runs = SCRIPT.test(path) || manifest.includes(path) || isExecutable(absolute);
    const bytes = runs ? readBytes(absolute, MAX_SCRIPT_BYTES) : undefined;
    if (!bytes?.ok) continue;
    scripts[path] = createHash('sha256').update(bytes.value).digest('hex');
    if (SCRIPT.test(path) && !path.includes('node_modules/'))
      for (const imported of importsOf(path, bytes.value.toString())) queue.add(imported);
  }
  return scripts;
}

/** A file that names programs to start. The request is its whole text, and the workspace's scripts that it leads to. */
export function programAsk(paths: Resolver, file: string): Result<Ask & { settings: { content: string } }> {
  const place = paths.resolve(file, 'inside');
  if (!place.ok) return place;
  const text = readText(place.value.absolute);
  if (!text.ok) return fail(text.kind, `${file} ${text.message}.`);
  const scripts = scriptsNamed(paths, text.value);
  return ok({ file, settings: { content: text.value, ...(Object.keys(scripts).length > 0 && { scripts }) } });
}

/** The text of such a file, if the user trusts it as it now stands. Kinds include `missing` and `untrusted`. */
export function readTrusted(paths: Resolver, file: string, env: Env): Result<string> {
  const ask = programAsk(paths, file);
  if (!ask.ok) return ask;
  const trusted = trustedAsks(paths.root, [ask.value], env);
  if (!trusted.ok) return trusted;
  return trusted.value.length > 0
    ? ok(ask.value.settings.content)
    : fail('untrusted', `${file}, or a script that it runs, is new or has changed, and counts only after acuvo trust.`);
}
