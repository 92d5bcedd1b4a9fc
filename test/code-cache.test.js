import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { write } from './support/projects.js';

const ask = async (ACUVO_HOME, { env, args } = {}) =>
  assert.equal((await scripted({}, [write('a.md', 'a'), 'Done.'], { env: { ACUVO_HOME, ...env }, args })).code, 0);
const filesIn = (home) => readdirSync(join(home, 'cache/code')).map((name) => join(home, 'cache/code', name));
const inodes = (home) => filesIn(home).map((path) => statSync(path).ino);

test("compiled code is kept privately, used as it is by the next run, and replaces another version's", async () => {
  const home = folder({ 'cache/code/chunk-OLD.bin': 'old' });
  await ask(home);
  const first = inodes(home);
  assert.ok(first.length > 0 && !existsSync(join(home, 'cache/code/chunk-OLD.bin')));
  for (const path of filesIn(home)) assert.equal(statSync(path).mode & 0o777, 0o600);
  await ask(home);
  assert.deepEqual(inodes(home), first);
});

test('a cache that is empty, cut short or foreign is made again', async () => {
  const home = folder();
  await ask(home);
  for (const damage of [() => '', (bytes) => bytes.subarray(0, 1000), () => 'x'.repeat(1000)]) {
    for (const path of filesIn(home)) writeFileSync(path, damage(readFileSync(path)));
    await ask(home);
    for (const path of filesIn(home)) assert.ok(statSync(path).size > 1000);
  }
});

test('none is written in a dry run, in CI, or where it cannot be', async () => {
  const home = folder();
  await ask(home, { args: ['--dry-run'] });
  await ask(home, { env: { CI: 'true' } });
  assert.deepEqual(readdirSync(home), []);
  await ask(folder({ cache: 'a file' }));
});
