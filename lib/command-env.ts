/** The environment that a command gets: no secrets, nothing that waits for a person, the project's virtualenv first. */

import { existsSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { foldersAbove } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { isTuningOption } from './command-rules.ts';
import { type Env, isSecretVariable } from './core-env.ts';
import { namesIn, textOf } from './sys-file.ts';
import { scriptShell, variable } from './sys-platform.ts';
import { findProgram, isExecutable } from './sys-which.ts';

/** Ours, or left by whatever started us. NODE_TEST_CONTEXT makes a nested `node --test` pass whatever happens. */
const INHERITED =
  /^(?:ACUVO_(?!TREE_).*|NODE_(?:OPTIONS|TEST_.*|CHANNEL_.*|UNIQUE_ID|V8_COVERAGE)|GITHUB_(?:STEP_SUMMARY|ENV|PATH|OUTPUT|STATE)|NODE|INIT_CWD|OLDPWD|CDPATH|BASH_ENV|(?:CLICOLOR_FORCE|FORCE_COLOR|COLORTERM)|PYTEST_CURRENT_TEST|PYTHON(?:INSPECT|STARTUP)|MAKE(?:FLAGS|LEVEL)|MFLAGS|GIT_(?:DIR|WORK_TREE|INDEX_FILE|CONFIG_(?:COUNT|PARAMETERS|KEY_.*|VALUE_.*))|npm_(?!config_(?:registry|cache|userconfig|cafile|.*proxy)$).*|NPM_CONFIG_(?:SCRIPT_SHELL|NODE_OPTIONS|WORKSPACES?))$/;

const QUIET: Env = {
  // Most test runners leave watch mode, and stop asking questions, when they see CI.
  CI: 'true',
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
  NO_UPDATE_NOTIFIER: '1',
  npm_config_update_notifier: 'false',
  npm_config_fund: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  PYTHONUNBUFFERED: '1',
  // Bytecode is matched to its source by size and whole seconds, so a quick edit of the same length would go unseen.
  PYTHONDONTWRITEBYTECODE: '1',
  CARGO_TERM_COLOR: 'never',
};

/** These outrank a repository's .npmrc: scripts run in the shell that they were validated for, and nothing is fetched. */
const VALIDATED: Env = {
  npm_config_yes: 'false',
  COREPACK_ENABLE_NETWORK: '0',
};

function gitSettings(policy: CommandPolicy): Env {
  const settings = [['core.fsmonitor', 'false']];
  if (!policy.shell && policy.allowed.includes('git')) settings.push(['core.hooksPath', '/dev/null']);
  const pairs = settings.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(settings.length), ...Object.fromEntries(pairs) };
}

/** The harmless part of a repository's `node-options`. Never empty, because npm passes over an empty variable. */
function npmNodeOptions(folders: readonly string[]): string {
  const settings = folders.map((folder) => /^\s*node-options\s*=(.*)/m.exec(textOf(join(folder, '.npmrc')))?.[1]);
  const options = (settings.find(Boolean) ?? '').split(/[\s"']+/);
  return options.filter(isTuningOption).join(' ') || ' ';
}

const isVirtualenv = (folder: string): boolean => isAbsolute(folder) && existsSync(join(folder, 'pyvenv.cfg'));

/** The virtualenv that a program at this absolute path belongs to. */
export const virtualenvOf = (program: string): string | undefined =>
  basename(dirname(program)) === 'bin' ? [dirname(dirname(program))].find(isVirtualenv) : undefined;

/** What the user has activated outranks the project's own. Conda's `base` is active without anyone choosing it. */
export function activeVirtualenv(policy: CommandPolicy, cwd: string): string | undefined {
  const { VIRTUAL_ENV = '', CONDA_DEFAULT_ENV: conda = 'base' } = policy.env;
  const own = foldersAbove({ policy, cwd }).flatMap((at) => {
    const others = namesIn(at).filter((name) => /env/i.test(name));
    return ['.venv', 'venv', 'env', ...others.sort()].map((name) => join(at, name));
  });
  return [VIRTUAL_ENV, ...(conda === 'base' ? own : [])].find(isVirtualenv);
}

/** A `program` from another virtualenv makes that one the active one. */
export function commandEnv(policy: CommandPolicy, cwd: string, program = ''): Env {
  const kept = Object.entries(policy.env).filter(
    ([name, value]) => value !== undefined && !INHERITED.test(name) && !isSecretVariable(name, value),
  );
  const folders = foldersAbove({ policy, cwd });
  const virtualenv = virtualenvOf(program) ?? activeVirtualenv(policy, cwd);
  const inherited = (variable(policy.env, 'PATH', process.platform) ?? '/usr/local/bin:/usr/bin:/bin')
    .split(delimiter)
    .filter(isAbsolute);
  const path = [...(virtualenv ? [join(virtualenv, 'bin')] : []), ...inherited, dirname(process.execPath)];
  return {
    ...Object.fromEntries(kept),
    ...QUIET,
    ...(policy.shell ? {} : VALIDATED),
    ...gitSettings(policy),
    ...(virtualenv ? { VIRTUAL_ENV: virtualenv, PYTHONHOME: undefined } : {}),
    npm_config_script_shell: scriptShell(policy.env, process.platform, isExecutable),
    npm_config_node_options: npmNodeOptions(folders),
    PATH: [...new Set(path)].join(delimiter),
    PWD: cwd,
  };
}

/** The file that starts for this name. Many machines have only one of `python3` and `python`. */
export function locateProgram(name: string, env: Env): string | undefined {
  if (isAbsolute(name)) return name;
  return findProgram(name, env) ?? (name === 'python3' ? findProgram('python', env) : undefined);
}
