/** What every command is handed: its flags, its screens, and the signal that stops it. And how the process ends. */

import { closeSync, fstatSync } from 'node:fs';
import type { AccountFailure, Answers } from './cli-answers.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import type { Stop } from './core-event.ts';
import { exitCodeOfStop, SIGNAL_STOPS } from './core-exit.ts';
import { errorCode } from './core-result.ts';
import { openScope, type Scope } from './sys-scope.ts';
import { holder, openScreen, type Screen } from './term-output.ts';
import type { Review } from './verdict-review.ts';

export interface Cli {
  flags: Flags;
  /** The arguments as they were given. */
  args: readonly string[];
  env: Env;
  stdout: Screen;
  stderr: Screen;
  /** Where text for people goes: stdout, unless that is kept for JSON or for the answer. */
  screen: Screen;
  /** For a command that has no engine. It ends with the process. */
  scope: Scope;
  signal: AbortSignal;
  abort(stop: Stop): void;
  /** Set while work is under way: ends it at once, for a crash or a second signal, and gives the exit code. */
  stopNow?: (stop: Stop) => number;
  /** The command's JSON object, once it has one, for `--report`. */
  result?: object;
  /** The change that `verify --base` judged, where a report needs it. */
  review?: Review;
  /** Why standard output could not be written. */
  outputError?: Error;
}

/** Whether the flags rule out questions, even at a terminal. */
export const asksNothing = ({ flags }: Cli): boolean => Boolean(flags.auto ?? flags.headless ?? flags.print);

/** The first signal asks the command to stop. A second does not wait for it. */
function onSignal(cli: Cli, name: string, stop: Stop): void {
  if (name === 'SIGINT' && holder()?.keepsInterrupt?.()) return;
  if (!cli.signal.aborted) cli.abort(stop);
  else void exit(cli, cli.stopNow?.(stop) ?? exitCodeOfStop(stop));
}

export function openCli(flags: Flags, env: Env, args: readonly string[] = []): Cli {
  const controller = new AbortController();
  const abort = (stop: Stop): void => controller.abort(stop);
  function onOutputClosed(error: Error): void {
    cli.outputError ??= error;
    abort({ reason: 'output-closed', detail: 'Standard output was closed.' });
  }
  const stdout = openScreen('stdout', env, onOutputClosed);
  const stderr = openScreen('stderr', env);
  const isStdoutKept = flags.json || flags.events || ((flags.print || flags['output-schema']) && !stdout.isTerminal());
  const screen = isStdoutKept ? stderr : stdout;
  const cli: Cli = { flags, args, env, stdout, stderr, screen, scope: openScope(), signal: controller.signal, abort };
  for (const [name, stop] of Object.entries(SIGNAL_STOPS)) process.on(name, () => onSignal(cli, name, stop));
  return cli;
}

export function showError(screen: Screen, message: string): void {
  screen.line(['red', 'acuvo: '], message);
}

/** Ends a command that is not a run, with its JSON object if one was asked for. */
export function answer(cli: Cli, exitCode: number, fields: Answers[keyof Answers] | AccountFailure): number {
  cli.result = { v: 1, ok: exitCode === 0, exitCode, ...fields };
  if (cli.flags.json || cli.flags.events) cli.stdout.json(cli.result);
  return exitCode;
}

/** Node aborts at exit if it cannot restore the modes of a terminal that has hung up, unless that is closed first. */
async function closeDeadTerminals(): Promise<void> {
  for (const descriptor of [0, 1, 2]) {
    if (!fstatSync(descriptor).isCharacterDevice()) continue;
    const { isatty } = await import('node:tty');
    if (!isatty(descriptor)) closeSync(descriptor);
  }
}

/** Gives the exit code, which is not 0 if the report could not be written. */
async function saveReport(cli: Cli, file: string, code: number): Promise<number> {
  const { writeReport } = await import('./cli-report.ts');
  const saved = writeReport(file, cli.result ?? { v: 1, ok: code === 0, exitCode: code }, cli.stderr);
  if (saved.ok) return code;
  // After bad usage, the message has been shown already.
  if (code !== exitCodeOfStop({ reason: 'usage' })) showError(cli.stderr, saved.message);
  return code || 1;
}

/** Gives the exit code, which is not 0 if the result did not get out. A reader of plain text may leave early. */
async function deliverOutput(cli: Cli, code: number): Promise<number> {
  await cli.stdout.flush();
  const { outputError, flags } = cli;
  if (!outputError || code !== 0) return code;
  if (errorCode(outputError) === 'EPIPE' && !flags.json && !flags.events) return code;
  showError(cli.stderr, `The result could not be written: ${outputError.message}.`);
  if (cli.result) cli.result = { ...cli.result, ok: false, failed: true, exitCode: 1 };
  return 1;
}

export async function exit(cli: Cli, workCode: number): Promise<never> {
  const { flags, env } = cli;
  const code = await deliverOutput(cli, workCode);
  const finalCode = flags.report ? await saveReport(cli, flags.report, code) : code;
  if (env.GITHUB_ACTIONS && env.GITHUB_STEP_SUMMARY) {
    const { writeStepSummary } = await import('./cli-step-summary.ts');
    writeStepSummary(cli, env.GITHUB_STEP_SUMMARY, code);
  }
  await Promise.all([cli.stdout.flush(), cli.stderr.flush()]);
  await closeDeadTerminals().catch(() => {});
  process.exit(finalCode);
}
