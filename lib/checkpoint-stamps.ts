/**
 * Asks the system about many files at once. In a large tree other threads share the work, as they do in git. The caller's
 * thread never waits for them, so one that is slow or has died costs only time.
 */
import { hash } from 'node:crypto';
import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { fileState, type StampedState, trustedCtime } from './checkpoint-state.ts';
import { attempt } from './core-result.ts';

/** What the threads share. Each list but `isDone` has a place for every file. */
interface Sheet {
  root: string;
  batchSize: number;
  /** Its one number counts the batches that some thread has taken. */
  taken: Int32Array;
  /** For each batch. */
  isDone: Int32Array;
  /** Zero where a file gave no plain answer. */
  modes: Float64Array;
  sizes: Float64Array;
  mtimes: Float64Array;
  ctimes: Float64Array;
  inodes: Float64Array;
  /** In hexadecimal, end to end. Without it, no file is opened. */
  hashes: Uint8Array | undefined;
}

const SYSTEM = { closeSync, constants, fstatSync, hash, lstatSync, openSync, readSync };
const BATCH_SIZE = 64;
const HASH_LENGTH = 40;
const ROOM_FOR_NEW_FILES = 1000;
/** Below this many files, a thread takes longer to start than it saves. */
const MIN_FILES_TO_SHARE = 5000;
const MAX_THREADS = 3;

/**
 * Gives a function that fills in the next batch that nobody has taken, or returns false if there is none. Other threads
 * get this function as text, so it may use nothing else of this file.
 */
function batchFiller(system: typeof SYSTEM, sheet: Sheet, paths: readonly string[]): () => boolean {
  const { O_RDONLY, O_NONBLOCK, O_NOFOLLOW } = system.constants;
  const ifThere = { throwIfNoEntry: false };
  const hashes = sheet.hashes && Buffer.from(sheet.hashes.buffer);
  const blob = Buffer.allocUnsafe(hashes ? 500_000 : 0);

  // Names the contents as `hashBytes` does. A file that is large or is being written is passed over.
  function hashFile(absolute: string, index: number): Stats | undefined {
    const fd = system.openSync(absolute, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    try {
      const stats = system.fstatSync(fd);
      const start = blob.write(`blob ${stats.size}\0`, 'latin1');
      const end = start + stats.size;
      if (!stats.isFile() || end >= blob.length) return undefined;
      if (system.readSync(fd, blob, start, stats.size + 1, 0) !== stats.size) return undefined;
      const name = system.hash('sha1', blob.subarray(0, end));
      hashes?.write(name, index * name.length, 'latin1');
      return stats;
    } finally {
      system.closeSync(fd);
    }
  }

  function fill(index: number): void {
    const absolute = `${sheet.root}/${paths[index]}`;
    const stats = hashes ? hashFile(absolute, index) : system.lstatSync(absolute, ifThere);
    if (!stats) return;
    sheet.modes[index] = stats.mode;
    sheet.sizes[index] = stats.size;
    sheet.mtimes[index] = stats.mtimeMs;
    sheet.ctimes[index] = stats.ctimeMs;
    sheet.inodes[index] = stats.ino;
  }

  return () => {
    const batch = Atomics.add(sheet.taken, 0, 1);
    if (batch >= sheet.isDone.length) return false;
    const end = Math.min(paths.length, (batch + 1) * sheet.batchSize);
    for (let index = batch * sheet.batchSize; index < end; index++) {
      try {
        fill(index);
      } catch {
        // The file is left with no answer, so the caller looks at it alone and meets the same error.
      }
    }
    Atomics.store(sheet.isDone, batch, 1);
    return true;
  };
}

const THREAD_SOURCE = String.raw`
  const system = { ...require('node:fs'), hash: require('node:crypto').hash };
  let paths;
  require('node:worker_threads').parentPort.on('message', ({ sheet, joinedPaths }) => {
    paths = joinedPaths?.split('\0') ?? paths;
    const fillNextBatch = (${batchFiller})(system, sheet, paths);
    while (fillNextBatch());
  });
`;

/** The threads that help with one run's scans. They keep no process alive. */
export class StampThreads {
  /** The last sheet that was read to its end. Shared memory is freed late, so the next scan writes over this. */
  spare: Sheet | undefined;
  readonly #workers: Worker[] = [];
  #mayStart = true;
  /** The list that the threads hold, which is not sent again. */
  #paths: readonly string[] | undefined;

  readonly #count: number;

  constructor(count = Math.min(MAX_THREADS, availableParallelism() - 1)) {
    this.#count = count;
  }

  /** Starts them, once, if that many files are worth it. */
  expect(fileCount: number): void {
    if (!this.#mayStart || fileCount < MIN_FILES_TO_SHARE) return;
    this.#mayStart = false;
    for (let started = 0; started < this.#count; started++) attempt(() => this.#start());
  }

  #start(): void {
    // The user's preloads are not for these threads, and V8 would reserve far more room for code than they need.
    const options = { eval: true, execArgv: [], env: {}, resourceLimits: { codeRangeSizeMb: 16 } };
    const worker = new Worker(THREAD_SOURCE, options);
    worker.on('error', () => {});
    worker.unref();
    this.#workers.push(worker);
  }

  share(sheet: Sheet, paths: readonly string[]): void {
    if (this.#workers.length === 0) return;
    const joinedPaths = paths === this.#paths ? undefined : paths.join('\0');
    this.#paths = paths;
    for (const worker of this.#workers) worker.postMessage({ sheet, joinedPaths });
  }

  close(): void {
    this.#mayStart = false;
    for (const worker of this.#workers.splice(0)) void worker.terminate();
  }
}

/** The counters are always new, so a thread that comes late to an old sheet finds nothing left to take. */
function emptySheet(root: string, fileCount: number, withHashes: boolean, spare: Sheet | undefined): Sheet {
  const counters = (count: number) => new Int32Array(new SharedArrayBuffer(count * Int32Array.BYTES_PER_ELEMENT));
  const column = () =>
    new Float64Array(new SharedArrayBuffer((fileCount + ROOM_FOR_NEW_FILES) * Float64Array.BYTES_PER_ELEMENT));
  // A thread may still be writing a batch that is not done.
  const free = spare && spare.modes.length >= fileCount && spare.isDone.every(Boolean) ? spare : undefined;
  return {
    root,
    batchSize: BATCH_SIZE,
    taken: counters(1),
    isDone: counters(Math.ceil(fileCount / BATCH_SIZE)),
    modes: free?.modes.fill(0) ?? column(),
    sizes: free?.sizes ?? column(),
    mtimes: free?.mtimes ?? column(),
    ctimes: free?.ctimes ?? column(),
    inodes: free?.inodes ?? column(),
    hashes: withHashes ? new Uint8Array(new SharedArrayBuffer(fileCount * HASH_LENGTH)) : undefined,
  };
}

/**
 * Gives what `look` would for the file at that place in the list, or `undefined` where only `look` can tell. Ask for each
 * place once, in order.
 */
export type QuickLook = (index: number, known: StampedState | undefined) => StampedState | undefined;

/** Starts on root-relative `paths` of regular files. `withHashes` also reads them, for when none of them is known. */
export function stampFiles(
  root: string,
  paths: readonly string[],
  withHashes: boolean,
  threads: StampThreads | undefined,
): QuickLook {
  const startedAt = Date.now();
  const sheet = emptySheet(root, paths.length, withHashes, threads?.spare);
  if (threads) threads.spare = undefined;
  threads?.share(sheet, paths);
  const fillNextBatch = batchFiller(SYSTEM, sheet, paths);
  const hashes = sheet.hashes && Buffer.from(sheet.hashes.buffer);

  function isFilled(index: number): boolean {
    const batch = Math.floor(index / BATCH_SIZE);
    if (Atomics.load(sheet.isDone, batch) === 0) fillNextBatch();
    return Atomics.load(sheet.isDone, batch) === 1;
  }

  return (index, known) => {
    if (threads && index === paths.length - 1) threads.spare = sheet;
    const mode = isFilled(index) && sheet.modes[index];
    if (!mode) return undefined;
    const size = sheet.sizes[index] as number;
    const mtimeMs = sheet.mtimes[index] as number;
    const ctimeMs = sheet.ctimes[index] as number;
    const inode = sheet.inodes[index] as number;
    if (hashes) {
      const state = fileState(mode, hashes.toString('latin1', index * HASH_LENGTH, (index + 1) * HASH_LENGTH));
      return { state, size, mtimeMs, ctimeMs: trustedCtime(ctimeMs, startedAt), inode };
    }
    const isSame = known?.ctimeMs === ctimeMs && known.mtimeMs === mtimeMs && known.size === size;
    return isSame && known.inode === inode ? known : undefined;
  };
}
