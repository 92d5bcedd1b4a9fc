/** Finds a program on PATH without starting anything. */
import { accessSync, constants, statSync } from 'node:fs';
import type { Env } from './core-env.ts';
import { programCandidates } from './sys-platform.ts';

export function isExecutable(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findProgram(name: string, env: Env): string | undefined {
  return programCandidates(name, env, process.platform).find(isExecutable);
}
