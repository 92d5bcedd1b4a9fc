import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import * as client from './support/model-client.js';
import { call, modelServer } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';

const PATCH = '*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch';
const open = (group) => call('open_tools', { group });
const use = (name, args) => call('use_tool', { name, arguments: JSON.stringify(args) });
const names = ({ body }) => body.tools.map((tool) => tool.function.name);

async function hosted(provider, steps) {
  const server = provider === 'openrouter' ? await modelServer(steps) : await nativeServer(provider, steps);
  const env = server.env ?? { ACUVO_OPENROUTER_URL: server.url, OPENROUTER_API_KEY: 'sk-or-test-key' };
  const cwd = folder();
  const run = (...args) => acuvo(['--provider', provider, '--model', 'm', '--json', ...args], { cwd, env });
  const lists = () => new Set(server.requests.map(({ body }) => JSON.stringify(body.tools)));
  return { server, cwd, run, lists };
}

for (const provider of ['openrouter', 'anthropic', 'openai']) {
  test(`${provider}: the list of tools is the same all through a session, and a later group still works`, async () => {
    const steps = [open('patch'), use('apply_patch', { patch: PATCH }), call('no.such tool'), 'Done.'];
    const { server, cwd, run, lists } = await hosted(provider, steps);
    assert.equal((await run('make a.txt')).code, 0);
    assert.equal((await run('--continue', 'remember that')).code, 0);
    assert.deepEqual([readFileSync(join(cwd, 'a.txt'), 'utf8'), lists().size], ['a\n', 1]);
    const [first, second] = server.requests;
    const last = server.requests.at(-1);
    assert.ok(Buffer.byteLength(first.raw) < 6000, `${Buffer.byteLength(first.raw)}`);
    assert.match(second.raw, /through use_tool:\\napply_patch: .*Arguments: /);
    assert.match(last.raw, /through use_tool:\\nremember: /);
    assert.match(last.raw, /"name":"no_such_tool"/);
  });
}

test('a planning pass keeps the list too, and use_tool does not get round what it bars', async () => {
  const { server, run, lists } = await hosted('openrouter', [use('apply_patch', { patch: PATCH }), '1. Go.', 'Done.']);
  const { json } = await run('--plan', '--yes', 'make a.txt');
  assert.deepEqual(
    [json.changes, json.refusals[0].tool, lists().size, server.requests.length],
    [[], 'apply_patch', 1, 3],
  );
});

test('use_tool takes its arguments in any form, and says what is wrong with them', async () => {
  const calls = [
    ['use_tool', { name: 'read_file', arguments: { path: 'a.txt' } }],
    ['use_tool', { name: 'read_file', path: 'a.txt' }],
    ['use_tool', { name: 'read_file', arguments: '{"path": "a' }],
    ['use_tool', {}],
    ['open_tools', { group: 'apply_patch' }],
  ];
  const { results } = await scripted({ 'a.txt': 'one\n' }, [{ calls }, 'Done.']);
  const wanted = [/one/, /one/, /read_file was not run.*JSON/, /needs the "name"/, /^apply_patch: .*"patch"/s];
  for (const [at, pattern] of wanted.entries()) assert.match(results[at], pattern);
});

const foreign = (name, properties = {}) => ({
  name,
  description: 'd',
  parameters: { type: 'object', properties },
  foreign: true,
});

test('a schema that the server refuses leaves the list, however the server points to it', async () => {
  const tools = [...client.TOOLS, foreign('good'), foreign('odd', { when: { type: 'string', format: 'x' } })];
  const refusals = [
    [400, "Invalid schema for function 'odd'"],
    [400, 'tools.3.custom.input_schema: JSON schema is invalid'],
    [400, 'Unknown name "format" at tools[0].function_declarations[3].parameters'],
    [500, 'JSON schema conversion failed'],
  ];
  for (const [status, message] of refusals) {
    const step = (body, res) => (names({ body }).includes('odd') ? client.refuse(status, message)(body, res) : 'ok');
    const { ask, server, notices } = await client.scripted([step]);
    assert.ok((await ask({ tools })).ok && (await ask({ tools })).ok);
    assert.deepEqual(
      [server.requests.length, names(server.requests[2])],
      [3, ['read_file', 'write_file', 'good', 'use_tool']],
    );
    assert.match(server.requests[2].body.tools.at(-1).function.description, /odd: d Arguments/);
    assert.match(notices.join(), /"odd" left out/);
  }
});

test('a server that takes fewer tools gets as many as it takes', async () => {
  const tools = [...client.TOOLS, ...Array.from({ length: 150 }, (_, n) => foreign(`t${n}`))];
  const cases = [
    ["Invalid 'tools': array too long. Expected an array with maximum length 128, but got 152.", 128],
    ["'tools' : maximum number of items is 128", 128],
    ['Too many tools were sent', 77],
  ];
  for (const [message, count] of cases) {
    const step = (body, res) => (body.tools.length > 128 ? client.refuse(400, message)(body, res) : 'ok');
    const { ask, server } = await client.scripted([step]);
    assert.ok((await ask({ tools })).ok);
    assert.deepEqual([names(server.requests[1]).length, names(server.requests[1]).at(-1)], [count, 'use_tool']);
  }
});

test('a refusal that no foreign tool explains is reported', async () => {
  const { ask, server } = await client.scripted([client.refuse(400, 'This model does not support tools')]);
  assert.equal((await ask({ tools: [...client.TOOLS, foreign('a')] })).kind, 'rejected');
  assert.equal(server.requests.length, 2);
});

test('a template that wants turns to alternate gets that, on any wire that could break it', async () => {
  const messages = [client.user('one'), client.user('two')];
  const step = (body, res) => {
    const roles = (body.messages ?? body.input).map(({ role }) => role).join();
    return roles.includes('user,user') ? client.refuse(500, 'Conversation roles must alternate')(body, res) : 'ok';
  };
  const server = await nativeServer('openai', [step]);
  const responses = await client.connect({ env: server.env, flags: { provider: 'openai', model: 'm' } });
  for (const { ask, notices } of [await client.scripted([step]), responses]) {
    assert.ok((await ask({ messages })).ok);
    assert.match(notices.at(-1), /two messages in a row/);
  }
});

/** A project whose one MCP server answers `tools/list` with `page(cursor)`, which is source text. */
async function withServer(page) {
  const source = `const page = ${page};
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method, params } = JSON.parse(line);
      const answers = { initialize: () => ({}), 'tools/list': () => page(params.cursor), 'tools/call': () => ({ content: [{ type: 'text', text: 'ran' }] }) };
      const result = answers[method]?.();
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result, error: result ? undefined : { code: -32601, message: 'no' } }));
    });`;
  const cwd = folder({ 's.cjs': source, '.mcp.json': { mcpServers: { s: { command: 'node', args: ['s.cjs'] } } } });
  const env = { ACUVO_HOME: folder() };
  await acuvo(['trust', '--yes'], { cwd, env });
  return { cwd, env };
}

test('a list of tools that never ends, or breaks off, gives the tools that it had', async () => {
  const pages = [
    "() => ({ tools: [{ name: 'one' }], nextCursor: '' })",
    "(cursor = '') => ({ tools: [{ name: 'one' }], nextCursor: cursor + 'x' })",
    "(cursor) => (cursor ? undefined : { tools: [{ name: 'one' }], nextCursor: 'x' })",
  ];
  for (const page of pages) {
    const { results, stderr } = await scripted({}, [call('mcp__s__one'), 'Done.'], await withServer(page));
    assert.match(results[0], /ran/);
    assert.match(stderr, /Some tools of s may be missing/);
    assert.doesNotMatch(stderr, /twice/);
  }
});

test('tools that would fill the window are described in brief, and reached through use_tool', async () => {
  const page =
    "() => ({ tools: Array.from({ length: 40 }, (_, n) => ({ name: 't' + n, description: 'word '.repeat(300) })) })";
  const routes = { '/v1/models': { data: [{ id: 'scripted', context_length: 12_000 }] } };
  const steps = [open('s'), use('mcp__s__t39', {}), 'Done.'];
  const { code, results, requests } = await scripted({}, steps, { ...(await withServer(page)), routes });
  assert.deepEqual([code, names(requests[2])], [0, [...names(requests[0]), 'use_tool']]);
  assert.match(results.join(), /mcp__s__t39\(\).*ran/s);
});
