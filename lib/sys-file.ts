/** Whole-file reads that cannot hang, and writes that cannot leave half a file. */

import { isUtf8 } from 'node:buffer';
import {
  closeSync,
  constants,
  type Dirent,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, errorCode, errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { mayBeLocked, removeFile, renamePath, whenReadable } from './sys-locked.ts';
import { giveToFolderOwner } from './sys-owner.ts';

/** The largest file that is read whole, unless the caller says otherwise. */
const MAX_TEXT_BYTES = 4_000_000;

export type ReadFailure = 'missing' | 'folder' | 'special' | 'too-large' | 'io';

/** Opens a regular file for `use`. A failure's message continues a sentence that starts with the file's name. */
export function withFile<Value>(
  path: string,
  use: (fd: number, size: number) => Result<Value, ReadFailure>,
): Result<Value, ReadFailure> {
  let fd: number | undefined;
  try {
    // Without O_NONBLOCK, opening a FIFO would block the whole process, signals included.
    fd = whenReadable(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
    const stats = fstatSync(fd);
    if (stats.isDirectory()) return fail('folder', 'is a folder');
    if (!stats.isFile()) return fail('special', 'is a pipe, socket or device, not a regular file');
    return use(fd, stats.size);
  } catch (error) {
    const missing = errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
    return missing ? fail('missing', 'does not exist') : ioFailure('read', error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export function readBytes(path: string, limit: number): Result<Buffer, ReadFailure> {
  return withFile(path, (fd, size) => {
    if (size > limit) return fail('too-large', `is ${formatBytes(size)}, over the limit of ${formatBytes(limit)}`);
    return ok(readFileSync(fd));
  });
}

/** A small UTF-8 file such as a manifest or a config, without its BOM. */
export function readText(path: string, limit = MAX_TEXT_BYTES): Result<string, ReadFailure> {
  const bytes = readBytes(path, limit);
  return bytes.ok ? ok(new TextDecoder().decode(bytes.value)) : bytes;
}

/** For text that a person saved or piped. A failure's message continues a sentence that starts with its name. */
export function decodeUtf8(bytes: Uint8Array): Result<string, 'encoding'> {
  // UTF-16 of plain letters is valid UTF-8, with a NUL after each letter.
  if (!isUtf8(bytes) || bytes.includes(0)) return fail('encoding', 'is not UTF-8 text. Save it as UTF-8');
  return ok(new TextDecoder().decode(bytes));
}

/** As `readText`, for a file whose every word counts. */
export function readUtf8(path: string, limit = MAX_TEXT_BYTES): Result<string, ReadFailure | 'encoding'> {
  const bytes = readBytes(path, limit);
  return bytes.ok ? decodeUtf8(bytes.value) : bytes;
}

/** Empty for a file that is missing or cannot be read. */
export function textOf(path: string): string {
  const text = readText(path);
  return text.ok ? text.value : '';
}

/** Empty for a folder that is missing or cannot be listed. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Empty for a folder that cannot be read. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The message continues a sentence that starts with the file's name. `verb` is such as `read` or `written`. */
export function ioFailure(verb: string, error: unknown): Failure<'io'> {
  // Node words these as "ENOSPC: no space left on device, write '/long/path'".
  const cause = /^[A-Z]+: ([^,]+)/.exec(errorMessage(error))?.[1] ?? errorMessage(error);
  const hint = mayBeLocked(error) ? ' (another program may have it open)' : '';
  return fail('io', `could not be ${verb}: ${cause}${hint}`);
}

/** Starts the name of whatever is being written and is not yet in place. */
export const TEMP_PREFIX = '.acuvo-tmp-';

/** Part of a file's name that no other writer will choose. */
export function uniqueName(): string {
  return `${process.pid}-${Math.random().toString(36).slice(2)}`;
}

export interface WriteOptions {
  /** Defaults to the mode of the file being replaced. */
  mode?: number | undefined;
  /** Flush to the disk first, so that a power cut cannot leave an empty file. */
  durable?: boolean;
}

/** Writes the future content of `path` beside it, and returns the name to rename from. Throws what the system throws. */
export function stageFile(path: string, content: Uint8Array | string, options: WriteOptions = {}): string {
  const staged = join(dirname(path), TEMP_PREFIX + uniqueName());
  const old = statSync(path, { throwIfNoEntry: false });
  const mode = options.mode ?? old?.mode;
  const fd = openSync(staged, 'wx', mode === undefined ? 0o666 : 0o600);
  try {
    writeFileSync(fd, content);
    // Only root may give a file away, and only a member may give it to a group.
    if (old) attempt(() => fchownSync(fd, old.uid, old.gid));
    else giveToFolderOwner(staged);
    if (mode !== undefined) fchmodSync(fd, mode & 0o7777);
    if (options.durable) fsyncSync(fd);
    return staged;
  } catch (error) {
    rmSync(staged, { force: true });
    throw error;
  } finally {
    closeSync(fd);
  }
}

/** Replaces `path` in one step. Throws what the system throws, with the old file still whole. */
export function writeAtomic(path: string, content: Uint8Array | string, options: WriteOptions = {}): void {
  const staged = stageFile(path, content, options);
  try {
    renamePath(staged, path);
  } catch (error) {
    attempt(() => removeFile(staged));
    throw error;
  }
}
