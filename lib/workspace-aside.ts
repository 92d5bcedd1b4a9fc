/** The door for replacing or removing bytes that `acuvo rewind` would not bring back: they are copied aside first. */

import { closeSync, copyFileSync, fsyncSync, lstatSync, openSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, fail, ok, type Result } from './core-result.ts';
import { newRunId } from './core-run-id.ts';
import { compareText } from './core-text.ts';
import { entriesOf, ioFailure, writeAtomic } from './sys-file.ts';
import { tryLink } from './sys-link.ts';
import { removeWhole } from './sys-locked.ts';
import { giveToFolderOwner, makeFolders } from './sys-owner.ts';
import { isPresent, type Paths } from './workspace-path.ts';
import { expired, takePruningTurn } from './workspace-retention.ts';
import { storeFolder } from './workspace-store.ts';

function copyDurably(from: string, to: string): void {
  makeFolders(dirname(to));
  if (lstatSync(from).isSymbolicLink()) {
    const target = readlinkSync(from);
    // As git does where no link can be made: a file that holds the target.
    if (!tryLink(target, to)) writeAtomic(to, target);
  } else {
    copyFileSync(from, to);
    const fd = openSync(to, 'r');
    // Windows flushes only a file that is open for writing, which a read-only copy cannot be.
    attempt(() => fsyncSync(fd));
    closeSync(fd);
  }
  giveToFolderOwner(to);
}

function isFileOrLink(path: string): boolean {
  if (!isPresent(path)) return false;
  const stats = lstatSync(path);
  return stats.isFile() || stats.isSymbolicLink();
}

/** Gives the folder's name. */
function fillNewFolder(store: string, fill: (folder: string) => void): Result<string, 'io'> {
  const id = newRunId(new Date());
  try {
    fill(join(store, id));
    return ok(id);
  } catch (error) {
    attempt(() => removeWhole(join(store, id)));
    return fail('io', `A copy ${ioFailure('kept', error).message}.`);
  }
}

/**
 * Copies the files and links among `names`, which are paths from `from`, into a new folder in `store`. Gives that
 * folder's name, or nothing if there was nothing to copy. After a failure, the caller must leave the files alone.
 */
export function copyAside(from: string, names: readonly string[], store: string): Result<string | undefined, 'io'> {
  const present = names.filter((name) => isFileOrLink(join(from, name)));
  if (present.length === 0) return ok(undefined);
  return fillNewFolder(store, (folder) => {
    for (const name of present) copyDurably(join(from, name), join(folder, name));
  });
}

function bytesUnder(folder: string): number {
  let bytes = 0;
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    bytes += entry.isDirectory() ? bytesUnder(path) : lstatSync(path).size;
  }
  return bytes;
}

/** Holds `.acuvo/undone/` to the limits that checkpoints have. Throws what the system throws. */
export function pruneUndone(store: string): void {
  if (!isPresent(store) || !lstatSync(store).isDirectory()) return;
  const folders = entriesOf(store).flatMap((entry) => (entry.isDirectory() ? [join(store, entry.name)] : []));
  if (!takePruningTurn(store, folders.length)) return;
  const copies = folders.map((folder) => ({ folder, bytes: bytesUnder(folder), savedAt: lstatSync(folder).mtimeMs }));
  copies.sort((a, b) => a.savedAt - b.savedAt || compareText(a.folder, b.folder));
  for (const { folder } of expired(copies)) removeWhole(folder);
}

function inUndone(paths: Paths, fill: (store: string) => Result<string | undefined>): Result<string | undefined> {
  const store = storeFolder(paths, 'undone');
  if (!store.ok) return store;
  const id = fill(store.value);
  if (!id.ok) return id;
  attempt(() => pruneUndone(store.value));
  return ok(id.value && `.acuvo/undone/${id.value}/`);
}

/** As `copyAside`, for paths from the workspace's root. Gives the folder as the user is told of it. */
export function setAside(paths: Paths, names: readonly string[]): Result<string | undefined> {
  if (!names.some((name) => isFileOrLink(join(paths.root, name)))) return ok(undefined);
  return inUndone(paths, (store) => copyAside(paths.root, names, store));
}

/** As `setAside`, for contents that are no longer in the workspace. */
export function setContentsAside(paths: Paths, contents: ReadonlyMap<string, Buffer>): Result<string | undefined> {
  return inUndone(paths, (store) =>
    fillNewFolder(store, (folder) => {
      for (const [name, bytes] of contents) {
        makeFolders(dirname(join(folder, name)));
        writeAtomic(join(folder, name), bytes, { durable: true });
      }
    }),
  );
}
