/** Finds a program without starting anything. */
import { accessSync, constants, statSync } from 'node:fs';
import type { Env } from './core-env.ts';
import { textOf } from './sys-file.ts';
import { posixShell, programCandidates, startableFiles } from './sys-platform-programs.ts';
import type { Disk } from './sys-platform-start.ts';

export function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const DISK: Disk = { isProgram: isExecutable, textOf };

export function findProgram(name: string, env: Env): string | undefined {
  return programCandidates(name, env).find(isExecutable);
}

/** The file that starts for this path, which on Windows may have an ending that the path leaves out. */
export function programAt(path: string, env: Env): string | undefined {
  return startableFiles(path, env).find(isExecutable);
}

/** `undefined` only on Windows, where there may be none. */
export function findShell(name: 'sh' | 'bash', env: Env): string | undefined {
  return posixShell(name, env, isExecutable);
}
