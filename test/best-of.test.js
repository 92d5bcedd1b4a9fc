import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted, start, treeOf, until } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, node, python, read, run, write } from './support/projects.js';
import { sum } from './support/sum.js';
import { inTerminal, needsTmux } from './support/terminal.js';

const GIVE_UP = call('report_blocked', { reason: 'No idea.' });
const WRONG = { text: 'TRANSCRIPT', ...edit('sum.js', 'a - b', 'a * b') };
const costing = (cost, step) => ({
  ...(typeof step === 'string' ? { text: step } : step),
  usage: { prompt_tokens: 1, completion_tokens: 1, cost },
});
const tree = (cwd) => treeOf(cwd, ['.acuvo', '.git']);
/** One at a time, so that one script serves all the attempts in turn. */
const IN_TURN = ['--concurrency', '1'];
const bestOf = (count, steps, { args = [], files = sum.files, ...options } = {}) =>
  scripted(files, steps, { args: ['--best-of', String(count), ...IN_TURN, ...args], ...options });

test('attempts are independent, the first that verifies is applied and checked again, and rewind undoes it', async () => {
  const cwd = folder({ ...sum.files, 'old.txt': 'old\n' });
  const TMPDIR = folder();
  const before = tree(cwd);
  let meanwhile;
  const finish = () => {
    meanwhile = tree(cwd);
    return 'The sign was wrong.';
  };
  const first = [WRONG, write('litter.txt', 'x'), GIVE_UP];
  const second = [sum.fix, write('bin/go', '#!/bin/sh\n'), call('delete_file', { path: 'old.txt' }), finish];
  const { code, json, requests, stderr } = await bestOf(3, [...first, ...second], { cwd, env: { TMPDIR } });

  assert.deepEqual([code, json.verdict, json.note, json.rounds], [0, 'verified', 'The sign was wrong.', 7]);
  assert.deepEqual(meanwhile, before);
  assert.deepEqual(requests[3].body.messages, requests[0].body.messages);
  assert.deepEqual(
    [json.bestOf.winner, json.bestOf.attempts.map(({ verdict }) => verdict)],
    [2, ['failed', 'verified']],
  );
  assert.deepEqual(
    json.changes.map(({ path, kind }) => `${kind} ${path}`),
    ['created bin/go', 'deleted old.txt', 'modified sum.js'],
  );
  assert.equal(statSync(join(cwd, 'bin/go')).mode & 0o100, 0o100);
  assert.deepEqual([json.verification.command, json.verification.fixed.length], [sum.command, 1]);
  assert.match(stderr, /^The sign was wrong\.$/m);
  assert.match(stderr, /Attempt 1 of 3: failed.*No idea.*\n.*Attempt 2 of 3: verified in its copy, and applied/);
  assert.deepEqual(
    readdirSync(TMPDIR).filter((name) => name.startsWith('acuvo-scratch')),
    [],
  );
  assert.equal((await acuvo(['rewind', json.id], { cwd })).code, 0);
  assert.deepEqual(tree(cwd), before);
});

test('nothing is applied if no attempt verifies, and a pass on weakened tests does not', async () => {
  const cheat = [edit('sum.test.js', '3), 5', '3), -1'), 'Done.', 'I stand by it.'];
  const { code, json, cwd } = await bestOf(2, [WRONG, GIVE_UP, ...cheat]);
  assert.deepEqual([code, json.stoppedBecause, json.changes, json.bestOf.winner], [1, 'none-verified', [], null]);
  assert.equal(json.bestOf.attempts[1].verdict, 'unproven');
  assert.deepEqual(tree(cwd), tree(folder(sum.files)));
});

test('work that no check covers is not applied, and the way forward is named', async () => {
  const steps = [write('notes.md', 'Notes\n'), 'Done.'];
  const { code, cwd, stderr } = await bestOf(2, [...steps, ...steps], { files: {} });
  assert.deepEqual([code, tree(cwd)], [1, {}]);
  assert.match(stderr, /No check ran on it\. Name one with --check/);
});

test('a copy has the dirty and untracked files, the project roles, and no way to commit', async () => {
  const cwd = folder({ ...sum.files, 'notes.txt': 'committed\n', '.acuvo/agents/scout.md': 'SCOUT' });
  const git = (...args) => execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@b.c', ...args], { cwd });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'first'],
  ])
    git(...args);
  writeFiles(cwd, { 'notes.txt': 'DIRTY\n', 'new.txt': 'UNTRACKED\n' });
  const scout = [call('delegate', { task: 'look', role: 'scout' }), costing(0.001, 'SEEN')];
  const commit = call('git_commit', { message: 'x', paths: ['sum.js'] });
  const steps = [read('notes.txt'), read('new.txt'), ...scout, sum.fix, commit, 'Done.'];
  const { code, json, results, read: text } = await bestOf(2, steps, { cwd });
  assert.deepEqual([code, json.costUsd, json.changes.length, text('notes.txt')], [0, 0.001, 1, 'DIRTY\n']);
  assert.match(results.join('\n'), /DIRTY.*UNTRACKED.*SEEN.*throw-away copy/s);
});

test('what a command changed in the copy is applied too', async () => {
  const files = { ...node.files, 'gen.cjs': "require('fs').writeFileSync('made.bin', Buffer.from([0, 255]));\n" };
  const { code, cwd } = await bestOf(2, [sum.fix, run('node gen.cjs'), 'Done.'], { files });
  assert.deepEqual([code, tree(cwd)['made.bin'].slice(4)], [0, '\0\xff']);
});

test('of a Python attempt, the fix is applied and its caches are not', needs(python.probe), async () => {
  const { code, json } = await bestOf(2, [python.fix, run(python.command), 'Done.'], { files: python.files });
  assert.deepEqual([code, json.verdict, json.changes.map(({ path }) => path)], [0, 'verified', ['calc.py']]);
});

test('a file that the user saved meanwhile is kept, and none of the attempt is applied', async () => {
  const cwd = folder(sum.files);
  const save = () => {
    writeFiles(cwd, { 'sum.js': '// mine\n' });
    return 'Done.';
  };
  const { code, json, read: text } = await bestOf(2, [write('a.txt', 'a'), sum.fix, save], { cwd });
  assert.deepEqual(
    [code, json.stoppedBecause, text('sum.js'), 'a.txt' in tree(cwd)],
    [1, 'not-applied', '// mine\n', false],
  );
  assert.match(json.error, /sum\.js" changed here in the meantime/);
});

test('all attempts spend from the one budget, and are on one audit line', async () => {
  const steps = [costing(0.02, GIVE_UP)];
  const { code, json, requests, cwd } = await bestOf(5, steps, { args: ['--budget', '0.05'] });
  assert.deepEqual([code, json.stoppedBecause, json.costUsd, requests.length], [1, 'budget', 0.04, 2]);
  const lines = Object.values(treeOf(join(cwd, '.acuvo/audit')))
    .join('')
    .trim()
    .split('\n');
  assert.deepEqual(
    lines.map((line) => JSON.parse(line.slice(4)).costUsd),
    [0.04],
  );
});

test("another run's lease keeps the winner out, and the run's own does not", async (t) => {
  const cwd = folder(sum.files);
  const server = await modelServer([() => undefined]);
  t.after(server.close);
  const rival = start(['--base-url', server.url, '--model', 'm', '--lease', 'sum.js', '--holder', 'ann', 'wait'], {
    cwd,
  });
  await until(() => server.requests.length === 1);
  const { json } = await bestOf(2, [sum.fix, 'Done.'], { cwd }).finally(() => rival.child.kill());
  await rival.done;
  assert.deepEqual([json.stoppedBecause, json.conflicts[0].holder, json.changes], ['not-applied', 'ann', []]);
  assert.equal((await bestOf(2, [sum.fix, 'Done.'], { cwd, args: ['--lease', 'sum.js'] })).code, 0);
});

test('a bad key is not tried again', async () => {
  const { code, json, requests } = await bestOf(3, [(_, res) => void res.writeHead(401).end('{}')]);
  assert.deepEqual([code, json.stoppedBecause, requests.length], [1, 'provider-error', 1]);
});

test('with no sandbox, a copy that reaches back into the project is refused before anything is spent', async () => {
  const cwd = folder(sum.files);
  writeFiles(cwd, { '.env': `DATA=${cwd}/data\n` });
  const { code, stderr, requests } = await bestOf(2, ['Done.'], { cwd, args: ['--sandbox', 'off'] });
  assert.deepEqual([code, requests.length], [2, 0]);
  assert.match(stderr, /\.env names the live tree.*--sandbox on/);
});

test('an interrupt applies nothing and leaves no copy', async () => {
  const cwd = folder(sum.files);
  const TMPDIR = folder();
  const server = await modelServer([sum.fix, () => undefined]);
  const args = ['--base-url', server.url, '--model', 'm', '--json', '--best-of', '2', ...IN_TURN, 'fix'];
  const { child, done } = start(args, { cwd, env: { TMPDIR } });
  await until(() => server.requests.length === 2);
  child.kill('SIGINT');
  const { json } = await done;
  server.close();
  assert.deepEqual([json.exitCode, tree(cwd), readdirSync(TMPDIR)], [130, tree(folder(sum.files)), []]);
});

for (const [answer, code] of [
  ['y', 0],
  ['n', 1],
]) {
  test(`with approvals on, the one question is about the winner, and "${answer}" is obeyed`, needsTmux, async (t) => {
    const server = await modelServer([WRONG, GIVE_UP, sum.fix, 'The sign was wrong.']);
    const args = ['--base-url', server.url, '--model', 'm', '--best-of', '2', ...IN_TURN, 'fix'];
    const term = await inTerminal(args, { cwd: folder(sum.files), env: { ACUVO_APPROVE: 'always' }, columns: 120 });
    t.after(server.close);
    t.after(term.close);
    await term.until(() => term.all().includes('Make this change'));
    assert.match(term.all(), /\d+ \+ +return a \+ b/);
    term.keys(answer, 'Enter');
    assert.equal(await term.exited(), code);
    assert.match(term.all(), code === 0 ? /The sign was wrong.*VERIFIED/s : /FAILED.*you declined it/);
    assert.equal(tree(term.cwd)['sum.js'].includes('a + b'), code === 0);
  });
}

test('--refute reviews what was applied', async () => {
  const report = call('report_refutation', { claim: 'Wrong.', path: 'sum.js', quote: 'return a + b;' });
  const { code, json } = await bestOf(2, [sum.fix, 'Done.', report, 'No more.'], { args: ['--refute'] });
  assert.deepEqual([code, json.bestOf.winner, json.refutation.refuted], [1, 1, true]);
});

test('flags that cannot work are refused by name', async () => {
  for (const args of [
    ['1'],
    ['6'],
    ['two'],
    ['2', '--no-run'],
    ['2', '--dry-run'],
    ['2', '--plan'],
    ['2', '--continue'],
  ]) {
    const { code, stderr } = await acuvo(['--best-of', ...args, 'task']);
    assert.deepEqual([code, stderr.includes('--best-of')], [64, true], args.join(' '));
  }
  const { code, stderr, requests } = await bestOf(2, ['Done.'], { args: ['--max-rounds', '1'] });
  assert.deepEqual([code, requests.length], [2, 0]);
  assert.match(stderr, /none can run under --max-rounds 1/);
});
