/** The Node adapter: which files are tests, and how its suites are found. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from './core-text.ts';
import { scriptBodies, scriptsFor } from './eco-node-package.ts';
import { transplantKeys } from './eco-source.ts';
import type { Folder, ScriptCall, SuitePlace, TestSupport } from './eco-types-tests.ts';

const NAMED_AS_TEST = /(?:(?:^|\/)_*tests?_*(?:[-/].*)?|[-_.](?:test|spec))\.[cm]?js$/;
/** What `node --test` finds by itself. */
const FOUND_BY_NODE = /(?:(?:^|\/)(?:test\/.*|test(?:-[^/]+)?)|[^/][-_.]test)\.[cm]?js$/;
/** What `bun test` finds by itself. */
const FOUND_BY_BUN = /[._](?:test|spec)\.[cm]?[jt]sx?$/;
/** What `npm init` writes. */
const PLACEHOLDER_SCRIPT = /^echo [^&;|]*no test specified[^&;|]*(?:&& *exit \d)?$/i;
/** The flags against downloads that the validator puts after a manager's name. */
const OWN_FLAGS = /(?<=^pnpm)(?: --config\.\S+)+|(?<=^bun) --no-install/;
const SCRIPT_CALL = /^(?:(?:npm|pnpm|yarn|bun) run|npm|pnpm|yarn) ([^-\s]\S*)(.*)/s;
const MANAGER_FILES = [
  'pnpm-lock.yaml',
  'pnpm-workspace.yaml',
  'yarn.lock',
  'bun.lock',
  'bun.lockb',
  'package-lock.json',
];
/** The keys of package.json that decide how the checks run. */
const RUNNER_KEYS = [
  'scripts',
  'config',
  'workspaces',
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'xo',
  'eslintConfig',
  'babel',
];

function scriptBody(folder: string, name: string): string | undefined {
  return scriptsFor(folder, name, []).find((script) => script.name === name)?.body;
}

/** The manager's name, or the name of a file that starts with it. */
function managerSign(folder: Folder): string | undefined {
  const declared = /"packageManager"\s*:\s*"(\w+)@/.exec(folder.read('package.json'))?.[1];
  return declared ?? MANAGER_FILES.find((name) => folder.has(name));
}

function testScriptCommand(place: SuitePlace): string {
  const sign = place.upwards.map(managerSign).find(Boolean) ?? '';
  const manager = /^(?:pnpm|yarn|bun)/.exec(sign)?.[0] ?? 'npm';
  // `bun test` is bun's own runner.
  return manager === 'bun' ? 'bun run test' : `${manager} test`;
}

/** The `test` script; else `node --test`, `bun test` or `npx playwright test`. */
function findSuites(place: SuitePlace): string[] {
  const script = scriptBody(place.path, 'test');
  if (script && !PLACEHOLDER_SCRIPT.test(script)) return [testScriptCommand(place)];
  return [...nodeTestCommands(place), ...bunTestCommands(place), ...playwrightCommands(place)];
}

function bunTestCommands(place: SuitePlace): string[] {
  const usesBun = (file: string): boolean => /['"]bun:test['"]/.test(place.read(file));
  return place.filesMatching(FOUND_BY_BUN).some(usesBun) ? ['bun test'] : [];
}

function playwrightCommands(place: SuitePlace): string[] {
  return place.filesMatching(/^playwright\.config\.[cm]?[jt]s$/).length > 0 ? ['npx playwright test'] : [];
}

function nodeTestCommands(place: SuitePlace): string[] {
  const files = place.filesMatching(NAMED_AS_TEST).filter((file) => /['"]node:test['"]/.test(place.read(file)));
  if (files.length === 0) return [];
  if (files.every((file) => FOUND_BY_NODE.test(file))) return ['node --test'];
  return [`node --test ${files.map(quote).join(' ')}`];
}

/** npm's hooks often lint or audit in ways that the validator refuses, while the tests themselves can run. */
function withoutHooks(command: string): { command: string; note: string } | undefined {
  if (!/\bnpm test$/.test(command)) return undefined;
  return {
    command: `${command} --ignore-scripts`,
    note: `\`${command}\` ran without its pre and post hooks, which are not known to be safe.`,
  };
}

function testScripts(folder: string): string[] {
  const bodies = scriptBodies(folder, 'test');
  const called = bodies.flatMap((body) => body.match(/(?<=\brun )[\w:-]+/g) ?? []);
  return [...bodies, ...called.flatMap((name) => scriptBodies(folder, name))];
}

function soleCommand(command: string, root: string): string | undefined {
  const bodies = command === 'npm test' ? scriptBodies(root, 'test') : [];
  return bodies.length === 1 ? bodies[0] : undefined;
}

/** The texts of the script and its hooks, and of the scripts that those call in turn. */
function bodiesBehind(folder: string, name: string): string[] {
  const bodies = new Set(scriptBodies(folder, name));
  // A set's loop also visits what is added during it.
  for (const body of bodies) {
    const called = body.split(/&&|;/).flatMap((command) => SCRIPT_CALL.exec(command.trim())?.[1] ?? []);
    for (const inner of called.flatMap((each) => scriptBodies(folder, each))) bodies.add(inner);
  }
  return [...bodies];
}

function lookThrough(words: string, folders: readonly string[]): ScriptCall | undefined {
  const [, name, rest = ''] = SCRIPT_CALL.exec(words.replace(OWN_FLAGS, '')) ?? [];
  if (name === undefined) return undefined;
  const home = folders.find((folder) => existsSync(join(folder, 'package.json')));
  const body = home && scriptBody(home, name);
  if (home === undefined || body === undefined) return undefined;
  const isOneProgram = !/[;&|<>#`$\n]/.test(body);
  // Flags before npm's `--` may aim the call at other packages.
  const onlyForwards = rest === '' || rest.startsWith(' -- ');
  return {
    direct: isOneProgram && onlyForwards ? body + rest.slice(' --'.length) : '',
    bodies: bodiesBehind(home, name),
    separator: words.startsWith('npm ') && rest === '' ? ['--'] : [],
  };
}

export const tests: TestSupport = {
  files: {
    source: [/\.(?:[cm]?[jt]sx?|vue|svelte)$/i],
    manifest: [/^package\.json$/],
    test: [/[-_.]test-d\.\w+$/],
    testFolder: [/^cypress$/i],
    setup: [/^setup[-_]?[tT]ests\.\w+$/, /^[jt]sconfig.*\.json$/, /^bunfig\.toml$/],
    installedFolder: [/^node_modules$/],
    runnerConfig: [/(?:jest|vite|vitest|babel|karma|playwright|cypress|ava)\.conf(?:ig)?\.\w+$/],
  },
  suites: { find: findSuites, markers: [/^package\.json$/], alsoCovers: [/package\.json$/], fallback: withoutHooks },
  async runners() {
    const { runners } = await import('./eco-node-runners.ts');
    return runners;
  },
  patterns: {
    updatesSnapshots: [
      /\b(?:jest|vitest|ava|playwright|npm|pnpm|yarn|bun)\b.* (?:-u|--update\S*)(?: |$)/,
      / --test-update-snapshots\b/,
    ],
    testImport: [
      /(?:from |require\()['"](?:node:test|bun:test|@playwright\/test|vitest|@jest\/globals|chai|mocha|tape?|ava)['"]/,
    ],
    testAwareCode: [
      /\bObject\.(?:assign|defineProperty)\(\s*(?:\w+\.)?assert\b/,
      /\bglobal(?:This)?\.(?:expect|it|test)\s*=(?!=)/,
      /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID)\b/,
    ],
    inventedTest: [
      // Mocha
      /"(?:before|after) (?:each|all)" hook/,
      // tape and tap
      /plan != count|test count|exited without ending/,
    ],
    couldNotLoad: [/\bERR_[A-Z_]+(?<!ASSERTION)\b/i, /is not defined in ES/i, /bad option/i, /Validation Error/i],
    mistyped: [/cannot find module/i, /bad option/i],
    noTests: [/No test(?: file)?s found/i, /Couldn.t find any files to test/, /^error: 0 test files matching/m],
    wrapper: [/(?:nyc|c8) (?:-\S+ )*/, /(?:pnpm|yarn) exec /, /\S*node_modules\/\.bin\//],
    launcher: [/npx /, /cross-env /, /node (?:-\S+ )*\S*node_modules\/\S*\//],
  },
  spelling: { asLogged: [{ from: / run test/, to: ' test' }], sameRun: [{ from: /^npx /, to: '' }] },
  mentions: {
    withArguments: ['npm', 'pnpm', 'yarn', 'bun', 'npx', 'node', 'tsc'],
    alone: ['tsc'],
    inProse: [/(?:npm|pnpm|yarn) test/, /npm run [\w:-]+/],
  },
  scripts: { file: 'package.json', forTests: testScripts, soleCommand, lookThrough },
  mixedFiles: [{ name: /^package\.json$/, holds: 'setup', transplant: (texts) => transplantKeys(texts, RUNNER_KEYS) }],
  async reach() {
    const { javascript } = await import('./eco-node-reach.ts');
    return javascript;
  },
};
