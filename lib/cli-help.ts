/** `--help`: the common uses, everything, or one command. */
import { COMMAND_NAMES, type CommandName, commandRow, commandTitle, SUBCOMMANDS } from './config-commands.ts';
import { FLAG_ROWS, type Flags, flagSummary } from './config-flags.ts';
import {
  COMMAND_HELP,
  COMMON_COMMANDS,
  COMMON_FLAGS,
  EXIT_CODES,
  FLAG_GROUPS,
  type Usage,
  usagesOf,
  withVariants,
} from './config-help.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, suggestion } from './core-text.ts';

const TAGLINE = 'Acuvo Code writes code, runs it, reads the failure and fixes it.';
const PAGE_WIDTH = 80;
const FORM_WIDTH = 29;
const FLAGS_OF_EVERY_COMMAND = ['help', 'version'];
const MORE_HELP: readonly Usage[] = [
  { form: '--help all', about: 'every command and flag' },
  { form: 'help COMMAND', about: `one of ${SUBCOMMANDS.join(', ')}` },
];

/** The pieces follow `start`, and a line that would be too long goes on below the first piece. */
function wrapped(start: string, pieces: readonly string[]): string {
  const lines: string[] = [];
  let line = '';
  for (const piece of pieces) {
    if (line && start.length + line.length + 1 + piece.length > PAGE_WIDTH) {
      lines.push(line);
      line = '';
    }
    line = line ? `${line} ${piece}` : piece;
  }
  return start + [...lines, line].join(`\n${' '.repeat(start.length)}`);
}

const row = ({ form, about }: Usage): string => wrapped(`  ${form} `.padEnd(FORM_WIDTH), about.split(' '));
const usageRow = ({ form, about }: Usage): string => row({ form: `acuvo ${form}`, about });
const flagRow = (name: string): string => row(flagSummary(name));
const section = (heading: string, rows: readonly string[]): string => [`${heading}:`, ...rows].join('\n');

function exitCodes(): string {
  const pieces = Object.entries(EXIT_CODES).map(([code, { meaning }]) => `${code} ${meaning} ·`);
  return wrapped('Exit codes: ', pieces).replace(/ ·$/gm, '');
}

function commonHelp(): string[] {
  const firstUsages = COMMON_COMMANDS.flatMap((command) => usagesOf(command).slice(0, 1));
  return [
    TAGLINE,
    section('Usage', firstUsages.map(usageRow)),
    section('Common flags', COMMON_FLAGS.map(flagRow)),
    section('More help', MORE_HELP.map(usageRow)),
    exitCodes(),
  ];
}

/** A command that a flag alone picks is among the flags. */
function wholeHelp(): string[] {
  const commands = COMMAND_NAMES.filter((name) => commandRow(name).word || !commandRow(name).flag);
  return [
    TAGLINE,
    section('Usage', commands.flatMap(usagesOf).map(usageRow)),
    ...Object.entries(FLAG_GROUPS).map(([heading, names]) => section(heading, names.map(flagRow))),
    exitCodes(),
  ];
}

/** In the order of their groups, and without the one that picks the command. */
function flagsOf(command: CommandName): string[] {
  return Object.values(FLAG_GROUPS)
    .flat()
    .filter((name) => FLAG_ROWS.get(name)?.commands.includes(command))
    .filter((name) => name !== commandRow(command).flag && !FLAGS_OF_EVERY_COMMAND.includes(name));
}

/** A variant's section holds only the flags that no earlier section has. */
function flagSections(commands: readonly CommandName[]): string[] {
  return commands.flatMap((command, index) => {
    const listed = commands.slice(0, index).flatMap(flagsOf);
    const rows = flagsOf(command)
      .filter((name) => !listed.includes(name))
      .map(flagRow);
    if (rows.length === 0) return [];
    return [section(index === 0 ? 'Flags' : `Flags for ${commandTitle(command)}`, rows)];
  });
}

function commandHelp(command: CommandName): string[] {
  const commands = withVariants(command);
  const examples = commands.map((name) => `  acuvo ${COMMAND_HELP[name].example}`);
  return [
    section('Usage', commands.flatMap(usagesOf).map(usageRow)),
    ...flagSections(commands),
    section(examples.length > 1 ? 'Examples' : 'Example', examples),
  ];
}

function sectionsFor(command: CommandName, flags: Flags, words: readonly string[]): Result<string[], 'usage'> {
  if (command !== 'task') return ok(commandHelp(command));
  const [topic = ''] = words;
  if (topic === 'all' || flags.all) return ok(wholeHelp());
  const named = COMMAND_NAMES.find((name) => name === topic);
  if (named) return ok(commandHelp(named));
  const isOneWord = words.length === 1 && !/\s/.test(topic);
  if (!isOneWord) return ok(commonHelp());
  const near = suggestion(topic, ['all', ...COMMAND_NAMES]);
  return fail('usage', `There is no help on "${oneLine(topic, 60)}".${near} See acuvo --help all.`);
}

/** `words` name the topic where the command line has picked no command. Those of a task are passed over. */
export function helpText(command: CommandName, flags: Flags, words: readonly string[]): Result<string, 'usage'> {
  const sections = sectionsFor(command, flags, words);
  return sections.ok ? ok(sections.value.join('\n\n')) : sections;
}
