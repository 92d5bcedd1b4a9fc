/** Puts files, links and installed packages into a scratch copy. Everything here throws what the system throws. */

import {
  chmodSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { statOf } from './checkpoint-store.ts';
import type { FileVersion } from './core-file-version.ts';
import { errorCode } from './core-result.ts';
import { isPackageCache } from './eco-generated.ts';
import type { PackageLayout, ScratchCopy } from './eco-types-scratch.ts';
import { entriesOf, namesIn, textOf } from './sys-file.ts';
import { leadsToFolder, linkOrStandIn, standInForLink, tryLink } from './sys-link.ts';
import { mayBeLocked, removeWhole } from './sys-locked.ts';
import { within } from './sys-path.ts';
import { fileTraits, folderPattern, mirroredPath, spelledLike } from './sys-platform-paths.ts';

/** Among installed packages, a scope or a folder of scripts is no package itself. */
const USUAL_CONTAINERS = /^(?:@[^/]+|\.bin)$/;
/** Among installed packages, a larger file is linked and not copied. */
const MAX_COPIED_WEIGHT = 1_000_000;
const ENTRY_WEIGHT = 10_000;
const ENTRIES_BETWEEN_PAUSES = 100;

/** The folders above an absolute path, nearest first. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...foldersAbove(parent)];
}

/** An entry counts for more than it holds, so that one limit bounds both the bytes and the files. */
export const weightOf = (path: string): number => ENTRY_WEIGHT + (statOf(path)?.size ?? 0);

/** `paths` and all that lies under them, parents first. Nothing if that is over `maxWeight`. */
export function listWhole(paths: readonly string[], maxWeight: number): { paths: string[]; weight: number } {
  const found = [...paths];
  let weight = 0;
  for (const path of found) {
    weight += weightOf(path);
    if (weight > maxWeight) return { paths: [], weight: 0 };
    const names = statOf(path)?.isDirectory() ? namesIn(path) : [];
    for (const name of names) if (name !== '.git') found.push(join(path, name));
  }
  return { paths: found, weight };
}

export class Copy implements ScratchCopy {
  readonly root: string;
  readonly top: string;
  readonly above: readonly string[];
  readonly base: string;
  readonly paths: readonly string[];
  readonly overridden: readonly string[];
  readonly mounts: ScratchCopy['mounts'];
  readonly doubts = new Set<string>();
  /** One sentence for each thing that was left out. */
  readonly lacks = new Set<string>();
  /** The doubts by which a command in the copy could write to the live tree. */
  readonly leaks = new Set<string>();
  readonly signal: AbortSignal;
  readonly #livePath: RegExp;
  /** The links that could not be made, each with the absolute path that it would lead to. */
  readonly #unmadeLinks = new Map<string, string>();
  /** The time of the latest `replace`, in seconds. */
  #replacedAt = 0;

  constructor(
    plan: Pick<ScratchCopy, 'root' | 'top' | 'base' | 'paths' | 'overridden' | 'mounts'>,
    signal: AbortSignal,
  ) {
    this.root = plan.root;
    this.top = plan.top;
    this.above = foldersAbove(plan.top);
    this.base = plan.base;
    this.paths = plan.paths;
    this.overridden = plan.overridden;
    this.mounts = plan.mounts;
    this.signal = signal;
    this.#livePath = folderPattern(plan.top);
  }

  counterpart(path: string): string {
    return mirroredPath(this.base, path);
  }

  redirect(text: string): string {
    return text.replace(this.#livePath, (found) => spelledLike(this.counterpart(this.top), found));
  }

  namesLiveTree(text: string): boolean {
    return text.search(this.#livePath) >= 0;
  }

  noteUnreadable(path: string): void {
    this.lacks.add(`${path} could not be read, so the copy lacks it.`);
  }

  /** What the counterpart of the live link `path` should hold. */
  #linkTarget(path: string, target: string): string {
    const named = resolve(dirname(path), target);
    if (within(this.top, named) !== undefined) return isAbsolute(target) ? this.counterpart(named) : target;
    const real = existsSync(named) ? realpathSync.native(named) : named;
    return within(this.top, real) === undefined ? named : this.counterpart(real);
  }

  /** Makes `to` the counterpart of a link at the live `path` that holds `target`. */
  #copyLink(path: string, target: string, to: string): void {
    const inCopy = this.#linkTarget(path, target);
    // The copy may not have the target yet, so the live tree says of which kind it is.
    const isFolder = !fileTraits().hasSymlinks && leadsToFolder(resolve(dirname(path), target));
    if (!tryLink(inCopy, to, isFolder)) this.#unmadeLinks.set(to, resolve(dirname(to), inCopy));
  }

  /** Call this once the files are final. With `changed`, only for the links that show that file of the copy. */
  standInForLinks(changed?: string): void {
    for (const [link, first] of this.#unmadeLinks) {
      const target = this.#endOfLinks(first);
      if (changed !== undefined && link !== changed && within(target, changed) === undefined) continue;
      removeWhole(link);
      standInForLink(target, link);
    }
  }

  #endOfLinks(path: string): string {
    const passed = new Set<string>();
    let at = path;
    while (this.#unmadeLinks.has(at) && !passed.has(at)) {
      passed.add(at);
      at = this.#unmadeLinks.get(at) as string;
    }
    return at;
  }

  /** Removes what the copy has at `path`, with the links that were still to be made there. */
  #clear(path: string): void {
    removeWhole(path);
    for (const link of this.#unmadeLinks.keys()) if (within(path, link) !== undefined) this.#unmadeLinks.delete(link);
  }

  #copyEntry(from: string, to: string): void {
    try {
      const stats = lstatSync(from);
      if (stats.isDirectory()) mkdirSync(to, { recursive: true, mode: stats.mode | 0o700 });
      else if (stats.isSymbolicLink()) this.#copyLink(from, readlinkSync(from), to);
      else if (stats.isFile()) {
        copyFileSync(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
        utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      }
    } catch (error) {
      if (errorCode(error) === 'EACCES' || mayBeLocked(error)) this.noteUnreadable(from);
      else if (errorCode(error) !== 'ENOENT') throw error;
    }
  }

  /** Copies each entry alone, so parents must come first. Lets signals in as it goes. */
  async copyEach(
    paths: readonly string[],
    destination = (path: string): string => this.counterpart(path),
  ): Promise<void> {
    for (const [index, path] of paths.entries()) {
      if ((index + 1) % ENTRIES_BETWEEN_PAUSES === 0) await setImmediate();
      this.signal.throwIfAborted();
      this.#copyEntry(path, destination(path));
    }
  }

  copyWhole(paths: readonly string[], maxBytes: number, destination: (path: string) => string): Promise<void> {
    return this.copyEach(listWhole(paths, maxBytes).paths, destination);
  }

  /** Whether the folder is overridden, holds something that is, or lies inside something that is. */
  #touchesOverride(folder: string): boolean {
    return this.overridden.some((path) => (path + sep).startsWith(folder + sep) || folder.startsWith(path + sep));
  }

  /** A script or a settings file that names the live tree is aimed at the copy. */
  #copyRedirected(from: string, to: string): void {
    const text = textOf(from);
    if (text.includes('\0') || !this.namesLiveTree(text)) this.#copyEntry(from, to);
    else writeFileSync(to, this.redirect(text), { mode: lstatSync(from).mode });
  }

  /** `under` is where `from` lies in the folder that was first asked for. */
  linkPackages(from: string, to: string, layout: PackageLayout = {}, under = ''): void {
    mkdirSync(to, { recursive: true });
    for (const entry of entriesOf(from)) {
      const source = join(from, entry.name);
      const target = join(to, entry.name);
      if (isPackageCache(entry.name) || statOf(target)) continue;
      if (entry.isDirectory()) {
        const path = posix.join(under, entry.name);
        const isContainer = USUAL_CONTAINERS.test(path) || layout.containers?.test(path);
        if (isContainer || this.#touchesOverride(source)) this.linkPackages(source, target, layout, path);
        else if (layout.mountedAt) symlinkSync(relative(to, join(layout.mountedAt, path)), target);
        else linkOrStandIn(source, target);
      } else if (entry.isFile()) {
        const isLinked = weightOf(source) > MAX_COPIED_WEIGHT && !layout.neverLinked?.test(entry.name);
        if (isLinked) linkOrStandIn(source, target);
        else this.#copyRedirected(source, target);
      } else this.#copyEntry(source, target);
    }
  }

  /** `path` is root-relative. Never goes through a link: whatever stands where a folder is needed makes way for one. */
  override(path: string, version: FileVersion): void {
    let folder = this.counterpart(this.root);
    for (const name of path.split('/').slice(0, -1)) {
      folder = join(folder, name);
      if (statOf(folder)?.isDirectory() && !this.#unmadeLinks.has(folder)) continue;
      if (!version) return;
      this.#clear(folder);
      mkdirSync(folder);
    }
    const to = this.counterpart(join(this.root, path));
    this.#clear(to);
    if (version?.kind === 'link') this.#copyLink(join(this.root, path), version.target, to);
    if (version?.kind !== 'file') return;
    const bytes = version.read();
    if (!bytes.ok) throw new Error(`\`${path}\`: ${bytes.message}`);
    writeFileSync(to, bytes.value);
    chmodSync(to, version.mode & 0o7777);
  }

  /** Python takes a file of the same size and the same second for the same file. */
  replace(path: string, version: FileVersion): void {
    this.override(path, version);
    if (version?.kind !== 'file') return;
    this.#replacedAt = Math.max(this.#replacedAt, Math.floor(Date.now() / 1000)) + 1;
    const file = this.counterpart(join(this.root, path));
    this.standInForLinks(file);
    utimesSync(file, this.#replacedAt, this.#replacedAt);
  }
}
