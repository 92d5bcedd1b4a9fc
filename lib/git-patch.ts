/** Writes the changes in a copy of the workspace as a patch on a commit. The repository's index and objects are only read. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ok, type Result } from './core-result.ts';
import type { Repository } from './git-run.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

const PATHS_AT_ONCE = 200;

/** `changed` is from the workspace's root, whose counterpart is `copy`. What git ignores is `leftOut`. */
export async function patchOf(
  { git, ask, gitDir, prefix }: Repository,
  commit: string,
  copy: string,
  changed: readonly string[],
): Promise<Result<{ bytes: Buffer; leftOut: string[] }, 'git'>> {
  const temp = makeTemp('patch');
  try {
    const [objects, output] = [join(temp, 'objects'), join(temp, 'patch')];
    mkdirSync(join(objects, 'info'), { recursive: true });
    writeFileSync(
      join(objects, 'info/alternates'),
      await ask('rev-parse', '--path-format=absolute', '--git-path', 'objects'),
    );
    const env = {
      GIT_DIR: gitDir,
      GIT_WORK_TREE: resolve(copy, prefix.replace(/[^/]+/g, '..')),
      GIT_INDEX_FILE: join(temp, 'index'),
      GIT_OBJECT_DIRECTORY: objects,
    };
    const inCopy = (...args: string[]) => git(['-C', copy, ...args], { env });
    const read = await inCopy('read-tree', commit);
    const listed = read.ok ? await inCopy('ls-files', '-z', '--cached', '--others', '--exclude-standard') : read;
    if (!listed.ok) return listed;
    const visible = new Set(listed.value.split('\0'));
    const kept = changed.filter((path) => visible.has(path));
    for (let at = 0; at < kept.length; at += PATHS_AT_ONCE) {
      const staged = await inCopy(
        'update-index',
        '--add',
        '--remove',
        '--replace',
        '--',
        ...kept.slice(at, at + PATHS_AT_ONCE),
      );
      if (!staged.ok) return staged;
    }
    // Through a file, since a patch holds the files' own bytes, in whatever encoding.
    const written = await inCopy(
      'diff-index',
      '--cached',
      '--binary',
      '--full-index',
      `--output=${output}`,
      commit,
      '--',
    );
    return written.ok
      ? ok({ bytes: readFileSync(output), leftOut: changed.filter((path) => !visible.has(path)) })
      : written;
  } finally {
    removeTemp(temp);
  }
}
