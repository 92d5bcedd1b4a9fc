/** A board task in the user's own tree. Its edits stay only if it passes, and are in nobody's way meanwhile. */
import { rewindCheckpoints } from './checkpoint-undo.ts';
import type { TaskResult } from './cli-batch-result.ts';
import { type ListRun, ListStop, LOCK_POLL_MS, type RunOptions, type TakenTask } from './cli-list.ts';
import { listed } from './core-text.ts';
import { claimPath, isDone, lockTask } from './lease-board.ts';
import { holdingOf, isFading } from './lease-lock.ts';
import { nextCommand } from './list-next.ts';
import { resumptionOf, storedSession } from './list-resume.ts';
import { NO_DELIVERY, type TaskRecord } from './list-store.ts';
import { takeOutEdits } from './list-take-out.ts';
import { REAL_CLOCK } from './model-clock.ts';
import { stopFor } from './run-stop.ts';
import { namesIn } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';

export interface Worker {
  list: ListRun;
  paths: Paths;
  /** The board's folder. */
  board: string;
  holder: string;
}

/** `<key>.in-tree` is there for as long as the tree may hold edits of a task that has not passed. */
const IN_TREE = '.in-tree';

/** Only for a task that this process holds. */
export async function takeOut({ list, paths }: Worker, key: string, record: TaskRecord): Promise<void> {
  const { cli, store } = list;
  const task = `task ${record.number}`;
  const note = (text: string): void => cli.stderr.line(['yellow', `note: ${text}`]);
  const taken = await takeOutEdits({ paths, env: cli.env, store }, record);
  if (!taken.ok) {
    note(`The edits of ${task} are still in the tree. ${taken.message}`);
    return;
  }
  const { left, ...kept } = taken.value;
  if (kept.takenOut) record.delivery = { ...record.delivery, ...kept };
  if (record.state === 'judged') record.state = 'finished';
  store.saveTask(key, record);
  store.remove(key + IN_TREE);
  const next = nextCommand({ verdict: null }, kept);
  if (next) cli.screen.line(`The edits of ${task} were taken out of the tree. To get them: ${next}`);
  else if (cli.flags['no-checkpoint'] && record.result?.changes.length)
    note(`Under --no-checkpoint, the edits of ${task} stay in the tree.`);
  if (left.length > 0)
    note(`Not taken out with ${task}, since somebody else may have changed it: ${listed(left, 10)}.`);
}

/** Takes out the edits of every task whose worker has gone, but for `ownKey`, which is about to go on. */
export async function takeOutAbandoned(worker: Worker, ownKey: string | undefined): Promise<void> {
  const { list, board, holder } = worker;
  const { cli, store } = list;
  const keys = namesIn(store.folder).flatMap((name) =>
    name.endsWith(IN_TREE) ? [name.slice(0, -IN_TREE.length)] : [],
  );
  for (const key of keys.filter((each) => each !== ownKey)) {
    const id = Number.parseInt(key, 10);
    while (isFading(holdingOf(claimPath(board, id))) && !cli.signal.aborted)
      await REAL_CLOCK.pause(LOCK_POLL_MS, cli.signal);
    const held = lockTask(board, id, holder);
    if (!held) continue;
    try {
      const record = store.task(key);
      if (record && !isDone(board, id)) await takeOut(worker, key, record);
      else store.remove(key + IN_TREE);
    } finally {
      held.release();
    }
  }
}

/** A file that has changed in the meantime stays as it is, and the model is told that it has. */
async function bringBack({ list, paths }: Worker, { key, record }: TakenTask): Promise<void> {
  const { takenOut } = record.delivery;
  if (!takenOut) return;
  const restored = await rewindCheckpoints(paths, list.cli.env, [takenOut]);
  if (!restored.ok)
    list.cli.stderr.line(['yellow', `note: Task ${record.number} goes on without its edits. ${restored.message}`]);
  record.delivery = NO_DELIVERY;
  list.store.saveTask(key, record);
}

export async function workInTree(worker: Worker, taken: TakenTask, onEnd: RunOptions['onEnd']): Promise<TaskResult> {
  const { list, paths } = worker;
  const { key, record } = taken;
  const runner = list.runnerFor(taken);
  const setup = await runner.engine.setup();
  if (!setup.ok) throw new ListStop(stopFor(setup));
  list.store.write(key + IN_TREE, {});
  await bringBack(worker, taken);
  const resume = resumptionOf(storedSession(paths, record.session), list.cli.flags, ({ effect }) => effect === 'read');
  const result = await list.run(taken, runner, setup.value, { resume, ...(onEnd && { onEnd }) });
  if (result.ok) {
    record.state = 'finished';
    list.store.saveTask(key, record);
    list.store.remove(key + IN_TREE);
  } else if (result.verdict !== null) await takeOut(worker, key, record);
  return Object.assign(result, record.delivery);
}
