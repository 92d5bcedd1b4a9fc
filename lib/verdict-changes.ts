/** The paths that a run has changed, with their contents before and after. */
import { lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from './core-event.ts';
import { type FileVersion, type FileVersions, savedBytes } from './core-file-version.ts';
import { align } from './edit-align.ts';
import { decodeText } from './edit-text.ts';
import { readBytes } from './sys-file.ts';
import { MAX_EDIT_BYTES } from './workspace-files.ts';

export interface ChangedPath {
  path: string;
  /** `null` where the path is absent. A link reads as its target, and what cannot be read as empty. */
  before: Buffer | null;
  after: Buffer | null;
  original: FileVersion;
}

const EMPTY = Buffer.alloc(0);

/** Empty where the path is absent. */
export const textIn = (bytes: Buffer | null): string => decodeText(bytes ?? EMPTY);

/** The numbers, from 1, of the lines of `after` that are new or changed. Indentation alone is no change. */
export function changedLines(before: string, after: string): Set<number> {
  const linesOf = (text: string): string[] => text.split('\n').map((line) => line.trim());
  const lines = new Set<number>();
  for (const { newFrom, newTo } of align(linesOf(before), linesOf(after)))
    for (let index = newFrom; index < newTo; index++) lines.add(index + 1);
  return lines;
}

export function kindOfChange({ before, after }: ChangedPath): Change['kind'] {
  if (!before) return 'created';
  return after ? 'modified' : 'deleted';
}

export function originalsOf(changed: readonly ChangedPath[]): Map<string, FileVersion> {
  return new Map(changed.map(({ path, original }) => [path, original]));
}

function contentsNow(absolute: string): Buffer | null {
  const bytes = readBytes(absolute, MAX_EDIT_BYTES);
  if (!bytes.ok && (bytes.kind === 'missing' || bytes.kind === 'folder')) return null;
  if (!bytes.ok && bytes.kind === 'io') return EMPTY;
  if (lstatSync(absolute).isSymbolicLink()) return Buffer.from(readlinkSync(absolute));
  return bytes.ok ? bytes.value : EMPTY;
}

/** `undefined` if they were not saved. */
function contentsOf(version: FileVersion): Buffer | null | undefined {
  if (!version) return null;
  return version.kind === 'link' ? Buffer.from(version.target) : savedBytes(version);
}

/** The paths whose contents differ from their originals. */
export function changedPaths(root: string, originals: FileVersions): ChangedPath[] {
  const changed: ChangedPath[] = [];
  for (const [path, original] of originals) {
    const before = contentsOf(original);
    const after = contentsNow(join(root, path));
    const isSame = before && after ? before.equals(after) : before === after;
    if (!isSame) changed.push({ path, before: before === undefined ? EMPTY : before, after, original });
  }
  return changed;
}
