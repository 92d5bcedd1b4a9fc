/** What only a real terminal shows: its modes, its signals, its own rewrapping, and other programs that share it. */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { folder, writeFiles } from './support/folder.js';
import { inTerminal, needsTmux, sessionProgram, sideBySide } from './support/terminal.js';

const program = await sessionProgram();

async function open(t, options) {
  const term = await inTerminal({ command: [process.execPath, program] }, options);
  t.after(term.close);
  await term.sees('›');
  return term;
}

const session = (name, body, options) => test(name, needsTmux, async (t) => body(await open(t, options), t));
const count = (text, part) => text.split(part).length - 1;
/** Longer than any gap that the product takes for part of a paste. */
const pause = () => sleep(150);

async function send(term, wanted) {
  await pause();
  term.keys('Enter');
  return term.sees(`got ${JSON.stringify(wanted)}`);
}

describe('in tmux', sideBySide, () => {
  session('five resizes after a screenful leave one copy of everything', async (term) => {
    await term.enter('lines 60');
    await term.sees('line 60 of');
    term.type('an unsent message that is long enough to wrap when the window is made narrower');
    await term.sees('narrower');
    for (const [columns, rows] of [
      [50, 24],
      [100, 30],
      [40, 15],
      [120, 24],
      [60, 20],
    ]) {
      await term.resize(columns, rows);
    }
    assert.match(await term.captured(), /\n {2}a-model · \$0.01$/);
    const all = await term.captured({ joined: true });
    for (let line = 1; line <= 60; line++) assert.equal(count(all, `line ${line} of the transcript`), 1, all);
    assert.deepEqual([count(all, 'an unsent'), count(all, 'a-model')], [1, 1], all);
  });

  session('Ctrl-L empties the window and keeps scrollback', async (term) => {
    await term.enter('lines 5');
    await term.sees('line 5 of');
    term.keys('C-l');
    await term.until(() => !term.screen().includes('line 5 of'));
    await term.sees('a-model');
    const all = await term.captured();
    assert.deepEqual([count(all, 'line 5 of'), count(all, 'a-model')], [1, 1]);
  });

  test('Ctrl-G hands the message and the keyboard to the editor, and a failure loses nothing', needsTmux, async (t) => {
    const cwd = folder({ 'ed.sh': 'echo editing; read more; [ "$more" = quit ] && exit 3; echo " $more" >>"$1"' });
    const term = await open(t, { cwd, env: { EDITOR: 'sh ed.sh' } });
    term.keys('a', 'C-g');
    await term.sees('editing');
    term.type('quit\n');
    await term.sees(/› a\n {2}"sh ed.sh" exited with 3/);
    term.keys('C-g');
    await term.until(() => count(term.all(), 'editing') === 2);
    term.type('more\n');
    await term.sees('› a more');
    await send(term, 'a more');
  });

  test('Ctrl-Z gives the shell a normal terminal, and fg brings the message back', needsTmux, async (t) => {
    const term = await inTerminal({ command: ['dash', '-i'] }, { env: { PS1: 'shell> ' } });
    t.after(term.close);
    await term.sees('shell>');
    term.type(`${process.execPath} ${program}\n`);
    await term.sees('a-model');
    term.keys('h', 'i', 'C-z');
    await term.sees(/Stopped.*shell>$/s);
    assert.equal(term.cursor().visible, true);
    term.paste('echo $((6 * 7))\n');
    await term.sees('echo $((6 * 7))\n42');
    term.type('fg\n');
    await term.sees(/› hi\n {2}a-model/);
    assert.equal(count(await send(term, 'hi'), '› hi'), 1);
  });

  const endings = [
    { name: 'Ctrl-D', code: 0, leave: (term) => term.keys('C-d') },
    { name: 'Ctrl-C twice on an empty message', code: 0, leave: (term) => term.keys('x', 'C-c', 'C-c', 'C-c') },
    { name: 'a crash', code: 1, leave: (term) => term.enter('crash') },
  ];
  for (const { name, code, leave } of endings) {
    session(`${name} leaves the terminal as it was found`, async (term) => {
      await leave(term);
      assert.equal(await term.exited(), code);
      assert.ok(term.restored() && term.cursor().visible);
      term.paste('unmarked');
      assert.doesNotMatch(await term.sees('unmarked'), /200~|a-model/);
    });
  }

  test('TERM=dumb gets a whole session with no control code', needsTmux, async (t) => {
    const command = `trap : INT; ${process.execPath} ${program} | (trap '' INT; tee out)`;
    const term = await inTerminal({ command }, { env: { TERM: 'dumb' } });
    t.after(term.close);
    const atPrompt = () => term.sees(/›\s*$/);
    await atPrompt();
    term.paste('one\ntwo\n');
    await send(term, 'one\ntwo');
    await atPrompt();
    await term.enter('approve');
    await term.sees('got "approve"');
    writeFiles(term.cwd, { go: '' });
    await term.sees('1. Yes\n  2. No\nA number');
    await term.enter('2');
    await term.sees('turn 1');
    await atPrompt();
    await term.enter('work');
    await term.sees('got "work"');
    term.keys('C-c');
    await term.sees('turn "interrupted"');
    await atPrompt();
    await term.enter('secret');
    await term.sees('Key?');
    term.type('hunter2\r');
    assert.doesNotMatch(await term.sees('length 7'), /hunter/);
    await atPrompt();
    term.keys('C-d');
    assert.equal(await term.exited(), 0);
    assert.ok(!readFileSync(join(term.cwd, 'out'), 'utf8').includes('\x1b'));
  });
});
