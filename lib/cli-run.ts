/** `acuvo "task"`, `--continue` and `--resume`: one run, from the command line to an exit code. */
import { hasNoModel } from './agent-setup.ts';
import { hostEngine, showPlainly, streamEvents } from './cli-host.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { writeReport } from './cli-report.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { givenTask, unknownCommand } from './cli-task.ts';
import { lastAnswer } from './core-answer.ts';
import { isOn } from './core-env.ts';
import { type Log, lastOf, stopOf } from './core-event.ts';
import type { Engine } from './run-engine.ts';
import { stopFor } from './run-stop.ts';
import { outcomeOf } from './session-outcome.ts';
import { canRepaint } from './term-output.ts';

/** When no model is set up and a person is there, offers the choices. */
async function offerFirstModel(cli: Cli, engine: Engine): Promise<void> {
  const { flags, env, signal } = cli;
  if (flags.json || flags.events || isOn(env.CI) || asksNothing(cli)) return;
  const setup = await engine.setup();
  if (!setup.ok || !hasNoModel(setup.value)) return;
  const { attended } = await import('./term-input.ts');
  if (!attended()) return;
  const { openTerminal } = await import('./ui-terminal.ts');
  const { firstRun } = await import('./ui-first-run.ts');
  const terminal = openTerminal({ env, historyFile: undefined, complete: async () => [] });
  signal.addEventListener('abort', () => terminal.close());
  const saved = await firstRun(terminal, terminal.screen, setup.value.model, signal).finally(() => terminal.close());
  if (saved) await engine.reloadSetup();
}

/** Until the run ends, the report says that it did not finish, so a killed run leaves no earlier success there. */
function reportAsUnfinished(cli: Cli, file: string, log: Log): void {
  log.record(({ type }) => {
    if (type !== 'run') return;
    const written = writeReport(file, outcomeOf(log.events), cli.stderr);
    if (!written.ok) cli.abort(stopFor(written));
  });
}

function showRun(cli: Cli, showLive: ((log: Log) => void) | undefined, log: Log): void {
  if (showLive) showLive(log);
  else showPlainly(cli, cli, log);
  streamEvents(cli, log);
  if (cli.flags.report) reportAsUnfinished(cli, cli.flags.report, log);
}

/** Under `--print` or `--output-schema`, a pipe or a file gets the answer and nothing else. A terminal has shown it already. */
function printAnswer({ flags, stdout }: Cli, log: Log): void {
  if (flags.json || flags.events) return;
  const output = lastOf(log.events, 'output-value');
  if (output) stdout.json(output.value);
  if (!flags.print || flags['output-schema'] || stdout.isTerminal()) return;
  const answer = lastAnswer(log.events)?.trim();
  if (answer) stdout.line(answer);
}

export async function runCommand(cli: Cli, words: string[]): Promise<number> {
  const { flags, env, signal, screen } = cli;
  const task = await givenTask(cli, words);
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  if (!task.ok) return failEarly(cli, task);
  if (flags.branch) {
    const { branchCommand } = await import('./cli-branch.ts');
    return branchCommand(cli, [task.value], 1);
  }

  const repaints = screen === cli.stdout && !flags.headless && !flags.print && canRepaint(env);
  const liveView = repaints ? await import('./ui-live.ts') : undefined;
  let shownLog: Log | undefined;
  const { engine, finish } = hostEngine(cli, (log) => {
    shownLog = log;
    showRun(cli, liveView?.watchRuns(env, screen, cli.stderr), log);
  });
  const setup = task.value.task.startsWith('/') ? await engine.setup() : undefined;
  const mistake = setup?.ok ? unknownCommand(setup.value, task.value.task) : undefined;
  if (mistake) {
    await engine.close();
    return failEarly(cli, mistake);
  }
  await offerFirstModel(cli, engine);
  const voice = flags['task-audio'] || flags.say ? await import('./cli-voice.ts') : undefined;
  const speech = flags.say ? voice?.verdictSpeech(cli) : undefined;

  const outcome = await engine.run({ ...task.value, dictate: voice?.dictation(cli), beforeClose: speech?.prepare });
  const exitCode = finish(outcome);
  if (shownLog) printAnswer(cli, shownLog);
  await speech?.deliver();
  const next = outcome.issue?.next ?? [];
  if (next.length > 0) screen.line(['Committed, which rewind does not undo. To publish it:', ...next].join('\n  '));
  await engine.close();
  return exitCode;
}
