/** Prints how a run ended, or why a command never began, and gives the exit code. */
import { type Cli, showError } from './cli-io.ts';
import type { Stop } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import type { Failure } from './core-result.ts';
import { outcomeOfStop, stopFor } from './run-stop.ts';

/** The JSON for scripts, where they asked for it. */
export function printResult(cli: Cli, result: Outcome): number {
  cli.result = result;
  if (cli.flags.json) cli.stdout.json(result);
  if (cli.flags.events) cli.stdout.json({ v: 1, type: 'result', result });
  return result.exitCode;
}

/** If a run is under way, its record is the one that is closed. */
export function endEarly(cli: Cli, stop: Stop): number {
  if (cli.stopNow) return cli.stopNow(stop);
  showError(cli.stderr, stop.detail);
  return printResult(cli, outcomeOfStop(stop));
}

export function failEarly(cli: Cli, failure: Failure): number {
  return endEarly(cli, stopFor(failure));
}
