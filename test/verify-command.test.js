import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { git } from './support/programs.js';
import { edit, node } from './support/projects.js';

const verify = (cwd, ...args) => acuvo(['verify', '--json', ...args], { cwd });
const fixed = { 'sum.js': node.files['sum.js'].replace('a - b', 'a + b') };
const weakened = { 'sum.test.js': node.files['sum.test.js'].replace('5));', '-1));') };

function repository(files, under = '') {
  const root = folder();
  writeFiles(join(root, under), files);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base'], ['tag', 'base']]) git(root, ...args);
  return join(root, under);
}

test('verify exits 0 while a claim holds, 1 once it does not, and 3 with no claim', async () => {
  const question = await scripted(node.files, ['Hi.']);
  const { cwd } = question;
  assert.equal((await verify(cwd)).code, 3);
  const { id } = (await scripted({}, [node.fix, 'Done.'], { cwd, args: ['--no-audit'] })).json;
  assert.deepEqual([(await verify(cwd)).json.id, (await verify(cwd, id)).code], [id, 0]);
  assert.equal((await verify(cwd, question.json.id)).code, 3);
  writeFiles(cwd, { 'sum.js': node.files['sum.js'] });
  assert.match((await verify(cwd, id)).stderr, /NO LONGER HOLDS.*"adds"/);
  rmSync(join(cwd, 'sum.test.js'));
  assert.equal((await verify(cwd, id)).code, 1);
});

test('--all runs each command once and names every claim that rested on a failing one', async () => {
  const first = await scripted(node.files, [node.fix, 'Done.'], { args: ['--no-session'] });
  const second = await scripted({}, [edit('sum.js', 'a + b', 'b + a'), 'Done.'], { cwd: first.cwd });
  writeFiles(first.cwd, { 'sum.js': node.files['sum.js'] });
  const { code, json, stderr } = await verify(first.cwd, '--all');
  assert.deepEqual([code, json.checks.length, json.checks[0].claims], [1, 1, [second.json.id, first.json.id]]);
  assert.equal(stderr.match(/check npm test/g).length, 1);
});

test('a stored command goes through the validator', async () => {
  const line = {
    v: 1,
    id: 'x',
    at: '2026-01-01T00:00:00Z',
    verdict: 'verified',
    spend: [],
    checks: [{ command: 'touch ran', passed: true }],
  };
  const cwd = folder({ '.acuvo/audit/2026-01-01.jsonl': JSON.stringify(line) });
  assert.equal((await verify(cwd, '--no-shell')).code, 1);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), {});
});

const CHANGES = [
  ['a fix', fixed, 0, 'verified'],
  ['a change that fixes nothing', { 'sum.js': 'export const sum = () => 0;\n' }, 1, 'failed'],
  ['a weakened test', weakened, 4, 'unproven'],
  ['prose', { 'README.md': 'Sums.\n' }, 0, 'unchecked'],
  [
    'a change that edits its own gate',
    { 'other.js': '', '.acuvo/config.json': { check: 'node other.js', knownFailures: ['adds'] } },
    1,
    'failed',
  ],
];

for (const [name, files, code, verdict] of CHANGES) {
  test(`verify --base judges ${name}, committed or not, and touches nothing`, async () => {
    const cwd = repository(node.files);
    writeFiles(cwd, files);
    for (const commit of [false, true]) {
      if (commit)
        for (const args of [
          ['add', '.'],
          ['commit', '-m', 'change'],
        ])
          git(cwd, ...args);
      const before = treeOf(cwd);
      const { json, stderr } = await verify(cwd, '--base', 'base');
      assert.deepEqual([json.exitCode, json.verdict, json.costUsd], [code, verdict, 0], stderr);
      assert.deepEqual(treeOf(cwd), before);
    }
  });
}

test("verify --base goes by the base's settings, in a package of a larger repository", async () => {
  const cwd = repository(
    { ...node.files, 'gate.js': 'process.exit(1)\n', '.acuvo/acceptance.json': ['node gate.js'] },
    'packages/a',
  );
  writeFiles(cwd, { ...fixed, '.acuvo/acceptance.json': 'not even JSON' });
  const { code, json } = await verify(cwd, '--base', 'HEAD');
  assert.deepEqual(
    [code, json.acceptance.unmet[0].command, json.changes.map(({ path }) => path)],
    [1, 'node gate.js', ['sum.js']],
  );
});

test('the index cannot hide a change, and converted line ends are none', async () => {
  const cwd = repository(node.files);
  writeFiles(cwd, { 'sum.js': node.files['sum.js'].replaceAll('\n', '\r\n') });
  assert.equal((await verify(cwd, '--base', 'HEAD')).code, 3);
  git(cwd, 'update-index', '--assume-unchanged', 'sum.test.js');
  writeFiles(cwd, weakened);
  assert.equal((await verify(cwd, '--base', 'HEAD')).code, 4);
});

test('a missing repository or ref exits 2', async () => {
  assert.match((await verify(folder(), '--base', 'main')).json.error, /needs a git repository/);
  for (const ref of ['nope', '-x']) assert.equal((await verify(repository(node.files), `--base=${ref}`)).code, 2);
});
