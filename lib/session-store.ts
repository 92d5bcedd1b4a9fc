/** Saves a session as it goes: its events, one to a line, in `.acuvo/sessions/<id>.jsonl`. */
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Log, type RunEvent, wholeSession } from './core-event.ts';
import { attempt, ok, type Result } from './core-result.ts';
import { pruneSessions } from './session-prune.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import { appendRecord, toLines } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder, storePath } from './workspace-store.ts';

export const SESSION_FORMAT = 1;

function toRecords(events: readonly RunEvent[]): object[] {
  return events.map((event) => ({ v: SESSION_FORMAT, ...event }));
}

/** Losing one of these to a kill loses nothing, so each waits to be written with the event after it. */
function canWait(event: RunEvent): boolean {
  return event.type === 'spend' || event.type === 'seen' || ('effect' in event && event.effect === 'read');
}

/** An event reaches the file before what it announces happens, so a killed run still says what may have run. */
export function saveSession(paths: Paths, log: Log, session: string): void {
  let path = '';
  let savedCount = 0;
  let broken = false;

  /** A session appears with its task already in it, or not at all. */
  function create(): void {
    const folder = storeFolder(paths, 'sessions');
    if (!folder.ok) throw new Error(folder.message.replace(/\.$/, ''));
    path = join(folder.value, `${session}.jsonl`);
    if (existsSync(path)) appendRecord(path, toRecords(log.events.slice(savedCount)));
    else writeAtomic(path, toLines(toRecords(wholeSession(log))), { mode: 0o600 });
    attempt(() => pruneSessions(folder.value));
  }

  function save(): void {
    try {
      // A command such as `git clean -x` can take the file away.
      if (path && existsSync(path)) appendRecord(path, toRecords(log.events.slice(savedCount)));
      else create();
      savedCount = log.events.length;
    } catch (error) {
      broken = true;
      log.add({ type: 'notice', text: `From here on this session ${ioFailure('saved', error).message}.` });
    }
  }

  save();
  log.record((event) => {
    if (!broken && !canWait(event)) save();
  });
}

/** In bytes; 0 for a session that is not on the disk. */
export function sessionSize(paths: Paths, session: string | undefined): number {
  if (session === undefined) return 0;
  const path = storePath(paths, `sessions/${session}.jsonl`);
  if (!path.ok) return 0;
  return statSync(path.value, { throwIfNoEntry: false })?.size ?? 0;
}

/** Records that these runs were taken back, or with `undone` false that they were brought back. */
export function markUndone(paths: Paths, session: string, runs: string[], undone: boolean): Result<undefined> {
  const path = storePath(paths, `sessions/${session}.jsonl`);
  if (!path.ok) return path;
  try {
    if (existsSync(path.value)) appendRecord(path.value, { v: SESSION_FORMAT, type: 'undo', runs, undone });
    return ok(undefined);
  } catch (error) {
    const failure = ioFailure('written', error);
    return { ...failure, message: `A resumed session will not know of this: its file ${failure.message}.` };
  }
}
