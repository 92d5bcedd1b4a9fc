/** Holds `readOnlyPaths` against a command: whatever it changed there is put back. */

import {
  constants,
  copyFileSync,
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import { attempt } from './core-result.ts';
import { listed } from './core-text.ts';
import { readBytes } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { makeTemp } from './sys-temp.ts';
import { matchingPaths } from './workspace-listed.ts';
import { storeFolder } from './workspace-store.ts';

interface Kept {
  stamp: string;
  mode: number;
  /** A link's target, or a file's copy. Neither, for a file too large to copy. */
  target?: string;
  copy?: string;
}

type Survey = Map<string, Kept & { size: number }>;

const MAX_COPIED_BYTES = 1_000_000_000;

/** The copies last for the run, and are made again only for a file that the user has changed. */
const copies = new Map<string, Kept>();
let store: string | undefined;

function survey({ paths, env }: CommandPolicy): Survey {
  const found: Survey = new Map();
  const visit = (path: string): void => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const name of readdirSync(path)) visit(join(path, name));
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return;
    const { size, mode, ctimeMs, ino } = stats;
    found.set(path, {
      stamp: `${size}:${ctimeMs}:${ino}`,
      mode,
      size,
      ...(stats.isFile() ? {} : { target: readlinkSync(path) }),
    });
  };
  for (const path of matchingPaths(paths.root, paths.settings.readOnlyPaths ?? [], userHome(env)))
    if (within(paths.root, path)) visit(path);
  return found;
}

function keep(before: Survey): void {
  store ??= makeTemp('kept');
  let room = MAX_COPIED_BYTES;
  for (const [path, kept] of before) {
    room -= kept.size;
    if (kept.target !== undefined || room < 0) continue;
    const old = copies.get(path);
    kept.copy = old?.copy ?? join(store, String(copies.size));
    if (old?.stamp !== kept.stamp) copyFileSync(path, kept.copy, constants.COPYFILE_FICLONE);
    copies.set(path, kept);
  }
}

function sameBytes(a: string, b: string): boolean {
  const [one, other] = [readBytes(a, MAX_COPIED_BYTES), readBytes(b, MAX_COPIED_BYTES)];
  return one.ok && other.ok && one.value.equals(other.value);
}

function restore(path: string, { target, copy }: Kept, { paths }: CommandPolicy): boolean {
  const place = paths.resolve(path, 'inside', { keepLink: true });
  // A link now stands where one of its folders was, and writing through it would land somewhere else.
  if ((target === undefined && !copy) || !place.ok || place.value.absolute !== path) return false;
  rmSync(path, { force: true, recursive: true });
  mkdirSync(dirname(path), { recursive: true });
  if (copy) copyFileSync(copy, path, constants.COPYFILE_FICLONE);
  else symlinkSync(target ?? '', path);
  return true;
}

/** Puts back what differs from `before`, and returns each such path with whether that worked. */
function undo(before: Survey, policy: CommandPolicy, save: (path: string) => void): [string, boolean][] {
  const after = survey(policy);
  const added = [...after.keys()].filter((path) => !before.has(path));
  const changed = [...before].filter(([path, kept]) => {
    const now = after.get(path);
    if (now?.stamp === kept.stamp) return false;
    return (
      now?.mode !== kept.mode ||
      now.target !== kept.target ||
      (kept.target === undefined && !(kept.copy && sameBytes(path, kept.copy)))
    );
  });
  for (const path of [...added, ...changed.map(([path]) => path)]) save(path);
  for (const path of added) rmSync(path, { force: true });
  return [
    ...added.map((path): [string, boolean] => [path, true]),
    ...changed.map(([path, kept]): [string, boolean] => [path, restore(path, kept, policy)]),
  ];
}

/** Between calls the change may be the user's own, so what is taken away is saved first. */
function putBack(before: Survey, policy: CommandPolicy, log: Log, between: boolean): void {
  const { root } = policy.paths;
  const [stamp, saved] = [Date.now().toString(36), new Set<string>()];
  const save = (path: string): void => {
    if (!between || !lstatSync(path, { throwIfNoEntry: false })?.isFile()) return;
    const folder = storeFolder(policy.paths, 'undone');
    if (!folder.ok) return;
    attempt(() => cpSync(path, join(folder.value, stamp, relative(root, path))));
    saved.add(` If the change was yours, it is in .acuvo/undone/${stamp}/.`);
  };
  const undone = undo(before, policy, save);
  const paths = undone.map(([path]) => relative(root, path));
  const lost = paths.filter((_, at) => !undone[at]?.[1]);
  const outcome = lost.length > 0 ? `${listed(lost)} could not be put back` : 'That was undone';
  const text = `${between ? 'A background process' : 'The command'} changed ${listed(paths)}, in readOnlyPaths. ${outcome}.`;
  if (paths.length > 0) log.add({ type: 'read-only', paths, lost, text: text + [...saved].join('') });
}

/** How the files were when the first of the commands and processes that are now running began. */
const watches = new WeakMap<CommandPolicy, { before: Survey; calls: number; processes: number }>();

function watchOf(policy: CommandPolicy) {
  const open = watches.get(policy);
  if (open && open.calls + open.processes > 0) return open;
  const watch = { before: survey(policy), calls: 0, processes: 0 };
  keep(watch.before);
  watches.set(policy, watch);
  return watch;
}

/** Copies are kept under a sandbox too, since a command can still move the folder above a read-only file. */
export async function guardReadOnly<Value>(
  policy: CommandPolicy,
  log: Log,
  command: () => Promise<Value>,
): Promise<Value> {
  const watch = watchOf(policy);
  if (watch.processes > 0) putBack(watch.before, policy, log, true);
  watch.calls++;
  try {
    return await command();
  } finally {
    watch.calls--;
    putBack(watch.before, policy, log, false);
  }
}

/** Keeps the guard up between calls for a process that outlasts its own. Gives what to call once that has ended. */
export function guardProcess(policy: CommandPolicy, log: Log): () => void {
  const watch = watchOf(policy);
  let alive = true;
  const look = () => watch.calls === 0 && attempt(() => putBack(watch.before, policy, log, true));
  watch.processes++;
  // A reply comes before every tool call and every examination of the work.
  log.record(({ type }) => type === 'reply' && alive && look());
  return () => {
    if (!alive) return;
    alive = false;
    watch.processes--;
    look();
  };
}
