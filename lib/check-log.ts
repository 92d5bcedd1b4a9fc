/** Puts an observed step into the log, and finds its observation again. */
import type { Observation } from './check-observe.ts';
import { withheldFrom } from './check-withheld.ts';
import type { CommandSettings } from './command-settings.ts';
import type { EventOf } from './core-event.ts';

/** Full results are too large for the log, so they are kept beside it for as long as their events are. */
const noObservations = (): WeakMap<EventOf<'command'>, Observation> => new WeakMap();

export function observationOf(event: EventOf<'command'>, { policy }: CommandSettings): Observation | undefined {
  return policy.scope.once(noObservations).get(event);
}

export function logStep(
  seen: Observation,
  by: EventOf<'command'>['by'],
  expectFailure: boolean,
  { log, policy }: CommandSettings,
): EventOf<'command'> {
  const { step, result, report, warnings } = seen;
  const { ended, exitCode, durationMs } = result;
  const tests = report ? { passed: report.passed, failed: report.failed, skipped: report.skipped } : undefined;
  const { text: command, kind, entry } = step;
  const withheld = withheldFrom(seen, policy);
  const event = {
    type: 'command' as const,
    command,
    kind,
    by,
    ended,
    exitCode,
    durationMs,
    expectFailure,
    entry,
    tests,
    warnings,
    withheld: withheld.length > 0 ? withheld : undefined,
  };
  policy.scope.once(noObservations).set(event, seen);
  log.add(event);
  return event;
}
