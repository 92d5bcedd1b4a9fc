/** Several whole runs under one command line, each on an engine of its own, with one budget and one exit code. */

import type { Setup } from './agent-setup.ts';
import type { Attachments } from './agent-tools.ts';
import type { BatchFields } from './cli-answers.ts';
import { reportBatch, spentBy, type TaskResult, withEarlierCosts } from './cli-batch-result.ts';
import { confirmAtTerminal, type Screens, showEnding, showPlainly, streamEvents } from './cli-host.ts';
import type { Cli } from './cli-io.ts';
import { writeReport } from './cli-report.ts';
import type { Flags } from './config-flags.ts';
import { type Log, type Stop, type StopReason, stopOf } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import { fail } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Engine, openEngine } from './run-engine.ts';
import type { Resumption } from './run-resume.ts';
import { faultStop, stopFor } from './run-stop.ts';
import { outcomeOf } from './session-outcome.ts';
import { labelled } from './term-label.ts';

/** One task of a batch. */
export interface BatchTask {
  /** Labels its lines and its result. */
  number: number;
  task: string;
  /** In place of the command line's. */
  flags?: Flags;
  attachments?: Attachments | undefined;
}

export interface StartOptions {
  /** Into how many equal shares the part of --budget that is still free is cut. This run gets one. */
  shares?: number;
  adjustSetup?(setup: Setup): Setup;
  resume?: Resumption | undefined;
  /** Is handed the run's log before its first event. */
  onRun?(log: Log): void;
}

/** Stops that the next task would meet too. */
const HALTING: readonly (StopReason | null)[] = [
  'provider-error',
  'internal-error',
  'output-closed',
  'damaged',
  'collision',
];

/** Runs one task, and shows it under its number. */
export class TaskRunner {
  readonly engine: Engine;
  readonly #cli: Cli;
  readonly #given: BatchTask;
  readonly #screens: Screens;
  readonly #controller = new AbortController();
  #onRun: StartOptions['onRun'];
  #log: Log | undefined;
  #result: TaskResult | undefined;

  constructor(cli: Cli, given: BatchTask) {
    const label = String(given.number);
    this.#cli = cli;
    this.#given = given;
    this.#screens = { screen: labelled(cli.screen, label), stderr: labelled(cli.stderr, label) };
    this.engine = openEngine(given.flags ?? cli.flags, {
      env: cli.env,
      signal: this.#controller.signal,
      onRun: (log) => this.#show(log),
      findPerson: async () => fail('setup', 'One of several runs cannot ask for approval. Add --yes.'),
      confirm: (question, signal) => confirmAtTerminal(cli, question, signal),
    });
  }

  #show(log: Log): void {
    this.#log = log;
    streamEvents(this.#cli, log, { taskNumber: this.#given.number });
    this.#onRun?.(log);
    showPlainly(this.#cli, this.#screens, log);
  }

  #finish(outcome: Outcome): TaskResult {
    if (this.#result) return this.#result;
    showEnding(this.#screens, this.#log, outcome);
    this.#result = { ...outcome, task: this.#given.task, number: this.#given.number };
    return this.#result;
  }

  abort(stop: Stop): void {
    this.#controller.abort(stop);
  }

  stopNow(stop: Stop): TaskResult {
    return this.#finish(this.engine.stopNow(stop));
  }

  announce(): void {
    this.#screens.screen.line(['bold', oneLine(this.#given.task, 200)]);
  }

  /** `budgetUsd` is this run's share, if the batch has a budget. */
  async run({ adjustSetup, onRun, resume }: StartOptions, budgetUsd: number | undefined): Promise<TaskResult> {
    const cli = this.#cli;
    this.#onRun = onRun;
    const withShare = (own: Setup): Setup => {
      const setup = adjustSetup?.(own) ?? own;
      return budgetUsd === undefined ? setup : { ...setup, limits: { ...setup.limits, budgetUsd } };
    };
    const passOnStop = (): void => this.abort(stopOf(cli.signal));
    if (cli.signal.aborted) passOnStop();
    cli.signal.addEventListener('abort', passOnStop);
    try {
      const voice = cli.flags.say ? await import('./cli-voice.ts') : undefined;
      const speech = voice?.verdictSpeech(this.#screens);
      const { task, attachments } = this.#given;
      const request = {
        task,
        attachments: resume?.earlier ? undefined : attachments,
        resume,
        adjustSetup: withShare,
        beforeClose: speech?.prepare,
      };
      const result = this.#finish(await this.engine.run(request));
      await speech?.deliver();
      return result;
    } catch (error) {
      return this.stopNow(faultStop(error));
    } finally {
      cli.signal.removeEventListener('abort', passOnStop);
    }
  }
}

export class Batch {
  readonly results: TaskResult[] = [];
  /** What other commands have spent of this batch's --budget. */
  spentElsewhere: () => number = () => 0;
  readonly #cli: Cli;
  /** Each run under way, and the money that is set aside for it. Nothing is promised twice, so racing cannot overspend. */
  readonly #reservedUsd = new Map<TaskRunner, number>();

  constructor(cli: Cli) {
    this.#cli = cli;
  }

  /** Whether the task was cut short by something that the next one would meet too. */
  halts({ verdict, stoppedBecause, rounds }: Outcome): boolean {
    const { flags } = this.#cli;
    const isBudgetShared = flags.budget !== undefined || flags['fleet-budget'] !== undefined;
    if (stoppedBecause === 'budget' && (isBudgetShared || rounds === 0)) return true;
    return verdict === null || HALTING.includes(stoppedBecause);
  }

  get runningCount(): number {
    return this.#reservedUsd.size;
  }

  #spentUsd(): number {
    return roundUsd(spentBy(this.results) + this.spentElsewhere());
  }

  #freeUsd(budget: number): number {
    const reserved = [...this.#reservedUsd.values()].filter(Number.isFinite).reduce((sum, usd) => sum + usd, 0);
    return Math.max(0, budget - this.#spentUsd() - roundUsd(reserved));
  }

  /** Runs the task on its share of the budget, and closes its engine. */
  async run(runner: TaskRunner, options: StartOptions = {}): Promise<TaskResult> {
    const { budget } = this.#cli.flags;
    const shareUsd = budget === undefined ? undefined : this.#freeUsd(budget) / (options.shares ?? 1);
    this.#reservedUsd.set(runner, shareUsd ?? 0);
    runner.announce();
    const isAllSpent = budget !== undefined && shareUsd === 0 && this.#spentUsd() > 0;
    const result = isAllSpent
      ? runner.stopNow({ reason: 'budget', detail: `All of ${formatUsd(budget)} is spent. Raise --budget.` })
      : await runner.run(options, shareUsd);
    this.#settle(runner, result);
    await runner.engine.close();
    return result;
  }

  #settle(runner: TaskRunner, result: TaskResult): void {
    if (!this.#reservedUsd.has(runner)) return;
    this.#reservedUsd.delete(runner);
    this.add(result);
  }

  /** A task that this command has worked on before keeps one result, with all of its costs. */
  add(result: TaskResult): void {
    const at = this.results.findIndex(({ number }) => number === result.number);
    const [earlier] = at < 0 ? [] : this.results.splice(at, 1);
    if (earlier) Object.assign(result, withEarlierCosts(result, earlier));
    this.results.push(result);
  }

  stopNow(stop: Stop): void {
    for (const runner of this.#reservedUsd.keys()) this.#settle(runner, runner.stopNow(stop));
  }
}

/** `work` gives a stop if the batch fails for a reason of its own. `fields` join the result, however it ends. */
export async function runBatch(
  cli: Cli,
  work: (batch: Batch) => Promise<Stop | undefined>,
  fields: () => BatchFields = () => ({}),
): Promise<number> {
  const batch = new Batch(cli);
  let exitCode: number | undefined;
  function end(stop: Stop | undefined): number {
    if (stop) batch.stopNow(stop);
    exitCode ??= reportBatch(cli, batch, stop, fields());
    return exitCode;
  }
  cli.stopNow = end;
  // Until the batch ends, the report says that it did not finish.
  const written = cli.flags.report ? writeReport(cli.flags.report, outcomeOf([]), cli.stderr) : undefined;
  if (written?.ok === false) return end(stopFor(written));
  const stop = await work(batch);
  return end(cli.signal.aborted ? stopOf(cli.signal) : stop);
}
