/** Reads every source of settings. What a repository asks beyond its rights counts only once the user has trusted it. */
import { join } from 'node:path';
import { type Ask, loadEnv } from './config-env.ts';
import {
  type AdminPolicy,
  type ProjectConfig,
  readAdminPolicy,
  readProjectConfig,
  readUserConfig,
  type UserConfig,
} from './config-file.ts';
import type { Env } from './core-env.ts';
import { ok, type Result } from './core-result.ts';
import { acuvoHome } from './sys-folders.ts';
import type { Paths } from './workspace-path.ts';

export interface Settings {
  /** For the model: the real environment over what the env files may supply. */
  env: Env;
  /** For commands: the same without the files' keys. */
  real: Env;
  secrets: string[];
  user: UserConfig;
  project: ProjectConfig;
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
  return readProjectConfig(place.value.absolute, shown);
}

/** `from` is the folder whose `.acuvo/` counts. */
export async function readAllSettings(root: string, from: Paths, outer: Env): Promise<Result<Settings, 'config'>> {
  const { supplied, secrets, notices, asks: envAsks } = loadEnv(root, outer);
  const user = readUserConfig(join(acuvoHome(outer), 'config.json'));
  if (!user.ok) return user;
  const admin = readAdminPolicy(outer);
  if (!admin.ok) return admin;
  const project = projectConfig(from, outer, notices);
  if (!project.ok) return project;

  const asks = [...envAsks, ...project.value.asks];
  const trusted = asks.length > 0 ? (await import('./config-trust.ts')).trustedAsks(root, asks, outer) : ok([]);
  if (!trusted.ok) return trusted;
  const granted = (from: Ask[]): object =>
    Object.assign(
      {},
      ...from
        .filter((ask) => trusted.value.some((each) => each === ask))
        .map((ask) => ask.settings)
        .reverse(),
    );
  for (const ask of asks.filter((each) => !trusted.value.some((known) => known === each))) {
    notices.push(
      `Ignored ${Object.keys(ask.settings).join(', ')} in ${ask.file}: a repository cannot set that until you run acuvo trust.`,
    );
  }
  const real = { ...outer, ...granted(envAsks) };
  const settings = {
    user: { ...user.value, ...granted(project.value.asks) },
    project: project.value.config,
    admin: admin.value,
  };
  return ok({ env: { ...real, ...supplied }, real, secrets, notices, ...settings });
}
