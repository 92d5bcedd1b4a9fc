/** Folds the records of every list in a folder into how each task stands. It changes nothing, and throws what the system throws. */

import type { Env } from './core-env.ts';
import { roundUsd, sumUsd } from './core-money.ts';
import type { Outcome, Verdict } from './core-outcome.ts';
import { compareText, quote } from './core-text.ts';
import { askGit } from './git-objects.ts';
import { type BoardTask, listTasks } from './lease-board.ts';
import { holdingOf } from './lease-lock.ts';
import { nextCommand } from './list-next.ts';
import { BOARD_LIST, boardKey, ListStore, type SpendLine, type TaskRecord } from './list-store.ts';
import { entriesOf } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** A task as `acuvo status --json` gives it. */
export interface ListedTask {
  /** The title of its list. */
  list: string;
  /** Its place there, from 1. */
  number: number;
  /** Its text. */
  task: string;
  /** A `stopped` task was begun, and its list's command goes on with it. */
  state: 'waiting' | 'running' | 'stopped' | 'finished';
  /** That of its last run. */
  verdict: Verdict | null;
  /** What the tests showed, in words. */
  proof: string | null;
  /** Of all its runs. */
  costUsd: number;
  /** The commit that it started from. */
  base: string | null;
  /** Its branch, while that exists. */
  branch: string | null;
  /** The branch's commit is in HEAD. */
  merged: boolean;
  /** The path of a patch with its work. */
  patch: string | null;
  /** The id to replay. */
  session: string | null;
  /** The ids of its runs. */
  runs: string[];
  /** The command to give next. */
  next: string | null;
  /** With `status N`: the result of its last run. */
  result?: object | null;
}

export interface TaskStatus extends Omit<ListedTask, 'list' | 'verdict' | 'proof' | 'result'> {
  /** How its last run ended. */
  result: Outcome | null;
}

export interface ListStatus {
  title: string;
  /** The command that goes on with it. */
  command: string;
  /** When it was last worked on, as an ISO time. */
  at: string;
  costUsd: number;
  tasks: TaskStatus[];
}

interface Branches {
  present: Set<string>;
  /** The latest commits in HEAD. */
  merged: Set<string>;
}

/** What is known of one task. */
interface Sighting {
  number: number;
  task: string;
  record: TaskRecord | undefined;
  spend: readonly SpendLine[];
  isHeld: boolean;
  /** The board has it as done or as given up on. */
  isClosed: boolean;
}

/** How far back from HEAD a merged commit is looked for. */
const MAX_COMMITS = 20_000;

async function readBranches({ root }: Paths, env: Env): Promise<Branches> {
  const linesOf = async (...args: string[]): Promise<Set<string>> => {
    const listing = await askGit(root, env, args);
    return new Set(listing.toString().split('\n'));
  };
  const [present, merged] = await Promise.all([
    linesOf('for-each-ref', '--format=%(refname:strip=2)', 'refs/heads'),
    linesOf('rev-list', `--max-count=${MAX_COMMITS}`, 'HEAD', '--'),
  ]);
  return { present, merged };
}

function stateOf({ record, isHeld, isClosed }: Sighting): TaskStatus['state'] {
  if (isClosed || (record?.state === 'finished' && !isHeld)) return 'finished';
  if (isHeld) return 'running';
  return record ? 'stopped' : 'waiting';
}

function statusOf(sighting: Sighting, branches: Branches, command: string): TaskStatus {
  const { number, task, record, spend } = sighting;
  const { base = null, branch = null, commit, patchFile = null } = record?.delivery ?? {};
  const state = stateOf(sighting);
  const result = state === 'running' ? null : (record?.result ?? null);
  const session = record?.session ?? null;
  const merged = typeof commit === 'string' && branches.merged.has(commit);
  const isGone = branch !== null && !branches.present.has(branch);

  function next(): string | null {
    if (state === 'waiting' || state === 'stopped') return command;
    if (state === 'running') return session && `acuvo --replay ${quote(session)}`;
    if (merged) return isGone ? null : `git branch -d ${quote(branch ?? '')}`;
    if (isGone) return null;
    const toWork = nextCommand(result ?? { verdict: null }, record?.delivery ?? {});
    return toWork ?? (session && `acuvo --replay ${quote(session)}`);
  }
  const costUsd = sumUsd(spend);
  return {
    number,
    task,
    state,
    result,
    costUsd,
    base,
    branch: isGone ? null : branch,
    merged,
    patch: patchFile,
    session,
    runs: record?.runs ?? [],
    next: next(),
  };
}

function listStatus(
  title: string,
  command: string,
  startedAt: string,
  sightings: Sighting[],
  branches: Branches,
): ListStatus {
  const tasks = sightings.map((sighting) => statusOf(sighting, branches, command));
  const at = sightings.reduce((latest, { record }) => (record && record.at > latest ? record.at : latest), startedAt);
  return { title, command, at, costUsd: roundUsd(tasks.reduce((sum, { costUsd }) => sum + costUsd, 0)), tasks };
}

function fixedList(store: ListStore, branches: Branches): ListStatus | undefined {
  const list = store.list();
  if (!list) return undefined;
  const spend = store.spendByTask();
  const sightings = list.tasks.map(({ key, number, task }) => ({
    number,
    task,
    record: store.task(key),
    spend: spend.get(key) ?? [],
    isHeld: holdingOf(store.lockOf(key))?.state === 'held',
    isClosed: false,
  }));
  return listStatus(list.title, list.command, list.at, sightings, branches);
}

function boardList(store: ListStore, tasks: readonly BoardTask[], branches: Branches): ListStatus | undefined {
  if (tasks.length === 0) return undefined;
  const spend = store.spendByTask();
  const sightings = tasks.map(({ id, task, state }): Sighting => {
    const keys = [boardKey(id, task, 'tree'), boardKey(id, task, 'copy')];
    const records = keys.flatMap((key) => store.task(key) ?? []);
    return {
      number: id,
      task,
      record: records.sort((a, b) => compareText(a.at, b.at)).at(-1),
      spend: keys.flatMap((key) => spend.get(key) ?? []),
      isHeld: state === 'claimed',
      isClosed: state === 'done' || state === 'failed',
    };
  });
  const latest = sightings
    .flatMap(({ record }) => record ?? [])
    .sort((a, b) => compareText(a.at, b.at))
    .at(-1);
  const command = `acuvo --claim --holder ${quote(latest?.holder ?? 'NAME')}${latest?.delivery.base ? ' --branch' : ''}`;
  return listStatus('the board', command, '', sightings, branches);
}

/** The one that was worked on last comes first. */
export async function readStatus(paths: Paths, env: Env): Promise<ListStatus[]> {
  const folderOf = (name: string): string => {
    const folder = storePath(paths, name);
    if (!folder.ok) throw new Error(folder.message.replace(/\.$/, ''));
    return folder.value;
  };
  const branches = await readBranches(paths, env);
  const names = entriesOf(folderOf('tasks')).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));
  const lists = names.flatMap((name) => fixedList(new ListStore(paths, name), branches) ?? []);
  const board = boardList(new ListStore(paths, BOARD_LIST), listTasks(folderOf('board')), branches);
  return [...lists, ...(board ? [board] : [])].sort((a, b) => compareText(b.at, a.at));
}
