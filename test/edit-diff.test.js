import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { countChanges, unifiedDiff } from '../lib/edit-diff.ts';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';

const bytes = (text) => (text === null ? null : Buffer.from(text, 'latin1'));

test('shows and counts changed lines', () => {
  for (const [before, after, diff, added, removed] of [
    ['a\n', 'a\n', '', 0, 0],
    [null, 'a\nb\n', '@@ -0,0 +1,2 @@\n+a\n+b\n', 2, 0],
    ['a\n', null, '@@ -1 +0,0 @@\n-a\n', 0, 1],
    ['a', 'a\n', '@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n', 1, 1],
    ['1\n2\n3\n4\n5\n', '1\n2\n\xc3\xa9\n4\n5\n', '@@ -2,3 +2,3 @@\n 2\n-3\n+é\n 4\n', 1, 1],
    ['1\n2\n3\n4\n5\n', '2\n3\n4\n', '@@ -1,2 +1 @@\n-1\n 2\n@@ -4,2 +3 @@\n 4\n-5\n', 0, 2],
    ['\xe8\n', '\xe9\n', '@@ -1 +1 @@\n-\ufffd\n+\ufffd\n', 1, 1],
    ['\xff\xfea\0\n\0', '\xff\xfeb\0\n\0', '@@ -1 +1 @@\n-a\n+b\n', 1, 1],
    ['a\0', 'b\n', '', 0, 0],
  ]) {
    assert.equal(unifiedDiff(bytes(before), bytes(after), 1), diff);
    assert.deepEqual(countChanges(bytes(before), bytes(after)), { added, removed });
  }
});

test('git counts the same lines and applies the diff', needs('git --version'), () => {
  const text = fc.array(fc.constantFrom('a\n', 'b\n', 'c\r\n', '\n', 'd', 'é\n'), {
    minLength: 1,
    maxLength: 40,
    size: 'max',
  });
  const pairs = fc
    .sample(fc.tuple(text, text), { seed: 1, numRuns: 150 })
    .map((pair) => pair.map((lines) => lines.join('')));
  const side = (index) => Object.fromEntries(pairs.map((pair, name) => [`f${name}`, pair[index]]));
  const root = folder(side(0));
  git(root, 'init');
  git(root, 'add', '.');
  writeFiles(root, side(1));
  let patch = '';
  for (const row of git(root, 'diff', '--numstat', '--minimal').trim().split('\n')) {
    const [added, removed, name] = row.split('\t');
    const [before, after] = pairs[name.slice(1)].map((content) => Buffer.from(content));
    assert.deepEqual(countChanges(before, after), { added: Number(added), removed: Number(removed) }, name);
    patch += `--- a/${name}\n+++ b/${name}\n${unifiedDiff(before, after)}`;
  }
  writeFiles(root, { ...side(0), patch });
  git(root, 'apply', 'patch');
  for (const [name, content] of Object.entries(side(1))) assert.equal(readFileSync(join(root, name), 'utf8'), content);
});

test('past the search limit the diff is coarser but still true', () => {
  const lines = (step) => Array.from({ length: 6000 }, (_, n) => `${(n * step) % 6007}\n`).join('');
  const before = lines(1);
  const after = lines(1234);
  const diff = unifiedDiff(bytes(before), bytes(after), 6000).replace(/^@@.*\n/, '');
  const without = (mark) => diff.replace(/^(.)(.*\n)/gm, (_, first, rest) => (first === mark ? '' : rest));
  assert.deepEqual([without('+'), without('-')], [before, after]);
});

test('past the line limit only the extent is given', () => {
  const before = bytes('a\n'.repeat(1_100_000));
  const after = bytes('b\n'.repeat(1_000_000));
  assert.deepEqual(countChanges(before, after), { added: 1_000_000, removed: 1_100_000 });
  assert.equal(unifiedDiff(before, after), '@@ -1,1100000 +1,1000000 @@\n');
});
