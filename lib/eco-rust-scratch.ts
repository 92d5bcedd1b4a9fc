/** Gives cargo in a scratch copy a build folder of its own, with the dependencies already built. */

import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import type { ScratchCommands, ScratchCopy, ScratchSupport } from './eco-types-scratch.ts';
import { namesIn, textOf } from './sys-file.ts';
import { standInForLink, tryLink } from './sys-link.ts';

const BUILD_PARTS = ['.fingerprint', 'build', 'deps'];
const LOCKED_PACKAGE = /^name = "(.+)"\s+version = .*\s+(source)?/gm;
const MAX_SEED_BYTES = 2_000_000_000;

const pathsIn = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
const cratesIn = (paths: readonly string[]): string[] =>
  paths.filter((path) => basename(path) === 'Cargo.toml').map(dirname);

// cargo names what it builds `NAME-HASH`, with or without an extension.
const hashOf = (path: string): string | undefined => /-(\w{16})(?:\..*)?$/.exec(basename(path))?.[1];
const packageOf = (fingerprint: string): string => basename(fingerprint).replace(/-\w{16}$/, '');

/** The packages in the lock file that come from elsewhere, less any that shares its name with one of the project's. */
function fetchedPackages(home: string): Set<string | undefined> {
  const lock = textOf(join(home, 'Cargo.lock'));
  const locked = [...lock.matchAll(LOCKED_PACKAGE)].map(([, name, source]) => ({ name, source }));
  const fetched = new Set(locked.map(({ name }) => name));
  for (const { name, source } of locked) if (!source) fetched.delete(name);
  return fetched;
}

/** Only dependencies are copied: cargo would take the project's crates for fresh, with live paths compiled in. */
async function copyBuiltDependencies(copy: ScratchCopy, home: string, from: string, to: string): Promise<void> {
  const fetched = fetchedPackages(home);
  const fingerprints = pathsIn(join(from, '.fingerprint')).filter((path) => fetched.has(packageOf(path)));
  const hashes = new Set(fingerprints.map(hashOf));
  const built = BUILD_PARTS.flatMap((part) => pathsIn(join(from, part))).filter((path) => hashes.has(hashOf(path)));
  if (built.length === 0) return;
  for (const part of BUILD_PARTS) mkdirSync(join(to, part), { recursive: true });
  await copy.copyWhole(built, MAX_SEED_BYTES, (path) => to + path.slice(from.length));
}

async function environment(copy: ScratchCopy, { liveEnv, liveFolders, onlyCommand }: ScratchCommands): Promise<Env> {
  const crates = cratesIn([...copy.paths, ...copy.overridden]);
  if (crates.length === 0) return {};
  const hasLock = (folder: string): boolean => existsSync(join(folder, 'Cargo.lock'));
  const home = [...liveFolders, copy.top, ...crates].find(hasLock) ?? copy.root;
  const liveTarget = liveEnv.CARGO_TARGET_DIR ?? join(home, 'target');
  const target = copy.counterpart(join(home, 'target'));
  await copyBuiltDependencies(copy, home, join(liveTarget, 'debug'), join(target, 'debug'));
  // What speeds up a second build slows down the first.
  const incremental = onlyCommand ? { CARGO_INCREMENTAL: '0' } : {};
  // These outrank a config file that names a shared folder.
  return { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target, ...incremental };
}

/** The folder in the user's home holds all downloaded crates too, so without a link only its settings are taken. */
function linkSettings(copy: ScratchCopy, folder: string): void {
  const own = copy.counterpart(folder);
  if (tryLink(folder, own)) return;
  mkdirSync(own);
  for (const name of ['config', 'config.toml']) standInForLink(join(folder, name), join(own, name));
}

export const scratch: ScratchSupport = {
  holdsMembers: (folder) => /^\[workspace\b/m.test(textOf(join(folder, 'Cargo.toml'))),
  leftOut: ({ paths }) => cratesIn(paths).map((crate) => join(crate, 'target')),
  // cargo reads its settings from every folder above the project.
  install(copy) {
    const settings = copy.above.map((folder) => join(folder, '.cargo')).filter(existsSync);
    for (const path of settings) linkSettings(copy, path);
  },
  environment,
};
