/** Opens, renames and removals that wait for a file that Windows has briefly locked. Each throws what the system throws. */
import { chmodSync, lstatSync, renameSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { attempt, errorCode } from './core-result.ts';
import { fileTraits, foldedPath } from './sys-platform-paths.ts';

const LOCK_CODES = ['EPERM', 'EBUSY', 'EACCES'];
/** About two seconds in all. */
const WAITS_MS = [5, 10, 20, 40, 80, 150, 300, 600, 800];
/** Shorter, since a scan or a search may meet many files that an editor or a database keeps locked. */
const READ_WAITS_MS = [5, 10, 20, 40, 80];
const OWNER_WRITE = 0o200;

function sleep(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Windows gives the same codes for a lock as for a lack of rights. */
export function mayBeLocked(error: unknown, platform: string = process.platform): boolean {
  return fileTraits(platform).locksFiles && LOCK_CODES.includes(errorCode(error) ?? '');
}

export function isSurelyLocked(error: unknown, platform: string = process.platform): boolean {
  return mayBeLocked(error, platform) && errorCode(error) === 'EBUSY';
}

function retried<Value>(
  work: () => Value,
  waitsMs: readonly number[],
  mayPass: (error: unknown) => boolean,
  wait: typeof sleep,
): Value {
  for (const ms of waitsMs) {
    try {
      return work();
    } catch (error) {
      if (!mayPass(error)) throw error;
    }
    wait(ms);
  }
  return work();
}

/** `work` must be safe to repeat after it has failed. */
export function whenUnlocked<Value>(work: () => Value, platform: string = process.platform, wait = sleep): Value {
  return retried(work, WAITS_MS, (error) => mayBeLocked(error, platform), wait);
}

/** The same for opening a file to read it. Only a lock is waited for, and never a lack of rights. */
export function whenReadable<Value>(open: () => Value, platform: string = process.platform, wait = sleep): Value {
  return retried(open, READ_WAITS_MS, (error) => isSurelyLocked(error, platform), wait);
}

/** Gives the mode that the file had, if it was read-only. */
function clearReadOnly(path: string): number | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.mode & OWNER_WRITE) return undefined;
  chmodSync(path, stats.mode | OWNER_WRITE);
  return stats.mode;
}

/** Replaces a file at `to`, even a read-only one. */
export function renamePath(from: string, to: string): void {
  // In a change of case alone, the file at `to` is the one that is renamed.
  const mayBeInTheWay = fileTraits().locksFiles && foldedPath(from) !== foldedPath(to);
  const oldMode = mayBeInTheWay ? clearReadOnly(to) : undefined;
  try {
    whenUnlocked(() => renameSync(from, to));
  } catch (error) {
    if (oldMode !== undefined) attempt(() => chmodSync(to, oldMode));
    throw error;
  }
}

/** Removes a file or a link, which must be there. */
export function removeFile(path: string): void {
  whenUnlocked(() => unlinkSync(path));
}

export function removeEmptyFolder(path: string): void {
  whenUnlocked(() => rmdirSync(path));
}

/** Removes whatever is there, if anything. A link or a junction goes, and what it leads to stays. */
export function removeWhole(path: string): void {
  whenUnlocked(() => rmSync(path, { recursive: true, force: true }));
}
