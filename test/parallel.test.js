import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, start, until } from './support/acuvo.js';
import { costs, gate, modelByTask, withTasks } from './support/fleet.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { edit, node, run, write } from './support/projects.js';

const BOTH = ['--parallel', 'ALPHA', 'BETA'];
const changed = ({ json }) => json.tasks.map(({ changes }) => changes.map(({ path }) => path));

/** A step that lets a task that waits at `door` go on with `step`. */
const opening = (door, step, own) => () => {
  door.open(step);
  return own;
};

test('each task is a run of its own, with its own verdict and checkpoint, under one result', async () => {
  const cwd = folder(node.files);
  const scripts = { ALPHA: [node.fix, 'Done.'], BETA: [write('notes.md', 'notes'), 'Done.'] };
  const both = await withTasks(cwd, scripts, BOTH);
  assert.deepEqual([both.code, changed(both), both.json.collisions], [0, [['sum.js'], ['notes.md']], []]);
  assert.deepEqual([both.json.tasks[0].verdict, both.json.rounds], ['verified', 4]);
  assert.match(both.stderr, /^\[1\] VERIFIED +ALPHA\n\[2\] UNCHECKED +BETA$/m);
  await acuvo(['rewind', both.json.tasks[1].id], { cwd });
  assert.equal(existsSync(join(cwd, 'notes.md')), false);
});

test('two run at once unless --concurrency says otherwise', async () => {
  for (const [args, wanted] of [
    [[], 2],
    [['--concurrency', '1'], 1],
    [['--concurrency', '4'], 4],
  ]) {
    let [now, most] = [0, 0];
    const reply = async () => {
      most = Math.max(most, ++now);
      await until(() => most >= wanted);
      await new Promise((resolve) => setTimeout(resolve, 50));
      now--;
      return 'Done.';
    };
    const { code } = await withTasks(folder(), { ALPHA: [reply] }, ['--parallel', ...args, ...Array(5).fill('ALPHA')]);
    assert.deepEqual([code, most], [0, wanted]);
  }
});

test('a file that a second task attempts is named, and keeps what the first wrote', async () => {
  const [cwd, first, second] = [folder(), gate(), gate()];
  const scripts = {
    ALPHA: [write('a.txt', 'first'), opening(second, call('delete_file', { path: 'a.txt' }), first.step())],
    BETA: [second.step, opening(first, 'Done.', 'Done.')],
  };
  const { code, json, stderr } = await withTasks(cwd, scripts, BOTH);
  assert.deepEqual([code, json.ok, json.collisions], [1, false, [{ path: 'a.txt', tasks: [1, 2] }]]);
  assert.match(stderr, /a\.txt: tasks 1, 2/);
  assert.equal(readFileSync(join(cwd, 'a.txt'), 'utf8'), 'first');
});

test('a file that two tasks wrote in turn is named: by a tool, a command, or an edit that no longer fits', async () => {
  const files = { 'a.txt': 'one two', 'gen.cjs': 'require("fs").appendFileSync("a.txt", "!");' };
  const command = run('node gen.cjs');
  for (const [first, second] of [
    [edit('a.txt', 'one', '1'), edit('a.txt', 'two', '2')],
    [edit('a.txt', 'one', '1'), command],
    [command, command],
    [edit('a.txt', 'one two', 'gone'), edit('./a.txt', 'one two', 'too late')],
  ]) {
    const scripts = { ALPHA: [first, 'Done.'], BETA: [second, 'Done.'] };
    const { code, json } = await withTasks(folder(files), scripts, [...BOTH, '--concurrency', '1']);
    assert.deepEqual(
      [code, json.stoppedBecause, json.collisions],
      [1, 'collision', [{ path: 'a.txt', tasks: [1, 2] }]],
    );
  }
});

test("one task's write during another's command is no collision", async () => {
  const wait = `const fs = require('fs'); fs.writeFileSync('own.txt', '');
const timer = setInterval(() => fs.existsSync('b.txt') && clearInterval(timer), 20);`;
  const cwd = folder({ 'wait.cjs': wait });
  const late = () => until(() => existsSync(join(cwd, 'own.txt'))).then(() => write('b.txt', 'b'));
  const both = await withTasks(cwd, { ALPHA: [run('node wait.cjs'), 'Done.'], BETA: [late, 'Done.'] }, BOTH);
  assert.deepEqual([both.code, changed(both)], [0, [['own.txt'], ['b.txt']]]);
});

test('--budget is the total for all the tasks', async () => {
  const steps = Array.from({ length: 20 }, (_, at) => costs(0.1, call('find_files', { pattern: `${at}` })));
  const { code, json, requests } = await withTasks(folder(), { ALPHA: steps }, [
    ...['--parallel', 'ALPHA', 'ALPHA', 'ALPHA', '--budget', '1'],
  ]);
  assert.deepEqual([code, json.budget.limitUsd, json.costUsd], [1, 1, requests.length / 10]);
  assert.ok(json.costUsd <= 1 && json.tasks.every(({ rounds }) => rounds > 0), `${json.costUsd}`);
});

test('a signal stops every task, and still gives one object', async () => {
  const [first, second] = [gate(), gate()];
  const server = await modelByTask({ ALPHA: [first.step], BETA: [second.step], GAMMA: ['Done.'] });
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', '--json', ...BOTH, 'GAMMA']);
  await until(() => first.reached && second.reached);
  child.kill('SIGTERM');
  const { code, json } = await done;
  server.close();
  assert.deepEqual(
    [code, json.tasks.map(({ exitCode }) => exitCode), server.requests.length],
    [143, [143, 143, 143], 2],
  );
});

test('tasks that would ask for approval do not start', async () => {
  const { code, stderr, requests } = await withTasks(folder(), {}, BOTH, { ACUVO_APPROVE: 'always' });
  assert.deepEqual([code, /Add --yes/.test(stderr), requests.length], [2, true, 0]);
});

test('bad usage names the flag', async () => {
  for (const [args, said] of [
    [['--parallel', 'only one'], /two or more tasks/],
    [[...BOTH, '--concurrency', '5'], /--concurrency/],
    [['--concurrency', '2', 'task'], /--parallel/],
    [[...BOTH, '--continue'], /--continue/],
  ]) {
    const { code, stderr } = await acuvo(args);
    assert.deepEqual([code, said.test(stderr)], [64, true], stderr);
  }
});
