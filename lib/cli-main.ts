/** Reads the command line and hands it to one command. Commands load on demand, so `--version` pays for none. */
import { type Cli, exit, openCli } from './cli-io.ts';
import { type CommandLine, hookCaller, outputFlags, parseCommandLine } from './cli-parse.ts';
import { COMMAND_NAMES, type CommandName, commandRow } from './config-commands.ts';
import { flagSummaries } from './config-flags.ts';
import { misuse } from './config-usage.ts';
import { type Env, isOn } from './core-env.ts';
import type { Failure } from './core-result.ts';
import { VERSION } from './core-version.ts';

/** Gives the exit code. */
type Handler = (cli: Cli, words: string[]) => number | Promise<number>;

const HANDLERS: Record<CommandName, () => Promise<Handler>> = {
  task: () => import('./cli-run.ts').then((file) => file.runCommand),
  session: () => import('./cli-session.ts').then((file) => file.sessionCommand),
  verify: () => import('./cli-verify.ts').then((file) => file.verifyCommand),
  'verify-base': () => import('./cli-verify.ts').then((file) => file.verifyCommand),
  'verify-hook': () => import('./cli-verify-hook.ts').then((file) => file.hookCommand),
  'install-hook': () => import('./cli-install-hook.ts').then((file) => file.installHookCommand),
  rewind: () => import('./cli-rewind.ts').then((file) => file.rewindCommand),
  status: () => import('./cli-status.ts').then((file) => file.statusCommand),
  spend: () => import('./cli-spend.ts').then((file) => file.spendCommand),
  board: () => import('./cli-board.ts').then((file) => file.boardCommand),
  leases: () => import('./cli-board.ts').then((file) => file.leasesCommand),
  engines: () => import('./cli-engines.ts').then((file) => file.enginesCommand),
  trust: () => import('./cli-trust.ts').then((file) => file.trustCommand),
  mcp: () => import('./cli-mcp.ts').then((file) => file.mcpCommand),
  'mcp-serve': () => import('./cli-mcp-serve.ts').then((file) => file.serveCommand),
  completion: () => import('./cli-completion.ts').then((file) => file.completionCommand),
  doctor: () => import('./cli-doctor.ts').then((file) => file.doctorCommand),
  login: () => import('./cli-login.ts').then((file) => file.accountCommand),
  logout: () => import('./cli-login.ts').then((file) => file.accountCommand),
  whoami: () => import('./cli-login.ts').then((file) => file.accountCommand),
  design: () => import('./cli-design.ts').then((file) => file.designCommand),
  acp: () => import('./cli-acp.ts').then((file) => file.acpCommand),
  sessions: () => import('./cli-sessions.ts').then((file) => file.sessionsCommand),
  replay: () => import('./cli-sessions.ts').then((file) => file.replayCommand),
  parallel: () => import('./cli-parallel.ts').then((file) => file.parallelCommand),
  claim: () => import('./cli-claim.ts').then((file) => file.claimCommand),
  tasks: () => import('./cli-shard.ts').then((file) => file.shardCommand),
};

const TAGLINE = 'Acuvo Code writes code, runs it, reads the failure and fixes it.';
const EXIT_CODES = `Exit codes: 0 verified, or nothing to check · 1 failed or stopped short · 2 not set up
            3 nothing to do · 4 unproven · 64 bad usage · 130, 143 ended by a signal`;

function help(): string {
  const line = (form: string, about: string): string => `  ${form.padEnd(24)}${about}`;
  const usages = COMMAND_NAMES.flatMap((name) => commandRow(name).usage ?? []);
  const commands = usages.map(({ form, about }) => line(`acuvo ${form}`, about));
  const flags = flagSummaries().map(({ form, about }) => line(form, about));
  return [TAGLINE, commands.join('\n'), flags.join('\n'), EXIT_CODES].join('\n\n');
}

function print(cli: Cli, field: 'help' | 'version', text: string): number {
  if (cli.flags.json) cli.stdout.json({ v: 1, [field]: text });
  else cli.stdout.line(text);
  return 0;
}

/** With a flag that only a one-shot takes, a missing task is a mistake or comes from elsewhere. */
async function opensSession({ env, stdout }: Cli, { command, flags, words }: CommandLine): Promise<boolean> {
  if (command !== 'task' || words.length > 0 || misuse('session', flags)) return false;
  if (!stdout.isTerminal() || isOn(env.CI)) return false;
  const { attended } = await import('./term-input.ts');
  return attended();
}

async function dispatch(cli: Cli, line: CommandLine): Promise<number> {
  if (cli.flags.help) return print(cli, 'help', help());
  if (cli.flags.version) return print(cli, 'version', VERSION);
  const command = (await opensSession(cli, line)) ? 'session' : line.command;
  const handle = await HANDLERS[command]();
  return handle(cli, line.words);
}

async function refuse(cli: Cli, failure: Failure, args: string[]): Promise<number> {
  const caller = hookCaller(args);
  if (caller !== undefined) {
    const { refuseHook } = await import('./cli-verify-hook.ts');
    return refuseHook(cli, caller, failure);
  }
  const { failEarly } = await import('./cli-result.ts');
  return failEarly(cli, failure);
}

async function crash(cli: Cli, error: unknown): Promise<number> {
  const { endEarly } = await import('./cli-result.ts');
  const { faultStop } = await import('./run-stop.ts');
  return endEarly(cli, faultStop(error));
}

export async function main(args: string[], env: Env): Promise<void> {
  const parsed = parseCommandLine(args);
  const cli = openCli(parsed.ok ? parsed.value.flags : outputFlags(args), env, args);
  process.on('uncaughtException', async (error) => exit(cli, await crash(cli, error)));
  const ending = parsed.ok ? dispatch(cli, parsed.value) : refuse(cli, parsed, args);
  await exit(cli, await ending.catch((error) => crash(cli, error)));
}
