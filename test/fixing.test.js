import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, go, node, python, read, run, rust, toolchainEnv, write } from './support/projects.js';

for (const [name, project] of Object.entries({ node, python, go, rust })) {
  test(`fixes a failing test in a ${name} project with the real toolchain`, needs(project.probe), async () => {
    const steps = [run(project.command), project.fix, run(project.command), 'Fixed the sign.'];
    const { code, json, results, stderr } = await scripted(project.files, steps, { env: toolchainEnv });
    assert.equal(code, 0, stderr);
    assert.match(results[0], /\[exit [1-9]\d*\]$/);
    assert.match(results[2], /\[exit 0\]$/);
    assert.equal(json.verdict, 'verified');
    assert.equal(json.verification.attempts, 2);
    assert.deepEqual(
      json.changes.filter(({ path }) => path !== 'Cargo.lock'),
      [{ path: project.fix.calls[0][1].path, kind: 'modified', added: 1, removed: 1 }],
    );
  });
}

test('a claim of success does not outweigh a failing check', async () => {
  const { code, json } = await scripted(node.files, [run('npm test'), 'All tests pass.']);
  assert.deepEqual(
    [code, json.verdict, json.verification.command, json.verification.exitCode],
    [1, 'failed', 'npm test', 1],
  );
});

test('a failure followed by an unrelated pass is still a failure', async () => {
  const files = { ...node.files, 'hello.js': 'console.log("hello")\n' };
  const { code, json } = await scripted(files, [run('npm test'), run('node hello.js'), 'Done.']);
  assert.deepEqual([code, json.verification.command], [1, 'npm test']);
});

test('a check made stale by an edit is run again with no model call', async () => {
  const { code, json, requests } = await scripted(node.files, [run('npm test'), node.fix, 'Fixed.']);
  assert.deepEqual([code, json.verdict, json.verification.attempts, requests.length], [0, 'verified', 2, 3]);
});

test('an edit that breaks a passing check is handed back, and fails the run if it stays broken', async () => {
  const steps = [node.fix, run('npm test'), edit('sum.js', 'a + b', 'a * b'), 'Done.'];
  const { code, notes } = await scripted(node.files, steps);
  assert.equal(code, 1);
  assert.match(notes[0], /`npm test` has 1 failure.*6 !== 5/s);
});

test('a question is answered unchecked, which fails under --strict or CI', async () => {
  const steps = [read('sum.js'), 'It subtracts.'];
  const plain = await scripted(node.files, steps);
  assert.deepEqual([plain.code, plain.json.verdict, plain.json.note], [0, 'unchecked', 'It subtracts.']);
  assert.doesNotMatch(plain.stderr, /VERIFIED/);
  assert.equal((await scripted(node.files, steps, { args: ['--strict'] })).code, 1);
  assert.equal((await scripted(node.files, steps, { env: { CI: 'true' } })).code, 1);
  assert.equal((await scripted(node.files, steps, { env: { CI: 'false' } })).code, 0);
});

test('looking around proves nothing', async () => {
  const { json } = await scripted({}, [run('node --version'), 'Node is installed.']);
  assert.deepEqual([json.verdict, json.verification.ran], ['unchecked', false]);
});

test('expect_failure excuses a script but never a test command', async () => {
  const expecting = (command) => call('run_command', { command, expect_failure: true });
  const files = { ...node.files, 'cli.js': 'process.exit(2)\n' };
  assert.equal((await scripted(files, [expecting('node cli.js --bad'), 'It refuses.'])).code, 0);
  assert.equal((await scripted(files, [expecting('npm test'), 'As expected.'])).code, 1);
});

test('report_blocked exits 1 with the reason, and later calls in the reply do not run', async () => {
  const calls = [['report_blocked', { reason: 'No database here.' }], ...write('late.txt', 'x').calls];
  const { code, json } = await scripted({}, [{ calls }]);
  assert.deepEqual([code, json.stoppedBecause, json.error, json.changes], [1, 'blocked', 'No database here.', []]);
});

test('a new project is asked once for its manifest and README, and the summary names the check', async () => {
  const steps = [write('hello.js', 'console.log("hi")\n'), run('npm test'), run('node hello.js'), 'Done.'];
  const { code, notes, results, stderr } = await scripted({}, steps);
  assert.match(results[1], /package\.json/);
  assert.equal(notes.length, 1);
  assert.match(notes[0], /manifest.*README/);
  assert.equal(code, 0);
  assert.match(stderr, /VERIFIED {2}node hello\.js/);
});

test('the request for a README never costs a finished run its pass', async () => {
  const steps = [write('hello.js', 'console.log("hi")\n'), run('node hello.js'), 'Done.'];
  const { code, notes } = await scripted({}, steps, { args: ['--max-rounds', '3'] });
  assert.deepEqual([code, notes], [0, []]);
});

test('a file added to an existing project brings no request for a README', async () => {
  const { notes } = await scripted({ 'old.js': '' }, [
    write('new.js', 'console.log(1)\n'),
    run('node new.js'),
    'Done.',
  ]);
  assert.deepEqual(notes, []);
});
