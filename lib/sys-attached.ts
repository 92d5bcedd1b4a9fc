/** Runs the user's own program, such as their editor, with the terminal handed over to it. */
import { spawn } from 'node:child_process';
import type { Env } from './core-env.ts';
import { invocationOf } from './sys-platform-start.ts';
import { DISK } from './sys-which.ts';

/** Its exit code, or the signal that ended it. */
export function runAttached(command: readonly string[], env: Env): Promise<number | string> {
  return new Promise((resolve, reject) => {
    const { argv, verbatim = false } = invocationOf({ argv: command, cwd: '.', env }, DISK);
    const [program = '', ...args] = argv;
    spawn(program, args, { env, stdio: 'inherit', windowsVerbatimArguments: verbatim })
      .on('error', reject)
      .on('exit', (code, signal) => resolve(code ?? String(signal)));
  });
}
