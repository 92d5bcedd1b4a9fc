/** The git tools. They take names and paths, never options, so reset, clean, rebase and force cannot be expressed. */
import type { CommandSettings } from './command-settings.ts';
import { isOn } from './core-env.ts';
import { lastOf, wholeSession } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import type { Result } from './core-result.ts';
import { boolean, integer, list, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolGroup, type ToolOutput } from './core-tool.ts';
import type { Repository } from './git-run.ts';
import { repositoryRoot } from './sys-folders.ts';
import { findProgram } from './sys-which.ts';

const MAX_COMMITS = 200;

/** An order such as "and commit it", not a mention such as "the last commit" or "push() is slow". */
const GIT_ORDERS = [
  /\bgit (?:commit|push|branch)\b/, // the command itself
  /(?:^|[.,;:] |\b(?:and|then|please) )(?:commit|push)(?![\w(])/, // a verb that opens a clause
  /\b(?:a|new) (?:\w+ )?(?:branch|commit)\b/, // a thing to be made
];

const GIT_GROUP: ToolGroup = {
  name: 'git',
  about: 'diff, log, commit, branch',
  wanted: new RegExp(GIT_ORDERS.map((order) => order.source).join('|'), 'im'),
};

type Output = Promise<Result<ToolOutput>>;

async function inRepository(settings: CommandSettings, work: (repository: Repository) => Output): Output {
  const { openRepository } = await import('./git-run.ts');
  const repository = await openRepository(settings);
  return repository.ok ? work(repository.value) : repository;
}

function readingTools(settings: CommandSettings): Tool[] {
  const base = { group: GIT_GROUP, effect: 'exec', onlyLooks: true, forHelpers: true } as const;
  return [
    defineTool({
      ...base,
      name: 'git_status',
      description: 'Show the branch and the changed files.',
      fields: {},
      title: () => 'git status',
      async run() {
        const { status } = await import('./git-read.ts');
        return inRepository(settings, status);
      },
    }),
    defineTool({
      ...base,
      name: 'git_diff',
      description: 'Show unstaged changes, or staged ones.',
      fields: { path: optional(text('file')), staged: optional(boolean()) },
      title: ({ path = '' }) => `git diff ${path}`,
      async run({ path, staged }) {
        const { diff } = await import('./git-read.ts');
        return inRepository(settings, (repository) => diff(repository, path, staged));
      },
    }),
    defineTool({
      ...base,
      name: 'git_log',
      description: 'List recent commits.',
      fields: { count: optional(integer(1, MAX_COMMITS)), path: optional(text('file')) },
      title: ({ path = '' }) => `git log ${path}`,
      async run({ count, path }) {
        const { log } = await import('./git-read.ts');
        return inRepository(settings, (repository) => log(repository, count, path));
      },
    }),
  ];
}

type Originals = () => Promise<FileVersions>;

function historyTools(settings: CommandSettings, originals: Originals, { mayPush }: { mayPush: boolean }): Tool[] {
  const base = { group: GIT_GROUP, effect: 'exec', capability: 'git-history' } as const;
  const commitTool = defineTool({
    ...base,
    name: 'git_commit',
    description: 'Commit these files or folders, and nothing else. Also finishes a resolved merge.',
    fields: { message: text(), paths: optional({ ...list(text()), aliases: ['files', 'path'] }) },
    title: ({ message }) => `git commit ${message}`,
    async run({ message, paths = [] }) {
      const { commit } = await import('./git-commit.ts');
      const before = await originals();
      return inRepository(settings, (repository) => commit(repository, message, paths, undefined, before));
    },
  });
  const branchTool = defineTool({
    ...base,
    name: 'git_branch',
    description: 'Switch to a branch, creating it if it is new.',
    fields: { name: text('branch') },
    title: ({ name }) => `git branch ${name}`,
    async run({ name }) {
      const { branch } = await import('./git-branch.ts');
      return inRepository(settings, (repository) => branch(repository, name));
    },
  });
  const pushTool = defineTool({
    ...base,
    name: 'git_push',
    description: 'Push the current branch, unless it is the default or a protected one.',
    fields: {},
    title: () => 'git push',
    async run() {
      const { push } = await import('./git-branch.ts');
      return inRepository(settings, push);
    },
  });
  return mayPush ? [commitTool, branchTool, pushTool] : [commitTool, branchTool];
}

export function gitTools(settings: CommandSettings, offline: boolean, originals: Originals): Tool[] {
  const { paths, env } = settings.policy;
  if (!repositoryRoot(paths.root) || !findProgram('git', env)) return [];
  // Work on an issue follows a stranger's words, so it stops at the local branch.
  const mayPush = isOn(env.ACUVO_ALLOW_PUSH) && !offline && !lastOf(wholeSession(settings.log), 'issue');
  return [...readingTools(settings), ...historyTools(settings, originals, { mayPush })];
}
