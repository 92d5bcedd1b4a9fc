/** The one table of commands. The parser, the help and completion all read it. */
import { AGENT_NAMES } from './config-other-agents.ts';

export interface Command {
  /** The subcommand that picks it. */
  word?: string;
  /** The word after the subcommand that picks it. */
  action?: string;
  /** The flag that picks it. */
  flag?: string;
  /** How many words may follow a subcommand. With more, the line is a task if it reads as one, like `acuvo spend less memory`. */
  maxWords?: number;
  /** Any number of paths may follow those words. */
  takesPaths?: true;
  /** Whether a command that a flag picks may be given a task. */
  takesTask?: true;
  /** The words that completion offers after a subcommand. */
  next?: readonly string[];
  /** Its line at the head of the help. */
  usage?: { form: string; about: string };
}

export const COMMANDS = {
  task: {
    usage: { form: '"task" [flags]', about: 'do a task in the current folder; with - as the task, read it from stdin' },
  },
  session: { usage: { form: '', about: 'open a session' } },
  verify: {
    word: 'verify',
    maxWords: 1,
    usage: { form: 'verify [ID]', about: "run a past run's checks again; with --base REF, judge any change" },
  },
  'verify-base': { word: 'verify', flag: 'base', maxWords: 1 },
  'verify-hook': { word: 'verify', flag: 'hook', maxWords: 1 },
  'install-hook': {
    word: 'install-hook',
    maxWords: Number.POSITIVE_INFINITY,
    next: AGENT_NAMES,
    usage: { form: 'install-hook NAME', about: `verify the work of another agent: ${AGENT_NAMES.join(', ')}` },
  },
  rewind: {
    word: 'rewind',
    maxWords: 1,
    takesPaths: true,
    next: ['last'],
    usage: { form: 'rewind [ID]', about: 'list checkpoints, or undo a run; with paths after ID, only those' },
  },
  status: {
    word: 'status',
    maxWords: 1,
    usage: { form: 'status [N]', about: 'how the tasks of lists and the board stand, and what to do next' },
  },
  spend: { word: 'spend', maxWords: 0, usage: { form: 'spend', about: 'what the runs here have cost' } },
  board: {
    word: 'board',
    maxWords: Number.POSITIVE_INFINITY,
    next: ['add', 'done'],
    usage: { form: 'board', about: 'tasks for --claim; also board add "task" and board done ID' },
  },
  leases: { word: 'leases', maxWords: 0, usage: { form: 'leases', about: 'which run holds which path' } },
  engines: {
    word: 'engines',
    maxWords: 0,
    usage: { form: 'engines', about: "the account's creative engines and their prices" },
  },
  trust: {
    word: 'trust',
    maxWords: 0,
    usage: { form: 'trust', about: 'review what this repository asks to start or redirect' },
  },
  mcp: {
    word: 'mcp',
    maxWords: Number.POSITIVE_INFINITY,
    next: ['login', 'logout', 'serve'],
    usage: { form: 'mcp [NAME]', about: 'MCP servers, or what one offers; also mcp login NAME and mcp logout NAME' },
  },
  'mcp-serve': {
    word: 'mcp',
    action: 'serve',
    usage: { form: 'mcp serve [URL]', about: 'offer verify and see_page to an MCP client' },
  },
  completion: {
    word: 'completion',
    maxWords: 1,
    next: ['bash', 'zsh', 'fish'],
    usage: { form: 'completion SHELL', about: 'print Tab completion for bash, zsh or fish' },
  },
  'self-test': { flag: 'self-test' },
  doctor: { flag: 'doctor', usage: { form: '--doctor', about: 'check the set-up' } },
  login: { flag: 'login' },
  logout: { flag: 'logout' },
  whoami: { flag: 'whoami' },
  design: { flag: 'design' },
  acp: { flag: 'acp' },
  sessions: { flag: 'sessions' },
  replay: { flag: 'replay' },
  parallel: { flag: 'parallel', takesTask: true },
  claim: { flag: 'claim' },
  tasks: { flag: 'tasks' },
} as const satisfies Record<string, Command>;

export type CommandName = keyof typeof COMMANDS;

export const COMMAND_NAMES = Object.keys(COMMANDS) as CommandName[];

export const commandRow = (name: CommandName): Command => COMMANDS[name];

/** Each word that is a subcommand. Its own row has the same name. */
export const SUBCOMMANDS: readonly CommandName[] = COMMAND_NAMES.filter((name) => commandRow(name).word === name);

/** How a message names a command, such as `acuvo verify --base` or `--doctor`. */
export function commandTitle(name: CommandName): string {
  const { word, action, flag } = commandRow(name);
  if (action) return `acuvo ${word} ${action}`;
  if (word) return flag ? `acuvo ${word} --${flag}` : `acuvo ${word}`;
  return flag ? `--${flag}` : `a ${name}`;
}
