/** Connects the model chain to a scripted server, and records what it reports. */
import assert from 'node:assert/strict';
import { connectModel } from '../../lib/model-connect.ts';
import { folder } from './folder.js';
import { modelServer } from './model-server.js';

export const TOOLS = ['read_file', 'write_file'].map((name) => ({
  name,
  description: name,
  parameters: { type: 'object' },
}));

export const user = (content) => ({ role: 'user', content });

/** One streamed chunk. */
export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

export const event = (value) => `data: ${JSON.stringify(value)}\n\n`;

/** A step that answers with an error status. */
export const refuse = (status, error, headers) => (_body, res) => {
  res.writeHead(status, headers);
  res.end(JSON.stringify({ error: typeof error === 'string' ? { message: error } : error }));
};

/** A clock on which a pause takes no real time. */
export function instantClock() {
  let time = 0;
  return {
    now: () => time,
    async pause(ms) {
      time += ms;
    },
  };
}

export function settings({ env, flags = {}, config = {}, silenceMs = 20_000, cwd = '/' } = {}) {
  return { env: { ACUVO_HOME: folder(), ACUVO_LOCAL_URLS: '', ...env }, cwd, flags, config, silenceMs };
}

export async function connect(options = {}) {
  const notices = [];
  const io = {
    signal: new AbortController().signal,
    notice: (text) => notices.push(text),
    progress: () => {},
    confirm: async () => false,
    clock: instantClock(),
    ...options.io,
  };
  const result = await connectModel(settings(options), io);
  const progress = [];
  const ask = (request = {}, signal = io.signal) => {
    assert.ok(result.ok, result.message);
    const whole = { sessionId: 's1', system: 'Be brief.', messages: [user('hi')], tools: TOOLS, maxTokens: 12_000 };
    const report = (item) => (item.type === 'notice' ? notices.push(item.text) : progress.push(item));
    return result.value.model.complete({ ...whole, ...request }, report, signal);
  };
  const shown = (type = 'text') => progress.flatMap((item) => (item.type === type ? item.text : [])).join('');
  return { result, ...result.value, notices, progress, ask, shown, clock: io.clock };
}

/** The model `m` on a compatible server that follows `steps`. */
export async function scripted(steps, { routes, flags, ...options } = {}) {
  const server = await modelServer(steps, routes);
  return { server, ...(await connect({ ...options, flags: { baseUrl: server.url, model: 'm', ...flags } })) };
}

/** The OpenRouter provider, pointed at a server that follows `steps`. */
export async function routed(steps, { routes, env, ...options } = {}) {
  const server = await modelServer(steps, routes);
  const key = { OPENROUTER_API_KEY: 'sk-or-test-key', ACUVO_OPENROUTER_URL: server.url };
  return { server, ...(await connect({ ...options, env: { ...key, ...env } })) };
}
