/** The head of the stop notice of an `--auto` run. The files and the verdict follow it, as for any run. */
import type { StopReason } from './core-event.ts';
import { listed, oneLine, plural } from './core-text.ts';
import { batchText } from './session-auto.ts';
import type { Outcome } from './session-outcome.ts';
import type { Screen } from './term-output.ts';

const WHY: Partial<Record<StopReason, string>> = {
  done: 'the task list is done',
  stuck: 'three turns in a row failed or changed nothing',
  unfinished: 'the task list could not be finished',
  budget: 'the budget ran out',
  'time-limit': 'the time limit was reached',
  'iteration-cap': 'the limit on turns was reached',
  interrupted: 'it was interrupted',
  injection: 'the injection guard blocked it',
};

export function showAuto(screen: Pick<Screen, 'line'>, { auto, error, readOnlyTouched }: Outcome): void {
  if (!auto) return;
  const { stoppedBecause, iterations, steps, batches, finalChecks } = auto;
  const why = (stoppedBecause && WHY[stoppedBecause]) ?? error?.replace(/\.$/, '');
  screen.line(['bold', `Stopped after ${plural(iterations, 'turn')}: ${why}.`]);
  const open = steps.filter(({ state }) => state !== 'done');
  const lines = [
    ...(steps.length > 0 ? [`${steps.length - open.length} of ${plural(steps.length, 'step')} marked done.`] : []),
    ...open.map(({ state, text }) => `[${state}] ${oneLine(text, 120)}`),
    ...batches.map(batchText),
    ...finalChecks.map(({ command, passed, warnings }) => {
      const ending = passed === null ? 'not run' : `${passed ? 'passed' : 'failed'}, ${plural(warnings, 'warning')}`;
      return `Final check \`${oneLine(command, 120)}\`: ${ending}.`;
    }),
    ...(readOnlyTouched.length > 0 ? [`Read-only files touched: ${listed(readOnlyTouched, 20)}.`] : []),
  ];
  for (const line of lines) screen.line(`  ${line}`);
}
