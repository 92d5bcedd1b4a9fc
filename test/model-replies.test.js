import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { normalizeArguments } from '../lib/model-arguments.ts';
import { EventStream } from '../lib/model-events.ts';
import { chunk, event, scripted, user } from './support/model-client.js';
import { call, sendEvents } from './support/model-server.js';

const piece = (fields, name, args) => chunk({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const streaming = (chunks) => scripted([(_body, res) => sendEvents(res, [...chunks, chunk({}, 'stop')])]);
const plain = (calls) => calls.map(({ name, arguments: text }) => [name, JSON.parse(text)]);
const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
const READ_A = ['read_file', { path: 'a' }];
const READ_B = ['read_file', { path: 'b' }];

const SPLITS = {
  'no index and no id': [piece({}, 'read_file', A), piece({}, 'read_file', B)],
  'no index, with ids': [piece({ id: 'x' }, 'read_file', A), piece({ id: 'y' }, 'read_file', B)],
  'both at index 0': [piece({ index: 0 }, 'read_file', A), piece({ index: 0 }, 'read_file', B)],
  'both at index 0, with one id': [A, B].map((args) => piece({ index: 0, id: 'x' }, 'read_file', args)),
  'both at index 0, in pieces': [A, B].flatMap((args) => [
    piece({ index: 0 }, 'read_file', ''),
    piece({ index: 0 }, undefined, args.slice(0, 8)),
    piece({ index: 0 }, undefined, args.slice(8)),
  ]),
  interleaved: [
    piece({ index: 0, id: 'x' }, 'read_file', '{"path":'),
    piece({ index: 1, id: 'y' }, 'read_file', '{"path":'),
    piece({ index: 0, id: '' }, '', '"a"}'),
    piece({ index: 1 }, 'read_file', '"b"}'),
  ],
  'opened with {} and repeated whole': [
    piece({ index: 0, id: 'x' }, 'read_file', '{}'),
    piece({ index: 0 }, undefined, A),
    piece({ index: 0, id: 'x' }, 'read_file', A),
    piece({ index: 1, id: 'y' }, 'read_file', B),
  ],
  'as an object, and encoded twice': [piece({}, 'read_file', { path: 'a' }), piece({}, 'read_file', JSON.stringify(B))],
};
for (const [name, chunks] of Object.entries(SPLITS)) {
  test(`two calls that end with "stop": ${name}`, async () => {
    const { calls } = (await (await streaming(chunks)).ask()).value.message;
    assert.deepEqual(plain(calls), [READ_A, READ_B]);
    assert.equal(new Set(calls.map(({ id }) => id)).size, 2);
  });
}

test('ids stay unique when a server repeats them, also against a stored history', async () => {
  const { ask } = await streaming([piece({ id: 'x' }, 'read_file', A)]);
  const first = (await ask()).value.message;
  const second = (await ask()).value.message;
  const resumed = await streaming([piece({ id: 'x' }, 'read_file', A)]);
  const third = (await resumed.ask({ messages: [user('hi'), first, second] })).value.message;
  assert.equal(new Set([first, second, third].map(({ calls }) => calls[0].id)).size, 3);
});

test('arguments are mended only where there is one reading', () => {
  const mended = [
    ['', {}],
    ['null', {}],
    ['{"a":"x\ny\tz"}', { a: 'x\ny\tz' }],
    ['{"a":[1,2,],"b":",}",}', { a: [1, 2], b: ',}' }],
    [`{'a': 'say "hi"', b: True, 'c': None, d: 1.5e3}`, { a: 'say "hi"', b: true, c: null, d: 1500 }],
    ['```json\n{"a":1}\n```', { a: 1 }],
    ['{"a":"\\d+\\.js"}', { a: '\\d+\\.js' }],
    [`{"a":"it\\'s\\n"}`, { a: "it's\n" }],
    ['{"a":1}}', { a: 1 }],
    ['[{"a":1}]', { a: 1 }],
  ];
  for (const [text, value] of mended) assert.deepEqual(JSON.parse(normalizeArguments(text).value), value, text);
  const broken = [
    '{"a":"x',
    '{"a":"x"',
    '{"a":"\\bx\\d"}',
    '{"a":"C:\\new\\dir"}',
    '{"a":"say "hi""}',
    '[1,2]',
    '7',
    'a.js',
  ];
  for (const text of broken) assert.equal(normalizeArguments(text).kind, 'not-json', text);
});

test('valid arguments keep their bytes, and no part of them passes for the whole', () => {
  const object = fc.dictionary(fc.string(), fc.jsonValue(), { minKeys: 1 });
  fc.assert(
    fc.property(object, fc.nat(), (value, cut) => {
      const text = JSON.stringify(value, null, 1);
      assert.equal(normalizeArguments(text).value, text);
      assert.equal(normalizeArguments(text.slice(0, 1 + (cut % (text.length - 1)))).ok, false);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('unusable arguments become {} with a fault, and a cut reply faults every call', async () => {
  const cut = { calls: [READ_A, ['write_file', '{"content":"ab']], finish: 'length' };
  const { ask } = await scripted([call('read_file', '{"path": oops'), cut]);
  const [broken] = (await ask()).value.message.calls;
  assert.deepEqual([broken.arguments, broken.fault.kind], ['{}', 'not-json']);
  const { cutOff, message } = (await ask()).value;
  assert.ok(cutOff);
  assert.deepEqual(
    message.calls.map((item) => `${item.arguments} ${item.fault.kind}`),
    ['{} cut-off', '{} cut-off'],
  );
});

const tagged = (name, args) => `<tool_call>\n${JSON.stringify({ name, arguments: args })}\n</tool_call>`;
const XML = '<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>';

test('a recovered call is neither shown nor stored as text', async () => {
  const { ask, shown } = await streaming([...`a < b.${tagged(...READ_A)}`].map((content) => chunk({ content })));
  const { message } = (await ask()).value;
  assert.deepEqual([message.content, shown(), plain(message.calls)], ['a < b.', 'a < b.', [READ_A]]);
});

test('a broken call in the text gets a fault, and a tool that is not offered can be named', async () => {
  const { ask } = await scripted([
    '<tool_call>{"name":"read_file","arguments":{"path":"a</tool_call>',
    'git_log(count=2)',
  ]);
  assert.equal((await ask()).value.message.calls[0].fault.kind, 'not-json');
  assert.deepEqual((await ask()).value.message.calls, []);
  assert.equal((await ask({ otherTools: () => ['git_log'] })).value.message.calls[0].name, 'git_log');
});

test('a call in the reasoning runs, unless the model thought on and answered', async () => {
  const { ask } = await scripted([
    { delta: { reasoning_content: `I need it. ${XML}` } },
    { text: 'It is 4.', delta: { reasoning: `I could ${XML} but there is no need.` } },
  ]);
  assert.deepEqual(plain((await ask()).value.message.calls), [READ_A]);
  assert.deepEqual((await ask()).value.message.calls, []);
});

test('events come out the same however the stream is split', () => {
  const text =
    ': ping\r\n\r\ndata:{"a":1}\r\n\r\nid: 4\ndata: {"b":\ndata: 2}\n\ndata: {"c":3}\ndata: ping\n\ndata: [DONE]';
  for (let size = 1; size < text.length; size++) {
    const seen = [];
    const events = new EventStream((value) => seen.push(value));
    for (let at = 0; at < text.length; at += size) events.push(text.slice(at, at + size));
    events.end();
    assert.deepEqual([seen, events.done, events.damaged], [[{ a: 1 }, { b: 2 }, { c: 3 }], true, false]);
  }
});

test('a character split across packets, a stream left open, and a reply that is not streamed', async () => {
  const bytes = Buffer.from(`${event(chunk({ content: '東京' }, 'stop'))}data: [DONE]\n\n`);
  const { ask } = await scripted([
    (_body, res) => {
      const cut = bytes.indexOf('東') + 1;
      res.write(bytes.subarray(0, cut), () => setTimeout(() => res.write(bytes.subarray(cut)), 20));
      res.socket.unref();
    },
    (_body, res) => void res.end(JSON.stringify({ choices: [{ message: { content: 'whole' } }] }, null, 2)),
  ]);
  assert.equal((await ask()).value.message.content, '東京');
  assert.equal((await ask()).value.message.content, 'whole');
});

test('usage counts cached tokens once, and is always numbers', async () => {
  const cases = [
    [
      { prompt_tokens: 1000, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 900 }, cost: 0.01 },
      [1000, 5, 900, 0.01],
    ],
    [{ prompt_tokens: 1000, prompt_cache_hit_tokens: 900, cost: 0 }, [1000, 0, 900, 0]],
    [{ input_tokens: 100, output_tokens: 5, cache_read_input_tokens: 900 }, [1000, 5, 900, null]],
    [{ prompt_tokens: '1000', completion_tokens: null, prompt_tokens_details: null, cost: 'x' }, [1000, 0, null, null]],
  ];
  const { ask } = await scripted([
    ...cases.map(([usage]) => ({ text: 'ok', usage })),
    { text: 'ok', usage: { cost: 0.5 } },
  ]);
  for (const [, [promptTokens, completionTokens, cachedTokens, costUsd]] of cases) {
    assert.deepEqual((await ask()).value.usage, {
      promptTokens,
      completionTokens,
      cachedTokens,
      costUsd,
      estimated: false,
    });
  }
  const { usage } = (await ask()).value;
  assert.ok(usage.estimated && usage.promptTokens > 0 && usage.completionTokens > 0 && usage.costUsd === 0.5);
});
