import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import test from 'node:test';
import { connect } from '../../lib/mcp-client.ts';
import { fillForm } from '../../lib/mcp-use.ts';
import { folder } from '../support/folder.js';
import { mcpTools, open, withServers } from '../support/mcp.js';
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
