/** Plans and carries out the return to before a run. */

import { chmodSync, mkdirSync, renameSync, rmdirSync, symlinkSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Pack } from './checkpoint-pack.ts';
import { carriedOut, isDirect, isPlainPath } from './checkpoint-settle.ts';
import {
  ABSENT,
  hashOf,
  isFolder,
  kindOf,
  modeOf,
  NEW_FOLDER,
  type State,
  type Step,
  stateReader,
  targetOf,
} from './checkpoint-state.ts';
import { BLOBS, type Checkpoint, type Journal, statOf } from './checkpoint-store.ts';
import { attempt } from './core-result.ts';
import { compareText } from './core-text.ts';
import { ioFailure, namesIn, TEMP_PREFIX, writeAtomic } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import type { Paths } from './workspace-path.ts';

export const SKIPS = {
  changed: 'you changed it after the run did; --force overrides',
  'no-undo': 'it is too large or unreadable, so this could not be undone; --force overrides',
  'not-empty': 'the folder holds other files',
  'not-saved': 'it was too large or unreadable to be saved',
  damaged: 'its saved copy is missing or does not match its hash',
  blocked: 'a file or a link stands where its folder was',
  unsafe: 'it lies outside the workspace or under .git or .acuvo',
};

export interface Item {
  path: string;
  now: State;
  target: State;
  forced: boolean;
  skip?: keyof typeof SKIPS | undefined;
  /** Why carrying it out failed. */
  error?: string;
}

/** Finds a content, verified, in any of the checkpoints. */
export function openBlobs(store: string, journals: readonly Journal[]): (hash: string) => Buffer | undefined {
  const packs: Pack[] = [];
  for (const { id } of journals) attempt(() => packs.push(new Pack(join(store, id, BLOBS), 'read')));
  return (hash) => packs.reduce<Buffer | undefined>((found, pack) => found ?? pack.get(hash), undefined);
}

type Blobs = ReturnType<typeof openBlobs>;
type Changes = readonly Pick<Journal, 'changes'>[];

/** Each path's first and last state, and whether someone else changed it in between. */
export function netSteps(journals: Changes): Map<string, { first: State; last: State; shared: boolean }> {
  const net = new Map<string, { first: State; last: State; shared: boolean }>();
  const actions = journals.flatMap(({ changes }) => changes).sort((a, b) => a.at - b.at);
  for (const [path, before, after] of actions.flatMap(({ steps }) => steps)) {
    const { first = before, last = before, shared = false } = net.get(path) ?? {};
    net.set(path, { first, last: after, shared: shared || last !== before });
  }
  for (const [path, { first, last, shared }] of net) if (first === last && !shared) net.delete(path);
  return net;
}

/** Skips what the rest of the plan makes impossible, and adds the folders that it needs. */
function fitFolders(root: string, plan: Map<string, Item>, stateAt: (path: string) => State): void {
  const future = (path: string): State => {
    const item = plan.get(path);
    return item && !item.skip ? item.target : stateAt(path);
  };
  const items = [...plan.values()].filter(({ skip }) => !skip).sort((a, b) => compareText(a.path, b.path));
  for (const item of items.toReversed()) {
    if (!isFolder(item.now) || isFolder(item.target)) continue;
    if (namesIn(join(root, item.path)).some((name) => future(`${item.path}/${name}`) !== ABSENT))
      item.skip = 'not-empty';
  }
  for (const item of items) {
    if (item.skip || item.target === ABSENT) continue;
    for (const path of parentsOf(item.path)) {
      if (item.skip || isFolder(future(path))) continue;
      if (future(path) !== ABSENT || plan.has(path)) item.skip = 'blocked';
      else plan.set(path, { path, now: ABSENT, target: NEW_FOLDER, forced: false });
    }
  }
}

/** What it takes to undo `journals`, sorted by path. Changes nothing. */
export function planRewind(root: string, journals: Changes, blobs: Blobs, force: boolean): Item[] {
  const stateAt = stateReader(root);
  const plan = new Map<string, Item>();
  for (const [path, { first: target, last, shared }] of netSteps(journals)) {
    const now = isPlainPath(path) ? stateAt(path) : undefined;
    if (now === target) continue;
    const hash = hashOf(target);
    const objection = shared || now !== last ? 'changed' : kindOf(last) === 'unsaved' ? 'no-undo' : undefined;
    const item: Item = { path, now: now ?? last, target, forced: force && objection !== undefined };
    if (!now) item.skip = 'unsafe';
    else if (kindOf(target) === 'unsaved') item.skip = 'not-saved';
    else if (hash && !blobs(hash)) item.skip = 'damaged';
    else if (!force) item.skip = objection;
    plan.set(path, item);
  }
  fitFolders(root, plan, stateAt);
  return [...plan.values()].sort((a, b) => compareText(a.path, b.path));
}

function place(absolute: string, { now, target }: Item, blobs: Blobs): void {
  if (isFolder(target)) {
    // Its own mode comes last, since that may forbid the writes inside it.
    if (!isFolder(now)) mkdirSync(absolute, 0o700);
  } else if (kindOf(target) === 'link') {
    const staged = join(dirname(absolute), `${TEMP_PREFIX}${process.pid}-link`);
    symlinkSync(targetOf(target), staged);
    renameSync(staged, absolute);
  } else {
    const bytes = blobs(hashOf(target) ?? '');
    if (!bytes) throw new Error(SKIPS.damaged);
    writeAtomic(absolute, bytes, { mode: modeOf(target) });
  }
}

/** Records the rewind in `checkpoint` and carries it out. Throws, with nothing changed, if it cannot be recorded. */
export function carryOut(paths: Paths, plan: readonly Item[], blobs: Blobs, checkpoint: Checkpoint): void {
  const items = plan.filter(({ skip }) => !skip);
  const intent = items.map(({ path, now, target }): Step => [path, now, target]);
  checkpoint.intend(paths.root, intent);
  const pass = (list: readonly Item[], act: (absolute: string, item: Item) => void): void => {
    for (const item of list.filter(({ error }) => !error)) {
      try {
        if (!isDirect(paths, item.path)) throw new Error(SKIPS.blocked);
        act(join(paths.root, item.path), item);
      } catch (error) {
        item.error = `it ${ioFailure('restored', error).message}`;
      }
    }
  };
  const setMode = (absolute: string, mode: number) => statOf(absolute)?.isDirectory() && chmodSync(absolute, mode);
  const locked = items.filter(({ now }) => isFolder(now) && ~modeOf(now) & 0o700);
  const inTheWay = items.filter(({ now, target }) => now !== ABSENT && kindOf(now) !== kindOf(target));
  const wanted = items.filter(({ target }) => target !== ABSENT);
  const folders = items.filter(({ target }) => isFolder(target));
  pass(locked, (absolute, { now }) => setMode(absolute, modeOf(now) | 0o700));
  pass(inTheWay.reverse(), (absolute, { now }) => (isFolder(now) ? rmdirSync : unlinkSync)(absolute));
  pass(wanted, (absolute, item) => place(absolute, item, blobs));
  pass(folders.reverse(), (absolute, { target }) => setMode(absolute, modeOf(target)));
  attempt(() => checkpoint.append({ type: 'changes', at: Date.now(), steps: carriedOut(paths.root, intent) }));
}
