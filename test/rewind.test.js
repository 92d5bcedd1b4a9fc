import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { hashBytes } from '../lib/git-hash.ts';
import { acuvo, treeOf } from './support/acuvo.js';
import { ranCommand, rewind, sh, startRun } from './support/checkpoints.js';
import { folder, writeFiles } from './support/folder.js';

const tree = (root) => treeOf(root, ['.acuvo']);
const text = (root, path) => readFileSync(join(root, path), 'utf8');
const stored = (root, id, name) => join(root, '.acuvo/checkpoints', id, name);

test("only the agent's edit is undone, and the rewind can itself be undone", async () => {
  const root = folder({ a: 'old' });
  const run = startRun(root);
  await run.write('a', 'new');
  await run.write('deep/er/b', 'made');
  run.close();
  writeFiles(root, { 'notes.txt': 'mine' });
  const after = tree(root);
  const preview = await rewind(root, run.id, { 'dry-run': true });
  assert.deepEqual(tree(root), after);
  const done = await rewind(root, run.id);
  assert.deepEqual(done.restored, preview.restored);
  assert.deepEqual(Object.keys(tree(root)), ['a', 'notes.txt']);
  assert.equal(text(root, 'a'), 'old');
  assert.match(done.text, new RegExp(`acuvo rewind ${done.undo}`));
  assert.equal((await rewind(root, run.id)).exitCode, 3);
  assert.equal((await rewind(root, done.undo)).exitCode, 0);
  assert.deepEqual(tree(root), after);
});

test("the agent's own formatter is not taken for the user, even in an ignored folder", async () => {
  const root = folder({ '.gitignore': 'dist/\n', 'dist/a': 'old', b: 'old' });
  const before = tree(root);
  const run = startRun(root);
  for (const path of ['dist/a', 'b']) await run.write(path, 'new');
  await run.sh('echo formatted > dist/a; echo formatted > b');
  run.close();
  await rewind(root, 'last');
  assert.deepEqual(tree(root), before);
});

test('a file that the user changed is skipped by name; --force marks it, and loses nothing', async () => {
  const root = folder({ a: 'old' });
  const run = await ranCommand(root, 'echo new > a');
  writeFiles(root, { a: 'mine' });
  const skipped = await rewind(root, run.id);
  assert.deepEqual([skipped.exitCode, skipped.skips, text(root, 'a')], [3, { a: 'changed' }, 'mine']);
  const forced = await rewind(root, run.id, { force: true });
  assert.match(forced.text, /a {2}FORCED/);
  assert.equal(text(root, 'a'), 'old');
  await rewind(root, 'last');
  assert.equal(text(root, 'a'), 'mine');
});

test("later runs are included, but not over the user's work between two actions or two runs", async () => {
  const root = folder({ a: '0', b: '0', c: '0' });
  const run = startRun(root);
  await run.sh('echo 1 | tee a b c');
  writeFiles(root, { a: 'mine', own: 'mine' });
  await run.sh('echo 2 >> a');
  run.close();
  writeFiles(root, { b: 'mine' });
  await ranCommand(root, 'echo 3 | tee -a b c');
  assert.deepEqual((await rewind(root, run.id.slice(-6))).skips, { a: 'changed', b: 'changed' });
  assert.deepEqual([text(root, 'c'), text(root, 'own')], ['0', 'mine']);
});

test("a created folder that holds the user's file stays, and a folder that the user removed comes back", async () => {
  const root = folder({ 'old/a': 'a' });
  await ranCommand(root, 'mkdir new; echo x > new/x; rm old/a');
  sh(root, 'echo mine > new/mine; rmdir old');
  assert.deepEqual((await rewind(root, 'last')).skips, { 'new/': 'not-empty' });
  assert.deepEqual(Object.keys(tree(root)), ['new/', 'new/mine', 'old/', 'old/a']);
});

for (const [name, damage] of Object.entries({
  missing: (pack) => rmSync(pack),
  truncated: (pack) => truncateSync(pack, 54),
  altered: (pack) => writeFileSync(pack, readFileSync(pack, 'latin1').replace('precious', 'precioux')),
})) {
  test(`a blob that is ${name} is refused by hash, even with --force`, async () => {
    const root = folder({ a: 'precious' });
    const run = await ranCommand(root, 'echo new > a');
    damage(stored(root, run.id, 'blobs.pack'));
    const done = await rewind(root, run.id, { force: true });
    assert.deepEqual([done.exitCode, done.skips, text(root, 'a')], [3, { a: 'damaged' }, 'new\n']);
  });
}

test('the record after a torn line is whole and counted', async () => {
  const root = folder({ a: 'old', b: 'old' });
  const before = tree(root);
  const run = startRun(root);
  await run.write('a', 'new');
  appendFileSync(stored(root, run.id, 'journal.jsonl'), '{"v":1,"type":"int');
  await run.write('b', 'new');
  run.close();
  assert.match((await rewind(root, run.id)).text, /Line 4 .* is damaged/);
  assert.deepEqual(tree(root), before);
});

test('the list is newest first, and each way of not finding a checkpoint has its exit code', async () => {
  const root = folder();
  assert.deepEqual([(await rewind(root)).exitCode, existsSync(join(root, '.acuvo'))], [3, false]);
  const [first, second] = [await ranCommand(root, 'touch a'), await ranCommand(root, 'mkdir d; touch b d/c')];
  const listed = (await rewind(root)).checkpoints.map(({ id, files }) => `${id} ${files}`);
  assert.deepEqual(listed, [`${second.id} 2`, `${first.id} 1`]);
  for (const [word, code] of Object.entries({ nothing: 3, '../..': 3, 2: 64, '': 64 }))
    assert.equal((await rewind(root, word)).exitCode, code, word);
  const live = startRun(root);
  await live.write('e', 'e');
  assert.match((await rewind(root, first.id)).error, /still at work/);
  live.close();
  appendFileSync(stored(root, second.id, 'journal.jsonl'), '{"v":2}\n');
  assert.match((await rewind(root, first.id)).error, new RegExp(`${second.id} is in format 2`));
});

test('a checkpoint that came with a clone writes nothing outside, through a link, or into .git or .acuvo', async () => {
  const base = folder({ 'outside/keep': 'keep', 'work/.git/config': 'keep' });
  const root = join(base, 'work');
  symlinkSync('../outside', join(root, 'link'));
  const planted = `file 755 ${hashBytes(Buffer.from('x'))}`;
  const paths = [
    '../outside/a',
    join(base, 'outside/b'),
    'link/c',
    'made/d',
    '.git/hooks/e',
    's/.GIT/f',
    '.acuvo/g',
    '',
  ];
  const steps = [['made', 'link ../outside', 'absent'], ...paths.map((path) => [path, planted, 'absent'])];
  steps.push(['link/keep', 'absent', `file 644 ${hashBytes(Buffer.from('keep'))}`]);
  writeFiles(root, {
    '.acuvo/checkpoints/1/journal.jsonl': `${JSON.stringify({ v: 1, type: 'changes', at: 1, steps })}\n`,
    '.acuvo/checkpoints/1/blobs.pack': `${planted.slice(-40)} 0000000001\nx`,
  });
  const before = treeOf(base, ['work/.acuvo']);
  const done = await rewind(root, '1', { force: true });
  assert.deepEqual(Object.keys(done.skips).sort(), paths.toSorted());
  assert.deepEqual(treeOf(base, ['work/.acuvo', 'work/made']), before);
  assert.equal(existsSync(join(root, '.acuvo/g')), false);
});

test('with paths, only those are rewound, one after another, and a path that no run changed refuses all', async () => {
  const root = folder({ a: 'old', 'src/b': 'old', 'src2/c': 'old' });
  await ranCommand(root, 'printf new | tee a src/b src2/c src/made');
  const texts = () => ['a', 'src/b', 'src2/c'].map((path) => text(root, path)).join(' ');
  const only = async (...paths) => (await acuvo(['rewind', 'last', ...paths, '--json'], { cwd: root })).json;
  assert.match((await only('a', 'src/x')).error, /no change to "src\/x"/);
  assert.deepEqual([(await only('../a')).exitCode, texts()], [64, 'new new new']);
  const { undo } = await only('./src/');
  assert.deepEqual([texts(), existsSync(join(root, 'src/made'))], ['new old new', false]);
  await only(join(root, 'a'), 'src/b');
  assert.equal(texts(), 'old old new');
  await only('.');
  assert.equal(texts(), 'old old old');
  await rewind(root, undo);
  assert.equal(texts(), 'new new new');
});
