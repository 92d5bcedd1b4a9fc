import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { readAudit } from '../lib/audit-read.ts';
import { addTask, listTasks } from '../lib/lease-board.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, scripted, start } from './support/acuvo.js';
import { costs, gate, paused, withTasks } from './support/fleet.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { write } from './support/projects.js';

const board = (cwd, ...args) => acuvo(['board', '--json', ...args], { cwd });
const stateLine = ({ state, holder, failures }) => `${state} ${holder ?? '-'} ${failures}`;
const states = (cwd) => listTasks(join(cwd, '.acuvo/board')).map(stateLine);
const as = (holder) => ['--claim', '--holder', holder];
const gaveUp = call('report_blocked', { reason: 'no way' });

function boardOf(...tasks) {
  const cwd = folder({ '.acuvo/board/.keep': '' });
  for (const task of tasks) addTask(join(cwd, '.acuvo/board'), task);
  return cwd;
}

test('tasks are added, also at once and from stdin, listed as text, and marked done', async () => {
  const cwd = folder();
  const added = await Promise.all(['one', 'two', 'three'].map((task) => board(cwd, 'add', task)));
  assert.deepEqual(added.map(({ json }) => json.id).sort(), [1, 2, 3]);
  await acuvo(['board', 'add', '-'], { cwd, stdin: 'clear \x1b[2J\nthe screen\n' });
  assert.equal((await board(cwd, 'done', '2')).code, 0);
  assert.deepEqual((await board(cwd)).json.tasks.map(stateLine), ['open - 0', 'done - 0', 'open - 0', 'open - 0']);
  const { stdout } = await acuvo(['board'], { cwd });
  assert.deepEqual([stdout.trimEnd().split('\n').length, stdout.includes('\x1b')], [4, false]);
  for (const [args, code] of [
    [['done', '9'], 3],
    [['done', 'x'], 64],
    [['add'], 64],
    [['up', 'the', 'window'], 64],
  ])
    assert.equal((await board(cwd, ...args)).code, code, args.join(' '));
});

test('an empty board exits 0 with no model, also in CI; --claim needs --holder and takes no task', async () => {
  const cwd = folder();
  const empty = await acuvo([...as('ann'), '--json'], { cwd, env: { CI: '1' } });
  assert.deepEqual([empty.code, empty.json.ok, empty.json.tasks], [0, true, []]);
  assert.deepEqual([(await board(cwd)).code, existsSync(join(cwd, '.acuvo'))], [0, false]);
  const nameless = await acuvo(['--claim'], { cwd });
  assert.deepEqual([nameless.code, /--holder/.test(nameless.stderr)], [64, true]);
  assert.equal((await acuvo([...as('ann'), 'a task'], { cwd })).code, 64);
});

test('a worker does each open task once; a failed one returns, and is set aside after three failures', async () => {
  const cwd = boardOf('ALPHA', 'BETA', 'GAMMA');
  const scripts = { ALPHA: [write('a.txt', 'a'), 'Done.'], BETA: [gaveUp], GAMMA: [write('c.txt', 'c'), 'Done.'] };
  const first = await withTasks(cwd, scripts, as('ann'));
  assert.deepEqual([first.code, first.json.tasks.map(({ exitCode }) => exitCode)], [1, [0, 1, 0]]);
  assert.deepEqual(states(cwd), ['done ann 0', 'open - 1', 'done ann 0']);
  const requests = [];
  for (let again = 0; again < 3; again++) requests.push((await withTasks(cwd, scripts, as('bob'))).requests.length);
  assert.deepEqual([requests, states(cwd)[1]], [[1, 1, 0], 'failed - 3']);
});

test("a claimed task is left alone, and a killed or interrupted worker's task returns", async () => {
  const cwd = boardOf('ALPHA');
  const first = await paused(cwd, [], as('ann'), []);
  assert.deepEqual((await board(cwd)).json.tasks.map(stateLine), ['claimed ann 0']);
  assert.equal((await withTasks(cwd, {}, as('bob'))).requests.length, 0);
  const { code, json } = await first.kill('SIGINT');
  assert.deepEqual([code, json.exitCode, states(cwd)], [130, 130, ['open - 0']]);
  await (await paused(cwd, [], as('ann'), [])).kill();
  assert.equal((await withTasks(cwd, { ALPHA: ['Done.'] }, as('bob'))).code, 0);
  assert.deepEqual(states(cwd), ['done bob 1']);
});

test('a worker with no model or a refused key stops at the first task, and blames none', async () => {
  const cwd = boardOf('ALPHA', 'BETA');
  assert.equal((await acuvo(as('ann'), { cwd })).code, 2);
  const refuse = (_, res) => void res.writeHead(401).end('{}');
  const { code, requests } = await scripted({}, [refuse], { cwd, args: as('ann'), task: '' });
  assert.deepEqual([code, requests.length, states(cwd)], [1, 1, ['open - 0', 'open - 0']]);
});

test('--budget is the total for a worker, and a spent fleet budget declines with the task left open', async () => {
  const cwd = boardOf('ALPHA 1', 'ALPHA 2', 'ALPHA 3');
  const scripts = { ALPHA: [costs(0.5)] };
  const first = await withTasks(cwd, scripts, [...as('ann'), '--budget', '1']);
  assert.deepEqual([first.code, first.json.costUsd, first.json.stoppedBecause], [1, 1, 'budget']);
  const second = await withTasks(cwd, scripts, [...as('ann'), '--fleet-budget', '1', '--unattended']);
  assert.deepEqual([second.code, states(cwd)], [3, ['done ann 0', 'done ann 0', 'open - 0']]);
});

test('a damaged or newer task is named, and left as it is', async () => {
  const cwd = boardOf('ALPHA');
  const file = join(cwd, '.acuvo/board/1.json');
  for (const [text, said] of [
    ['{"v":1,"ta', /1\.json holds no task/],
    ['{"v":2}', /1\.json is in format 2/],
  ]) {
    writeFileSync(file, text);
    for (const { code, stderr } of [await board(cwd), await withTasks(cwd, {}, as('ann'))])
      assert.deepEqual([code, said.test(stderr), readFileSync(file, 'utf8')], [1, true, text]);
  }
});

test('sixteen processes drain 200 tasks while six are killed: none is lost or finished twice', async () => {
  const cwd = boardOf(...Array.from({ length: 200 }, (_, at) => `JOB-${at + 1}`));
  const workers = new Map();
  const askedBy = new Map();
  const killed = new Set();
  const allClaiming = gate();
  let requestCount = 0;
  const server = await modelServer([
    async ({ model, messages }) => {
      const id = Number(/JOB-(\d+)/.exec(messages.find(({ role }) => role === 'user').content)[1]);
      askedBy.set(id, [...(askedBy.get(id) ?? []), model]);
      // The first replies wait until all sixteen hold a claim.
      requestCount++;
      if (requestCount === 16) allClaiming.open();
      await allClaiming.step();
      if (id < 20 * (killed.size + 1) || killed.size === 6 || killed.has(model)) return 'Done.';
      killed.add(model);
      const kill = () => workers.get(model).child.kill('SIGKILL');
      // Half die waiting for the reply, and half around the moment of finishing.
      if (killed.size % 2) {
        kill();
        return undefined;
      }
      setTimeout(kill, killed.size);
      return 'Done.';
    },
  ]);
  for (let number = 1; number <= 16; number++) {
    const name = `worker-${number}`;
    workers.set(name, start([...as(name), '--base-url', server.url, '--model', name, '--no-run'], { cwd }));
  }
  const ends = await Promise.all([...workers.values()].map(({ done }) => done));
  server.close();
  assert.deepEqual(ends.map(({ code, signal }) => signal ?? code).sort(), [
    ...Array(10).fill(0),
    ...Array(6).fill('SIGKILL'),
  ]);
  assert.doesNotMatch(ends.map(({ stderr }) => stderr).join(''), /Warning/);

  const { tasks } = (await board(cwd)).json;
  assert.equal(tasks.filter(({ state }) => state === 'done').length, 200);
  const finishes = readAudit(createPaths(cwd)).value.lines.filter(({ exitCode }) => exitCode === 0);
  for (const { id, task, holder, failures } of tasks) {
    const [last, ...earlier] = askedBy.get(id).toReversed();
    // A reply that a killed worker had saved is not asked for again by the next.
    assert.ok(holder === last || killed.has(last), task);
    assert.ok(earlier.length <= failures && earlier.every((name) => killed.has(name)), `${task}: ${earlier}`);
    const finishers = finishes.filter((line) => line.task === task).map(({ model }) => model);
    // A kill can fall between the board's mark and the audit line.
    assert.deepEqual(finishers, finishers.length === 0 && killed.has(holder) ? [] : [holder], task);
  }
  assert.ok(tasks.reduce((sum, { failures }) => sum + failures, 0) >= 3);
});
