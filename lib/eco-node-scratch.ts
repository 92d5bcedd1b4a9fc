/** Links Node's installed packages into a scratch copy, and notes which of them reach back into the live tree. */

import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { dig } from './core-json.ts';
import { manifestIn } from './eco-node-package.ts';
import type { ScratchCopy, ScratchSupport } from './eco-types-scratch.ts';
import { namesIn, readText, textOf } from './sys-file.ts';
import { pathFrom } from './sys-path.ts';
import { withSlashes } from './sys-platform-paths.ts';

const PACKAGE_OF_FILE = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+(?=\/)/s;
/** pnpm's name for its copy of a `file:` dependency. */
const MIRRORED = /[/@]file\+/;
const DEPENDENCY_FIELDS = ['dependencies', 'peerDependencies', 'optionalDependencies'];
/** In .pnp.cjs. The groups are the virtual folder and its count of steps up from .yarn, if any, and then the path. */
const PACKAGE_LOCATION = /(?<="packageLocation": ")(?:(\.\/\.yarn\/__virtual__\/[^/]+\/)(\d+)\/)?([^"]+)/g;
const MAX_PNP_BYTES = 100_000_000;

/** Node also looks for packages in every folder above the project. */
function packageFolders({ paths, above }: ScratchCopy): string[] {
  const candidates = [...paths, ...above.map((folder) => join(folder, 'node_modules'))];
  return candidates.filter(
    (path) => basename(path) === 'node_modules' && existsSync(path) && statSync(path).isDirectory(),
  );
}

function packagesIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    if (name === '.pnpm') return namesIn(path).flatMap((entry) => packagesIn(join(path, entry, 'node_modules')));
    if (name.startsWith('@')) return packagesIn(path);
    return !name.startsWith('.') && existsSync(path) ? [path] : [];
  });
}

/** Node runs a linked package from its real place, so what that package imports comes from the live tree. */
function noteLiveImports(copy: ScratchCopy, folders: readonly string[]): void {
  const packages = [...new Set(folders.flatMap(packagesIn).map((path) => realpathSync.native(path)))];
  for (const path of packages) if (MIRRORED.test(withSlashes(path))) copy.doubts.add(`${path} mirrors the live tree.`);
  const members = packages.filter(
    (path) => copy.namesLiveTree(path) && !withSlashes(path).includes('/node_modules/', copy.top.length),
  );
  if (members.length === 0) return;
  const memberNames = new Set(members.map((path) => dig(manifestIn(path), 'name')));
  for (const path of packages) {
    if (members.includes(path)) continue;
    const manifest = manifestIn(path);
    const dependencies = DEPENDENCY_FIELDS.flatMap((field) => Object.keys(dig(manifest, field) ?? {}));
    for (const name of dependencies.filter((dependency) => memberNames.has(dependency)))
      copy.doubts.add(`The installed package ${dig(manifest, 'name')} loads ${name} from the live tree.`);
  }
}

/** Plug'n'Play names yarn's shared cache by relative paths, which must lead there from the copy too. */
function redirectPlugAndPlay(copy: ScratchCopy, file: string): void {
  const redirect = (location: string, virtual: string | undefined, steps: string, rest: string): string => {
    const start = virtual ? `.yarn${'/..'.repeat(Number(steps))}` : '';
    const live = join(dirname(file), start, rest);
    if (live.startsWith(copy.top + sep)) return location;
    const fromCopy = `${pathFrom(dirname(copy.counterpart(file)), live)}/`;
    if (!virtual) return fromCopy;
    // Counted from .yarn, which is one more step down.
    return fromCopy.replace(/^(?:\.\.\/)+/, (up) => `${virtual}${up.length / '../'.length + 1}/`);
  };
  const text = readText(file, MAX_PNP_BYTES);
  if (text.ok) writeFileSync(copy.counterpart(file), text.value.replace(PACKAGE_LOCATION, redirect));
}

/** Dev servers refuse files whose real path lies outside the project, so the links lead to a mount inside it, if they can. */
function linkInstalled(copy: ScratchCopy, folder: string): void {
  const live = realpathSync.native(folder);
  const own = copy.counterpart(folder);
  if (!copy.mounts) {
    copy.linkPackages(live, own);
    return;
  }
  const mountedAt = join(own, '_installed/node_modules');
  mkdirSync(mountedAt, { recursive: true });
  copy.mounts.push({ path: mountedAt, by: live });
  copy.linkPackages(live, own, { mountedAt });
}

export const scratch: ScratchSupport = {
  holdsMembers: (folder) =>
    existsSync(join(folder, 'pnpm-workspace.yaml')) || /"workspaces"\s*:/.test(textOf(join(folder, 'package.json'))),
  enclosingPackage: (path) => {
    const found = PACKAGE_OF_FILE.exec(withSlashes(path))?.[0];
    return found && path.slice(0, found.length);
  },
  leftOut: packageFolders,
  install(copy) {
    const folders = packageFolders(copy);
    for (const folder of folders) linkInstalled(copy, folder);
    noteLiveImports(copy, folders);
    for (const path of copy.paths) if (basename(path) === '.pnp.cjs') redirectPlugAndPlay(copy, path);
  },
  settings: [/^(?:package|tsconfig)\.json$/],
};
