/** Gives a user's file new contents, and keeps its owner, its group and its hard links. */
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  ftruncateSync,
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

function writeRange(fd: number, bytes: Uint8Array, start: number, end: number): void {
  let at = start;
  while (at < end) at += writeSync(fd, bytes, at, end - at, at);
}

/** The part that needs new room is written first, so that a full disk leaves the old contents whole. */
function overwrite(path: string, bytes: Uint8Array): void {
  const fd = openSync(path, constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    const oldSize = fstatSync(fd).size;
    try {
      writeRange(fd, bytes, oldSize, bytes.length);
    } catch (error) {
      ftruncateSync(fd, oldSize);
      throw error;
    }
    writeRange(fd, bytes, 0, Math.min(oldSize, bytes.length));
    ftruncateSync(fd, bytes.length);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

function mustWriteInPlace(path: string, staged: string, { breakLinks }: ReplaceOptions): boolean {
  const old = lstatSync(path, { throwIfNoEntry: false });
  if (!old?.isFile()) return false;
  if (old.nlink > 1) return !breakLinks;
  const { uid, gid } = lstatSync(staged);
  return uid !== old.uid || gid !== old.gid;
}

/** The commit is one rename, unless that would lose something that the old file has. */
export function stageReplacement(path: string, bytes: Uint8Array, options: ReplaceOptions = {}): Replacement {
  const staged = stageFile(path, bytes, options);
  const discard = (): void => rmSync(staged, { force: true });
  if (!mustWriteInPlace(path, staged, options)) return { commit: () => renameSync(staged, path), discard };
  function commit(): void {
    const { mode } = lstatSync(staged);
    discard();
    overwrite(path, bytes);
    if (lstatSync(path).mode !== mode) chmodSync(path, mode);
  }
  return { commit, discard };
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
