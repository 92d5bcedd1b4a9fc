/** Notices a model going round in circles: one nudge, then a stop. */
import { allOf, type Log, lastOf, since } from './core-event.ts';
import type { Hook } from './turn-loop.ts';

const NUDGE_AT = 2;
const STOP_AT = 4;
const NUDGE =
  'You are repeating calls that you have already made, with the same results. Try something different, finish, or call report_blocked. If this goes on, the run will be stopped.';

/** A round is a repeat when each of its calls has been made before, and gave the same result. */
export function repeatHook(log: Log): Hook {
  const writes = new Set<string>();
  const others = new Set<string>();
  let streak = 0;
  // What compaction removed has to be read again.
  log.record(({ type }) => type === 'compaction' && others.clear());

  function isNew(round: ReturnType<typeof since>): boolean {
    const calls = lastOf(round, 'reply')?.message.calls ?? [];
    const verdicts = allOf(round, 'tool-result').map((result, index) => {
      // Timings and process ids differ between two runs of one command.
      const outcome = result.effect === 'exec' ? result.text.replace(/\d+(?:\.\d+)?/g, '0') : result.text;
      const signature = `${result.tool}\0${calls[index]?.arguments}\0${outcome}`;
      const seen = result.effect === 'write' && result.status === 'ok' ? writes : others;
      if (seen.has(signature)) return false;
      // After a new change, reading and running the same things again is progress.
      if (seen === writes) others.clear();
      seen.add(signature);
      return true;
    });
    return verdicts.includes(true);
  }

  return {
    afterRound() {
      const round = since(log.events, 'round');
      streak = isNew(round) ? 0 : streak + 1;
      if (streak === NUDGE_AT) log.add({ type: 'user', from: 'acuvo', text: NUDGE });
      if (streak < STOP_AT) return undefined;
      const what = lastOf(round, 'tool-result')?.title;
      return {
        reason: 'stuck',
        detail: what
          ? `The model kept repeating itself (${what}).`
          : 'The model kept running past the length limit. Raise --max-tokens.',
      };
    },
  };
}
