/** Finds git's global ignore file by reading git's config, since starting git would delay every run. */
import { dirname, join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { expandHome } from './sys-path.ts';

interface Named {
  path: string;
  /** It is named in a file that is included only on some condition. */
  isConditional: boolean;
}

const MAX_INCLUDE_DEPTH = 10;
const SECTION = /^\s*\[\s*([\w.-]+)(?:\s+"(?:\\.|[^"\\])*")?\s*\]/;
const SETTING = /^\s*([\w-]+)\s*=((?:"(?:\\.|[^"\\])*"|\\.|[^"#;\\])*)/;

function namedIn(config: string, home: string, isConditional: boolean, depth: number): Named[] {
  const named: Named[] = [];
  let section = '';
  for (const line of textOf(config).split(/\r?\n/)) {
    section = SECTION.exec(line)?.[1]?.toLowerCase() ?? section;
    const [, key = '', written = ''] = SETTING.exec(line.replace(SECTION, '')) ?? [];
    const value = written.trim().replace(/\\(.)|"/g, '$1');
    const path = expandHome(value, home);
    const setting = `${section}.${key.toLowerCase()}`;
    if (setting === 'core.excludesfile') named.push({ path, isConditional });
    if (/^include(?:if)?\.path$/.test(setting) && depth < MAX_INCLUDE_DEPTH) {
      const included = resolve(dirname(config), path);
      named.push(...namedIn(included, home, isConditional || section === 'includeif', depth + 1));
    }
  }
  return named;
}

/**
 * The files that hold for the repository in `folder`, whose own config is `ownConfig`. Conditions are not judged: a
 * file that is named under one counts as well.
 */
export function globalIgnoreFiles(folder: string, ownConfig: string, env: Env): string[] {
  const home = userHome(env);
  const gitFolder = join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git');
  const users = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [join(gitFolder, 'config'), join(home, '.gitconfig')];
  const configs = [env.GIT_CONFIG_SYSTEM || '/etc/gitconfig', ...users, ownConfig];
  const named = configs.flatMap((config) => namedIn(config, home, false, 0));
  const main = named.findLast(({ isConditional }) => !isConditional)?.path ?? join(gitFolder, 'ignore');
  const conditional = named.filter(({ isConditional }) => isConditional).map(({ path }) => path);
  return [main, ...conditional].map((path) => resolve(folder, path));
}
