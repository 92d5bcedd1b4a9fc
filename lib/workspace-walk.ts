/** Lists a project's own files, with no help from git, so that a plain folder is treated the same. */
import { type Dirent, existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { isToolFolder, isToolMarker, toolMarkers } from './eco-generated.ts';
import { ioFailure, TEMP_PREFIX } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { areSameIgnores, type Ignores, isIgnored, repositoryExcludes, withGitignore } from './workspace-ignore.ts';
import { type EntryKind, kindOf, type Paths, realHome } from './workspace-path.ts';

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
  rulePrefix: string;
  ignores: Ignores | undefined;
  /** `asked` is walked whatever it is. `in-ignored` lies in an ignored folder that was asked for, where no rule holds. */
  reached: 'found' | 'asked' | 'in-ignored';
  user?: UserView | undefined;
}

/** For a walk on the model's behalf, which also ignores what is the user's own. Undo still covers those files. */
interface UserView {
  /** Leads to git's global ignore file. */
  env: Env;
  /** The hidden entries of this folder are tools' settings and logins. */
  home: string;
}

/** One folder's entries, by name. */
export interface Listing {
  files: string[];
  links: string[];
  others: string[];
  branches: Branch[];
  ignored: Dirent[];
  /** It holds an `.acuvo`, which is in none of the lists. */
  hasStore: boolean;
  /** What its entries were judged by. `areOwn` where it holds a `.gitignore` or a repository. */
  rules: Pick<Branch, 'rulePrefix' | 'ignores'> & { areOwn: boolean };
}

export interface FolderEntry {
  name: string;
  kind: EntryKind;
  ignored: boolean;
}

export const MAX_ENTRIES = 500_000;

const isMarked = (folder: string): boolean => toolMarkers().some((marker) => existsSync(join(folder, marker)));
const isPrivate = (name: string): boolean => name === '.git' || name === '.acuvo' || name.startsWith(TEMP_PREFIX);

/** A repository inside another answers only to its own rules. */
function rulesInside(folder: string, rulePrefix: string, outer: Ignores | undefined, env?: Env): Ignores | undefined {
  const inherited = existsSync(join(folder, '.git')) ? repositoryExcludes(folder, rulePrefix.length, env) : outer;
  return withGitignore(folder, rulePrefix.length, inherited);
}

/** The rules of the repository's folders above the workspace. None hold if they ignore the workspace itself. */
function rulesAbove(root: string, env: Env | undefined): Pick<Branch, 'rulePrefix' | 'ignores'> {
  let rulePrefix = '';
  let ignores: Ignores | undefined;
  const downwards = foldersUpToRepository(root).reverse();
  const ownRules = () => ({ rulePrefix: '', ignores: env && repositoryExcludes(root, 0, env) });
  if (downwards.length === 1) return ownRules();
  for (const folder of downwards.slice(1)) {
    const name = basename(folder);
    ignores = rulesInside(dirname(folder), rulePrefix, ignores, env);
    if (isIgnored(ignores, name, rulePrefix + name, true)) return ownRules();
    rulePrefix += `${name}/`;
  }
  return { rulePrefix, ignores };
}

/** Where a walk of `under` starts: gathers the rules of every folder above it. `env` makes it the model's walk. */
export function startBranch(root: string, under = '', env?: Env): Branch {
  const user = env && { env, home: realHome(env) };
  let { rulePrefix, ignores } = rulesAbove(root, env);
  let prefix = '';
  let inIgnored = false;
  for (const name of under.split('/').filter(Boolean)) {
    ignores = rulesInside(join(root, prefix), rulePrefix, ignores, env);
    inIgnored ||= isToolFolder(name) || isIgnored(ignores, name, rulePrefix + name, true);
    inIgnored ||= isMarked(join(root, prefix, name));
    prefix += `${name}/`;
    rulePrefix += `${name}/`;
  }
  if (inIgnored) return { prefix, rulePrefix, ignores: undefined, reached: 'in-ignored' };
  return { prefix, rulePrefix, ignores, reached: 'asked', user };
}

/** Reads one folder, or finds that it is a tool's, to be left out. Throws what the system throws. */
export function readBranch(root: string, branch: Branch): Listing | undefined {
  const { prefix, rulePrefix, reached, user } = branch;
  const folder = `${root}/${prefix}`;
  const entries = readdirSync(folder, { withFileTypes: true });
  let { ignores } = branch;
  let hasRules = false;
  for (const { name } of entries) {
    if (name === '.gitignore' || name === '.git') hasRules = true;
    else if (reached === 'found' && isToolMarker(name)) return undefined;
  }
  const areOwn = hasRules && reached !== 'in-ignored';
  if (areOwn) ignores = rulesInside(folder, rulePrefix, ignores, user?.env);
  const isHome = user !== undefined && resolve(folder) === user.home;
  const below = reached === 'asked' ? 'found' : reached;
  const rules = { rulePrefix, ignores, areOwn };
  const listing: Listing = { files: [], links: [], others: [], branches: [], ignored: [], hasStore: false, rules };
  for (const entry of entries) {
    const { name } = entry;
    const isHidden = name[0] === '.';
    if (name === '.acuvo') listing.hasStore = true;
    if (isHidden && isPrivate(name)) continue;
    const isFile = entry.isFile();
    const isFolder = !isFile && entry.isDirectory();
    const belongsToTool = (isFolder && isToolFolder(name)) || (isHome && isHidden);
    if (belongsToTool || isIgnored(ignores, name, rulePrefix + name, isFolder)) listing.ignored.push(entry);
    else if (isFile) listing.files.push(name);
    else if (isFolder)
      listing.branches.push({
        prefix: `${prefix}${name}/`,
        rulePrefix: `${rulePrefix}${name}/`,
        ignores,
        reached: below,
        user,
      });
    else if (entry.isSymbolicLink()) listing.links.push(name);
    else listing.others.push(name);
  }
  return listing;
}

/** Whether the entries of an earlier listing of this folder would be judged now as they were then. */
export function hasSameRules(root: string, branch: Branch, { rules }: Listing): boolean {
  const { prefix, rulePrefix, ignores, user } = branch;
  const now = rules.areOwn ? rulesInside(`${root}/${prefix}`, rulePrefix, ignores, user?.env) : ignores;
  return rulePrefix === rules.rulePrefix && areSameIgnores(now, rules.ignores);
}

/** Never follows a link or enters .git or .acuvo. `under` is a root-relative folder, walked even if it is ignored. */
export function walkTree(root: string, under = '', env?: Env): Tree {
  const tree: Tree = { files: [], links: [], folders: [], ignored: [], unreadable: [], truncated: false };
  if (under.split('/').some(isPrivate)) return tree;
  const start = startBranch(root, under, env);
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

/** The same for what the model is shown. */
export function walkForModel({ root, settings }: Paths, under = ''): Tree {
  return walkTree(root, under, settings.env);
}

/** The entries of a resolved, root-relative folder that the model may know of, sorted by name. */
export function listFolder(paths: Paths, folder: string): Result<FolderEntry[]> {
  const branch = startBranch(paths.root, folder, paths.settings.env);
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
  const folders = branches.map(
    ({ prefix }): FolderEntry => ({
      name: basename(prefix),
      kind: 'folder',
      ignored: isMarked(join(paths.root, prefix)),
    }),
  );
  const entries: FolderEntry[] = [
    ...files.map((name): FolderEntry => ({ name, kind: 'file', ignored: false })),
    ...links.map((name): FolderEntry => ({ name, kind: 'link', ignored: false })),
    ...others.map((name): FolderEntry => ({ name, kind: 'other', ignored: false })),
    ...folders,
    ...ignored.map((entry) => ({ name: entry.name, kind: kindOf(entry), ignored: true })),
  ];
  const visible = entries.filter((entry) => !paths.hidden(branch.prefix + entry.name));
  return ok(visible.sort((a, b) => compareText(a.name, b.name)));
}
