import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, bundlePath, start, until } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { committed, parcels } from './support/gate.js';
import { git, needs, toolPath } from './support/programs.js';

const { files, fix, tests } = parcels.node;
const PROJECT = { ...files, '.acuvo/config.json': { check: 'node fee.test.js' } };
const load = createRequire(toolPath('package.json'));
const installed = (name) => `test -d ${toolPath(`node_modules/@modelcontextprotocol/${name}`)}`;

/** The official clients: the first speaks only the revisions with a handshake. */
const CLIENTS = {
  sdk: { main: 'sdk/client/index.js', stdio: 'sdk/client/stdio.js' },
  client: { main: 'client', stdio: 'client/stdio', options: { versionNegotiation: { mode: { pin: '2026-07-28' } } } },
};

async function connect(t, cwd, { main, stdio, options } = CLIENTS.sdk, addresses = []) {
  const { Client } = load(`@modelcontextprotocol/${main}`);
  const { StdioClientTransport } = load(`@modelcontextprotocol/${stdio}`);
  const client = new Client({ name: 'test', version: '1' }, options);
  const env = { PATH: process.env.PATH, HOME: folder() };
  const args = [bundlePath, 'mcp', 'serve', ...addresses, '--dir', cwd];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' }));
  t.after(() => client.close());
  async function call(name, given = {}) {
    const result = await client.callTool({ name, arguments: given });
    return { ...result, text: result.content[0].text };
  }
  return { client, call };
}

const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
const messagesIn = (stdout) => stdout.trimEnd().split('\n').map(JSON.parse);

for (const [name, kind] of Object.entries(CLIENTS)) {
  test(`the official ${name} package lists the tools and gets verdicts`, needs(installed(name)), async (t) => {
    const cwd = committed(PROJECT);
    const { client, call } = await connect(t, cwd, kind);
    const { tools } = await client.listTools();
    assert.deepEqual(
      tools.map((tool) => tool.name),
      ['verify', 'see_page'],
    );
    writeFiles(cwd, { 'fee.js': 'export const fee = () => 5;\n' });
    const failed = await call('verify');
    assert.match(failed.text, /^Verdict: failed.*New: "a light parcel"/s);
    assert.deepEqual([failed.isError, failed.structuredContent.broke], [undefined, ['a light parcel']]);

    writeFiles(cwd, { ...fix, ...tests("test('a heavy parcel', () => assert.equal(fee(30), 9));") });
    git(cwd, 'commit', '-am', 'fix');
    const nothing = await call('verify');
    assert.ok(nothing.isError);
    assert.match(nothing.text, /same as HEAD.*give the commit before it as base/);
    const { structuredContent } = await call('verify', { base: 'HEAD~1' });
    assert.deepEqual(
      [structuredContent.verdict, structuredContent.proof.failsWithout],
      ['verified', ['a heavy parcel']],
    );
    assert.match((await call('verify', { base: 'nowhere' })).text, /cannot find the commit "nowhere"/);
    assert.match((await call('verify', { waive: 'hollow-tests' })).text, /unknown key "waive"/);
    await assert.rejects(call('run_command'), { code: -32602 });
  });
}

test(
  'see_page measures and tries a file of the project, and no other',
  needs(installed('sdk'), 'chromium --version'),
  async (t) => {
    const page = `<!doctype html><title>Shop</title><p style="color:#ddd">Our story</p><button onclick="missing()">Add</button>`;
    const cwd = folder({
      'index.html': page,
      'private/a.html': page,
      '.acuvo/config.json': { denyPaths: ['private'] },
    });
    const { call } = await connect(t, cwd);
    const { text } = await call('see_page', { path: 'index.html', steps: ['click Add'] });
    assert.match(text, /unreadable text.*Our story/);
    assert.match(text, /missing is not defined/);
    const refused = [
      ['private/a.html', /denyPaths/],
      [join(folder({ 'a.html': page }), 'a.html'), /outside/],
      ['http://shop.invalid/', /no address/],
    ];
    for (const [path, message] of refused) {
      const result = await call('see_page', { path });
      assert.ok(result.isError, path);
      assert.match(result.text, message);
    }
  },
);

test(
  'see_page opens the local server that the person named, and no other',
  needs(installed('sdk'), 'chromium --version'),
  async (t) => {
    async function serving() {
      const server = createServer((_req, res) => {
        server.calls++;
        res.setHeader('content-type', 'text/html').end('<title>Shop</title><p>Shop</p><script>missing()</script>');
      });
      server.calls = 0;
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
      t.after(() => server.close());
      return { server, url: `http://127.0.0.1:${server.address().port}/` };
    }
    const [named, other] = [await serving(), await serving()];
    const { call } = await connect(t, folder(), CLIENTS.sdk, [named.url]);
    assert.match((await call('see_page', { path: named.url })).text, /missing is not defined/);
    assert.match((await call('see_page', { path: other.url })).text, /no address but/);
    assert.equal(other.server.calls, 0);
  },
);

test('a piped call is answered with its progress before the server ends, and so is bad input', async () => {
  const cwd = committed(PROJECT);
  writeFiles(cwd, fix);
  const stdin = [
    'not json\n',
    line({ id: 1, method: 'resources/list' }),
    line({
      id: 2,
      method: 'tools/list',
      params: { _meta: { 'io.modelcontextprotocol/protocolVersion': '2999-01-01' } },
    }),
    line({ id: 3, method: 'tools/call', params: { name: 'verify', _meta: { progressToken: 'p' } } }),
  ].join('');
  const { code, stdout } = await acuvo(['mcp', 'serve', '--require', 'proof'], { cwd, stdin });
  const messages = messagesIn(stdout);
  assert.deepEqual(messages.flatMap(({ error }) => error?.code ?? []).sort(), [-32022, -32601, -32700]);
  assert.equal(messages.find(({ method }) => method).params.message, 'Ran node fee.test.js');
  assert.deepEqual([code, messages.at(-1).result.structuredContent.reasons], [0, ['level-unmet']]);
});

test('a cancelled call stops its check and gets no answer, and the next is served', async () => {
  const cwd = committed(PROJECT);
  const waits = "import fs from 'node:fs';\nfs.writeFileSync('began', '');\nsetInterval(() => {}, 1000);\n";
  writeFiles(cwd, { 'fee.js': `${waits}${files['fee.js']}` });
  const { child, done } = start(['mcp', 'serve'], { cwd });
  child.stdin.write(line({ id: 1, method: 'tools/call', params: { name: 'verify' } }));
  await until(() => existsSync(join(cwd, 'began')));
  child.stdin.write(line({ method: 'notifications/cancelled', params: { requestId: 1 } }));
  child.stdin.end(line({ id: 2, method: 'tools/call', params: { name: 'verify', arguments: { base: 'nowhere' } } }));
  assert.deepEqual(
    messagesIn((await done).stdout).map(({ id }) => id),
    [2],
  );
});

test('a mistyped command is bad usage, and never a task', async () => {
  const cases = {
    'mcp serv': /Did you mean `acuvo mcp serve`/,
    'mpc serve': /Did you mean `acuvo mcp serve`/,
    'mcp serve this folder': /takes only local addresses/,
    'mcp add notes npx notes': /Write mcp, mcp NAME/,
    'mcp serve --json': /--json .* acuvo mcp serve/,
    'install-hook --hook claude': /--hook works only with acuvo verify/,
    'install hook claude': /Did you mean `acuvo install-hook claude`/,
    'install-hooks claude': /Did you mean `acuvo install-hook claude`/,
  };
  for (const [words, message] of Object.entries(cases)) {
    const { code, stderr } = await acuvo(words.split(' '));
    assert.match(stderr, message);
    assert.equal(code, 64, words);
  }
});
