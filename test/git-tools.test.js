import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { git } from './support/programs.js';
import { commit, committed, GIT, play, repository, SANDBOX, save, script, subject } from './support/repositories.js';

const OFF = { args: ['--sandbox', 'off'] };
const PUSH = { ACUVO_ALLOW_PUSH: '1' };

const branch = (name) => ['git_branch', { name }];
const offered = (run) => run.requests[0].body.tools.map((tool) => tool.function.name);

test('the group exists only in a repository, and opens when the task orders a commit', GIT, async () => {
  const cwd = repository();
  const [outside, mention, order, noRun] = await Promise.all([
    scripted({}, ['done'], { task: 'fix it and commit' }),
    scripted({}, ['done'], { cwd, task: 'why did the last commit make push() slow?' }),
    scripted({}, ['done'], { cwd, task: 'fix it and commit' }),
    play(cwd, [branch('x')], { task: 'fix it and commit', args: ['--no-run'] }),
  ]);
  assert.doesNotMatch(JSON.stringify(outside.requests[0].body.tools), /\bgit/);
  assert.ok(!offered(mention).includes('git_commit'));
  assert.ok(offered(order).includes('git_commit') && !offered(order).includes('git_push'));
  assert.ok(!offered(noRun).includes('git_commit'));
  assert.match(noRun.results[0], /nothing can be run under --no-run/);
});

test('a commit takes its paths literally, skips private files and leaves staged work alone', GIT, async () => {
  const root = repository({ 'a.txt': '1', 'src/old.txt': '1', '.acuvo/config.json': { denyPaths: ['src/no'] } });
  writeFiles(root, { 'a.txt': '2', '*.txt': 'x', 'b.txt': 'x', 'src/東京 é.txt': 'x', 'src/.env': 'x', 'src/no': 'x' });
  rmSync(join(root, 'src/old.txt'));
  git(root, 'add', 'a.txt');
  const calls = [commit('src/.env'), commit('../x'), commit('src', '*.txt'), commit('src'), ['git_status', {}]];
  const { results } = await play(root, calls);
  assert.match(results[0], /credentials file/);
  assert.match(results[1], /outside the workspace/);
  assert.match(results[2], /Left out.*src\/\.env.*Rewind does not undo/);
  assert.match(results[3], /nothing to commit/);
  assert.deepEqual(committed(root), ['*.txt', 'src/old.txt', 'src/東京 é.txt']);
  assert.equal(results[4], 'On main, 4 changed files\nM  a.txt\n?? b.txt\n?? src/.env\n?? src/no');
});

test('a first commit works; no identity is named; a clean merge is finished', GIT, async () => {
  const fresh = repository(undefined, { empty: true });
  const nameless = repository();
  const merging = repository();
  git(nameless, 'config', '--unset', 'user.email');
  git(merging, 'switch', '-c', 'side');
  save(merging, { 'b.txt': 'b' });
  git(merging, 'switch', 'main');
  git(merging, 'merge', '--no-ff', '--no-commit', 'side');
  const runs = await Promise.all([fresh, nameless, merging].map((root) => play(root, [['git_log', {}], commit('.')])));
  assert.equal(runs[0].results[0], 'No commits.');
  assert.deepEqual(committed(fresh), ['a.txt']);
  assert.match(runs[1].results[1], /Set user\.name and user\.email/);
  assert.match(runs[2].results[1], /The merge is finished/);
});

test('in a package the verbs see only the package', GIT, async () => {
  const root = repository({ 'pkg/é.txt': '1\n', 'other.txt': '1\n' });
  git(root, 'switch', '-c', 'side');
  save(root, { 'other.txt': '2\n' });
  writeFiles(root, { 'pkg/é.txt': '3\n', 'other.txt': '3\n' });
  script(root, '.git/hooks/pre-commit', 'test -f other.txt');
  const calls = [['git_status', {}], ['git_diff', {}], ['git_log', {}], commit('.'), branch('main')];
  const { results } = await play(join(root, 'pkg'), calls);
  assert.equal(results[0], 'On side, 1 changed file\n M é.txt');
  assert.match(results[1], /^diff --git a\/é\.txt/);
  assert.doesNotMatch(results[1], /other/);
  assert.equal(results[2].split('\n').length, 1);
  assert.deepEqual(committed(root), ['pkg/é.txt']);
  assert.match(results[4], /outside the workspace/);
});

test('a diff is bounded and never shows a private file', GIT, async () => {
  const root = repository({ a: '1\n', 'k.pem': '1\n', no: '1\n', z: '', '.acuvo/config.json': { denyPaths: ['no'] } });
  rmSync(join(root, 'a'));
  writeFiles(root, { 'a/id_rsa': 'CANARY\n', 'k.pem': 'CANARY\n', no: 'CANARY\n', z: 'line\n'.repeat(100_000) });
  git(root, 'add', '-A');
  const diffs = [{ staged: true }, { staged: true, path: 'k.pem' }, { staged: true, path: ':(glob)*' }, {}];
  const { results } = await play(
    root,
    diffs.map((args) => ['git_diff', args]),
  );
  assert.doesNotMatch(results.join(), /CANARY/);
  assert.match(results[0], /not shown.*k\.pem[\s\S]*\+line[\s\S]*The rest is left out/);
  assert.ok(results[0].length < 13_000);
  assert.match(results[2], /No staged changes/);
  assert.match(results[3], /No unstaged changes/);
});

test("none of the repository's programs starts", GIT, async () => {
  const root = repository({ 'a.txt': '1\n', 'b.dat': '1\n', '.gitattributes': '*.txt diff=x\n*.dat filter=a=b\n' });
  const inner = repository({ 'c.dat': '1\n', '.gitattributes': '*.dat filter=inner\n' });
  git(root, '-c', 'protocol.file.allow=always', 'submodule', 'add', inner, 'sub');
  save(root);
  git(root, 'branch', 'side');
  const outside = folder();
  const canary = script(outside, 'canary', `echo "$@" >> ${outside}/ran; cat`);
  const keys = 'core.fsmonitor core.pager core.editor diff.external diff.x.textconv filter.a=b.clean gpg.program';
  for (const key of keys.split(' ')) git(root, 'config', key, canary);
  git(root, 'config', 'diff.submodule', 'diff');
  git(join(root, 'sub'), 'config', 'filter.inner.clean', canary);
  for (const hook of ['post-commit', 'post-checkout', 'reference-transaction', 'post-index-change'])
    script(root, `.git/hooks/${hook}`, `${canary} ${hook}`);
  writeFiles(root, { 'a.txt': '2\n', 'b.dat': '2\n', 'sub/c.dat': '2\n' });
  const looks = ['git_status', 'git_diff', 'git_log'].map((name) => [name, {}]);
  const { results } = await play(root, [
    ...looks,
    commit('b.dat'),
    commit('a.txt', 'sub'),
    branch('new'),
    branch('side'),
  ]);
  assert.match(results[1], /\+2/);
  assert.match(results[3], /filters \("a=b"\) are never started/);
  assert.match(results[4], /^Committed "a\.txt"/);
  assert.match(results[5], /^Created/);
  assert.match(results[6], /filters would have to run/);
  git(root, 'config', 'commit.gpgSign', 'true');
  writeFiles(root, { 'a.txt': '3\n' });
  assert.match((await play(root, [commit('a.txt')])).results[0], /commit-tree failed/);
  assert.ok(!existsSync(join(outside, 'ran')));
});

test('a repository that appears during the run is not used', GIT, async () => {
  const cwd = join(repository({ 'pkg/a.txt': '1' }), 'pkg');
  const { results } = await scripted({}, [() => git(cwd, 'init') && call('git_status'), 'done'], { cwd });
  assert.match(results[0], /not the repository that this run started in/);
});

for (const [sandbox, options] of [
  ['off', GIT],
  ['on', SANDBOX],
]) {
  test(`commit hooks can refuse, format and reword, and add nothing else (sandbox ${sandbox})`, options, async () => {
    const root = repository();
    const staged = 'git diff --cached | grep -q BAD && { echo "lint says no"; exit 3; }';
    script(root, '.git/hooks/pre-commit', `${staged}\necho formatted >> b.txt && git add b.txt a.txt`);
    script(root, '.git/hooks/prepare-commit-msg', 'echo "\nFrom: $2" >> "$1"');
    script(root, '.git/hooks/commit-msg', 'echo "Seen: yes" >> "$1"');
    writeFiles(root, { 'a.txt': 'BAD\n', 'b.txt': 'good\n' });
    const run = await play(root, [commit('a.txt'), commit('b.txt')], { args: ['--sandbox', sandbox] });
    assert.match(run.results[0], /Nothing was committed\. The pre-commit hook failed \(exit 3\)\.\nlint says no/);
    assert.deepEqual(committed(root), ['b.txt']);
    assert.equal(git(root, 'show', 'HEAD:b.txt'), 'good\nformatted\n');
    assert.equal(git(root, 'log', '-1', '--format=%B').trim(), 'Change things\n\nFrom: message\nSeen: yes');
    assert.deepEqual(
      run.json.changes.map(({ path }) => path),
      ['b.txt'],
    );
    assert.equal(git(root, 'status', '--short'), ' M a.txt\n');
  });
}

test('a hook runs in the sandbox, and cannot swap the message for a link', SANDBOX, async () => {
  const root = repository();
  const outside = folder({ secret: 'CANARY' });
  script(root, '.git/hooks/commit-msg', `touch .git/canary ${outside}/canary; ln -sf ${outside}/secret "$1"`);
  writeFiles(root, { 'a.txt': '2' });
  const { results } = await play(root, [commit('a.txt')], { args: ['--sandbox', 'on'] });
  assert.match(results[0], /left no commit message/);
  assert.ok(!existsSync(join(root, '.git/canary')) && !existsSync(join(outside, 'canary')));
});

test('with no sandbox, a hook that the run changed is not run', GIT, async () => {
  const stub = repository({ '.husky/pre-commit': 'true\n' });
  const direct = repository();
  script(stub, '.husky/_/pre-commit', 'sh .husky/pre-commit');
  git(stub, 'config', 'core.hooksPath', '.husky/_');
  const edit = ['edit_file', { path: '.husky/pre-commit', old_string: 'true', new_string: 'touch ran' }];
  writeFiles(direct, { 'a.txt': '2' });
  const plant = () => {
    utimesSync(script(direct, '.git/hooks/pre-commit', 'touch ran'), 0, 0);
    return { calls: [commit('.')] };
  };
  const runs = [
    await play(stub, [edit, commit('.')], OFF),
    await scripted({}, [plant, 'done'], { cwd: direct, ...OFF }),
  ];
  for (const { results, cwd } of runs) {
    assert.match(results.at(-1), /This run changed the pre-commit hook/);
    assert.ok(!existsSync(join(cwd, 'ran')));
    assert.equal(subject(cwd), 'saved');
  }
});

test('deleting a hook does not get past it', GIT, async () => {
  const root = repository();
  script(root, 'hooks/pre-commit', 'exit 1');
  save(root);
  git(root, 'config', 'core.hooksPath', 'hooks');
  const { results } = await play(root, [['delete_file', { path: 'hooks/pre-commit' }], commit('.')]);
  assert.match(results[1], /Nothing was committed\. This run disabled the pre-commit hook/);
});

test('switching records its changes and never loses work', GIT, async () => {
  const root = repository();
  for (const [name, files] of Object.entries({ edits: { 'a.txt': 'x' }, logs: { log: 'x' }, adds: { 'b.txt': 'x' } })) {
    git(root, 'switch', '-c', name, 'main');
    save(root, files);
  }
  git(root, 'switch', 'main');
  writeFiles(root, { 'a.txt': 'mine', log: 'mine', '.git/info/exclude': 'log\n' });
  const run = await play(root, ['-f', '@{-1}', 'a..b', 'edits', 'logs', 'adds'].map(branch));
  for (const result of run.results.slice(0, 3)) assert.match(result, /is not a branch name/);
  for (const result of run.results.slice(3, 5)) assert.match(result, /would be overwritten/);
  assert.deepEqual([run.read('a.txt'), run.read('log')], ['mine', 'mine']);
  assert.deepEqual(
    run.json.changes.map(({ path }) => path),
    ['b.txt'],
  );
  git(root, 'switch', '--detach');
  save(root);
  assert.match((await play(root, [branch('main')])).results[0], /on no branch/);
});

function cloned() {
  const root = repository();
  const remote = folder();
  git(remote, 'init', '--bare', '--initial-branch=live');
  git(root, 'remote', 'add', 'origin', remote);
  git(root, 'push', 'origin', 'main:live');
  save(root, { 'a.txt': '2' });
  const refs = () => git(remote, 'for-each-ref', '--format=%(refname) %(objectname)');
  return { root, remote, refs };
}

test('a push needs consent from the real environment', GIT, async () => {
  const { root } = cloned();
  writeFiles(root, { '.env': 'ACUVO_ALLOW_PUSH=1\n' });
  assert.match((await play(root, [['git_push', {}]])).results[0], /no tool `git_push`/);
});

test('offline there is neither a push nor a fetch', SANDBOX, async () => {
  const options = { cwd: repository(), env: PUSH, args: ['--sandbox', 'offline'], task: 'push http://docs.test/' };
  const names = offered(await scripted({}, ['done'], options));
  assert.ok(names.includes('git_commit') && !names.includes('git_push') && !names.includes('fetch_url'));
});

test('a push never reaches the default or a protected branch', GIT, async () => {
  const { root, remote, refs } = cloned();
  const before = refs();
  const calls = ['main', 'live', 'Release/1', 'team/x'].flatMap((name) => [branch(name), ['git_push', {}]]);
  const { results } = await play(root, calls, { env: { ...PUSH, ACUVO_PROTECTED_BRANCHES: 'qa, team/*' } });
  for (const at of [1, 5, 7]) assert.match(results[at], /is a protected branch/);
  assert.match(results[3], /live is the default branch/);
  git(remote, 'symbolic-ref', 'HEAD', 'refs/heads/unborn');
  assert.match((await play(root, [['git_push', {}]], { env: PUSH })).results[0], /no default branch yet/);
  assert.equal(refs(), before);
});

test('a push goes to its own name, unforced and past the hook, whatever the config says', GIT, async () => {
  const { root, refs } = cloned();
  const before = refs();
  git(root, 'switch', '-c', 'work');
  git(root, 'tag', '-a', '-m', 'v1', 'v1');
  const config = { 'push.default': 'upstream', 'push.followTags': 'true', 'branch.work.merge': 'refs/heads/live' };
  for (const pair of [...Object.entries(config), ['remote.origin.push', '+refs/heads/work:refs/heads/live']])
    git(root, 'config', ...pair);
  script(root, '.git/hooks/pre-push', 'cat > seen; test ! -e stop');
  const push = async () => (await play(root, [['git_push', {}]], { env: PUSH })).results[0];
  const head = git(root, 'rev-parse', 'HEAD').trim();
  assert.match(await push(), /Pushed work to origin\. Rewind does not undo/);
  assert.equal(readFileSync(join(root, 'seen'), 'utf8'), `refs/heads/work ${head} refs/heads/work ${'0'.repeat(40)}\n`);
  git(root, 'commit', '--amend', '-m', 'rewritten');
  assert.match(await push(), /Nothing was pushed[\s\S]*rejected/);
  writeFiles(root, { stop: '' });
  assert.match(await push(), /pre-push hook failed/);
  assert.equal(refs(), `${before}refs/heads/work ${head}\n`);
});
