/** The exit code for each way in which work can stop, and the stop that each signal causes. */
import { INTERRUPTED, type Stop, type StopReason } from './core-event.ts';

/** These stops decide the exit code alone. The work is not judged, so the verdict is `null`. */
const CODES_WITHOUT_VERDICT: Readonly<Partial<Record<StopReason, number>>> = {
  'not-set-up': 2,
  'nothing-to-do': 3,
  usage: 64,
  interrupted: 130,
  terminated: 143,
};

/** The signals that end a run in good order, by name. */
export const SIGNAL_STOPS: Readonly<Record<'SIGINT' | 'SIGTERM' | 'SIGHUP', Stop>> = {
  SIGINT: INTERRUPTED,
  SIGTERM: { reason: 'terminated', detail: 'Ended by SIGTERM.' },
  SIGHUP: { reason: 'terminated', detail: 'The terminal was closed.' },
};

/** Whether the run never began, or was ended by a signal. */
export function endsWithoutVerdict({ reason }: Pick<Stop, 'reason'>): boolean {
  return reason in CODES_WITHOUT_VERDICT;
}

/** Work that is `done` gives 0 here, though its verdict may still fail it. Any other stop with a verdict gives 1. */
export function exitCodeOfStop({ reason }: Pick<Stop, 'reason'>): number {
  if (reason === 'done') return 0;
  return CODES_WITHOUT_VERDICT[reason] ?? 1;
}
