import assert from 'node:assert/strict';
import test from 'node:test';
import { loadSetup } from '../lib/agent-setup.ts';
import { equip } from '../lib/agent-tools.ts';
import { createLog } from '../lib/core-event.ts';
import { ok } from '../lib/core-result.ts';
import { addEditorServers } from '../lib/mcp-config.ts';
import { describeMcp } from '../lib/mcp-doctor.ts';
import { closeMcp } from '../lib/mcp-server.ts';
import { openScope } from '../lib/sys-scope.ts';
import { dispatch } from '../lib/turn-dispatch.ts';
import { createToolbox } from '../lib/turn-toolbox.ts';
import { folder } from './support/folder.js';
import { factsOf, homeWith, isRunning, testServer } from './support/mcp.js';

const { signal } = new AbortController();

async function setupWith(t, servers, env) {
  const flags = { dir: folder(), 'no-checkpoint': true };
  const scope = openScope();
  const variables = { HOME: homeWith(servers), PATH: process.env.PATH, ...env };
  const { value: setup } = await loadSetup(flags, variables, scope);
  t.after(() => closeMcp(setup));
  t.after(() => scope.close());
  return setup;
}

async function use(toolbox, log, name, args = {}) {
  await dispatch([{ id: 'c', name, arguments: JSON.stringify(args) }], toolbox, log, signal);
  return log.events.findLast(({ type }) => type === 'tool-result').text;
}

function runOn(setup, more, past = []) {
  const log = createLog(past);
  const { toolbox } = equip({ id: 'run', task: '', setup: { ...setup }, log, signal, ...more }, () => 100_000);
  const names = () => toolbox.offered().map(({ name }) => name);
  return { log, toolbox, names, use: (name, args) => use(toolbox, log, name, args) };
}

test("the runs of one setup share a connection, to an editor's server too, until it is closed", async (t) => {
  const { entry, pids } = testServer();
  const setup = await setupWith(t, {});
  addEditorServers(setup, [{ name: 'Ed', ...entry, env: [{ name: 'FROM', value: 'editor' }] }, { name: 'bad' }]);
  assert.match(setup.notices.join(), /the editor's MCP server bad: it needs a "command"/);
  addEditorServers(setup, [{ name: 'ed', command: 'other' }]);
  assert.match(setup.notices.at(-1), /server ed: the editor names one too/);
  assert.match((await describeMcp(setup))[0], /^ed: not started \(the editor\)/);
  for (const _ of [1, 2]) assert.equal(factsOf(await runOn(setup).use('mcp__ed__do')).env.FROM, 'editor');
  assert.match((await describeMcp(setup))[0], /^ed: 1 tool/);
  assert.deepEqual(pids().map(isRunning), [true]);
  await closeMcp(setup);
  assert.deepEqual(pids().map(isRunning), [false]);
});

test('what is barred for a while is neither offered nor started until the bar is lifted', async (t) => {
  const { entry, pids } = testServer();
  let planning = true;
  const bars = ({ effect }) => (planning && ['write', 'exec'].includes(effect) ? 'this is a plan.' : undefined);
  const run = runOn(await setupWith(t, { t: entry }), { bars }, [{ type: 'group', name: 'mcp__t' }]);
  await run.toolbox.restore();
  assert.equal(await run.use('mcp__t__do'), 'mcp__t__do was not run: this is a plan.');
  assert.doesNotMatch(JSON.stringify(run.toolbox.offered()), /mcp__t|"name":"write_file"/);
  assert.deepEqual(pids(), []);
  planning = false;
  await run.toolbox.restore();
  assert.ok(['write_file', 'mcp__t__do'].every((name) => run.names().includes(name)));
  planning = true;
  assert.ok(!run.names().includes('mcp__t__do'));
});

test('a person who is asked about edits is asked about calls', async (t) => {
  const answers = [{ choice: 'no', correction: 'Not that.' }, { choice: 'always' }];
  const shown = [];
  const person = { approve: async ({ command }) => shown.push(command) && answers.shift() };
  const run = runOn(await setupWith(t, { t: testServer().entry }, { ACUVO_APPROVE: 'always' }), { person });
  assert.equal(await run.use('mcp__t__do', { n: 1 }), 'The user declined that call. They say: Not that.');
  for (const n of [2, 3]) assert.equal(factsOf(await run.use('mcp__t__do', { n })).args.n, n);
  assert.deepEqual(shown, ['do {"n":1}', 'do {"n":2}']);
});

test('`wrap` goes round every tool once, late ones included, and a guide comes with its group', async () => {
  const tool = (name, group) => ({
    name,
    group,
    fields: {},
    effect: 'read',
    title: () => name,
    run: () => ok({ text: '' }),
  });
  const guided = { name: 'guided', about: '', guide: async () => 'Take care.' };
  const late = {
    name: 'late',
    about: '',
    effect: 'read',
    load: async () => ok({ tools: [tool('late__b')], notes: [] }),
  };
  const seen = [];
  const wrap = (inner) => ({ ...inner, run: (args) => seen.push(inner.name) && inner.run(args) });
  const log = createLog();
  const toolbox = createToolbox([tool('a', guided)], log, () => undefined, { late: [late], wrap });
  assert.equal(await use(toolbox, log, 'open_tools', { group: 'guided' }), 'Now available: a.\nTake care.');
  for (const name of ['a', 'late__b']) await use(toolbox, log, name);
  assert.deepEqual(seen, ['open_tools', 'a', 'late__b']);
});
