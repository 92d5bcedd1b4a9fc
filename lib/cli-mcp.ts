/** `acuvo mcp`. */
import { loadSetup } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { refuse } from './cli-login.ts';
import { runMcpCommand } from './mcp-command.ts';
import { closeMcp } from './mcp-server.ts';
import { ask, attended } from './term-input.ts';

export async function mcpCommand(cli: Cli, words: string[]): Promise<number> {
  const setup = await loadSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return refuse(cli, setup);
  for (const text of setup.value.notices) cli.stderr.line(['yellow', `note: ${text}`]);
  const lines = await runMcpCommand(words, setup.value, {
    signal: cli.signal,
    say: (text) => cli.stderr.line(text),
    progress: (text) => cli.stderr.status(text),
    paste: attended() ? ask : undefined,
  });
  await closeMcp(setup.value);
  if (!lines.ok) return refuse(cli, lines);
  for (const line of lines.value) cli.screen.line(line);
  return answer(cli, 0, { lines: lines.value });
}
