/** `acuvo "task"`, `--continue` and `--resume`: one run, from the command line to an exit code. */
import { hasNoModel } from './agent-setup.ts';
import { hostEngine, showPlainly, streamEvents } from './cli-host.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { writeReport } from './cli-report.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { needsTaskText } from './config-usage.ts';
import { isOn } from './core-env.ts';
import { type Log, stopOf } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Engine } from './run-engine.ts';
import { stopFor } from './run-stop.ts';
import { outcomeOf } from './session-outcome.ts';
import { canRepaint } from './term-output.ts';

async function typedTask({ flags, signal }: Cli, words: string[]): Promise<Result<string, 'usage'>> {
  if (words.length !== 1 || words[0] !== '-') {
    const task = words.join(' ');
    if (task.trim() || !needsTaskText(flags)) return ok(task);
    return fail('usage', 'Give a task, as in: acuvo "fix the failing test". See acuvo --help.');
  }
  const { readTask } = await import('./term-input.ts');
  const read = await readTask(signal);
  if (read.ok && !read.value.trim() && needsTaskText(flags)) return fail('usage', 'The task on stdin is empty.');
  return read;
}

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

export async function runCommand(cli: Cli, words: string[]): Promise<number> {
  const { flags, env, signal, screen } = cli;
  const task = await typedTask(cli, words);
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  if (!task.ok) return failEarly(cli, task);

  const repaints = screen === cli.stdout && !flags.headless && canRepaint(env);
  const liveView = repaints ? await import('./ui-live.ts') : undefined;
  const { engine, finish } = hostEngine(cli, (log) => showRun(cli, liveView?.watchRuns(env, screen, cli.stderr), log));
  await offerFirstModel(cli, engine);
  const voice = flags['task-audio'] || flags.say ? await import('./cli-voice.ts') : undefined;
  const speech = flags.say ? voice?.verdictSpeech(cli) : undefined;

  const outcome = await engine.run({ task: task.value, dictate: voice?.dictation(cli), beforeClose: speech?.prepare });
  const exitCode = finish(outcome);
  await speech?.deliver();
  const next = outcome.issue?.next ?? [];
  if (next.length > 0) screen.line(['Committed, which rewind does not undo. To publish it:', ...next].join('\n  '));
  await engine.close();
  return exitCode;
}
