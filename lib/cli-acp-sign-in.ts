/** `acuvo --acp --sign-in`: what an editor runs in a terminal to get a model set up. Exit 0 tells it to go on. */
import { loadSetup } from './agent-setup.ts';
import type { Cli } from './cli-io.ts';
import { refuse } from './cli-login.ts';
import { fail } from './core-result.ts';
import { attended } from './term-input.ts';
import { firstRun } from './ui-first-run.ts';
import { openTerminal } from './ui-terminal.ts';

export async function signIn(cli: Cli): Promise<number> {
  const { flags, env, scope, signal } = cli;
  if (!attended()) return refuse(cli, fail('usage', '--sign-in asks questions, so it needs a terminal.'));
  const setup = await loadSetup(flags, env, scope);
  if (!setup.ok) return refuse(cli, setup);
  const terminal = openTerminal({ env, historyFile: undefined, complete: async () => [] });
  signal.addEventListener('abort', () => terminal.close());
  const isSaved = await firstRun(terminal, terminal.screen, setup.value.model, signal);
  terminal.close();
  return isSaved ? 0 : refuse(cli, fail('setup', 'No model was set up.'));
}
