/** Plans and carries out the return of paths to earlier states. */

import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type JournalledChange, type Journals, netSteps } from './checkpoint-net.ts';
import { isDirect, isPlainPath } from './checkpoint-settle.ts';
import {
  ABSENT,
  type BlobReader,
  hashOf,
  isFolder,
  kindOf,
  modeOf,
  NEW_FOLDER,
  type State,
  stateReader,
  targetOf,
} from './checkpoint-state.ts';
import { statOf } from './checkpoint-store.ts';
import { compareText } from './core-text.ts';
import { ioFailure, namesIn, TEMP_PREFIX } from './sys-file.ts';
import { makeLink } from './sys-link.ts';
import { removeEmptyFolder, removeFile, renamePath } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';
import { parentsOf } from './sys-path.ts';
import { fileTraits } from './sys-platform-paths.ts';
import { replaceFile } from './sys-replace.ts';
import { isOtherSpelling, storedPath } from './sys-spelling.ts';
import type { Paths } from './workspace-path.ts';

/** Why a path is left as it is. */
export const SKIPS = {
  changed: 'you changed it after the run did; --force overrides',
  'no-undo': 'it is too large or unreadable, so this could not be undone; --force overrides',
  'not-empty': 'the folder holds other files',
  'not-saved': 'it was too large or unreadable to be saved',
  damaged: 'its saved copy is missing or does not match its hash',
  blocked: 'a file or a link stands where its folder was',
  respelled: 'it cannot get its old name while the one that differs only in case has to stay',
  unsafe: 'it lies outside the workspace or under .git or .acuvo',
};

type Skip = keyof typeof SKIPS;

/** What a rewind does to one path. */
export interface Item {
  /** Root-relative. */
  path: string;
  now: State;
  /** The state to return to. */
  target: State;
  /** Only `--force` keeps it from being skipped. */
  forced: boolean;
  /** As in `JournalledChange`. Otherwise a hard link that it has now may be one that the run made. */
  editedOnly?: boolean;
  skip?: Skip | undefined;
  /** Why carrying it out failed. */
  error?: string;
}

const OWNER_ACCESS = 0o700;

/** Both are root-relative, and the root itself is empty. */
export const isAtOrUnder = (path: string, chosen: string): boolean =>
  chosen === '' || path === chosen || path.startsWith(`${chosen}/`);

const byPath = (a: Item, b: Item): number => compareText(a.path, b.path);

/** Skips what the rest of the plan makes impossible, and adds the folders that it needs. */
function fitFolders(root: string, plan: Map<string, Item>, stateAt: (path: string) => State): void {
  const stateAfter = (path: string): State => {
    const item = plan.get(path);
    return item && !item.skip ? item.target : stateAt(path);
  };
  const items = [...plan.values()].filter(({ skip }) => !skip).sort(byPath);
  for (const item of items.toReversed()) {
    const removesFolder = isFolder(item.now) && !isFolder(item.target);
    if (!removesFolder) continue;
    const names = namesIn(join(root, item.path));
    if (names.some((name) => stateAfter(`${item.path}/${name}`) !== ABSENT)) item.skip = 'not-empty';
  }
  for (const item of items) {
    if (item.skip || item.target === ABSENT) continue;
    for (const parent of parentsOf(item.path)) {
      if (isFolder(stateAfter(parent))) continue;
      if (stateAfter(parent) !== ABSENT || plan.has(parent)) {
        item.skip = 'blocked';
        break;
      }
      plan.set(parent, { path: parent, now: ABSENT, target: NEW_FOLDER, forced: false });
    }
  }
}

/** Where `a` and `A` are one name, `A` is removed only if `a` can then be made, and the other way round. */
function fitSpellings(root: string, plan: Map<string, Item>): void {
  for (const { path, now, target, skip } of plan.values()) {
    if (now !== ABSENT || target === ABSENT || !isOtherSpelling(join(root, path))) continue;
    const twin = storedPath(root, path);
    const twinItem = plan.get(twin);
    const canSwap = !skip && twinItem?.target === ABSENT && !twinItem.skip;
    if (canSwap) continue;
    const isPart = (item: Item): boolean => [path, twin].some((top) => `${item.path}/`.startsWith(`${top}/`));
    for (const item of [...plan.values()].filter(isPart)) item.skip ??= 'respelled';
  }
}

/** The reason to skip a path that `--force` overrides. */
function objectionTo({ last, interrupted }: JournalledChange, now: State | undefined): Skip | undefined {
  if (interrupted || now !== last) return 'changed';
  return kindOf(last) === 'unsaved' ? 'no-undo' : undefined;
}

/** What it takes to undo `journals`, sorted by path. With `only`, just what is in those paths. Changes nothing. */
export function planRewind(
  root: string,
  journals: Journals,
  readBlob: BlobReader,
  force: boolean,
  only?: readonly string[],
): Item[] {
  const stateAt = stateReader(root);
  const plan = new Map<string, Item>();
  for (const [path, change] of netSteps(journals)) {
    if (only && !only.some((chosen) => isAtOrUnder(path, chosen))) continue;
    const target = change.first;
    const now = isPlainPath(path) ? stateAt(path) : undefined;
    if (now === target) continue;
    const hash = hashOf(target);
    const objection = objectionTo(change, now);
    const forced = force && objection !== undefined;
    const item: Item = { path, now: now ?? change.last, target, forced, editedOnly: change.editedOnly };
    if (!now) item.skip = 'unsafe';
    else if (kindOf(target) === 'unsaved') item.skip = 'not-saved';
    else if (hash && !readBlob(hash)) item.skip = 'damaged';
    else if (!force) item.skip = objection;
    plan.set(path, item);
  }
  fitFolders(root, plan, stateAt);
  fitSpellings(root, plan);
  return [...plan.values()].sort(byPath);
}

const stagedLink = (absolute: string): string => join(dirname(absolute), `${TEMP_PREFIX}${process.pid}-link`);

function create(absolute: string, { now, target, editedOnly }: Item, readBlob: BlobReader): void {
  if (isFolder(target)) {
    // Its own mode comes last, since that may forbid the writes inside it.
    if (!isFolder(now)) makeFolders(absolute, OWNER_ACCESS);
  } else if (kindOf(target) === 'link') {
    const staged = stagedLink(absolute);
    makeLink(targetOf(target), staged);
    // Windows renames nothing over a link to a folder.
    if (fileTraits().locksFiles && kindOf(now) === 'link') removeFile(absolute);
    renamePath(staged, absolute);
  } else {
    const bytes = readBlob(hashOf(target) ?? '');
    if (!bytes) throw new Error(SKIPS.damaged);
    replaceFile(absolute, bytes, { mode: modeOf(target), breakLinks: !editedOnly });
  }
}

/** Throws if the link cannot be made, while what stands in its place is still there. */
function tryOutLink(absolute: string, { target }: Item): void {
  const staged = stagedLink(absolute);
  makeLink(targetOf(target), staged);
  removeFile(staged);
}

function remove(absolute: string, { now }: Item): void {
  if (isFolder(now)) removeEmptyFolder(absolute);
  else removeFile(absolute);
}

function setFolderMode(absolute: string, mode: number): void {
  if (statOf(absolute)?.isDirectory()) chmodSync(absolute, mode);
}

/** Carries out a plan that is sorted by path, and records nothing. An item that fails gets its `error`. */
export function restore(paths: Paths, plan: readonly Item[], readBlob: BlobReader): void {
  const forEach = (list: readonly Item[], act: (absolute: string, item: Item) => void): void => {
    for (const item of list.filter(({ error }) => !error)) {
      try {
        if (!isDirect(paths, item.path)) throw new Error(SKIPS.blocked);
        act(join(paths.root, item.path), item);
      } catch (error) {
        item.error = `it ${ioFailure('restored', error).message}`;
      }
    }
  };
  const items = plan.filter(({ skip }) => !skip);
  const { hasModes, hasSymlinks } = fileTraits();
  const lockedFolders = items.filter(
    ({ now }) => hasModes && isFolder(now) && (modeOf(now) & OWNER_ACCESS) !== OWNER_ACCESS,
  );
  const inTheWay = items.filter(({ now, target }) => now !== ABSENT && kindOf(now) !== kindOf(target));
  const wanted = items.filter(({ target }) => target !== ABSENT);
  const folders = items.filter(({ target }) => hasModes && isFolder(target));
  forEach(lockedFolders, (absolute, { now }) => setFolderMode(absolute, modeOf(now) | OWNER_ACCESS));
  if (!hasSymlinks)
    forEach(
      inTheWay.filter(({ target }) => kindOf(target) === 'link'),
      tryOutLink,
    );
  forEach(inTheWay.toReversed(), remove);
  forEach(wanted, (absolute, item) => create(absolute, item, readBlob));
  forEach(folders.toReversed(), (absolute, { target }) => setFolderMode(absolute, modeOf(target)));
}
