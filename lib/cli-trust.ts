/** `acuvo trust`: shows what this repository asks to start or redirect, and records the user's consent. */
import { projectConfig } from './agent-settings.ts';
import { openWorkspace } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { type Ask, loadEnv } from './config-env.ts';
import { programAsk, storeTrust, trustedAsks } from './config-trust.ts';
import { type Env, isSecretVariable } from './core-env.ts';
import { redact } from './core-redact.ts';
import { ok, type Result } from './core-result.ts';
import { confirm } from './term-input.ts';
import type { Paths } from './workspace-path.ts';

const PROGRAM_FILES = ['.acuvo/mcp.json', '.mcp.json', '.acuvo/hooks.json'];

/** Nothing is cut short, since what is hidden could be what matters. Only credentials are left out. */
function linesOf({ settings }: Ask): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (name === 'scripts') return [`It names or imports, as they now are: ${Object.keys(value as object).join(', ')}`];
    if (name === 'content') return String(value).trimEnd().split(/\r?\n/);
    return [`${name} = ${isSecretVariable(name, '') ? '[redacted]' : redact(JSON.stringify(value), [])}`];
  });
}

function asksOf(paths: Paths, env: Env): Result<Ask[], 'config'> {
  const project = projectConfig(paths, env, []);
  if (!project.ok) return project;
  const programs = PROGRAM_FILES.map((file) => programAsk(paths, file)).flatMap((ask) => (ask.ok ? [ask.value] : []));
  return ok([...loadEnv(paths.root, env).asks, ...project.value.asks, ...programs]);
}

export async function trustCommand(cli: Cli): Promise<number> {
  const { flags, env, screen } = cli;
  const paths = openWorkspace(flags);
  if (!paths.ok) return failEarly(cli, paths);
  const { root } = paths.value;
  // Trust is withdrawn by storing an empty list.
  const found = flags.revoke ? ok([]) : asksOf(paths.value, env);
  if (!found.ok) return failEarly(cli, found);
  const asks = found.value;
  const known = trustedAsks(root, asks, env);
  if (!known.ok) return failEarly(cli, known);

  const requests = asks.map((ask) => ({ file: ask.file, asks: linesOf(ask), trusted: known.value.includes(ask) }));
  for (const { file, asks: lines, trusted } of requests) {
    screen.line(['bold', file], ['dim', trusted ? '  (already trusted)' : '']);
    for (const line of lines) screen.line(`  ${line}`);
  }
  function end(text: string, { trusted, exitCode = 0 }: { trusted: boolean; exitCode?: number }): number {
    screen.line(text);
    return answer(cli, exitCode, { root, trusted, requests });
  }

  if (!flags.revoke) {
    if (asks.length === 0) return end('This folder asks for nothing that needs trust.', { trusted: false });
    if (known.value.length === asks.length)
      return end('All of this is trusted. Withdraw it with acuvo trust --revoke.', { trusted: true });
    const question = 'These can start programs, and send your keys and code elsewhere. Trust them?';
    const agreed = flags.yes || (await confirm(question, cli.signal));
    if (!agreed)
      return end('Not trusted. In a script, consent with acuvo trust --yes.', { trusted: false, exitCode: 1 });
  }
  const stored = storeTrust(root, asks, env);
  if (!stored.ok) return failEarly(cli, stored);
  if (flags.revoke) return end('Trust in this folder is withdrawn.', { trusted: false });
  return end(`Trusted until any of it changes. Recorded in ${stored.value}.`, { trusted: true });
}
