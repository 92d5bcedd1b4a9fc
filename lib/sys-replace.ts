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
  renameSync,
  rmSync,
  writeSync,
} from 'node:fs';
import { stageFile, type WriteOptions } from './sys-file.ts';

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

/**
 * Only the old file itself has all that it had, and Node cannot copy all of that. So it is rewritten under a spare name
 * while the staged file stands in for it. At every moment, `path` holds the whole of either the old or the new contents.
 */
function rewriteBehindStandIn(fd: number, { path, staged, bytes }: Staged): void {
  const { mode } = lstatSync(staged);
  const spare = `${staged}-old`;
  if (!addName(path, spare)) {
    renameSync(staged, path);
    return;
  }
  try {
    renameSync(staged, path);
    overwrite(fd, bytes, mode);
  } finally {
    renameSync(spare, path);
    // A rename does nothing if both names are of one file, as they are when the stand-in never got there.
    rmSync(spare, { force: true });
  }
}

/** Gives nothing for a file that cannot be written to, but that a new one can take the place of with no loss of owner. */
function openOldFile({ path, staged }: Staged): number | undefined {
  try {
    return openSync(path, constants.O_WRONLY | constants.O_NOFOLLOW);
  } catch (error) {
    if (lstatSync(path).uid !== lstatSync(staged).uid) throw error;
    return undefined;
  }
}

function commit(file: Staged, { breakLinks }: ReplaceOptions): void {
  const old = lstatSync(file.path, { throwIfNoEntry: false });
  const isKept = old?.isFile() && !(breakLinks && old.nlink > 1);
  const fd = isKept ? openOldFile(file) : undefined;
  if (fd === undefined) {
    renameSync(file.staged, file.path);
    return;
  }
  try {
    rewriteBehindStandIn(fd, file);
  } finally {
    closeSync(fd);
  }
}

export function stageReplacement(path: string, bytes: Uint8Array, options: ReplaceOptions = {}): Replacement {
  const staged = stageFile(path, bytes, options);
  return { commit: () => commit({ path, staged, bytes }, options), discard: () => rmSync(staged, { force: true }) };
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
