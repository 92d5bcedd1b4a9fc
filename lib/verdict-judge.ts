/** Decides the verdict and the exit code from the log. What the model said plays no part. */

import { type Check, checksOf, commandsOf, isGreen } from './check-history.ts';
import type { Findings, Reason } from './core-check.ts';
import { allOf, lastOf, netChanges, type RunEvent, since } from './core-event.ts';
import { endsWithoutVerdict, exitCodeOfStop } from './core-exit.ts';
import { changesMemory } from './core-tool.ts';
import { leasedWrites } from './lease-conflicts.ts';
import { failed } from './verdict-case.ts';
import { unmetLevel } from './verdict-require.ts';

export type Verdict = 'verified' | 'unchecked' | 'failed' | 'unproven';

export interface Judgement {
  /** `null` when the run never began, or was ended by a signal. */
  verdict: Verdict | null;
  exitCode: number;
  reasons: Reason[];
  checks: (Check & { passed: boolean })[];
  /** The examination of the work as it was left, if there was one. */
  findings: Findings | undefined;
}

/** Writes that the disk refused and that were not made later. */
export function lostWrites(events: readonly RunEvent[]): Reason[] {
  const latest = new Map(allOf(events, 'tool-result').map((result) => [result.title, result]));
  return [...latest.values()].filter(({ kind }) => kind === 'disk').map(({ text }) => failed('write-failed', text));
}

/** What can be said of a run that was not examined: it stopped short, or was not allowed to run anything. */
function unexamined(events: readonly RunEvent[], stoppedShort: boolean): Reason[] {
  if (stoppedShort) {
    return checksOf(events).flatMap(({ latest }) =>
      isGreen(latest) ? [] : [failed('check-failed', `\`${latest.command}\` failed when it last ran.`)],
    );
  }
  const asked = allOf(events, 'criteria').flatMap(({ by, commands }) => (by === 'flag' ? commands : []));
  return asked.map((command) =>
    failed('criterion-unmet', `\`${command}\` is required by --check, and this run may not start commands.`),
  );
}

export function judge(events: readonly RunEvent[]): Judgement {
  const stop = lastOf(events, 'stop') ?? { reason: 'internal-error', detail: 'The run did not finish.' };
  const outdated = since(events, 'findings').some(({ type }) => type === 'change' || type === 'command');
  const findings = outdated ? undefined : lastOf(events, 'findings');
  const counted = findings
    ? commandsOf(events).filter(({ latest }) => findings.checks.includes(latest.command))
    : checksOf(events);
  const checks = counted.map((check) => ({
    ...check,
    passed: findings?.proof.includes(check.latest.command) || isGreen(check.latest),
  }));
  const refutation = lastOf(events, 'refutation');
  const objection = lastOf(since(events, 'attempt'), 'gate')?.objection;
  const reasons = [
    ...(stop.reason === 'done' ? [] : [failed(stop.reason, stop.detail)]),
    ...(objection && objection !== stop.detail ? [failed('blocked', objection)] : []),
    ...lostWrites(events),
    ...(stop.reason === 'collision' ? [] : leasedWrites(events)),
    ...(findings?.reasons ?? unexamined(events, stop.reason !== 'done')),
    ...(refutation?.evidence ? [failed('refuted', `Refuted: ${refutation.claim} ${refutation.evidence}`)] : []),
  ];
  const judged = (verdict: Verdict | null, exitCode: number): Judgement => ({
    verdict,
    exitCode,
    reasons,
    checks,
    findings,
  });

  if (endsWithoutVerdict(stop)) return judged(null, exitCodeOfStop(stop));
  if (reasons.some(({ verdict }) => verdict === 'failed')) return judged('failed', 1);
  if (reasons.length === 0) reasons.push(...unmetLevel(lastOf(events, 'run')?.require, findings));
  if (reasons.length > 0) return judged('unproven', 4);
  if (findings?.proof.length) return judged('verified', 0);
  const noted = allOf(events, 'tool-result').some(({ tool, status }) => status === 'ok' && changesMemory(tool));
  const idle = !noted && netChanges(events).length === 0 && allOf(events, 'command').every(({ by }) => by === 'acuvo');
  if (!idle || !lastOf(events, 'run')?.strict) return judged('unchecked', 0);
  reasons.push(
    failed(
      'nothing-done',
      'The run wrote nothing and ran nothing, which --strict (on when CI is set) counts as a failure.',
    ),
  );
  return judged('unchecked', 1);
}
