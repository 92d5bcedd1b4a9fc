/** Works through the tasks of a list or the board in lanes, and keeps each task's record up to date as it goes. */

import { join } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { removeLeftBy } from './checkpoint-scratch.ts';
import { type Batch, type BatchTask, type StartOptions, TaskRunner } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import type { Cli } from './cli-io.ts';
import { lastAnswer } from './core-answer.ts';
import type { Log, RunEvent, Stop } from './core-event.ts';
import type { ModelFailureKind } from './core-model.ts';
import { formatUsd, roundUsd, sumUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import { errorMessage } from './core-result.ts';
import { type Held, holdingOf } from './lease-lock.ts';
import { type ListStore, NO_DELIVERY, redacted, type TaskRecord } from './list-store.ts';
import { outcomeOf } from './session-outcome.ts';
import { namesIn } from './sys-file.ts';
import { withProgressLine } from './ui-list-progress.ts';

export interface ListTask extends BatchTask {
  /** Names its record. */
  key: string;
}

/** A task that this process holds the lock on. */
export interface TakenTask extends ListTask {
  held: Held;
  record: TaskRecord;
}

/** Where the lanes get their tasks. Its functions may throw what the system throws. */
export interface TaskSource<Taken extends TakenTask> {
  /** Nothing once no task is left for this command. */
  take(): Promise<Taken | undefined>;
  /** Does the task, and releases it. */
  work(taken: Taken): Promise<TaskResult>;
  /** Has `take` offer the task again. */
  putBack(taken: Taken): void;
  /** How many tasks are finished, of how many if that is known. */
  tally(): string;
}

export interface RunOptions extends Pick<StartOptions, 'adjustSetup' | 'resume'> {
  /** Hears each event before any record does. */
  onEvent?(event: RunEvent): void;
  /** Hears how the run ended, before any record does. */
  onEnd?(outcome: Outcome): void;
}

/** Ends the whole command, once the tasks under way have ended. */
export class ListStop extends Error {
  readonly stop: Stop;

  constructor(stop: Stop) {
    super(stop.detail);
    this.stop = stop;
  }
}

/** How often to look at a lock that may be about to lapse. */
export const LOCK_POLL_MS = 1000;
/** The server's refusals that may be about one task's conversation alone. */
const ABOUT_ONE_TASK: readonly ModelFailureKind[] = ['rejected', 'empty', 'incomplete'];
/** After this many such troubles in a row, it is not the tasks. */
const MAX_TROUBLES_IN_A_ROW = 3;

export function stopForError(error: unknown): Stop {
  return error instanceof ListStop ? error.stop : { reason: 'damaged', detail: `${errorMessage(error)}.` };
}

export function newRecord(number: number, holder: string | undefined): TaskRecord {
  const at = new Date().toISOString();
  return {
    state: 'begun',
    number,
    holder: holder ?? null,
    at,
    session: null,
    runs: [],
    result: null,
    delivery: NO_DELIVERY,
  };
}

/** Removes the copies of the killed processes whose locks are in `folder`. */
export function removeCopiesOfKilled({ env }: Cli, folder: string): void {
  for (const name of namesIn(folder).filter((each) => /\.(?:lock|claim)$/.test(each))) {
    const holding = holdingOf(join(folder, name));
    if (holding?.state === 'dead') removeLeftBy(holding.pid, env);
  }
}

export class ListRun {
  /** Its screens keep the progress at the foot of a terminal. */
  readonly cli: Cli;
  readonly batch: Batch;
  readonly store: ListStore;
  /** The tasks whose trouble the next task need not meet. */
  readonly #troubled = new Set<number>();
  #tally = (): string => '';
  /** By other commands, when that was last asked. */
  #elsewhereUsd = 0;
  #spentUsd = 0;
  /** Another command has paid for this list since this one began. */
  #isShared = false;
  #hasAnswered = false;
  #lanes = 0;
  #troublesInARow = 0;
  #isHalted = false;
  #stop: Stop | undefined;

  constructor(cli: Cli, batch: Batch, store: ListStore) {
    this.cli = { ...cli, ...withProgressLine(cli, () => this.#progress()) };
    this.batch = batch;
    this.store = store;
  }

  /** Every task has ended, or been left to somebody else. */
  get ranToEnd(): boolean {
    return !this.#isHalted && !this.cli.signal.aborted;
  }

  #totalUsd(): number {
    return roundUsd(this.#elsewhereUsd + this.#spentUsd);
  }

  /** A task's share knows nothing of what a command beside this one spends meanwhile. */
  #stopIfOutspent(runner: TaskRunner): void {
    const { budget } = this.cli.flags;
    if (budget === undefined) return;
    const before = this.#elsewhereUsd;
    this.#elsewhereUsd = this.batch.spentElsewhere();
    this.#isShared ||= this.#elsewhereUsd > before;
    if (this.#isShared && this.#totalUsd() >= budget)
      runner.abort({ reason: 'budget', detail: `All of ${formatUsd(budget)} is spent. Raise --budget.` });
  }

  #progress(): string {
    if (this.#lanes === 0) return '';
    const { budget } = this.cli.flags;
    const ceiling = budget !== undefined && Number.isFinite(budget) ? ` of ${formatUsd(budget)}` : '';
    return `${this.#tally()} · ${this.batch.runningCount} running · ${formatUsd(this.#totalUsd())}${ceiling} spent`;
  }

  runnerFor(task: BatchTask): TaskRunner {
    return new TaskRunner(this.cli, task);
  }

  /** Throws if another command has taken the task over, as after this one was frozen. */
  confirmHeld({ held, number }: TakenTask): void {
    if (held.beat()) return;
    const detail = `This worker no longer has the claim on task ${number}, so it is not marked done.`;
    throw new ListStop({ reason: 'collision', detail });
  }

  /** What a task's last run cannot say of the whole task. */
  #ofAllRuns({ key, record }: TakenTask, { note, budget }: Outcome, past: readonly RunEvent[]): Partial<TaskResult> {
    const isOnlyRun = record.runs.length === 1 && budget.spentUsd > 0;
    return {
      note: note ?? lastAnswer(past) ?? null,
      totalCostUsd: isOnlyRun ? budget.spentUsd : sumUsd(this.store.spendByTask().get(key) ?? []),
    };
  }

  #keepRecord(taken: TakenTask, log: Log, event: RunEvent, setup: Setup, { onEnd }: RunOptions): void {
    const { key, record } = taken;
    const holder = this.cli.flags.holder ?? null;
    if (event.type === 'spend') {
      this.#spentUsd += event.usd;
      this.#hasAnswered = true;
      this.store.addSpend({ key, usd: event.usd, holder });
    }
    if (event.type === 'reply' || event.type === 'end') this.confirmHeld(taken);
    if (event.type === 'run') {
      record.session = event.session;
      record.runs.push(event.id);
      record.result = null;
    } else if (event.type === 'end') {
      const outcome = outcomeOf(log.events);
      onEnd?.(outcome);
      record.state = this.batch.halts(outcome) ? 'begun' : 'judged';
      record.result = redacted({ ...outcome, ...this.#ofAllRuns(taken, outcome, log.past) }, setup.secrets);
    } else return;
    record.holder = holder;
    record.at = new Date().toISOString();
    this.store.saveTask(key, record);
  }

  /** One run of the task. If its records cannot be kept it is stopped, since it would be paid for again. */
  async run(taken: TakenTask, runner: TaskRunner, setup: Setup, options: RunOptions): Promise<TaskResult> {
    let trouble: Stop | undefined;
    let lastFailure: ModelFailureKind | undefined;
    const outage = {
      hasAnswered: () => this.#hasAnswered,
      onFailure(kind: ModelFailureKind): void {
        lastFailure = kind;
      },
    };
    const follow = (log: Log, event: RunEvent): void => {
      try {
        options.onEvent?.(event);
        if (event.type === 'round') this.#stopIfOutspent(runner);
        this.#keepRecord(taken, log, event, setup, options);
      } catch (error) {
        trouble ??= stopForError(error);
        runner.abort(trouble);
      }
    };
    const result = await this.batch.run(runner, {
      shares: Math.max(1, this.#lanes - this.batch.runningCount),
      resume: options.resume,
      adjustSetup: (own) => ({ ...(options.adjustSetup?.(own) ?? own), model: { ...own.model, outage } }),
      onRun: (log) => log.record((event) => follow(log, event)),
    });
    if (trouble) throw new ListStop(trouble);
    Object.assign(result, this.#ofAllRuns(taken, result, options.resume?.earlier?.events ?? []));
    const wasRefused =
      result.stoppedBecause === 'provider-error' && lastFailure && ABOUT_ONE_TASK.includes(lastFailure);
    if (wasRefused || result.stoppedBecause === 'internal-error') this.#troubled.add(taken.number);
    return result;
  }

  #haltsAt(result: TaskResult): boolean {
    if (!this.#troubled.delete(result.number)) {
      this.#troublesInARow = 0;
      return this.batch.halts(result);
    }
    this.#troublesInARow++;
    return this.#troublesInARow >= MAX_TROUBLES_IN_A_ROW;
  }

  /** Gives `true` if it closed because a task used up its share of the budget, which fewer lanes make larger. */
  async #runLane<Taken extends TakenTask>(
    source: TaskSource<Taken>,
    { sharesBudget }: { sharesBudget: boolean },
  ): Promise<boolean> {
    try {
      while (this.ranToEnd) {
        const taken = await source.take();
        if (!taken) break;
        const result = await source.work(taken);
        if (!this.cli.screen.isTerminal()) this.cli.screen.line(this.#progress());
        if (!this.#haltsAt(result)) continue;
        if (sharesBudget && result.stoppedBecause === 'budget') {
          source.putBack(taken);
          return true;
        }
        this.#isHalted = true;
      }
    } catch (error) {
      this.#isHalted = true;
      this.#stop ??= stopForError(error);
    } finally {
      this.#lanes--;
    }
    return false;
  }

  /** Gives a stop if the command failed for a reason of its own. */
  async workThrough<Taken extends TakenTask>(source: TaskSource<Taken>, lanes: number): Promise<Stop | undefined> {
    this.#tally = source.tally;
    this.#elsewhereUsd = this.batch.spentElsewhere();
    this.#hasAnswered = this.store.spendLines().length > 0;
    this.#lanes = lanes;
    const sharesBudget = lanes > 1 && this.cli.flags.budget !== undefined;
    const closedEarly = await Promise.all(Array.from({ length: lanes }, () => this.#runLane(source, { sharesBudget })));
    if (closedEarly.includes(true)) {
      this.#lanes = 1;
      await this.#runLane(source, { sharesBudget: false });
    }
    return this.#stop;
  }
}
