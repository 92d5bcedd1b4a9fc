/** Writes that would damage a file: our own marks, a remark in place of its text, and JSON that no longer parses. */
import assert from 'node:assert/strict';
import test from 'node:test';
import { checkNoMarks } from '../lib/edit-marks.ts';
import { rewriteText } from '../lib/edit-rewrite.ts';
import { syntaxError } from '../lib/lsp-syntax.ts';
import { pageBytes } from '../lib/workspace-page.ts';
import { scripted } from './support/acuvo.js';
import { edit, run, write } from './support/projects.js';

const lines = (count, from = 0) => Array.from({ length: count }, (_, n) => `step(${from + n});\n`).join('');
const isRefused = (before, after, { toolResults = [], byUser = [] } = {}) =>
  !checkNoMarks(before === null ? null : Buffer.from(before), Buffer.from(after), { toolResults, byUser }).ok;
const pageOf = (text, request) =>
  pageBytes(Buffer.from(text), { maxChars: 9000, ...request }).value.text.replace(/^\d+\t/gm, '');

test('a page that is written back with its notice, or with a cut line, is refused', () => {
  const long = `${Array.from({ length: 900 }, (_, n) => n).join(',')}\nend\n`;
  assert.ok(isRefused(lines(60), pageOf(lines(60), { limit: 20 })));
  assert.ok(isRefused(long, pageOf(long)));
  assert.ok(isRefused(long, pageOf(long).replace(/ \[long line.*/, '')));
  assert.ok(!isRefused(lines(60), pageOf(lines(60))));
  const sentence = 'word '.repeat(30).trim();
  assert.ok(!isRefused(`${sentence}\n`, `${sentence}…\n`));
});

test('[redacted] is refused where it stands for a value, and is ordinary text elsewhere', () => {
  const toolResults = ['password: [redacted]\n[exit 0]'];
  assert.ok(isRefused(null, '{ "password": "[redacted]" }', { toolResults }));
  assert.ok(isRefused('url = "db://a:hunter2@b"\n', 'url = "db://a:[redacted]@b"\n'));
  assert.ok(!isRefused(null, "const MASK = '[redacted]';", { toolResults }));
  assert.ok(!isRefused('password: [redacted]\n', 'password: [redacted]\n  password: [redacted]\n', { toolResults }));
  assert.ok(!isRefused('log(f"{key}")\n', 'log(f"[redacted]")\n'));
  assert.ok(isRefused('password: abc\n', 'password: [redacted]\n', { toolResults, byUser: ['it says [redacted]'] }));
  assert.ok(isRefused("  'abc',\n", "  '[redacted]',\n"));
  assert.ok(!isRefused('key: abc\n', 'key: [redacted]\n', { byUser: ['replace the key with [redacted]'] }));
});

test("a command's shortened output is not saved by any tool, and the model is told why", async () => {
  const files = { 'a.txt': 'old', 'print.cjs': "console.log('line\\n'.repeat(9000))" };
  const shown = (body) => body.messages.find(({ role }) => role === 'tool').content;
  const steps = [
    run('node print.cjs'),
    (body) => write('a.txt', shown(body)),
    (body) => edit('a.txt', 'old', shown(body)),
  ];
  const { read, results } = await scripted(files, [...steps, 'Done.']);
  assert.equal(read('a.txt'), 'old');
  for (const result of results.slice(1)) assert.match(result, /was not changed.*showed only part of the text/);
});

test('most of a file is not dropped for a remark, in any language', () => {
  const file = Buffer.from(lines(60));
  for (const remark of [
    '// 其余代码保持不变',
    '# Rest der Datei unverändert',
    '/* el resto sigue igual */',
    '(* reste inchangé *)',
    "' остальное без изменений",
    'REM le reste',
    '"""以下省略"""',
    '（以下同じ）',
    '[resto do arquivo]',
    '...',
    '#其余代码保持不变',
    'pass  # el resto sigue igual',
    'Der Rest bleibt unverändert.',
    '// loput kuten ennenkin',
  ]) {
    assert.equal(rewriteText(file, `changed();\n${lines(4)}${remark}\n`).kind, 'placeholder', remark);
    assert.equal(rewriteText(file, `${lines(4)}${remark}\n${lines(2, 58)}`).kind, 'placeholder', remark);
    assert.ok(rewriteText(file, `${lines(50)}${remark}\n`).ok, remark);
  }
  assert.ok(rewriteText(file, '// Ein einziger Schritt genügt.\nstepAll();\n').ok);
  assert.equal(rewriteText(file, '// Die anderen bleiben unverändert\nadded();\n').kind, 'placeholder');
  for (const honest of [
    lines(4),
    `/** The first steps. */\n${lines(4)}`,
    `${lines(2)}# Later\n${lines(2, 9)}`,
    "export * from './b.js';\n// Kept so that old imports work.\n",
    'def get(self):\n    ...\n',
    '[flake8]\nmax = 1\n',
    "const state = 'unchanged';\n",
  ])
    assert.ok(rewriteText(file, honest).ok, honest);
});

test('valid JSON that becomes invalid is told of under any name, unless its format allows that', () => {
  const isTold = (path, after, before = '{"a": 1}') => !!syntaxError(path, Buffer.from(before), Buffer.from(after));
  for (const path of ['n.ipynb', 'data.json', 'site.webmanifest', '.prettierrc', 'composer.lock']) {
    for (const after of ['{"a": 1,}', '{"a": "x\ny"}', '{"a": 1}\n{"b": 2}', '']) assert.ok(isTold(path, after), path);
    assert.ok(!isTold(path, '{"a": 2}'), path);
  }
  assert.ok(isTold('big.ipynb', `{"a": "${'x'.repeat(3e6)}`));
  for (const path of ['tsconfig.json', '.vscode/settings.json', 'a.yml']) assert.ok(!isTold(path, '{"a": 1,} // why'));
  assert.ok(!isTold('notes.json', '{"a": 1,}', '{"a": 1} // why'));
});
