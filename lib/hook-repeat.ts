/** Notices a model going round in circles: one nudge, then a stop. */
import { allOf, type EventOf, type Log, lastOf, type RunEvent, since } from './core-event.ts';
import type { Hook } from './turn-loop.ts';

/** Counts of repeated rounds in a row. */
const NUDGE_AT = 2;
const STOP_AT = 4;
const NUDGE =
  'You are repeating calls that you have already made, with the same results. Try something different, finish, or call report_blocked. If this goes on, the run will be stopped.';

/** The same for two calls of one tool with the same arguments and the same result. */
function signatureOf(result: EventOf<'tool-result'>, args: string | undefined): string {
  // Timings and process ids differ between two runs of one command.
  const text = result.effect === 'exec' ? result.text.replace(/\d+(?:\.\d+)?/g, '0') : result.text;
  return `${result.tool}\0${args}\0${text}`;
}

/** A round is a repeat when each of its calls has been made before, and gave the same result. */
export function repeatHook(log: Log): Hook {
  const seenWrites = new Set<string>();
  const seenOthers = new Set<string>();
  let repeatsInARow = 0;
  log.record(({ type }) => {
    // What compaction removed has to be read again.
    if (type === 'compaction') seenOthers.clear();
  });

  /** Remembers the round's calls, and gives the number of those that were new. */
  function rememberCalls(round: readonly RunEvent[]): number {
    const calls = lastOf(round, 'reply')?.message.calls ?? [];
    let newCalls = 0;
    for (const [index, result] of allOf(round, 'tool-result').entries()) {
      const signature = signatureOf(result, calls[index]?.arguments);
      const wrote = result.effect === 'write' && result.status === 'ok';
      const seen = wrote ? seenWrites : seenOthers;
      if (seen.has(signature)) continue;
      // After a new change, reading and running the same things again is progress.
      if (wrote) seenOthers.clear();
      seen.add(signature);
      newCalls++;
    }
    return newCalls;
  }

  return {
    afterRound() {
      const round = since(log.events, 'round');
      const newCalls = rememberCalls(round);
      repeatsInARow = newCalls > 0 ? 0 : repeatsInARow + 1;
      if (repeatsInARow === NUDGE_AT) log.add({ type: 'user', from: 'acuvo', text: NUDGE });
      if (repeatsInARow < STOP_AT) return undefined;
      const lastCall = lastOf(round, 'tool-result')?.title;
      // A round that has no call and does not finish is one whose reply was cut off.
      const detail = lastCall
        ? `The model kept repeating itself (${lastCall}).`
        : 'The model kept running past the length limit. Raise --max-tokens.';
      return { reason: 'stuck', detail };
    },
  };
}
