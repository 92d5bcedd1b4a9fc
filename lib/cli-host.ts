/** The command line as the host of an engine: where a run is shown, who is asked, and how its end is told. */
import { asksNothing, type Cli, showError } from './cli-io.ts';
import { printResult } from './cli-result.ts';
import { type Log, lastOf } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import type { Person } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Engine, openEngine } from './run-engine.ts';
import { publicEvent } from './run-public.ts';
import { unfinishedAuto } from './session-auto.ts';
import type { Screen } from './term-output.ts';
import { showProgress } from './ui-progress.ts';
import { showSummary } from './ui-summary.ts';

export interface Screens {
  screen: Screen;
  stderr: Screen;
}

export interface HostedEngine {
  engine: Engine;
  /** Tells how the work ended, once however often it is called, and gives the exit code. */
  finish(outcome: Outcome): number;
}

/** One plain line for each step. Under `--headless` they go to stderr, which leaves stdout to the summary. */
export function showPlainly({ flags, stdout }: Cli, { screen, stderr }: Screens, log: Log): void {
  const isAuto = flags.auto ?? unfinishedAuto(log.past) !== undefined;
  const headless = flags.headless ?? (isAuto && !stdout.isTerminal());
  showProgress(log, headless ? stderr : screen, stderr);
}

/** Under `--events`, prints each event with `fields` added to it. */
export function streamEvents({ flags, stdout }: Cli, log: Log, fields: object = {}): void {
  if (!flags.events) return;
  log.listen((event) => {
    const shown = publicEvent(event);
    if (shown) stdout.json({ ...shown, ...fields });
  });
}

/** `log` is absent for a run whose record never opened. */
export function showEnding({ screen, stderr }: Screens, log: Log | undefined, outcome: Outcome): void {
  const didWork = log && (lastOf(log.events, 'model') || lastOf(log.events, 'findings'));
  if (!didWork) showError(stderr, outcome.error ?? '');
  else if (outcome.stoppedBecause !== 'output-closed') showSummary(screen, outcome);
}

export async function confirmAtTerminal(cli: Cli, question: string, signal: AbortSignal): Promise<boolean> {
  if (asksNothing(cli)) return false;
  const { confirm } = await import('./term-input.ts');
  return confirm(question, signal);
}

async function personAtTerminal(cli: Cli, need: string): Promise<Result<Person>> {
  const nobody = (why: string): Result<Person> => fail('setup', `${need}, and ${why}. Add --yes to go ahead unasked.`);
  if (asksNothing(cli)) return nobody(`--${cli.flags.auto ? 'auto' : 'headless'} asks nothing`);
  const { attended } = await import('./term-input.ts');
  if (!attended()) return nobody('there is no terminal to ask at');
  const { personByLines } = await import('./ui-person.ts');
  return ok(personByLines(cli.screen, cli.signal));
}

/** Opens an engine for a command that does one thing. `show` is handed its log before the first event. */
export function hostEngine(cli: Cli, show: (log: Log) => void): HostedEngine {
  let shownLog: Log | undefined;
  let exitCode: number | undefined;
  const engine = openEngine(cli.flags, {
    env: cli.env,
    signal: cli.signal,
    onRun(log) {
      shownLog = log;
      show(log);
    },
    findPerson: (need) => personAtTerminal(cli, need),
    confirm: (question, signal) => confirmAtTerminal(cli, question, signal),
  });
  function finish(outcome: Outcome): number {
    if (exitCode !== undefined) return exitCode;
    showEnding(cli, shownLog, outcome);
    exitCode = printResult(cli, outcome);
    return exitCode;
  }
  cli.stopNow = (stop) => finish(engine.stopNow(stop));
  return { engine, finish };
}
