/** Reads the input a line at a time, leaving the editing to the terminal itself. */
import { type Device, Timer } from './term-device.ts';

/** Lines that come closer together than this were pasted. */
const PASTE_GAP_MS = 30;
const CTRL_C = '\x03';

export interface LineReader {
  /** Turns the echo off, for a secret. Keys then come raw, so Ctrl-C and Backspace are handled here. */
  hideTyping(): void;
  showTyping(): void;
  close(): void;
}

interface LineListener {
  text(text: string): void;
  interrupt(): void;
  /** The input has ended or failed. */
  end(): void;
}

function applyBackspaces(line: string): string {
  const kept: string[] = [];
  for (const char of line) {
    if (char === '\x7f' || char === '\b') kept.pop();
    else kept.push(char);
  }
  return kept.join('');
}

/** A paste, or a line that ends in a backslash, is held until a line is entered by hand. */
export function openLines({ input, clock }: Device, on: LineListener): LineReader {
  const gapTimer = new Timer(clock);
  let unfinishedLine = '';
  /** The lines since the last gap in the input. */
  let burst: string[] = [];
  /** The lines of the message so far. */
  let message: string[] = [];

  function endBurst(): void {
    const lines = burst;
    burst = [];
    const [first] = lines;
    if (first === undefined) return;
    if (lines.length > 1) {
      message = message.concat(lines);
    } else if (first.endsWith('\\')) {
      message.push(first.slice(0, -1));
    } else {
      const text = [...message, first].join('\n').trimEnd();
      message = [];
      on.text(text);
    }
  }

  function onData(chunk: string): void {
    if (input.isRaw && chunk.includes(CTRL_C)) {
      interrupt();
      return;
    }
    const lines = (unfinishedLine + chunk).split(input.isRaw ? /\r\n?|\n/ : /\r?\n/);
    unfinishedLine = lines.pop() ?? '';
    for (const line of lines) {
      burst.push(input.isRaw ? applyBackspaces(line) : line);
      // Nothing is pasted into a pipe: each of its lines stands alone.
      if (!input.isTTY) endBurst();
    }
    gapTimer.start(PASTE_GAP_MS, endBurst);
  }

  function interrupt(): void {
    unfinishedLine = '';
    burst = [];
    message = [];
    on.interrupt();
  }

  function onEnd(): void {
    if (unfinishedLine && !input.isTTY) burst.push(unfinishedLine);
    endBurst();
    on.end();
  }

  function showTyping(): void {
    if (input.isTTY) input.setRawMode(false);
  }

  input.setEncoding('utf8').on('data', onData).on('end', onEnd).on('error', onEnd).resume();
  process.on('SIGINT', interrupt);
  return {
    hideTyping() {
      if (input.isTTY) input.setRawMode(true);
    },
    showTyping,
    close() {
      gapTimer.stop();
      showTyping();
      input.off('data', onData).off('end', onEnd).pause();
      process.off('SIGINT', interrupt);
    },
  };
}
