/** Saves a session as it goes: its events, one to a line, in `.acuvo/sessions/<id>.jsonl`. */
import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Log, RunEvent } from './core-event.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import { appendRecord } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder } from './workspace-store.ts';

export const SESSION_FORMAT = 1;
export const KEPT_SESSIONS = 20;

function prune(folder: string): void {
  const paths = readdirSync(folder).flatMap((name) => (name.endsWith('.jsonl') ? [join(folder, name)] : []));
  if (paths.length <= KEPT_SESSIONS) return;
  const dated = paths.map((path) => ({ path, at: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  for (const { path } of dated.sort((a, b) => b.at - a.at).slice(KEPT_SESSIONS)) rmSync(path, { force: true });
}

/** Each event reaches the file before what it announces happens, so a killed run still says what may have run. */
export function saveSession(paths: Paths, log: Log, session: string): void {
  let broken = false;
  function giveUp(why: string): void {
    // Going on after a lost event would leave a session that looks whole and is not.
    broken = true;
    log.add({ type: 'notice', text: `This session is not being saved from here on: ${why}` });
  }

  function attempt(write: () => void): void {
    try {
      if (!broken) write();
    } catch (error) {
      giveUp(`its file ${ioFailure('written', error).message}.`);
    }
  }

  const folder = storeFolder(paths, 'sessions');
  if (!folder.ok) {
    giveUp(folder.message);
    return;
  }
  const path = join(folder.value, `${session}.jsonl`);
  const stored = (event: RunEvent): object => ({ v: SESSION_FORMAT, ...event });
  const save = (event: RunEvent): void => attempt(() => appendRecord(path, stored(event)));
  if (log.past.length > 0) log.events.slice().forEach(save);
  // A new session appears with its task already in it, or not at all.
  else
    attempt(() =>
      writeAtomic(path, log.events.map((event) => `${JSON.stringify(stored(event))}\n`).join(''), { mode: 0o600 }),
    );
  log.record(save);
  attempt(() => prune(folder.value));
}
