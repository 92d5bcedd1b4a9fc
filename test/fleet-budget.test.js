import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { costs, paused } from './support/fleet.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';

const look = (cost, pattern = '*') => costs(cost, call('find_files', { pattern }));
const capped = (cwd, args, steps = ['Done.']) => scripted({}, steps, { cwd, args: ['--budget', '9', ...args] });

test('finished, live and killed runs all count, and a run that cannot start asks the model nothing', async () => {
  const cwd = folder();
  await capped(cwd, [], [costs(0.25)]);
  await (await paused(cwd, [look(0.25)], ['--budget', '9'])).kill();
  const live = await paused(cwd, [look(0.5)], ['--budget', '9']);
  for (const [args, wanted] of [
    [[], 1],
    [['--unattended'], 3],
  ]) {
    const { code, requests, stderr } = await capped(cwd, ['--fleet-budget', '1', ...args]);
    assert.deepEqual([code, requests.length], [wanted, 0]);
    assert.match(stderr, /spent \$1(\.00)? of \$1(\.00)? today/);
  }
  assert.equal((await capped(cwd, ['--fleet-budget', '2'])).code, 0);
  await live.finish();
});

test("another terminal's spending stops a run midway, which exits 1 also when unattended", async () => {
  const cwd = folder();
  const first = await paused(cwd, [], ['--budget', '9', '--fleet-budget', '1', '--unattended']);
  await capped(cwd, [], [costs(1)]);
  const { code, json } = await first.finish(look(0.01));
  assert.deepEqual([code, json.stoppedBecause, first.requests.length], [1, 'budget', 1]);
});

test('a run counts its own spending once, and stops before the round that would cross', async () => {
  const steps = Array.from({ length: 9 }, (_, at) => look(0.2, `${at}`));
  for (const args of [[], ['--dry-run']]) {
    const { json } = await capped(folder(), ['--fleet-budget', '1.1', ...args], steps);
    assert.deepEqual([json.stoppedBecause, json.costUsd], ['budget', 1]);
  }
});

test('--budget-window widens the period, and needs --fleet-budget', async () => {
  const at = new Date(Date.now() - 3 * 86_400_000).toISOString();
  const line = { v: 1, id: 'old', at, checks: [], spend: [{ model: 'scripted', usd: 5 }] };
  const cwd = folder({ [`.acuvo/audit/${at.slice(0, 10)}.jsonl`]: `${JSON.stringify(line)}\n` });
  for (const [args, wanted] of [
    [['--fleet-budget', '1'], 0],
    [['--fleet-budget', '1', '--budget-window', '2d'], 0],
    [['--fleet-budget', '1', '--budget-window', '7d'], 1],
    [['--fleet-budget', '1', '--budget-window', 'soon'], 64],
    [['--budget-window', '7d'], 64],
    [['--fleet-budget', '1', '--no-audit'], 64],
  ])
    assert.equal((await capped(cwd, args)).code, wanted, args.join(' '));
});

test('a record of spending that cannot be read is not taken for none', async () => {
  const { code, requests, stderr } = await capped(folder({ '.acuvo/audit': 'a file' }), ['--fleet-budget', '1']);
  assert.deepEqual([code, requests.length], [1, 0]);
  assert.match(stderr, /--fleet-budget cannot be kept/);
});
