/** Private temporary folders. Whatever is still there at exit is removed then. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from './core-result.ts';

let open: Set<string> | undefined;

export function removeTemp(folder: string): void {
  attempt(() => rmSync(folder, { recursive: true, force: true }));
  open?.delete(folder);
}

/** A real path, with no link in it. */
export function makeTemp(purpose: string): string {
  if (!open) process.on('exit', () => open?.forEach(removeTemp));
  open ??= new Set();
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), `acuvo-${purpose}-`)));
  open.add(folder);
  return folder;
}
