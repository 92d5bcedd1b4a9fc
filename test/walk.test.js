import assert from 'node:assert/strict';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { TEMP_PREFIX } from '../lib/sys-file.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { listFolder, walkTree } from '../lib/workspace-walk.ts';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';

const empty = (...names) => Object.fromEntries(names.map((name) => [name, '']));
const gitFiles = (cwd) => git(cwd, 'ls-files', '-coz', '--exclude-standard').split('\0').filter(Boolean).sort();

test('ignore rules agree with git', needs('git --version'), () => {
  const leaves = ['x', 'y.log', 'A1', '#c', '!d', 'e ', '{a,b}'];
  const folders = ['', 'a/', 'b/', 'a/a/', 'a/b/', 'a/b/c.log/', 'b/a/'];
  const root = folder(empty(...folders.flatMap((prefix) => leaves.map((leaf) => prefix + leaf))));
  git(root, 'init', '-q');
  const part = fc.constantFrom(
    ...['a', 'a', 'b', 'b', 'x', '*', '**', '?', '*.log', 'y*', '*.*', '[ab]', '[!a]', '[a-z]', 'A[[:digit:]]'],
    ...['a1', '#c', '\\#c', '\\!d', 'e\\ ', 'e', '{a,b}', '**g'],
  );
  const rule = fc
    .tuple(
      fc.constantFrom('', '', '!', '/', '!/'),
      fc.array(part, { minLength: 1, maxLength: 3 }),
      fc.constantFrom('', '', '/', '  '),
    )
    .map(([start, parts, end]) => start + parts.join('/') + end);
  const file = fc
    .tuple(fc.constantFrom('', '\ufeff'), fc.array(rule, { maxLength: 6 }), fc.constantFrom('\n', '\r\n'))
    .map(([bom, rules, end]) => bom + rules.join(end));
  const files = fc.record({
    '.gitignore': file,
    'a/.gitignore': file,
    'a/b/.gitignore': file,
    '.git/info/exclude': file,
  });
  const agrees = (ignores) => {
    writeFiles(root, ignores);
    const tree = walkTree(root);
    assert.deepEqual(tree.files, gitFiles(root));
    if (!tree.folders.includes('a')) return;
    const inside = gitFiles(join(root, 'a'));
    assert.deepEqual(walkTree(join(root, 'a')).files, inside);
    assert.deepEqual(
      walkTree(root, 'a').files,
      inside.map((path) => `a/${path}`),
    );
  };
  fc.assert(fc.property(files, agrees), { seed: 7, numRuns: 120 });
});

test('a linked worktree uses the excludes of its repository', needs('git --version'), () => {
  const main = folder(empty('kept'));
  git(main, 'init', '-q');
  git(main, 'add', '.');
  git(main, 'commit', '-qm', 'Start');
  const linked = join(folder(), 'linked');
  git(main, 'worktree', 'add', '-q', linked);
  writeFiles(main, { '.git/info/exclude': 'scratch\n' });
  writeFiles(linked, empty('scratch'));
  assert.deepEqual(walkTree(linked).files, ['kept']);
});

test('rules from above stop at an ignored workspace and at a nested repository', () => {
  const root = folder({ '.gitignore': 'tmp/\n*.js', ...empty('.git/HEAD', 'tmp/w/a.js', 'sub/.git/HEAD', 'sub/b.js') });
  assert.deepEqual(walkTree(join(root, 'tmp/w')).files, ['a.js']);
  assert.deepEqual(walkTree(root).files, ['.gitignore', 'sub/b.js']);
  assert.deepEqual(walkTree(root, 'tmp/w').files, ['tmp/w/a.js']);
});

test('installed folders, private folders and links are not entered', () => {
  const root = folder({
    ...empty('node_modules/m/i.js', 'py/pyvenv.cfg', 'py/lib/x.py', 'target/CACHEDIR.TAG', 'src/__pycache__/a.pyc'),
    ...empty('.git/HEAD', '.acuvo/config.json', `${TEMP_PREFIX}1`, '.env', 'build/b', 'src/target/t'),
  });
  symlinkSync(root, join(root, 'loop'));
  assert.deepEqual(walkTree(root), {
    files: ['.env', 'build/b', 'src/target/t'],
    links: ['loop'],
    folders: ['build', 'src', 'src/target'],
    ignored: ['node_modules/', 'py/', 'src/__pycache__/', 'target/'],
    unreadable: [],
    truncated: false,
  });
  assert.deepEqual(walkTree(root, 'py').files, ['py/lib/x.py', 'py/pyvenv.cfg']);
  assert.deepEqual(walkTree(root, '.git').files, []);
  rmSync(join(root, 'build'), { recursive: true });
  assert.deepEqual(walkTree(root, 'build').unreadable, ['build']);
});

test('a listing marks what is ignored and omits what is hidden', () => {
  const root = folder({ '.gitignore': '*.log', ...empty('a.log', 'src/a', 'v/pyvenv.cfg', '.env', 'private/x') });
  symlinkSync('src', join(root, 'to'));
  const paths = createPaths(root, { denyPaths: ['private'] });
  assert.deepEqual(listFolder(paths, '').value.map(Object.values), [
    ['.gitignore', 'file', false],
    ['a.log', 'file', true],
    ['src', 'folder', false],
    ['to', 'link', false],
    ['v', 'folder', true],
  ]);
  assert.equal(listFolder(paths, 'a.log').kind, 'not-folder');
  assert.equal(listFolder(paths, 'gone').kind, 'missing');
});
