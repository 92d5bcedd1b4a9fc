/** Tells whether the process that left a record is still running. */
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { attempt, errorCode } from './core-result.ts';

/** On Linux, the state and start time of a process. The start time tells a reused id from the original. */
function procStat(pid: number): { zombie: boolean; started: string } | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ');
    return { zombie: fields[0] === 'Z', started: fields[19] ?? '' };
  } catch {
    return undefined;
  }
}

export function processMark(): string {
  return `${process.pid}-${procStat(process.pid)?.started ?? ''}`;
}

let place: string | undefined;

/** The machine and PID namespace. A mark made in another place says nothing here about its process. */
export function processPlace(): string {
  if (place) return place;
  place = hostname();
  attempt(() => {
    place += ` ${readlinkSync('/proc/self/ns/pid')} ${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}`;
  });
  return place;
}

export function isAlive(mark: string): boolean {
  const [, pid, started] = /^([1-9]\d*)-(\d*)$/.exec(mark) ?? [];
  if (!pid) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errorCode(error) !== 'EPERM') return false;
  }
  const stat = procStat(Number(pid));
  return !stat || (!stat.zombie && (!started || stat.started === started));
}
