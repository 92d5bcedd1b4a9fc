import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { pageBytes, pageFile } from '../lib/workspace-page.ts';
import { BLOCK_BYTES } from '../lib/workspace-search-lines.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const page = (content, request) => pageBytes(Buffer.from(content), { maxChars: 4000, ...request });
const FIVE = 'one\ntwo\nf(x)\nfour\ntwo\n';

for (const [name, content, request, expected] of [
  ['a whole file has no footer', '\ufeffa\r\n\r\nb', {}, '1\ta\n2\t\n3\tb'],
  ['UTF-16', Buffer.from('\ufeffé\r\n', 'utf16le'), {}, '1\té'],
  ['an empty file', '', {}, '[The file is empty.]'],
  ['a range', FIVE, { offset: 2, limit: 1 }, '2\ttwo\n[Lines 2-2 of 5. Continue with offset 3.]'],
  ['a range to the end', FIVE, { offset: 4, limit: 2 }, '4\tfour\n5\ttwo'],
  ['past the end', FIVE, { offset: 6 }, 'past-end'],
  ['a negative offset', FIVE, { offset: -1 }, 'bad-range'],
  ['around text', FIVE, { around: 'f(x)', limit: 3 }, /^2\ttwo\n3\tf\(x\)\n4\tfour\n\[Lines 2-4/],
  ['around a regex', FIVE, { around: '^fo+', limit: 1 }, /^4\tfour\n/],
  ['around a number', FIVE, { around: '4', limit: 1 }, /^4\tfour\n/],
  ['around one of several', FIVE, { around: 'two' }, /Centred on line 2\. Other matching lines: 5\./],
  ['around, from an offset', FIVE, { around: 'two', offset: 3, limit: 1 }, '5\ttwo'],
  ['around nothing', FIVE, { around: 'six' }, 'no-match'],
  ['around a catastrophic regex', `${'a'.repeat(99)}!`, { around: '^(a+)+$' }, 'slow-pattern'],
  ['around, after wide lines', `${`${'w'.repeat(900)}\n`.repeat(50)}here`, { around: 'here' }, /\n51\there$/],
  ['a long line', `${'x'.repeat(3 * BLOCK_BYTES)}\nb`, {}, /^1\tx{1000}… \[long line cut.*\n2\tb$/],
  ['around, deep in a long line', `${'x'.repeat(3 * BLOCK_BYTES)}here`, { around: 'here' }, /^1\t…x+here /],
  ['a character across two blocks', `${'x'.repeat(BLOCK_BYTES - 2)}\n東\n`, { offset: 2 }, '2\t東'],
  ['CRLF across two blocks', `${'x'.repeat(BLOCK_BYTES - 3)}\na\r\nb`, { offset: 2 }, '2\ta\n3\tb'],
  ['a binary', 'a\0\0b', {}, 'binary'],
]) {
  test(name, () => {
    const result = page(content, request);
    (expected instanceof RegExp ? assert.match : assert.equal)(result.kind ?? result.value.text, expected);
  });
}

test('following the offsets shows every line once, each page within its size', () => {
  const lines = fc.array(fc.stringMatching(/^[a-z é]{0,60}$/), { minLength: 1, maxLength: 80, size: 'max' });
  const covers = (all, maxChars) => {
    const seen = [];
    for (let offset = 1; offset; ) {
      const { text } = page(`${all.join('\n')}\n`, { offset, maxChars }).value;
      assert.ok(text.length <= maxChars);
      seen.push(...text.split('\n').filter((row) => !row.startsWith('[')));
      offset = Number(/offset (\d+)/.exec(text)?.[1]);
    }
    assert.deepEqual(
      seen,
      all.map((line, index) => `${index + 1}\t${line}`),
    );
  };
  fc.assert(fc.property(lines, fc.integer({ min: 250, max: 900 }), covers), { seed: 7 });
});

test('a very large file gives its size in place of a line count', () => {
  const file = join(folder({ big: `${'x'.repeat(99)}\n`.repeat(200_000) }), 'big');
  const { text } = pageFile(file, { offset: 150_000, limit: 1, maxChars: 999 }).value;
  assert.match(text, /^150000\tx+\n\[Lines 150000-150000 of a 20 MB file\. Continue with offset 150001\.\]$/);
});

test('only regular files are read', needs('command -v mkfifo'), () => {
  const root = folder();
  execFileSync('mkfifo', [join(root, 'pipe')]);
  const kinds = ['pipe', '.', 'gone'].map((name) => pageFile(join(root, name), { maxChars: 999 }).kind);
  assert.deepEqual(kinds, ['special', 'folder', 'missing']);
});
