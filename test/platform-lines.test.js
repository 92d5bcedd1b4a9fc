import assert from 'node:assert/strict';
import test from 'node:test';
import { inBatches } from '../lib/git-objects.ts';
import { nodeForAnyShell, wordForAnyShell } from '../lib/sys-platform-hook-line.ts';
import { project } from './support/commands.js';
import { writeFiles } from './support/folder.js';
import { commit, committed, GIT, play, repository } from './support/repositories.js';

const r = String.raw;
const LONG_PATHS = Array.from({ length: 200 }, (_, at) => `src/${'long name '.repeat(20)}${1000 + at}.txt`);

test("batches keep every word in order, and fit on Windows' command line", () => {
  const batches = inBatches(LONG_PATHS);
  assert.deepEqual(batches.flat(), LONG_PATHS);
  for (const batch of batches) assert.ok(`"${batch.join('" "')}"`.length < 30_000);
  assert.deepEqual(inBatches([]), []);
});

test('more paths than fit on one command line are compared and committed', GIT, async () => {
  const root = repository(Object.fromEntries(LONG_PATHS.map((path) => [path, '1\n'])));
  writeFiles(root, Object.fromEntries(LONG_PATHS.map((path) => [path, '2\n'])));
  const { results } = await play(root, [['git_diff', {}], commit('src')]);
  assert.match(results[0], /1000\.txt.*-1\n\+2.*The rest is left out/s);
  assert.deepEqual(committed(root), LONG_PATHS);
});

test("a hook's line on Windows starts with no quote, and holds nothing that its shells read differently", () => {
  const line = (node) => nodeForAnyShell(node, r`C:\Users\A B\acuvo.mjs`, 'win32').value;
  assert.equal(line(r`C:\Program Files\nodejs\node.exe`), 'node "C:/Users/A B/acuvo.mjs"');
  assert.equal(line(r`D:\node\node.exe`), 'D:/node/node.exe "C:/Users/A B/acuvo.mjs"');
  for (const word of ['a,b', '@a', "it's", 'a && b', r`test\a.js`])
    assert.equal(wordForAnyShell(word, 'win32').value, `"${word}"`);
  for (const word of ['a"b', '$a', '%A%', 'a`b', 'a\nb', 'a\\', r`a\\b`])
    assert.equal(wordForAnyShell(word, 'win32').ok, false, word);
});

test('py -3 is the Python of the project, and is judged as that', () => {
  const { steps, refusal } = project({ 'pyproject.toml': '' });
  assert.deepEqual(steps('py -3 -m pytest -q'), steps('python3 -m pytest -q'));
  assert.match(refusal('py -3 -c 1'), /inline code/);
  assert.match(refusal('py -3.12 -m pytest'), /Leave it out/);
});
