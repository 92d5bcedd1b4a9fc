import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { chooseModel } from '../lib/model-choice.ts';
import { highestPrice } from '../lib/model-price.ts';
import { acuvo } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { connect, refuse, scripted, settings, TOOLS, user } from './support/model-client.js';
import { call } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';
import { needs, toolPath } from './support/programs.js';

const PICTURE = 'data:image/png;base64,iVBORw0KGgo=';
const READ = {
  text: 'Reading.',
  calls: [
    ['read_file', { path: 'a.txt' }],
    ['list_dir', ''],
  ],
};
const TSC = toolPath('node_modules/typescript/bin/tsc');

async function native(provider, steps, { routes, ...options } = {}) {
  const server = await nativeServer(provider, steps, routes);
  return { server, ...(await connect({ env: server.env, flags: { provider, model: 'm' }, ...options })) };
}

const results = ({ calls }) => calls.map(({ id }) => ({ role: 'tool', callId: id, content: 'result' }));
const after = (reply, before = [user('hi')]) => [...before, reply.value.message, ...results(reply.value.message)];
const itemsOf = ({ body }) => body.input ?? body.messages.flatMap(({ content }) => content);
const thoughts = (request) => itemsOf(request).flatMap((item) => item.thinking ?? item.summary?.[0].text ?? []);

function runner(provider, server, { cwd = folder({ 'a.txt': 'one\n' }), config = {} } = {}) {
  const env = { ...server.env, ACUVO_HOME: folder({ 'config.json': config }) };
  return { cwd, run: (...args) => acuvo(['--provider', provider, '--model', 'm', '--json', ...args], { cwd, env }) };
}

for (const provider of ['anthropic', 'openai']) {
  const claude = provider === 'anthropic';

  test(`${provider}: text, reasoning and calls stream, and each request extends the last`, async () => {
    const { ask, server, shown } = await native(provider, [READ, 'Done.']);
    const reply = await ask();
    assert.deepEqual([shown(), shown('reasoning')], ['Reading.', 'Hm.']);
    assert.deepEqual(
      reply.value.message.calls.map((each) => [each.name, each.arguments]),
      [
        ['read_file', '{"path":"a.txt"}'],
        ['list_dir', '{}'],
      ],
    );
    assert.deepEqual(reply.value.usage, {
      promptTokens: 1000,
      completionTokens: 50,
      cachedTokens: 700,
      cacheWriteTokens: 200,
      costUsd: null,
      estimated: false,
    });
    assert.equal((await ask({ messages: after(reply) })).value.message.content, 'Done.');
    const [first, second] = server.requests;
    assert.ok(second.raw.startsWith(first.raw.slice(0, -2)));
    assert.deepEqual(
      itemsOf(second)
        .slice(1, -2)
        .map(({ type, phase }) => phase ?? type),
      claude
        ? ['thinking', 'redacted_thinking', 'text', 'tool_use', 'tool_use']
        : ['reasoning', 'commentary', 'function_call', 'function_call'],
    );
    assert.deepEqual(
      [first.headers['x-api-key'], first.headers.authorization],
      claude ? ['key-of-anthropic', undefined] : [undefined, 'Bearer key-of-openai'],
    );
    assert.deepEqual(first.body.cache_control ?? first.body.prompt_cache_key, claude ? { type: 'ephemeral' } : 's1');
    assert.deepEqual(server.refused, []);
  });

  test(`${provider}: reasoning survives a new tool group and a resume, with no refused request`, async () => {
    const steps = [
      READ,
      call('open_tools', { group: 'patch' }),
      call('write_file', { path: 'b.txt', content: 'two\n' }),
      { text: 'Done.' },
      { text: 'Again.' },
    ];
    const server = await nativeServer(
      provider,
      steps.map((step, at) => ({ ...step, thought: `t${at}` })),
    );
    const { cwd, run } = runner(provider, server);
    assert.equal((await run('write b.txt')).json.note, 'Done.');
    assert.equal(readFileSync(join(cwd, 'b.txt'), 'utf8'), 'two\n');
    assert.equal((await run('--continue', 'say more')).json.note, 'Again.');
    assert.deepEqual(
      server.requests.map((request) => thoughts(request).join(' ')),
      ['', 't0', 't0 t1', 't0 t1 t2', 't0 t1 t2 t3'],
    );
    assert.deepEqual(server.refused, []);
  });

  test(`${provider}: a long run is compacted with no refused request`, async () => {
    const files = Object.fromEntries(
      Array.from({ length: 12 }, (_, n) => [`${n}.txt`, `line of file ${n}\n`.repeat(500)]),
    );
    const reads = Object.keys(files).map((path) => call('read_file', { path }));
    const uncounted = (events) =>
      JSON.parse(JSON.stringify(events), (key, value) => (key === 'usage' ? undefined : value));
    const step = (body) => ({ ...((body.tools && reads.shift()) || { text: 'Done.' }), edit: uncounted });
    const server = await nativeServer(provider, [step], {
      '/v1/models': { data: [{ id: 'm', max_input_tokens: 16_000 }] },
    });
    const { json } = await runner(provider, server, { cwd: folder(files) }).run('--budget', 'none', 'read them all');
    assert.deepEqual([json.note, json.compactions > 0, server.refused], ['Done.', true, []]);
    assert.ok(server.requests.slice(-4).some((request) => thoughts(request).length > 0));
  });

  test(`${provider}: configured prices give the cost, and without them it is marked as an estimate`, async () => {
    const server = await nativeServer(provider, ['Done.']);
    const prices = { m: { input: 4, output: 20, cachedInput: 1 } };
    const priced = await runner(provider, server, { config: { prices } }).run('hi');
    assert.deepEqual(
      [priced.json.costUsd, priced.json.budget.estimated],
      [(100 * 4 + 200 * 5 + 700 + 50 * 20) / 1e6, false],
    );
    assert.match(priced.stderr, /bills the account of \w+_API_KEY/);
    const bare = await runner(provider, server).run('hi');
    assert.equal(bare.json.budget.estimated, true);
    assert.match(bare.stderr, /highest price.*under "prices"/);
    assert.doesNotMatch(priced.stderr, /highest price/);
  });

  test(`${provider}: a cut-off call does not run, and every cut-off reply can be sent back`, async () => {
    const half = { calls: [['write_file', '{"path":"a","content":"ab']], stop: 'length' };
    const { ask, server } = await native(provider, [half, { stop: 'length' }, 'Done.']);
    const first = await ask();
    assert.deepEqual([first.value.cutOff, first.value.message.calls[0].fault.kind], [true, 'cut-off']);
    const second = await ask({ messages: after(first) });
    assert.ok((await ask({ messages: [...after(second, after(first)), user('go on')] })).ok);
    assert.deepEqual(server.refused, []);
  });

  test(`${provider}: a history moves between formats and models without its reasoning`, async () => {
    const { ask, another, server } = await native(provider, [READ, 'Done.']);
    const messages = after(await ask());
    const chat = await scripted(['ok']);
    await chat.ask({ messages });
    assert.doesNotMatch(chat.server.requests[0].raw, /native|Hm\./);
    const request = { sessionId: 's1', system: 'Be brief.', messages, tools: TOOLS, maxTokens: 900 };
    await (await another('n')).value.model.complete(request, () => {}, new AbortController().signal);
    const calls = [{ id: 'functions.read_file:0', name: 'read_file', arguments: '{}' }];
    const message = { role: 'assistant', content: '', calls, model: 'm', carry: { reasoning_content: 'Hm.' } };
    await ask({ messages: [...after({ value: { message } }), user('half \ud83d')] });
    assert.deepEqual([server.requests.length, server.refused], [3, []]);
    for (const { raw } of server.requests) assert.doesNotMatch(raw, /Hm\.|hidden|ud83d/);
  });

  test(`${provider}: reasoning that the server disowns is left out from then on`, async () => {
    const { ask, server } = await native(provider, [READ, 'Done.']);
    const stored = JSON.stringify(after(await ask())).replace(/(signature|encrypted_content)":"/, '$&x');
    const messages = JSON.parse(stored);
    assert.ok((await ask({ messages })).ok && (await ask({ messages })).ok);
    assert.equal(server.refused.length, 1);
    if (!claude) assert.equal(itemsOf(server.requests[1])[1].phase, 'commentary');
  });

  test(`${provider}: a stream that breaks off or fails is tried again, and a refusal is not`, async () => {
    const error = claude
      ? { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }
      : {
          type: 'response.failed',
          response: { status: 'failed', error: { code: 'server_error', message: 'Overloaded' } },
        };
    const steps = [
      { ...READ, edit: (events) => events.slice(0, -2) },
      { ...READ, edit: (events) => [...events.slice(0, 4), error] },
    ];
    const { ask, notices, server } = await native(provider, [...steps, 'Done.', { text: 'No', stop: 'filter' }]);
    const { message } = (await ask()).value;
    assert.deepEqual([message.content, message.calls], ['Done.', []]);
    assert.match(notices.join('\n'), /before the reply was finished.*\n.*Overloaded/);
    assert.deepEqual([(await ask()).kind, server.requests.length], ['rejected', 4]);
  });

  test(`${provider}: a reply that was not streamed is read`, async () => {
    const body = claude
      ? {
          type: 'message',
          stop_reason: 'tool_use',
          content: [
            { type: 'text', text: 'Hi' },
            { type: 'tool_use', id: 'a', name: 'f', input: { n: 1 } },
          ],
        }
      : {
          object: 'response',
          output: [
            { type: 'message', content: [{ text: 'Hi' }] },
            { type: 'function_call', call_id: 'a', name: 'f', arguments: '{"n":1}' },
          ],
        };
    const { ask } = await native(provider, [(_body, res) => void res.end(JSON.stringify(body))]);
    const { content, calls } = (await ask()).value.message;
    assert.deepEqual([content, calls], ['Hi', [{ id: 'a', name: 'f', arguments: '{"n":1}' }]]);
  });

  test(
    `${provider}: what is sent and what the test server answers fit the official SDK's types`,
    needs(`test -f ${TSC}`),
    async () => {
      const { ask, server } = await native(provider, [READ, 'Done.', { stop: 'length' }]);
      const start = [{ ...user('What is this?'), images: [PICTURE] }];
      const messages = after(await ask({ messages: start }), start);
      await ask({ messages });
      await ask({ messages: messages.map((each) => ({ ...each, carry: undefined })) });
      assert.match(
        server.requests[0].raw,
        claude ? /"media_type":"image\/png","data":"iVBORw0KGgo="/ : /"image_url":"data:image\/png/,
      );
      const [module, request, event] = claude
        ? ['@anthropic-ai/sdk/resources/messages/messages', 'MessageCreateParamsStreaming', 'RawMessageStreamEvent']
        : ['openai/resources/responses/responses', 'ResponseCreateParamsStreaming', 'ResponseStreamEvent'];
      const lines = [
        `import type { ${request}, ${event} } from '${module}';`,
        ...server.requests.map(({ raw }) => `(${raw}) satisfies ${request};`),
        ...server.sent.map((each) => `(${JSON.stringify(each)}) satisfies ${event};`),
        '// @ts-expect-error',
        `(${server.requests[0].raw.replace('{', '{"unknown":1,')}) satisfies ${request};`,
      ];
      const cwd = folder({ 'wire.mts': lines.join('\n') });
      symlinkSync(toolPath('node_modules'), join(cwd, 'node_modules'));
      const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
      const checked = spawnSync(process.execPath, [TSC, ...flags, 'wire.mts'], { cwd, encoding: 'utf8' });
      assert.deepEqual([checked.stdout, checked.status], ['', 0]);
    },
  );
}

test('anthropic: thinking before an edited message goes back, and thinking after it does not', async () => {
  const { ask, server } = await native(
    'anthropic',
    ['a', 'b', 'c'].map((thought) => ({ ...READ, thought })),
  );
  const first = after(await ask());
  const edited = after(await ask({ messages: first }), first).with(2, { ...first[2], content: '[stub]' });
  await ask({ messages: after(await ask({ messages: edited }), edited) });
  assert.deepEqual(
    [server.requests.map((each) => thoughts(each).join('')), server.refused],
    [['', 'a', 'a', 'ac'], []],
  );
});

test('anthropic: the list gives the model and its limits, and x- keywords are left out of schemas', async () => {
  const routes = { '/v1/models': { data: [{ id: 'newest', max_input_tokens: 200_000, max_tokens: 4096 }] } };
  const { ask, model, server } = await native('anthropic', ['ok'], { routes, flags: { provider: 'anthropic' } });
  const parameters = { type: 'object', 'x-a': 1, properties: { 'x-id': { type: 'string', 'x-b': 2 } } };
  await ask({ tools: [{ name: 'f', description: 'f', parameters }] });
  const { max_tokens, tools } = server.requests[0].body;
  assert.deepEqual([model.info(), max_tokens], [{ id: 'newest', window: 200_000, price: highestPrice() }, 4096]);
  assert.deepEqual(tools[0].input_schema, { type: 'object', properties: { 'x-id': { type: 'string' } } });
});

for (const [provider, field, complaint] of [
  ['anthropic', 'thinking', 'adaptive thinking is not supported on this model'],
  ['anthropic', 'cache_control', 'cache_control: Extra inputs are not permitted'],
  ['openai', 'reasoning', 'Your organization must be verified to generate reasoning summaries.'],
  ['openai', 'include', 'Encrypted content is not supported with this model.'],
]) {
  test(`${provider}: ${field} is left out once it has been refused`, async () => {
    const { ask, server } = await native(provider, [
      (body, res) => (body[field] ? refuse(400, complaint)(body, res) : 'ok'),
    ]);
    assert.deepEqual([(await ask()).ok, (await ask()).ok, server.requests.length], [true, true, 3]);
  });
}

test('openai: a reply that used every token it was allowed is cut off, whatever its status', async () => {
  const { ask } = await native('openai', ['Once upon a']);
  assert.deepEqual([(await ask({ maxTokens: 50 })).value.cutOff, (await ask()).value.cutOff], [true, false]);
});

test('final refusals are not tried again', async () => {
  for (const [provider, status, error, kind] of [
    ['anthropic', 429, { message: 'Paused', details: { error_code: 'workspace_spend_limit_reached' } }, 'credit'],
    ['anthropic', 401, { type: 'authentication_error', message: 'invalid x-api-key' }, 'auth'],
    ['anthropic', 400, { message: 'prompt is too long: 210000 tokens > 200000 maximum' }, 'overflow'],
    ['openai', 429, { code: 'credit_balance_exhausted', message: 'No' }, 'credit'],
    ['openai', 429, { code: 'project_spend_limit_exceeded', message: 'No' }, 'credit'],
  ]) {
    const { ask, server } = await native(provider, [refuse(status, error)]);
    assert.deepEqual([(await ask()).kind, server.requests.length], [kind, 1]);
  }
});

test("a maker's key is read only for that provider, and other servers' model ids are not used there", () => {
  const env = { ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'o', OPENROUTER_CODEGEN_MODEL: 'x/y' };
  const choose = (flags, config, more) => chooseModel(settings({ env: { ...env, ...more }, flags, config }));
  assert.equal(choose({}).kind, 'none');
  const { endpoint, model, fallbacks } = choose({ provider: 'anthropic' }, { provider: 'local', model: 'qwen' }).value;
  assert.deepEqual(
    [endpoint.base.href, endpoint.key, model, fallbacks],
    ['https://api.anthropic.com/v1', 'a', 'claude-sonnet-5-6', []],
  );
  assert.equal(choose({ provider: 'openai' }, { provider: 'openai', model: 'gpt' }).value.model, 'gpt');
  const typed = choose({ provider: 'openai', baseUrl: 'localhost:1' }).value;
  assert.equal(typed.endpoint.key, undefined);
  assert.match(typed.notices[0], /ACUVO_OPENAI_URL/);
  for (const ACUVO_ANTHROPIC_URL of ['localhost:1', 'http://localhost:1/v1/messages/'])
    assert.equal(
      choose({ provider: 'anthropic' }, {}, { ACUVO_ANTHROPIC_URL }).value.endpoint.base.href,
      'http://localhost:1/v1',
    );
});

test('prices that cannot be read are refused, and a repository cannot set them', async () => {
  const server = await nativeServer('openai', ['Done.']);
  for (const m of [3, { input: 3 }, { input: -1, output: 1 }, { input: 1, output: 1, cached: 1 }]) {
    const { code, json } = await runner('openai', server, { config: { prices: { m } } }).run('hi');
    assert.equal(code, 2);
    assert.match(
      json.error,
      /config\.json: "prices" (must be like|has the unknown key "cached"; the nearest is "cachedInput")/,
    );
  }
  const cwd = folder({ '.acuvo/config.json': { prices: { m: { input: 0, output: 0 } } } });
  const { json, stderr } = await runner('openai', server, { cwd }).run('hi');
  assert.ok(json.costUsd > 0);
  assert.match(stderr, /Ignored prices/);
});
