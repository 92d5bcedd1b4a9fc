/** Removes the sessions that are past the limits of age and size. */
import { lstatSync, readdirSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { ok } from './core-result.ts';
import { isAlive } from './sys-alive.ts';
import { withFile } from './sys-file.ts';
import { readRecords } from './sys-journal.ts';
import { removeWhole } from './sys-locked.ts';
import { expired, SESSIONS, takePruningTurn } from './workspace-retention.ts';

/** Holds the whole of an `end` event's line. */
const TAIL_BYTES = 100;

function hasEnded(path: string): boolean {
  const ended = withFile(path, (descriptor, size) => {
    const tail = Buffer.alloc(TAIL_BYTES);
    readSync(descriptor, tail, 0, TAIL_BYTES, Math.max(0, size - TAIL_BYTES));
    return ok(tail.includes('"type":"end"'));
  });
  return ended.ok && ended.value;
}

/** Only a session that was left unfinished is read whole. */
function isInUse(path: string): boolean {
  if (hasEnded(path)) return false;
  const journal = readRecords(path);
  const run = journal.ok ? journal.value.records.findLast(({ type }) => type === 'run') : undefined;
  return isAlive(String(run?.process));
}

/** Throws what the system throws. */
export function pruneSessions(folder: string): void {
  const names = readdirSync(folder).filter((name) => name.endsWith('.jsonl'));
  if (!takePruningTurn(folder, names.length)) return;
  const files = names.flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? [{ path, bytes: stats.size, savedAt: stats.mtimeMs }] : [];
  });
  files.sort((a, b) => a.savedAt - b.savedAt);
  for (const { path } of expired(files, SESSIONS)) if (!isInUse(path)) removeWhole(path);
}
