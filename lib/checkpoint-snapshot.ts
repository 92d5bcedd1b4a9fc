/** A working tree at one moment, kept as a commit and the files that differed from it. The repository is not written to. */
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_SETTINGS_FILES } from './config-other-agents.ts';
import type { Env } from './core-env.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, formatCount } from './core-text.ts';
import { type Base, readBase, SETTINGS_FOLDER } from './git-base.ts';
import { hashBytes } from './git-hash.ts';
import { askGit } from './git-objects.ts';
import { readBytes, writeAtomic } from './sys-file.ts';
import { isPresent } from './workspace-path.ts';

/** What is at a path. Two states with the same `kind` and `id` have the same contents. */
export interface FileState {
  path: string;
  /** An `uncopied` file is too large to keep, or cannot be read. */
  kind: 'absent' | 'file' | 'link' | 'uncopied';
  /** A file's hash, a link's target, or an uncopied file's size and time. */
  id: string;
  mode: number;
}

export interface Snapshot {
  commit: string;
  files: FileState[];
}

/** `store` is the folder that holds the copies, each under its hash. */
export interface SnapshotPlace {
  root: string;
  env: Env;
  store: string;
}

/** The files that decide how work is judged. A snapshot always has them, committed or not. */
export const GATE_FILES = ['config.json', 'acceptance.json', 'commands.json'].map((name) => SETTINGS_FOLDER + name);

const MAX_COPY_BYTES = 10_000_000;
const MAX_TOTAL_BYTES = 500_000_000;
const MAX_FILES = 20_000;

export const isSameState = (a: FileState, b: FileState | undefined): boolean => a.kind === b?.kind && a.id === b.id;

const absent = (path: string): FileState => ({ path, kind: 'absent', id: '', mode: 0 });

/** `bytes` are there for the kind `file`. */
function readState(root: string, path: string): { state: FileState; bytes?: Buffer } {
  const absolute = join(root, path);
  const stats = isPresent(absolute) ? lstatSync(absolute) : undefined;
  if (!stats || stats.isDirectory()) return { state: absent(path) };
  const mode = stats.mode & 0o777;
  if (stats.isSymbolicLink()) return { state: { path, kind: 'link', id: readlinkSync(absolute), mode } };
  const bytes = readBytes(absolute, MAX_COPY_BYTES);
  if (!bytes.ok) return { state: { path, kind: 'uncopied', id: `${stats.size} ${stats.mtimeMs}`, mode } };
  return { state: { path, kind: 'file', id: hashBytes(bytes.value), mode }, bytes: bytes.value };
}

export const stateOf = (root: string, path: string): FileState => readState(root, path).state;

function keepCopy(store: string, hash: string, bytes: Buffer): void {
  const copy = join(store, hash);
  if (!existsSync(copy)) writeAtomic(copy, bytes, { mode: 0o600 });
}

function keepVersion(store: string, path: string, version: FileVersion): FileState {
  if (!version) return absent(path);
  if (version.kind === 'link') return { path, kind: 'link', id: version.target, mode: 0 };
  const bytes = version.read();
  if (!bytes.ok) return { path, kind: 'uncopied', id: '', mode: version.mode };
  const id = hashBytes(bytes.value);
  keepCopy(store, id, bytes.value);
  return { path, kind: 'file', id, mode: version.mode };
}

function versionOf(store: string, { kind, id, mode }: FileState): FileVersion {
  if (kind === 'absent') return null;
  if (kind === 'link') return { kind, target: id };
  const read = (): Result<Buffer> =>
    kind === 'file' ? readBytes(join(store, id), Number.POSITIVE_INFINITY) : fail('lost', 'was not copied');
  return { kind: 'file', mode, read };
}

/** As `readBase`, less what tools write as people work: agents' settings, and files that the user has git ignore everywhere. */
async function readWorkSince(root: string, env: Env, ref: string): Promise<Result<Base, 'setup'>> {
  const base = await readBase(root, env, ref);
  if (!base.ok || base.value.originals.size === 0) return base;
  const listing = await askGit(root, env, [
    'ls-files',
    '--others',
    '--ignored',
    '--exclude-standard',
    '--directory',
    '-z',
  ]);
  const ignored = listing.toString().split('\0').slice(0, -1);
  const isIgnored = (path: string): boolean =>
    ignored.some((entry) => (entry.endsWith('/') ? path.startsWith(entry) : path === entry));
  const isWork = ([path, original]: [string, FileVersion]): boolean =>
    !AGENT_SETTINGS_FILES.some((file) => `/${path}`.endsWith(`/${file}`)) && (original !== null || !isIgnored(path));
  return ok({ ...base.value, originals: new Map([...base.value.originals].filter(isWork)) });
}

const tooMuch = (limit: string): Result<never, 'setup'> =>
  fail('setup', `More than ${limit} here differ from HEAD. Commit them, or have git ignore them.`);

/** The tree as it is, but with the versions in `earlier` at their paths. Throws if a copy cannot be written. */
export async function takeSnapshot(
  { root, env, store }: SnapshotPlace,
  earlier: FileVersions = new Map(),
): Promise<Result<Snapshot, 'setup'>> {
  const head = await readWorkSince(root, env, 'HEAD');
  if (!head.ok) return head;
  const { commit, originals } = head.value;
  if (originals.size > MAX_FILES) return tooMuch(`${formatCount(MAX_FILES)} files`);
  const files = [...earlier].map(([path, version]) => keepVersion(store, path, version));
  let totalBytes = 0;
  for (const path of [...originals.keys(), ...GATE_FILES].filter((each) => !earlier.has(each))) {
    const { state, bytes } = readState(root, path);
    totalBytes += bytes?.length ?? 0;
    if (totalBytes > MAX_TOTAL_BYTES) return tooMuch(`${formatBytes(MAX_TOTAL_BYTES)} of files`);
    if (bytes) keepCopy(store, state.id, bytes);
    files.push(state);
  }
  return ok({ commit, files });
}

/** The working tree's difference from a snapshot. */
export async function baseOfSnapshot(
  { root, env, store }: SnapshotPlace,
  { commit, files }: Snapshot,
): Promise<Result<Base, 'setup'>> {
  const base = await readWorkSince(root, env, commit);
  if (!base.ok) return base;
  const originals = new Map(base.value.originals);
  const { settings } = base.value;
  for (const state of files) {
    const version = versionOf(store, state);
    if (GATE_FILES.includes(state.path)) {
      const name = state.path.slice(SETTINGS_FOLDER.length);
      const bytes = version?.kind === 'file' ? version.read() : undefined;
      if (bytes?.ok) settings.set(name, bytes.value);
      if (!version) settings.delete(name);
    } else if (isSameState(state, stateOf(root, state.path))) originals.delete(state.path);
    else originals.set(state.path, version);
  }
  return ok({ commit: base.value.commit, originals, settings });
}

/** What a base has at each path that has changed since, and at each of the gate's files. */
export function versionsIn({ originals, settings }: Base): FileVersions {
  const versions = new Map(originals);
  for (const path of GATE_FILES) {
    const bytes = settings.get(path.slice(SETTINGS_FOLDER.length));
    versions.set(path, bytes ? { kind: 'file', mode: 0o644, read: () => ok(bytes) } : null);
  }
  return versions;
}
