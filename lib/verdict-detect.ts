/** Finds the test commands that answer for some changed files, or for a whole project. */
import { basename, resolve } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import { matchesAny } from './core-glob.ts';
import { isProse } from './eco-files.ts';
import { TEST_SUPPORTS } from './eco-patterns.ts';
import type { TestSupport } from './eco-types-tests.ts';
import { dependentManifests, folderOf, inFolder, ownFiles, placeAt } from './verdict-packages.ts';

interface Suite {
  /** Absent for an ecosystem with no sources of its own, which stands in for any language. */
  language: TestSupport | undefined;
  /** Root-relative, with a final slash. Empty for the root. */
  folder: string;
  command: string;
}

const hasSources = ({ files }: TestSupport): boolean => files.source.length > 0;

function answersFor({ files, suites }: TestSupport, file: string): boolean {
  return matchesAny(basename(file), files.source) || matchesAny(basename(file), suites.alsoCovers);
}

function suitesOf(support: TestSupport, allFiles: readonly string[], policy: CommandPolicy): Suite[] {
  const markers = support.suites.markers ?? support.files.manifest;
  const packages = allFiles.filter((file) => matchesAny(basename(file), markers)).map(folderOf);
  const filesIn = (folder: string): string[] => {
    // A root that is no package itself has only the files that no package has.
    if (!packages.includes(folder)) return allFiles.filter((file) => !packages.some((each) => file.startsWith(each)));
    return allFiles.filter((file) => file.startsWith(folder)).map((file) => file.slice(folder.length));
  };
  const language = hasSources(support) ? support : undefined;
  return [...new Set(['', ...packages])].flatMap((folder) => {
    const commands = support.suites.find(placeAt(resolve(policy.paths.root, folder), filesIn(folder), policy));
    return [...new Set(commands)].map((command) => ({ language, folder, command: inFolder(folder, command) }));
  });
}

/** The deepest of the suites above a file. Those of a language go before those that stand in for any. */
function nearestSuites(file: string, suites: readonly Suite[]): Suite[] | undefined {
  const above = suites.filter(({ folder }) => file.startsWith(folder));
  const deepest = above.filter(({ folder }) => above.every((other) => other.folder.length <= folder.length));
  return [deepest.filter(({ language }) => language), deepest].find((found) => found.length > 0);
}

/** Whether running `outer` makes `inner` needless. */
function covers(outer: Suite, inner: Suite): boolean {
  if (outer.folder === inner.folder) return !inner.language && outer.language !== undefined;
  return inner.folder.startsWith(outer.folder) && (!inner.language || outer.language === inner.language);
}

/** `changed` is root-relative; with nothing in it, the answer is for the project as a whole. */
export function detectTestCommands(
  policy: CommandPolicy,
  changed: readonly string[],
  allFiles = ownFiles(policy.paths.root),
): string[] {
  const { root } = policy.paths;
  const supports = TEST_SUPPORTS.toSorted((a, b) => Number(hasSources(a)) - Number(hasSources(b)));
  const suites = supports.flatMap((support) => suitesOf(support, allFiles, policy));
  const whole = suites.filter((suite) => !suites.some((outer) => covers(outer, suite)));
  const work = changed.filter((file) => !isProse(file));
  const dependents = work.length > 0 ? dependentManifests(root, allFiles, work) : [];
  const chosen = [...work, ...dependents].flatMap((file) => {
    const isKnown = supports.some((support) => answersFor(support, file));
    const own = suites.filter(({ language }) => (language ? answersFor(language, file) : isKnown));
    // Tests in one language may well run code in another.
    return nearestSuites(file, own) ?? nearestSuites(file, suites) ?? whole;
  });
  return [...new Set((chosen.length > 0 ? chosen : whole).map(({ command }) => command))];
}
