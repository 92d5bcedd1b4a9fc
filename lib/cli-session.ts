/** `acuvo` with no task, at a terminal: reads messages and commands until the person leaves. */
import { join } from 'node:path';
import { loadRunnableSetup } from './agent-setup.ts';
import { Desk, SLASH } from './cli-desk.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-record.ts';
import { completeSlash, planned, runSlash } from './cli-slash.ts';
import { earlierRuns } from './cli-task.ts';
import { type Stop, stopOf } from './core-event.ts';
import { oneLine } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { switchTo } from './mode-session.ts';
import { closeRun } from './session-run.ts';
import { acuvoHome } from './sys-folders.ts';
import { openTerminal } from './ui-terminal.ts';

async function obey(desk: Desk, text: string): Promise<void> {
  if (SLASH.test(text)) return runSlash(desk, text);
  if (text[0] === '!') return (await import('./cli-session-shell.ts')).runOwnCommand(desk, text.slice(1).trim());
  return desk.send(text, () => (desk.planning ? planned(desk) : {}));
}

async function converse(desk: Desk): Promise<void> {
  const { cli, terminal, queue } = desk;
  desk.showStatus();
  if (!(await desk.connect()) && queue.length > 0) terminal.draft(queue.splice(0).join('\n'));
  while (!desk.leaving && !cli.signal.aborted) {
    desk.showStatus();
    const queued = queue.shift();
    if (queued) terminal.screen.line(['bold', `\n› ${oneLine(queued, 200)}`]);
    const text = queued ?? (await terminal.next());
    if (text === undefined) return;
    await obey(desk, text);
  }
}

/** Closes the record of a turn in flight, and gives the exit code. Leaving by choice is always 0. */
function leave({ cli, session, terminal, log }: Desk, stop: Stop | undefined): number {
  const id = session.id ?? (log && stop && closeRun(log, stop).id);
  if (log && stop) closeRun(log, stop);
  terminal.close();
  if (stop?.reason === 'internal-error') cli.stderr.line(['red', 'acuvo: '], stop.detail);
  if (id && session.setup.keeps.session) cli.stdout.line(['dim', 'To go on from here: '], `acuvo --resume ${id}`);
  return stop ? ({ interrupted: 130, terminated: 143 }[stop.reason as string] ?? 1) : 0;
}

export async function sessionCommand(cli: Cli): Promise<number> {
  const { flags, env, signal } = cli;
  const loaded = await loadRunnableSetup(flags, env);
  if (!loaded.ok) return failEarly(cli, loaded);
  const setup = loaded.value;
  const earlier = await earlierRuns(cli, setup);
  if (!earlier.ok) return failEarly(cli, earlier);

  const terminal = openTerminal({
    env,
    historyFile: setup.keeps.session ? join(acuvoHome(env), 'history.jsonl') : undefined,
    complete: async (word) =>
      word[0] === '/' ? completeSlash(desk, word) : (await import('./ui-mentions.ts')).mentionsOf(setup.paths, word),
  });
  const desk = new Desk(cli, terminal, setup);
  cli.end = (stop) => leave(desk, stop);
  signal.addEventListener('abort', () => terminal.close());
  terminal.screen.line(['bold', `Acuvo Code ${VERSION}`], ['dim', ` in ${setup.paths.root} · /help`]);
  for (const text of setup.notices) desk.warn(`note: ${text}`);
  if (earlier.value.id) {
    switchTo(desk.session, earlier.value.id, earlier.value.events);
    (await import('./cli-slash-history.ts')).recap(desk, earlier.value.torn);
  }
  await converse(desk);
  await desk.close();
  return leave(desk, signal.aborted ? stopOf(signal) : undefined);
}
