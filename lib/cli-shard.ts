/** `acuvo --tasks FILE --shard I/N`: runs a slice of a list, each task in a copy at HEAD, and leaves a patch and a result for each. */
import { accessSync, constants, mkdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import { makeScratch } from './checkpoint-scratch.ts';
import { type Batch, runBatch, type TaskResult } from './cli-batch.ts';
import type { Cli } from './cli-io.ts';
import { failEarly, stopFor } from './cli-record.ts';
import { readShard, readTasks } from './config-tasks.ts';
import { createLog, type Log, lastOf } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readBase } from './git-base.ts';
import { patchOf } from './git-patch.ts';
import { commitOf, openRepository, type Repository } from './git-run.ts';
import { ioFailure, textOf, writeAtomic } from './sys-file.ts';
import { storeFolder } from './workspace-store.ts';

interface Shard {
  cli: Cli;
  live: Setup;
  repository: Repository;
  base: string;
  folder: string;
  /** In the whole list. */
  taskCount: number;
}

const nameOf = (number: number): string => String(number).padStart(4, '0');

/** The stored result, if it is of this task on this base. */
function finished({ folder, base, live }: Shard, number: number, task: string): Result<TaskResult | undefined> {
  const file = join(folder, `${nameOf(number)}.json`);
  const stored = parseJson(textOf(file));
  if (!isObject(stored)) return ok(undefined);
  if (Number(stored.v) > 1)
    return fail('damaged', `${file} is in format ${stored.v}, and this version reads 1. Update Acuvo Code.`);
  const same = stored.finished === true && stored.base === base && stored.task === redact(task, live.secrets);
  return ok(same ? { ...(stored as unknown as TaskResult), skipped: true } : undefined);
}

/** The result is written last, so that one that is there vouches for its patch. */
function store(
  { folder, base, taskCount, live }: Shard,
  result: TaskResult,
  bytes: Buffer,
  fields: object,
): Result<void> {
  const name = nameOf(result.number);
  Object.assign(result, { base, taskCount, patch: bytes.length > 0 ? `${name}.patch` : null, ...fields });
  const hide = (_: string, value: unknown): unknown =>
    typeof value === 'string' ? redact(value, live.secrets) : value;
  try {
    for (const ending of ['json', 'patch']) rmSync(join(folder, `${name}.${ending}`), { force: true });
    if (bytes.length > 0) writeAtomic(join(folder, `${name}.patch`), bytes, { durable: true });
    writeAtomic(join(folder, `${name}.json`), `${JSON.stringify(result, hide, 2)}\n`, { durable: true });
    return ok(undefined);
  } catch (error) {
    return fail('damaged', `The result of task ${result.number} in ${folder} ${ioFailure('written', error).message}.`);
  }
}

/** Gives whether the shard may go on. */
async function runTask(shard: Shard, { run, halts }: Batch, number: number, task: string): Promise<Result<boolean>> {
  const { cli, live, repository, base } = shard;
  const clean = await readBase(live.paths.root, cli.env, base);
  const made = clean.ok ? await makeScratch(live.policy, clean.value.originals, cli.signal) : clean;
  if (!made.ok) return fail('setup', made.message);
  const { root, policy, doubts, remove } = made.value;
  const keeps = { session: false, audit: false, checkpoint: false };
  // The copy is thrown away, so the spend is recorded in the checkout.
  const watch = (log: Log): void =>
    log.record(({ type }) => {
      if (type === 'model' && live.keeps.audit)
        keepAudit(live.paths, log, lastOf(log.events, 'run')?.id ?? '', live.secrets);
    });
  try {
    const result = await run({
      number,
      task,
      watch,
      setup: { ...live, paths: policy.paths, policy, keeps, notices: [...live.notices, ...doubts] },
    });
    if (cli.signal.aborted) return ok(false);
    const patch = await patchOf(
      repository,
      base,
      root,
      result.changes.map(({ path }) => path),
    );
    if (!patch.ok) return fail('damaged', `The patch of task ${number} could not be made: ${patch.message}`);
    const stored = store(shard, result, patch.value.bytes, { finished: !halts(result), leftOut: patch.value.leftOut });
    return stored.ok ? ok(!halts(result)) : stored;
  } finally {
    remove();
  }
}

function resultsFolder({ flags }: Cli, { paths }: Setup): Result<string> {
  if (flags.results === undefined) return storeFolder(paths, 'results');
  try {
    mkdirSync(flags.results, { recursive: true });
    accessSync(flags.results, constants.W_OK);
    return ok(resolve(flags.results));
  } catch (error) {
    return fail('io', `--results ${flags.results} ${ioFailure('written', error).message}.`);
  }
}

async function openShard(cli: Cli, taskCount: number): Promise<Result<Shard>> {
  const setup = await loadRunnableSetup(cli.flags, cli.env);
  if (!setup.ok) return setup;
  const live = setup.value;
  const opened = await openRepository(
    bareCommands({ id: '', task: '', setup: live, log: createLog(), signal: cli.signal }),
  );
  const base = opened.ok && (await commitOf(opened.value, 'HEAD'));
  if (!opened.ok || !base)
    return fail(
      'setup',
      `--tasks needs a git repository with a commit to make patches on. ${opened.ok ? '' : opened.message}`.trim(),
    );
  const folder = resultsFolder(cli, live);
  return folder.ok
    ? ok({ cli, live, repository: opened.value, base, folder: folder.value, taskCount })
    : fail('setup', folder.message);
}

export async function shardCommand(cli: Cli, file: string): Promise<number> {
  const [slice, tasks] = [readShard(cli.flags.shard ?? '1/1', cli.env), readTasks(file)];
  if (!slice.ok) return failEarly(cli, slice);
  if (!tasks.ok) return failEarly(cli, tasks);
  const opened = await openShard(cli, tasks.value.length);
  if (!opened.ok) return failEarly(cli, opened);
  const [shard, { index, count }] = [opened.value, slice.value];
  const own = [...tasks.value.entries()].filter(([at]) => at % count === index - 1);
  cli.screen.line(
    `Shard ${index}/${count}: ${own.length} of ${shard.taskCount} tasks, on ${shard.base.slice(0, 12)}. Results go to ${shard.folder}`,
  );
  return runBatch(
    cli,
    async (batch) => {
      for (const [at, task] of own) {
        const earlier = finished(shard, at + 1, task);
        if (!earlier.ok) return stopFor(earlier);
        if (earlier.value) batch.results.push(earlier.value);
        const goOn = earlier.value ? ok(true) : await runTask(shard, batch, at + 1, task);
        if (!goOn.ok) return stopFor(goOn);
        if (!goOn.value) break;
      }
      return undefined;
    },
    () => ({ shard: { index, count, base: shard.base, results: shard.folder } }),
  );
}
