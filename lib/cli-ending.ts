/** Ends a command exactly once, whichever way it stopped: the summary, the JSON object and the exit code. */
import type { Cli } from './cli-io.ts';
import { createLog, type Log, lastOf, type Stop } from './core-event.ts';
import { outcomeOf } from './session-outcome.ts';
import { showSummary } from './ui-summary.ts';

export function endRun(cli: Cli, log: Log, stop: Stop): number {
  if (lastOf(log.events, 'stop')) return outcomeOf(log.events).exitCode;
  log.add({ type: 'stop', ...stop });
  const outcome = outcomeOf(log.events);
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
