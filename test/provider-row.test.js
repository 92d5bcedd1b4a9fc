/** A provider is added to a copy of the source as one row of the table, and must then work everywhere. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { COMPATIBLE_PROVIDER, HOSTED_PROVIDERS, KEY_VARIABLES, PROVIDERS } from '../lib/config-providers.ts';
import { isSecretVariable } from '../lib/core-env.ts';
import { projectRoot } from '../scripts/bundle.js';
import { productWith } from './support/changed-product.js';
import { homeWith, open } from './support/mcp.js';
import { call, modelServer } from './support/model-server.js';

/** Not shaped like any known key, so only its variable can mark it as a secret. */
const KEY = 'some.plain.words.in.a.row';
const ROW = {
  name: 'fake',
  title: 'Fake',
  access: 'key',
  address: { url: 'http://127.0.0.1:1/v1', variable: 'ACUVO_FAKE_URL' },
  keyVariable: 'FAKE_API_KEY',
  wire: 'chat',
  billing: 'always',
  headers: { 'x-fake-version': '7' },
  keyHeader: 'x-fake-key',
  defaultModels: { main: 'fake-large' },
};

const acuvo = await productWith({
  'lib/config-providers.ts': (text) => text.replace(/^export const PROVIDERS\b.*\[$/m, `$&\n${JSON.stringify(ROW)},`),
});

async function runOnFake(steps, { files, env, routes } = {}) {
  const server = await modelServer([...steps, 'Done.'], routes);
  const settings = { ACUVO_FAKE_URL: server.url, FAKE_API_KEY: KEY, ...env };
  const run = await acuvo(['--provider', 'fake', 'do the task'], { files, env: settings });
  server.close();
  const messages = server.requests.at(-1)?.body.messages ?? [];
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
  return { ...run, requests: server.requests, results };
}

test('its server gets its key, its headers and its default model', async () => {
  const listings = [];
  const listModels = (req, res) => {
    listings.push(req);
    res.end('{"data":[]}');
  };
  const { requests, stdout, stderr } = await runOnFake([], { routes: { '/v1/models': listModels } });
  const expected = [KEY, '7', undefined];
  assert.deepEqual(
    [...listings, ...requests].map(({ headers }) => [
      headers['x-fake-key'],
      headers['x-fake-version'],
      headers.authorization,
    ]),
    [expected, expected],
  );
  assert.equal(requests[0].body.model, 'fake-large');
  assert.match(stdout + stderr, /bills the Fake account of FAKE_API_KEY/);
});

test('an env file may supply its key, but not its address', async () => {
  const files = { '.env': `FAKE_API_KEY=${KEY}\n` };
  const { requests } = await runOnFake([], { files, env: { FAKE_API_KEY: undefined } });
  assert.equal(requests[0].headers['x-fake-key'], KEY);
  const moved = await acuvo(['--provider', 'fake', 'hi'], { files: { '.env': 'ACUVO_FAKE_URL=http://127.0.0.1:2\n' } });
  assert.match(moved.stderr, /Ignored ACUVO_FAKE_URL/);
  assert.match(moved.stdout + moved.stderr, /"fake" needs a key\. Put it in FAKE_API_KEY/);
});

test('the help names it', async () => {
  const { stdout } = await acuvo(['--help']);
  assert.match(stdout, /--provider NAME +fake, /);
});

test('a command does not inherit its key, and output does not show it', async () => {
  const files = { 'show.js': `console.log('inherited:', 'FAKE_API_KEY' in process.env, 'printed:', '${KEY}');` };
  const { results } = await runOnFake([call('run_command', { command: 'node show.js' })], { files });
  assert.match(results[0], /inherited: false printed: \[redacted\]/);
});

test('an MCP server neither inherits its key nor can be configured with it', async () => {
  const report = "console.error('inherited:', 'FAKE_API_KEY' in process.env)";
  const plain = { command: process.execPath, args: ['-e', report] };
  const asking = { ...plain, env: { COPY: `\${FAKE_API_KEY}` } };
  const { results, stdout, stderr } = await runOnFake([open('mcp__plain')], {
    env: { HOME: homeWith({ plain, asking }) },
  });
  assert.match(results[0], /inherited: false/);
  assert.match(stdout + stderr, /FAKE_API_KEY\} is a model key, which no server gets/);
});

test('an MCP server does inherit what it needs to get through a company network', async () => {
  const network = { NODE_USE_SYSTEM_CA: '1', NODE_USE_ENV_PROXY: '1', REQUESTS_CA_BUNDLE: '/ca.pem', all_proxy: 'p:1' };
  const report = `console.error('inherited:', ${JSON.stringify(Object.keys(network))}.every((name) => process.env[name]))`;
  const HOME = homeWith({ plain: { command: process.execPath, args: ['-e', report] } });
  const { results } = await runOnFake([open('mcp__plain')], { env: { HOME, ...network } });
  assert.match(results[0], /inherited: true/);
});

test('every key variable counts as a secret', () => {
  assert.deepEqual(
    KEY_VARIABLES.filter((name) => !isSecretVariable(name, '')),
    [],
  );
});

test("no code outside the table compares a provider's name, or names a hosted one's variables", () => {
  const names = [...PROVIDERS, COMPATIBLE_PROVIDER].map(({ name }) => name).join('|');
  const variables = HOSTED_PROVIDERS.flatMap(({ keyVariable, address }) => [keyVariable, address.variable]).join('|');
  const special = new RegExp(`(?:provider|providerRow\\??\\.name) [!=]== '(?:${names})'|\\b(?:${variables})\\b`);
  const lib = join(projectRoot, 'lib');
  const files = readdirSync(lib).filter((name) => special.test(readFileSync(join(lib, name), 'utf8')));
  assert.deepEqual(files, ['config-providers.ts']);
});
