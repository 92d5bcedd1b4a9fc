/** The one table of flags, and its parser. Help and the manual's table come from the same rows. */
import { parseArgs } from 'node:util';
import { money } from './core-money.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Field, integer, list, oneOf, text } from './core-schema.ts';
import { editDistance, nearest, oneLine } from './core-text.ts';

export interface Flag {
  help: string;
  short?: string;
  /** What the value is called in the help. A flag without one is a switch. */
  value?: string;
  field?: Field<unknown>;
  default?: string | number;
  /** It may be given several times, and its values add up. */
  repeats?: true;
  /** The subcommand that it belongs to, if it has no use elsewhere. */
  of?: string;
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

export const FLAGS = {
  dir: { value: 'DIR', field: text(), help: 'work in this folder instead of the current one' },
  model: { value: 'ID', field: text(), help: 'the model; with --local also a GGUF file or a Hugging Face name' },
  'base-url': { value: 'URL', field: text(), help: 'any OpenAI-compatible server' },
  provider: { value: 'NAME', field: text(), help: 'openrouter, anthropic, openai, acuvo or local' },
  local: { help: 'use Ollama, LM Studio or llama.cpp on this machine' },
  budget: { value: 'USD', field: money(), default: 0.05, help: "spending ceiling: 0.50, 25c, '$2' or none" },
  'max-rounds': {
    value: 'N',
    field: integer(1, 64),
    default: 24,
    help: 'model calls, 1 to 64; 1 writes and runs nothing',
  },
  'max-tokens': { value: 'N', field: integer(1, 1_000_000), default: 12_000, help: 'the longest reply' },
  timeout: { value: 'SECS', field: integer(1, 86_400), default: 180, help: 'how long the model may stay silent' },
  'command-timeout': { value: 'SECS', field: integer(1, 86_400), default: 120, help: 'how long a command may run' },
  check: { value: 'CMD', field: list(text()), repeats: true, help: 'a command that must pass; may be repeated' },
  'allow-test-changes': { help: 'accept tests that were rewritten, skipped or removed' },
  issue: { value: 'N', field: ISSUE_NUMBER, help: 'fix this GitHub issue on a new local branch; a task is optional' },
  plan: { help: 'plan without writing or running anything, then ask before carrying it out' },
  auto: { help: 'work unattended through a task list, testing every batch of edits' },
  refute: { help: 'have a second agent try to show that the work is wrong' },
  parallel: { help: 'do each quoted task as a run of its own, side by side' },
  concurrency: { value: 'N', field: integer(1, 4), default: 2, help: 'with --parallel: how many at once, 1 to 4' },
  lease: { value: 'PATH', field: list(text()), repeats: true, help: 'hold this file or folder from the start' },
  holder: { value: 'NAME', field: text(), help: 'the name under which leases and claims are held' },
  'no-auto-lease': { help: 'take no lease on the files that are written' },
  claim: { help: "with --holder: do the board's open tasks, one after another" },
  'fleet-budget': { value: 'USD', field: money(), help: 'ceiling for all runs in this folder today' },
  'budget-window': { value: 'PERIOD', field: text(), help: 'with --fleet-budget: 24h, 7d, 2w or a date' },
  unattended: { help: 'exit 3 when a budget or a lease keeps the run from starting' },
  tasks: { value: 'FILE', field: text(), help: 'do each task in a copy at HEAD, and leave patches' },
  shard: { value: 'I/N', field: text(), help: 'with --tasks: slice I of N, from 1; N alone in an Indexed Job' },
  results: { value: 'DIR', field: text(), help: 'with --tasks: where results go, instead of .acuvo/results' },
  'best-of': { value: 'N', field: integer(2, 5), help: 'up to N tries (2 to 5) in copies; apply one that verifies' },
  'until-done': { help: 'try harder while the checks fail; needs --budget' },
  'max-tier': { value: 'TIER', field: oneOf(...TIERS), help: 'with --until-done: stop at solo, fresh or best-of' },
  'dry-run': { help: 'print what would be written; touch and run nothing' },
  'no-run': { help: 'edit files, but start no command' },
  shell: { help: 'run commands in a real shell, without the validator' },
  sandbox: { value: 'MODE', field: oneOf(...SANDBOXES), default: 'auto', help: 'auto, on, offline or off' },
  strict: { help: 'fail a run that did nothing (on in CI) or changed a passing test' },
  yes: { help: 'answer yes to questions, such as a plan or a model download' },
  'task-audio': { value: 'FILE', field: text(), help: 'take the task from a recording, once you confirm it' },
  say: { help: 'write the verdict as a WAV, and print how to play it' },
  engine: { value: 'ID', field: list(oneOf(...ENGINES)), repeats: true, help: 'an engine from acuvo engines' },
  json: { help: 'print one JSON result on stdout; the rest goes to stderr' },
  events: { help: 'stream the event log on stdout as JSON Lines' },
  report: { value: 'FILE', field: text(), help: 'also write the JSON result there, however the run ends' },
  headless: { help: 'ask nothing; progress goes to stderr, the summary to stdout' },
  continue: { help: 'go on with the latest session; a task is optional' },
  resume: { value: 'ID', field: text(), help: 'go on with that session' },
  sessions: { help: 'list the saved sessions' },
  replay: { value: 'ID', field: text(), help: 'show a saved run, running nothing' },
  only: {
    value: 'KIND',
    field: oneOf('refusals', 'writes', 'runs', 'effects', 'reasoning'),
    help: 'with --replay: refusals, writes, runs, effects or reasoning',
  },
  diff: { value: 'ID', field: text(), help: 'with --replay: find where two runs part' },
  'no-session': { help: 'save no session' },
  'no-audit': { help: 'write no audit line' },
  'no-checkpoint': { help: 'keep no backups; the run cannot be rewound' },
  force: { of: 'rewind', help: 'with rewind: also restore files that you changed afterwards' },
  base: { of: 'verify', value: 'REF', field: text(), help: 'with verify: judge the working tree against this git ref' },
  all: { of: 'verify', help: 'with verify: every claim on record' },
  revoke: { of: 'trust', help: 'with trust: withdraw consent' },
  since: { of: 'spend', value: 'PERIOD', field: text(), help: 'with spend: 24h, 7d, 2w or a date' },
  design: { value: 'FILE', field: text(), help: 'measure a web page for defects, with no model' },
  acp: { help: 'serve an editor over the Agent Client Protocol' },
  doctor: { help: 'check the set-up, spending nothing' },
  offline: { help: 'with --doctor: make no request' },
  login: { help: 'log in to an Acuvo account, in a browser or with a key on stdin' },
  logout: { help: 'remove the saved token and keys' },
  whoami: { help: 'show the account, and the server and key that a run would use' },
  version: { short: 'v', help: 'print the version' },
  help: { short: 'h', help: 'print this help' },
} as const satisfies Record<string, Flag>;

type FlagName = keyof typeof FLAGS;
export type Flags = { [Name in FlagName]?: (typeof FLAGS)[Name] extends { field: Field<infer Value> } ? Value : true };

/** Each subcommand, and how many words may follow it. With more, as in `acuvo spend less memory`, it is a task. */
export const SUBCOMMANDS = {
  completion: 1,
  verify: 1,
  rewind: 1,
  spend: 0,
  trust: 0,
  engines: 0,
  leases: 0,
  board: Infinity,
};

export interface CommandLine {
  flags: Flags;
  subcommand: keyof typeof SUBCOMMANDS | undefined;
  words: string[];
}

const TABLE: Record<string, Flag> = FLAGS;

/** At most one flag of each row may be given. */
const EXCLUSIVE: FlagName[][] = [
  ['json', 'events', 'acp'],
  ['local', 'provider'],
  ['acp', 'issue', 'continue', 'resume', 'sessions', 'replay', 'design', 'doctor'],
  ['task-audio', 'issue', 'sessions', 'replay', 'design', 'doctor'],
  ['login', 'logout', 'whoami', 'issue', 'continue', 'resume', 'sessions', 'replay', 'design', 'doctor'],
  ['login', 'logout', 'dry-run'],
  ['login', 'logout', 'base-url'],
  ['parallel', 'claim', 'tasks', 'issue', 'continue', 'resume', 'sessions', 'replay', 'design', 'doctor'],
  ['parallel', 'claim', 'tasks', 'task-audio'],
  ['parallel', 'tasks', 'lease'],
  ['claim', 'tasks', 'dry-run'],
  ['fleet-budget', 'no-audit'],
  ['only', 'diff'],
  ['design', 'no-run'],
  ['base', 'all'],
  ['refute', 'dry-run'],
  ['refute', 'no-run'],
  ['auto', 'continue', 'resume', 'sessions', 'replay', 'design', 'doctor'],
  ['auto', 'plan'],
  ['acp', 'auto'],
  ['acp', 'parallel', 'claim', 'tasks'],
  ['auto', 'dry-run'],
  ['auto', 'no-run'],
  ['auto', 'shell'],
  ...(['dry-run', 'no-run', 'plan', 'auto', 'acp', 'continue', 'resume'] as const).flatMap((name): FlagName[][] => [
    ['best-of', name],
    ['until-done', name],
  ]),
];
const NEEDS: [FlagName, FlagName][] = [
  ['offline', 'doctor'],
  ['only', 'replay'],
  ['diff', 'replay'],
  ['concurrency', 'parallel'],
  ['claim', 'holder'],
  ['budget-window', 'fleet-budget'],
  ['shard', 'tasks'],
  ['results', 'tasks'],
  ['until-done', 'budget'],
  ['max-tier', 'until-done'],
];
const TAKE_NO_TASK: FlagName[] = [
  'acp',
  'claim',
  'tasks',
  'task-audio',
  'sessions',
  'replay',
  'design',
  'doctor',
  'login',
  'logout',
  'whoami',
];

function misuse({ flags, subcommand, words }: CommandLine): string | undefined {
  const given = (names: FlagName[]): FlagName[] => names.filter((name) => name in flags);
  const clash = EXCLUSIVE.map(given).find((names) => names.length > 1);
  if (clash) return `--${clash[0]} and --${clash[1]} cannot be used together.`;
  const lone = NEEDS.find(([name, needed]) => name in flags && !(needed in flags));
  if (lone) return `--${lone[0]} works only with --${lone[1]}.`;
  const stray = Object.keys(flags).find((name) => TABLE[name]?.of && TABLE[name].of !== subcommand);
  if (stray) return `--${stray} works only with acuvo ${TABLE[stray]?.of}.`;
  if (subcommand && flags.issue) return `--issue cannot be used with acuvo ${subcommand}.`;
  if (subcommand && flags.auto) return `--auto cannot be used with acuvo ${subcommand}.`;
  if (subcommand && flags.say) return `--say cannot be used with acuvo ${subcommand}.`;
  const [inert] = subcommand === 'verify' ? given(['dry-run', 'no-run']) : [];
  if (inert) return `verify has to run the checks, so it cannot be used with --${inert}.`;
  const [taskless] = given(TAKE_NO_TASK);
  return taskless && (subcommand || words.length > 0) ? `--${taskless} takes no task.` : undefined;
}

/** A lone word that was surely meant as a command would otherwise be paid for as a task. */
function nearMiss([first = '', ...rest]: string[]): string | undefined {
  if (first === 'spend' && rest.length === 1 && /^\d/.test(rest[0] ?? '')) return `acuvo spend --since ${rest[0]}`;
  if (first === 'completion' && /^(?:bash|zsh|fish)$/.test(rest[0] ?? '')) return `acuvo completion ${rest[0]}`;
  if (rest.length > 0 || first.length > 12) return undefined;
  if (['doctor', 'sessions', 'help', 'version', 'continue', 'login', 'logout', 'whoami'].includes(first))
    return `acuvo --${first}`;
  const sorted = (word: string): string => [...word].sort().join('');
  const meant =
    first === 'undo'
      ? 'rewind'
      : Object.keys(SUBCOMMANDS).find(
          (name) => sorted(name) === sorted(first) || (name[0] === first[0] && editDistance(name, first) === 1),
        );
  return meant && `acuvo ${meant}`;
}

function withSubcommand(flags: Flags, words: string[]): CommandLine {
  const [first, ...rest] = words;
  const subcommand = (Object.keys(SUBCOMMANDS) as (keyof typeof SUBCOMMANDS)[]).find(
    (name) => name === first && rest.length <= SUBCOMMANDS[name],
  );
  const resuming = flags.continue || flags.resume !== undefined;
  return subcommand && !resuming ? { flags, subcommand, words: rest } : { flags, subcommand: undefined, words };
}

function readFlag(name: string, typed: string, value: string | undefined, inline: boolean): Result<unknown, 'usage'> {
  const flag = Object.hasOwn(TABLE, name) ? TABLE[name] : undefined;
  if (!flag) {
    const hint = /\s/.test(typed) ? ' Put -- before a task that starts with a dash.' : '';
    return fail(
      'usage',
      `Unknown flag ${oneLine(typed, 60)}. The nearest is --${nearest(name, Object.keys(TABLE))}.${hint}`,
    );
  }
  if (!flag.field) return value === undefined ? ok(true) : fail('usage', `--${name} takes no value.`);
  if (!value || (!inline && value.startsWith('--')))
    return fail('usage', `--${name} needs a value: --${name} ${flag.value}.`);
  const read = flag.field.read(value);
  return read === undefined
    ? fail('usage', `--${name} must be ${flag.field.expects}, not "${oneLine(value, 60)}".`)
    : ok(read);
}

export function parseCommandLine(args: string[]): Result<CommandLine, 'usage'> {
  const options = Object.fromEntries(
    Object.entries(TABLE).map(([name, { field, short }]) => [
      name,
      { type: field ? ('string' as const) : ('boolean' as const), ...(short ? { short } : {}) },
    ]),
  );
  const flags: Record<string, unknown> = {};
  const words: string[] = [];
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'positional') words.push(token.value);
    if (token.kind !== 'option') continue;
    // `-json` arrives as four short flags; judge it as it was typed.
    const typed = (args[token.index] as string).split('=')[0] as string;
    const known = Object.hasOwn(TABLE, token.name);
    const value = readFlag(
      known ? token.name : `-${typed.replace(/^-+/, '')}`,
      typed,
      token.value,
      token.inlineValue ?? false,
    );
    if (!value.ok) return value;
    flags[token.name] = TABLE[token.name]?.repeats ? [flags[token.name] ?? [], value.value].flat() : value.value;
  }
  const line = withSubcommand(flags, words);
  const meant =
    line.subcommand || line.flags.continue || line.flags.resume || args.includes('--') ? undefined : nearMiss(words);
  const wrong = misuse(line) ?? (meant && `Did you mean \`${meant}\`? To give that as a task, put -- before it.`);
  return wrong ? fail('usage', wrong) : ok(line);
}

/** Each flag as it is written, and what it does. */
export function flagRows(): [string, string][] {
  return Object.entries(TABLE).map(([name, flag]) => [
    `${flag.short ? `-${flag.short}, ` : ''}--${name}${flag.value ? ` ${flag.value}` : ''}`,
    `${flag.help}${flag.default === undefined ? '' : ` (default ${flag.default})`}`,
  ]);
}
