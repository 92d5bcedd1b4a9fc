import assert from 'node:assert/strict';
import { test } from 'node:test';
import { acuvo, scripted } from './support/acuvo.js';
import { call } from './support/model-server.js';

const times = (count, step) => Array.from({ length: count }, (_, at) => step(at));
const stopOf = ({ json, requests }) => [json.stoppedBecause, requests.length];

test('the default is 200 rounds, and the flag goes to 10,000', async () => {
  const files = Object.fromEntries(times(201, (at) => [`f${at}.txt`, 'same\n']));
  const reads = times(201, (at) => call('read_file', { path: `f${at}.txt` }));
  assert.deepEqual(stopOf(await scripted(files, reads, { args: ['--budget', 'none'] })), ['round-cap', 200]);
  assert.equal((await scripted({}, ['Hello.'], { args: ['--max-rounds', '10000'] })).code, 0);
  assert.equal((await acuvo(['--max-rounds', '10001', 'hi'])).code, 64);
});

test('with no budget to stop it, a circle is stopped though its calls differ', async () => {
  const circles = [
    [5, (at) => call('read_file', { path: 'a.txt', description: `look ${at}` })],
    [25, (at) => call('edit_file', { path: 'a.txt', old_string: `missing ${at}`, new_string: 'x' })],
    [26, (at) => call('read_file', { path: 'a.txt', limit: 10 + at })],
    [26, (at) => call('write_file', { path: 'a.txt', content: `try ${at}\n` })],
  ];
  for (const [rounds, step] of circles) {
    const run = await scripted({ 'a.txt': 'one\n' }, times(40, step), { args: ['--budget', 'none'] });
    assert.deepEqual(stopOf(run), ['stuck', rounds]);
    assert.equal(run.notes.filter((note) => note.includes('will be stopped')).length, 1);
  }
});

test('a file that keeps growing is no circle', async () => {
  const writes = times(30, (at) => call('write_file', { path: 'a.txt', content: 'line\n'.repeat(at + 1) }));
  const { read } = await scripted({}, [...writes, 'Done.'], { args: ['--budget', 'none'] });
  assert.equal(read('a.txt'), 'line\n'.repeat(30));
});
