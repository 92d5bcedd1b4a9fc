import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { scripted, treeOf } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { inTerminal, needsTmux, sideBySide } from './support/terminal.js';

async function run(t, steps, { files, args = [], ...options } = {}) {
  const server = await modelServer(steps);
  const argv = ['--base-url', server.url, '--model', 'scripted', ...args, 'do the task'];
  const term = await inTerminal(argv, { cwd: folder(files), columns: 60, ...options });
  t.after(term.close);
  t.after(server.close);
  return term;
}

/** A step whose reply the test sends piece by piece. */
function heldReply() {
  let opened;
  const response = new Promise((resolve) => {
    opened = resolve;
  });
  const send = async (delta, finish_reason) =>
    (await response).write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  return {
    send,
    step: (_, res) => opened(res.writeHead(200, { 'content-type': 'text/event-stream' })),
    end: () => send({}, 'stop').then(async () => (await response).end('data: [DONE]\n\n')),
  };
}

const NOTES = { 'notes.txt': 'one\ntwo\nthree\n' };
const EDIT = [call('edit_file', { path: 'notes.txt', old_string: 'two', new_string: 'deux' }), 'It is **done**.'];

describe('a one-shot run', sideBySide, () => {
  test('a wait for the server is counted down', needsTmux, async (t) => {
    const term = await run(t, [(_body, res) => void res.writeHead(429, { 'retry-after': '300' }).end()]);
    await term.sees(/trying again in 4 min \d+ s/);
  });

  test('an answer that was cut off goes on in the same line', needsTmux, async (t) => {
    const term = await run(t, [{ text: 'First the par', finish: 'length' }, 'ser runs.']);
    await term.sees('First the parser runs.');
  });

  test('a reply streams as Markdown at 60 columns, after its dimmed reasoning', needsTmux, async (t) => {
    const reply = heldReply();
    const term = await run(t, [reply.step]);
    await term.sees(/thinking… +\d+ s/);
    await reply.send({ reasoning: 'Let me see.' });
    await term.sees('Let me see.');
    await reply.send({ content: '# Plan\n\n- a **first** point that is long enough to need a' });
    await term.sees('• a first point');
    await reply.send({ content: ' second row on this screen\n\n| a | b |\n|---|--:|\n| left | 10 |\n' });
    await reply.end();
    assert.equal(await term.exited(), 0);
    const wanted = `Let me see.

Plan

• a first point that is long enough to need a second row on
  this screen

a      b
────  ──
left  10`;
    assert.equal(term.all().trimStart().slice(0, wanted.length), wanted);
    assert.doesNotMatch(term.all(), /writing…|thinking…/);
    const captured = await term.captured({ styled: true });
    for (const styled of ['\x1b[2;3mLet me see.', '\x1b[1mfirst']) assert.ok(captured.includes(styled));
  });

  test('an edit shows as a coloured diff, which is neither stored nor piped', needsTmux, async (t) => {
    const term = await run(t, EDIT, { files: NOTES });
    assert.equal(await term.exited(), 0);
    assert.match(
      term.all(),
      /notes.txt {2}\+1 −1\n {4}1 {3}one\n {4}2 - two\n {4}2 \+ deux\n {4}3 {3}three\n\nIt is done/,
    );
    const captured = await term.captured({ styled: true });
    for (const styled of ['\x1b[31m  2 - two', '\x1b[32m  2 + deux']) assert.ok(captured.includes(styled));
    assert.doesNotMatch(JSON.stringify(treeOf(term.cwd)), /\+deux/);
    const piped = await scripted(NOTES, EDIT, { args: ['--events'] });
    assert.doesNotMatch(piped.stdout + piped.stderr, /\+deux/);
  });

  test('an edit that was shown for approval is not shown again', needsTmux, async (t) => {
    const term = await run(t, EDIT, { files: NOTES, env: { ACUVO_APPROVE: 'always' } });
    await term.sees('[y]es');
    term.type('y\n');
    assert.equal(await term.exited(), 0);
    assert.deepEqual(term.all().match(/@@|2 \+ deux|\[y\]es|It is done/g), ['2 + deux', '[y]es', 'It is done']);
  });

  for (const env of [{ NO_COLOR: '1' }, { TERM: 'dumb' }]) {
    test(`${Object.entries(env)[0].join('=')} shows a run with no styles`, needsTmux, async (t) => {
      const term = await run(t, EDIT, { files: NOTES, env });
      assert.equal(await term.exited(), 0);
      assert.match(term.all(), /It is (\*\*)?done/);
      const captured = await term.captured({ styled: true });
      assert.ok(!captured.includes('\x1b'));
    });
  }

  test('a running command shows its clock and last lines, and Ctrl-C clears them away', needsTmux, async (t) => {
    const files = { 'slow.js': 'for (let n = 1; n <= 9; n++) console.log("step " + n); setInterval(() => {}, 1000);' };
    const term = await run(t, [call('run_command', { command: 'node slow.js' })], { files });
    await term.sees(/node slow.js +[1-9]\d* s\n {4}step 6\n {4}step 7\n {4}step 8\n {4}step 9/);
    term.keys('C-c');
    assert.equal(await term.exited(), 130);
    assert.doesNotMatch(term.all(), /[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]|step 6/);
    assert.ok(term.restored() && term.cursor().visible);
  });

  test('control codes in a reply, a diff and a file name are shown as text', needsTmux, async (t) => {
    const code = '\x1b[2J';
    const steps = [
      call('write_file', { path: 'a.txt', content: `diff${code}\n` }),
      call('read_file', { path: `name${code}` }),
      `prose${code}\n\n\`\`\`js\ncode${code}\n\`\`\`\n\n| cell${code} |\n|---|\n`,
    ];
    const term = await run(t, steps);
    await term.exited();
    for (const place of ['diff', 'name', 'prose', 'code', 'cell'])
      assert.ok(term.all().includes(`${place}␛[2J`), place);
  });
});
