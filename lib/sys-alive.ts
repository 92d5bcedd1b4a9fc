/** Tells whether the process that left a record is still running. */
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { errorCode } from './core-result.ts';

export interface ProcessStat {
  isZombie: boolean;
  parent: number;
  group: number;
  session: number;
  /** When it started, in clock ticks since boot. This tells a reused id from the original. */
  startTick: number;
}

/** Where /proc/PID/stat has the time of a process's start, among the fields after its name. */
const START_TICK_FIELD = 19;

/** `undefined` for a process that has ended, and on a system with no /proc. */
export function processStat(pid: number): ProcessStat | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The program's name comes first, in brackets, and may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [_state, parent = 0, group = 0, session = 0] = fields.map(Number);
    return { isZombie: fields[0] === 'Z', parent, group, session, startTick: Number(fields[START_TICK_FIELD] ?? 0) };
  } catch {
    return undefined;
  }
}

/** Names this process in a record, for `isAlive`. */
export function processMark(): string {
  return `${process.pid}-${processStat(process.pid)?.startTick ?? ''}`;
}

function readPlace(): string {
  try {
    const namespace = readlinkSync('/proc/self/ns/pid');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return `${hostname()} ${namespace} ${boot}`;
  } catch {
    return hostname();
  }
}

let place: string | undefined;

/** The machine and PID namespace. A mark made in another place says nothing here about its process. */
export function processPlace(): string {
  place ??= readPlace();
  return place;
}

export function isAlive(mark: string): boolean {
  const [, pid, started] = /^([1-9]\d*)-(\d*)$/.exec(mark) ?? [];
  if (!pid) return false;
  try {
    // Signal 0 only asks. EPERM means that the process is there, and is another user's.
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  const stat = processStat(Number(pid));
  if (!stat) return true;
  const idWasReused = Boolean(started) && String(stat.startTick) !== started;
  return !stat.isZombie && !idWasReused;
}
