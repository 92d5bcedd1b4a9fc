import assert from 'node:assert/strict';
import test from 'node:test';
import { scaleBudget } from '../lib/budget-meter.ts';
import { formatUsd, money } from '../lib/core-money.ts';
import { DEFAULT_MODEL_PRICE } from '../lib/model-price.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { modelServer } from './support/model-server.js';
import { write } from './support/projects.js';

const tokens = { prompt_tokens: 1000, completion_tokens: 100 };

function costing(costs) {
  let round = 0;
  return () => ({
    ...write('a.txt', `${round}`),
    usage: { ...tokens, cost: costs[Math.min(round++, costs.length - 1)] },
  });
}

/** A server that is not on loopback as far as the product can tell, since it is reached through a proxy. */
async function remote(steps, pricing, args = []) {
  const server = await modelServer(steps, { '/v1/models': { data: [{ id: 'dear', pricing }] } });
  const run = await acuvo(['--json', '--base-url', 'http://model.test/v1', ...args, 'task'], {
    env: { HTTP_PROXY: server.origin },
  });
  server.close();
  return { ...run, requests: server.requests };
}

test('amounts are read as people type them', () => {
  const amounts = {
    '0.50': 0.5,
    '.5': 0.5,
    '25c': 0.25,
    $2: 2,
    none: Infinity,
    0: undefined,
    '-1': undefined,
    '1,50': undefined,
    $5c: undefined,
    '1e3': undefined,
  };
  for (const [typed, usd] of Object.entries(amounts)) assert.equal(money().read(typed), usd, typed);
});

test('a real cost never reads as zero', () => {
  assert.deepEqual(
    [0, 0.05, 2, 0.01234, 0.0000123].map((usd) => formatUsd(usd)),
    ['$0.00', '$0.05', '$2.00', '$0.0123', '$0.000012'],
  );
});

test('a run stops before the round that would cross its ceiling', async () => {
  const { code, json, stderr } = await scripted({}, [costing([0.02])]);
  assert.deepEqual([code, json.stoppedBecause, json.rounds, json.costUsd], [1, 'budget', 2, 0.04]);
  assert.deepEqual(json.budget, { limitUsd: 0.05, spentUsd: 0.04, remainingUsd: 0.01, estimated: false });
  assert.match(stderr, /\$0\.04 of \$0\.05 · 2 rounds/);
});

test('the projection follows a rising trend', async () => {
  const { json } = await scripted({}, [costing([0.01, 0.02, 0.03, 0.04])], { args: ['--budget', '9.5c'] });
  assert.deepEqual([json.rounds, json.costUsd], [3, 0.06]);
});

test('--budget none has no ceiling', async () => {
  const { json } = await scripted({}, [costing([3]), costing([3]), 'Done.'], { args: ['--budget', 'none'] });
  assert.deepEqual(json.budget, { limitUsd: null, spentUsd: 6, remainingUsd: null, estimated: false });
});

test('a missing cost is zero on loopback, and cached tokens are counted once', async () => {
  const { json, stderr } = await scripted({}, [
    { text: 'Hi.', usage: { ...tokens, prompt_tokens_details: { cached_tokens: 900 } } },
  ]);
  assert.deepEqual([json.costUsd, json.budget.estimated, json.tokens], [0, false, 1100]);
  assert.deepEqual(json.cache, { promptTokens: 1000, cachedTokens: 900, hitRate: 0.9 });
  assert.match(stderr, /90% cached/);
});

test('usage with no cached count, or no usage at all, prints no NaN', async () => {
  for (const usage of [tokens, undefined, {}]) {
    const { json, stderr } = await scripted({}, [{ text: 'Hi.', usage }]);
    assert.equal(json.cache, null);
    assert.doesNotMatch(stderr, /NaN|undefined|null/);
  }
});

test('elsewhere a missing cost is estimated from the listed price, and the default ceiling scales and is printed', async () => {
  const { json, stderr } = await remote([{ text: 'Hi.', usage: tokens }], {
    prompt: '0.000003',
    completion: '0.000015',
  });
  assert.deepEqual([json.costUsd, json.budget.estimated], [0.0045, true]);
  assert.ok(json.budget.limitUsd > 1);
  assert.match(stderr, /^note: Budget \$\d.*dear/m);
  assert.match(stderr, /about \$0\.0045 \(estimated\)/);
});

test('with neither a price nor a token count, the cost is unknown and the ceiling still holds', async () => {
  const { json } = await remote(['Hi.']);
  assert.equal(json.costUsd, null);
  assert.ok(json.budget.spentUsd > 0 && json.budget.estimated);
});

test('a run does not start if one round is unaffordable, and a reply is never allowed more than is left', async () => {
  const pricing = { prompt: '0.00001', completion: '0.00005' };
  const refused = await remote(['Hi.'], pricing, ['--budget', '1c']);
  assert.deepEqual([refused.code, refused.json.stoppedBecause, refused.requests.length], [1, 'budget', 0]);
  const capped = await remote(['Hi.'], pricing, ['--budget', '10c']);
  assert.ok(capped.requests[0].body.max_tokens * 0.00005 < 0.1);
});

test('the default ceiling never shrinks, and stops growing at $5', () => {
  const times = (factor) =>
    Object.fromEntries(Object.entries(DEFAULT_MODEL_PRICE).map(([key, usd]) => [key, usd * factor]));
  assert.deepEqual(
    [0, 1, 10, 1000].map((factor) => scaleBudget(0.05, times(factor))),
    [0.05, 0.05, 0.5, 5],
  );
});
