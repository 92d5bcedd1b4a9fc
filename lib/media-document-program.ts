/** Runs poppler and tesseract. */
import { tmpdir } from 'node:os';
import { oneLine } from './core-text.ts';
import type { MediaContext } from './media-context.ts';
import { damaged, encrypted, Unreadable } from './media-document-types.ts';
import { systemVariables } from './sys-platform.ts';
import { startProcess } from './sys-process.ts';
import { findProgram } from './sys-which.ts';

const MAX_OUTPUT = 50_000_000;
const PROGRAM_MS = 180_000;

export function canRun({ noCommands, env }: MediaContext, name: string): boolean {
  return !noCommands && findProgram(name, env) !== undefined;
}

/** Gives its standard output, or throws. */
export async function runProgram({ env, signal }: MediaContext, name: string, ...args: string[]): Promise<Buffer> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let size = 0;
  const child = startProcess({
    argv: [findProgram(name, env) ?? name, ...args],
    cwd: tmpdir(),
    env: {
      ...systemVariables(env),
      PATH: env.PATH,
      HOME: env.HOME,
      TESSDATA_PREFIX: env.TESSDATA_PREFIX,
      OMP_THREAD_LIMIT: '1',
    },
    signal,
    timeoutMs: PROGRAM_MS,
    onOutput(chunk, stream) {
      size += chunk.length;
      if (size > MAX_OUTPUT) void child.stop();
      else chunks[stream].push(chunk);
    },
  });
  const { ended, exitCode, error } = await child.done;
  if (exitCode === 0 && size <= MAX_OUTPUT) return Buffer.concat(chunks.stdout);
  const complaint = oneLine(error ?? Buffer.concat(chunks.stderr).toString(), 200);
  if (/incorrect password/i.test(complaint)) throw encrypted();
  if (ended === 'exited' && name === 'pdftotext') throw damaged(`${name} says "${complaint}"`);
  throw new Unreadable('program', `could not be read: ${name} failed (${complaint || ended}).`);
}
