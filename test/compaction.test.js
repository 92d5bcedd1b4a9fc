import assert from 'node:assert/strict';
import test from 'node:test';
import { chooseCut, sizeOf } from '../lib/session-compact.ts';
import { scripted } from './support/acuvo.js';
import { read, run, write } from './support/projects.js';
import { assertValidHistory } from './support/requests.js';
import { sum } from './support/sum.js';

const windowOf = (context_length) => ({ '/v1/models': { data: [{ id: 'scripted', context_length }] } });
const lines = (count, word) => `${word} and some more words to fill the line\n`.repeat(count);
const bigFiles = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}.txt`, lines(1200, `file${n}`)]));
const isSummary = (body) => !body.tools;
const tokensOf = ({ raw }) => raw.length / 3.5;

/** Plays `steps` in order, and answers any request for a summary on the side. */
function withSummaries(steps, summary = 'NOTES') {
  let next = 0;
  return [
    (body, res) =>
      isSummary(body)
        ? typeof summary === 'function'
          ? summary(body, res)
          : summary
        : steps[Math.min(next++, steps.length - 1)],
  ];
}

test('large results are stubbed with no model call, rarely, and every request fits', async () => {
  const steps = [...Array.from({ length: 20 }, (_, n) => read(`f${n}.txt`)), 'Done.'];
  const { json, requests, stderr } = await scripted(bigFiles(20), steps, { routes: windowOf(32_768) });
  assert.deepEqual([json.exitCode, requests.length], [0, 21]);
  assert.ok(json.compactions >= 2 && json.compactions <= 9, `${json.compactions}`);
  for (const request of requests) {
    assertValidHistory(request.body.messages);
    assert.ok(tokensOf(request) < 32_768 * 0.85);
  }
  assert.match(requests.at(-1).body.messages.at(-1).content, /file19 and some/);
  assert.match(stderr, /Compacted.*about [\d,]+ tokens to about [\d,]+ \(estimates\)/);
});

test("a summary keeps the user's words, the rules and the failing check word for word, also after a resume", async () => {
  const files = { ...sum.files, 'AGENTS.md': 'RULE-1' };
  const writes = Array.from({ length: 10 }, (_, n) => write(`n${n}.md`, lines(150, `note${n}`)));
  const first = await scripted(files, withSummaries([run(sum.command), ...writes, 'Done.']), {
    routes: windowOf(16_000),
    task: 'TASK-1 exactly',
  });
  const rounds = first.requests.filter(({ body }) => !isSummary(body));
  assert.ok(rounds.length < first.requests.length);
  const failure = rounds[1].body.messages.at(-1).content;
  for (const { body } of rounds.slice(1, 12)) {
    assertValidHistory(body.messages);
    const all = body.messages.map(({ content }) => content).join('\n');
    for (const kept of ['TASK-1 exactly', 'RULE-1', failure]) assert.ok(all.includes(kept));
  }
  assert.match(rounds.at(-1).raw, /NOTES/);
  const second = await scripted({}, withSummaries(['Hi.']), {
    cwd: first.cwd,
    routes: windowOf(16_000),
    args: ['--continue'],
  });
  assert.deepEqual(second.requests[0].body.messages[1], rounds.at(-1).body.messages[1]);
});

test('when the summary call fails, a digest of the calls stands in', async () => {
  const refuse = (_body, res) => void res.writeHead(400).end('{"error":{"message":"no"}}');
  const writes = Array.from({ length: 8 }, (_, n) => write(`n${n}.md`, lines(150, `note${n}`)));
  const { code, requests } = await scripted({}, withSummaries([...writes, 'Done.'], refuse), {
    routes: windowOf(12_000),
  });
  assert.equal(code, 0);
  assert.match(requests.at(-1).body.messages[1].content, /write n1\.md: \+150/);
});

test('no cut point parts a call from its result', () => {
  const round = (n) => [
    {
      role: 'assistant',
      content: '',
      model: 'm',
      calls: [0, 1].map((k) => ({ id: `${n}.${k}`, name: 'x', arguments: '{}' })),
    },
    ...[0, 1].map((k) => ({ role: 'tool', callId: `${n}.${k}`, content: 'y'.repeat(40 * n) })),
    ...(n % 2 ? [{ role: 'user', content: 'more' }] : []),
  ];
  const messages = [{ role: 'user', content: 'task' }, ...[1, 2, 3, 4, 5].flatMap(round)];
  const cuts = new Set(Array.from({ length: sizeOf(messages) + 1 }, (_, room) => chooseCut(messages, room)));
  assert.equal(cuts.size, 5);
  for (const cut of cuts) assert.equal(messages[cut].role, 'assistant');
});

test('several results that together exceed the window are cut to fit before they are sent', async () => {
  const calls = Array.from({ length: 8 }, (_, n) => read(`f${n}.txt`).calls[0]);
  const { requests, results } = await scripted(bigFiles(8), withSummaries([{ calls }, 'Done.']), {
    routes: windowOf(16_000),
  });
  assert.ok(tokensOf(requests.at(-1)) < 16_000 * 0.85);
  for (const [n, result] of results.entries()) assert.match(result, new RegExp(`^1\\tfile${n}.*middle was cut`, 's'));
});

test('a fixed prompt larger than the window stops the run and says so', async () => {
  const { code, json, requests } = await scripted({}, ['Hi.'], { routes: windowOf(8000), task: lines(800, 'task') });
  assert.deepEqual([code, json.stoppedBecause, json.compactions, requests.length], [1, 'context-full', 0, 0]);
  assert.match(json.error, /alone take about [\d,]+ tokens.*8,000/);
});

const overflow = (res, limit) =>
  void res
    .writeHead(400)
    .end(JSON.stringify({ error: { message: `This model's maximum context length is ${limit} tokens.` } }));

test('an overflow error compacts and retries, at no cost in rounds', async () => {
  const steps = [read('f0.txt'), read('f1.txt'), read('f2.txt'), 'Done.'];
  const strict = (body, res) =>
    JSON.stringify(body).length / 4 > 20_000 ? overflow(res, 20_000) : isSummary(body) ? 'NOTES' : steps.shift();
  const { code, json } = await scripted(bigFiles(3), [strict], { args: ['--max-rounds', '4'] });
  assert.deepEqual([code, json.rounds, json.compactions > 0], [0, 4, true]);
});

test('a server that overflows whatever it is sent ends the run, with no loop', async () => {
  const { json, requests } = await scripted(bigFiles(1), [read('f0.txt'), (_body, res) => overflow(res, 100_000)]);
  assert.equal(json.stoppedBecause, 'context-full');
  assert.ok(requests.length < 30);
});

const notes = (count) => Array.from({ length: count }, (_, n) => write(`n${n}.md`, lines(150, `note${n}`)));

test('a summary that was cut off is asked for with more room, and never used', async () => {
  const cut = { text: 'HALF', finish: 'length' };
  const needsRoom = (body) => (body.max_tokens > 1500 ? 'mull</think>NOTES' : cut);
  const roomy = await scripted({}, withSummaries([...notes(10), 'Done.'], needsRoom), { routes: windowOf(24_000) });
  assert.match(roomy.requests.at(-1).raw, /NOTES/);
  assert.doesNotMatch(roomy.requests.at(-1).raw, /HALF|mull/);

  const { code, requests, stderr } = await scripted({}, withSummaries([...notes(14), 'Done.'], cut), {
    routes: windowOf(24_000),
  });
  const next = requests.slice(requests.findIndex(({ body }) => isSummary(body))).find(({ body }) => !isSummary(body));
  assert.match(next.raw, /note0 and some/);
  assert.match(stderr, /cut off, so it replaced nothing/);
  assert.deepEqual([code, requests.some(({ raw }) => raw.includes('HALF'))], [0, false]);
});

test('a skill that the model or the user loaded outlives stubs and summaries', async () => {
  const body = lines(40, 'STEP');
  const files = { ...bigFiles(3), '.agents/skills/ship/SKILL.md': `---\ndescription: Ships.\n---\n${body}` };
  const work = [read('f0.txt'), read('f1.txt'), read('f2.txt'), ...notes(10), 'Done.'];
  for (const [task, first] of [
    ['do it', [{ calls: [['read_skill', { name: 'ship' }]] }]],
    ['/ship it', []],
  ]) {
    const { requests } = await scripted(files, withSummaries([...first, ...work]), { routes: windowOf(16_000), task });
    const rounds = requests.filter(({ body }) => !isSummary(body)).slice(1);
    assert.match(rounds.at(-1).raw, /NOTES/);
    for (const round of rounds) assert.ok(round.body.messages.some(({ content }) => content?.includes(body.trim())));
  }
});
