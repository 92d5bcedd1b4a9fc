/** Which files git gives CRLF line ends when it checks them out. Nothing here starts a filter. */
import type { Env } from './core-env.ts';
import { askGit, inBatches } from './git-objects.ts';
import { systemOf } from './sys-platform.ts';

/** As `git check-attr` prints them: `set`, `unset`, `unspecified` or a value. */
interface Attributes {
  text?: string;
  eol?: string;
}

interface LineEndSettings {
  /** `core.autocrlf`: `true`, `false`, `input` or empty. */
  autocrlf: string;
  /** `core.eol`: `lf`, `crlf`, `native` or empty. */
  eol: string;
}

export function checksOutCrlf(
  { text, eol }: Attributes,
  settings: LineEndSettings,
  platform: string = process.platform,
): boolean {
  if (text === 'unset' || eol === 'lf') return false;
  if (eol === 'crlf' || settings.autocrlf === 'true') return true;
  if (settings.autocrlf === 'input' || (text !== 'set' && text !== 'auto')) return false;
  return settings.eol === 'crlf' || (settings.eol !== 'lf' && systemOf(platform).lineEnd === 'crlf');
}

/** Git leaves binary files alone, and those that it stores with a CR. */
export function isLfText(stored: Buffer): boolean {
  return stored.includes('\n') && !stored.includes('\r') && !stored.includes(0);
}

export function withCrlf(stored: Buffer): Buffer {
  return Buffer.from(stored.toString('latin1').replaceAll('\n', '\r\n'), 'latin1');
}

async function attributesOf(root: string, env: Env, paths: readonly string[]): Promise<Map<string, Attributes>> {
  const byPath = new Map<string, Attributes>();
  for (const batch of inBatches(paths)) {
    const listing = await askGit(root, env, ['check-attr', '-z', 'text', 'eol', '--', ...batch]);
    for (const [, path = '', name = '', value] of listing.toString().matchAll(/([^\0]+)\0(\w+)\0([^\0]*)\0/g))
      byPath.set(path, { ...byPath.get(path), [name]: value });
  }
  return byPath;
}

/** Those of the root-relative `paths` that a checkout would convert, if they hold text. */
export async function pathsWithCrlf(root: string, env: Env, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const setting = async (...args: string[]): Promise<string> =>
    (await askGit(root, env, ['config', ...args])).toString().trim().toLowerCase();
  const [autocrlf, eol, attributes] = await Promise.all([
    setting('--type=bool-or-str', 'core.autocrlf'),
    setting('core.eol'),
    attributesOf(root, env, paths),
  ]);
  return new Set(paths.filter((path) => checksOutCrlf(attributes.get(path) ?? {}, { autocrlf, eol })));
}
