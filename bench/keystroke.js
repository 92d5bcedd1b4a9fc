/** A key's way through a pseudo-terminal and back as a repaint. util-linux's `script` supplies the terminal. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { folder } from '../test/support/folder.js';
import { sessionProgram } from '../test/support/terminal.js';
import { paired } from './measure.js';

const FRAME_END = '\x1b[?2026l';

async function sessionAfter(lines, program) {
  const env = { PATH: process.env.PATH, TERM: 'xterm-256color', NODE: process.execPath, PROGRAM: program };
  const child = spawn('script', ['-qefc', '"$NODE" "$PROGRAM"', '/dev/null'], { cwd: folder(), env });
  let seen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    seen += text;
  });
  /** Sends the keys after a typist's pause, and waits for a whole frame that holds `wanted`. */
  async function press(keys, wanted = '') {
    if (keys) await sleep(30);
    seen = '';
    const started = performance.now();
    child.stdin.write(keys);
    while (!(seen.includes(wanted) && seen.endsWith(FRAME_END)))
      await once(child.stdout, 'data', { signal: AbortSignal.timeout(30_000) });
    return { µs: (performance.now() - started) * 1000, bytes: Buffer.byteLength(seen) };
  }
  await press('', '›');
  await press(`lines ${lines}`, `lines ${lines}`);
  await press('\r', `line ${lines} of`);
  return { press, close: () => child.stdin.end('\x03\x04') };
}

export async function* keystroke() {
  const program = await sessionProgram();
  const long = await sessionAfter(10_000, program);
  const short = await sessionAfter(10, program);
  for (const { what, unit, runs, atMost } of [
    { what: 'Time', unit: 'µs', runs: 101, atMost: 1.25 },
    { what: 'Bytes', unit: 'bytes', runs: 5, atMost: 1 },
  ]) {
    const key = (session) => async () => (await session.press('x'))[unit];
    const measure = `${what} of a keystroke's repaint after 10,000 lines, against after ten`;
    yield { measure, atMost, ...(await paired(key(long), key(short), { runs, unit })) };
  }
  for (const session of [long, short]) session.close();
}
