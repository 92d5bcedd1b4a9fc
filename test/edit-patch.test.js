import assert from 'node:assert/strict';
import { test } from 'node:test';
import { applyHunks, parsePatch } from '../lib/edit-patch.ts';

const envelope = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
const apply = (file, body) =>
  applyHunks(Buffer.from(file), parsePatch(envelope(`*** Update File: f\n${body}`)).value[0].hunks);
const TWINS = 'class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n';

test('reads every kind of entry, however the patch is wrapped', () => {
  const patch = envelope(
    '*** Add File: a b.txt\n+one\n\n+\n\n*** Delete File: old\n*** Update File: x\n*** Move to: y',
  );
  for (const text of [
    patch,
    `\`\`\`diff\n${patch}\n\`\`\``,
    `apply_patch <<'EOF'\n${patch}\nEOF\n`,
    patch.replaceAll('\n', '\r\n'),
  ]) {
    assert.deepEqual(parsePatch(text).value, [
      { action: 'add', path: 'a b.txt', text: 'one\n\n\n' },
      { action: 'delete', path: 'old' },
      { action: 'update', path: 'x', moveTo: 'y', hunks: [] },
    ]);
  }
});

test('a malformed patch is refused with its cause', () => {
  for (const [patch, message] of [
    ['--- a/x\n+++ b/x', /no `\*\*\* Begin Patch`/],
    ['*** Begin Patch\n*** Add File: a\n+x', /cut off/],
    ['*** Begin Patch\n*** Update File: a\n-x\n *** End Patch', /cut off/],
    [`${envelope('*** Delete File: a')}\n*** Begin Patch\n*** Add File: b\n+x`, /cut off/],
    [envelope(''), /names no file/],
    [envelope('+x'), /`\+x` comes before any file/],
    [envelope('*** Add File:'), /names no file/],
    [envelope('*** Add File: a\nx'), /`x`.*must start with `\+`/],
    [envelope('*** Delete File: a\n+x'), /takes no lines/],
    [envelope('*** Update File: a\n@@\n x'), /changes nothing/],
    [envelope('*** Update File: a\n@@\nx'), /`x` must start with a space/],
  ]) {
    const result = parsePatch(patch);
    assert.equal(result.kind, 'bad-patch', patch);
    assert.match(result.message, message);
  }
});

// biome-ignore format: one case a line
const APPLIED = [
  ['context keeps its bytes', 'a \r\nb\r\n“c”\n', ' a\n-b\n+x\n+y\n "c"', 'a \r\nx\r\ny\r\n“c”\n'],
  ['whole lines only', 'ab\nb\n', '-b\n+c', 'ab\nc\n'],
  ['a blank context line with no space', 'a\n\nb\n', ' a\n\n-b\n+c', 'a\n\nc\n'],
  ['a blank line between hunks', 'a\nb\nc\n', '@@\n-a\n+x\n\n@@\n-c\n+y', 'x\nb\ny\n'],
  ['an anchor', TWINS, '@@ class A:\n-    x\n+    y', TWINS.replace('x', 'y')],
  ['nested anchors', TWINS, '@@ class B\n@@   def f():\n-    x\n+    y', TWINS.replace(/x\n$/, 'y\n')],
  ['an anchor that is also context', TWINS, '@@ class B:\n class B:\n+  y', TWINS.replace('B:', 'B:\n  y')],
  ['a unified header', 'a\nb\n', '@@ -7,2 +7,2 @@ cut sho\n a\n-b\n+c', 'a\nc\n'],
  ['the end of the file', 'a\nb\na\n', '-a\n+c\n*** End of File', 'a\nb\nc\n'],
  ['no final newline', 'a\r\nb', ' b\n+c', 'a\r\nb\r\nc'],
  ['lines with no context go last', 'a\n', '+b', 'a\nb\n'],
  ['or below their anchor', 'a\nc\n', '@@ a\n+b', 'a\nb\nc\n'],
  ['an empty file', '', '+a', 'a\n'],
  ['a later hunk looks below the one before', 'x\na\nx\n', '-a\n+b\n@@\n-x\n+y', 'x\nb\ny\n'],
  ['hunks that share context', 'a\nb\nc\n', '-a\n+x\n b\n@@\n b\n-c\n+y', 'x\nb\ny\n'],
  ['hunks out of order', 'a\nb\n', '-b\n+y\n@@\n-a\n+x', 'x\ny\n'],
  ['the indentation of the file', '\tif a:\n\t\tb\n', ' if a:\n     b\n+    c', '\tif a:\n\t\tb\n\t\tc\n'],
];

for (const [name, file, body, expected] of APPLIED) {
  test(`patches: ${name}`, () => {
    const result = apply(file, body);
    assert.equal(result.value?.toString() ?? result.message, expected);
  });
}

test('a hunk that has no one place is refused', () => {
  for (const [file, body, kind, message] of [
    [TWINS, '-    x\n+    y', 'ambiguous', /lines 3, 6/],
    [TWINS, '@@ def f():\n-    x\n+    y', 'ambiguous', /lines 3, 6/],
    [TWINS, '@@ class C:\n-    x\n+    y', 'no-match', /`@@ class C:`.*\n1\tclass A:/],
    [TWINS, '@@ class B:\n-class A:', 'no-match', /not found below `@@ class B:`/],
    ['a\nlet b = 1\n', '-a\n@@\n-let b = 2', 'no-match', /^hunk 2 .*2\tlet b = 1/s],
    ['a\nb\n', '-a\n*** End of File', 'no-match', /at the end of the file/],
    ['a\nb\n', '-a\n+x\n@@\n-a\n+y', 'overlap', /line 1/],
    ['a\0\n', '+b', 'binary', /binary/],
    [Buffer.from('\xe9\n', 'latin1'), '+é', 'encoding', /not valid UTF-8/],
  ]) {
    const result = apply(file, body);
    assert.equal(result.kind, kind, body);
    assert.match(result.message, message);
  }
});
