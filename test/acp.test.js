import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import test from 'node:test';
import { pathToFileURL } from 'node:url';
import { acuvo, bundlePath, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { everything, factsOf, isRunning, open as openGroup, testServer } from './support/mcp.js';
import { browser, loginServer } from './support/mcp-login-server.js';
import { call, modelServer } from './support/model-server.js';
import { needs, toolPath } from './support/programs.js';
import { node, run, write } from './support/projects.js';
import { inTerminal } from './support/terminal.js';

const SDK = toolPath('node_modules/@agentclientprotocol/sdk');
const needsSdk = needs(`test -d ${SDK}`);

/** The SDK's client passes over what it cannot parse, so each message is also held to its schema. */
function validator(name) {
  const Ajv = createRequire(`${SDK}/`)('ajv/dist/2020').default;
  const { $defs } = JSON.parse(readFileSync(join(SDK, 'schema/v1/schema.json'), 'utf8'));
  const check = new Ajv({ strict: false, logger: false }).compile({ $defs, $ref: `#/$defs/${name}` });
  return (value) => assert.ok(check(value), JSON.stringify([value, check.errors?.slice(0, 3)]));
}

async function editor(
  t,
  steps,
  {
    cwd = realpathSync(folder(node.files)),
    choose = () => 'allow_once',
    model = true,
    env = {},
    clientCapabilities = {},
  } = {},
) {
  const acp = await import(pathToFileURL(join(SDK, 'dist/v1/stable/acp.js')));
  const server = await modelServer(steps);
  const flags = model ? ['--base-url', server.url, '--model', 'scripted'] : [];
  const child = spawn(process.execPath, [bundlePath, '--acp', ...flags], {
    cwd: folder(),
    env: { PATH: process.env.PATH, HOME: folder(), ...env },
  });
  const exited = new Promise((resolve) => child.on('close', resolve));
  const [updates, questions, raw] = [[], [], []];
  const [forClient, forSchema] = Readable.toWeb(child.stdout).tee();
  const recorded = forSchema.pipeTo(new WritableStream({ write: (bytes) => void raw.push(bytes) }));
  t.after(async () => {
    child.stdin.end();
    await Promise.all([exited, recorded]);
    server.close();
    const checks = {
      'session/update': validator('SessionNotification'),
      'session/request_permission': validator('RequestPermissionRequest'),
    };
    for (const { method, params } of Buffer.concat(raw).toString().trim().split('\n').map(JSON.parse))
      if (method) checks[method](params);
  });
  const { agent } = acp
    .client()
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => {
      questions.push(params);
      const kind = await choose(params);
      return { outcome: { outcome: 'selected', optionId: params.options.find((each) => each.kind === kind).optionId } };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), forClient));
  const greeting = await agent.request('initialize', { protocolVersion: 2, clientCapabilities });
  const open = async (mcpServers = []) => (await agent.request('session/new', { cwd, mcpServers })).sessionId;
  const prompt = (sessionId, text, ...more) =>
    agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }, ...more] });
  const said = (kind = 'agent_message_chunk') =>
    updates.flatMap((each) => (each.sessionUpdate === kind ? each.content.text : [])).join('');
  return {
    agent,
    child,
    exited,
    cwd,
    greeting,
    open,
    prompt,
    said,
    updates,
    questions,
    requests: server.requests,
    url: server.url,
  };
}

test(
  'a prompt streams thoughts, text, a diff and the verdict, and another process loads the session',
  needsSdk,
  async (t) => {
    const steps = [{ ...node.fix, delta: { reasoning: 'A sign is wrong.' } }, 'Fixed.'];
    const zed = await editor(t, steps);
    assert.equal(zed.greeting.protocolVersion, 1);
    const sessionId = await zed.open();
    const { stopReason, _meta } = await zed.prompt(sessionId, 'fix sum');
    assert.deepEqual([stopReason, _meta.acuvo.verdict], ['end_turn', 'verified']);
    await until(() => /Fixed\.[\s\S]*✔ VERIFIED/.test(zed.said()));
    assert.equal(zed.said('agent_thought_chunk'), 'A sign is wrong.');
    const oldText = node.files['sum.js'];
    const diff = { type: 'diff', path: join(zed.cwd, 'sum.js'), oldText, newText: oldText.replace('-', '+') };
    assert.deepEqual(zed.updates.find((each) => each.sessionUpdate === 'tool_call_update').content, [diff]);

    const later = await editor(t, ['It added.'], { cwd: zed.cwd });
    const { sessions } = await later.agent.request('session/list', { cwd: zed.cwd });
    assert.deepEqual(
      sessions.map((each) => [each.sessionId, each.title]),
      [[sessionId, 'fix sum']],
    );
    await later.agent.request('session/load', { sessionId, cwd: zed.cwd, mcpServers: [] });
    await until(() => later.said() === 'Fixed.');
    assert.equal(later.said('user_message_chunk'), 'fix sum');
    await later.prompt(sessionId, 'what changed?');
    assert.match(later.requests[0].raw, /fix sum.*Fixed\..*what changed\?/);
    assert.doesNotMatch(later.said(), /UNCHECKED/);
    assert.equal((await acuvo(['rewind', _meta.acuvo.id], { cwd: zed.cwd })).code, 0);
  },
);

test("the editor's MCP server is used, and leaves with the editor", needsSdk, async (t) => {
  const { entry, pids } = testServer();
  const zed = await editor(t, [openGroup('mcp__notes'), call('mcp__notes__do', { n: 7 }), 'Done.']);
  await zed.prompt(await zed.open([{ name: 'notes', ...entry, env: [{ name: 'FROM', value: 'editor' }] }]), 'use it');
  const { args, env } = factsOf(zed.requests[2].body.messages.at(-1).content);
  assert.deepEqual([args.n, env.FROM, pids().map(isRunning)], [7, 'editor', [true]]);
  zed.child.stdin.end();
  await zed.exited;
  assert.deepEqual(pids().map(isRunning), [false]);
});

test('links, selections and pictures reach the model, and a key file does not', needsSdk, async (t) => {
  const zed = await editor(t, ['Seen.'], {
    cwd: realpathSync(folder({ 'a b.txt': 'from disk\n', '.env': 'K=unlisted\n' })),
  });
  const uri = (name) => pathToFileURL(join(zed.cwd, name)).href;
  await zed.prompt(
    await zed.open(),
    'look',
    { type: 'resource_link', uri: uri('a b.txt'), name: 'a b.txt' },
    { type: 'resource', resource: { uri: uri('new.js'), text: 'unsaved\u2028buffer' } },
    { type: 'resource', resource: { uri: uri('.env'), text: 'K=other-value' } },
    { type: 'image', mimeType: 'image/png', data: 'AAAA' },
  );
  const { raw } = zed.requests[0];
  for (const part of ['from disk', 'unsaved\u2028buffer', 'data:image/png;base64,AAAA'])
    assert.ok(raw.includes(part), part);
  assert.doesNotMatch(raw, /unlisted|other-value/);
});

test('a refused command, an edit in ask mode and a plan each ask for permission', needsSdk, async (t) => {
  const steps = [run('echo $((40+2))'), write('a.txt', 'a\n'), 'Left it.', '1. Write it.'];
  const zed = await editor(t, steps, {
    choose: ({ toolCall }) => (toolCall.kind === 'execute' ? 'allow_once' : 'reject_once'),
  });
  const sessionId = await zed.open();
  await zed.agent.request('session/set_mode', { sessionId, modeId: 'ask' });
  await zed.prompt(sessionId, 'go');
  assert.match(zed.requests[1].body.messages.at(-1).content, /^42$/m);
  assert.equal(zed.questions[1].toolCall.content[0].newText, 'a\n');
  assert.equal(existsSync(join(zed.cwd, 'a.txt')), false);
  await zed.agent.request('session/set_mode', { sessionId, modeId: 'plan' });
  await zed.prompt(sessionId, 'again');
  assert.deepEqual([zed.questions[2].toolCall.title, zed.requests.length], ['Carry out this plan?', 4]);
});

test('cancel ends a turn, even one that waits on a question, and the session goes on', needsSdk, async (t) => {
  const never = () => new Promise(() => {});
  const zed = await editor(
    t,
    [never, call('run_command', { command: 'echo $HOME', access: 'outside', reason: 'To look.' }), 'Here.'],
    { choose: never },
  );
  const sessionId = await zed.open();
  for (const reached of [() => zed.requests.length === 1, () => zed.questions.length === 1]) {
    const turn = zed.prompt(sessionId, 'work');
    await until(reached);
    await assert.rejects(zed.prompt(sessionId, 'meanwhile'), /at work/);
    await zed.agent.notify('session/cancel', { sessionId });
    assert.equal((await turn).stopReason, 'cancelled');
  }
  assert.equal((await zed.prompt(sessionId, 'there?')).stopReason, 'end_turn');
});

test('when the editor goes, a turn in flight closes its record', needsSdk, async (t) => {
  const zed = await editor(t, [call('plan_start', { task: 'x', steps: ['one'] }), () => new Promise(() => {})]);
  zed.prompt(await zed.open(), 'work').catch(() => {});
  await until(() => zed.requests.length === 2 && zed.updates.some((each) => each.entries?.[0].content === 'one'));
  zed.child.stdin.end();
  assert.equal(await zed.exited, 0);
  assert.equal((await acuvo(['--sessions', '--json'], { cwd: zed.cwd })).json.sessions[0].state, 'terminated');
});

test('no model, a bad folder and an unknown session are errors that name the cause', needsSdk, async (t) => {
  const zed = await editor(t, [], { model: false });
  await assert.rejects(zed.prompt(await zed.open(), 'hi'), { code: -32000, message: /No model is set up/ });
  await assert.rejects(zed.agent.request('session/new', { cwd: 'here', mcpServers: [] }), /absolute/);
  await assert.rejects(zed.prompt('nope', 'hi'), /no such session/);
  await assert.rejects(
    zed.agent.request('session/load', { sessionId: 'nope', cwd: zed.cwd, mcpServers: [] }),
    /no session nope/,
  );
  const { stdout } = await acuvo(['--acp'], { stdin: '{oops\r\n{"jsonrpc":"2.0","id":1,"method":"x"}\r\n' });
  assert.deepEqual(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).error.code),
    [-32700, -32601],
  );
});

const commandsOf = ({ updates }) =>
  updates.findLast(({ sessionUpdate }) => sessionUpdate === 'available_commands_update')?.availableCommands ?? [];

test("the session's commands, skills and MCP prompts are offered, and run", needsSdk, async (t) => {
  const skill = { '.agents/skills/ship/SKILL.md': '---\ndescription: Ships it\n---\nPack the quinces.\n' };
  const cwd = realpathSync(folder({ ...node.files, ...skill }));
  const zed = await editor(t, [node.fix, 'Fixed.', 'Packed.', 'Sunny.'], { cwd });
  const id = await zed.open([{ name: 'all', ...everything, env: [] }]);
  await until(() => commandsOf(zed).length > 0);
  const names = commandsOf(zed).map(({ name }) => name);
  assert.deepEqual(
    ['undo', 'test', 'ship', 'exit'].map((name) => names.includes(name)),
    [true, true, true, false],
  );

  await zed.prompt(id, 'fix sum');
  for (const command of ['/diff', '/test', '/undo', '/mcp all']) await zed.prompt(id, command);
  await until(() => commandsOf(zed).some(({ input }) => input?.hint === 'city [state]'));
  assert.match(zed.said(), /```diff\n[\s\S]*a \+ b[\s\S]*Undone: fix sum[\s\S]*@all:demo:/);
  assert.deepEqual([readFileSync(join(cwd, 'sum.js'), 'utf8'), zed.requests.length], [node.files['sum.js'], 2]);

  await zed.prompt(id, '/ship now');
  await zed.prompt(id, '/mcp__all__args-prompt Oslo');
  assert.match(JSON.stringify(zed.requests.at(-1).body), /Pack the quinces.*weather in Oslo/);
});

test("an editor's user is asked before a login to its MCP server", needsSdk, async (t) => {
  const { url } = await loginServer(t);
  const zed = await editor(t, ['Read.'], { env: { BROWSER: browser() } });
  await zed.prompt(await zed.open([{ type: 'http', name: 'notes', url, headers: [] }]), 'see @notes:notes://plan');
  assert.match(zed.questions[0].toolCall.title, /Log in to the MCP server notes/);
  assert.match(JSON.stringify(zed.requests[0].body), /Plant quinces/);
});

test('a model that is set up by the login method serves the session that asked for it', needsSdk, async (t) => {
  const env = { HOME: folder() };
  const plain = await editor(t, [], { model: false, env });
  const authenticate = () => plain.agent.request('authenticate', { methodId: plain.greeting.authMethods[0].id });
  await assert.rejects(authenticate(), { code: -32000 });
  const zed = await editor(t, ['Hello.'], { model: false, env, clientCapabilities: { auth: { terminal: true } } });
  for (const { greeting } of [plain, zed]) validator('InitializeResponse')(greeting);
  const id = await zed.open();
  await assert.rejects(zed.prompt(id, 'hi'), { code: -32000 });

  const [{ type, args }] = zed.greeting.authMethods;
  assert.equal(type, 'terminal');
  // Servers that run on this machine are looked for, unless the list of their addresses is empty.
  const term = await inTerminal(['--acp', ...args], { env: { ...env, ACUVO_LOCAL_URLS: '' } });
  t.after(() => term.close());
  await term.sees(/Another endpoint/);
  term.keys('Up');
  await term.sees(/[›❯>] .*Another endpoint/);
  term.keys('Enter');
  await term.sees(/Base URL/);
  await term.enter(zed.url);
  await term.sees(/Its key/);
  term.keys('Enter');
  await term.sees(/Model id/);
  await term.enter('scripted');
  assert.equal(await term.exited(), 0);

  await authenticate();
  await zed.agent.request('authenticate', { methodId: 'terminal' });
  assert.equal((await zed.prompt(id, 'hi')).stopReason, 'end_turn');
  assert.match(zed.said(), /Hello\./);
});

test("a slow MCP call shows its progress, and its server's prompts are then offered", needsSdk, async (t) => {
  const slow = call('mcp__all__trigger-long-running-operation', { duration: 0.4, steps: 2 });
  const zed = await editor(t, [openGroup('mcp__all'), slow, 'Done.']);
  await zed.prompt(await zed.open([{ name: 'all', ...everything, env: [] }]), 'go');
  await until(() => commandsOf(zed).some(({ name }) => name === 'mcp__all__args-prompt'));
  assert.match(JSON.stringify(zed.updates.filter(({ status }) => !status)), /all: 50%/);
});

test('a command that sends a message obeys Plan first', needsSdk, async (t) => {
  const skill = { '.agents/skills/ship/SKILL.md': '---\ndescription: Ships it\n---\nPack the quinces.\n' };
  const cwd = realpathSync(folder({ ...node.files, ...skill }));
  const zed = await editor(t, [node.fix, 'Fixed.'], { cwd, choose: () => 'reject_once' });
  const sessionId = await zed.open();
  await zed.agent.request('session/set_mode', { sessionId, modeId: 'plan' });
  await zed.prompt(sessionId, '/skills ship');
  assert.match(JSON.stringify(zed.requests[0].body), /Pack the quinces/);
  assert.equal(readFileSync(join(cwd, 'sum.js'), 'utf8'), node.files['sum.js']);
});

test("/permissions changes the editor's mode", needsSdk, async (t) => {
  const zed = await editor(t, ['1. Fix it.'], { choose: () => 'reject_once' });
  const sessionId = await zed.open();
  for (const mode of ['ask', 'auto', 'plan']) await zed.prompt(sessionId, `/permissions ${mode}`);
  const modes = zed.updates.flatMap(({ currentModeId }) => currentModeId ?? []);
  assert.deepEqual(modes, ['ask', 'edit', 'plan']);
  await zed.prompt(sessionId, 'fix it');
  assert.match(zed.questions[0].toolCall.title, /Carry out this plan/);
});

test('a process outlives its prompt, /ps finds it, and it leaves with the editor', needsSdk, async (t) => {
  const server = "require('http').createServer().listen(0, '127.0.0.1');";
  const cwd = realpathSync(folder({ 'server.cjs': server }));
  const zed = await editor(t, [call('start_process', { command: 'node server.cjs' }), 'Up.'], {
    cwd,
    choose: () => 'reject_once',
  });
  const sessionId = await zed.open();
  await zed.prompt(sessionId, 'start it');
  const listedPort = () => /p1 +node server\.cjs +running · \D+(\d+)/.exec(zed.said())?.[1];
  for (let tries = 0; tries < 200 && !listedPort(); tries++) await zed.prompt(sessionId, '/ps');
  const port = Number(listedPort());
  assert.ok(port > 0, zed.said());
  zed.child.stdin.end();
  await zed.exited;
  await assert.rejects(once(connect(port, '127.0.0.1'), 'connect'), { code: 'ECONNREFUSED' });
});
