/** The entry point: the library's two functions, and the command line when this file is the program that Node started. */
import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Outcome } from '../lib/core-outcome.ts';
import type { LibraryOptions } from '../lib/run-library.ts';
import type { Recheck } from '../lib/run-public.ts';

/** Does a task, and gives the object that `acuvo --json` prints. */
export async function run(options: LibraryOptions): Promise<Outcome> {
  const library = await import('../lib/run-library.ts');
  return library.run(options, process.env);
}

/** Judges a change or checks a past run again, and gives the object that `acuvo verify --json` prints. */
export async function verify(options: LibraryOptions = {}): Promise<Outcome | Recheck> {
  const library = await import('../lib/run-library.ts');
  return library.verify(options, process.env);
}

/** Links are followed on both sides, since a command on PATH is usually one. */
function isProgram(): boolean {
  try {
    return realpathSync(process.argv[1] ?? '') === realpathSync(fileURLToPath(import.meta.url));
  } catch {
    // The first argument is no file, as under `node -e`.
    return false;
  }
}

if (isProgram()) void import('../lib/cli-main.ts').then(({ main }) => main(process.argv.slice(2), process.env));
