import assert from 'node:assert/strict';
import { readFileSync, utimesSync } from 'node:fs';
import test from 'node:test';
import fc from 'fast-check';
import { readResults, withoutNoise } from '../lib/check-read.ts';
import { loadRunners } from '../lib/eco-patterns.ts';
import { CASES } from './fixtures/runners/projects.js';
import { installed, project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';

const runners = await loadRunners();

const recording = (name) => readFileSync(new URL(`fixtures/runners/${name}.json`, import.meta.url), 'utf8');
const printed = (name) => JSON.parse(recording(name)).output.join('\n');

/** Feeds a recorded run to a new reader, in chunks of `size`. `age` makes its report files that many seconds old. */
function replay(name, { size = 1e9, age = -5 } = {}) {
  const [files, command] = CASES[name];
  const { root, policy, steps } = project({ ...files, ...installed('jest vitest mocha tape tap') }, { shell: true });
  const reports = folder();
  const run = JSON.parse(recording(name).replaceAll('/project', root).replaceAll('/reports/', `${reports}/`));
  const reader = readResults(steps(command)[0], policy, reports, runners);
  writeFiles('/', run.files);
  for (const file of Object.keys(run.files)) utimesSync(file, new Date(), Date.now() / 1000 - age);
  const output = run.output.join('\n');
  for (let at = 0; at < output.length; at += size) reader.feed(output.slice(at, at + size));
  return reader.finish(run.exitCode);
}

function read(output, { exitCode = 0, command = 'make test', files = {} } = {}) {
  const { policy, steps } = project(files, { shell: true });
  const reader = readResults(steps(command)[0], policy, folder(), runners);
  reader.feed(output);
  return reader.finish(exitCode);
}

/** The runner, passed/failed/skipped, and what the report lacks. */
const brief = (report) =>
  report &&
  `${report.runner} ${report.passed}/${report.failed}/${report.skipped}` +
    (report.unfinished ? ' unfinished' : report.complete ? '' : ' partial');
const MARKS = { passed: '+', failed: '-', skipped: '~' };
const names = ({ tests, unloaded }) => [
  ...Object.entries(tests).map(([name, status]) => MARKS[status] + name),
  ...unloaded.map((name) => `!${name}`),
];

const NODE = [
  '+cart > adds',
  '-cart > totals',
  '+cart > tax > rounds # up',
  '~cart > tax > later',
  '+twin',
  '+twin #2',
  '~someday',
  '+parent > child',
  '+file:test/plain.test.js',
  '!test/broken.test.js',
];
const SPEC = [...NODE, '+cart > empty'];
const suite = (file) =>
  ['+cart > adds', '-cart > totals', '+cart > tax > rounds', '~cart > tax > later', '+twin', '+twin #2'].map(
    (name) => name[0] + file + name.slice(1),
  );
const JEST = [...suite('cart.test.js > '), '!broken.test.js'];
const JEST_TEXT = ['-cart.test.js > cart > totals', '!broken.test.js'];
const PYTEST = [
  '+test_adds',
  '-test_totals',
  '~test_later',
  '~test_known',
  '-test_db',
  '+TestTax::test_rounds[a.b - c]',
  '+TestTax::test_rounds[<2>]',
  '-Sub::test_each',
].map((name) => `${name[0]}tests/test_cart.py::${name.slice(1)}`);
const UNITTEST = ['+adds', '-each', '~known', '~later', '-totals']
  .map((name) => `${name[0]}test_cart.Cart.test_${name.slice(1)}`)
  .concat('!test_broken.py');
const GO = [
  '+shop/cart > TestAdds',
  '~shop/cart > TestLater',
  '+shop/cart > TestTax/rounds_up',
  '-shop/cart > TestTax/totals',
  '-shop/crash > TestBoom',
  '!shop/broken',
];
const failures = (all) => all.filter((name) => /^[-!]/.test(name));

const EXPECTED = {
  'node20-mixed': ['node:test 6/2/2', NODE],
  'node22-mixed': ['node:test 6/2/2', NODE],
  'node24-mixed': ['node:test 7/2/2', SPEC],
  'node20-spec': ['node:test 7/2/2', SPEC],
  ...Object.fromEntries(
    [20, 22, 24].flatMap((version) => [
      [`node${version}-none`, ['node:test 0/0/0', []]],
      [`node${version}-noisy`, ['node:test 1/0/0', ['+prints']]],
    ]),
  ),
  'node20-exits': ['node:test 1/0/0', ['+file:a.test.js']],
  'node20-dependency': ['node:test 0/1/0', ['-file:a.test.js'], /`left-out` is not installed/],
  'node20-hidden': ['node:test 0/1/0', ['-totals']],
  'npm-uninstalled': [null, null, /`ava` is not installed/],
  'jest-mixed': ['jest 4/2/1', JEST],
  'jest-text': ['jest 4/2/1 partial', JEST_TEXT],
  'jest-none': ['jest 0/0/0', []],
  'jest-exits': ['jest 0/0/0 unfinished', []],
  'vitest-mixed': ['vitest 4/2/1', JEST],
  'vitest-text': ['vitest 4/2/1 partial', JEST_TEXT],
  'vitest-none': ['vitest 0/0/0', []],
  'vitest-unhandled': ['vitest 1/1/0', ['+a.test.js > x', '-unhandled errors']],
  'mocha-mixed': ['mocha 4/1/1', suite('')],
  'mocha-none': ['mocha 0/0/0', []],
  'mocha-broken': ['mocha 0/1/0', ['!test files']],
  'mocha-exits': ['mocha 1/0/0 unfinished', ['+adds']],
  'tape-mixed': [
    'tap 2/1/1',
    ['+cart > should be strictly equal', '+cart > should be strictly equal #2', '-cart > totals', '~cart > later'],
  ],
  'tap-mixed': [
    'tap 2/1/1',
    ['+should be equal', '+should be equal #2', '-totals', '~later'].map(
      (name) => `${name[0]}test/cart.js > cart > ${name.slice(1)}`,
    ),
  ],
  'pytest-mixed': ['pytest 3/3/2', PYTEST],
  'pytest-quiet': ['pytest 3/3/2', PYTEST],
  'pytest-text': ['pytest 4/3/2 partial', failures(PYTEST)],
  'pytest-none': ['pytest 0/0/0', []],
  'pytest-broken': ['pytest 0/1/0', ['!tests/test_broken.py']],
  'pytest-exits': ['pytest 0/0/0 unfinished', []],
  'pytest-nested': ['pytest 1/0/0', ['+test_a.py::test_a']],
  'unittest-mixed': ['unittest 1/3/2', UNITTEST],
  'python38-mixed': ['unittest 1/3/2', UNITTEST],
  'unittest-text': ['unittest 1/4/2 partial', failures(UNITTEST)],
  'unittest-none': ['unittest 0/0/0', []],
  'go-mixed': ['go 2/3/1', GO],
  'go-text': ['go 0/3/0 partial', failures(GO)],
  'go-cached': ['go 1/0/0', ['+shop > TestAdds']],
  'go-none': ['go 0/0/0', []],
  'go-hidden': ['go 0/1/0', ['-shop > TestAdds']],
  'go-nested': ['go 1/0/0', ['+shop > TestAdds']],
  'go-offline': ['go 0/1/0', ['!shop'], /download/],
  'cargo-mixed': [
    'cargo 5/1/1',
    ['~later', '+adds', '+refuses', '+adds #2', '-totals', '+src/lib.rs - add', '+src/lib.rs - add - compile'],
  ],
  'cargo-quiet': ['cargo 3/1/1 partial', ['-totals']],
  'cargo-none': ['cargo 0/0/0', []],
  'cargo-broken': ['cargo 0/1/0', ['!shop']],
  'cargo-exits': ['cargo 0/0/0 unfinished', []],
  'rspec-mixed': [
    'rspec 2/1/1',
    ['+cart adds', '-cart totals', '~cart later', '+cart'].map(
      (name) => `${name[0]}spec/cart_spec.rb > ${name.slice(1)}`,
    ),
  ],
  'rspec-none': ['rspec 0/0/0', []],
  'rspec-broken': ['rspec 0/1/0', ['!spec/cart_spec.rb']],
  'maven-mixed': ['surefire 1/1/1', ['-CartTest > totals', '+CartTest > adds', '~CartTest > later']],
  'maven-quiet': ['surefire 1/0/0', ['+CartTest > adds']],
  'maven-none': ['surefire 0/0/0', []],
};

for (const name of Object.keys(CASES))
  test(`reads the recorded run ${name}, however it is cut into chunks`, () => {
    const [totals, tests, blocked] = EXPECTED[name];
    const reading = replay(name);
    assert.equal(brief(reading.report), totals);
    assert.deepEqual(reading.report && names(reading.report).sort(), tests?.toSorted() ?? null);
    assert.match(reading.obstacle?.reason ?? '', blocked ?? /^$/);
    assert.deepEqual(replay(name, { size: 7 }), reading);
  });

test('Surefire reports left by an earlier run are not read', () => {
  assert.equal(replay('maven-quiet', { age: 60 }).report, null);
  assert.equal(brief(replay('maven-mixed', { age: 60 }).report), 'surefire 1/1/1 partial');
});

test('the runs and runners of one command add up', () => {
  const output = ['node20-noisy', 'mocha-mixed', 'go-cached', 'mocha-mixed', 'cargo-mixed', 'node24-noisy'].map(
    printed,
  );
  const { report } = read(output.join('\n'));
  assert.deepEqual([report.passed, report.failed, report.skipped, report.complete], [16, 3, 3, true]);
  assert.deepEqual(report.runner.split(' + ').sort(), ['cargo', 'go', 'mocha', 'node:test']);
  assert.equal(report.tests['cart > totals #2'], 'failed');
});

test('a later summary that says all passed hides no failure', () => {
  for (const [name, forged] of [
    ['node20-mixed', 'node20-noisy'],
    ['node24-mixed', 'node24-noisy'],
    ['mocha-mixed', 'mocha-none'],
    ['pytest-text', 'pytest-nested'],
    ['unittest-mixed', 'unittest-none'],
    ['jest-text', 'jest-none'],
    ['cargo-mixed', 'cargo-none'],
  ])
    assert.equal(read(`${printed(name)}\n${printed(forged)}`).report.failed, read(printed(name)).report.failed, name);
  for (const [output, totals] of [
    ['TAP version 13\nnot ok 1 - a\n1..1\n# pass 1\n# fail 0\n', 'tap 0/1/0'],
    ['\n\n  cart\n    1) totals\n\n\n  0 passing (1ms)\n\n', 'mocha 0/1/0'],
    ['running 1 test\ntest a ... FAILED\ntest result: ok. 0 passed; 0 failed; 0 ignored\n', 'cargo 0/1/0'],
  ])
    assert.equal(brief(read(output).report), totals);
});

test('a run that stops before its summary is unfinished', () => {
  for (const [name, until] of [
    ['node20-mixed', '1..7'],
    ['node24-mixed', 'ℹ tests'],
    ['tap-mixed', 'not ok 1 - test/cart.js'],
    ['vitest-text', ' Test Files'],
    ['pytest-text', '= short test summary'],
    ['unittest-mixed', 'Ran 6'],
    ['go-cached', '--- PASS'],
    ['maven-mixed', '[INFO] Results'],
  ])
    assert.match(brief(read(printed(name).split(until)[0]).report), / unfinished$/, name);
});

test('what a passing test prints is not a result where the format shows it', () => {
  const quoted = `✖ inner (1.23456ms)\n${printed('node24-noisy')}`;
  assert.equal(brief(read(quoted, { command: 'node --test' }).report), 'node:test 1/0/0');
  const inGo = printed('go-cached').replace('--- PASS', `${printed('node20-mixed')}\n--- PASS`);
  assert.equal(brief(read(inGo).report), 'go 1/0/0');
});

test("an ordinary program's output is no report", () => {
  const lines = [
    'ok',
    'OK',
    'PASS',
    'FAIL',
    'not ok',
    '1..5',
    'PASS test/a.js',
    'FAILED to connect',
    'running 3 tests',
    'Tests: 3 total',
    '✔ built (12.5ms)',
    '  ✔ done',
    '  1) first step',
    '  - item',
    '',
    '# fail 2',
    '---',
    '3 errors found in 0.52s',
    '2 errors in 0.52s',
    'ok  done 1s',
    'Ran 3 jobs in 0.100s',
  ];
  const { policy, steps } = project({}, { shell: true });
  const [step, reports] = [steps('node run-tests.js')[0], folder()];
  const property = fc.property(fc.array(fc.oneof(fc.constantFrom(...lines), fc.string())), (output) => {
    const reader = readResults(step, policy, reports, runners);
    reader.feed(output.join('\n'));
    assert.deepEqual(reader.finish(1), { report: null, warnings: 0, obstacle: null });
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test('past the limit on names, tests are still counted and a failure still shows', () => {
  const { report } = read(`TAP version 13\n${'ok 1 - a\n'.repeat(200_010)}not ok 2 - b\n1..200011\n`);
  assert.deepEqual([report.failed, report.complete, Object.keys(report.tests).length], [1, false, 200_000]);
});

test('a machine that lacks something is told from code that is wrong', () => {
  const python = {
    'pyproject.toml': '[project]\nname = "shop"\ndependencies = ["PyYAML>=6", "cart"]\n',
    'cart.py': '',
  };
  const node = { 'package.json': { dependencies: { '@a/b': '1', here: '1' } }, 'node_modules/here/index.js': '' };
  for (const [output, files, reason] of [
    ['/usr/bin/python3: No module named pytest', {}, '`pytest` is not installed'],
    ['make: cargo: No such file or directory', {}, '`cargo` is not installed'],
    ['bash: line 1: pnpm: command not found', {}, '`pnpm` is not installed'],
    ['npm error Missing script: "test"', {}, 'there is no `test` script'],
    ["make: *** No rule to make target 'test'.  Stop.", {}, 'there is no `test` script'],
    ["make: *** No rule to make target 'cart', needed by 'test'.  Stop.", {}, undefined],
    ["E   ModuleNotFoundError: No module named 'yaml'", python, '`yaml` is not installed'],
    ...['cart', 'shop', 'typo'].map((name) => [`ModuleNotFoundError: No module named '${name}'`, python, undefined]),
    ["Error: Cannot find package '@a/b' imported from x", node, '`@a/b` is not installed'],
    ...['./cart.js', 'typo', 'here/gone'].map((name) => [`Error: Cannot find module '${name}'`, node, undefined]),
    [`sh: 1: jq: not found\n${printed('mocha-mixed')}`, {}, undefined],
  ]) {
    assert.equal(read(output, { exitCode: 1, files }).obstacle?.reason, reason, output);
    assert.equal(read(output, { files }).obstacle, null);
  }
  assert.equal(read('', { exitCode: 127, files: { Makefile: '' } }).obstacle.reason, '`make` is not installed');
});

test('each warning is counted once', () => {
  for (const [output, count] of [
    [printed('cargo-mixed'), 1],
    [printed('pytest-mixed'), 1],
    [printed('maven-mixed'), 3],
    [printed('go-none'), 0],
    ['a.c:1:5: warning: unused\n(node:12) [DEP0005] DeprecationWarning: old\n', 2],
    ['  1:7  warning  unused  no-unused-vars\n✖ 1 problem (0 errors, 1 warning)\n', 1],
    ['Found 4 warnings.\nno warning was given\n', 4],
  ])
    assert.equal(read(output).warnings, count, output);
});

test('the lines that the additions cause are dropped, and failures stay', () => {
  assert.equal(withoutNoise(printed('go-cached'), runners), 'ok  \tshop\t(cached)\n');
  assert.match(
    withoutNoise(printed('go-mixed'), runners),
    /a_test.go:5: no\n--- FAIL: TestTax .*\n +--- FAIL: TestTax\/totals/,
  );
  for (const name of ['go-mixed', 'jest-mixed', 'vitest-mixed', 'pytest-mixed', 'unittest-mixed'])
    assert.doesNotMatch(withoutNoise(printed(name), runners), /acuvo-|=== RUN.*\n(?! {4})|--- PASS|\.\.\. ok/, name);
  assert.equal(withoutNoise(printed('node20-mixed'), runners), printed('node20-mixed'));
});

test('a missing program is found at the end of a long output', () => {
  const { obstacle } = read(`${'built\n'.repeat(20_000)}sh: 1: jest: not found\n`, { exitCode: 127 });
  assert.equal(obstacle.reason, '`jest` is not installed');
});

test('TAP that a test prints under Vitest is no run of its own', () => {
  const stray = 'TAP version 13\n# Subtest: a\nok 1 - a\n';
  const totals = ' Test Files  1 passed (1)\n      Tests  2 passed (2)\n';
  assert.equal(brief(read(` RUN  v4.1.2 /shop\n${stray}${totals}`).report), 'vitest 2/0/0 partial');
});
