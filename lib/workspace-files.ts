/** The interface through which tools read and change files, and its implementation on the real disk. */

import { chmodSync, lstatSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, errorCode, fail, ok, type Result } from './core-result.ts';
import { shownName } from './core-text.ts';
import { isInstalled } from './eco-files.ts';
import { ioFailure, type ReadFailure, readBytes, TEMP_PREFIX } from './sys-file.ts';
import { makeLink } from './sys-link.ts';
import { removeEmptyFolder, removeFile, removeWhole, renamePath } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';
import { type ReplaceOptions, replaceFile, stageReplacement } from './sys-replace.ts';
import { type PageRequest, pageFile } from './workspace-page.ts';
import { type EntryKind, kindOf, type Place } from './workspace-path.ts';

export const MAX_EDIT_BYTES = 32_000_000;

/** Faults of the machine, which no change of approach by the model gets round. */
const DISK_FAULTS = ['ENOSPC', 'EDQUOT', 'EFBIG', 'EROFS', 'EIO'];

export type FileOp =
  | ({ action: 'write'; place: Place; bytes: Buffer } & Pick<ReplaceOptions, 'mode' | 'breakLinks'>)
  | { action: 'delete'; place: Place }
  | { action: 'move'; place: Place; to: Place }
  // These two only put back what a command changed. Each is applied alone, since it is not taken back.
  | { action: 'link'; place: Place; target: string }
  | { action: 'folder'; place: Place; mode: number };

export interface FileState {
  kind: EntryKind;
  mode: number;
  /** Differs once the file has been written or replaced. */
  stamp: string;
}

/** A failure's message continues a sentence that starts with the file's name, except from `apply`. */
export interface Workspace {
  state(place: Place): FileState | undefined;
  read(place: Place): Result<Buffer, ReadFailure>;
  page(place: Place, request: PageRequest): ReturnType<typeof pageFile>;
  /** All of the operations happen, or none does. Each names a different path. */
  apply(ops: readonly FileOp[]): Promise<Result<void>>;
}

export function touchedBy(ops: readonly FileOp[]): Place[] {
  return ops.flatMap((op) => (op.action === 'move' ? [op.place, op.to] : [op.place]));
}

function stateOf(place: Place): FileState | undefined {
  const stats = lstatSync(place.absolute, { throwIfNoEntry: false });
  if (!stats) return undefined;
  return { kind: kindOf(stats), mode: stats.mode & 0o7777, stamp: `${stats.size}:${stats.mtimeMs}:${stats.ino}` };
}

/** What it takes to finish a batch, or to take back the part of it that has happened. */
interface Batch {
  undo: (() => void)[];
  /** Deleted files, which are only moved aside until the batch is done. */
  setAside: string[];
}

function makeParent(place: Place, batch: Batch): void {
  for (const folder of makeFolders(dirname(place.absolute))) batch.undo.push(() => removeEmptyFolder(folder));
}

function rename(from: string, to: string, batch: Batch): void {
  renamePath(from, to);
  batch.undo.push(() => renamePath(to, from));
}

/** Does all that can fail for want of space, and returns the rename that makes the operation real. */
function prepare(op: FileOp, batch: Batch): () => void {
  const path = op.place.absolute;
  if (op.action === 'move') {
    makeParent(op.to, batch);
    return () => rename(path, op.to.absolute, batch);
  }
  if (op.action === 'delete') {
    const aside = join(dirname(path), `${TEMP_PREFIX}${process.pid}-deleted-${batch.setAside.length}`);
    batch.setAside.push(aside);
    return () => rename(path, aside, batch);
  }
  makeParent(op.place, batch);
  if (op.action === 'folder') {
    makeFolders(path);
    return () => chmodSync(path, op.mode);
  }
  if (op.action === 'link') {
    const link = join(dirname(path), `${TEMP_PREFIX}${process.pid}-link`);
    makeLink(op.target, link);
    batch.undo.push(() => removeWhole(link));
    return () => renamePath(link, path);
  }
  const old = statSync(path, { throwIfNoEntry: false }) && readBytes(path, MAX_EDIT_BYTES);
  // Package managers link an installed file to a store that every project on the machine shares.
  const breakLinks = op.breakLinks || isInstalled(op.place.path);
  const replacement = stageReplacement(path, op.bytes, { mode: op.mode, durable: true, breakLinks });
  batch.undo.push(replacement.discard);
  return () => {
    replacement.commit();
    batch.undo.push(() => {
      if (!old) removeFile(path);
      else if (old.ok) replaceFile(path, old.value, { breakLinks });
    });
  };
}

/** One step that fails, as on a file that has been locked since, does not keep the others from being undone. */
function takeBack(batch: Batch): boolean {
  let isWhole = true;
  for (const undo of batch.undo.reverse()) {
    try {
      undo();
    } catch {
      isWhole = false;
    }
  }
  return isWhole;
}

function applyToDisk(ops: readonly FileOp[]): Result<void, 'io' | 'disk'> {
  const batch: Batch = { undo: [], setAside: [] };
  let failingPath = '';
  try {
    const commits: { path: string; commit(): void }[] = [];
    for (const op of ops) {
      failingPath = op.place.path;
      commits.push({ path: failingPath, commit: prepare(op, batch) });
    }
    for (const { path, commit } of commits) {
      failingPath = path;
      commit();
    }
  } catch (error) {
    const outcome = takeBack(batch) ? 'Nothing was changed' : 'Not all that was already changed could be put back';
    const kind = DISK_FAULTS.includes(errorCode(error) ?? '') ? 'disk' : 'io';
    return fail(kind, `\`${shownName(failingPath)}\` ${ioFailure('written', error).message}. ${outcome}.`);
  }
  for (const path of batch.setAside) attempt(() => removeWhole(path));
  return ok(undefined);
}

export function diskWorkspace(): Workspace {
  return {
    state: stateOf,
    read: (place) => readBytes(place.absolute, MAX_EDIT_BYTES),
    page: (place, request) => pageFile(place.absolute, request),
    apply: async (ops) => applyToDisk(ops),
  };
}
