/** Stages the changes in a copy of the workspace, in an index of their own. */
import { join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { ok, type Result } from './core-result.ts';
import { type Repository, stagePaths } from './git-run.ts';

export interface ChangedCopy {
  /** The commit that it was made from. */
  base: string;
  /** The absolute path of the workspace's counterpart. */
  root: string;
  /** Relative to `root`. */
  changed: readonly string[];
}

export interface StagedCopy {
  /** Runs git on the copy and that index. */
  git(args: readonly string[]): Promise<Result<string, 'git'>>;
  /** The changed paths that git ignores or that lie in a submodule, and env and credential files. */
  leftOut: string[];
}

/** The index is made in the folder `temp`. */
export async function stageCopy(
  repo: Repository,
  { base, root, changed }: ChangedCopy,
  temp: string,
  more: Env,
): Promise<Result<StagedCopy, 'git'>> {
  const upToTop = repo.prefix.replace(/[^/]+/g, '..');
  const env = {
    GIT_DIR: repo.gitDir,
    GIT_WORK_TREE: resolve(root, upToTop),
    GIT_INDEX_FILE: join(temp, 'index'),
    ...more,
  };
  const git: StagedCopy['git'] = (args) => repo.git(['-C', root, ...args], { env });
  const read = await git(['read-tree', base]);
  if (!read.ok) return read;
  const listed = await git(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  if (!listed.ok) return listed;
  const visible = new Set(listed.value.split('\0'));
  const isKept = (path: string): boolean => visible.has(path) && !repo.settings.policy.paths.hidden(path);
  const staged = await stagePaths(git, changed.filter(isKept));
  if (!staged.ok) return staged;
  return ok({ git, leftOut: changed.filter((path) => !isKept(path)) });
}
