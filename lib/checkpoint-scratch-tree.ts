/** Decides what a scratch copy holds of the live tree: what is copied, what is linked and what is left out. */

import { existsSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Copy, copyAll, gather, lend, weigh } from './checkpoint-scratch-files.ts';
import { aimPlugAndPlay, doubtPackages } from './checkpoint-scratch-installed.ts';
import { isFolder } from './command-paths.ts';
import { textOf } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { walkTree } from './workspace-walk.ts';

export type Survey = { top: string; own: string[]; ignored: string[]; unreadable: string[]; fits: boolean };

const OWN_LIMIT = 2e9;
const CACHE = /^(?:__pycache__|\.(?:[\w-]*cache|[tn]ox|hypothesis|gradle|turbo|nyc_output|pnpm-store|hg|svn|jj))$/;
const DEPENDENCIES = /^(?:vendor|bundle|deps|third_party|bower_components|Pods|__pypackages__)$|\.yarn$/;

const parentsOf = (path: string): string[] => (path === '/' ? [] : [dirname(path), ...parentsOf(dirname(path))]);

function holdsMembers(folder: string): boolean {
  const manifests = ['package.json', 'Cargo.toml', 'pom.xml'].map((name) => textOf(join(folder, name))).join('\n');
  const listed = ['go.work', 'pnpm-workspace.yaml'].some((name) => existsSync(join(folder, name)));
  return listed || /"workspaces"\s*:|^\[workspace\b|<modules>/m.test(manifests);
}

/** Takes in the repository or monorepo around the workspace, unless that ignores it. */
export function survey(root: string, top = repositoryRoot(root) ?? parentsOf(root).find(holdsMembers) ?? root): Survey {
  const { folders, files, links, ignored, unreadable, truncated } = walkTree(top);
  const absolute = (list: string[]) => list.map((path) => resolve(top, path));
  const own = [top, ...absolute([...folders, ...files, ...links])];
  if (!own.includes(root)) return survey(root, root);
  const fits = !truncated && own.reduce((sum, path) => (sum > OWN_LIMIT ? sum : sum + weigh(path)), 0) <= OWN_LIMIT;
  return { top, own, ignored: absolute(ignored), unreadable: absolute(unreadable), fits };
}

/** Objects are copied, since git touches those that it borrows. Hooks and remotes are left behind. */
async function copyRepository(copy: Copy, git: string): Promise<void> {
  const parts = 'HEAD index packed-refs shallow refs reftable info objects'.split(' ').map((part) => join(git, part));
  const files = isFolder(git) && !existsSync(`${git}/objects/info/alternates`) ? gather(parts, { bytes: 50e6 }) : [];
  if (files.length === 0) return;
  await copyAll(copy, [git, ...files]);
  const kept = /^\s*(?:\[.*|(?:repositoryformatversion|objectformat|refstorage|filemode|name|email) *=.*)$/gim;
  writeFileSync(join(copy.base, git, 'config'), `${textOf(join(git, 'config')).match(kept)?.join('\n') ?? ''}\n`);
}

async function copyIgnored(copy: Copy, paths: readonly string[]): Promise<void> {
  const left = { bytes: 200e6 };
  for (const path of paths) {
    const has = (name: string) => existsSync(join(path, name)) && realpathSync.native(path) === path;
    if (has('pyvenv.cfg')) lend(copy, path, copy.base + path);
    else if (has('CMakeCache.txt')) copy.doubts.add(`${path} builds the live tree, so it was left out of the copy.`);
    else if (has('conda-meta')) symlinkSync(path, copy.base + path);
    else if (!CACHE.test(basename(path)) && !has('CACHEDIR.TAG')) {
      const files = gather([path], left);
      if (files.length > 0) await copyAll(copy, files);
      else if (DEPENDENCIES.test(basename(path)) || DEPENDENCIES.test(dirname(path))) {
        lend(copy, path, copy.base + path);
        copy.leaks.add(`${path} is too large to copy and is linked, so a write there reaches the live tree.`);
      } else copy.doubts.add(`${path} is ignored and too large, so it was left out of the copy.`);
    }
  }
}

export async function copyTree(copy: Copy, { top, own, ignored, unreadable }: Survey): Promise<void> {
  // Maven would run the classes of tests that are gone, and cargo's folder is seeded apart.
  const outputs = own.filter((path) => /\/(?:pom\.xml|Cargo\.toml)$/.test(path)).map((it) => join(it, '../target'));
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
  for (const path of unreadable) copy.doubts.add(`${path} could not be read, so the copy lacks it.`);
  for (const path of [...own, ...ignored]) if (path.endsWith('/.pnp.cjs')) aimPlugAndPlay(copy, path);
  for (const path of parentsOf(top).map((folder) => join(folder, '.cargo')))
    if (existsSync(path)) symlinkSync(path, copy.base + path);
  await copyRepository(copy, join(top, '.git'));
}
