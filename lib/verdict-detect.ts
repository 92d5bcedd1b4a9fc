/** Works out from the files alone which commands run a project's own tests. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { scriptsFor, textOf } from './command-package.ts';
import { quote } from './command-parse.ts';
import { expandGlob, foldersAbove } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { isProse } from './core-file-kind.ts';
import { walkTree } from './workspace-walk.ts';

interface Package {
  policy: CommandPolicy;
  cwd: string;
  /** The files below it, without those of packages of the same language inside it. */
  files: string[];
  has(name: string): boolean;
  text(name: string): string;
}

/** A changed file that belongs to it, a file that marks a package, and that package's commands. */
type Language = [source: RegExp, manifest: RegExp, commands: (at: Package) => string[] | string | false];

const SAMPLES = /(?:^|\/)(?:_*fixtures?_*|testdata|examples?|templates?|vendor|third_party)\//;
const NODE_TEST = /(?:(?:^|\/)(?:test\/.*|test(?:-[^/]+)?)|[^/][-_.]test)\.[cm]?js$/;
const LOCKS = {
  pnpm: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
  yarn: ['yarn.lock'],
  bun: ['bun.lock', 'bun.lockb'],
  npm: ['package-lock.json'],
};

function nodeCommand(at: Package): string | false {
  const script = scriptsFor(at.cwd, 'test', [])
    .find(({ name }) => name === 'test')
    ?.body.trim();
  if (script && !/^echo [^&;|]*no tests? specified[^&;|]*(?:(?:&&|;) *exit \d)?$/i.test(script)) {
    const named = foldersAbove(at).map(
      (folder) =>
        /"packageManager"\s*:\s*"(npm|pnpm|yarn|bun)@/.exec(textOf(join(folder, 'package.json')))?.[1] ??
        Object.entries(LOCKS).find(([, locks]) => locks.some((lock) => existsSync(join(folder, lock))))?.[0],
    );
    return `${named.find(Boolean)?.replace('bun', 'bun run') ?? 'npm'} test`;
  }
  const candidates = at.files.filter(
    (file) => NODE_TEST.test(file) || /(?:(?:^|\/)_*tests_*\/.*|\.spec)\.[cm]?js$/.test(file),
  );
  const tests = candidates.filter((file) => /['"]node:test['"]/.test(at.text(file)));
  // The runner finds only some names by itself.
  return (
    tests.length > 0 &&
    ['node --test', ...(tests.every((file) => NODE_TEST.test(file)) ? [] : tests.map(quote))].join(' ')
  );
}

function installedPytest({ policy, cwd }: Package): string | undefined {
  const env = commandEnv(policy, cwd);
  const [python = '/', program] = [locateProgram('python3', env), locateProgram('pytest', env)];
  const inSite = expandGlob('lib/python3*/*-packages/pytest', env.VIRTUAL_ENV ?? join(python, '../..'));
  if ((inSite.ok && inSite.value.length > 0) || (program && dirname(program) === dirname(python)))
    return 'python3 -m pytest';
  // One from outside the virtualenv would not see the project's dependencies.
  return program && !env.VIRTUAL_ENV ? 'pytest' : undefined;
}

function pythonCommands(at: Package): string[] | string {
  const named = at.files.filter((file) => /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/.test(file));
  const tests = named.filter((file) => /^\s*(?:async )?def test|\bTestCase\b/m.test(at.text(file)));
  const configs = ['pyproject.toml', 'setup.cfg', 'tox.ini'].map(at.text).join('\n');
  const configured =
    ['pytest.ini', 'pytest.toml', 'conftest.py'].some(at.has) || /^\[(?:tool[.:])?pytest\b/m.test(configs);
  if (tests.length === 0 && !(configured && /python_files|doctest/.test(configs + at.text('pytest.ini')))) return [];
  if (at.has('manage.py') && !configured) return 'python3 manage.py test';
  const collected = configured || tests.some((file) => /(?:^|\/)test_[^/]*$|_test\.py$/.test(file));
  const pytest = collected && installedPytest(at);
  // unittest would pass over these tests, so the missing pytest is the thing to report.
  if (
    pytest ||
    tests.length === 0 ||
    (collected && tests.some((file) => /^(?:(?:import|from) pytest|def test|class Test\w*:)/m.test(at.text(file))))
  )
    return pytest || 'python3 -m pytest';
  return tests
    .filter((file) => /unittest|TestCase/.test(at.text(file)))
    .map((file) => {
      // Discovery descends only into packages, so it has to start at the nearest folder that is none.
      let start = dirname(file);
      while (start !== '.' && at.has(`${start}/__init__.py`)) start = dirname(start);
      const pattern = basename(file).startsWith('test') ? '' : ' -p "*_test.py"';
      return `python3 -m unittest discover${start === '.' ? '' : ` -s ${quote(start)}`}${pattern}`;
    });
}

/** A module is built from the top of its build, where its siblings can be found. */
function jvmCommand(at: Package): string | false {
  const gradle = ['settings.gradle', 'settings.gradle.kts', 'build.gradle', 'build.gradle.kts'];
  const [program, manifests] = at.has('pom.xml') ? ['mvn', ['pom.xml']] : ['gradle', gradle];
  const above = foldersAbove(at).filter((folder) => folder !== at.cwd && folder.startsWith(at.policy.paths.root));
  if (above.some((folder) => manifests.some((name) => existsSync(join(folder, name))))) return false;
  const tested = manifests.some(at.has) && at.files.some((file) => /(?:^|\/)src\/\w*[tT]est\//.test(file));
  return tested && `${at.has(`${program}w`) ? `./${program}w` : program} test`;
}

const inside = (at: Package, manifest: string, source: string): boolean =>
  at.has(manifest) ||
  (at.files.some((file) => file.endsWith(source)) &&
    foldersAbove(at).some((folder) => existsSync(join(folder, manifest))));

function makeCommand(at: Package): string | false {
  const text = ['GNUmakefile', 'makefile', 'Makefile'].map(at.text).find(Boolean) ?? '';
  const target = ['test', 'check'].find((name) =>
    new RegExp(`^(?:[\\w-]+ +)*${name}(?: +[\\w-]+)* *::?(?![:=])`, 'm').test(text),
  );
  return target !== undefined && `make ${target}`;
}

const MAKE: Language = [/^$/, /^(?:GNUm|[Mm])akefile$/, makeCommand];
const LANGUAGES: Language[] = [
  [/\.(?:[cm]?[jt]sx?|vue|svelte)$/, /^package\.json$/, nodeCommand],
  [
    /\.pyi?$/,
    /^(?:pyproject\.toml|setup\.(?:py|cfg)|(?:pytest|tox)\.ini|requirements\.txt|manage\.py)$/,
    pythonCommands,
  ],
  [/\.go$|go\.sum$/, /^go\.mod$/, (at) => inside(at, 'go.mod', '.go') && 'go test ./...'],
  [
    /\.rs$|Cargo\.lock$/,
    /^Cargo\.toml$/,
    (at) =>
      inside(at, 'Cargo.toml', '.rs') &&
      `cargo test${/^\[workspace\]/m.test(at.text('Cargo.toml')) ? ' --workspace' : ''}`,
  ],
  [/\.(?:java|kt|scala|groovy)$/, /^(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/, jvmCommand],
  [
    /\.rb$/,
    /^(?:Gemfile|\.rspec)$/,
    (at) =>
      at.files.some((file) => /^spec\/.*_spec\.rb$/.test(file)) && `${at.has('Gemfile') ? 'bundle exec ' : ''}rspec`,
  ],
];

/** For each folder that has tests of the language, as `sub/` or empty for the root, their commands. Outermost first. */
function testedPackages([, manifest, commands]: Language, all: string[], policy: CommandPolicy): Map<string, string[]> {
  const marked = all.filter(
    (file) => manifest.test(basename(file)) && !/(?:^|\/)(?:tests?|docs?)\/requirements/.test(file),
  );
  const folders = new Set(
    marked.map((file) => file.slice(0, file.lastIndexOf('/') + 1)).filter((dir) => !SAMPLES.test(dir)),
  );
  const found = [...new Set(['', ...folders])].sort().map((dir): [string, string[]] => {
    const cwd = join(policy.paths.root, dir, '.').replace(/(?<=.)\/$/, '');
    const foreign = folders.has(dir) ? [] : [...folders];
    const below = all.filter((file) => file.startsWith(dir) && !foreign.some((other) => file.startsWith(other)));
    const files = below.map((file) => file.slice(dir.length)).filter((file) => !SAMPLES.test(file));
    const at = {
      policy,
      cwd,
      files,
      has: (name: string) => existsSync(join(cwd, name)),
      text: (name: string) => textOf(join(cwd, name)),
    };
    const enter = dir && `cd ${quote(dir.slice(0, -1).replace(/^-/, './-'))} && `;
    return [dir, [commands(at) || []].flat().map((command) => enter + command)];
  });
  return new Map(found.filter(([, list]) => list.length > 0));
}

/** `changed` is root-relative; with nothing in it, the answer is for the project as a whole. */
export function detectTestCommands(policy: CommandPolicy, changed: readonly string[]): string[] {
  const all = walkTree(policy.paths.root).files;
  const tested = LANGUAGES.map((language) => testedPackages(language, all, policy));
  const make = testedPackages(MAKE, all, policy);
  const commandsIn = (dir: string, among: typeof tested): string[] => {
    const own = among.flatMap((packages) => packages.get(dir) ?? []);
    return own.length > 0 ? own : (make.get(dir) ?? []);
  };
  const nearest = (file: string, among: typeof tested): string[] | undefined =>
    ['', ...[...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index + 1))]
      .map((dir) => commandsIn(dir, among))
      .findLast((commands) => commands.length > 0);
  const outermost = (packages: Map<string, string[]>): string[] =>
    [...packages.keys()].filter((dir, at, dirs) => !dirs.slice(0, at).some((outer) => dir.startsWith(outer)));
  const byLanguage = tested.flatMap((packages) => outermost(packages).flatMap((dir) => packages.get(dir) ?? []));
  const whole = [
    ...commandsIn('', tested),
    ...(byLanguage.length > 0 ? byLanguage : outermost(make).flatMap((dir) => commandsIn(dir, []))),
  ];
  const code = changed.filter((file) => !isProse(file));
  const commands = code.flatMap((file) => {
    const own = tested.filter((_, at) => LANGUAGES[at]?.[0].test(file) || LANGUAGES[at]?.[1].test(basename(file)));
    // Tests in one language may well run code in another.
    return (own.length > 0 ? nearest(file, own) : undefined) ?? nearest(file, tested) ?? whole;
  });
  return [...new Set(code.length > 0 ? commands : whole)];
}
