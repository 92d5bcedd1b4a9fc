/**
 * The lock under both path leases and board claims: a folder with one file in it, named for this one holding.
 *
 * Taking renames a full folder into place, which the system refuses while the place holds a file. Every other step
 * names the holding's own file, so a late release or takeover cannot touch a newer holding.
 */
import { lstatSync, mkdirSync, renameSync, rmdirSync, rmSync, unlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isObject, parseJson } from './core-json.ts';
import { attempt, errorCode } from './core-result.ts';
import { isAlive, processMark, processPlace } from './sys-alive.ts';
import { namesIn, readText, TEMP_PREFIX } from './sys-file.ts';

const FORMAT = 1;
const HEARTBEAT_MS = 5000;
const TIME_MS = 60_000;
const GRACE_MS = 30_000;
const ENDING = '.holding';
const MAX_TRIES = 20;

export interface Claim {
  holder: string;
  /** Of a lease: the path, the run, and whether that run's writes are in a checkpoint. */
  path?: string;
  run?: string;
  journaled?: boolean;
}

export interface Holding extends Claim {
  file: string;
  since: string;
  heartbeat: string;
  state: 'held' | 'dead' | 'silent';
}

export interface Held {
  /** Renews it. `false` once it has been taken over. */
  beat(): boolean;
  /** With `keepAs`, the same step leaves the record under that name. `false` if it was no longer ours. */
  release(keepAs?: string): boolean;
}

const all = new Set<Held>();
let heart: NodeJS.Timeout | undefined;

/** `false` if the file that `work` needs has gone. */
function whileThere(work: () => void): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  }
}

function end(file: string, keepAs: string | undefined): boolean {
  const ended = whileThere(() => (keepAs ? renameSync(file, keepAs) : unlinkSync(file)));
  attempt(() => rmdirSync(dirname(file)));
  return ended;
}

/** Throws for a record that cannot be read or is of a newer format. */
export function holdingOf(lock: string): Holding | undefined {
  if (!lstatSync(lock, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const name = namesIn(lock).find((each) => each.endsWith(ENDING));
  if (!name) return undefined;
  const file = join(lock, name);
  const [text, stats] = [readText(file), lstatSync(file, { throwIfNoEntry: false })];
  if (!stats || (!text.ok && text.kind === 'missing')) return undefined;
  if (!text.ok) throw new Error(`${basename(lock)} ${text.message}`);
  const parsed = parseJson(text.value);
  const { v, holder, path, run, journaled, since, process: mark, place } = isObject(parsed) ? parsed : ({} as never);
  if (Number(v) > FORMAT)
    throw new Error(`${basename(lock)} is in format ${v}, and this version reads ${FORMAT}. Update Acuvo Code`);
  // A record is whole before it is in place, so a torn one is left from a power cut.
  const dead = typeof holder !== 'string' || (place === processPlace() && !isAlive(String(mark)));
  return {
    ...({ path, run, journaled } as Partial<Claim>),
    holder: String(holder ?? 'unknown'),
    file,
    since: String(since),
    heartbeat: stats.mtime.toISOString(),
    state: dead ? 'dead' : Date.now() - stats.mtimeMs > TIME_MS + GRACE_MS ? 'silent' : 'held',
  };
}

/** The holding, if it stands. One that has lapsed is ended, and with `lapsedAs` kept under a name that starts so. */
export function standing(lock: string, lapsedAs?: string): Holding | undefined {
  const holding = holdingOf(lock);
  if (!holding || holding.state === 'held') return holding;
  end(holding.file, lapsedAs && lapsedAs + basename(holding.file, ENDING));
  return undefined;
}

function hold(file: string): Held {
  if (!heart) {
    heart = setInterval(() => all.forEach((held) => void attempt(held.beat)), HEARTBEAT_MS).unref();
    process.on('exit', () => all.forEach((held) => void attempt(held.release)));
  }
  const held: Held = {
    beat: () => whileThere(() => utimesSync(file, new Date(), new Date())),
    release(keepAs) {
      all.delete(held);
      return end(file, keepAs);
    },
  };
  all.add(held);
  return held;
}

export const uniqueName = (): string => `${process.pid}-${Math.random().toString(36).slice(2)}`;

/** Gives the lock, or whoever has it. Throws what the system throws. */
export function take(lock: string, claim: Claim, lapsedAs?: string): Held | Holding {
  const name = uniqueName() + ENDING;
  const record = {
    v: FORMAT,
    ...claim,
    since: new Date().toISOString(),
    process: processMark(),
    place: processPlace(),
  };
  for (let tries = 1; ; tries++) {
    const other = standing(lock, lapsedAs);
    if (other) return other;
    const staged = join(dirname(lock), TEMP_PREFIX + uniqueName());
    try {
      mkdirSync(staged, { recursive: true });
      writeFileSync(join(staged, name), JSON.stringify(record));
      renameSync(staged, lock);
      return hold(join(lock, name));
    } catch (error) {
      rmSync(staged, { recursive: true, force: true });
      if (tries === MAX_TRIES || !['ENOTEMPTY', 'EEXIST'].includes(errorCode(error) ?? '')) throw error;
    }
  }
}
