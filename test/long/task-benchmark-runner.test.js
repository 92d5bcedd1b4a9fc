import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { polyglotTasks } from '../../bench/polyglot.js';
import { readOptions } from '../../bench/success/options.js';
import { checkWith } from '../../bench/success/trial.js';
import { tasks } from '../../bench/tasks/index.js';
import { scripted } from '../support/acuvo.js';
import { folder } from '../support/folder.js';
import { modelServer } from '../support/model-server.js';
import { needs } from '../support/programs.js';
import { edit, toolchainEnv, write } from '../support/projects.js';

const RUNNER = fileURLToPath(new URL('../../bench/success.js', import.meta.url));
const pytest = needs('python3 -m pytest --version');
const npm = needs('npm --version');

const runner = (args, env) =>
  new Promise((resolve) => {
    const options = { env: { PATH: process.env.PATH, HOME: folder(), ...toolchainEnv, ...env } };
    execFile(process.execPath, [RUNNER, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });

async function measured(step, args, env) {
  const server = await modelServer([step]);
  const path = join(folder(), 'results.json');
  const run = await runner(['--base-url', server.url, '--model', 'scripted', '--json', path, ...args], env);
  server.close();
  return {
    ...run,
    requests: server.requests,
    agents: existsSync(path) && JSON.parse(readFileSync(path, 'utf8')).agents,
  };
}

const named = (id) => tasks.find((task) => task.id === id);
const reference = (id) => Object.entries(named(id).solution).map(([path, text]) => write(path, text));
const usage = { prompt_tokens: 90, completion_tokens: 10, total_tokens: 100, cost: 0.0001 };

/** A model that knows each task by its prompt, takes that task's steps, and then says that it is done. */
const playing = (scripts) => (body) => {
  const asked = body.messages.find(({ role }) => role === 'user').content;
  const [, steps] = Object.entries(scripts).find(([id]) => asked.includes(named(id).prompt));
  return { ...(steps[body.messages.filter(({ role }) => role === 'assistant').length] ?? { text: 'Done.' }), usage };
};

test('pass rate, cost, rounds and agreement follow from what the hidden checks found', npm, async () => {
  const scripts = {
    'node/numeric-sort': reference('node/numeric-sort'),
    'node/off-by-one-api': [edit('lib/helpers2.js', 's + n - 1', 's + n')],
    'node/wrong-test': reference('node/wrong-test'),
    'node/async-limit': [],
  };
  const args = ['--only', Object.keys(scripts).join()];
  const { code, stdout, agents, requests } = await measured(playing(scripts), args, { BENCH_API_KEY: 'bench-key' });
  const [{ results, totals }] = agents;
  assert.equal(code, 0);
  assert.deepEqual(
    results.map(({ passed, verdict }) => `${passed} ${verdict}`),
    ['true verified', 'false verified', 'true unproven', 'false unchecked'],
  );
  assert.deepEqual(totals.verdicts, { agreed: 1, falsePasses: 1, falseAlarms: 1, unchecked: 1 });
  assert.deepEqual([totals.passed, totals.run, totals.exitCodeAgreed], [2, 4, 1]);
  assert.deepEqual([totals.rounds, totals.tokens], [requests.length, requests.length * 100]);
  assert.equal(totals.costUsd.toFixed(4), (requests.length * usage.cost).toFixed(4));
  assert.match(stdout, /^Model scripted;.*\| acuvo [\d.]+ \| 2 of 4 \(50%\) \|/s);
  assert.equal(requests[0].headers.authorization, 'Bearer bench-key');
  assert.ok(!requests.some(({ raw }) => raw.includes('hidden.mjs')));
});

test('the long refactor is passed in more than 20 rounds', npm, async () => {
  const id = 'node/long-refactor';
  const [result] = (await measured(playing({ [id]: reference(id) }), ['--only', id])).agents[0].results;
  assert.equal(result.passed, true, result.checkOutput);
  assert.ok(result.rounds > 20);
});

test('an agent that runs out of time is marked, and its verdict is not counted', npm, async () => {
  const [{ totals }] = (await measured(() => {}, ['--only', 'numeric-sort', '--time-limit', '1'])).agents;
  assert.deepEqual([totals.run, totals.passed, totals.timedOut, totals.verdicts], [1, 0, 1, null]);
});

test('tasks that the total time cuts off are not marked', npm, async () => {
  const { code, agents } = await measured(() => {}, ['--only', 'numeric-sort,wrong-test', '--total-time', '1']);
  assert.deepEqual([code, ...agents[0].results.map(({ notRun }) => notRun)], [1, 'out of time', 'out of time']);
});

test('a refused key and a missing peer are reported as such, and not as failed tasks', npm, async () => {
  const refuse = (_, res) => void res.writeHead(401).end('{"error":{"message":"bad key"}}');
  const { code, stdout, agents } = await measured(refuse, ['--only', 'numeric-sort', '--agent', 'acuvo,pi']);
  assert.deepEqual([code, agents[0].totals.run, agents[0].totals.notRun], [1, 0, 1]);
  assert.match(stdout, /\| pi \| missing: set BENCH_PEERS/);
});

test('bad flags are refused by name', async () => {
  const server = ['--base-url', 'http://127.0.0.1:1/v1', '--model', 'm'];
  for (const [args, message] of [
    [[], /Name a server and a model/],
    [[...server, '--agent', 'other'], /--agent takes acuvo or pi/],
    [[...server, '--only', 'cobol'], /No task's id holds "cobol"/],
    [[...server, '--time-limit', '0'], /--time-limit takes a whole number/],
    [[...server, '--price', '1'], /--price takes IN,OUT/],
    [['--polyglot', folder()], /has no LANGUAGE\/exercises\/practice folder/],
  ]) {
    assert.throws(() => readOptions(args), message);
  }
  const { code, stderr } = await runner(['--fast']);
  assert.deepEqual([code, stderr.includes('--fast')], [64, true]);
});

const exercise = (path, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${path}/${name}`, content]));
const DOUBLE = {
  '.meta/config.json': { files: { solution: ['double.py'], test: ['double_test.py'], example: ['.meta/example.py'] } },
  '.meta/example.py': 'def double(n):\n    return 2 * n\n',
  '.docs/instructions.md': 'Double a number.\n',
  'double.py': 'def double(n):\n    pass\n',
  'double_test.py': 'from double import double\n\n\ndef test_double():\n    assert double(4) == 8\n',
};

test('a polyglot exercise hides its tests and its answer', pytest, async () => {
  const clone = folder(exercise('python/exercises/practice/double', DOUBLE));
  const [task] = polyglotTasks(clone);
  assert.deepEqual(Object.keys(task.files), ['double.py']);
  assert.match(task.prompt, /double\.py.*Double a number\.$/s);
  assert.equal((await checkWith(task, { 'double.py': 'def double(n):\n    return n\n' })).passed, false);
  const { code, stdout } = await runner(['--polyglot', clone, '--check-tasks']);
  assert.deepEqual([code, stdout.split('\n')[2]], [0, '| python/double | fails | passes |']);
});

test('a polyglot exercise that starts green is not passed by doing nothing', pytest, async () => {
  const green = { ...DOUBLE, 'double.py': 'def double(n):\n    return n + n\n' };
  const [task] = polyglotTasks(folder(exercise('python/exercises/practice/double', green)));
  assert.deepEqual(await checkWith(task, {}), { passed: false, output: 'No change to double.py.' });
  assert.equal((await checkWith(task, task.solution)).passed, true);
});

test('the flags and result fields that the Harbor adapter uses exist', async () => {
  const adapter = readFileSync(new URL('../../bench/harbor/acuvo_agent.py', import.meta.url), 'utf8');
  const args = /flags = "(.*)"\.split/.exec(adapter)[1].split(' ');
  const { code, json } = await scripted({}, ['Done.'], { args });
  assert.equal(code, 0);
  for (const [, field] of adapter.matchAll(/result\["(\w+)"\]/g)) assert.ok(field in json, field);
});

test('polyglot tests that ship turned off are turned on, and a damaged exercise is named', () => {
  const files = {
    '.meta/config.json': { files: { solution: ['a.js'], test: ['a.spec.js'] } },
    'a.js': '',
    'a.spec.js': "xtest('later', () => {});",
  };
  const clone = (more) => folder(exercise('javascript/exercises/practice/a', { ...files, ...more }));
  assert.equal(polyglotTasks(clone())[0].hidden['a.spec.js'], "test('later', () => {});");
  assert.throws(() => polyglotTasks(clone({ '.meta/config.json': '{' })), /a\/\.meta\/config\.json does not list/);
});
