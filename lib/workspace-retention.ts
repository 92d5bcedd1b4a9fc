/** How long records of past runs are kept: by their age and their size. */
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from './sys-file.ts';

export interface Retention {
  days: number;
  bytes: number;
}

/** For checkpoints, and for copies that are set aside. */
const SAVED_FILES: Retention = { days: 30, bytes: 1_000_000_000 };
export const SESSIONS: Retention = { days: 90, bytes: 500_000_000 };

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** Up to this many records, measuring all of them costs nothing that could be noticed. */
const FEW_RECORDS = 100;
/** Its time says when the folder was last pruned. */
const PRUNED_MARK = '.pruned';

export interface SavedCopy {
  bytes: number;
  /** In milliseconds. */
  savedAt: number;
}

/** A folder of many records is pruned once an hour. A yes counts as that once. Throws what the system throws. */
export function takePruningTurn(folder: string, recordCount: number): boolean {
  if (recordCount <= FEW_RECORDS) return true;
  const mark = join(folder, PRUNED_MARK);
  const prunedAt = lstatSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Math.abs(Date.now() - prunedAt) < HOUR_MS) return false;
  writeAtomic(mark, '');
  return true;
}

/** Those of `copies`, which go from the oldest, that are past the limits. The newest always stays. */
export function expired<Copy extends SavedCopy>(copies: readonly Copy[], kept: Retention = SAVED_FILES): Copy[] {
  let totalBytes = copies.reduce((sum, { bytes }) => sum + bytes, 0);
  const past: Copy[] = [];
  for (const copy of copies.slice(0, -1)) {
    const days = (Date.now() - copy.savedAt) / DAY_MS;
    if (days <= kept.days && totalBytes <= kept.bytes) break;
    past.push(copy);
    totalBytes -= copy.bytes;
  }
  return past;
}
