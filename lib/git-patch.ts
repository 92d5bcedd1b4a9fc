/** Writes the changes in a copy of the workspace as a patch on a commit. The repository's index and objects are only read. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { ok, type Result } from './core-result.ts';
import { objectFolder, type Repository, stagePaths } from './git-run.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export interface Patch {
  bytes: Buffer;
  /** The changed paths that git ignores. */
  leftOut: string[];
}

/** Points git at `copy`, with an index and an object folder in `temp`. The repository's objects can still be read. */
async function envForCopy(repo: Repository, copy: string, temp: string): Promise<Env> {
  const objects = join(temp, 'objects');
  mkdirSync(join(objects, 'info'), { recursive: true });
  writeFileSync(join(objects, 'info/alternates'), await objectFolder(repo));
  const upToTop = repo.prefix.replace(/[^/]+/g, '..');
  return {
    GIT_DIR: repo.gitDir,
    GIT_WORK_TREE: resolve(copy, upToTop),
    GIT_INDEX_FILE: join(temp, 'index'),
    GIT_OBJECT_DIRECTORY: objects,
  };
}

/** `copy` is the absolute path of the workspace's copy, and the `changed` paths are relative to it. */
export async function patchOf(
  repo: Repository,
  commit: string,
  copy: string,
  changed: readonly string[],
): Promise<Result<Patch, 'git'>> {
  const temp = makeTemp('patch');
  try {
    const env = await envForCopy(repo, copy, temp);
    const inCopy = (args: readonly string[]): Promise<Result<string, 'git'>> =>
      repo.git(['-C', copy, ...args], { env });
    const read = await inCopy(['read-tree', commit]);
    if (!read.ok) return read;
    const listed = await inCopy(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
    if (!listed.ok) return listed;
    const visible = new Set(listed.value.split('\0'));
    const kept = changed.filter((path) => visible.has(path));
    const staged = await stagePaths(inCopy, kept);
    if (!staged.ok) return staged;
    // Through a file, since a patch holds the files' own bytes, in whatever encoding.
    const file = join(temp, 'patch');
    const written = await inCopy([
      'diff-index',
      '--cached',
      '--binary',
      '--full-index',
      `--output=${file}`,
      commit,
      '--',
    ]);
    if (!written.ok) return written;
    return ok({ bytes: readFileSync(file), leftOut: changed.filter((path) => !visible.has(path)) });
  } finally {
    removeTemp(temp);
  }
}
