/** Runs the user's own program, such as their editor, with the terminal handed over to it. */
import { spawn } from 'node:child_process';
import type { Env } from './core-env.ts';

/** Its exit code, or the signal that ended it. */
export function runAttached([program = '', ...args]: readonly string[], env: Env): Promise<number | string> {
  return new Promise((resolve, reject) => {
    spawn(program, args, { env, stdio: 'inherit' })
      .on('error', reject)
      .on('exit', (code, signal) => resolve(code ?? String(signal)));
  });
}
