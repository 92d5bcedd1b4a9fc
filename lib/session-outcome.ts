/** Folds the log into a run's outcome, which is the `--json` object. Fields may be added, never renamed. */
import { spentUsd } from './budget-meter.ts';
import { allOf, lastOf, netChanges, type RunEvent } from './core-event.ts';
import { roundUsd } from './core-money.ts';
import { conflictsOf } from './lease-conflicts.ts';
import { pinReport } from './model-pin.ts';
import { autoOf } from './session-auto.ts';
import { effortOf } from './session-effort.ts';
import { acceptanceOf } from './verdict-criteria.ts';
import { type Judgement, judge } from './verdict-judge.ts';

function verification({ verdict, checks, reasons, findings }: Judgement) {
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
    checks: checks.map(({ latest: { command, exitCode, tests, kind, warnings }, attempts, passed }) => ({
      command,
      exitCode,
      attempts,
      tests: tests ?? null,
      kind,
      passed,
      warnings: warnings ?? 0,
    })),
    reasons: reasons.map(({ kind, detail, acceptedBy }) => ({ kind, detail, acceptedBy })),
    compared: findings?.compared ?? false,
    fixed: findings?.fixed ?? [],
    broke: findings?.broke ?? [],
    preexisting: findings?.preexisting ?? [],
    knownFailures: findings?.known ?? [],
    flaky: findings?.flaky ?? [],
    changedTests: findings?.changedTests ?? [],
    testDiff: findings?.diff || null,
    untested: findings?.untested ?? [],
    notes: findings?.notes ?? [],
  };
}

function refutationOf(events: readonly RunEvent[]) {
  const event = lastOf(events, 'refutation');
  if (!event) return null;
  const { claim, evidence, unfinished, costUsd } = event;
  return { refuted: evidence !== null, claim, evidence, unfinished, costUsd };
}

function spending(events: readonly RunEvent[]) {
  const spends = allOf(events, 'spend');
  const total = (key: 'promptTokens' | 'completionTokens' | 'cachedTokens'): number =>
    spends.reduce((sum, { usage }) => sum + (usage[key] ?? 0), 0);
  const [promptTokens, cachedTokens] = [total('promptTokens'), total('cachedTokens')];
  const limitUsd = lastOf(events, 'model')?.limitUsd ?? null;
  const spent = spentUsd(events);
  const knowsCache = promptTokens > 0 && spends.some(({ usage }) => usage.cachedTokens !== null);
  return {
    costUsd: spends.some(({ basis }) => basis === 'guessed') ? null : spent,
    tokens: promptTokens + total('completionTokens'),
    budget: {
      limitUsd,
      spentUsd: spent,
      remainingUsd: limitUsd === null ? null : roundUsd(Math.max(0, limitUsd - spent)),
      estimated: spends.some(({ basis }) => basis === 'estimated' || basis === 'guessed'),
    },
    cache: knowsCache
      ? { promptTokens, cachedTokens, hitRate: Number((cachedTokens / promptTokens).toFixed(4)) }
      : null,
  };
}

export function outcomeOf(events: readonly RunEvent[]) {
  const judgement = judge(events);
  const [run, model, stop] = [lastOf(events, 'run'), lastOf(events, 'model'), lastOf(events, 'stop')];
  const replies = allOf(events, 'reply');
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
    note: winner?.note ?? replies.at(-1)?.message.content ?? null,
    error: stop?.detail || null,
    verification: verification(judgement),
    acceptance: acceptanceOf(events, judgement.findings),
    changes: netChanges(events),
    refusals: allOf(events, 'tool-result').flatMap(({ status, tool, text }) =>
      status === 'refused' ? [{ tool, error: text }] : [],
    ),
    ...spending(events),
    providers: pinReport(
      model?.pin ?? [],
      replies.map((reply) => reply.servedBy),
    ),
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

export type Outcome = ReturnType<typeof outcomeOf>;
