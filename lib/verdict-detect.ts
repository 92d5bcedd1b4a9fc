/** Works out from the files alone which commands run a project's own tests. */

import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { scriptsFor } from './command-package.ts';
import { quote } from './command-parse.ts';
import { expandGlob, foldersAbove } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { isProse } from './eco-files.ts';
import { textOf } from './sys-file.ts';
import { walkTree } from './workspace-walk.ts';

/** A folder, and the files below it that are not samples. */
type Place = { policy: CommandPolicy; cwd: string; files: string[] };
/** Its source files, a file that marks a package, and that package's commands. make stands in for any language. */
type Language = [source: RegExp | null, manifest: RegExp, commands: (at: Place) => string[] | string | false];
type Suite = { source: RegExp | null; dir: string; text: string };

const SAMPLES = /(?:^|\/)(?:_*fixtures?_*|testdata|examples?|templates?|vendor|(?:tests?|docs?)(?=\/requirements))\//;
const FOUND_BY_NODE = /(?:(?:^|\/)(?:test\/.*|test(?:-[^/]+)?)|[^/][-_.]test)\.[cm]?js$/;
const LOCKS = ['pnpm-lock.yaml', 'pnpm-workspace.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb', 'package-lock.json'];
const GRADLE = ['settings.gradle', 'settings.gradle.kts', 'build.gradle', 'build.gradle.kts'];

const has = (folder: string, ...names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));
const read = (folder: string, ...names: string[]): string => names.map((name) => textOf(join(folder, name))).join('\n');
const holds = ({ files }: Place, pattern: RegExp): string[] => files.filter((file) => pattern.test(file));

function node(at: Place): string | false {
  const script = scriptsFor(at.cwd, 'test', []).find(({ name }) => name === 'test')?.body;
  const declared = (folder: string) => /"packageManager"\s*:\s*"(\w+)@/.exec(read(folder, 'package.json'))?.[1];
  const marks = foldersAbove(at).map((folder) => declared(folder) ?? LOCKS.find((lock) => has(folder, lock)));
  const manager = /^(?:pnpm|yarn|bun)/.exec(marks.find(Boolean) ?? '')?.[0].replace('bun', 'bun run') ?? 'npm';
  if (script && !/^echo [^&;|]*no test specified[^&;|]*(?:&& *exit \d)?$/i.test(script)) return `${manager} test`;
  const named = holds(at, /(?:(?:^|\/)_*tests?_*(?:[-/].*)?|[-_.](?:test|spec))\.[cm]?js$/);
  const tests = named.filter((file) => /['"]node:test['"]/.test(read(at.cwd, file)));
  if (tests.every((file) => FOUND_BY_NODE.test(file))) return tests.length > 0 && 'node --test';
  return `node --test ${tests.map(quote).join(' ')}`;
}

function installedPytest({ policy, cwd }: Place): string | false {
  const env = commandEnv(policy, cwd);
  const [python = '/', program = ''] = [locateProgram('python3', env), locateProgram('pytest', env)];
  const site = expandGlob('lib/python3*/*-packages/pytest', env.VIRTUAL_ENV ?? join(python, '../..'));
  if (site.ok && site.value.length > 0) return 'python3 -m pytest';
  // One from outside the virtualenv would not see the project's dependencies.
  return program !== '' && !env.VIRTUAL_ENV && (dirname(program) === dirname(python) ? 'python3 -m pytest' : 'pytest');
}

function python(at: Place): string[] | string {
  const saying = (files: string[], pattern: RegExp) => files.filter((file) => pattern.test(read(at.cwd, file)));
  const tests = saying(holds(at, /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/), /^\s*(?:async )?def test|\bTestCase\b/m);
  const config = read(at.cwd, 'pytest.ini', 'pytest.toml', 'pyproject.toml', 'setup.cfg', 'tox.ini');
  const configured = /^\[(?:tool[.:])?pytest\b/m.test(config) || has(at.cwd, 'conftest.py');
  if (tests.length === 0) return configured && /python_files|doctest/.test(config) ? 'python3 -m pytest' : [];
  if (has(at.cwd, 'manage.py') && !configured) return 'python3 manage.py test';
  const collected = configured || tests.some((file) => /^test_|_test\.py$/.test(basename(file)));
  // unittest would pass over these tests, so a missing pytest is the thing to report.
  const needed = saying(tests, /^(?:(?:import|from) pytest|def test|class Test\w*:)/m).length > 0;
  const pytest = collected && (installedPytest(at) || (needed && 'python3 -m pytest'));
  const discover = (file: string, start = dirname(file)): string => {
    // Discovery descends only into packages, so it has to start at the nearest folder that is none.
    if (start !== '.' && has(at.cwd, `${start}/__init__.py`)) return discover(file, dirname(start));
    const pattern = basename(file).startsWith('test') ? '' : ' -p "*_test.py"';
    return `python3 -m unittest discover${start === '.' ? '' : ` -s ${quote(start)}`}${pattern}`;
  };
  return pytest || saying(tests, /unittest|TestCase/).map((file) => discover(file));
}

/** A module is built from the top of its build, where its siblings can be found. */
function jvm(at: Place): string | false {
  const [program, manifests] = has(at.cwd, 'pom.xml') ? ['mvn', ['pom.xml']] : ['gradle', GRADLE];
  const top = foldersAbove(at).findLast((up) => up.startsWith(at.policy.paths.root) && has(up, ...manifests));
  const tested = top === at.cwd && holds(at, /(?:^|\/)src\/\w*[tT]est\//).length > 0;
  return tested && `${has(at.cwd, `${program}w`) ? `./${program}w` : program} test`;
}

/** With no tests the command is still a build, worth running unless this is a side package, such as a fuzzer's. */
const compiled = (manifest: string, source: RegExp, command: string) => (at: Place) => {
  const homes = foldersAbove(at).filter((up) => has(up, manifest));
  const files = holds(at, source);
  const aside = at.cwd !== at.policy.paths.root && homes.length > 1;
  if (
    aside &&
    !files.some((file) => /_test\.go$/.test(file) || /#\[(?:\w+::)*test\b|^\s*\/\/[/!] *```/m.test(read(at.cwd, file)))
  )
    return false;
  const workspace = /^\[workspace\]/m.test(read(at.cwd, manifest)) ? ' --workspace' : '';
  return homes.some((up) => up === at.cwd || files.length > 0) && command + workspace;
};
const rspec = (at: Place) =>
  holds(at, /^spec\/.*_spec\.rb$/).length > 0 && (has(at.cwd, 'Gemfile') ? 'bundle exec rspec' : 'rspec');

function make({ cwd }: Place): string | false {
  const rules = read(cwd, 'GNUmakefile', 'makefile', 'Makefile').match(/^[\w -]+(?=::?(?![:=]))/gm) ?? [];
  const target = ['test', 'check'].find((name) => rules.some((rule) => rule.split(' ').includes(name)));
  return target !== undefined && `make ${target}`;
}

const LANGUAGES: Language[] = [
  [null, /^(?:GNUm|[Mm])akefile$/, make],
  [/\.(?:[cm]?[jt]sx?|vue|svelte)$|package\.json$/, /^package\.json$/, node],
  [/\.pyi?$/, /^(?:pyproject\.toml|setup\.(?:py|cfg)|(?:pytest|tox)\.ini|requirements\.txt|manage\.py)$/, python],
  [/\.go$|go\.(?:mod|sum)$/, /^go\.mod$/, compiled('go.mod', /\.go$/, 'go test ./...')],
  [/\.rs$|Cargo\.\w+$/, /^Cargo\.toml$/, compiled('Cargo.toml', /\.rs$/, 'cargo test')],
  [/\.(?:java|kt|scala|groovy)$/, /^(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/, jvm],
  [/\.rb$/, /^(?:Gemfile|\.rspec)$/, rspec],
];

function suitesOf([source, manifest, commandsAt]: Language, all: string[], policy: CommandPolicy): Suite[] {
  const marked = all.filter((file) => manifest.test(basename(file))).map((file) => file.replace(/[^/]+$/, ''));
  // A root that is no package itself has only the files that no package has.
  const loose = all.filter((file) => !marked.some((dir) => file.startsWith(dir)));
  return [...new Set(['', ...marked])].flatMap((dir) => {
    const files = marked.includes(dir) ? all.flatMap((at) => (at.startsWith(dir) ? at.slice(dir.length) : [])) : loose;
    const commands = [commandsAt({ policy, cwd: resolve(policy.paths.root, dir), files }) || []].flat();
    const enter = dir && `cd ${quote(dir.slice(0, -1).replace(/^-/, './-'))} && `;
    return [...new Set(commands)].map((text) => ({ source, dir, text: enter + text }));
  });
}

/** `changed` is root-relative; with nothing in it, the answer is for the project as a whole. */
export function detectTestCommands(policy: CommandPolicy, changed: readonly string[]): string[] {
  const all = walkTree(policy.paths.root).files.filter((file) => !SAMPLES.test(file));
  const suites = LANGUAGES.flatMap((language) => suitesOf(language, all, policy));
  const nearest = (file: string, among: Suite[]): Suite[] | undefined => {
    const above = among.filter(({ dir }) => file.startsWith(dir));
    const deepest = above.filter(({ dir }) => above.every((other) => other.dir.length <= dir.length));
    return [deepest.filter(({ source }) => source), deepest].find((found) => found.length > 0);
  };
  const covers = (up: Suite, { source, dir }: Suite): boolean =>
    up.dir === dir ? !source && !!up.source : dir.startsWith(up.dir) && (!source || up.source === source);
  const whole = suites.filter((suite) => !suites.some((up) => covers(up, suite)));
  const chosen = changed.flatMap((file) => {
    const known = LANGUAGES.some(([source]) => source?.test(file));
    // Tests in one language may well run code in another.
    const own = suites.filter(({ source }) => source?.test(file) ?? known);
    return isProse(file) ? [] : (nearest(file, own) ?? nearest(file, suites) ?? whole);
  });
  return [...new Set((chosen.length > 0 ? chosen : whole).map(({ text }) => text))];
}
