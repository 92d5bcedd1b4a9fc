/** The model's plan, as the log has it. */
import { type EventOf, type Log, lastOf, wholeSession } from './core-event.ts';

export type Plan = Omit<EventOf<'plan'>, 'type'>;

export function planOf(log: Log): Plan | undefined {
  return lastOf(wholeSession(log), 'plan');
}

/** The index of the first step that is still to be done, or -1. */
export function nextStep({ steps }: Plan): number {
  return steps.findIndex(({ state }) => state === 'todo' || state === 'doing');
}

export function planText({ task, steps }: Plan): string {
  const lines = steps.map(({ text, state, note }, index) => {
    const line = `${index + 1}. [${state}] ${text}`;
    return note ? `${line} (${note})` : line;
  });
  return [`Plan: ${task}`, ...lines].join('\n');
}

export function planProgress(plan: Plan): string {
  const done = plan.steps.filter(({ state }) => state === 'done').length;
  const progress = `${done} of ${plan.steps.length} steps done`;
  const next = nextStep(plan);
  return next < 0 ? progress : `${progress}; next is ${next + 1}: ${plan.steps[next]?.text}`;
}
