/** The endings of a run that never began, or that met a fault of ours. */
import { createLog, type Stop, type StopReason } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { errorMessage, type Failure } from './core-result.ts';
import { closeRun } from './session-run.ts';

const REASON_BY_KIND: Record<string, StopReason> = {
  usage: 'usage',
  setup: 'not-set-up',
  config: 'not-set-up',
  none: 'nothing-to-do',
  damaged: 'damaged',
};

/** What stops a command before it begins. Every other kind of failure at that point is the provider's. */
export function stopFor({ kind, message }: Failure): Stop {
  return { reason: REASON_BY_KIND[kind] ?? 'provider-error', detail: message };
}

export function faultStop(error: unknown): Stop {
  return { reason: 'internal-error', detail: `Acuvo Code hit a fault of its own: ${errorMessage(error)}` };
}

export const outcomeOfStop = (stop: Stop): Outcome => closeRun(createLog(), stop);

export const outcomeOfFailure = (failure: Failure): Outcome => outcomeOfStop(stopFor(failure));
