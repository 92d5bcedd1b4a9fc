/** Lists a project's own files, with no help from git, so that a plain folder is treated the same. */
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { ioFailure, TEMP_PREFIX } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { type Ignores, isIgnored, repositoryExcludes, withGitignore } from './workspace-ignore.ts';
import type { Paths } from './workspace-path.ts';

/** Every list is sorted and holds root-relative paths. Credential files are included: callers use `paths.hidden`. */
export interface Tree {
  files: string[];
  links: string[];
  folders: string[];
  /** The top-most ignored entries; folders end in `/`. */
  ignored: string[];
  unreadable: string[];
  /** The walk stopped at `MAX_ENTRIES`. */
  truncated: boolean;
}

/** A folder not yet read, with the rules that reach it from above. */
export interface Branch {
  /** Root-relative and ending in `/`; empty for the root. */
  prefix: string;
  /** The same folder as ignore files see it, which may be from above the root. */
  scope: string;
  ignores: Ignores | undefined;
  /** `asked` is walked whatever it is. `overruled` lies in an ignored folder that was asked for, where no rule holds. */
  standing: 'found' | 'asked' | 'overruled';
}

/** One folder's entries, by name. */
export interface Listing {
  files: string[];
  links: string[];
  others: string[];
  branches: Branch[];
  ignored: Dirent[];
}

export interface FolderEntry {
  name: string;
  kind: 'file' | 'folder' | 'link' | 'other';
  ignored: boolean;
}

export const MAX_ENTRIES = 500_000;

const INSTALLED =
  /^(?:node_modules|bower_components|__pycache__|__pypackages__|\.(?:(?:pytest|mypy|ruff)_cache|(?:parcel|sass)-cache|tox|nox|eggs|hypothesis|ipynb_checkpoints|gradle|pnpm-store|next|nuxt|svelte-kit|turbo|nyc_output|dart_tool|terraform|hg|svn|jj))$/;
/** A virtualenv, a conda environment or a cache can have any name, but holds one of these. */
const MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG', 'conda-meta'];

const isMarked = (folder: string) => MARKERS.some((marker) => existsSync(join(folder, marker)));
const isPrivate = (name: string) => name === '.git' || name === '.acuvo' || name.startsWith(TEMP_PREFIX);

/** A repository inside another answers only to its own rules. */
function rulesInside(folder: string, scope: string, outer: Ignores | undefined): Ignores | undefined {
  const inherited = existsSync(join(folder, '.git')) ? repositoryExcludes(folder, scope.length) : outer;
  return withGitignore(folder, scope.length, inherited);
}

/** Where a walk of `under` starts: gathers the rules of every folder above it. */
export function startBranch(root: string, under = ''): Branch {
  let scope = '';
  let ignores: Ignores | undefined;
  const above = foldersUpToRepository(root).reverse();
  for (let depth = 1; depth < above.length; depth++) {
    const name = basename(above[depth] as string);
    ignores = rulesInside(above[depth - 1] as string, scope, ignores);
    if (isIgnored(ignores, name, scope + name, true)) {
      [scope, ignores] = ['', undefined];
      break;
    }
    scope += `${name}/`;
  }
  let prefix = '';
  let overruled = false;
  for (const name of under.split('/').filter(Boolean)) {
    ignores = rulesInside(join(root, prefix), scope, ignores);
    overruled ||= INSTALLED.test(name) || isIgnored(ignores, name, scope + name, true);
    overruled ||= isMarked(join(root, prefix, name));
    prefix += `${name}/`;
    scope += `${name}/`;
  }
  return { prefix, scope, ignores: overruled ? undefined : ignores, standing: overruled ? 'overruled' : 'asked' };
}

/** Reads one folder, or finds that it is an installed one to leave out. Throws what the system throws. */
export function readBranch(root: string, branch: Branch): Listing | undefined {
  const { prefix, scope, standing } = branch;
  const folder = `${root}/${prefix}`;
  const entries = readdirSync(folder, { withFileTypes: true });
  let { ignores } = branch;
  let hasRules = false;
  for (const { name } of entries) {
    if (name === '.gitignore' || name === '.git') hasRules = true;
    else if (standing === 'found' && MARKERS.includes(name)) return undefined;
  }
  if (hasRules && standing !== 'overruled') ignores = rulesInside(folder, scope, ignores);
  const below = standing === 'asked' ? 'found' : standing;
  const listing: Listing = { files: [], links: [], others: [], branches: [], ignored: [] };
  for (const entry of entries) {
    const { name } = entry;
    if (name[0] === '.' && isPrivate(name)) continue;
    const isFile = entry.isFile();
    const isFolder = !isFile && entry.isDirectory();
    if ((isFolder && INSTALLED.test(name)) || isIgnored(ignores, name, scope + name, isFolder))
      listing.ignored.push(entry);
    else if (isFile) listing.files.push(name);
    else if (!isFolder) (entry.isSymbolicLink() ? listing.links : listing.others).push(name);
    else listing.branches.push({ prefix: `${prefix}${name}/`, scope: `${scope}${name}/`, ignores, standing: below });
  }
  return listing;
}

/** Never follows a link or enters .git or .acuvo. `under` is a root-relative folder, walked even if it is ignored. */
export function walkTree(root: string, under = ''): Tree {
  const tree: Tree = { files: [], links: [], folders: [], ignored: [], unreadable: [], truncated: false };
  if (under.split('/').some(isPrivate)) return tree;
  const start = startBranch(root, under);
  const queue = [start];
  for (const branch of queue) {
    tree.truncated = tree.files.length + tree.links.length + tree.ignored.length + tree.folders.length > MAX_ENTRIES;
    if (tree.truncated) break;
    const { prefix } = branch;
    try {
      const listing = readBranch(root, branch);
      if (!listing) {
        tree.ignored.push(prefix);
        continue;
      }
      if (branch !== start) tree.folders.push(prefix.slice(0, -1));
      for (const name of listing.files) tree.files.push(prefix + name);
      for (const name of listing.links) tree.links.push(prefix + name);
      for (const entry of listing.ignored) tree.ignored.push(prefix + entry.name + (entry.isDirectory() ? '/' : ''));
      for (const next of listing.branches) queue.push(next);
    } catch {
      tree.unreadable.push(prefix.slice(0, -1));
    }
  }
  for (const list of [tree.files, tree.links, tree.folders, tree.ignored, tree.unreadable]) list.sort();
  return tree;
}

function kindOf(entry: Dirent): FolderEntry['kind'] {
  return entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : entry.isSymbolicLink() ? 'link' : 'other';
}

/** The entries of a resolved, root-relative folder that the model may know of, sorted by name. */
export function listFolder(paths: Paths, folder: string): Result<FolderEntry[]> {
  const branch = startBranch(paths.root, folder);
  const shown = `\`${folder || '.'}\``;
  let listing: Listing | undefined;
  try {
    listing = readBranch(paths.root, branch);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return fail('missing', `${shown} does not exist.`);
    if (errorCode(error) === 'ENOTDIR') return fail('not-folder', `${shown} is not a folder. Read it as a file.`);
    return fail('io', `${shown} ${ioFailure('listed', error).message}.`);
  }
  const { files = [], links = [], others = [], branches = [], ignored = [] } = listing ?? {};
  const kept = (kind: FolderEntry['kind']) => (name: string) => ({ name, kind, ignored: false });
  const entries: FolderEntry[] = [
    ...files.map(kept('file')),
    ...links.map(kept('link')),
    ...others.map(kept('other')),
    ...branches.map(({ prefix }) => ({
      ...kept('folder')(basename(prefix)),
      ignored: isMarked(join(paths.root, prefix)),
    })),
    ...ignored.map((entry) => ({ name: entry.name, kind: kindOf(entry), ignored: true })),
  ];
  const visible = entries.filter((entry) => !paths.hidden(branch.prefix + entry.name));
  return ok(visible.sort((a, b) => compareText(a.name, b.name)));
}
