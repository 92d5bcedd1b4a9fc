import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { EMPTY, edit } from '../lib/term-editor.ts';
import { openHistory } from '../lib/term-history.ts';
import { createDecoder } from '../lib/term-keys.ts';
import { createMarkdown } from '../lib/term-markdown.ts';
import { painter } from '../lib/term-output.ts';
import { fold, widthOf } from '../lib/term-width.ts';
import { folder } from './support/folder.js';

function decode(chunks, gapMs = 1) {
  const decoder = createDecoder();
  return [...chunks.flatMap((chunk, at) => decoder.feed(chunk, 1000 + at * gapMs)), ...decoder.flush()];
}

function rendered(pieces, width = 40) {
  const markdown = createMarkdown(() => width, painter({ isTTY: false }, {}));
  const push = (piece) => {
    markdown.pending();
    return markdown.push(piece);
  };
  return [...pieces.flatMap(push), ...markdown.end()];
}

test('a paste holds no Enter, wherever the reads split it', () => {
  for (const bytes of ['\x1b[200~a\rtwo\r\nthree\r\x1b[201~', 'a\rtwo\r\nthree\r']) {
    for (let first = 1; first < bytes.length; first++) {
      for (let second = first + 1; second < bytes.length; second++) {
        const chunks = [bytes.slice(0, first), bytes.slice(first, second), bytes.slice(second)];
        const keys = decode(chunks);
        assert.ok(!keys.some(({ name }) => name === 'enter'), JSON.stringify(chunks));
        assert.equal(keys.reduce(edit, EMPTY).text, 'a\ntwo\nthree\n', JSON.stringify(chunks));
      }
    }
  }
});

test('a Tab that ends a burst of typing is a key, and one inside a paste is text', () => {
  for (const chunks of [['see @dee\t'], ['see @dee', '\t'], [...'see @dee\t']]) {
    const keys = decode(chunks);
    assert.deepEqual([keys.slice(0, -1).reduce(edit, EMPTY).text, keys.at(-1).name], ['see @dee', 'tab']);
  }
  for (const bytes of ['one\t\ttwo', 'one\ttwo\r\tthree\t']) {
    for (let cut = 1; cut < bytes.length; cut++) {
      const keys = decode([bytes.slice(0, cut), bytes.slice(cut)]);
      assert.equal(keys.map(({ text }) => text).join(''), bytes.replace('\r', '\n'), `${bytes} at ${cut}`);
    }
  }
});

test('keys have one name in every encoding', () => {
  const cases = {
    enter: ['\r', '\x1b[13u'],
    escape: ['\x1b', '\x1b[27u'],
    'ctrl-c': ['\x03', '\x1b[99;5u', '\x1b[27;5;99~', '\x1b[1089::99;5u'],
    'alt-b': ['\x1bb', '\x1b[98;3u'],
    'ctrl-left': ['\x1b[1;5D'],
    home: ['\x1b[H', '\x1bOH', '\x1b[1~'],
  };
  for (const [name, encodings] of Object.entries(cases))
    for (const bytes of encodings) assert.deepEqual(decode([...bytes]), [{ name, text: '' }], JSON.stringify(bytes));
});

test('the readline keys do what they do in a shell', () => {
  const cases = {
    'ctrl-w': 'fix |',
    'alt-backspace': 'fix src/a.|',
    'ctrl-a alt-f ctrl-k': 'fix|',
    'alt-b ctrl-u ctrl-e ctrl-y': 'jsfix src/a.|',
    'ctrl-t': 'fix src/a.sj|',
    'home ctrl-d right delete': 'i| src/a.js',
    'ctrl-u ctrl-_': 'fix src/a.js|',
  };
  for (const [names, wanted] of Object.entries(cases)) {
    const keys = names.split(' ').map((name) => ({ name, text: '' }));
    const { text, cursor } = keys.reduce(edit, edit(EMPTY, { name: 'text', text: 'fix src/a.js' }));
    assert.equal(`${text.slice(0, cursor)}|${text.slice(cursor)}`, wanted, names);
  }
});

test('width is counted in columns', () => {
  assert.deepEqual(
    ['abc', '東京', 'e\u0301', '👨‍👩‍👧', '🇯🇵', '❤️', '\x1b[1mab\x1b[0m'].map(widthOf),
    [3, 4, 1, 2, 2, 2, 2],
  );
});

test('a long line breaks between words, and one with an address in it stays whole', () => {
  assert.equal(fold('one two three four five six\nshort\n', 16), 'one two\n    three four\n    five six\nshort\n');
  const login = 'Open https://example.com/device?code=1234';
  assert.equal(fold(login, 20), login);
});

test('a style that spans lines is opened again on each row', () => {
  const rows = fold('\x1b[31mred\naaa bbb ccc ddd\x1b[0m plain', 12).split('\n');
  assert.deepEqual(rows.slice(1), ['\x1b[31maaa bbb\x1b[0m', '    \x1b[31mccc ddd\x1b[0m', '    plain']);
});

test('Markdown comes out the same however it streams, and code is left alone', () => {
  const source =
    '1. **Run** it:\r\n   ```sh\n   ls **/*.js\n   ```\n\n\n> a [link](http://a.b)\n\n|k|v|\n|-|-|\n|東|2|\nend';
  const wanted = [
    '1. Run it:',
    '```sh',
    'ls **/*.js',
    '```',
    '',
    '│ a link (http://a.b)',
    '',
    'k   v',
    '──  ─',
    '東  2',
    'end',
  ];
  assert.deepEqual(rendered([source]), wanted);
  assert.deepEqual(rendered([...source]), wanted);
});

test('names, globs and sums are not taken for emphasis', () => {
  for (const line of ['a_b_c and __init__.py', '*.js and src/**/*.ts', '2 * 3 * 4 and 2**3**4', 'rows[0](x)'])
    assert.deepEqual(rendered([line]), [line]);
});

test('a table too wide for the window loses no word', () => {
  const source =
    '| Name | What it does | Default |\n|-|-|-|\n| budget | the most that one run may spend | five cents |';
  for (const width of [20, 40]) {
    const rows = rendered([source], width);
    assert.ok(rows.every((row) => widthOf(row) <= width));
    for (const word of source.match(/\w+/g)) assert.ok(rows.join(' ').includes(word), word);
  }
});

test('history skips damaged lines, names a newer format, and stores no key', () => {
  const lines = '\ufeff{"v":1,"text":"old"}\r\n{"v":2,"text":"new"}\n{"v":1,"te';
  const file = join(folder({ history: lines }), 'history');
  const warnings = [];
  const env = { OPENROUTER_API_KEY: 'a-key-made-up-for-this-test' };
  openHistory(file, env, assert.fail).add(`use ${env.OPENROUTER_API_KEY}`);
  const [old, added, ...rest] = openHistory(file, env, (text) => warnings.push(text)).entries();
  assert.deepEqual([old, added.slice(0, 4), rest], ['old', 'use ', []]);
  assert.doesNotMatch(readFileSync(file, 'utf8'), /made-up/);
  assert.match(warnings.join(), /format 2/);
});

test('history that cannot be saved says so once and still serves the session', () => {
  const warnings = [];
  const history = openHistory(join(folder({ file: '' }), 'file/history'), {}, (text) => warnings.push(text));
  for (const text of ['one', 'two']) history.add(text);
  assert.equal(warnings.length, 1);
  assert.deepEqual(history.entries(), ['one', 'two']);
});
