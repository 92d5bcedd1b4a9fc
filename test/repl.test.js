import assert from 'node:assert/strict';
import { test } from 'node:test';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';

const FILES = {
  'sum.mjs': 'export const sum = (a, b) => a + b;\nexport default 7;\n',
  'old.cjs': 'exports.n = 1;\n',
  'data.json': '{ "a": 5 }',
};
const repl = (code) => ['repl', { code }];
const evaluate = (source) => ['evaluate', { source }];

/** Makes each call in turn, and holds its result to the pattern beside it. */
async function play(rows, options) {
  const run = await scripted(FILES, [{ calls: rows.map(([call]) => call) }, 'done'], options);
  for (const [at, [, pattern]] of rows.entries()) assert.match(run.results[at], pattern);
  return run;
}

test('a snippet is echoed, shows its value, is no check and leaves no file', async () => {
  const { json, cwd } = await play([
    [evaluate('const a = 2;\nconsole.error("e"); console.log("o"); a * 21'), /^> const a = 2;\n> .*\ne\no\n42$/],
    [evaluate('typeof a'), /\n'undefined'$/],
    [evaluate('import seven, { sum as add } from "./sum.mjs"\nadd(seven, require("./old.cjs").n)'), /\n8$/],
    [evaluate('return (await import("./sum.mjs")).default'), /\n7$/],
    [evaluate('setTimeout(() => console.log("later"), 20); 1'), /\n1\nlater$/],
    [evaluate('setTimeout(() => { throw new Error("late") }); 1'), /Uncaught Error: late[\s\S]*exit 1\]$/],
    [evaluate('setInterval(() => {}, 99); 1'), /\n1\n\[what it left running was stopped\]$/],
    [evaluate('process.exit(4)'), /ended with exit 4/],
    [evaluate(`${' '.repeat(4000)}1`), /4,001 characters, and the limit is 4,000/],
  ]);
  assert.deepEqual([json.verdict, json.verification.checks], ['unchecked', []]);
  assert.deepEqual(Object.keys(treeOf(cwd, ['.acuvo'])), Object.keys(FILES).sort());
});

test('the REPL keeps names, through errors, until it is reset', async () => {
  await play([
    [repl('const a = await Promise.resolve(1); function f() {}'), /\[in scope: a, f\]$/],
    [repl('const a = 2; a'), /^2\n/],
    [repl('null.x'), /^Uncaught TypeError/],
    [repl('Promise.reject(new Error("no"))'), /^Uncaught Error: no/],
    [repl('let = ;'), /^Uncaught SyntaxError/],
    [repl('import * as m from "./sum.mjs"; import path from "node:path"; m.sum(a, 1) + path.sep'), /^'3\/'/],
    [repl('import data from "./data.json" with { type: "json" }; data.a'), /^5$/m],
    [repl('"import(x)" // import y from "z"'), /^'import\(x\)'/],
    [repl('{ a, big: 1n }'), /^\{ a: 2, big: 1n \}/],
    [repl('[NaN, null, -0][0]'), /^NaN/],
    [repl('null'), /^null/],
    [['repl_reset', {}], /afresh/],
    [repl('typeof a'), /^'undefined'\n\[in scope: nothing\]$/],
  ]);
});

test('an edited file is said to be cached, and a reset loads it afresh', async () => {
  const load = repl('require("./old.cjs").n');
  await play([
    [load, /^1\n\[in scope/],
    [['edit_file', { path: 'old.cjs', old_string: '1', new_string: '2' }], /old\.cjs/],
    [load, /"old\.cjs" changed.*repl_reset/],
    [['repl_reset', {}], /afresh/],
    [load, /^2\n\[in scope/],
  ]);
});

test('a hung expression ends the process, and the next call starts a new one', async () => {
  const hung = /no result within 2 s, so the process was ended/;
  const rows = [
    [repl('const a = 1; for (;;);'), hung],
    [repl('typeof a'), /^'undefined'/],
    [evaluate('await new Promise(() => {})'), hung],
  ];
  await play(rows, { args: ['--command-timeout', '2'] });
});

test('secrets are neither passed nor shown, and output is bounded', async () => {
  const rows = [
    [repl('process.env.ACUVO_API_KEY ?? "sk-" + "very-secret-value"'), /^'\[redacted\]'/],
    [repl('typeof process.env.ACUVO_API_KEY'), /^'undefined'/],
    [repl('console.log("x\\n".repeat(1e6)); 9'), /^[x\n]{1,5000}\[… .* left out …\][x\n]{1,9000}9\n/],
  ];
  await play(rows, { env: { ACUVO_API_KEY: 'sk-very-secret-value' } });
});

test('what snippets write is listed and undone', async () => {
  const cwd = folder(FILES);
  const before = treeOf(cwd);
  const rows = [
    [evaluate('require("fs").rmSync("data.json")'), /no output/],
    [repl('require("fs").writeFileSync("new.txt", "")'), /no value/],
  ];
  const { json } = await play(rows, { cwd });
  assert.deepEqual(
    json.changes.map(({ path }) => path),
    ['data.json', 'new.txt'],
  );
  await acuvo(['rewind', 'last'], { cwd });
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
});
