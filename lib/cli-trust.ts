/** `acuvo trust`: shows what this repository asks to start or redirect, and records the user's consent. */
import { projectConfig } from './agent-settings.ts';
import { openWorkspace } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { type Ask, loadEnv } from './config-env.ts';
import { programAsk, storeTrust, trustedAsks } from './config-trust.ts';
import { isSecretVariable } from './core-env.ts';
import { redact } from './core-redact.ts';
import { confirm } from './term-input.ts';

const PROGRAM_FILES = ['.acuvo/mcp.json', '.mcp.json', '.acuvo/hooks.json'];

/** Nothing is cut short, since what is hidden could be what matters. Only credentials are left out. */
function linesOf({ settings }: Ask): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (name === 'scripts') return [`It names or imports, as they now are: ${Object.keys(value as object).join(', ')}`];
    if (name === 'content') return String(value).trimEnd().split(/\r?\n/);
    return [`${name} = ${isSecretVariable(name, '') ? '[redacted]' : redact(JSON.stringify(value), [])}`];
  });
}

export async function trustCommand(cli: Cli): Promise<number> {
  const { flags, env, screen } = cli;
  const paths = openWorkspace(flags);
  if (!paths.ok) return failEarly(cli, paths);
  const { root } = paths.value;
  const project = flags.revoke ? undefined : projectConfig(paths.value, env, []);
  if (project && !project.ok) return failEarly(cli, project);
  const programs = PROGRAM_FILES.flatMap((file) => {
    const ask = programAsk(paths.value, file);
    return ask.ok ? [ask.value] : [];
  });
  const asks = project ? [...loadEnv(root, env).asks, ...project.value.asks, ...programs] : [];
  const known = trustedAsks(root, asks, env);
  if (!known.ok) return failEarly(cli, known);

  const shown = asks.map((ask) => ({ file: ask.file, asks: linesOf(ask), trusted: known.value.includes(ask) }));
  for (const { file, asks: lines, trusted } of shown) {
    screen.line(['bold', file], ['dim', trusted ? '  (already trusted)' : '']);
    for (const line of lines) screen.line(`  ${line}`);
  }
  const end = (exitCode: number, trusted: boolean, text: string): number => {
    screen.line(text);
    return answer(cli, exitCode, { root, trusted, requests: shown });
  };
  if (asks.length === 0 && !flags.revoke) return end(0, false, 'This folder asks for nothing that needs trust.');
  if (known.value.length === asks.length && !flags.revoke)
    return end(0, true, 'All of this is trusted. Withdraw it with acuvo trust --revoke.');
  const agreed =
    flags.revoke ||
    flags.yes ||
    (await confirm('These can start programs, and send your keys and code elsewhere. Trust them?', cli.signal));
  if (!agreed) return end(1, false, 'Not trusted. In a script, consent with acuvo trust --yes.');
  const stored = storeTrust(root, asks, env);
  if (!stored.ok) return failEarly(cli, stored);
  return flags.revoke
    ? end(0, false, 'Trust in this folder is withdrawn.')
    : end(0, true, `Trusted until any of it changes. Recorded in ${stored.value}.`);
}
