/**
 * The task board in `.acuvo/board/`. A task is `7.json`, and its state is in the names beside it: the lock `7.claim`,
 * a `7.failed-…` for each failure, and `7.done`. The last two are the claim's own record, renamed, so only the worker
 * that still has the claim can end it. Everything here throws what the system throws.
 */
import { existsSync, linkSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { errorCode } from './core-result.ts';
import { type Held, holdingOf, take, uniqueName } from './lease-lock.ts';
import { stageFile, textOf, writeAtomic } from './sys-file.ts';

const FORMAT = 1;
export const MAX_FAILURES = 3;

export interface Claimed {
  id: number;
  task: string;
  held: Held;
  /** `false` if the claim had been taken over. */
  end(as: 'done' | 'failed' | 'returned'): boolean;
}

/** Each task by its id, oldest first. */
function survey(board: string): Map<number, { done: boolean; failures: number }> {
  const names = (existsSync(board) ? readdirSync(board) : []).map((name) => name.split(/[.-]/));
  const ids = names.flatMap(([id = '', kind]) => (kind === 'json' && /^[1-9]\d*$/.test(id) ? [Number(id)] : []));
  const tasks = new Map(ids.sort((a, b) => a - b).map((id) => [id, { done: false, failures: 0 }]));
  for (const [id, kind] of names) {
    const task = tasks.get(Number(id));
    if (task && kind === 'done') task.done = true;
    if (task && kind === 'failed') task.failures++;
  }
  return tasks;
}

function textOfTask(board: string, id: number): string {
  const record = parseJson(textOf(join(board, `${id}.json`)));
  const [v, task] = [dig(record, 'v'), dig(record, 'task')];
  if (Number(v) > FORMAT)
    throw new Error(`${id}.json is in format ${v}, and this version reads ${FORMAT}. Update Acuvo Code`);
  if (typeof task !== 'string') throw new Error(`${id}.json holds no task. Delete that file`);
  return task;
}

export function listTasks(board: string) {
  return [...survey(board)].map(([id, { done, failures }]) => {
    const claim = done ? undefined : holdingOf(join(board, `${id}.claim`));
    const working = claim?.state === 'held' ? claim.holder : null;
    const finisher = done ? dig(parseJson(textOf(join(board, `${id}.done`))), 'holder') : null;
    const failed = failures + (claim && !working ? 1 : 0);
    const state = done ? 'done' : working ? 'claimed' : failed >= MAX_FAILURES ? 'failed' : 'open';
    const holder = typeof finisher === 'string' ? finisher : working;
    return { id, task: textOfTask(board, id), state, holder, failures: failed };
  });
}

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
  const task = survey(board).get(id);
  if (task && !task.done) writeAtomic(join(board, `${id}.done`), JSON.stringify({ v: FORMAT, holder }));
  return task !== undefined;
}

/** Claims the oldest open task that is not in `passOver`. A claim that has lapsed counts as a failure of its task. */
export function claimTask(board: string, holder: string, passOver: ReadonlySet<number>): Claimed | undefined {
  const isOpen = (task?: { done: boolean; failures: number }) => task && !task.done && task.failures < MAX_FAILURES;
  for (const [id, before] of survey(board)) {
    if (!isOpen(before) || passOver.has(id)) continue;
    const [task, failedAs] = [textOfTask(board, id), join(board, `${id}.failed-`)];
    const held = take(join(board, `${id}.claim`), { holder }, failedAs);
    if ('holder' in held) continue;
    const names = { done: join(board, `${id}.done`), failed: failedAs + uniqueName(), returned: undefined };
    // Asked again under the lock: it may have been finished since the first look.
    if (isOpen(survey(board).get(id))) return { id, task, held, end: (as) => held.release(names[as]) };
    held.release();
  }
  return undefined;
}
