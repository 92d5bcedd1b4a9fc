/** Puts files, links and installed packages into a scratch copy. Everything here throws what the system throws. */

import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { FileVersion } from './core-file-version.ts';
import { escapeRegExp } from './core-glob.ts';
import { errorCode } from './core-result.ts';
import { textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

export interface Copy {
  /** The live folder that is copied: the workspace, or the project around it. */
  top: string;
  /** The counterpart of a live path is `base + path`, so relative paths mean the same on both sides. */
  base: string;
  /** The live packages in node_modules, and the other live paths, that will be overridden. */
  overridden: string[];
  doubts: Set<string>;
  /** The doubts by which a command in the copy could write to the live tree. */
  leaks: Set<string>;
  signal: AbortSignal;
}

const CACHE = /^(?:\.(?:cache|vite|vite-temp|vitest|tmp|astro)|__pycache__)$/;
/** Folders that hold packages or scripts, in node_modules or a virtualenv. Any other is a package. */
const HOLDER = /^(?:@[^/]+|\.?bin|lib(?:64)?(?:\/(?:python|pypy)[^/]*(?:\/site-packages)?)?)$/;

export function entriesOf(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The text with every absolute path into the live tree aimed at the copy. */
export function reaim({ top, base }: Copy, text: string): string {
  return text.replace(new RegExp(`(?<![\\w.-])${escapeRegExp(top)}(?=[/\\s'":;,)<]|$)`, 'g'), () => base + top);
}

export const namesLive = (copy: Copy, text: string) => reaim(copy, text) !== text;

/** What the counterpart of the live link `path` should hold. */
function linkTarget({ top, base }: Copy, path: string, target: string): string {
  const named = resolve(dirname(path), target);
  if (within(top, named) !== undefined) return isAbsolute(target) ? base + named : target;
  const real = existsSync(named) ? realpathSync.native(named) : named;
  return within(top, real) === undefined ? named : base + real;
}

/** An entry counts for 10 kB more than it holds, so that one limit bounds both the bytes and the files. */
export const weigh = (path: string) => 10_000 + (lstatSync(path, { throwIfNoEntry: false })?.size ?? 0);

/** `paths` and all that lies under them, parents first. Nothing, and nothing spent, if that outweighs `left`. */
export function gather(paths: readonly string[], left: { bytes: number }): string[] {
  const found = [...paths];
  let { bytes } = left;
  for (const path of found) {
    bytes -= weigh(path);
    if (bytes < 0) return [];
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory())
      for (const { name } of entriesOf(path)) if (name !== '.git') found.push(join(path, name));
  }
  left.bytes = bytes;
  return found;
}

function copyEntry(copy: Copy, from: string, to: string): void {
  try {
    const stats = lstatSync(from);
    if (stats.isDirectory()) mkdirSync(to, { recursive: true, mode: stats.mode | 0o700 });
    else if (stats.isSymbolicLink()) symlinkSync(linkTarget(copy, from, readlinkSync(from)), to);
    else if (stats.isFile()) {
      copyFileSync(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    }
  } catch (error) {
    if (errorCode(error) === 'EACCES') copy.doubts.add(`${from} could not be read, so the copy lacks it.`);
    else if (errorCode(error) !== 'ENOENT') throw error;
  }
}

/** Lets signals in as it goes. Parents must come first. */
export async function copyAll(copy: Copy, paths: readonly string[], aim = (path: string) => copy.base + path) {
  for (const [at, path] of paths.entries()) {
    if (at % 100 === 99) await setImmediate();
    copy.signal.throwIfAborted();
    copyEntry(copy, path, aim(path));
  }
}

/** Makes `to` a real folder of links to the packages in `from`. Entries that `to` has already are kept. */
export function lend(copy: Copy, from: string, to: string, under = ''): void {
  mkdirSync(to, { recursive: true });
  const isVirtualenv = existsSync(join(from, under.replace(/[^/]+/g, '..'), 'pyvenv.cfg'));
  for (const entry of entriesOf(from)) {
    const [source, target, path] = [join(from, entry.name), join(to, entry.name), join(under, entry.name)];
    if (CACHE.test(entry.name) || lstatSync(target, { throwIfNoEntry: false })) continue;
    const isOverridden = copy.overridden.some((it) => `${it}/`.startsWith(`${source}/`) || source.startsWith(`${it}/`));
    // A link would lead Python, which finds its virtualenv from where its program is, to the live one.
    const isBig = entry.isFile() && weigh(source) > 1e6 && !entry.name.startsWith('python');
    const text = entry.isFile() && !isBig ? textOf(source) : '';
    if (entry.isDirectory() && (isOverridden || (HOLDER.test(path) && (isVirtualenv || /^[@.]/.test(path)))))
      lend(copy, source, target, path);
    else if (entry.isDirectory() || isBig) symlinkSync(source, target);
    else if (text.includes('\0') || !namesLive(copy, text)) copyEntry(copy, source, target);
    else writeFileSync(target, reaim(copy, text), { mode: lstatSync(source).mode });
  }
}

/** Never goes through a link: whatever stands where a folder is needed makes way for one. */
export function lay(copy: Copy, root: string, path: string, version: FileVersion): void {
  let at = copy.base + root;
  for (const name of path.split('/').slice(0, -1)) {
    at = join(at, name);
    if (lstatSync(at, { throwIfNoEntry: false })?.isDirectory()) continue;
    if (!version) return;
    rmSync(at, { force: true });
    mkdirSync(at);
  }
  const to = join(copy.base, root, path);
  rmSync(to, { recursive: true, force: true });
  if (version?.kind === 'link') symlinkSync(linkTarget(copy, join(root, path), version.target), to);
  if (version?.kind !== 'file') return;
  const bytes = version.read();
  if (!bytes.ok) throw new Error(`\`${path}\`: ${bytes.message}`);
  writeFileSync(to, bytes.value);
  chmodSync(to, version.mode & 0o7777);
}
