/** `acuvo --claim`: works through the board, one whole run for each task, until none is open. */

import { openWorkspace } from './agent-setup.ts';
import { type Batch, runBatch } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import { announceBase, toBranch } from './cli-branch.ts';
import { takeOut, takeOutAbandoned, type Worker, workInTree } from './cli-claim-tree.ts';
import type { Cli } from './cli-io.ts';
import {
  ListRun,
  LOCK_POLL_MS,
  newRecord,
  removeCopiesOfKilled,
  stopForError,
  type TakenTask,
  type TaskSource,
} from './cli-list.ts';
import { type Origin, openOrigin, workInCopy } from './cli-list-copy.ts';
import { failEarly } from './cli-result.ts';
import type { Stop } from './core-event.ts';
import { sumUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import { errorMessage, fail } from './core-result.ts';
import { type Claimed, claimTask, hasFadingClaim } from './lease-board.ts';
import { BOARD_LIST, boardKey, digest, ListStore, type TaskRecord } from './list-store.ts';
import { REAL_CLOCK } from './model-clock.ts';
import { processMark } from './sys-alive.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

type ClaimedTask = TakenTask & Pick<Claimed, 'end'>;

/** One holder's way through the board. It is stored until that ends by itself, so it spans kills and outages. */
interface Shift {
  /** As an ISO time. */
  since: string;
}

/** A task that never got a fair try goes back to the board with no failure counted. */
function endingOf(batch: Batch, outcome: Outcome): 'done' | 'returned' | 'failed' {
  if (outcome.ok) return 'done';
  const wasCutShort = batch.halts(outcome) && (outcome.rounds === 0 || outcome.stoppedBecause === 'budget');
  return outcome.verdict === null || wasCutShort ? 'returned' : 'failed';
}

class BoardSource implements TaskSource<ClaimedTask> {
  readonly #worker: Worker;
  /** Present under --branch. */
  readonly #origin: Origin | undefined;
  readonly #shiftFile: string;
  readonly #shift: Shift;
  /** A task that failed here is left to another worker, or to a later command. */
  readonly #tried = new Set<number>();
  /** Lanes take their turns, so that none finds a task held by another that is only tidying up. */
  #lastTake: Promise<unknown> = Promise.resolve();
  #isShiftStored = false;
  #doneCount = 0;

  constructor(worker: Worker, origin: Origin | undefined) {
    this.#worker = worker;
    this.#origin = origin;
    this.#shiftFile = `shift-${digest(worker.holder)}.json`;
    this.#shift = worker.list.store.read<Shift>(this.#shiftFile, 'since') ?? { since: new Date().toISOString() };
  }

  get foundNone(): boolean {
    return this.#tried.size === 0;
  }

  spentEarlier(): number {
    const { list, holder } = this.#worker;
    const mark = processMark();
    const lines = list.store.spendLines().filter((line) => line.holder === holder && line.process !== mark);
    return sumUsd(lines.filter(({ at }) => at >= this.#shift.since));
  }

  endShift(): void {
    this.#worker.list.store.remove(this.#shiftFile);
  }

  tally = (): string => `${this.#doneCount} done`;

  #claimNext(): Claimed | undefined {
    const { board, holder } = this.#worker;
    try {
      return claimTask(board, holder, this.#tried);
    } catch (error) {
      throw new Error(`.acuvo/board: ${errorMessage(error)}`);
    }
  }

  /** The record to go on from. Nothing if the task failed earlier in this shift, or passed and is only to be marked. */
  async #recordFor(claimed: Claimed, key: string): Promise<TaskRecord | undefined> {
    const { list, holder } = this.#worker;
    const record = list.store.task(key);
    if (record?.state === 'judged' && !this.#origin) await takeOut(this.#worker, key, record);
    const isOver = record?.state === 'finished' || (record?.state === 'judged' && !this.#origin);
    if (!record?.result || !isOver) return record ?? newRecord(claimed.id, holder);
    const { result, delivery } = record;
    const isOfThisShift = record.holder === holder && record.at >= this.#shift.since;
    const isUnmarked = result.ok && this.#origin !== undefined;
    if (!isUnmarked && !isOfThisShift) {
      list.store.startOver(key);
      return newRecord(claimed.id, holder);
    }
    list.batch.add({ ...result, ...delivery, number: claimed.id, skipped: true });
    claimed.end(isUnmarked ? 'done' : 'returned');
    return undefined;
  }

  async #takeNext(): Promise<ClaimedTask | undefined> {
    const { list, board } = this.#worker;
    while (list.ranToEnd) {
      const claimed = this.#claimNext();
      const key = claimed && boardKey(claimed.id, claimed.task, this.#origin ? 'copy' : 'tree');
      if (!this.#origin) await takeOutAbandoned(this.#worker, key);
      if (!claimed || !key) {
        if (!hasFadingClaim(board)) break;
        await REAL_CLOCK.pause(LOCK_POLL_MS, list.cli.signal);
        continue;
      }
      this.#tried.add(claimed.id);
      if (!this.#isShiftStored) list.store.write(this.#shiftFile, this.#shift);
      this.#isShiftStored = true;
      const record = await this.#recordFor(claimed, key);
      if (record) return { number: claimed.id, task: claimed.task, key, record, held: claimed.held, end: claimed.end };
    }
    return undefined;
  }

  take(): Promise<ClaimedTask | undefined> {
    const taken = this.#lastTake.then(() => this.#takeNext());
    this.#lastTake = taken;
    return taken;
  }

  async work(taken: ClaimedTask): Promise<TaskResult> {
    const { list } = this.#worker;
    const origin = this.#origin;
    // Marked before any other record says that the run ended well, so a kill in between cannot repeat finished work.
    const markIfPassed = ({ ok }: Outcome): void => {
      if (ok) taken.end('done');
    };
    const result = origin
      ? await workInCopy(list, origin, taken, toBranch(origin))
      : await workInTree(this.#worker, taken, markIfPassed);
    const isUndelivered = origin && taken.record.state === 'judged';
    taken.end(isUndelivered ? 'returned' : endingOf(list.batch, result));
    if (taken.record.state === 'finished') this.#doneCount++;
    return result;
  }

  putBack({ number }: ClaimedTask): void {
    this.#tried.delete(number);
  }
}

async function workThrough(
  cli: Cli,
  batch: Batch,
  paths: Paths,
  board: string,
  origin: Origin | undefined,
): Promise<Stop | undefined> {
  const list = new ListRun(cli, batch, new ListStore(paths, BOARD_LIST));
  const source = new BoardSource({ list, paths, board, holder: cli.flags.holder ?? '' }, origin);
  batch.spentElsewhere = () => source.spentEarlier();
  removeCopiesOfKilled(cli, board);
  const stop = await list.workThrough(source, cli.flags.concurrency ?? 1);
  const isSpent = batch.results.some((result) => result.stoppedBecause === 'budget' && batch.halts(result));
  if (list.ranToEnd || isSpent) source.endShift();
  if (source.foundNone && !stop) cli.screen.line('The board has no open task.');
  return stop;
}

export async function claimCommand(cli: Cli): Promise<number> {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const board = storePath(paths.value, 'board');
  if (!board.ok) return failEarly(cli, fail('damaged', board.message));
  const origin = cli.flags.branch ? await openOrigin(cli) : undefined;
  if (origin?.ok === false) return failEarly(cli, origin);
  if (origin) await announceBase(cli, origin.value);
  return runBatch(cli, (batch) => workThrough(cli, batch, paths.value, board.value, origin?.value).catch(stopForError));
}
