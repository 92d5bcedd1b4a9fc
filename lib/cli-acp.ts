/** `acuvo --acp`: serves an editor over standard input and output, one JSON message a line, until its input ends. */
import { openAgent } from './acp-agent.ts';
import { editorCommands } from './cli-acp-commands.ts';
import type { Cli } from './cli-io.ts';
import { stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import { receiveLine } from './core-rpc.ts';
import { inputLines } from './term-input.ts';

export async function acpCommand(cli: Cli): Promise<number> {
  const { flags, env, scope, signal, stdout } = cli;
  if (flags['sign-in']) {
    const { signIn } = await import('./cli-acp-sign-in.ts');
    return signIn(cli);
  }
  const agent = openAgent({ flags, env, scope, commands: editorCommands(cli) }, stdout.json);
  await inputLines(signal, (line) => receiveLine(line, agent.receive, stdout.json));
  await agent.close(signal.aborted ? stopOf(signal) : { reason: 'terminated', detail: 'The editor closed.' });
  return signal.aborted ? exitCodeOfStop(stopOf(signal)) : 0;
}
