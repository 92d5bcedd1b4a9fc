import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseCommands } from '../lib/command-parse.ts';
import { quote } from '../lib/core-text.ts';
import { folder } from './support/folder.js';

const PIECES = [...'ab1 \t\n\r\'"\\$`;&|<>()#=*{}~!é\u00a0', '\\\n', '2>&1', '&&', '$a', "'a b'", '"a b"'];
const tricky = fc.array(fc.constantFrom(...PIECES), { maxLength: 10 }).map((pieces) => pieces.join(''));
const seeded = (numRuns) => ({ seed: 20_261, numRuns });
const wordsOf = (text) => parseCommands(text).value.map((command) => command.words.map((word) => word.text));

test('splits words and commands', () => {
  const cases = [
    ['pytest -k "a or b"', [['pytest', '-k', 'a or b']]],
    [`a 'x;y' "p|q" r\\ s ""`, [['a', 'x;y', 'p|q', 'r s', '']]],
    ['a&&b 2>&1', [['a'], ['b']]],
    ['A=1 B="x y" a C=2', [['a', 'C=2']]],
    ['a "^x\\d+$" end$ "\\$HOME"', [['a', '^x\\d+$', 'end$', '$HOME']]],
    ['a \\\n  b # note', [['a', 'b']]],
    ['a b#c\r\n', [['a', 'b#c']]],
    ['(a || b) && c', [['a'], ['b'], ['c']]],
    ['a &>f b', [['a'], ['b']]],
    ['a b\r#; c', [['a', 'b\r#'], ['c']]],
  ];
  for (const [text, words] of cases) assert.deepEqual(wordsOf(text), words, text);
});

test('refuses what it cannot read', () => {
  const cases = [
    ['a "b', /left open/],
    ['a $(b)', /substitution/],
    ['a "`b`"', /substitution/],
    ['a "$\\\n(b)"', /substitution/],
    ["a $'\\x41'", /substitution/],
    ['a <<END', /here-documents/],
    ['a &&', /nothing comes after &&/],
    ['a b)', /no partner/],
    ['a f(1)', /need quotes/],
    ['&& a', /no command comes before/],
    ['a >', /nothing comes after >/],
    ['a\0', /NUL/],
    ['a'.repeat(100_001), /100,000/],
  ];
  for (const [text, message] of cases) assert.match(parseCommands(text).message, message);
});

test('any words survive quoting', () => {
  const word = fc.oneof(tricky, fc.string({ unit: 'grapheme' })).filter((text) => !text.includes('\0'));
  const property = fc.property(fc.array(word), (words) => {
    const [command, ...others] = parseCommands(['x', ...words.map(quote)].join(' ')).value;
    assert.deepEqual(
      command.words,
      ['x', ...words].map((text) => ({ text })),
    );
    assert.deepEqual(others, []);
  });
  fc.assert(property, seeded(1000));
});

test('any text gives commands or a reason', () => {
  const property = fc.property(tricky, (text) => {
    const parsed = parseCommands(text);
    return parsed.ok ? parsed.value.every((command) => text.includes(command.source)) : parsed.message.length > 0;
  });
  fc.assert(property, seeded(5000));
});

test('what it reads as one plain command, sh reads as the same words', () => {
  const plain = fc.sample(tricky, seeded(8000)).flatMap((text) => {
    const line = `show ${text}`;
    const [command, other] = parseCommands(line).value ?? [];
    if (!command || other || command.joint || command.redirects.length > 0 || /\r\n|>&/.test(line)) return [];
    return command.words.some((word) => word.dynamic || word.glob) ? [] : [{ line, words: command.words.slice(1) }];
  });
  assert.ok(plain.length > 1000);
  const show = `show() { for word; do printf '%s\\001' "$word"; done; printf '\\002'; }`;
  const input = [show, ...plain.map(({ line }) => `${line}\n`)].join('\n');
  const printed = execFileSync('/bin/sh', { input, cwd: folder(), env: { PATH: '' }, encoding: 'utf8' }).split('\x02');
  for (const [at, { line, words }] of plain.entries())
    assert.equal(printed[at], words.map((word) => `${word.text}\x01`).join(''), JSON.stringify(line));
});
