/** Judges flags by the tables: each value, and whether they suit their command and each other. */
import { type CommandName, commandRow, commandTitle } from './config-commands.ts';
import { FLAG_ROWS, type Flag, type Flags } from './config-flags.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Field } from './core-schema.ts';
import { oneLine } from './core-text.ts';

/** `shownName` is how the caller spells the flag. */
export function readValue(shownName: string, field: Field<unknown>, given: unknown): Result<unknown, 'usage'> {
  const value = field.read(given);
  if (value !== undefined) return ok(value);
  return fail('usage', `${shownName} must be ${field.expects}, not "${oneLine(String(given), 60)}".`);
}

const clash = (one: string, other: string): string => `--${one} and --${other} cannot be used together.`;

function wrongCommand(name: string, flag: Flag, command: CommandName): string {
  const [only] = flag.commands.length === 1 ? flag.commands : [];
  const owner = only ? commandRow(only) : {};
  const chosen = commandRow(command);
  if (owner.word && owner.word !== chosen.word) return `--${name} works only with acuvo ${owner.word}.`;
  if (only && owner.flag && owner.flag !== name) return `--${name} works only with ${commandTitle(only)}.`;
  const pickers = flag.commands.map(commandRow).flatMap((row) => (row.flag && !row.word ? [`--${row.flag}`] : []));
  const needsPicker = !only && !chosen.flag && !chosen.word && pickers.length === flag.commands.length;
  if (needsPicker) return `--${name} works only with ${pickers.join(' or ')}.`;
  if (chosen.flag && (only || !chosen.word)) return clash(chosen.flag, name);
  const other = flag.commands.find((each) => chosen.word && commandRow(each).word === chosen.word);
  if (other) return `--${name} works with ${commandTitle(other)}, not with ${commandTitle(command)} alone.`;
  return `--${name} cannot be used with ${commandTitle(command)}.`;
}

function faultOf(name: string, flag: Flag, command: CommandName, flags: Flags): string | undefined {
  const excluded = flag.excludes?.find((other) => other in flags);
  if (excluded) return clash(name, excluded);
  if (!flag.commands.includes(command)) return wrongCommand(name, flag, command);
  if (name === 'concurrency' && command === 'task' && !flags['best-of'] && !flags['until-done'])
    return '--concurrency works only with --parallel, --best-of or --until-done.';
  if (name === 'output-schema' && flags.branch && !flags.json)
    return "With --branch, --output-schema needs --json, which gives the branch's name beside the answer.";
  if (flag.needs && !(flag.needs in flags)) return `--${name} works only with --${flag.needs}.`;
  return undefined;
}

/** Why the command cannot be given these flags, if it cannot. */
export function misuse(command: CommandName, flags: Flags): string | undefined {
  return [...FLAG_ROWS]
    .filter(([name]) => name in flags)
    .map(([name, flag]) => faultOf(name, flag, command, flags))
    .find((fault) => fault !== undefined);
}

export const isResuming = (flags: Flags): boolean => flags.continue ?? flags.resume !== undefined;

/** False when the task comes from an earlier session, an issue or a recording. */
export const needsTaskText = (flags: Flags): boolean => !isResuming(flags) && !flags.issue && !flags['task-audio'];
