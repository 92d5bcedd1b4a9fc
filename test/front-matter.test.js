import assert from 'node:assert/strict';
import test from 'node:test';
import { parseFrontMatter } from '../lib/core-front-matter.ts';

const VALUES = [
  ['a: Use when: tests fail', 'Use when: tests fail'],
  ['A : "say \\"hi\\""', 'say "hi"'],
  ["a: 'it''s' # why", "it's"],
  ['a: fixes #12 # a comment', 'fixes #12'],
  ['a: one\n  two', 'one two'],
  ['a: >-\n  one\n  two', 'one two'],
  ['a: |\n  one\n\n    two', 'one\n\n  two'],
  ['a: [x, "y"]', 'x, y'],
  ['a:\n  - x\n# no\n  - y', 'x, y'],
  ['a:\n- x\n- y', 'x, y'],
  ['a:', ''],
  ['"a": "caf\\xE9 \\u2014 \\U0001F600 C:\\\\new"', 'café — 😀 C:\\new'],
  ['a: "one\\\n  \\ two\\\n  fold"', 'one twofold'],
];

for (const [head, value] of VALUES) {
  test(`${JSON.stringify(head)} reads the same however the file was saved`, () => {
    const text = `---\n${head}\nb: 1\n---\nBody\n---\nMore\n`;
    for (const saved of [text, `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, `\n${text}`])
      assert.deepEqual(parseFrontMatter(saved), { fields: { a: value, b: '1' }, body: 'Body\n---\nMore' });
  });
}

test('with no closed block, all of the text is the body', () => {
  for (const body of ['', 'a: 1', '---\na: 1\nBody', 'Title\n---\na: 1\n---'])
    assert.deepEqual(parseFrontMatter(body), { fields: {}, body });
});

test('a block that is indented as a whole is read', () => {
  assert.deepEqual(parseFrontMatter('---\n  a: one\n    two\n  b: 1\n---\n').fields, { a: 'one two', b: '1' });
});
