import assert from 'node:assert/strict';
import test from 'node:test';
import { forecast } from '../lib/budget-forecast.ts';
import { createMeter, spentUsd } from '../lib/budget-meter.ts';
import { prices, tariffOf } from '../lib/config-prices.ts';
import { HOSTED_PROVIDERS } from '../lib/config-providers.ts';
import { createLog } from '../lib/core-event.ts';
import { asListedPrice, readListedPrice } from '../lib/model-listed-price.ts';
import { costAt, highestPrice, knownModel } from '../lib/model-price.ts';
import { readUsage } from '../lib/model-usage.ts';
import { priceTable } from '../scripts/prices.js';
import { acuvo } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { chunk, connect, event, routed, user } from './support/model-client.js';
import { modelServer } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';

const near = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-9, `${actual} is not ${expected}`);
const counts = { prompt_tokens: 1000, completion_tokens: 100 };
const defaultIds = HOSTED_PROVIDERS.flatMap(({ defaultModels: { main, fallbacks = [], vision = [] } }) =>
  [main, fallbacks, vision].flat(),
);

test('every default model has a price', () => {
  assert.deepEqual(
    defaultIds.filter((id) => !knownModel(id)),
    [],
  );
});

test("a model is found by a gateway's spelling and by a snapshot's, but not by a longer name", () => {
  for (const id of ['anthropic/claude-sonnet-5.6:nitro', 'claude-sonnet-5-6-20261101', 'Claude-Sonnet-5-6'])
    assert.deepEqual(knownModel(id), knownModel('claude-sonnet-5-6'), id);
  assert.deepEqual(knownModel('models/gemini-4-neon'), knownModel('gemini-4-neon'));
  assert.deepEqual(['gpt-6.2-sol-pro', 'constructor'].map(knownModel), [undefined, undefined]);
});

test('a tier prices the whole of a request that is above it, and cache writes have their own rate', () => {
  const given = prices.read({ m: { input: 1, output: 5, tiers: [{ above: 1000, input: 2, output: 10 }] } });
  const cost = (promptTokens, more) =>
    costAt(tariffOf(given, 'm'), { promptTokens, completionTokens: 100, cachedTokens: 0, ...more }) * 1e6;
  near(cost(1000), 1500);
  near(cost(1001), 3002);
  near(cost(1000, { cacheWriteTokens: 400 }), 1600);
  assert.equal(prices.read({ m: { input: 1, output: 5, tiers: [{ input: 2, output: 10 }] } }), undefined);
});

test('a listed price is read per token or per million, with its tiers, and survives the cache', () => {
  const perToken = { input: 0.25e-6, cachedInput: 0.25e-6, output: 1e-6 };
  for (const pricing of [
    { prompt: '0.00000025', completion: '0.000001' },
    { prompt: 0.25, completion: 1 },
    { input: 0.25, output: 1 },
  ])
    assert.deepEqual(readListedPrice(pricing), perToken);
  assert.equal(readListedPrice({ prompt: '-1', completion: '-1' }), undefined);
  const overrides = [
    { utc_start: 100, prompt: '0' },
    { min_prompt_tokens: 9, completion: '0.000004' },
  ];
  const tiered = readListedPrice({ prompt: '0.00000025', completion: '0.000001', overrides });
  assert.deepEqual(tiered.tiers, [{ ...perToken, above: 9, output: 4e-6 }]);
  assert.deepEqual(readListedPrice(JSON.parse(JSON.stringify(asListedPrice(tiered)))), tiered);
});

test("the upstream's bill is added with the user's own key, and only then", () => {
  const cost = (more) => readUsage({ ...counts, cost: 0.25, ...more }).costUsd;
  const cost_details = { upstream_inference_cost: 2 };
  const parts = { upstream_inference_prompt_cost: 1, upstream_inference_completions_cost: 0.5 };
  assert.deepEqual(
    [{ cost_details }, { cost_details, is_byok: true }, { cost_details: parts, is_byok: true }, { is_byok: true }].map(
      cost,
    ),
    [0.25, 2.25, 1.75, null],
  );
});

test('thinking is counted once, wherever it is reported', () => {
  const thought = (reasoning_tokens) => ({ completion_tokens_details: { reasoning_tokens } });
  for (const [more, output] of [
    [{ total_tokens: 1100, ...thought(60) }, 100],
    [{ total_tokens: 1700 }, 700],
    [{ total_tokens: 1160, ...thought(60) }, 160],
    [thought(600), 700],
    [{ total_tokens: 6100, cache_read_input_tokens: 5000 }, 100],
  ])
    assert.equal(readUsage({ ...counts, ...more }).completionTokens, output, JSON.stringify(more));
});

for (const [provider, model, limitField] of [
  ['anthropic', 'claude-fable-5-2', 'max_tokens'],
  ['openai', 'gpt-6-astra', 'max_output_tokens'],
  ['anthropic', 'claude-not-yet-made', 'max_tokens'],
]) {
  test(`${model} stays within the budget though it writes all that it is allowed`, async () => {
    const billed = [];
    const greedy = (body) => ({
      calls: [['find_files', { pattern: `${billed.length}` }]],
      edit(events) {
        const output_tokens = Math.min(body[limitField], 9000);
        const ending = events.findLast((each) => each.usage ?? each.response?.usage);
        Object.assign(ending.usage ?? ending.response.usage, { output_tokens });
        billed.push(output_tokens);
        return events;
      },
    });
    const server = await nativeServer(provider, [greedy]);
    const flags = ['--provider', provider, '--model', model, '--budget', '0.3', '--json', 'look'];
    const { json, stderr } = await acuvo(flags, { env: server.env });
    const price = knownModel(model)?.price ?? highestPrice();
    const prompt = { promptTokens: 1000, cachedTokens: 700, cacheWriteTokens: 200 };
    near(
      json.costUsd,
      billed.reduce((sum, completionTokens) => sum + costAt(price, { ...prompt, completionTokens }), 0),
    );
    assert.ok(json.costUsd > 0.15 && json.costUsd <= 0.3, `${json.costUsd}`);
    assert.equal(json.stoppedBecause, 'budget');
    assert.equal(/highest price/.test(stderr), !knownModel(model));
  });
}

test("another server's price is the table's for a maker's model, and unknown for any other", async () => {
  const server = await modelServer([]);
  const priceOf = async (model, baseUrl = 'http://model.test/v1') =>
    (await connect({ env: { HTTP_PROXY: server.origin }, flags: { baseUrl, model } })).model.info().price;
  assert.deepEqual(await priceOf('openai/gpt-6.2-sol'), knownModel('gpt-6.2-sol').price);
  assert.deepEqual(await priceOf('gpt-9'), highestPrice());
  assert.equal(await priceOf('gpt-oss-120b'), null);
  assert.equal((await priceOf('gpt-9', server.url)).output, 0);
});

/** Asks a router's model that is listed at $1 and $10 per million tokens, with $0.10 to spend. */
async function metered(steps) {
  const routes = { '/v1/models': { data: [{ id: 'm', pricing: { prompt: '0.000001', completion: '0.00001' } }] } };
  const clock = {
    time: 0,
    now: () => clock.time,
    pause: async (ms) => {
      clock.time += ms;
    },
  };
  const { model, server } = await routed(steps, { routes, flags: { model: 'm' }, io: { clock } });
  const log = createLog();
  const meter = createMeter(model, log, 0.1);
  const request = { sessionId: 's', system: '', messages: [user('hi')], tools: [], maxTokens: 64_000 };
  const ask = () => meter.model.complete(request, () => {}, new AbortController().signal);
  return { ask, spent: () => spentUsd(log.events), limits: () => server.requests.map(({ body }) => body.max_tokens) };
}

test('a reply that breaks off is charged, and the next try may spend only the rest', async () => {
  const breakOff = (_body, res) => {
    res.writeHead(200, { 'content-type': 'text/event-stream' }).end(event(chunk({ reasoning: 'hmm '.repeat(6000) })));
  };
  const { ask, spent, limits } = await metered([breakOff, { text: 'Hi.', usage: { ...counts, cost: 0 } }]);
  await ask();
  const [first, second] = limits();
  assert.ok(spent() > 0.05 && first > 9900 && second * 1e-5 + spent() <= 0.1, `${spent()} ${limits()}`);
});

test('a host that is dearer than the list gets a shorter limit', async () => {
  const { ask, limits } = await metered([{ text: 'Hi.', usage: { ...counts, cost: 0.01 } }]);
  await ask();
  await ask();
  near(Math.round(limits()[1] / 10), 170);
});

test('a prompt is forecast as cached only while it extends a recent one that was', () => {
  const price = { input: 2e-6, cachedInput: 0.1e-6, cacheWrite: 2.5e-6, output: 1e-5 };
  const request = { system: '', tools: [], messages: [user('hi')] };
  const last = { ...request, sentAt: Date.now(), usage: { promptTokens: 100_000, cachedTokens: 90_000 } };
  near(forecast(request, price, last).promptUsd, 0.01);
  near(forecast(request, price, { ...last, sentAt: Date.now() - 600_000 }).promptUsd, 0.25);
  near(forecast({ ...request, messages: [user('ho')] }, price, last).promptUsd, 0.25);
});

test('the script writes rows from a catalogue, and stops when a default model has left it', () => {
  const cost = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 0 };
  const catalogue = (ids) => {
    const models = ids.map((id) => ({ id, type: 'chat', contextWindow: 200_000, maxTokens: 8192, cost }));
    const lists = ['openai', 'google', 'deepseek', 'openrouter'].map((name) => [
      `dist/providers/data/${name}.json`,
      {},
    ]);
    return folder({
      ...Object.fromEntries(lists),
      'dist/providers/data/anthropic.json': { api: { ...models } },
      'dist/providers/data/.manifest.json': { generatedAt: '2027-02-03T04:05:06Z' },
      'package.json': { version: '9.9.9' },
    });
  };
  const table = priceTable(catalogue([...defaultIds, 'claude-new', 'claude-new-20270101']));
  assert.match(table, /9\.9\.9.*\n.*'2027-02-03'/);
  assert.deepEqual(table.match(/'claude-new.*/g), ["'claude-new': [200_000, 8_192, [1, 5, 0.1, 1]],"]);
  assert.throws(
    () => priceTable(catalogue(defaultIds.filter((id) => id !== 'deepseek-flash'))),
    /lists deepseek-flash\./,
  );
});
