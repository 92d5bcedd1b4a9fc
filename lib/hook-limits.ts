/** Stops a run before the round that would cross its budget or its round cap. */
import type { Meter } from './budget-meter.ts';
import { allOf, type Log, lastOf } from './core-event.ts';
import type { ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { plural } from './core-text.ts';
import { nextStep, planOf, planProgress } from './session-plan.ts';
import type { Hook } from './turn-loop.ts';

export function budgetHook(meter: Meter, request: () => ModelRequest): Hook {
  return {
    // Projected, not spent: by the time a round has cost too much, it has been paid for.
    limit() {
      const [next, left] = [meter.projected(request()), meter.remaining()];
      if (next <= left) return undefined;
      const detail = `The next round would cost about ${formatUsd(next)}, and ${formatUsd(Math.max(0, left))} of ${formatUsd(meter.limitUsd)} is left. Raise --budget.`;
      return { reason: 'budget', detail };
    },
  };
}

const WARN_AT = 3;

/** Counts the rounds from now on. */
export function roundsHook(log: Log, maxRounds: number): Hook {
  const last = allOf(log.events, 'reply').length + maxRounds;
  const left = (): number => last - allOf(log.events, 'reply').length;
  return {
    limit: () =>
      left() > 0
        ? undefined
        : {
            reason: 'round-cap',
            detail: `The work was not finished in ${plural(maxRounds, 'round')}. Raise --max-rounds.`,
          },
    beforeRound() {
      const plan = planOf(log);
      const progress = plan && nextStep(plan) >= 0 ? `Plan: ${planProgress(plan)}. ` : '';
      const warn = left() === WARN_AT && maxRounds > 2 * WARN_AT;
      const text = `${progress}${plural(left(), 'round is', 'rounds are')} left${warn ? ', and your final answer takes one of them' : ''}.`;
      if (warn || progress) log.add({ type: 'user', from: 'acuvo', text, ...(warn ? {} : { quiet: true }) });
      return undefined;
    },
  };
}

/** With one round there is no second reply to wait for: the run is done once its writes have been applied. */
export function singleRoundHook(log: Log): Hook {
  return {
    afterRound() {
      const lost = allOf(log.events, 'tool-result').some(
        (result) => result.effect === 'write' && result.status !== 'ok',
      );
      if (lastOf(log.events, 'reply')?.cutOff)
        return { reason: 'round-cap', detail: 'The one reply was cut off. Raise --max-tokens.' };
      return lost
        ? { reason: 'round-cap', detail: 'A change could not be applied, and there is no round in which to try again.' }
        : { reason: 'done', detail: '' };
    },
  };
}
