import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pinReport } from '../lib/model-pin.ts';
import { chunk, refuse, routed, scripted, user } from './support/model-client.js';
import { call, sendEvents } from './support/model-server.js';

const answered = (message) => [user('hi'), message, { role: 'tool', callId: message.calls[0].id, content: 'text' }];
const windowOf = (max_model_len) => ({ routes: { '/v1/models': { data: [{ id: 'm', max_model_len }] } } });
const limits = (server) => server.requests.map(({ body }) => body.max_tokens);
const prose = (tokens) => [user('abc def'.repeat(tokens / 2))];

test('each request extends the last byte for byte, on one connection', async () => {
  const sockets = new Set();
  const { ask, server } = await scripted([
    (_body, _res, req) => sockets.add(req.socket) && call('read_file', { a: 'é' }),
  ]);
  const messages = [user('half a pair: \ud83d')];
  for (let round = 0; round < 4; round++) messages.push(...answered((await ask({ messages })).value.message).slice(1));
  const raw = server.requests.map((request) => request.raw);
  for (let at = 1; at < raw.length; at++) assert.ok(raw[at].startsWith(raw[at - 1].slice(0, -2)));
  assert.deepEqual(server.requests[0].body.messages, [
    { role: 'system', content: 'Be brief.' },
    user('half a pair: \ufffd'),
  ]);
  assert.equal(server.requests[0].headers['x-session-id'], 's1');
  assert.equal(sockets.size, 1);
});

test('reasoning goes back as received, also after a resume; another model gets none, and other ids', async () => {
  const text = (fields) => ({ type: 'reasoning.text', index: 0, format: 'anthropic-claude-v1', ...fields });
  const sealed = { type: 'reasoning.encrypted', data: 'zz' };
  const extra_content = { google: { thought_signature: 'sig' } };
  const thinking = (_body, res) =>
    sendEvents(res, [
      chunk({ reasoning_content: 'a', reasoning_details: [text({ text: 'a' })] }),
      chunk({ reasoning_content: 'b', reasoning_details: [text({ text: 'b' }), text({ signature: 's' }), sealed] }),
      chunk({ reasoning_details: [text({ text: 'unsigned', index: 1 })] }),
      chunk(
        { tool_calls: [{ id: 'call:1', function: { name: 'read_file', arguments: '{}' }, extra_content }] },
        'stop',
      ),
    ]);
  const reply = (await (await scripted([thinking])).ask()).value;
  assert.equal(reply.reasoning, 'ab');
  const sentTo = async (model) => {
    const { ask, server } = await scripted(['ok'], { flags: { model } });
    await ask({ messages: JSON.parse(JSON.stringify(answered(reply.message))) });
    return server.requests[0].body.messages.slice(2);
  };
  const [own] = await sentTo('m');
  assert.deepEqual(
    [own.reasoning_content, own.reasoning_details],
    ['ab', [text({ text: 'ab', signature: 's' }), sealed]],
  );
  assert.deepEqual([own.tool_calls[0].id, own.tool_calls[0].extra_content], ['call:1', extra_content]);
  const [foreign, result] = await sentTo('other');
  assert.doesNotMatch(JSON.stringify(foreign), /reasoning|signature/);
  assert.match(result.tool_call_id, /^[a-z\d]{9}$/);
  assert.equal(foreign.tool_calls[0].id, result.tool_call_id);
});

const COMPLAINTS = [
  [
    "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    (body) => body.max_completion_tokens && !body.max_tokens,
  ],
  ['Extra inputs are not permitted: stream_options', (body) => !body.stream_options],
  ['Function tools with reasoning_effort are not supported', (body) => body.reasoning_effort === 'none'],
  [
    'Tool call id was c_1 but must be a-z, A-Z, 0-9, with a length of 9.',
    (body) => body.messages[3].tool_call_id.length === 9,
  ],
  ["Unexpected role 'user' after role 'tool'", (body) => body.messages[4].role === 'assistant'],
  ['Function call is missing a thought_signature', (body) => body.messages[2].tool_calls[0].extra_content],
  ["property 'reasoning_details' is unsupported", (body) => !body.messages[2].reasoning_details],
  ['The reasoning_content must be passed back', (body) => body.messages[2].reasoning_content === ''],
  ['thinking block is bound to a different conversation', (body) => !body.messages[2].reasoning_details],
  [
    'max_tokens is too large: 12000. This model supports at most 4096 completion tokens',
    (body) => body.max_tokens === 4096,
  ],
  ['Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', (body) => body.max_tokens === 8192],
];
for (const [complaint, accepts] of COMPLAINTS) {
  test(`learns once from: ${complaint}`, async () => {
    const calls = [{ id: 'c_1', name: 'read_file', arguments: '{}' }];
    const message = { role: 'assistant', content: '', calls, model: 'm', carry: { reasoning_details: [{}] } };
    const messages = [...answered(message), user('go on')];
    const { ask, server } = await scripted([(body, res) => (accepts(body) ? 'ok' : refuse(400, complaint)(body, res))]);
    assert.ok((await ask({ messages })).ok && (await ask({ messages })).ok);
    assert.equal(server.requests.length, 3);
  });
}

test('max_tokens is lowered to what a stated window leaves, by the estimate and then by the count', async () => {
  const { ask, server, model } = await scripted([{ text: 'ok', usage: { prompt_tokens: 29_000 } }], windowOf(32_768));
  await ask({ messages: prose(24_000) });
  await ask({ messages: prose(24_100) });
  const [first, second] = limits(server);
  assert.ok(first > 7000 && first + 24_000 < 32_768 && second > 2500 && second + 29_100 < 32_768, `${first} ${second}`);
  assert.equal(model.info().window, 32_768);
});

const OVERFLOWS = [
  (p, m) =>
    `This model's maximum context length is 32768 tokens. However, you requested ${p + m} tokens (${p} in the messages, ${m} in the completion).`,
  (p, m) =>
    `This endpoint's maximum context length is 32,768 tokens. However, you requested about ${p + m} tokens (${p - 9} of text input, 9 of tool input).`,
  (p, m) =>
    `'max_tokens' is too large: ${m}. This model's maximum context length is 32768 tokens and your request has ${p} input tokens`,
  (p, m) => `input length and \`max_tokens\` exceed context limit: ${p} + ${m} > 32768`,
  (p) => ({ message: 'too big', type: 'exceed_context_size_error', n_prompt_tokens: p, n_ctx: 32_768 }),
];
for (const [at, wording] of OVERFLOWS.entries()) {
  test(`a window is learned from overflow wording ${at + 1}`, async () => {
    let size = 25_000;
    const step = (body, res) =>
      size + body.max_tokens > 32_768 ? refuse(400, wording(size, body.max_tokens))(body, res) : 'ok';
    const { ask, server, model } = await scripted([step]);
    assert.equal(model.info().window, 128_000);
    assert.ok((await ask({ messages: prose(20_000) })).ok);
    assert.ok(limits(server)[1] > 7000);
    size = 40_000;
    assert.equal((await ask({ messages: prose(30_000) })).kind, 'overflow');
    assert.deepEqual([server.requests.length, model.info().window], [3, 32_768]);
  });
}

test('an overflow with no figures is narrowed down, and leaves a window that calls for compaction', async () => {
  const tooLong = refuse(400, 'Your input exceeds the context window of this model.');
  const roomy = await scripted([(body, res) => (body.max_tokens > 4000 ? tooLong(body, res) : 'ok')]);
  assert.ok((await roomy.ask({ messages: prose(20_000) })).ok);
  const { ask, model, server } = await scripted([tooLong]);
  assert.equal((await ask({ messages: prose(20_000) })).kind, 'overflow');
  assert.ok(model.info().window < 20_000 && server.requests.length <= 3);
});

test('a server that reports 2k of 8k tokens is said, once, to be truncating', async () => {
  const step = { text: 'ok', usage: { prompt_tokens: 2048 } };
  const { ask, notices } = await scripted([step]);
  await ask({ messages: [user(`${' '.repeat(20_000)}${'abc def'.repeat(1000)}`)] });
  assert.deepEqual(notices, []);
  await ask({ messages: prose(8000) });
  await ask({ messages: prose(8000) });
  assert.equal(notices.length, 1);
  assert.match(notices[0], /truncating.*2,048.*OLLAMA_CONTEXT_LENGTH/);
});

test('OpenRouter gets a session id, and a cache marker only for a model that needs one', async () => {
  for (const [model, marker] of [
    ['anthropic/claude-haiku-5.5', { type: 'ephemeral' }],
    [undefined, undefined],
  ]) {
    const { ask, server } = await routed(['ok'], { flags: { model } });
    await ask();
    const { body } = server.requests[0];
    assert.deepEqual([body.session_id, body.cache_control, body.provider], ['s1', marker, undefined]);
  }
});

test('a pin is a preference unless strict, and each way of missing it is said once', async () => {
  const hosts = ['DeepInfra', 'Novita', 'Novita', 'Together', 'Together'];
  const env = { ACUVO_PROVIDER_ORDER: 'deepinfra/fp8, novita' };
  const { ask, server, notices, pin } = await routed(
    hosts.map((provider) => ({ text: 'ok', provider })),
    { env },
  );
  const servedBy = [null];
  for (const _ of hosts) servedBy.push((await ask()).value.servedBy);
  assert.deepEqual(server.requests[0].body.provider, { order: pin, allow_fallbacks: true });
  assert.match(notices.slice(1).join('\n'), /^The pin fell back.*Novita.*\nThe pin did not take: Together.*$/);
  const served = { DeepInfra: 1, Novita: 2, Together: 2 };
  assert.deepEqual(pinReport(pin, servedBy), {
    pin: ['deepinfra/fp8', 'novita'],
    served,
    pinTook: 1,
    pinFellBack: 2,
    pinMissed: 2,
  });
  assert.deepEqual(pinReport([], servedBy), { pin: null, served, pinTook: 0, pinFellBack: 0, pinMissed: 0 });
  const strict = await routed(['ok'], { env: { ...env, ACUVO_PROVIDER_STRICT: '1' } });
  await strict.ask();
  assert.equal(strict.server.requests[0].body.provider.allow_fallbacks, false);
  assert.deepEqual((await strict.another('other/model')).value.pin, pin);
});
