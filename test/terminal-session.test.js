import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { folder, writeFiles } from './support/folder.js';
import { inTerminal, needsTmux, sessionProgram } from './support/terminal.js';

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
const pause = () => sleep(300);

async function send(term, wanted) {
  await pause();
  term.keys('Enter');
  return term.sees(`got ${JSON.stringify(wanted)}`);
}

session('wide characters are edited whole, with the real cursor at the insertion point', async (term) => {
  term.type('東京xy');
  await term.sees('東京xy');
  term.keys('Left', 'Left', '駅');
  await term.sees('› 東京駅xy');
  assert.deepEqual(term.cursor(), { x: 8, y: 1, visible: true });
  term.keys('End');
  term.type('👨‍👩‍👧e\u0301');
  term.keys('BSpace', 'BSpace');
  await send(term, '東京駅xy');
});

for (const bracketed of [true, false]) {
  session(`three lines pasted ${bracketed ? 'with' : 'without'} markers are one unsent message`, async (term) => {
    term.paste('one\ntwo\nthree\n', { bracketed });
    await term.sees('› one\n  two\n  three');
    await pause();
    assert.doesNotMatch(term.all(), /got/);
    term.keys('BSpace', '!');
    await send(term, 'one\ntwo\nthree!');
  });
}

session('a paste of 20,000 lines arrives whole and stays out of scrollback', async (term) => {
  const text = Array.from({ length: 20_000 }, (_, at) => `row ${at}`).join('\n');
  term.paste(text);
  assert.ok(count(await term.sees('row 19999'), '\n') < 24);
  assert.match(await send(term, text.length), /… 19,?980 more lines/);
});

session('Shift-Enter in either encoding, Ctrl-J and a backslash add a line', async (term) => {
  for (const keys of ['a\x1b[13;2u', 'b\x1b[27;2;13~', 'c\n', 'd\\', '\r', 'e']) {
    term.type(keys);
    await pause();
  }
  await send(term, 'a\nb\nc\nd\ne');
});

session('history is private, outlasts the session, and is searched with Ctrl-R', async (first, t) => {
  for (const text of ['fix the parser', 'add a test']) {
    await first.enter(text);
    await first.sees(`got "${text}"`);
  }
  const file = join(first.cwd, 'state/history.jsonl');
  assert.equal(readFileSync(file, 'utf8'), '{"v":1,"text":"fix the parser"}\n{"v":1,"text":"add a test"}\n');
  assert.equal(statSync(file).mode & 0o777, 0o600);

  const term = await open(t, { cwd: first.cwd });
  term.keys('x', 'Up');
  await term.sees('› add a test');
  term.keys('Down');
  await term.sees('› x');
  term.keys('C-r', 'P', 'a', 'r');
  await term.sees('› fix the parser\n  search: Par');
  await pause();
  term.keys('Enter');
  await term.sees(/parser\n {2}a-model/);
  await send(term, 'fix the parser');
});

session('Tab completes commands and paths', async (term) => {
  term.type('/co');
  await term.sees(/\/compact +a hint\n +\/commit/);
  term.keys('Down', 'Down');
  await send(term, '/commit');
  term.type('see @s');
  await pause();
  term.keys('Tab');
  await term.sees(/› see @src\/pa\n +@src\/parser.js/);
  term.keys('i');
  await pause();
  term.keys('Tab');
  await term.sees('› see @src/paint.js');
  await send(term, 'see @src/paint.js');
});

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
    term.resize(columns, rows);
    await sleep(500);
  }
  await term.sees(/\n {2}a-model · \$0.01$/);
  const all = term.all({ joined: true });
  for (let line = 1; line <= 60; line++) assert.equal(count(all, `line ${line} of the transcript`), 1, all);
  assert.deepEqual([count(all, 'an unsent'), count(all, 'a-model')], [1, 1], all);
});

session('Ctrl-L empties the window and keeps scrollback', async (term) => {
  await term.enter('lines 5');
  await term.sees('line 5 of');
  term.keys('C-l');
  await term.until(() => !term.screen().includes('line 5 of'));
  assert.deepEqual([count(term.all(), 'line 5 of'), count(term.all(), 'a-model')], [1, 1]);
});

session('text typed during a turn steers it, and Esc or Ctrl-C ends only the turn', async (term) => {
  for (const [at, key] of ['Escape', 'C-c'].entries()) {
    await term.enter('work');
    await term.sees(/working… +\d+ s · Esc to interrupt/);
    await term.enter(`use tabs ${at}`);
    await term.sees(new RegExp(`steer "use tabs ${at}"[^]*queued: use tabs ${at}`));
    term.keys(key);
    await term.until(() => count(term.all(), 'turn "interrupted"') === at + 1 && !term.all().includes('queued'));
  }
  assert.equal(term.rang(), false);
});

session('a long turn rings when it ends', async (term) => {
  await term.enter('work');
  await term.sees(/working… +(1[1-9]|[2-9]\d) s/);
  writeFiles(term.cwd, { go: '' });
  await term.until(term.rang);
  await term.sees('turn "done"');
});

session('a question rings, takes neither a paste nor the rest of a message, and the session goes on', async (term) => {
  await term.enter('approve');
  await term.sees('working…');
  term.type('see line ');
  await term.sees('› see line');
  writeFiles(term.cwd, { go: '' });
  await term.sees('Run it?');
  term.paste('1\n');
  await term.sees('Waiting for you to stop typing');
  term.keys('1');
  await term.sees('Enter to choose');
  assert.doesNotMatch(term.all(), /turn/);
  assert.ok(term.rang());
  await term.answer('2');
  await term.sees(/Run it\?\n {2}No\n\nturn 1/);
  await send(term, 'see line 1\n1');
});

session('Enter that is held down as a question comes up does not answer it at once', async (term) => {
  await term.enter('approve');
  await term.sees('working…');
  const started = performance.now();
  writeFiles(term.cwd, { go: '' });
  await term.until(() => term.keys('Enter') ?? term.all().includes('turn 0'));
  assert.ok(performance.now() - started >= 400);
});

session('a line that follows from an answer takes Enter at once', async (term) => {
  await term.enter('correct');
  writeFiles(term.cwd, { go: '' });
  await term.answer('1');
  await term.sees('Why?');
  await sleep(40);
  term.keys('Enter');
  await term.sees('turn [0,""]');
});

session('a list is searched, Esc backs out, and a secret is neither shown nor kept', async (term) => {
  await term.enter('pick');
  await term.answer('o');
  await term.sees(/› o\n❯ oak\n {2}Type/);
  await pause();
  term.keys('Enter');
  await term.sees('picked 2');
  await term.enter('pick');
  await term.answer('Escape');
  await term.sees('picked undefined');
  await term.enter('secret');
  await term.sees('Key?');
  term.paste('hunter2\n');
  await term.sees('•••••••');
  await term.answer('Enter');
  assert.doesNotMatch(await term.sees('length 7'), /hunter/);
  assert.doesNotMatch(readFileSync(join(term.cwd, 'state/history.jsonl'), 'utf8'), /hunter/);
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

const ENDINGS = {
  'Ctrl-D': [0, (term) => term.keys('C-d')],
  'Ctrl-C twice on an empty message': [0, (term) => term.keys('x', 'C-c', 'C-c', 'C-c')],
  'a crash': [1, (term) => term.enter('crash')],
};
for (const [name, [code, leave]] of Object.entries(ENDINGS)) {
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
  await term.sees('›');
  term.paste('one\ntwo\n');
  await send(term, 'one\ntwo');
  await term.enter('approve');
  await term.sees('got "approve"');
  writeFiles(term.cwd, { go: '' });
  await term.sees('1. Yes\n  2. No\nA number');
  await term.enter('2');
  await term.sees('turn 1');
  await term.enter('work');
  await term.sees('got "work"');
  term.keys('C-c');
  await term.sees('turn "interrupted"');
  await term.enter('secret');
  await term.sees('Key?');
  term.type('hunter2\r');
  assert.doesNotMatch(await term.sees('length 7'), /hunter/);
  term.keys('C-d');
  assert.equal(await term.exited(), 0);
  assert.ok(!readFileSync(join(term.cwd, 'out'), 'utf8').includes('\x1b'));
});
