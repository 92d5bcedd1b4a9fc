/** Saves a session as it goes: its events, one to a line, in `.acuvo/sessions/<id>.jsonl`. */
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Log, type RunEvent, wholeSession } from './core-event.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import { appendRecord, toLines } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder } from './workspace-store.ts';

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
