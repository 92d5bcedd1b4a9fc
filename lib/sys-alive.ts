/** Tells whether the process that left a record is still running. */
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { errorCode } from './core-result.ts';

/** Places in /proc/PID/stat, counted from the field after the program's name. */
const STATE_FIELD = 0;
const START_TIME_FIELD = 19;

/** On Linux, the state and start time of a process. The start time tells a reused id from the original. */
function procStat(pid: number): { zombie: boolean; started: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The program's name comes first, in brackets, and may itself hold spaces and brackets.
    const fields = stat.replace(/^.*\) /s, '').split(' ');
    return { zombie: fields[STATE_FIELD] === 'Z', started: fields[START_TIME_FIELD] ?? '' };
  } catch {
    return undefined;
  }
}

/** Names this process in a record, for `isAlive`. */
export function processMark(): string {
  return `${process.pid}-${procStat(process.pid)?.started ?? ''}`;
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
  const stat = procStat(Number(pid));
  if (!stat) return true;
  const idWasReused = Boolean(started) && stat.started !== started;
  return !stat.zombie && !idWasReused;
}
