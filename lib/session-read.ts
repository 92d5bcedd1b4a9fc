/** Finds and reads stored sessions. A damaged one is named, never passed over for another. */

import { basename } from 'node:path';
import { allOf, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { compareText, oneLine, plural } from './core-text.ts';
import { pickSession } from './session-find.ts';
import { SESSION_FORMAT } from './session-store.ts';
import { isAlive } from './sys-alive.ts';
import { type Journal, readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storedJournals } from './workspace-store.ts';

export interface StoredSession {
  /** The id of its first run. */
  id: string;
  /** The ids of its runs, oldest first. */
  runs: string[];
  /** Those of all its runs, undone ones too. */
  events: RunEvent[];
  /** Why it cannot be used, as a sentence. `events` is then empty. */
  damage: string | null;
  /** Its last line was cut short, as a kill can leave it. */
  torn: boolean;
}

export interface FoundSession extends StoredSession {
  /** The whole id of the run that was asked for. */
  run: string;
  /** What a conversation goes on from: the events of every run that is not undone. */
  activeEvents: RunEvent[];
}

/** A session as `--sessions` lists it. */
export interface SessionSummary {
  /** The id of its first run. */
  id: string;
  /** The ids of its runs, oldest first. */
  runs: string[];
  /** When its last run began, as an ISO time. */
  at: string | null;
  /** Its first task, redacted. */
  task: string;
  /** The model that it last used. */
  model: string | null;
  /** Its last run's verdict or else why that stopped; or `running`, `killed` or `damaged`. */
  state: string;
  /** That of its last run, if that has ended. */
  exitCode: number | null;
  /** The model's replies in all its runs. */
  rounds: number;
  /** The paths that its runs changed. */
  files: string[];
  /** Why it cannot be used, as a sentence. */
  damage: string | null;
}

/** For each type of event, the paths of the text fields that the conversation is rebuilt from. */
const REQUIRED_TEXT: Record<string, string[][]> = {
  run: [['id'], ['task']],
  system: [['text']],
  user: [['text']],
  reply: [['message', 'content']],
  'tool-result': [['callId'], ['text']],
};

function isWhole(record: JsonObject): boolean {
  if (typeof record.type !== 'string' || typeof record.v !== 'number') return false;
  if (record.type === 'undo' && !Array.isArray(record.runs)) return false;
  if (record.type === 'reply' && !Array.isArray(dig(record, 'message', 'calls'))) return false;
  return (REQUIRED_TEXT[record.type] ?? []).every((path) => typeof dig(record, ...path) === 'string');
}

/** A kill can tear only a run's last line, so a bad line anywhere else means that something was lost. */
function firstLostLine({ records, damaged, damagedAfter }: Journal): number | undefined {
  for (const [index, recordsBefore] of damagedAfter.entries()) {
    const nextType = records[recordsBefore]?.type ?? 'run';
    const endsItsRun = nextType === 'run' || nextType === 'undo';
    const nextLineIsBadToo = damagedAfter[index + 1] === recordsBefore;
    if (!endsItsRun || nextLineIsBadToo) return damaged[index];
  }
  return undefined;
}

/** Continues a sentence that starts with the session's name. */
function damageOf(journal: Journal): string | undefined {
  const { records } = journal;
  if (records.some(({ v }) => Number(v) > SESSION_FORMAT)) return 'was written by a newer version of Acuvo Code';
  const lost = firstLostLine(journal);
  if (lost !== undefined) return `is damaged at line ${lost}`;
  const holdsRun = records[0]?.type === 'run' && records.some(({ type }) => type === 'user');
  return holdsRun && records.every(isWhole) ? undefined : 'is damaged: it does not hold a whole record of a run';
}

function readSession(path: string): StoredSession {
  const id = basename(path, '.jsonl');
  const journal = readRecords(path);
  const damage = journal.ok ? damageOf(journal.value) : journal.message;
  const events = journal.ok ? (journal.value.records.map(({ v: _format, ...event }) => event) as RunEvent[]) : [];
  const runs = [...new Set([id, ...allOf(events, 'run').map((run) => String(run.id))])];
  if (damage)
    return { id, runs, events: [], torn: false, damage: `Session ${id} (.acuvo/sessions/${id}.jsonl) ${damage}.` };
  const torn = journal.ok && journal.value.damagedAfter.includes(events.length);
  return { id, runs, events, torn, damage: null };
}

/** What `digest` makes of each session, the most recently used first. Only one session is in memory at a time. */
export function readSessions<Digest>(
  paths: Paths,
  digest: (session: StoredSession) => Digest,
): Result<Digest[], 'damaged'> {
  const files = storedJournals(paths, 'sessions');
  if (!files.ok) return files;
  const read = files.value.map((file) => {
    const session = readSession(file);
    return { latestRun: session.runs.at(-1) as string, digested: digest(session) };
  });
  read.sort((a, b) => compareText(b.latestRun, a.latestRun));
  return ok(read.map(({ digested }) => digested));
}

/** The most recently used first. */
export function listSessions(paths: Paths, secrets: readonly Secret[]): Result<SessionSummary[], 'damaged'> {
  return readSessions(paths, (session) => summarise(session, secrets));
}

function withoutUndoneRuns(events: readonly RunEvent[]): RunEvent[] {
  const isUndone = new Map<string, boolean>();
  for (const { runs, undone } of allOf(events, 'undo')) {
    for (const id of runs) isUndone.set(id, undone);
  }
  return splitRuns(events.filter(({ type }) => type !== 'undo'))
    .filter(([first]) => first?.type === 'run' && !isUndone.get(first.id))
    .flat();
}

/** The session that holds the run whose id is, begins or ends with `typed`. With none typed, the latest session. */
export function findSession(paths: Paths, typed?: string): Result<FoundSession, 'none' | 'usage' | 'damaged'> {
  const files = storedJournals(paths, 'sessions');
  if (!files.ok) return files;
  const picked = pickSession(files.value, typed);
  if (!picked.ok) return picked;
  const { file, run } = picked.value;
  const session = readSession(file);
  if (session.damage) return fail('damaged', `${session.damage} See acuvo --sessions for the others.`);
  return ok({ ...session, run, activeEvents: withoutUndoneRuns(session.events) });
}

function lastRunOf(events: readonly RunEvent[]): RunEvent[] {
  return splitRuns(events).at(-1) ?? [];
}

export function isRunning(events: readonly RunEvent[]): boolean {
  const lastRun = lastRunOf(events);
  return !lastOf(lastRun, 'end') && isAlive(lastOf(lastRun, 'run')?.process ?? '');
}

function stateOf({ events, damage }: StoredSession): string {
  if (damage) return 'damaged';
  const lastRun = lastRunOf(events);
  const end = lastOf(lastRun, 'end');
  if (end) return end.verdict ?? lastOf(lastRun, 'stop')?.reason ?? 'stopped';
  return isRunning(events) ? 'running' : 'killed';
}

function summarise(session: StoredSession, secrets: readonly Secret[]): SessionSummary {
  const { id, runs, events, damage } = session;
  const lastRun = lastRunOf(events);
  return {
    id,
    runs,
    at: lastOf(lastRun, 'run')?.at ?? null,
    task: redact(allOf(events, 'run')[0]?.task ?? '', secrets),
    model: lastOf(events, 'model')?.model ?? null,
    state: stateOf(session),
    exitCode: lastOf(lastRun, 'end')?.exitCode ?? null,
    rounds: allOf(events, 'reply').length,
    files: netChanges(events).map(({ path }) => path),
    damage,
  };
}

export function summaryLine({ id, state, rounds, task, damage }: SessionSummary): string {
  const about = damage ?? `${plural(rounds, 'round').padEnd(9)}  ${oneLine(task, 70)}`;
  return `${id}  ${state.padEnd(11)}  ${about}`;
}
