/** Does one task of a list in a copy, from wherever an earlier command left it. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { bareCommands, findSecrets } from './agent-tools.ts';
import type { TaskRunner } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import type { Cli } from './cli-io.ts';
import { type ListRun, ListStop, type TakenTask } from './cli-list.ts';
import { gateOf } from './command-gate.ts';
import { createLog } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { commitOf, openRepository, type Repository } from './git-run.ts';
import {
  type CopyRequest,
  editedFiles,
  openCopy,
  restamped,
  setupInCopy,
  sinceBase,
  type TaskCopy,
} from './list-copy.ts';
import { SavedEdits } from './list-edits.ts';
import { resumptionOf, storedSession } from './list-resume.ts';
import { type Delivery, redacted } from './list-store.ts';
import type { Resumption } from './run-resume.ts';
import { stopFor } from './run-stop.ts';

/** The user's repository, as it was when the command began. */
export interface Origin {
  live: Setup;
  repository: Repository;
  /** The commit at HEAD. */
  base: string;
}

/** A task whose run has ended, with its copy still there. */
export interface WorkInCopy {
  taken: TakenTask;
  request: CopyRequest;
  root: string;
  edits: SavedEdits;
  /** A delivery may change the verdict. */
  result: TaskResult;
}

/** Puts the work where the user gets it. It may be asked again after a kill. */
export type Deliver = (work: WorkInCopy) => Promise<Result<Partial<Delivery>>>;

export async function openOrigin(cli: Cli): Promise<Result<Origin>> {
  const needsCommit = `--${cli.flags.branch ? 'branch' : 'tasks'} needs a git repository with a commit to start from.`;
  const setup = await loadRunnableSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return setup;
  const live = setup.value;
  const surroundings = { setup: live, log: createLog(), signal: cli.signal };
  const repository = await openRepository(bareCommands(surroundings));
  if (!repository.ok) return fail('setup', `${needsCommit} ${repository.message}`);
  const base = await commitOf(repository.value, 'HEAD');
  if (!base) return fail('setup', `${needsCommit} Commit your files first.`);
  await findSecrets(surroundings);
  return ok({ live, repository: repository.value, base });
}

function resumptionIn(
  copy: TaskCopy,
  { cli }: ListRun,
  { record }: TakenTask,
  live: Setup,
  edits: SavedEdits,
): Resumption {
  const stored = storedSession(live.paths, record.session);
  const earlier = stored && { ...stored, events: restamped(stored.events, copy.scratch) };
  // The new copy has nothing of a call that was under way, but a command or a request may have acted elsewhere.
  const resumption = resumptionOf(
    earlier,
    cli.flags,
    ({ effect, callId }) => effect !== 'exec' && effect !== 'network' && !edits.holdsChangesOf(callId),
  );
  return { ...resumption, edits: { originals: copy.originals, changes: editedFiles(copy) } };
}

/** `--branch` promises that the user's files are never touched. */
async function refuseLeak({ cli }: ListRun, live: Setup, { scratch }: TaskCopy): Promise<void> {
  const [leak] = scratch.leaks;
  if (!leak || !cli.flags.branch) return;
  const { sandbox } = await gateOf(live.policy);
  const risk = 'With no sandbox, a task could change your files. Correct that, or use --sandbox on.';
  if (sandbox === 'off') throw new ListStop({ reason: 'not-set-up', detail: `${leak} ${risk}` });
}

async function resultIn(
  copy: TaskCopy,
  list: ListRun,
  taken: TakenTask,
  runner: TaskRunner,
  live: Setup,
  edits: SavedEdits,
): Promise<TaskResult> {
  const { record, number, task } = taken;
  if (record.state !== 'begun' && record.result) {
    const judged: TaskResult = { ...record.result, number, task, skipped: true };
    list.batch.add(judged);
    return judged;
  }
  await refuseLeak(list, live, copy);
  return list.run(taken, runner, live, {
    resume: record.runs.length > 0 ? resumptionIn(copy, list, taken, live, edits) : undefined,
    adjustSetup: (setup) => setupInCopy(setup, copy.scratch),
    onEvent: (event) => edits.note(copy.scratch.root, event),
  });
}

/** The task stays unfinished, so the same command tries again, with no model. */
function failDelivery({ cli }: ListRun, result: TaskResult, cause: string): void {
  const error = `The work of task ${result.number} is kept, and the same command tries again to hand it over: ${cause}`;
  cli.stderr.line(['red', error]);
  Object.assign(result, { ok: false, failed: true, exitCode: 1, verdict: 'failed', error });
}

export async function workInCopy(
  list: ListRun,
  origin: Origin,
  taken: TakenTask,
  deliver: Deliver,
): Promise<TaskResult> {
  const { cli, store } = list;
  const { key, record } = taken;
  const runner = list.runnerFor(taken);
  let copy: TaskCopy | undefined;
  try {
    const live = await runner.engine.setup();
    if (!live.ok) throw new ListStop(stopFor(live));
    const base = (record.runs.length > 0 && record.delivery.base) || origin.base;
    record.delivery = { ...record.delivery, base };
    const request = { live: live.value, env: cli.env, signal: cli.signal, base };
    // Edits whose record was deleted belong to no base.
    if (record.runs.length === 0) store.remove(`${key}.edits`);
    const edits = new SavedEdits(store, key);
    const opened = await openCopy(request, edits.versions());
    if (!opened.ok) throw new ListStop({ reason: 'not-set-up', detail: `Task ${taken.number}: ${opened.message}` });
    copy = opened.value;

    const result = await resultIn(copy, list, taken, runner, live.value, edits);
    Object.assign(result, record.delivery, { changes: sinceBase(copy, result.changes), finished: false });
    if (cli.signal.aborted) return result;
    const delivered = await deliver({
      taken,
      request: { ...request, live: origin.live },
      root: copy.scratch.root,
      edits,
      result,
    });
    if (cli.signal.aborted) return result;
    if (!delivered.ok) {
      failDelivery(list, result, delivered.message);
      return result;
    }
    record.delivery = { ...record.delivery, ...delivered.value };
    if (record.state === 'judged') record.state = 'finished';
    Object.assign(result, record.delivery, { finished: record.state === 'finished' });
    record.result = redacted(result, live.value.secrets);
    record.number = taken.number;
    store.saveTask(key, record);
    // A patch goes by its task's number, so it may have to be made again for an edited list.
    if (record.state === 'finished' && cli.flags.branch) edits.remove();
    return result;
  } finally {
    copy?.scratch.remove();
    await runner.engine.close();
  }
}
