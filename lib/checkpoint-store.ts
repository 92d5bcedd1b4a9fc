/** One folder a run under `.acuvo/checkpoints/`: its journal, and the contents that it replaced. */

import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename, join } from 'node:path';
import { Pack } from './checkpoint-pack.ts';
import { type BlobReader, hashOf, isState, type PathChange, type State } from './checkpoint-state.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { processMark } from './sys-alive.ts';
import { readBytes, writeAtomic } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import { removeWhole } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';
import { pruneUndone } from './workspace-aside.ts';
import { expired, takePruningTurn } from './workspace-retention.ts';

export const FORMAT = 1;
export const JOURNAL = 'journal.jsonl';
export const BLOBS = 'blobs.pack';
/** Holds the mark of the process at work, and is there until the record is complete. */
export const OPEN = 'open';
/** The folder with the tree as it was before a command. */
export const BASELINE = 'before';
/** A baseline kept for the next run. */
export const CACHE = '.cache';

/** A line of the journal. */
export interface Action {
  /** An `intent` or a `command` is written before it is carried out, and the next `changes` says what came of it. */
  type: 'intent' | 'command' | 'changes';
  /** When, in milliseconds. */
  at: number;
  steps: PathChange[];
  /** Of a command: what changed before this time is not its doing. */
  since?: number;
  /** Of `changes`: the paths that the command changed or removed, and that no checkpoint covers. */
  unsaved?: string[];
  /** Of `changes`: it was written by a later run, since this one had died. */
  killed?: true;
  /** Worked out on reading: these steps were seen while a command ran, and may be somebody else's. */
  inferred?: boolean;
  /** Worked out on reading: when that command began. */
  startedAt?: number | undefined;
}

export interface Journal {
  /** The run's id, which is also the name of its folder. */
  id: string;
  task: string;
  /** When the checkpoint was opened, in ISO form. */
  at: string;
  /** Of the process that wrote it. */
  pid: number;
  /** What changed. An intent with no answer counts as carried out. */
  changes: Action[];
  /** The last action, if it was announced and nothing says what came of it. */
  unanswered: Action | undefined;
  /** Its process died, or its last intent was carried out only in part. */
  cutShort: boolean;
  /** The paths that its commands changed or removed, and that no checkpoint covers. */
  unsaved: string[];
  /** The numbers of the lines that could not be read. */
  damaged: number[];
}

/** A `PathChange` as the journal holds it. */
type StoredChange = [path: string, before: State, after: State];

const toStoredChange = ({ path, before, after }: PathChange): StoredChange => [path, before, after];
const fromStoredChange = ([path, before, after]: StoredChange): PathChange => ({ path, before, after });

function isStoredChange(value: unknown): value is StoredChange {
  if (!Array.isArray(value)) return false;
  const [path, before, after] = value;
  return typeof path === 'string' && isState(before) && isState(after);
}

/** Does not follow a final link. `undefined` when nothing is there. */
export const statOf = (...path: string[]): Stats | undefined => lstatSync(join(...path), { throwIfNoEntry: false });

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

  const actions: Action[] = [];
  for (const record of records) {
    if (record.type === 'run') continue;
    const steps: unknown = record.steps;
    if (typeof record.at !== 'number' || !Array.isArray(steps) || !steps.every(isStoredChange))
      return fail('damaged', `Checkpoint ${id} has a record that is not valid.`);
    const previous = actions.at(-1);
    const inferred = previous?.type === 'command';
    const startedAt = inferred ? previous.at : undefined;
    actions.push({ ...(record as unknown as Action), steps: steps.map(fromStoredChange), inferred, startedAt });
  }
  const changes = actions.filter(({ type, steps }, index) => {
    const isAnswered = type !== 'changes' && actions[index + 1]?.type === 'changes';
    return steps.length > 0 && !isAnswered;
  });
  const last = actions.at(-1);
  const unanswered = last?.type === 'changes' ? undefined : last;
  const { task = '', at = '', pid } = records.findLast(({ type }) => type === 'run') ?? {};
  const announced = actions.at(-2);
  const isPartial = announced?.type === 'intent' && announced.steps.length > (last?.steps.length ?? 0);
  const cutShort = isPartial || last?.killed === true;
  const unsaved = actions.flatMap((action) => action.unsaved ?? []).map(String);
  const header = { id, task: String(task), at: String(at), pid: Number(pid) };
  return ok({ ...header, changes, unanswered, cutShort, unsaved, damaged });
}

/** Oldest first. A link is never a checkpoint. */
export function checkpointIds(store: string): string[] {
  if (!statOf(store)?.isDirectory()) return [];
  return readdirSync(store, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== CACHE)
    .map((entry) => entry.name)
    .sort();
}

/** Puts the file at a root-relative path into `pack`, if `state` is a file's. Throws if it is no longer in that state. */
export function saveContents(pack: Pack, root: string, path: string, state: State, maxBytes = MAX_FILE_BYTES): void {
  const hash = hashOf(state);
  if (!hash || pack.index.has(hash)) return;
  const bytes = readBytes(join(root, path), maxBytes);
  if (!bytes.ok) throw new Error(`\`${path}\` ${bytes.message}`);
  const savedHash = pack.put(bytes.value);
  if (savedHash !== hash) throw new Error(`\`${path}\` changed while it was being saved`);
}

/** A checkpoint being written. Every method throws what the system throws. */
export class Checkpoint {
  readonly folder: string;
  readonly blobs: Pack;
  /** The actions that this object has appended. */
  readonly written: Action[] = [];
  /** An action was announced and has not been answered. */
  pending = false;

  /** Without a `task`, takes over the record of a run that died. */
  constructor(folder: string, task?: string) {
    this.folder = folder;
    makeFolders(folder, 0o700);
    writeAtomic(join(folder, OPEN), processMark(), { mode: 0o600 });
    if (task !== undefined) {
      const header = { v: FORMAT, type: 'run', task, at: new Date().toISOString(), pid: process.pid };
      appendRecord(join(folder, JOURNAL), header, { soleWriter: true });
    }
    this.blobs = new Pack(join(folder, BLOBS), 'write');
  }

  /** The contents reach the disk before the record that names them, and an intent before it is carried out. */
  append(action: Action): void {
    this.blobs.flush();
    // The answer to an intent may be lost, since the intent then stands for it.
    const mayBeLost =
      action.type === 'changes' && (action.steps.length === 0 || this.written.at(-1)?.type === 'intent');
    const record = { v: FORMAT, ...action, steps: action.steps.map(toStoredChange) };
    appendRecord(join(this.folder, JOURNAL), record, { durable: !mayBeLost, soleWriter: true });
    this.written.push(action);
    this.pending = action.type !== 'changes';
  }

  /** Saves the files that `steps` will replace, then announces the steps. */
  intend(root: string, steps: PathChange[]): void {
    for (const { path, before } of steps) saveContents(this.blobs, root, path, before);
    this.append({ type: 'intent', at: Date.now(), steps });
  }

  /** A record with an unanswered action stays open, for the next run to settle. One with no changes is removed. */
  close(): void {
    this.blobs.close();
    if (this.pending) return;
    const journal = readJournal(this.folder);
    if (journal.ok && journal.value.changes.length === 0) {
      removeWhole(this.folder);
      return;
    }
    removeWhole(join(this.folder, BASELINE));
    removeWhole(join(this.folder, OPEN));
  }
}

/** Removes from the oldest on and stops at an open one, so that what is left has no gap. The newest always stays. */
export function prune(store: string): void {
  const ids = checkpointIds(store);
  if (!takePruningTurn(store, ids.length)) return;
  const runs = ids.map((id) => {
    const journal = statOf(store, id, JOURNAL);
    const bytes = (journal?.size ?? 0) + (statOf(store, id, BLOBS)?.size ?? 0);
    return { id, bytes, savedAt: journal?.mtimeMs ?? Date.now() };
  });
  for (const { id } of expired(runs)) {
    if (statOf(store, id, OPEN)) break;
    // The journal goes first, so that a kill cannot leave one whose contents are missing.
    removeWhole(join(store, id, JOURNAL));
    removeWhole(join(store, id));
  }
  pruneUndone(join(store, '..', 'undone'));
}

/** Finds a content, verified, in any of these checkpoints, until `close`. */
export function openBlobs(store: string, journals: readonly Journal[]): { read: BlobReader; close(): void } {
  const packs: Pack[] = [];
  for (const { id } of journals) {
    try {
      packs.push(new Pack(join(store, id, BLOBS), 'read'));
    } catch {
      // Whatever it held is reported as missing when it is asked for.
    }
  }
  return {
    read(hash) {
      for (const pack of packs) {
        const bytes = pack.get(hash);
        if (bytes) return bytes;
      }
      return undefined;
    },
    close() {
      for (const pack of packs) pack.close();
    },
  };
}
