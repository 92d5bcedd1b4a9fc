/**
 * A throw-away `.git` for commit hooks in the sandbox, where the real one is read-only. It has the same commits, refs and
 * settings, so a hook can stash and add as it likes. Git is never started on it outside the sandbox.
 */

import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { commandEnv } from './command-env.ts';
import { launch } from './command-launch.ts';
import { ok, type Result } from './core-result.ts';
import { quote } from './core-text.ts';
import type { HookInput } from './git-hooks.ts';
import { inBatches } from './git-objects.ts';
import { objectFolder, type Repository } from './git-run.ts';
import { uniqueName } from './sys-file.ts';
import { SH, SYSTEM } from './sys-platform.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

/** What a hook is started with. */
export type HookLaunch = Required<Pick<HookInput, 'env' | 'writable' | 'overlays'>>;

/** Of the worktree's own folder. */
const COPIED = ['HEAD', 'MERGE_HEAD', 'MERGE_MODE', 'MERGE_MSG', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'];
/** Of the folder that all worktrees share. They are shown in the stand-in, read-only. */
const SHOWN = ['info', 'hooks', 'shallow', 'modules'];
const SETTINGS = ['config', 'config.worktree'];
const REAL_OBJECTS = 'real-objects';

/** For a linked worktree, whose settings lie in another folder and may call the repository bare. */
async function configOf({ ask, commonDir }: Repository): Promise<string> {
  const includes = [join(commonDir, 'config'), 'config.worktree'];
  return [
    '[include]',
    ...includes.map((path) => `path = ${JSON.stringify(path)}`),
    // Git takes the format from this file alone.
    '[core]\nrepositoryFormatVersion = 1\nbare = false',
    `[extensions]\nobjectFormat = ${await ask('rev-parse', '--show-object-format')}`,
    '',
  ].join('\n');
}

/** Gives what has to be shown in it: each name, with the real path. */
async function makeGitFolder(repo: Repository, folder: string): Promise<[string, string][]> {
  const { gitDir, commonDir } = repo;
  for (const name of ['refs', 'objects/info']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'objects/info/alternates'), `../${REAL_OBJECTS}\n`);
  if (gitDir !== commonDir) writeFileSync(join(folder, 'config'), await configOf(repo));
  const listing = await repo.ask('for-each-ref', '--format=%(objectname) %(refname)');
  const refs = listing.split('\n').filter((row) => row && !row.endsWith(' refs/stash'));
  writeFileSync(join(folder, 'packed-refs'), refs.map((row) => `${row}\n`).join(''));
  for (const name of COPIED) {
    if (existsSync(join(gitDir, name))) copyFileSync(join(gitDir, name), join(folder, name));
  }
  const shown = [...SHOWN.map((name) => join(commonDir, name)), ...SETTINGS.map((name) => join(gitDir, name))];
  const present = shown.filter((path) => existsSync(path));
  return [[REAL_OBJECTS, await objectFolder(repo)], ...present.map((path): [string, string] => [basename(path), path])];
}

/** A `git` that works on the stand-in wherever the real one would work on this repository. lint-staged drops GIT_DIR. */
function gitScript(program: string, { gitDir, top }: Repository, folder: string): string {
  return `#!${SH}
git=${quote(program)}
repository_meant() {
  while :; do
    case $1 in
      init | clone | --git-dir* | --work-tree* | --bare) return ;;
      -C) cd "\${2:-.}" && shift 2 || return ;;
      -c) shift 2 ;;
      -*) shift ;;
      *) exec "$git" rev-parse --absolute-git-dir ;;
    esac
  done
}
if [ "$(repository_meant "$@" 2>/dev/null)" = ${quote(gitDir)} ]; then
  export GIT_DIR=${quote(folder)} GIT_WORK_TREE=${quote(top)}
fi
exec "$git" "$@"
`;
}

/** Has git pass over the files that the sandbox hides or keeps read-only, at which a stash or a reset would fail. */
async function skipGuardedFiles({ git, top, prefix, settings }: Repository, index: string): Promise<Result<unknown>> {
  const { paths } = settings.policy;
  const env = { GIT_INDEX_FILE: index };
  await git(['update-index', '-q', '--ignore-submodules', '--refresh'], { env });
  const tracked = await git(['-C', top, 'ls-files', '-z'], { env });
  if (!tracked.ok) return tracked;
  const modified = await git(['-C', top, 'diff-files', '--name-only', '-z', '--ignore-submodules'], { env });
  if (!modified.ok) return modified;
  const isHidden = (path: string): boolean => paths.hidden(path.startsWith(prefix) ? path.slice(prefix.length) : path);
  const isWritable = (path: string): boolean => paths.resolve(join(top, path), 'write', { keepLink: true }).ok;
  const guarded = [
    ...tracked.value.split('\0').slice(0, -1).filter(isHidden),
    ...modified.value.split('\0').filter((path) => path && !isWritable(path)),
  ];
  for (const batch of inBatches(guarded)) {
    const marked = await git(['-C', top, 'update-index', '--skip-worktree', '--', ...batch], { env });
    if (!marked.ok) return marked;
  }
  return ok(undefined);
}

/** macOS's sandbox cannot put one folder in the place of another, so there a `git` on PATH leads to the stand-in. */
function reachedByScript(repo: Repository, folder: string, shown: [string, string][], plain: HookLaunch): HookLaunch {
  const { policy } = repo.settings;
  const bin = join(folder, 'bin');
  for (const [name, path] of shown) symlinkSync(path, join(folder, name));
  mkdirSync(bin);
  writeFileSync(join(bin, 'git'), gitScript(findProgram('git', policy.env) ?? '', repo, folder), { mode: 0o755 });
  const PATH = [bin, commandEnv(policy, repo.top).PATH].join(delimiter);
  // A hook that gets past the script can still add a file.
  const env = { ...plain.env, PATH, GIT_OBJECT_DIRECTORY: join(folder, 'objects') };
  return { ...plain, env, writable: [...plain.writable, folder] };
}

/** `folder` must not be in one that the hooks may write to, or one of them could swap it for a link. */
export async function makeStandIn(repo: Repository, folder: string, plain: HookLaunch): Promise<Result<HookLaunch>> {
  const skipped = await skipGuardedFiles(repo, plain.env.GIT_INDEX_FILE as string);
  if (!skipped.ok) return skipped;
  const shown = await makeGitFolder(repo, folder);
  if (SYSTEM.sandbox === 'seatbelt') return ok(reachedByScript(repo, folder, shown, plain));
  const inside = shown.map(([name, by]) => ({ path: join(repo.gitDir, name), by }));
  return ok({ ...plain, overlays: [{ path: repo.gitDir, by: folder, writable: true }, ...inside] });
}

/**
 * A hook that left a stash may have taken the user's changes out of their files. Saves them as a patch, and says so. It
 * takes no signal, as it also follows a hook that was interrupted.
 */
export async function rescueStash(
  repo: Repository,
  folder: string,
  hookLaunch: HookLaunch,
): Promise<string | undefined> {
  if (!existsSync(join(folder, 'refs/stash'))) return undefined;
  const { policy, timeoutMs } = repo.settings;
  const { env, overlays, writable } = hookLaunch;
  const show = 'git stash show --patch --binary --no-ext-diff --no-textconv --no-color --include-untracked';
  const argv = [SH, '-c', `for id in $(git stash list --format=%H); do ${show} "$id"; done`];
  const spec = await launch({ argv, cwd: repo.top, env, overlays }, policy, writable);
  if (!spec.ok) return spec.message;
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') chunks.push(chunk);
  };
  await startProcess({ ...spec.value, timeoutMs, onOutput }).done;
  const file = join(repo.gitDir, `acuvo-stash-${uniqueName()}.patch`);
  writeFileSync(file, Buffer.concat(chunks), { flag: 'wx' });
  return `A hook left a stash behind, so changes may be missing from the files. It is saved as the patch ${file}.`;
}
