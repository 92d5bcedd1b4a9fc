/** `--issue N`: what comes before and after the turn that works on a GitHub issue. It stops at a local branch. */
import type { Setup } from './agent-setup.ts';
import { bareCommands, type Job } from './agent-tools.ts';
import type { Cli } from './cli-io.ts';
import type { CommandSettings } from './command-settings.ts';
import { createLog, type EventOf, lastOf, netChanges, type Stop, since } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import { branch as switchTo } from './git-branch.ts';
import { commit, commitObstacle } from './git-commit.ts';
import { readIssue } from './git-issue.ts';
import { changedFiles, commitOf, currentBranch, openRepository, type Repository } from './git-run.ts';
import { judge } from './verdict-judge.ts';

export interface IssueWork {
  /** Ours and the user's words only: criteria are read from the task. */
  task: string;
  /** Makes the branch, and gives the task with the quoted issue after it. */
  begin(job: Job): Promise<Result<string>>;
  finish(commands: CommandSettings, stop: Stop): Promise<void>;
}

type Issue = EventOf<'issue'>['issue'];

const RECHECK = 'A commit hook changed files after the checks ran. Run `acuvo verify`, then commit.';

const shellWord = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export function branchFor(number: number, title: string): string {
  const plain = title.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const slug = (plain.match(/[a-z\d]+/g) ?? ['issue']).join('-');
  return `fix/${number}-${slug.slice(0, 40).replace(/-$/, '')}`;
}

/** Commits verified work, or says why it did not. */
async function commitWork(repo: Repository, issue: Issue, stop: Stop): Promise<string | undefined> {
  const { log, policy } = repo.settings;
  if (judge([...log.events, { type: 'stop', ...stop }]).verdict !== 'verified') return 'The work is not verified.';
  if ((await currentBranch(repo)) !== issue.branch) return `The run left ${issue.branch}.`;
  const paths = netChanges(log.events).flatMap(({ path }) => (policy.paths.hidden(path) ? [] : [path]));
  if (paths.length === 0) return 'Nothing was changed.';
  const changed = () => (since(log.events, 'findings').some(({ type }) => type === 'change') ? RECHECK : undefined);
  const made = await commit(repo, `Fix #${issue.number}: ${issue.title}`, paths, changed);
  // The model may have made the commit itself.
  return made.ok || made.kind === 'unchanged' ? undefined : made.message;
}

async function finish(commands: CommandSettings, stop: Stop, base: string): Promise<void> {
  const { log } = commands;
  const issue = lastOf(log.events, 'issue')?.issue;
  if (!issue?.branch) return;
  const repo = await openRepository(commands);
  const why = repo.ok ? await commitWork(repo.value, issue, stop) : repo.message;
  const head = repo.ok && !why ? await commitOf(repo.value, 'HEAD') : base;
  if (head === base) return log.add({ type: 'notice', text: `Any changes are left uncommitted. ${why ?? ''}` });
  const [branch, title] = [shellWord(issue.branch), shellWord(`Fix #${issue.number}: ${issue.title}`)];
  const next = [
    `git push -u origin ${branch}`,
    `gh pr create --head ${branch} --title ${title} --body 'Fixes #${issue.number}'`,
  ];
  log.add({ type: 'issue', issue: { ...issue, commit: head, next } });
}

async function prepare(cli: Cli, setup: Setup, number: number, extra = ''): Promise<Result<IssueWork>> {
  const opened = await openRepository(bareCommands({ id: '', task: '', setup, log: createLog(), signal: cli.signal }));
  if (!opened.ok) return opened;
  const repo = opened.value;
  const changed = await changedFiles(repo);
  if (!changed.ok) return changed;
  const isWork = (path: string): boolean => !path.startsWith('.acuvo/') && !setup.paths.hidden(path);
  const dirty = changed.value.map(({ path }) => path).filter(isWork);
  if (dirty.length > 0) return fail('setup', `There are uncommitted changes: ${listed(dirty)}. Commit or stash them.`);
  const obstacle = setup.noCommands ? undefined : await commitObstacle(repo);
  if (obstacle) return fail('setup', obstacle);
  const read = await readIssue(await repo.ask('config', 'remote.origin.url'), number, cli.env, cli.signal);
  if (!read.ok) return read;
  const { report, ...about } = read.value;
  const [branch, base] = [branchFor(number, about.title), await commitOf(repo, 'HEAD')];
  if (await commitOf(repo, `refs/heads/${branch}`))
    return fail('setup', `The branch ${branch} already exists. Switch to it and use --continue, or delete it.`);
  const task = `Investigate and fix the problem reported in issue #${number}.\n\n${extra}`.trim();
  return ok({
    task,
    async begin({ log }) {
      const made = setup.dryRun ? ok(null) : await switchTo(repo, branch);
      if (!made.ok) return fail('setup', made.message);
      log.add({ type: 'issue', issue: { number, ...about, branch: made.value && branch, commit: null, next: [] } });
      log.add({ type: 'notice', text: `#${number} ${about.title} (${made.value ? 'on' : 'would create'} ${branch})` });
      return ok(`${task}\n\n${report}`);
    },
    finish: (commands, stop) => finish(commands, stop, base),
  });
}

/** Checks everything that can be checked before a model is asked, and changes nothing. */
export async function openIssue(...given: Parameters<typeof prepare>): Promise<Result<IssueWork, 'setup'>> {
  const work = await prepare(...given);
  return work.ok ? work : fail('setup', `--issue cannot start. ${work.message}`);
}
