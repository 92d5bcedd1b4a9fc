/** What every command is handed: its flags, its screens, and the signal that stops it. */
import { closeSync, fstatSync } from 'node:fs';
import type { Setup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import type { Log, Stop } from './core-event.ts';
import { holder, openScreen, type Screen } from './term-output.ts';

export interface Cli {
  flags: Flags;
  env: Env;
  stdout: Screen;
  stderr: Screen;
  /** Where text for people goes: stdout, unless that is kept for JSON. */
  screen: Screen;
  signal: AbortSignal;
  /** Set while a run is under way: closes its record at once, for a crash or a second signal, and gives the exit code. */
  end?: (stop: Stop) => number;
  /** Set on a terminal: shows a run in place of the plain lines. */
  follow?: (log: Log) => void;
  /** The command's JSON object, once it has one, for `--report`. */
  result?: object;
  /** For a run that another command starts: is handed its log before the first event, and may supply its settings. */
  watch?: (log: Log) => void;
  setup?: Setup | undefined;
}

/** Whether the flags rule out questions, even at a terminal. */
export const asksNothing = ({ flags }: Cli): boolean => Boolean(flags.auto ?? flags.headless);

const SIGNALS = [
  { name: 'SIGINT', code: 130, stop: { reason: 'interrupted', detail: 'Interrupted.' } },
  { name: 'SIGTERM', code: 143, stop: { reason: 'terminated', detail: 'Ended by SIGTERM.' } },
  { name: 'SIGHUP', code: 143, stop: { reason: 'terminated', detail: 'The terminal was closed.' } },
] as const;

export function openCli(flags: Flags, env: Env): Cli {
  const controller = new AbortController();
  const abort = (stop: Stop): void => controller.abort(stop);
  const stdout = openScreen('stdout', env, () =>
    abort({ reason: 'output-closed', detail: 'Standard output was closed.' }),
  );
  const stderr = openScreen('stderr', env);
  const cli: Cli = {
    flags,
    env,
    stdout,
    stderr,
    screen: flags.json || flags.events ? stderr : stdout,
    signal: controller.signal,
  };
  for (const { name, code, stop } of SIGNALS) {
    process.on(name, () => {
      if (name === 'SIGINT' && holder()?.keepsInterrupt?.()) return;
      if (!controller.signal.aborted) return abort(stop);
      void exit(cli, cli.end?.(stop) ?? code);
    });
  }
  return cli;
}

/** Ends a command that is not a run, with its JSON object if one was asked for. */
export function answer(cli: Cli, exitCode: number, fields: object): number {
  cli.result = { v: 1, ok: exitCode === 0, exitCode, ...fields };
  if (cli.flags.json || cli.flags.events) cli.stdout.json(cli.result);
  return exitCode;
}

/** Node aborts at exit if it cannot restore the modes of a terminal that has hung up, unless that is closed first. */
async function dropDeadTerminals(): Promise<void> {
  for (const fd of [0, 1, 2])
    if (fstatSync(fd).isCharacterDevice() && !(await import('node:tty')).isatty(fd)) closeSync(fd);
}

export async function exit(cli: Cli, code: number): Promise<never> {
  const { flags, result = { v: 1, ok: code === 0, exitCode: code } } = cli;
  const saved = flags.report ? (await import('./cli-report.ts')).writeReport(flags.report, result) : undefined;
  if (saved?.ok === false && code !== 64) cli.stderr.line(['red', 'acuvo: '], saved.message);
  const summary = cli.env.GITHUB_ACTIONS && cli.env.GITHUB_STEP_SUMMARY;
  if (summary) (await import('./cli-step-summary.ts')).writeStepSummary(cli, summary, code);
  await Promise.all([cli.stdout.flush(), cli.stderr.flush()]);
  await dropDeadTerminals().catch(() => {});
  process.exit(saved?.ok === false ? code || 1 : code);
}
