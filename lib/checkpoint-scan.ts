/** Looks at the whole tree, and tells what differs between two looks. It stores nothing. */

import type { Dirent } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { type ListedFolder, listBranch } from './checkpoint-folders.ts';
import { type StampThreads, stampFiles } from './checkpoint-stamps.ts';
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
import { MAX_ENTRIES, startBranch } from './workspace-walk.ts';

export interface Snapshot {
  /** What is at each root-relative path. */
  entries: Map<string, StampedState>;
  /** The top-most paths that were there and were not looked at. */
  ignored: Set<string>;
  /** The folders that were listed, by their prefix. A tree that was read from the disk has none. */
  folders?: ReadonlyMap<string, ListedFolder>;
}

export interface ScanOptions {
  signal?: AbortSignal | undefined;
  threads?: StampThreads | undefined;
}

/** What a scan has to look at, and what it passes over. */
interface Layout extends Omit<Required<Snapshot>, 'entries'> {
  /** The regular files that are not ignored. */
  files: string[];
  /** Folders, each before those in it, and links and the ignored files that are covered. */
  others: string[];
}

type Entries = ReadonlyMap<string, StampedState>;

const SLICE_MS = 8;
/** Asking the clock after each unchanged file would take a share of the scan. */
const FILES_PER_PACE = 64;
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

async function layOut(root: string, known: Snapshot | undefined, { signal, threads }: ScanOptions): Promise<Layout> {
  const folders = new Map<string, ListedFolder>();
  const ignored = new Set<string>();
  const files: string[] = [];
  const others: string[] = [];
  const pace = pacer(signal);
  const queue = [startBranch(root)];
  for (const branch of queue) {
    const { prefix } = branch;
    const folder = prefix.slice(0, -1);
    let listed: ListedFolder | undefined;
    try {
      listed = listBranch(root, branch, known?.folders?.get(prefix));
      if (folder && listed) others.push(folder);
    } catch (error) {
      if (!folder) throw error;
      others.push(folder);
    }
    if (!listed) {
      ignored.add(folder);
      continue;
    }
    folders.set(prefix, listed);
    const { listing } = listed;
    for (const path of listed.files) files.push(path);
    for (const name of listing.links) others.push(prefix + name);
    for (const entry of listing.ignored) {
      if (mayBeHandWritten(root, prefix, entry)) others.push(prefix + entry.name);
      else ignored.add(prefix + entry.name);
    }
    for (const next of listing.branches) queue.push(next);
    if (files.length + others.length > MAX_ENTRIES)
      throw new Error(`the workspace has over ${formatCount(MAX_ENTRIES)} files`);
    threads?.expect(files.length);
    const pause = pace();
    if (pause) await pause;
  }
  return { folders, ignored, files, others };
}

function lookAtListed(root: string, path: string, known: StampedState | undefined): StampedState {
  const entry = look(`${root}/${path}`, known);
  return entry === NOTHING && path.includes(NOT_UTF8) ? UNREADABLE : entry;
}

/** Takes every file's stamp. `known` saves reading the files and folders whose stamps it holds. Throws past `MAX_ENTRIES`. */
export async function scanTree(root: string, known?: Snapshot, options: ScanOptions = {}): Promise<Snapshot> {
  const { folders, ignored, files, others } = await layOut(root, known, options);
  const quickLook = stampFiles(root, files, !known, options.threads);
  const entries = new Map<string, StampedState>();
  const pace = pacer(options.signal);
  for (const path of others) {
    entries.set(path, lookAtListed(root, path, known?.entries.get(path)));
    // Awaiting for every path would slow the scan, even with nothing to wait for.
    const pause = pace();
    if (pause) await pause;
  }
  for (let index = 0; index < files.length; index++) {
    const path = files[index] as string;
    const earlier = known?.entries.get(path);
    const quick = quickLook(index, earlier);
    entries.set(path, quick ?? lookAtListed(root, path, earlier));
    const pause = (!quick || index % FILES_PER_PACE === 0) && pace();
    if (pause) await pause;
  }
  return { entries, ignored, folders };
}

/** The paths whose entries are not the very same in both, which a scan keeps so for as long as their stamps hold. */
export function compareEntries(before: Entries, after: Entries): { renewed: string[]; gone: string[] } {
  const renewed: string[] = [];
  let inBoth = 0;
  after.forEach((entry, path) => {
    const earlier = before.get(path);
    if (earlier) inBoth++;
    if (earlier !== entry) renewed.push(path);
  });
  const gone = inBoth === before.size ? [] : [...before.keys()].filter((path) => !after.has(path));
  return { renewed, gone };
}

/** Whether the scan passed over this path, or a folder above it. */
export function isLeftOut({ ignored }: Snapshot, path: string): boolean {
  return ignored.size > 0 && (ignored.has(path) || parentsOf(path).some((parent) => ignored.has(parent)));
}

/**
 * Scans again, and gives what differs from `before`. A path that a new ignore rule hides is looked up by name, and one
 * that an old rule hid is not new.
 */
export async function compareTree(
  root: string,
  before: Snapshot,
  threads?: StampThreads,
): Promise<{ after: Snapshot; changes: PathChange[] }> {
  const after = await scanTree(root, before, { threads });
  const { renewed, gone } = compareEntries(before.entries, after.entries);
  for (const path of gone) lookInto(after.entries, root, path, before.entries);
  const changes: PathChange[] = [];
  for (const path of [...renewed, ...gone]) {
    const { state } = after.entries.get(path) ?? NOTHING;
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
  const { renewed, gone } = compareEntries(before.entries, after.entries);
  return [...renewed, ...gone].filter((path) => {
    const earlier = before.entries.get(path);
    if (!earlier && isLeftOut(before, path)) return false;
    const now = after.entries.get(path)?.state ?? stateAt(path);
    return asFile(now) !== asFile(earlier?.state ?? ABSENT);
  });
}
