import assert from 'node:assert/strict';
import test from 'node:test';
import { fold } from '../lib/term-width.ts';

test('a long line breaks between words, and one with an address in it stays whole', () => {
  assert.equal(fold('one two three four five six\nshort\n', 16), 'one two\n    three four\n    five six\nshort\n');
  const login = 'Open https://example.com/device?code=1234';
  assert.equal(fold(login, 20), login);
});

test('a style that spans lines is opened again on each row', () => {
  const rows = fold('\x1b[31mred\naaa bbb ccc ddd\x1b[0m plain', 12).split('\n');
  assert.deepEqual(rows.slice(1), ['\x1b[31maaa bbb\x1b[0m', '    \x1b[31mccc ddd\x1b[0m', '    plain']);
});
