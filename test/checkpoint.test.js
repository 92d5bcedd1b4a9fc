import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { allOf } from '../lib/core-event.ts';
import { treeOf } from './support/acuvo.js';
import { env, ranCommand, rewind, sh, startRun } from './support/checkpoints.js';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';

const GIT = needs('git --version');
const tree = (root) => treeOf(root, ['.acuvo', '.git']);
const store = (root, ...path) => join(root, '.acuvo/checkpoints', ...path);
const filler = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`fill/${at % 20}/${at}`, `${at}`]));

function repository(files) {
  const root = folder(files);
  git(root, 'init');
  git(root, 'add', '.');
  git(root, '-c', 'gc.auto=0', 'commit', '-qm', 'files');
  return root;
}

/** Runs the command, rewinds, and expects the tree as it was. */
async function roundTrip(root, script) {
  const before = tree(root);
  const run = await ranCommand(root, script);
  assert.notDeepEqual(tree(root), before);
  assert.deepEqual((await rewind(root, run.id)).skips, {});
  assert.deepEqual(tree(root), before);
  return run;
}

for (const script of [
  'echo new > a; rm d/b; mkdir -p x/y; echo c > x/y/c',
  'chmod 600 run; chmod 700 d; rmdir empty',
  'rm link; ln -s nowhere link; rm a; ln -s run a',
  'mv d moved; ln -s moved d',
  'rm -r d a; echo file > d; mkdir a; touch a/inner',
  'touch d/c; chmod 500 d',
  'rm a; ln -s a a',
  'touch -r a stamp; printf A > a; touch -r stamp a; rm stamp',
]) {
  test(`a plain folder comes back after: ${script}`, async () => {
    const root = folder({ a: 'a', 'd/b': Buffer.of(0, 255, 10), run: '#!/bin/sh' });
    sh(root, 'chmod 755 run; mkdir empty; ln -s a link');
    await roundTrip(root, script);
  });
}

test('changes are logged net of the run, with their source, and the originals can be read', async () => {
  const root = folder({ a: '1\n2\n', b: 'b\n', c: 'c\n' });
  const run = startRun(root);
  await run.write('a', '1\n3\n');
  await run.write('b', 'other\n');
  await run.sh('echo 4 >> a; echo b > b; mkdir d; mv c d/c');
  assert.deepEqual(run.changes(), { a: 'modified', c: 'deleted', 'd/c': 'created' });
  const events = allOf(run.log.events, 'change').filter(({ path }) => path === 'a');
  assert.deepEqual(
    events.map(({ source, added, removed }) => `${source} +${added} -${removed}`),
    ['tool +1 -1', 'command +2 -1'],
  );
  assert.deepEqual(allOf(run.log.events, 'checkpoint'), [{ type: 'checkpoint', id: run.id }]);
  const originals = [...run.recorder.originals()].map(([path, was]) => [path, was && String(was.read().value)]);
  assert.deepEqual(Object.fromEntries(originals), { a: '1\n2\n', c: 'c\n', 'd/c': null });
  run.close();
  const modes = readdirSync(store(root, run.id)).map((name) => [
    name,
    statSync(store(root, run.id, name)).mode & 0o777,
  ]);
  assert.deepEqual(Object.fromEntries(modes), { 'blobs.pack': 0o600, 'journal.jsonl': 0o600 });
});

test('looking stores nothing, and a command that changes nothing leaves nothing', async () => {
  const root = folder({ a: 'a' });
  const run = startRun(root);
  run.recorder.warm();
  await sleep(80);
  assert.equal(existsSync(join(root, '.acuvo')), false);
  await run.sh('touch a');
  run.close();
  assert.deepEqual([readdirSync(store(root)), run.log.events], [[], []]);
});

test('with no backup, the write and the command are refused; with --no-checkpoint they are only tracked', async () => {
  const root = folder({ a: 'old', '.acuvo/checkpoints': 'a file' });
  const run = startRun(root);
  for (const result of [await run.write('a', 'new'), await run.sh('rm a')]) {
    assert.equal(result.kind, 'disk');
    assert.match(result.message, /\.acuvo\/checkpoints.*--no-checkpoint/);
  }
  assert.match(tree(root).a, /old/);
  const TMPDIR = folder();
  const loose = startRun(root, { keep: false, env: { ...env, TMPDIR } });
  await loose.sh('rm a');
  assert.equal(String(loose.recorder.originals().get('a').read().value), 'old');
  loose.close();
  assert.deepEqual([loose.log.events.map(({ type }) => type), readdirSync(TMPDIR)], [['change'], []]);
  const blind = startRun(root, { keep: false, env: { TMPDIR: join(TMPDIR, 'missing') } });
  assert.deepEqual([(await blind.write('b', 'b')).ok, (await blind.sh('true')).ok], [true, true]);
  assert.deepEqual(blind.changes(), { b: 'created' });
});

test('what cannot be covered is named', async () => {
  const root = folder({ big: '', 'node_modules/x/index.js': '' });
  truncateSync(join(root, 'big'), 100_000_001);
  const run = startRun(root);
  assert.match((await run.remove('big')).message, /`big` is over 100 MB/);
  await run.sh('rm -r big node_modules');
  run.close();
  assert.match(run.notices().join('\n'), /big: over 100 MB.*\n.*node_modules: what is ignored/);
  assert.deepEqual((await rewind(root, 'last')).skips, { big: 'not-saved' });
});

test('a name that is not UTF-8 is named when it is lost', { skip: process.platform !== 'linux' }, async () => {
  const root = folder();
  sh(root, 'touch "$(printf "caf\\351")"');
  assert.deepEqual((await ranCommand(root, 'touch a')).notices(), []);
  assert.match((await ranCommand(root, 'rm caf*')).notices()[0], /cannot bring back caf/);
});

test('an edit of .gitignore makes nothing look created or deleted', async () => {
  const root = folder({ '.gitignore': 'out/\n*.log\n', 'out/a': 'a', 'x.log': 'x', 'src/b': 'b' });
  const run = await roundTrip(root, 'echo src/ > .gitignore');
  assert.deepEqual(run.changes(), { '.gitignore': 'modified' });
});

test('.env and tracked files are covered though ignored; generated files are not', GIT, async () => {
  const root = repository({ 'dist/tracked': 'old' });
  writeFiles(root, { '.gitignore': 'dist/\n.env\n*.log\n', '.env': 'KEY=1' });
  await roundTrip(root, 'rm -r .env dist');
  assert.deepEqual((await ranCommand(root, 'touch a.log dist/built')).changes(), {});
});

test('a run survives `git clean -x` taking its own checkpoint', GIT, async () => {
  const root = repository({ a: 'committed' });
  writeFiles(root, { a: 'uncommitted', untracked: 'mine' });
  const before = tree(root);
  const run = startRun(root);
  await run.write('a', 'new');
  await run.sh('git clean -fdxq; git reset -q --hard');
  await run.sh('echo more >> a');
  run.close();
  assert.match(run.notices()[0], /was deleted/);
  await rewind(root, run.id);
  assert.deepEqual(tree(root), before);
});

test('a submodule, a linked worktree and a package of a monorepo work, and no .git is written', GIT, async () => {
  const root = repository({ 'packages/p/a': 'a', top: 'top' });
  git(root, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository({ inner: 'inner' }), 'sub');
  const linked = join(folder(), 'linked');
  git(root, 'worktree', 'add', linked);
  const before = treeOf(join(root, '.git'));
  await roundTrip(root, 'rm sub/inner top');
  await roundTrip(linked, 'rm -r packages');
  await roundTrip(join(root, 'packages/p'), 'mv a b');
  assert.deepEqual(treeOf(join(root, '.git')), before);
});

test(
  "a large repository leans on git only for exact bytes, and none of the repository's programs start",
  GIT,
  async () => {
    const files = {
      '.gitattributes': 'crlf text\nfiltered filter=f diff=f\n',
      crlf: 'a\r\nb\r\n',
      filtered: 'f',
      assumed: '1',
    };
    const root = repository({ ...filler(2100), ...files, dirty: 'committed' });
    const ran = join(folder(), 'ran');
    git(root, 'update-index', '--assume-unchanged', 'assumed');
    for (const key of ['filter.f.clean', 'filter.f.smudge', 'diff.f.textconv', 'core.fsmonitor', 'core.pager'])
      git(root, 'config', key, `touch ${ran}; cat`);
    writeFiles(root, { assumed: '2', dirty: 'uncommitted' });
    const before = treeOf(join(root, '.git'));
    await roundTrip(root, 'rm -r fill/3 crlf filtered assumed dirty');
    assert.ok(statSync(store(root, '.cache/copies.pack')).size < 1000);
    await roundTrip(root, 'rm -r fill crlf dirty');
    assert.deepEqual([existsSync(ran), treeOf(join(root, '.git'))], [false, before]);
    const run = await ranCommand(root, 'rm -rf .git fill/0/0 dirty');
    assert.match(run.notices()[0], /fill\/0\/0: git no longer has/);
    assert.deepEqual((await rewind(root, 'last')).skips, { 'fill/0/0': 'damaged' });
  },
);

test("in a huge tree, what the user changed since the last scan is not the command's", async () => {
  const root = folder({ ...filler(10_100), a: 'a', 'own/gone': '' });
  const run = startRun(root);
  await run.sh('true');
  sh(root, 'echo mine | tee a notes; rm own/gone; sleep 0.02');
  await run.sh('mv fill/1 moved; touch made; echo theirs > notes');
  run.close();
  await rewind(root, 'last');
  assert.deepEqual(Object.keys(treeOf(root, ['.acuvo', 'fill'])), ['a', 'notes', 'own/']);
  assert.deepEqual([run.changes().a, readdirSync(join(root, 'fill/1')).length], [undefined, 505]);
  assert.equal(sh(root, 'cat notes').toString(), 'mine\n');
});

test('pruning goes from the oldest and stops at a live run', async () => {
  const root = folder();
  const old = await ranCommand(root, 'touch a');
  const live = startRun(root);
  await live.write('b', 'b');
  const later = await ranCommand(root, 'touch c');
  for (const { id } of [old, live, later]) utimesSync(store(root, id, 'journal.jsonl'), 1, 1);
  const newest = await ranCommand(root, 'touch d');
  assert.deepEqual(readdirSync(store(root)), [live.id, later.id, newest.id]);
  live.close();
  assert.deepEqual(readdirSync(store(root)), [newest.id]);
});
