import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import test from 'node:test';
import { importGraph, projectRoot } from '../scripts/bundle.js';

const read = (path) => readFileSync(join(projectRoot, path), 'utf8');
const files = readdirSync(join(projectRoot, 'lib')).map((name) => `lib/${name}`);
const sources = new Map([...files, 'bin/acuvo.ts'].map((path) => [path, read(path)]));
const familyOf = (path) => basename(path, '.ts').split('-')[0];
const using = (pattern) => [...sources.keys()].filter((path) => pattern.test(sources.get(path)));
const outside = (family, paths) => paths.filter((path) => familyOf(path) !== family);

/** The manual's table is the order. The lowest family comes first. */
const ORDER = Array.from(read('docs/architecture.md').matchAll(/^\| `([a-z]+)-\*` \|/gm), (match) => match[1]);

/** Static, dynamic and type imports alike. */
function namedBy(path) {
  return Array.from(sources.get(path).matchAll(/(?:from |import\()'\.\/([\w-]+\.ts)'/g), (match) => `lib/${match[1]}`);
}

test('the families are in one order, and no import points up it, not even that of a type', () => {
  assert.deepEqual(ORDER.toSorted(), [...new Set(files.map(familyOf))].sort());
  const rankOf = (path) => ORDER.indexOf(familyOf(path));
  const upward = files.flatMap((path) =>
    namedBy(path)
      .filter((imported) => rankOf(imported) > rankOf(path))
      .map((imported) => `${path} imports ${imported}`),
  );
  assert.deepEqual(upward, []);
});

test('every file is imported by some other', () => {
  const imported = new Set(files.flatMap(namedBy));
  assert.deepEqual(
    files.filter((path) => !imported.has(path) && !sources.get('bin/acuvo.ts').includes(path)),
    [],
  );
});

test('imports of values never form a circle', async () => {
  const graph = await importGraph();
  const cleared = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail, path].join(' → '));
    if (cleared.has(path)) return;
    for (const imported of graph[path].imports) if (imported.path in graph) visit(imported.path, [...trail, path]);
    cleared.add(path);
  };
  visit('bin/acuvo.ts', []);
});

test('processes, the network, the environment, the terminal and the exit each have one door', () => {
  assert.deepEqual(outside('sys', using(/^import (?!type).*'node:(child_process|https?|net|tls)'/m)), []);
  assert.deepEqual(using(/process\.env\b(?! is)/), ['bin/acuvo.ts']);
  assert.deepEqual(outside('term', using(/process\.std(out|err)\b|^\s*console\.\w+\(/m)), []);
  assert.deepEqual(using(/process\.(on|once)\('exit'/), ['lib/sys-exit.ts']);
});

test("only the adapters name an ecosystem's tools", () => {
  assert.deepEqual(outside('eco', using(/\b(pytest|cargo|rspec|gradle)/i)), []);
});

test('no statement gives several variables their values from a list', () => {
  assert.deepEqual(using(/^\s*(?:const |let )?\[[^\]\n]*,[^\]\n]*\](?:: [^=\n]+)? = \[(?!\.\.\.)/m), []);
});

test('only sys-platform asks which system this is, or names its shell', () => {
  // A function may take the platform as an argument, to hand it on.
  const asks = /(?<!platform: string = )process\.platform|platform [!=]==|'(?:win32|darwin)'|\/bin\/sh\b/;
  const others = using(asks).filter((path) => !path.startsWith('lib/sys-platform'));
  assert.deepEqual(others, []);
});
