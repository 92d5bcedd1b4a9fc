/** `acuvo --acp`: serves an editor over standard input and output, one JSON message a line, until its input ends. */
import { openAgent } from './acp-agent.ts';
import { editorCommands } from './cli-acp-commands.ts';
import type { Cli } from './cli-io.ts';
import { stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import { parseJson } from './core-json.ts';
import { inputLines } from './term-input.ts';

const NOT_JSON = { jsonrpc: '2.0', id: null, error: { code: -32700, message: 'That line is not JSON.' } };

export async function acpCommand(cli: Cli): Promise<number> {
  const { flags, env, scope, signal, stdout } = cli;
  if (flags['sign-in']) {
    const { signIn } = await import('./cli-acp-sign-in.ts');
    return signIn(cli);
  }
  const agent = openAgent({ flags, env, scope, commands: editorCommands(cli) }, stdout.json);
  await inputLines(signal, (line) => {
    const message = parseJson(line);
    if (message !== undefined) agent.receive(message);
    else if (line.trim()) stdout.json(NOT_JSON);
  });
  await agent.close(signal.aborted ? stopOf(signal) : { reason: 'terminated', detail: 'The editor closed.' });
  return signal.aborted ? exitCodeOfStop(stopOf(signal)) : 0;
}
