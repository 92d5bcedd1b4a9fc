/** `acuvo --tasks FILE --shard I/N`: runs a slice of a list, each task in a copy at HEAD, and leaves a patch and a result for each. */

import { accessSync, constants, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import type { ShardFields } from './cli-answers.ts';
import { type Batch, type BatchTask, runBatch, TaskRunner } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { readShard, readTasks } from './config-tasks.ts';
import { createLog, type Log, lastOf, type Stop } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { readBase } from './git-base.ts';
import { patchOf } from './git-patch.ts';
import { commitOf, openRepository, type Repository } from './git-run.ts';
import { stopFor } from './run-stop.ts';
import { ioFailure, textOf, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';
import { copyAside } from './workspace-aside.ts';
import { storeFolder } from './workspace-store.ts';

interface Shard {
  cli: Cli;
  /** The settings of the user's checkout. */
  live: Setup;
  repository: Repository;
  /** The commit that the patches apply to. */
  base: string;
  /** Where results go. */
  folder: string;
  /** In the whole list. */
  taskCount: number;
}

const RESULT_FORMAT = 1;

const fileName = (number: number, ending: 'json' | 'patch'): string => `${String(number).padStart(4, '0')}.${ending}`;

/** The stored result, if it is of this task on this base, and finished. */
function storedResult({ folder, base, live }: Shard, { number, task }: BatchTask): Result<TaskResult | undefined> {
  const file = join(folder, fileName(number, 'json'));
  const stored = parseJson(textOf(file));
  if (!isObject(stored)) return ok(undefined);
  if (Number(stored.v) > RESULT_FORMAT) {
    const formats = `is in format ${stored.v}, and this version reads ${RESULT_FORMAT}`;
    return fail('damaged', `${file} ${formats}. Update Acuvo Code.`);
  }
  const isSame = stored.finished === true && stored.base === base && stored.task === redact(task, live.secrets);
  return ok(isSame ? { ...(stored as unknown as TaskResult), skipped: true } : undefined);
}

/** Another list, or this one on another commit, may have left files under the same number. */
function keepEarlier({ cli, folder }: Shard, number: number): Result<void> {
  const store = join(folder, 'earlier');
  const kept = copyAside(folder, [fileName(number, 'json'), fileName(number, 'patch')], store);
  if (!kept.ok) return fail('damaged', `The earlier result ${number} in ${folder} was not replaced. ${kept.message}`);
  if (kept.value) cli.screen.line(`The earlier result ${number} is now in ${join(store, kept.value)}`);
  return ok(undefined);
}

/** The result is written last, so that one that is there vouches for its patch. */
function storeResult({ folder, live }: Shard, result: TaskResult, patch: Buffer): Result<void> {
  const resultFile = join(folder, fileName(result.number, 'json'));
  const patchFile = join(folder, fileName(result.number, 'patch'));
  const withoutSecrets = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? redact(value, live.secrets) : value;
  try {
    rmSync(resultFile, { force: true });
    rmSync(patchFile, { force: true });
    if (patch.length > 0) writeAtomic(patchFile, patch, { durable: true });
    writeAtomic(resultFile, `${JSON.stringify(result, withoutSecrets, 2)}\n`, { durable: true });
    return ok(undefined);
  } catch (error) {
    return fail('damaged', `The result of task ${result.number} in ${folder} ${ioFailure('written', error).message}.`);
  }
}

/** The copy is thrown away, so the spend is recorded in the checkout. */
function auditInCheckout({ paths, keeps, secrets }: Setup, log: Log): void {
  if (!keeps.audit) return;
  log.record(({ type }) => {
    if (type === 'model') keepAudit(paths, log, lastOf(log.events, 'run')?.id ?? '', secrets);
  });
}

function setupInCopy(live: Setup, { policy, doubts }: Scratch): Setup {
  const keeps = { session: false, audit: false, checkpoint: false };
  return { ...live, paths: policy.paths, policy, keeps, notices: [...live.notices, ...doubts] };
}

async function copyAtBase({ cli, base }: Shard, runner: TaskRunner): Promise<Result<Scratch>> {
  const setup = await runner.engine.setup();
  if (!setup.ok) return setup;
  const clean = await readBase(setup.value.paths.root, cli.env, base);
  return clean.ok ? makeScratch(setup.value.policy, clean.value.originals, cli.signal) : clean;
}

async function runInCopy(shard: Shard, batch: Batch, given: BatchTask): Promise<Result<'go on' | 'halt'>> {
  const { cli, live, repository, base, taskCount } = shard;
  const runner = new TaskRunner(cli, given);
  const copy = await copyAtBase(shard, runner);
  if (!copy.ok) return fail('setup', copy.message);
  try {
    const result = await batch.run(runner, {
      adjustSetup: (setup) => setupInCopy(setup, copy.value),
      onRun: (log) => auditInCheckout(live, log),
    });
    if (cli.signal.aborted) return ok('halt');
    const changedPaths = result.changes.map(({ path }) => path);
    const patch = await patchOf(repository, base, copy.value.root, changedPaths);
    if (!patch.ok) return fail('damaged', `The patch of task ${given.number} could not be made: ${patch.message}`);
    const { bytes, leftOut } = patch.value;
    const finished = !batch.halts(result);
    const patchName = bytes.length > 0 ? fileName(given.number, 'patch') : null;
    // The batch's own result shows these fields too.
    Object.assign(result, { base, taskCount, patch: patchName, finished, leftOut } satisfies ShardFields);
    const kept = keepEarlier(shard, given.number);
    if (!kept.ok) return kept;
    const stored = storeResult(shard, result, bytes);
    if (!stored.ok) return stored;
    return ok(finished ? 'go on' : 'halt');
  } finally {
    copy.value.remove();
  }
}

async function runAll(shard: Shard, batch: Batch, tasks: readonly BatchTask[]): Promise<Stop | undefined> {
  for (const task of tasks) {
    const earlier = storedResult(shard, task);
    if (!earlier.ok) return stopFor(earlier);
    if (earlier.value) {
      batch.results.push(earlier.value);
      continue;
    }
    const ran = await runInCopy(shard, batch, task);
    if (!ran.ok) return stopFor(ran);
    if (ran.value === 'halt') break;
  }
  return undefined;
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

async function openShard(cli: Cli, taskCount: number): Promise<Result<Shard>> {
  const needsCommit = '--tasks needs a git repository with a commit to make patches on.';
  const setup = await loadRunnableSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return setup;
  const live = setup.value;
  const repository = await openRepository(bareCommands({ setup: live, log: createLog(), signal: cli.signal }));
  if (!repository.ok) return fail('setup', `${needsCommit} ${repository.message}`);
  const base = await commitOf(repository.value, 'HEAD');
  if (!base) return fail('setup', needsCommit);
  const folder = resultsFolder(cli, live);
  if (!folder.ok) return fail('setup', folder.message);
  return ok({ cli, live, repository: repository.value, base, folder: folder.value, taskCount });
}

export async function shardCommand(cli: Cli): Promise<number> {
  const slice = readShard(cli.flags.shard ?? '1/1', cli.env);
  if (!slice.ok) return failEarly(cli, slice);
  const list = readTasks(cli.flags.tasks ?? '', (text) => cli.stderr.line(['yellow', `note: ${text}`]));
  if (!list.ok) return failEarly(cli, list);
  const opened = await openShard(cli, list.value.length);
  if (!opened.ok) return failEarly(cli, opened);
  const shard = opened.value;
  const { index, count } = slice.value;
  const numbered = list.value.map((task, at) => ({ number: at + 1, task }));
  const own = numbered.filter(({ number }) => (number - 1) % count === index - 1);
  const share = `Shard ${index}/${count}: ${own.length} of ${shard.taskCount} tasks`;
  cli.screen.line(`${share}, on ${shard.base.slice(0, 12)}. Results go to ${shard.folder}`);
  const fields = { shard: { index, count, base: shard.base, results: shard.folder } };
  return runBatch(
    cli,
    (batch) => runAll(shard, batch, own),
    () => fields,
  );
}
