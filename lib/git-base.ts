/** The working tree's difference from a git ref, as the files were at that ref. */

import { lstatSync, readlinkSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { type FileVersion, type FileVersions, MAX_FILE_BYTES } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine, quote } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { hashBytes } from './git-hash.ts';
import { isLfText, pathsWithCrlf, withCrlf } from './git-line-ends.ts';
import { askGit, inBatches, readBlobs, readIndex, SUBMODULE_MODE } from './git-objects.ts';
import { readBytes } from './sys-file.ts';
import { outsideOtherWorktrees, repositoryRoot } from './sys-folders.ts';
import { fileTraits, foldedPath } from './sys-platform-paths.ts';
import { storedPath } from './sys-spelling.ts';
import { isPresent } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

export interface Base {
  /** The full id of the commit that the ref names. */
  commit: string;
  /** Each path that differs from that commit, as it was there. */
  originals: FileVersions;
  /** The files directly under `.acuvo/` at the ref, by name. */
  settings: Map<string, Buffer>;
}

/** `name` stands for it in messages, as a ref would. */
export type NamedBase = Base & { name: string };

/** A file or a link in a commit. */
interface TreeEntry {
  path: string;
  /** In octal, as git prints it. */
  mode: string;
  /** Git's name for its content. */
  object: string;
}

type SizedEntry = TreeEntry & { size: number };

interface CommitTree {
  entries: TreeEntry[];
  /** Each path ends in `/`. */
  submodules: { folder: string; commit: string }[];
}

const NOT_IN_CLONE = fail('setup', 'Some files of the base are not in this clone. Fetch it whole, without --filter.');
const LINK_MODE = '120000';
export const SETTINGS_FOLDER = '.acuvo/';
/** What git stores in place of a large file. It gives the file's size. */
const LFS_POINTER = /^version \S+git-lfs\S+\n[\s\S]*\nsize (\d+)\n/;

async function readTree(root: string, env: Env, commit: string): Promise<CommitTree> {
  const listing = await askGit(root, env, ['ls-tree', '-r', '-z', commit]);
  const tree: CommitTree = { entries: [], submodules: [] };
  for (const row of listing.toString().split('\0')) {
    const [, mode = '', type, object = '', path] = /^(\d+) (\w+) (\w+)\t(.*)$/s.exec(row) ?? [];
    if (!path) continue;
    if (mode === SUBMODULE_MODE) tree.submodules.push({ folder: `${path}/`, commit: object });
    else if (type === 'blob') tree.entries.push({ path, mode, object });
  }
  return tree;
}

/** As git would store them: a link is its target. Empty for what cannot be read, and `undefined` where nothing is. */
function workingBytes(absolute: string): Buffer | undefined {
  try {
    if (lstatSync(absolute).isSymbolicLink()) return readlinkSync(absolute, 'buffer');
  } catch {
    return undefined;
  }
  const bytes = readBytes(absolute, MAX_FILE_BYTES);
  return bytes.ok ? bytes.value : Buffer.alloc(0);
}

function isInAcuvoFolder(path: string): boolean {
  return /(?:^|\/)\.acuvo\//.test(path);
}

function differsOnDisk(root: string, { path, object }: TreeEntry): boolean {
  if (isInAcuvoFolder(path)) return false;
  const bytes = workingBytes(join(root, path));
  return bytes === undefined || hashBytes(bytes) !== object;
}

/** Only these entries are measured, since git gives up at the first file that a partial clone lacks. */
async function withSizes(
  root: string,
  env: Env,
  commit: string,
  entries: readonly TreeEntry[],
): Promise<Result<SizedEntry[], 'setup'>> {
  const sizes = new Map<string, number>();
  for (const paths of inBatches(entries.map(({ path }) => path))) {
    const listing = await askGit(root, env, ['--literal-pathspecs', 'ls-tree', '-z', '--long', commit, '--', ...paths]);
    for (const row of listing.toString().split('\0')) {
      const [, object, size] = /^\d+ blob (\w+) +(\d+)\t/.exec(row) ?? [];
      if (object) sizes.set(object, Number(size));
    }
  }
  if (entries.some(({ object }) => !sizes.has(object))) return NOT_IN_CLONE;
  return ok(entries.map((entry) => ({ ...entry, size: sizes.get(entry.object) as number })));
}

/** The entries' bytes, by object name. */
async function readContents(
  root: string,
  env: Env,
  entries: readonly SizedEntry[],
): Promise<Result<Map<string, Buffer>, 'setup'>> {
  const contents = new Map<string, Buffer>();
  const sizes = new Map(entries.map(({ object, size }) => [object, size]));
  for (const objects of inBatches([...sizes.keys()])) {
    const bytes = await readBlobs(root, env, objects);
    let offset = 0;
    for (const object of objects) {
      const size = sizes.get(object) ?? 0;
      contents.set(object, bytes.subarray(offset, offset + size));
      offset += size;
    }
    if (offset !== bytes.length) return NOT_IN_CLONE;
  }
  return ok(contents);
}

/** Git may have converted line ends or fetched a large file on checkout. Neither is a change. */
function onlyConverted(stored: Buffer, working: Buffer): boolean {
  const text = stored.toString('latin1');
  const lfsSize = Number(LFS_POINTER.exec(text.slice(0, 300))?.[1]);
  return lfsSize === working.length || text === working.toString('latin1').replaceAll('\r\n', '\n');
}

function versionOf({ mode }: TreeEntry, bytes: Buffer): FileVersion {
  if (mode === LINK_MODE) return { kind: 'link', target: bytes.toString() };
  return { kind: 'file', mode: Number.parseInt(mode.slice(-3), 8), read: () => ok(bytes) };
}

/** The entries that a checkout alone does not explain, each with the line ends that it had when it was checked out. */
async function changedVersions(
  root: string,
  env: Env,
  entries: readonly TreeEntry[],
  bytesOf: (entry: TreeEntry) => Buffer,
): Promise<Map<string, FileVersion>> {
  const versions = new Map<string, FileVersion>();
  const mayHaveHadCrlf: TreeEntry[] = [];
  for (const entry of entries) {
    const stored = bytesOf(entry);
    const working = workingBytes(join(root, entry.path));
    if (working && onlyConverted(stored, working)) continue;
    versions.set(entry.path, versionOf(entry, stored));
    // A file that was written here with LF keeps it, whatever git's settings are.
    const isLfNow = working?.includes('\n') && !working.includes('\r\n');
    if (entry.mode !== LINK_MODE && !isLfNow && isLfText(stored)) mayHaveHadCrlf.push(entry);
  }
  const converted = await pathsWithCrlf(
    root,
    env,
    mayHaveHadCrlf.map(({ path }) => path),
  );
  for (const entry of mayHaveHadCrlf)
    if (converted.has(entry.path)) versions.set(entry.path, versionOf(entry, withCrlf(bytesOf(entry))));
  return versions;
}

/** The paths in the working tree or the index that the commit lacks. */
async function addedPaths(root: string, env: Env, { entries, submodules }: CommitTree): Promise<string[]> {
  const committed = new Set(entries.map(({ path }) => path));
  const onDisk = walkTree(root);
  const index = await readIndex(root, env);
  const isInSubmodule = (path: string): boolean => submodules.some(({ folder }) => path.startsWith(folder));
  const own = outsideOtherWorktrees(root, onDisk.folders, [...onDisk.files, ...onDisk.links]);
  const added = [...own, ...index.paths].filter(
    (path) => !committed.has(path) && !isInAcuvoFolder(path) && !isInSubmodule(path),
  );
  return fileTraits().looseNames ? withoutRespelled(root, added, entries) : added;
}

/** A file that the disk lists as `A.js` is the commit's `a.js`, and would be missing from the base if it counted as new. */
function withoutRespelled(root: string, added: readonly string[], entries: readonly TreeEntry[]): string[] {
  const folded = new Set(added.map((path) => foldedPath(path)));
  const alike = entries.filter(({ path }) => folded.has(foldedPath(path)));
  const committed = new Set(alike.map(({ path }) => storedPath(root, path)));
  return added.filter((path) => !committed.has(storedPath(root, path)));
}

/** The index's object for each path that a sparse checkout leaves out of the working tree. */
async function sparseEntries(root: string, env: Env): Promise<Map<string, string>> {
  const entries = new Map<string, string>();
  // Outside a sparse checkout, the same mark in the index must not hide a deletion.
  const setting = await askGit(root, env, ['config', '--bool', 'core.sparseCheckout']);
  if (setting.toString().trim() !== 'true') return entries;
  const listing = await askGit(root, env, ['ls-files', '-t', '--stage', '-z']);
  for (const row of listing.toString().split('\0')) {
    const [, mode, object = '', path] = /^S (\d+) (\w+) \d\t(.*)$/s.exec(row) ?? [];
    if (path && mode !== SUBMODULE_MODE && !isPresent(join(root, path))) entries.set(path, object);
  }
  return entries;
}

/** What has changed where the working tree cannot show it. */
function changedOutsideCheckout(sparse: ReadonlyMap<string, string>, { entries }: CommitTree): string[] {
  if (sparse.size === 0) return [];
  const committed = new Map(entries.map(({ path, object }) => [path, object]));
  return [...sparse].flatMap(([path, object]) => (committed.get(path) === object || isProse(path) ? [] : [path]));
}

async function whyNoCommit(top: string, env: Env, ref: string): Promise<string> {
  const opened = await askGit(top, env, ['rev-parse', '--git-dir']);
  if (opened.length > 0)
    return `git cannot find the commit "${oneLine(ref, 80)}" here. In a shallow clone, fetch it first.`;
  const isOwn = !fileTraits().hasModes || statSync(top).uid === process.getuid?.();
  if (isOwn) return `git is not installed, or cannot open the repository at ${top}.`;
  return `git will not open ${top}, which another user owns. Run: git config --global --add safe.directory ${quote(top)}`;
}

/** A submodule that is not checked out, or whose clone lacks the commit of the base, is not compared. */
async function originalsInSubmodules(root: string, env: Env, { submodules }: CommitTree): Promise<FileVersions> {
  const originals = new Map<string, FileVersion>();
  for (const { folder, commit } of submodules) {
    if (!isPresent(join(root, folder, '.git'))) continue;
    const base = await readBase(resolve(root, folder), env, commit);
    for (const [path, version] of base.ok ? base.value.originals : []) originals.set(folder + path, version);
  }
  return originals;
}

/** Files are compared by their bytes, so the index cannot hide a change and no filter is started. */
export async function readBase(root: string, env: Env, ref: string): Promise<Result<Base, 'setup'>> {
  const top = repositoryRoot(root);
  if (!top) return fail('setup', 'verify --base needs a git repository, and this folder is not in one.');
  const answer = await askGit(root, env, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
  const commit = answer.toString().trim();
  if (!commit) return fail('setup', await whyNoCommit(top, env, ref));

  const tree = await readTree(root, env, commit);
  const sparse = await sparseEntries(root, env);
  const unseen = changedOutsideCheckout(sparse, tree);
  if (unseen.length > 0) {
    const advice = 'Add those folders with git sparse-checkout add';
    return fail('setup', `The change includes ${listed(unseen)}, which this sparse checkout leaves out. ${advice}.`);
  }
  const differing = tree.entries.filter((entry) => !sparse.has(entry.path) && differsOnDisk(root, entry));
  const settingsFiles = tree.entries.filter(({ path }) => /^\.acuvo\/[^/]+$/.test(path));
  const sized = await withSizes(root, env, commit, [...differing, ...settingsFiles]);
  if (!sized.ok) return sized;
  const readable = sized.value.filter(({ size }) => size <= MAX_FILE_BYTES);
  const contents = await readContents(root, env, readable);
  if (!contents.ok) return contents;
  const bytesOf = ({ object }: TreeEntry): Buffer => contents.value.get(object) as Buffer;

  const saved = differing.filter(({ object }) => contents.value.has(object));
  const originals = await changedVersions(root, env, saved, bytesOf);
  for (const path of await addedPaths(root, env, tree)) originals.set(path, null);
  for (const [path, version] of await originalsInSubmodules(root, env, tree)) originals.set(path, version);
  const settings = new Map(settingsFiles.map((entry) => [entry.path.slice(SETTINGS_FOLDER.length), bytesOf(entry)]));
  return ok({ commit, originals, settings });
}
