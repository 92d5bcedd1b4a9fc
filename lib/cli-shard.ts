/** `acuvo --tasks FILE --shard I/N`: runs a slice of a list, each task in a copy at HEAD, and leaves a patch and a result for each. */

import { accessSync, constants, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { runBatch } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import { branchCommand } from './cli-branch.ts';
import type { Cli } from './cli-io.ts';
import { ListRun, ListStop, type ListTask, newRecord, stopForError, type TakenTask } from './cli-list.ts';
import { type Deliver, type Origin, openOrigin, workInCopy } from './cli-list-copy.ts';
import { type FixedList, workThroughList } from './cli-list-queue.ts';
import { failEarly } from './cli-result.ts';
import { readShard, readTasks } from './config-tasks.ts';
import { isObject, parseJson } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { patchOf } from './git-patch.ts';
import { digest, keysOf, ListStore, redacted } from './list-store.ts';
import { ioFailure, textOf, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';
import { copyAside } from './workspace-aside.ts';
import { storeFolder } from './workspace-store.ts';

interface Shard extends Origin {
  list: ListRun;
  /** Where results go. */
  folder: string;
  /** In the whole list. */
  taskCount: number;
}

const RESULT_FORMAT = 1;

const fileName = (number: number, ending: 'json' | 'patch'): string => `${String(number).padStart(4, '0')}.${ending}`;
const damaged = (detail: string): ListStop => new ListStop({ reason: 'damaged', detail });

/** The stored result, if it is of this task on this base, and finished. */
function storedResult({ folder, base, live }: Shard, { number, task }: ListTask): TaskResult | undefined {
  const file = join(folder, fileName(number, 'json'));
  const stored = parseJson(textOf(file));
  if (!isObject(stored)) return undefined;
  if (Number(stored.v) > RESULT_FORMAT)
    throw damaged(`${file} is in format ${stored.v}, and this version reads ${RESULT_FORMAT}. Update Acuvo Code.`);
  const isSame = stored.finished === true && stored.base === base && stored.task === redact(task, live.secrets);
  const patchFile = stored.patch ? join(folder, fileName(number, 'patch')) : null;
  return isSame ? { ...(stored as unknown as TaskResult), patchFile } : undefined;
}

/** A result may be there with no record that says so, as when another clone made it. `acuvo status` reads only records. */
function finishedResult(shard: Shard, task: ListTask): TaskResult | undefined {
  const { store } = shard.list;
  const result = storedResult(shard, task);
  if (!result) return undefined;
  const record = store.task(task.key) ?? newRecord(task.number, undefined);
  const delivery = { ...record.delivery, base: shard.base, patchFile: result.patchFile ?? null };
  if (record.state !== 'finished') store.saveTask(task.key, { ...record, state: 'finished', result, delivery });
  return result;
}

/** Another list, or this one on another commit, may have left files under the same number. */
function keepEarlier({ list, folder }: Shard, number: number): void {
  const store = join(folder, 'earlier');
  const kept = copyAside(folder, [fileName(number, 'json'), fileName(number, 'patch')], store);
  if (!kept.ok) throw damaged(`The earlier result ${number} in ${folder} was not replaced. ${kept.message}`);
  if (kept.value) list.cli.screen.line(`The earlier result ${number} is now in ${join(store, kept.value)}`);
}

/** The result is written last, so that one that is there vouches for its patch. */
function storeResult({ folder, live }: Shard, result: TaskResult, patch: Buffer): void {
  const resultFile = join(folder, fileName(result.number, 'json'));
  const patchFile = join(folder, fileName(result.number, 'patch'));
  try {
    rmSync(resultFile, { force: true });
    rmSync(patchFile, { force: true });
    if (patch.length > 0) writeAtomic(patchFile, patch, { durable: true });
    const { skipped: _skipped, patchFile: _onThisMachine, ...stored } = result;
    writeAtomic(resultFile, `${JSON.stringify(redacted(stored, live.secrets), null, 2)}\n`, { durable: true });
  } catch (error) {
    throw damaged(`The result of task ${result.number} in ${folder} ${ioFailure('written', error).message}.`);
  }
}

function toPatch(shard: Shard): Deliver {
  const { repository, base, taskCount, folder } = shard;
  return async ({ taken, root, result }) => {
    const patch = await patchOf(repository, { base, root, changed: result.changes.map(({ path }) => path) });
    if (!patch.ok) return patch;
    const { bytes, leftOut } = patch.value;
    const name = bytes.length > 0 ? fileName(taken.number, 'patch') : null;
    // The batch's own result shows these fields too.
    Object.assign(result, { taskCount, patch: name, finished: taken.record.state !== 'begun', leftOut });
    keepEarlier(shard, taken.number);
    storeResult(shard, result, bytes);
    return ok({ patchFile: name && join(folder, name), leftOut });
  };
}

/** A finished task gets here if its result was deleted, to have it done anew, or if it has moved in the list. */
function workOn(shard: Shard, taken: TakenTask): Promise<TaskResult> {
  const { list } = shard;
  const wasDeleted = taken.record.state === 'finished' && taken.record.number === taken.number;
  if (wasDeleted) {
    list.store.startOver(taken.key);
    taken.record = newRecord(taken.number, list.cli.flags.holder);
  }
  return workInCopy(list, shard, taken, toPatch(shard));
}

function resultsFolder({ flags }: Cli, { paths }: Setup): Result<string> {
  if (flags.results === undefined) return storeFolder(paths, 'results');
  try {
    makeFolders(flags.results);
    accessSync(flags.results, constants.W_OK);
    return ok(resolve(flags.results));
  } catch (error) {
    return fail('io', `--results ${flags.results} ${ioFailure('written', error).message}.`);
  }
}

export async function shardCommand(cli: Cli): Promise<number> {
  const { tasks: title = '', concurrency: lanes = 1, dir = '' } = cli.flags;
  const slice = readShard(cli.flags.shard ?? '1/1', cli.env);
  if (!slice.ok) return failEarly(cli, slice);
  const texts = readTasks(title, (text) => cli.stderr.line(['yellow', `note: ${text}`]));
  if (!texts.ok) return failEarly(cli, texts);
  const { index, count } = slice.value;
  const isOwn = (number: number): boolean => (number - 1) % count === index - 1;
  const id = relative(dir, title);
  if (cli.flags.branch)
    return branchCommand(
      cli,
      texts.value.map((task) => ({ task })),
      lanes,
      { id, title, isOwn },
    );

  const origin = await openOrigin(cli);
  if (!origin.ok) return failEarly(cli, origin);
  const { live, base } = origin.value;
  const results = resultsFolder(cli, live);
  if (!results.ok) return failEarly(cli, fail('setup', results.message));
  const folder = results.value;
  // A patch is for one commit, so on another its task is a new one.
  const keys = keysOf(texts.value.map((task) => base + task));
  const tasks = texts.value.map((task, at): ListTask => ({ number: at + 1, task, key: keys[at] as string }));
  const own = tasks.filter(({ number }) => isOwn(number));
  cli.screen.line(
    `Shard ${index}/${count}: ${own.length} of ${tasks.length} tasks, on ${base.slice(0, 12)}. Results go to ${folder}`,
  );
  const elsewhere = new Set<ListTask>();

  return runBatch(
    cli,
    async (batch) => {
      try {
        const list = new ListRun(cli, batch, new ListStore(live.paths, digest('patch', id, folder)));
        const shard = { ...origin.value, list, folder, taskCount: tasks.length };
        const fixed: FixedList = {
          title,
          tasks,
          own,
          lanes,
          finishedResult: (task) => finishedResult(shard, task),
          work: (taken) => workOn(shard, taken),
        };
        return await workThroughList(list, fixed, live, elsewhere);
      } catch (error) {
        return stopForError(error);
      }
    },
    () => ({
      shard: { index, count, base, results: folder },
      runningElsewhere: [...elsewhere].map(({ number }) => number),
    }),
  );
}
