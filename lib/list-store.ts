/**
 * The records of one list, in `.acuvo/tasks/<list>/`. A task goes by a key that is made from its text, so it keeps its
 * record when the list is edited. Everything here throws what the system throws.
 */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isObject, parseJson } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import { redact } from './core-redact.ts';
import type { Secret } from './core-secret.ts';
import { processMark } from './sys-alive.ts';
import { readText, writeAtomic } from './sys-file.ts';
import { appendRecord, readRecords } from './sys-journal.ts';
import { removeWhole } from './sys-locked.ts';
import type { Paths } from './workspace-path.ts';
import { storeFolder, storePath } from './workspace-store.ts';

const FORMAT = 1;
const MAX_RECORD_BYTES = 200_000_000;
export const BOARD_LIST = 'board';

/** What `list.json` holds. Its texts are redacted. */
export interface ListRecord {
  /** The file as it was typed, or what stands for one. */
  title: string;
  /** The command that goes on with it. */
  command: string;
  /** When that was last started, as an ISO time. */
  at: string;
  /** As the list then stood. The board keeps its own. */
  tasks: { key: string; number: number; task: string }[];
}

/** Where a task's work is. These fields join its JSON result. */
export interface Delivery {
  /** The commit that the task started from, if it worked in a copy. */
  base: string | null;
  branch: string | null;
  /** The branch's one commit. */
  commit: string | null;
  /** The absolute path of a patch with the work. */
  patchFile: string | null;
  /** The checkpoint by which the work was taken out of the tree. */
  takenOut: string | null;
  /** The changed paths that are in no commit or patch. */
  leftOut: string[];
}

export const NO_DELIVERY: Delivery = {
  base: null,
  branch: null,
  commit: null,
  patchFile: null,
  takenOut: null,
  leftOut: [],
};

export interface TaskRecord {
  /** A `judged` task needs no more of the model, and its work has yet to be committed, saved or taken out. */
  state: 'begun' | 'judged' | 'finished';
  number: number;
  holder: string | null;
  /** When its last run began or, once it has, ended. */
  at: string;
  session: string | null;
  /** The ids of its runs, oldest first. */
  runs: string[];
  /** How its last run ended, redacted; `null` while that goes on, or if it was killed. */
  result: Outcome | null;
  delivery: Delivery;
}

/** A line of `spend.jsonl`. */
export interface SpendLine {
  key: string;
  usd: number;
  at: string;
  /** The mark of the process that paid. */
  process: string;
  holder: string | null;
  /** The task starts over, and its earlier lines no longer count. */
  startsOver?: true;
}

export function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

/** A task that stands in the list twice is two tasks. */
export function keysOf(texts: readonly string[]): string[] {
  const counts = new Map<string, number>();
  return texts.map((text) => {
    const count = (counts.get(text) ?? 0) + 1;
    counts.set(text, count);
    return digest(text, count);
  });
}

/** Work in a copy cannot go on in the tree, so each has a key of its own. */
export function boardKey(id: number, task: string, place: 'copy' | 'tree'): string {
  return `${id}-${digest(task, place)}`;
}

export function redacted<Value>(value: Value, secrets: readonly Secret[]): Value {
  const withoutSecrets = (_key: string, part: unknown): unknown =>
    typeof part === 'string' ? redact(part, secrets) : part;
  return JSON.parse(JSON.stringify(value, withoutSecrets));
}

export class ListStore {
  readonly folder: string;
  readonly #paths: Paths;
  readonly #name: string;

  /** Nothing is created until there is something to keep. */
  constructor(paths: Paths, list: string) {
    this.#paths = paths;
    this.#name = `tasks/${list}`;
    const folder = storePath(paths, this.#name);
    if (!folder.ok) throw new Error(folder.message.replace(/\.$/, ''));
    this.folder = folder.value;
  }

  /** The path for a new file. The folder is asked for each time, since `git clean -x` can take it away. */
  place(name: string): string {
    const made = existsSync(this.folder) ? undefined : storeFolder(this.#paths, this.#name);
    if (made?.ok === false) throw new Error(made.message.replace(/\.$/, ''));
    return join(this.folder, name);
  }

  /** `field` is one that every such record has. */
  read<Value>(name: string, field: keyof Value & string): Value | undefined {
    const text = readText(join(this.folder, name), MAX_RECORD_BYTES);
    if (!text.ok && text.kind === 'missing') return undefined;
    const shown = `.acuvo/${this.#name}/${name}`;
    if (!text.ok) throw new Error(`${shown} ${text.message}`);
    const record = parseJson(text.value);
    if (isObject(record) && Number(record.v) > FORMAT)
      throw new Error(`${shown} is in format ${record.v}, and this version reads ${FORMAT}. Update Acuvo Code`);
    if (!isObject(record) || !(field in record)) throw new Error(`${shown} is damaged. Delete that file`);
    return record as Value;
  }

  write(name: string, record: object): void {
    writeAtomic(this.place(name), `${JSON.stringify({ v: FORMAT, ...record })}\n`, { durable: true, mode: 0o600 });
  }

  remove(name: string): void {
    removeWhole(join(this.folder, name));
  }

  list(): ListRecord | undefined {
    return this.read<ListRecord>('list.json', 'tasks');
  }

  task(key: string): TaskRecord | undefined {
    return this.read<TaskRecord>(`${key}.json`, 'delivery');
  }

  saveTask(key: string, record: TaskRecord): void {
    this.write(`${key}.json`, record);
  }

  lockOf(key: string): string {
    return join(this.folder, `${key}.lock`);
  }

  addSpend(line: Omit<SpendLine, 'at' | 'process'>): void {
    appendRecord(this.place('spend.jsonl'), {
      v: FORMAT,
      ...line,
      at: new Date().toISOString(),
      process: processMark(),
    });
  }

  /** All lines, those of tasks that started over too. */
  spendLines(): SpendLine[] {
    const journal = readRecords(join(this.folder, 'spend.jsonl'));
    const records = journal.ok ? journal.value.records : [];
    return records.filter(({ usd }) => typeof usd === 'number') as unknown as SpendLine[];
  }

  /** Each task's lines since it last started over. */
  spendByTask(): Map<string, SpendLine[]> {
    const byKey = new Map<string, SpendLine[]>();
    for (const line of this.spendLines()) {
      const lines = line.startsOver ? [] : (byKey.get(line.key) ?? []);
      lines.push(line);
      byKey.set(line.key, lines);
    }
    return byKey;
  }

  /** Forgets the task, so that it is done anew. Its branch, its patch and its session stay. */
  startOver(key: string): void {
    this.addSpend({ key, usd: 0, holder: null, startsOver: true });
    this.remove(`${key}.edits`);
    this.remove(`${key}.json`);
  }
}
