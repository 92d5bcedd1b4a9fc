import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { unifiedDiff } from '../lib/edit-diff.ts';
import { applyHunks, parsePatch } from '../lib/edit-patch.ts';
import { replaceText } from '../lib/edit-replace.ts';
import { rewriteText } from '../lib/edit-rewrite.ts';
import { decodeText } from '../lib/edit-text.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 500 });
const textOf = (...pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }).map((all) => all.join(''));
const messy = textOf('a', 'b', ' ', '  ', '\t', '\n', '\r\n', '\r', '“', '"', '…', '.', '😀', '\u00a0');
const noise = fc
  .array(fc.constantFrom(0x61, 0x20, 0x0a, 0x0d, 0x80, 0x9f, 0xa9, 0xbd, 0xbf, 0xc3, 0xe2, 0xed, 0xef, 0xf0), {
    maxLength: 30,
    size: 'max',
  })
  .map((bytes) => Buffer.from(bytes));
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

test('whatever bytes surround or lie inside a match, only the edit changes', () => {
  check(noise, noise, noise, (before, inside, after) => {
    const seen = decodeText(join('X', inside, 'Y')).replace(/(?<!\r)\r\n/g, '\n');
    const result = replaceText(join(before, 'X', inside, 'Y', after), seen, `P${seen.slice(1, -1)}Q`, false);
    assert.deepEqual(result.value?.bytes, join(before, 'P', inside, 'Q', after));
  });
});

test('a file rewritten with the text it shows is the same file', () => {
  check(
    fc.oneof(
      noise,
      messy.map((text) => Buffer.from(`\ufeff${text}`, 'utf16le')),
    ),
    (file) => {
      assert.deepEqual(rewriteText(file, decodeText(file)).value, file);
    },
  );
});

test('an exact replacement of every match agrees with split and join', () => {
  const text = textOf('a', 'b', '$&', '\n', 'é');
  check(text, text, text, fc.nat(), (file, other, newText, cut) => {
    const oldText = file.slice(cut % 7, (cut % 7) + 1 + (cut % 3));
    fc.pre(oldText !== '' && oldText !== newText);
    const result = replaceText(Buffer.from(file + other), oldText, newText, true);
    assert.equal(result.value.bytes.toString(), (file + other).split(oldText).join(newText));
  });
});

test('an accepted edit, however loose, changes visible text just as asked', () => {
  const visible = (text) => text.replace(/\s/g, '').replaceAll('“', '"').replaceAll('…', '...');
  const blurs = [
    (text) => text,
    (text) => text.replace(/[ \t]*\r?\n/g, '\n'),
    (text) => text.replaceAll('\t', '    ').replaceAll('“', '"').replaceAll('…', '...'),
  ];
  check(messy, messy, messy, messy, fc.constantFrom(...blurs), (before, middle, after, newText, blur) => {
    const result = replaceText(Buffer.from(`${before}<${middle}>${after}`), blur(`<${middle}>`), newText, false);
    fc.pre(result.ok);
    const text = result.value.bytes.toString();
    assert.ok(text.startsWith(before.replace(/[ \t]+$/, '')) && text.endsWith(after));
    assert.equal(visible(text), visible(before + newText + after));
  });
});

test('a block quoted in another style is edited in the style of the file', () => {
  const line = fc.record({ depth: fc.nat(1), trail: fc.constantFrom('', ' ', '\t') });
  const block = fc.array(line, { minLength: 2, maxLength: 6 });
  const unit = fc.constantFrom('\t', '  ', '    ');
  check(block, unit, fc.nat(2), fc.constantFrom('\n', '\r\n'), (lines, level, base, end) => {
    const real = lines.map(({ depth, trail }, n) => `${level.repeat(base + depth)}f(“${n}”)${trail}${end}`);
    const typed = lines.map(({ depth }, n) => `${(level === '\t' ? '    ' : level).repeat(depth)}f("${n}")\n`);
    const added = (from) => from[0].replace(/f.*/, 'g()');
    const newText = [typed[0], added(typed), ...typed.slice(1)].join('');
    const result = replaceText(Buffer.from(real.join('')), typed.join(''), newText, false);
    assert.equal(result.value?.bytes.toString(), [real[0], added(real), ...real.slice(1)].join(''));
  });
});

test('the diff of two files, sent as a patch, turns one into the other', () => {
  const fates = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'drop', 'add', 'change'), {
    maxLength: 40,
    size: 'max',
  });
  check(fates, fc.constantFrom('\n', '\r\n'), fc.constantFrom('utf8', 'utf16le'), (all, end, encoding) => {
    const side = (absent, mark) => [
      'top',
      ...all.flatMap((fate, n) => (fate === absent ? [] : `é${n}${fate === 'change' ? mark : ''}`)),
    ];
    const before = `${side('add', '').join('\n')}\n`;
    const after = `${side('drop', '!').join('\n')}\n`;
    fc.pre(before !== after);
    const diff = unifiedDiff(Buffer.from(before), Buffer.from(after), 1);
    const [{ hunks }] = parsePatch(`*** Begin Patch\n*** Update File: f\n${diff}*** End Patch`).value;
    const encode = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', end)}`, encoding);
    assert.deepEqual(applyHunks(encode(before), hunks).value, encode(after));
  });
});
