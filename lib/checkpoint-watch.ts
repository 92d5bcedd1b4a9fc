/** Scans the tree just before each command. The first, slow reading of every file is done while the model thinks. */
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readTree, type SavedTree } from './checkpoint-baseline.ts';
import { isLeftOut, type Snapshot, scanTree } from './checkpoint-scan.ts';
import { StampThreads } from './checkpoint-stamps.ts';
import { lookInto, type StampedState } from './checkpoint-state.ts';
import type { Env } from './core-env.ts';
import { type GitIndex, readIndex } from './git-objects.ts';

const WARM_DELAY_MS = 30;
/** Above this many entries, git's index is worth reading ahead too. */
const HUGE_TREE = 10_000;

export class TreeWatcher {
  /** The baseline that an earlier run left. */
  cached: SavedTree | undefined;
  readonly threads = new StampThreads();
  readonly #root: string;
  readonly #env: Env;
  readonly #cacheFolder: string | undefined;
  readonly #closing = new AbortController();
  /** Its stamps save the next scan from reading unchanged files. */
  #latest: Snapshot | undefined;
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
  }

  /** `undefined` where no earlier run has left a baseline. */
  #cacheReader(): (() => SavedTree | undefined) | undefined {
    const folder = this.#cacheFolder;
    if (!folder || !existsSync(folder)) return undefined;
    return () => {
      this.cached ??= readTree(folder);
      return this.cached;
    };
  }

  async #scan(): Promise<Snapshot> {
    const options = { signal: this.#closing.signal, threads: this.threads, readSaved: this.#cacheReader() };
    this.#scanning = scanTree(this.#root, this.#latest, options);
    try {
      this.#latest = await this.#scanning;
      return this.#latest;
    } finally {
      this.#scanning = undefined;
    }
  }

  async #scanAhead(): Promise<void> {
    await sleep(WARM_DELAY_MS, undefined, { ref: false, signal: this.#closing.signal });
    if (this.#latest || this.#scanning) return;
    const tree = await this.#scan();
    if (tree.entries.size > HUGE_TREE) await this.gitIndex();
  }

  warm(): void {
    // Whatever went wrong here goes wrong again before the next command, which reports it.
    this.#scanAhead().catch(() => {});
  }

  /**
   * The tree now, with the ignored paths that git tracks or that are in `followed`. An older scan never stands in for
   * it: an edit that the user made since would be lost if the command then changed the same file.
   */
  async now(followed: Iterable<string>): Promise<Snapshot> {
    const readingIndex = this.gitIndex();
    const known = (await this.#scanning) ?? this.#latest;
    const tree = await this.#scan();
    const { paths: tracked } = await readingIndex;
    const trackedButIgnored =
      tree.ignored.size > 0 ? tracked.filter((path) => !tree.entries.has(path) && isLeftOut(tree, path)) : [];
    const seen = new Map<string, StampedState>();
    for (const path of [...trackedButIgnored, ...followed]) lookInto(seen, this.#root, path, (known ?? tree).entries);
    for (const [path, entry] of seen) tree.entries.set(path, entry);
    return tree;
  }

  close(): void {
    this.#closing.abort();
    this.threads.close();
  }
}
