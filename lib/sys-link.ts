/** Links, for a user who may lack the right to make symbolic ones. Each function throws what the system throws. */
import { copyFileSync, linkSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from './core-result.ts';
import { fileTraits } from './sys-platform-paths.ts';

export const NO_LINK = 'a link cannot be made here. On Windows, that takes Developer Mode';

const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

export function leadsToFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/**
 * Makes a symbolic link or, to a folder on Windows, a junction, which needs no right. False if neither can be made.
 * `isFolder` is for a target that is not there yet.
 */
export function tryLink(target: string, path: string, isFolder?: boolean): boolean {
  if (fileTraits().hasSymlinks) {
    symlinkSync(target, path);
    return true;
  }
  if (isThere(path)) throw new Error(`${path} is there already`);
  const absolute = resolve(dirname(path), target);
  const toFolder = isFolder ?? leadsToFolder(absolute);
  attempt(() => symlinkSync(target, path, toFolder ? 'dir' : 'file'));
  // A junction cannot lead to a share.
  const mayJoin = toFolder && !absolute.startsWith('\\\\');
  if (mayJoin && !isThere(path)) attempt(() => symlinkSync(absolute, path, 'junction'));
  return isThere(path);
}

export function makeLink(target: string, path: string): void {
  if (!tryLink(target, path)) throw new Error(NO_LINK);
}

/**
 * Puts at `path` what a link to `target` would show. Files are hard links where the two share a disk, and else copies.
 * `above` holds the folders that are being copied, into which a link may lead back.
 */
export function standInForLink(target: string, path: string, above: readonly bigint[] = []): void {
  const stats = statSync(target, { bigint: true, throwIfNoEntry: false });
  if (stats?.isFile()) {
    // To remove a read-only name, Windows clears the attribute, which all of a file's names share.
    const isWritable = (stats.mode & 0o200n) !== 0n;
    if (isWritable) attempt(() => linkSync(target, path));
    if (!isThere(path)) copyFileSync(target, path);
  } else if (stats?.isDirectory() && !above.includes(stats.ino)) {
    const names = readdirSync(target);
    mkdirSync(path);
    const { ino: own } = statSync(path, { bigint: true });
    for (const name of names) standInForLink(join(target, name), join(path, name), [...above, stats.ino, own]);
  }
}

/** `target` is absolute, and is there. */
export function linkOrStandIn(target: string, path: string): void {
  if (!tryLink(target, path)) standInForLink(target, path);
}
