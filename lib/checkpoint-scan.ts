/** Looks at the whole tree, and tells what differs between two looks. It stores nothing. */

import { setImmediate } from 'node:timers/promises';
import { Entries } from './checkpoint-entries.ts';
import { areSameLists, type Layout, layOut } from './checkpoint-folders.ts';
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
import { parentsOf } from './sys-path.ts';

export interface Snapshot {
  entries: Entries;
  /** The top-most paths that were there and were not looked at. */
  ignored: Set<string>;
  /** What the scan itself found, before anything was added to `entries`. A tree that was read from the disk has none. */
  scanned?: Scanned;
}

interface Scanned {
  layout: Layout;
  entries: Entries;
  /** The entries of the layout's files, in the same order. */
  ofFiles: StampedState[];
}

export interface ScanOptions {
  signal?: AbortSignal | undefined;
  threads?: StampThreads | undefined;
  /** Stands in for `known`. It is called once the other threads have work to do meanwhile. */
  readSaved?: (() => Snapshot | undefined) | undefined;
}

const SLICE_MS = 8;
/** Asking the clock after each unchanged file would take a share of the scan. */
const FILES_PER_PACE = 64;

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

function lookAtListed(root: string, path: string, known: StampedState | undefined): StampedState {
  const entry = look(`${root}/${path}`, known);
  return entry === NOTHING && path.includes(NOT_UTF8) ? UNREADABLE : entry;
}

/** `entries` holds every path of the layout, and what is left of the `earlier` one. */
function removeUnlisted(entries: Entries, { files, others }: Layout, earlier: Layout | undefined): void {
  if (files === earlier?.files && areSameLists(others, earlier.others)) return;
  const paths = files.concat(others);
  // Names that are not UTF-8 can come out alike, and then counting proves nothing.
  if (entries.size === paths.length && !paths.some((path) => path.includes(NOT_UTF8))) return;
  const listed = new Set(paths);
  for (const [path] of entries) if (!listed.has(path)) entries.set(path, undefined);
}

/** Takes every file's stamp. `known` saves reading the files and folders whose stamps it holds. Throws past `MAX_ENTRIES`. */
export async function scanTree(
  root: string,
  known?: Snapshot,
  { signal, threads, readSaved }: ScanOptions = {},
): Promise<Snapshot> {
  const pace = pacer(signal);
  const layout = await layOut(root, known?.scanned?.layout, (pathCount) => {
    threads?.expect(pathCount);
    return pace();
  });
  const { files, others, ignored } = layout;
  const quickLook = stampFiles(root, files, !known && !readSaved, threads);
  const earlier = (known?.scanned ?? known ?? readSaved?.())?.entries.copy();
  const renewed = new Map<string, StampedState>();
  for (const path of others) {
    const was = earlier?.get(path);
    const entry = lookAtListed(root, path, was);
    if (entry !== was) renewed.set(path, entry);
    // Awaiting for every path would slow the scan, even with nothing to wait for.
    const pause = pace();
    if (pause) await pause;
  }
  // Finding each path in a map would add a tenth to the scan.
  const inSameOrder = known?.scanned?.layout.files === files ? known.scanned.ofFiles : undefined;
  const ofFiles: StampedState[] = [];
  for (let index = 0; index < files.length; index++) {
    const path = files[index] as string;
    const was = inSameOrder?.[index] ?? earlier?.get(path);
    const quick = quickLook(index, was);
    const entry = quick ?? lookAtListed(root, path, was);
    if (entry !== was) renewed.set(path, entry);
    ofFiles.push(entry);
    const pause = (!quick || index % FILES_PER_PACE === 0) && pace();
    if (pause) await pause;
  }
  if (earlier) for (const [path, entry] of renewed) earlier.set(path, entry);
  const entries = earlier ?? new Entries(renewed);
  removeUnlisted(entries, layout, known?.scanned?.layout);
  return { entries: entries.copy(), ignored, scanned: { layout, entries, ofFiles } };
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
  const { renewed, gone } = after.entries.since(before.entries);
  for (const path of gone) lookInto(after.entries, root, path, before.entries);
  const changes: PathChange[] = [];
  for (const path of [...renewed.keys(), ...gone].sort()) {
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
  const { renewed, gone } = after.entries.since(before.entries);
  return [...renewed.keys(), ...gone].sort().filter((path) => {
    const earlier = before.entries.get(path);
    if (!earlier && isLeftOut(before, path)) return false;
    const now = after.entries.get(path)?.state ?? stateAt(path);
    return asFile(now) !== asFile(earlier?.state ?? ABSENT);
  });
}
