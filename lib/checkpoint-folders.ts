/** Finds the paths that a scan has to look at. A folder that is as an earlier scan found it is not read again. */
import { type Dirent, lstatSync, statfsSync } from 'node:fs';
import { trustedCtime } from './checkpoint-state.ts';
import { statOf } from './checkpoint-store.ts';
import { formatCount } from './core-text.ts';
import { isByproduct } from './eco-generated.ts';
import { type Branch, hasSameRules, type Listing, MAX_ENTRIES, readBranch, startBranch } from './workspace-walk.ts';

/** Paths are root-relative. */
export interface Layout {
  /** The folders that were listed, by their prefix. */
  folders: Map<string, ListedFolder>;
  /** The regular files that are not ignored. While they stay the same, so does this very list. */
  files: readonly string[];
  /** Folders, each before what is in it, and links and the ignored files that are covered. */
  others: string[];
  /** The top-most paths that are passed over. */
  ignored: Set<string>;
}

interface ListedFolder {
  listing: Listing;
  /** The listing's regular files, from the root. */
  files: string[];
  /** How the folder stood before it was read, if any later change of its entries is sure to alter that. */
  stamp: string | undefined;
}

/** The root, or a folder at most two levels below it. */
const NEAR_ROOT = /^(?:[^/]+\/){0,2}$/;
const MAX_IGNORED_BYTES = 1_000_000;
/** Linux's numbers for the file systems that stamp a folder whenever its entries change. A share or a bucket may not. */
const STAMPS_FOLDERS = new Set(
  Object.values({
    btrfs: 0x9123683e,
    ext: 0xef53,
    f2fs: 0xf2f52010,
    overlay: 0x794c7630,
    tmpfs: 0x01021994,
    xfs: 0x58465342,
    zfs: 0x2fc12fc1,
  }),
);

function isStampedOnChange(folder: string): boolean {
  try {
    return STAMPS_FOLDERS.has(statfsSync(folder).type);
  } catch {
    return false;
  }
}

export function areSameLists<Item>(one: readonly Item[], other: readonly Item[]): boolean {
  return one.length === other.length && one.every((item, index) => item === other[index]);
}

/** `undefined` for a tool's folder, which is left out. Throws what the system throws. */
function listBranch(root: string, branch: Branch, known: ListedFolder | undefined): ListedFolder | undefined {
  const { prefix } = branch;
  const folder = `${root}/${prefix}`;
  const { dev, ino, mtimeMs, ctimeMs } = lstatSync(folder);
  const stamp = `${dev} ${ino} ${mtimeMs} ${ctimeMs}`;
  if (known?.stamp === stamp && hasSameRules(root, branch, known.listing)) return known;
  const isTrusted = trustedCtime(ctimeMs) > 0 && isStampedOnChange(folder);
  const listing = readBranch(root, branch);
  if (!listing) return undefined;
  const hasSameFiles = known && areSameLists(known.listing.files, listing.files);
  const files = hasSameFiles ? known.files : listing.files.map((name) => prefix + name);
  return { listing, files, stamp: isTrusted ? stamp : undefined };
}

/** A small ignored file near the root, such as `.env`, may be the only copy of something that a person wrote. */
function mayBeHandWritten(root: string, prefix: string, entry: Dirent): boolean {
  if (entry.isDirectory() || !NEAR_ROOT.test(prefix) || isByproduct(entry.name)) return false;
  return (statOf(root, prefix + entry.name)?.size ?? 0) <= MAX_IGNORED_BYTES;
}

function filesOf(folders: Layout['folders'], known: Layout | undefined): readonly string[] {
  const lists = Array.from(folders.values(), ({ files }) => files);
  const knownLists = Array.from(known?.folders.values() ?? [], ({ files }) => files);
  if (known && areSameLists(lists, knownLists)) return known.files;
  // `flat` takes several times as long.
  const all: string[] = [];
  for (const files of lists) for (const path of files) all.push(path);
  return all;
}

/** Tells `progress` the number of paths so far after each folder, and awaits what it gives. Throws past `MAX_ENTRIES`. */
export async function layOut(
  root: string,
  known: Layout | undefined,
  progress: (pathCount: number) => Promise<void> | undefined,
): Promise<Layout> {
  const folders = new Map<string, ListedFolder>();
  const ignored = new Set<string>();
  const others: string[] = [];
  let fileCount = 0;
  const queue = [startBranch(root)];
  for (const branch of queue) {
    const { prefix } = branch;
    const folder = prefix.slice(0, -1);
    let listed: ListedFolder | undefined;
    try {
      listed = listBranch(root, branch, known?.folders.get(prefix));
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
    for (const name of listing.links) others.push(prefix + name);
    for (const entry of listing.ignored) {
      if (mayBeHandWritten(root, prefix, entry)) others.push(prefix + entry.name);
      else ignored.add(prefix + entry.name);
    }
    for (const next of listing.branches) queue.push(next);
    fileCount += listed.files.length;
    const pathCount = fileCount + others.length;
    if (pathCount > MAX_ENTRIES) throw new Error(`the workspace has over ${formatCount(MAX_ENTRIES)} files`);
    const pause = progress(pathCount);
    if (pause) await pause;
  }
  return { folders, files: filesOf(folders, known), others, ignored };
}
