/** A folder in the project that a check's steps share. Git does not see it, and it goes when the last run that uses it ends. */
import { lstatSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from './core-result.ts';
import { atExit } from './sys-exit.ts';
import { namesIn } from './sys-file.ts';
import type { Scope } from './sys-scope.ts';

/** Starts the name of the entry by which a run says that it is using the folder. */
const CLAIM = 'in-use-';

const claimedFolders = (): Set<string> => new Set();
/** A link could lead anywhere. */
const isRealFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

function release(folder: string, claim: string): void {
  if (!isRealFolder(folder)) return;
  rmSync(claim, { recursive: true, force: true });
  const isInUse = namesIn(folder).some((name) => name.startsWith(CLAIM));
  if (!isInUse) rmSync(folder, { recursive: true, force: true });
}

/** Where it cannot be made, the command that needs it will say so. */
export function claimWorkFolder(folder: string, scope: Scope): void {
  attempt(() => mkdirSync(folder));
  if (!isRealFolder(folder)) return;
  attempt(() => writeFileSync(join(folder, '.gitignore'), '*\n', { flag: 'wx' }));
  const claimed = scope.once(claimedFolders);
  if (claimed.has(folder)) return;
  claimed.add(folder);
  attempt(() => {
    const claim = mkdtempSync(join(folder, CLAIM));
    const cancelAtExit = atExit(() => release(folder, claim));
    scope.defer(() => {
      cancelAtExit();
      release(folder, claim);
    });
  });
}
