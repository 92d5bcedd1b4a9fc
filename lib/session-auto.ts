/** Folds the log of an `--auto` run into the `auto` object of its outcome. */

import { commandsOf, isGreen } from './check-history.ts';
import { allOf, type EventOf, lastOf, type RunEvent } from './core-event.ts';
import { listed } from './core-text.ts';

export type Batch = Omit<EventOf<'batch'>, 'type'>;

/** What became of a batch, for the model and for the user. */
export function batchText({ outcome, paths, why, fixed, failing, skipped }: Batch): string {
  const files = listed(paths, 8);
  if (outcome === 'untested') return `The last edits were not tested, and are left in place: ${files}.`;
  if (outcome === 'rewound')
    return [
      `Rewound the edits to ${files}.`,
      why,
      ...skipped.map((skip) => `Not restored: ${skip.path} (${skip.why}).`),
    ].join(' ');
  const names = (label: string, tests: string[]): string => (tests.length > 0 ? ` ${label} ${listed(tests, 8)}.` : '');
  return `Kept the edits to ${files}.${names('Fixed', fixed)}${names('Still failing:', failing)}`;
}

export function autoOf(events: readonly RunEvent[]) {
  const [auto, stop] = [lastOf(events, 'auto'), lastOf(events, 'stop')];
  if (!auto) return null;
  const batches = allOf(events, 'batch').map(({ type: _, ...batch }): Batch => batch);
  const injection = allOf(events, 'injection').find(({ strong }) => strong);
  const fresh = commandsOf(events).flatMap(({ latest, stale }) => (stale ? [] : [latest]));
  return {
    // A run that gave up on proving a finished list is `done` to the verdict, and says why in its detail.
    stoppedBecause: stop?.reason === 'done' && stop.detail ? 'stuck' : (stop?.reason ?? null),
    checks: auto.checks,
    iterations: allOf(events, 'iteration').length,
    steps: lastOf(events, 'plan')?.steps ?? [],
    kept: batches.filter(({ outcome }) => outcome === 'kept').length,
    rewound: batches.filter(({ outcome }) => outcome === 'rewound').length,
    batches,
    finalChecks: auto.finalChecks.map((command) => {
      const ran = fresh.find((each) => each.command === command);
      return { command, passed: ran ? isGreen(ran) : null, warnings: ran?.warnings ?? 0 };
    }),
    injection: injection ? { source: injection.source, excerpt: injection.excerpt } : null,
  };
}
