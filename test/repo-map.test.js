import assert from 'node:assert/strict';
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { estimateTokens } from '../lib/core-text.ts';
import { repoMap } from '../lib/prompt-map.ts';
import { exportedSymbols } from '../lib/prompt-symbols.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder } from './support/folder.js';

const modules = (prefix, count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`${prefix}/m${n}.js`, `export const é${n}, v = 1;\nexport let v${n};`]),
  );

for (const [name, source, expected] of [
  [
    'a.ts',
    'export default async function a() {}\nexport const enum B {}\nexport type { C, d as e };\nlet f;',
    'a B C e',
  ],
  ['a.js', 'export default class extends X {}\nexport function* g() {}\nexport {\n  h, // i\n  j,\n};', 'g h j'],
  ['a.cjs', 'exports.a = 1;\nmodule.exports.b = 2;\nmodule.exports = { c, d: e, f(x, y) {} };', 'a b c d f'],
  ['b.cjs', "module.exports = require('x');\nmodule.exports = function run() {};", 'run'],
  ['a.py', 'class A:\n    def m(self): pass\nasync def b(): pass\ndef _c(): pass', 'A b'],
  ['a.go', 'func A() {}\nfunc (s *S) B() {}\nfunc c() {}\ntype D struct{}', 'A B D'],
  ['a.rs', 'pub const fn a() {}\npub struct B;\nfn c() {}\npub const D: u8 = 1;', 'a B D'],
  ['A.java', 'public final class A {\n  public static Map<K, V> b(int x) {}\n  private void c() {}\n}', 'A b'],
  ['a.rb', 'module A\n  class B\n    def initialize; end\n    def self.c?; end', 'A B c?'],
  ['a.constructor', 'export const a = 1;', ''],
]) {
  test(`symbols of ${name}`, () => assert.equal(exportedSymbols(name, source).join(' '), expected));
}

test('a small project is shown whole, without what is ignored, hidden, minified or linked', () => {
  const secret = 'export const secret = 1;';
  const root = folder({
    '.gitignore': 'out/',
    'README.md': '',
    'bad\n\x1b[1m.txt': '',
    'src/deep/a.js': '\ufeffexport function add() {}',
    'src/deep/b.js': `${'// filler\n'.repeat(9000)}module.exports = { last };`,
    'src/deep/c.min.js': secret,
    'out/o.js': secret,
    '.env.js': secret,
    'private/p.js': secret,
    'keys/a.pem': '',
  });
  symlinkSync('.env.js', join(root, 'link.js'));
  assert.deepEqual(repoMap(createPaths(root, { denyPaths: ['private'] }), 6000).split('\n'), [
    '.gitignore, README.md, bad??[1m.txt, link.js@',
    'src/deep/',
    '  c.min.js',
    '  a.js: add',
    '  b.js: last',
  ]);
});

test('an empty or vanished folder has no map', () => {
  const paths = createPaths(folder());
  assert.equal(repoMap(paths, 6000), '');
  rmSync(paths.root, { recursive: true });
  assert.equal(repoMap(paths, 6000), '');
});

test('a large folder does not crowd out later ones, and source gets more room than fixtures', () => {
  const files = { ...modules('aaa', 400), ...modules('fixtures', 400), ...modules('zzz', 2) };
  const map = repoMap(createPaths(folder(files)), 500);
  assert.match(map, /zzz\/\n {2}m0\.js: v0\n {2}m1\.js: v1$/);
  const [source, fixtures] = [...map.matchAll(/(\d+) (?:more )?files/g)].map((match) => Number(match[1]));
  assert.ok(source < 350 && fixtures > 380, map);
  assert.equal(repoMap(createPaths(folder(Object.fromEntries(Object.entries(files).reverse()))), 500), map);
});

test('at any size the map fits, and every file is either named or counted', () => {
  const groups = Array.from({ length: 30 }, (_, n) =>
    modules(`${'é/'.repeat(n % 3)}p${n % 11}/q${n}`, 1 + (n % 7) * 3),
  );
  const files = Object.assign(modules('.', 25), ...groups);
  const paths = createPaths(folder(files));
  const accounts = (tokens) => {
    const map = repoMap(paths, tokens);
    assert.ok(estimateTokens(map) <= tokens);
    const counted = [...map.matchAll(/(\d+) (?:more )?files?|m\d+\.js/g)].map((match) => Number(match[1] ?? 1));
    assert.equal(
      counted.reduce((a, b) => a + b, 0),
      Object.keys(files).length,
    );
  };
  fc.assert(fc.property(fc.integer({ min: 25, max: 2500 }), accounts), { seed: 7, numRuns: 60 });
});
