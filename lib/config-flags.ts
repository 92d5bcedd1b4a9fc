/** The one table of flags, and its parser. Help and the manual's table come from the same rows. */
import { parseArgs } from 'node:util';
import { money } from './core-money.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Field, integer, text } from './core-schema.ts';
import { nearest, oneLine } from './core-text.ts';

export interface Flag {
  help: string;
  short?: string;
  /** What the value is called in the help. A flag without one is a switch. */
  value?: string;
  field?: Field<unknown>;
  default?: string | number;
}

export const FLAGS = {
  dir: { value: 'DIR', field: text(), help: 'work in this folder instead of the current one' },
  model: { value: 'ID', field: text(), help: 'the model; with --local also a GGUF file or a Hugging Face name' },
  'base-url': { value: 'URL', field: text(), help: 'any OpenAI-compatible server' },
  provider: { value: 'NAME', field: text(), help: 'openrouter or local' },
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
  'dry-run': { help: 'print what would be written; touch and run nothing' },
  'no-run': { help: 'edit files, but start no command' },
  shell: { help: 'run commands in a real shell, without the validator' },
  strict: { help: 'exit 1 if nothing was written or run (on when CI is set)' },
  yes: { help: 'answer yes to questions, such as a model download' },
  json: { help: 'print one JSON result on stdout; the rest goes to stderr' },
  events: { help: 'stream the event log on stdout as JSON Lines' },
  doctor: { help: 'check the set-up, spending nothing' },
  offline: { help: 'with --doctor: make no request' },
  version: { short: 'v', help: 'print the version' },
  help: { short: 'h', help: 'print this help' },
} as const satisfies Record<string, Flag>;

type FlagName = keyof typeof FLAGS;
export type Flags = { [Name in FlagName]?: (typeof FLAGS)[Name] extends { field: Field<infer Value> } ? Value : true };

export interface CommandLine {
  flags: Flags;
  words: string[];
}

const TABLE: Record<string, Flag> = FLAGS;

const CONFLICTS: [FlagName, FlagName][] = [
  ['json', 'events'],
  ['local', 'provider'],
];
const NEEDS: [FlagName, FlagName][] = [['offline', 'doctor']];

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
    flags[token.name] = value.value;
  }
  const clash = CONFLICTS.find((pair) => pair.every((name) => name in flags));
  if (clash) return fail('usage', `--${clash[0]} and --${clash[1]} cannot be used together.`);
  const lone = NEEDS.find(([name, needed]) => name in flags && !(needed in flags));
  return lone ? fail('usage', `--${lone[0]} works only with --${lone[1]}.`) : ok({ flags, words });
}

/** Each flag as it is written, and what it does. */
export function flagRows(): [string, string][] {
  return Object.entries(TABLE).map(([name, flag]) => [
    `${flag.short ? `-${flag.short}, ` : ''}--${name}${flag.value ? ` ${flag.value}` : ''}`,
    `${flag.help}${flag.default === undefined ? '' : ` (default ${flag.default})`}`,
  ]);
}
