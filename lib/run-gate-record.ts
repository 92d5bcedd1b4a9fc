/** What the gate remembers of another agent's session. It is kept in the user's own folder, away from that agent's work. */
import { createHash } from 'node:crypto';
import { lstatSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileState, Snapshot } from './checkpoint-snapshot.ts';
import type { Env } from './core-env.ts';
import { dig, parseJson } from './core-json.ts';
import { attempt, fail, ok, type Result } from './core-result.ts';
import type { Handback } from './run-gate-words.ts';
import { namesIn, readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';
import { makeFolders } from './sys-owner.ts';

const FORMAT = 1;
const KEPT_MS = 14 * 24 * 60 * 60 * 1000;
const MAX_RECORD_BYTES = 100_000_000;

export interface GateRecord {
  /** What the session's work is compared with. */
  start?: Snapshot;
  /** The agent may be at work, so what changes now is its doing. */
  isWorking: boolean;
  /** The changed files and the gate's own, as they were last judged. */
  judged: FileState[];
  /** That judgement, until the agent has been let go on it. */
  pending?: { handback?: Handback | undefined; notice: string } | undefined;
  /** How often in a row the agent has been sent back. */
  objections: number;
  /** The points that the model or the person has heard, and that are made only once. */
  heard: string[];
}

export const gateFolder = (env: Env): string => join(acuvoHome(env), 'other-agents');

/** `key` tells one session in one project from every other. */
export function recordPath(env: Env, key: readonly string[]): string {
  return join(gateFolder(env), `${createHash('sha256').update(JSON.stringify(key)).digest('hex')}.json`);
}

/** A record that is missing or damaged gives a new one. */
export function readRecord(path: string): Result<GateRecord, 'damaged'> {
  const text = readText(path, MAX_RECORD_BYTES);
  const stored = text.ok ? parseJson(text.value) : undefined;
  const format = dig(stored, 'v');
  if (format === FORMAT) return ok(stored as GateRecord);
  if (typeof format === 'number') return fail('damaged', `${path} has format ${format}, from a newer Acuvo Code.`);
  return ok({ isWorking: false, judged: [], objections: 0, heard: [] });
}

/** Also renews the copies that it needs. Throws what the system throws. */
export function writeRecord(path: string, record: GateRecord): void {
  writeAtomic(path, JSON.stringify({ v: FORMAT, ...record }), { mode: 0o600 });
  const now = new Date();
  for (const { kind, id } of record.start?.files ?? []) {
    if (kind === 'file') attempt(() => utimesSync(join(dirname(path), id), now, now));
  }
}

/** Throws what the system throws. */
export function createGateFolder(env: Env): void {
  makeFolders(gateFolder(env), 0o700);
}

/** Removes the records and the copies that no session has needed for two weeks. */
export function pruneGateFolder(env: Env): void {
  for (const name of namesIn(gateFolder(env))) {
    const path = join(gateFolder(env), name);
    attempt(() => {
      if (Date.now() - lstatSync(path).mtimeMs > KEPT_MS) rmSync(path);
    });
  }
}
