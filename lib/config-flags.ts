/** The one table of flags. The parser, the help, completion, the manual and the library's options all read it. */
import { COMMAND_NAMES, type CommandName } from './config-commands.ts';
import { AGENT_NAMES } from './config-other-agents.ts';
import { PROVIDERS } from './config-providers.ts';
import { LEVELS, UNPROVEN_KINDS } from './core-check.ts';
import { EFFORTS } from './core-model.ts';
import { money } from './core-money.ts';
import { type Field, integer, list, oneOf, text } from './core-schema.ts';

export interface Flag {
  help: string;
  /** The commands that it has an effect on. With any other, it is bad usage. */
  commands: readonly CommandName[];
  short?: string;
  /** What the value is called in the help. A flag without one is a switch. */
  value?: string;
  field?: Field<unknown>;
  /** Values for completion to offer, where the field accepts others too. */
  choices?: readonly string[];
  default?: string | number;
  /** It may be given several times, and its values add up. */
  repeats?: true;
  /** Another flag that has to be given with it. */
  needs?: string;
  /** Flags that cannot be given with it. One row of each pair says so. */
  excludes?: readonly string[];
  /** It is about the terminal or the process's output, so the library has no such option. */
  commandLineOnly?: true;
}

/** From the loosest to the tightest. */
export const SANDBOXES = ['off', 'auto', 'on', 'offline'] as const;
export type SandboxSetting = (typeof SANDBOXES)[number];

/** The rungs of `--until-done`, from the lowest. */
export const TIERS = ['solo', 'fresh', 'best-of'] as const;

export const ENGINES = ['image', 'image-ultra', 'video', 'video-ultra', 'voice', 'face'].map((id) => `acuvo-${id}`);

const ISSUE_NUMBER: Field<number> = {
  ...integer(1),
  read: (value) => integer(1).read(String(value).replace(/^#/, '')),
};

const PROVIDER_NAMES = PROVIDERS.map(({ name }) => name);

/** The commands that take each task from start to end with no conversation. */
const WHOLE_RUNS = ['task', 'parallel', 'claim', 'tasks'] as const;
const MODEL_USERS = [...WHOLE_RUNS, 'session', 'acp'] as const;
/** The commands that judge somebody else's change. `install-hook` writes their flags into the hook. */
const GATES = ['verify-base', 'verify-hook', 'install-hook', 'mcp-serve'] as const;
/** The commands whose standard output belongs to a protocol. */
const PROTOCOL_SPEAKERS = ['acp', 'verify-hook', 'mcp-serve'] as const;
/** The commands that end in a verdict on a change. */
const JUDGES = [...MODEL_USERS, ...GATES] as const;
/** `verify` keeps no record, so it does as these flags ask. */
const RECORD_FLAG_TAKERS = [...MODEL_USERS, 'verify', 'verify-base'] as const;
const NOT_WITH_RETRIES = ['dry-run', 'no-run', 'plan', 'auto', 'continue', 'resume'];

const except = (...names: CommandName[]): CommandName[] => COMMAND_NAMES.filter((name) => !names.includes(name));
const inWords = (choices: readonly string[]): string => `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;

export const FLAGS = {
  dir: {
    value: 'DIR',
    field: text(),
    help: 'work in this folder instead of the current one',
    commands: except('completion', 'acp'),
  },
  model: {
    value: 'ID',
    field: text(),
    help: 'the model; with --local also a GGUF file or a Hugging Face name',
    commands: [...MODEL_USERS, 'doctor', 'whoami'],
  },
  'base-url': {
    value: 'URL',
    field: text(),
    help: 'any OpenAI-compatible server',
    commands: [...MODEL_USERS, 'doctor', 'whoami'],
  },
  provider: {
    value: 'NAME',
    field: text(),
    help: inWords(PROVIDER_NAMES),
    choices: PROVIDER_NAMES,
    commands: [...MODEL_USERS, 'doctor', 'whoami', 'login'],
  },
  local: {
    help: 'use Ollama, LM Studio or llama.cpp on this machine',
    commands: [...MODEL_USERS, 'doctor', 'whoami', 'login'],
    excludes: ['provider'],
  },
  effort: {
    value: 'LEVEL',
    field: oneOf(...EFFORTS),
    help: `how hard to think: ${inWords(EFFORTS)}`,
    commands: MODEL_USERS,
  },
  budget: {
    value: 'USD',
    field: money(),
    default: 0.05,
    help: "spending ceiling: 0.50, 25c, '$2' or none",
    commands: MODEL_USERS,
  },
  'max-rounds': {
    value: 'N',
    field: integer(1, 10_000),
    default: 200,
    help: 'model calls, 1 to 10,000; 1 writes and runs nothing',
    commands: [...MODEL_USERS, 'doctor'],
  },
  'max-tokens': {
    value: 'N',
    field: integer(1, 1_000_000),
    default: 64_000,
    help: 'the longest reply, if the model allows it',
    commands: MODEL_USERS,
  },
  timeout: {
    value: 'SECS',
    field: integer(1, 86_400),
    default: 180,
    help: 'how long the model may stay silent',
    commands: [...MODEL_USERS, 'doctor'],
  },
  'command-timeout': {
    value: 'SECS',
    field: integer(1, 86_400),
    default: 120,
    help: 'how long a command may run',
    commands: [...MODEL_USERS, 'verify', ...GATES, 'doctor'],
  },
  check: {
    value: 'CMD',
    field: list(text()),
    repeats: true,
    help: 'a command that must pass; may be repeated',
    commands: JUDGES,
  },
  'allow-test-changes': {
    help: 'accept tests that were rewritten, skipped or removed',
    commands: JUDGES,
  },
  suite: {
    value: 'CMD',
    field: list(text()),
    repeats: true,
    help: "the project's tests, in place of the detected ones",
    commands: JUDGES,
  },
  require: {
    value: 'LEVEL',
    field: oneOf(...LEVELS),
    help: `exit 0 only with this evidence: ${inWords(LEVELS)}`,
    commands: JUDGES,
    excludes: ['dry-run', 'no-run'],
  },
  mutate: {
    help: 'put small faults into the changed lines, and see if the tests notice',
    commands: JUDGES,
    excludes: ['dry-run', 'no-run'],
  },
  'mutate-timeout': {
    value: 'SECS',
    field: integer(1, 86_400),
    default: 300,
    help: 'how long all mutants together may take',
    commands: JUDGES,
  },
  'allow-old-failures': { help: 'pass work that broke nothing, though some tests failed before it', commands: JUDGES },
  waive: {
    value: 'KIND',
    field: list(oneOf(...UNPROVEN_KINDS)),
    repeats: true,
    help: 'lift one kind of finding, on record; may be repeated',
    commands: JUDGES,
  },
  issue: {
    value: 'N',
    field: ISSUE_NUMBER,
    help: 'fix this GitHub issue on a new local branch; a task is optional',
    commands: ['task'],
    excludes: ['continue', 'resume'],
  },
  plan: { help: 'plan without writing or running anything, then ask before carrying it out', commands: MODEL_USERS },
  auto: {
    help: 'work unattended through a task list, testing every batch of edits',
    commands: WHOLE_RUNS,
    excludes: ['plan', 'dry-run', 'no-run', 'shell'],
  },
  refute: {
    help: 'have a second agent try to show that the work is wrong',
    commands: WHOLE_RUNS,
    excludes: ['dry-run', 'no-run'],
  },
  parallel: { help: 'do each quoted task as a run of its own, side by side', commands: ['parallel'] },
  concurrency: {
    value: 'N',
    field: integer(1, 4),
    help: 'how many at once, 1 to 4: by default 2 with --parallel or --best-of, else 1',
    commands: WHOLE_RUNS,
  },
  branch: {
    help: 'do each task in a copy at HEAD, and commit it to a branch of its own',
    commands: WHOLE_RUNS,
    excludes: ['continue', 'resume', 'issue', 'dry-run', 'lease', 'results', 'task-audio', 'print'],
    commandLineOnly: true,
  },
  again: {
    help: 'with --tasks --branch: once the list is finished, redo what did not pass',
    commands: ['tasks'],
    needs: 'branch',
  },
  lease: {
    value: 'PATH',
    field: list(text()),
    repeats: true,
    help: 'hold this file or folder from the start',
    commands: ['task', 'session', 'acp', 'claim'],
  },
  holder: {
    value: 'NAME',
    field: text(),
    help: 'the name under which leases and claims are held',
    commands: [...MODEL_USERS, 'board'],
  },
  'no-auto-lease': { help: 'take no lease on the files that are written', commands: MODEL_USERS },
  claim: { help: "with --holder: do the board's open tasks, one after another", commands: ['claim'], needs: 'holder' },
  'fleet-budget': {
    value: 'USD',
    field: money(),
    help: 'ceiling for all runs in this folder today',
    commands: MODEL_USERS,
    excludes: ['no-audit'],
  },
  'budget-window': {
    value: 'PERIOD',
    field: text(),
    help: 'with --fleet-budget: 24h, 7d, 2w or a date',
    commands: MODEL_USERS,
    needs: 'fleet-budget',
  },
  unattended: { help: 'exit 3 when a budget or a lease keeps the run from starting', commands: WHOLE_RUNS },
  tasks: {
    value: 'FILE',
    field: text(),
    help: 'do each task in a copy at HEAD, and leave patches',
    commands: ['tasks'],
  },
  shard: {
    value: 'I/N',
    field: text(),
    help: 'with --tasks: slice I of N, from 1; N alone in an Indexed Job',
    commands: ['tasks'],
  },
  results: {
    value: 'DIR',
    field: text(),
    help: 'with --tasks: where results go, instead of .acuvo/results',
    commands: ['tasks'],
  },
  'best-of': {
    value: 'N',
    field: integer(2, 5),
    help: 'up to N tries (2 to 5) in copies; apply one that verifies',
    commands: WHOLE_RUNS,
    excludes: NOT_WITH_RETRIES,
  },
  'until-done': {
    help: 'try harder while the checks fail; needs --budget',
    commands: WHOLE_RUNS,
    needs: 'budget',
    excludes: NOT_WITH_RETRIES,
  },
  'max-tier': {
    value: 'TIER',
    field: oneOf(...TIERS),
    help: 'with --until-done: stop at solo, fresh or best-of',
    commands: WHOLE_RUNS,
    needs: 'until-done',
  },
  'dry-run': {
    help: 'print what would be written; touch and run nothing',
    commands: ['task', 'session', 'acp', 'parallel', 'rewind', 'doctor', 'design', 'engines', 'install-hook'],
  },
  'no-run': { help: 'edit files, but start no command', commands: [...MODEL_USERS, 'doctor'] },
  shell: {
    help: 'run every command in a shell, without the validator or the seal',
    commands: [...MODEL_USERS, 'verify', ...GATES, 'doctor'],
  },
  'no-shell': {
    help: 'run only the commands that the validator admits',
    commands: [...MODEL_USERS, 'verify', ...GATES, 'doctor'],
    excludes: ['shell'],
  },
  sandbox: {
    value: 'MODE',
    field: oneOf(...SANDBOXES),
    default: 'auto',
    help: 'auto, on, offline or off',
    commands: [...MODEL_USERS, 'verify', ...GATES, 'doctor', 'self-test', 'design', 'engines'],
  },
  'pass-env': {
    value: 'NAME',
    field: list(text()),
    repeats: true,
    help: 'hand this variable to commands, and keep its value from the model',
    commands: [...MODEL_USERS, 'verify', ...GATES, 'doctor'],
  },
  strict: {
    help: 'fail an idle run (on in CI), and refuse work with weak evidence',
    commands: JUDGES,
  },
  yes: {
    help: 'answer yes to questions, such as a plan or a model download',
    commands: [...MODEL_USERS, 'trust', 'install-hook'],
  },
  'task-audio': {
    value: 'FILE',
    field: text(),
    help: 'take the task from a recording, once you confirm it',
    commands: ['task'],
    excludes: ['issue'],
    commandLineOnly: true,
  },
  say: { help: 'write the verdict as a WAV, and print how to play it', commands: WHOLE_RUNS, commandLineOnly: true },
  engine: {
    value: 'ID',
    field: list(oneOf(...ENGINES)),
    repeats: true,
    help: 'an engine from acuvo engines',
    commands: WHOLE_RUNS,
  },
  'output-schema': {
    value: 'FILE',
    field: text(),
    help: 'the answer must fit this JSON Schema; stdout gets only that JSON',
    commands: ['task'],
  },
  json: {
    help: 'print one JSON result on stdout; the rest goes to stderr',
    commands: except('session', ...PROTOCOL_SPEAKERS),
    excludes: ['events'],
    commandLineOnly: true,
  },
  events: {
    help: 'stream the event log on stdout as JSON Lines',
    commands: except('session', ...PROTOCOL_SPEAKERS),
    commandLineOnly: true,
  },
  report: {
    value: 'FILE',
    field: text(),
    help: 'also write the JSON result there, however the run ends',
    commands: except('session', 'verify-hook', 'mcp-serve'),
    commandLineOnly: true,
  },
  sarif: {
    value: 'FILE',
    field: text(),
    help: 'with verify --base: also write the findings there, as SARIF',
    commands: ['verify-base'],
    commandLineOnly: true,
  },
  html: {
    value: 'FILE',
    field: text(),
    help: 'with verify --base: also write a page for the reviewer there',
    commands: ['verify-base'],
    commandLineOnly: true,
  },
  headless: {
    help: 'ask nothing; progress goes to stderr, the summary to stdout',
    commands: [...WHOLE_RUNS, 'verify', 'verify-base'],
    commandLineOnly: true,
  },
  print: {
    short: 'p',
    help: 'ask nothing; a pipe or a file gets only the answer, and stderr the rest',
    commands: ['task'],
    commandLineOnly: true,
  },
  continue: {
    short: 'c',
    help: 'go on with the latest session; a task is optional',
    commands: ['task', 'session'],
    excludes: ['resume'],
  },
  resume: { value: 'ID', field: text(), help: 'go on with that session', commands: ['task', 'session'] },
  sessions: { help: 'list the saved sessions', commands: ['sessions'] },
  replay: { value: 'ID', field: text(), help: 'show a saved run, running nothing', commands: ['replay'] },
  only: {
    value: 'KIND',
    field: oneOf('refusals', 'writes', 'runs', 'effects', 'reasoning'),
    help: 'with --replay: refusals, writes, runs, effects or reasoning',
    commands: ['replay'],
    excludes: ['diff'],
  },
  diff: { value: 'ID', field: text(), help: 'with --replay: find where two runs part', commands: ['replay'] },
  'no-session': { help: 'save no session', commands: RECORD_FLAG_TAKERS },
  'no-audit': { help: 'write no audit line', commands: RECORD_FLAG_TAKERS },
  'no-checkpoint': { help: 'keep no backups; the run cannot be rewound', commands: RECORD_FLAG_TAKERS },
  force: { help: 'with rewind: also restore files that you changed afterwards', commands: ['rewind'] },
  base: {
    value: 'REF',
    field: text(),
    help: 'with verify: judge the working tree against this git ref',
    commands: ['verify-base'],
  },
  hook: {
    value: 'AGENT',
    field: oneOf(...AGENT_NAMES),
    help: `with verify: answer a hook of ${inWords(AGENT_NAMES)}`,
    commands: ['verify-hook'],
  },
  remove: { help: 'with install-hook: take the hook out again', commands: ['install-hook'] },
  all: {
    help: 'with verify: every claim on record; with --doctor or status: every line',
    commands: ['verify', 'doctor', 'status'],
    excludes: ['base'],
  },
  revoke: { help: 'with trust: withdraw consent', commands: ['trust'] },
  since: { value: 'PERIOD', field: text(), help: 'with spend: 24h, 7d, 2w or a date', commands: ['spend'] },
  design: {
    value: 'FILE',
    field: text(),
    help: 'measure a web page or a localhost URL for defects, with no model',
    commands: ['design'],
  },
  acp: { help: 'serve an editor over the Agent Client Protocol', commands: ['acp'] },
  'sign-in': { help: 'with --acp: choose a model in a terminal, as an editor asks you to', commands: ['acp'] },
  doctor: { help: 'check the set-up, spending nothing', commands: ['doctor', 'self-test'] },
  'self-test': {
    help: 'with --doctor: try each part of a run here, with no model',
    commands: ['self-test'],
    needs: 'doctor',
  },
  offline: { help: 'with --doctor: make no request', commands: ['doctor'] },
  login: { help: 'log in to an Acuvo account, in a browser or with a key on stdin', commands: ['login'] },
  logout: { help: 'remove the saved token and keys', commands: ['logout'] },
  whoami: { help: 'show the account, and the server and key that a run would use', commands: ['whoami'] },
  version: { short: 'v', help: 'print the version', commands: COMMAND_NAMES, commandLineOnly: true },
  help: { short: 'h', help: 'print help; also --help all', commands: COMMAND_NAMES, commandLineOnly: true },
} as const satisfies Record<string, Flag>;

type FlagName = keyof typeof FLAGS;
export type Flags = { [Name in FlagName]?: (typeof FLAGS)[Name] extends { field: Field<infer Value> } ? Value : true };

export const FLAG_ROWS: ReadonlyMap<string, Flag> = new Map(Object.entries(FLAGS));

/** A flag's name in the library: `maxRounds` for `max-rounds`. */
export function optionName(flag: string): string {
  return flag.replace(/-(\w)/g, (_dash, letter: string) => letter.toUpperCase());
}

/** The flags that the library offers as options for this command, each with its name. */
export function optionRows(command: CommandName): [name: string, flag: Flag][] {
  return [...FLAG_ROWS].filter(([, flag]) => flag.commands.includes(command) && !flag.commandLineOnly);
}

/** A flag as it is written, and what it does. */
export function flagSummary(name: string): { form: string; about: string } {
  const flag: Partial<Flag> = FLAG_ROWS.get(name) ?? {};
  const short = flag.short ? `-${flag.short}, ` : '';
  const value = flag.value ? ` ${flag.value}` : '';
  const fallback = flag.default === undefined ? '' : ` (default ${flag.default})`;
  return { form: `${short}--${name}${value}`, about: `${flag.help}${fallback}` };
}
