import assert from 'node:assert/strict';
import test from 'node:test';
import { chooseModel } from '../lib/model-choice.ts';
import { modelChecks } from '../lib/model-doctor.ts';
import { connect, refuse, settings } from './support/model-client.js';
import { modelServer } from './support/model-server.js';

const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();
const doctor = (options) => modelChecks(settings(options), false, new AbortController().signal);

/** The settings for `provider`, moved to a server that lists `models`. */
async function listing(provider, models, model) {
  const data = () => models.map((each) => (typeof each === 'string' ? { id: each } : each));
  const server = await modelServer([], { '/v1/models': Array.isArray(models) ? { data: data() } : models });
  const name = provider.toUpperCase();
  const env = { [`ACUVO_${name}_URL`]: server.url, [`${name}_API_KEY`]: 'key', ACUVO_FALLBACK_MODELS: 'none' };
  return { env, flags: { provider, model } };
}

test("a maker's key alone is named and offered, and is not used", async () => {
  const env = { ANTHROPIC_API_KEY: 'key' };
  const offer = /ANTHROPIC_API_KEY is set.*--provider anthropic/;
  const { kind, message } = chooseModel(settings({ env }));
  assert.deepEqual([kind, offer.test(message)], ['none', true]);
  assert.match((await doctor({ env }))[0].fix, offer);
  assert.doesNotMatch(chooseModel(settings()).message, /is set,/);
});

test("the default is the row's, else the newest of its line, and never a model for pictures or sound", async () => {
  const retired = { id: 'claude-sonnet-5-6', lifecycle: 'retired' };
  for (const [provider, models, expected] of [
    ['anthropic', ['claude-opus-5-6', 'claude-sonnet-6', 'claude-sonnet-5-6'], 'claude-sonnet-5-6'],
    ['anthropic', ['claude-opus-7', retired, 'claude-sonnet-6-9', 'claude-sonnet-6-10'], 'claude-sonnet-6-10'],
    ['openai', ['gpt-image-2', 'gpt-6-astra', 'gpt-6-sol', 'gpt-6.1-sol'], 'gpt-6.1-sol'],
    ['openai', ['gpt-image-2', 'gpt-realtime', 'sora-2', 'davinci-002', 'mine'], 'mine'],
    ['gemini', ['models/imagen-4', 'models/gemini-4-neon'], 'gemini-4-neon'],
    ['deepseek', [], 'deepseek-flash'],
  ]) {
    const options = await listing(provider, models);
    assert.equal((await connect(options)).model.info().id, expected);
    assert.ok((await doctor(options)).at(-1).detail.startsWith(expected));
  }
});

test('a model that the user named stays, even when it is the default and is not listed', async () => {
  const { model } = await connect(await listing('anthropic', ['claude-sonnet-6'], 'claude-sonnet-5-6'));
  assert.equal(model.info().id, 'claude-sonnet-5-6');
});

test("a retirement is read from each provider's field: the doctor warns early, and a run when it is near", async () => {
  for (const [provider, fields, state, runWarns] of [
    ['openrouter', { expiration_date: inDays(9).slice(0, 10) }, 'dark', true],
    ['openrouter', { expiration_date: '2098-12-31' }, 'live', false],
    ['openai', { shutdown_date: inDays(90) }, 'dark', false],
    ['anthropic', { lifecycle: 'deprecated', retires_at: inDays(-9) }, 'dark', true],
    ['anthropic', { lifecycle: 'retired' }, 'broken', true],
  ]) {
    const options = await listing(provider, [{ id: 'm', ...fields }], 'm');
    const line = (await doctor(options)).at(-1);
    const { notices } = await connect(options);
    assert.deepEqual(
      [line.state, /retired/.test(line.detail), notices.some((text) => /retired/.test(text))],
      [state, state !== 'live', runWarns],
      JSON.stringify(fields),
    );
  }
});

test("the doctor takes Gemini's 400 for a refused key", async () => {
  const [line] = await doctor(await listing('gemini', refuse(400, 'Please pass a valid API key')));
  assert.deepEqual([line.state, line.fix], ['broken', 'Check the key in GEMINI_API_KEY.']);
});
