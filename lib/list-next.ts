/** The command with which a user goes on from a task's result. */

import { relative } from 'node:path';
import type { Outcome } from './core-outcome.ts';
import { quote } from './core-text.ts';
import type { Delivery } from './list-store.ts';
import { withSlashes } from './sys-platform-paths.ts';

/** From the current folder, if it lies in there. */
export function shownPath(path: string): string {
  const near = relative('', path);
  return quote(near.startsWith('..') ? path : withSlashes(near));
}

export function nextCommand(
  { verdict }: Pick<Outcome, 'verdict'>,
  { branch, patchFile, takenOut }: Partial<Delivery>,
): string | undefined {
  if (branch) return `git ${verdict === 'verified' ? 'merge' : 'show'} ${quote(branch)}`;
  if (patchFile) return `git apply ${shownPath(patchFile)}`;
  return takenOut ? `acuvo rewind ${quote(takenOut)}` : undefined;
}
