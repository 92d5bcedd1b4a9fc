/** The first and the last events of a run. */
import type { Level } from './core-check.ts';
import { type Log, lastOf, type Stop } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { newRunId } from './core-run-id.ts';
import { outcomeOf } from './session-outcome.ts';
import { processMark } from './sys-alive.ts';

export interface RunStart {
  task: string;
  /** The session that the run goes on with. With none, it begins one. */
  session: string | undefined;
  dryRun: boolean;
  /** A run that does nothing fails. */
  strict: boolean;
  require?: Level | undefined;
  takesUp?: true | undefined;
  inCopy?: true | undefined;
}

/** Gives the run's id. */
export function openRun(log: Log, { task, session, ...terms }: RunStart): string {
  const now = new Date();
  const id = newRunId(now);
  const at = now.toISOString();
  log.add({ type: 'run', id, session: session ?? id, task, at, process: processMark(), ...terms });
  return id;
}

/** A run that is already closed keeps its first ending. */
export function closeRun(log: Log, stop: Stop): Outcome {
  if (lastOf(log.events, 'stop')) return outcomeOf(log.events);
  const startedAt = lastOf(log.events, 'run')?.at;
  log.add({ type: 'stop', ...stop, durationMs: startedAt ? Date.now() - Date.parse(startedAt) : 0 });
  const outcome = outcomeOf(log.events);
  log.add({ type: 'end', verdict: outcome.verdict, exitCode: outcome.exitCode });
  return outcome;
}
