/** Decides what a scratch copy holds of the live tree: what is copied, what is linked and what is left out. */
import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Copy, copyAll, fits, gather } from './checkpoint-scratch-files.ts';
import { doubtPackages, lend } from './checkpoint-scratch-installed.ts';
import { textOf } from './command-package.ts';
import { isFolder } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { fail, ok, type Result } from './core-result.ts';
import { startBranch, walkTree } from './workspace-walk.ts';

/** Absolute live paths. */
export interface Survey {
  top: string;
  own: string[];
  ignored: string[];
}

const OWN_LIMIT = { entries: 200_000, bytes: 2e9 };
const IGNORED_LIMIT = { entries: 20_000, bytes: 200e6 };
const GIT_LIMIT = { entries: 3000, bytes: 50e6 };
const CACHE =
  /^(?:__pycache__|\.(?:\w+[_-]cache|cache|tox|nox|hypothesis|gradle|turbo|nyc_output|pnpm-store|hg|svn|jj))$/;
const DEPENDENCIES = /^(?:vendor|bundle|deps|third_party|bower_components|Pods|__pypackages__)$|\.yarn$/;

function parentsOf(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...parentsOf(dirname(path))];
}

function holdsMembers(folder: string): boolean {
  const manifests = ['package.json', 'Cargo.toml', 'pom.xml'].map((name) => textOf(join(folder, name))).join('\n');
  const listed = ['go.work', 'pnpm-workspace.yaml'].some((name) => existsSync(join(folder, name)));
  return listed || /"workspaces"\s*:|^\[workspace\b|<modules>/m.test(manifests);
}

/** Takes in the repository around the workspace, unless that ignores it, or else the monorepo around it. */
export function survey({ paths: { root }, folders }: CommandPolicy): Result<Survey, 'too-large'> {
  const outer = folders.at(-1) as string;
  const plain = existsSync(join(outer, '.git')) ? undefined : parentsOf(root).find(holdsMembers);
  const top = plain ?? (startBranch(root).scope ? outer : root);
  const tree = walkTree(top);
  const absolute = (list: string[]) => list.map((path) => join(top, path.replace(/\/$/, '')));
  const own = [top, ...absolute([...tree.folders, ...tree.unreadable, ...tree.files, ...tree.links])];
  if (!tree.truncated && fits(own, { ...OWN_LIMIT })) return ok({ top, own, ignored: absolute(tree.ignored) });
  const advice = 'List data and generated folders in .gitignore';
  return fail('too-large', `${top} is over the limit for a scratch copy, 200,000 files or 2 GB. ${advice}.`);
}

/** Objects are copied, since git touches those that it borrows. Hooks and remotes are left behind. */
async function copyRepository(copy: Copy): Promise<void> {
  const git = join(copy.top, '.git');
  if (!existsSync(join(git, 'objects')) || existsSync(join(git, 'objects/info/alternates'))) return;
  const parts = ['HEAD', 'index', 'packed-refs', 'shallow', 'refs', 'reftable', 'info', 'objects'];
  const files = gather(
    parts.map((part) => join(git, part)),
    { ...GIT_LIMIT },
  );
  if (!files) return;
  mkdirSync(copy.base + git);
  await copyAll(copy, files);
  const kept = /^\s*(?:\[.*|(?:repositoryformatversion|objectformat|refstorage|filemode|name|email) *=.*)$/gim;
  writeFileSync(join(copy.base, git, 'config'), `${textOf(join(git, 'config')).match(kept)?.join('\n') ?? ''}\n`);
}

async function copyIgnored(copy: Copy, paths: readonly string[]): Promise<void> {
  let left = { ...IGNORED_LIMIT };
  for (const path of paths) {
    const has = (name: string) => existsSync(join(path, name));
    if (has('pyvenv.cfg')) lend(copy, realpathSync.native(path), copy.base + path);
    else if (has('CMakeCache.txt')) copy.doubts.add(`${path} builds the live tree, so it was left out of the copy.`);
    else if (has('conda-meta')) symlinkSync(path, copy.base + path);
    else if (!CACHE.test(basename(path)) && !has('CACHEDIR.TAG')) {
      const trial = { ...left };
      const files = gather([path], trial);
      if (files) {
        left = trial;
        await copyAll(copy, files);
      } else if (DEPENDENCIES.test(basename(path)) || DEPENDENCIES.test(dirname(path))) {
        lend(copy, path, copy.base + path);
        copy.doubts.add(`${path} is too large to copy and is linked, so a write there reaches the live tree.`);
      } else copy.doubts.add(`${path} is ignored and too large, so it was left out of the copy.`);
    }
  }
}

export async function copyTree(copy: Copy, { top, own, ignored }: Survey): Promise<void> {
  // Maven would run the classes of tests that are gone, and cargo's folder is seeded apart.
  const outputs = own
    .filter((path) => /\/(?:pom\.xml|Cargo\.toml)$/.test(path))
    .map((manifest) => join(dirname(manifest), 'target'));
  const above = parentsOf(top).map((folder) => join(folder, 'node_modules'));
  const packages = [...own, ...ignored, ...above].filter((path) => path.endsWith('/node_modules') && isFolder(path));
  const apart = new Set([...outputs, ...packages]);
  const wanted = (path: string) => {
    if (apart.has(dirname(path))) apart.add(path);
    return !apart.has(path);
  };
  await copyAll(copy, own.filter(wanted));
  await copyIgnored(copy, ignored.filter(wanted));
  for (const folder of packages) lend(copy, realpathSync.native(folder), copy.base + folder);
  doubtPackages(copy, packages);
  // Cargo looks upwards for its settings, and Plug'n'Play names yarn's shared cache by a relative path.
  for (const path of parentsOf(top).flatMap((folder) => [join(folder, '.cargo'), join(folder, '.yarn')]))
    if (existsSync(path)) symlinkSync(path, copy.base + path);
  await copyRepository(copy);
}
