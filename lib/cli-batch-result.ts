/** Combines the results of a batch's tasks into one, and prints it. */
import type { BatchFields, BatchResult } from './cli-answers.ts';
import { type Cli, showError } from './cli-io.ts';
import { printResult } from './cli-result.ts';
import { DONE, type Stop } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import { oneLine, plural } from './core-text.ts';
import { nextCommand } from './list-next.ts';
import type { Delivery } from './list-store.ts';
import { outcomeOfStop } from './run-stop.ts';
import type { Screen, Style } from './term-output.ts';

/** `skipped` marks a result from an earlier command, whose cost is not this one's. */
export type TaskResult = Outcome &
  Partial<Delivery> & { number: number; skipped?: true; finished?: boolean; totalCostUsd?: number };

const EXIT_CODES_GRAVEST_FIRST = [130, 143, 64, 2, 1, 4, 3, 0];

const sum = (values: number[]): number => roundUsd(values.reduce((total, value) => total + value, 0));

export function spentBy(results: readonly TaskResult[]): number {
  return sum(results.map(({ skipped, budget }) => (skipped ? 0 : budget.spentUsd)));
}

export function withEarlierCosts(result: TaskResult, earlier: TaskResult): Partial<Outcome> {
  const spentUsd = spentBy([result, earlier]);
  return {
    rounds: result.rounds + earlier.rounds,
    tokens: result.tokens + earlier.tokens,
    costUsd: result.costUsd === null || earlier.costUsd === null ? null : spentUsd,
    budget: { ...result.budget, spentUsd },
  };
}

/** Of two that exit 0, the one that was not verified is the graver. */
function gravestFirst(a: Outcome, b: Outcome): number {
  const byExitCode = EXIT_CODES_GRAVEST_FIRST.indexOf(a.exitCode) - EXIT_CODES_GRAVEST_FIRST.indexOf(b.exitCode);
  return byExitCode || Number(a.verdict === 'verified') - Number(b.verdict === 'verified');
}

/** The gravest result speaks for all, with the sums in place of its own figures. */
function combine(
  results: readonly TaskResult[],
  stop: Stop | undefined,
  budget: number | undefined,
  elsewhereUsd: number,
): Outcome {
  const ownEnding = outcomeOfStop(stop ?? DONE);
  const outcomes = results.map(
    ({ number: _number, skipped: _skipped, totalCostUsd: _total, ...outcome }): Outcome => outcome,
  );
  const [gravest = ownEnding] = [...(stop ? [ownEnding] : []), ...outcomes].sort(gravestFirst);
  const ran = results.filter(({ skipped }) => !skipped);
  const spentUsd = spentBy(ran);
  const limitUsd = budget !== undefined && Number.isFinite(budget) ? budget : null;
  // A worker that did some tasks and then declined the next has stopped midway.
  const stoppedMidway = gravest.exitCode === 3 && ran.some(({ rounds }) => rounds > 0);
  return {
    ...gravest,
    ...(stoppedMidway ? { exitCode: 1, verdict: 'failed' } : {}),
    rounds: sum(ran.map(({ rounds }) => rounds)),
    tokens: sum(ran.map(({ tokens }) => tokens)),
    changes: results.flatMap(({ changes }) => changes),
    refusals: results.flatMap(({ refusals }) => refusals),
    conflicts: results.flatMap(({ conflicts }) => conflicts),
    costUsd: ran.some(({ costUsd }) => costUsd === null) ? null : spentUsd,
    budget: {
      limitUsd,
      spentUsd,
      remainingUsd: limitUsd === null ? null : roundUsd(Math.max(0, limitUsd - spentUsd - elsewhereUsd)),
      estimated: ran.some((result) => result.budget.estimated),
    },
  };
}

function colourOf({ verdict, exitCode }: Outcome): Style {
  if (verdict === 'verified') return 'green';
  return exitCode === 1 ? 'red' : 'yellow';
}

function remarkOn({ skipped, finished }: TaskResult): string {
  if (finished === false) return '  (not finished)';
  return skipped ? '  (done before)' : '';
}

function showTasks(screen: Screen, tasks: readonly TaskResult[], elsewhereUsd: number): void {
  screen.line();
  for (const result of tasks) {
    const word = (result.verdict ?? result.stoppedBecause ?? '').toUpperCase().padEnd(10);
    const note = remarkOn(result);
    screen.line(`[${result.number}] `, [colourOf(result), word], ` ${oneLine(result.task ?? '')}`, ['dim', note]);
    const next = nextCommand(result, result);
    if (next) screen.line(['dim', `    ${next}`]);
  }
  const besides = elsewhereUsd > 0 ? `, and ${formatUsd(elsewhereUsd)} by other commands` : '';
  screen.line(['dim', `${plural(tasks.length, 'task')} · ${formatUsd(spentBy(tasks))}${besides}`]);
}

export function reportBatch(
  cli: Cli,
  batch: { results: readonly TaskResult[]; spentElsewhere(): number },
  stop: Stop | undefined,
  fields: BatchFields,
): number {
  const elsewhereUsd = batch.spentElsewhere();
  const tasks = batch.results.toSorted((a, b) => a.number - b.number);
  if (tasks.length > 0) showTasks(cli.screen, tasks, elsewhereUsd);
  if (stop) showError(cli.stderr, stop.detail);
  const result: Outcome & BatchResult = { ...combine(tasks, stop, cli.flags.budget, elsewhereUsd), tasks, ...fields };
  return printResult(cli, result);
}
