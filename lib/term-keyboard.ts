/** Takes the keyboard in raw mode, and gives it back: for good, to the shell, or to the user's editor. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { ioFailure, readUtf8 } from './sys-file.ts';
import { SYSTEM } from './sys-platform.ts';
import { type Device, Timer } from './term-device.ts';
import { createDecoder, type Key } from './term-keys.ts';
import type { Live } from './term-live.ts';

/** Paste markers, then both ways of telling Shift-Enter from Enter. */
const MODES_ON = '\x1b[?2004h\x1b[>5u\x1b[>4;2m';
const MODES_OFF = '\x1b[>4m\x1b[<u\x1b[?2004l';

export interface Keyboard {
  /** Whether something else has the terminal. */
  isLent(): boolean;
  /** Puts the terminal back in its normal modes while `use` runs. */
  lend<Value>(use: () => Promise<Value>): Promise<Value>;
  close(): void;
}

interface KeyboardListener {
  keys(keys: Key[]): void;
  /** The input has ended or failed. */
  end(): void;
}

export function openKeyboard({ input, clock }: Device, live: Live, on: KeyboardListener): Keyboard {
  const decoder = createDecoder();
  const flushTimer = new Timer(clock);
  let isRaw = false;
  let closed = false;
  let readCount = 0;

  /** After a busy spell timers run before reads, so what has arrived meanwhile gets one more chance. */
  function flushUnlessMoreComes(): void {
    const countBefore = readCount;
    setImmediate(() => {
      if (readCount === countBefore) on.keys(decoder.flush());
    });
  }

  function onData(chunk: string): void {
    readCount++;
    flushTimer.stop();
    on.keys(decoder.feed(chunk, clock.now()));
    const waitMs = decoder.waitMs();
    if (waitMs !== undefined) flushTimer.start(waitMs, flushUnlessMoreComes);
  }

  function take(): void {
    if (isRaw) return;
    isRaw = true;
    input.setRawMode(true);
    live.send(MODES_ON);
    input.on('data', onData).resume();
  }

  function release(): void {
    if (!isRaw) return;
    isRaw = false;
    input.setRawMode(false);
    live.send(MODES_OFF);
    input.off('data', onData).pause();
  }

  input.setEncoding('utf8').on('end', on.end).on('error', on.end);
  take();
  return {
    isLent: () => !isRaw,
    async lend(use) {
      const ignore = (): void => {};
      live.pause();
      release();
      // Ctrl-C is now meant for the borrower, but reaches us too.
      process.on('SIGINT', ignore);
      try {
        return await use();
      } finally {
        if (!closed) {
          take();
          await refreshSize();
          live.resume();
        }
        process.off('SIGINT', ignore);
      }
    },
    close() {
      closed = true;
      flushTimer.stop();
      release();
      input.off('end', on.end);
    },
  };
}

/** A stopped job is not told of resizes, and Node looks at the size only when it is told. */
async function refreshSize(): Promise<void> {
  if (!SYSTEM.hasSignals) return;
  const noticed = new Promise((resolve) => process.once('SIGWINCH', resolve));
  process.kill(process.pid, 'SIGWINCH');
  await noticed;
}

/** Stops the whole job, as the terminal would have, and returns once the shell continues it. */
export async function suspend(): Promise<void> {
  if (SYSTEM.hasSignals) process.kill(0, 'SIGTSTP');
}

/** Has the user's editor change the text. */
export async function editOutside(text: string, env: Env): Promise<Result<string>> {
  const editor = env.VISUAL || env.EDITOR;
  if (!editor) return fail('setup', 'Ctrl-G needs an editor: set VISUAL or EDITOR.');
  const { makeTemp, removeTemp } = await import('./sys-temp.ts');
  const { editorCommand } = await import('./sys-platform-start.ts');
  const { runAttached } = await import('./sys-attached.ts');
  let folder: string | undefined;
  try {
    folder = makeTemp('message');
    const file = join(folder, 'message.md');
    writeFileSync(file, text);
    const code = await runAttached(editorCommand(editor, file, env), env);
    if (code !== 0) return fail('editor', `"${editor}" exited with ${code}, so the message is as it was.`);
    const saved = readUtf8(file);
    if (!saved.ok) return fail('io', `The message ${saved.message}.`);
    return ok(saved.value.replace(/\r\n?/g, '\n').trimEnd());
  } catch (error) {
    return fail('io', `The message ${ioFailure('handed to the editor', error).message}.`);
  } finally {
    if (folder) removeTemp(folder);
  }
}
