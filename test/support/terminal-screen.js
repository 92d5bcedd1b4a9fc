/** An emulated screen: takes what a program writes to its terminal, and tells what a person would see. */

const SHOW_CURSOR_MODE = 25;

export const matches = (text, wanted) => (typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text));

/** Gives the emulator, to write to, and `view`, to read it by. */
export async function openEmulator({ columns, rows, ...options }) {
  const { default: xterm } = await import('@xterm/headless');
  const emulator = new xterm.Terminal({
    cols: columns,
    rows,
    scrollback: 50_000,
    allowProposedApi: true,
    logLevel: 'off',
    ...options,
  });
  let rang = false;
  let cursorVisible = true;
  emulator.onBell(() => {
    rang = true;
  });
  for (const final of ['h', 'l']) {
    emulator.parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
      if (modes.includes(SHOW_CURSOR_MODE)) cursorVisible = final === 'h';
      // The emulator still has to act on the sequence.
      return false;
    });
  }
  const buffer = () => emulator.buffer.active;

  function textOfRows(from, to, { joined = false } = {}) {
    let text = '';
    for (let y = from; y < to; y++) {
      const line = buffer().getLine(y);
      if (y > from && !(joined && line.isWrapped)) text += '\n';
      text += line.translateToString(true);
    }
    return text.replace(/ +$/gm, '').trimEnd();
  }

  const view = {
    screen: () => textOfRows(buffer().baseY, buffer().length),
    /** Scrollback and screen. `joined` undoes the terminal's own wrapping. */
    all: (how) => textOfRows(0, buffer().length, how),
    /** The screen as far as the end of the cursor's row. */
    downToCursor: () => textOfRows(buffer().baseY, buffer().baseY + buffer().cursorY + 1),
    /** Counted from 0. */
    cursor: () => ({ x: buffer().cursorX, y: buffer().cursorY, visible: cursorVisible }),
    rang: () => rang,
  };
  return { emulator, view };
}
