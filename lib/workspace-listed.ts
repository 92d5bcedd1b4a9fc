/** Finds on disk what a list such as `denyPaths` names, ignored files included. */
import { lstatSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { pathMatcher } from './core-glob.ts';
import { walkTree } from './workspace-walk.ts';

const INSTALLED = /(?:^|\/)(?:node_modules|\.?venv|target|__pycache__)\/$/;

const exists = (path: string): boolean => {
  try {
    return lstatSync(path) !== undefined;
  } catch {
    return false;
  }
};

/** Absolute paths, without those inside another. Installed packages are searched only by a pattern that names their folder. */
export function matchingPaths(root: string, patterns: readonly string[], home: string): string[] {
  const found = new Set<string>();
  const searches = new Map<string, string[]>();
  for (const typed of patterns) {
    const pattern = typed.replace(/(?:\/\*\*(?:\/\*)?|\/+)$/, '').replace(/^\.\//, '');
    const fixed = pattern.replace(/(?:^|\/)[^/]*[*?[{].*/s, '');
    if (fixed === pattern) {
      // A leading slash means the workspace's root, as in .gitignore, or else the machine's.
      for (const path of [join(root, pattern), pattern.replace(/^~(?=\/)/, home)])
        if (isAbsolute(path) && exists(path)) found.add(path);
      if (typed.replace(/\/+$/, '').includes('/')) continue;
    }
    const under = fixed === pattern ? '' : fixed.replace(/^\//, '');
    searches.set(under, [...(searches.get(under) ?? []), typed]);
  }
  for (const [under, group] of searches) {
    const matches = pathMatcher(group, { ignoreCase: true });
    const tree = walkTree(root, under);
    const ignored = tree.ignored.map((path) => path.replace(/\/$/, ''));
    const inIgnored = tree.ignored
      .filter((path) => path.endsWith('/') && !INSTALLED.test(path))
      .flatMap((path) => walkTree(root, path.slice(0, -1)).files);
    for (const path of [...tree.folders, ...tree.files, ...tree.links, ...ignored, ...inIgnored])
      if (matches(path)) found.add(join(root, path));
  }
  const hasOuter = (path: string): boolean =>
    [...path.matchAll(/\//g)].some(({ index }) => found.has(path.slice(0, index)));
  return [...found].filter((path) => !hasOuter(path));
}
