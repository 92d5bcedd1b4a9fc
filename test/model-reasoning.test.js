import assert from 'node:assert/strict';
import test from 'node:test';
import { acuvo, scripted } from './support/acuvo.js';
import * as client from './support/model-client.js';
import { call, modelServer, sendEvents } from './support/model-server.js';

const inPieces = (text, size) => (_body, res) => {
  const pieces = text.match(new RegExp(`.{1,${size}}`, 'gs'));
  sendEvents(res, [...pieces.map((content) => client.chunk({ content })), client.chunk({}, 'stop')]);
};
/** The text that is left on the screen once what was withdrawn is gone. */
const standing = (progress) =>
  progress
    .slice(progress.findLastIndex(({ type }) => type === 'discard') + 1)
    .flatMap(({ type, text }) => (type === 'text' ? text : []))
    .join('');

test('reasoning goes back under the name that it came in, and once', async () => {
  const details = [{ type: 'reasoning.text', text: 'Hm.' }];
  const part = { type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] };
  const cases = [
    [{ reasoning: 'Hm.' }],
    [{ reasoning_content: 'Hm.' }],
    [{ reasoning_text: 'Hm.', reasoning_opaque: 'sealed' }],
    [{ content: [part, { type: 'text', text: 'Yes.' }] }],
    [{ reasoning: 'Hm.', reasoning_details: details }, { reasoning_details: details }],
  ];
  for (const [delta, back = delta] of cases) {
    const { ask, server } = await client.scripted([{ text: 'Yes.', delta }]);
    const { message, reasoning } = (await ask()).value;
    await ask({ messages: [client.user('hi'), message, client.user('more')] });
    assert.deepEqual([message.content, reasoning], ['Yes.', 'Hm.']);
    assert.deepEqual(server.requests[1].body.messages[2], { role: 'assistant', content: 'Yes.', ...back });
  }
});

test('reasoning in the text is no part of the answer, however the text is split', async () => {
  const texts = [
    '<think>a </b> mull</think>\n\nYes <',
    'mull\n</think>\n\nYes <',
    'mull</think>Yes <',
    'I mull. </think> Yes <',
    '<think>mull `</think>` more</think>Yes <',
    '```\nmull\n</think>\nYes <',
    '<thinking>mull</thinking>\n</thinking>\nYes <',
    '[THINK]mull[/THINK]Yes <',
    'mull</seed:think>Yes <',
    '◁think▷mull◁/think▷Yes <',
    '<|channel>thought\nmull<channel|>Yes <',
    '<|channel|>analysis<|message|>mull<|end|><|start|>assistant<|channel|>final<|message|>Yes <',
  ];
  for (const text of texts) {
    for (const size of [1, 7, 500]) {
      const { ask, progress } = await client.scripted([inPieces(text, size)]);
      const { message, reasoning } = (await ask()).value;
      assert.deepEqual([message.content, standing(progress)], ['Yes <', 'Yes <'], `${text} by ${size}`);
      assert.match(reasoning, /mull/);
    }
  }
});

test('an answer may talk about the tags', async () => {
  const texts = [
    'Strip </think> from replies',
    'It ends at `</think>`, or at "</think>".',
    'See:\n```\nmull\n</think>\nYes\n```\nSo.',
    '{"end":"a</think>b"}',
    'Wrap it as <think>a</think> first.',
  ];
  for (const text of texts) {
    const { ask, progress } = await client.scripted([inPieces(text, 3)]);
    assert.deepEqual([(await ask()).value.message.content, standing(progress)], [text, text]);
  }
});

test('once a model is known to begin in thought, its reasoning streams as such, also when it is cut off', async () => {
  const steps = ['a</think>One.', inPieces('mull</think>Two.', 2), { text: 'mull on', finish: 'length' }, 'Three.'];
  const { ask, shown } = await client.scripted(steps);
  const answers = [];
  for (const _ of steps) answers.push((await ask()).value.message.content);
  assert.deepEqual([answers, shown()], [['One.', 'Two.', '', 'Three.'], 'One.Two.Three.']);
});

test('reasoning that the limit cut off is not joined to the answer', async () => {
  const { json } = await scripted({}, [{ text: 'mull and', finish: 'length' }, 'mull</think>Yes.']);
  assert.equal(json.note, 'Yes.');
});

test('reasoning does not reach a pipe, and a cut-off answer reaches it in one piece', async () => {
  const thinking = { ...call('list_dir'), text: 'Looking.' };
  const steps = [thinking, inPieces('mull\n</think>\nOne.', 2)];
  for (const [script, wanted] of [
    [steps, /Looking\.\n.*\nOne\./],
    [[{ text: 'The par', finish: 'length' }, 'ser runs.'], /The parser runs\./],
  ]) {
    const server = await modelServer(script);
    const { stdout } = await acuvo(['--base-url', server.url, '--model', 'm', 'hi']);
    assert.match(stdout, wanted);
    assert.doesNotMatch(stdout, /mull/);
  }
});
