/** What "always" remembers of a command: how it starts. */
import type { SimpleCommand } from './command-parse.ts';
import type { CommandSite } from './command-paths.ts';
import { parseForShell } from './command-plan-shell.ts';
import type { Grant } from './command-policy.ts';
import { validatorAt } from './command-program.ts';
import { exactProgram } from './command-table.ts';
import { addConsent, readConsent } from './config-consent.ts';
import type { Env } from './core-env.ts';
import type { Result } from './core-result.ts';
import { quote } from './core-text.ts';
import { isLauncher } from './eco-other-commands.ts';
import { programSpelling } from './sys-platform-programs.ts';

/** `shell` lets a command that the validator refuses run in a shell, where nothing is sealed. */
export type Permission = Grant | 'shell';

/** After one of these comes the name of what is really run. */
const RUNS_ANOTHER = /^(?:run|run-script|exec|dlx|x|tool)$/;
const SUBCOMMAND = /^[a-z][\w:-]*$/;
/** With no operand and no file, they only trim what comes through a pipe. */
const TRIMS_OUTPUT = /^(?:head|tail)(?: -n)?(?: -?\d+)?$/;

const entryFor = (permission: Permission, prefix: string): string => `${permission}: ${prefix}`;

/** The program with its subcommand, as `git commit`. Without a subcommand, or with an option that starts a program, all of it. */
function prefixOf({ words }: SimpleCommand, site: CommandSite): string {
  const argv = words.map((word) => word.text);
  const [typed = '', ...args] = argv;
  const program = programSpelling(typed);
  const length = RUNS_ANOTHER.test(args[0] ?? '') ? 3 : 2;
  const start = argv.slice(0, length);
  const hasSubcommand = start.length === length && start.slice(1).every((word) => SUBCOMMAND.test(word));
  const startsAnother =
    isLauncher(program) || (program === 'git' && exactProgram(program)?.refuse?.(args, validatorAt(site)));
  return (hasSubcommand && !startsAnother ? start : argv).map(quote).join(' ');
}

/** One for each program in the text. Text that does more than start programs is its own prefix. */
export function prefixesOf(text: string, site: CommandSite): string[] {
  const parsed = parseForShell(text, site);
  const isPlain = (command: SimpleCommand): boolean =>
    command.assignments.length + command.redirects.length === 0 && !command.words.some((word) => word.dynamic);
  if (!parsed.ok || !parsed.value.every(isPlain)) return [text];
  const commands = parsed.value.filter(({ source }) => !TRIMS_OUTPUT.test(source));
  const prefixes = commands.map((command) =>
    command.words[0]?.text === 'cd' ? command.source : prefixOf(command, site),
  );
  return prefixes.length > 0 ? [...new Set(prefixes)] : [text];
}

export function arePrefixesAllowed(
  permission: Permission,
  prefixes: readonly string[],
  root: string,
  env: Env,
): boolean {
  const stored = readConsent('prefixes.json', root, env);
  return stored.ok && prefixes.every((prefix) => stored.value.includes(entryFor(permission, prefix)));
}

export function storePrefixes(
  permission: Permission,
  prefixes: readonly string[],
  root: string,
  env: Env,
): Result<string, 'config'> {
  return addConsent(
    'prefixes.json',
    root,
    prefixes.map((prefix) => entryFor(permission, prefix)),
    env,
  );
}
