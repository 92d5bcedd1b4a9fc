/** Makes a test runner that was told to watch run once, since it would otherwise never end. */
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { globToRegExp } from './core-glob.ts';
import { dig } from './core-json.ts';
import { quote } from './core-text.ts';
import { workspaceMembers } from './eco-node-commands-managers.ts';
import { manifestIn, scriptNames } from './eco-node-package.ts';
import type { CheckCommand, SingleRun } from './eco-types-runner.ts';
import { SH, SYSTEM } from './sys-platform.ts';

interface Watcher {
  /** Finds the runner in one command. What follows is its arguments. */
  start: RegExp;
  /** The arguments that make it watch. */
  watching: RegExp;
  /** Arguments that overrule those, where it has any. */
  off?: readonly string[];
}

const WATCHERS: readonly Watcher[] = [
  {
    start: /(?:^|[\s/])(?:jest(?:\.js)?|(?:react-scripts|react-app-rewired|craco) test)(?=\s|$)/,
    watching: /^--watch(?:All|-all)?(?:=true)?$/,
    off: ['--watch=false', '--watchAll=false'],
  },
  { start: /(?:^|[\s/])vitest(?:\.mjs)?(?=\s|$)/, watching: /^(?:-w|--watch(?:=true)?)$/, off: ['--run'] },
  { start: /(?:^|[\s/])_?mocha(?:\.js)?(?=\s|$)/, watching: /^(?:-w|--watch(?:=true)?)$/, off: ['--no-watch'] },
  { start: /(?:^|[\s/])ava(?=\s|$)/, watching: /^(?:-w|--watch)$/, off: ['--no-watch'] },
  { start: /(?:^|[\s/])(?:node|tsx)(?=\s(?:.*\s)?--test(?:\s|$))/, watching: /^--watch(?:-preserve-output)?$/ },
  { start: /(?:^|[\s/])(?:bun|deno) test(?=\s|$)/, watching: /^--watch(?:=.*)?$/ },
];
const VITEST_WATCHING_VERB = /(?<=(?:^|[\s/])vitest(?:\.mjs)? +)(?:watch|dev)(?=\s|$)/;
const BETWEEN_COMMANDS = /(&&|\|\||[;|&\n])/;
/** A package manager hands these on to its script, whichever runner that starts. */
const FORWARDED = /^--watch(?:All)?(?:=true)?$/;
/** `bun test` is Bun's own runner. */
const MANAGER = /^(?:npm|pnpm|yarn|bun(?! --no-install test\b))(?= )/;
const SHELL_FILE = 'acuvo-run-once';

const watcherIn = (command: string): Watcher | undefined => WATCHERS.find(({ start }) => start.test(command));

function commandRunOnce(command: string): string {
  const watcher = watcherIn(command);
  const match = watcher?.start.exec(command);
  if (!watcher || !match) return command;
  const end = match.index + match[0].length;
  const args = command.slice(end).replace(/\s+(\S+)/g, (spaced, arg) => (watcher.watching.test(arg) ? '' : spaced));
  return (command.slice(0, end) + args).replace(VITEST_WATCHING_VERB, 'run');
}

const scriptRunOnce = (body: string): string => body.split(BETWEEN_COMMANDS).map(commandRunOnce).join('');

/** The texts of the scripts that the command names, and of those that these name in turn. */
function scriptsBehind({ folders, fullText, glob }: CheckCommand): string[] {
  const packages = new Set([...folders, ...folders.flatMap((folder) => workspaceMembers(folder, glob))]);
  const scripts = [...packages].flatMap((folder) => {
    const manifest = manifestIn(folder);
    return scriptNames(folder).map((name) => ({ name, body: String(dig(manifest, 'scripts', name)) }));
  });
  const texts = new Set([fullText]);
  for (const text of texts) {
    const words = text.split(/[\s"';&|()]+/).map((word) => word.replace(/^npm:/, ''));
    // As in `run-s test:*`.
    const patterns = words.filter((word) => /^[\w:-]+\*+$/.test(word)).map((word) => globToRegExp(word));
    const isNamed = (name: string): boolean => words.includes(name) || patterns.some((each) => each.test(name));
    for (const { name, body } of scripts) if (isNamed(name)) texts.add(body);
  }
  return [...new Set(scripts.map(({ body }) => body))].filter((body) => texts.has(body));
}

/** A shell for package scripts, which runs each of these without its watching. Forwarded arguments follow the body. */
function shellText(bodies: readonly string[]): string {
  const longestFirst = bodies.toSorted((a, b) => b.length - a.length);
  const cases = longestFirst.map((body) => {
    const rest = `"\${script#"$body"}"`;
    const run = `body=${quote(body)}; exec ${SH} -c ${quote(scriptRunOnce(body))}${rest}`;
    return `  ${quote(body)} | ${quote(`${body} `)}*) ${run} ;;`;
  });
  const lastArgument = 'for script; do :; done';
  return [`#!${SH}`, lastArgument, 'case $script in', ...cases, 'esac', `exec ${SH} "$@"`, ''].join('\n');
}

/** For a command that starts the runner itself. */
function argumentsRunOnce(argv: readonly string[]): string[] | undefined {
  const words = [basename(argv[0] ?? ''), ...argv.slice(1)].join(' ').replace(/^bun --no-install/, 'bun');
  const watcher = watcherIn(words);
  if (!watcher) return undefined;
  const verbAt = VITEST_WATCHING_VERB.test(words) ? argv.findIndex((arg) => arg === 'watch' || arg === 'dev') : -1;
  return argv.map((arg, at) => (at === verbAt ? 'run' : arg)).filter((arg) => !watcher.watching.test(arg));
}

export function runOnce(check: CheckCommand): SingleRun | undefined {
  const { argv, kind, direct, reportFolder } = check;
  if (kind !== 'test') return undefined;
  const manager = MANAGER.exec(argv.join(' '))?.[0];
  const isShell = /[\\/](?:ba)?sh(?:\.exe)?$/.test(argv[0] ?? '') && argv[1] === '-c';
  const own = manager || isShell ? undefined : argumentsRunOnce(argv);
  if (own) return { argv: own };
  const all = scriptsBehind(check);
  const startsRunner = manager !== undefined && all.some(watcherIn);
  const kept = isShell
    ? argv.with(2, scriptRunOnce(argv[2] ?? ''))
    : argv.filter((arg) => !(startsRunner && FORWARDED.test(arg)));
  const bodies = all.filter((body) => scriptRunOnce(body) !== body);
  if (bodies.length === 0) return { argv: kept };
  const overruling = watcherIn(direct)?.off ?? [];
  if (!SYSTEM.runsShebangs) {
    const separator = manager === 'npm' && !kept.includes('--') ? ['--'] : [];
    return { argv: [...kept, ...separator, ...overruling] };
  }

  const shell = join(reportFolder, SHELL_FILE);
  writeFileSync(shell, shellText(bodies), { mode: 0o700 });
  // Yarn 2 and Bun have shells of their own, so there the runner is told as well.
  const off = manager === 'yarn' || manager === 'bun' ? overruling : [];
  return { argv: [...kept, ...off], env: { npm_config_script_shell: shell, pnpm_config_script_shell: shell } };
}
