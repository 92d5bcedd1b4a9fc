/** What root creates in somebody else's folder goes to that person, so that one run as root cannot lock them out. */

import { lchownSync, lstatSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from './core-result.ts';
import { withoutNamespace } from './sys-platform-paths.ts';

const ROOT = 0;

/** Does nothing for any user but root, or where the file system has no owners. */
export function giveToFolderOwner(path: string): void {
  if (process.getuid?.() !== ROOT) return;
  attempt(() => {
    const { uid, gid } = statSync(dirname(path));
    if (uid !== ROOT && lstatSync(path).uid === ROOT) lchownSync(path, uid, gid);
  });
}

/** Creates a folder and those above it, and gives the new ones, outermost first. Throws what the system throws. */
export function makeFolders(path: string, mode?: number): string[] {
  const absolute = resolve(path);
  const outermost = mkdirSync(absolute, { recursive: true, mode });
  if (outermost === undefined) return [];
  const made: string[] = [];
  for (let at = absolute; at.length >= withoutNamespace(outermost).length; at = dirname(at)) made.unshift(at);
  for (const folder of made) giveToFolderOwner(folder);
  return made;
}

/** As `giveToFolderOwner`, for all that is in a folder where another program has been at work. */
export function giveContentsToOwner(folder: string): void {
  if (process.getuid?.() !== ROOT) return;
  attempt(() => {
    if (statSync(folder).uid === ROOT) return;
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      giveToFolderOwner(path);
      if (entry.isDirectory()) giveContentsToOwner(path);
    }
  });
}
