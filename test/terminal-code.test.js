import assert from 'node:assert/strict';
import test from 'node:test';
import { stripVTControlCharacters } from 'node:util';
import { namedDiff } from '../lib/edit-diff.ts';
import { diffRows, numberedDiff } from '../lib/term-diff.ts';
import { createMarkdown } from '../lib/term-markdown.ts';
import { painter } from '../lib/term-output.ts';

const plain = painter({ isTTY: false }, {});
const coloured = painter({ isTTY: true }, { TERM: 'xterm-256color' });

function rows(before, after, width = 80) {
  const diff = namedDiff({ path: 'a.txt', before: Buffer.from(before), after: Buffer.from(after) });
  return diffRows(numberedDiff(diff), width, plain, 1000);
}

function rendered(text, paint) {
  const markdown = createMarkdown(() => 80, paint);
  return [...markdown.push(text), ...markdown.end()];
}

test('a diff numbers removed lines as they were, and the others as they are', () => {
  const lines = Array.from({ length: 1200 }, (_, n) => `line ${n + 1}\n`).join('');
  const changed = rows(lines, `new\n${lines.replace('line 1100\n', '@@ -1 +1 @@\n')}`);
  assert.deepEqual(
    changed.filter((row) => !/^ +\d+ {3}line/.test(row)),
    ['  change a.txt', '     1 + new', '     ⋮', '  1100 - line 1100', '  1101 + @@ -1 +1 @@'],
  );
  assert.equal(changed.at(-1), '  1104   line 1103');
});

test('a long line of a diff goes on under its text, and control codes stay text', () => {
  assert.deepEqual(rows('', `${'x'.repeat(30)}\x1b[2J\n`, 30).slice(1), [
    `    1 + ${'x'.repeat(22)}`,
    `        ${'x'.repeat(8)}␛[2J`,
  ]);
});

test('a code block has no fences in colour, and keeps them where nothing else sets it apart', () => {
  const text = 'Before\n```\nls\n```\nAfter';
  assert.deepEqual(rendered(text, coloured), ['Before', '', coloured('cyan', 'ls'), '', 'After']);
  assert.deepEqual(rendered(text, plain), text.split('\n'));
});

for (const [language, code, style, token] of [
  ['ts title="a.ts"', 'const a = "if";', 'magenta', 'const'],
  ['js', 'const a = "if // so";', 'green', '"if // so"'],
  ['js', '/* one\nconst two */ 3', 'dim', 'const two */'],
  ['Python', 'a = """one\n# two"""', 'green', '# two"""'],
  ['rust', "fn a<'x>(b: &'x str) -> u8 { 7 }", 'yellow', '7'],
  ['sh', 'echo a#b # why', 'dim', '# why'],
  ['json', '{ "key": "value" }', 'magenta', '"key"'],
  ['yaml', '  - name: build', 'magenta', 'name'],
  ['html', '<p class="a">', 'magenta', '<p'],
  ['sql', 'SELECT 1', 'magenta', 'SELECT'],
]) {
  test(`in ${language}, ${token} is ${style}, and the code is unchanged`, () => {
    const shown = rendered(`\`\`\`${language}\n${code}\n\`\`\``, coloured).join('\n');
    assert.ok(shown.includes(coloured(style, token)), JSON.stringify(shown));
    assert.equal(stripVTControlCharacters(shown), code);
  });
}
