/** Works out the operations that bring a scratch copy's files into the live tree, or why they cannot be brought. */

import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Scratch } from './checkpoint-scratch.ts';
import { DEFAULT_FILE_MODE, kindOf, stateReader } from './checkpoint-state.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import { diskWorkspace, type FileOp } from './workspace-files.ts';
import type { Paths, Place } from './workspace-path.ts';

const disk = diskWorkspace();

function holds(place: Place, version: FileVersion): boolean {
  const state = disk.state(place);
  if (!state || !version || state.kind !== version.kind) return !state && !version;
  if (version.kind === 'link') return readlinkSync(place.absolute) === version.target;
  const now = disk.read(place);
  const then = version.read();
  return state.mode === version.mode && now.ok && then.ok && now.value.equals(then.value);
}

/** `kind` is what the copy has at the path. */
function opsFor(scratch: Scratch, place: Place, kind: string): Result<FileOp[]> {
  const live = disk.state(place)?.kind;
  const refuse = (why: string) => fail('unsupported', `\`${place.path}\` ${why}.`);
  if (kind === 'absent') return ok(live ? [{ action: 'delete', place }] : []);
  if (kind === 'link') return refuse('would become a link, and only files can be written');
  if (kind === 'folder' || (live && live !== 'file'))
    return refuse('would change its kind, between file, folder and link');
  const copy = { path: place.path, absolute: join(scratch.root, place.path) };
  const bytes = disk.read(copy);
  const mode = disk.state(copy)?.mode ?? DEFAULT_FILE_MODE;
  if (!bytes.ok) return refuse(bytes.message);
  const same = holds(place, { kind: 'file', mode, read: () => bytes });
  return ok(same ? [] : [{ action: 'write', place, bytes: bytes.value, mode }]);
}

/**
 * `originals` are the files that changed in the copy, as they were when it was made. `replaced` are those that it was made
 * without, each with the stamp that the live file must still have.
 */
export function adopt(
  scratch: Scratch,
  live: Paths,
  originals: FileVersions,
  replaced: ReadonlyMap<string, string | undefined>,
): Result<FileOp[]> {
  const stateInCopy = stateReader(scratch.root);
  const ops: FileOp[] = [];
  const moved: string[] = [];
  for (const path of new Set([...originals.keys(), ...replaced.keys()])) {
    const resolved = live.resolve(path, 'write', { keepLink: true });
    if (!resolved.ok) return resolved;
    const place = resolved.value;
    if (place.path !== path) return fail('unsupported', `\`${path}\` lies beyond a link.`);
    const own = opsFor(scratch, place, kindOf(stateInCopy(path)));
    if (!own.ok) return own;
    const untouched = replaced.has(path)
      ? disk.state(place)?.stamp === replaced.get(path)
      : holds(place, originals.get(path) ?? null);
    if (own.value.length > 0 && !untouched) moved.push(path);
    ops.push(...own.value);
  }
  return moved.length > 0 ? fail('stale', `${listed(moved, 10)} changed here in the meantime.`) : ok(ops);
}
