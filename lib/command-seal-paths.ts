/** What the seal adds to the sandbox's lists: the files that are covered, the folders that are veiled, and what is kept safe. */
import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isByproduct, isMadeByBuild, isPackageCache, isToolFolder, isVendored, toolMarkers } from './eco-generated.ts';
import { entriesOf, namesIn, textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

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
];
/** The files in the home folder without which git or a version manager would behave differently. */
const TOOL_SETTINGS = /^\.(?:git(?:config|ignore|attributes).*|tool-versions|[\w-]+-version|nvmrc|editorconfig)$/;
/** In /proc/net/unix, a socket that listens and has a path. */
const LISTENING_SOCKET = /^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (\/.+)$/gm;

/**
 * The home folder and the folders around the repository hold other projects and the user's own papers. What stays in
 * view is whatever holds a `needed` path and, at home, the hidden folders in which toolchains live.
 */
export function veilsAround(repository: string, home: string, needed: readonly string[]): Veil[] {
  const folders = new Set([home, dirname(repository)]);
  for (let at = dirname(repository); within(home, at); at = dirname(at)) folders.add(at);
  return [...folders]
    .filter((folder) => !SYSTEM_FOLDERS.includes(folder) && within(repository, folder) === undefined)
    .filter((folder) => existsSync(folder))
    .sort((a, b) => a.length - b.length)
    .map((path) => {
      const holdingNeeded = [repository, ...needed].flatMap((each) => within(path, each)?.split('/')[0] || []);
      const ofTools = (path === home ? entriesOf(home) : [])
        .filter((entry) => entry.name.startsWith('.') && (!entry.isFile() || TOOL_SETTINGS.test(entry.name)))
        .filter((entry) => !entry.isSymbolicLink() || isToolLink(join(home, entry.name)))
        .map(({ name }) => name);
      const kept = [...new Set([...holdingNeeded, ...ofTools])].map((name) => join(path, name));
      return { path, kept: kept.filter((each) => existsSync(each)) };
    });
}

/** People link their settings into the home folder, a shell's start-up files among them. */
function isToolLink(path: string): boolean {
  return TOOL_SETTINGS.test(basename(path)) || namesIn(path).length > 0;
}

/** Whether a sealed command finds nothing at this absolute path. */
export function isVeiled(path: string, veils: readonly Veil[]): boolean {
  return veils.some((veil) => within(veil.path, path) && veil.kept.every((kept) => within(kept, path) === undefined));
}

/** A server can be reached through its socket with no network, as a local database often is. */
export function listeningSockets(): string[] {
  return Array.from(textOf('/proc/net/unix').matchAll(LISTENING_SOCKET), ([, path = '']) => path);
}

function isWorthKeeping(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  // A link cannot be mounted over, and holds no data of its own.
  if (!stats || stats.isSymbolicLink()) return false;
  if (!stats.isDirectory()) return !isByproduct(basename(path));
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
