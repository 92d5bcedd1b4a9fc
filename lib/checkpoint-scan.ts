/** Looks at the whole tree, and tells what differs between two looks. It stores nothing. */

import { ABSENT, type Entry, look, lookInto, NOT_UTF8, NOTHING, type Step, UNREADABLE } from './checkpoint-state.ts';
import { statOf } from './checkpoint-store.ts';
import { formatCount } from './core-text.ts';
import { parentsOf } from './sys-path.ts';
import { type Listing, MAX_ENTRIES, readBranch, startBranch } from './workspace-walk.ts';

export interface Snapshot {
  entries: Map<string, Entry>;
  /** The top-most paths that were there and were not looked at. */
  ignored: Set<string>;
}

const SLICE_MS = 8;
/** An ignored file near the root, such as `.env`, may be the only copy of something that a person wrote. */
const NEAR_ROOT = /^(?:[^/]+\/){0,2}$/;
const MAX_IGNORED_BYTES = 1_000_000;
const GENERATED =
  /\.(?:log|tmp|pid|sw.|[oad]|so|obj|out|exe|test|class|py[co]|map|tsbuildinfo|\w*cache|DS_Store)$|^\.?coverage|^junit/;

/** Lets signals and replies through during long work. Throws once `signal` is aborted. */
export function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
  let since = Date.now();
  return () => {
    if (Date.now() - since < SLICE_MS) return undefined;
    return new Promise((resolve) => setImmediate(resolve)).then(() => {
      signal?.throwIfAborted();
      since = Date.now();
    });
  };
}

/** `known` saves reading the files whose stamps it holds. Throws past `MAX_ENTRIES`. */
export async function scanTree(root: string, known?: Snapshot, signal?: AbortSignal): Promise<Snapshot> {
  const { entries, ignored }: Snapshot = { entries: new Map(), ignored: new Set() };
  const pace = pacer(signal);
  const add = (path: string) => entries.set(path, look(`${root}/${path}`, known?.entries.get(path)));
  const queue = [startBranch(root)];
  for (const branch of queue) {
    const { prefix } = branch;
    let listing: Listing | undefined;
    try {
      listing = readBranch(root, branch);
      if (prefix && listing) add(prefix.slice(0, -1));
    } catch (error) {
      if (!prefix) throw error;
      add(prefix.slice(0, -1));
    }
    if (!listing) {
      ignored.add(prefix.slice(0, -1));
      continue;
    }
    for (const name of listing.files.concat(listing.links)) {
      add(prefix + name);
      if (name.includes(NOT_UTF8) && entries.get(prefix + name) === NOTHING) entries.set(prefix + name, UNREADABLE);
      const pause = pace();
      if (pause) await pause;
    }
    for (const entry of listing.ignored) {
      const path = prefix + entry.name;
      const wanted = !entry.isDirectory() && NEAR_ROOT.test(prefix) && !GENERATED.test(entry.name);
      if (wanted && (statOf(root, path)?.size ?? 0) <= MAX_IGNORED_BYTES) add(path);
      else ignored.add(path);
    }
    for (const next of listing.branches) queue.push(next);
    if (entries.size > MAX_ENTRIES) throw new Error(`the workspace has over ${formatCount(MAX_ENTRIES)} files`);
  }
  return { entries, ignored };
}

export function isLeftOut({ ignored }: Snapshot, path: string): boolean {
  return ignored.size > 0 && (ignored.has(path) || parentsOf(path).some((parent) => ignored.has(parent)));
}

/**
 * Scans again, and gives what differs from `before`. A path that a new ignore rule hides is looked up by name, and one
 * that an old rule hid is not new.
 */
export async function compareTree(root: string, before: Snapshot): Promise<{ after: Snapshot; steps: Step[] }> {
  const after = await scanTree(root, before);
  for (const path of before.entries.keys())
    if (!after.entries.has(path)) lookInto(after.entries, root, path, before.entries);
  const steps: Step[] = [];
  for (const [path, [state]] of after.entries) {
    const was = before.entries.get(path)?.[0] ?? (isLeftOut(before, path) ? state : ABSENT);
    if (was !== state) steps.push([path, was, state]);
  }
  return { after, steps };
}

/** When a path last changed. Moving a folder stamps only the folder, and a deletion only the folder that is left. */
export function changedAt(path: string, before: Snapshot, after: Snapshot): number {
  let time = 0;
  for (const each of [path, ...parentsOf(path).reverse()]) {
    const [, , , ctime, inode] = after.entries.get(each) ?? NOTHING;
    if (time === 0 || inode !== before.entries.get(each)?.[4]) time = Math.max(time, Math.abs(ctime));
  }
  return time || Number.POSITIVE_INFINITY;
}
