import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { repoMap } from '../lib/prompt-map.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { git } from './support/programs.js';
import { GIT, repository } from './support/repositories.js';

async function promptIn(cwd, ...args) {
  const { requests } = await scripted({}, ['Hello.'], { cwd, args });
  return requests[0].body.messages[0].content;
}
const filesFor = (names, pathOf) => Object.fromEntries(names.map((name) => [pathOf(name), '']));
const mapOf = (files) => repoMap(createPaths(folder(files)), 6000);

test('the prompt names the branch, the tests that will judge and the linters', GIT, async () => {
  const root = repository({
    'package.json': { scripts: { test: 'node --test' }, devDependencies: { prettier: '3' } },
    'eslint.config.js': '',
    '.oxlintrc.json': '{}',
    'node_modules/.bin/eslint': '',
    'node_modules/.bin/prettier': '',
    'a.test.js': '',
  });
  assert.match(await promptIn(root), /Linters: eslint, prettier\nThe work is judged by `npm test`\.\n.*: main$/);
  const linked = join(folder(), 'tree');
  git(root, 'worktree', 'add', '-b', 'fix/quince', linked);
  const given = await promptIn(linked, '--suite', 'node a.test.js');
  assert.match(given, /`node a\.test\.js`.*: fix\/quince$/s);
  assert.doesNotMatch(given, /npm test/);
  git(root, 'switch', '--detach');
  assert.match(await promptIn(root, '--no-run'), /prettier\nGit started on a detached HEAD\.$/);
});

test('outside git, and with the tests in a folder below', async () => {
  const root = folder({ 'pyproject.toml': '[tool.ruff]\n[tool.mypy]\n', 'tests/test_a.py': 'def test_a(): pass\n' });
  assert.match(await promptIn(root), /\nThe work is judged by `[^`]*pytest[^`]*`\.$/);
  assert.match(await promptIn(root, '--no-run'), /Linters: ruff, mypy$/);
});

test("a submodule is drawn only at its top, and its tests are not the project's", async () => {
  const root = folder({
    '.gitmodules': '[submodule "s"]\n\tpath = tests/suite\n',
    'tests/suite/go.mod': 'module suite\n',
    'tests/suite/a_test.go': '',
    'tests/suite/cases/quince.toml': '',
    'tests/test_a.py': 'def test_a(): pass\n',
  });
  const prompt = await promptIn(root);
  assert.match(prompt, /go\.mod/);
  assert.doesNotMatch(prompt, /quince|go test/);
});

test('the map draws one of many languages, and keeps the folders beside them', () => {
  const languages = 'ar de en es fr ja pt_BR zh-Hans'.split(' ');
  const map = mapOf({
    ...filesFor([...languages, 'ckb'], (name) => `app/locale/${name}/app.po`),
    ...filesFor([...languages, 'api', 'js'], (name) => `docs/${name}/index.md`),
    ...filesFor('db io id it os ui'.split(' '), (name) => `src/${name}/${name}.js`),
  });
  assert.match(map, /app\/locale\/\n {2}en\/\n {4}app\.po\n {2}… 8 more folders like it: ar ckb de /);
  assert.match(map, /docs\/\n {2}api\/.* {2}en\/.*7 more folders like it.* {2}js\//s);
  assert.match(map, /db\.js.*id\.js.*io\.js.*it\.js.*os\.js.*ui\.js/s);
});

test('and one of many folders that hold the same names, but each of a few with code', () => {
  const numbered = (count) => Array.from({ length: count }, (_, at) => `n${at}`);
  const map = mapOf({
    ...filesFor(numbered(40), (name) => `cases/${name}/input.json`),
    ...filesFor(numbered(9), (name) => `services/${name}/main.js`),
    'cases/odd/notes.md': '',
  });
  assert.equal(map.match(/input\.json/g).length, 1);
  assert.match(map, /39 more folders like it.*notes\.md/s);
  assert.equal(map.match(/main\.js/g).length, 9);
});
