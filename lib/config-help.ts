/** How the help and the reference lay out the tables of commands and flags. Only they load it. */
import { COMMAND_NAMES, type CommandName, commandRow } from './config-commands.ts';
import { FLAG_ROWS, type Flags } from './config-flags.ts';

type FlagName = keyof Flags;

export interface Usage {
  /** What follows `acuvo`. */
  form: string;
  about: string;
}

interface CommandHelp {
  /** Each way to call it, where the line in its own row, or in its flag's, does not say it all. */
  usages?: readonly Usage[];
  /** What follows `acuvo`. */
  example: string;
}

export const COMMON_COMMANDS: readonly CommandName[] = [
  'task',
  'session',
  'verify-base',
  'install-hook',
  'rewind',
  'doctor',
];

export const COMMON_FLAGS: readonly FlagName[] = [
  'model',
  'provider',
  'local',
  'budget',
  'check',
  'strict',
  'plan',
  'auto',
  'dry-run',
  'continue',
  'print',
  'json',
  'dir',
  'sandbox',
];

/** Each flag is in exactly one group. */
export const FLAG_GROUPS: Readonly<Record<string, readonly FlagName[]>> = {
  'Give a task': ['dir', 'plan', 'dry-run', 'issue', 'task-audio', 'yes'],
  'Choose a model': ['model', 'provider', 'base-url', 'local', 'effort', 'engine', 'login', 'logout', 'whoami'],
  'Limit cost and time': [
    'budget',
    'max-rounds',
    'max-tokens',
    'timeout',
    'command-timeout',
    'fleet-budget',
    'budget-window',
    'since',
  ],
  'Decide what passes': [
    'check',
    'suite',
    'strict',
    'require',
    'mutate',
    'mutate-timeout',
    'allow-test-changes',
    'allow-old-failures',
    'waive',
  ],
  'Judge work with no model': ['base', 'html', 'sarif', 'all', 'hook', 'remove', 'design'],
  'Limit what may run': ['sandbox', 'shell', 'no-shell', 'no-run', 'pass-env', 'revoke'],
  'Try harder, or unattended': ['auto', 'refute', 'best-of', 'until-done', 'max-tier', 'headless', 'unattended'],
  'Run several at once': [
    'parallel',
    'concurrency',
    'claim',
    'holder',
    'lease',
    'no-auto-lease',
    'tasks',
    'branch',
    'again',
    'shard',
    'results',
  ],
  'Go on, look back or undo': [
    'continue',
    'resume',
    'sessions',
    'replay',
    'only',
    'diff',
    'force',
    'no-session',
    'no-audit',
    'no-checkpoint',
  ],
  'Get the result': ['print', 'json', 'events', 'report', 'output-schema', 'say'],
  'Set up': ['doctor', 'self-test', 'offline', 'acp', 'sign-in', 'version', 'help'],
};

export const COMMAND_HELP: Readonly<Record<CommandName, CommandHelp>> = {
  task: {
    usages: [
      { form: '"task"', about: 'do a task in the current folder' },
      { form: '-', about: 'the same, with the task on stdin' },
    ],
    example: '"fix the failing test" --budget 0.50',
  },
  session: { example: '--continue' },
  verify: {
    usages: [{ form: 'verify [ID]', about: "run a past run's checks again" }],
    example: 'verify --all',
  },
  'verify-base': {
    usages: [{ form: 'verify --base REF', about: 'judge any change since a git ref; needs no model' }],
    example: 'verify --base origin/main --html report.html',
  },
  'verify-hook': {
    usages: [{ form: 'verify --hook AGENT', about: 'answer the hook that install-hook sets up' }],
    example: 'verify --hook claude --strict',
  },
  'install-hook': { example: 'install-hook claude --suite "make test"' },
  rewind: { example: 'rewind last --dry-run' },
  spend: { example: 'spend --since 7d' },
  board: {
    usages: [
      { form: 'board', about: 'list the tasks for --claim' },
      { form: 'board add "task"', about: 'add one; with - as the task, read it from stdin' },
      { form: 'board done ID', about: 'mark one as done' },
    ],
    example: 'board add "fix the date parser"',
  },
  status: { example: 'status 7' },
  leases: { example: 'leases --json' },
  engines: { example: 'engines --json' },
  trust: { example: 'trust --revoke' },
  mcp: {
    usages: [
      { form: 'mcp [NAME]', about: 'list the MCP servers, or what one offers' },
      { form: 'mcp login NAME', about: 'log in to one' },
      { form: 'mcp logout NAME', about: 'delete that login' },
    ],
    example: 'mcp login tracker',
  },
  'mcp-serve': { example: 'mcp serve localhost:5173' },
  completion: { example: 'completion zsh' },
  doctor: { example: '--doctor --offline' },
  'self-test': { example: '--doctor --self-test' },
  login: { example: '--login' },
  logout: { example: '--logout' },
  whoami: { example: '--whoami --json' },
  design: { example: '--design index.html' },
  acp: { example: '--acp --budget 0.50' },
  sessions: { example: '--sessions --json' },
  replay: { example: '--replay m083 --only writes' },
  parallel: { example: '--parallel "fix the parser" "document the flags"' },
  claim: { example: '--claim --holder ann' },
  tasks: { example: '--tasks tasks.txt --shard 2/3' },
};

/** The help shows each `meaning`, and the reference the `cases` too. */
export const EXIT_CODES: Readonly<Record<number, { meaning: string; cases: string }>> = {
  0: { meaning: 'verified, or nothing to check', cases: 'the verdict is `verified` or `unchecked`' },
  1: {
    meaning: 'failed, or stopped short',
    cases: 'the verdict is `failed`; or a run did nothing, under `--strict` or with `CI` set',
  },
  2: { meaning: 'not set up', cases: 'no model, a bad config file, or a required sandbox that does not work' },
  3: {
    meaning: 'nothing to do',
    cases: 'no session, claim, change or checkpoint; a declined plan or spoken task; `--unattended` could not start',
  },
  4: { meaning: 'unproven', cases: 'a check exists and proved nothing' },
  64: { meaning: 'bad usage', cases: 'a wrong flag, value or task' },
  130: { meaning: 'interrupted', cases: 'SIGINT' },
  143: { meaning: 'terminated', cases: 'SIGTERM or SIGHUP' },
};

export function usagesOf(command: CommandName): readonly Usage[] {
  const { usages } = COMMAND_HELP[command];
  if (usages) return usages;
  const { usage, flag = '' } = commandRow(command);
  if (usage) return [usage];
  const { value, help = '' } = FLAG_ROWS.get(flag) ?? {};
  return [{ form: value ? `--${flag} ${value}` : `--${flag}`, about: help }];
}

/** A command, and after it those that a flag or a second word makes of it, as `--base` does of `verify`. */
export function withVariants(command: CommandName): CommandName[] {
  return COMMAND_NAMES.filter((name) => name === command || commandRow(name).word === command);
}
