/** The tree as it was before a command, on disk: what is where, and every content that git does not hold. */

import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Pack } from './checkpoint-pack.ts';
import { pacer, type Snapshot } from './checkpoint-scan.ts';
import { type Entry, fileState, hashOf, isState, look, modeOf, NOTHING, type Step } from './checkpoint-state.ts';
import { BASELINE, CACHE, FORMAT, statOf } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { attempt } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { hashBytes } from './git-hash.ts';
import { readBlobs } from './git-objects.ts';
import { readBytes } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';

export const TREE = 'tree.jsonl';
const COPIES = 'copies.pack';
/** Up to this much is copied whole, which also survives a command that destroys the repository. */
const SMALL = { files: 2000, bytes: 20_000_000 };
const MAX_COPY_BYTES = 2_000_000_000;
const GIT_BATCH_BYTES = 50_000_000;

export interface SavedTree extends Snapshot {
  /** Of the file that it was read from. */
  stamp: string;
  rows: number;
}

/** A baseline that came with a clone, or that holds a link, is not read. `known` is returned if it is still current. */
export function readTree(folder: string, known?: SavedTree): SavedTree | undefined {
  const file = statOf(folder)?.isDirectory() ? statOf(folder, TREE) : undefined;
  if (!file?.isFile() || (file.mode & 0o077) !== 0) return undefined;
  const stamp = `${file.ino}:${file.size}:${file.mtimeMs}`;
  if (known?.stamp === stamp) return known;
  const read = readRecords(join(folder, TREE));
  if (!read.ok) return undefined;
  const tree: SavedTree = { entries: new Map(), ignored: new Set(), stamp, rows: 0 };
  for (const { v, set, gone, ignored } of read.value.records) {
    if (v !== FORMAT || !Array.isArray(set) || !Array.isArray(gone) || !Array.isArray(ignored)) return undefined;
    for (const path of gone) tree.entries.delete(path);
    for (const row of set) {
      if (typeof row?.[0] !== 'string' || !isState(row[1]?.[0])) return undefined;
      tree.entries.set(row[0], row[1]);
    }
    tree.ignored = new Set(ignored);
    tree.rows += set.length + ignored.length + 1;
  }
  return tree;
}

/** Every method throws what the system throws. */
export class Baseline {
  readonly #folder: string;
  readonly #copies: Pack;
  #saved: Map<string, Entry>;
  #rows: number;
  /** Whether an earlier `save` has put every content of `#saved` within reach. */
  #complete = false;
  #worthKeeping = false;

  /** Opens the checkpoint's baseline. One that has none takes over the cache; the rename lets only one run do so. */
  constructor(checkpoint: string, cached?: SavedTree) {
    this.#folder = join(checkpoint, BASELINE);
    if (cached) attempt(() => renameSync(join(dirname(checkpoint), CACHE), this.#folder));
    const tree = readTree(this.#folder, cached);
    if (!tree) rmSync(this.#folder, { recursive: true, force: true });
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    this.#saved = tree?.entries ?? new Map();
    this.#rows = tree?.rows ?? 0;
    this.#copies = new Pack(join(this.#folder, COPIES), 'write');
  }

  /** Makes every file of `tree` recoverable. An entry whose file has moved on since the scan is corrected. */
  async save(root: string, { entries, ignored }: Snapshot, inGit: ReadonlySet<string>): Promise<void> {
    let treeBytes = 0;
    for (const entry of entries.values()) if (entry[1] <= MAX_FILE_BYTES) treeBytes += entry[1];
    const large = entries.size > SMALL.files || treeBytes > SMALL.bytes;
    const lacking: [string, Entry][] = [];
    for (const [path, entry] of entries) {
      const hash = this.#complete && this.#saved.get(path) === entry ? undefined : hashOf(entry[0]);
      if (hash && !(large && inGit.has(hash)) && !this.#copies.index.has(hash)) lacking.push([path, entry]);
    }
    const bytes = lacking.reduce((sum, [, entry]) => sum + entry[1], 0);
    if (bytes > MAX_COPY_BYTES)
      throw new Error(
        `${formatBytes(bytes)} is neither in git nor ignored, over the limit of ${formatBytes(MAX_COPY_BYTES)}`,
      );
    const pace = pacer();
    for (const [path, [state]] of lacking) {
      const read = readBytes(join(root, path), MAX_FILE_BYTES);
      const now = read.ok ? fileState(modeOf(state), this.#copies.put(read.value)) : undefined;
      if (now !== state) entries.set(path, read.ok && now ? [now, read.value.length, 0, 0, 0] : look(join(root, path)));
      await pace();
    }
    this.#copies.flush();
    const set: [string, Entry][] = [];
    for (const row of entries) if (this.#saved.get(row[0]) !== row[1]) set.push(row);
    const gone = [...this.#saved.keys()].filter((path) => !entries.has(path));
    appendRecord(join(this.#folder, TREE), { v: FORMAT, set, gone, ignored: [...ignored] }, { durable: true });
    [this.#saved, this.#complete] = [entries, true];
    this.#rows += set.length + ignored.size + 1;
    // Both files only grow, so a cache that is mostly stale is left to be made afresh.
    const fresh = this.#rows < 3 * entries.size + SMALL.files && this.#copies.size < 2 * treeBytes + SMALL.bytes;
    this.#worthKeeping = large && fresh;
  }

  /** Copies what `steps` replaced into `blobs`, and gives the paths whose contents are gone. */
  async rescue(root: string, env: Env, steps: readonly Step[], blobs: Pack): Promise<string[]> {
    const wanted = new Map<string, number>();
    for (const [path, before] of steps) {
      const hash = hashOf(before);
      if (!hash || blobs.index.has(hash)) continue;
      const bytes = this.#copies.get(hash);
      if (bytes) blobs.put(bytes);
      else wanted.set(hash, (this.#saved.get(path) ?? NOTHING)[1]);
    }
    for (const queue = [...wanted].sort((a, b) => b[1] - a[1]); queue.length > 0; ) {
      const batch = queue.splice(0, Math.ceil(GIT_BATCH_BYTES / Math.max(queue[0]?.[1] ?? 0, GIT_BATCH_BYTES / 1000)));
      let rest = await readBlobs(root, env, [...new Map(batch).keys()]);
      for (const [hash, size] of batch) {
        if (hashBytes(rest.subarray(0, size)) !== hash) continue;
        blobs.put(rest.subarray(0, size));
        rest = rest.subarray(size);
      }
    }
    return steps.flatMap(([path, before]) => (hashOf(before) && !blobs.index.has(before.slice(-40)) ? [path] : []));
  }

  /** With `share`, a large tree's baseline becomes the cache, unless another run has left one. */
  close(share = false): void {
    this.#copies.close();
    if (share && this.#worthKeeping) attempt(() => renameSync(this.#folder, join(this.#folder, '..', '..', CACHE)));
  }
}
