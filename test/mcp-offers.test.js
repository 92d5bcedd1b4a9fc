import assert from 'node:assert/strict';
import test from 'node:test';
import { loadSetup } from '../lib/agent-setup.ts';
import { Client } from '../lib/mcp-client.ts';
import { resultText } from '../lib/mcp-content.ts';
import { promptArguments } from '../lib/mcp-prompt-arguments.ts';
import { closeMcp } from '../lib/mcp-server.ts';
import { clientOf } from '../lib/mcp-use.ts';
import { openScope } from '../lib/sys-scope.ts';
import { acuvo, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { everything, factsOf, homeWith, needsEverything, open, testServer, withServers } from './support/mcp.js';
import { call, modelServer } from './support/model-server.js';
import { session } from './support/session.js';

test('structured content follows the text, unless the text already says it', () => {
  const said = (texts, structuredContent) =>
    resultText({ content: texts.map((text) => ({ type: 'text', text })), structuredContent });
  assert.equal(said(['Found 1 row.'], { rows: [1] }), 'Found 1 row.\n{"rows":[1]}');
  assert.equal(said(['None.'], { rows: [] }), 'None.\n{"rows":[]}');
  assert.equal(said([], 0), '0');
  assert.equal(said(['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }), '{ "b": 2, "a": 1 }');
  assert.equal(said(['a file'], { content: 'a file' }), 'a file');
  assert.equal(said(['a', '{"b":1}'], { result: ['a', { b: 1 }] }), 'a\n{"b":1}');
});

test("the words after a prompt's name fill its arguments", () => {
  const prompt = { arguments: [{ name: 'city', required: true }, { name: 'note' }] };
  for (const [typed, wanted] of [
    ['Oslo', { city: 'Oslo' }],
    ['"New York" it\'s  cold,\nx=1', { city: 'New York', note: "it's  cold,\nx=1" }],
    ['note="a b" New York', { note: 'a b', city: 'New York' }],
    ['https://a.example/?q=1 ""', { city: 'https://a.example/?q=1', note: '' }],
  ])
    assert.deepEqual(promptArguments(prompt, typed).value, wanted);
  assert.match(promptArguments(prompt, 'note=a').message, /needs city/);
});

test("only a call's own progress puts off its deadline", async (t) => {
  let report;
  const server = await modelServer([], {
    '/mcp': (_request, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      report = (progressToken) => {
        const message = { jsonrpc: '2.0', method: 'notifications/progress', params: { progressToken, progress: 1 } };
        response.write(`data: ${JSON.stringify(message)}\n\n`);
      };
    },
  });
  t.after(server.close);
  const timers = t.mock.method(globalThis, 'setTimeout');
  const heard = [];
  const caller = { signal: new AbortController().signal, timeoutMs: 77_000, onProgress: (each) => heard.push(each) };
  const client = new Client({ url: new URL(`${server.origin}/mcp`), headers: {} }, {}, caller);
  const calling = client.call('slow', {}, caller);
  const deadline = timers.mock.calls.find((each) => each.arguments[1] === 77_000);
  const renewals = t.mock.method(deadline.result, 'refresh');
  await until(() => report);
  report('another');
  report('1');
  await until(() => heard.length > 0);
  assert.equal(renewals.mock.callCount(), 1);
  deadline.arguments[0]();
  assert.match((await calling).message, /reported progress, and then nothing for/);
});

test('a program gets the proxy and certificate variables', async () => {
  const names =
    'HTTPS_PROXY https_proxy NO_PROXY NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA SSL_CERT_FILE REQUESTS_CA_BUNDLE';
  const settingFor = (name) => (/^https/i.test(name) ? 'http://127.0.0.1:1' : '0');
  const env = Object.fromEntries(names.split(' ').map((name) => [name, settingFor(name)]));
  const run = await withServers({ s: testServer().entry }, [open('mcp__s'), call('mcp__s__do')], { env });
  const given = factsOf(run.results[1]).env;
  assert.deepEqual({ ...given, ...env }, given);
});

test('a session completes, attaches and runs what the official server offers', needsEverything, async (t) => {
  const env = { HOME: homeWith({ all: everything }) };
  const term = await session(t, { 'a.txt': 'pears\n' }, ['Read.', 'Sunny.'], { env });
  term.keys('@al', 'tab');
  await term.sees(/@all:/);
  term.keys('architec', 'tab');
  await term.sees(/@all:demo:\/\/resource\/static\/document\/architecture\.md/);
  await term.say('(@all:demo://resource/dynamic/blob/7), @all:demo://none and @a.txt', /Read\./);
  assert.match(term.heard(), /Architecture[\s\S]*Resource 7: [\s\S]*pears/);
  assert.match(term.screen(), /Not attached: @all:demo:\/\/none/);
  assert.doesNotMatch(term.screen(), /is not a file here/);

  await term.say('/mcp__all__args-prompt ', /needs city\. Write: \/mcp__all__args-prompt city/);
  assert.equal(term.requests.length, 1);
  term.keys('/mcp__all__ar', 'tab');
  await term.sees(/› \/mcp__all__args-prompt\s*\n(?![\s\S]*needs city)/);
  await term.say('"New York" NY', /Sunny\./);
  assert.match(term.heard(), /weather in New York, NY/);
});

test('a one-shot runs a prompt, and pays nothing for one that does not exist', needsEverything, async (t) => {
  const server = await modelServer(['Sunny.']);
  t.after(server.close);
  const env = { HOME: homeWith({ all: everything }), ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'm' };
  for (const [task, fault] of [
    ['/mcp__all__none', /There is no \/mcp__all__none/],
    ['/mcp__other__greet', /No MCP server offers/],
  ]) {
    const run = await acuvo([task], { env });
    assert.match(run.stderr + run.stdout, fault);
    assert.deepEqual([run.code, server.requests.length], [64, 0]);
  }
  assert.equal((await acuvo(['/mcp__all__args-prompt Oslo'], { env })).code, 0);
  assert.match(JSON.stringify(server.requests[0].body), /weather in Oslo/);
});

test('leaving does not wait for a server that is still starting', async () => {
  const env = { HOME: homeWith({ mute: { command: process.execPath, args: ['-e', 'process.stdin.resume()'] } }) };
  const { value: setup } = await loadSetup({ dir: folder() }, env, openScope());
  const starting = clientOf(setup.mcpServers[0], setup, { signal: new AbortController().signal, timeoutMs: 0 });
  await until(() => setup.mcpServers[0].connection);
  await closeMcp(setup);
  assert.equal((await starting).kind, 'aborted');
});
