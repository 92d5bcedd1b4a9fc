import assert from 'node:assert/strict';
import test from 'node:test';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { edit, read, write } from './support/projects.js';
import { sum } from './support/sum.js';

const GIVE_UP = call('report_blocked', { reason: 'TRANSCRIPT' });
const WRONG = { text: 'TRANSCRIPT', ...edit('sum.js', 'a - b', 'a * b') };
const costing = (cost, step) => ({ ...step, usage: { prompt_tokens: 1, completion_tokens: 1, cost } });
const climb = (steps, { args = [], budget = '5.4', files = sum.files, ...options } = {}) =>
  scripted(files, steps, {
    task: 'TASK',
    args: ['--until-done', '--budget', budget, '--concurrency', '1', ...args],
    ...options,
  });
const rungs = ({ escalation }, key) => escalation.rungs.map((rung) => rung[key]);

test('it needs a budget of its own, and --max-tier needs it', async () => {
  for (const [args, said] of [
    [['--until-done'], /--budget/],
    [['--max-tier', 'fresh'], /--until-done/],
    [['--until-done', '--budget', '1', '--max-tier', 'top'], /solo.*fresh.*best-of/],
  ]) {
    const { code, stderr } = await acuvo([...args, 'task']);
    assert.equal(code, 64);
    assert.match(stderr, said);
  }
});

test('work that verifies, and a plain question, climb no further', async () => {
  for (const [steps, verdict] of [
    [[sum.fix, 'Done.'], 'verified'],
    [['It adds.'], 'unchecked'],
  ]) {
    const { code, json, requests } = await climb(steps);
    assert.deepEqual([code, rungs(json, 'verdict'), requests.length], [0, [verdict], steps.length]);
  }
});

test('each rung refuses "finished" three times while a criterion is unmet, and --max-tier caps the climb', async () => {
  const { code, json, requests } = await climb(['Finished.'], {
    args: ['--check', sum.command, '--max-tier', 'fresh'],
  });
  assert.deepEqual([code, rungs(json, 'tier'), requests.length], [1, ['solo', 'fresh'], 8]);
  assert.equal(json.acceptance.unmet[0].command, sum.command);
  assert.deepEqual(rungs(json, 'sliceUsd'), [2.25, 5.4]);
});

test('the fresh rung carries the task and the failure, and not the transcript', async () => {
  const { code, json, requests, cwd } = await climb([WRONG, GIVE_UP, edit('sum.js', 'a * b', 'a + b'), 'Done.']);
  assert.deepEqual([code, rungs(json, 'verdict'), json.compactions], [0, ['failed', 'verified'], 0]);
  const { messages } = requests[2].body;
  assert.deepEqual(
    messages.map(({ role }) => role),
    ['system', 'user'],
  );
  assert.match(messages[1].content, /^TASK.*6 !== 5.*changes to "sum\.js" are still there/s);
  assert.doesNotMatch(requests[2].raw, /TRANSCRIPT/);
  const resumed = await scripted({}, ['Yes.'], { cwd, args: ['--continue'], task: 'Sure?' });
  assert.equal(resumed.code, 0);
  assert.match(resumed.requests[0].raw, /TASK.*Done\..*Sure\?/s);
});

test('a later rung cannot pass on tests that an earlier one weakened', async () => {
  const steps = [edit('sum.test.js', '3), 5', '3), -1'), 'Done.'];
  const { code, json } = await climb(steps, { args: ['--max-tier', 'fresh'] });
  assert.deepEqual([code, rungs(json, 'verdict')], [4, ['unproven', 'unproven']]);
});

test('best-of starts from the tree as it was, and its winner replaces the failed work', async () => {
  const failed = [WRONG, write('litter.js', '1;\n'), GIVE_UP, edit('sum.test.js', "'adds'", "'sums'"), GIVE_UP];
  const { code, json, requests, cwd, stderr } = await climb([...failed, GIVE_UP, sum.fix, 'Done.']);
  assert.deepEqual([code, json.verdict, json.escalation.reached, json.bestOf.winner], [0, 'verified', 'best-of', 2]);
  assert.deepEqual(json.changes, [{ path: 'sum.js', kind: 'modified', added: 1, removed: 1 }]);
  assert.match(requests[5].body.messages[1].content, /^TASK.*6 !== 5.*None of its changes/s);
  assert.match(stderr, /Rung solo.*failed.*\n.*Rung fresh.*failed.*\n.*Rung best-of.*verified/);
  assert.equal((await acuvo(['rewind', json.id], { cwd })).code, 0);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), treeOf(folder(sum.files), ['.acuvo']));
});

test('the slices are 1 : 1.4 : 3, and a climb that fails leaves the last work on the tree', async () => {
  const steps = [costing(0.1, WRONG), costing(0.9, GIVE_UP), costing(1.4, GIVE_UP), costing(0.1, GIVE_UP)];
  const { code, json, read: text } = await climb(steps);
  assert.deepEqual([code, rungs(json, 'sliceUsd'), rungs(json, 'projectedUsd')], [1, [1, 1.4, 3], [null, 1, 2.8]]);
  assert.deepEqual([rungs(json, 'costUsd'), json.costUsd, json.bestOf.of], [[1, 1.4, 0.2], 2.6, 2]);
  assert.match(text('sum.js'), /a \* b/);
});

test('a rung stops at the end of its slice, and what it did not spend goes to the next', async () => {
  const steps = [costing(0.4, read('sum.js')), costing(0.4, sum.fix), 'Done.'];
  const { code, json } = await climb(steps);
  assert.deepEqual([code, rungs(json, 'stoppedBecause')], [0, ['budget', 'done']]);
  assert.equal(json.escalation.rungs[1].sliceUsd.toFixed(3), ((4.6 * 1.4) / 4.4).toFixed(3));
});

test('a rung that cannot finish is not started, and is named as unaffordable', async () => {
  const { code, json, requests, stderr } = await climb([costing(2, GIVE_UP)]);
  assert.deepEqual([code, requests.length, json.escalation.skipped], [1, 1, ['fresh', 'best-of']]);
  assert.match(stderr, /Rung fresh.*skipped as unaffordable: it needs about \$2\.00, and its slice is \$1\.08/);
});

for (const [status, message] of [
  [401, 'Invalid key'],
  [402, 'Insufficient credits'],
  [404, 'model not found'],
]) {
  test(`"${message}" ends the climb`, async () => {
    const refuse = (_, res) => void res.writeHead(status).end(JSON.stringify({ error: { message } }));
    const { code, json, requests } = await climb([refuse]);
    assert.deepEqual(
      [code, json.stoppedBecause, rungs(json, 'tier'), requests.length],
      [1, 'provider-error', ['solo'], 1],
    );
  });
}

test("ACUVO_MODEL_TIERS steps the model up, says so, and does not project one model's cost from another's", async () => {
  const env = { ACUVO_MODEL_TIERS: ' small, large,' };
  const { code, json, requests, stderr } = await climb([costing(2, GIVE_UP), costing(0.1, GIVE_UP), sum.fix, 'Done.'], {
    env,
  });
  assert.deepEqual([code, json.model], [0, 'large']);
  assert.deepEqual(
    requests.map(({ body }) => body.model),
    ['small', 'large', 'large', 'large'],
  );
  assert.deepEqual(rungs(json, 'projectedUsd'), [null, null, 0.2]);
  assert.match(stderr, /solo on small, fresh on large, best-of on large.*Climbing to fresh, on large/s);
});

test('a tier that the administrator does not allow is never called', async () => {
  const home = folder({ 'policy.json': { allowedModels: ['scripted'] } });
  const env = { ACUVO_HOME: home, ACUVO_MODEL_TIERS: 'scripted,large' };
  const { code, json, requests } = await climb([GIVE_UP], { env });
  assert.deepEqual([code, requests.length], [1, 1]);
  assert.match(json.error, /ACUVO_MODEL_TIERS names large.*does not allow/);
});
