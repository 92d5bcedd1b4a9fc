/** What is at a path, as one string that can be stored and compared. */

import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { MAX_FILE_BYTES } from './core-file-version.ts';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { hashBytes } from './git-hash.ts';
import { readBytes } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';

/** `absent`, `file MODE HASH`, `folder MODE`, `link TARGET`, or `unsaved STAMP` for what cannot be copied. */
export type State = string;
export type Step = [path: string, before: State, after: State];
/** A state and the stamp under which it was seen. `ctime` is negative where the stamp cannot be trusted to change. */
export type Entry = [state: State, size: number, mtime: number, ctime: number, inode: number];

export const ABSENT = 'absent';
export const NEW_FOLDER = 'folder 755';
/** What Node puts in a name for bytes that are not UTF-8. Such a name cannot be used again. */
export const NOT_UTF8 = '\ufffd';
export const UNREADABLE: Entry = ['unsaved unreadable', 0, 0, 0, 0];
export const NOTHING: Entry = [ABSENT, 0, 0, 0, 0];

export const isState = (value: unknown): value is State =>
  typeof value === 'string' &&
  /^(?:absent|file [0-7]{1,4} [0-9a-f]{40}|folder [0-7]{1,4}|(?:link|unsaved) .+)$/s.test(value);
export const kindOf = (state: State): string => state.split(' ', 1)[0] as string;
export const isFolder = (state: State): boolean => state.startsWith('folder');
export const modeOf = (state: State): number => Number.parseInt(state.split(' ')[1] ?? '', 8);
export const hashOf = (state: State): string | undefined => (state.startsWith('file') ? state.slice(-40) : undefined);
export const targetOf = (state: State): string => state.slice('link '.length);
export const fileState = (mode: number, hash: string): State => `file ${(mode & 0o7777).toString(8)} ${hash}`;

function stateOf(absolute: string, stats: Stats): State {
  if (stats.isDirectory()) return `folder ${(stats.mode & 0o7777).toString(8)}`;
  const target = stats.isSymbolicLink() ? readlinkSync(absolute) : '';
  if (target && !target.includes(NOT_UTF8)) return `link ${target}`;
  const bytes = stats.isFile() ? readBytes(absolute, MAX_FILE_BYTES) : undefined;
  return bytes?.ok ? fileState(stats.mode, hashBytes(bytes.value)) : `unsaved ${stats.size}:${stats.mtimeMs}`;
}

const IF_THERE = { throwIfNoEntry: false };

/** Reads the path only if its stamp differs from `known`. The caller vouches that no link lies on the way. */
export function look(absolute: string, known?: Entry): Entry {
  try {
    const stats = lstatSync(absolute, IF_THERE);
    if (!stats) return NOTHING;
    const { size, mtimeMs, ctimeMs, ino } = stats;
    if (known && known[3] === ctimeMs && known[2] === mtimeMs && known[1] === size && known[4] === ino) return known;
    // A second write within one tick of the file system's clock would leave the stamp as it is.
    const racy = Date.now() - ctimeMs < (ctimeMs % 10 === 0 ? 2500 : 25);
    return [stateOf(absolute, stats), size, mtimeMs, racy ? -ctimeMs : ctimeMs, ino];
  } catch (error) {
    return errorCode(error) === 'ENOTDIR' ? NOTHING : (known ?? UNREADABLE);
  }
}

/** Adds a path and its folders to `seen`. What lies beyond a link or a file is absent. */
export function lookInto(seen: Map<string, Entry>, root: string, path: string, known?: Map<string, Entry>): State {
  let state = NEW_FOLDER;
  for (const each of [...parentsOf(path), path]) {
    const entry: Entry = seen.get(each) ?? (isFolder(state) ? look(`${root}/${each}`, known?.get(each)) : NOTHING);
    seen.set(each, entry);
    state = entry[0];
  }
  return state;
}

/** Gives each path's state as it was when first asked for. */
export function stateReader(root: string): (path: string) => State {
  const seen = new Map<string, Entry>();
  return (path) => lookInto(seen, root, path);
}

/** A folder is not a change of its own to anyone but a rewind. */
export const asFile = (state: State): State => (isFolder(state) ? ABSENT : state);

/** Each file or link whose state differs, as it was first. */
export function versionsOf(
  net: Iterable<[string, [first: State, last: State]]>,
  blob: (hash: string) => Buffer | undefined,
): FileVersions {
  const versions = new Map<string, FileVersion>();
  for (const [path, [first, last]] of net) {
    if (asFile(first) === asFile(last)) continue;
    const read = (): Result<Buffer> => {
      const bytes = blob(hashOf(first) ?? '');
      return bytes ? ok(bytes) : fail('missing', `The earlier contents of \`${path}\` were not saved.`);
    };
    if (asFile(first) === ABSENT) versions.set(path, null);
    else if (kindOf(first) === 'link') versions.set(path, { kind: 'link', target: targetOf(first) });
    else versions.set(path, { kind: 'file', mode: hashOf(first) ? modeOf(first) : 0o644, read });
  }
  return versions;
}
