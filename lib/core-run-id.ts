/** Run ids, such as `20261225-151021-m083`. They sort by time, in UTC. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';

/** What two digits of base 36 can count. */
const SERIALS = 36 ** 2;

/** One count for the whole process, so that its runs differ even within a millisecond. Other processes start elsewhere. */
let serial = Math.floor(Math.random() * SERIALS);

function twoDigits(number: number): string {
  return number.toString(36).padStart(2, '0');
}

/** How the id of a run that began in that second starts. */
export function stampOf(time: Date): string {
  return time.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
}

export function newRunId(now: Date): string {
  serial = (serial + 1) % SERIALS;
  // The suffix starts with the milliseconds, so that two runs within a second still sort in order.
  return `${stampOf(now)}-${twoDigits(now.getUTCMilliseconds())}${twoDigits(serial)}`;
}

/** The one id that `typed` is, begins or ends. A failure names the `noun` that has such ids, and the `lister` command. */
export function pickId(
  typed: string,
  ids: readonly string[],
  noun: string,
  lister: string,
): Result<string, 'none' | 'usage'> {
  const matches = ids.includes(typed) ? [typed] : ids.filter((id) => id.startsWith(typed) || id.endsWith(typed));
  if (matches.length === 1) return ok(matches[0] as string);
  if (matches.length === 0) return fail('none', `There is no ${noun} ${oneLine(typed, 60)} here. See ${lister}.`);
  return fail('usage', `${oneLine(typed, 60)} could mean ${matches.slice(0, 5).join(', ')}. Give more of the id.`);
}
