/** /ps: the session's background processes. */
import type { TerminalSession } from './cli-session-state.ts';
import { stateOf } from './command-background.ts';
import type { NamedProcess } from './command-background-child.ts';
import { isAlive, portNumbersOf } from './command-background-kept.ts';
import { oneLine } from './core-text.ts';

const OUTPUT_LINES = 20;

async function list({ kept, terminal: { screen } }: TerminalSession): Promise<void> {
  for (const each of kept.processes) {
    const ports = await portNumbersOf(each);
    const addresses = ports.map((port) => (each.httpPorts.has(port) ? `http://localhost:${port}` : `port ${port}`));
    const state = [stateOf(each.child).replace(/^(?:is|was) /, ''), ...addresses].join(' · ');
    screen.line(['cyan', each.id.padEnd(4)], each.command, ['dim', `  ${state}`]);
  }
}

function showOutput(session: TerminalSession, { id, command, child }: NamedProcess): void {
  const lines = child.recent.trimEnd().split('\n');
  session.terminal.keepResult(`${id} ${command}`, child.recent);
  session.terminal.screen.line(lines.slice(-OUTPUT_LINES).join('\n') || '(no output)');
  session.say(`${id} ${stateOf(child)}.${lines.length > OUTPUT_LINES ? ' Ctrl-O shows the earlier lines.' : ''}`);
}

async function stop(session: TerminalSession, chosen: readonly NamedProcess[]): Promise<void> {
  await Promise.all(chosen.map(({ child }) => child.stop()));
  for (const { id, command, child } of chosen) session.say(`${id} (${command}) ${stateOf(child)}.`);
}

async function offerToStop(session: TerminalSession, running: readonly NamedProcess[]): Promise<void> {
  // Backing out of a question would interrupt the turn.
  if (session.log) return session.say('/ps ID shows the output of one, and /ps stop ID stops it.');
  const choices = [
    { label: 'No', stops: [] },
    ...running.map((each) => ({ label: `Stop ${each.id}`, hint: oneLine(each.command, 50), stops: [each] })),
    ...(running.length > 1 ? [{ label: 'Stop all', stops: running }] : []),
  ];
  const chosen = await session.terminal.choose('Stop one?', choices);
  await stop(session, choices[chosen ?? 0]?.stops ?? []);
}

export async function manageProcesses(session: TerminalSession, rest: string): Promise<void> {
  const { processes } = session.kept;
  if (processes.length === 0) return session.say('Nothing runs in the background.');
  const running = processes.filter(isAlive);
  if (!rest) {
    await list(session);
    return running.length > 0 ? offerToStop(session, running) : undefined;
  }
  const [, verb, name = ''] = /^(stop\b|kill\b)?\s*(.*)/s.exec(rest) ?? [];
  if (verb && running.length === 0) return session.say('Nothing is running.');
  if (verb && (name === 'all' || (!name && running.length === 1))) return stop(session, running);
  if (verb && !name) return offerToStop(session, running);
  const named = processes.find(({ id }) => id === name.replace(/^p?/i, 'p'));
  if (!named)
    return session.warn(`There is no process ${oneLine(name, 40)}. /ps lists them, and /ps stop ID stops one.`);
  return verb ? stop(session, [named]) : showOutput(session, named);
}
