/** Finds on disk what a list such as `denyPaths` names, ignored files included. */

import { basename, isAbsolute, join, parse, resolve } from 'node:path';
import { pathMatcher } from './core-glob.ts';
import { isCredentialFile } from './eco-credentials.ts';
import { isBulky } from './eco-generated.ts';
import { namesIn } from './sys-file.ts';
import { expandHome } from './sys-path.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { isPresent, type Paths, realHome } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

/** An ending that stands for all of a folder. */
const WHOLE_FOLDER = /(?:\/\*\*(?:\/\*)?|\/+)$/;
const FROM_FIRST_WILDCARD = /(?:^|\/)[^/]*[*?[{].*/s;

/** Every root-relative path under a folder. A folder of installed packages stands for its contents, as `NAME/`. */
function pathsUnder(root: string, under: string): string[] {
  const tree = walkTree(root, under);
  const ignored = tree.ignored.map((path) => path.replace(/\/$/, ''));
  const searchedFolders = tree.ignored.filter((path) => path.endsWith('/') && !isBulky(basename(path)));
  const inIgnored = searchedFolders.flatMap((path) => walkTree(root, path.slice(0, -1)).files);
  const packages = tree.ignored.filter((path) => path.endsWith('/') && isBulky(basename(path)));
  return [...tree.folders, ...tree.files, ...tree.links, ...ignored, ...inIgnored, ...packages];
}

function withoutNested(paths: ReadonlySet<string>): string[] {
  const isNested = (path: string): boolean =>
    [...withSlashes(path).matchAll(/\//g)].some(({ index }) => paths.has(path.slice(0, index)));
  return [...paths].filter((path) => !isNested(path));
}

/** For a pattern such as `~/notes/*.md`. One such as `/var/*.log` is taken to start at the workspace's root only. */
function matchesElsewhere(pattern: string, fixedPart: string, home: string): string[] {
  if (!/^~(?:\/|$)|^\/[^/]+\/./.test(fixedPart) && parse(fixedPart).root.length < 2) return [];
  const folder = fixedPart.replace(/^~/, () => home);
  const rest = pattern.slice(fixedPart.length);
  const matches = pathMatcher([`.${rest}`], { ignoreCase: true });
  const isOneLevel = !rest.includes('/', 1) && !rest.includes('**');
  const paths = isOneLevel ? namesIn(folder) : pathsUnder(folder, '');
  return paths.filter(matches).map((path) => resolve(folder, path));
}

/** Absolute paths, without those inside another. Installed packages are searched only by a pattern that names their folder. */
export function matchingPaths(root: string, patterns: readonly string[], home: string): string[] {
  const found = new Set<string>();
  const patternsByFolder = new Map<string, string[]>();
  for (const typed of patterns) {
    const pattern = typed.replace(WHOLE_FOLDER, '').replace(/^\.\//, '');
    const fixedPart = pattern.replace(FROM_FIRST_WILDCARD, '');
    const isLiteral = fixedPart === pattern;
    if (isLiteral) {
      // A leading slash means the workspace's root, as in .gitignore, or else the machine's.
      for (const path of [join(root, pattern), expandHome(pattern, home)])
        if (isAbsolute(path) && isPresent(path)) found.add(path);
      const matchesAtAnyDepth = !typed.replace(/\/+$/, '').includes('/');
      if (!matchesAtAnyDepth) continue;
    }
    if (!isLiteral) for (const path of matchesElsewhere(pattern, fixedPart, home)) found.add(path);
    const under = isLiteral ? '' : fixedPart.replace(/^\//, '');
    const earlier = patternsByFolder.get(under) ?? [];
    patternsByFolder.set(under, [...earlier, typed]);
  }
  for (const [under, group] of patternsByFolder) {
    const matches = pathMatcher(group, { ignoreCase: true });
    for (const path of pathsUnder(root, under)) if (matches(path)) found.add(resolve(root, path));
  }
  return withoutNested(found);
}

/** What another agent's rules keep from the model's own commands, in the workspace or its copy at `at`. */
export function deniedByRules({ root, settings }: Paths, at = root): string[] {
  const denied = matchingPaths(at, settings.borrowed?.denyPaths ?? [], realHome(settings.env ?? {}));
  // Credential files have a guard of their own.
  return denied.filter((path) => !isCredentialFile(basename(path)));
}
