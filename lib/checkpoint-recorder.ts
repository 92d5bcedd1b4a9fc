/** Records every change that a run makes, by its tools and by its commands, so that it can be undone. */

import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Baseline } from './checkpoint-baseline.ts';
import { watchIgnored } from './checkpoint-ignored.ts';
import { intendedChanges } from './checkpoint-intent.ts';
import { ownChanges } from './checkpoint-others.ts';
import { compareTree, differingFiles, type Snapshot } from './checkpoint-scan.ts';
import { carriedOut, HEARTBEAT_MS, settleAll } from './checkpoint-settle.ts';
import {
  ABSENT,
  asFile,
  hashOf,
  kindOf,
  look,
  type NetChange,
  NOTHING,
  type PathChange,
  unstamped,
  versionsOf,
} from './checkpoint-state.ts';
import { type Action, BASELINE, CACHE, Checkpoint, JOURNAL, prune, statOf } from './checkpoint-store.ts';
import { UnsavedPaths } from './checkpoint-unsaved.ts';
import { TreeWatcher } from './checkpoint-watch.ts';
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import { type FileVersions, MAX_FILE_BYTES } from './core-file-version.ts';
import { attempt, errorMessage, fail, ok, type Result } from './core-result.ts';
import { formatBytes, formatCount, listed, oneLine, shownName } from './core-text.ts';
import { countChanges } from './edit-diff.ts';
import { readBytes } from './sys-file.ts';
import { giveToFolderOwner } from './sys-owner.ts';
import { parentsOf } from './sys-path.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { setContentsAside } from './workspace-aside.ts';
import { type FileOp, MAX_EDIT_BYTES } from './workspace-files.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder, storePath } from './workspace-store.ts';

/** `apply`, `around` and `catchUp` are called one at a time, though a command may call `around` for a part of itself. */
export interface Recorder {
  /** Saves what `ops` replace, then calls `write`. Refuses if that cannot be saved. */
  apply(ops: readonly FileOp[], write: () => Promise<Result<void>>): Promise<Result<void>>;
  /**
   * Saves the tree, runs the command and records what it changed. Refuses if the tree cannot be saved. The command can
   * ask for the paths that are `unsaved`.
   */
  around<T>(command: (unsaved: () => string[]) => Promise<T>): Promise<Result<T>>;
  /** Records what has changed since the last action: as the run's if something of its own was running, else as `outside`. */
  catchUp(): Promise<void>;
  /** Looks at the tree in short slices while the model thinks. Stores nothing. */
  warm(): void;
  /** Each file or link that the run has net-changed, as it was before. Readable until `close`. */
  originals(): FileVersions;
  /** Every change so far, in order. `at` only counts them. */
  readonly actions: readonly Action[];
  /** Contents that a step replaced. */
  saved(hash: string): Buffer | undefined;
  /** Leaves no timer, open file or temporary folder. */
  close(): void;
}

export interface RecorderOptions {
  paths: Paths;
  log: Log;
  /** The run's id, which names its checkpoint. */
  id: string;
  task: string;
  env: Env;
  /** Without it, changes are tracked as far as they can be, in a temporary folder, and nothing is refused. */
  keep: boolean;
  /** Whether something of the run's goes on running between actions, so that changes in that time are the run's too. */
  busy?: () => boolean;
}

/** A stretch of time whose changes are the run's. One that is open at `close` is settled like a killed command. */
interface Span {
  before: Snapshot;
  /** Touches the journal, so that a later run can tell when this one died. */
  heartbeat: NodeJS.Timeout;
  /** The ignored files that have been changed or removed so far. */
  changedIgnored(): string[];
}

type Source = 'tool' | 'command';

const BACKGROUND_NOTICE =
  'Something now runs in the background, so undoing this turn takes back every change made during it, your own edits included.';
const WHY_UNSAVED = `over ${formatBytes(MAX_FILE_BYTES)}, unreadable, special or not named in UTF-8`;
const MAX_PATHS_NAMED = 20;

function kindOfChange({ first, last }: NetChange): 'reverted' | 'created' | 'deleted' | 'modified' {
  if (asFile(first) === asFile(last)) return 'reverted';
  if (asFile(first) === ABSENT) return 'created';
  return asFile(last) === ABSENT ? 'deleted' : 'modified';
}

class RunRecorder implements Recorder {
  readonly actions: Action[] = [];
  readonly #options: RecorderOptions;
  readonly #root: string;
  readonly #watcher: TreeWatcher;
  readonly #unsaved: UnsavedPaths;
  /** What the run has done to each path so far. */
  readonly #net = new Map<string, NetChange>();
  /** The folder that holds the checkpoint's folder. */
  #store: string | undefined;
  #checkpoint: Checkpoint | undefined;
  #baseline: Baseline | undefined;
  #span: Span | undefined;
  /** The tree as the last command left it, with what tools have written since. */
  #expected: Snapshot | undefined;
  /** When the scan began that the span is measured from. */
  #scannedAt = 0;
  #commandsRunning = 0;
  #toldOfBackground = false;
  #toldOfGaps = false;
  #closed = false;

  constructor(options: RecorderOptions) {
    this.#options = options;
    this.#root = options.paths.root;
    this.#unsaved = new UnsavedPaths(this.#root);
    const cache = storePath(options.paths, `checkpoints/${CACHE}`);
    this.#watcher = new TreeWatcher(this.#root, options.env, cache.ok ? cache.value : undefined);
  }

  #notify(text: string): void {
    this.#options.log.add({ type: 'notice', text });
  }

  /** Called after each wait that comes before something is opened, since `close` may have come in between. */
  #throwIfClosed(): void {
    if (this.#closed) throw new Error('the run has ended');
  }

  #openStore(): string {
    const { paths, keep } = this.#options;
    const store = keep ? storeFolder(paths, 'checkpoints') : ok(this.#store ?? makeTemp('changes'));
    if (!store.ok) throw new Error(store.message.replace(/\.$/, ''));
    this.#store = store.value;
    return store.value;
  }

  #createCheckpoint(store: string): Checkpoint {
    const { id, task, keep } = this.#options;
    const old = this.#checkpoint;
    const checkpoint = new Checkpoint(join(store, id), oneLine(task, 200));
    this.#checkpoint = checkpoint;
    if (!old) return checkpoint;
    // `git clean -x` takes our folder with it. This run's part is still open, and is written out again.
    for (const hash of old.blobs.index.keys()) checkpoint.blobs.put(old.blobs.get(hash) ?? Buffer.alloc(0));
    for (const action of old.written) checkpoint.append(action);
    old.blobs.close();
    if (keep) this.#notify('.acuvo/checkpoints was deleted. This run can still be undone; earlier runs cannot.');
    return checkpoint;
  }

  async #openCheckpoint(): Promise<Checkpoint> {
    this.#throwIfClosed();
    if (this.#checkpoint && statOf(this.#checkpoint.folder, JOURNAL)) return this.#checkpoint;
    const store = this.#openStore();
    await settleAll(this.#options.paths, this.#options.env, store);
    this.#throwIfClosed();
    return this.#createCheckpoint(store);
  }

  /**
   * Runs the saving that comes before an action. If that fails, the message starts with `outcome`. A run that keeps no
   * checkpoint goes ahead without it.
   */
  async #backUp<Value>(outcome: string, save: () => Promise<Value>): Promise<Result<Value | undefined>> {
    const { keep } = this.#options;
    try {
      if (keep && this.#checkpoint?.pending) throw new Error('the last change could not be recorded');
      return ok(await save());
    } catch (error) {
      const cause = errorMessage(error);
      const advice = 'Correct that, or use --no-checkpoint to work without undo';
      if (keep) return fail('disk', `${outcome}, because no backup could be made: ${cause}. ${advice}.`);
      if (!this.#toldOfGaps) this.#notify(`The list of changes may be incomplete: ${cause}.`);
      this.#toldOfGaps = true;
      return ok(undefined);
    }
  }

  #tellUnrecoverable(paths: readonly string[], why: string): void {
    if (paths.length === 0 || !this.#options.keep) return;
    const more = paths.length > MAX_PATHS_NAMED ? ` and ${formatCount(paths.length - MAX_PATHS_NAMED)} more` : '';
    this.#notify(
      `Rewind cannot bring back ${paths.slice(0, MAX_PATHS_NAMED).map(shownName).join(', ')}${more}: ${why}.`,
    );
  }

  #countLines(path: string, { first, last }: NetChange): { added: number; removed: number } {
    const now = hashOf(last) ? readBytes(join(this.#root, path), MAX_EDIT_BYTES) : ok(null);
    const old = this.saved(hashOf(first) ?? '') ?? null;
    const isCountable = now.ok && (old?.length ?? 0) <= MAX_EDIT_BYTES;
    return isCountable ? countChanges(old, now.value) : { added: 0, removed: 0 };
  }

  /** Logs each change of a file, net of the whole run. */
  #logChanges(changes: readonly PathChange[], source: Source): void {
    const { log, id, keep } = this.#options;
    if (keep && changes.length > 0 && this.#net.size === 0) log.add({ type: 'checkpoint', id });
    for (const { path, before, after } of changes) {
      const net = { first: this.#net.get(path)?.first ?? before, last: after };
      this.#net.set(path, net);
      if (asFile(before) === asFile(after)) continue;
      log.add({ type: 'change', path, kind: kindOfChange(net), source, ...this.#countLines(path, net) });
    }
  }

  async apply(ops: readonly FileOp[], write: () => Promise<Result<void>>): Promise<Result<void>> {
    const busy = this.#options.busy?.();
    const tree = await this.#endSpan('tool');
    try {
      return await this.#recordWrite(ops, write);
    } finally {
      if (busy) await this.#startBackgroundSpan(tree);
    }
  }

  async #recordWrite(ops: readonly FileOp[], write: () => Promise<Result<void>>): Promise<Result<void>> {
    const intent = intendedChanges(this.#root, ops);
    const backedUp = await this.#backUp('Nothing was changed', async () => {
      const unsaved = intent.find(({ before }) => kindOf(before) === 'unsaved');
      if (unsaved && this.#options.keep) throw new Error(`\`${shownName(unsaved.path)}\` is ${WHY_UNSAVED}`);
      const checkpoint = await this.#openCheckpoint();
      checkpoint.intend(this.#root, intent);
      return checkpoint;
    });
    if (!backedUp.ok) return backedUp;
    try {
      return await write();
    } finally {
      const steps = carriedOut(this.#root, intent);
      // If this fails, the intent stands for it.
      attempt(() => backedUp.value?.append({ type: 'changes', at: Date.now(), steps }));
      this.actions.push({ type: 'changes', at: this.actions.length, steps });
      this.#logChanges(steps, 'tool');
      for (const { path, after } of steps) this.#expected?.entries.set(path, unstamped(after));
    }
  }

  async #saveBaseline(checkpoint: Checkpoint, tree: Snapshot): Promise<void> {
    const { objects } = await this.#watcher.gitIndex();
    this.#throwIfClosed();
    const wasDeleted = !statOf(checkpoint.folder, BASELINE);
    if (wasDeleted) {
      this.#baseline?.close();
      this.#baseline = undefined;
    }
    this.#baseline ??= new Baseline(checkpoint.folder, this.#watcher.cached);
    await this.#baseline.save(this.#root, tree, objects);
  }

  /** Scans the tree, and logs what somebody else has changed since the run last looked. */
  async #lookAround(): Promise<Snapshot> {
    this.#scannedAt = Date.now();
    const tree = await this.#watcher.now(this.#net.keys());
    const paths = this.#expected ? differingFiles(this.#root, this.#expected, tree) : [];
    this.#expected = { ...tree, entries: tree.entries.copy() };
    if (paths.length === 0 || this.#closed) return tree;
    this.#options.log.add({ type: 'outside', paths });
    const own = paths.filter((path) => this.#net.has(path));
    if (own.length > 0) this.#notify(`Somebody else has changed ${listed(own)} since this run did.`);
    return tree;
  }

  /** From `carried`, the tree with which the last span ended, no change can fall between the two. */
  async #startSpan(carried?: Snapshot): Promise<void> {
    const checkpoint = await this.#openCheckpoint();
    // A copy, since saving corrects the entries of files that have changed since, which would hide that change.
    const tree = carried ? { ...carried, entries: carried.entries.copy() } : await this.#lookAround();
    await this.#saveBaseline(checkpoint, tree);
    this.#throwIfClosed();
    checkpoint.append({ type: 'command', at: Date.now(), steps: [] });
    const touchJournal = (): void =>
      attempt(() => utimesSync(join(checkpoint.folder, JOURNAL), new Date(), new Date()));
    this.#unsaved.noteStart(tree);
    this.#span = {
      before: carried ?? tree,
      heartbeat: setInterval(touchJournal, HEARTBEAT_MS).unref(),
      changedIgnored: watchIgnored(this.#root, tree),
    };
  }

  /** The ignored paths that the span removed or changed, without those inside one that is removed. */
  #lostIgnored({ before, changedIgnored }: Span): string[] {
    const isGone = (path: string): boolean =>
      !before.entries.has(path) && look(join(this.#root, path), NOTHING) === NOTHING;
    const gone = new Set([...before.ignored].filter(isGone));
    const changed = changedIgnored().filter((path) => ![path, ...parentsOf(path)].some((each) => gone.has(each)));
    return [...gone, ...changed].filter((path) => !this.#unsaved.isOwn(path));
  }

  /** A rewind goes back to before the run's first change of a file, which is past anything that was saved there since. */
  #keepOverwrittenEdits(steps: readonly PathChange[]): void {
    const edits = new Map<string, Buffer>();
    for (const { path, before } of steps) {
      const { first, last } = this.#net.get(path) ?? { first: before, last: before };
      const bytes = before !== first && before !== last ? this.saved(hashOf(before) ?? '') : undefined;
      if (bytes) edits.set(path, bytes);
    }
    if (edits.size === 0 || !this.#options.keep) return;
    const kept = setContentsAside(this.#options.paths, edits);
    const where = kept.ok ? `Your version is in ${kept.value}.` : kept.message;
    this.#notify(`A command changed ${listed([...edits.keys()], MAX_PATHS_NAMED)} after you did. ${where}`);
  }

  /** Saves what the span's changes replaced, writes them to the journal, and tells of what cannot be undone. */
  async #storeChanges(span: Span, steps: PathChange[]): Promise<void> {
    const checkpoint = await this.#openCheckpoint();
    const lost = (await this.#baseline?.copyReplaced(this.#root, this.#options.env, steps, checkpoint.blobs)) ?? [];
    const ignored = this.#lostIgnored(span);
    checkpoint.append({ type: 'changes', at: Date.now(), steps, ...(ignored.length > 0 && { unsaved: ignored }) });
    this.#keepOverwrittenEdits(steps);
    const lostOriginals = lost.filter((path) => !this.#net.has(path));
    const unsaved = steps.filter(({ before }) => kindOf(before) === 'unsaved').map(({ path }) => path);
    this.#tellUnrecoverable(lostOriginals, 'git no longer has the earlier contents');
    this.#tellUnrecoverable(unsaved, WHY_UNSAVED);
    this.#tellUnrecoverable(ignored, 'what is ignored or generated is not saved before a command');
  }

  /** Records what changed in the span, if one is open, and gives the tree as it found it. */
  async #endSpan(source: Source): Promise<Snapshot | undefined> {
    const { paths, log, id } = this.#options;
    const span = this.#span;
    if (!span || this.#closed) return undefined;
    this.#span = undefined;
    let changes: PathChange[] = [];
    let tree: Snapshot | undefined;
    try {
      const from = this.#scannedAt;
      this.#scannedAt = Date.now();
      const compared = await compareTree(this.#root, span.before, this.#watcher.threads);
      tree = compared.after;
      this.#watcher.remember(tree);
      this.#unsaved.noteCommand(span.before, tree);
      this.#expected = tree;
      if (compared.changes.length > 0) changes = ownChanges(paths, log, id, from, compared.changes);
      for (const { path, before } of changes) if (before === ABSENT) giveToFolderOwner(join(this.#root, path));
      await this.#storeChanges(span, changes);
    } catch (error) {
      this.#notify(`What the command changed is not recorded yet: ${errorMessage(error)}.`);
    }
    clearInterval(span.heartbeat);
    this.actions.push({ type: 'changes', at: this.actions.length, steps: changes, inferred: true });
    if (!this.#closed) this.#logChanges(changes, source);
    return tree;
  }

  async #startBackgroundSpan(tree: Snapshot | undefined): Promise<void> {
    if (this.#closed) return;
    const started = await this.#backUp('What runs in the background is not recorded', () => this.#startSpan(tree));
    if (!started.ok) this.#notify(started.message);
    if (this.#commandsRunning > 0) return;
    if (started.ok && !this.#toldOfBackground) this.#notify(BACKGROUND_NOTICE);
    this.#toldOfBackground = true;
  }

  /** Ends the span, and starts the next at once if something is still running. */
  async #renewSpan(source: Source): Promise<void> {
    // Asked first: a process that ends during the scan may have written where the scan had already been.
    const busy = this.#commandsRunning > 0 || this.#options.busy?.();
    const tree = await this.#endSpan(source);
    if (busy) await this.#startBackgroundSpan(tree);
  }

  async catchUp(): Promise<void> {
    if (this.#span) await this.#renewSpan('tool');
    // A tree that cannot be scanned now could not have had its commands recorded either, and the user was told then.
    else if (this.#expected) await this.#lookAround().catch(() => {});
  }

  async around<T>(command: (unsaved: () => string[]) => Promise<T>): Promise<Result<T>> {
    // If they were logged as a command's, the verdict could take these changes for what this check left behind.
    if (this.#span) await this.#renewSpan('tool');
    if (!this.#span) {
      const started = await this.#backUp('The command was not run', () => this.#startSpan());
      if (!started.ok) return started;
    }
    const tree = this.#span?.before;
    this.#commandsRunning++;
    try {
      return ok(await command(() => (tree ? this.#unsaved.in(tree) : [])));
    } finally {
      this.#commandsRunning--;
      await this.#renewSpan('command');
    }
  }

  warm(): void {
    if (!this.#checkpoint?.pending) this.#watcher.warm();
  }

  originals(): FileVersions {
    return versionsOf(this.#net, (hash) => this.saved(hash));
  }

  saved(hash: string): Buffer | undefined {
    return this.#checkpoint?.blobs.get(hash);
  }

  /** The run is about to print its checkpoint's id, which must then exist. */
  #saveAgainIfDeleted(): void {
    const checkpoint = this.#checkpoint;
    if (!this.#options.keep || !checkpoint || this.#net.size === 0) return;
    try {
      if (!statOf(checkpoint.folder, JOURNAL)) this.#createCheckpoint(this.#openStore());
    } catch (error) {
      this.#notify(`This run cannot be undone: its checkpoint was deleted, and ${errorMessage(error)}.`);
    }
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#span?.heartbeat);
    this.#watcher.close();
    const { keep } = this.#options;
    const store = this.#store;
    if (!store) return;
    this.#saveAgainIfDeleted();
    attempt(() => this.#baseline?.close({ offerAsCache: keep && !this.#checkpoint?.pending }));
    attempt(() => this.#checkpoint?.close());
    if (keep) attempt(() => prune(store));
    else removeTemp(store);
  }
}

export function openRecorder(options: RecorderOptions): Recorder {
  return new RunRecorder(options);
}
