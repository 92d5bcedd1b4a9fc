/** `acuvo engines`: the account's creative engines and what each costs in credits. */
import { loadSetup } from './agent-setup.ts';
import { mediaContextOf } from './agent-tools.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { createLog, stopOf } from './core-event.ts';
import { accountText, loadAccount } from './media-engines.ts';

export async function enginesCommand(cli: Cli): Promise<number> {
  const { flags, env, signal } = cli;
  const setup = await loadSetup(flags, env, cli.scope);
  if (!setup.ok) return failEarly(cli, setup);
  for (const text of setup.value.notices) cli.stderr.line(['yellow', `note: ${text}`]);
  const account = await loadAccount(mediaContextOf({ setup: setup.value, log: createLog(), signal }));
  if (signal.aborted) return endEarly(cli, stopOf(signal));
  cli.screen.line(accountText(account));
  return answer(cli, 0, account);
}
