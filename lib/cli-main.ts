/** Reads the command line and hands it to one command. Commands load on demand, so `--version` pays for none. */
import { type Cli, exit, openCli } from './cli-io.ts';
import { type CommandLine, flagRows, parseCommandLine } from './config-flags.ts';
import { type Env, isOn } from './core-env.ts';
import { errorMessage } from './core-result.ts';
import { VERSION } from './core-version.ts';

const USAGE = `Acuvo Code writes code, runs it, reads the failure and fixes it.

  acuvo "task" [flags]    do a task in the current folder
  acuvo                   open a session
  acuvo - [flags]         read the task from stdin
  acuvo verify [ID]       run a past run's checks again; with --base REF, judge any change
  acuvo rewind [ID]       list checkpoints, or undo a run
  acuvo spend             what the runs here have cost
  acuvo board             tasks for --claim; also board add "task" and board done ID
  acuvo leases            which run holds which path
  acuvo engines           the account's creative engines and their prices
  acuvo trust             review what this repository asks to start or redirect
  acuvo completion SHELL  print Tab completion for bash, zsh or fish
  acuvo --doctor          check the set-up`;

const EXIT_CODES = `Exit codes: 0 verified, or nothing to check · 1 failed or stopped short · 2 not set up
            3 nothing to do · 4 unproven · 64 bad usage · 130, 143 ended by a signal`;

function help(): string {
  return [
    USAGE,
    flagRows()
      .map(([flag, about]) => `  ${flag.padEnd(24)}${about}`)
      .join('\n'),
    EXIT_CODES,
  ].join('\n\n');
}

function print(cli: Cli, text: string, json: object): number {
  if (cli.flags.json) cli.stdout.json({ v: 1, ...json });
  else cli.stdout.line(text);
  return 0;
}

/** With one of these, a missing task is a mistake or comes from elsewhere. */
const ONE_SHOT =
  'json events issue task-audio say refute best-of until-done engine auto headless report unattended'.split(' ');

async function opensSession({ flags, env, stdout }: Cli, words: string[]): Promise<boolean> {
  if (words.length > 0 || !stdout.isTerminal() || isOn(env.CI) || ONE_SHOT.some((name) => name in flags)) return false;
  return (await import('./term-input.ts')).attended();
}

async function dispatch(cli: Cli, { subcommand, words }: CommandLine): Promise<number> {
  if (cli.flags.help) return print(cli, help(), { help: help() });
  if (cli.flags.version) return print(cli, VERSION, { version: VERSION });
  if (cli.flags.doctor) return (await import('./cli-doctor.ts')).doctorCommand(cli);
  if (cli.flags.login || cli.flags.logout || cli.flags.whoami)
    return (await import('./cli-login.ts')).accountCommand(cli);
  if (cli.flags.design) return (await import('./cli-design.ts')).designCommand(cli, cli.flags.design);
  if (cli.flags.acp) return (await import('./cli-acp.ts')).acpCommand(cli);
  if (cli.flags.sessions) return (await import('./cli-sessions.ts')).sessionsCommand(cli);
  if (cli.flags.replay) return (await import('./cli-sessions.ts')).replayCommand(cli, cli.flags.replay);
  if (subcommand === 'verify') return (await import('./cli-verify.ts')).verifyCommand(cli, words);
  if (subcommand === 'rewind') return (await import('./cli-rewind.ts')).rewindCommand(cli, words);
  if (subcommand === 'completion') return (await import('./cli-completion.ts')).completionCommand(cli, words, USAGE);
  if (subcommand === 'trust') return (await import('./cli-trust.ts')).trustCommand(cli);
  if (subcommand === 'engines') return (await import('./cli-engines.ts')).enginesCommand(cli);
  if (subcommand === 'spend') return (await import('./cli-spend.ts')).spendCommand(cli);
  if (subcommand === 'board') return (await import('./cli-board.ts')).boardCommand(cli, words);
  if (subcommand === 'leases') return (await import('./cli-board.ts')).leasesCommand(cli);
  if (cli.flags.parallel) return (await import('./cli-parallel.ts')).parallelCommand(cli, words);
  if (cli.flags.claim) return (await import('./cli-claim.ts')).claimCommand(cli);
  if (cli.flags.tasks) return (await import('./cli-shard.ts')).shardCommand(cli, cli.flags.tasks);
  if (await opensSession(cli, words)) return (await import('./cli-session.ts')).sessionCommand(cli);
  return (await import('./cli-run.ts')).runCommand(cli, words);
}

export async function main(args: string[], env: Env): Promise<void> {
  const parsed = parseCommandLine(args);
  // A script that asked for JSON gets it even when the rest of its command line is wrong.
  const asked = args.includes('--json')
    ? { json: true as const }
    : args.includes('--events')
      ? { events: true as const }
      : {};
  const flags = parsed.ok ? parsed.value.flags : { ...asked, ...(await import('./cli-report.ts')).reportFlag(args) };
  const cli = openCli(flags, env);
  const giveUp = async (reason: 'usage' | 'internal-error', detail: string): Promise<number> =>
    (await import('./cli-record.ts')).endEarly(cli, { reason, detail });
  const crash = (error: unknown): Promise<number> =>
    giveUp('internal-error', `Acuvo Code hit a fault of its own: ${errorMessage(error)}`);
  process.on('uncaughtException', (error) => void crash(error).then((code) => exit(cli, code)));
  await exit(cli, await (parsed.ok ? dispatch(cli, parsed.value).catch(crash) : giveUp('usage', parsed.message)));
}
