/** `--issue N`: what comes before and after the turn that works on a GitHub issue. It stops at a local branch. */
import type { Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import type { CommandSettings } from './command-settings.ts';
import { createLog, type EventOf, type Log, lastOf, netChanges, type Stop, since } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import { branch as switchBranch } from './git-branch.ts';
import { commit, commitObstacle } from './git-commit.ts';
import { readIssue } from './git-issue.ts';
import { changedFiles, commitOf, currentBranch, openRepository, type Repository } from './git-run.ts';
import { leftAmong } from './git-submodules.ts';
import type { Host } from './run-state.ts';
import { outcomeIfStopped } from './session-outcome.ts';

export interface IssueWork {
  /** Ours and the user's words only: criteria are read from the task. */
  task: string;
  /** Makes the branch, and gives the task with the quoted issue after it. */
  begin(log: Log): Promise<Result<string>>;
  finish(commands: CommandSettings, stop: Stop): Promise<void>;
}

type Issue = EventOf<'issue'>['issue'];

const CHANGED_BY_HOOK = 'A commit hook changed files after the checks ran. Run `acuvo verify`, then commit.';

const shellWord = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
const commitSubject = ({ number, title }: Issue): string => `Fix #${number}: ${title}`;

export function branchFor(number: number, title: string): string {
  const plain = title.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const slug = (plain.match(/[a-z\d]+/g) ?? ['issue']).join('-');
  return `fix/${number}-${slug.slice(0, 40).replace(/-$/, '')}`;
}

/** Commits verified work, or says why it did not. */
async function commitWork(repository: Repository, issue: Issue, stop: Stop): Promise<string | undefined> {
  const { log, policy } = repository.settings;
  if (outcomeIfStopped(log, stop).verdict !== 'verified') return 'The work is not verified.';
  if ((await currentBranch(repository)) !== issue.branch) return `The run left ${issue.branch}.`;
  const paths = netChanges(log.events)
    .map(({ path }) => path)
    .filter((path) => !policy.paths.hidden(path));
  if (paths.length === 0) return 'Nothing was changed.';
  // The rest alone would be a commit that no check has seen.
  const inner = await leftAmong(repository, paths);
  if (inner) return inner;
  const veto = (): string | undefined =>
    since(log.events, 'findings').some(({ type }) => type === 'change') ? CHANGED_BY_HOOK : undefined;
  const made = await commit(repository, commitSubject(issue), paths, veto);
  // The model may have made the commit itself.
  return made.ok || made.kind === 'unchanged' ? undefined : made.message;
}

async function finish(commands: CommandSettings, stop: Stop, base: string, forkOwner?: string): Promise<void> {
  const { log } = commands;
  const issue = lastOf(log.events, 'issue')?.issue;
  if (!issue?.branch) return;
  const repository = await openRepository(commands);
  const whyNot = repository.ok ? await commitWork(repository.value, issue, stop) : repository.message;
  const head = repository.ok && !whyNot ? await commitOf(repository.value, 'HEAD') : base;
  if (head === base) {
    log.add({ type: 'notice', text: `Any changes are left uncommitted. ${whyNot ?? ''}` });
    return;
  }
  const branch = shellWord(issue.branch);
  const source = forkOwner
    ? `--repo ${issue.repository} --head ${shellWord(`${forkOwner}:${issue.branch}`)}`
    : `--head ${branch}`;
  const next = [
    `git push -u origin ${branch}`,
    `gh pr create ${source} --title ${shellWord(commitSubject(issue))} --body 'Fixes #${issue.number}'`,
  ];
  log.add({ type: 'issue', issue: { ...issue, commit: head, next } });
}

/** Why the work could not end in a commit of its own, if it could not. */
async function obstacleIn(repository: Repository, setup: Setup): Promise<string | undefined> {
  const changed = await changedFiles(repository);
  if (!changed.ok) return changed.message;
  const isWork = (path: string): boolean => !path.startsWith('.acuvo/') && !setup.paths.hidden(path);
  const dirty = changed.value.map(({ path }) => path).filter(isWork);
  if (dirty.length > 0) return `There are uncommitted changes: ${listed(dirty)}. Commit or stash them.`;
  return setup.noCommands ? undefined : commitObstacle(repository);
}

const cannotStart = (why: string): Result<never, 'setup'> => fail('setup', `--issue cannot start. ${why}`);

/** Checks everything that can be checked before a model is asked, and changes nothing. */
export async function openIssue(
  { env, signal }: Host,
  setup: Setup,
  number: number,
  userWords: string,
): Promise<Result<IssueWork, 'setup'>> {
  const opened = await openRepository(bareCommands({ setup, log: createLog(), signal }));
  if (!opened.ok) return cannotStart(opened.message);
  const repository = opened.value;
  const obstacle = await obstacleIn(repository, setup);
  if (obstacle) return cannotStart(obstacle);
  const origin = await repository.ask('config', 'remote.origin.url');
  const upstream = await repository.ask('config', 'remote.upstream.url');
  const read = await readIssue({ origin, upstream }, number, env, signal);
  if (!read.ok) return cannotStart(read.message);
  const { report, forkOwner, ...about } = read.value;
  const branch = branchFor(number, about.title);
  const base = await commitOf(repository, 'HEAD');
  if (await commitOf(repository, `refs/heads/${branch}`))
    return cannotStart(`The branch ${branch} already exists. Switch to it and use --continue, or delete it.`);
  const task = `Investigate and fix the problem reported in issue #${number}.\n\n${userWords}`.trim();

  async function begin(log: Log): Promise<Result<string>> {
    const { dryRun } = setup;
    const switched = dryRun ? undefined : await switchBranch(repository, branch);
    if (switched?.ok === false) return fail('setup', switched.message);
    log.add({ type: 'issue', issue: { number, ...about, branch: dryRun ? null : branch, commit: null, next: [] } });
    log.add({
      type: 'notice',
      text: `${forkOwner ? about.repository : ''}#${number} ${about.title} (${dryRun ? 'would create' : 'on'} ${branch})`,
    });
    return ok(`${task}\n\n${report}`);
  }
  return ok({ task, begin, finish: (commands, stop) => finish(commands, stop, base, forkOwner) });
}
