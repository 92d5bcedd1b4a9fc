/** `--login`, `--logout` and `--whoami`. */
import { rmSync } from 'node:fs';
import { loadSetup } from './agent-setup.ts';
import { answer, type Cli, showError } from './cli-io.ts';
import { endEarly } from './cli-result.ts';
import { credentialsFile, readCredentials } from './config-credentials.ts';
import { savedLoginSecrets } from './config-mcp-logins.ts';
import { ACCOUNT_PROVIDER, DEFAULT_PROVIDERS, LOCAL_PROVIDER } from './config-providers.ts';
import { stopOf } from './core-event.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { addressOf } from './model-address.ts';
import { accountEndpoint, chooseModel, type ModelSettings } from './model-choice.ts';
import { logIn } from './model-login.ts';
import { ioFailure } from './sys-file.ts';
import { readTask } from './term-input.ts';

const EXIT_CODES: Record<string, number> = { usage: 64, setup: 2, config: 2 };

export function refuse(cli: Cli, { kind, message }: Failure): number {
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  showError(cli.stderr, message);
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
  if (!typed.ok) return refuse(cli, typed);
  const io = { env, signal: cli.signal, say: (text: string) => cli.screen.line(text) };
  const done = await logIn(io, typed.value);
  if (!done.ok) return refuse(cli, done);
  const { email, file } = done.value;
  cli.screen.line(['green', `Logged in${email ? ` as ${email}` : ''}.`], ` The token is in ${file}.`);
  const chosen = chooseModel(settings);
  const { name, keyVariable } = ACCOUNT_PROVIDER;
  if (chosen.ok && chosen.value.endpoint?.providerRow.access !== 'account') {
    cli.screen.line(
      `Your settings choose another server. Pass --provider ${name}, or change them, to use the account.`,
    );
  } else if (env[keyVariable]) {
    cli.screen.line(`${keyVariable} is set, and comes before the saved token.`);
  }
  return answer(cli, 0, { ...done.value });
}

function logout(cli: Cli, { env }: ModelSettings): number {
  const saved = readCredentials(env);
  if (!saved.ok) return refuse(cli, saved);
  const { token, keys } = saved.value;
  const removed = [...(token ? [ACCOUNT_PROVIDER.title] : []), ...Object.keys(keys ?? {})];
  try {
    rmSync(credentialsFile(env), { force: true });
  } catch (error) {
    return refuse(cli, fail('io', `${credentialsFile(env)} ${ioFailure('removed', error).message}.`));
  }
  for (const name of removed) cli.screen.line(`Removed the saved key for ${name}. It works until you revoke it there.`);
  if (removed.length === 0) cli.screen.line('No key was saved.');
  if (savedLoginSecrets(env).length > 0)
    cli.screen.line('Logins to MCP servers are kept: acuvo mcp logout NAME ends one.');
  const stillSet = DEFAULT_PROVIDERS.map((provider) => provider.keyVariable).filter((name) => env[name]);
  for (const name of stillSet) cli.screen.line(`${name} is still set.`);
  return answer(cli, 0, { removed, stillSet });
}

function whoami(cli: Cli, settings: ModelSettings): number {
  const gateway = accountEndpoint(settings.env);
  const chosen = chooseModel(settings);
  if (!gateway.ok && gateway.kind !== 'none') return refuse(cli, gateway);
  if (!chosen.ok && chosen.kind !== 'none') return refuse(cli, chosen);
  const account = gateway.ok
    ? { email: gateway.value.email ?? null, gateway: addressOf(gateway.value.base), source: gateway.value.keyName }
    : null;
  if (account) {
    const who = account.email ? ` as ${account.email}` : '';
    cli.screen.line(`Logged in${who} at ${account.gateway}, with the token in ${account.source}.`);
  } else {
    cli.screen.line('Not logged in to an Acuvo account. Run acuvo --login.');
  }
  if (!chosen.ok) {
    cli.screen.line(chosen.message);
    return answer(cli, 2, { account, provider: null, server: null, keySource: null, model: null });
  }
  const { endpoint, model = null } = chosen.value;
  const provider = endpoint?.providerRow ?? LOCAL_PROVIDER;
  const server = endpoint && addressOf(endpoint.base);
  const keySource = endpoint?.key ? endpoint.keyName : null;
  const withKey = keySource ? `, with the key in ${keySource}` : '';
  cli.screen.line(`A run uses ${model ?? 'the first model'} at ${server ?? provider.title}${withKey}.`);
  return answer(cli, 0, { account, provider: provider.name, server, keySource, model });
}

export async function accountCommand(cli: Cli): Promise<number> {
  const setup = await loadSetup(cli.flags, cli.env, cli.scope);
  if (!setup.ok) return refuse(cli, setup);
  for (const text of setup.value.notices) cli.stderr.line(['yellow', `note: ${text}`]);
  const settings = setup.value.model;
  if (cli.flags.login) return login(cli, settings);
  return cli.flags.logout ? logout(cli, settings) : whoami(cli, settings);
}
