import assert from 'node:assert/strict';
import test from 'node:test';
import { chooseModel } from '../lib/model-choice.ts';
import { saysOverflow } from '../lib/model-overflow.ts';
import * as product from './support/acuvo.js';
import { connect, refuse, routed, scripted, settings, user } from './support/model-client.js';
import { call } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';
import { sum } from './support/sum.js';

const models = (server) => server.requests.map(({ body }) => body.model);
const NAMED = { flags: { model: 'maker/large' } };
const prose = (tokens) => [user('lorem ipsum dolor '.repeat(tokens / 5))];

async function onWire(wire, steps) {
  if (wire === 'chat') return scripted(steps);
  const server = await nativeServer(wire, steps);
  return { server, ...(await connect({ env: server.env, flags: { provider: wire, model: 'm' } })) };
}

test('a model that the user named gets only the fallbacks that they named, also on a resume', () => {
  const fallbacksOf = ({ env, earlier, ...rest }) =>
    chooseModel({ ...settings({ env: { OPENROUTER_API_KEY: 'sk-or-key', ...env }, ...rest }), earlier }).value
      .fallbacks;
  const { model, fallbacks } = chooseModel(settings({ env: { OPENROUTER_API_KEY: 'sk-or-key' } })).value;
  const earlier = { server: 'https://openrouter.ai/api/v1', model };
  const named = [
    { flags: { model } },
    { config: { model: 'a/b' } },
    { env: { ACUVO_MODEL: 'a/b' } },
    { env: { OPENROUTER_CODEGEN_MODEL: 'a/b' } },
    { earlier: { ...earlier, model: 'a/b' } },
    { earlier: { ...earlier, alone: true } },
  ];
  for (const options of named) assert.deepEqual(fallbacksOf(options), []);
  assert.deepEqual(fallbacksOf({ ...NAMED, env: { ACUVO_FALLBACK_MODELS: 'c/d' } }), ['c/d']);
  assert.ok(fallbacks.length > 0);
  assert.deepEqual(fallbacksOf({ earlier }), fallbacks);
});

for (const wire of ['chat', 'anthropic', 'openai']) {
  test(`${wire}: four minutes of overload are waited out, and an endless one is given up`, async () => {
    const inStream = (_body, res) =>
      void res.end('event: error\ndata: {"type":"overloaded_error","message":"Full"}\n\n');
    for (const busy of [refuse(529, 'Overloaded'), refuse(503, 'no'), refuse(429, 'slow'), inStream]) {
      const step = (body, res) => (run.clock.now() < 240_000 ? busy(body, res) : 'ok');
      const run = await onWire(wire, [step]);
      assert.ok((await run.ask()).ok);
      assert.ok(run.server.requests.length < 20);
    }
    const { ask, clock, server } = await onWire(wire, [refuse(429, 'slow', { 'retry-after': '0' })]);
    assert.match((await ask()).message, /slow\. That went on through \d+ tries/);
    assert.ok(clock.now() > 540_000 && clock.now() <= 600_000 && server.requests.length < 40);
  });
}

test('a wait is obeyed wherever it is stated, and counted down', async () => {
  const inBody = (message, more) => refuse(429, { message, ...more });
  const inHeaders = (headers) => refuse(429, 'slow', headers);
  const soon = () => Date.now() + 90_000;
  const steps = [
    () => inHeaders({ 'retry-after': '90' }),
    () => inHeaders({ 'retry-after-ms': '90000' }),
    () => inHeaders({ 'retry-after': new Date(soon()).toUTCString() }),
    () => inHeaders({ 'x-ratelimit-reset': String(Math.ceil(soon() / 1000)) }),
    () => inHeaders({ 'anthropic-ratelimit-tokens-reset': new Date(soon()).toISOString() }),
    () =>
      inHeaders({
        'x-ratelimit-reset-tokens': '1m30s',
        'x-ratelimit-remaining-tokens': '0',
        'x-ratelimit-reset-requests': '6h0m0s',
        'x-ratelimit-remaining-requests': '12',
      }),
    () => inBody('Limit 30000, Used 29000, Requested 2000. Please try again in 1m29.5s.'),
    () => inBody('Please retry after 90 seconds.'),
    () => inBody('Wait 1 minute, 30 seconds'),
    () => inBody('slow', { details: [{ retryDelay: '90s' }] }),
    () => inBody('slow', { metadata: { raw: '{"retry_after_seconds":90}' } }),
    () => inBody('slow', { metadata: { headers: { 'X-RateLimit-Reset': String(soon()) } } }),
  ];
  for (const step of steps) {
    const { ask, clock, progress, notices } = await scripted([(body, res) => step()(body, res), 'ok']);
    assert.ok((await ask()).ok);
    const left = progress.flatMap(({ leftMs }) => leftMs ?? []);
    assert.ok(Math.abs(clock.now() - 90_000) < 5000, `${step}: ${clock.now()}`);
    assert.deepEqual([left[0] - left[1], left.at(-1)].map(Math.round), [1000, 0]);
    assert.match(notices[0], /Retrying in 1 min/);
  }
});

test('a wait of hours is reported at once', async () => {
  const { ask, clock } = await scripted([refuse(429, 'Try again in 7h12m')]);
  assert.match((await ask()).message, /another 7 h 12 min/);
  assert.equal(clock.now(), 0);
});

test('when the fallbacks fail too, the chain goes back to wait for the first', async () => {
  const steps = [refuse(429, 'slow', { 'retry-after': '120' }), refuse(404, 'model not found'), 'ok'];
  const { ask, server, model } = await scripted(steps, { env: { ACUVO_FALLBACK_MODELS: 'b' } });
  assert.ok((await ask()).ok);
  assert.deepEqual([models(server), model.info().id], [['m', 'b', 'm'], 'm']);
});

test('a request over the whole rate limit gets a shorter reply, or is an overflow', async () => {
  const limited = (status) => (body, res) => {
    const size = Math.ceil(JSON.stringify(body).length / 4) + body.max_tokens;
    const message = `Request too large on tokens per minute (TPM): Limit 8,000, Requested ${size}, please reduce it.`;
    return size > 8000 ? refuse(status, { message, code: 'rate_limit_exceeded' })(body, res) : 'ok';
  };
  for (const status of [429, 413]) {
    const { ask, server, model, clock } = await scripted([limited(status)]);
    assert.ok((await ask()).ok);
    assert.equal((await ask({ messages: prose(20_000) })).kind, 'overflow');
    assert.deepEqual([server.requests.length, model.info().window, clock.now()], [3, 8000, 0]);
  }
  const { ask, server, model } = await scripted([refuse(429, 'This would exceed 10,000 input tokens per minute.')]);
  assert.equal((await ask({ messages: prose(20_000) })).kind, 'overflow');
  assert.deepEqual([server.requests.length, model.info().window], [2, 10_000]);
});

test("a host's own 402 is not the user's balance, unless the key is the user's", async () => {
  const relayed = (is_byok) =>
    refuse(402, {
      message: 'Provider returned error',
      metadata: { provider_name: 'Venice', is_byok, raw: 'No funds' },
    });
  const fallsBack = await routed([relayed(false), relayed(false), relayed(false), 'ok']);
  assert.ok((await fallsBack.ask()).ok);
  assert.equal(new Set(models(fallsBack.server)).size, 2);
  const { message } = await (await routed([relayed(false)], NAMED)).ask();
  assert.match(message, /Venice, not about yours/);
  const own = await (await routed([relayed(true)])).ask();
  assert.deepEqual([own.kind, /own key for Venice/.test(own.message)], ['credit', true]);
  for (const text of [message, own.message]) assert.doesNotMatch(text, /Add credit/);
});

/** Each wording, and the window that it states. */
const OVERFLOWS = [
  ["The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
  ['Your request exceeded model token limit: 8192 (requested: 21000)', 8192],
  ['Input length 9000 exceeds the maximum allowed input length of 8192 tokens.', 8192],
  ['prompt token count of 9000 exceeds the limit of 8192', 8192],
  ['Range of input length should be [1, 8192]', 8192],
  ['Prompt has 9,000 tokens, but the configured context size is 8,192 tokens', 8192],
  ['the prompt is longer than the context length currently available to the model; shorten the prompt'],
  ['Please reduce the length of the messages or completion.'],
  ['invalid params, context window exceeds limit'],
  ['Prompt too long'],
  ['Prompt exceeds max length'],
  ['litellm.ContextWindowExceededError'],
  ['decoded body exceeds 50331648 bytes'],
  ['Input is too long for requested model.'],
  ['The conversation is too large for this deployment'],
  ['Too many input tokens'],
];

test('an overflow is known by what it says was exceeded', async () => {
  for (const [message, window] of OVERFLOWS) {
    const { ask, model } = await scripted([refuse(400, message)]);
    assert.equal((await ask({ messages: prose(9000) })).kind, 'overflow', message);
    if (window) assert.equal(model.info().window, window, message);
  }
  const others = [
    'context deadline exceeded',
    'Too many tokens, please wait before trying again.',
    'max_tokens is too large: 32000. This model supports at most 16384 completion tokens',
    '`max_tokens` must be less than or equal to `8192`, which is less than the `context_window` for this model',
    "Invalid 'tools': array too long. Expected an array with maximum length 128",
    "Invalid 'messages[3].tool_calls[0].id': string too long. Expected a string with maximum length 40",
    'messages.1.content.0: image exceeds 5 MB maximum',
    'The request took too long',
  ];
  for (const message of others) assert.equal(saysOverflow(`${message}; invalid_request_error`), false, message);
});

const editLast = (change) => (events) => {
  change(events.findLast(({ type }) => type !== 'message_stop'));
  return events;
};

test('a reply with an unknown ending is asked for again, on every wire', async () => {
  const calls = [['read_file', {}]];
  const withReason = (stop_reason) => editLast(({ delta }) => Object.assign(delta, { stop_reason }));
  const cases = [
    ['chat', { text: 'It is', finish: 'insufficient_system_resource' }],
    ['chat', { calls: [['write_file', '']], finish: 'other' }],
    ['anthropic', { text: 'It is', edit: withReason('novel') }],
    ['anthropic', { calls, edit: withReason('schema_enforcement_failed') }],
    ['openai', { text: 'It is', edit: editLast(({ response }) => Object.assign(response, { status: 'cancelled' })) }],
  ];
  for (const [wire, step] of cases) {
    const { ask } = await onWire(wire, [step, 'Whole.']);
    assert.equal((await ask()).value.message.content, 'Whole.', wire);
  }
  const { ask } = await scripted([
    { calls, finish: 'other' },
    { text: 'Yes.', finish: 'EOS' },
  ]);
  assert.equal((await ask()).value.message.calls.length, 1);
  assert.equal((await ask()).value.message.content, 'Yes.');
});

test('a refusal by policy is not retried, and its reason is given', async () => {
  const failed = (error) => ({ edit: () => [{ type: 'response.failed', response: { status: 'failed', error } }] });
  const stop_details = { type: 'refusal', category: 'cyber', explanation: 'It looks like malware.' };
  const misalignment = { detailed_explanation: 'It would delete data.' };
  const cases = [
    ['openai', failed({ code: 'invalid_prompt', message: 'Flagged' }), /Flagged/],
    ['openai', failed({ code: 'bio_policy', message: 'Flagged' }), /Flagged/],
    ['openai', failed({ code: 'misalignment_policy_violation', message: 'Blocked', misalignment }), /delete data/],
    [
      'anthropic',
      { stop: 'filter', edit: editLast(({ delta }) => Object.assign(delta, { stop_details })) },
      /cyber: It looks like malware/,
    ],
  ];
  for (const [wire, step, reason] of cases) {
    const { ask, server } = await onWire(wire, [step]);
    const { kind, message } = await ask();
    assert.deepEqual([kind, server.requests.length], ['rejected', 1]);
    assert.match(message, reason);
  }
  const { ask } = await onWire('openai', [refuse(403, { code: 'model_not_found', message: 'No access to it' })]);
  assert.match((await ask()).message, /Name another model/);
});

test('an empty last reply leaves finished work to the verdict, and fails a run that did nothing', async () => {
  const empty = { text: '' };
  const fixed = await product.scripted(sum.files, [sum.fix, empty]);
  assert.deepEqual([fixed.code, fixed.json.verdict], [0, 'verified']);
  const unfixed = await product.scripted(sum.files, [call('write_file', { path: 'sum.js', content: '' }), empty]);
  assert.equal(unfixed.code, 1);
  const idle = await product.scripted(sum.files, [call('list_dir'), empty]);
  assert.equal(idle.json.stoppedBecause, 'provider-error');
  const nudged = await product.scripted({}, [call('list_dir'), empty, empty, 'It is empty.']);
  assert.deepEqual([nudged.code, nudged.json.note], [0, 'It is empty.']);
});

test('an answer that was cut off is joined to its continuation, without what that repeats', async () => {
  const cut = (text) => ({ text, finish: 'length' });
  const steps = [cut('First the par'), cut('ser reads the whole file'), 'reads the whole file, then stops.'];
  const { json } = await product.scripted({}, steps);
  assert.equal(json.note, 'First the parser reads the whole file, then stops.');
  const acted = await product.scripted({}, [cut('I think'), call('list_dir'), 'Empty.']);
  assert.equal(acted.json.note, 'Empty.');
});
