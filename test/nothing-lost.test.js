/** Whatever is replaced or removed can be had back, and a file keeps what it has besides its text. */
import assert from 'node:assert/strict';
import { chmodSync, chownSync, linkSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { lease } from '../lib/lease-paths.ts';
import { replaceFile } from '../lib/sys-replace.ts';
import { openScope } from '../lib/sys-scope.ts';
import { setAside } from '../lib/workspace-aside.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { scripted } from './support/acuvo.js';
import * as auto from './support/auto.js';
import { ranCommand, rewind, sh, startRun } from './support/checkpoints.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { run, write } from './support/projects.js';

const text = (root, path) => readFileSync(join(root, path), 'utf8');
const whereKept = (said) => /\.acuvo\/undone\/[\w-]+\//.exec(said)[0];
const AS_ROOT = { skip: process.getuid() !== 0 && 'only root can give files to others' };
const pause = () => new Promise((resolve) => setTimeout(resolve, 3));

test('what is taken back in readOnlyPaths is kept where the message says', async () => {
  const files = {
    '.acuvo/config.json': { readOnlyPaths: ['spec'] },
    'spec/a.md': 'old',
    'save.cjs': "for (const name of ['a', 'b']) require('fs').writeFileSync('spec/' + name + '.md', 'mine');",
  };
  const { read, results } = await scripted(files, [run('node save.cjs'), 'Done.'], { args: ['--sandbox', 'off'] });
  const kept = whereKept(results[0]);
  assert.deepEqual([read('spec/a.md'), read(`${kept}spec/a.md`), read(`${kept}spec/b.md`)], ['old', 'mine', 'mine']);
});

test('a batch that --auto rewinds is kept, with what was saved while its check ran', async () => {
  const saves = "import fs from 'node:fs';\nif (neg(1) === 1) fs.writeFileSync('notes.md', 'mine');\n";
  const files = { ...auto.green, 'notes.md': 'old', 'calc.test.js': auto.green['calc.test.js'] + saves };
  const project = { ...files, ...auto.config({ auto: { maxIterations: 1 } }) };
  const { json, read, stderr } = await auto.auto(project, [auto.together(auto.plan('x'), auto.breakNeg), 'Done.']);
  const { outcome, keptIn } = json.auto.batches[0];
  assert.deepEqual([outcome, read('notes.md'), read(`${keptIn}notes.md`)], ['rewound', 'old', 'mine']);
  assert.match(stderr, /Taking back "neg\.js", "notes\.md"/);
});

test('a fact that is replaced or forgotten is kept, and so is steering that could not be applied', async () => {
  const files = {
    '.acuvo/memory/a.md': 'First.',
    '.acuvo/memory/b.md': 'Second.',
    '.acuvo/steer.txt': 'x'.repeat(30_000),
  };
  const steps = [call('remember', { name: 'a', fact: 'New.', why: 'asked' }), call('forget', { name: 'b' }), 'Done.'];
  const { read, results, stderr, cwd } = await scripted(files, steps);
  assert.equal(read(`${whereKept(results[0])}.acuvo/memory/a.md`), 'First.');
  assert.equal(read(`${whereKept(results[1])}.acuvo/memory/b.md`), 'Second.');
  const steering = join(cwd, whereKept(stderr), '.acuvo');
  assert.equal(text(steering, readdirSync(steering)[0]).length, 30_000);
});

test('what was saved between a tool and a command that overwrote it is kept', async () => {
  const root = folder({ a: 'old' });
  const agent = startRun(root);
  await agent.write('a', 'tool');
  writeFiles(root, { a: 'mine' });
  await agent.sh('printf command > a');
  agent.close();
  assert.equal(text(root, `${whereKept(agent.notices()[0])}a`), 'mine');
});

test('--report keeps what a file held, unless that was a report', async () => {
  const cwd = folder({ 'r.json': '{"mine": 1}' });
  const report = () => scripted({}, ['Hello.'], { cwd, args: ['--report', 'r.json'] });
  assert.equal(text(cwd, `${whereKept((await report()).stderr)}r.json`), '{"mine": 1}');
  assert.doesNotMatch((await report()).stderr, /undone/);
});

test('copies that were set aside are pruned by age, not by number, and the newest stays', () => {
  const root = folder({ a: 'a', '.acuvo/undone/ancient/a': 'a' });
  const kept = () => readdirSync(join(root, '.acuvo/undone'));
  utimesSync(join(root, '.acuvo/undone/ancient'), 1, 1);
  const first = setAside(createPaths(root), ['a']).value;
  assert.deepEqual(kept(), [first.split('/')[2]]);
  for (let count = 0; count < 105; count++) writeFiles(root, { [`.acuvo/undone/n${count}/a`]: 'a' });
  const last = setAside(createPaths(root), ['a']).value;
  assert.deepEqual([kept().filter((name) => name !== '.pruned').length, text(root, `${last}a`)], [107, 'a']);
});

test('`rewind last` finishes a rewind that was cut short, and undoes one that was whole', async () => {
  const root = folder({ a: 'old', b: 'old' });
  await ranCommand(root, 'printf new > a; printf new > b');
  const { undo } = await rewind(root, 'last');
  // As a kill leaves it: the intent with no answer, one file done, and the mark of a dead process.
  const journal = `.acuvo/checkpoints/${undo}/journal.jsonl`;
  const unanswered = text(root, journal).replace(/.*\n$/, '');
  writeFiles(root, { b: 'new', [journal]: unanswered, [`.acuvo/checkpoints/${undo}/open`]: 'gone' });
  assert.equal((await rewind(root, 'last')).exitCode, 0);
  assert.equal(text(root, 'a') + text(root, 'b'), 'oldold');
  await rewind(root, 'last');
  assert.equal(text(root, 'b'), 'new');
});

test('a checkpoint that is deleted after the last change is written again', async () => {
  const root = folder({ a: 'old' });
  const agent = startRun(root);
  await agent.write('a', 'new');
  rmSync(join(root, '.acuvo'), { recursive: true });
  agent.close();
  await rewind(root, agent.id);
  assert.equal(text(root, 'a'), 'old');
});

test('runs whose commands overlapped are undone, whichever of them saw how much', async () => {
  const root = folder({ both: 'old', twice: 'old' });
  const outer = startRun(root);
  const inner = startRun(root);
  await outer.recorder.around(async () => {
    sh(root, 'printf half > twice');
    await pause();
    await inner.sh('printf new > both; printf new > twice');
    await pause();
  });
  outer.close();
  inner.close();
  assert.deepEqual((await rewind(root, outer.id)).skips, {});
  assert.equal(text(root, 'both') + text(root, 'twice'), 'oldold');
});

test('a rewind is refused whole while another run holds one of its paths', async () => {
  const root = folder({ a: 'old', 'src/b': 'old' });
  await ranCommand(root, 'printf new > a; printf new > src/b');
  const paths = createPaths(root);
  const scope = openScope();
  const other = startRun(root);
  other.log.add({ type: 'run', id: other.id });
  lease({ paths, scope, fleet: { paths, holder: 'ann' }, keeps: {} }, other.log, ['src']);
  const refused = await rewind(root, 'last', { force: true });
  assert.deepEqual([refused.exitCode, text(root, 'a')], [1, 'new']);
  assert.match(refused.error, /src\/b is leased to "ann"/);
  await scope.close();
  assert.equal((await rewind(root, 'last')).restored.length, 2);
});

test('a rewind names what could not be saved, and each name is one line', async () => {
  const root = folder({ '.gitignore': 'data/\n', 'data/app.db': 'rows' });
  await ranCommand(root, 'rm data/app.db; printf x > "a\nb"');
  const { text: said } = await rewind(root, 'last');
  assert.match(said, /Not brought back.*"data\/app\.db"/);
  assert.match(said, /deleted +a\\nb /);
});

test('an edit and its rewind reach every name of a file, but not a shared store of packages', async () => {
  const root = folder({ a: 'a long old text', 'node_modules/p/index.js': 'old' });
  const elsewhere = folder();
  linkSync(join(root, 'a'), join(elsewhere, 'a'));
  linkSync(join(root, 'node_modules/p/index.js'), join(elsewhere, 'store'));
  const agent = startRun(root);
  await agent.write('a', 'new');
  await agent.write('node_modules/p/index.js', 'new');
  agent.close();
  assert.deepEqual([text(elsewhere, 'a'), text(elsewhere, 'store')], ['new', 'old']);
  await rewind(root, 'last');
  assert.equal(text(elsewhere, 'a'), 'a long old text');
});

test('an edit leaves the very same file in place, and so its attributes and access list', async () => {
  const root = folder({ a: 'a long old text' });
  const { ino } = statSync(join(root, 'a'));
  replaceFile(join(root, 'a'), Buffer.from('new'));
  const now = statSync(join(root, 'a'));
  assert.deepEqual([text(root, 'a'), now.ino, now.nlink, readdirSync(root)], ['new', ino, 1, ['a']]);
});

test('a rewind does not write through a hard link that a command made', async () => {
  const root = folder({ a: 'A', b: 'B' });
  await ranCommand(root, 'ln -f a b');
  await rewind(root, 'last');
  assert.equal(text(root, 'a') + text(root, 'b'), 'AB');
});

test("a run as root leaves the files, folders and records to the folder's owner", AS_ROOT, async () => {
  const cwd = folder({ 'make.cjs': "require('fs').mkdirSync('out'); require('fs').writeFileSync('out/x', '')" });
  sh(cwd, 'chown -R 4321:4321 .');
  const steps = [write('src/deep/new.js', ''), run('node make.cjs'), 'Done.'];
  const { read } = await scripted({}, steps, { cwd, args: ['--sandbox', 'off'] });
  assert.deepEqual([read('out/x'), sh(cwd, 'find . ! -user 4321').toString()], ['', '']);
});

test("someone else's file keeps its owner and its group", AS_ROOT, () => {
  const root = folder({ theirs: 'old', grouped: 'old' });
  for (const path of [root, join(root, '..')]) chmodSync(path, 0o777);
  chownSync(join(root, 'theirs'), 1234, 1234);
  chmodSync(join(root, 'theirs'), 0o666);
  chownSync(join(root, 'grouped'), 4321, 5000);
  process.seteuid(4321);
  try {
    for (const name of ['theirs', 'grouped']) replaceFile(join(root, name), Buffer.from('longer'));
  } finally {
    process.seteuid(0);
  }
  const facts = (name) => [text(root, name), statSync(join(root, name)).uid, statSync(join(root, name)).gid];
  assert.deepEqual([...facts('theirs'), ...facts('grouped')], ['longer', 1234, 1234, 'longer', 4321, 5000]);
});

test("records stay out of git whatever the project's own rules say", needs('git --version'), async () => {
  const cwd = folder({ a: 'old' });
  git(cwd, 'init');
  await scripted({}, [write('a', 'new'), 'Done.'], { cwd });
  writeFiles(cwd, { '.acuvo/.gitignore': '!*\n' });
  await scripted({}, ['Hello.'], { cwd });
  assert.equal(git(cwd, 'ls-files', '--others', '--exclude-standard'), '.acuvo/.gitignore\na\n');
});
