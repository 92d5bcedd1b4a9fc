/** Folds the log of an `--auto` run into the `auto` object of its outcome. */
import { commandsOf, isGreen } from './check-history.ts';
import { allOf, type BatchRecord, lastOf, type RunEvent, splitRuns } from './core-event.ts';
import type { AutoReport } from './core-outcome.ts';
import { listed, shownName } from './core-text.ts';

export type Batch = BatchRecord;

/** What became of a batch, for the model and for the user. */
export function batchText({ outcome, paths, why, fixed, failing, skipped, keptIn }: Batch): string {
  const files = listed(paths, 8);
  if (outcome === 'untested') return `The last edits were not tested, and are left in place: ${files}.`;
  if (outcome === 'rewound') {
    const notRestored = skipped.map((skip) => `Not restored: ${shownName(skip.path)} (${skip.why}).`);
    const whereKept = keptIn ? [`A copy of them is in ${keptIn}.`] : [];
    return [`Rewound the edits to ${files}.`, why, ...notRestored, ...whereKept].join(' ');
  }
  const sentences = [`Kept the edits to ${files}.`];
  if (fixed.length > 0) sentences.push(`Fixed ${listed(fixed, 8)}.`);
  if (failing.length > 0) sentences.push(`Still failing: ${listed(failing, 8)}.`);
  return sentences.join(' ');
}

/** The events of a session's last run, if that was under `--auto` and did not pass. */
export function unfinishedAuto(session: readonly RunEvent[]): RunEvent[] | undefined {
  const last = splitRuns(session).at(-1) ?? [];
  return lastOf(last, 'auto') && lastOf(last, 'end')?.exitCode !== 0 ? last : undefined;
}

export function autoOf(events: readonly RunEvent[]): AutoReport | null {
  const auto = lastOf(events, 'auto');
  if (!auto) return null;
  const stop = lastOf(events, 'stop');
  const batches = allOf(events, 'batch').map(({ type: _type, ...batch }): Batch => batch);
  const injection = allOf(events, 'injection').find(({ strong }) => strong);
  const fresh = commandsOf(events).filter(({ stale }) => !stale);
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
      const ran = fresh.find(({ latest }) => latest.command === command)?.latest;
      return { command, passed: ran ? isGreen(ran) : null, warnings: ran?.warnings ?? 0 };
    }),
    injection: injection ? { source: injection.source, excerpt: injection.excerpt } : null,
  };
}
