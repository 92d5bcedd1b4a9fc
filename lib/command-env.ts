/** The environment that a command gets: no secrets, nothing that waits for a person, the project's virtualenv first. */

import { delimiter, dirname, isAbsolute } from 'node:path';
import { placeOf } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { variablesOfLaterPresets } from './command-presets.ts';
import { COMMAND_SUPPORTS, exactProgram } from './command-table.ts';
import { type Env, isSecretVariable } from './core-env.ts';
import { matchesAny } from './core-glob.ts';
import { commandVariables } from './sys-platform.ts';
import { pathFolders, preferredProgram } from './sys-platform-programs.ts';
import { findProgram } from './sys-which.ts';

const DEFAULT_PATH = '/usr/local/bin:/usr/bin:/bin';
/** Ours, or left by whatever started us. */
const DROPPED = COMMAND_SUPPORTS.flatMap(({ droppedVariables }) => droppedVariables ?? []);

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
};

/** Whether commands get our value of it, or none, whatever the user's is. */
export function isOwnVariable(name: string): boolean {
  return Object.hasOwn(QUIET, name) || ['PATH', 'PWD', 'SSH_AUTH_SOCK'].includes(name) || matchesAny(name, DROPPED);
}

/** The names of the user's secrets that commands do not get. */
export function withheldVariables({ env, passedEnv = [] }: CommandPolicy): string[] {
  return Object.keys(env).filter((name) => isSecretVariable(name, env[name] ?? '') && !passedEnv.includes(name));
}

function gitSettings(policy: CommandPolicy): Env {
  const settings = [{ key: 'core.fsmonitor', value: 'false' }];
  if (!policy.shell && policy.allowed.includes('git')) settings.push({ key: 'core.hooksPath', value: '/dev/null' });
  const env: Record<string, string> = { GIT_CONFIG_COUNT: String(settings.length) };
  for (const [index, { key, value }] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return env;
}

/** `program` is the one that is to start, as the command names it. */
export function commandEnv(policy: CommandPolicy, cwd: string, program = ''): Env {
  const withheld = withheldVariables(policy);
  const inherited = Object.entries(policy.env).filter(
    ([name, value]) => value !== undefined && !matchesAny(name, DROPPED) && !withheld.includes(name),
  );
  const start = { ...placeOf({ policy, cwd }), program, shell: policy.shell, allowed: policy.allowed };
  const additions = COMMAND_SUPPORTS.flatMap((support) => support.environment?.(start) ?? []);
  const inheritedPath = policy.env.PATH ?? DEFAULT_PATH;
  const folders = [
    ...additions.flatMap((addition) => addition.pathFolders ?? []),
    ...pathFolders({ PATH: inheritedPath }),
    dirname(process.execPath),
  ];
  return {
    ...Object.fromEntries(inherited),
    ...commandVariables(),
    ...QUIET,
    ...gitSettings(policy),
    ...Object.fromEntries(additions.flatMap(({ variables }) => Object.entries(variables))),
    ...variablesOfLaterPresets({ policy, cwd }, program),
    PATH: [...new Set(folders)].join(delimiter),
    PWD: cwd,
  };
}

/** The file that starts for this name. */
export function locateProgram(name: string, env: Env): string | undefined {
  if (isAbsolute(name)) return name;
  return preferredProgram(name, exactProgram(name) ?? {}, (each) => findProgram(each, env));
}
