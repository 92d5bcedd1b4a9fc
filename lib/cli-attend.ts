/** What a one-shot run asks of the person at the terminal: a first model, and approvals. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { isOn } from './core-env.ts';
import type { Person } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { attended } from './term-input.ts';

/** For when no model is set up: offers the choices and gives the settings as they then stand. */
export async function withFirstModel(cli: Cli, setup: Setup): Promise<Result<Setup>> {
  const { flags, env, signal } = cli;
  if (flags.json || flags.events || isOn(env.CI) || !attended() || asksNothing(cli)) return ok(setup);
  const [{ openTerminal }, { firstRun }] = await Promise.all([import('./ui-terminal.ts'), import('./ui-first-run.ts')]);
  const terminal = openTerminal({ env, historyFile: undefined, complete: async () => [] });
  signal.addEventListener('abort', () => terminal.close());
  const saved = await firstRun(terminal, terminal.screen, setup.model, signal).finally(() => terminal.close());
  return saved ? loadRunnableSetup(flags, env) : ok(setup);
}

export async function approver(cli: Cli): Promise<Result<Person, 'setup'>> {
  if (attended() && !asksNothing(cli))
    return ok((await import('./ui-person.ts')).personByLines(cli.screen, cli.signal));
  const asks = cli.flags.plan
    ? '--plan asks before it carries out the plan'
    : 'ACUVO_APPROVE=always asks before each edit';
  const why = asksNothing(cli)
    ? `--${cli.flags.auto ? 'auto' : 'headless'} asks nothing`
    : 'there is no terminal to ask at';
  return fail('setup', `${asks}, and ${why}. Add --yes to go ahead unasked.`);
}
