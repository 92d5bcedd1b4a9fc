/** Knows the tree just before each command, doing what it can of the work while the model thinks. */
import { setTimeout as sleep } from 'node:timers/promises';
import { readTree, type SavedTree } from './checkpoint-baseline.ts';
import { isLeftOut, type Snapshot, scanTree } from './checkpoint-scan.ts';
import { type Entry, lookInto } from './checkpoint-state.ts';
import type { Env } from './core-env.ts';
import { type GitIndex, readIndex } from './git-objects.ts';

/** Above this many entries, a scan is too slow to make twice for every command. */
const HUGE = 10_000;
/** A scan of a huge tree stands in for a new one for this long. */
const FRESH_MS = 4000;
const WARM = { delayMs: 30, restMs: 2500, scans: 20 };

export class Watch {
  /** The baseline that an earlier run left. */
  cached: SavedTree | undefined;
  readonly #root: string;
  readonly #env: Env;
  readonly #cache: string | undefined;
  readonly #closed = new AbortController();
  #idle: AbortController | undefined;
  #latest: Snapshot | undefined;
  #latestAt = 0;
  #scanning: Promise<Snapshot> | undefined;
  #index: Promise<GitIndex> | undefined;

  constructor(root: string, env: Env, cache: string | undefined) {
    [this.#root, this.#env, this.#cache] = [root, env, cache];
  }

  index(): Promise<GitIndex> {
    this.#index ??= readIndex(this.#root, this.#env);
    return this.#index;
  }

  saw(tree: Snapshot): Snapshot {
    [this.#latest, this.#latestAt] = [tree, Date.now()];
    return tree;
  }

  #scan(): Promise<Snapshot> {
    if (!this.#latest && this.#cache) this.cached ??= readTree(this.#cache);
    this.#scanning ??= scanTree(this.#root, this.#latest ?? this.cached, this.#closed.signal)
      .then((tree) => this.saw(tree))
      .finally(() => {
        this.#scanning = undefined;
      });
    return this.#scanning;
  }

  async #keepFresh(signal: AbortSignal): Promise<void> {
    for (let scans = 0; scans < WARM.scans && (!this.#latest || this.#latest.entries.size > HUGE); scans++) {
      await sleep(Math.max(WARM.delayMs, this.#latestAt + WARM.restMs - Date.now()), undefined, { ref: false, signal });
      if ((await this.#scan()).entries.size > HUGE) await this.index();
    }
  }

  warm(): void {
    if (this.#closed.signal.aborted) return;
    this.#idle?.abort();
    this.#idle = new AbortController();
    // Whatever went wrong here goes wrong again before the next command, which reports it.
    this.#keepFresh(this.#idle.signal).catch(() => {});
  }

  /** The tree now, with the ignored paths that git tracks or that are in `followed`. `exact` is false for a reused scan. */
  async now(followed: Iterable<string>): Promise<{ tree: Snapshot; exact: boolean }> {
    this.#idle?.abort();
    const index = this.index();
    const known = (await this.#scanning) ?? this.#latest;
    const reuse = known !== undefined && known.entries.size > HUGE && Date.now() - this.#latestAt < FRESH_MS;
    const tree = reuse ? known : await this.#scan();
    const { paths } = await index;
    const tracked =
      tree.ignored.size > 0 ? paths.filter((path) => !tree.entries.has(path) && isLeftOut(tree, path)) : [];
    const seen = new Map<string, Entry>();
    for (const path of [...tracked, ...followed]) lookInto(seen, this.#root, path, (known ?? tree).entries);
    for (const [path, entry] of seen) tree.entries.set(path, entry);
    return { tree, exact: !reuse };
  }

  close(): void {
    this.#idle?.abort();
    this.#closed.abort();
  }
}
