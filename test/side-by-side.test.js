import assert from 'node:assert/strict';
import test from 'node:test';
import { poolShare } from '../lib/budget-pool.ts';
import { Race } from '../lib/mode-best-of-race.ts';
import { openScope } from '../lib/sys-scope.ts';
import { scripted, start, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { read } from './support/projects.js';
import { sum } from './support/sum.js';

const taskOf = ({ messages }) => messages[1].content;
const delegating = (...errands) => ({ calls: errands.flatMap((errand) => call('delegate', errand).calls) });
const errands = (...tasks) => delegating(...tasks.map((task) => ({ task })));
const costing = (cost, step) => ({ ...step, usage: { prompt_tokens: 1, completion_tokens: 1, cost } });

test('the lowest number that verifies wins, whichever ends first, and later ones are called off', async () => {
  const race = new Race(new AbortController().signal);
  const [first, second, third] = [1, 2, 3].map((number) => race.enter(number));
  second.finish(true);
  assert.deepEqual([first.signal.aborted, third.signal.aborted, race.enter(4)], [false, true, undefined]);
  const secondWins = race.isWonBy(2);
  third.finish(false);
  first.finish(true);
  assert.deepEqual([await secondWins, await race.isWonBy(1)], [false, true]);
});

test('a call waits while the money that it needs is set aside for another', async () => {
  const scope = openScope();
  const [one, other] = [1, 2].map(() => poolShare(scope, () => 1, 2));
  await one.reserve(() => 0.7);
  const waiting = other.reserve(() => 0.4);
  await new Promise(setImmediate);
  assert.deepEqual([one.reserved(), other.reserved()], [0.7, undefined]);
  one.release();
  await waiting;
  assert.equal(other.reserved(), 0.5);
});

test('two attempts are under way by default, each line says whose it is, and the third is never paid for', async () => {
  let begun = 0;
  async function attempt({ messages }) {
    if (messages.some(({ role }) => role === 'tool')) return 'Done.';
    begun++;
    await until(() => begun === 2);
    return sum.fix;
  }
  const { json, stderr } = await scripted(sum.files, [attempt], { args: ['--best-of', '3'] });
  assert.deepEqual([json.verdict, json.bestOf.winner, json.bestOf.attempts.length, begun], ['verified', 1, 2, 2]);
  assert.match(stderr, /\[1\] edit sum\.js/);
});

test('attempts and helpers that work at once stay within the one budget', async () => {
  const endless = ({ messages }) => costing(0.01, read(`missing-${messages.length}`));
  const args = ['--budget', '0.075'];
  const attempts = await scripted(sum.files, [endless], { args: [...args, '--best-of', '4', '--concurrency', '4'] });
  assert.deepEqual([attempts.json.stoppedBecause, attempts.json.costUsd], ['budget', 0.07]);
  const helperOrParent = (body) => (taskOf(body) === 'do the task' ? costing(0.01, { text: 'Done.' }) : endless(body));
  const helpers = await scripted({}, [costing(0.01, errands('a', 'b', 'c', 'd')), helperOrParent], { args });
  assert.deepEqual([helpers.code, helpers.json.costUsd], [0, 0.07]);
});

test('four readers work at once, and their answers keep the order of the calls', async () => {
  const open = new Set();
  let answered = 0;
  let most = 0;
  async function helper(body) {
    const task = taskOf(body);
    if (task === 'do the task') return 'Done.';
    most = Math.max(most, open.add(task).size);
    await until(() => most >= 4 && (task !== 'a' || answered === 5));
    open.delete(task);
    answered++;
    return `about ${task}`;
  }
  const { results } = await scripted({}, [errands(...'abcdef'), helper]);
  assert.deepEqual([most, results], [4, [...'abcdef'].map((task) => `about ${task}`)]);
});

test('a helper that may write or run works alone, in its turn', async () => {
  const calls = delegating(
    { task: 'a' },
    { task: 'b', role: 'implementer' },
    { task: 'c', role: 'tester' },
    { task: 'd' },
  );
  const { stdout } = await scripted({}, [calls, 'Done.'], { args: ['--events'] });
  assert.equal(stdout.match(/(?<="type":"tool-)\w+/g).join(' '), 'start result '.repeat(4).trim());
});

test('an interrupt ends every helper, and starts none that was waiting', async (t) => {
  const server = await modelServer([errands(...'abcdef'), () => undefined]);
  t.after(server.close);
  const { child, done } = start(['--base-url', server.url, '--model', 'm', 'look'], { cwd: folder(), stdin: '' });
  await until(() => server.requests.length === 5);
  child.kill('SIGINT');
  assert.deepEqual([(await done).code, server.requests.length], [130, 5]);
});
