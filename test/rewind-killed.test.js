import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { acuvo, start, treeOf, until } from './support/acuvo.js';
import { ranCommand, rewind, startRun } from './support/checkpoints.js';
import { folder, writeFiles } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { run } from './support/projects.js';

const tree = (root) => treeOf(root, ['.acuvo']);

/** Kills the process just before its nth call that changes the disk. */
const KILLER = `const fs = require('fs');
let left = Number(process.env.KILL_AT);
for (const name of ['rename', 'unlink', 'rmdir', 'mkdir', 'chmod', 'symlink', 'fsync']) {
  const real = fs[name + 'Sync'];
  fs[name + 'Sync'] = (...args) => (--left ? real(...args) : process.kill(process.pid, 'SIGKILL'));
}
require('module').syncBuiltinESMExports();`;

test('a rewind that is killed at any step can be run again', async () => {
  const NODE_OPTIONS = `--require ${join(folder({ 'kill.cjs': KILLER }), 'kill.cjs')}`;
  for (let step = 1; ; step++) {
    const cwd = folder({ a: 'a', 'd/b': 'b' });
    const before = tree(cwd);
    const { id } = await ranCommand(cwd, 'rm -r a d; mkdir a; touch a/c; ln -s a d');
    const { signal } = await acuvo(['rewind', id], { cwd, env: { NODE_OPTIONS, KILL_AT: String(step) } });
    assert.deepEqual((await rewind(cwd, id)).skips, {}, `step ${step}`);
    assert.deepEqual(tree(cwd), before, `step ${step}`);
    if (!signal) return assert.ok(step > 10);
  }
});

test("a command cut off by SIGKILL is settled by the next run, and the user's later work is left alone", async () => {
  const script = `const fs = require('fs');
for (const name of ['a', 'shared', 'made']) fs.writeFileSync(name, 'new');
setTimeout(() => fs.rmSync('gone'), 100);
setTimeout(() => {}, 10000);`;
  const cwd = folder({ 'work.js': script, a: 'old', shared: 'old', gone: 'old' });
  const before = treeOf(cwd, ['shared']);
  const server = await modelServer([run('node work.js'), 'Done.']);
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', 'work'], { cwd });
  await until(() => !existsSync(join(cwd, 'gone')));
  child.kill('SIGKILL');
  await done;
  server.close();
  await sleep(600);
  writeFiles(cwd, { shared: 'mine', notes: 'mine' });
  const next = startRun(cwd);
  await next.write('a', 'newer');
  next.close();
  const { skips } = await rewind(cwd, (await rewind(cwd)).checkpoints[1].id);
  assert.deepEqual(skips, { shared: 'changed' });
  assert.deepEqual(treeOf(cwd, ['.acuvo', 'shared', 'notes']), before);
  for (const name of ['shared', 'notes']) assert.equal(readFileSync(join(cwd, name), 'utf8'), 'mine');
});
