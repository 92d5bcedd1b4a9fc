import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { edit, node, python, run, toolchainEnv } from './support/projects.js';

const sealed = needs('bwrap --ro-bind / / --unshare-pid --unshare-net true');

/** Its linter complains of each line with `var`, and there is one from the start. */
const linted = {
  ...node.files,
  'package.json': { type: 'module', scripts: { test: 'node --test', lint: 'node lint.js', build: 'node lint.js' } },
  'sum.js': `${node.files['sum.js']}var old;\n`,
  'lint.js': `import fs from 'node:fs';
    const found = fs.readFileSync('sum.js', 'utf8').split('\\n').flatMap((line, at) => (line.includes('var ') ? at + 1 : []));
    for (const line of found) console.log('sum.js:' + line + ': error: no var');
    console.log('Found ' + found.length + ' errors');
    process.exitCode = found.length > 0 ? 1 : 0;`,
};
const fix = edit('sum.js', 'return a - b', '// Moves the lines below.\n  return a + b');
const verdictOf = async (steps, task = 'fix sum') => (await scripted(linted, [...steps, 'Done.'], { task })).json;

test('a linter that the model tried, and that finds nothing new, does not fail the work', async () => {
  for (const steps of [
    [fix, run('npm run lint')],
    [run('npm run lint'), fix],
  ]) {
    const json = await verdictOf(steps);
    assert.equal(json.verdict, 'verified');
    assert.match(JSON.stringify(json), /fails, and failed before this run/);
  }
});

test('a linter that crashes on both trees is said to have checked nothing', async () => {
  const files = { ...linted, 'lint.js': "throw new Error('bad settings');" };
  const { json } = await scripted(files, [fix, run('npm run lint'), 'Done.'], { task: 'fix sum' });
  assert.equal(json.verdict, 'verified');
  assert.match(JSON.stringify(json), /crashes, as it did before this run. It has checked nothing/);
});

test('a pass under another spelling does not stand for a suite that fails as the project runs it', async () => {
  const files = {
    ...node.files,
    'package.json': { type: 'module', scripts: { test: 'node --test' } },
    'sum.js': `if (process.env.npm_lifecycle_event) throw new Error('under npm');\n${node.files['sum.js']}`,
  };
  const { json } = await scripted(files, [
    fix,
    run('npm test'),
    run('node --test'),
    'Done.',
    'Done.',
    'Done.',
    'Done.',
  ]);
  assert.equal(json.verdict, 'failed');
});

test('it does fail the work with one more complaint, or when it is what the run was about', async () => {
  const cases = [
    [[edit('sum.js', 'return a - b', 'var c = a + b;\n  return c'), run('npm run lint')]],
    [[fix, run('npm run lint')], 'fix sum, and the lint errors'],
    [[fix, run('npm run build')]],
  ];
  for (const [steps, task] of cases) assert.equal((await verdictOf(steps, task)).verdict, 'failed', task);
});

test('with no tests, an old complaint counts only if it is how the model saw the problem', async () => {
  const files = {
    'package.json': { type: 'module', scripts: { lint: 'node lint.js' } },
    'sum.js': linted['sum.js'],
    'lint.js': linted['lint.js'],
  };
  const verdictAfter = async (...steps) => (await scripted(files, [...steps, 'Done.'])).json.verdict;
  assert.equal(await verdictAfter(fix, run('npm run lint')), 'unchecked');
  assert.equal(await verdictAfter(run('npm run lint'), fix), 'failed');
});

test('a check that is not installed, or not there, is not held against the work', sealed, async () => {
  const steps = [node.fix, run('vendor/bin/phpcs; vendor/bin/phpstan analyse'), run('npm run lint'), 'Done.'];
  const { json, notes } = await scripted(node.files, steps);
  assert.deepEqual([json.verdict, notes], ['verified', []]);
});

test('a src layout that is not installed is judged as the model ran it', needs(python.probe), async () => {
  const { 'calc.py': code, ...rest } = python.files;
  const files = { ...rest, 'src/calc.py': code };
  const mend = edit('src/calc.py', 'a - b', 'a + b');
  const withPath = run('PYTHONPATH=src python -m pytest -q');
  for (const steps of [
    [mend, withPath],
    [run('python3 -m pytest'), mend, withPath],
  ]) {
    const { json, notes } = await scripted(files, [...steps, 'Done.'], { env: toolchainEnv });
    assert.deepEqual([json.verdict, notes], ['verified', []]);
  }
});

test('a test program that counts failures and exits 0 has failed', async () => {
  const verdictFor = async (summary) => {
    const files = {
      'package.json': { scripts: { test: 'node t.cjs' } },
      'a.cjs': '1',
      't.cjs': `require('./a.cjs'); console.log(${JSON.stringify(summary)});`,
    };
    return (await scripted(files, [edit('a.cjs', '1', 'module.exports = 2'), 'Done.'])).json.verdict;
  };
  for (const summary of ['Tests failed: 2\nTests passed: 339\n#####', 'Passed: 3, Failed: 1', '1 of 9 checks failed.'])
    assert.equal(await verdictFor(summary), 'failed', summary);
  for (const summary of [
    'Tests failed: 0\nTests passed: 341',
    'ok: reports "2 tests failed" to the user',
    'Failed: 1\na\nb\nc\nd\ne\nf',
  ])
    assert.equal(await verdictFor(summary), 'verified', summary);
});

test('a run that updated snapshots is not repeated or cited', async () => {
  const steps = [node.fix, run('npm test -- -u'), edit('sum.js', 'a + b', 'b + a'), 'Done.'];
  const files = { ...node.files, 'package.json': { type: 'module', scripts: { test: 'node sum.test.js' } } };
  const { json } = await scripted(files, steps);
  assert.deepEqual(
    json.verification.checks.map(({ command }) => command),
    ['npm test'],
  );
});

test("a commit says when it takes the user's uncommitted edit along", needs('git --version'), async () => {
  const cwd = folder({ 'a.txt': 'one\n', 'b.txt': 'one\r\n' });
  for (const args of [
    ['init', '-q'],
    ['config', 'user.name', 'T'],
    ['config', 'user.email', 't@example.com'],
    ['add', '-A'],
    ['commit', '-qm', 'Start'],
  ])
    git(cwd, ...args);
  writeFiles(cwd, { 'a.txt': 'one\nmine\n' });
  const commit = call('git_commit', { message: 'Change', paths: ['a.txt', 'b.txt'] });
  const { results, stderr } = await scripted(
    {},
    [edit('a.txt', 'one', 'two'), edit('b.txt', 'one', 'two'), commit, 'Done.'],
    { cwd },
  );
  for (const told of [results[2], stderr])
    assert.match(told, /also has what was uncommitted in "a.txt" before this run/);
});
