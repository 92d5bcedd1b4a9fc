/** One folder a run under `.acuvo/checkpoints/`: its journal, and the contents that it replaced. */
import { lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Pack } from './checkpoint-pack.ts';
import { hashOf, isState, type Step } from './checkpoint-state.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { processMark } from './sys-alive.ts';
import { readBytes, writeAtomic } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';

export const FORMAT = 1;
export const JOURNAL = 'journal.jsonl';
export const BLOBS = 'blobs.pack';
/** Holds the mark of the process at work, and is there until the record is complete. */
export const OPEN = 'open';
/** The folder with the tree as it was before a command. */
export const BASELINE = 'before';
/** A baseline kept for the next run. */
export const CACHE = '.cache';

const KEPT = { runs: 100, days: 30, bytes: 1_000_000_000 };

/** An `intent` or a `command` is written before it is carried out, and the next `changes` says what came of it. */
export interface Action {
  type: 'intent' | 'command' | 'changes';
  at: number;
  steps: Step[];
  /** Of a command: what changed before this time is not its doing. */
  since?: number;
  /** Worked out on reading: these steps were seen while a command ran, and may be somebody else's. */
  inferred?: boolean;
}

export interface Journal {
  id: string;
  task: string;
  at: string;
  pid: number;
  /** What changed. An intent with no answer counts as carried out. */
  changes: Action[];
  unanswered: Action | undefined;
  damaged: number[];
}

export const statOf = (...path: string[]) => lstatSync(join(...path), { throwIfNoEntry: false });

const isStep = (step: unknown): step is Step =>
  Array.isArray(step) && typeof step[0] === 'string' && isState(step[1]) && isState(step[2]);

export function readJournal(folder: string): Result<Journal, 'newer' | 'damaged'> {
  const id = basename(folder);
  const read = statOf(folder, JOURNAL)?.isFile() ? readRecords(join(folder, JOURNAL)) : undefined;
  if (!read?.ok) return fail('damaged', `Checkpoint ${id} has no journal that can be read.`);
  const { records, damaged } = read.value;
  const newer = records.find(({ v }) => Number(v) > FORMAT);
  if (newer)
    return fail(
      'newer',
      `Checkpoint ${id} is in format ${newer.v}, and this version reads ${FORMAT}. Update Acuvo Code.`,
    );
  const { task = '', at = '', pid } = records.findLast(({ type }) => type === 'run') ?? {};
  const actions = records.filter(({ type }) => type !== 'run');
  if (!actions.every(({ at, steps }) => typeof at === 'number' && Array.isArray(steps) && steps.every(isStep)))
    return fail('damaged', `Checkpoint ${id} has a record that is not valid.`);
  const all = (actions as unknown as Action[]).map((action, at) => ({
    ...action,
    inferred: actions[at - 1]?.type === 'command',
  }));
  const changes = all.filter(
    ({ type, steps }, at) => steps.length > 0 && (type === 'changes' || all[at + 1]?.type !== 'changes'),
  );
  const unanswered = all.at(-1)?.type === 'changes' ? undefined : all.at(-1);
  return ok({ id, task: String(task), at: String(at), pid: Number(pid), changes, unanswered, damaged });
}

/** Oldest first. A link is never a checkpoint. */
export function checkpointIds(store: string): string[] {
  const found = statOf(store)?.isDirectory() ? readdirSync(store, { withFileTypes: true }) : [];
  return found.flatMap((entry) => (entry.isDirectory() && entry.name !== CACHE ? [entry.name] : [])).sort();
}

/** A checkpoint being written. Every method throws what the system throws. */
export class Checkpoint {
  readonly folder: string;
  readonly blobs: Pack;
  readonly written: Action[] = [];
  /** An action was announced and has not been answered. */
  pending = false;

  /** Without a `task`, takes over the record of a run that died. */
  constructor(folder: string, task?: string) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeAtomic(join(folder, OPEN), processMark(), { mode: 0o600 });
    const header = { v: FORMAT, type: 'run', task, at: new Date().toISOString(), pid: process.pid };
    if (task !== undefined) appendRecord(join(folder, JOURNAL), header);
    this.blobs = new Pack(join(folder, BLOBS), 'write');
  }

  /** The contents reach the disk before the record that names them, and an intent before its deed. */
  append(action: Action): void {
    this.blobs.flush();
    const durable = action.type !== 'changes' || (action.steps.length > 0 && this.written.at(-1)?.type !== 'intent');
    appendRecord(join(this.folder, JOURNAL), { v: FORMAT, ...action }, { durable });
    this.written.push(action);
    this.pending = action.type !== 'changes';
  }

  /** Saves the files that `steps` will replace, then announces the steps. */
  intend(root: string, steps: Step[]): void {
    for (const [path, before] of steps) {
      const hash = hashOf(before);
      if (!hash || this.blobs.index.has(hash)) continue;
      const bytes = readBytes(join(root, path), MAX_FILE_BYTES);
      if (!bytes.ok) throw new Error(`\`${path}\` ${bytes.message}`);
      if (this.blobs.put(bytes.value) !== hash) throw new Error(`\`${path}\` changed while it was being saved`);
    }
    this.append({ type: 'intent', at: Date.now(), steps });
  }

  /** A record with an unanswered action stays open, for the next run to settle. One with no changes is removed. */
  close(): void {
    this.blobs.close();
    if (this.pending) return;
    const journal = readJournal(this.folder);
    const empty = journal.ok && journal.value.changes.length === 0;
    for (const name of empty ? [''] : [BASELINE, OPEN])
      rmSync(join(this.folder, name), { recursive: true, force: true });
  }
}

/** Removes from the oldest on and stops at an open one, so that what is left has no gap. The newest always stays. */
export function prune(store: string): void {
  const runs = checkpointIds(store).map((id) => ({
    id,
    bytes: (statOf(store, id, JOURNAL)?.size ?? 0) + (statOf(store, id, BLOBS)?.size ?? 0),
    days: (Date.now() - (statOf(store, id, JOURNAL)?.mtimeMs ?? Date.now())) / 86_400_000,
  }));
  let total = runs.reduce((sum, { bytes }) => sum + bytes, 0);
  for (const [at, { id, bytes, days }] of runs.slice(0, -1).entries()) {
    const fits = runs.length - at <= KEPT.runs && days <= KEPT.days && total <= KEPT.bytes;
    if (fits || statOf(store, id, OPEN)) return;
    for (const name of [JOURNAL, '']) rmSync(join(store, id, name), { recursive: true, force: true });
    total -= bytes;
  }
}
