/** The model's plan, as the log has it. */
import { type EventOf, type Log, lastOf, wholeSession } from './core-event.ts';

export type Plan = Omit<EventOf<'plan'>, 'type'>;

export const planOf = (log: Log): Plan | undefined => lastOf(wholeSession(log), 'plan');

export const nextStep = ({ steps }: Plan): number =>
  steps.findIndex(({ state }) => state === 'todo' || state === 'doing');

export function planText({ task, steps }: Plan): string {
  return [
    `Plan: ${task}`,
    ...steps.map(({ text, state, note }, at) => `${at + 1}. [${state}] ${text}${note ? ` (${note})` : ''}`),
  ].join('\n');
}

export function planProgress(plan: Plan): string {
  const next = nextStep(plan);
  const done = plan.steps.filter(({ state }) => state === 'done').length;
  return `${done} of ${plan.steps.length} steps done${next < 0 ? '' : `; next is ${next + 1}: ${plan.steps[next]?.text}`}`;
}
