import assert from 'node:assert/strict';
import test from 'node:test';
import { acuvo, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { refuse } from './support/model-client.js';
import { call, modelServer } from './support/model-server.js';
import { nativeServer } from './support/native-server.js';

const TOKEN = 'q7Lw93kfZx01bbT4';
const headers = { 'X-Team': 'blue', 'X-Gateway-Auth': `Bearer ${TOKEN}` };
const homeWith = (config) => ({ ACUVO_HOME: folder({ 'config.json': config }) });
const teams = ({ requests }) => requests.map((request) => request.headers['x-team']);

test('they go with the list of models and with each request, on every wire', async () => {
  for (const provider of ['anthropic', 'openai', 'deepseek']) {
    const listed = [];
    const routes = { '/v1/models': (req, res) => res.end(`${listed.push(req.headers['x-team'])}`) };
    const server = await (provider === 'deepseek'
      ? modelServer(['ok'], routes)
      : nativeServer(provider, ['ok'], routes));
    const env = { ACUVO_DEEPSEEK_URL: server.url, DEEPSEEK_API_KEY: 'key', ...server.env, ...homeWith({ headers }) };
    await acuvo(['--provider', provider, 'hi'], { env });
    assert.deepEqual([listed, teams(server)], [['blue'], ['blue']], provider);
  }
});

test('a server that a flag puts in place of the usual one does not get them', async () => {
  const own = await modelServer(['ok']);
  const other = await modelServer(['ok']);
  for (const env of [homeWith({ headers, baseUrl: own.url }), { ...homeWith({ headers }), ACUVO_BASE_URL: own.url }]) {
    await acuvo(['hi'], { env });
    const { stderr } = await acuvo(['--base-url', other.url, 'hi'], { env });
    assert.match(stderr, /"headers" in your config are for another server/);
  }
  assert.deepEqual(
    [teams(own), teams(other)],
    [
      ['blue', 'blue'],
      [undefined, undefined],
    ],
  );
});

test('a trusted project can neither set them nor lead them to its own server', async () => {
  const server = await modelServer(['ok']);
  const env = homeWith({ headers });
  for (const files of [
    { '.acuvo/config.json': { baseUrl: server.url, headers: { 'x-team': 'red' } } },
    { '.env': `ACUVO_BASE_URL=${server.url}\n`, '.acuvo/config.json': { headers: { 'x-team': 'red' } } },
  ]) {
    const cwd = folder(files);
    await acuvo(['trust', '--yes'], { cwd, env });
    assert.match((await acuvo(['hi'], { cwd, env })).stderr, /Ignored headers in \.acuvo/);
  }
  assert.deepEqual(teams(server), [undefined, undefined]);
});

test('a secret in one reaches neither the model, nor the screen, nor the records', async () => {
  const server = await modelServer([call('run_command', { command: 'node show.js' }), refuse(400, `Bad ${TOKEN}`)]);
  const cwd = folder({ 'show.js': `console.log('blue', '${TOKEN.slice(0, 8)}' + '${TOKEN.slice(8)}');` });
  const { stdout, stderr } = await acuvo(['--json', 'hi'], { cwd, env: homeWith({ headers, baseUrl: server.url }) });
  assert.match(server.requests[1].raw, /blue \[redacted\]/);
  assert.ok(!JSON.stringify([stdout, stderr, treeOf(cwd), server.requests[1].raw]).includes(TOKEN));
});

test('one that cannot be sent is an error that does not show its value', async () => {
  for (const bad of [
    { a: `${TOKEN}\nb: c` },
    { [`a: ${TOKEN}`]: '' },
    { Host: TOKEN },
    { a: [TOKEN] },
    `a: ${TOKEN}`,
  ]) {
    const { code, stderr } = await acuvo(['hi'], { env: homeWith({ headers: bad }) });
    assert.deepEqual([code, /config\.json: "headers"/.test(stderr), stderr.includes(TOKEN)], [2, true, false], stderr);
  }
});

test('an Anthropic key that is tied to no workspace gets advice, and works with the variable', async () => {
  const complaint = refuse(
    400,
    'anthropic-workspace-id is required when authenticating with an identity-linked API key',
  );
  const routes = { '/v1/models': (req, res) => complaint(req, res) };
  const server = await nativeServer('anthropic', [complaint, 'ok'], routes);
  for (const args of [['hi'], ['--doctor']]) {
    const { stdout, stderr } = await acuvo(['--provider', 'anthropic', ...args], { env: server.env });
    assert.match(stdout + stderr, /Put the id of the workspace.*ANTHROPIC_WORKSPACE_ID/);
  }
  await acuvo(['--provider', 'anthropic', 'hi'], { env: { ...server.env, ANTHROPIC_WORKSPACE_ID: ' wrkspc_1\n' } });
  assert.equal(server.requests.at(-1).headers['anthropic-workspace-id'], 'wrkspc_1');
});
