/** Ends a command exactly once, whichever way it stopped: the summary, the JSON object and the exit code. */
import type { Cli } from './cli-io.ts';
import { createLog, type Log, lastOf, type Stop, type StopReason } from './core-event.ts';
import type { Failure } from './core-result.ts';
import { outcomeOf } from './session-outcome.ts';
import { showSummary } from './ui-summary.ts';

export function endRun(cli: Cli, log: Log, stop: Stop): number {
  if (lastOf(log.events, 'stop')) return outcomeOf(log.events).exitCode;
  log.add({ type: 'stop', ...stop });
  const outcome = outcomeOf(log.events);
  log.add({ type: 'end', verdict: outcome.verdict, exitCode: outcome.exitCode });
  if (!lastOf(log.events, 'model')) cli.stderr.line(['red', 'acuvo: '], stop.detail);
  else if (stop.reason !== 'output-closed') showSummary(cli.screen, outcome);
  if (cli.flags.json) cli.stdout.json(outcome);
  if (cli.flags.events) cli.stdout.json({ v: 1, type: 'result', result: outcome });
  return outcome.exitCode;
}

/** For a stop that comes from outside the command. If a run is under way, its record is the one that is closed. */
export function endEarly(cli: Cli, stop: Stop): number {
  return cli.end ? cli.end(stop) : endRun(cli, createLog(), stop);
}

const REASONS: Record<string, StopReason> = {
  usage: 'usage',
  setup: 'not-set-up',
  config: 'not-set-up',
  none: 'nothing-to-do',
  damaged: 'damaged',
};

/** What stops a command before it begins. Every other kind of failure at that point is the provider's. */
export function stopFor({ kind, message }: Failure): Stop {
  return { reason: REASONS[kind] ?? 'provider-error', detail: message };
}

export function failEarly(cli: Cli, failure: Failure): number {
  return endEarly(cli, stopFor(failure));
}
