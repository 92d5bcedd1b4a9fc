/** Where a folder sits: its repository, and the user's own settings. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import { textOf } from './sys-file.ts';
import { homeFolder } from './sys-platform.ts';

/** `folder` and its parents up to the repository root, nearest first. Outside a repository, `folder` alone. */
export function foldersUpToRepository(folder: string): string[] {
  const chain: string[] = [];
  for (let at = folder; ; at = dirname(at)) {
    chain.push(at);
    if (existsSync(join(at, '.git'))) return chain;
    if (dirname(at) === at) return [folder];
  }
}

export function userHome(env: Env): string {
  return homeFolder(env);
}

/** The folder that holds the user's config and credentials. It may not exist. */
export function acuvoHome(env: Env): string {
  if (env.ACUVO_HOME) return env.ACUVO_HOME;
  return env.XDG_CONFIG_HOME ? join(env.XDG_CONFIG_HOME, 'acuvo') : join(userHome(env), '.acuvo');
}

export function repositoryRoot(folder: string): string | undefined {
  return foldersUpToRepository(folder).find((each) => existsSync(join(each, '.git')));
}

/** Made by `git worktree add`. A submodule's `.git` is a file too, and leads elsewhere. */
export function isLinkedWorktree(folder: string): boolean {
  const pointer = join(folder, '.git');
  return (
    statSync(pointer, { throwIfNoEntry: false })?.isFile() === true &&
    /\/worktrees\/[^/]+$/.test(readFileSync(pointer, 'utf8').trim())
  );
}

/** Those of `paths` that lie in no other worktree. They and `folders`, which are all that may be one, are relative to `root`. */
export function outsideOtherWorktrees(root: string, folders: readonly string[], paths: readonly string[]): string[] {
  const worktrees = folders.filter((folder) => isLinkedWorktree(join(root, folder)));
  return paths.filter((path) => !worktrees.some((folder) => path.startsWith(`${folder}/`)));
}

/** Root-relative, as `.gitmodules` lists them. */
export function submodulePaths(root: string): string[] {
  return Array.from(textOf(join(root, '.gitmodules')).matchAll(/^\s*path *= *(.+)/gm), ([, path = '']) => path.trim());
}
