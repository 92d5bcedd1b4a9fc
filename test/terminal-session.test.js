import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { folder } from './support/folder.js';
import { echoSession } from './support/terminal-echo.js';
import { fakeTerminal } from './support/terminal-fake.js';

/** What the product promises, in milliseconds. */
const TYPING_PAUSE = 800;
const READING_TIME = 400;
/** Time enough for a repaint. */
const FRAME = 20;

async function open(t, { historyFile = join(folder(), 'state/history.jsonl'), env = {} } = {}) {
  const term = await fakeTerminal();
  const echo = echoSession({ env, historyFile, device: term.device });
  async function close() {
    echo.close();
    await echo.ended;
  }
  async function proceed() {
    echo.proceed();
    await term.wait(FRAME);
  }
  t.after(close);
  await term.wait(FRAME);
  term.shows('›');
  return { ...term, historyFile, close, proceed };
}

const session = (name, body, options) => test(name, async (t) => body(await open(t, options), t));
const count = (text, part) => text.split(part).length - 1;

async function send(term, wanted) {
  await term.keys('Enter');
  return term.shows(`got ${JSON.stringify(wanted)}`);
}

session('wide characters are edited whole, with the real cursor at the insertion point', async (term) => {
  await term.type('東京xy');
  term.shows('東京xy');
  await term.keys('Left', 'Left', '駅');
  term.shows('› 東京駅xy');
  assert.deepEqual(term.cursor(), { x: 8, y: 1, visible: true });
  await term.keys('End', '👨‍👩‍👧', 'BSpace');
  await send(term, '東京駅xy');
});

session('Backspace takes one combining mark, and the whole of an emoji', async (term) => {
  await term.keys('ที่', 'BSpace', 'น้ำ', 'BSpace', 'कि', 'BSpace', 'e\u0301', 'BSpace');
  await term.keys('❤️', 'BSpace', '1️⃣', 'BSpace', '👍🏽', 'BSpace', '🇹🇭', 'BSpace');
  await send(term, 'ทีน้कe');
});

for (const bracketed of [true, false]) {
  session(`three lines pasted ${bracketed ? 'with' : 'without'} markers are one unsent message`, async (term) => {
    await term.paste('one\ntwo\nthree\n', { bracketed });
    term.shows('› one\n  two\n  three');
    await term.wait(5000);
    assert.doesNotMatch(term.all(), /got/);
    await term.keys('BSpace', '!');
    await send(term, 'one\ntwo\nthree!');
  });
}

session('an Enter within 15 ms of a burst of text is pasted, and a later one sends', async (term) => {
  await term.type('one', { waitMs: 15 });
  await term.keys('Enter');
  assert.doesNotMatch(term.all(), /got/);
  await term.type('two', { waitMs: 16 });
  await send(term, 'one\ntwo');
});

session('a paste of 20,000 lines arrives whole and stays out of scrollback', async (term) => {
  const text = Array.from({ length: 20_000 }, (_, index) => `row ${index}`).join('\n');
  await term.paste(text);
  assert.ok(count(term.shows('row 19999'), '\n') < 24);
  assert.match(await send(term, text.length), /… 19,?980 more lines/);
});

session('Shift-Enter in either encoding, Ctrl-J and a backslash add a line', async (term) => {
  await term.keys('a\x1b[13;2u', 'b\x1b[27;2;13~', 'c\n', 'd\\', '\r', 'e');
  await send(term, 'a\nb\nc\nd\ne');
});

session('history is private, outlasts the session, and is searched with Ctrl-R', async (first, t) => {
  for (const text of ['fix the parser', 'add a test']) {
    await first.enter(text);
    first.shows(`got "${text}"`);
  }
  const { historyFile } = first;
  assert.equal(readFileSync(historyFile, 'utf8'), '{"v":1,"text":"fix the parser"}\n{"v":1,"text":"add a test"}\n');
  assert.equal(statSync(historyFile).mode & 0o777, 0o600);
  await first.close();

  const term = await open(t, { historyFile });
  await term.keys('x', 'Up');
  term.shows('› add a test');
  await term.keys('Down');
  term.shows('› x');
  await term.keys('C-r', 'P', 'a', 'r');
  term.shows('› fix the parser\n  search: Par');
  await term.keys('Enter');
  term.shows(/parser\n {2}a-model/);
  await send(term, 'fix the parser');
});

session('Tab completes commands and paths', async (term) => {
  await term.type('/co');
  term.shows(/\/compact +a hint\n +\/commit/);
  await term.keys('Down', 'Down');
  await send(term, '/commit');
  await term.keys('see @s', 'Tab');
  term.shows(/› see @src\/pa\n +@src\/parser.js/);
  await term.keys('i', 'Tab');
  term.shows('› see @src/paint.js');
  await send(term, 'see @src/paint.js');
});

session('text typed during a turn steers it, and Esc or Ctrl-C ends only the turn', async (term) => {
  for (const [index, key] of ['Escape', 'C-c'].entries()) {
    await term.enter('work');
    term.shows(/working… +\d+ s · Esc to interrupt/);
    await term.enter(`use tabs ${index}`);
    term.shows(new RegExp(`steer "use tabs ${index}"[^]*queued: use tabs ${index}`));
    await term.keys(key);
    assert.equal(count(term.all(), 'turn "interrupted"'), index + 1);
    assert.doesNotMatch(term.all(), /queued/);
  }
  assert.equal(term.rang(), false);
});

session('Esc waits 50 ms for the rest of a sequence before it counts as a key', async (term) => {
  await term.enter('work');
  await term.type('\x1b', { waitMs: 49 });
  await term.type('[D');
  assert.doesNotMatch(term.all(), /interrupted|\[D/);
  await term.type('\x1b', { waitMs: 50 + FRAME });
  term.shows('turn "interrupted"');
});

session('the spinner turns and counts, and a long turn rings when it ends', async (term) => {
  await term.enter('work');
  term.shows('⠙ working…  0 s');
  await term.wait(100);
  term.shows('⠹ working…  0 s');
  await term.wait(11_000);
  term.shows(/working… +11 s/);
  assert.equal(term.rang(), false);
  await term.proceed();
  assert.ok(term.rang());
  term.shows('turn "done"');
});

session('a question rings, takes neither a paste nor the rest of a message, and the session goes on', async (term) => {
  await term.enter('approve');
  term.shows('working…');
  await term.type('see line ');
  term.shows('› see line');
  await term.proceed();
  term.shows('Run it?');
  await term.paste('1\n');
  term.shows('Waiting for you to stop typing');
  await term.type('1', { waitMs: TYPING_PAUSE - 1 });
  term.shows('Waiting for you to stop typing');
  await term.wait(FRAME);
  term.shows('Enter to choose');
  assert.doesNotMatch(term.all(), /turn/);
  assert.ok(term.rang());
  await term.keys('2');
  term.shows(/Run it\?\n {2}No\n\nturn 1/);
  await send(term, 'see line 1\n1');
});

session('Enter that is held down as a question comes up does not answer it at once', async (term) => {
  await term.enter('approve');
  term.shows('working…');
  const { clock } = term.device;
  const askedAt = clock.now();
  await term.proceed();
  while (clock.now() + 30 < askedAt + READING_TIME) await term.type('\r', { waitMs: 30 });
  assert.doesNotMatch(term.all(), /turn/);
  await term.wait(30);
  await term.keys('Enter');
  term.shows('turn 0');
});

session('a line that follows from an answer takes Enter at once', async (term) => {
  await term.enter('correct');
  await term.proceed();
  await term.wait(READING_TIME);
  term.shows('Enter to choose');
  await term.type('1', { waitMs: FRAME });
  term.shows('Why?');
  await term.keys('Enter');
  term.shows('turn [0,""]');
});

session('a list is searched, Esc backs out, and a secret is neither shown nor kept', async (term) => {
  await term.enter('pick');
  await term.keys('o');
  term.shows(/› o\n❯ oak\n {2}Type/);
  await term.keys('Enter');
  term.shows('picked 2');
  await term.enter('pick');
  await term.keys('Escape');
  term.shows('picked undefined');
  await term.enter('secret');
  term.shows('Key?');
  await term.paste('hunter2\n');
  term.shows('•••••••');
  await term.keys('Enter');
  assert.doesNotMatch(term.shows('length 7'), /hunter/);
  assert.doesNotMatch(readFileSync(term.historyFile, 'utf8'), /hunter/);
});

session('Ctrl-C leaves only when it is pressed twice in a row on an empty message', async (term) => {
  await term.keys('x', 'C-c', 'C-c');
  term.shows('Press Ctrl-C again to leave.');
  await term.keys('Left', 'C-c');
  assert.doesNotMatch(term.all(), /left/);
  await term.keys('C-c');
  term.shows('left');
});

for (const TERM of ['xterm', 'dumb']) {
  test(`closing a terminal with TERM=${TERM} leaves no timer or listener behind`, async (t) => {
    const listeners = () => ['exit', 'SIGINT'].map((name) => process.listenerCount(name));
    const historyFile = join(folder(), 'history.jsonl');
    const before = listeners();
    const term = await open(t, { historyFile, env: { TERM } });
    await term.type('unsent', { waitMs: 0 });
    await term.close();
    assert.deepEqual(listeners(), before);
    assert.equal(term.device.clock.pendingTimers(), 0);
    assert.equal(term.device.input.isRaw, false);
  });
}

test('in plain lines, those that come within 30 ms of each other wait for one entered by hand', async (t) => {
  const term = await open(t, { env: { TERM: 'dumb' } });
  await term.type('one\n', { waitMs: 29 });
  await term.type('two\n');
  assert.doesNotMatch(term.all(), /got/);
  await term.type('three\n', { waitMs: 30 });
  term.shows('got "one\\ntwo\\nthree"');
});
