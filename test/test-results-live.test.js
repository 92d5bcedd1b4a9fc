import assert from 'node:assert/strict';
import test from 'node:test';
import { readResults } from '../lib/check-read.ts';
import { runStep, withGlobsExpanded } from '../lib/command-run.ts';
import { loadRunners } from '../lib/eco-patterns.ts';
import { walkTree } from '../lib/workspace-walk.ts';
import { CASES } from './fixtures/runners/projects.js';
import { installed, project } from './support/commands.js';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const runners = await loadRunners();

async function live(files, command, env) {
  const { root, policy, steps } = project({ ...files, 'shop.py': '' }, { env });
  const before = walkTree(root).files;
  const expanded = await withGlobsExpanded(steps(command)[0], policy);
  const reader = readResults(expanded.value, policy, `${folder({ 'a b/.keep': '' })}/a b`, runners);
  const limits = { timeoutMs: 120_000, secrets: [], maxChars: 20_000, spillFile: () => undefined };
  const options = { policy, signal: new AbortController().signal, onOutput: reader.feed, ...limits };
  const { exitCode, head } = await runStep(reader.step, options);
  assert.deepEqual(walkTree(root).files, before, 'nothing is written into the project');
  return { ...reader.finish(exitCode), exitCode, head };
}

for (const [name, probe, failing] of [
  ['node20-mixed', 'node -v', 'cart > totals'],
  ['pytest-quiet', 'python3 -m pytest --version', 'tests/test_cart.py::test_totals'],
  ['unittest-mixed', 'python3 -V', 'test_cart.Cart.test_totals'],
  ['go-mixed', 'go version', 'shop/cart > TestTax/totals'],
])
  test(`every test is named when ${CASES[name][1]} really runs`, needs(probe), async () => {
    const { report } = await live(...CASES[name]);
    assert.equal(report.tests[failing], 'failed');
    assert.ok(report.complete && Object.values(report.tests).includes('passed'));
  });

test('the additions reach a globbed step, and break no strict project', needs('pytest --version'), async () => {
  const files = {
    'pytest.ini': '[pytest]\nfilterwarnings = error\n',
    'test_a.py': 'def test_a(record_property): record_property("a", 1)\ndef test_b(): assert False\n',
  };
  const { report, exitCode } = await live(files, 'pytest test_*.py', { PYTEST_ADDOPTS: '-k "not test_b"' });
  assert.deepEqual([exitCode, report.tests], [0, { 'test_a.py::test_a': 'passed' }]);
});

test('a go command other than test prints nothing more', needs('go version'), async () => {
  const files = { 'go.mod': 'module shop\n\ngo 1.20\n', 'a.go': 'package main\nfunc main() { println("hi") }\n' };
  assert.deepEqual(await live(files, 'go run .'), {
    report: null,
    warnings: 0,
    obstacle: null,
    exitCode: 0,
    head: 'hi\n',
  });
});

test("the user's own settings stand", () => {
  const prepared = (files, command, env) => {
    const { policy, steps } = project({ ...installed('jest vitest'), ...files }, { env, shell: true });
    const [planned] = steps(command);
    const { step } = readResults(planned, policy, folder(), runners);
    return { added: step.argv.slice(planned.argv.length).map((arg) => arg.replace(/=\/.*/, '')), env: step.env };
  };
  const script = (body) => ({ 'package.json': { scripts: { test: body } } });
  for (const [files, command, added] of [
    [script('jest'), 'npm test', ['--', '--json', '--outputFile']],
    [script('TZ=UTC jest --ci'), 'npm test -- cart', ['--json', '--outputFile']],
    [script('jest'), 'npx jest', ['--json', '--outputFile']],
    [script('jest && echo done'), 'npm test', []],
    [script('jest --json'), 'npm test', []],
    [script('jest'), 'npm test | cat', []],
    [script('jest'), 'npm test --workspaces --if-present', []],
    [script('vitest --reporter=dot'), 'npm test', []],
    [{ ...script('vitest'), 'vitest.config.js': 'export default { test: { reporters: ["dot"] } }' }, 'npm test', []],
    [{ 'a.py': '' }, 'python3 -m unittest discover -s .', ['-v']],
    [{ 'a.py': '' }, 'python3 -m unittest -q', []],
  ])
    assert.deepEqual(prepared(files, command).added, added, command);
  assert.equal(
    prepared({ 'pytest.ini': '[pytest]\naddopts = --junitxml=a.xml' }, 'pytest').env.PYTEST_ADDOPTS,
    undefined,
  );
  assert.equal(prepared({}, 'make test', { GOFLAGS: '-race' }).env.GOFLAGS, '-test.v=true -race');
  const HOME = folder({ '.config/go/env': 'GOFLAGS=-mod=vendor\n' });
  assert.equal(prepared({}, 'make test', { HOME }).env.GOFLAGS, '-test.v=true -mod=vendor');
});
