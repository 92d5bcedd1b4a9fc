/** `acuvo "task"`: one turn, from the command line to an exit code. */
import { type Job, runAgent } from './agent.ts';
import { loadSetup } from './agent-setup.ts';
import { endRun } from './cli-ending.ts';
import type { Cli } from './cli-io.ts';
import { isOn } from './core-env.ts';
import { createLog, type Log, type Stop, stopOf } from './core-event.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { connectModel } from './model-connect.ts';
import { newRunId } from './session-id.ts';
import { showProgress } from './ui-progress.ts';

const input = () => import('./term-input.ts');

async function taskOf(words: string[], signal: AbortSignal): Promise<Result<string, 'usage'>> {
  const fromStdin = words.length === 1 && words[0] === '-';
  const given = fromStdin ? await (await input()).readTask(signal) : ok(words.join(' '));
  if (!given.ok) return given;
  if (given.value.trim()) return ok(given.value.trim());
  return fail(
    'usage',
    fromStdin ? 'The task on stdin is empty.' : 'Give a task, as in: acuvo "fix the failing test". See acuvo --help.',
  );
}

function stopFor({ kind, message }: Failure): Stop {
  const reason = kind === 'usage' ? 'usage' : kind === 'setup' || kind === 'config' ? 'not-set-up' : 'provider-error';
  return { reason, detail: message };
}

async function connectAndRun(cli: Cli, job: Job, task: string): Promise<Stop> {
  const { log, signal } = job;
  const connection = await connectModel(job.setup.model, {
    signal,
    notice: (text) => log.add({ type: 'notice', text }),
    progress: (text) => log.show({ type: 'progress', text }),
    confirm: async (question) => cli.flags.yes ?? (await input()).confirm(question, signal),
  });
  if (!connection.ok) return stopFor(connection);
  try {
    return await runAgent(job, connection.value, task);
  } finally {
    await connection.value.close();
  }
}

async function run(cli: Cli, words: string[], log: Log): Promise<Stop> {
  const { flags, env, signal } = cli;
  const task = await taskOf(words, signal);
  if (!task.ok) return stopFor(task);
  const now = new Date();
  const id = newRunId(now);
  log.add({
    type: 'run',
    id,
    task: task.value,
    at: now.toISOString(),
    dryRun: flags['dry-run'] ?? false,
    strict: flags.strict ?? isOn(env.CI),
  });
  const setup = loadSetup(flags, env);
  if (!setup.ok) return stopFor(setup);
  for (const text of setup.value.notices) log.add({ type: 'notice', text });
  return connectAndRun(cli, { id, setup: setup.value, log, signal }, task.value);
}

export async function runCommand(cli: Cli, words: string[]): Promise<number> {
  const log = createLog();
  showProgress(log, cli.screen, cli.stderr);
  if (cli.flags.events) log.listen((event) => cli.stdout.json({ v: 1, ...event }));
  cli.end = (stop) => endRun(cli, log, stop);
  const stop = await run(cli, words, log);
  return cli.end(cli.signal.aborted ? stopOf(cli.signal) : stop);
}
