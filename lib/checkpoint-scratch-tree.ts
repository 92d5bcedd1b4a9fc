/** Decides what a scratch copy holds of the live tree: what is copied, what is linked and what is left out. */
import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Copy, foldersAbove, listWhole, weightOf } from './checkpoint-scratch-files.ts';
import { isDisposable, isVendored } from './eco-generated.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import { namesIn, textOf } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { walkTree } from './workspace-walk.ts';

/** Paths are absolute. */
export interface LiveTree {
  /** The folder to copy. */
  top: string;
  /** The project's folders, files and links, parents first. */
  own: string[];
  /** The top-most ignored entries. */
  ignored: string[];
  unreadable: string[];
  /** It is small enough to copy. */
  fits: boolean;
}

const MAX_OWN_WEIGHT = 2_000_000_000;
const MAX_IGNORED_WEIGHT = 200_000_000;
const MAX_REPOSITORY_WEIGHT = 50_000_000;
/** Hooks are left behind. Objects are copied, since git touches those that it borrows. */
const REPOSITORY_PARTS = ['HEAD', 'index', 'packed-refs', 'shallow', 'refs', 'reftable', 'info', 'objects'];
/** The headings, the repository's format and the user's name. Remotes are left behind. */
const KEPT_GIT_CONFIG =
  /^\s*(?:\[.*|(?:repositoryformatversion|objectformat|refstorage|filemode|autocrlf|eol|ignorecase|precomposeunicode|symlinks|name|email) *=.*)$/gim;

function isLightEnough(paths: readonly string[]): boolean {
  let weight = 0;
  for (const path of paths) {
    weight += weightOf(path);
    if (weight > MAX_OWN_WEIGHT) return false;
  }
  return true;
}

function listTree(top: string, root: string): LiveTree {
  const { folders, files, links, ignored, unreadable, truncated } = walkTree(top);
  const absolute = (paths: string[]): string[] => paths.map((path) => resolve(top, path));
  const own = [top, ...absolute([...folders, ...files, ...links])];
  if (!own.includes(root)) return listTree(root, root);
  const fits = !truncated && isLightEnough(own);
  return { top, own, ignored: absolute(ignored), unreadable: absolute(unreadable), fits };
}

/** Takes in the repository or monorepo around the workspace, unless that ignores it. */
export function findLiveTree(root: string, supports: readonly ScratchSupport[]): LiveTree {
  const holdsMembers = (folder: string): boolean => supports.some((support) => support.holdsMembers?.(folder));
  const top = repositoryRoot(root) ?? foldersAbove(root).find(holdsMembers) ?? root;
  return listTree(top, root);
}

async function copyRepository(copy: Copy): Promise<void> {
  const git = join(copy.top, '.git');
  // In a submodule or a linked worktree, `.git` is a file.
  const isWhole = namesIn(git).length > 0 && !existsSync(join(git, 'objects/info/alternates'));
  if (!isWhole) return;
  const parts = REPOSITORY_PARTS.map((part) => join(git, part));
  const { paths } = listWhole(parts, MAX_REPOSITORY_WEIGHT);
  if (paths.length === 0) return;
  await copy.copyEach([git, ...paths]);
  const settings = textOf(join(git, 'config')).match(KEPT_GIT_CONFIG) ?? [];
  writeFileSync(copy.counterpart(join(git, 'config')), `${settings.join('\n')}\n`);
}

async function copyIgnored(copy: Copy, ignored: readonly string[], supports: readonly ScratchSupport[]): Promise<void> {
  let weightLeft = MAX_IGNORED_WEIGHT;
  for (const path of ignored) {
    const has = (name: string): boolean => existsSync(join(path, name)) && realpathSync.native(path) === path;
    const isPlaced = supports.some((support) => support.placeIgnored?.(copy, path, has));
    if (isPlaced || isDisposable(basename(path)) || has('CACHEDIR.TAG')) continue;
    const whole = listWhole([path], weightLeft);
    weightLeft -= whole.weight;
    if (whole.paths.length > 0) await copy.copyEach(whole.paths);
    else if (isVendored(path)) {
      copy.linkPackages(path, copy.counterpart(path));
      copy.leaks.add(`${path} is too large to copy and is linked, so a write there reaches the live tree.`);
    } else copy.lacks.add(`${path} is ignored and too large, so it was left out of the copy.`);
  }
}

export async function copyTree(copy: Copy, tree: LiveTree, supports: readonly ScratchSupport[]): Promise<void> {
  const leftOut = new Set(supports.flatMap((support) => support.leftOut?.(copy) ?? []));
  for (const path of copy.paths) if (leftOut.has(dirname(path))) leftOut.add(path);
  const isWanted = (path: string): boolean => !leftOut.has(path);
  await copy.copyEach(tree.own.filter(isWanted));
  await copyIgnored(copy, tree.ignored.filter(isWanted), supports);
  for (const support of supports) support.install?.(copy);
  for (const path of tree.unreadable) copy.noteUnreadable(path);
  await copyRepository(copy);
}
