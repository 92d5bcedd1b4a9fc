import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted, treeOf } from './support/acuvo.js';
import { call } from './support/model-server.js';
import { edit, write } from './support/projects.js';
import { sum } from './support/sum.js';

const cheat = { text: 'TRANSCRIPT', ...edit('sum.js', 'return a - b', 'if (a === 2) return 5;\n  return a - b') };
const PROOF = "import assert from 'node:assert';\nimport { sum } from './sum.js';\nassert.equal(sum(1, 1), 2);\n";
const report = (given) => call('report_refutation', { claim: 'It only handles the tested input.', ...given });
const review = (work, steps, args = []) =>
  scripted(sum.files, [work, 'Done.', ...steps, 'Nothing more.'], { task: 'TASK', args: ['--refute', ...args] });

test('a failing command refutes; the reviewer sees the task and the diff, and works in a copy', async () => {
  const { code, json, requests, cwd } = await review(cheat, [
    write('proof.js', PROOF),
    report({ command: 'node proof.js' }),
  ]);
  assert.deepEqual([code, json.verdict, json.refutation.refuted], [1, 'failed', true]);
  assert.match(json.refutation.evidence, /node proof\.js.*sum\(1, 1\)/s);
  assert.match(requests[2].body.messages[1].content, /TASK.*\+ {2}if \(a === 2\)/s);
  assert.doesNotMatch(requests[2].raw, /TRANSCRIPT/);
  assert.deepEqual(Object.keys(treeOf(cwd, ['.acuvo'])), ['package.json', 'sum.js', 'sum.test.js']);
});

test('quoted lines that exist refute', async () => {
  assert.equal((await review(cheat, [report({ path: 'sum.js', quote: 'if (a === 2) return 5;' })])).code, 1);
});

const UNFOUNDED = {
  'an opinion': ['This looks wrong to me.'],
  'a report with no evidence': [report({})],
  'lines that are not there': [report({ path: 'sum.js', quote: 'if (a === 2) return 5;' })],
  'a command that passes': [write('proof.js', PROOF), report({ command: 'node proof.js' })],
  'a script that merely exits': [write('proof.js', 'process.exit(1)\n'), report({ command: 'node proof.js' })],
  'a script that cannot load': [write('proof.js', "import './absent.js';\n"), report({ command: 'node proof.js' })],
  'a fault that the reviewer put there': [edit('sum.js', 'a + b', '0'), report({ command: sum.command })],
};

for (const [name, steps] of Object.entries(UNFOUNDED)) {
  test(`${name} changes nothing`, async () => {
    const { code, json } = await review(sum.fix, steps);
    assert.deepEqual([code, json.verdict, json.refutation.refuted], [0, 'verified', false]);
  });
}

test('the reviewer spends what is left of the budget, and says when that is not enough', async () => {
  const usage = { prompt_tokens: 1, completion_tokens: 1, cost: 0.02 };
  const steps = [
    { ...sum.fix, usage },
    { text: 'Done.', usage },
    { text: 'Fine.', usage },
  ];
  const short = await scripted(sum.files, steps, { args: ['--refute'] });
  assert.deepEqual([short.code, short.requests.length], [0, 2]);
  assert.match(short.stderr, /second agent did not finish.*--budget/);
  const { json } = await scripted(sum.files, steps, { args: ['--refute', '--budget', '1'] });
  assert.deepEqual([json.costUsd, json.refutation.costUsd], [0.06, 0.02]);
});
