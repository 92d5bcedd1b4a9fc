/** Stops a run before the round that would cross its budget or its round cap. */
import type { Meter } from './budget-meter.ts';
import { allOf, DONE, type Log, lastOf, type Stop } from './core-event.ts';
import type { ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { plural } from './core-text.ts';
import { nextStep, planOf, planProgress } from './session-plan.ts';
import type { Hook } from './turn-loop.ts';

export function budgetHook(meter: Meter, request: () => ModelRequest): Hook {
  // Projected, not spent: by the time a round has cost too much, it has been paid for.
  function limit(): Stop | undefined {
    const next = meter.projected(request());
    const left = meter.remaining();
    if (next <= left) return undefined;
    const detail = `The next round would cost about ${formatUsd(next)}, and ${formatUsd(Math.max(0, left))} of ${formatUsd(meter.limitUsd)} is left. Raise --budget.`;
    return { reason: 'budget', detail };
  }
  const { pool } = meter;
  if (!pool) return { limit };
  return {
    limit,
    async beforeRound() {
      await pool.reserve(() => meter.projected(request()));
      return limit();
    },
    afterTurn: pool.release,
  };
}

/** The model is warned when this many rounds are left. */
const WARN_AT = 3;

/** Counts the rounds from now on. While a plan is under way, the model is reminded of it before each. */
export function roundsHook(log: Log, maxRounds: number): Hook {
  const lastRound = allOf(log.events, 'reply').length + maxRounds;
  const roundsLeft = (): number => lastRound - allOf(log.events, 'reply').length;
  return {
    limit() {
      if (roundsLeft() > 0) return undefined;
      const detail = `The work was not finished in ${plural(maxRounds, 'round')}. Raise --max-rounds.`;
      return { reason: 'round-cap', detail };
    },
    beforeRound() {
      const plan = planOf(log);
      const progress = plan && nextStep(plan) >= 0 ? `Plan: ${planProgress(plan)}. ` : '';
      const reminder = `${progress}${plural(roundsLeft(), 'round is', 'rounds are')} left`;
      if (roundsLeft() === WARN_AT && maxRounds > 2 * WARN_AT)
        log.add({ type: 'user', from: 'acuvo', text: `${reminder}, and your final answer takes one of them.` });
      else if (progress) log.add({ type: 'user', from: 'acuvo', text: `${reminder}.`, quiet: true });
      return undefined;
    },
  };
}

/** With one round there is no second reply to wait for: the run is done once its writes have been applied. */
export function singleRoundHook(log: Log): Hook {
  return {
    afterRound() {
      if (lastOf(log.events, 'reply')?.cutOff)
        return { reason: 'round-cap', detail: 'The one reply was cut off. Raise --max-tokens.' };
      const writes = allOf(log.events, 'tool-result').filter(({ effect }) => effect === 'write');
      if (writes.every(({ status }) => status === 'ok')) return DONE;
      const detail = 'A change could not be applied, and there is no round in which to try again.';
      return { reason: 'round-cap', detail };
    },
  };
}
