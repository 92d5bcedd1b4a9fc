/** Looks at the whole tree, and tells what differs between two looks. It stores nothing. */

import type { Dirent } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import {
  ABSENT,
  asFile,
  look,
  lookInto,
  NOT_UTF8,
  NOTHING,
  type PathChange,
  type StampedState,
  stateReader,
  UNREADABLE,
} from './checkpoint-state.ts';
import { statOf } from './checkpoint-store.ts';
import { formatCount } from './core-text.ts';
import { isByproduct } from './eco-generated.ts';
import { parentsOf } from './sys-path.ts';
import { type Listing, MAX_ENTRIES, readBranch, startBranch } from './workspace-walk.ts';

export interface Snapshot {
  /** What is at each root-relative path. */
  entries: Map<string, StampedState>;
  /** The top-most paths that were there and were not looked at. */
  ignored: Set<string>;
}

const SLICE_MS = 8;
/** The root, or a folder at most two levels below it. */
const NEAR_ROOT = /^(?:[^/]+\/){0,2}$/;
const MAX_IGNORED_BYTES = 1_000_000;

/**
 * Lets signals and replies through during long work: call the result often, and await what it gives. That throws once
 * `signal` is aborted.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let sliceStart = Date.now();
  const pause = async (): Promise<void> => {
    await setImmediate();
    signal?.throwIfAborted();
    sliceStart = Date.now();
  };
  return () => (Date.now() - sliceStart < SLICE_MS ? undefined : pause());
}

/** A small ignored file near the root, such as `.env`, may be the only copy of something that a person wrote. */
function mayBeHandWritten(root: string, prefix: string, entry: Dirent): boolean {
  if (entry.isDirectory() || !NEAR_ROOT.test(prefix) || isByproduct(entry.name)) return false;
  return (statOf(root, prefix + entry.name)?.size ?? 0) <= MAX_IGNORED_BYTES;
}

/** `known` saves reading the files whose stamps it holds. Throws past `MAX_ENTRIES`. */
export async function scanTree(root: string, known?: Snapshot, signal?: AbortSignal): Promise<Snapshot> {
  const entries = new Map<string, StampedState>();
  const ignored = new Set<string>();
  const pace = pacer(signal);
  const add = (path: string): void => {
    entries.set(path, look(`${root}/${path}`, known?.entries.get(path)));
  };
  const queue = [startBranch(root)];
  for (const branch of queue) {
    const { prefix } = branch;
    const folder = prefix.slice(0, -1);
    let listing: Listing | undefined;
    try {
      listing = readBranch(root, branch);
      if (folder && listing) add(folder);
    } catch (error) {
      if (!folder) throw error;
      add(folder);
    }
    if (!listing) {
      ignored.add(folder);
      continue;
    }
    for (const name of listing.files.concat(listing.links)) {
      const path = prefix + name;
      add(path);
      if (name.includes(NOT_UTF8) && entries.get(path) === NOTHING) entries.set(path, UNREADABLE);
      // Awaiting for every file would slow the scan, even with nothing to wait for.
      const pause = pace();
      if (pause) await pause;
    }
    for (const entry of listing.ignored) {
      if (mayBeHandWritten(root, prefix, entry)) add(prefix + entry.name);
      else ignored.add(prefix + entry.name);
    }
    for (const next of listing.branches) queue.push(next);
    if (entries.size > MAX_ENTRIES) throw new Error(`the workspace has over ${formatCount(MAX_ENTRIES)} files`);
  }
  return { entries, ignored };
}

/** Whether the scan passed over this path, or a folder above it. */
export function isLeftOut({ ignored }: Snapshot, path: string): boolean {
  return ignored.size > 0 && (ignored.has(path) || parentsOf(path).some((parent) => ignored.has(parent)));
}

/**
 * Scans again, and gives what differs from `before`. A path that a new ignore rule hides is looked up by name, and one
 * that an old rule hid is not new.
 */
export async function compareTree(root: string, before: Snapshot): Promise<{ after: Snapshot; changes: PathChange[] }> {
  const after = await scanTree(root, before);
  for (const path of before.entries.keys())
    if (!after.entries.has(path)) lookInto(after.entries, root, path, before.entries);
  const changes: PathChange[] = [];
  for (const [path, { state }] of after.entries) {
    const earlier = before.entries.get(path);
    if (!earlier && isLeftOut(before, path)) continue;
    const earlierState = earlier?.state ?? ABSENT;
    if (earlierState !== state) changes.push({ path, before: earlierState, after: state });
  }
  return { after, changes };
}

/**
 * When a path last changed, or infinity if nothing tells. Moving a folder stamps only the folder, and a deletion only the
 * folder that is left, so the folders above count too.
 */
export function changedAt(path: string, before: Snapshot, after: Snapshot): number {
  let time = 0;
  for (const each of [path, ...parentsOf(path).reverse()]) {
    const { ctimeMs, inode } = after.entries.get(each) ?? NOTHING;
    const wasReplaced = inode !== before.entries.get(each)?.inode;
    if (time === 0 || wasReplaced) time = Math.max(time, Math.abs(ctimeMs));
  }
  return time || Number.POSITIVE_INFINITY;
}

/** The files and links that differ between two scans, by the same rules as `compareTree`. */
export function differingFiles(root: string, before: Snapshot, after: Snapshot): string[] {
  const stateAt = stateReader(root);
  const differing: string[] = [];
  for (const [path, { state }] of before.entries) {
    const now = after.entries.get(path)?.state ?? stateAt(path);
    if (now !== state && asFile(now) !== asFile(state)) differing.push(path);
  }
  for (const [path, { state }] of after.entries) {
    const isNew = !before.entries.has(path) && asFile(state) !== ABSENT && !isLeftOut(before, path);
    if (isNew) differing.push(path);
  }
  return differing;
}
