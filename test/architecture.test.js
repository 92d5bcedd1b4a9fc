import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import test from 'node:test';
import { importGraph, projectRoot } from '../scripts/bundle.js';

const LAYERS = [
  'acuvo',
  'cli',
  'ui acp',
  'mode',
  'agent',
  'tool hook turn',
  'model command check eco workspace edit checkpoint verdict session budget audit lease prompt page media git mcp lsp term',
  'sys config',
  'core',
].map((layer) => layer.split(' '));

const inputs = await importGraph();
const layerOf = (path) => LAYERS.findIndex((layer) => layer.includes(basename(path, '.ts').split('-')[0]));
const importsOf = (path) => inputs[path].imports.filter((each) => each.path in inputs).map((each) => each.path);
const using = (pattern) =>
  Object.keys(inputs).filter((path) => pattern.test(readFileSync(join(projectRoot, path), 'utf8')));

test('every file belongs to a family, and imports never point up', () => {
  for (const path of Object.keys(inputs)) {
    assert.notEqual(layerOf(path), -1, path);
    for (const imported of importsOf(path))
      assert.ok(layerOf(imported) >= layerOf(path), `${path} imports ${imported}`);
  }
});

test('imports never form a circle', () => {
  const cleared = new Set();
  const visit = (path, trail) => {
    assert.ok(!trail.includes(path), [...trail, path].join(' → '));
    if (cleared.has(path)) return;
    for (const imported of importsOf(path)) visit(imported, [...trail, path]);
    cleared.add(path);
  };
  visit('bin/acuvo.ts', []);
});

test('processes, the network, the environment and the terminal each have one door', () => {
  assert.deepEqual(
    using(/^import (?!type).*'node:(child_process|https?|net|tls)'/m).filter((path) => !path.startsWith('lib/sys-')),
    [],
  );
  assert.deepEqual(using(/process\.env\b/), ['bin/acuvo.ts']);
  assert.deepEqual(
    using(/process\.std(out|err)\b|^\s*console\.\w+\(/m).filter((path) => !path.startsWith('lib/term-')),
    [],
  );
});
