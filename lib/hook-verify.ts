/** Examines the work before a run may finish, and hands back what fails or is not proved, a bounded number of times. */
import { type Log, type RunEvent, since } from './core-event.ts';
import type { Hook } from './turn-loop.ts';
import type { Rules } from './verdict-criteria.ts';
import type { Examination } from './verdict-examine.ts';

const MAX_HANDBACKS = 3;

function needsExamining(event: RunEvent): boolean {
  if (event.type === 'tool-result') return event.effect === 'write';
  return event.type === 'criteria' ? event.by !== 'task' : ['change', 'command', 'carried'].includes(event.type);
}

export function verifyHook(log: Log, rules: Rules, examine: () => Promise<Examination>): Hook {
  const allowance = { failure: MAX_HANDBACKS, 'final-check': rules.finalCheckRetries, unproven: 1 };
  let latest: Examination | undefined;

  return {
    async beforeFinish() {
      if (since(log.events, 'findings').some(needsExamining)) latest = await examine();
      const objection = latest?.objection;
      return objection && allowance[objection.kind]-- > 0 ? objection.text : undefined;
    },
  };
}
