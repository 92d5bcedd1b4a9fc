/** Run ids, such as `20261225-151021-m083`. They sort by time, in UTC. */

export function newRunId(now: Date): string {
  const stamp = now.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  // The suffix starts with the milliseconds, so that two runs within a second still sort in order.
  const millis = now.getUTCMilliseconds().toString(36).padStart(2, '0');
  return `${stamp}-${millis}${Math.floor(Math.random() * 36 ** 2)
    .toString(36)
    .padStart(2, '0')}`;
}
