import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync, truncateSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { handbackFor } from '../lib/run-gate-words.ts';
import { acuvo, start, treeOf, until } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { committed, parcels } from './support/gate.js';
import { git } from './support/programs.js';

const { files, fix, refactor, tests } = parcels.node;
const SETTINGS = '.acuvo/config.json';
const PROJECT = { ...files, [SETTINGS]: { check: 'node fee.test.js' } };
const costing = (amount) => ({ 'fee.js': `export function fee(kilos) {\n  return ${amount};\n}\n` });
const BROKEN = costing(5);
const BLESSED = { ...BROKEN, 'fee.test.js': files['fee.test.js'].replace('4)', '5)') };
const PROVED = { ...fix, ...tests("test('a heavy parcel', () => assert.equal(fee(30), 9));") };

/** One session of an agent. Each call is one hook, and gives its reply with `ran`, which says whether a check ran. */
function sessionOf({ cwd = committed(PROJECT), agent = 'claude', args = [], env = {} } = {}) {
  const home = folder();
  async function send(event) {
    const stdin = typeof event === 'string' ? event : JSON.stringify({ session_id: 'one', cwd, ...event });
    const run = await acuvo(['verify', '--hook', agent, ...args], { stdin, env: { HOME: home, ...env } });
    assert.equal(run.code, 0, run.stderr);
    return Object.defineProperty(JSON.parse(run.stdout), 'ran', { value: / check /.test(run.stderr) });
  }
  return {
    cwd,
    home,
    send,
    write: (change) => writeFiles(cwd, change),
    commit: () => git(cwd, 'commit', '-am', 'work'),
    start: () => send({ hook_event_name: 'SessionStart' }),
    prompt: (prompt = 'Go on.') => send({ hook_event_name: 'UserPromptSubmit', prompt }),
    stop: (more) => send({ hook_event_name: 'Stop', stop_hook_active: false, ...more }),
    stopAgain: () => send({ hook_event_name: 'Stop', stop_hook_active: true }),
  };
}

describe('verify --hook', { concurrency: 2 }, () => {
  test('a regression is handed back by name, and its fix is let go with the proof', async () => {
    const agent = sessionOf();
    agent.write(BROKEN);
    const { decision, reason } = await agent.stop();
    assert.equal(decision, 'block');
    assert.match(reason, /New: "a light parcel".*5 !== 4.*Do not weaken/s);
    assert.doesNotMatch(reason, /report_blocked|--waive/);
    agent.write(PROVED);
    assert.match((await agent.stopAgain()).systemMessage, /VERIFIED.*proved by "a heavy parcel"/);
    const again = await agent.stop();
    assert.deepEqual([again, again.ran], [{}, false]);
  });

  test('each agent is answered in its own contract', async () => {
    const cwd = committed(PROJECT);
    const cursorEvent = (name, more) =>
      JSON.stringify({
        hook_event_name: name,
        conversation_id: 'c',
        workspace_roots: [committed(PROJECT), cwd],
        ...more,
      });
    const cursor = sessionOf({ cwd, agent: 'cursor' });
    assert.deepEqual(await cursor.send(cursorEvent('beforeSubmitPrompt')), { continue: true });
    writeFiles(cwd, BROKEN);
    assert.deepEqual(await cursor.send(cursorEvent('stop', { status: 'aborted' })), {});
    const followUp = await cursor.send(cursorEvent('stop', { status: 'completed', loop_count: 0 }));
    assert.deepEqual(Object.keys(followUp), ['followup_message']);
    assert.match(followUp.followup_message, /a light parcel/);
    const codex = await sessionOf({ cwd, agent: 'codex' }).stop({ transcript_path: null });
    assert.deepEqual([Object.keys(codex), codex.decision], [['decision', 'reason'], 'block']);
    const gemini = await sessionOf({ cwd, agent: 'gemini' }).send({ hook_event_name: 'AfterAgent' });
    assert.deepEqual([Object.keys(gemini), gemini.decision], [['decision', 'reason'], 'deny']);
  });

  test('it gives up after three objections, runs one tree once, and starts afresh with new work', async () => {
    const agent = sessionOf();
    agent.write(BROKEN);
    const replies = [await agent.stop()];
    // As Cursor and Gemini CLI do, which submit the objection as a prompt.
    await agent.prompt(replies[0].reason);
    for (let count = 0; count < 3; count++) replies.push(await agent.stopAgain());
    assert.deepEqual(
      replies.map(({ decision, ran }) => `${decision} ${ran}`),
      ['block true', 'block false', 'block false', 'undefined false'],
    );
    assert.match(replies[2].reason, /No file has changed.*a light parcel.*tell the user plainly/s);
    assert.match(replies[3].systemMessage, /gave up after 3 objections.*FAILED.*a light parcel/s);
    agent.write(costing(6));
    assert.match((await agent.stopAgain()).systemMessage, /gave up/);
    await agent.prompt('What time is it?');
    assert.deepEqual(await agent.stop(), {});
    await agent.prompt();
    agent.write(costing(7));
    assert.equal((await agent.stop()).decision, 'block');
  });

  test('a person who cuts in on an objection is not talked over', async () => {
    const agent = sessionOf();
    agent.write(BROKEN);
    await agent.stop();
    await agent.prompt('Stop. Explain what you did.');
    assert.match((await agent.stop()).systemMessage, /FAILED/);
  });

  test('a hollow test and a weakened one are each handed back once, and then left to the person', async () => {
    const agent = sessionOf();
    agent.write({ ...fix, ...tests("test('a heavy parcel', () => { fee(30); });") });
    assert.match((await agent.stop()).reason, /without an assertion that could fail: "a heavy parcel"/);
    assert.match((await agent.stopAgain()).systemMessage, /UNPROVEN.*--waive hollow-tests/s);
    agent.write({ ...PROVED, 'fee.test.js': PROVED['fee.test.js'].replace("test('a light", "test.skip('a light") });
    assert.match((await agent.stop()).reason, /not proved.*a light parcel.*\+ *test.skip/s);
  });

  test('a test that was red before is handed back only while the model keeps trying', async () => {
    const red = tests("test('a heavy parcel', () => assert.equal(fee(30), 9));");
    const agent = sessionOf({ cwd: committed({ ...PROJECT, ...red }) });
    agent.write(refactor);
    assert.match((await agent.stop()).reason, /a heavy parcel.*If they are part of your task/s);
    agent.write(costing('2 + 2'));
    assert.match((await agent.stopAgain()).reason, /still fails/);
    assert.match((await agent.stopAgain()).systemMessage, /--allow-old-failures/);
  });

  test('a commit hides nothing, with or without a record of the start', async () => {
    const recorded = sessionOf();
    await recorded.start();
    recorded.write(BROKEN);
    recorded.commit();
    // As after a compaction.
    await recorded.start();
    assert.equal((await recorded.stop()).decision, 'block');
    assert.deepEqual(await recorded.stop({ session_id: 'another' }), {});

    const unrecorded = sessionOf();
    unrecorded.write(BROKEN);
    await unrecorded.stop();
    unrecorded.commit();
    assert.equal((await unrecorded.stopAgain()).decision, 'block');
  });

  test("the person's uncommitted work is the start, and the project is not written to", async () => {
    const agent = sessionOf();
    agent.write({ ...BLESSED, 'data.bin': '' });
    truncateSync(join(agent.cwd, 'data.bin'), 11_000_000);
    const before = treeOf(agent.cwd, ['data.bin']);
    await agent.start();
    await agent.prompt();
    const idle = await agent.stop();
    assert.deepEqual([idle, idle.ran], [{}, false]);
    assert.deepEqual(treeOf(agent.cwd, ['data.bin']), before);
    await agent.prompt();
    git(agent.cwd, 'checkout', 'fee.js');
    assert.match((await agent.stop()).reason, /New: "a light parcel"/);
  });

  test("what the person commits between turns is not the agent's, and the agent's earlier work still is", async () => {
    const spare = "test('a spare', () => assert.ok(fee(2)));";
    const agent = sessionOf({ cwd: committed({ ...PROJECT, ...tests(spare) }) });
    await agent.prompt();
    agent.write({ 'unused.js': 'export const unused = 1;\n' });
    await agent.stop();
    await agent.stopAgain();
    agent.write(tests(''));
    agent.commit();
    await agent.prompt();
    agent.write(refactor);
    assert.match((await agent.stop()).systemMessage, /VERIFIED.*Never ran: "unused.js"/s);
  });

  test("work that was interrupted, or left running, stays the agent's", async () => {
    const interrupted = sessionOf();
    await interrupted.prompt();
    const background = sessionOf();
    await background.prompt();
    await background.stop({ background_tasks: [{ id: 'a' }] });
    for (const agent of [interrupted, background]) {
      agent.write(BROKEN);
      await agent.prompt();
      assert.equal((await agent.stop()).decision, 'block');
    }
  });

  test("the person's settings count uncommitted, and the agent cannot change them, even for its next turn", async () => {
    const agent = sessionOf({ cwd: committed(files) });
    agent.write({ [SETTINGS]: PROJECT[SETTINGS] });
    await agent.prompt();
    agent.write({ [SETTINGS]: { check: 'node fee.js' } });
    await agent.stop();
    await agent.prompt();
    agent.write(BROKEN);
    assert.match((await agent.stop()).reason, /`node fee.test.js`/);
  });

  test("an editor's files and the agent's own settings are no work, and ignoring a tracked file hides nothing", async () => {
    const agent = sessionOf();
    writeFiles(agent.home, { '.config/git/ignore': '.editor/\nfee.js\n' });
    await agent.prompt();
    agent.write({ '.editor/state.xml': '<a/>', '.claude/settings.local.json': '{}' });
    assert.deepEqual(await agent.stop(), {});
    git(agent.cwd, 'rm', '--cached', 'fee.js');
    agent.write(BROKEN);
    assert.equal((await agent.stop()).decision, 'block');
  });

  test('a long failure fits in a reply, with its names and its end', () => {
    const reasons = [{ kind: 'check-failed', detail: 'New: "adds".' }];
    const outcome = { verdict: 'failed', stoppedBecause: 'done', verification: { reasons } };
    const { text } = handbackFor(outcome, `New: "adds".\n${'ok\n'.repeat(9000)}4 !== 5`);
    assert.match(text, /"adds".*4 !== 5/s);
    assert.ok(text.length < 10_000);
  });

  test('the whole project is judged from a subfolder, and a worktree of its own in place of it', async () => {
    const cwd = committed({ ...PROJECT, 'docs/a.md': 'a\n' });
    const agent = sessionOf({ cwd, env: { CLAUDE_PROJECT_DIR: cwd } });
    const worktree = join(folder(), 'tree');
    git(cwd, 'worktree', 'add', worktree);
    agent.write(BROKEN);
    assert.equal((await agent.stop({ cwd: folder() })).decision, 'block');
    assert.deepEqual(await agent.stop({ cwd: worktree }), {});
    assert.equal((await sessionOf({ cwd: join(cwd, 'docs'), agent: 'codex' }).stop()).decision, 'block');
  });

  test("the verdict's flags apply", async () => {
    const agent = sessionOf({ args: ['--require', 'proof'] });
    agent.write(refactor);
    assert.match((await agent.stop()).reason, /no test fails without the change/);
  });

  test('no fault of ours, or of the set-up, sends the agent back', async () => {
    const broken = (options) => {
      const agent = sessionOf(options);
      agent.write(BROKEN);
      return agent;
    };
    const noCommit = folder(PROJECT);
    git(noCommit, 'init');
    const noRunner = { ...files, 'package.json': { scripts: { test: 'absent-runner' } } };
    const cases = [
      [() => broken().send('not json'), /not a JSON object/],
      [() => broken().send({ hook_event_name: 'PreToolUse' }), /not PreToolUse/],
      [() => broken().stop({ cwd: join(folder(), 'gone') }), /no such file/],
      [() => broken({ args: ['--stricct'] }).stop(), /Unknown flag --stricct/],
      [() => broken({ args: ['--base', 'HEAD'] }).stop(), /cannot be used together/],
      [() => broken({ cwd: folder(PROJECT) }).stop(), /not in a git repository/],
      [() => broken({ cwd: noCommit }).stop(), /no commit/],
      [() => broken({ cwd: committed({ ...files, [SETTINGS]: '{' }) }).stop(), /not valid JSON/],
      [() => broken({ cwd: committed(noRunner) }).stop(), /UNPROVEN/],
      [() => broken({ env: { ACUVO_HOME: join(folder({ file: '' }), 'file') } }).stop(), /cannot check/],
    ];
    for (const [run, message] of cases) {
      const reply = await run();
      assert.deepEqual(Object.keys(reply), ['systemMessage'], String(message));
      assert.match(reply.systemMessage, message);
    }
    const unknown = await acuvo(['verify', '--hook', 'claud'], { stdin: '{}' });
    assert.equal(unknown.code, 64);
    assert.match(JSON.parse(unknown.stdout).systemMessage, /one of claude, codex/);
  });

  test('a folder that cannot be judged is mentioned once in a session', async () => {
    const agent = sessionOf({ cwd: folder() });
    assert.match((await agent.start()).systemMessage, /not in a git repository/);
    assert.deepEqual([await agent.prompt(), await agent.stop()], [{}, {}]);
  });

  test('a hook that is ended lets the agent go, and leaves the tree unjudged', async () => {
    const agent = sessionOf();
    const waits = "import fs from 'node:fs';\nfs.writeFileSync('began', '');\nsetInterval(() => {}, 1000);\n";
    agent.write({ 'fee.js': waits });
    const stdin = JSON.stringify({ hook_event_name: 'Stop', session_id: 'one', cwd: agent.cwd });
    const { child, done } = start(['verify', '--hook', 'claude'], { stdin, env: { HOME: agent.home } });
    await until(() => existsSync(join(agent.cwd, 'began')));
    child.kill('SIGTERM');
    const { code, stdout } = await done;
    assert.deepEqual(
      [code, JSON.parse(stdout)],
      [0, { systemMessage: 'Acuvo cannot check this work. Ended by SIGTERM.' }],
    );
    assert.deepEqual(readdirSync(join(agent.home, '.acuvo/other-agents')), []);
  });

  test('records and copies go after two weeks, and a damaged record is no record', async () => {
    const agent = sessionOf();
    await agent.start();
    const store = join(agent.home, '.acuvo/other-agents');
    const old = readdirSync(store);
    for (const name of old) utimesSync(join(store, name), 0, 0);
    rmSync(join(agent.cwd, SETTINGS));
    await agent.send({ hook_event_name: 'SessionStart', session_id: 'two' });
    const [record, ...others] = readdirSync(store);
    assert.deepEqual([old.length, old.includes(record), others], [2, false, []]);
    writeFiles(store, { [record]: '{"v":' });
    agent.write(BROKEN);
    assert.equal((await agent.stop({ session_id: 'two' })).decision, 'block');
  });
});
