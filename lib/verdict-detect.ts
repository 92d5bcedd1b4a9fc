/** Works out from the files alone which commands run a project's own tests. */
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { foldersAbove, pathsMatching } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { matchesAny } from './core-glob.ts';
import { quote } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { TEST_SUPPORTS } from './eco-patterns.ts';
import type { Folder, SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';
import { walkTree } from './workspace-walk.ts';

interface Suite {
  /** Absent for an ecosystem with no sources of its own, which stands in for any language. */
  language: TestSupport | undefined;
  /** Root-relative, with a final slash. Empty for the root. */
  folder: string;
  command: string;
}

const SAMPLES = /(?:^|\/)(?:_*fixtures?_*|testdata|examples?|templates?|vendor|(?:tests?|docs?)(?=\/requirements))\//;

const hasSources = ({ files }: TestSupport): boolean => files.source.length > 0;

function answersFor({ files, suites }: TestSupport, file: string): boolean {
  return matchesAny(basename(file), files.source) || matchesAny(basename(file), suites.alsoCovers);
}

function folderAt(path: string): Folder {
  return {
    path,
    has: (...names) => names.some((name) => existsSync(join(path, name))),
    read: (...names) => names.map((name) => textOf(join(path, name))).join('\n'),
  };
}

/** `files` are relative to `cwd`. */
function placeAt(cwd: string, files: readonly string[], policy: CommandPolicy): SuitePlace {
  return {
    ...folderAt(cwd),
    root: policy.paths.root,
    upwards: foldersAbove({ policy, cwd }).map(folderAt),
    filesMatching: (pattern) => files.filter((file) => pattern.test(file)),
    env: () => commandEnv(policy, cwd),
    locate: (program) => locateProgram(program, commandEnv(policy, cwd)),
    glob: pathsMatching,
  };
}

function suitesOf(support: TestSupport, allFiles: readonly string[], policy: CommandPolicy): Suite[] {
  const markers = support.suites.markers ?? support.files.manifest;
  const packages = allFiles
    .filter((file) => matchesAny(basename(file), markers))
    .map((file) => file.replace(/[^/]+$/, ''));
  const filesIn = (folder: string): string[] => {
    // A root that is no package itself has only the files that no package has.
    if (!packages.includes(folder)) return allFiles.filter((file) => !packages.some((each) => file.startsWith(each)));
    return allFiles.filter((file) => file.startsWith(folder)).map((file) => file.slice(folder.length));
  };
  const language = hasSources(support) ? support : undefined;
  return [...new Set(['', ...packages])].flatMap((folder) => {
    const commands = support.suites.find(placeAt(resolve(policy.paths.root, folder), filesIn(folder), policy));
    const enter = folder && `cd ${quote(folder.slice(0, -1).replace(/^-/, './-'))} && `;
    return [...new Set(commands)].map((command) => ({ language, folder, command: enter + command }));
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
export function detectTestCommands(policy: CommandPolicy, changed: readonly string[]): string[] {
  const allFiles = walkTree(policy.paths.root).files.filter((file) => !SAMPLES.test(file));
  const supports = TEST_SUPPORTS.toSorted((a, b) => Number(hasSources(a)) - Number(hasSources(b)));
  const suites = supports.flatMap((support) => suitesOf(support, allFiles, policy));
  const whole = suites.filter((suite) => !suites.some((outer) => covers(outer, suite)));
  const chosen = changed
    .filter((file) => !isProse(file))
    .flatMap((file) => {
      const isKnown = supports.some((support) => answersFor(support, file));
      const own = suites.filter(({ language }) => (language ? answersFor(language, file) : isKnown));
      // Tests in one language may well run code in another.
      return nearestSuites(file, own) ?? nearestSuites(file, suites) ?? whole;
    });
  return [...new Set((chosen.length > 0 ? chosen : whole).map(({ command }) => command))];
}
