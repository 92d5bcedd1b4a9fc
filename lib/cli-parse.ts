/** Reads a command line into a command, its flags and its words. */
import { parseArgs } from 'node:util';
import { mistypedCommand, readsAsSentence } from './cli-mistyped.ts';
import { COMMAND_NAMES, type CommandName, commandRow, SUBCOMMANDS } from './config-commands.ts';
import { FLAG_ROWS, type Flags } from './config-flags.ts';
import { isResuming, misuse, readValue } from './config-usage.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, suggestion } from './core-text.ts';

export interface CommandLine {
  /** Never `session`: whether a missing task opens one depends on the terminal. */
  command: CommandName;
  flags: Flags;
  /** The task, or what follows a subcommand. */
  words: string[];
}

/** Words that `--` stands before are a task, whatever they are. */
type Tokens = Pick<CommandLine, 'flags' | 'words'> & { isLiteral: boolean };

function subcommandOf([first, ...rest]: string[]): CommandName | undefined {
  const name = SUBCOMMANDS.find((each) => each === first);
  if (!name) return undefined;
  const { maxWords = 0, takesPaths } = commandRow(name);
  return rest.length <= maxWords || (takesPaths && !readsAsSentence(name, rest)) ? name : undefined;
}

function pickCommand({ flags, words, isLiteral }: Tokens): CommandLine {
  const rest = words.slice(1);
  const word = isLiteral || isResuming(flags) ? undefined : subcommandOf(words);
  const variant = COMMAND_NAMES.find((name) => {
    const row = commandRow(name);
    if (row.word !== word) return false;
    return row.action ? row.action === rest[0] : row.flag !== undefined && row.flag in flags;
  });
  return { command: variant ?? word ?? 'task', flags, words: word ? rest : words };
}

/** `help`, `help verify` and `help mcp serve` ask for help. With other words after it, the line is a task. */
function startsWithHelp([first, topic, action, ...rest]: string[]): boolean {
  if (first !== 'help' || rest.length > 0 || /\s/.test(topic ?? '')) return false;
  return action === undefined || SUBCOMMANDS.some((name) => name === topic && commandRow(name).next?.includes(action));
}

function strayTask({ command, flags, words }: CommandLine): string | undefined {
  if (words.length === 0) return undefined;
  if (flags['task-audio']) return '--task-audio takes no task.';
  const { word, flag, takesTask } = commandRow(command);
  return flag && !word && !takesTask ? `--${flag} takes no task.` : undefined;
}

function unknownFlag(typed: string): Result<never, 'usage'> {
  const near = suggestion(typed.replace(/^-+/, ''), FLAG_ROWS.keys(), '--') || ' See acuvo --help.';
  const hint = /\s/.test(typed) ? ' Put -- before a task that starts with a dash.' : '';
  return fail('usage', `Unknown flag ${oneLine(typed, 60)}.${near}${hint}`);
}

function readTokens(args: string[]): Result<Tokens, 'usage'> {
  const options = Object.fromEntries(
    [...FLAG_ROWS].map(([name, { field, short }]) => {
      const type = field ? ('string' as const) : ('boolean' as const);
      return [name, short ? { type, short } : { type }];
    }),
  );
  const flags: Record<string, unknown> = {};
  const words: string[] = [];
  let isLiteral = false;
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === 'option-terminator') isLiteral = words.length === 0;
    if (token.kind === 'positional') words.push(token.value);
    if (token.kind !== 'option') continue;
    const { name, value, inlineValue } = token;
    const flag = FLAG_ROWS.get(name);
    // `-json` arrives as four short flags, so the message quotes the argument as it was typed.
    if (!flag) return unknownFlag(args[token.index]?.split('=')[0] ?? name);
    if (!flag.field) {
      if (value !== undefined) return fail('usage', `--${name} takes no value.`);
      flags[name] = true;
      continue;
    }
    if (!value || (!inlineValue && value.startsWith('--')))
      return fail('usage', `--${name} needs a value: --${name} ${flag.value}.`);
    const read = readValue(`--${name}`, flag.field, value);
    if (!read.ok) return read;
    flags[name] = flag.repeats ? [flags[name] ?? [], read.value].flat() : read.value;
  }
  return ok({ flags, words, isLiteral });
}

export function parseCommandLine(args: string[]): Result<CommandLine, 'usage'> {
  const read = readTokens(args);
  if (!read.ok) return read;
  const { flags, words, isLiteral } = read.value;
  const isSurelyTask = isLiteral || isResuming(flags);
  if (!isSurelyTask && startsWithHelp(words))
    return ok(pickCommand({ flags: { ...flags, help: true }, words: words.slice(1), isLiteral }));
  const line = pickCommand(read.value);
  if (flags.help) return ok(line);
  const mistake = line.command === 'task' && !isSurelyTask ? mistypedCommand(line.words) : undefined;
  const fault = mistake ?? misuse(line.command, line.flags) ?? strayTask(line);
  return fault ? fail('usage', fault) : ok(line);
}

/** From a command line that could not be parsed: what follows `--hook`, since an agent then waits for its kind of reply. */
export function hookCaller(args: string[]): string | undefined {
  const { values, positionals } = parseArgs({ args, options: { hook: { type: 'string' } }, strict: false });
  return positionals.includes('verify') && typeof values.hook === 'string' ? values.hook : undefined;
}

/** From a command line that could not be parsed: a script that asked for a result gets one all the same. */
export function outputFlags(args: readonly string[]): Flags {
  const flags: Flags = {};
  if (args.includes('--json')) flags.json = true;
  else if (args.includes('--events')) flags.events = true;
  for (const [at, arg] of args.entries()) {
    if (arg === '--') break;
    const next = args[at + 1] ?? '';
    const report = arg === '--report' && !next.startsWith('--') ? next : /^--report=(.*)/s.exec(arg)?.[1];
    if (report) flags.report = report;
  }
  return flags;
}
