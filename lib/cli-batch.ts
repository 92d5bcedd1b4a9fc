/** Several whole runs under one command line, with one budget, one result and one exit code. */
import type { Setup } from './agent-setup.ts';
import type { Cli } from './cli-io.ts';
import { endEarly, stopFor } from './cli-record.ts';
import { writeReport } from './cli-report.ts';
import { runCommand } from './cli-run.ts';
import { type Log, type Stop, stopOf } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import { errorMessage } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import { type Outcome, outcomeOf } from './session-outcome.ts';
import { labelled } from './term-label.ts';

/** `skipped` marks a result from an earlier command, whose cost is not this one's. */
export type TaskResult = Outcome & { number: number; skipped?: true };

export interface Part {
  number: number;
  task: string;
  /** Into how many equal shares the part of --budget that is still free is cut. This run gets one. */
  shares?: number;
  /** In place of the one that the flags would give. */
  setup?: Setup;
  watch?(log: Log, abort: (stop: Stop) => void): void;
}

export interface Batch {
  results: TaskResult[];
  run(part: Part): Promise<TaskResult>;
  /** Whether the task was cut short by something that the next one would meet too. */
  halts(result: Outcome): boolean;
}

/** From the exit code that says most to the one that says least. */
const GRAVITY = [130, 143, 64, 2, 1, 4, 3, 0];
const HALTING = ['provider-error', 'internal-error', 'output-closed', 'damaged', 'collision'];

const sum = (values: number[]): number => roundUsd(values.reduce((total, value) => total + value, 0));
const spentBy = (results: readonly TaskResult[]): number =>
  sum(results.map(({ skipped, budget }) => (skipped ? 0 : budget.spentUsd)));

/** The gravest result speaks for all, with the sums in place of its own figures. */
function combine(results: readonly TaskResult[], stop: Stop | undefined, limit: number | undefined): Outcome {
  const ending = outcomeOf([{ type: 'stop', ...(stop ?? { reason: 'done', detail: '' }) }]);
  const weight = ({ exitCode, verdict }: Outcome): number =>
    GRAVITY.indexOf(exitCode) + (verdict === 'verified' ? 0.5 : 0);
  const [gravest = ending] = [...(stop ? [ending] : []), ...results].sort((a, b) => weight(a) - weight(b));
  const own = results.filter(({ skipped }) => !skipped);
  const [spentUsd, limitUsd] = [spentBy(own), limit !== undefined && Number.isFinite(limit) ? limit : null];
  const { number: _, skipped: __, ...fields } = gravest as TaskResult;
  return {
    ...fields,
    // A worker that did some tasks and then declined the next has stopped midway.
    ...(gravest.exitCode === 3 && own.some(({ rounds }) => rounds > 0) ? { exitCode: 1, verdict: 'failed' } : {}),
    rounds: sum(own.map(({ rounds }) => rounds)),
    tokens: sum(own.map(({ tokens }) => tokens)),
    changes: results.flatMap(({ changes }) => changes),
    refusals: results.flatMap(({ refusals }) => refusals),
    conflicts: results.flatMap(({ conflicts }) => conflicts),
    costUsd: own.some(({ costUsd }) => costUsd === null) ? null : spentUsd,
    budget: {
      limitUsd,
      spentUsd,
      remainingUsd: limitUsd === null ? null : roundUsd(Math.max(0, limitUsd - spentUsd)),
      estimated: own.some(({ budget }) => budget.estimated),
    },
  };
}

function report(cli: Cli, results: TaskResult[], stop: Stop | undefined, fields: object): number {
  const tasks = results.toSorted((a, b) => a.number - b.number);
  const result = { ...combine(tasks, stop, cli.flags.budget), tasks, ...fields };
  if (tasks.length > 0) cli.screen.line();
  for (const { number, verdict, stoppedBecause, exitCode, task, skipped } of tasks) {
    const word = (verdict ?? stoppedBecause ?? '').toUpperCase().padEnd(10);
    const style = verdict === 'verified' ? 'green' : exitCode === 1 ? 'red' : 'yellow';
    cli.screen.line(`[${number}] `, [style, word], ` ${oneLine(task ?? '')}`, [
      'dim',
      skipped ? '  (done before)' : '',
    ]);
  }
  if (tasks.length > 0)
    cli.screen.line(['dim', `${plural(tasks.length, 'task')} · ${formatUsd(result.budget.spentUsd)}`]);
  if (stop) cli.stderr.line(['red', 'acuvo: '], stop.detail);
  cli.result = result;
  if (cli.flags.json) cli.stdout.json(result);
  if (cli.flags.events) cli.stdout.json({ v: 1, type: 'result', result });
  return result.exitCode;
}

async function runPart(cli: Cli, results: TaskResult[], running: Map<Cli, number>, part: Part): Promise<TaskResult> {
  const { number, task, shares = 1, setup } = part;
  const { budget, json: _, report: __, events, ...flags } = cli.flags;
  const share =
    Math.max(0, (budget ?? 0) - spentBy(results) - sum([...running.values()].filter(Number.isFinite))) / shares;
  const [screen, stderr] = [labelled(cli.screen, String(number)), labelled(cli.stderr, String(number))];
  const controller = new AbortController();
  const passOn = (): void => controller.abort(cli.signal.reason);
  let result: TaskResult | undefined;
  function watch(log: Log): void {
    if (events) log.listen((event) => event.type !== 'edit' && cli.stdout.json({ v: 1, ...event, taskNumber: number }));
    part.watch?.(log, (stop) => controller.abort(stop));
    log.record(({ type }) => {
      if (type !== 'end') return;
      result = { ...outcomeOf(log.events), task, number };
      results.push(result);
      running.delete(child);
    });
  }
  const child: Cli = {
    env: cli.env,
    stdout: screen,
    screen,
    stderr,
    signal: controller.signal,
    watch,
    flags: { ...flags, ...(budget === undefined ? {} : { budget: share }) },
    setup: setup && budget !== undefined ? { ...setup, limits: { ...setup.limits, budgetUsd: share } } : setup,
  };
  running.set(child, share);
  if (cli.signal.aborted) passOn();
  cli.signal.addEventListener('abort', passOn);
  screen.line(['bold', oneLine(task, 200)]);
  try {
    // The line break keeps a task of "-" from being read as stdin.
    if (share > 0 || spentBy(results) === 0 || budget === undefined) await runCommand(child, [`${task}\n`]);
    else endEarly(child, { reason: 'budget', detail: `All of ${formatUsd(budget)} is spent. Raise --budget.` });
  } catch (error) {
    endEarly(child, { reason: 'internal-error', detail: `The task could not be run: ${errorMessage(error)}` });
  }
  cli.signal.removeEventListener('abort', passOn);
  return result ?? { ...outcomeOf([]), task, number };
}

/** `work` gives a stop if the batch fails for a reason of its own. `fields` join the result, however it ends. */
export async function runBatch(
  cli: Cli,
  work: (batch: Batch) => Promise<Stop | undefined>,
  fields: () => object = () => ({}),
): Promise<number> {
  const results: TaskResult[] = [];
  /** Each run under way, and the money that is set aside for it. Nothing is promised twice, so racing cannot overspend. */
  const running = new Map<Cli, number>();

  const shared = (cli.flags.budget ?? cli.flags['fleet-budget']) !== undefined;
  const halts = ({ verdict, stoppedBecause, rounds }: Outcome): boolean =>
    verdict === null ||
    HALTING.includes(stoppedBecause ?? '') ||
    (stoppedBecause === 'budget' && (shared || rounds === 0));

  let code: number | undefined;
  const end = (stop: Stop | undefined): number => {
    if (stop) for (const child of running.keys()) endEarly(child, stop);
    code ??= report(cli, results, stop, fields());
    return code;
  };
  cli.end = end;
  // Until the batch ends, the report says that it did not finish.
  const opened = cli.flags.report && writeReport(cli.flags.report, outcomeOf([]));
  if (opened && !opened.ok) return end(stopFor(opened));
  const stop = await work({ results, halts, run: (part) => runPart(cli, results, running, part) });
  return end(cli.signal.aborted ? stopOf(cli.signal) : stop);
}
