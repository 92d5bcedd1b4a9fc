/** `--login`, `--logout` and `--whoami`. */
import { rmSync } from 'node:fs';
import { loadSetup } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly } from './cli-result.ts';
import { credentialsFile, readCredentials } from './config-credentials.ts';
import { stopOf } from './core-event.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { accountEndpoint, addressOf, chooseModel, type ModelSettings } from './model-choice.ts';
import { logIn } from './model-login.ts';
import { ioFailure } from './sys-file.ts';
import { readTask } from './term-input.ts';

const EXIT_CODES: Record<string, number> = { usage: 64, setup: 2, config: 2 };

function refuse(cli: Cli, { kind, message }: Failure): number {
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  cli.stderr.line(['red', 'acuvo: '], message);
  return answer(cli, EXIT_CODES[kind] ?? 1, { kind, error: message });
}

async function pipedKey(cli: Cli): Promise<Result<string>> {
  if (process.stdin.isTTY) return ok('');
  cli.stderr.line(['dim', 'Reading a key from stdin. If it is empty, the login goes through your browser.']);
  const piped = await readTask(cli.signal);
  return piped.ok ? ok(piped.value.trim()) : fail('usage', 'What came on stdin is not a key in UTF-8.');
}

async function login(cli: Cli, settings: ModelSettings): Promise<number> {
  const { env } = settings;
  const typed = await pipedKey(cli);
  const io = { env, signal: cli.signal, say: (text: string) => cli.screen.line(text) };
  const done = typed.ok ? await logIn(io, typed.value) : typed;
  if (!done.ok) return refuse(cli, done);
  const { email, file } = done.value;
  cli.screen.line(['green', `Logged in${email ? ` as ${email}` : ''}.`], ` The token is in ${file}.`);
  const chosen = chooseModel(settings);
  if (chosen.ok && chosen.value.endpoint?.provider !== 'acuvo')
    cli.screen.line('Your settings choose another server. Pass --provider acuvo, or change them, to use the account.');
  else if (env.ACUVO_TOKEN) cli.screen.line('ACUVO_TOKEN is set, and comes before the saved token.');
  return answer(cli, 0, { ...done.value });
}

function logout(cli: Cli, { env }: ModelSettings): number {
  const saved = readCredentials(env);
  if (!saved.ok) return refuse(cli, saved);
  const { token, keys } = saved.value;
  const removed = [...(token ? ['Acuvo'] : []), ...Object.keys(keys ?? {})];
  try {
    rmSync(credentialsFile(env), { force: true });
  } catch (error) {
    return refuse(cli, fail('io', `${credentialsFile(env)} ${ioFailure('removed', error).message}.`));
  }
  for (const name of removed) cli.screen.line(`Removed the saved key for ${name}. It works until you revoke it there.`);
  if (removed.length === 0) cli.screen.line('No key was saved.');
  const stillSet = ['ACUVO_TOKEN', 'OPENROUTER_API_KEY'].filter((name) => env[name]);
  for (const name of stillSet) cli.screen.line(`${name} is still set.`);
  return answer(cli, 0, { removed, stillSet });
}

function whoami(cli: Cli, settings: ModelSettings): number {
  const [held, chosen] = [accountEndpoint(settings.env), chooseModel(settings)];
  if (!held.ok && held.kind !== 'none') return refuse(cli, held);
  if (!chosen.ok && chosen.kind !== 'none') return refuse(cli, chosen);
  const account = held.ok
    ? { email: held.value.email ?? null, gateway: addressOf(held.value), source: held.value.keyName }
    : null;
  cli.screen.line(
    account
      ? `Logged in${account.email ? ` as ${account.email}` : ''} at ${account.gateway}, with the token in ${account.source}.`
      : 'Not logged in to an Acuvo account. Run acuvo --login.',
  );
  if (!chosen.ok) {
    cli.screen.line(chosen.message);
    return answer(cli, 2, { account, provider: null, server: null, keySource: null, model: null });
  }
  const { endpoint, model = null } = chosen.value;
  const [server, keySource] = [endpoint && addressOf(endpoint), endpoint?.key ? endpoint.keyName : null];
  const paid = keySource ? `, with the key in ${keySource}` : '';
  cli.screen.line(`A run uses ${model ?? 'the first model'} at ${server ?? 'a local server'}${paid}.`);
  return answer(cli, 0, { account, provider: endpoint?.provider ?? 'local', server, keySource, model });
}

export async function accountCommand(cli: Cli): Promise<number> {
  const setup = await loadSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return refuse(cli, setup);
  for (const text of setup.value.notices) cli.stderr.line(['yellow', `note: ${text}`]);
  return (cli.flags.login ? login : cli.flags.logout ? logout : whoami)(cli, setup.value.model);
}
