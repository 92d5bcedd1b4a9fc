/** The first and the last events of a run. */
import { type Log, lastOf, type Stop } from './core-event.ts';
import { newRunId } from './core-run-id.ts';
import { type Outcome, outcomeOf } from './session-outcome.ts';
import { processMark } from './sys-alive.ts';

/** Gives the run's id. With no `session`, the run begins one. */
export function openRun(
  log: Log,
  { task, session, dryRun, strict }: { task: string; session: string | undefined; dryRun: boolean; strict: boolean },
): string {
  const now = new Date();
  const id = newRunId(now);
  const at = now.toISOString();
  log.add({ type: 'run', id, session: session ?? id, task, at, process: processMark(), dryRun, strict });
  return id;
}

/** A run that is already closed keeps its first ending. */
export function closeRun(log: Log, stop: Stop): Outcome {
  if (lastOf(log.events, 'stop')) return outcomeOf(log.events);
  log.add({ type: 'stop', ...stop });
  const outcome = outcomeOf(log.events);
  log.add({ type: 'end', verdict: outcome.verdict, exitCode: outcome.exitCode });
  return outcome;
}
