/** A terminal in this process, with a clock that moves only when the test says so. One may be open at a time. */
import assert from 'node:assert/strict';
import { PassThrough, Writable } from 'node:stream';
import { setImmediate as letOthersRun } from 'node:timers/promises';
import { matches, openEmulator } from './terminal-screen.js';

/** Longer than any gap within a paste and than the wait after an Esc, and well short of a pause in typing. */
const KEY_GAP_MS = 150;
const KEYS = {
  Enter: '\r',
  Tab: '\t',
  Escape: '\x1b',
  BSpace: '\x7f',
  Up: '\x1b[A',
  Down: '\x1b[B',
  Left: '\x1b[D',
  End: '\x1b[F',
};

/** Keys have tmux's names, such as `Enter` and `C-r`. Anything else is text. */
function bytesOf(key) {
  if (/^C-[a-z]$/.test(key)) return String.fromCharCode(key.charCodeAt(2) - 96);
  return KEYS[key] ?? key;
}

function fakeClock() {
  const timers = new Set();
  let now = 0;
  function add(timer) {
    timers.add(timer);
    return () => timers.delete(timer);
  }
  return {
    now: () => now,
    after: (ms, run) => add({ at: now + ms, run }),
    every: (ms, run) => add({ at: now + ms, run, period: ms }),
    pendingTimers: () => timers.size,
    /** Runs the timers that fall due, in order, and after each whatever it has set off. */
    async advance(ms) {
      const end = now + ms;
      while (true) {
        await letOthersRun();
        const [next] = [...timers].sort((a, b) => a.at - b.at);
        if (!next || next.at > end) break;
        now = next.at;
        if (next.period) next.at += next.period;
        else timers.delete(next);
        next.run();
      }
      now = end;
    },
  };
}

/** Hand its `device` to the product. */
export async function fakeTerminal({ columns = 80, rows = 24 } = {}) {
  const { emulator, view } = await openEmulator({ columns, rows, convertEol: true });
  const clock = fakeClock();
  const input = Object.assign(new PassThrough(), {
    isTTY: true,
    isRaw: false,
    setRawMode(isRaw) {
      input.isRaw = isRaw;
    },
  });
  function write(bytes, _encoding, done) {
    emulator.write(bytes);
    done();
  }
  const output = Object.assign(new Writable({ write }), { isTTY: true, columns, rows });

  /** Lets time pass, and brings the screen up to date. */
  async function wait(ms) {
    await clock.advance(ms);
    await new Promise((resolve) => emulator.write('', resolve));
  }

  /** Sends the bytes in one read, and then waits. */
  async function type(bytes, { waitMs = KEY_GAP_MS } = {}) {
    input.write(bytes);
    await wait(waitMs);
  }

  async function keys(...names) {
    for (const name of names) await type(bytesOf(name));
  }

  return {
    ...view,
    device: { input, output, clock },
    wait,
    type,
    keys,
    enter: (text) => keys(text, 'Enter'),
    /** As a terminal pastes: line breaks become carriage returns, and markers are sent if the program asked for them. */
    paste(text, { bracketed = true } = {}) {
      const bytes = text.replaceAll('\n', '\r');
      return type(bracketed && emulator.modes.bracketedPasteMode ? `\x1b[200~${bytes}\x1b[201~` : bytes);
    },
    /** Asserts that scrollback or screen matches now, and gives their text. */
    shows(wanted) {
      const text = view.all();
      assert.ok(matches(text, wanted), `${wanted} is not in:\n${text}`);
      return text;
    },
  };
}
