/** Begins a run's record, and ends it exactly once, whichever way it stopped: the summary, the JSON object and the exit code. */
import type { Cli } from './cli-io.ts';
import { isOn } from './core-env.ts';
import { createLog, type Log, lastOf, type RunEvent, type Stop, type StopReason, stopOf } from './core-event.ts';
import type { Failure } from './core-result.ts';
import { outcomeOf } from './session-outcome.ts';
import { closeRun, openRun } from './session-run.ts';
import { showProgress } from './ui-progress.ts';
import { showSummary } from './ui-summary.ts';

function endRun(cli: Cli, log: Log, stop: Stop): number {
  if (lastOf(log.events, 'stop')) return outcomeOf(log.events).exitCode;
  const outcome = closeRun(log, stop);
  cli.result = outcome;
  if (!lastOf(log.events, 'model') && !lastOf(log.events, 'findings')) cli.stderr.line(['red', 'acuvo: '], stop.detail);
  else if (stop.reason !== 'output-closed') showSummary(cli.screen, outcome);
  if (cli.flags.json) cli.stdout.json(outcome);
  if (cli.flags.events) cli.stdout.json({ v: 1, type: 'result', result: outcome });
  return outcome.exitCode;
}

/** Starts the record of a run, and shows it as it grows. */
export function beginRun(
  cli: Cli,
  task: string,
  earlier?: { id: string | undefined; events: RunEvent[] },
): { id: string; log: Log; end(stop: Stop): number } {
  const { flags, env, signal } = cli;
  const log = createLog(earlier?.events);
  const headless = flags.headless ?? (flags.auto && !cli.stdout.isTerminal());
  cli.watch?.(log);
  if (cli.follow) cli.follow(log);
  else showProgress(log, headless ? cli.stderr : cli.screen, cli.stderr);
  if (flags.events) log.listen((event) => event.type !== 'edit' && cli.stdout.json({ v: 1, ...event }));
  const end = (stop: Stop): number => endRun(cli, log, signal.aborted ? stopOf(signal) : stop);
  cli.end = end;
  const settings = { dryRun: flags['dry-run'] ?? false, strict: flags.strict ?? isOn(env.CI) };
  const id = openRun(log, { task, session: earlier?.id, ...settings });
  return { id, log, end };
}

/** For a stop that comes from outside the command. If a run is under way, its record is the one that is closed. */
export function endEarly(cli: Cli, stop: Stop): number {
  if (cli.end) return cli.end(stop);
  const log = createLog();
  cli.watch?.(log);
  return endRun(cli, log, stop);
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
