/**
 * The lock under both path leases and board claims: a folder with one file in it, named for this one holding.
 *
 * Taking renames a full folder into place, which the system refuses while the place holds a file. Every other step
 * names the holding's own file, so a late release or takeover cannot touch a newer holding.
 */

import { lstatSync, renameSync, rmdirSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isObject, type JsonObject, parseJson } from './core-json.ts';
import { attempt, errorCode } from './core-result.ts';
import { isAlive, processMark, processPlace } from './sys-alive.ts';
import { atExit } from './sys-exit.ts';
import { namesIn, readText, TEMP_PREFIX, uniqueName } from './sys-file.ts';
import { mayBeLocked, removeFile, removeWhole, renamePath, whenUnlocked } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';

const FORMAT = 1;
const HEARTBEAT_MS = 5000;
/** A holding lasts this long after its last heartbeat, and then for a grace period. */
const LIFETIME_MS = 60_000;
const GRACE_MS = 30_000;
const RECORD_SUFFIX = '.holding';
/** How often to try for a lock that others keep taking and releasing. */
const MAX_TRIES = 20;

/** What the taker of a lock says of itself. */
export interface Claim {
  /** The name that others are shown. */
  holder: string;
  /** Of a lease: the path that it covers. */
  path?: string;
  /** Of a lease: the id of the run that holds it. */
  run?: string;
  /** Of a lease: whether that run's writes are in a checkpoint. */
  journaled?: boolean;
}

/** A lock as anyone can read it from the disk. */
export interface Holding extends Claim {
  /** The record's absolute path. */
  file: string;
  /** When it was taken, as an ISO time. */
  since: string;
  /** When it was last renewed, as an ISO time. */
  heartbeat: string;
  /** The id of its process, which means something here only if that is `dead`. */
  pid: number;
  /** It has lapsed if its process is `dead`, or has been `silent` for too long. */
  state: 'held' | 'dead' | 'silent';
}

/** A lock that we hold. It renews itself until it is released, and is released if the process exits first. */
export interface Held {
  /** Renews it now. `false` once it has been taken over. */
  beat(): boolean;
  /** With `keepAs`, the same step leaves the record under that name. `false` if it was no longer ours. */
  release(keepAs?: string): boolean;
}

/** Does `work`, and gives `false` if the file that it needs has gone. */
function unlessGone(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  }
}

function removeRecord(file: string, keepAs: string | undefined): boolean {
  const removed = unlessGone(() => {
    if (keepAs) renamePath(file, keepAs);
    else removeFile(file);
  });
  attempt(() => rmdirSync(dirname(file)));
  return removed;
}

function stateOf(record: JsonObject, heartbeatMs: number): Holding['state'] {
  // A record is whole before it is in place, so a torn one is left from a power cut.
  if (typeof record.holder !== 'string') return 'dead';
  if (record.place === processPlace() && !isAlive(String(record.process))) return 'dead';
  return Date.now() - heartbeatMs > LIFETIME_MS + GRACE_MS ? 'silent' : 'held';
}

/** Throws for a record that cannot be read or is of a newer format. */
export function holdingOf(lock: string): Holding | undefined {
  if (!lstatSync(lock, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const name = namesIn(lock).find((each) => each.endsWith(RECORD_SUFFIX));
  if (!name) return undefined;
  const file = join(lock, name);
  const text = readText(file);
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats || (!text.ok && text.kind === 'missing')) return undefined;
  if (!text.ok) throw new Error(`${basename(lock)} ${text.message}`);
  const parsed = parseJson(text.value);
  const record = isObject(parsed) ? parsed : {};
  if (Number(record.v) > FORMAT)
    throw new Error(`${basename(lock)} is in format ${record.v}, and this version reads ${FORMAT}. Update Acuvo Code`);
  const { path, run, journaled } = record as Partial<Claim>;
  return {
    path,
    run,
    journaled,
    holder: String(record.holder ?? 'unknown'),
    file,
    pid: Number.parseInt(String(record.process), 10),
    since: String(record.since),
    heartbeat: stats.mtime.toISOString(),
    state: stateOf(record, stats.mtimeMs),
  };
}

/**
 * Frees the lock if its holding has lapsed, and otherwise gives that holding. With `lapsedPrefix`, the lapsed record is
 * kept under a name that starts so.
 */
export function clearIfLapsed(lock: string, lapsedPrefix?: string): Holding | undefined {
  const holding = holdingOf(lock);
  if (!holding || holding.state === 'held') return holding;
  const keepAs = lapsedPrefix ? lapsedPrefix + basename(holding.file, RECORD_SUFFIX) : undefined;
  removeRecord(holding.file, keepAs);
  return undefined;
}

/** It has not lapsed, but has missed heartbeats, as after a reboot. It will soon be free, or be renewed. */
export function isFading(holding: Holding | undefined): boolean {
  return holding?.state === 'held' && Date.now() - Date.parse(holding.heartbeat) > 2.5 * HEARTBEAT_MS;
}

function hold(file: string): Held {
  const heartbeat = setInterval(() => attempt(beat), HEARTBEAT_MS).unref();
  const withdrawFromExit = atExit(release);

  function beat(): boolean {
    const now = new Date();
    return unlessGone(() => utimesSync(file, now, now));
  }

  function release(keepAs?: string): boolean {
    clearInterval(heartbeat);
    withdrawFromExit();
    return removeRecord(file, keepAs);
  }

  return { beat, release };
}

/** False if the lock has been taken meanwhile. */
function moveIntoPlace(staged: string, lock: string): boolean {
  try {
    renameSync(staged, lock);
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOTEMPTY' || errorCode(error) === 'EEXIST') return false;
    // Windows renames over no folder, even an empty one, and gives one code for that and for a lock.
    if (!mayBeLocked(error)) throw error;
    if (namesIn(lock).length > 0) return false;
    attempt(() => rmdirSync(lock));
    throw error;
  }
}

/** Gives the lock, or whoever has it. `lapsedPrefix` is as for `clearIfLapsed`. Throws what the system throws. */
export function takeLock(lock: string, claim: Claim, lapsedPrefix?: string): Held | Holding {
  const name = uniqueName() + RECORD_SUFFIX;
  const record = {
    v: FORMAT,
    ...claim,
    since: new Date().toISOString(),
    process: processMark(),
    place: processPlace(),
  };
  for (let tries = 1; ; tries++) {
    const other = clearIfLapsed(lock, lapsedPrefix);
    if (other) return other;
    const staged = join(dirname(lock), TEMP_PREFIX + uniqueName());
    try {
      makeFolders(staged);
      writeFileSync(join(staged, name), JSON.stringify(record));
      if (whenUnlocked(() => moveIntoPlace(staged, lock))) return hold(join(lock, name));
    } catch (error) {
      removeWhole(staged);
      throw error;
    }
    removeWhole(staged);
    if (tries === MAX_TRIES) throw new Error(`${basename(lock)} is never free, and has no holder that can be read`);
  }
}
