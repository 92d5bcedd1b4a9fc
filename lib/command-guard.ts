/** Holds `readOnlyPaths` against a command: whatever it changed there is put back. */

import { constants, copyFileSync, lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import { listed } from './core-text.ts';
import { readBytes } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { makeTemp } from './sys-temp.ts';
import { matchingPaths } from './workspace-listed.ts';
import { within } from './workspace-path.ts';

interface Kept {
  stamp: string;
  mode: number;
  /** A link's target, or a file's copy. Neither, for a file too large to copy. */
  target?: string;
  copy?: string;
}

const MAX_COPIED_BYTES = 1_000_000_000;

/** The copies last for the run, and are made again only for a file that the user has changed. */
const copies = new Map<string, Kept>();
let store: string | undefined;

function survey({ paths, env }: CommandPolicy): Map<string, Kept & { size: number }> {
  const found = new Map<string, Kept & { size: number }>();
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

function keep(before: ReturnType<typeof survey>): void {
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
function undo(before: ReturnType<typeof survey>, policy: CommandPolicy): [string, boolean][] {
  const after = survey(policy);
  const added = [...after.keys()].filter((path) => !before.has(path));
  for (const path of added) rmSync(path, { force: true });
  const changed = [...before].filter(([path, kept]) => {
    const now = after.get(path);
    if (now?.stamp === kept.stamp) return false;
    return (
      now?.mode !== kept.mode ||
      now.target !== kept.target ||
      (kept.target === undefined && !(kept.copy && sameBytes(path, kept.copy)))
    );
  });
  return [
    ...added.map((path): [string, boolean] => [path, true]),
    ...changed.map(([path, kept]): [string, boolean] => [path, restore(path, kept, policy)]),
  ];
}

/** Copies are kept under a sandbox too, since a command can still move the folder above a read-only file. */
export async function guardReadOnly<Value>(
  policy: CommandPolicy,
  log: Log,
  command: () => Promise<Value>,
): Promise<Value> {
  const before = survey(policy);
  keep(before);
  try {
    return await command();
  } finally {
    const undone = undo(before, policy).map(([path, restored]) => ({
      path: within(policy.paths.root, path) ?? path,
      restored,
    }));
    const [paths, lost] = [undone, undone.filter(({ restored }) => !restored)].map((each) =>
      each.map(({ path }) => path),
    ) as [string[], string[]];
    const outcome = lost.length > 0 ? `${listed(lost)} could not be put back` : 'That was undone';
    if (paths.length > 0)
      log.add({
        type: 'read-only',
        paths,
        lost,
        text: `The command changed ${listed(paths)}, in readOnlyPaths. ${outcome}.`,
      });
  }
}
