/** Every later version must open what the first one stored. The fixture is never regenerated. */
import assert from 'node:assert/strict';
import { chmodSync, cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { node } from './support/projects.js';
import { assertValidHistory } from './support/requests.js';

const fixture = fileURLToPath(new URL('fixtures/format-1/', import.meta.url));
const FIRST = '20261225-173845-j7tv';
const RESUMED = '20261225-173846-qdap';
const KILLED = '20261225-173847-47f0';

function project() {
  const cwd = folder();
  cpSync(join(fixture, 'project'), cwd, { recursive: true });
  // Git does not keep modes, and a checkpoint does.
  for (const name of readdirSync(cwd)) if (name !== '.acuvo') chmodSync(join(cwd, name), 0o644);
  return cwd;
}

const ask = async (cwd, ...args) => (await acuvo([...args, '--json'], { cwd })).json;

test('sessions are listed, replayed and resumed whole', async () => {
  const cwd = project();
  const { sessions } = await ask(cwd, '--sessions');
  assert.deepEqual(
    sessions.map(({ runs, state, rounds }) => [runs, state, rounds]),
    [
      [[KILLED], 'killed', 1],
      [[FIRST, RESUMED], 'unchecked', 6],
    ],
  );
  const { steps } = await ask(cwd, '--replay', FIRST, '--only', 'effects');
  assert.deepEqual(
    steps.map(({ text }) => text),
    ['edit sum.js', 'run node tidy.js', 'run npm test', 'write NOTES.md'],
  );
  const { requests } = await scripted({}, ['Hi.'], { cwd, args: ['--resume', RESUMED] });
  assertValidHistory(requests[0].body.messages);
  assert.match(
    requests[0].raw,
    /fix the sum.*The sign looks wrong.*Fixed the sign.*add notes.*Written.*next is 1: write the notes/,
  );
});

test("the audit log and a killed run's draft add up, and the claim can be verified", async () => {
  const cwd = project();
  const { total, unfinishedRuns, problems } = await ask(cwd, 'spend');
  assert.deepEqual([total.usd, total.runs, unfinishedRuns, problems], [0.01, 3, 1, []]);
  const { id, checks } = await ask(cwd, 'verify');
  assert.deepEqual([id, checks.find(({ command }) => command === 'npm test').passed], [FIRST, true]);
});

test("checkpoints rewind, the killed run's included", async () => {
  const cwd = project();
  assert.equal((await ask(cwd, 'rewind', FIRST)).exitCode, 0);
  const tree = treeOf(cwd, ['.acuvo']);
  assert.deepEqual(Object.keys(tree), ['old.txt', 'package.json', 'sum.js', 'sum.test.js', 'tidy.js']);
  assert.deepEqual([tree['old.txt'], tree['sum.js']], ['644 old\n', `644 ${node.files['sum.js']}`]);
});

test('consent still holds', async () => {
  const cwd = project();
  const store = readFileSync(join(fixture, 'trust.json'), 'utf8').replace('/tmp/example/project', cwd);
  const { json } = await acuvo(['trust', '--json'], { cwd, env: { ACUVO_HOME: folder({ 'trust.json': store }) } });
  assert.equal(json.trusted, true);
});
