import assert from 'node:assert/strict';
import test from 'node:test';
import { detectTestCommands } from '../lib/verdict-detect.ts';
import { project } from './support/commands.js';
import { needs } from './support/programs.js';

const npm = (script = 'jest', more = {}) => ({ scripts: { test: script }, ...more });
const NODE_TEST = "import test from 'node:test';";
const UNIT = 'import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n';
const BARE = 'def test_a(): pass\n';
const VENV = { '.venv/pyvenv.cfg': '' };
const PYTEST = { ...VENV, '.venv/lib/python3.12/site-packages/pytest/__init__.py': '' };
const MONOREPO = {
  'package.json': {},
  'pnpm-lock.yaml': '',
  'packages/a/package.json': npm(),
  'packages/b c/package.json': npm(),
  'packages/a/test/fixtures/x/package.json': npm(),
};
const BOTH = ['cd packages/a && pnpm test', 'cd "packages/b c" && pnpm test'];
const POLYGLOT = { 'package.json': npm(), 'go.mod': '', Makefile: 'test:\n' };
const MAVEN = { 'pom.xml': '', 'core/pom.xml': '', 'core/src/test/java/ATest.java': '' };

for (const [title, files, changed, commands, options] of [
  ['an empty folder', {}, [], []],
  ['code with no tests', { 'package.json': {}, 'a.js': '', 'a.py': '', 'testing.py': '', 'pom.xml': '' }, ['a.js'], []],
  ['a test script', { 'package.json': npm() }, ['a.js'], ['npm test']],
  ["npm's placeholder", { 'package.json': npm('echo "Error: no test specified" && exit 1') }, [], []],
  ['a yarn lock', { 'package.json': npm(), 'yarn.lock': '' }, [], ['yarn test']],
  ['a bun lock', { 'package.json': npm(), 'bun.lock': '' }, [], ['bun run test']],
  ['packageManager', { 'package.json': npm('x', { packageManager: 'pnpm@9' }), 'yarn.lock': '' }, [], ['pnpm test']],
  ['node:test files alone', { 'test/a.js': NODE_TEST }, ['a.js'], ['node --test']],
  ['files that node would not find', { 'a.spec.js': NODE_TEST }, [], ['node --test a.spec.js']],
  ['pytest in the virtualenv', { ...PYTEST, 'tests/test_a.py': UNIT }, ['a.py'], ['python3 -m pytest']],
  ['tests that need a missing pytest', { ...VENV, 'test_a.py': BARE }, [], ['python3 -m pytest']],
  ['a name that pytest passes over', { ...PYTEST, 'tests.py': UNIT }, [], ['python3 -m unittest discover']],
  ['Django', { 'manage.py': '', 'shop/tests.py': UNIT }, [], ['python3 manage.py test']],
  [
    'a Python package below',
    { ...PYTEST, 'api/setup.py': '', 'api/test_a.py': BARE },
    [],
    ['cd api && python3 -m pytest'],
  ],
  ['a module with no tests', { 'go.mod': '' }, ['a.go'], ['go test ./...']],
  ['a folder inside a module', { '.git/HEAD': '', 'go.mod': '', 'a/a.go': '' }, [], ['go test ./...'], { dir: 'a' }],
  ['a crate', { 'Cargo.toml': '' }, [], ['cargo test']],
  ['a cargo workspace', { 'Cargo.toml': '[workspace]', 'a/Cargo.toml': '' }, [], ['cargo test --workspace']],
  ['a make target', { Makefile: 'test := 1\nall check: a\n' }, ['a.c'], ['make check']],
  ['a Maven module', MAVEN, ['core/src/main/A.java'], ['mvn test']],
  ['a Maven wrapper', { ...MAVEN, mvnw: '' }, [], ['./mvnw test']],
  ['a Gradle wrapper', { 'build.gradle.kts': '', gradlew: '', 'src/test/A.kt': '' }, [], ['./gradlew test']],
  ['RSpec', { Gemfile: '', 'spec/a_spec.rb': '' }, ['lib/a.rb'], ['bundle exec rspec']],
  ['the nearest package, once', MONOREPO, ['packages/a/a.js', 'packages/a/b.css', 'README.md'], [BOTH[0]]],
  ['a whole monorepo', MONOREPO, [], BOTH],
  ['a file that no package owns', MONOREPO, ['tsconfig.json'], BOTH],
  [
    'a side crate with no tests',
    { 'Cargo.toml': '', 'fuzz/Cargo.toml': '[workspace]', 'fuzz/a.rs': '' },
    ['fuzz/Cargo.toml'],
    ['cargo test'],
  ],
  ['a package with no tests', { 'package.json': npm(), 'a/package.json': {} }, ['a/a.js'], ['npm test']],
  ['one of two languages', POLYGLOT, ['a.go'], ['go test ./...']],
  ['an unknown language', POLYGLOT, ['schema.sql'], ['npm test', 'go test ./...']],
  ['a language with no command of its own', POLYGLOT, ['a.py'], ['make test']],
  ['a language with no tests of its own', { 'go.mod': '' }, ['web/a.js'], ['go test ./...']],
])
  test(`detects the tests of ${title}`, () => {
    assert.deepEqual(detectTestCommands(project(files, options).policy, changed), commands);
  });

test('unittest discovery is spelled so that it finds the tests', needs('python3 -V'), async () => {
  const tests = `import shop\n${UNIT}`;
  for (const files of [
    { 'test_a.py': tests },
    { 'tests/test_a.py': tests },
    { 'tests/test_a.py': tests, 'tests/__init__.py': '' },
    { 'tests/unit/test_a.py': tests, 'tests/unit/__init__.py': '' },
    { 'tests/a_test.py': tests },
  ]) {
    const { policy, run } = project({ ...VENV, 'shop.py': '', ...files });
    const [command, ...others] = detectTestCommands(policy, ['shop.py']);
    assert.deepEqual(others, []);
    assert.match((await run(command)).head, /Ran 1 test .*\n\nOK/, command);
  }
});
