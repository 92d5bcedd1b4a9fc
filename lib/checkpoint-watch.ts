/** Knows the tree just before each command, doing what it can of the work while the model thinks. */
import { setTimeout as sleep } from 'node:timers/promises';
import { readTree, type SavedTree } from './checkpoint-baseline.ts';
import { isLeftOut, type Snapshot, scanTree } from './checkpoint-scan.ts';
import { lookInto, type StampedState } from './checkpoint-state.ts';
import type { Env } from './core-env.ts';
import { type GitIndex, readIndex } from './git-objects.ts';

/** Above this many entries, a scan is too slow to make twice for every command. */
const HUGE_TREE = 10_000;
/** A scan of a huge tree stands in for a new one for this long. */
const FRESH_MS = 4000;
/** Scanning ahead starts after `delayMs`, rests `restMs` between scans, and gives up after so many `scans`. */
const WARMING = { delayMs: 30, restMs: 2500, scans: 20 };

const isHuge = (tree: Snapshot): boolean => tree.entries.size > HUGE_TREE;

export class TreeWatcher {
  /** The baseline that an earlier run left. */
  cached: SavedTree | undefined;
  readonly #root: string;
  readonly #env: Env;
  readonly #cacheFolder: string | undefined;
  readonly #closing = new AbortController();
  /** Stops the scanning ahead. */
  #warming: AbortController | undefined;
  #latest: Snapshot | undefined;
  #latestAt = 0;
  /** The scan that is under way. */
  #scanning: Promise<Snapshot> | undefined;
  #gitIndex: Promise<GitIndex> | undefined;

  constructor(root: string, env: Env, cacheFolder: string | undefined) {
    this.#root = root;
    this.#env = env;
    this.#cacheFolder = cacheFolder;
  }

  /** Read once for the run. */
  gitIndex(): Promise<GitIndex> {
    this.#gitIndex ??= readIndex(this.#root, this.#env);
    return this.#gitIndex;
  }

  /** Takes note of a scan that has just ended. */
  remember(tree: Snapshot): void {
    this.#latest = tree;
    this.#latestAt = Date.now();
  }

  async #scanOnce(): Promise<Snapshot> {
    const tree = await scanTree(this.#root, this.#latest ?? this.cached, this.#closing.signal);
    this.remember(tree);
    return tree;
  }

  /** Joins the scan that is under way, or starts one. */
  #scan(): Promise<Snapshot> {
    if (!this.#latest && this.#cacheFolder) this.cached ??= readTree(this.#cacheFolder);
    this.#scanning ??= this.#scanOnce().finally(() => {
      this.#scanning = undefined;
    });
    return this.#scanning;
  }

  async #keepFresh(signal: AbortSignal): Promise<void> {
    for (let scans = 0; scans < WARMING.scans; scans++) {
      if (this.#latest && !isHuge(this.#latest)) return;
      const waitMs = Math.max(WARMING.delayMs, this.#latestAt + WARMING.restMs - Date.now());
      await sleep(waitMs, undefined, { ref: false, signal });
      const tree = await this.#scan();
      if (isHuge(tree)) await this.gitIndex();
    }
  }

  /** Scans ahead: once for a small tree, and again and again for a huge one. */
  warm(): void {
    if (this.#closing.signal.aborted) return;
    this.#warming?.abort();
    this.#warming = new AbortController();
    // Whatever went wrong here goes wrong again before the next command, which reports it.
    this.#keepFresh(this.#warming.signal).catch(() => {});
  }

  /** The tree now, with the ignored paths that git tracks or that are in `followed`. `reused` marks an older scan. */
  async now(followed: Iterable<string>): Promise<{ tree: Snapshot; reused: boolean }> {
    this.#warming?.abort();
    const readingIndex = this.gitIndex();
    const known = (await this.#scanning) ?? this.#latest;
    const reused = known !== undefined && isHuge(known) && Date.now() - this.#latestAt < FRESH_MS;
    const tree = reused ? known : await this.#scan();
    const { paths: tracked } = await readingIndex;
    const trackedButIgnored =
      tree.ignored.size > 0 ? tracked.filter((path) => !tree.entries.has(path) && isLeftOut(tree, path)) : [];
    const seen = new Map<string, StampedState>();
    for (const path of [...trackedButIgnored, ...followed]) lookInto(seen, this.#root, path, (known ?? tree).entries);
    for (const [path, entry] of seen) tree.entries.set(path, entry);
    return { tree, reused };
  }

  close(): void {
    this.#warming?.abort();
    this.#closing.abort();
  }
}
