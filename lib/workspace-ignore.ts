/** Reads git's ignore files and answers for one entry at a time, as git does. */

import { lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { globToRegExp } from './core-glob.ts';
import { readText, textOf } from './sys-file.ts';
import { ignoresCaseAt } from './sys-spelling.ts';
import { globalIgnoreFiles } from './workspace-ignore-user.ts';

interface Rule {
  negated: boolean;
  foldersOnly: boolean;
  /** Matched against the path from the ignore file's folder, and not against the name alone. */
  anchored: boolean;
  expression: RegExp;
}

/** `true` to ignore, `false` to keep, `undefined` when no rule speaks of the entry. */
type Judge = (name: string, path: string) => boolean | undefined;

/** One ignore file, and the ones it overrides. */
export interface Ignores {
  /** Length of the path that leads to the file's folder. */
  skip: number;
  text: string;
  file: Judge;
  folder: Judge;
  outer: Ignores | undefined;
}

const NAMED_CLASSES: Record<string, string> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  blank: ' \t',
  digit: '0-9',
  lower: 'a-z',
  space: ' \t-\r',
  upper: 'A-Z',
  xdigit: '0-9a-fA-F',
};

function parseRule(line: string, ignoreCase: boolean): Rule[] {
  let end = line.length;
  while (line[end - 1] === ' ' && line[end - 2] !== '\\') end--;
  const negated = line.startsWith('!');
  const foldersOnly = line[end - 1] === '/';
  const glob = line
    .slice(negated ? 1 : 0, foldersOnly ? end - 1 : end)
    .replace(/^\*\*\/(?=[^/]+$)/, '')
    .replace(/\[:([a-z]+):\]/g, (whole, name) => NAMED_CLASSES[name] ?? whole);
  if (!glob || line.startsWith('#')) return [];
  const expression = globToRegExp(glob.replace(/^\//, ''), { braces: false, ignoreCase });
  return [{ negated, foldersOnly, anchored: glob.includes('/'), expression }];
}

/** One pass for many rules. Those like `*.log` become a test of the ending, which needs no backtracking. */
function anyOf(rules: Rule[]): (name: string, path: string) => boolean {
  const star = globToRegExp('*').source.slice(1, -1);
  const names: string[] = [];
  const endings: string[] = [];
  const paths: string[] = [];
  for (const { anchored, expression } of rules) {
    const source = expression.source.slice(1, -1);
    if (anchored) paths.push(source);
    else if (source.startsWith(star)) endings.push(source.slice(star.length));
    else names.push(source);
  }
  const flags = rules[0]?.expression.flags;
  const union = (start: string, sources: string[]) =>
    sources.length > 0 ? new RegExp(`${start}(?:${sources.join('|')})$`, flags) : undefined;
  const byName = union('^', names);
  const byEnding = union('', endings);
  const byPath = union('^', paths);
  return (name, path) => byName?.test(name) || byEnding?.test(name) || byPath?.test(path) || false;
}

function judgeBy(rules: Rule[]): Judge {
  const ignores = anyOf(rules.filter((rule) => !rule.negated));
  const keeps = anyOf(rules.filter((rule) => rule.negated));
  return (name, path) => {
    const kept = keeps(name, path);
    if (!ignores(name, path)) return kept ? false : undefined;
    return !kept || !rules.findLast((rule) => rule.expression.test(rule.anchored ? path : name))?.negated;
  };
}

function withRules(file: string, skip: number, outer: Ignores | undefined): Ignores | undefined {
  const text = textOf(file);
  // On such a disk git sets core.ignoreCase and, on macOS, core.precomposeUnicode.
  const isLoose = ignoresCaseAt(file);
  const rules = (isLoose ? text.normalize() : text).split(/\r?\n/).flatMap((line) => parseRule(line, isLoose));
  if (rules.length === 0) return outer;
  const judgeOf = (some: Rule[]): Judge => {
    const judge = judgeBy(some);
    return isLoose ? (name, path) => judge(name.normalize(), path.normalize()) : judge;
  };
  return { skip, text, file: judgeOf(rules.filter((rule) => !rule.foldersOnly)), folder: judgeOf(rules), outer };
}

/** Adds the .gitignore in `folder`, whose own path is `skip` long. As in git, one that is a link does not count. */
export function withGitignore(folder: string, skip: number, outer: Ignores | undefined): Ignores | undefined {
  const file = join(folder, '.gitignore');
  try {
    return lstatSync(file, { throwIfNoEntry: false })?.isFile() ? withRules(file, skip, outer) : outer;
  } catch {
    return outer;
  }
}

/** In a submodule or a linked worktree, `.git` is a file that says where to look. */
export function worktreeGitFolder(folder: string): string {
  const pointer = readText(join(folder, '.git'));
  return resolve(folder, pointer.ok ? pointer.value.replace(/^gitdir:/, '').trim() : '.git');
}

/** The one that all worktrees share. */
function gitFolderOf(folder: string): string {
  const own = worktreeGitFolder(folder);
  const shared = readText(join(own, 'commondir'));
  return resolve(own, shared.ok ? shared.value.trim() : '.');
}

/** The rules in info/exclude and, given the user's environment, those of their global ignore file. */
export function repositoryExcludes(folder: string, skip: number, env: Env | undefined): Ignores | undefined {
  const gitFolder = gitFolderOf(folder);
  const globalFiles = env ? globalIgnoreFiles(folder, join(gitFolder, 'config'), env) : [];
  let ignores: Ignores | undefined;
  for (const file of [...globalFiles, join(gitFolder, 'info/exclude')]) ignores = withRules(file, skip, ignores);
  return ignores;
}

export function areSameIgnores(one: Ignores | undefined, other: Ignores | undefined): boolean {
  if (one === other) return true;
  return one?.skip === other?.skip && one?.text === other?.text && areSameIgnores(one?.outer, other?.outer);
}

export function isIgnored(ignores: Ignores | undefined, name: string, path: string, isFolder: boolean): boolean {
  for (let at = ignores; at; at = at.outer) {
    const answer = (isFolder ? at.folder : at.file)(name, at.skip === 0 ? path : path.slice(at.skip));
    if (answer !== undefined) return answer;
  }
  return false;
}
