/** What is at a path, as one string that can be stored and compared. */

import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { type FileVersion, type FileVersions, MAX_FILE_BYTES } from './core-file-version.ts';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { hashBytes } from './git-hash.ts';
import { readBytes } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import { isOtherSpelling } from './sys-spelling.ts';

/** `absent`, `file MODE HASH`, `folder MODE`, `link TARGET`, or `unsaved STAMP` for what cannot be copied. */
export type State = string;

/** One change of one root-relative path. */
export interface PathChange {
  path: string;
  before: State;
  after: State;
}

/** What a series of changes did to one path. */
export interface NetChange {
  /** Before the first change. */
  first: State;
  /** After the last one. */
  last: State;
}

/** A state, and what `lstat` said when it was read. While `lstat` says the same, the path need not be read again. */
export interface StampedState {
  state: State;
  size: number;
  mtimeMs: number;
  /** Negated where a later write might leave it as it is, so that it never matches. */
  ctimeMs: number;
  inode: number;
}

/** Gives the contents that have this hash, if they were saved. */
export type BlobReader = (hash: string) => Buffer | undefined;

export const ABSENT = 'absent';
export const NEW_FOLDER = 'folder 755';
export const DEFAULT_FILE_MODE = 0o644;
/** What Node puts in a name for bytes that are not UTF-8. Such a name cannot be used again. */
export const NOT_UTF8 = '\ufffd';

/** With a stamp that no file has, so that the next look reads the path. */
export function unstamped(state: State, size = 0): StampedState {
  return { state, size, mtimeMs: 0, ctimeMs: 0, inode: 0 };
}

export const UNREADABLE = unstamped('unsaved unreadable');
export const NOTHING = unstamped(ABSENT);

const STATE = /^(?:absent|file [0-7]{1,4} [0-9a-f]{40}|folder [0-7]{1,4}|(?:link|unsaved) .+)$/s;

export const isState = (value: unknown): value is State => typeof value === 'string' && STATE.test(value);
export const kindOf = (state: State): string => state.split(' ', 1)[0] as string;
export const isFolder = (state: State): boolean => state.startsWith('folder');
export const modeOf = (state: State): number => Number.parseInt(state.split(' ')[1] ?? '', 8);
export const hashOf = (state: State): string | undefined => (state.startsWith('file') ? state.slice(-40) : undefined);
export const targetOf = (state: State): string => state.slice('link '.length);
export const fileState = (mode: number, hash: string): State => `file ${(mode & 0o7777).toString(8)} ${hash}`;
export const folderState = (mode: number): State => `folder ${(mode & 0o7777).toString(8)}`;
export const linkState = (target: string): State => `link ${target}`;

/** Takes a folder for nothing: only a rewind counts a folder as a change of its own. */
export const asFile = (state: State): State => (isFolder(state) ? ABSENT : state);

function readState(absolute: string, stats: Stats, maxBytes: number): State {
  if (stats.isDirectory()) return folderState(stats.mode);
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(absolute);
    if (target && !target.includes(NOT_UTF8)) return linkState(target);
  }
  if (stats.isFile()) {
    const bytes = readBytes(absolute, maxBytes);
    if (bytes.ok) return fileState(stats.mode, hashBytes(bytes.value));
  }
  return `unsaved ${stats.size}:${stats.mtimeMs}`;
}

/**
 * The `ctimeMs` to keep for what is read after `now`. A second write within one tick of the file system's clock leaves the
 * stamp as it is. Round times mean long ticks.
 */
export function trustedCtime(ctimeMs: number, now = Date.now()): number {
  const tickMs = ctimeMs % 10 === 0 ? 2500 : 25;
  return now - ctimeMs < tickMs ? -ctimeMs : ctimeMs;
}

const IF_THERE = { throwIfNoEntry: false };

/** Reads the path only if its stamp differs from `known`. The caller must know that no link lies on the way. */
export function look(absolute: string, known?: StampedState, maxBytes = MAX_FILE_BYTES): StampedState {
  try {
    const stats = lstatSync(absolute, IF_THERE);
    if (!stats) return NOTHING;
    const { size, mtimeMs, ctimeMs, ino: inode } = stats;
    if (known?.ctimeMs === ctimeMs && known.mtimeMs === mtimeMs && known.size === size && known.inode === inode)
      return known;
    const trustedCtimeMs = trustedCtime(ctimeMs);
    return { state: readState(absolute, stats, maxBytes), size, mtimeMs, ctimeMs: trustedCtimeMs, inode };
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR') return NOTHING;
    return known ?? UNREADABLE;
  }
}

interface StateMap {
  get(path: string): StampedState | undefined;
  set(path: string, entry: StampedState): void;
}

/**
 * Adds a root-relative path and its folders to `seen`, and gives its state. What lies beyond a link or a file is absent.
 * So is `a.txt` where the disk has `A.txt`, which makes a change of case a removal and an addition, as on any disk.
 */
export function lookInto(seen: StateMap, root: string, path: string, known?: Pick<StateMap, 'get'>): State {
  let state = NEW_FOLDER;
  for (const each of [...parentsOf(path), path]) {
    let entry = seen.get(each);
    const absolute = `${root}/${each}`;
    entry ??= isFolder(state) && !isOtherSpelling(absolute) ? look(absolute, known?.get(each)) : NOTHING;
    seen.set(each, entry);
    state = entry.state;
  }
  return state;
}

/** Gives each path's state as it was when first asked for. */
export function stateReader(root: string): (path: string) => State {
  const seen = new Map<string, StampedState>();
  return (path) => lookInto(seen, root, path);
}

function versionOf(path: string, state: State, readBlob: BlobReader): FileVersion {
  if (asFile(state) === ABSENT) return null;
  if (kindOf(state) === 'link') return { kind: 'link', target: targetOf(state) };
  const hash = hashOf(state);
  const read = (): Result<Buffer> => {
    const bytes = hash && readBlob(hash);
    return bytes ? ok(bytes) : fail('missing', `The earlier contents of \`${path}\` were not saved.`);
  };
  return { kind: 'file', mode: hash ? modeOf(state) : DEFAULT_FILE_MODE, read };
}

/** Each file or link whose state differs, as it was first. */
export function versionsOf(net: Iterable<[string, NetChange]>, readBlob: BlobReader): FileVersions {
  const versions = new Map<string, FileVersion>();
  for (const [path, { first, last }] of net)
    if (asFile(first) !== asFile(last)) versions.set(path, versionOf(path, first, readBlob));
  return versions;
}
