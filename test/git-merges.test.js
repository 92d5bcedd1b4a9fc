import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readBase } from '../lib/git-base.ts';
import { writeFiles } from './support/folder.js';
import { git } from './support/programs.js';
import { commit, committed, GIT, play, repository, SANDBOX, save, script, subject } from './support/repositories.js';

const write = (path, content) => ['write_file', { path, content }];
const parents = (root) => git(root, 'log', '-1', '--format=%p').trim().split(' ').length;
const stops = (root, ...args) => assert.throws(() => git(root, ...args));
const isIdle = (root) => !/merging|cherry-pick|revert|rebas/i.test(git(root, 'status'));

/** `side` and `main` differ in both files of `conflicts`. `side` also adds one. */
function diverged(conflicts = ['a.txt']) {
  const all = (text) => Object.fromEntries(conflicts.map((name) => [name, text]));
  const root = repository({ ...all('one\n'), 'mine.txt': 'old\n' });
  git(root, 'switch', '-c', 'side');
  save(root, { ...all('two\n'), 'clean.txt': 'clean\n' });
  git(root, 'commit', '--amend', '--no-edit', '--author', 'Ada <ada@example.com>');
  git(root, 'switch', 'main');
  save(root, all('three\n'));
  return root;
}

test('a merge is finished once every conflict is resolved, with what was merged cleanly', GIT, async () => {
  const root = diverged(['a.txt', 'b.rst']);
  stops(root, 'merge', 'side');
  writeFiles(root, { 'mine.txt': 'unstaged\n' });
  const { results } = await play(root, [
    ['git_status', {}],
    write('a.txt', 'three\n=======\ntwo\n'),
    commit('a.txt'),
    commit('a.txt', 'b.rst'),
    write('a.txt', 'both\n'),
    write('b.rst', 'Changes\n=======\n'),
    commit('a.txt', 'b.rst'),
  ]);
  assert.match(results[0], /^On main, merge in progress/);
  assert.match(results[2], /Still in conflict: "b\.rst"/);
  assert.match(results[3], /markers are left in "a\.txt", "b\.rst"/);
  assert.match(results[6], /The merge is finished/);
  assert.equal(parents(root), 2);
  assert.equal(git(root, 'show', 'HEAD:clean.txt', 'HEAD:a.txt'), 'clean\nboth\n');
  assert.equal(git(root, 'status', '--short'), ' M mine.txt\n');
  assert.ok(isIdle(root));
});

test('markers that were staged are found, and a merge that keeps our side needs no path', GIT, async () => {
  const root = diverged();
  stops(root, 'merge', 'side');
  git(root, 'add', 'a.txt');
  assert.match((await play(root, [commit()])).results[0], /markers are left in "a\.txt"/);
  git(root, 'restore', '--source=HEAD', '--staged', '--worktree', '.');
  await play(root, [['git_commit', { message: 'Keep ours' }]]);
  assert.equal(parents(root), 2);
});

test('a conflict that no marker shows has to be named, and one outside the package is named too', GIT, async () => {
  const root = repository({ 'pkg/gone.txt': '1\n', 'out.txt': '1\n' });
  git(root, 'switch', '-c', 'side');
  rmSync(join(root, 'pkg/gone.txt'));
  save(root, { 'pkg/new.txt': 'n\n', 'out.txt': '2\n' });
  git(root, 'switch', 'main');
  save(root, { 'pkg/gone.txt': '3\n', 'out.txt': '3\n' });
  stops(root, 'merge', 'side');
  const { results } = await play(join(root, 'pkg'), [commit('.'), commit('gone.txt')]);
  assert.match(results[0], /conflict in "gone\.txt" is not marked/);
  assert.match(results[1], /Still in conflict: "\.\.\/out\.txt"/);
  git(root, 'add', 'out.txt');
  assert.match((await play(join(root, 'pkg'), [commit('gone.txt')])).results[0], /markers are left in "out\.txt"/);
});

test('a cherry-pick keeps its author and the commits that wait, and a revert is finished', GIT, async () => {
  const root = diverged();
  git(root, 'switch', 'side');
  save(root, { 'later.txt': 'later\n' });
  git(root, 'switch', 'main');
  stops(root, 'cherry-pick', 'side^', 'side');
  const picked = await play(root, [write('a.txt', 'both\n'), commit('a.txt')]);
  assert.match(picked.results[1], /1 more commit to go, with `git cherry-pick --continue`/);
  assert.equal(git(root, 'log', '-1', '--format=%an %cn'), 'Ada Test\n');
  assert.deepEqual(committed(root), ['a.txt', 'clean.txt']);
  git(root, 'cherry-pick', '--continue');
  assert.deepEqual(committed(root), ['later.txt']);

  stops(root, 'revert', '--no-edit', 'HEAD~2');
  const reverted = await play(root, [write('a.txt', 'one again\n'), commit('.')]);
  assert.match(reverted.results[1], /The revert is finished/);
  assert.equal(parents(root), 1);
  assert.ok(isIdle(root) && !existsSync(join(root, '.git/MERGE_MSG')));
});

test('a rebase is left alone, and the conflict of a stash is committed only without its markers', GIT, async () => {
  const rebasing = diverged();
  stops(rebasing, 'rebase', 'side');
  const { results } = await play(rebasing, [write('a.txt', 'both\n'), commit('a.txt')]);
  assert.match(results[1], /rebase is in progress.*git rebase --continue/);
  assert.equal(subject(rebasing), 'saved');

  const root = repository();
  writeFiles(root, { 'a.txt': 'stashed\n' });
  git(root, 'stash');
  save(root, { 'a.txt': 'two\n' });
  stops(root, 'stash', 'pop');
  const popped = await play(root, [commit('a.txt'), write('a.txt', 'both\n'), commit('a.txt')]);
  assert.match(popped.results[0], /markers are left/);
  assert.equal(git(root, 'status', '--short'), '');
});

function withSubmodule() {
  const root = repository();
  const inner = repository({ 'c.txt': 'one\n', '.env': 'A=1\n' });
  git(root, '-c', 'protocol.file.allow=always', 'submodule', 'add', inner, 'lib/sub');
  save(root);
  return root;
}

test('changes inside a submodule are seen, and named where they are not committed', GIT, async () => {
  const root = withSubmodule();
  writeFiles(root, { 'lib/sub/.env': 'A=CANARY\n' });
  const { results, json } = await play(root, [
    write('lib/sub/c.txt', 'two\n'),
    write('a.txt', 'two\n'),
    ['git_status', {}],
    ['git_diff', {}],
    ['git_diff', { path: 'lib/sub/c.txt' }],
    ['git_log', { path: 'lib/sub/c.txt' }],
    commit('lib/sub/c.txt'),
    commit('.'),
  ]);
  assert.match(results[2], /3 changed files.* M lib\/sub\/c\.txt \(in the submodule lib\/sub\)/s);
  assert.match(results[3], /b\/a\.txt.*no tool opens them: "lib\/sub\/\.env".*\+\+\+ b\/lib\/sub\/c\.txt/s);
  assert.doesNotMatch(results.join(), /CANARY/);
  assert.match(results[4], /^\[In the submodule lib\/sub:\].*\+two/s);
  assert.match(results[5], /Test: saved/);
  assert.match(results[6], /^Not committed, as the changes are inside the submodule "lib\/sub": "lib\/sub\/c\.txt"/);
  assert.match(results[7], /^Committed "a\.txt".*inside the submodule "lib\/sub"/);
  assert.deepEqual(json.changes.map(({ path }) => path).sort(), ['a.txt', 'lib/sub/c.txt']);
  const base = await readBase(root, { PATH: process.env.PATH }, 'HEAD');
  assert.deepEqual([...base.value.originals.keys()], ['lib/sub/.env', 'lib/sub/c.txt']);
});

test('a submodule whose .git leads to another repository is not entered', GIT, async () => {
  const root = withSubmodule();
  const other = repository({ 'private.txt': 'CANARY\n' });
  writeFiles(root, { 'lib/sub/.git': `gitdir: ${other}/.git\n` });
  const { results } = await play(root, [
    ['git_status', {}],
    ['git_diff', {}],
  ]);
  assert.doesNotMatch(results.join(), /private|CANARY/);
});

test("in the sandbox a hook's git works on a stand-in, and a stash that it leaves is saved", SANDBOX, async () => {
  const root = repository({ 'a.txt': 'one\n', 'mine.txt': 'old\n' });
  writeFiles(root, { 'a.txt': 'two\n', 'mine.txt': 'my work\n' });
  script(
    root,
    '.git/hooks/pre-commit',
    'git config user.name Hook; touch .git/hooks/planted; git tag hook && git stash -q',
  );
  const { results } = await play(root, [commit('a.txt')], { args: ['--sandbox', 'on'] });
  assert.match(results[0], /Nothing was committed\. A hook left a stash behind/);
  assert.equal(git(root, 'tag') + git(root, 'stash', 'list'), '');
  assert.doesNotMatch(readFileSync(join(root, '.git/config'), 'utf8'), /Hook/);
  assert.ok(!existsSync(join(root, '.git/hooks/planted')));
  const patch = readdirSync(join(root, '.git')).find((name) => name.endsWith('.patch'));
  git(root, 'apply', `.git/${patch}`);
  assert.equal(readFileSync(join(root, 'mine.txt'), 'utf8'), 'my work\n');
});
