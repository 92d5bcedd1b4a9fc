/** The packages of a project: where they lie, which depend on which, and what checks they have besides their suites. */

import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { foldersAbove, pathsMatching } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { escapeRegExp } from './core-glob.ts';
import { commandIn } from './core-text.ts';
import { isManifest, isProse, isTestFile } from './eco-files.ts';
import { PACKAGE_SUPPORTS } from './eco-patterns.ts';
import type { Folder, SuitePlace } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';
import { outsideOtherWorktrees } from './sys-folders.ts';
import { walkTree } from './workspace-walk.ts';

const SAMPLES = /(?:^|\/)(?:_*fixtures?_*|testdata|examples?|templates?|vendor|(?:tests?|docs?)(?=\/requirements))\//;

/** It lies among examples or test data, and is no part of the project's own packages or tests. */
export const isSample = (path: string): boolean => SAMPLES.test(path);

function folderAt(path: string): Folder {
  return {
    path,
    has: (...names) => names.some((name) => existsSync(join(path, name))),
    read: (...names) => names.map((name) => textOf(join(path, name))).join('\n'),
  };
}

/** `files` are relative to `cwd`. */
export function placeAt(cwd: string, files: readonly string[], policy: CommandPolicy): SuitePlace {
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

/** `folder` is root-relative and ends in a slash, or is empty. */
export const inFolder = (folder: string, command: string): string => commandIn(folder.slice(0, -1), command);

export const folderOf = (file: string): string => file.replace(/[^/]+$/, '');

/** Another worktree of the repository, inside this one, is somebody else's work. */
export function ownFiles(root: string): string[] {
  const { files, folders } = walkTree(root);
  return outsideOtherWorktrees(root, folders, files).filter((file) => !isSample(file));
}

/** The folder of the nearest package above a file, or else the root. */
export function packageAbove(file: string, manifests: readonly string[]): string {
  const above = manifests.map(folderOf).filter((folder) => file.startsWith(folder));
  return above.sort((a, b) => b.length - a.length)[0] ?? '';
}

/** The manifests of the packages that depend on a changed one, however indirectly. A change to tests alone reaches none. */
export function dependentManifests(root: string, allFiles: readonly string[], changed: readonly string[]): string[] {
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
