import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunk, event, refuse, routed, scripted } from './support/model-client.js';
import { modelServer } from './support/model-server.js';

const PART = event(chunk({ content: 'part' }));
const sends = (text) => (_body, res) => void res.end(text);
const models = (server) => server.requests.map(({ body }) => body.model).join(' ');
const FALLBACK = { env: { ACUVO_FALLBACK_MODELS: 'b' } };

const BAD_ENDINGS = {
  'a close with no finish': [sends(PART), 'incomplete', /before the reply was finished/],
  'a reset': [(_body, res) => void res.write(PART, () => res.destroy()), 'incomplete', /closed the connection/],
  'an error chunk': [
    sends(PART + event({ error: { code: 500, message: 'host fell over' } })),
    'unavailable',
    /host fell over/,
  ],
  'an error event': [sends(`${PART}event: error\ndata: {"message":"broke"}\n\n`), 'unavailable', /broke/],
  'an error as the whole body': [sends('{"error":"no luck"}'), 'unavailable', /no luck/],
  'an unknown finish reason': [{ text: 'It is', finish: 'abort' }, 'incomplete', /"abort"/],
  'a call that is announced and missing': [{ text: 'Reading.', finish: 'tool_calls' }, 'incomplete', /sent none/],
  'a damaged event': [sends(`${PART}data: {"cho\n\n${event(chunk({}, 'stop'))}`), 'incomplete', /damaged/],
  'half a call, then [DONE]': [
    sends(`${event(chunk({ tool_calls: [{ function: { name: 'read_file', arguments: '{"pa' } }] }))}data: [DONE]\n\n`),
    'incomplete',
    /half a tool call/,
  ],
  'arguments nested too deeply': [
    { calls: [['read_file', `${'{a:'.repeat(40_000)}1${'}'.repeat(40_000)}`]] },
    'incomplete',
    /could not be read/,
  ],
  'a web page': [sends('<html>Sign in</html>'), 'incomplete', /Sign in/],
  'a 500 page': [(_body, res) => void res.writeHead(500).end('<title>Broken</title>'), 'unavailable', /500: Broken\.$/],
};

describe('recovery', { concurrency: true }, () => {
  for (const [name, [step, kind, message]] of Object.entries(BAD_ENDINGS)) {
    test(`${name}: bounded retries, then the cause`, async () => {
      const { ask, server, notices } = await scripted([step]);
      const result = await ask();
      assert.deepEqual([result.kind, server.requests.length, notices.length], [kind, 3, 1]);
      assert.match(result.message, message);
    });
  }

  test('partial output is dropped, with what was billed for it', async () => {
    const { ask, progress } = await scripted([
      sends(PART + event({ usage: { prompt_tokens: 9, cost: 0.5 } })),
      'whole',
    ]);
    assert.equal((await ask()).value.message.content, 'whole');
    assert.deepEqual(
      progress.map((item) => item.text ?? item.usage.costUsd),
      ['part', 0.5, 'whole'],
    );
  });

  test('silence times out, and so do endless pings and empty pieces', async () => {
    const endless = (piece) => (_body, res) => {
      const timer = setInterval(() => res.write(piece), 50).unref();
      res.on('close', () => clearInterval(timer));
    };
    for (const step of [
      (_body, res) => void res.write(PART),
      endless(': ping\n\n'),
      endless(event(chunk({ content: '' }))),
    ]) {
      const { ask, server } = await scripted([step], { silenceMs: 400 });
      const { kind, message } = await ask();
      server.close();
      assert.equal(kind, 'silence');
      assert.match(message, /--timeout/);
    }
  });

  test('a reply that keeps coming outlasts the timeout', async () => {
    const drip = async (_body, res) => {
      for (let count = 0; count < 25; count++) await sleep(100, res.write(event(chunk({ content: '.' }))));
      res.end(event(chunk({}, 'stop')));
    };
    const { ask, server } = await scripted([drip], { silenceMs: 2000 });
    assert.deepEqual([(await ask()).value.message.content.length, server.requests.length], [25, 1]);
  });

  test('Retry-After is sat out, for a rate limit and for the one temporary 402', async () => {
    const busy = { message: 'busy', metadata: { limit_source: 'openrouter_in_flight_budget' } };
    const { ask, server, clock } = await routed([
      refuse(429, 'slow', { 'retry-after': '1' }),
      refuse(402, busy, { 'retry-after': '1' }),
      'ok',
    ]);
    assert.ok((await ask()).ok);
    assert.deepEqual([server.requests.length, clock.now()], [3, 2000]);
  });

  test('a long Retry-After falls back, and holds when the fallback fails too', async () => {
    const steps = [refuse(429, 'slow', { 'retry-after': '6000' }), 'ok', refuse(400, 'no')];
    const { ask, server, model, notices } = await scripted(steps, FALLBACK);
    assert.equal((await ask()).value.message.model, 'b');
    assert.match(notices[0], /slow.*Falling back to b/);
    assert.match((await ask()).message, /^b: .*no\.\nm: .*no requests/);
    assert.deepEqual([models(server), model.info().id], ['m b b', 'b']);
  });

  test('a chain holds four models, and names what happened to each', async () => {
    const env = { ACUVO_FALLBACK_MODELS: 'b,m,c d,e' };
    const { ask, server, notices } = await scripted([refuse(404, 'model not found')], { env });
    const { kind, message } = await ask();
    assert.deepEqual([kind, models(server), message.split('\n').length], ['unknown-model', 'm b c d', 4]);
    assert.match(notices[0], /e will not be used/);
  });

  test('a bad key or an empty balance stops at once, names the fix and never shows the key', async () => {
    const cases = [
      [refuse(401, 'Bad key sk-or-test-key'), 'auth', /Bad key \[key\].*OPENROUTER_API_KEY/],
      [refuse(402, 'You can only afford 12 tokens'), 'credit', /openrouter.ai\/credits/],
      [refuse(429, { message: 'Over quota', code: 'insufficient_quota' }), 'credit', /Add credit/],
      [sends(event({ error: { code: 402, message: 'No funds' } })), 'credit', /No funds/],
    ];
    for (const [step, kind, message] of cases) {
      const { ask, server } = await routed([step]);
      const result = await ask();
      assert.deepEqual([result.kind, server.requests.length], [kind, 1]);
      assert.match(result.message, message);
    }
  });

  test('a balance that affords a shorter reply gets one', async () => {
    const { ask, server } = await routed([
      refuse(402, 'You requested up to 12000 tokens, but can only afford 5000'),
      'ok',
    ]);
    assert.deepEqual([(await ask()).ok, server.requests[1].body.max_tokens], [true, 5000]);
  });

  test('a redirect is reported and not followed', async () => {
    const other = await modelServer(['ok']);
    const moved = refuse(307, '', { location: `${other.url}/chat/completions` });
    const { ask, server } = await scripted([moved], { env: { ACUVO_API_KEY: 'secret-key' } });
    assert.match((await ask()).message, /redirects to/);
    assert.deepEqual([server.requests.length, other.requests.length], [1, 0]);
  });

  test('a server that has gone is not tried under other model names', async () => {
    const { ask, server, notices } = await scripted(['ok'], FALLBACK);
    server.close();
    assert.equal((await ask()).kind, 'unreachable');
    assert.doesNotMatch(notices.join(), /Falling back/);
  });

  test('a kept-alive socket that the server dropped costs no retry', async () => {
    const { ask, notices } = await scripted(['one', (_body, res) => void res.destroy(), 'two']);
    await ask();
    assert.deepEqual([(await ask()).value.message.content, notices], ['two', []]);
  });

  test('an interrupt ends a stream, and a wait', async () => {
    for (const step of [(_body, res) => void res.write(PART), refuse(429, 'slow', { 'retry-after': '100' })]) {
      const controller = new AbortController();
      const interrupted = (body, res) => {
        setTimeout(() => controller.abort(), 100);
        step(body, res);
      };
      const { ask, server } = await scripted([interrupted], { io: { clock: undefined } });
      assert.deepEqual([(await ask({}, controller.signal)).kind, server.requests.length], ['aborted', 1]);
    }
  });
});
