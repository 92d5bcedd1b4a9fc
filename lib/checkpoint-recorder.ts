/** Records every change that a run makes, by its tools and by its commands, so that it can be undone. */

import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Baseline, TREE } from './checkpoint-baseline.ts';
import { watchIgnored } from './checkpoint-ignored.ts';
import { ownSteps, REUSED_MS } from './checkpoint-others.ts';
import { changedAt, compareTree, type Snapshot } from './checkpoint-scan.ts';
import { carriedOut, HEARTBEAT_MS, settleAll } from './checkpoint-settle.ts';
import {
  ABSENT,
  asFile,
  fileState,
  hashOf,
  kindOf,
  look,
  modeOf,
  NEW_FOLDER,
  NOTHING,
  type State,
  type Step,
  stateReader,
  versionsOf,
} from './checkpoint-state.ts';
import { BASELINE, CACHE, Checkpoint, JOURNAL, prune, statOf } from './checkpoint-store.ts';
import { Watch } from './checkpoint-watch.ts';
import type { Env } from './core-env.ts';
import type { Log } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { attempt, errorMessage, fail, ok, type Result } from './core-result.ts';
import { formatBytes, formatCount, oneLine } from './core-text.ts';
import { countChanges } from './edit-diff.ts';
import { hashBytes } from './git-hash.ts';
import { readBytes } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { type FileOp, MAX_EDIT_BYTES } from './workspace-files.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder, storePath } from './workspace-store.ts';

/** `apply`, `around` and `catchUp` are called one at a time. */
export interface Recorder {
  /** Saves what `ops` replace, then calls `write`. Refuses if that cannot be saved. */
  apply(ops: readonly FileOp[], write: () => Promise<Result<void>>): Promise<Result<void>>;
  /** Saves the tree, runs the command and records what it changed. Refuses if the tree cannot be saved. */
  around<T>(command: () => Promise<T>): Promise<Result<T>>;
  /** Records what has changed since the last action, if something of the run's was running meanwhile. */
  catchUp(): Promise<void>;
  /** Looks at the tree in short slices while the model thinks. Stores nothing. */
  warm(): void;
  /** Each file or link that the run has net-changed, as it was before. Readable until `close`. */
  originals(): FileVersions;
  /** Every change so far, in order. */
  readonly steps: readonly Step[];
  /** Contents that a step replaced. */
  saved(hash: string): Buffer | undefined;
  close(): void;
}

export interface RecorderSpec {
  paths: Paths;
  log: Log;
  id: string;
  task: string;
  env: Env;
  /** Without it, changes are tracked as far as they can be, in a temporary folder, and nothing is refused. */
  keep: boolean;
  /** Whether something of the run's goes on running between actions, so that changes in that time are the run's too. */
  busy?: () => boolean;
}

const BACKGROUND =
  "While a background process or the REPL is alive, every change to the files counts as this run's, your own edits included.";
const UNSAVED = `over ${formatBytes(MAX_FILE_BYTES)}, unreadable, special or not named in UTF-8`;

function stepsOf(root: string, ops: readonly FileOp[]): Step[] {
  const stateAt = stateReader(root);
  const after = new Map<string, State>();
  for (const op of ops) {
    const { path } = op.place;
    const was = stateAt(path);
    if (op.action !== 'delete') {
      const parents = parentsOf(op.action === 'move' ? op.to.path : path);
      for (const parent of parents) if (stateAt(parent) === ABSENT) after.set(parent, NEW_FOLDER);
    }
    if (op.action === 'move') after.set(op.to.path, was);
    const mode = hashOf(was) ? modeOf(was) : 0o644;
    if (op.action === 'link') after.set(path, `link ${op.target}`);
    else if (op.action === 'folder') after.set(path, `folder ${op.mode.toString(8)}`);
    else after.set(path, op.action === 'write' ? fileState(op.mode ?? mode, hashBytes(op.bytes)) : ABSENT);
  }
  return [...after].map(([path, state]) => [path, stateAt(path), state]);
}

class RunRecorder implements Recorder {
  readonly steps: Step[] = [];
  readonly #spec: RecorderSpec;
  readonly #root: string;
  readonly #watch: Watch;
  /** Each changed path's state before the run first changed it, and after it last did. */
  readonly #net = new Map<string, [first: State, last: State]>();
  #store: string | undefined;
  #checkpoint: Checkpoint | undefined;
  #baseline: Baseline | undefined;
  /** A stretch of time whose changes are the run's. One that is open at `close` is settled like a killed command. */
  #span: { before: Snapshot; since: number; heartbeat: NodeJS.Timeout; unsavedChanges(): string[] } | undefined;
  /** When the scan began that the span is measured from. */
  #scannedAt = 0;
  #toldOfBackground = false;
  #warned = false;
  #closed = false;

  constructor(spec: RecorderSpec) {
    [this.#spec, this.#root] = [spec, spec.paths.root];
    const cache = storePath(spec.paths, `checkpoints/${CACHE}`);
    this.#watch = new Watch(this.#root, spec.env, cache.ok ? cache.value : undefined);
  }

  async #open(): Promise<Checkpoint> {
    const { paths, env, id, task, keep, log } = this.#spec;
    const old = this.#checkpoint;
    if (this.#closed) throw new Error('the run has ended');
    if (old && statOf(old.folder, JOURNAL)) return old;
    const store = keep ? storeFolder(paths, 'checkpoints') : ok(makeTemp('changes'));
    if (!store.ok) throw new Error(store.message.replace(/\.$/, ''));
    this.#store = store.value;
    await settleAll(paths, env, store.value);
    const checkpoint = new Checkpoint(join(store.value, id), oneLine(task, 200));
    this.#checkpoint = checkpoint;
    if (!old) return checkpoint;
    // `git clean -x` takes our folder with it. This run's part is still open, and is written out again.
    for (const hash of old.blobs.index.keys()) checkpoint.blobs.put(old.blobs.get(hash) ?? Buffer.alloc(0));
    for (const action of old.written) checkpoint.append(action);
    old.blobs.close();
    const text = '.acuvo/checkpoints was deleted. This run can still be undone; earlier runs cannot.';
    if (keep) log.add({ type: 'notice', text });
    return checkpoint;
  }

  /** Runs the saving that comes before an action. A run that keeps no checkpoint goes ahead without it. */
  async #prepare<Value>(outcome: string, save: () => Promise<Value>): Promise<Result<Value | undefined>> {
    const { keep, log } = this.#spec;
    try {
      if (keep && this.#checkpoint?.pending) throw new Error('the last change could not be recorded');
      return ok(await save());
    } catch (error) {
      const cause = errorMessage(error);
      const advice = 'Correct that, or use --no-checkpoint to work without undo';
      if (keep) return fail('disk', `${outcome}, because no backup could be made: ${cause}. ${advice}.`);
      if (!this.#warned) log.add({ type: 'notice', text: `The list of changes may be incomplete: ${cause}.` });
      this.#warned = true;
      return ok(undefined);
    }
  }

  #uncovered(paths: readonly string[], why: string): void {
    if (paths.length === 0 || !this.#spec.keep) return;
    const more = paths.length > 5 ? ` and ${formatCount(paths.length - 5)} more` : '';
    this.#spec.log.add({
      type: 'notice',
      text: `Rewind cannot bring back ${paths.slice(0, 5).join(', ')}${more}: ${why}.`,
    });
  }

  #announce(steps: readonly Step[], source: 'tool' | 'command'): void {
    const { log, id, keep } = this.#spec;
    if (keep && steps.length > 0 && this.#net.size === 0) log.add({ type: 'checkpoint', id });
    for (const [path, was, now] of steps) {
      this.steps.push([path, was, now]);
      const first = this.#net.get(path)?.[0] ?? was;
      this.#net.set(path, [first, now]);
      if (asFile(was) === asFile(now)) continue;
      const [before, after] = [asFile(first), asFile(now)];
      const kind =
        before === after ? 'reverted' : before === ABSENT ? 'created' : after === ABSENT ? 'deleted' : 'modified';
      const read = hashOf(after) ? readBytes(join(this.#root, path), MAX_EDIT_BYTES) : ok(null);
      const old = this.#checkpoint?.blobs.get(hashOf(before) ?? '') ?? null;
      const countable = read.ok && (old?.length ?? 0) <= MAX_EDIT_BYTES;
      const lines = countable ? countChanges(old, read.value) : { added: 0, removed: 0 };
      log.add({ type: 'change', path, kind, source, ...lines });
    }
  }

  async apply(ops: readonly FileOp[], write: () => Promise<Result<void>>): Promise<Result<void>> {
    const busy = this.#spec.busy?.();
    const tree = await this.#end('tool');
    try {
      return await this.#write(ops, write, tree);
    } finally {
      if (busy) await this.#carryOn(tree);
    }
  }

  /** Brings `tree` up to date with what is written. */
  async #write(ops: readonly FileOp[], write: () => Promise<Result<void>>, tree?: Snapshot): Promise<Result<void>> {
    const intent = stepsOf(this.#root, ops);
    const saved = await this.#prepare('Nothing was changed', async () => {
      const unsaved = intent.find(([, before]) => kindOf(before) === 'unsaved');
      if (unsaved && this.#spec.keep) throw new Error(`\`${unsaved[0]}\` is ${UNSAVED}`);
      const checkpoint = await this.#open();
      checkpoint.intend(this.#root, intent);
      return checkpoint;
    });
    if (!saved.ok) return saved;
    try {
      return await write();
    } finally {
      const steps = carriedOut(this.#root, intent);
      // If this fails, the intent stands for it.
      attempt(() => saved.value?.append({ type: 'changes', at: Date.now(), steps }));
      this.#announce(steps, 'tool');
      for (const [path, , now] of steps) tree?.entries.set(path, [now, 0, 0, 0, 0]);
    }
  }

  /** Starts a span. From `carried`, the tree with which the last one ended, no change can fall between the two. */
  async #begin(carried?: Snapshot): Promise<void> {
    const checkpoint = await this.#open();
    if (!carried) this.#scannedAt = Date.now();
    const { tree, exact } = carried ? { tree: { ...carried }, exact: true } : await this.#watch.now(this.#net.keys());
    // Saving corrects the entries of files that have moved on, which would hide that change.
    if (carried) tree.entries = new Map(carried.entries);
    if (!statOf(checkpoint.folder, BASELINE)) {
      this.#baseline?.close();
      this.#baseline = undefined;
    }
    this.#baseline ??= new Baseline(checkpoint.folder, this.#watch.cached);
    await this.#baseline.save(this.#root, tree, (await this.#watch.index()).objects);
    // Read from the file system's own clock, since that is what stamps the files.
    const since = exact ? 0 : (statOf(checkpoint.folder, BASELINE, TREE)?.ctimeMs ?? 0);
    checkpoint.append({ type: 'command', at: Date.now(), since, steps: [] });
    const beat = () => attempt(() => utimesSync(join(checkpoint.folder, JOURNAL), new Date(), new Date()));
    this.#span = {
      before: carried ?? tree,
      since,
      heartbeat: setInterval(beat, HEARTBEAT_MS).unref(),
      unsavedChanges: watchIgnored(this.#root, tree),
    };
  }

  /** Records what changed in the span, if one is open, and gives the tree as it found it. */
  async #end(source: 'tool' | 'command'): Promise<Snapshot | undefined> {
    if (!this.#span || this.#closed) return undefined;
    const { before, since, heartbeat, unsavedChanges } = this.#span;
    this.#span = undefined;
    let steps: Step[] = [];
    let tree: Snapshot | undefined;
    try {
      const from = this.#scannedAt - (since ? REUSED_MS : 0);
      this.#scannedAt = Date.now();
      const { after, steps: all } = await compareTree(this.#root, before);
      tree = this.#watch.saw(after);
      steps = all.filter(([path]) => changedAt(path, before, after) >= since);
      if (steps.length > 0) steps = ownSteps(this.#spec.paths, this.#spec.log, this.#spec.id, from, steps);
      const checkpoint = await this.#open();
      const lost = await this.#baseline?.rescue(this.#root, this.#spec.env, steps, checkpoint.blobs);
      checkpoint.append({ type: 'changes', at: Date.now(), steps });
      const unsaved = steps.flatMap(([path, was]) => (kindOf(was) === 'unsaved' ? [path] : []));
      const isGone = (path: string) => !before.entries.has(path) && look(join(this.#root, path), NOTHING) === NOTHING;
      this.#uncovered(lost?.filter((path) => !this.#net.has(path)) ?? [], 'git no longer has the earlier contents');
      this.#uncovered(unsaved, UNSAVED);
      const gone = [...before.ignored].filter(isGone);
      const altered = unsavedChanges().filter(
        (path) => ![path, ...parentsOf(path)].some((each) => gone.includes(each)),
      );
      this.#uncovered([...gone, ...altered], 'what is ignored or generated is not saved before a command');
    } catch (error) {
      const text = `What the command changed is not recorded yet: ${errorMessage(error)}.`;
      this.#spec.log.add({ type: 'notice', text });
    }
    clearInterval(heartbeat);
    if (!this.#closed) this.#announce(steps, source);
    return tree;
  }

  async #carryOn(tree: Snapshot | undefined): Promise<void> {
    if (this.#closed) return;
    const begun = await this.#prepare('What runs in the background is not recorded', () => this.#begin(tree));
    if (!begun.ok || !this.#toldOfBackground)
      this.#spec.log.add({ type: 'notice', text: begun.ok ? BACKGROUND : begun.message });
    this.#toldOfBackground = true;
  }

  async #turnOver(source: 'tool' | 'command'): Promise<void> {
    // Asked first: a process that ends during the scan may have written behind it.
    const busy = this.#spec.busy?.();
    const tree = await this.#end(source);
    if (busy) await this.#carryOn(tree);
  }

  async catchUp(): Promise<void> {
    // As a command's, the verdict could take these changes for what the next check left behind.
    if (this.#span) await this.#turnOver('tool');
  }

  async around<T>(command: () => Promise<T>): Promise<Result<T>> {
    await this.catchUp();
    const saved = this.#span ? undefined : await this.#prepare('The command was not run', () => this.#begin());
    if (saved?.ok === false) return saved;
    try {
      return ok(await command());
    } finally {
      await this.#turnOver('command');
    }
  }

  warm(): void {
    if (!this.#checkpoint?.pending) this.#watch.warm();
  }

  originals(): FileVersions {
    return versionsOf(this.#net, (hash) => this.saved(hash));
  }

  saved(hash: string): Buffer | undefined {
    return this.#checkpoint?.blobs.get(hash);
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#span?.heartbeat);
    this.#watch.close();
    const [store, checkpoint, { keep }] = [this.#store, this.#checkpoint, this.#spec];
    if (!store) return;
    attempt(() => {
      this.#baseline?.close(keep && !checkpoint?.pending);
      checkpoint?.close();
      if (keep) prune(store);
      else removeTemp(store);
    });
  }
}

export function openRecorder(spec: RecorderSpec): Recorder {
  return new RunRecorder(spec);
}
