import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { edit, node, run, write } from './support/projects.js';
import { session } from './support/session.js';
import { inTerminal, needsTmux, sideBySide } from './support/terminal.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const never = () => new Promise(() => {});

describe('a session', sideBySide, () => {
  test('a session keeps its context, gives a question no verdict, and says how to resume', needsTmux, async (t) => {
    const term = await session(t, node.files, ['It **subtracts**.', node.fix, 'Fixed.'], { columns: 60 });
    await term.say('what does sum do?', 'It subtracts.');
    assert.doesNotMatch(term.all(), /UNCHECKED|VERIFIED|FAILED/);
    await term.say('fix it', '✔ VERIFIED');
    assert.match(term.all(), /- +return a - b;\n.*\+ +return a \+ b;/);
    assert.match(term.heard(), /what does sum do\?\nIt \*\*subtracts\*\*\.\nfix it/);
    term.keys('C-d');
    assert.equal(await term.exited(), 0);
    assert.ok(term.restored());
    const [, id] = /acuvo --resume (\S+)/.exec(term.all({ joined: true }));

    const again = await session(t, {}, ['Nothing more.'], { cwd: term.cwd, args: ['--resume', id] });
    assert.match(again.all(), /after 2 turns[\s\S]*› fix it\s+Fixed\./);
    await again.say('what else?', 'Nothing more.');
    assert.match(again.heard(), /what does sum do\?[\s\S]*Fixed\.\nwhat else\?/);
  });

  test('with no terminal, or in CI, a missing task is bad usage', needsTmux, async (t) => {
    assert.equal((await acuvo([])).code, 64);
    const term = await inTerminal([], { env: { CI: 'true' } });
    t.after(term.close);
    assert.equal(await term.exited(), 64);
  });

  test('text typed during a turn steers it, and a command waits for its end', needsTmux, async (t) => {
    let release;
    const held = new Promise((resolve) => {
      release = resolve;
    });
    const term = await session(t, {}, [() => held, 'Green it is.']);
    await term.enter('paint it');
    await term.until(() => term.requests.length === 1);
    await term.enter('/diff');
    await term.enter('make it green');
    await term.sees('queued: make it green');
    release('Red it is.');
    await term.sees(/Green it is\.[\s\S]*changed nothing/);
    assert.match(term.heard(), /Red it is\.\n.*make it green/s);
    assert.doesNotMatch(term.heard(), /\/diff/);
  });

  test('Esc stops the turn and hands back what was queued; the session goes on', needsTmux, async (t) => {
    const term = await session(t, {}, [never, 'Still here.']);
    await term.enter('think hard');
    await term.until(() => term.requests.length === 1);
    await term.enter('and then this');
    await term.sees('queued: and then this');
    term.keys('Escape');
    await term.sees(/Interrupted\.[\s\S]*› and then this/);
    assert.equal(term.requests.length, 1);
    term.keys('Enter');
    await term.sees('Still here.');
  });

  test('SIGTERM during a turn closes its record and restores the terminal', needsTmux, async (t) => {
    const term = await session(t, {}, [write('a.txt', 'a\n'), never]);
    await term.say('!echo pid=$PPID', /pid=\d+/);
    await term.enter('write');
    await term.until(() => term.requests.length === 2);
    process.kill(Number(/pid=(\d+)/.exec(term.all())[1]), 'SIGTERM');
    assert.equal(await term.exited(), 143);
    assert.ok(term.restored());
    assert.match(term.all(), /acuvo --resume /);
    const { json } = await acuvo(['--sessions', '--json'], { cwd: term.cwd });
    assert.deepEqual([json.sessions[0].state, json.sessions[0].files], ['terminated', ['a.txt']]);
  });

  test('a provider failure is shown, and the next message works', needsTmux, async (t) => {
    const refuse = (_, res) => void res.writeHead(400).end('{"error":{"message":"no such thing"}}');
    const term = await session(t, {}, [refuse, 'Back.']);
    await term.say('one', 'no such thing');
    await term.say('two', 'Back.');
  });

  test('a question in between does not wipe out work that is still unproved', needsTmux, async (t) => {
    const wrong = edit('sum.js', 'a - b', 'a * b');
    const steps = [
      wrong,
      call('report_blocked', { reason: 'no idea' }),
      'It multiplies.',
      write('notes.md', 'x\n'),
      'Noted.',
    ];
    const term = await session(t, node.files, steps);
    await term.say('fix sum', 'FAILED');
    await term.say('what does it do now?', 'It multiplies.');
    assert.equal(term.all().match(/FAILED/g).length, 1);
    await term.say('write notes', /Noted\.[\s\S]*FAILED/);
  });

  test('@path attaches a file or a picture, Tab completes it, and a key file stays out', needsTmux, async (t) => {
    const cwd = folder({ 'src/deep name.js': 'const marker = 41;\n', '.env': 'TOKEN=hunter2hunter2\n' });
    writeFileSync(join(cwd, 'shot.png'), Buffer.from(PIXEL, 'base64'));
    const term = await session(t, {}, ['Seen.'], { cwd });
    term.type('see @dee\t');
    await term.sees('see @"src/deep name.js"');
    await term.say('and @shot.png, @.env', 'Seen.');
    assert.match(term.heard(), /const marker = 41;/);
    assert.ok(term.heard().includes(`data:image/png;base64,${PIXEL}`));
    assert.doesNotMatch(term.heard(), /hunter2/);
    assert.match(term.all(), /Not attached: `\.env`/);
  });

  test('!command runs in a shell, and its output goes with the next message, without secrets', needsTmux, async (t) => {
    const env = { MY_API_KEY: 'k3y-of-some-length' };
    const term = await session(t, {}, ['Got it.'], { env });
    await term.say('!echo $((6*7)) $MY_API_KEY | cat; exit 3', '[exit 3;');
    assert.equal(term.requests.length, 0);
    await term.say('see that?', 'Got it.');
    assert.match(term.heard(), /42 \[redacted\]\n\[exit 3\]\nsee that\?/);
  });

  test('ACUVO_APPROVE=always shows each diff first, and a no carries its correction', needsTmux, async (t) => {
    const steps = [write('a.txt', 'one\n'), write('b.txt', 'two\n'), 'Written.', 'Again.'];
    const term = await session(t, {}, steps, { env: { ACUVO_APPROVE: 'always' } });
    await term.enter('write');
    await term.answer('Make this change to "a.txt"?');
    assert.match(term.all(), /1 \+ one/);
    await term.answer('"a.txt"?', '3');
    await term.answer('instead?');
    await term.enter('call it b');
    await term.answer('Make this change to "b.txt"?', 'Enter');
    await term.sees('Written.');
    await term.idle();
    assert.match(term.heard(), /declined the change to "a\.txt"\. They say: call it b/);
    assert.deepEqual([existsSync(join(term.cwd, 'a.txt')), term.read('b.txt')], [false, 'two\n']);
    await term.say('more', 'Again.');
  });

  test('a refused command becomes a question, and "always" lasts in that project alone', needsTmux, async (t) => {
    const piped = run('echo $((40+2)) | cat');
    const args = ['--no-shell'];
    const term = await session(t, {}, [piped, 'Once.', piped, 'Twice.'], { args });
    await term.enter('go');
    await term.answer('Run this in a shell');
    assert.match(term.all(), /This is not a command known to be safe\./);
    assert.doesNotMatch(term.all(), /validator/);
    await term.answer('Run this in a shell', 'Enter');
    await term.sees('Once.');
    assert.match(term.heard(), /^42$/m);
    await term.idle();
    await term.enter('again');
    await term.answer('always in this project', '2');
    await term.sees('Twice.');
    const env = { HOME: term.HOME };
    assert.match((await scripted({}, [piped, 'ok'], { cwd: term.cwd, env, args })).results[0], /^42$/m);
    assert.match((await scripted({}, [piped, 'ok'], { env, args })).results[0], /was not run/);
  });

  test('the round cap and the budget ask whether to go on', needsTmux, async (t) => {
    const looks = ['a', 'b', 'c', 'd'].map((pattern) => call('find_files', { pattern }));
    const term = await session(t, {}, looks, { args: ['--max-rounds', '2'] });
    await term.enter('look');
    await term.answer('not finished after 2 rounds', 'Enter');
    await term.answer('not finished after 4 rounds', '2');
    await term.idle();
    assert.equal(term.requests.length, 4);

    const dear = { ...looks[0], usage: { prompt_tokens: 900, completion_tokens: 9, cost: 0.04 } };
    const paid = await session(t, {}, [dear, 'Paid for.'], { args: ['--budget', '0.05'] });
    await paid.enter('look');
    await paid.answer('$0.04 of $0.05 is spent');
    assert.equal(paid.requests.length, 1);
    await paid.answer('is spent', 'Enter');
    await paid.sees('Paid for.');
  });

  test('ask_user works with a person there, and does not exist without one', needsTmux, async (t) => {
    const steps = [call('ask_user', { question: 'Which colour?' }), 'Thanks.'];
    const term = await session(t, {}, steps);
    await term.enter('paint');
    await term.answer('Which colour?');
    await term.enter('mauve');
    await term.sees('Thanks.');
    assert.match(term.heard(), /mauve/);
    const alone = await scripted({}, [call('open_tools', { group: 'plan' }), 'ok']);
    assert.doesNotMatch(alone.requests[1].raw, /ask_user/);
  });

  test(
    '--plan writes and runs nothing before it is approved, and needs --yes with no terminal',
    needsTmux,
    async (t) => {
      const steps = [node.fix, '1. Add instead.', node.fix, 'Fixed.'];
      const refused = await scripted(node.files, steps, { args: ['--plan'] });
      assert.deepEqual([refused.code, refused.requests.length], [2, 0]);
      assert.match(refused.stderr, /--yes/);
      const agreed = await scripted(node.files, steps, { args: ['--plan', '--yes'] });
      assert.equal(agreed.json.verdict, 'verified');
      assert.match(agreed.results[0], /planning pass/);

      const server = await modelServer(steps);
      const cwd = folder(node.files);
      const term = await inTerminal(['--base-url', server.url, '--model', 'scripted', '--plan', 'fix'], { cwd });
      t.after(term.close);
      await term.sees(/Add instead\.[\s\S]*Carry out this plan\?/);
      await term.enter('n');
      assert.equal(await term.exited(), 3);
      assert.equal(server.requests.length, 2);
    },
  );

  test('a first run at a terminal sets up a model and goes on to the task', needsTmux, async (t) => {
    const server = await modelServer(['Hello there.'], { '/v1/models': { data: [{ id: 'only' }] } });
    const env = { HOME: folder(), ACUVO_LOCAL_URLS: server.origin };
    const term = await inTerminal(['say hello'], { env });
    t.after(term.close);
    await term.sees('Which will you use?');
    term.keys('Enter');
    await term.sees(/Saved in[\s\S]*Hello there\./);
    assert.equal(await term.exited(), 0);
  });
});
