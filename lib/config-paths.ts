/** Reads `denyPaths` and `readOnlyPaths` as people type them, since an entry that matches nothing protects nothing. */

import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, parse } from 'node:path';
import { globToRegExp } from './core-glob.ts';
import { expandHome, within } from './sys-path.ts';
import { fromPosixDrive, onAnotherShare, withoutNamespace, withSlashes } from './sys-platform-paths.ts';

const HOME_VARIABLE = /^(?:\$HOME|\$\{HOME\}|%USERPROFILE%)(?=\/)/i;
const WHOLE_FOLDER = /^\.(?:\/(?:\*\*)?)?$/;
const CHOICES = /\{([^{}]*,[^{}]*)\}/;
/** A comma or a semicolon that is not between braces. */
export const LIST_SEPARATOR = /\s*[,;]\s*(?![^{}]*\})/;
/** All of the workspace, entry by entry, since the sandbox cannot hide the folder that it works in. */
export const EVERYTHING = './*';

/** An absolute entry that lies in the workspace, as seen from its root. Either may be reached through a link. */
function fromRoot(entry: string, root: string): string[] {
  const parts = isAbsolute(entry) && !onAnotherShare(root, entry) ? entry.split('/') : [];
  for (let count = 1; count <= parts.length; count++) {
    const folder = `${parts.slice(0, count).join('/')}/`;
    if (!existsSync(folder)) break;
    const path = within(root, realpathSync.native(folder));
    if (path === undefined) continue;
    const inside = [path, ...parts.slice(count)].filter(Boolean).join('/');
    // In a workspace at `/app`, that entry means its own folder `app`.
    return inside ? [`./${inside}`] : [];
  }
  return [];
}

/** A choice may hold a `/`, so it is taken apart before the entry is. */
function withoutChoices(entry: string): string[] {
  const [whole, choices] = CHOICES.exec(entry) ?? [];
  if (!whole || !choices) return [entry];
  return choices.split(',').flatMap((choice) => withoutChoices(entry.replace(whole, () => choice)));
}

/** What is left of a glob once it has passed through `folders`. Both are lists of names. */
function remainders(glob: string[], folders: string[]): string[] {
  const [first = '', ...rest] = glob;
  const [folder, ...below] = folders;
  if (glob.every((name) => name === '**')) return [EVERYTHING];
  if (folder === undefined) return [`./${glob.join('/')}`];
  if (first === '**') return [...remainders(rest, folders), ...remainders(glob, below)];
  const matches = globToRegExp(first, { ignoreCase: true, literalToo: true }).test(folder);
  return matches ? remainders(rest, below) : [];
}

/** An entry that was written for the folder `above`, as seen from the workspace. */
function seenFrom(root: string, above: string, entry: string): string[] {
  const folders = within(above, root)?.split('/').filter(Boolean);
  if (!folders?.length) return [];
  const isBareName = !entry.replace(/\/+$/, '').includes('/');
  const names = withoutChoices(entry).map((each) => each.split('/').filter((name) => name !== '' && name !== '.'));
  if (!isBareName) return names.flatMap((glob) => remainders(glob, folders));
  const coversAll = names.some((glob) => remainders(['**', ...glob], folders).includes(EVERYTHING));
  return [coversAll ? EVERYTHING : entry];
}

/** An absolute entry that may hold wildcards, or name a folder above the workspace. */
function fromTopOfDisk(root: string, entry: string): string[] {
  const top = parse(entry).root;
  const patterns = seenFrom(root, top, `/${entry.slice(top.length)}`);
  // `/src` may be meant from the project's root, so it does not deny all of a workspace in `/src`. `C:/src` cannot be.
  return top.length > 1 ? patterns : patterns.filter((each) => each !== EVERYTHING);
}

/** Each entry with its other readings: a backslash may be an escape or Windows' separator, and `é` has two forms. */
export function readingsOf(typed: readonly string[]): string[] {
  const readings = typed
    .flatMap((entry) => [entry, ...entry.split(LIST_SEPARATOR)])
    .flatMap((entry) => [entry, entry.trim().replace(/^(["'`])(.*)\1$/, '$2')])
    .flatMap((entry) => [entry, withSlashes(withoutNamespace(entry))])
    .flatMap((entry) => [entry, entry.replaceAll('\\', '/').replace(/\/{2,}/g, '/')])
    .flatMap((entry) => [entry, fromPosixDrive(entry)])
    .flatMap((entry) => [entry, entry.replace(HOME_VARIABLE, '~')])
    .flatMap((entry) => [entry, entry.normalize('NFC'), entry.normalize('NFD')]);
  return [...new Set(readings)].filter(Boolean);
}

/** The patterns, from the workspace's root, for a list that was written for `folder`: the root, or one above it. */
export function pathEntries(typed: readonly string[], root: string, home: string, folder = root): string[] {
  const patterns = readingsOf(typed).flatMap((entry) => {
    const near = fromRoot(expandHome(entry, withSlashes(home)), root);
    if (entry.startsWith('~/')) return [entry, ...near, ...seenFrom(root, home, entry.slice(1))];
    const fromTop = isAbsolute(entry) ? fromTopOfDisk(root, entry) : [];
    const own = folder === root ? [WHOLE_FOLDER.test(entry) ? EVERYTHING : entry] : seenFrom(root, folder, entry);
    return [...own, ...near, ...fromTop];
  });
  return [...new Set(patterns)];
}
