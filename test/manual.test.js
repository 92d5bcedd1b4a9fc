import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { projectRoot } from '../scripts/bundle.js';
import { pages } from '../scripts/doc-tables.js';

const inFolder = (folder, ending) =>
  readdirSync(join(projectRoot, folder))
    .filter((name) => name.endsWith(ending))
    .map((name) => join(projectRoot, folder, name));
const manual = [...inFolder('.', '.md'), ...inFolder('docs', '.md')];
const text = (path) => readFileSync(path, 'utf8');

test('the generated tables match the code; run `npm run docs` if not', async () => {
  for (const { now, wanted } of await pages()) assert.equal(now, wanted);
});

test('every link in the manual leads to a file', () => {
  for (const page of manual) {
    for (const [, target] of text(page).matchAll(/\]\((?!https?:|#)([^)#]+)[^)]*\)/g))
      assert.ok(existsSync(join(dirname(page), target)), `${page}: ${target}`);
  }
});

test('every variable that the product reads is documented', () => {
  const names = inFolder('lib', '.ts').flatMap((path) => text(path).match(/(?<=env\.)ACUVO_\w+/g) ?? []);
  assert.ok(names.length > 5);
  assert.deepEqual(
    names.filter((name) => !text(join(projectRoot, 'docs/configuration.md')).includes(`\`${name}\``)),
    [],
  );
});
