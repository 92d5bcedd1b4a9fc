/** Combines flags, the environment and both config files into the settings of a run. */
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type CommandPolicy, loadCommandPolicy } from './command-policy.ts';
import { loadEnv } from './config-env.ts';
import {
  type ProjectConfig,
  readAcceptance,
  readProjectConfig,
  readUserConfig,
  type UserConfig,
} from './config-file.ts';
import { FLAGS, type Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { ModelSettings } from './model-connect.ts';
import { acuvoHome } from './sys-folders.ts';
import type { Rules } from './verdict-criteria.ts';
import { createPaths, type Paths } from './workspace-path.ts';

export interface Limits {
  maxRounds: number;
  maxTokens: number;
  commandTimeoutMs: number;
  /** The user's own ceiling; without one, the default is scaled to the model. */
  budgetUsd: number | undefined;
  /** The project's ceiling, which holds whatever the default would be. */
  budgetCapUsd: number;
}

export interface Setup {
  paths: Paths;
  policy: CommandPolicy;
  model: ModelSettings;
  limits: Limits;
  rules: Rules;
  secrets: string[];
  dryRun: boolean;
  /** Which records the run leaves. */
  keeps: { session: boolean; audit: boolean; checkpoint: boolean };
  /** Why no command may start, or `undefined` when commands may. */
  noCommands: string | undefined;
  notices: string[];
}

export function openWorkspace(flags: Flags): Result<Paths, 'usage'> {
  const folder = resolve(flags.dir ?? '.');
  try {
    if (statSync(folder).isDirectory()) return ok(createPaths(folder));
  } catch {
    // Reported below, like a path that is not a folder.
  }
  return fail('usage', `--dir ${flags.dir} is not a folder that can be opened.`);
}

function projectConfig(paths: Paths, userPath: string, notices: string[]): Result<ProjectConfig, 'config'> {
  const shown = '.acuvo/config.json';
  const place = paths.resolve(shown, 'inside');
  if (!place.ok && place.kind === 'outside')
    notices.push('.acuvo leads outside the workspace, so nothing in it is read or written.');
  // In the home folder, the project's config and the user's are one file.
  if (!place.ok || place.value.absolute === userPath) return ok({});
  const read = readProjectConfig(place.value.absolute, shown);
  if (!read.ok) return read;
  const { config, ignored } = read.value;
  if (ignored.length > 0)
    notices.push(`Ignored ${ignored.join(', ')} in ${shown}: only flags and ${userPath} may set that.`);
  return ok(config);
}

type LimitFlag = 'max-rounds' | 'max-tokens' | 'timeout' | 'command-timeout';
type LimitKey = 'maxRounds' | 'maxTokens' | 'timeout' | 'commandTimeout';

function limitReader(flags: Flags, user: UserConfig, project: ProjectConfig, notices: string[]) {
  return (flag: LimitFlag, key: LimitKey): number => {
    const own = user[key] ?? FLAGS[flag].default;
    const asked = project[key] ?? own;
    if (asked > own && flags[flag] === undefined) {
      notices.push(`Ignored ${key} in .acuvo/config.json: a project can only lower a limit. Use --${flag} ${asked}.`);
    }
    return flags[flag] ?? Math.min(own, asked);
  };
}

function rulesOf(flags: Flags, project: ProjectConfig, settings: Paths): Result<Rules, 'config'> {
  const shown = '.acuvo/acceptance.json';
  const place = settings.resolve(shown, 'inside');
  const file = place.ok ? readAcceptance(place.value.absolute, shown) : ok([]);
  if (!file.ok) return file;
  const { check = [], finalChecks = [], finalCheckRetries = 2, knownFailures = [] } = project;
  const switches = { allowTestChanges: flags['allow-test-changes'] ?? false, strictTests: flags.strict ?? false };
  return ok({
    check,
    finalChecks,
    finalCheckRetries,
    knownFailures,
    criteria: { flag: flags.check ?? [], file: file.value },
    ...switches,
  });
}

/** `settings` is the folder whose `.acuvo/` counts, when that is not the workspace's own. */
export function loadSetup(flags: Flags, real: Env, settings?: Paths): Result<Setup, 'usage' | 'config'> {
  const opened = openWorkspace(flags);
  if (!opened.ok) return opened;
  const { root } = opened.value;
  const { env, secrets, notices } = loadEnv(root, real);
  const userPath = join(acuvoHome(real), 'config.json');
  const userRead = readUserConfig(userPath);
  if (!userRead.ok) return userRead;
  const projectRead = projectConfig(settings ?? opened.value, userPath, notices);
  if (!projectRead.ok) return projectRead;
  const [user, project] = [userRead.value, projectRead.value];

  const paths = createPaths(root, {
    denyPaths: [...(user.denyPaths ?? []), ...(project.denyPaths ?? [])],
    readOnlyPaths: [...(user.readOnlyPaths ?? []), ...(project.readOnlyPaths ?? [])],
  });
  const policy = loadCommandPolicy(paths, real, flags.shell ?? user.shell ?? false, settings);
  if (!policy.ok) return policy;
  const rules = rulesOf(flags, project, settings ?? paths);
  if (!rules.ok) return rules;

  const limit = limitReader(flags, user, project, notices);
  const limits: Limits = {
    maxRounds: limit('max-rounds', 'maxRounds'),
    maxTokens: limit('max-tokens', 'maxTokens'),
    commandTimeoutMs: limit('command-timeout', 'commandTimeout') * 1000,
    budgetUsd: flags.budget ?? user.budget,
    budgetCapUsd: (flags.budget === undefined ? project.budget : undefined) ?? Number.POSITIVE_INFINITY,
  };
  const model: ModelSettings = {
    env,
    cwd: root,
    flags: { baseUrl: flags['base-url'], provider: flags.local ? 'local' : flags.provider, model: flags.model },
    config: { baseUrl: user.baseUrl, provider: user.provider, model: user.model },
    silenceMs: limit('timeout', 'timeout') * 1000,
  };
  const dryRun = flags['dry-run'] ?? false;
  const noCommands = dryRun
    ? '--dry-run'
    : flags['no-run']
      ? '--no-run'
      : limits.maxRounds === 1
        ? '--max-rounds 1'
        : undefined;
  const keep = (flag: 'no-session' | 'no-audit' | 'no-checkpoint'): boolean => !dryRun && !flags[flag];
  const keeps = { session: keep('no-session'), audit: keep('no-audit'), checkpoint: keep('no-checkpoint') };
  return ok({
    keeps,
    paths,
    policy: policy.value,
    rules: rules.value,
    model,
    limits,
    secrets,
    dryRun,
    noCommands,
    notices,
  });
}
