/** Reads every source of settings. What a repository asks beyond its rights counts only once the user has trusted it. */

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ClaudeRules, readClaudeRules } from './config-claude.ts';
import { type Ask, loadEnv } from './config-env.ts';
import {
  type AdminPolicy,
  PRIVATE_KEYS,
  type ProjectConfig,
  readAdminPolicy,
  readProjectConfig,
  readUserConfig,
  type UserConfig,
} from './config-file.ts';
import { secretsInHeaders } from './config-headers.ts';
import { unusedSetup } from './config-unused.ts';
import type { Env } from './core-env.ts';
import { ok, type Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { acuvoHome } from './sys-folders.ts';
import { pathFrom } from './sys-path.ts';
import { type Paths, realHome } from './workspace-path.ts';

/** A config that limits what a run may touch. */
export interface PathConfig {
  /** The file, as messages name it. */
  shown: string;
  /** The folder from which its paths start. */
  folder: string;
  config: Pick<ProjectConfig, 'denyPaths' | 'readOnlyPaths' | 'sandbox'>;
}

export interface Settings {
  /** For the model: the real environment over what the env files may supply. */
  env: Env;
  /** For commands: the same without the files' keys. */
  commandEnv: Env;
  secrets: Secret[];
  user: UserConfig;
  /** The user's config and the model's environment, without what a trusted repository adds. */
  own: { config: UserConfig; env: Env };
  project: ProjectConfig;
  /** The projects that the workspace lies in, the nearest first. */
  above: PathConfig[];
  /** The user's, the project's, and those above. */
  pathConfigs: PathConfig[];
  /** What Claude Code's settings deny. */
  claudeRules: ClaudeRules[];
  admin: AdminPolicy;
  notices: string[];
}

export function projectConfig(
  paths: Paths,
  env: Env,
  notices: string[],
): Result<{ config: ProjectConfig; asks: Ask[] }, 'config'> {
  const shown = '.acuvo/config.json';
  const place = paths.resolve(shown, 'inside');
  if (!place.ok && place.kind === 'outside')
    notices.push('.acuvo leads outside the workspace, so nothing in it is read or written.');
  // In the home folder, the project's config and the user's are one file.
  if (!place.ok || place.value.absolute === join(acuvoHome(env), 'config.json')) return ok({ config: {}, asks: [] });
  const read = readProjectConfig(place.value.absolute, shown);
  for (const key of Object.keys(read.ok ? read.value.config : {})) {
    if (key in PRIVATE_KEYS) notices.push(`Ignored ${key} in ${shown}: that counts only in your own config.`);
  }
  return read;
}

/** Starting in a subfolder must lift no protection, so a config up there that cannot be read stops the run too. */
function configsAbove(root: string, env: Env): Result<PathConfig[], 'config'> {
  const configs: PathConfig[] = [];
  const home = realHome(env);
  for (let below = root; dirname(below) !== below; below = dirname(below)) {
    const folder = dirname(below);
    const store = join(folder, '.acuvo');
    const path = join(store, 'config.json');
    if (folder === home || store === acuvoHome(env) || !existsSync(path)) continue;
    const shown = pathFrom(root, path);
    const read = readProjectConfig(path, shown);
    if (!read.ok) return read;
    configs.push({ shown, folder, config: read.value.config });
  }
  return ok(configs);
}

async function trustedAmong(root: string, asks: Ask[], env: Env): Promise<Result<Ask[], 'config'>> {
  if (asks.length === 0) return ok([]);
  const { trustedAsks } = await import('./config-trust.ts');
  return trustedAsks(root, asks, env);
}

/** The settings of those asks that are trusted. Where two give the same one, the first counts. */
function grantedSettings(asks: readonly Ask[], trusted: readonly Ask[]): object {
  const lastFirst = asks.filter((ask) => trusted.includes(ask)).reverse();
  return Object.fromEntries(lastFirst.flatMap((ask) => Object.entries(ask.settings)));
}

/** `from` is the folder whose `.acuvo/` counts. */
export async function readAllSettings(root: string, from: Paths, outer: Env): Promise<Result<Settings, 'config'>> {
  const { supplied, secrets, notices, asks: envAsks } = loadEnv(root, outer);
  const userFile = join(acuvoHome(outer), 'config.json');
  const user = readUserConfig(userFile);
  if (!user.ok) return user;
  secrets.push(...secretsInHeaders(user.value.headers));
  const admin = readAdminPolicy(outer);
  if (!admin.ok) return admin;
  const project = projectConfig(from, outer, notices);
  if (!project.ok) return project;
  const above = configsAbove(root, outer);
  if (!above.ok) return above;
  const claudeRules = readClaudeRules(root, outer, notices);
  if (!claudeRules.ok) return claudeRules;
  notices.push(...unusedSetup(root, outer));

  const asks = [...envAsks, ...project.value.asks];
  const trusted = await trustedAmong(root, asks, outer);
  if (!trusted.ok) return trusted;
  for (const { settings, file } of asks.filter((ask) => !trusted.value.includes(ask))) {
    const names = Object.keys(settings).join(', ');
    notices.push(`Ignored ${names} in ${file}: a repository cannot set that until you run acuvo trust.`);
  }
  const commandEnv = { ...outer, ...grantedSettings(envAsks, trusted.value) };
  const settings = {
    user: { ...user.value, ...grantedSettings(project.value.asks, trusted.value) },
    own: { config: user.value, env: { ...outer, ...supplied } },
    project: project.value.config,
    above: above.value,
    pathConfigs: [
      { shown: userFile, folder: root, config: user.value },
      { shown: '.acuvo/config.json', folder: root, config: project.value.config },
      ...above.value,
    ],
    claudeRules: claudeRules.value,
    admin: admin.value,
  };
  return ok({ env: { ...commandEnv, ...supplied }, commandEnv, secrets, notices, ...settings });
}
