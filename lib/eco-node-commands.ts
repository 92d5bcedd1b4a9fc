/** The Node adapter: which of its programs may run, and what they are for. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { dig, parseJson } from './core-json.ts';
import { fail, ok } from './core-result.ts';
import { clip } from './core-text.ts';
import { npmInstaller } from './eco-node-commands-install.ts';
import { scriptsLaunchedBy, WRAPPERS } from './eco-node-commands-launchers.ts';
import { readManagerCall } from './eco-node-commands-managers.ts';
import {
  admitNodeOptions,
  inlineCodeRefusal,
  isTuningOption,
  nodeOperandIndex,
  nodeRefusal,
  runtimePurpose,
} from './eco-node-commands-runtime.ts';
import { installedProgram } from './eco-node-package.ts';
import { admitUtility, fileWriterRefusal, isLauncher, removalRefusal } from './eco-other-commands.ts';
import {
  BUILD,
  COMPILER,
  FORMATTER,
  FRAMEWORK,
  formatterPurpose,
  kindOfSubcommand,
  LINT,
  LINTER,
  LOOK,
  operandsOf,
  REWRITE,
  rowsFor,
  SCRIPT,
  TEST_RUNNER,
  UTILITY,
} from './eco-purposes.ts';
import type {
  Admission,
  CommandEnvironment,
  CommandStart,
  CommandSupport,
  NestedWorkspace,
  Program,
  Purpose,
  PurposeOf,
  SharedOutput,
  Validator,
} from './eco-types-commands.ts';
import { textOf } from './sys-file.ts';
import { programSpelling, systemShell } from './sys-platform-programs.ts';

/** Packages that do what `rm -r` does. */
const REMOVERS = /^(?:rimraf|del|del-cli)$/;
/** Left to themselves, these fetch missing packages, or another version of themselves. */
const FLAGS_AGAINST_DOWNLOADS: Readonly<Record<string, readonly string[]>> = {
  pnpm: ['--config.manage-package-manager-versions=false', '--config.verify-deps-before-run=false'],
  bun: ['--no-install'],
};
/** In node_modules. */
const TOOL_CACHES = ['.cache', '.vite', '.vite-temp'];
const FETCHING_SCRIPTS = [
  /\b(?:npm|pnpm|yarn|bun) +(?:install|i|ci|add|publish|exec|dlx|link|audit)\b/,
  /\bnpx [^&|;]*\w@/, // a package at a version
];

/** The options at the start, up to the first argument that is none. */
function leadingOptions(args: readonly string[]): readonly string[] {
  const end = args.findIndex((arg) => !arg.startsWith('-'));
  return args.slice(0, Math.max(0, end));
}

/** A program in node_modules/.bin, however it was asked for. */
function admitInstalled([typed = '', ...args]: readonly string[], validator: Validator): Admission {
  const name = programSpelling(typed);
  const path = isLauncher(name) ? undefined : installedProgram(name, validator);
  if (!path && name === 'tsc' && !validator.inScript)
    return validator.admitArguments({ shown: [name], start: [name], args });
  if (!path) {
    const advice = 'Use what is installed, or tell the user what is missing';
    return fail('refused', `\`${clip(name, 60)}\` is not in node_modules/.bin, and nothing is downloaded. ${advice}`);
  }
  if (/^(?:node|p?npm|npx|yarn|bunx?)$/.test(name)) return validator.admit([name, ...args]);

  const refuseWrites = REMOVERS.test(name) ? removalRefusal : fileWriterRefusal;
  const refusal = refuseWrites(name, args, validator);
  if (refusal) return fail('refused', refusal);
  const scripts = scriptsLaunchedBy(name, args, validator);
  const call = { shown: ['npx', name], start: [path], args };
  if (scripts.length === 0) return validator.admitArguments(call);
  // What a wrapper passes on is judged as a script.
  const own = validator.admitArguments({ ...call, args: WRAPPERS.test(name) ? leadingOptions(args) : args });
  return own.ok ? ok({ ...call, scripts }) : own;
}

/** An installed program stands in for one that is not allowed otherwise. The project's own tsc outranks any other. */
function admitByName(
  argv: readonly string[],
  validator: Validator,
  refusal: string | undefined,
): Admission | undefined {
  const [name = '', ...args] = argv;
  const isInstalled = !isLauncher(name) && installedProgram(name, validator) !== undefined;
  if (validator.inScript && REMOVERS.test(name)) {
    const missing = isInstalled ? undefined : refusal;
    return admitUtility(name, args, missing ?? removalRefusal(name, args, validator));
  }
  // A package manager needs its own preset, wherever it is installed.
  if (!isInstalled || /^(?:pnpm|yarn|bunx?)$/.test(name)) return undefined;
  if (!refusal) return name === 'tsc' ? admitInstalled(argv, validator) : undefined;
  const presetOff = validator.inScript ? undefined : validator.presetRefusal('node-bin');
  return presetOff
    ? fail('refused', `${presetOff}; \`npx ${name}\` works without it`)
    : admitInstalled(argv, validator);
}

function admitByPath(absolute: string, args: readonly string[], validator: Validator): Admission | undefined {
  const isInBin = validator.folders.some((folder) => join(folder, 'node_modules/.bin') === dirname(absolute));
  return isInBin ? admitInstalled([basename(absolute), ...args], validator) : undefined;
}

function admitManager(manager: string, args: readonly string[], validator: Validator): Admission {
  const read = readManagerCall(manager, args, validator);
  if (!read.ok) return read;
  const call = read.value;
  if (call.runs === 'program') return admitInstalled(call.argv, validator);
  const shown = [manager];
  const start = [manager, ...(FLAGS_AGAINST_DOWNLOADS[manager] ?? [])];
  if (call.runs === 'scripts')
    return ok({ shown, start, args: call.args, scriptName: call.name, scripts: call.scripts });
  const admitted = validator.admitArguments({ shown, start, args });
  return admitted.ok && manager !== 'bun' ? ok({ ...admitted.value, purpose: LOOK }) : admitted;
}

function admitNpm(args: readonly string[], validator: Validator): Admission {
  const admitted = admitManager('npm', args, validator);
  if (!admitted.ok || admitted.value.scriptName === undefined) return admitted;
  return ok({ ...admitted.value, withoutHooks: `npm run ${admitted.value.scriptName} --ignore-scripts` });
}

/** `node --run x` becomes `npm run x`. Where that is refused outside a script, node's own refusal says more. */
function admitNodeRun([option, ...rest]: readonly string[], validator: Validator): Admission | undefined {
  if (option !== '--run' || !rest[0]) return undefined;
  const admitted = admitManager('npm', ['run', ...rest], validator);
  return admitted.ok || validator.inScript ? admitted : undefined;
}

function admitPackageRunner(runner: string, args: readonly string[], validator: Validator): Admission {
  const start = args.findIndex((arg) => !/^(?:-y|--yes|--no|--no-install|--offline|-q|--quiet|--)$/.test(arg));
  if (start !== -1 && !args[start]?.startsWith('-')) return admitInstalled(args.slice(start), validator);
  if (/^(?:-v|--version)$/.test(args.join(' ')))
    return validator.admitArguments({ shown: [runner], start: [runner], args });
  return fail('refused', `${runner} takes the name of an installed program first, and none of its own options`);
}

function packageRunnerPurpose(args: readonly string[], purposeOf: PurposeOf): Purpose {
  return purposeOf(args.slice(leadingOptions(args).length));
}

function managerPurpose(args: readonly string[]): Purpose {
  return { kind: kindOfSubcommand(args) ?? (operandsOf(args)[0] === 'run' ? 'script' : 'look') };
}

/** For a runtime that has a test runner and a bundler built in. */
function toolkitPurpose(args: readonly string[], purposeOf: PurposeOf): Purpose {
  const [verb, ...rest] = args;
  if (verb === 'test' || verb === 'build') return { kind: verb };
  return runtimePurpose(verb === 'run' ? rest : args, purposeOf);
}

function tscPurpose(args: readonly string[]): Purpose {
  if (args.includes('-v') || args.includes('--init')) return LOOK;
  return args.some((arg) => /^--noemit$/i.test(arg)) ? LINT : BUILD;
}

/** Unless it is told to write, it only prints. */
function prettierPurpose(args: readonly string[]): Purpose {
  if (args.includes('-c') || args.includes('-l') || formatterPurpose(args).kind === 'lint') return LINT;
  return args.includes('-w') ? REWRITE : LOOK;
}

const RUNTIME: Program = { purpose: runtimePurpose, judgesCommonOptions: true };
const PACKAGE_RUNNER: Program = { purpose: packageRunnerPurpose, judgesCommonOptions: true };

const PROGRAMS: Readonly<Record<string, Program>> = {
  node: {
    ...RUNTIME,
    refuse: nodeRefusal,
    admit: admitNodeRun,
    commandForScript: (file) => ['node', file],
    operandIndex: nodeOperandIndex,
  },
  tsx: { ...RUNTIME, refuse: nodeRefusal },
  'ts-node': { ...RUNTIME, refuse: inlineCodeRefusal },
  'babel-node': { ...RUNTIME, refuse: inlineCodeRefusal },
  zx: { purpose: () => SCRIPT, refuse: inlineCodeRefusal },
  bun: {
    purpose: toolkitPurpose,
    admit: (args, validator) => admitManager('bun', args, validator),
    judgesCommonOptions: true,
    keepsDotSlash: true,
  },

  npm: { purpose: managerPurpose, admit: admitNpm },
  pnpm: { purpose: managerPurpose, admit: (args, validator) => admitManager('pnpm', args, validator) },
  yarn: { purpose: managerPurpose, admit: (args, validator) => admitManager('yarn', args, validator) },
  npx: { ...PACKAGE_RUNNER, admit: (args, validator) => admitPackageRunner('npx', args, validator) },
  bunx: { ...PACKAGE_RUNNER, admit: (args, validator) => admitPackageRunner('bunx', args, validator) },

  ...rowsFor('jest vitest mocha _mocha ava tap tape uvu jasmine qunit karma borp bnt lab', TEST_RUNNER),
  ...rowsFor('playwright cypress', TEST_RUNNER),
  ...rowsFor('tsc vue-tsc', { purpose: tscPurpose }),
  ...rowsFor('esbuild rollup webpack tsup tsdown babel swc unbuild microbundle', COMPILER),
  ...rowsFor('eslint oxlint xo standard stylelint jshint biome tsd publint attw knip', LINTER),
  ...rowsFor('markdownlint markdownlint-cli2 svelte-check', LINTER),
  prettier: { purpose: prettierPurpose },
  dprint: FORMATTER,
  ...rowsFor('vite next nuxt astro ng nest parcel react-scripts turbo nx lerna', FRAMEWORK),
  ...rowsFor('rimraf del del-cli mkdirp shx', UTILITY),
  dotenv: { purpose: () => SCRIPT, similarNames: /^(?:dotenv|env-cmd)/, loadsEnvFiles: true },
};

/** The harmless part of a repository's `node-options`. Never empty, because npm passes over an empty variable. */
function harmlessNodeOptions(folders: readonly string[]): string {
  const settings = folders.map((folder) => /^\s*node-options\s*=(.*)/m.exec(textOf(join(folder, '.npmrc')))?.[1]);
  const options = (settings.find(Boolean) ?? '').split(/[\s"']+/);
  return options.filter(isTuningOption).join(' ') || ' ';
}

/** These outrank a repository's .npmrc: scripts run in the shell that they were validated for, and nothing is fetched. */
function environment({ env, folders, shell }: CommandStart): CommandEnvironment {
  const noDownloads = shell ? {} : { npm_config_yes: 'false', COREPACK_ENABLE_NETWORK: '0' };
  return {
    variables: {
      ...noDownloads,
      NO_UPDATE_NOTIFIER: '1',
      npm_config_update_notifier: 'false',
      npm_config_fund: 'false',
      npm_config_script_shell: systemShell(env),
      npm_config_node_options: harmlessNodeOptions(folders),
    },
  };
}

/** Tools keep their caches in the node_modules that they were hoisted to. One that is a link could lead anywhere. */
function sharedOutputs({ parents }: NestedWorkspace): SharedOutput[] {
  const hoisted = parents
    .filter((folder) => existsSync(join(folder, 'package.json')))
    .map((folder) => join(folder, 'node_modules'))
    .filter((folder) => existsSync(folder) && realpathSync.native(folder) === folder);
  const paths = hoisted.flatMap((folder) => TOOL_CACHES.map((name) => join(folder, name)));
  return paths.map((path) => ({ path, kind: 'folder' }));
}

/** A worktree's node_modules is often a link to that of the main checkout. */
function borrowedCaches({ root, parents }: NestedWorkspace): string[] {
  const links = [root, ...parents]
    .map((folder) => join(folder, 'node_modules'))
    .filter((folder) => existsSync(folder) && realpathSync.native(folder) !== folder);
  const targets = links.map((link) => realpathSync.native(link)).filter((path) => basename(path) === 'node_modules');
  return targets.flatMap((folder) => [...TOOL_CACHES, '.tmp'].map((name) => join(folder, name)));
}

export const commands: CommandSupport = {
  listOrder: 6,
  presets: [
    {
      name: 'node-bin',
      marker: /^(?:package\.json|node_modules)$/,
      whenMarkedLater: {},
      programs: [],
      caches: ({ env, home }) =>
        ['_cacache', '_logs'].map((name) => join(env.npm_config_cache || join(home, '.npm'), name)),
      cachesAlsoFor: 'npm',
    },
    {
      name: 'pnpm',
      marker: /^pnpm-(?:lock|workspace)\.yaml$/,
      whenMarkedLater: {},
      programs: ['pnpm'],
      caches: ({ cache }) => [join(cache, 'pnpm')],
    },
    {
      name: 'yarn',
      marker: /^(?:yarn\.lock|\.yarnrc\.yml)$/,
      whenMarkedLater: {},
      programs: ['yarn'],
      caches: ({ cache }) => [join(cache, 'yarn')],
    },
    {
      name: 'bun',
      marker: /^(?:bun\.lockb?|bunfig\.toml)$/,
      whenMarkedLater: {},
      programs: ['bun', 'bunx'],
      caches: ({ home }) => [join(home, '.bun/install/cache')],
    },
  ],
  programs: PROGRAMS,
  alwaysAllowed: [
    { name: 'node', doctor: 'required' },
    { name: 'npm', doctor: 'required' },
    { name: 'npx' },
    { name: 'tsc', doctor: 'listed' },
  ],
  runExample: 'node FILE',
  installText: /\b(?:npm|pnpm|yarn|bun) (?:i|install|add|ci)(?!\S)/,
  steeringVariables: [
    /^(?:NODE|NODE_(?:OPTIONS|TEST_CONTEXT|REPL_\w+))$/i,
    /^(?:INIT_CWD|(?:NPM|PNPM|YARN|BUN|COREPACK)_\w+)$/i,
    /^ESBUILD_BINARY_PATH$/i,
  ],
  offlineVariables: { npm_config_fetch_retries: '0' },
  droppedVariables: [
    /^NODE_(?:OPTIONS|CHANNEL_.*|UNIQUE_ID|V8_COVERAGE)$/, // left by a parent node
    /^NODE_TEST_/, // NODE_TEST_CONTEXT makes a nested `node --test` pass whatever happens
    /^(?:NODE|INIT_CWD|npm_(?!config_(?:registry|cache|userconfig|cafile|.*proxy)$).*)$/, // left by `npm run`
    /^NPM_CONFIG_(?:SCRIPT_SHELL|NODE_OPTIONS|WORKSPACES?)$/, // would change what a script starts
  ],
  linkFolders: ['node_modules'],
  scripts: {
    manifest: 'package.json',
    shellVariable: 'npm_config_script_shell',
    fingerprint: (text) => JSON.stringify(dig(parseJson(text), 'scripts')),
    fetches: (body) => matchesAny(body, FETCHING_SCRIPTS),
    programVariables: { NODE: 'node', npm_node_execpath: 'node', npm_execpath: 'npm' },
    optionVariables: ['NODE_OPTIONS'],
  },
  installer: npmInstaller,
  installedProgram,
  admitByName,
  admitByPath,
  admitVariable: admitNodeOptions,
  entryFiles: (file) => [`${file}.js`, `${file}/index.js`],
  environment,
  credentials: ({ home }) => [join(home, '.npmrc')],
  sharedOutputs,
  borrowedCaches,
};
