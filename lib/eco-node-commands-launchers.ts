/** Installed programs that run other commands: finds the command lines and package scripts that each is asked to run. */
import { globToRegExp, matchesAny } from './core-glob.ts';
import { quote } from './core-text.ts';
import { packageFolder, scriptNames, scriptsFor } from './eco-node-package.ts';
import { valuesOf } from './eco-purposes.ts';
import type { CommandPlace, ShellScript } from './eco-types-commands.ts';

/** After their own options, their arguments are another command. */
export const WRAPPERS = /^(?:c8|nyc|dotenv|dotenvx|env-cmd|cross-env)$/;
const WRAPPER_OPTIONS_WITH_VALUE = [
  /^-[efnorxi]$/,
  /^--(?:reporter|include|exclude|require|extension|src|[\w-]*dir(?:ectory)?)$/, // what is covered, and the report
  /^--(?:lines|branches|functions|statements)$/, // coverage thresholds
  /^--(?:config|file|env-file)$/, // settings
];
const CONCURRENTLY_OPTION_WITH_VALUE =
  /^(?:-[ncpmsl]|--(?:names|prefix[\w-]*|max-processes|success|restart-\w+|hide))$/;
/** As in `npm:watch-*`. */
const CONCURRENTLY_SHORTHAND = /^(?:p?npm|yarn|bun|node):/;

/**
 * The package scripts that a request such as `lint:* -- --fix` names. In the pattern `:` is read as `separator`: a
 * star stops at `/`, and runs over `:`.
 */
function scriptsMatching(request: string, separator: ':' | '/', place: CommandPlace): ShellScript[] {
  const folder = packageFolder(place) ?? place.cwd;
  const [glob = '', ...rest] = request.split(' ');
  const withoutExclusions = glob.replace(/\(!.*\)/, '');
  const pattern = globToRegExp(withoutExclusions.replaceAll(':', separator));
  const names = scriptNames(folder).filter((name) => pattern.test(name) || pattern.test(name.replaceAll(':', '/')));
  const args = rest[0] === '--' ? rest.slice(1) : rest;
  return names.flatMap((name) => scriptsFor(folder, name, args));
}

/** Leaves the name of an assignment unquoted, so that it still reads as one. */
function quoteValue(arg: string): string {
  const name = /^\w+=/.exec(arg)?.[0] ?? '';
  return name + quote(arg.slice(name.length));
}

function wrappedLines(args: readonly string[]): string[] {
  const start = args.findIndex(
    (arg, index) =>
      !arg.startsWith('-') && arg !== 'run' && !matchesAny(args[index - 1] ?? '', WRAPPER_OPTIONS_WITH_VALUE),
  );
  const isOwnVerb = /^(?:report|check-coverage|instrument|merge)$/.test(args[start] ?? '');
  return start === -1 || isOwnVerb ? [] : [args.slice(start).map(quoteValue).join(' ')];
}

function commandLinesIn(name: string, args: readonly string[]): string[] {
  if (name === 'cross-env-shell') return [args.join(' ')];
  if (name === 'shx') return [args.map(quote).join(' ')];
  if (WRAPPERS.test(name)) return wrappedLines(args);
  if (name === 'lerna' && args[0] === 'exec') return [args.slice(Math.max(1, args.indexOf('--') + 1)).join(' ')];
  if (name === 'nodemon') return valuesOf(/^(?:-x|--exec)(?:=(.*))?$/s, args);
  // Many watchers and bundlers have such an option.
  return valuesOf(/^--(?:exec|on-?success)(?:=(.*))?$/is, args);
}

export function scriptsLaunchedBy(name: string, args: readonly string[], place: CommandPlace): ShellScript[] {
  // These start a program themselves. The others hand a line to the system's shell.
  const startsNoShell = name === 'shx' || WRAPPERS.test(name);
  const asScript = (body: string): ShellScript => {
    const script = { name, body, folder: place.cwd };
    return startsNoShell ? script : { ...script, shell: { kind: 'system', text: body, forwarded: [] } };
  };
  if (/^(?:npm-run-all2?|run-[sp])$/.test(name)) return args.flatMap((arg) => scriptsMatching(arg, '/', place));
  if (name !== 'concurrently') return commandLinesIn(name, args).map(asScript);
  const lines = args.filter(
    (arg, index) => !arg.startsWith('-') && !CONCURRENTLY_OPTION_WITH_VALUE.test(args[index - 1] ?? ''),
  );
  return lines.flatMap((line) => {
    if (!CONCURRENTLY_SHORTHAND.test(line)) return [asScript(line)];
    return scriptsMatching(line.replace(CONCURRENTLY_SHORTHAND, ''), ':', place);
  });
}
