/**
 * The task board in `.acuvo/board/`. A task is `7.json`, and its state is in the names beside it: the lock `7.claim`,
 * a `7.failed-…` for each failure, and `7.done`. The last two are the claim's own record, renamed, so only the worker
 * that still has the claim can end it. Everything here throws what the system throws.
 */
import { existsSync, linkSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { errorCode } from './core-result.ts';
import { type Held, holdingOf, isFading, takeLock } from './lease-lock.ts';
import { namesIn, stageFile, textOf, uniqueName, writeAtomic } from './sys-file.ts';

const FORMAT = 1;
/** A task that has failed this often is not claimed again. */
export const MAX_FAILURES = 3;

export interface Claimed {
  id: number;
  task: string;
  /** The lock on the task. */
  held: Held;
  /** A `returned` task is open again, with no failure counted. `false` if the claim had been taken over. */
  end(as: 'done' | 'failed' | 'returned'): boolean;
}

export interface BoardTask {
  /** Its number. */
  id: number;
  /** Its text. */
  task: string;
  /** How far it has got. */
  state: 'open' | 'claimed' | 'done' | 'failed';
  /** Who finished it, or is working on it. */
  holder: string | null;
  /** A claim that has lapsed counts as one. */
  failures: number;
}

/** What the names beside a task say of it. */
interface Progress {
  done: boolean;
  failures: number;
}

/** Each task by its id, oldest first. */
function readProgress(board: string): Map<number, Progress> {
  const names = existsSync(board) ? readdirSync(board) : [];
  const entries = names.map((name) => {
    const [id = '', kind] = name.split(/[.-]/);
    return { id, kind };
  });
  const ids = entries.filter(({ id, kind }) => kind === 'json' && /^[1-9]\d*$/.test(id)).map(({ id }) => Number(id));
  ids.sort((a, b) => a - b);
  const tasks = new Map(ids.map((id) => [id, { done: false, failures: 0 }]));
  for (const { id, kind } of entries) {
    const task = tasks.get(Number(id));
    if (task && kind === 'done') task.done = true;
    if (task && kind === 'failed') task.failures++;
  }
  return tasks;
}

function isOpen(progress: Progress | undefined): boolean {
  return progress !== undefined && !progress.done && progress.failures < MAX_FAILURES;
}

function textOfTask(board: string, id: number): string {
  const record = parseJson(textOf(join(board, `${id}.json`)));
  const format = dig(record, 'v');
  const task = dig(record, 'task');
  if (Number(format) > FORMAT)
    throw new Error(`${id}.json is in format ${format}, and this version reads ${FORMAT}. Update Acuvo Code`);
  if (typeof task !== 'string') throw new Error(`${id}.json holds no task. Delete that file`);
  return task;
}

function statusOf(board: string, id: number, progress: Progress): Omit<BoardTask, 'id' | 'task'> {
  if (progress.done) {
    const holder = dig(parseJson(textOf(join(board, `${id}.done`))), 'holder');
    return { state: 'done', holder: typeof holder === 'string' ? holder : null, failures: progress.failures };
  }
  const claim = holdingOf(claimPath(board, id));
  if (claim?.state === 'held') return { state: 'claimed', holder: claim.holder, failures: progress.failures };
  const failures = progress.failures + (claim ? 1 : 0);
  return { state: failures >= MAX_FAILURES ? 'failed' : 'open', holder: null, failures };
}

export function listTasks(board: string): BoardTask[] {
  return [...readProgress(board)].map(([id, progress]) => ({
    id,
    task: textOfTask(board, id),
    ...statusOf(board, id, progress),
  }));
}

/** Gives the new task's id. */
export function addTask(board: string, task: string): number {
  const record = JSON.stringify({ v: FORMAT, task, at: new Date().toISOString() });
  const staged = stageFile(join(board, 'new'), record, { durable: true });
  // Any name counts, so that a new task cannot inherit the marks of one whose file was deleted.
  const highest = readdirSync(board).reduce((most, name) => Math.max(most, Number.parseInt(name, 10) || 0), 0);
  try {
    for (let id = highest + 1; ; id++) {
      try {
        linkSync(staged, join(board, `${id}.json`));
        return id;
      } catch (error) {
        if (errorCode(error) !== 'EEXIST') throw error;
      }
    }
  } finally {
    rmSync(staged, { force: true });
  }
}

/** `false` if there is no such task. */
export function markDone(board: string, id: number, holder: string | undefined): boolean {
  const task = readProgress(board).get(id);
  if (task && !task.done) writeAtomic(join(board, `${id}.done`), JSON.stringify({ v: FORMAT, holder }));
  return task !== undefined;
}

export const claimPath = (board: string, id: number): string => join(board, `${id}.claim`);

const failedPrefix = (board: string, id: number): string => join(board, `${id}.failed-`);

export const isDone = (board: string, id: number): boolean => existsSync(join(board, `${id}.done`));

export function hasFadingClaim(board: string): boolean {
  return namesIn(board).some((name) => name.endsWith('.claim') && isFading(holdingOf(join(board, name))));
}

/** Holds the task in whatever state it is, unless somebody else does. A claim that has lapsed counts as a failure. */
export function lockTask(board: string, id: number, holder: string): Held | undefined {
  const held = takeLock(claimPath(board, id), { holder }, failedPrefix(board, id));
  return 'holder' in held ? undefined : held;
}

/** Claims the oldest open task that is not in `passOver`. */
export function claimTask(board: string, holder: string, passOver: ReadonlySet<number>): Claimed | undefined {
  for (const [id, progress] of readProgress(board)) {
    if (!isOpen(progress) || passOver.has(id)) continue;
    const task = textOfTask(board, id);
    const held = lockTask(board, id, holder);
    if (!held) continue;
    const keepAs = {
      done: join(board, `${id}.done`),
      failed: failedPrefix(board, id) + uniqueName(),
      returned: undefined,
    };
    // Asked again under the lock: it may have been finished since the first look.
    if (isOpen(readProgress(board).get(id))) return { id, task, held, end: (as) => held.release(keepAs[as]) };
    held.release();
  }
  return undefined;
}
