/** Saves a session as it goes: its events, one to a line, in `.acuvo/sessions/<id>.jsonl`. */
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Log, type RunEvent, wholeSession } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import { appendRecord, toLines } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder, storePath } from './workspace-store.ts';

export const SESSION_FORMAT = 1;
const KEPT_SESSIONS = 20;

function prune(folder: string): void {
  const paths = readdirSync(folder).flatMap((name) => (name.endsWith('.jsonl') ? [join(folder, name)] : []));
  if (paths.length <= KEPT_SESSIONS) return;
  const dated = paths.map((path) => ({ path, at: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  for (const { path } of dated.sort((a, b) => b.at - a.at).slice(KEPT_SESSIONS)) rmSync(path, { force: true });
}

/** Losing one of these to a kill loses nothing, so each waits to be written with the event after it. */
function canWait(event: RunEvent): boolean {
  return event.type === 'spend' || event.type === 'seen' || ('effect' in event && event.effect === 'read');
}

/** An event reaches the file before what it announces happens, so a killed run still says what may have run. */
export function saveSession(paths: Paths, log: Log, session: string): void {
  const stored = (events: readonly RunEvent[]): object[] => events.map((event) => ({ v: SESSION_FORMAT, ...event }));
  let [path, saved, broken] = ['', 0, false];

  /** A session appears with its task already in it, or not at all. */
  function create(): void {
    const folder = storeFolder(paths, 'sessions');
    if (!folder.ok) throw new Error(folder.message.replace(/\.$/, ''));
    path = join(folder.value, `${session}.jsonl`);
    if (existsSync(path)) appendRecord(path, stored(log.events.slice(saved)));
    else writeAtomic(path, toLines(stored(wholeSession(log))), { mode: 0o600 });
    prune(folder.value);
  }

  function save(): void {
    try {
      // A command such as `git clean -x` can take the file away.
      if (path && existsSync(path)) appendRecord(path, stored(log.events.slice(saved)));
      else create();
      saved = log.events.length;
    } catch (error) {
      broken = true;
      log.add({ type: 'notice', text: `From here on this session ${ioFailure('saved', error).message}.` });
    }
  }

  save();
  log.record((event) => broken || canWait(event) || save());
}

/** 0 for a session that is not on the disk. */
export function sessionSize(paths: Paths, session: string | undefined): number {
  const path = session === undefined ? undefined : storePath(paths, `sessions/${session}.jsonl`);
  return (path?.ok && statSync(path.value, { throwIfNoEntry: false })?.size) || 0;
}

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
