/** Admits `npm install` and `npm ci` for a user who has asked for that: registry packages only, and none of their scripts. */

import { writeFileSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Observation } from './check-observe.ts';
import { INSTALL_VERB, manifestIn, packageFolder } from './command-package.ts';
import { quote, type SimpleCommand } from './command-parse.ts';
import { type CommandSite, foldersAbove, pathRefusal } from './command-paths.ts';
import type { CommandStep } from './command-plan.ts';
import type { RunOptions } from './command-run.ts';
import { type Env, isOn } from './core-env.ts';
import { isObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { textOf } from './sys-file.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

type Observe = (step: CommandStep, options: RunOptions) => Promise<Observation>;
type Dependency = { line: string; spec: string };

const MAX_PACKAGES = 4;
const FLAG =
  /^(?:-[DEOPSs]|--(?:save(?:-(?:dev|exact|optional|prod|peer))?|ignore-scripts|no-audit|no-fund|silent|legacy-peer-deps|omit=\w+))$/;
const PACKAGE = /^(?:@\w[\w.-]*\/)?\w[\w.-]*(?:@(?:[a-wyz][\w.-]*|[~^]?\d[\w.+-]*))?$/i;
const ARCHIVE = /\.(?:tgz|tar(?:\.gz)?)$/i;
/** A list of what is safe, not of what is not: many settings choose a host, a program or a place to write. */
const PLAIN_SETTING =
  /^(?:ignore-scripts\s*=\s*true|(?:save(?:-\w+)?|package-lock|lockfile-version|engine-strict|fund|audit(?:-level)?|loglevel|progress|update-notifier|prefer-\w+|[\w-]*(?:peer|hoist)[\w-]*(?:\[\])?|node-linker|min-release-age|message|tag-version-prefix)\s*(?:=.*)?)$/;
/** On the command line these outrank every file. With no git, a package cannot bring in a repository to be built. */
const FORCED = ['--ignore-scripts', '--git=/usr/bin/false', '--no-audit', '--no-fund'];
const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies', 'overrides'];
const ASK = 'Ask the user to install it';
const NPM_VARIABLE = /^(?:npm_config_(?:.*registry|.*proxy|\/\/.*)|https?_proxy)$/i;
const NOT_BUILT = 'Install scripts were not run, so native add-ons were not built.';

/** Each dependency, with its section and its line in package.json. */
function dependencies(folder: string): Dependency[] {
  const walk = (value: unknown, section: string, name: string): Dependency[] => {
    if (typeof value === 'string') return [{ line: `${section}: "${name}": "${value}"`, spec: value }];
    return isObject(value) ? Object.entries(value).flatMap(([key, inner]) => walk(inner, section, key)) : [];
  };
  return SECTIONS.flatMap((section) => walk(manifestIn(folder)?.[section], section, ''));
}

function projectRefusal(site: CommandSite): string | undefined {
  const home = packageFolder(site);
  if (!home) return 'there is no package.json to save it in. Write one first';
  const lines = foldersAbove(site).flatMap((folder) => textOf(join(folder, '.npmrc')).split(/[\r\n]+/));
  const setting = lines.find((line) => /^\s*[^#;\s]/.test(line) && !PLAIN_SETTING.test(line.trim()));
  const key = setting?.trim().replace(/(?<=\S)\s*=.*/s, '');
  if (key) return `.npmrc sets \`${clip(key, 60)}\`, which could redirect the install or start a program. ${ASK}`;
  const odd = dependencies(home).find(
    ({ spec }) => /:|^\.|^(?!\$@[\w.-]+\/[\w.-]+$).*[/\\]/s.test(spec) || ARCHIVE.test(spec),
  );
  if (odd) return `package.json has ${clip(odd.line, 120)}, which is not a registry version. ${ASK}`;
  const locks = ['package-lock.json', 'npm-shrinkwrap.json'].map((name) => join(home, name));
  if (locks.some((lock) => /"resolved":\s*"(?:git|file:)/.test(textOf(lock))))
    return `the lock file takes a package from git or from a file. ${ASK}`;
  return [join(home, 'package.json'), ...locks].map((file) => pathRefusal(site, file, 'write')).find(Boolean);
}

function requestRefusal(verb: string, flags: readonly string[], names: readonly string[]): string | undefined {
  const flag = flags.find((each) => !FLAG.test(each));
  if (flag) return `\`${clip(flag, 60)}\` is not an allowed install option. Leave it out; -D, -E and -O are allowed`;
  const name = names.find((each) => !PACKAGE.test(each) || ARCHIVE.test(each));
  if (name !== undefined)
    return `\`${clip(name, 80)}\` is not a registry name with a version or tag. Write it as name, name@1.2.3 or name@latest`;
  if (verb === 'ci' && names.length > 0) return '`npm ci` takes no package. Use `npm install NAME`';
  return names.length > MAX_PACKAGES ? `an install takes at most ${MAX_PACKAGES} packages. Name fewer` : undefined;
}

/** `undefined` for a command that is not an install, or where installs are not allowed. */
export function planInstall(command: SimpleCommand, site: CommandSite): Result<CommandStep, 'refused'> | undefined {
  const [program, ...args] = command.words.map((word) => word.text);
  const [verb = '', ...names] = args.filter((arg) => !arg.startsWith('-'));
  if (program !== 'npm' || !INSTALL_VERB.test(verb) || !isOn(site.policy.env.ACUVO_ALLOW_INSTALL)) return undefined;
  if (command.assignments.length > 0) return fail('refused', 'a variable could redirect an install. Leave it out');
  const flags = args.filter((arg) => arg.startsWith('-'));
  const refusal = requestRefusal(verb, flags, names) ?? projectRefusal(site);
  if (refusal) return fail('refused', refusal);
  const words = ['npm', verb === 'ci' ? verb : 'install', ...names, ...flags];
  const argv = [...words, ...FORCED, ...(names.length > 0 ? ['--save'] : [])];
  return ok({ text: words.map(quote).join(' '), argv, cwd: site.cwd, env: {}, kind: 'look', install: true });
}

/** The user's own npm settings, which other commands are not shown. No program of the workspace's is on this PATH. */
function userSettings(env: Env, folder: string): Record<string, string> {
  const text = textOf(env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(env.HOME ?? '/', '.npmrc'));
  const copy = join(folder, 'npmrc');
  writeFileSync(copy, text, { mode: 0o600 });
  const own = Object.entries(env).filter(([name]) => NPM_VARIABLE.test(name) || text.includes(`\${${name}}`));
  const PATH = [...(env.PATH ?? '').split(delimiter).filter(isAbsolute), dirname(process.execPath)].join(delimiter);
  const kept = Object.fromEntries(own.map(([name, value = '']) => [name, value]));
  return { ...kept, PATH, npm_config_userconfig: copy, NPM_CONFIG_USERCONFIG: copy };
}

/** Runs an admitted install through `observe`, and adds what it saved to the output. */
export async function runInstall(step: CommandStep, options: RunOptions, observe: Observe) {
  const { policy } = options;
  const site = { policy, cwd: step.cwd, script: false };
  const offline = (await policy.sandbox?.mode()) === 'offline';
  // An earlier step of the same command may have changed the project since it was planned.
  const refusal = offline ? 'the sandbox is offline. Tell the user what is missing' : projectRefusal(site);
  if (refusal) return fail('refused', `\`${step.text}\` was not run: ${refusal}.`);
  const lines = (): string[] => dependencies(packageFolder(site) ?? step.cwd).map(({ line }) => line);
  const before = lines();
  const folder = makeTemp('npm');
  try {
    const seen = await observe(step, { ...options, env: userSettings(policy.env, folder), writable: [folder] });
    const added = lines().flatMap((line) => (before.includes(line) ? [] : [`Added to package.json, ${line}`]));
    if (seen.result.exitCode === 0) seen.result.tail += [...added, NOT_BUILT].join('\n');
    return ok(seen);
  } finally {
    removeTemp(folder);
  }
}
