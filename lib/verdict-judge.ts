/** Decides the verdict and the exit code from the log. What the model said plays no part. */
import { allOf, lastOf, netChanges, type RunEvent, type StopReason } from './core-event.ts';
import { type Check, checksOf } from './verdict-checks.ts';

export type Verdict = 'verified' | 'unchecked' | 'failed' | 'unproven';

export interface Reason {
  kind: string;
  detail: string;
}

export interface Judgement {
  /** `null` when the run never began, or was ended by a signal. */
  verdict: Verdict | null;
  exitCode: number;
  reasons: Reason[];
  checks: Check[];
}

const NO_VERDICT: Partial<Record<StopReason, number>> = {
  'not-set-up': 2,
  'nothing-to-do': 3,
  usage: 64,
  interrupted: 130,
  terminated: 143,
};

function failureOf({ latest, stale, passed }: Check): Reason[] {
  const name = `\`${latest.command}\``;
  if (passed) return stale ? [{ kind: 'check-stale', detail: `${name} has not been run since the last change.` }] : [];
  const how = {
    timeout: 'timed out',
    'not-started': 'could not start',
    aborted: 'was interrupted',
    exited: `fails with exit ${latest.exitCode}`,
  };
  return [{ kind: 'check-failed', detail: `${name} ${how[latest.ended]}.` }];
}

/** Writes that the disk refused and that were not made later. */
function lostWrites(events: readonly RunEvent[]): Reason[] {
  const latest = new Map(allOf(events, 'tool-result').map((result) => [result.title, result]));
  return [...latest.values()]
    .filter(({ kind }) => kind === 'disk')
    .map(({ text }) => ({ kind: 'write-failed', detail: text }));
}

export function judge(events: readonly RunEvent[]): Judgement {
  const stop = lastOf(events, 'stop') ?? { reason: 'internal-error', detail: 'The run did not finish.' };
  const checks = checksOf(events);
  const reasons = [
    ...(stop.reason === 'done' ? [] : [{ kind: stop.reason, detail: stop.detail }]),
    ...lostWrites(events),
    ...checks.flatMap(failureOf),
  ];
  const fixedCode = NO_VERDICT[stop.reason];
  if (fixedCode !== undefined) return { verdict: null, exitCode: fixedCode, reasons, checks };
  if (reasons.length > 0) return { verdict: 'failed', exitCode: 1, reasons, checks };
  if (checks.length > 0) return { verdict: 'verified', exitCode: 0, reasons, checks };

  const idle = netChanges(events).length === 0 && allOf(events, 'command').length === 0;
  if (!idle || !lastOf(events, 'run')?.strict) return { verdict: 'unchecked', exitCode: 0, reasons, checks };
  const detail = 'The run wrote nothing and ran nothing, which --strict (on when CI is set) counts as a failure.';
  return { verdict: 'unchecked', exitCode: 1, reasons: [{ kind: 'nothing-done', detail }], checks };
}
