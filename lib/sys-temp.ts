/** Private temporary folders. Whatever is still there at exit is removed then. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from './core-result.ts';
import { atExit } from './sys-exit.ts';
import type { Scope } from './sys-scope.ts';

/** For each folder that is still there, what cancels its removal at exit. */
const cancellers = new Map<string, () => void>();

export function removeTemp(folder: string): void {
  attempt(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  cancellers.get(folder)?.();
  cancellers.delete(folder);
}

/** A real path, with no link in it. With a `scope` it goes when that closes; without, call `removeTemp`. */
export function makeTemp(purpose: string, scope?: Scope, parent = tmpdir()): string {
  const folder = realpathSync.native(mkdtempSync(join(parent, `acuvo-${purpose}-${process.pid}-`)));
  const remove = (): void => removeTemp(folder);
  cancellers.set(folder, atExit(remove));
  scope?.defer(remove);
  return folder;
}
