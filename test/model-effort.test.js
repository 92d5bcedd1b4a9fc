import assert from 'node:assert/strict';
import test from 'node:test';
import { acuvo, scripted as run } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { connect, refuse, routed, scripted } from './support/model-client.js';
import { modelServer } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';

async function native(provider, steps) {
  const server = await nativeServer(provider, steps);
  return { server, ...(await connect({ env: server.env, flags: { provider } })) };
}

const WIRES = {
  compatible: { open: scripted, levelIn: (body) => body.reasoning_effort },
  openrouter: {
    open: (steps) => routed(steps, { env: { ACUVO_FALLBACK_MODELS: 'none' } }),
    levelIn: (body) => body.reasoning?.effort,
  },
  anthropic: { open: (steps) => native('anthropic', steps), levelIn: (body) => body.output_config?.effort },
  openai: { open: (steps) => native('openai', steps), levelIn: (body) => body.reasoning?.effort },
};

for (const [name, { open, levelIn }] of Object.entries(WIRES)) {
  test(`${name}: the effort is sent in its own spelling, and only when it is asked for`, async () => {
    const { ask, server } = await open(['ok']);
    await ask({ effort: 'medium' });
    await ask();
    assert.deepEqual(
      server.requests.map(({ body }) => levelIn(body)),
      ['medium', undefined],
    );
    assert.doesNotMatch(server.requests[1].raw, /effort/);
  });

  test(`${name}: a refused effort gives way, is not tried again, and is reported once`, async () => {
    for (const [asked, taken, complaint, expected] of [
      ['max', ['xhigh'], "Unsupported effort 'max'. Supported values are 'low', 'high' and 'xhigh'.", ['max', 'xhigh']],
      ['xhigh', ['high'], 'Invalid effort', ['xhigh', 'high']],
      ['high', [undefined], '"m" does not support thinking', ['high', undefined]],
      ['max', [undefined], 'Bad request', ['max', 'high', undefined]],
    ]) {
      const picky = (body, res) => (taken.includes(levelIn(body)) ? 'ok' : refuse(400, complaint)(body, res));
      const { ask, server, notices } = await open([picky]);
      assert.deepEqual([(await ask({ effort: asked })).ok, (await ask({ effort: asked })).ok], [true, true]);
      assert.deepEqual(
        server.requests.map(({ body }) => levelIn(body)),
        [...expected, ...taken],
      );
      assert.equal(notices.filter((text) => text.includes(`does not take the effort "${asked}"`)).length, 1);
    }
  });
}

test('a chat template that answers 500 for a level gets the nearest one that it names', async () => {
  const complaint = refuse(
    500,
    'Unexpected reasoning effort high. Supported types are xhigh (default), medium, and low.',
  );
  const { ask, server } = await scripted([complaint, 'ok']);
  assert.ok((await ask({ effort: 'high' })).ok);
  assert.deepEqual(
    server.requests.map(({ body }) => body.reasoning_effort),
    ['high', 'medium'],
  );
});

test('a refusal that had another cause does not cost the effort', async () => {
  const { ask, server, notices } = await scripted([refuse(400, 'No'), refuse(400, 'No'), 'ok']);
  assert.deepEqual([(await ask({ effort: 'high' })).ok, (await ask({ effort: 'high' })).ok], [false, true]);
  assert.deepEqual([server.requests.at(-1).body.reasoning_effort, notices], ['high', []]);
});

test('the effort stays when only the summaries are refused, and Anthropic gets its lowest for none', async () => {
  const unverified = (body, res) =>
    body.reasoning.summary ? refuse(400, 'Verify to get reasoning summaries')(body, res) : 'ok';
  const openai = await native('openai', [unverified]);
  await openai.ask({ effort: 'high' });
  assert.deepEqual(openai.server.requests.at(-1).body.reasoning, { effort: 'high' });
  const anthropic = await native('anthropic', ['ok']);
  await anthropic.ask({ effort: 'none' });
  assert.equal(anthropic.server.requests[0].body.output_config.effort, 'low');
});

test('the flag beats the config, a project needs trust, and an unknown level is bad usage', async () => {
  const env = { ACUVO_HOME: folder({ 'config.json': { effort: 'low' } }) };
  const project = { '.acuvo/config.json': { effort: 'max' } };
  const level = async (args) => (await run(project, ['ok'], { env, args })).requests[0].body.reasoning_effort;
  assert.deepEqual([await level([]), await level(['--effort', 'high'])], ['low', 'high']);
  assert.equal((await acuvo(['--effort', 'huge', 'hi'])).code, 64);
});

test("the reply's limit follows the model, unless the user sets one", async () => {
  const limit = async (max_completion_tokens, args = []) => {
    const routes = { '/v1/models': { data: [{ id: 'scripted', max_completion_tokens }] } };
    return (await run({}, ['ok'], { routes, args })).requests[0].body.max_tokens;
  };
  assert.deepEqual(
    [await limit(), await limit(8000), await limit(500_000), await limit(undefined, ['--max-tokens', '90000'])],
    [32_000, 8000, 64_000, 90_000],
  );
});

test("on the default budget, every provider's default model has room for 20,000 tokens of thought", async () => {
  for (const provider of ['anthropic', 'openai', 'gemini', 'deepseek', 'openrouter']) {
    const server = await (['anthropic', 'openai'].includes(provider)
      ? nativeServer(provider, ['ok'])
      : modelServer(['ok']));
    const name = provider.toUpperCase();
    await acuvo(['--provider', provider, 'hi'], {
      env: { [`ACUVO_${name}_URL`]: server.url, [`${name}_API_KEY`]: 'key' },
    });
    const { max_tokens, max_output_tokens } = server.requests[0].body;
    assert.ok((max_tokens ?? max_output_tokens) > 25_000, provider);
  }
});

test('a server that refuses the limit without naming its own is asked for less, and that is kept', async () => {
  for (const complaint of ['max_tokens is too large', 'maxOutputTokens is outside the supported range']) {
    const { ask, server } = await scripted([
      (body, res) => (body.max_tokens > 8192 ? refuse(400, complaint)(body, res) : 'ok'),
    ]);
    await ask({ maxTokens: 64_000 });
    await ask({ maxTokens: 64_000 });
    assert.deepEqual(
      server.requests.map(({ body }) => body.max_tokens),
      [32_000, 16_384, 8192, 8192],
    );
  }
});
