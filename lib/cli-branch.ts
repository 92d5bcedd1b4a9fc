/** `--branch`: each task works in a copy at HEAD, and ends as one commit on a branch of its own. */
import { runBatch } from './cli-batch.ts';
import type { TaskResult } from './cli-batch-result.ts';
import type { Cli } from './cli-io.ts';
import { ListRun, type ListTask, stopForError } from './cli-list.ts';
import { type Deliver, type Origin, openOrigin, type WorkInCopy, workInCopy } from './cli-list-copy.ts';
import { type FixedList, workThroughList } from './cli-list-queue.ts';
import { failEarly } from './cli-result.ts';
import { type GivenTask, unknownCommand } from './cli-task.ts';
import { redact } from './core-redact.ts';
import { ok } from './core-result.ts';
import { listed, plural } from './core-text.ts';
import { changedFiles, currentBranch } from './git-run.ts';
import { branchFor, commitTask, dropBranch, treeOfCopy } from './git-task-branch.ts';
import { objectionTo } from './list-copy.ts';
import { digest, keysOf, ListStore } from './list-store.ts';
import { proofText } from './ui-summary.ts';

/** A list that is kept in a file. */
export interface ListFile {
  /** Tells it from every other list. */
  id: string;
  title: string;
  /** Whether the task with this number is this command's to do. */
  isOwn(number: number): boolean;
}

/** The verdict was reached with files that the commit lacks, so the commit's own are judged again. */
async function judgeWithout(leftOut: readonly string[], { request, edits, result }: WorkInCopy): Promise<void> {
  const committed = new Map([...edits.versions()].filter(([path]) => !leftOut.includes(path)));
  const objection = await objectionTo(request, committed);
  if (!objection) return;
  const detail = `The work does not hold without ${listed(leftOut)}, which cannot be committed. ${objection}`;
  const verification = { ...result.verification, passed: false, reasons: [{ kind: 'left-out', detail }] };
  Object.assign(result, { ok: false, failed: true, exitCode: 1, verdict: 'failed', verification });
}

export function toBranch({ repository, live }: Origin): Deliver {
  return async (work) => {
    const { taken, request, root, edits, result } = work;
    const { base } = request;
    const written = await treeOfCopy(repository, { base, root, changed: [...edits.paths] });
    if (!written.ok) return written;
    // A file that the task made and deleted again is missing from nothing.
    const leftOut = written.value.leftOut.filter((path) => result.changes.some((change) => change.path === path));
    if (leftOut.length > 0 && result.verdict === 'verified') await judgeWithout(leftOut, work);
    const described = {
      number: taken.number,
      task: redact(taken.task, live.secrets),
      verdict: result.verdict,
      proof: redact(proofText(result), live.secrets),
      run: taken.record.runs.at(-1) ?? 'none',
      at: taken.record.at,
    };
    const commit = await commitTask(repository, base, written.value.tree, described);
    if (!commit.ok) return commit;
    // Work that was cut short has a branch too, which this one replaces.
    const earlier = taken.record.delivery;
    if (earlier.branch && earlier.commit && earlier.commit !== commit.value)
      await dropBranch(repository, earlier.branch, earlier.commit);
    const branch = commit.value ? await branchFor(repository, commit.value, described) : ok(null);
    return branch.ok ? ok({ branch: branch.value, commit: commit.value, leftOut }) : branch;
  };
}

export async function announceBase({ screen }: Cli, { repository, base }: Origin): Promise<void> {
  const [branch, changed] = await Promise.all([currentBranch(repository), changedFiles(repository)]);
  screen.line(`New branches start from ${branch || 'the detached HEAD'} at ${base.slice(0, 12)}.`);
  const paths = changed.ok ? changed.value.map(({ path }) => path).filter((path) => !path.startsWith('.acuvo/')) : [];
  if (paths.length > 0) screen.line(['yellow', `note: No task sees what is not committed: ${listed(paths)}.`]);
}

function finishedResult(store: ListStore, { key }: ListTask): TaskResult | undefined {
  const record = store.task(key);
  return record?.state === 'finished' ? (record.result as TaskResult) : undefined;
}

/** Once all are finished, typed tasks are done anew, as any one-shot is. Those of a file are only under `--again`. */
function reopenFinished({ cli, store }: ListRun, tasks: readonly ListTask[], file: ListFile | undefined): void {
  const results = tasks.map((task) => finishedResult(store, task));
  if (results.includes(undefined)) return;
  const notPassed = tasks.filter((_task, at) => !results[at]?.ok);
  if (file && !cli.flags.again) {
    const hint =
      notPassed.length > 0 ? ` --again redoes the ${plural(notPassed.length, 'task')} that did not pass.` : '';
    cli.screen.line(`This list is finished.${hint}`);
    return;
  }
  for (const { key } of file ? notPassed : tasks) store.startOver(key);
}

export async function branchCommand(
  cli: Cli,
  given: readonly GivenTask[],
  lanes: number,
  file?: ListFile,
): Promise<number> {
  const opened = await openOrigin(cli);
  if (!opened.ok) return failEarly(cli, opened);
  const origin = opened.value;
  const mistake = file ? undefined : given.map(({ task }) => unknownCommand(origin.live, task)).find(Boolean);
  if (mistake) return failEarly(cli, mistake);
  await announceBase(cli, origin);
  const keys = keysOf(given.map(({ task, attachments }) => task + (attachments?.piped ?? '')));
  const tasks = given.map((task, at): ListTask => ({ ...task, number: at + 1, key: keys[at] as string }));
  const own = tasks.filter(({ number }) => file?.isOwn(number) ?? true);
  const elsewhere = new Set<ListTask>();

  return runBatch(
    cli,
    async (batch) => {
      try {
        const list = new ListRun(cli, batch, new ListStore(origin.live.paths, digest('branch', file?.id ?? keys)));
        reopenFinished(list, own, file);
        const fixed: FixedList = {
          title: file?.title ?? (tasks.length > 1 ? '--parallel' : '--branch'),
          tasks,
          own,
          lanes,
          finishedResult: (task) => finishedResult(list.store, task),
          work: (taken) => workInCopy(list, origin, taken, toBranch(origin)),
        };
        return await workThroughList(list, fixed, origin.live, elsewhere);
      } catch (error) {
        return stopForError(error);
      }
    },
    () => ({
      runningElsewhere: [...elsewhere].map(({ number }) => number),
      ...(cli.flags.parallel && { collisions: [] }),
    }),
  );
}
