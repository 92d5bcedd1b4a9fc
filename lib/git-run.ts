/** Starts git for the git tools. It runs outside the sandbox, so none of the repository's programs may start with it. */
import type { CommandSettings } from './command-settings.ts';
import type { Env } from './core-env.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { within } from './sys-path.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

/** Gives what git printed, less the last newline. Past `maxBytes`, git is stopped and that much is returned. */
type Git = (args: readonly string[], options?: { env?: Env; maxBytes?: number }) => Promise<Result<string, 'git'>>;

export interface Repository {
  settings: CommandSettings;
  top: string;
  /** The workspace as seen from `top`: empty, or ending in `/`. */
  prefix: string;
  gitDir: string;
  hooksDir: string;
  /** The filters that are switched off, because the repository's own config defines them. */
  filters: string[];
  git: Git;
  /** For a question whose answer may be nothing. */
  ask(...args: string[]): Promise<string>;
}

/** The other `GIT_` variables would point git at another repository, index or program. */
const KEPT = /^(?!GIT_)|^GIT_(?:AUTHOR_|COMMITTER_|SSH|SSL_|ASKPASS|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM))/;
const INERT: Env = {
  GIT_LITERAL_PATHSPECS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_TERMINAL_PROMPT: '0',
  // A partial clone would otherwise start a transport to fetch what it lacks.
  GIT_ALLOW_PROTOCOL: 'none',
  ACUVO_BLANK: '',
  ACUVO_FILTERS_REQUIRED: 'false',
};
const SETTINGS = `core.fsmonitor=false core.hooksPath=/dev/null core.quotePath=false core.splitIndex=false
  submodule.recurse=false color.ui=false user.useConfigOnly=true`;
const PROGRAM_KEYS = '^(filter[.].*[.](clean|smudge|process)|gpg[.].*(program|command))$';
const LFS = /^git-lfs (?:clean|smudge|filter-process)(?: --skip)?(?: -- %f)?$/;

function gitWith(program: string, flags: readonly string[], settings: CommandSettings): Git {
  const { policy, signal, timeoutMs, secrets } = settings;
  const inherited = Object.fromEntries(Object.entries(policy.env).filter(([name]) => KEPT.test(name)));
  return async (args, { env, maxBytes = Number.POSITIVE_INFINITY } = {}) => {
    const chunks: Buffer[] = [];
    let [size, errors] = [0, ''];
    const child = startProcess({
      argv: [program, '--no-pager', ...flags, ...args],
      cwd: policy.paths.root,
      env: { ...inherited, ...INERT, ...env },
      signal,
      timeoutMs,
      onOutput(chunk, stream) {
        if (stream === 'stderr') errors = clip(errors + chunk, 2000);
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

/** Opened anew for each action, since a command may have changed the config. */
export async function openRepository(settings: CommandSettings): Promise<Result<Repository, 'git'>> {
  const { env, paths, folders } = settings.policy;
  const program = findProgram('git', env);
  if (!program) return fail('git', 'git is not installed, or not on PATH.');
  const plain = gitWith(program, [], settings);
  const [found, programs] = await Promise.all([
    plain(['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-path', 'hooks']),
    plain(['config', '-z', '--show-scope', '--get-regexp', PROGRAM_KEYS]),
  ]);
  if (!found.ok) return found;
  const [top = '', gitDir = '', hooksDir = ''] = found.value.split('\n');
  if (top !== folders.at(-1))
    return fail('git', `git would work in ${top}, which is not the repository that this run started in.`);
  const rows = programs.ok ? [...programs.value.matchAll(/(\w+)\0([^\n\0]*)\n?([^\0]*)\0/g)] : [];
  const keys = rows.flatMap(([, scope, key = '', value = '']) =>
    scope === 'global' || scope === 'system' || LFS.test(value) ? [] : [key],
  );
  const filters = [...new Set(keys.flatMap((key) => /^filter\.(.*)\./s.exec(key)?.[1] ?? []))];
  const flags = [
    ...SETTINGS.split(/\s+/).flatMap((setting) => ['-c', setting]),
    ...keys.map((key) => `--config-env=${key}=ACUVO_BLANK`),
    ...filters.map((name) => `--config-env=filter.${name}.required=ACUVO_FILTERS_REQUIRED`),
  ];
  const git = gitWith(program, flags, settings);
  const ask = (...args: string[]) => git(args).then((answer) => (answer.ok ? answer.value : ''));
  const prefix = `${within(top, paths.root)}/`.replace(/^\/$/, '');
  return ok({ settings, top, prefix, gitDir, hooksDir, filters, git, ask });
}

/** Empty on a detached HEAD. */
export const currentBranch = ({ ask }: Repository): Promise<string> => ask('branch', '--show-current');

/** Empty where the ref does not exist, as HEAD does not before the first commit. */
export const commitOf = ({ ask }: Repository, ref: string): Promise<string> => ask('rev-parse', '-q', '--verify', ref);

/** What differs from HEAD in the workspace, with git's two-letter states. Submodules are not entered. */
export async function changedFiles({ git, prefix }: Repository): Promise<Result<{ state: string; path: string }[]>> {
  const rows = await git(['status', '--porcelain', '-z', '--no-renames', '-uall', '--ignore-submodules=dirty', '.']);
  if (!rows.ok) return rows;
  const entries = rows.value.split('\0').slice(0, -1);
  return ok(entries.map((row) => ({ state: row.slice(0, 2), path: row.slice(3 + prefix.length) })));
}
