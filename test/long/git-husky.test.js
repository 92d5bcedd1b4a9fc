import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { folder, writeFiles } from '../support/folder.js';
import { git, needs, toolPath } from '../support/programs.js';
import { commit, committed, play, repository, save } from '../support/repositories.js';

const PACKAGES = toolPath('node_modules');
const TOOLS = needs('bwrap --ro-bind / / --unshare-pid true', `test -x ${PACKAGES}/.bin/lint-staged`);
const FORMATTER = `const fs = require('fs');
for (const file of process.argv.slice(2)) {
  const text = fs.readFileSync(file, 'utf8');
  fs.writeFileSync(file, text.toUpperCase());
  if (text.includes('bad')) { console.log('lint says no'); process.exit(1); }
}`;
const textOf = (root, path) => readFileSync(join(root, path), 'utf8');

function install(root) {
  symlinkSync(PACKAGES, join(root, 'node_modules'));
  execFileSync(join(PACKAGES, '.bin/husky'), { cwd: root, env: { PATH: process.env.PATH, HOME: folder() } });
  return root;
}

const project = (files) =>
  install(
    repository({
      '.gitignore': 'node_modules\n',
      '.husky/pre-commit': 'npx lint-staged\n',
      'package.json': { 'lint-staged': { '*.txt': 'node format.cjs' } },
      'format.cjs': FORMATTER,
      'a.txt': 'one\n',
      ...files,
    }),
  );

test("Husky with plain lint-staged refuses, formats and commits, and leaves the user's work alone", TOOLS, async () => {
  const config = { denyPaths: ['denied.md'], readOnlyPaths: ['fixed.md'] };
  const root = project({ 'mine.md': '1\n', 'denied.md': '1\n', 'fixed.md': '1\n', '.acuvo/config.json': config });
  writeFiles(root, { 'mine.md': 'stashed\n' });
  git(root, 'stash');
  writeFiles(root, { 'mine.md': 'staged\n', 'new.md': 'staged\n' });
  git(root, 'add', 'mine.md', 'new.md');
  writeFiles(root, {
    'mine.md': 'unstaged\n',
    'denied.md': '2\n',
    'fixed.md': '2\n',
    'a.txt': 'bad\n',
    'b.txt': 'b\n',
  });
  const state = () =>
    git(root, 'for-each-ref', 'refs/stash') + git(root, 'diff', '--cached') + git(root, 'diff', '*.md');
  const before = state();

  const refused = await play(root, [commit('a.txt', 'b.txt')]);
  assert.match(refused.results[0], /Nothing was committed\. The pre-commit hook failed.*lint says no/s);
  assert.doesNotMatch(refused.results[0], /left a stash/);
  assert.equal(textOf(root, 'a.txt') + textOf(root, 'b.txt'), 'bad\nb\n');
  assert.equal(state(), before);

  writeFiles(root, { 'a.txt': 'good\n' });
  const made = await play(root, [commit('a.txt', 'b.txt')]);
  assert.match(made.results[0], /^Committed/);
  assert.deepEqual(committed(root), ['a.txt', 'b.txt']);
  assert.equal(git(root, 'show', 'HEAD:a.txt'), 'GOOD\n');
  assert.equal(state(), before);
});

test('it finishes a merge in a linked worktree, with the formatting of what was merged cleanly', TOOLS, async () => {
  const main = project();
  git(main, 'switch', '-c', 'side');
  const unhooked = (root, files) => {
    git(root, 'config', 'core.hooksPath', '/dev/null');
    save(root, files);
  };
  unhooked(main, { 'a.txt': 'two\n', 'clean.txt': 'clean\n' });
  const root = join(folder(), 'tree');
  git(main, 'worktree', 'add', root, 'main');
  unhooked(root, { 'a.txt': 'three\n' });
  install(root);
  assert.throws(() => git(root, 'merge', 'side'));
  writeFiles(root, { 'a.txt': 'both\n' });
  const { results } = await play(root, [commit('a.txt')]);
  assert.match(results[0], /The merge is finished/);
  assert.equal(git(root, 'show', 'HEAD:a.txt', 'HEAD:clean.txt'), 'BOTH\nCLEAN\n');
  assert.equal(git(root, 'status', '--short'), '');
});
