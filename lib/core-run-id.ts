/** Run ids, such as `20261225-151021-m083`. They sort by time, in UTC. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';

/** Counts on from a random start, so that runs that one process starts in the same millisecond differ. */
let serial = Math.floor(Math.random() * 36 ** 2);

export function newRunId(now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  // The suffix starts with the milliseconds, so that two runs within a second still sort in order.
  const millis = now.getUTCMilliseconds().toString(36).padStart(2, '0');
  return `${stamp}-${millis}${(serial++ % 36 ** 2).toString(36).padStart(2, '0')}`;
}

/** The one id that `typed` is, begins or ends. `lister` is the command that lists them. */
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
