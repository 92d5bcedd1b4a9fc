/**
 * A throw-away `.git` for commit hooks in the sandbox, where the real one is read-only. It has the same commits, refs and
 * settings, so a hook can stash and add as it likes. Git is never started on it outside the sandbox.
 */
import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { commandEnv } from './command-env.ts';
import { launch } from './command-launch.ts';
import { ok, type Result } from './core-result.ts';
import { quote } from './core-text.ts';
import { objectFolder, type Repository } from './git-run.ts';
import { uniqueName } from './sys-file.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

export interface StandIn {
  /** What leads a hook's git to it. */
  env: Record<string, string>;
  /** A hook that left a stash may have taken the user's changes out of their files. Saves it, and says so. */
  rescueStash(): Promise<string | undefined>;
}

/** Of the worktree's own folder. */
const COPIED = ['HEAD', 'MERGE_HEAD', 'MERGE_MODE', 'MERGE_MSG', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'];
/** Of the folder that all worktrees share. */
const LINKED = ['info', 'hooks', 'shallow', 'modules'];
const PATHS_AT_ONCE = 500;

async function configOf({ ask, commonDir, gitDir }: Repository): Promise<string> {
  const includes = [join(commonDir, 'config'), join(gitDir, 'config.worktree')];
  return [
    '[include]',
    ...includes.map((path) => `path = ${JSON.stringify(path)}`),
    // Git takes the format from this file alone.
    '[core]\nrepositoryFormatVersion = 1\nbare = false\nsplitIndex = false',
    `[extensions]\nobjectFormat = ${await ask('rev-parse', '--show-object-format')}`,
    '[gc]\nauto = 0\n',
  ].join('\n');
}

async function makeGitFolder(repo: Repository, folder: string): Promise<void> {
  for (const name of ['refs', 'objects/info']) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(join(folder, 'objects/info/alternates'), `${await objectFolder(repo)}\n`);
  writeFileSync(join(folder, 'config'), await configOf(repo));
  const listing = await repo.ask('for-each-ref', '--format=%(objectname) %(refname)');
  const refs = listing.split('\n').filter((row) => row && !row.endsWith(' refs/stash'));
  writeFileSync(join(folder, 'packed-refs'), refs.map((row) => `${row}\n`).join(''));
  for (const name of COPIED) {
    if (existsSync(join(repo.gitDir, name))) copyFileSync(join(repo.gitDir, name), join(folder, name));
  }
  for (const name of LINKED) {
    if (existsSync(join(repo.commonDir, name))) symlinkSync(join(repo.commonDir, name), join(folder, name));
  }
}

/** A `git` that works on the stand-in wherever the real one would work on this repository. lint-staged drops GIT_DIR. */
function gitScript(program: string, { gitDir, top }: Repository, folder: string): string {
  return `#!/bin/sh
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
  for (let from = 0; from < guarded.length; from += PATHS_AT_ONCE) {
    const some = guarded.slice(from, from + PATHS_AT_ONCE);
    const marked = await git(['-C', top, 'update-index', '--skip-worktree', '--', ...some], { env });
    if (!marked.ok) return marked;
  }
  return ok(undefined);
}

/** The stand-in's stashes, as patches. Nothing may stop this early, as it also follows an interrupted hook. */
async function stashedChanges(repo: Repository, env: StandIn['env'], shared: string): Promise<Buffer> {
  const { policy, timeoutMs } = repo.settings;
  const show = 'git stash show --patch --binary --no-ext-diff --no-textconv --no-color --include-untracked';
  const argv = ['/bin/sh', '-c', `for id in $(git stash list --format=%H); do ${show} "$id"; done`];
  const spec = await launch({ argv, cwd: repo.top, env }, policy, [shared]);
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') chunks.push(chunk);
  };
  if (spec.ok) await startProcess({ ...spec.value, timeoutMs, onOutput }).done;
  return Buffer.concat(chunks);
}

/** `shared` is a folder that the hooks may write to, and `index` the one in it that they are given. */
export async function makeStandIn(repo: Repository, shared: string, index: string): Promise<Result<StandIn>> {
  const { policy } = repo.settings;
  const folder = join(shared, 'git');
  const bin = join(shared, 'bin');
  await makeGitFolder(repo, folder);
  mkdirSync(bin);
  writeFileSync(join(bin, 'git'), gitScript(findProgram('git', policy.env) ?? '', repo, folder), { mode: 0o755 });
  const skipped = await skipGuardedFiles(repo, index);
  if (!skipped.ok) return skipped;
  const env = {
    PATH: [bin, commandEnv(policy, repo.top).PATH].join(delimiter),
    // For a hook that starts git by its full path, and then adds a file.
    GIT_OBJECT_DIRECTORY: join(folder, 'objects'),
  };
  async function rescueStash(): Promise<string | undefined> {
    if (!existsSync(join(folder, 'refs/stash'))) return undefined;
    const file = join(repo.gitDir, `acuvo-stash-${uniqueName()}.patch`);
    writeFileSync(file, await stashedChanges(repo, { ...env, GIT_INDEX_FILE: index }, shared), { flag: 'wx' });
    return `A hook left a stash behind, so changes may be missing from the files. It is saved as the patch ${file}.`;
  }
  return ok({ env, rescueStash });
}
