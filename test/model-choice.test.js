import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseBaseUrl } from '../lib/model-address.ts';
import { chooseModel } from '../lib/model-choice.ts';
import { modelChecks } from '../lib/model-doctor.ts';
import { DEFAULT_MODEL, DEFAULT_MODEL_PRICE, FREE } from '../lib/model-price.ts';
import { folder } from './support/folder.js';
import { connect, routed, scripted, settings } from './support/model-client.js';
import { modelServer } from './support/model-server.js';

const KEYS = { OPENROUTER_API_KEY: 'router-key', ACUVO_API_KEY: 'own-key', OPENAI_API_KEY: 'other-key' };
const listing = (id, more) => ({
  id,
  context_length: 64_000,
  pricing: { prompt: '0.000002', completion: '0.000004', input_cache_read: '0.000001' },
  supported_parameters: ['tools'],
  ...more,
});

test('a base URL is taken as people type it', () => {
  const cases = {
    'http://localhost:8000/v1/': 'http://localhost:8000/v1',
    ' localhost:8000/v1/chat/completions/ ': 'http://localhost:8000/v1',
    '10.0.0.5/v1': 'http://10.0.0.5/v1',
    '[::1]:8080': 'http://[::1]:8080/',
    'box.example:8000/v1': 'http://box.example:8000/v1',
    'api.example.com/v1': 'https://api.example.com/v1',
    'api.example.com:443/v1': 'https://api.example.com/v1',
    'https://a.example/x/chat/completions?api-version=1': 'https://a.example/x?api-version=1',
  };
  for (const [typed, url] of Object.entries(cases)) assert.equal(parseBaseUrl(typed, '--base-url').value.href, url);
  for (const typed of ['', 'ftp://a/b', 'http://', 'two words', 'https://me:hunter2@a.example']) {
    const { kind, message } = parseBaseUrl(typed, '--base-url');
    assert.equal(kind, 'usage', typed);
    assert.doesNotMatch(message, /hunter2/);
  }
});

test('the first source that applies wins, and a key goes only to its own service', () => {
  const cases = [
    [{ flags: { baseUrl: 'a.example' }, env: { ACUVO_BASE_URL: 'b.example' } }, 'a.example own-key'],
    [{ flags: { provider: 'local' }, env: { ACUVO_BASE_URL: 'b.example' } }, 'undefined undefined'],
    [{ flags: { provider: 'openrouter' }, env: { ACUVO_BASE_URL: 'b.example' } }, 'openrouter.ai router-key'],
    [{ config: { provider: 'local' }, env: { ACUVO_BASE_URL: 'b.example' } }, 'b.example own-key'],
    [{ config: { baseUrl: 'c.example' } }, 'c.example own-key'],
    [{ flags: { provider: 'openrouter' }, config: { baseUrl: 'c.example' } }, 'openrouter.ai router-key'],
    [{ flags: { baseUrl: 'a.example' }, env: { ACUVO_API_KEY: '' } }, 'a.example undefined'],
    [{ flags: { baseUrl: 'openrouter.ai/api/v1/' }, env: { ACUVO_API_KEY: '' } }, 'openrouter.ai router-key'],
    [{ config: { provider: 'local' } }, 'undefined undefined'],
    [{ env: { OPENROUTER_API_KEY: ' "Bearer pasted"\r\n' } }, 'openrouter.ai pasted'],
  ];
  for (const [options, expected] of cases) {
    const { endpoint } = chooseModel(settings({ ...options, env: { ...KEYS, ...options.env } })).value;
    assert.equal(`${endpoint?.base.host} ${endpoint?.key}`, expected);
  }
});

test('the model id and the fallbacks follow their order', () => {
  const choose = (env, more) => chooseModel(settings({ env: { ...KEYS, ...env }, ...more })).value;
  const config = { model: 'd' };
  assert.equal(choose({ ACUVO_MODEL: 'b' }, { flags: { model: 'a' } }).model, 'a');
  assert.equal(choose({ ACUVO_MODEL: 'b', OPENROUTER_CODEGEN_MODEL: 'c' }).model, 'b');
  assert.equal(choose({ OPENROUTER_CODEGEN_MODEL: 'c' }, { config }).model, 'c');
  assert.equal(choose({ ACUVO_MODEL: '' }, { config }).model, 'd');
  assert.deepEqual([choose().model, choose().fallbacks.length], [DEFAULT_MODEL, 2]);
  assert.deepEqual(choose({ ACUVO_FALLBACK_MODELS: '' }).fallbacks, []);
  assert.deepEqual(choose({ ACUVO_BASE_URL: 'a.example' }).fallbacks, []);
});

test('settings that cannot work say what to do', async () => {
  const cases = [
    [{ env: { OPENAI_API_KEY: 'x' } }, 'setup', /\n.*OPENROUTER_API_KEY.*\n.*--local.*\n.*--base-url/],
    [{ flags: { provider: 'openrouter' } }, 'setup', /needs a key/],
    [{ flags: { provider: 'openai' } }, 'setup', /needs a key.*OPENAI_API_KEY/],
    [{ flags: { provider: 'locl' } }, 'usage', /--provider.*nearest is local/],
    [{ config: { provider: 'constructor' } }, 'setup', /config/],
    [{ env: { OPENROUTER_API_KEY: 'sk-one\ntwo' } }, 'setup', /^OPENROUTER_API_KEY has a space, a line break/],
  ];
  for (const [options, kind, message] of cases) {
    const { result } = await connect(options);
    assert.equal(result.kind, kind);
    assert.match(result.message, message);
  }
});

test("a compatible server's first chat model is used, and is free on loopback", async () => {
  const routes = { '/v1/models': { data: [{ id: 'nomic-embed-text' }, null, listing('chat')] } };
  const { model } = await scripted(['ok'], { routes, flags: { model: undefined } });
  assert.deepEqual(model.info(), { id: 'chat', window: 64_000, price: FREE });
});

test('a list that is missing, junk or never sent does not stop a run', async () => {
  for (const route of [undefined, (_req, res) => res.end('<html>'), { data: 7 }, () => {}]) {
    const { ask, model } = await scripted(['ok'], { routes: { '/v1/models': route }, silenceMs: 1000 });
    assert.deepEqual([(await ask()).ok, model.info().window], [true, 128_000]);
  }
});

test("OpenRouter's catalogue is kept for a day, and an old or broken copy does no harm", async () => {
  let [asked, up] = [0, true];
  const list = (_req, res) => res.end(++asked && up ? JSON.stringify({ data: [listing(DEFAULT_MODEL)] }) : 'down');
  const server = await modelServer(['ok'], { '/v1/models': list });
  const env = { ...KEYS, ACUVO_OPENROUTER_URL: server.url, ACUVO_HOME: folder() };
  const path = join(env.ACUVO_HOME, 'cache/models.json');
  const info = async () => [(await connect({ env })).model.info(), asked];
  const known = { id: DEFAULT_MODEL, window: 64_000, price: { input: 2e-6, cachedInput: 1e-6, output: 4e-6 } };
  assert.deepEqual(await info(), [known, 1]);
  assert.deepEqual(await info(), [known, 1]);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), at: 0 }));
  up = false;
  assert.deepEqual(await info(), [known, 2]);
  writeFileSync(path, '{"v":1,');
  assert.deepEqual(await info(), [{ id: DEFAULT_MODEL, window: 128_000, price: DEFAULT_MODEL_PRICE }, 3]);
  up = true;
  assert.deepEqual((await connect({ env: { ...env, ACUVO_HOME: path } })).model.info(), known);
});

test('OpenRouter says whom it bills, and names the nearest model to a mistyped one', async () => {
  const routes = { '/v1/models': { data: [listing('acme/large'), listing('other/small')] } };
  const { notices } = await routed(['ok'], { routes, flags: { model: 'acme/larg' } });
  assert.match(notices.join('\n'), /^This run bills the OpenRouter account.*\n.*nearest is acme\/large/);
});

async function doctor(routes, { offline = false, env } = {}) {
  const server = await modelServer(['ok'], routes);
  const all = { ...KEYS, ACUVO_OPENROUTER_URL: server.url, ACUVO_MODEL: 'a', ACUVO_FALLBACK_MODELS: '', ...env };
  const checks = await modelChecks(settings({ env: all }), offline, new AbortController().signal);
  assert.equal(server.requests.length, 0);
  for (const check of checks) assert.equal(check.fix === null, check.state === 'live');
  return checks.map(({ id, state, detail }) => `${id} ${state} ${detail}`);
}

test('the doctor checks the key and each model, and asks for no completion', async () => {
  const models = { data: [listing('a'), listing('b', { supported_parameters: [] })] };
  const routes = { '/v1/models': models, '/v1/key': { data: { limit_remaining: 4.5 } } };
  assert.deepEqual(await doctor(routes, { env: { ACUVO_FALLBACK_MODELS: 'b,c' } }), [
    'key live OPENROUTER_API_KEY authenticates; $4.50 left',
    'model live a: listed, calls tools, 64,000-token window',
    'fallback-1 broken b is not made for tool calls',
    'fallback-2 broken c is not listed',
  ]);
  const keys = [
    [{ '/v1/key': { data: { limit_remaining: null, usage: 1 } } }, /^key live.*balance unknown/],
    [{ '/v1/credits': { data: { total_credits: 5, total_usage: 5 } } }, /^key broken.*nothing left/],
    [{ '/v1/key': (_req, res) => res.writeHead(401).end() }, /^key broken.*refuses/],
  ];
  for (const [more, expected] of keys) assert.match((await doctor({ ...routes, ...more }))[0], expected);
});

test('the doctor is dark with no model, and offline makes no request', async () => {
  let asked = 0;
  const count = (_req, res) => res.end(String(++asked));
  const routes = { '/v1/key': count, '/v1/models': count };
  assert.deepEqual(await doctor(routes, { env: { OPENROUTER_API_KEY: '' } }), ['model dark none is set up']);
  assert.match((await doctor(routes, { offline: true })).join('\n'), /^key dark.*\nmodel dark/);
  assert.equal(asked, 0);
});
