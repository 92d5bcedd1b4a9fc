/** Starts git for the git tools. It runs outside the sandbox, so none of the repository's programs may start with it. */

import { normalize } from 'node:path';
import type { CommandSettings } from './command-settings.ts';
import type { Env } from './core-env.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { inBatches } from './git-objects.ts';
import { giveContentsToOwner } from './sys-owner.ts';
import { within } from './sys-path.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

/** Gives what git printed, less the last newline. Past `maxBytes`, git is stopped and that much is returned. */
type Git = (args: readonly string[], options?: { env?: Env; maxBytes?: number }) => Promise<Result<string, 'git'>>;

export interface Repository {
  settings: CommandSettings;
  /** The absolute path of the working tree's top folder. */
  top: string;
  /** The workspace as seen from `top`: empty, or ending in `/`. */
  prefix: string;
  /** The absolute path of `.git`. */
  gitDir: string;
  /** The absolute path of the part of it that all worktrees share. */
  commonDir: string;
  /** The absolute path of the folder with the user's hooks. */
  hooksDir: string;
  /** The filters that are switched off, because the repository's own config defines them. */
  filters: string[];
  /** Runs git in the workspace, with the repository's own programs switched off. */
  git: Git;
  /** Like `git`, for a question whose answer may be nothing: a failure gives the empty string. */
  ask(...args: string[]): Promise<string>;
}

export interface ChangedFile {
  /** Git's two letters: the state in the index, and in the working tree. */
  state: string;
  /** Relative to the workspace. */
  path: string;
}

/** The variables that git inherits. The other `GIT_` variables would point git at another repository, index or program. */
const INHERITED = /^(?!GIT_)|^GIT_(?:AUTHOR_|COMMITTER_|SSH|SSL_|ASKPASS|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM))/;
const SAFE_ENV: Env = {
  GIT_LITERAL_PATHSPECS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  // A partial clone would otherwise start a transport to fetch what it lacks.
  GIT_ALLOW_PROTOCOL: 'none',
  // `--config-env` reads settings from these two. Unlike `-c`, it allows a `=` in the key.
  ACUVO_BLANK: '',
  ACUVO_FILTERS_REQUIRED: 'false',
};

const SAFE_SETTINGS = [
  'core.fsmonitor=false',
  'core.hooksPath=/dev/null',
  'core.quotePath=false',
  'core.splitIndex=false',
  'submodule.recurse=false',
  'color.ui=false',
  'user.useConfigOnly=true',
];
/** The config keys that name a program, as a pattern for `git config`. */
const PROGRAM_KEYS = '^(filter[.].*[.](clean|smudge|process)|gpg[.].*(program|command))$';
/** Git LFS's own commands, which a repository's config may name. */
const LFS_COMMAND = /^git-lfs (?:clean|smudge|filter-process)(?: --skip)?(?: -- %f)?$/;
const MAX_ERROR_CHARS = 2000;

function gitWith(program: string, flags: readonly string[], settings: CommandSettings, cwd: string): Git {
  const { policy, signal, timeoutMs, secrets } = settings;
  const inherited = Object.fromEntries(Object.entries(policy.env).filter(([name]) => INHERITED.test(name)));
  return async (args, { env, maxBytes = Number.POSITIVE_INFINITY } = {}) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let errors = '';
    const child = startProcess({
      argv: [program, '--no-pager', ...flags, ...args],
      cwd,
      env: { ...inherited, ...SAFE_ENV, ...env },
      signal,
      timeoutMs,
      onOutput(chunk, stream) {
        if (stream === 'stderr') errors = clip(errors + chunk, MAX_ERROR_CHARS);
        else if (size > maxBytes) void child.stop();
        else {
          chunks.push(chunk);
          size += chunk.length;
        }
      },
    });
    const { exitCode, ended, error } = await child.done;
    if (exitCode === 0 || size > maxBytes) return ok(Buffer.concat(chunks).toString().replace(/\n$/, ''));
    const cause = ended === 'exited' ? errors.trim() || `exit ${exitCode}` : (error ?? ended);
    return fail('git', `git ${args[0]} failed: ${redact(cause, secrets)}`);
  };
}

/** Stages the paths as they are on the disk. */
export async function stagePaths(git: Git, paths: readonly string[], env: Env = {}): Promise<Result<unknown, 'git'>> {
  for (const batch of inBatches(paths)) {
    const staged = await git(['update-index', '--add', '--remove', '--replace', '--', ...batch], { env });
    if (!staged.ok) return staged;
  }
  return ok(undefined);
}

/** Of what `git config -z --show-scope` listed, the keys by which the repository itself names a program. */
function ownProgramKeys(listing: string): string[] {
  const keys: string[] = [];
  for (const [, scope, key = '', value = ''] of listing.matchAll(/(\w+)\0([^\n\0]*)\n?([^\0]*)\0/g)) {
    const isUsers = scope === 'global' || scope === 'system';
    if (!isUsers && !LFS_COMMAND.test(value)) keys.push(key);
  }
  return keys;
}

/** Opened anew for each action, since a command may have changed the config. `submodule` is the folder of one. */
export async function openRepository(
  settings: CommandSettings,
  submodule?: string,
): Promise<Result<Repository, 'git'>> {
  const { env, paths, folders } = settings.policy;
  const program = findProgram('git', env);
  if (!program) return fail('git', 'git is not installed, or not on PATH.');
  const cwd = submodule ?? paths.root;
  const plain = gitWith(program, [], settings, cwd);
  const [found, programs] = await Promise.all([
    plain([
      'rev-parse',
      '--path-format=absolute',
      '--show-toplevel',
      '--git-dir',
      '--git-common-dir',
      '--git-path',
      'hooks',
    ]),
    plain(['config', '-z', '--show-scope', '--get-regexp', PROGRAM_KEYS]),
  ]);
  if (!found.ok) return found;
  // Git prints `/` on every system.
  const [top = '', gitDir = '', commonDir = '', hooksDir = ''] = found.value.split('\n').map(normalize);
  if (top !== (submodule ?? folders.at(-1)))
    return fail('git', `git would work in ${top}, which is not the repository that this run started in.`);
  if (!submodule) settings.policy.scope.defer(() => giveContentsToOwner(gitDir));
  const keys = programs.ok ? ownProgramKeys(programs.value) : [];
  const filters = [...new Set(keys.flatMap((key) => /^filter\.(.*)\./s.exec(key)?.[1] ?? []))];
  const flags = [
    ...SAFE_SETTINGS.flatMap((setting) => ['-c', setting]),
    ...keys.map((key) => `--config-env=${key}=ACUVO_BLANK`),
    ...filters.map((name) => `--config-env=filter.${name}.required=ACUVO_FILTERS_REQUIRED`),
  ];
  const git = gitWith(program, flags, settings, cwd);
  async function ask(...args: string[]): Promise<string> {
    const answer = await git(args);
    return answer.ok ? answer.value : '';
  }
  const workspace = within(top, cwd);
  const prefix = workspace ? `${workspace}/` : '';
  return ok({ settings, top, prefix, gitDir, commonDir, hooksDir, filters, git, ask });
}

/** Empty on a detached HEAD. */
export function currentBranch({ ask }: Repository): Promise<string> {
  return ask('branch', '--show-current');
}

/** Empty where the ref does not exist, as HEAD does not before the first commit. */
export function commitOf({ ask }: Repository, ref: string): Promise<string> {
  return ask('rev-parse', '-q', '--verify', ref);
}

/** The absolute path of the folder in which the repository keeps its objects. */
export function objectFolder({ ask }: Repository): Promise<string> {
  return ask('rev-parse', '--path-format=absolute', '--git-path', 'objects');
}

/** What differs from HEAD in the workspace. Submodules are not entered, as git would start their programs. */
export async function changedFiles({ git, prefix }: Repository): Promise<Result<ChangedFile[]>> {
  const listing = await git(['status', '--porcelain', '-z', '--no-renames', '-uall', '--ignore-submodules=dirty', '.']);
  if (!listing.ok) return listing;
  // A row is the two letters, a space, and the path from the top of the repository.
  const rows = listing.value.split('\0').slice(0, -1);
  return ok(rows.map((row) => ({ state: row.slice(0, 2), path: row.slice(3 + prefix.length) })));
}
