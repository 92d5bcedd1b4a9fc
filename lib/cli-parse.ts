/** Reads a command line into a command, its flags and its words. */
import { parseArgs } from 'node:util';
import { COMMAND_NAMES, COMMANDS, type CommandName, commandRow, SUBCOMMANDS } from './config-commands.ts';
import { FLAG_ROWS, type Flags } from './config-flags.ts';
import { isResuming, misuse, readValue } from './config-usage.ts';
import { fail, ok, type Result } from './core-result.ts';
import { editDistance, oneLine, suggestion } from './core-text.ts';

export interface CommandLine {
  /** Never `session`: whether a missing task opens one depends on the terminal. */
  command: CommandName;
  flags: Flags;
  /** The task, or what follows a subcommand. */
  words: string[];
}

/** Flags that people type without their dashes. */
const FLAGS_TYPED_AS_WORDS = ['doctor', 'sessions', 'version', 'continue', 'login', 'logout', 'whoami'];
const LONGEST_MISTYPED_WORD = 12;

const sortedLetters = (word: string): string => [...word].sort().join('');

function isMistyped(subcommand: string, word: string): boolean {
  if (sortedLetters(subcommand) === sortedLetters(word)) return true;
  return subcommand[0] === word[0] && editDistance(subcommand, word) === 1;
}

/** What was surely meant as a command, and would otherwise be paid for as a task. */
function commandMeant([first = '', ...rest]: string[]): string | undefined {
  const [second = ''] = rest;
  if (first === 'spend' && rest.length === 1 && /^\d/.test(second)) return `spend --since ${second}`;
  if (first === 'completion' && COMMANDS.completion.next.some((shell) => shell === second))
    return `completion ${second}`;
  const intended = SUBCOMMANDS.find((name) => commandRow(name).next?.includes(second) && isMistyped(name, first));
  if (intended && rest.length <= 2) return [intended, ...rest].join(' ');
  if (first === 'install' && second === 'hook' && rest.length <= 2) return ['install-hook', ...rest.slice(1)].join(' ');
  if (rest.length > 0 || first.length > LONGEST_MISTYPED_WORD) return undefined;
  if (FLAGS_TYPED_AS_WORDS.includes(first)) return `--${first}`;
  return first === 'undo' ? 'rewind' : SUBCOMMANDS.find((name) => isMistyped(name, first));
}

function pickCommand(flags: Flags, words: string[]): CommandLine {
  const [first, ...rest] = words;
  const subcommand = SUBCOMMANDS.find((name) => name === first && rest.length <= (commandRow(name).maxWords ?? 0));
  const word = isResuming(flags) ? undefined : subcommand;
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

function readTokens(args: string[]): Result<Pick<CommandLine, 'flags' | 'words'>, 'usage'> {
  const options = Object.fromEntries(
    [...FLAG_ROWS].map(([name, { field, short }]) => {
      const type = field ? ('string' as const) : ('boolean' as const);
      return [name, short ? { type, short } : { type }];
    }),
  );
  const flags: Record<string, unknown> = {};
  const words: string[] = [];
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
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
  return ok({ flags, words });
}

export function parseCommandLine(args: string[]): Result<CommandLine, 'usage'> {
  const read = readTokens(args);
  if (!read.ok) return read;
  const { flags, words } = read.value;
  const isSurelyTask = isResuming(flags) || args.includes('--');
  if (!isSurelyTask && startsWithHelp(words)) return ok(pickCommand({ ...flags, help: true }, words.slice(1)));
  const line = pickCommand(flags, words);
  if (flags.help) return ok(line);
  const fault = misuse(line.command, line.flags) ?? strayTask(line);
  if (fault) return fail('usage', fault);
  const meant = isSurelyTask || commandRow(line.command).word ? undefined : commandMeant(line.words);
  if (meant) return fail('usage', `Did you mean \`acuvo ${meant}\`? To give that as a task, put -- before it.`);
  return ok(line);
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
