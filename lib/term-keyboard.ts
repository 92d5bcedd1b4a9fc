/** Takes the keyboard in raw mode, and gives it back: for good, to the shell, or to the user's editor. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { ioFailure, readText } from './sys-file.ts';
import { createDecoder, type Key } from './term-keys.ts';
import type { Live } from './term-live.ts';

/** Paste markers, then both ways of telling Shift-Enter from Enter. */
const MODES_ON = '\x1b[?2004h\x1b[>5u\x1b[>4;2m';
const MODES_OFF = '\x1b[>4m\x1b[<u\x1b[?2004l';

export interface Keyboard {
  /** Whether something else has the terminal. */
  lent(): boolean;
  lend<Value>(use: () => Promise<Value>): Promise<Value>;
  close(): void;
}

export const hasKeyboard = (): boolean => Boolean(process.stdin.isTTY);

export function openKeyboard(live: Live, onKeys: (keys: Key[]) => void, onEnd: () => void): Keyboard {
  const { stdin } = process;
  const decoder = createDecoder();
  let [taken, closed, reads] = [false, false, 0];
  let timer: NodeJS.Timeout | undefined;

  function onData(chunk: string): void {
    const read = ++reads;
    clearTimeout(timer);
    onKeys(decoder.feed(chunk, performance.now()));
    const wait = decoder.patience();
    // After a busy spell timers run before reads, so what has arrived meanwhile gets one more chance.
    const giveUp = (): unknown => setImmediate(() => read === reads && onKeys(decoder.flush()));
    if (wait !== undefined) timer = setTimeout(giveUp, wait);
  }

  function take(wanted: boolean): void {
    if (taken === wanted) return;
    taken = wanted;
    stdin.setRawMode(wanted);
    live.send(wanted ? MODES_ON : MODES_OFF);
    if (wanted) stdin.on('data', onData).resume();
    else stdin.off('data', onData).pause();
  }

  stdin.setEncoding('utf8').on('end', onEnd).on('error', onEnd);
  take(true);
  return {
    lent: () => !taken,
    async lend(use) {
      const ignore = (): void => {};
      live.pause();
      take(false);
      // Ctrl-C is now meant for the borrower, but reaches us too.
      process.on('SIGINT', ignore);
      try {
        return await use();
      } finally {
        if (!closed) {
          take(true);
          await learnSize();
          live.resume();
        }
        process.off('SIGINT', ignore);
      }
    },
    close() {
      closed = true;
      clearTimeout(timer);
      take(false);
      stdin.off('end', onEnd);
    },
  };
}

/** A stopped job is not told of resizes, and Node looks at the size only when it is told. */
function learnSize(): Promise<unknown> {
  if (process.platform === 'win32') return Promise.resolve();
  return new Promise((resolve) => process.once('SIGWINCH', resolve).kill(process.pid, 'SIGWINCH'));
}

/** Stops the whole job, as the terminal would have, and returns once the shell continues it. */
export async function suspend(): Promise<void> {
  if (process.platform !== 'win32') process.kill(0, 'SIGTSTP');
}

/** As with git, the setting is a line for the shell, so it may hold arguments and quotes. */
export async function editOutside(text: string, env: Env): Promise<Result<string>> {
  const editor = env.VISUAL || env.EDITOR;
  if (!editor) return fail('setup', 'Ctrl-G needs an editor: set VISUAL or EDITOR.');
  const { makeTemp, removeTemp } = await import('./sys-temp.ts');
  const { runAttached } = await import('./sys-attached.ts');
  let folder: string | undefined;
  try {
    folder = makeTemp('message');
    const file = join(folder, 'message.md');
    writeFileSync(file, text);
    const code = await runAttached(['/bin/sh', '-c', `${editor} "$1"`, 'sh', file], env);
    if (code !== 0) return fail('editor', `"${editor}" exited with ${code}, so the message is as it was.`);
    const saved = readText(file);
    return saved.ok ? ok(saved.value.replace(/\r\n?/g, '\n').trimEnd()) : fail('io', `The message ${saved.message}.`);
  } catch (error) {
    return fail('io', `The message ${ioFailure('handed to the editor', error).message}.`);
  } finally {
    if (folder) removeTemp(folder);
  }
}
