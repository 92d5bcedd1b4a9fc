/** Reads standard input a line at a time, leaving the editing to the terminal itself. */

/** Lines that come closer together than this were pasted. */
const PASTE_GAP_MS = 30;

export interface Lines {
  /** Turns the echo off for one line. Keys then come raw, so Ctrl-C is handled here. */
  hide(hidden: boolean): void;
  close(): void;
}

/** A paste, or a line that ends in a backslash, is held until a line is entered by hand. */
export function openLines(on: { text(text: string): void; interrupt(): void; end(): void }): Lines {
  const { stdin } = process;
  let [open, fresh, held]: [string, string[], string[]] = ['', [], []];
  let timer: NodeJS.Timeout | undefined;

  function settle(): void {
    const lines = fresh.splice(0);
    if (lines.length === 0) return;
    const goesOn = lines.length > 1 || lines[0]?.endsWith('\\');
    held = held.concat(lines.length > 1 ? lines : lines.map((line) => line.replace(/\\$/, '')));
    if (!goesOn) on.text(held.splice(0).join('\n').trimEnd());
  }

  function onData(chunk: string): void {
    const cancelled = stdin.isRaw && chunk.includes('\x03');
    if (cancelled) interrupt();
    const lines = (cancelled ? '' : open + chunk).split(stdin.isRaw ? /\r\n?|\n/ : /\r?\n/);
    open = lines.pop() ?? '';
    for (const line of lines) {
      fresh.push(stdin.isRaw ? [...line].reduce(rubOut, '') : line);
      if (!stdin.isTTY) settle();
    }
    clearTimeout(timer);
    timer = setTimeout(settle, PASTE_GAP_MS);
  }

  function interrupt(): void {
    [open, fresh, held] = ['', [], []];
    on.interrupt();
  }

  function onEnd(): void {
    if (open && !stdin.isTTY) fresh.push(open);
    settle();
    on.end();
  }

  const hide = (hidden: boolean): void => void (stdin.isTTY && stdin.setRawMode(hidden));
  stdin.setEncoding('utf8').on('data', onData).on('end', onEnd).on('error', onEnd).resume();
  process.on('SIGINT', interrupt);
  return {
    hide,
    close() {
      clearTimeout(timer);
      hide(false);
      stdin.off('data', onData).off('end', onEnd).pause();
      process.off('SIGINT', interrupt);
    },
  };
}

const rubOut = (text: string, char: string): string =>
  char === '\x7f' || char === '\b' ? text.replace(/.$/u, '') : text + char;
