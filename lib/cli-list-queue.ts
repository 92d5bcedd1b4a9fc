/** A fixed list as a source of tasks. Each has a lock, so that two commands can share the list. */

import type { Setup } from './agent-setup.ts';
import type { TaskResult } from './cli-batch-result.ts';
import {
  type ListRun,
  type ListTask,
  LOCK_POLL_MS,
  newRecord,
  removeCopiesOfKilled,
  type TakenTask,
} from './cli-list.ts';
import type { Stop } from './core-event.ts';
import { sumUsd } from './core-money.ts';
import { clip, plural, quote } from './core-text.ts';
import { takeLock } from './lease-lock.ts';
import { type ListRecord, redacted } from './list-store.ts';
import { REAL_CLOCK } from './model-clock.ts';
import { processMark } from './sys-alive.ts';

export interface FixedList {
  title: string;
  /** The whole list. */
  tasks: readonly ListTask[];
  /** Those that are this command's to do. */
  own: readonly ListTask[];
  lanes: number;
  /** The result of a task that needs no more work. */
  finishedResult(task: ListTask): TaskResult | undefined;
  work(taken: TakenTask): Promise<TaskResult>;
}

const MAX_STORED_TASK_CHARS = 2000;

/** What earlier commands, and those beside this one, have spent on these tasks. */
function spentElsewhere({ store, batch }: ListRun, tasks: readonly ListTask[]): number {
  const byKey = store.spendByTask();
  const mark = processMark();
  const others = tasks.flatMap(({ key }) => byKey.get(key) ?? []).filter(({ process }) => process !== mark);
  // A shard's results may have come from another clone, whose records are not here.
  const unrecorded = new Set(tasks.filter(({ key }) => !byKey.has(key)).map(({ number }) => number));
  const foreign = batch.results.filter(({ skipped, number }) => skipped && unrecorded.has(number));
  return sumUsd(others) + foreign.reduce((sum, { totalCostUsd, budget }) => sum + (totalCostUsd ?? budget.spentUsd), 0);
}

function saveList({ cli, store }: ListRun, { title, tasks }: FixedList, { secrets }: Setup): void {
  const shown = tasks.map(({ key, number, task }) => ({
    key,
    number,
    task: clip(redacted(task, secrets), MAX_STORED_TASK_CHARS),
  }));
  const texts = redacted({ title, command: ['acuvo', ...cli.args.map(quote)].join(' ') }, secrets);
  const record: ListRecord = { ...texts, at: new Date().toISOString(), tasks: shown };
  store.write('list.json', record);
}

/** `elsewhere` is left holding the tasks that another command is working on. */
export async function workThroughList(
  list: ListRun,
  fixed: FixedList,
  live: Setup,
  elsewhere: Set<ListTask>,
): Promise<Stop | undefined> {
  const { cli, store, batch } = list;
  let finishedCount = 0;

  function skipIfFinished(task: ListTask): boolean {
    const result = fixed.finishedResult(task);
    if (!result) return false;
    batch.add({ ...result, number: task.number, skipped: true });
    finishedCount++;
    return true;
  }

  function tryToTake(task: ListTask): TakenTask | undefined {
    const held = takeLock(store.lockOf(task.key), { holder: cli.flags.holder ?? `process ${process.pid}` });
    if ('holder' in held) {
      elsewhere.add(task);
      return undefined;
    }
    elsewhere.delete(task);
    // Asked again under the lock: it may have been finished since the first look.
    if (!skipIfFinished(task))
      return { ...task, held, record: store.task(task.key) ?? newRecord(task.number, cli.flags.holder) };
    held.release();
    return undefined;
  }

  async function take(): Promise<TakenTask | undefined> {
    while (list.ranToEnd) {
      for (const task of [...queue, ...elsewhere]) {
        queue.delete(task);
        const taken = tryToTake(task);
        if (taken) return taken;
      }
      if (elsewhere.size === 0) break;
      // The exit code speaks for the whole list, and the other command may yet be killed.
      cli.screen.status(`waiting for ${plural(elsewhere.size, 'task')} that another command holds`);
      await REAL_CLOCK.pause(LOCK_POLL_MS, cli.signal);
    }
    return undefined;
  }

  async function work(taken: TakenTask): Promise<TaskResult> {
    try {
      return await fixed.work(taken);
    } finally {
      if (taken.record.state === 'finished') finishedCount++;
      taken.held.release();
    }
  }

  saveList(list, fixed, live);
  removeCopiesOfKilled(cli, store.folder);
  const queue = new Set(fixed.own.filter((task) => !skipIfFinished(task)));
  if (finishedCount > 0) cli.screen.line(`${finishedCount} of ${plural(fixed.own.length, 'task')} done before.`);
  batch.spentElsewhere = () => spentElsewhere(list, fixed.own);
  const putBack = (task: ListTask): void => {
    queue.add(task);
  };
  const tally = (): string => `${finishedCount} of ${fixed.own.length} done`;
  const stop = await list.workThrough({ take, work, putBack, tally }, fixed.lanes);
  if (elsewhere.size > 0)
    cli.screen.line(`Another command is working on ${plural(elsewhere.size, 'task')}. See: acuvo status`);
  const leftCount = fixed.own.length - finishedCount - elsewhere.size;
  if (leftCount > 0)
    cli.screen.line(`${plural(leftCount, 'task')} left to finish. The same command goes on from here.`);
  return stop;
}
