/** The tree as it was before a command, on disk: what is where, and every content that git does not hold. */

import { renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Entries } from './checkpoint-entries.ts';
import { Pack } from './checkpoint-pack.ts';
import { pacer, type Snapshot } from './checkpoint-scan.ts';
import {
  fileState,
  hashOf,
  isState,
  look,
  modeOf,
  type PathChange,
  type StampedState,
  type State,
  unstamped,
} from './checkpoint-state.ts';
import { BASELINE, CACHE, FORMAT, statOf } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { attempt } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { hashBytes } from './git-hash.ts';
import { readBlobs } from './git-objects.ts';
import { readBytes } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import { removeWhole } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';
import { fileTraits } from './sys-platform-paths.ts';

export const TREE = 'tree.jsonl';
const COPIES = 'copies.pack';
/** Up to this much is copied whole, which also survives a command that destroys the repository. */
const SMALL = { files: 2000, bytes: 20_000_000 };
const MAX_COPY_BYTES = 2_000_000_000;
const GIT_BATCH = { files: 1000, bytes: 50_000_000 };

export interface SavedTree extends Snapshot {
  /** Of the file that it was read from. */
  stamp: string;
  /** How many rows that file holds, outdated ones included. */
  rows: number;
}

/** A path and its `StampedState`, as the tree file holds them. */
type StoredEntry = [path: string, [state: State, size: number, mtimeMs: number, ctimeMs: number, inode: number]];

function toStoredEntry(path: string, { state, size, mtimeMs, ctimeMs, inode }: StampedState): StoredEntry {
  return [path, [state, size, mtimeMs, ctimeMs, inode]];
}

/** False for a row that is not valid. It indexes, since destructuring 50,000 arrays takes several times as long. */
function addStoredEntry(entries: Map<string, StampedState>, row: StoredEntry | undefined): boolean {
  const fields = row?.[1];
  if (typeof row?.[0] !== 'string' || !fields || !isState(fields[0])) return false;
  entries.set(row[0], { state: fields[0], size: fields[1], mtimeMs: fields[2], ctimeMs: fields[3], inode: fields[4] });
  return true;
}

/** Where no mode can tell our files from a clone's, each row names its folder's number on this disk, which no clone knows. */
function folderMark(folder: string): number | undefined {
  return fileTraits().hasModes ? undefined : statOf(folder)?.ino;
}

/** A baseline that came with a clone, or that holds a link, is not read. `known` is returned if it is still current. */
export function readTree(folder: string, known?: SavedTree): SavedTree | undefined {
  const file = statOf(folder)?.isDirectory() ? statOf(folder, TREE) : undefined;
  const isPrivateFile = file?.isFile() && (!fileTraits().hasModes || (file.mode & 0o077) === 0);
  if (!file || !isPrivateFile) return undefined;
  const stamp = `${file.ino}:${file.size}:${file.mtimeMs}`;
  if (known?.stamp === stamp) return known;
  const read = readRecords(join(folder, TREE));
  if (!read.ok) return undefined;
  const entries = new Map<string, StampedState>();
  let lastIgnored: string[] = [];
  let rows = 0;
  const mark = folderMark(folder);
  for (const { v, set, gone, ignored, madeIn } of read.value.records) {
    if (madeIn !== mark) return undefined;
    if (v !== FORMAT || !Array.isArray(set) || !Array.isArray(gone) || !Array.isArray(ignored)) return undefined;
    for (const path of gone) entries.delete(path);
    for (const row of set) {
      const isValid = addStoredEntry(entries, row);
      if (!isValid) return undefined;
    }
    lastIgnored = ignored;
    rows += set.length + ignored.length + 1;
  }
  return { entries: new Entries(entries), ignored: new Set(lastIgnored), stamp, rows };
}

/** Of the files that can be saved. */
function bytesIn(entries: Entries): number {
  let bytes = 0;
  for (const [, { size }] of entries) if (size <= MAX_FILE_BYTES) bytes += size;
  return bytes;
}

const isLarge = (entries: Entries): boolean => entries.size > SMALL.files || bytesIn(entries) > SMALL.bytes;

/** Puts into `pack` those of the contents that git still has. `sizes` gives each one's size by its hash. */
async function copyFromGit(root: string, env: Env, sizes: ReadonlyMap<string, number>, pack: Pack): Promise<void> {
  const largestFirst = [...sizes].map(([hash, size]) => ({ hash, size })).sort((a, b) => b.size - a.size);
  while (largestFirst.length > 0) {
    const largest = largestFirst[0]?.size ?? 0;
    const count = Math.min(GIT_BATCH.files, Math.ceil(GIT_BATCH.bytes / largest));
    const batch = largestFirst.splice(0, count);
    const hashes = batch.map(({ hash }) => hash);
    // The contents come end to end, without those that git has lost.
    let rest = await readBlobs(root, env, hashes);
    for (const { hash, size } of batch) {
      const bytes = rest.subarray(0, size);
      if (hashBytes(bytes) !== hash) continue;
      pack.put(bytes);
      rest = rest.subarray(size);
    }
  }
}

/** Every method throws what the system throws. */
export class Baseline {
  readonly #folder: string;
  readonly #copies: Pack;
  /** What the tree file says now. */
  #saved: Entries;
  #rows: number;
  /** Whether an earlier `save` has put every content of `#saved` within reach. */
  #complete = false;

  /** Opens the checkpoint's baseline. One that has none takes over the cache; the rename lets only one run do so. */
  constructor(checkpoint: string, cached?: SavedTree) {
    this.#folder = join(checkpoint, BASELINE);
    if (cached) attempt(() => renameSync(join(dirname(checkpoint), CACHE), this.#folder));
    const tree = readTree(this.#folder, cached);
    if (!tree) removeWhole(this.#folder);
    makeFolders(this.#folder, 0o700);
    this.#saved = tree?.entries ?? new Entries();
    this.#rows = tree?.rows ?? 0;
    this.#copies = new Pack(join(this.#folder, COPIES), 'write');
  }

  /** Copies each file whose contents are neither copied yet nor in `heldByGit`. */
  async #copyLacking(root: string, entries: Entries, heldByGit: ReadonlySet<string>): Promise<void> {
    const lacking = new Map<string, State>();
    let bytes = 0;
    const unsure = this.#complete ? entries.since(this.#saved).renewed : entries;
    for (const [path, entry] of unsure) {
      const hash = hashOf(entry.state);
      if (!hash || heldByGit.has(hash) || this.#copies.index.has(hash)) continue;
      lacking.set(path, entry.state);
      bytes += entry.size;
    }
    if (bytes > MAX_COPY_BYTES)
      throw new Error(
        `${formatBytes(bytes)} is neither in git nor ignored, over the limit of ${formatBytes(MAX_COPY_BYTES)}`,
      );
    const pace = pacer();
    for (const [path, scanned] of lacking) {
      const read = readBytes(join(root, path), MAX_FILE_BYTES);
      if (read.ok) {
        const hash = this.#copies.put(read.value);
        const copied = fileState(modeOf(scanned), hash);
        if (copied !== scanned) entries.set(path, unstamped(copied, read.value.length));
      } else entries.set(path, look(join(root, path)));
      await pace();
    }
    this.#copies.flush();
  }

  /** Appends to the tree file what differs from the last save. */
  #writeTree({ entries, ignored }: Snapshot): void {
    const { renewed, gone } = entries.since(this.#saved);
    const set: StoredEntry[] = [];
    for (const [path, entry] of renewed) set.push(toStoredEntry(path, entry));
    const record = { v: FORMAT, set, gone, ignored: [...ignored], madeIn: folderMark(this.#folder) };
    appendRecord(join(this.#folder, TREE), record, { durable: true, soleWriter: true });
    this.#saved = entries.copy();
    this.#rows += set.length + ignored.size + 1;
  }

  /** Makes every file of `tree` recoverable. An entry whose file has changed since the scan is corrected. */
  async save(root: string, tree: Snapshot, inGit: ReadonlySet<string>): Promise<void> {
    const { entries } = tree;
    await this.#copyLacking(root, entries, isLarge(entries) ? inGit : new Set());
    this.#writeTree(tree);
    this.#complete = true;
  }

  /** Both files only grow, so a cache that is mostly outdated is left to be made afresh. */
  #isWorthCaching(): boolean {
    const entries = this.#saved;
    if (!this.#complete || !isLarge(entries)) return false;
    return this.#rows < 3 * entries.size + SMALL.files && this.#copies.size < 2 * bytesIn(entries) + SMALL.bytes;
  }

  /** Copies what `changes` replaced into `blobs`, and gives the paths whose contents are gone. */
  async copyReplaced(root: string, env: Env, changes: readonly PathChange[], blobs: Pack): Promise<string[]> {
    const lackingHash = (state: State): string | undefined => {
      const hash = hashOf(state);
      return hash && !blobs.index.has(hash) ? hash : undefined;
    };
    const sizesInGit = new Map<string, number>();
    for (const { path, before } of changes) {
      const hash = lackingHash(before);
      if (!hash) continue;
      const bytes = this.#copies.get(hash);
      if (bytes) blobs.put(bytes);
      else sizesInGit.set(hash, this.#saved.get(path)?.size ?? 0);
    }
    await copyFromGit(root, env, sizesInGit, blobs);
    return changes.filter(({ before }) => lackingHash(before)).map(({ path }) => path);
  }

  /** With `offerAsCache`, a large tree's baseline becomes the cache, unless another run has left one. */
  close({ offerAsCache = false } = {}): void {
    this.#copies.close();
    const cache = join(this.#folder, '..', '..', CACHE);
    if (offerAsCache && this.#isWorthCaching()) attempt(() => renameSync(this.#folder, cache));
  }
}
