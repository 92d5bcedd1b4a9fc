import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { periodStart } from '../lib/audit-spend.ts';
import { redact } from '../lib/core-redact.ts';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { run, write } from './support/projects.js';

const costs = (cost, step = { text: 'Done.' }) => ({
  ...step,
  usage: { prompt_tokens: 10, completion_tokens: 1, cost },
});
const logFiles = (cwd) => readdirSync(join(cwd, '.acuvo/audit')).map((name) => join(cwd, '.acuvo/audit', name));
const logOf = (cwd) =>
  logFiles(cwd)
    .map((path) => readFileSync(path, 'utf8'))
    .join('');
const spend = (cwd, ...args) => acuvo(['spend', '--json', ...args], { cwd });

test('a run leaves one line, with no contents, output, prose or keys', async () => {
  const steps = [
    costs(0.001, write('say.js', 'console.log("CANARY-file")')),
    run('node say.js'),
    { text: 'CANARY-prose', ...call('report_blocked', { reason: 'CANARY-why' }) },
  ];
  const { cwd, json } = await scripted({ '.env': 'DB_PASS=CANARY-env-value' }, steps, {
    task: 'use CANARY-env-value and ghp_CANARY0123456789abcdef',
  });
  assert.doesNotMatch(logOf(cwd), /CANARY/);
  const { id, task, model, verdict, costUsd, changes, checks } = JSON.parse(logOf(cwd));
  assert.deepEqual(
    [id, task, model, verdict, costUsd],
    [json.id, 'use [redacted] and [redacted]', 'scripted', 'failed', 0.001],
  );
  assert.deepEqual([changes[0].path, checks[0].command], ['say.js', 'node say.js']);
});

test('keys are recognised by shape, and ordinary words are left', () => {
  const hidden = ['sk-ant-api03-abcdefghijklmnop', 'AKIAABCDEFGHIJKLMNOP', `xxi_live_${'a1'.repeat(32)}`];
  for (const key of hidden) assert.equal(redact(`a ${key} b`, []), 'a [redacted] b');
  assert.equal(
    redact('postgres://me:hunter2@db API_KEY=abcdefgh1', []),
    'postgres://me:[redacted]@db API_KEY=[redacted]',
  );
  const plain = 'fix the task-runner-integration and npm_config_registry; the key is missing';
  assert.equal(redact(plain, []), plain);
});

test('the three opt-outs together leave no .acuvo folder', async () => {
  const { cwd } = await scripted({}, [write('a.txt', 'a'), 'Done.'], {
    args: ['--no-audit', '--no-session', '--no-checkpoint'],
  });
  assert.equal(existsSync(join(cwd, '.acuvo')), false);
});

test('many writers, and a torn line, lose nothing', async () => {
  const { cwd } = await scripted({}, [costs(0.0001)]);
  appendFileSync(logFiles(cwd)[0], '{"v":1,"id":"torn');
  await Promise.all(Array.from({ length: 8 }, () => scripted({}, [costs(0.0001)], { cwd })));
  const { json, stderr } = await spend(cwd);
  assert.deepEqual([json.total.runs, json.total.usd], [9, 0.0009]);
  assert.match(stderr, /scripted +\$0\.0009 +9 runs/);
  assert.match(stderr, /1 line that this version cannot read/);
});

test("a killed run's spend counts once, before and after the next run files it", async () => {
  const cwd = folder();
  const server = await modelServer([costs(0.0123, write('a.txt', 'a')), () => undefined]);
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', '--no-session', 'task'], { cwd });
  await until(() => server.requests.length === 2);
  child.kill('SIGKILL');
  await done;
  server.close();
  assert.equal((await spend(cwd)).json.total.usd, 0.0123);
  await scripted({}, [costs(0.001)], { cwd });
  const { total, unfinishedRuns } = (await spend(cwd)).json;
  assert.deepEqual([total.usd, total.runs, unfinishedRuns], [0.0133, 2, 1]);
  assert.match(logOf(cwd), /"stoppedBecause":"killed"/);
  assert.deepEqual(readdirSync(join(cwd, '.acuvo/running')), []);
});

test('spend goes by day and by model, keeps an unknown cost apart, and says how far back it reaches', async () => {
  const line = (day, model, usd, unknownCalls) =>
    `${JSON.stringify({ v: 1, id: day + model, at: `${day}T10:00:00.000Z`, exitCode: 0, checks: [], spend: [{ model, usd, estimated: false, unknownCalls }] })}\r\n`;
  const cwd = folder({
    '.acuvo/audit/2020-01-01.jsonl': line('2020-01-01', 'a', 0.5, 0),
    '.acuvo/audit/2020-01-05.jsonl': line('2020-01-05', 'a', 0.25, 0) + line('2020-01-05', 'b', 0, 2),
  });
  const { json, stderr } = await spend(cwd, '--since', '2020-01-02');
  assert.deepEqual(json.byDay, [{ day: '2020-01-05', usd: 0.25, estimatedUsd: 0, runs: 2, unknownRuns: 1 }]);
  assert.match(stderr, /\n {2}b +unknown +1 run/);
  assert.match(stderr, /reaches back to 2020-01-01/);
  assert.equal((await spend(cwd, '--since', '7d')).json.total.runs, 0);
  assert.equal((await spend(cwd, '--since', 'lately')).code, 64);
});

test('periods', () => {
  const now = new Date('2026-03-15T12:00:00Z');
  const starts = {
    '24h': '2026-03-14T12',
    '7d': '2026-03-08T12',
    '2W': '2026-03-01T12',
    '2026-03-15': '2026-03-15T00',
  };
  for (const [typed, hour] of Object.entries(starts))
    assert.equal(periodStart(typed, now).toISOString().slice(0, 13), hour);
  for (const typed of ['7', '0d', '-1d', '1m', '2026-02-30', '01/02/2026', '2027-01-01', '2026'])
    assert.equal(periodStart(typed, now), undefined, typed);
});

test('a task that merely starts with a subcommand is a task', async () => {
  assert.equal((await scripted({}, ['Hi.'], { task: 'spend less memory' })).json.task, 'spend less memory');
  assert.equal(
    (await scripted({}, ['Hi.'], { task: 'memory', args: ['spend', 'less'] })).json.task,
    'spend less memory',
  );
});
