/** Copies files and links into a scratch copy. Everything here throws what the system throws. */
import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { escapeRegExp } from './core-glob.ts';
import { errorCode } from './core-result.ts';
import { within } from './workspace-path.ts';

export interface Copy {
  /** The live folder that is copied: the workspace, or the project around it. */
  top: string;
  /** The counterpart of a live path is `base + path`, so relative paths mean the same on both sides. */
  base: string;
  /** The live paths that will be overridden. */
  overridden: string[];
  doubts: Set<string>;
  signal: AbortSignal;
}

export interface Allowance {
  entries: number;
  bytes: number;
}

export const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : []);

/** The text with every absolute path into the live tree aimed at the copy. */
export function reaim({ top, base }: Copy, text: string): string {
  return text.replace(new RegExp(`(?<![\\w.-])${escapeRegExp(top)}(?=[/\\s'":;,)<]|$)`, 'g'), () => base + top);
}

/** What the counterpart of the live link `path` should hold. */
export function linkTarget({ top, base }: Copy, path: string, target: string): string {
  const named = resolve(dirname(path), target);
  if (within(top, named) !== undefined) return isAbsolute(target) ? base + named : target;
  const real = existsSync(named) ? realpathSync.native(named) : named;
  return within(top, real) === undefined ? named : base + real;
}

/** Takes the size of `paths` out of `left`, and gives up as soon as that is spent. */
export function fits(paths: readonly string[], left: Allowance): boolean {
  return paths.every((path) => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    left.bytes -= stats?.isFile() ? stats.size : 0;
    return --left.entries >= 0 && left.bytes >= 0;
  });
}

/** `paths` and all that lies under them, parents first, or nothing if that is more than `left`. */
export function gather(paths: readonly string[], left: Allowance): string[] | undefined {
  const found = [...paths];
  for (const path of found) {
    if (!fits([path], left)) return undefined;
    try {
      if (!lstatSync(path).isDirectory()) continue;
      for (const name of readdirSync(path)) if (name !== '.git') found.push(join(path, name));
    } catch {
      // Gone or closed to us, and so to the tests too.
    }
  }
  return found;
}

export function copyEntry(copy: Copy, from: string, to = copy.base + from): void {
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
