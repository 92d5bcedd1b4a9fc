/** What the seal adds to the sandbox's lists: the files that are covered, the folders that are veiled, and what is kept safe. */
import { existsSync, lstatSync, readSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ok } from './core-result.ts';
import {
  isByproduct,
  isMadeByBuild,
  isOutputFolder,
  isPackageCache,
  isToolFolder,
  isVendored,
  toolMarkers,
} from './eco-generated.ts';
import { entriesOf, namesIn, textOf, withFile } from './sys-file.ts';
import { within } from './sys-path.ts';
import { SYSTEM } from './sys-platform.ts';

/** A folder that looks empty, but for the entries in `kept`. */
export interface Veil {
  path: string;
  kept: string[];
}

/** Each mount makes the next one slower. */
const MAX_SAFEGUARDS = 300;
/** A project may lie directly in one of these, and programs need what else is there. */
const SYSTEM_FOLDERS = [
  '/',
  '/usr',
  '/usr/local',
  '/usr/lib',
  '/usr/share',
  '/var',
  '/var/lib',
  '/etc',
  '/opt',
  '/tmp',
  ...['/private', '/private/tmp', '/private/var', '/private/etc', '/Applications', '/Library', '/opt/homebrew'],
];
/** The files in the home folder without which git or a version manager would behave differently. */
const TOOL_SETTINGS = /^\.(?:git(?:config|ignore|attributes).*|tool-versions|[\w-]+-version|nvmrc|editorconfig)$/;
/** ELF, an archive, and Mach-O. */
const COMPILED_STARTS = ['\x7fELF', '!<ar', '\xcf\xfa\xed\xfe'];
/** In /proc/net/unix, a socket that listens and has a path. */
const LISTENING_SOCKET = /^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (\/.+)$/gm;

export interface Needs {
  /** Each lies in a toolchain, all of which stays in view. */
  toolchains: readonly string[];
  /** These stay in view without their neighbours, as the `.git` of a worktree's main checkout does. */
  exactly: readonly string[];
}

/** At home, toolchains live in the hidden folders. */
function toolEntriesAtHome(home: string): string[] {
  return entriesOf(home)
    .filter((entry) => entry.name.startsWith('.') && (!entry.isFile() || TOOL_SETTINGS.test(entry.name)))
    .filter((entry) => !entry.isSymbolicLink() || isToolLink(join(home, entry.name)))
    .map(({ name }) => name);
}

function veilOver(path: string, repository: string, home: string, { toolchains, exactly }: Needs): Veil {
  const holding = [repository, ...toolchains].flatMap((each) => within(path, each)?.split('/')[0] || []);
  const tools = path === home ? toolEntriesAtHome(home) : (SYSTEM.toolchainsAtHome.get(within(home, path) ?? '') ?? []);
  const names = new Set([...holding, ...tools]);
  const whole = [...names].map((name) => join(path, name));
  const parts = exactly.filter((each) => within(path, each) && whole.every((top) => within(top, each) === undefined));
  return { path, kept: [...new Set([...whole, ...parts])].filter((each) => existsSync(each)) };
}

/** The home folder and the folders around the repository hold other projects and the user's own papers. Outermost first. */
export function veilsAround(repository: string, home: string, needs: Needs): Veil[] {
  const folders = new Set([home, dirname(repository)]);
  for (const name of SYSTEM.toolchainsAtHome.keys()) folders.add(join(home, name));
  for (let at = dirname(repository); within(home, at); at = dirname(at)) folders.add(at);
  return [...folders]
    .filter((folder) => !SYSTEM_FOLDERS.includes(folder) && within(repository, folder) === undefined)
    .filter((folder) => existsSync(folder))
    .sort((a, b) => a.length - b.length)
    .map((folder) => veilOver(folder, repository, home, needs));
}

/** People link their settings into the home folder, a shell's start-up files among them. */
function isToolLink(path: string): boolean {
  return TOOL_SETTINGS.test(basename(path)) || namesIn(path).length > 0;
}

/** Whether a sealed command finds nothing at this absolute path. */
export function isVeiled(path: string, veils: readonly Veil[]): boolean {
  const innermost = veils.findLast((veil) => within(veil.path, path));
  return innermost?.kept.every((kept) => within(kept, path) === undefined) ?? false;
}

/** A server can be reached through its socket with no network, as a local database often is. */
export function listeningSockets(): string[] {
  return Array.from(textOf('/proc/net/unix').matchAll(LISTENING_SOCKET), ([, path = '']) => path);
}

/** A program, a library or an object file, which `make clean` would remove. */
function isCompiled(path: string): boolean {
  const start = Buffer.alloc(4);
  withFile(path, (fd) => ok(readSync(fd, start)));
  return COMPILED_STARTS.includes(start.toString('latin1'));
}

function isWorthKeeping(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  // A link cannot be mounted over, and holds no data of its own.
  if (!stats || stats.isSymbolicLink()) return false;
  if (stats.isFile() && isCompiled(path)) return false;
  if (isOutputFolder(basename(dirname(path)))) return true;
  // Programs and batch jobs alike call their results `.out`.
  if (!stats.isDirectory()) return !isByproduct(basename(path)) || path.endsWith('.out');
  return !isMadeByBuild(basename(path)) && namesIn(path).length > 0;
}

/** Puts the deepest paths' folders in their place, until few enough are left. */
function fewEnough(paths: readonly string[]): string[] {
  let left = [...paths];
  while (left.length > MAX_SAFEGUARDS) {
    const counts = new Map<string, number>();
    for (const path of left) counts.set(dirname(path), (counts.get(dirname(path)) ?? 0) + 1);
    const [fullest = '/'] = [...counts].sort((a, b) => b[1] - a[1] || b[0].length - a[0].length)[0] ?? [];
    left = [...left.filter((path) => within(fullest, path) === undefined), fullest];
  }
  return left;
}

/** Whether the folder holds installed packages, which only a command with the network could put back. */
export function holdsPackages(path: string): boolean {
  return isToolFolder(basename(path)) || isVendored(path) || toolMarkers().some((name) => existsSync(join(path, name)));
}

/**
 * Of the absolute paths that a rewind could not bring back, those that no build makes again. They are `readOnly`, but
 * for the caches that tools keep among installed packages.
 */
export function safeguards(unsaved: readonly string[]): { readOnly: string[]; caches: string[] } {
  const kept = unsaved.filter(isWorthKeeping);
  const caches = kept.filter(holdsPackages).flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => entry.isDirectory() && isPackageCache(entry.name))
      .map(({ name }) => join(folder, name)),
  );
  return { readOnly: fewEnough(kept), caches: caches.slice(0, MAX_SAFEGUARDS) };
}
