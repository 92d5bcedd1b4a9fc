import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createPaths } from '../lib/workspace-path.ts';
import { findFiles, searchText } from '../lib/workspace-search.ts';
import { BLOCK_BYTES } from '../lib/workspace-search-lines.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const project = (files, settings) => createPaths(folder(files), settings);
const search = (paths, pattern, glob, maxChars = 4000) =>
  searchText(paths, { pattern, glob }, maxChars, new AbortController().signal);

const lines = project({ 'a.txt': 'Alpha\r\nalpha end\r\nfoo(x)\r\nlist[0\r\n' });
for (const [pattern, text] of [
  ['alpha', 'a.txt\n1\tAlpha\n2\talpha end'],
  ['Alpha', 'a.txt\n1\tAlpha'],
  ['(?i)ALPHA$', 'a.txt\n1\tAlpha'],
  ['^ALPHA|\\Send$', 'No matches for `^ALPHA|\\Send$` in 1 file.'],
  ['.*end$', 'a.txt\n2\talpha end'],
  ['foo(x)', '[Nothing matched as a regex, so searched as literal text.]\na.txt\n3\tfoo(x)'],
  ['list[', '[Not a valid regex, so searched as literal text.]\na.txt\n4\tlist[0'],
]) {
  test(`search for ${pattern}`, async () => assert.equal((await search(lines, pattern)).value.text, text));
}

const names = ['a.js', 'src/a.js', 'src/b.ts', 'app/[id]/page.js', 'dist/o.js', 'out/p.js', 'x.log', '.env', 'no/s.js'];
const tree = project(
  { '.gitignore': 'dist/\nout/*\n*.log', ...Object.fromEntries(names.map((name) => [name, 'hit'])) },
  { denyPaths: ['no'] },
);
symlinkSync(folder({ 'far.js': 'hit' }), join(tree.root, 'away'));
symlinkSync('.env', join(tree.root, 'secret.log'));

for (const [glob, expected] of [
  [undefined, ['a.js', 'app/[id]/page.js', 'src/a.js', 'src/b.ts']],
  ['*.{ts,md}', ['src/b.ts']],
  ['!*.js', ['src/b.ts']],
  ['./src/', ['src/a.js', 'src/b.ts']],
  ['b.ts', ['src/b.ts']],
  ['app/[id]/*.js', ['app/[id]/page.js']],
  ['dist', ['dist/o.js']],
  ['dist/**/*.js', ['dist/o.js']],
  ['out', ['out/p.js']],
  ['*.log', ['x.log']],
  ['*.go', 'no-files'],
  ['.env', 'credential'],
  ['secret.log', 'credential'],
  ['no/*', 'denied'],
  ['away/*.js', 'outside'],
  ['../*', 'outside'],
]) {
  test(`search within ${glob}`, async () => {
    const found = await search(tree, 'hit', glob);
    assert.deepEqual(found.kind ?? found.value.text.split('\n').filter((row) => !row.includes('\t')), expected);
  });
}

for (const [pattern, text] of [
  ['*.js', 'a.js\napp/[id]/page.js\nsrc/a.js'],
  ['a.js', 'a.js\nsrc/a.js'],
  ['PAGE', 'app/[id]/page.js'],
  ['./*.js', 'a.js'],
  [`${tree.root}/src/*.ts`, 'src/b.ts'],
  ['env', 'No file matches `env`. Ignored, so left out unless named: dist/, out/p.js, secret.log, x.log.'],
]) {
  test(`find ${pattern.replace(tree.root, '')}`, () => assert.equal(findFiles(tree, pattern, 999).value.text, text));
}

test('a cut result keeps its size, states the totals and is not filled by one file', async () => {
  const many = Array.from({ length: 200 }, (_, n) => [`f${n}.txt`, 'hit\n']);
  const paths = project({ 'a.txt': 'hit\n'.repeat(5000), ...Object.fromEntries(many) });
  const { text, count } = (await search(paths, 'hit', undefined, 600)).value;
  assert.equal(count, 5200);
  assert.match(text, /… 4,99\d more in this file\nf0\.txt.*\[5,200 matching lines in 201 files; \d+ shown.*\]$/s);
  assert.match(findFiles(paths, '*', 600).value.text, /^.{400,560}of 201 files shown.*\]$/s);
});

test('UTF-16 is searched, binaries are not, and long lines are clipped around the match', async () => {
  const paths = project({
    bin: Buffer.from('needle\0\0\0'),
    long: `${'x'.repeat(2 * BLOCK_BYTES - 3)}needle${'y'.repeat(BLOCK_BYTES)}\nneedle`,
    wide: Buffer.from('\ufeffa\r\nneedle é\r\n', 'utf16le'),
  });
  assert.match((await search(paths, 'needle')).value.text, /^long\n1\t…x+needley+…\n2\tneedle\nwide\n2\tneedle é$/);
});

test('the only match is found in a 50 MB file, and a far larger one is named as skipped', async () => {
  const paths = project({ big: `${`${'x'.repeat(99)}\n`.repeat(500_000)}needle`, other: '' });
  assert.equal((await search(paths, 'needle')).value.text, 'big\n500001\tneedle');
  truncateSync(join(paths.root, 'big'), 1e9);
  assert.match((await search(paths, 'needle')).value.text, /^\[Skipped: big \(1 GB.*\nThe search was incomplete/);
});

test('a catastrophic regex is refused, and the next search works', async () => {
  const paths = project({ 'a.txt': `${'a'.repeat(5000)}!` });
  assert.equal((await search(paths, '^(a+)+$')).kind, 'slow-pattern');
  assert.equal((await search(paths, '!')).value.count, 1);
});

test('a search lets the event loop run, and stops when aborted', async () => {
  const stop = new AbortController();
  setImmediate(() => stop.abort());
  assert.equal((await searchText(lines, { pattern: 'a' }, 999, stop.signal)).kind, 'aborted');
});

test('a FIFO is never waited on', needs('command -v mkfifo'), async () => {
  const paths = project({ a: 'hit' });
  execFileSync('mkfifo', [join(paths.root, 'pipe')]);
  assert.equal((await search(paths, 'hit')).value.count, 1);
  assert.match((await search(paths, 'hit', 'pipe')).value.text, /Skipped: pipe \(is a pipe/);
});
