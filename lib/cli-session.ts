/** `acuvo` with no task, at a terminal: reads messages and commands until the person leaves. */
import { join } from 'node:path';
import { type Cli, showError } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { SLASH_COMMAND, TerminalSession } from './cli-session-state.ts';
import { completeSlash, runSlash, runsAtOnce } from './cli-slash.ts';
import { mcpCompletions } from './cli-slash-mcp.ts';
import { type Stop, stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import type { Option } from './core-person.ts';
import { ok } from './core-result.ts';
import { VERSION } from './core-version.ts';
import { type Engine, openEngine } from './run-engine.ts';
import { acuvoHome } from './sys-folders.ts';
import { personAt } from './ui-person.ts';
import { openTerminal } from './ui-terminal.ts';

async function handleInput(session: TerminalSession, text: string): Promise<void> {
  if (SLASH_COMMAND.test(text)) return runSlash(session, text);
  if (!text.startsWith('!')) return session.send(text);
  const { runOwnCommand } = await import('./cli-session-shell.ts');
  return runOwnCommand(session, text.slice(1).trim());
}

function runDuringTurn(session: TerminalSession, text: string): boolean {
  if (!runsAtOnce(text)) return false;
  session.echo(text);
  void runSlash(session, text);
  return true;
}

async function completions(session: TerminalSession, word: string): Promise<Option[]> {
  if (word.startsWith('/')) return completeSlash(session, word);
  const { mentionsOf } = await import('./ui-mentions.ts');
  return mentionsOf(session.conversation.setup.paths, word);
}

async function greet(session: TerminalSession): Promise<void> {
  const { setup, id } = session.conversation;
  session.terminal.screen.line(['bold', `Acuvo Code ${VERSION}`], ['dim', ` in ${setup.paths.root} · /help`]);
  for (const text of setup.notices) session.warn(`note: ${text}`);
  if (!id) return;
  const { recap } = await import('./cli-slash-history.ts');
  recap(session);
}

async function readUntilLeaving(session: TerminalSession): Promise<void> {
  const { cli, terminal, queue } = session;
  session.showStatus();
  const connection = await session.connect();
  if (!connection) session.returnQueueToEditor();
  while (!session.leaving && !cli.signal.aborted) {
    session.showStatus();
    const queued = queue.shift();
    if (queued) session.echo(queued);
    const text = queued ?? (await terminal.next());
    if (text === undefined) return;
    await handleInput(session, text);
  }
}

/** Closes the record of a turn in flight, and gives the exit code. Leaving by choice is always 0. */
function leave({ cli, conversation, terminal, log }: TerminalSession, engine: Engine, stop: Stop | undefined): number {
  const cutShort = log && stop ? engine.stopNow(stop) : undefined;
  const id = conversation.id ?? cutShort?.id;
  terminal.close();
  if (stop?.reason === 'internal-error') showError(cli.stderr, stop.detail);
  if (id && conversation.setup.keeps.session) cli.stdout.line(['dim', 'To go on from here: '], `acuvo --resume ${id}`);
  return stop ? exitCodeOfStop(stop) : 0;
}

export async function sessionCommand(cli: Cli): Promise<number> {
  const { flags, env, signal } = cli;
  // The callbacks are first called once the conversation has begun, and so after `person` and `session` are made.
  const engine = openEngine(flags, {
    env,
    signal,
    onRun: (log) => session.showRun(log),
    findPerson: async () => ok(person),
    async confirm(question) {
      const { choice } = await person.approve({ about: 'limit', question });
      return choice === 'yes';
    },
  });
  const setup = await engine.setup();
  if (!setup.ok) return failEarly(cli, setup);
  const terminal = openTerminal({
    env,
    historyFile: setup.value.keeps.session ? join(acuvoHome(env), 'history.jsonl') : undefined,
    complete: async (word) => [...(await completions(session, word)), ...(await mcpCompletions(session, word))],
    cycleMode: () => session.cycleMode(),
  });
  const person = personAt(terminal);
  const conversation = await engine.converse(person);
  if (!conversation.ok) {
    terminal.close();
    return failEarly(cli, conversation);
  }
  const session: TerminalSession = new TerminalSession(cli, terminal, engine, conversation.value);
  session.runDuringTurn = (text) => runDuringTurn(session, text);
  cli.stopNow = (stop) => leave(session, engine, stop);
  signal.addEventListener('abort', () => terminal.close());

  await greet(session);
  await readUntilLeaving(session);
  terminal.close();
  await session.kept.stopAll();
  await engine.close();
  return leave(session, engine, signal.aborted ? stopOf(signal) : undefined);
}
