/** The git tools. They take names and paths, never options, so reset, clean, rebase and force cannot be expressed. */
import type { CommandSettings } from './command-settings.ts';
import { isOn } from './core-env.ts';
import { lastOf, wholeSession } from './core-event.ts';
import type { Result } from './core-result.ts';
import { boolean, integer, list, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolOutput } from './core-tool.ts';
import type { Repository } from './git-run.ts';
import { repositoryRoot } from './sys-folders.ts';
import { findProgram } from './sys-which.ts';

/** An order such as "and commit it", not a mention such as "the last commit" or "push() is slow". */
const ASKED =
  /\bgit (?:commit|push|branch)\b|(?:^|[.,;:] |\b(?:and|then|please) )(?:commit|push)(?![\w(])|\b(?:a|new) (?:\w+ )?(?:branch|commit)\b/im;

export function gitTools(settings: CommandSettings, offline: boolean): Tool[] {
  const { paths, env } = settings.policy;
  if (!repositoryRoot(paths.root) || !findProgram('git', env)) return [];
  const base = { group: { name: 'git', about: 'diff, log, commit, branch', wanted: ASKED }, effect: 'exec' } as const;
  const open = async (verb: (repo: Repository) => Promise<Result<ToolOutput>>): Promise<Result<ToolOutput>> => {
    const repo = await (await import('./git-run.ts')).openRepository(settings);
    return repo.ok ? verb(repo.value) : repo;
  };
  const push = defineTool({
    ...base,
    name: 'git_push',
    description: 'Push the current branch, unless it is the default or a protected one.',
    fields: {},
    title: () => 'git push',
    run: async () => open((await import('./git-branch.ts')).push),
  });
  return [
    defineTool({
      ...base,
      name: 'git_status',
      description: 'Show the branch and the changed files.',
      fields: {},
      title: () => 'git status',
      run: async () => open((await import('./git-read.ts')).status),
    }),
    defineTool({
      ...base,
      name: 'git_diff',
      description: 'Show unstaged changes, or staged ones.',
      fields: { path: optional(text('file')), staged: optional(boolean()) },
      title: ({ path = '' }) => `git diff ${path}`,
      run: ({ path, staged }) => open(async (repo) => (await import('./git-read.ts')).diff(repo, path, staged)),
    }),
    defineTool({
      ...base,
      name: 'git_log',
      description: 'List recent commits.',
      fields: { count: optional(integer(1, 200)), path: optional(text('file')) },
      title: ({ path = '' }) => `git log ${path}`,
      run: ({ count, path }) => open(async (repo) => (await import('./git-read.ts')).log(repo, count, path)),
    }),
    defineTool({
      ...base,
      name: 'git_commit',
      description: 'Commit these files or folders, and nothing else.',
      fields: { message: text(), paths: list(text()) },
      title: ({ message }) => `git commit ${message}`,
      run: (args) => open(async (repo) => (await import('./git-commit.ts')).commit(repo, args.message, args.paths)),
    }),
    defineTool({
      ...base,
      name: 'git_branch',
      description: 'Switch to a branch, creating it if it is new.',
      fields: { name: text('branch') },
      title: ({ name }) => `git branch ${name}`,
      run: ({ name }) => open(async (repo) => (await import('./git-branch.ts')).branch(repo, name)),
    }),
    // Work on an issue follows a stranger's words, so it stops at the local branch.
    ...(isOn(env.ACUVO_ALLOW_PUSH) && !offline && !lastOf(wholeSession(settings.log), 'issue') ? [push] : []),
  ];
}
