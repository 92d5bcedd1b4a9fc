/** Gathers `denyPaths` and `readOnlyPaths` from every config that speaks of the workspace, and points out their slips. */
import { join, posix } from 'node:path';
import type { PathConfig, Settings } from './agent-settings.ts';
import { EVERYTHING, LIST_SEPARATOR, pathEntries, readingsOf } from './config-paths.ts';
import { pathMatcher } from './core-glob.ts';
import { editDistance, oneLine } from './core-text.ts';
import { namesIn } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { createPaths, isPresent, type Paths, realHome } from './workspace-path.ts';

const KEYS = ['denyPaths', 'readOnlyPaths'] as const;
type Key = (typeof KEYS)[number];
type Source = Pick<PathConfig, 'folder' | 'config'>;

/** Each message continues a sentence about the entry. */
const SLIPS = [
  { pattern: /^\s*$/, message: 'is empty, so it protects nothing' },
  { pattern: /^!/, message: 'starts with !, and a list has no exceptions. Name only what is to be protected' },
  { pattern: /^\^|\.\*\$|\\\.\w+\$$|\w\/\.[*+]$|\|/, message: 'looks like a regular expression. Write a glob' },
  { pattern: /^(?:Read|Edit|Write)\(.*\)$/, message: 'is a rule of another program. Write only the path' },
  { pattern: /\[[^\]]*$|\{[^}]*$/, message: 'has a bracket that is not closed' },
  { pattern: /^(?:\$(?!HOME\/|\{HOME\}\/)\{?[A-Z_]+\}?)\//, message: 'holds a variable, which is not filled in' },
  { pattern: LIST_SEPARATOR, message: 'looks like several paths, and is read as such. Give each its own quotes' },
];
const MIN_NAME_CHARS = 4;

function isSlipOf(typed: string, name: string): boolean {
  const swapped = [...typed].sort().join() === [...name].sort().join();
  const distance = editDistance(typed, name);
  return distance === 1 || (distance === 2 && swapped);
}

/** The path that exists and that `entry` just misses, if the entry itself names nothing in `folder`. */
function nearMiss(entry: string, folder: string): string | undefined {
  let path = '';
  for (const typed of entry.split('/').filter((name) => name !== '' && name !== '.')) {
    if (/[*?{]/.test(typed)) return undefined;
    const lower = typed.toLowerCase();
    const names = namesIn(join(folder, path));
    const same = names.find((name) => name.toLowerCase() === lower);
    if (same !== undefined) path = posix.join(path, same);
    else {
      const near =
        typed.length < MIN_NAME_CHARS ? undefined : names.find((name) => isSlipOf(lower, name.toLowerCase()));
      // `venv` is no slip for `.env`.
      return near && near.startsWith('.') === typed.startsWith('.') ? posix.join(path, near) : undefined;
    }
  }
  return undefined;
}

function slipIn(
  entry: string,
  earlier: readonly string[],
  folder: string,
  list: readonly string[],
): string | undefined {
  if (earlier.includes(entry)) return 'is there twice. Was one meant to be another path?';
  if (entry.trim() && isPresent(join(folder, entry))) return undefined;
  const slip = SLIPS.find(({ pattern }) => pattern.test(entry));
  if (slip) return `${slip.message}.`;
  const near = nearMiss(entry.trim().replaceAll('\\', '/'), folder);
  if (near === undefined || pathMatcher(readingsOf(list), { ignoreCase: true })(near)) return undefined;
  return `does not protect \`${oneLine(near)}\`. Did you mean that?`;
}

function slipsIn({ shown, folder, config }: PathConfig, key: Key): string[] {
  const list = config[key] ?? [];
  return list.flatMap((entry, index) => {
    const slip = slipIn(entry, list.slice(0, index), folder, list);
    return slip ? [`"${oneLine(entry, 80)}" in ${key} of ${shown} ${slip}`] : [];
  });
}

/** Adds to the settings' notices. */
export function guardedPaths(root: string, settings: Settings): Paths {
  const { commandEnv: env, pathConfigs, claudeRules, user, notices } = settings;
  for (const source of pathConfigs) for (const key of KEYS) notices.push(...slipsIn(source, key));
  // The user's entries are written for any project, so they hold from its top as well as from the workspace.
  const top = repositoryRoot(root);
  const fromTop = top && top !== root ? [{ folder: top, config: user }] : [];
  // Claude Code reads a relative rule from where it was started.
  const ofClaude = claudeRules.flatMap((rules) => [rules, { ...rules, folder: root }]);
  const sources: Source[] = [...pathConfigs, ...fromTop, ...ofClaude];
  const home = realHome(env);
  const entriesOf = (key: Key, among = sources): string[] => [
    ...new Set(among.flatMap(({ folder, config }) => pathEntries(config[key] ?? [], root, home, folder))),
  ];
  const forModel = ofClaude.map(({ folder, forModel }) => ({ folder, config: forModel }));
  const borrowed = { denyPaths: entriesOf('denyPaths', forModel), readOnlyPaths: entriesOf('readOnlyPaths', forModel) };
  const denyPaths = entriesOf('denyPaths');
  if (denyPaths.includes(EVERYTHING)) notices.push('The whole workspace lies in denyPaths, so no file can be read.');
  const deniedAbove = sources
    .filter(({ folder, config }) => folder !== root && config.denyPaths?.length)
    .map(({ folder, config }) => ({ folder, entries: readingsOf(config.denyPaths ?? []) }));
  return createPaths(root, { denyPaths, readOnlyPaths: entriesOf('readOnlyPaths'), borrowed, deniedAbove, env });
}
