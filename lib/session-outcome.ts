/** Folds the log into a run's outcome, which is the `--json` object. */
import { spentUsd } from './budget-meter.ts';
import { describeWithheld, withheldIn } from './check-withheld-text.ts';
import { lastAnswer } from './core-answer.ts';
import type { Reason } from './core-check.ts';
import { allOf, type EventOf, type Log, lastOf, netChanges, type RunEvent, type Stop } from './core-event.ts';
import { roundUsd } from './core-money.ts';
import type {
  Acceptance,
  CacheReport,
  CheckReport,
  Outcome,
  Refusal,
  Refutation,
  VerdictReason,
  Verification,
} from './core-outcome.ts';
import { oneLine } from './core-text.ts';
import { conflictsOf } from './lease-conflicts.ts';
import { pinReport } from './model-pin.ts';
import { autoOf } from './session-auto.ts';
import { effortOf } from './session-effort.ts';
import { acceptanceOf } from './verdict-criteria.ts';
import { type Judgement, judge } from './verdict-judge.ts';

export type { Outcome };

function checkReport({ latest, attempts, passed }: Judgement['checks'][number]): CheckReport {
  return {
    command: latest.command,
    exitCode: latest.exitCode,
    attempts,
    tests: latest.tests ?? null,
    kind: latest.kind,
    passed,
    durationMs: latest.durationMs,
    warnings: latest.warnings ?? 0,
  };
}

/** A sentence if the model's last try at a commit did not make one, whatever it says itself. */
function uncommitted(events: readonly RunEvent[]): string[] {
  const last = allOf(events, 'tool-result').findLast(
    ({ effect, title }) => effect !== 'read' && /\bgit commit\b/.test(title),
  );
  return last && last.status !== 'ok' ? [`The work is not committed: ${oneLine(last.text, 300)}`] : [];
}

const reasonReport = ({ kind, detail, acceptedBy }: Reason): VerdictReason => ({ kind, detail, acceptedBy });

function verificationOf({ verdict, checks, reasons, findings }: Judgement, events: readonly RunEvent[]): Verification {
  const withheldEnv = withheldIn(checks);
  const deciding =
    checks.findLast((check) => !check.passed) ??
    checks.findLast((check) => check.latest.kind === 'test') ??
    checks.at(-1);
  return {
    ran: checks.length > 0,
    passed: verdict === 'verified',
    command: deciding?.latest.command ?? null,
    exitCode: deciding?.latest.exitCode ?? null,
    attempts: deciding?.attempts ?? 0,
    checks: checks.map(checkReport),
    reasons: reasons.map(reasonReport),
    waived: findings?.waived?.map(reasonReport) ?? [],
    proof: findings?.testProof ?? { failsWithout: [], missingName: [], passesAnyway: [], hollow: [] },
    mutants: findings?.mutants ?? null,
    compared: findings?.compared ?? false,
    fixed: findings?.fixed ?? [],
    broke: findings?.broke ?? [],
    preexisting: findings?.preexisting ?? [],
    knownFailures: findings?.known ?? [],
    flaky: findings?.flaky ?? [],
    changedTests: findings?.changedTests ?? [],
    testDiff: findings?.diff || null,
    untested: findings?.untested ?? [],
    withheldEnv,
    notes: [
      ...(findings?.notes ?? []),
      ...(withheldEnv.length > 0 ? [describeWithheld(withheldEnv)] : []),
      ...uncommitted(events),
    ],
  };
}

function refutationOf(events: readonly RunEvent[]): Refutation | null {
  const event = lastOf(events, 'refutation');
  if (!event) return null;
  const { claim, evidence, unfinished, costUsd } = event;
  return { refuted: evidence !== null, claim, evidence, unfinished, costUsd };
}

function refusalsOf(events: readonly RunEvent[]): Refusal[] {
  const refused = allOf(events, 'tool-result').filter(({ status }) => status === 'refused');
  return refused.map(({ tool, text }) => ({ tool, error: text }));
}

function totalOf(
  spends: readonly EventOf<'spend'>[],
  tokens: 'promptTokens' | 'completionTokens' | 'cachedTokens',
): number {
  return spends.reduce((sum, { usage }) => sum + (usage[tokens] ?? 0), 0);
}

function cacheOf(spends: readonly EventOf<'spend'>[]): CacheReport | null {
  const promptTokens = totalOf(spends, 'promptTokens');
  const cachedTokens = totalOf(spends, 'cachedTokens');
  const known = promptTokens > 0 && spends.some(({ usage }) => usage.cachedTokens !== null);
  if (!known) return null;
  return { promptTokens, cachedTokens, hitRate: Number((cachedTokens / promptTokens).toFixed(4)) };
}

function spendingOf(events: readonly RunEvent[]): Pick<Outcome, 'costUsd' | 'tokens' | 'budget' | 'cache'> {
  const spends = allOf(events, 'spend');
  const limitUsd = lastOf(events, 'model')?.limitUsd ?? null;
  const spent = spentUsd(events);
  return {
    costUsd: spends.some(({ basis }) => basis === 'guessed') ? null : spent,
    tokens: totalOf(spends, 'promptTokens') + totalOf(spends, 'completionTokens'),
    budget: {
      limitUsd,
      spentUsd: spent,
      remainingUsd: limitUsd === null ? null : roundUsd(Math.max(0, limitUsd - spent)),
      estimated: spends.some(({ basis }) => basis === 'estimated' || basis === 'guessed'),
    },
    cache: cacheOf(spends),
  };
}

export function outcomeOf(events: readonly RunEvent[]): Outcome {
  const judgement = judge(events);
  const run = lastOf(events, 'run');
  const model = lastOf(events, 'model');
  const stop = lastOf(events, 'stop');
  const replies = allOf(events, 'reply');
  const hosts = replies.map((reply) => reply.servedBy);
  const attempts = allOf(events, 'attempt');
  const winner = attempts.find(({ applied }) => applied);
  return {
    v: 1,
    id: run?.id ?? null,
    ok: judgement.exitCode === 0,
    failed: judgement.exitCode !== 0,
    exitCode: judgement.exitCode,
    verdict: judgement.verdict,
    stoppedBecause: stop?.reason ?? null,
    task: run?.task ?? null,
    model: winner?.model ?? replies.at(-1)?.message.model ?? model?.model ?? null,
    rounds: attempts.reduce((sum, { rounds }) => sum + rounds, replies.length),
    durationMs: stop?.durationMs ?? null,
    note: winner?.note ?? lastAnswer(events) ?? null,
    output: lastOf(events, 'output-value')?.value ?? null,
    error: stop?.detail || null,
    verification: verificationOf(judgement, events),
    acceptance: acceptanceOf(events, judgement.findings) as Acceptance | null,
    changes: netChanges(events),
    refusals: refusalsOf(events),
    ...spendingOf(events),
    providers: pinReport(model?.pin ?? [], hosts),
    compactions: allOf(events, 'compaction').filter(({ restart }) => !restart).length,
    refutation: refutationOf(events),
    auto: autoOf(events),
    ...effortOf(events),
    dryRun: run?.dryRun ?? false,
    readOnlyTouched: [...new Set(allOf(events, 'read-only').flatMap(({ paths }) => paths))],
    conflicts: conflictsOf(events),
    issue: lastOf(events, 'issue')?.issue ?? null,
    session: run?.session ?? null,
    checkpoint: lastOf(events, 'checkpoint')?.id ?? null,
  };
}

/** The outcome that a run would have if it stopped so now. */
export function outcomeIfStopped(log: Log, stop: Stop): Outcome {
  return outcomeOf([...log.events, { type: 'stop', ...stop }]);
}
