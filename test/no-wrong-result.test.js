/** Accidents of ordinary use that must not end in exit 0. */
import assert from 'node:assert/strict';
import { readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { pickSession } from '../lib/session-find.ts';
import { acuvo, scripted } from './support/acuvo.js';
import * as auto from './support/auto.js';
import { costs, modelByTask } from './support/fleet.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { edit, read, run, write } from './support/projects.js';

const check = run('node calc.test.js');
const kindsOf = ({ json }) => json.verification.reasons.map(({ kind }) => kind);

/** A step in whose time somebody else saves `files`. */
const meanwhile = (cwd, files, step) => () => {
  writeFiles(cwd, files);
  return step;
};

test('a pass does not outlive what somebody else does to the tree', async () => {
  const fix = write('add.js', auto.green['add.js']);
  for (const [files, next] of [
    [{ 'add.js': auto.oneFault['add.js'] }, 'Done.'],
    [{ 'neg.js': 'export const neg = (a) => a;' }, run('node --version')],
  ]) {
    const cwd = folder(auto.oneFault);
    const result = await scripted({}, [fix, check, meanwhile(cwd, files, next), 'Done.'], { cwd });
    assert.deepEqual([result.code, kindsOf(result)], [1, ['check-failed']]);
  }
  const cwd = folder(auto.oneFault);
  const { json } = await scripted({}, [fix, check, meanwhile(cwd, { 'NOTES.md': 'mine' }, 'Done.')], { cwd });
  assert.deepEqual([json.verdict, json.verification.attempts, json.changes.length], ['verified', 1, 1]);
});

test('a pass does not outlive a change to prose that the code may read', async () => {
  const reads =
    "import fs from 'node:fs';\ntest('greets', () => assert.match(fs.readFileSync('prompt.md', 'utf8'), /Hi/));\n";
  const files = { ...auto.oneFault, 'prompt.md': 'Hi', 'calc.test.js': auto.oneFault['calc.test.js'] + reads };
  assert.equal(
    (await scripted(files, [auto.fixAdd, check, write('prompt.md', 'Bye'), 'Done.'])).json.verdict,
    'failed',
  );
});

test('under --parallel, a task that breaks what an earlier one had proved is exit 1', async () => {
  const cwd = folder({ ...auto.oneFault, ...auto.config({ check: 'node --check add.js' }) });
  const server = await modelByTask({ ALPHA: [auto.fixAdd, check, 'Done.'], BETA: [auto.breakNeg, 'Done.'] });
  const args = ['--json', '--parallel', 'ALPHA', 'BETA', '--concurrency', '1'];
  const { json } = await acuvo(args, { cwd, env: { ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'm' } });
  server.close();
  assert.deepEqual([json.exitCode, json.tasks[0].verdict], [1, 'verified']);
  assert.match(json.error, /task 1: .*"negates"/);
});

test('a fix that goes while its check is running is not verified', async () => {
  const undoes = `import fs from 'node:fs';\nfs.writeFileSync('add.js', ${JSON.stringify(auto.oneFault['add.js'])});\n`;
  const files = { ...auto.oneFault, 'calc.test.js': auto.oneFault['calc.test.js'] + undoes };
  for (const steps of [[auto.fixAdd, check], [auto.fixAdd]])
    assert.equal((await scripted(files, [...steps, 'Done.'])).json.verdict, 'failed');
});

test('work that is carried over without its checkpoint is unproven, and new files need none', async () => {
  const weaken = edit('calc.test.js', 'add(2, 3), 5', 'add(2, 3), -1');
  const first = await scripted(auto.oneFault, [weaken, 'Done.']);
  rmSync(join(first.cwd, '.acuvo/checkpoints'), { recursive: true });
  for (const task of ['', 'go on']) {
    const resumed = await scripted({}, ['Done.'], { cwd: first.cwd, args: ['--continue'], task });
    assert.deepEqual([resumed.code, kindsOf(resumed).includes('evidence-lost')], [4, true]);
  }
  const { cwd } = await scripted(auto.oneFault, [write('new.js', ''), 'Done.'], { args: ['--no-checkpoint'] });
  assert.equal((await scripted({}, [auto.fixAdd, 'Done.'], { cwd, args: ['--continue'] })).json.verdict, 'verified');
});

test(
  'a sparse checkout is no deletion, and neither it nor a partial clone hides a change',
  needs('git --version'),
  async () => {
    const cwd = folder({ 'src/a.js': '0', 'other/b.js': '1' });
    const verify = (base) => acuvo(['verify', '--json', '--base', base], { cwd });
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'one']]) git(cwd, ...args);
    writeFiles(cwd, { 'other/b.js': '2' });
    git(cwd, 'commit', '-am', 'two');
    const partial = folder();
    git(cwd, 'config', 'uploadpack.allowFilter', 'true');
    git(partial, 'clone', '--filter=blob:none', `file://${cwd}`, '.');
    assert.match((await acuvo(['verify', '--base', 'HEAD~'], { cwd: partial })).stderr, /not in this clone/);
    git(cwd, 'sparse-checkout', 'set', 'src');
    assert.equal((await verify('HEAD')).code, 3);
    assert.match((await verify('HEAD~')).json.error, /"other\/b\.js", which this sparse checkout leaves out/);
    git(cwd, 'sparse-checkout', 'disable');
    git(cwd, 'update-index', '--skip-worktree', 'other/b.js');
    rmSync(join(cwd, 'other/b.js'));
    assert.equal((await verify('HEAD')).json.changes[0].kind, 'deleted');
  },
);

test('a result that cannot be written is exit 1, also in the report', needs('test -c /dev/full'), async () => {
  const cwd = folder();
  const wrap = ['sh', '-c', '"$@" >/dev/full', 'sh'];
  const { code, stderr } = await scripted({}, ['Hello.'], { cwd, wrap, args: ['--report', 'r.json'] });
  assert.deepEqual([code, JSON.parse(readFileSync(join(cwd, 'r.json'))).exitCode], [1, 1]);
  assert.match(stderr, /The result could not be written: ENOSPC/);
});

test('--fleet-budget stops when spend cannot be recorded, and counts a dry run', async () => {
  const args = ['--budget', '9', '--fleet-budget', '1'];
  const blocked = await scripted({ '.acuvo/running': '' }, ['Done.'], { args });
  assert.deepEqual([blocked.code, blocked.requests.length], [1, 0]);
  const cwd = folder();
  const breakRecords = () => {
    rmSync(join(cwd, '.acuvo/running'), { recursive: true });
    writeFiles(cwd, { '.acuvo/running': '' });
    return costs(0.1, call('list_dir'));
  };
  const midway = await scripted({}, [breakRecords, 'Done.'], { cwd, args });
  assert.deepEqual([midway.code, midway.requests.length], [1, 1]);
  assert.match(midway.json.error, /--fleet-budget cannot be kept/);
  const dry = await scripted({}, [costs(2)], { args: [...args, '--dry-run'] });
  assert.equal((await scripted({}, ['Done.'], { cwd: dry.cwd, args })).requests.length, 0);
});

test('text that is not UTF-8 is named as such, wherever it comes from', async () => {
  const latin = Buffer.from('Café Müller', 'latin1');
  const piped = await scripted({}, ['Done.'], { task: '-', stdin: latin });
  assert.deepEqual([piped.code, piped.json.error], [64, 'The task on stdin is not UTF-8 text. Save it as UTF-8.']);
  const files = { 'AGENTS.md': latin, '.acuvo/steer.txt': latin, 'a.txt': latin };
  const { stderr, results } = await scripted(files, [read('a.txt'), 'Done.']);
  assert.match(
    stderr,
    /AGENTS\.md was not read: it is not UTF-8.*Steering was not applied, because the file is not UTF-8/s,
  );
  assert.match(results[0], /marks bytes that are not UTF-8/);
});

test('the latest session is the one whose last run began last, whichever file was touched since', () => {
  const runs = (...ids) => ids.map((id) => `{"v":1,"type":"run","id":"${id}"}\n`).join('');
  const root = folder({
    '20200101-000000-aaaa.jsonl': runs('20200101-000000-aaaa', '20200301-000000-cccc'),
    '20200201-000000-bbbb.jsonl': runs('20200201-000000-bbbb'),
  });
  const files = ['20200101-000000-aaaa.jsonl', '20200201-000000-bbbb.jsonl'].map((name) => join(root, name));
  utimesSync(files[0], new Date('2020-03-02'), new Date('2020-03-02'));
  assert.deepEqual(pickSession(files).value, { file: files[0], run: '20200101-000000-aaaa' });
  assert.deepEqual(pickSession(files, 'cccc').value, { file: files[0], run: '20200301-000000-cccc' });
});
