/** Finds and reads stored sessions. A damaged one is named, never passed over for another. */
import { basename } from 'node:path';
import { allOf, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { pickId } from './core-run-id.ts';
import { compareText, oneLine, plural } from './core-text.ts';
import { SESSION_FORMAT } from './session-store.ts';
import { isAlive } from './sys-alive.ts';
import { type Journal, readRecords } from './sys-journal.ts';
import type { Paths } from './workspace-path.ts';
import { storedJournals } from './workspace-store.ts';

export interface StoredSession {
  id: string;
  /** The ids of its runs, oldest first. */
  runs: string[];
  events: RunEvent[];
  /** Why it cannot be used, as a sentence. `events` is then empty. */
  damage: string | null;
  /** Its last line was cut short, as a kill can leave it. */
  torn: boolean;
}

/** The text fields that the conversation is rebuilt from. */
const NEEDS: Record<string, string[][]> = {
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
  return (NEEDS[record.type] ?? []).every((path) => typeof dig(record, ...path) === 'string');
}

function damageOf({ records, damaged, damagedAfter }: Journal): string | undefined {
  if (records.some(({ v }) => Number(v) > SESSION_FORMAT)) return 'was written by a newer version of Acuvo Code';
  // A kill can tear only a run's last line, so a bad line anywhere else means that something was lost.
  const lost = damaged.find(
    (_, at) =>
      !/^(?:run|undo)$/.test(String(records[damagedAfter[at] as number]?.type ?? 'run')) ||
      damagedAfter[at] === damagedAfter[at + 1],
  );
  if (lost !== undefined) return `is damaged at line ${lost}`;
  return records[0]?.type === 'run' && records.some(({ type }) => type === 'user') && records.every(isWhole)
    ? undefined
    : 'is damaged: it does not hold a whole record of a run';
}

function readSession(path: string): StoredSession {
  const id = basename(path, '.jsonl');
  const journal = readRecords(path);
  const damage = journal.ok ? damageOf(journal.value) : journal.message;
  const events = journal.ok ? (journal.value.records.map(({ v: _, ...event }) => event) as RunEvent[]) : [];
  const runs = [...new Set([id, ...allOf(events, 'run').map((run) => String(run.id))])];
  if (damage)
    return { id, runs, events: [], torn: false, damage: `Session ${id} (.acuvo/sessions/${id}.jsonl) ${damage}.` };
  return { id, runs, events, torn: journal.ok && journal.value.damagedAfter.includes(events.length), damage: null };
}

/** The most recently used first. */
export function readSessions(paths: Paths): Result<StoredSession[], 'damaged'> {
  const files = storedJournals(paths, 'sessions');
  const latest = ({ runs }: StoredSession): string => runs.at(-1) as string;
  return files.ok ? ok(files.value.map(readSession).sort((a, b) => compareText(latest(b), latest(a)))) : files;
}

/** What a conversation goes on from: every run but those that are undone. */
function standingEvents(events: readonly RunEvent[]): RunEvent[] {
  const undone = new Map(allOf(events, 'undo').flatMap(({ runs, undone }) => runs.map((id) => [id, undone])));
  return splitRuns(events.filter(({ type }) => type !== 'undo'))
    .filter(([first]) => first?.type === 'run' && !undone.get(first.id))
    .flat();
}

/** The session that holds the run `typed`, or the latest one. `run` is that run's whole id. */
export function findSession(
  paths: Paths,
  typed?: string,
): Result<StoredSession & { run: string; standing: RunEvent[] }, 'none' | 'usage' | 'damaged'> {
  const read = readSessions(paths);
  if (!read.ok) return read;
  const sessions = read.value;
  const picked =
    typed === undefined
      ? ok(sessions[0]?.id)
      : pickId(
          typed,
          sessions.flatMap(({ runs }) => runs),
          'session',
          'acuvo --sessions',
        );
  if (!picked.ok) return picked;
  const run = picked.value;
  const session = sessions.find(({ runs }) => run !== undefined && runs.includes(run));
  if (!session || run === undefined) return fail('none', 'There is no saved session in this folder.');
  return session.damage
    ? fail('damaged', `${session.damage} See acuvo --sessions for the others.`)
    : ok({ ...session, run, standing: standingEvents(session.events) });
}

export function isRunning(events: readonly RunEvent[]): boolean {
  const last = splitRuns(events).at(-1) ?? [];
  return !lastOf(last, 'end') && isAlive(lastOf(last, 'run')?.process ?? '');
}

export function summarise({ id, runs, events, damage }: StoredSession, secrets: readonly string[]) {
  const last = splitRuns(events).at(-1) ?? [];
  const end = lastOf(last, 'end');
  const unfinished = damage ? 'damaged' : isRunning(events) ? 'running' : 'killed';
  return {
    id,
    runs,
    at: lastOf(last, 'run')?.at ?? null,
    task: redact(allOf(events, 'run')[0]?.task ?? '', secrets),
    model: lastOf(events, 'model')?.model ?? null,
    state: end ? (end.verdict ?? lastOf(last, 'stop')?.reason ?? 'stopped') : unfinished,
    exitCode: end?.exitCode ?? null,
    rounds: allOf(events, 'reply').length,
    files: netChanges(events).map(({ path }) => path),
    damage,
  };
}

export function summaryLine({ id, state, rounds, task, damage }: ReturnType<typeof summarise>): string {
  return `${id}  ${state.padEnd(11)}  ${damage ?? `${plural(rounds, 'round').padEnd(9)}  ${oneLine(task, 70)}`}`;
}
