/** Admits `npm install` and `npm ci` for a user who has asked for that: registry packages only, and none of their scripts. */
import { writeFileSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Env } from './core-env.ts';
import { matchesAny } from './core-glob.ts';
import { isObject } from './core-json.ts';
import { clip } from './core-text.ts';
import { INSTALL_VERB } from './eco-node-commands-managers.ts';
import { manifestIn, packageFolder } from './eco-node-package.ts';
import { operandsOf } from './eco-purposes.ts';
import { unlessRefused } from './eco-refusals.ts';
import type { CommandPlace, Installer, Validator } from './eco-types-commands.ts';
import { textOf } from './sys-file.ts';

interface Dependency {
  /** Its section and its line in package.json. */
  line: string;
  /** The version, or whatever else stands in its place. */
  spec: string;
}

const MAX_PACKAGES = 4;
const ALLOWED_FLAGS = [
  /^(?:-[DEOPS]|--save(?:-(?:dev|exact|optional|prod|peer))?)$/, // how it is saved
  /^(?:-s|--silent|--no-audit|--no-fund)$/, // output
  /^--(?:ignore-scripts|legacy-peer-deps|omit=\w+)$/, // what is left out
];
const REGISTRY_PACKAGE = /^(?:@\w[\w.-]*\/)?\w[\w.-]*(?:@(?:[a-wyz][\w.-]*|[~^]?\d[\w.+-]*))?$/i;
const ARCHIVE = /\.(?:tgz|tar(?:\.gz)?)$/i;
const SPECS_OUTSIDE_THE_REGISTRY = [
  /:/, // a protocol, or an alias
  /^\./, // a relative path
  /^(?!\$@[\w.-]+\/[\w.-]+$).*[/\\]/s, // a path or a repository; `$@scope/name` only refers to another dependency
  ARCHIVE,
];
/** A list of what is safe, not of what is not: many settings choose a host, a program or a place to write. */
const PLAIN_SETTING_KEYS = [
  /^(?:save(?:-\w+)?|package-lock|lockfile-version)$/, // what is saved
  /^(?:fund|audit(?:-level)?|loglevel|progress|update-notifier)$/, // output
  /^(?:engine-strict|prefer-\w+|min-release-age)$/, // which versions are taken
  /^(?:[\w-]*(?:peer|hoist)[\w-]*(?:\[\])?|node-linker)$/, // the layout of node_modules
  /^(?:message|tag-version-prefix)$/, // only for `npm version`
];
/** On the command line these outrank every file. With no git, a package cannot bring in a repository to be built. */
const FORCED_FLAGS = ['--ignore-scripts', '--git=/usr/bin/false', '--no-audit', '--no-fund'];
const SECTIONS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies', 'overrides'];
const REGISTRY_VARIABLE = /^(?:npm_config_(?:.*registry|.*proxy|\/\/.*)|https?_proxy)$/i;
const ASK_USER = 'Ask the user to install it';

/** Overrides can be nested to any depth. */
function dependenciesIn(value: unknown, section: string, name: string): Dependency[] {
  if (typeof value === 'string') return [{ line: `${section}: "${name}": "${value}"`, spec: value }];
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => dependenciesIn(inner, section, key));
}

function dependenciesOf(folder: string): Dependency[] {
  const manifest = manifestIn(folder);
  return SECTIONS.flatMap((section) => dependenciesIn(manifest?.[section], section, ''));
}

/** The first key in the project's .npmrc files that is not known to be harmless. */
function unsafeSettingKey(folders: readonly string[]): string | undefined {
  const lines = folders.flatMap((folder) => textOf(join(folder, '.npmrc')).split(/[\r\n]+/));
  return lines
    .map((line) => line.trim())
    .filter((line) => /^[^#;]/.test(line) && !/^ignore-scripts\s*=\s*true$/.test(line))
    .map((line) => line.replace(/(?<=\S)\s*=.*/, ''))
    .find((key) => !matchesAny(key, PLAIN_SETTING_KEYS));
}

function projectRefusal(validator: Validator): string | undefined {
  const folder = packageFolder(validator);
  if (!folder) return 'there is no package.json to save it in. Write one first';
  const key = unsafeSettingKey(validator.folders);
  if (key) return `.npmrc sets \`${clip(key, 60)}\`, which could redirect the install or start a program. ${ASK_USER}`;
  const foreign = dependenciesOf(folder).find(({ spec }) => matchesAny(spec, SPECS_OUTSIDE_THE_REGISTRY));
  if (foreign) return `package.json has ${clip(foreign.line, 120)}, which is not a registry version. ${ASK_USER}`;
  const locks = ['package-lock.json', 'npm-shrinkwrap.json'].map((name) => join(folder, name));
  if (locks.some((lock) => /"resolved":\s*"(?:git|file:)/.test(textOf(lock))))
    return `the lock file takes a package from git or from a file. ${ASK_USER}`;
  return [join(folder, 'package.json'), ...locks].map((file) => validator.pathRefusal(file, 'write')).find(Boolean);
}

function requestRefusal(verb: string, flags: readonly string[], names: readonly string[]): string | undefined {
  const flag = flags.find((each) => !matchesAny(each, ALLOWED_FLAGS));
  if (flag) return `\`${clip(flag, 60)}\` is not an allowed install option. Leave it out; -D, -E and -O are allowed`;
  const name = names.find((each) => !REGISTRY_PACKAGE.test(each) || ARCHIVE.test(each));
  if (name !== undefined)
    return `\`${clip(name, 80)}\` is not a registry name with a version or tag. Write it as name, name@1.2.3 or name@latest`;
  if (verb === 'ci' && names.length > 0) return '`npm ci` takes no package. Use `npm install NAME`';
  return names.length > MAX_PACKAGES ? `an install takes at most ${MAX_PACKAGES} packages. Name fewer` : undefined;
}

function plan([, ...args]: readonly string[]): ReturnType<Installer['plan']> {
  const [verb = '', ...names] = operandsOf(args);
  const flags = args.filter((arg) => arg.startsWith('-'));
  const shown = ['npm', verb === 'ci' ? verb : 'install', ...names, ...flags];
  const argv = [...shown, ...FORCED_FLAGS, ...(names.length > 0 ? ['--save'] : [])];
  return unlessRefused(requestRefusal(verb, flags, names), { shown, argv });
}

/** No program of the workspace's is on this PATH. */
function environment(env: Env, privateFolder: string): Record<string, string> {
  const settings = textOf(env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(env.HOME ?? '/', '.npmrc'));
  const copy = join(privateFolder, 'npmrc');
  writeFileSync(copy, settings, { mode: 0o600 });
  const needed = Object.keys(env).filter((name) => REGISTRY_VARIABLE.test(name) || settings.includes(`\${${name}}`));
  const pathFolders = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
  return {
    ...Object.fromEntries(needed.map((name) => [name, env[name] ?? ''])),
    PATH: [...pathFolders, dirname(process.execPath)].join(delimiter),
    npm_config_userconfig: copy,
    NPM_CONFIG_USERCONFIG: copy,
  };
}

function watch(place: CommandPlace): () => string {
  const lines = (): string[] => dependenciesOf(packageFolder(place) ?? place.cwd).map(({ line }) => line);
  const before = lines();
  return () => {
    const added = lines().filter((line) => !before.includes(line));
    const notBuilt = 'Install scripts were not run, so native add-ons were not built.';
    return [...added.map((line) => `Added to package.json, ${line}`), notBuilt].join('\n');
  };
}

export const npmInstaller: Installer = {
  handles: ([program, ...args]) => program === 'npm' && INSTALL_VERB.test(operandsOf(args)[0] ?? ''),
  plan,
  projectRefusal,
  environment,
  watch,
};
