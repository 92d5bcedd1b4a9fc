/** Notices a model going round in circles: one nudge, then a stop. With a free model, no budget would end that. */
import { allOf, type EventOf, type Log, lastOf, type RunEvent, since } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import { compareText } from './core-text.ts';
import { isRemark } from './turn-arguments.ts';
import type { Hook } from './turn-loop.ts';

/** Counts of rounds in a row. */
const REPEATS = { nudgeAt: 2, stopAt: 4 };
const STALLS = { nudgeAt: 15, stopAt: 25 };
const ADVICE = 'Try something different, finish, or call report_blocked. If this goes on, the run will be stopped.';
const REPEAT_NUDGE = `You are repeating calls that you have already made, with the same results. ${ADVICE}`;
const STALL_NUDGE = `Your last ${STALLS.nudgeAt} rounds were refused or gave results that you have had before. ${ADVICE}`;

/** Timings and process ids differ between two runs of one command. */
function comparableText({ effect, text }: EventOf<'tool-result'>): string {
  return effect === 'exec' ? text.replace(/\d+(?:\.\d+)?/g, '0') : text;
}

/** The same whatever their order and spacing, and whatever the model remarks beside them. */
function comparableArguments(sent = ''): string {
  const given = parseJson(sent);
  if (!isObject(given)) return sent;
  const entries = Object.entries(given).filter(([name]) => !isRemark(name));
  return JSON.stringify(entries.sort(([a], [b]) => compareText(a, b)));
}

/** A round is a repeat when each of its calls has been made before, and gave the same result. */
function repeatDetector(log: Log): (round: readonly RunEvent[]) => boolean {
  const seenWrites = new Set<string>();
  const seenOthers = new Set<string>();
  log.record(({ type }) => {
    // What compaction removed has to be read again.
    if (type === 'compaction') seenOthers.clear();
  });
  return (round) => {
    const calls = lastOf(round, 'reply')?.message.calls ?? [];
    let isRepeat = true;
    for (const [index, result] of allOf(round, 'tool-result').entries()) {
      const signature = `${result.tool}\0${comparableArguments(calls[index]?.arguments)}\0${comparableText(result)}`;
      const wrote = result.effect === 'write' && result.status === 'ok';
      const seen = wrote ? seenWrites : seenOthers;
      if (seen.has(signature)) continue;
      // After a new change, reading and running the same things again is progress.
      if (wrote) seenOthers.clear();
      seen.add(signature);
      isRepeat = false;
    }
    return isRepeat;
  };
}

/**
 * A round stalls when it brings no news: each call was refused, or did what an earlier one did with the same result.
 * This finds the circles whose calls differ each time, and those so wide that compaction hides their start.
 */
function stallDetector(): (round: readonly RunEvent[]) => boolean {
  const seen = new Set<string>();
  return (round) => {
    const known = seen.size;
    for (const result of allOf(round, 'tool-result')) {
      if (result.status !== 'refused') seen.add(`${result.title}\0${comparableText(result)}`);
    }
    // A file that keeps growing or shrinking is being worked on, though each edit reads alike.
    for (const { path, added, removed } of allOf(round, 'change')) seen.add(`${path}\0${added}\0${removed}`);
    return seen.size === known;
  };
}

export function repeatHook(log: Log): Hook {
  const isRepeat = repeatDetector(log);
  const isStall = stallDetector();
  let repeatsInARow = 0;
  let stallsInARow = 0;
  return {
    afterRound() {
      const round = since(log.events, 'round');
      repeatsInARow = isRepeat(round) ? repeatsInARow + 1 : 0;
      stallsInARow = isStall(round) ? stallsInARow + 1 : 0;
      if (repeatsInARow === REPEATS.nudgeAt) log.add({ type: 'user', from: 'acuvo', text: REPEAT_NUDGE });
      else if (stallsInARow === STALLS.nudgeAt) log.add({ type: 'user', from: 'acuvo', text: STALL_NUDGE });
      if (repeatsInARow < REPEATS.stopAt && stallsInARow < STALLS.stopAt) return undefined;
      const lastCall = lastOf(round, 'tool-result')?.title;
      // A round that has no call and does not finish is one whose reply was cut off.
      if (!lastCall)
        return { reason: 'stuck', detail: 'The model kept running past the length limit. Raise --max-tokens.' };
      const what =
        repeatsInARow < REPEATS.stopAt ? `got no further in ${STALLS.stopAt} rounds` : 'kept repeating itself';
      return { reason: 'stuck', detail: `The model ${what} (${lastCall}).` };
    },
  };
}
