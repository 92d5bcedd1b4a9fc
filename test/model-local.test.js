import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { modelChecks } from '../lib/model-doctor.ts';
import { localAddresses } from '../lib/model-local.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { connect, settings, user } from './support/model-client.js';
import { call, modelServer } from './support/model-server.js';

const local = (servers, model, env) => ({
  flags: { provider: 'local', model },
  env: { ACUVO_LOCAL_URLS: servers.map(({ origin }) => origin).join(','), ...env },
});
const list = (owned_by, ...ids) => ({ '/v1/models': { data: ids.map((id) => ({ id, owned_by })) } });

async function ollama() {
  const loaded = [];
  const server = await modelServer(['ok'], {
    ...list('library', 'qwen:latest'),
    '/api/ps': { models: loaded },
    '/api/show': { capabilities: ['completion', 'tools'] },
    '/api/generate': (_req, res) => res.end(String(loaded.push({ name: 'qwen:latest', context_length: 4096 }))),
  });
  return { ...server, loaded };
}

test('OLLAMA_HOST is read in each of its forms', () => {
  const cases = {
    '': 'http://127.0.0.1:11434/v1',
    '0.0.0.0': 'http://127.0.0.1:11434/v1',
    ':5000': 'http://127.0.0.1:5000/v1',
    'box.example': 'http://box.example:11434/v1',
    'https://box.example/': 'https://box.example/v1',
  };
  for (const [OLLAMA_HOST, url] of Object.entries(cases))
    assert.equal(localAddresses({ OLLAMA_HOST }).value[0].href, url);
});

test('Ollama loads the model to tell its window, gets no key, and gets no prompt that it would cut', async () => {
  const server = await ollama();
  const website = await modelServer([], { '/v1/models': (_req, res) => res.end('<html>') });
  const { model, ask, notices } = await connect(local([website, server], 'qwen', { ACUVO_API_KEY: 'secret-key' }));
  assert.deepEqual([model.info().id, model.info().window], ['qwen:latest', 4096]);
  assert.match(notices.join('\n'), /on Ollama.*\n.*OLLAMA_CONTEXT_LENGTH/);
  assert.ok((await ask()).ok);
  assert.equal((await ask({ messages: [user('abc def '.repeat(4000))] })).kind, 'overflow');
  assert.deepEqual(
    server.requests.map(({ headers }) => headers.authorization),
    [undefined],
  );
});

test("Ollama's cloud models are never used, under whatever name", async () => {
  const server = await modelServer([], {
    ...list('library', 'big:120b-cloud', 'glm:cloud', 'renamed:latest', 'qwen:latest'),
    '/api/tags': {
      models: [{ name: 'renamed:latest', remote_host: 'https://cloud.example' }, { name: 'qwen:latest' }],
    },
  });
  const { model, models, visionModel } = await connect(local([server], undefined, { ACUVO_VISION_MODEL: 'glm:cloud' }));
  assert.deepEqual(
    [model.info().id, models.map(({ id }) => id), visionModel],
    ['qwen:latest', ['qwen:latest'], undefined],
  );
  assert.match(
    (await connect(local([server], 'renamed'))).result.message,
    /renamed runs in Ollama's cloud.*--base-url/,
  );
});

test('a cloud model that only /api/show gives away is not used either, and by --base-url it is announced', async () => {
  const show = (_req, res, raw) =>
    res.end(JSON.stringify(JSON.parse(raw).model === 'renamed' ? { remote_host: 'https://cloud.example' } : {}));
  const routes = { ...list('library', 'renamed', 'qwen'), '/api/show': show };
  const server = await modelServer([], routes);
  assert.equal((await connect(local([server]))).model.info().id, 'qwen');
  assert.equal((await connect({ flags: { baseUrl: server.url } })).model.info().id, 'qwen');
  const named = await connect({ flags: { baseUrl: server.url, model: 'renamed' } });
  assert.match(named.notices.join('\n'), /renamed runs at https:..cloud.example, so your work leaves this machine/);
  const unmarked = await modelServer([], { ...routes, '/api/tags': { models: [{ name: 'renamed' }] } });
  assert.match((await connect(local([unmarked], 'renamed'))).result.message, /runs in Ollama's cloud/);
});

test('the doctor does not make Ollama load a model', async () => {
  const server = await ollama();
  const checks = await modelChecks(settings(local([server])), false, new AbortController().signal);
  assert.deepEqual([checks.map(({ state }) => state), server.loaded], [['live', 'live'], []]);
});

test('the server that has the named model is used, with the window that it really serves', async () => {
  const loaded_instances = [{ id: 'gemma', config: { context_length: 16_000 } }];
  const studio = await modelServer([], {
    ...list('organization_owner', 'gemma'),
    '/api/v1/models': { models: [{ key: 'gemma', max_context_length: 131_072, loaded_instances }] },
  });
  const llama = await modelServer([], {
    ...list('llamacpp', 'a.gguf'),
    '/props': { default_generation_settings: { n_ctx: 9000 } },
  });
  assert.equal((await connect(local([studio, llama]))).model.info().window, 16_000);
  assert.equal((await connect(local([studio, llama], 'models/a.gguf'))).model.info().window, 9000);
  assert.match((await connect(local([studio, llama], 'qwen'))).result.message, /"qwen".*gemma, a.gguf/);
});

test('with nothing to use, the ways to get a local model are listed', async () => {
  const { result } = await connect(local([]));
  assert.equal(result.kind, 'setup');
  assert.match(result.message, /\n.*llama-server.*\n.*Ollama.*\n.*LM Studio/);
  assert.match((await connect(local([], 'gone.gguf'))).result.message, /gone.gguf does not exist/);
});

/** Takes llama-server's flags, records how it was started, and is ready at its second health check. */
const STAND_IN = `#!${process.execPath}
const args = process.argv.slice(2);
if (args[0] === '--cache-list') process.exit(console.log('number of models in cache: 1\\n   1. have/it:Q4_K_M'));
require('fs').writeFileSync('started.json', JSON.stringify({ args, env: process.env, pid: process.pid }));
if (args[1].endsWith('bad.gguf')) process.exit(console.error('error loading model: bad magic') ?? 1);
let checks = 0;
require('http').createServer((req, res) => {
  res.writeHead(checks++ && !args[1].endsWith('slow.gguf') ? 200 : 503);
  res.end('{"default_generation_settings":{"n_ctx":20000}}');
}).listen(args[args.indexOf('--port') + 1], '127.0.0.1');
`;

async function launch(model, io) {
  const cwd = folder({ 'bin/llama-server': STAND_IN, 'a.gguf': '', 'bad.gguf': '', 'slow.gguf': '' });
  chmodSync(join(cwd, 'bin/llama-server'), 0o755);
  const env = { PATH: join(cwd, 'bin'), HOME: cwd, HF_TOKEN: 'hub', OPENROUTER_API_KEY: 'secret' };
  const record = join(cwd, 'started.json');
  const connection = await connect({ ...local([], model, env), cwd, io: io?.(record) });
  await connection.close?.();
  const started = existsSync(record) ? JSON.parse(readFileSync(record, 'utf8')) : undefined;
  if (started) assert.throws(() => process.kill(started.pid, 0), { code: 'ESRCH' });
  return { ...connection, started };
}

test('llama-server is started from a file, with no secrets, and is gone after close', async () => {
  const { model, started } = await launch('a.gguf');
  assert.deepEqual([model.info().id, model.info().window], ['a.gguf', 20_000]);
  assert.deepEqual([started.env.HF_TOKEN, started.env.OPENROUTER_API_KEY], [undefined, undefined]);
  assert.match(started.args.join(' '), /^-m \/.*a\.gguf --host 127\.0\.0\.1/);
});

test('a download is confirmed first, and a cached model needs none', async () => {
  const refused = await launch(undefined);
  assert.deepEqual([refused.result.kind, refused.started], ['setup', undefined]);
  assert.match(refused.result.message, /GB.*--yes/);
  const { started } = await launch('want/it:Q8_0', () => ({
    confirm: async (question) => question.includes('want/it'),
  }));
  assert.deepEqual(
    [started.args[1], started.env.HF_TOKEN, started.env.OPENROUTER_API_KEY],
    ['want/it:Q8_0', 'hub', undefined],
  );
  assert.ok((await launch('have/it')).started.args.includes('--offline'));
});

test('a server that fails is quoted, and one that is interrupted is stopped', async () => {
  assert.match((await launch('bad.gguf')).result.message, /code 1.*bad magic/s);
  const controller = new AbortController();
  const progress = (record) => () => existsSync(record) && setTimeout(() => controller.abort(), 50);
  const { result, started } = await launch('slow.gguf', (record) => ({
    signal: controller.signal,
    progress: progress(record),
  }));
  assert.deepEqual([result.kind, typeof started.pid], ['aborted', 'number']);
});

test('a made-up root before a right path gets that path, and a limit of 0 is no limit', async () => {
  const reads = [{ path: '/home/nobody/app/src/a.txt' }, { path: 'src/a.txt', offset: 0, limit: 0 }];
  const steps = [...reads.map((args) => call('read_file', args)), 'Done.'];
  const { results } = await scripted({ 'src/a.txt': 'one\ntwo\n' }, steps);
  assert.match(results[0], /relative to its root, such as `src\/a.txt`/);
  assert.match(results[1], /one[\s\S]*two/);
});

test('a model whose template has no place for tools gets them, and their results, as text', async () => {
  const routes = { ...list('llamacpp', 'scripted'), '/props': { chat_template_caps: { supports_tool_calls: false } } };
  const asks = '<tool_call>\n{"name": "read_file", "arguments": {"path": "a.txt"}}\n</tool_call>';
  const { requests, code } = await scripted({ 'a.txt': 'the contents\n' }, [asks, 'Done.'], { routes });
  const { tools, messages } = requests.at(-1).body;
  assert.equal(tools, undefined);
  assert.deepEqual(
    messages.map(({ role }) => role),
    ['system', 'user', 'assistant', 'user'],
  );
  assert.match(messages[0].content, /<tools>[\s\S]*"name":"read_file"/);
  assert.match(messages[3].content, /^<tool_response>[\s\S]*the contents/);
  assert.equal(code, 0);
});
