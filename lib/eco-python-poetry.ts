/** Finds the virtualenv that Poetry keeps for a project outside its folder, without starting Poetry. */
import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { namesIn, textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { normalCase, SYSTEM, standardFolders } from './sys-platform.ts';

const ID_CHARS = 8;

/** What Poetry puts between the project's name and Python's version, in the name of a virtualenv. */
export function poetryIdOf(project: string): string {
  // Every run loads this file, and only a Poetry project should pay for node:crypto.
  const { createHash }: typeof import('node:crypto') = createRequire(process.execPath)('node:crypto');
  return createHash('sha256').update(project).digest('base64url').slice(0, ID_CHARS);
}

function poetryFolders(env: Env): { config: string; cache: string } {
  const { config, cacheOf } = standardFolders(env);
  return { config: env.POETRY_CONFIG_DIR || join(config, 'pypoetry'), cache: cacheOf('pypoetry') };
}

/** The string under a dotted key, which may be written out or lie under a table's heading. */
function stringInToml(text: string, key: string): string | undefined {
  let table = '';
  for (const line of text.split('\n').map((each) => each.trim())) {
    const heading = /^\["?([^"\]]+)"?\]/.exec(line)?.[1];
    if (heading) table = `${heading}.`;
    const [, name, , value] = /^([\w.-]+) *= *(["'])(.*?)\2/.exec(line) ?? [];
    if (name && table + name === key) return value;
  }
  return undefined;
}

function virtualenvsFolder(project: string, env: Env): string {
  const { config, cache } = poetryFolders(env);
  const files = [join(project, 'poetry.toml'), join(config, 'config.toml')].map((file) => textOf(file));
  const configured = (key: string): string | undefined => files.map((text) => stringInToml(text, key)).find(Boolean);
  const cacheFolder = env.POETRY_CACHE_DIR || configured('cache-dir') || cache;
  const written = env.POETRY_VIRTUALENVS_PATH || configured('virtualenvs.path') || '{cache-dir}/virtualenvs';
  const filled = written.replace('{cache-dir}', () => cacheFolder).replace('{project-dir}', () => project);
  const expanded = filled.replace(/^~(?=\/)/, () => userHome(env));
  return resolve(project, expanded);
}

function isPoetryProject(folder: string): boolean {
  return existsSync(join(folder, 'poetry.lock')) || /\bpoetry\b/.test(textOf(join(folder, 'pyproject.toml')));
}

/** `project` is a real path. Of several, the one that `poetry env use` chose counts, or else the last installed to. */
export function poetryVirtualenv(project: string, env: Env): string | undefined {
  if (!isPoetryProject(project)) return undefined;
  const folder = virtualenvsFolder(project, env);
  const marker = `-${poetryIdOf(normalCase(project))}-py`;
  const names = namesIn(folder).filter(
    (name) => name.includes(marker) && existsSync(join(folder, name, SYSTEM.virtualenv.programs)),
  );
  const choices = textOf(join(folder, 'envs.toml'));
  const isChosen = (name: string): boolean => {
    const stem = name.slice(0, name.lastIndexOf('-py'));
    return name === `${stem}-py${stringInToml(choices, `${stem}.minor`)}`;
  };
  const installedAt = (name: string): number => statSync(join(folder, name, SYSTEM.virtualenv.programs)).mtimeMs;
  const name = names.find(isChosen) ?? names.sort((a, b) => installedAt(b) - installedAt(a))[0];
  return name && join(folder, name);
}
