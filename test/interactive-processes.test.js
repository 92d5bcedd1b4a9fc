import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { node } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux, sideBySide } from './support/terminal.js';

/** Takes a free port at first, and the same one whenever it is started again. */
const SERVER = `const fs = require('fs');
const port = fs.existsSync('run/port') ? Number(fs.readFileSync('run/port', 'utf8')) : 0;
require('http').createServer((req, res) => res.end('pong')).listen(port, '127.0.0.1', function () {
  fs.writeFileSync('run/port', String(this.address().port));
  console.log('listening on', this.address().port);
});
setInterval(() => fs.existsSync('run/crash') && (console.log('out of luck'), process.exit(3)), 20);`;
const FILES = { '.gitignore': 'run/\n', 'run/keep': '', 'server.cjs': SERVER };
const START = [
  call('start_process', { command: 'node server.cjs' }),
  call('check_process', { id: 'p1', wait_for: 'listening' }),
  'It is up.',
];
const needsBrowser = { skip: needsTmux.skip || needs('chromium --version').skip };
const never = () => undefined;

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => {
      socket.destroy();
      resolve(true);
    });
    socket.on('error', () => resolve(false));
  });
}

async function withServer(t, steps, { files, ...options } = {}) {
  const term = await session(t, { ...FILES, ...files }, [...START, ...steps], options);
  await term.say('start it', 'It is up.');
  return { term, port: Number(term.read('run/port')) };
}

describe('background processes in a session', sideBySide, () => {
  test('commands that only show something answer during a turn, and others wait', needsTmux, async (t) => {
    const { term, port } = await withServer(t, [never], { files: { 'CLAUDE.md': 'Be brief.' } });
    await term.enter('think');
    await term.until(() => term.requests.length === 4);
    const answers = {
      '/ps': /p1 +node server\.cjs +running/,
      '/status': /Rules +CLAUDE\.md/,
      '/cost': /since you started/,
      '/permissions': /no command is always allowed here/,
      '/ps stop p1': /p1 \(node server\.cjs\) was stopped/,
    };
    for (const [command, answer] of Object.entries(answers)) {
      await term.enter(command);
      await term.sees(answer);
    }
    await term.enter('/undo');
    await term.sees('queued: /undo');
    assert.equal(term.screen().match(/queued/g).length, 1);
    assert.match(term.screen(), /Esc to interrupt/);
    assert.doesNotMatch(term.all(), /Stop one\?|Change anything\?/);
    assert.equal(await isListening(port), false);
  });

  for (const sandbox of ['auto', 'off']) {
    test(`one outlives turns and Esc, and ends with the session (sandbox ${sandbox})`, needsTmux, async (t) => {
      const steps = [never, call('call_endpoint', { id: 'p1', path: '/' }), 'It answers.'];
      const { term, port } = await withServer(t, steps, { args: sandbox === 'off' ? ['--sandbox', 'off'] : [] });
      await term.sees(`1 process on :${port}`);
      await term.enter('think');
      await term.until(() => term.requests.length === 4);
      term.keys('Escape');
      await term.sees('Interrupted.');
      await term.say('call it', 'It answers.');
      assert.match(term.heard(), /HTTP 200[\s\S]*pong/);
      await term.enter('/exit');
      assert.equal(await term.exited(), 0);
      assert.equal(await isListening(port), false);
    });

    test(`see_page opens one from an earlier turn without asking (sandbox ${sandbox})`, needsBrowser, async (t) => {
      const look = () => call('see_page', { path: `localhost:${port}`, viewport: 'desktop', steps: ['wait for pong'] });
      const { term, port } = await withServer(t, [look, 'Seen.'], {
        args: sandbox === 'off' ? ['--sandbox', 'off'] : [],
      });
      await term.say('look at it', 'Seen.');
      assert.match(term.heard(), /wait for pong: no text changed/);
      assert.match(term.heard(), /No defects measured/);
    });
  }

  test('the status line gains the port of a server that opens it after its turn', needsTmux, async (t) => {
    const late =
      "const wait = setInterval(() => require('fs').existsSync('run/go') && (clearInterval(wait), require('./server.cjs')), 20);";
    const term = await session(t, { ...FILES, 'late.cjs': late }, [
      call('start_process', { command: 'node late.cjs' }),
      'Begun.',
    ]);
    await term.say('start it', 'Begun.');
    await term.sees('1 process running');
    writeFileSync(join(term.cwd, 'run/go'), '');
    await term.sees(/1 process on :\d+/);
  });

  test('SIGTERM between turns ends it too', needsTmux, async (t) => {
    const { term, port } = await withServer(t, []);
    await term.say('!echo pid=$PPID', /pid=\d+/);
    process.kill(Number(/pid=(\d+)/.exec(term.all())[1]), 'SIGTERM');
    assert.equal(await term.exited(), 143);
    assert.equal(await isListening(port), false);
  });

  test('/ps lists, reads and stops, and the model hears of it after /clear', needsTmux, async (t) => {
    const { term, port } = await withServer(t, ['Noted.']);
    await term.say('/ps 1', `listening on ${port}`);
    await term.say('/ps stop p9', 'There is no process p9.');
    await term.enter('/ps');
    await term.answer('Stop one?', '2');
    await term.sees('p1 (node server.cjs) was stopped.');
    assert.match(term.all(), new RegExp(`p1 +node server.cjs +running · http://localhost:${port}`));
    assert.equal(await isListening(port), false);
    await term.say('/clear', 'new conversation');
    await term.say('and now?', 'Noted.');
    assert.match(term.heard(), /p1 \(node server\.cjs\) was stopped/);
    assert.doesNotMatch(term.screen().split('\n').at(-1), /process/);
  });

  test('one that ends by itself is named at once, and its output is kept', needsTmux, async (t) => {
    const { term } = await withServer(t, []);
    writeFileSync(join(term.cwd, 'run/crash'), '');
    await term.sees('p1 (node server.cjs) ended with exit 3.');
    await term.say('/ps p1', 'out of luck');
  });

  test('what the person edits in a later turn is not undone with it', needsTmux, async (t) => {
    let cwd;
    const editMeanwhile = () => {
      writeFileSync(join(cwd, 'mine.txt'), 'mine\n');
      return 'Fixed.';
    };
    const { term } = await withServer(t, [node.fix, editMeanwhile], { files: node.files });
    cwd = term.cwd;
    await term.say('fix sum', '✔ VERIFIED');
    await term.say('/undo', 'Undone');
    assert.deepEqual([term.read('mine.txt'), term.read('sum.js')], ['mine\n', node.files['sum.js']]);
  });

  test('it makes way for tests that need its port, and is back afterwards', needsTmux, async (t) => {
    const portTest = `import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import test from 'node:test';
test('listens', () => new Promise((resolve, reject) => {
  const server = createServer().on('error', reject);
  server.listen(Number(readFileSync('run/port', 'utf8')), '127.0.0.1', () => server.close(resolve));
}));`;
    const files = { ...node.files, 'port.test.js': portTest };
    const { term, port } = await withServer(t, [node.fix, 'Fixed.'], { files });
    await term.say('fix sum', '✔ VERIFIED');
    assert.match(term.all(), /holds a port that the tests need/);
    assert.equal(await isListening(port), true);
  });
});
