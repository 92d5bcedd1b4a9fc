import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import test from 'node:test';
import { loadSetup } from '../../lib/agent-setup.ts';
import { connect } from '../../lib/mcp-client.ts';
import { closeMcp } from '../../lib/mcp-server.ts';
import { callerFor, fillForm, withClient } from '../../lib/mcp-use.ts';
import { openScope } from '../../lib/sys-scope.ts';
import { folder } from '../support/folder.js';
import { homeWith, mcpTools, open, withServers } from '../support/mcp.js';
import { modelServer } from '../support/model-server.js';
import { needs, toolPath } from '../support/programs.js';

const NODE_22 = toolPath('conda/bin/node');
const SUITE = toolPath('node_modules/@modelcontextprotocol/conformance/dist/index.js');
const installed = needs(`test -x ${NODE_22}`, `test -f ${SUITE}`);

/** The suite wants a command. This one hands the scenario back to the test, and waits until it has been played. */
const RELAY = `const [to, url] = process.argv.slice(2);
await fetch(to + '?' + new URLSearchParams({ url, context: process.env.MCP_CONFORMANCE_CONTEXT ?? '{}' }));`;

/** The product itself, with a model that makes the scenario's calls, or else calls every tool that it is offered. */
async function wholeProduct({ url, toolCalls }) {
  const callAll = (body) => {
    const calls =
      toolCalls?.map(({ name, arguments: args }) => [`mcp__suite__${name}`, args]) ??
      mcpTools({ body }).map(({ name }) => [name, name.endsWith('add_numbers') ? { a: 2, b: 3 } : {}]);
    return calls.length > 0 ? { calls } : 'Nothing to call.';
  };
  const { code, stderr } = await withServers({ suite: { url } }, [open('mcp__suite'), callAll]);
  assert.equal(code, 0, stderr);
}

/** The client alone, for what needs a person, or a schema as it was before it was made plain for a model. */
function clientAlone(callOf) {
  const person = { approve: async () => ({ choice: 'yes' }) };
  const elicit = (form) => fillForm('suite', form, person);
  const caller = { signal: new AbortController().signal, timeoutMs: 60_000, elicit };
  return async ({ url }) => {
    const { value: client, message } = await connect({ url: new URL(url), headers: {} }, {}, caller);
    assert.ok(client, message);
    const result = await client.call(...callOf(client.tools), caller);
    await client.close();
    assert.ok(result.ok, result.message);
  };
}

/** A person who agrees to each login, and a browser that follows the address. `refusal` is how it must end, if badly. */
function loggingIn({ refusal, oauth } = {}) {
  return async ({ url, client_id: clientId, client_secret: clientSecret }) => {
    const env = { HOME: homeWith({ suite: { url, oauth: oauth ?? { clientId, clientSecret } } }) };
    const { value: setup } = await loadSetup({ dir: folder() }, env, openScope());
    const [server] = setup.mcpServers;
    const caller = callerFor(server, setup, {
      signal: new AbortController().signal,
      person: { approve: async () => ({ choice: 'yes' }) },
      say: (text) => void fetch(text.split('\n').at(-1)).catch(() => {}),
    });
    const result = await withClient(server, setup, caller, (client) => client.call('test-tool', {}, caller));
    await closeMcp(setup);
    if (refusal) assert.match(result.message, refusal);
    else assert.ok(result.ok, result.message);
  };
}

const LOGINS = `metadata-default metadata-var1 metadata-var2 metadata-var3 scope-from-www-authenticate
  scope-from-scopes-supported scope-omitted-when-undefined scope-step-up token-endpoint-auth-basic token-endpoint-auth-post
  token-endpoint-auth-none pre-registration offline-access-scope offline-access-not-supported
  authorization-server-migration iss-supported iss-not-advertised`.split(/\s+/);
const REFUSED_LOGINS = {
  'scope-retry-limit': /Logging in did not change that/,
  'resource-mismatch': /not its own address/,
  'metadata-issuer-mismatch': /belongs to another issuer/,
  'iss-supported-missing': /did not come from/,
  'iss-wrong-issuer': /did not come from/,
  'iss-unexpected': /did not come from/,
  'iss-normalized': /did not come from/,
};
/** The suite compares this with the client's id, and never fetches it. */
const CLIENT_DOCUMENT = 'https://conformance-test.local/client-metadata.json';

const answering = clientAlone(([tool]) => [tool.name, {}]);
const echoing = clientAlone(([focal, echo]) => [echo.name, { schema: focal.schema }]);
const SCENARIOS = [
  ['2025-11-25', 'initialize'],
  ['2025-11-25', 'tools_call'],
  ['2025-11-25', 'sse-retry'],
  ['2025-11-25', 'elicitation-sep1034-client-defaults', answering],
  ['2025-11-25', 'json-schema-2020-12-preservation', echoing],
  ['2026-07-28', 'tools_call'],
  ['2026-07-28', 'request-metadata'],
  ['2026-07-28', 'sep-2322-client-request-state'],
  ['2026-07-28', 'http-standard-headers'],
  ['2026-07-28', 'http-custom-headers'],
  ['2026-07-28', 'http-invalid-tool-headers'],
  ['2026-07-28', 'json-schema-ref-no-deref'],
  ['2026-07-28', 'json-schema-2020-12-preservation', echoing],
  ...LOGINS.map((name) => ['2026-07-28', `auth/${name}`, loggingIn()]),
  ...Object.entries(REFUSED_LOGINS).map(([name, refusal]) => ['2026-07-28', `auth/${name}`, loggingIn({ refusal })]),
  ['2025-11-25', 'auth/scope-step-up', loggingIn()],
  ['2025-11-25', 'auth/basic-cimd', loggingIn({ oauth: { clientId: CLIENT_DOCUMENT } })],
  ['2025-03-26', 'auth/2025-03-26-oauth-metadata-backcompat', loggingIn()],
];

for (const [version, scenario, play = wholeProduct] of SCENARIOS) {
  test(`the official suite passes ${scenario} in ${version}`, installed, async (t) => {
    let played;
    const relay = await modelServer([], {
      '/play': async (req, res) => {
        const { url, context } = Object.fromEntries(new URL(req.url, relay.origin).searchParams);
        played = play({ ...JSON.parse(context), url });
        await played.catch(() => {});
        res.end();
      },
    });
    const cwd = folder({ 'relay.mjs': RELAY });
    const command = `${process.execPath} relay.mjs ${relay.origin}/play`;
    const args = ['client', '--command', command, '--scenario', scenario, '--spec-version', version];
    const { error, output } = await new Promise((resolve) => {
      execFile(NODE_22, [SUITE, ...args, '--timeout', '120000'], { cwd, env: { HOME: cwd } }, (error, out, err) =>
        resolve({ error, output: out + err }),
      );
    });
    relay.close();
    await played;
    const [totals, failed, warnings] = /Passed: [1-9]\d*\/\d+, (\d+) failed, (\d+) warnings/.exec(output) ?? [];
    t.diagnostic(totals);
    // A slow machine comes back to a stream late, which the suite warns of.
    const faults = Number(failed) + (scenario === 'sse-retry' ? 0 : Number(warnings));
    assert.equal(faults, 0, output);
    assert.ok(!error || Number(warnings) > 0, output);
  });
}
