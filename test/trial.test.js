import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { allOf, createLog } from '../lib/core-event.ts';
import { ok } from '../lib/core-result.ts';
import { changedPaths } from '../lib/verdict-changes.ts';
import { sortChanges } from '../lib/verdict-sort.ts';
import { cachedTrials } from '../lib/verdict-trial.ts';
import { project } from './support/commands.js';

/** Every part says which side it is on. package.json is code by its name, and set-up by its script. */
const filesOn = (side) => ({
  'code.js': `exports.side = '${side}';`,
  'test/a.js': `console.log(require('../code.js').side, '${side}', process.argv[2], require('../package.json').name);`,
  'package.json': JSON.stringify({ name: side, scripts: { test: `node test/a.js ${side}` } }),
});

async function changedProject() {
  const { root, policy } = project(filesOn('new'));
  const log = createLog();
  const originals = Object.entries(filesOn('base')).map(([path, text]) => [
    path,
    { kind: 'file', mode: 0o644, read: () => ok(Buffer.from(text)) },
  ]);
  const changed = changedPaths(root, new Map(originals));
  const sorted = await sortChanges(root, changed, '');
  const signal = new AbortController().signal;
  const trial = cachedTrials({ policy, log, signal, secrets: [], timeoutMs: 60_000, maxChars: () => 1000 });
  async function printedOn(code, tests, setup) {
    const ran = await trial({ code, tests, setup, command: 'npm test --silent', builds: [], changed, sorted });
    return ran.value.steps[0].result.head.trim();
  }
  return { root, log, printedOn };
}

test('a trial has each part from the side that was asked for, and leaves the live tree alone', async () => {
  const { root, printedOn } = await changedProject();
  assert.equal(await printedOn('base', 'new', 'base'), 'base new base base');
  assert.equal(await printedOn('base', 'base', 'new'), 'base base new base');
  assert.equal(await printedOn('new', 'base', 'base'), 'new base base new');
  assert.equal(await printedOn('new', 'new', 'base'), 'new new base new');
  assert.equal(readFileSync(join(root, 'code.js'), 'utf8'), filesOn('new')['code.js']);
});

test('a trial runs once, and again only if it has a new side and something has changed', async () => {
  const { log, printedOn } = await changedProject();
  const runBoth = () => Promise.all([printedOn('base', 'base', 'base'), printedOn('new', 'base', 'base')]);
  await runBoth();
  await runBoth();
  assert.equal(allOf(log.events, 'trial').length, 2);
  log.add({ type: 'change', path: 'code.js' });
  await runBoth();
  assert.deepEqual(
    allOf(log.events, 'trial')
      .slice(2)
      .map(({ tree }) => tree),
    ['original tests against the new code'],
  );
});
