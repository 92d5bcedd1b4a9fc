/** What the prompt tells of the project to save the model a round. It starts no program and walks no tree. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { commandEnv } from './command-env.ts';
import type { CommandPolicy } from './command-policy.ts';
import { folderStepOf, oneLine } from './core-text.ts';
import { isManifest } from './eco-files.ts';
import { lintersAmong, PROGRAM_FOLDERS } from './eco-linters.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import { namesIn, textOf } from './sys-file.ts';
import { repositoryRoot, submodulePaths } from './sys-folders.ts';
import { findProgram } from './sys-which.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { folderOf, isSample } from './verdict-packages.ts';
import { worktreeGitFolder } from './workspace-ignore.ts';
import { type Paths, readableText } from './workspace-path.ts';

const MAX_PACKAGES = 8;
const MAX_FILES = 1500;
const MAX_COMMANDS = 3;

export function branchLine({ root }: Paths): string | undefined {
  const top = repositoryRoot(root);
  const head = top ? textOf(join(worktreeGitFolder(top), 'HEAD')) : '';
  // Where git keeps its refs in a table, this file names the branch `.invalid`.
  const branch = /^ref: refs\/heads\/([^.\s]\S*)/.exec(head)?.[1];
  if (branch) return `Git branch at the start: ${oneLine(branch, 100)}`;
  return /^[\da-f]{40}/.test(head) ? 'Git started on a detached HEAD.' : undefined;
}

/** `files` are those that the map has listed, from the top down. Of many packages, only the first are looked into. */
export function testsLine(policy: CommandPolicy, files: readonly string[]): string | undefined {
  const submodules = submodulePaths(policy.paths.root);
  const isOwn = (file: string): boolean => !isSample(file) && !submodules.some((path) => file.startsWith(`${path}/`));
  const own = files.slice(0, MAX_FILES).filter(isOwn);
  const packages = [...new Set(own.filter(isManifest).map(folderOf))];
  const passedOver = packages.slice(MAX_PACKAGES);
  const looked = own.filter((file) => !passedOver.some((folder) => file.startsWith(folder)));
  const all = detectTestCommands(policy, [], looked);
  const atRoot = all.filter((command) => !folderStepOf(command));
  const commands = atRoot.length > 0 ? atRoot : all;
  if (commands.length === 0) return undefined;
  const shown = commands.slice(0, MAX_COMMANDS).map((command) => `\`${oneLine(command, 200)}\``);
  const isOneOfMany = packages.length > 1 || commands.length > MAX_COMMANDS;
  return `The work is judged by ${shown.join(', ')}${isOneOfMany ? ", or a changed package's own tests" : ''}.`;
}

function isInstalled(program: string, policy: CommandPolicy): boolean {
  const inProject = policy.folders.flatMap((folder) => PROGRAM_FOLDERS.map((name) => join(folder, name, program)));
  return (
    inProject.some((path) => existsSync(path)) ||
    findProgram(program, commandEnv(policy, policy.paths.root)) !== undefined
  );
}

/** What the ecosystems tell up front, and the linters: where commands can run, those that are installed. */
export function toolLines(paths: Paths, policy: CommandPolicy | undefined): string[] {
  const read = (path: string): string => readableText(paths, path);
  const lines = ECOSYSTEMS.flatMap(({ project }) => project.promptLine?.(read) ?? []);
  const linters = lintersAmong(namesIn(paths.root), read, (program) => !policy || isInstalled(program, policy));
  return linters.length > 0 ? [...lines, `Linters: ${linters.join(', ')}`] : lines;
}
