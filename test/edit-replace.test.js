import assert from 'node:assert/strict';
import { test } from 'node:test';
import { replaceText } from '../lib/edit-replace.ts';
import { rewriteText } from '../lib/edit-rewrite.ts';
import { decodeText, encodingOf, isBinary } from '../lib/edit-text.ts';

const latin1 = (text) => Buffer.from(text, 'latin1');
const ENCODERS = {
  'utf-8': (text) => Buffer.from(`\ufeff${text}`),
  'utf-16le': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'utf-16be': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};
const PYTHON = 'class A:\n    def f(self):\n        return x\n';

// biome-ignore format: one case a line
const APPLIED = [
  ['LF text in a CRLF file', 'a\r\nb\r\n', 'a\nb', 'a\nc\nd', 'a\r\nc\r\nd\r\n', 'line-ends'],
  ['mixed line ends', 'a\r\nb\nc\rd\n', 'b', 'x', 'a\r\nx\nc\rd\n', 'exact'],
  ['added lines take the local line end', 'a\nb\r\nc\n', 'b', 'x\ny', 'a\nx\r\ny\r\nc\n', 'exact'],
  ['a CRLF is not split', 'a\r\nb\r\n', '\nb', '', 'a\r\n', 'line-ends'],
  ['a change of line ends alone', 'a\r\nb\r\n', 'a\r\n', 'a\n', 'a\nb\r\n', 'exact'],
  ['dollar signs', 'X', 'X', '$$ $& $1', '$$ $& $1', 'exact'],
  ['no final newline', 'a\nb', 'b\n', 'c\nd\n', 'a\nc\nd', 'line-ends'],
  ['the strictest step wins', 'a \nb\na\nb\n', 'a\nb', 'c', 'a \nb\nc\n', 'exact'],
  ['trailing space in the file', 'a  \nb\t\nc\n', 'a\nb\nc', 'a\nB\nc', 'a  \nB\t\nc\n', 'trailing-space'],
  ['trailing space in the old text', 'a\nb\n', 'a \nb ', 'a \nc', 'a\nc\n', 'trailing-space'],
  ['one level too few', PYTHON, 'def f(self):\n    return x', 'def f(self):\n    y = 1\n\n    return y', 'class A:\n    def f(self):\n        y = 1\n\n        return y\n', 'indent'],
  ['one level too many', 'if a:\n  b\n', '  if a:\n    b', '  if a:\n    b\n  c', 'if a:\n  b\nc\n', 'indent'],
  ['spaces for tabs', '\tif a {\n\t\tb\n\t}\n', '  if a {\n    b', '  if a {\n    if c {\n      b\n    }', '\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n', 'indent'],
  ['spaces for tabs, shifted', '\t\tb\n', '    b', '    if c:\n        b', '\t\tif c:\n\t\t\tb\n', 'indent'],
  ['tabs for spaces', 'f:\n  g:\n    b\n', '\t\tb', '\t\tc:\n\t\t\tb', 'f:\n  g:\n    c:\n      b\n', 'indent'],
  ['an unindented line that gains lines', PYTHON, 'return x', 'y = x\nreturn y', PYTHON.replace('return x', 'y = x\n        return y'), 'indent'],
  ['an under-indented line that gains a block', PYTHON, '    return x', '    if x:\n        return x', PYTHON.replace('return x', 'if x:\n            return x'), 'indent'],
  ['later lines written where they belong', PYTHON, 'return x', 'y = x\n        return y', PYTHON.replace('return x', 'y = x\n        return y'), 'exact'],
  ['a definition added after a block', PYTHON, 'return x', 'return x\n\ndef g():\n    pass', `${PYTHON}\ndef g():\n    pass\n`, 'exact'],
  ['an unindented line removed', 'if a:\n  b\n  c\n', 'b\n', '', 'if a:\n  c\n', 'indent'],
  ['curly quotes in the old text', 'say("a", 1)\n', 'say(“a”, 1)', 'say(“a”, 2)', 'say("a", 2)\n', 'punctuation'],
  ['typography in the file', 'x it’s – one… “so” y\n', 'it\'s - one... "so"', 'it\'s - two... "so"', 'x it’s – two… “so” y\n', 'punctuation'],
  ['every step at once', '\tf(“a”) \r\n\tg()\r\n', 'f("a")\ng()', 'f("b")\ng()\nh()', '\tf(“b”) \r\n\tg()\r\n\th()\r\n', 'punctuation'],
  ['line numbers from a read', 'a\n  b\nc\n', '2\t  b\n3\tc', '2\t  x\n3\tc', 'a\n  x\nc\n', 'exact'],
];

for (const [name, file, oldText, newText, expected, how] of APPLIED) {
  test(`replaces: ${name}`, () => {
    const result = replaceText(Buffer.from(file), oldText, newText, false);
    assert.deepEqual([result.value?.bytes.toString() ?? result.message, result.value?.how], [expected, how]);
  });
}

// biome-ignore format: one case a line
const REFUSED = [
  ['two matches', 'a\nb\na\n', 'a', 'c', 'ambiguous', /2 places, at lines 1, 3\..*replace_all/],
  ['overlapping matches', 'aaa', 'aa', 'b', 'ambiguous', /2 places/],
  ['two loose matches', ' a\n b\n  a\n  b\n', 'a\nb', 'c', 'ambiguous', /lines 1, 3/],
  ['a similar line', 'one\nlet total = 1;\nend\n', 'let total = 2;', 'x', 'no-match', /line 2:\n1\tone\n2\tlet total = 1;\n3\tend$/],
  ['an uneven shift', '  if a:\n    b\n', 'if a:\nb', 'c', 'no-match', /differ in indentation/],
  ['a shift past the margin', 'a\nb\n', '  a\n  b', '  a\nb', 'no-match', /indentation/],
  ['a loose match inside a word', 'max = 10\n', '\tmax = 1', 'y', 'no-match', /1\tmax = 10/],
  ['an edit already made', 'let total = 2;\n', 'let total = 1;', 'let total = 2;', 'no-match', /already at line 1/],
  ['numbers that are data', '2\tfoo\n', '3\tfoo', '3\tbar', 'no-match', /line numbers/],
  ['nothing like it', 'a\n', 'zebra', 'b', 'no-match', /No line is like it/],
  ['the same text', 'a', 'a', 'a', 'unchanged', /the same/],
  ['the same result', '“a”', '"a"', '“a”', 'unchanged', /already/],
  ['no old text', 'a', '', 'b', 'empty', /write_file/],
  ['a binary file', 'a\0', 'a', 'b', 'binary', /binary/],
  ['half a new character', 'a', 'a', '\ud83d', 'encoding', /ud83d/],
  ['half an old character', '😀', '\ud83d', 'a', 'encoding', /surrogate/],
  ['a placeholder', 'a\nb\nc\nd\n', 'a\nb\nc\nd', 'x\n// ... existing code ...', 'placeholder', /4 lines would be lost/],
];

for (const [name, file, oldText, newText, kind, message] of REFUSED) {
  test(`refuses: ${name}`, () => {
    const result = replaceText(Buffer.from(file), oldText, newText, false);
    assert.equal(result.kind, kind);
    assert.match(result.message, message);
  });
}

test('replace_all counts its matches and indents each where it is', () => {
  const { bytes, count, line } = replaceText(Buffer.from('x\n a\n b\n\ta\n\tb\n'), 'a\nb', 'a\nc', true).value;
  assert.deepEqual([bytes.toString(), count, line], ['x\n a\n c\n\ta\n\tc\n', 2, 3]);
});

test('a miss in a very long line shows the part that is close', () => {
  const file = Buffer.from(`${'a,'.repeat(50_000)}callTheThing(1);${'b,'.repeat(50_000)}`);
  const { message } = replaceText(file, 'callTheThing(2)', 'x', false);
  assert.match(message, /callTheThing\(1\)/);
  assert.ok(message.length < 500);
});

test('bytes that are not UTF-8 survive, and only ASCII joins them', () => {
  const file = latin1('one\ncaf\xe9 = 1 \xe2\x82 \xc3\xa9\n');
  assert.deepEqual(replaceText(file, 'one', 'two', false).value.bytes, latin1('two\ncaf\xe9 = 1 \xe2\x82 \xc3\xa9\n'));
  const across = replaceText(file, 'caf\ufffd = 1 \ufffd é', 'x.caf\ufffd = 2 \ufffd é;', false);
  assert.deepEqual(across.value.bytes, latin1('one\nx.caf\xe9 = 2 \xe2\x82 \xc3\xa9;\n'));
  assert.equal(replaceText(file, 'one', 'é', false).kind, 'encoding');
});

for (const [label, encode] of Object.entries(ENCODERS)) {
  test(`a ${label} file keeps its BOM and encoding`, () => {
    const file = encode('é\r\nb\r\n');
    assert.deepEqual([encodingOf(file), isBinary(file), decodeText(file)], [label, false, 'é\r\nb\r\n']);
    assert.deepEqual(replaceText(file, 'é', '😀\nc', false).value.bytes, encode('😀\r\nc\r\nb\r\n'));
    assert.deepEqual(rewriteText(file, '\ufeff東\n').value, encode('東\r\n'));
  });
}

test('a rewrite keeps the line ends of the file', () => {
  for (const [file, text, expected] of [
    ['a\r\nb\r\n', 'x\ny\nz\n', 'x\r\ny\r\nz\r\n'],
    ['a\nb\n', 'x\r\n', 'x\n'],
    ['a\r\nb\nc\r\n', 'a\nB\nc\n', 'a\r\nB\nc\r\n'],
    ['', 'a\r\nb\n', 'a\r\nb\n'],
    [null, 'a\r\nb\n', 'a\r\nb\n'],
  ]) {
    assert.equal(rewriteText(file === null ? null : Buffer.from(file), text).value.toString(), expected);
  }
});

test('a rewrite keeps bytes that it cannot spell, or is refused', () => {
  const file = latin1('a\ncaf\xe9\n');
  assert.deepEqual(rewriteText(file, 'b\ncaf\ufffd!\n').value, latin1('b\ncaf\xe9!\n'));
  for (const text of ['a\ncafe\n', 'a\ncafé\n', 'é\ncaf\ufffd\n'])
    assert.equal(rewriteText(file, text).kind, 'encoding');
  assert.equal(rewriteText(Buffer.from('a\0'), 'a').kind, 'encoding');
  assert.equal(rewriteText(null, '\udc00').kind, 'encoding');
});

test('a placeholder is refused only where it stands for lost lines', () => {
  const long = Array.from({ length: 200 }, (_, n) => `line(${n});\n`).join('');
  const rewrite = (file, line) => rewriteText(Buffer.from(file), `a\nb\nc\nd\ne\n${line}\n`);
  for (const line of [
    '// ... rest of the file unchanged ...',
    '# rest of the code remains the same',
    '// The rest is unchanged.',
    '/* ... existing code ... */',
    '{/* rest of component */}',
    '<!-- remaining content unchanged -->',
    '// ... (other methods stay the same)',
    '[Rest of the document]',
    '... rest unchanged ...',
    '// everything else stays the same',
    '# (remaining 195 lines unchanged)',
    '// rest of file is the same as before',
  ]) {
    assert.equal(rewrite(long, line).kind, 'placeholder', line);
    assert.ok(rewriteText(Buffer.from(long), `${long}${line}\n`).ok, line);
    assert.ok(rewrite(`${long}${line}\n`, line).ok, line);
  }
  for (const line of [
    '...rest,',
    '// Other methods',
    '# existing users remain unchanged',
    'log("rest unchanged")',
    '...',
  ]) {
    assert.ok(rewrite('line();\n'.repeat(12), line).ok, line);
  }
});
