/** Gives a user's file new contents, and keeps all else that it has: its owner, access list, attributes and links. */

import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  linkSync,
  lstatSync,
  openSync,
  writeSync,
} from 'node:fs';
import { attempt } from './core-result.ts';
import { stageFile, type WriteOptions } from './sys-file.ts';
import { isSurelyLocked, mayBeLocked, removeWhole, renamePath, whenUnlocked } from './sys-locked.ts';
import { fileTraits } from './sys-platform-paths.ts';

export interface ReplaceOptions extends WriteOptions {
  /** The file's other names keep its old contents. */
  breakLinks?: boolean | undefined;
}

/** New contents that are on the disk, and not yet in place. Both methods throw what the system throws. */
export interface Replacement {
  commit(): void;
  discard(): void;
}

interface Staged {
  path: string;
  /** The file beside `path` that holds `bytes`. */
  staged: string;
  bytes: Uint8Array;
}

const WRITE_FLAGS = constants.O_WRONLY | constants.O_NOFOLLOW;

function writeRange(fd: number, bytes: Uint8Array, start: number, end: number): void {
  let at = start;
  while (at < end) at += writeSync(fd, bytes, at, end - at, at);
}

/** The part that needs new room is written first, so that a full disk leaves the old contents whole. */
function overwrite(fd: number, bytes: Uint8Array, mode: number): void {
  const oldSize = fstatSync(fd).size;
  try {
    writeRange(fd, bytes, oldSize, bytes.length);
  } catch (error) {
    ftruncateSync(fd, oldSize);
    throw error;
  }
  writeRange(fd, bytes, 0, Math.min(oldSize, bytes.length));
  ftruncateSync(fd, bytes.length);
  if (fstatSync(fd).mode !== mode) fchmodSync(fd, mode);
  fsyncSync(fd);
}

/** False where the file system has no hard links. */
function addName(path: string, name: string): boolean {
  try {
    linkSync(path, name);
    return true;
  } catch {
    return false;
  }
}

function overwriteFile(path: string, bytes: Uint8Array, mode: number): void {
  const fd = whenUnlocked(() => openSync(path, WRITE_FLAGS));
  try {
    overwrite(fd, bytes, mode);
  } finally {
    closeSync(fd);
  }
}

/** False if the stand-in stays, since another program has opened it. The new contents are then in place. */
function putBack(spare: string, path: string): boolean {
  try {
    renamePath(spare, path);
    return true;
  } catch (error) {
    if (mayBeLocked(error)) return false;
    throw error;
  }
}

/**
 * Only the old file itself has all that it had, and Node cannot copy all of that. So it is rewritten under a spare name
 * while the staged file stands in for it. At every moment, `path` holds the whole of either the old or the new contents.
 * No file is open during a rename, which Windows would refuse.
 */
function rewriteBehindStandIn({ path, staged, bytes }: Staged): void {
  const { mode } = lstatSync(staged);
  const spare = `${staged}-old`;
  // This fails for a locked file, whose spare name could not be removed again.
  if (fileTraits().locksFiles) renamePath(path, path);
  if (!addName(path, spare)) {
    renamePath(staged, path);
    return;
  }
  try {
    renamePath(staged, path);
    try {
      overwriteFile(spare, bytes, mode);
    } catch (error) {
      if (putBack(spare, path)) throw error;
      return;
    }
    putBack(spare, path);
  } finally {
    attempt(() => removeWhole(spare));
  }
}

/** False for a file that cannot be written to, but that a new one can take the place of with no loss of owner. */
function canRewrite({ path, staged }: Staged): boolean {
  try {
    closeSync(openSync(path, WRITE_FLAGS));
    return true;
  } catch (error) {
    if (lstatSync(path).uid !== lstatSync(staged).uid) throw error;
    // Windows says EBUSY of a lock, which may pass, and EPERM of a read-only file.
    return isSurelyLocked(error);
  }
}

function commit(file: Staged, { breakLinks }: ReplaceOptions): void {
  const old = lstatSync(file.path, { throwIfNoEntry: false });
  const isKept = old?.isFile() && !(breakLinks && old.nlink > 1);
  if (isKept && canRewrite(file)) rewriteBehindStandIn(file);
  else renamePath(file.staged, file.path);
}

export function stageReplacement(path: string, bytes: Uint8Array, options: ReplaceOptions = {}): Replacement {
  const staged = stageFile(path, bytes, options);
  return { commit: () => commit({ path, staged, bytes }, options), discard: () => attempt(() => removeWhole(staged)) };
}

/** Throws what the system throws. */
export function replaceFile(path: string, bytes: Uint8Array, options: ReplaceOptions = {}): void {
  const replacement = stageReplacement(path, bytes, options);
  try {
    replacement.commit();
  } finally {
    replacement.discard();
  }
}
