/** Finds the rules that hold only for some files: a package's own, and those with globs. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathMatcher } from './core-glob.ts';
import { memoize } from './core-memo.ts';
import { isBulky } from './eco-generated.ts';
import { type Rule, rulesIn, standingRules } from './prompt-rule-files.ts';
import { within } from './sys-path.ts';
import type { Paths } from './workspace-path.ts';

/** These count only from the workspace up. */
const NOT_READ_IN_PACKAGES = [
  '.claude/skills',
  '.claude/commands',
  '.claude/agents',
  '.claude/settings.json',
  '.agents/skills',
];

/** The root-relative path and the folders that hold it, from the top down. Rules inside an installed package are not read. */
function foldersDownTo(path: string): string[] {
  const names = path.split('/');
  const installed = names.findIndex(isBulky);
  const own = installed < 0 ? names : names.slice(0, installed);
  return own.map((_, at) => own.slice(0, at + 1).join('/'));
}

/** Gives the function that lists the rules for a root-relative path, beyond those in the system prompt. */
export function scopedRules(paths: Paths, notices: string[]): (path: string) => Rule[] {
  const standing = standingRules(paths, []).filter(({ when }) => Array.isArray(when));
  const matcherOf = memoize((globs: string[]) => pathMatcher(globs));

  const rulesOfPackage = memoize((folder: string): Rule[] => {
    const rules = rulesIn(paths, join(paths.root, folder), notices);
    const unread = [
      ...NOT_READ_IN_PACKAGES.map((name) => `${folder}/${name}`).filter((name) => existsSync(join(paths.root, name))),
      ...rules.filter(({ when }) => when === 'asked').map(({ name }) => name),
    ];
    if (unread.length > 0) notices.push(`Not used unless you start in ${folder}: ${unread.join(', ')}.`);
    return rules;
  });

  function applies(rule: Rule, path: string): boolean {
    if (!Array.isArray(rule.when)) return rule.when === 'always';
    const matches = matcherOf(rule.when);
    // A package's globs are written from the package, or from the top.
    return matches(within(rule.folder, join(paths.root, path)) ?? path) || matches(path);
  }

  return (path) => {
    const rules = [...standing, ...foldersDownTo(path).flatMap(rulesOfPackage)].filter((rule) => applies(rule, path));
    // When room is short the first are kept, so one that names this very file leads.
    const byName = rules.filter(({ when }) => Array.isArray(when) && when.includes(path));
    return [...new Set([...byName, ...rules])];
  };
}
