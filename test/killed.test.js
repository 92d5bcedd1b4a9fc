import assert from 'node:assert/strict';
import { chmodSync, cpSync, symlinkSync, watch } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { acuvo, scripted, start, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git } from './support/programs.js';
import { edit, run, write } from './support/projects.js';
import { assertValidHistory } from './support/requests.js';

const CHURN = `const fs = require('fs');
const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 4);
const steps = [
  () => fs.appendFileSync('keep/b.txt', 'more'),
  () => fs.rmSync('old', { recursive: true }),
  () => fs.mkdirSync('made/deep', { recursive: true }),
  () => fs.writeFileSync('made/deep/x.bin', Buffer.alloc(99999, 1)),
  () => fs.chmodSync('tool.sh', 0o600),
  () => fs.unlinkSync('link'),
  () => fs.symlinkSync('made', 'link'),
];
for (const step of steps) { step(); pause(); }
`;
const PATCH =
  '*** Begin Patch\n*** Add File: p/q/r.txt\n+r\n*** Delete File: c.txt\n*** Update File: a.txt\n@@\n-two\n+2\n*** End Patch';
const together = (...steps) => ({ calls: steps.flatMap((step) => step.calls) });
const STEPS = [
  together(edit('a.txt', 'one', '1'), write('new/file.txt', 'new\n'), call('delete_file', { path: 'gone.txt' })),
  together(run('node churn.js'), call('move_file', { from: 'keep/b.txt', to: 'moved/b.txt' })),
  together(call('apply_patch', { patch: PATCH }), write('tool.sh', 'changed\n')),
  () => undefined,
];

function project() {
  const cwd = folder({
    'a.txt': 'one\r\ntwo\r\n',
    'c.txt': 'c',
    'gone.txt': 'g',
    'keep/b.txt': 'b',
    'old/o.txt': 'o',
    'tool.sh': 'x',
    'churn.js': CHURN,
  });
  chmodSync(join(cwd, 'tool.sh'), 0o755);
  symlinkSync('a.txt', join(cwd, 'link'));
  return cwd;
}

const committed = project();
git(committed, 'init', '--template=');
git(committed, 'add', '.');
git(committed, 'commit', '-m', 'start');

function projectInGit() {
  const cwd = project();
  cpSync(join(committed, '.git'), join(cwd, '.git'), { recursive: true });
  return cwd;
}

/** Kills the run once `ticks` things have happened: a line of its event stream, or a change in its folder. */
async function killedRun(cwd, ticks) {
  const server = await modelServer(STEPS);
  const { child, done } = start(['--events', '--base-url', server.url, '--model', 'scripted', 'task'], { cwd });
  let seen = 0;
  let stream = '';
  const tick = (count) => {
    seen += stream.includes('"type":"round"') ? count : 0;
    if (seen >= ticks || stream.includes('"number":4')) child.kill('SIGKILL');
  };
  const watcher = watch(cwd, () => tick(1));
  child.stdout.on('data', (text) => {
    stream += text;
    tick(text.split('\n').length - 1);
  });
  assert.equal((await done).signal, 'SIGKILL');
  watcher.close();
  server.close();
  return JSON.parse(stream.split('\n')[0]).id;
}

test('killed at any point, a run resumes with a valid request and rewinds to a byte-identical tree', async () => {
  const points = fc.sample(fc.tuple(fc.integer({ min: 1, max: 85 }), fc.boolean(), fc.boolean()), {
    seed: 3,
    numRuns: Number(process.env.ACUVO_TEST_KILLS ?? 24),
    unbiased: true,
  });
  const states = new Set();
  async function tryPoint([ticks, inGit, resumeFirst]) {
    const cwd = inGit ? projectInGit() : project();
    const before = treeOf(cwd, ['.acuvo']);
    const id = await killedRun(cwd, ticks);
    states.add(Object.entries(treeOf(cwd, ['.acuvo', '.git'])).join());
    const resume = async () => {
      const { requests, stderr } = await scripted({}, ['Done.'], { cwd, task: '', args: ['--continue', '--no-run'] });
      assert.equal(requests.length, 1, stderr);
      assertValidHistory(requests[0].body.messages);
    };
    if (resumeFirst) await resume();
    const { stdout, stderr } = await acuvo(['rewind', id], { cwd });
    assert.deepEqual(treeOf(cwd, ['.acuvo']), before, `killed after ${ticks}: ${stdout}${stderr}`);
    if (!resumeFirst) await resume();
  }
  // Much of a run is waiting, so a few go side by side, each taking the next point.
  const queue = points.values();
  async function drainQueue() {
    for (const point of queue) await tryPoint(point);
  }
  await Promise.all([drainQueue(), drainQueue(), drainQueue()]);
  assert.ok(states.size >= 6, `the kills left only ${states.size} different trees`);
});

test('what a command changes in an ignored folder is named, and a rewind marks what it saw change during a command', async () => {
  const script =
    'const fs = require("fs"); for (const path of ["data/db.sqlite", "dist/a.js", "made.txt"]) fs.writeFileSync(path, "")';
  const files = { '.gitignore': 'data/\ndist/\n', 'data/db.sqlite': 'rows', 'dist/a.js': 'built', 'job.js': script };
  const { cwd, stderr } = await scripted(files, [write('own.txt', 'x'), run('node job.js'), 'Done.']);
  assert.match(stderr, /Rewind cannot bring back data\/db\.sqlite: /);
  const { stdout } = await acuvo(['rewind', 'last', '--dry-run'], { cwd });
  assert.match(stdout, /would delete made\.txt {2}\(changed while a command ran\)\n {2}would delete own\.txt\n/);
});
