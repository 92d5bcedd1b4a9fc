import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { freePort } from '../lib/sys-http.ts';
import { acuvo, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { homeWith, mcpTools, open, withServers } from './support/mcp.js';
import { call } from './support/model-server.js';
import { needs, toolPath } from './support/programs.js';

const EVERYTHING = toolPath('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const installed = needs(`test -f ${EVERYTHING}`);

/** npm's global prefix, holding the test tools. */
function prefix() {
  const root = folder({ 'lib/.keep': '' });
  symlinkSync(toolPath('node_modules'), join(root, 'lib/node_modules'));
  return root;
}

/** Starts a server that takes its port from PORT, and says "listening" when it is. */
async function listening(t, args, port, cwd) {
  const child = spawn(process.execPath, args, { cwd, env: { PORT: port }, stdio: ['ignore', 'ignore', 'pipe'] });
  t.after(() => child.kill());
  let said = '';
  child.stderr.on('data', (text) => {
    said += text;
  });
  await until(() => /listening/.test(said));
  return child;
}

const TOUR = [
  open('mcp__all'),
  call('mcp__all__get-sum', { a: 2, b: 40 }),
  call('mcp__all__get-tiny-image'),
  call('mcp__all__get-structured-content', { location: 'Chicago' }),
  call('mcp__all__get-sum', { a: 'two' }),
];

function assertTour({ results, requests, stderr }) {
  assert.ok(mcpTools(requests[1]).length >= 10, results[0]);
  assert.doesNotMatch(stderr, /Skipped/);
  assert.match(results[1], /is 42/);
  assert.match(results[2], /\[image, image\/png, .*not shown\]/);
  assert.match(results[3], /"temperature":/);
  assert.match(results[4], /expected number/);
}

test('the everything server works on stdio, from an npx line', installed, async () => {
  const all = { command: 'npx', args: ['-y', '@modelcontextprotocol/server-everything@latest', 'stdio'] };
  assertTour(await withServers({ all }, TOUR, { env: { npm_config_prefix: prefix() } }));
});

test('the everything server works over HTTP, also after it has been restarted', installed, async (t) => {
  const { value: port } = await freePort();
  const first = await listening(t, [EVERYTHING, 'streamableHttp'], port);
  const restart = async () => {
    first.kill();
    await once(first, 'exit');
    await listening(t, [EVERYTHING, 'streamableHttp'], port);
    return call('mcp__all__echo', { message: 'héllo' });
  };
  const run = await withServers({ all: { type: 'http', url: `http://127.0.0.1:${port}/mcp` } }, [...TOUR, restart]);
  assertTour(run);
  assert.match(run.results[5], /Echo: héllo/);
});

test('what the filesystem server writes is a change of the run, and can be rewound', installed, async () => {
  const files = { command: 'npx', args: ['@modelcontextprotocol/server-filesystem', `\${PWD}`] };
  const cwd = folder({ 'a.txt': 'alpha\n' });
  const steps = [
    call('mcp__files__read_text_file', { path: join(cwd, 'a.txt') }),
    call('mcp__files__write_file', { path: join(cwd, 'b.txt'), content: 'beta\n' }),
    call('mcp__files__read_text_file', { path: join(folder({ 'c.txt': 'gamma' }), 'c.txt') }),
  ];
  const env = { npm_config_prefix: prefix(), HOME: homeWith({ files }) };
  const { results, json, read } = await withServers({}, steps, { cwd, env });
  assert.match(results[0], /alpha/);
  assert.match(results[2], /Access denied/);
  assert.deepEqual([read('b.txt'), json.changes.map(({ path }) => path)], ['beta\n', ['b.txt']]);
  const rewound = await acuvo(['rewind', json.checkpoint], { cwd, env });
  assert.equal(existsSync(join(cwd, 'b.txt')), false, rewound.stdout + rewound.stderr);
});

const MODERN = `
import { createServer } from 'node:http';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
function make() {
  const server = new McpServer({ name: 'new', version: '1' }, { instructions: 'Greet people.' });
  const inputSchema = z.object({ who: z.string().meta({ 'x-mcp-header': 'Who' }) });
  server.registerTool('greet', { inputSchema }, ({ who }) => ({ content: [{ type: 'text', text: 'Hello, ' + who }] }));
  return server;
}
if (process.env.PORT) {
  const handler = createMcpHandler(make, { legacy: 'reject' });
  createServer(async (req, res) => {
    const body = req.method === 'POST' ? Buffer.concat(await req.toArray()) : undefined;
    const reply = await handler.fetch(new Request('http://127.0.0.1' + req.url, { method: req.method, headers: req.headers, body }));
    res.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  }).listen(process.env.PORT, '127.0.0.1', () => console.error('listening'));
} else setTimeout(() => serveStdio(make, { legacy: 'reject' }), Number(process.argv[2] ?? 0));`;

test('the official SDK, speaking only 2026-07-28, works on both transports, and when slow', installed, async (t) => {
  const cwd = folder({ 'server.mjs': MODERN });
  symlinkSync(toolPath('node_modules'), join(cwd, 'node_modules'));
  const { value: port } = await freePort();
  await listening(t, ['server.mjs'], port, cwd);
  const servers = {
    web: { url: `http://127.0.0.1:${port}/mcp` },
    pipe: { command: 'node', args: ['server.mjs'], cwd },
    slow: { command: 'node', args: ['server.mjs', '3500'], cwd },
  };
  const greetings = Object.keys(servers).map((name) => call(`mcp__${name}__greet`, { who: `Zoë ${name}` }));
  const { results } = await withServers(servers, [...greetings, open('pipe')]);
  for (const [at, name] of Object.keys(servers).entries()) assert.match(results[at], new RegExp(`Hello, Zoë ${name}`));
  assert.match(results[3], /data, not instructions\.\]\nGreet people\./);
});
