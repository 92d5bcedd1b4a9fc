/** Works out from the files alone which commands run a project's own tests. */
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { foldersAbove, pathsMatching } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { quote } from './core-text.ts';
import { isManifest, isProse, isTestFile } from './eco-files.ts';
import { PACKAGE_SUPPORTS, TEST_SUPPORTS } from './eco-patterns.ts';
import type { Folder, SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';
import { isLinkedWorktree } from './sys-folders.ts';
import { walkTree } from './workspace-walk.ts';

interface Suite {
  /** Absent for an ecosystem with no sources of its own, which stands in for any language. */
  language: TestSupport | undefined;
  /** Root-relative, with a final slash. Empty for the root. */
  folder: string;
  command: string;
}

const SAMPLES = /(?:^|\/)(?:_*fixtures?_*|testdata|examples?|templates?|vendor|(?:tests?|docs?)(?=\/requirements))\//;

/** It lies among examples or test data, and is no part of the project's own packages or tests. */
export const isSample = (path: string): boolean => SAMPLES.test(path);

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

/** `folder` is root-relative. */
export function placeOfFolder(policy: CommandPolicy, folder: string): SuitePlace {
  return placeAt(resolve(policy.paths.root, folder), [], policy);
}

/** `folder` is as in a `Suite`. */
const inFolder = (folder: string, command: string): string =>
  folder ? `cd ${quote(folder.slice(0, -1).replace(/^-/, './-'))} && ${command}` : command;

const folderOf = (file: string): string => file.replace(/[^/]+$/, '');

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

/** Another worktree of the repository, inside this one, is somebody else's work. */
function ownFiles(root: string): string[] {
  const { files, folders } = walkTree(root);
  const worktrees = folders.filter((folder) => isLinkedWorktree(join(root, folder))).map((folder) => `${folder}/`);
  return files.filter((file) => !isSample(file) && !worktrees.some((folder) => file.startsWith(folder)));
}

/** The folder of the nearest package above a file, or else the root. */
function packageAbove(file: string, manifests: readonly string[]): string {
  const above = manifests.map(folderOf).filter((folder) => file.startsWith(folder));
  return above.sort((a, b) => b.length - a.length)[0] ?? '';
}

/** The manifests of the packages that depend on a changed one, however indirectly. A change to tests alone reaches none. */
function dependentManifests(root: string, allFiles: readonly string[], changed: readonly string[]): string[] {
  const manifests = allFiles.filter(isManifest);
  const folders = new Set(changed.filter((file) => !isTestFile(file)).map((file) => packageAbove(file, manifests)));
  const texts = new Map(manifests.map((path) => [path, textOf(join(root, path))]));
  const own = manifests.filter((path) => folders.has(folderOf(path)));
  const reached = new Set(own);
  for (const manifest of reached) {
    const name = PACKAGE_SUPPORTS.map(({ packageName }) => packageName?.exec(texts.get(manifest) ?? '')?.[1]).find(
      Boolean,
    );
    if (!name) continue;
    const dependency = new RegExp(`(?:^\\s*|["']|require |dependencies\\.)${escapeRegExp(name)}(?![\\w/-])`, 'm');
    const isSameKind = (path: string): boolean => basename(path) === basename(manifest);
    for (const [path, text] of texts) if (isSameKind(path) && dependency.test(text)) reached.add(path);
  }
  return [...reached].filter((path) => !own.includes(path));
}

/** The commands of these kinds that the packages of the changed files have. With no file, the root's. */
export function detectPackageChecks(
  policy: CommandPolicy,
  changed: readonly string[],
  kinds: readonly ('typeChecks' | 'builds')[],
): string[] {
  const { root } = policy.paths;
  const allFiles = ownFiles(root);
  const manifests = allFiles.filter(isManifest);
  const checksIn = (folder: string): string[] => {
    const place = placeOfFolder(policy, folder);
    const commands = kinds.flatMap((kind) => PACKAGE_SUPPORTS.flatMap((support) => support[kind]?.(place) ?? []));
    if (commands.length > 0 || !folder) return commands.map((command) => inFolder(folder, command));
    return checksIn(packageAbove(folder.slice(0, -1), manifests));
  };
  const work = changed.filter((file) => !isProse(file));
  const files = work.length > 0 ? [...work, ...dependentManifests(root, allFiles, work)] : [''];
  const folders = new Set(files.map((file) => packageAbove(file, manifests)));
  return [...new Set([...folders].flatMap(checksIn))];
}

/** The commands that would run these files of tests, which the usual suites pass over. */
export function detectCommandsForTests(policy: CommandPolicy, files: readonly string[]): string[] {
  const manifests = ownFiles(policy.paths.root).filter(isManifest);
  return files.flatMap((file) => {
    const folder = packageAbove(file, manifests);
    const place = placeOfFolder(policy, folder);
    const commands = PACKAGE_SUPPORTS.flatMap(
      (support) => support.commandForTest?.(place, file.slice(folder.length)) ?? [],
    );
    return commands.map((command) => inFolder(folder, command));
  });
}

/** `changed` is root-relative; with nothing in it, the answer is for the project as a whole. */
export function detectTestCommands(policy: CommandPolicy, changed: readonly string[]): string[] {
  const { root } = policy.paths;
  const allFiles = ownFiles(root);
  const supports = TEST_SUPPORTS.toSorted((a, b) => Number(hasSources(a)) - Number(hasSources(b)));
  const suites = supports.flatMap((support) => suitesOf(support, allFiles, policy));
  const whole = suites.filter((suite) => !suites.some((outer) => covers(outer, suite)));
  const work = changed.filter((file) => !isProse(file));
  const chosen = [...work, ...dependentManifests(root, allFiles, work)].flatMap((file) => {
    const isKnown = supports.some((support) => answersFor(support, file));
    const own = suites.filter(({ language }) => (language ? answersFor(language, file) : isKnown));
    // Tests in one language may well run code in another.
    return nearestSuites(file, own) ?? nearestSuites(file, suites) ?? whole;
  });
  return [...new Set((chosen.length > 0 ? chosen : whole).map(({ command }) => command))];
}
