/** Reads the command line and hands it to one command. Commands load on demand, so `--version` pays for none. */
import { type Cli, exit, openCli } from './cli-io.ts';
import { type CommandLine, hookCaller, outputFlags, parseCommandLine } from './cli-parse.ts';
import type { CommandName } from './config-commands.ts';
import type { Flags } from './config-flags.ts';
import { isResuming, misuse } from './config-usage.ts';
import { type Env, isOn } from './core-env.ts';
import type { Failure } from './core-result.ts';
import { VERSION } from './core-version.ts';
import { withUsualNames } from './sys-platform.ts';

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
  'self-test': () => import('./cli-self-test.ts').then((file) => file.selfTestCommand),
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

function print(cli: Cli, field: 'help' | 'version', text: string): number {
  if (cli.flags.json) cli.stdout.json({ v: 1, [field]: text });
  else cli.stdout.line(text);
  return 0;
}

async function showHelp(cli: Cli, { command, flags, words }: CommandLine): Promise<number> {
  const { helpText } = await import('./cli-help.ts');
  const help = helpText(command, flags, words);
  return help.ok ? print(cli, 'help', help.value) : refuse(cli, help, []);
}

async function goesOnUnattended(flags: Flags): Promise<boolean> {
  const { openWorkspace } = await import('./agent-setup.ts');
  const { resumesAuto } = await import('./run-resume.ts');
  const paths = openWorkspace(flags);
  return paths.ok && resumesAuto(flags, paths.value);
}

/** With a flag that only a one-shot takes, a missing task is a mistake or comes from elsewhere. */
async function opensSession({ env, stdout }: Cli, { command, flags, words }: CommandLine): Promise<boolean> {
  if (command !== 'task' || words.length > 0 || misuse('session', flags)) return false;
  if (!stdout.isTerminal() || isOn(env.CI)) return false;
  const { attended } = await import('./term-input.ts');
  return attended() && !(isResuming(flags) && (await goesOnUnattended(flags)));
}

async function dispatch(cli: Cli, line: CommandLine): Promise<number> {
  if (cli.flags.help) return showHelp(cli, line);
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
  const cli = openCli(parsed.ok ? parsed.value.flags : outputFlags(args), withUsualNames(env), args);
  process.on('uncaughtException', async (error) => exit(cli, await crash(cli, error)));
  const ending = parsed.ok ? dispatch(cli, parsed.value) : refuse(cli, parsed, args);
  await exit(cli, await ending.catch((error) => crash(cli, error)));
}
