/** `/mcp`, and the completion of what MCP servers offer. */
import type { TerminalSession } from './cli-session-state.ts';
import type { Option } from './core-person.ts';
import type { User } from './mcp-use.ts';

function userOf(session: TerminalSession, signal: AbortSignal): User {
  const { screen } = session.terminal;
  const { person } = session.conversation;
  return { signal, person, say: (text) => screen.line(text), progress: (text) => screen.status(text) };
}

export async function manageMcp(session: TerminalSession, rest: string): Promise<void> {
  const { runMcpCommand } = await import('./mcp-command.ts');
  const { terminal, conversation } = session;
  const paste =
    conversation.person.ask &&
    ((question: string, signal: AbortSignal) => terminal.line(question, { signal, secret: true }));
  const words = rest.split(/\s+/).filter(Boolean);
  const lines = await session.interruptible((signal) =>
    runMcpCommand(words, conversation.setup, { ...userOf(session, signal), paste }),
  );
  if (!lines.ok) return session.warn(lines.message);
  for (const line of lines.value) terminal.screen.line(line);
}

export async function mcpCompletions(session: TerminalSession, word: string): Promise<Option[]> {
  const { setup } = session.conversation;
  if (setup.mcpServers.length === 0) return [];
  const { completeMcp } = await import('./mcp-complete.ts');
  return completeMcp(setup, word, userOf(session, session.cli.signal));
}
