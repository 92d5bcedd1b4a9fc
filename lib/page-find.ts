/** Finds the browser that is already on this machine, without starting it. */
import { isAbsolute } from 'node:path';
import type { Env } from './core-env.ts';
import { browserCandidates } from './sys-platform-programs.ts';
import { findProgram, isExecutable } from './sys-which.ts';

export function findBrowser(env: Env): string | undefined {
  for (const name of browserCandidates(env)) {
    const found = isAbsolute(name) ? isExecutable(name) && name : findProgram(name, env);
    if (found) return found;
  }
  return undefined;
}

export function noBrowser({ ACUVO_BROWSER: named }: Env): string {
  return named
    ? `ACUVO_BROWSER names \`${named}\`, which is not a program. Correct or unset it.`
    : 'No browser was found. Install Chrome, Chromium or Edge, or name one in ACUVO_BROWSER.';
}
