/** Turns a glob, a folder or a file name into the files that the model may search. */
import { type Stats, statSync } from 'node:fs';
import { globToRegExp, pathMatcher } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, oneLine, plural } from './core-text.ts';
import type { Paths } from './workspace-path.ts';
import { MAX_ENTRIES, type Tree, walkForModel } from './workspace-walk.ts';

export interface Selection {
  files: string[];
  links: string[];
  /** Sentences on what could not be looked at. */
  gaps: string[];
  /** A sentence on what was passed over by design, for when nothing is found. */
  passedOver: string;
}

export const WILDCARD = /[*?[{]|^!/;
const MAX_GLOB_CHARS = 1000;

export function someOf(names: string[]): string {
  const more = names.length > 5 ? ` and ${formatCount(names.length - 5)} more` : '';
  return `${names
    .slice(0, 5)
    .map((name) => oneLine(name))
    .join(', ')}${more}`;
}

function statOf(absolute: string): Stats | undefined {
  try {
    return statSync(absolute);
  } catch {
    return undefined;
  }
}

/** The files of a tree that `wanted` accepts. Ignored ones count when nothing else does, since they were then meant. */
export function selectFrom(paths: Paths, tree: Tree, wanted: (path: string) => boolean, orIgnored: boolean): Selection {
  const pick = (list: string[]) => list.filter((path) => wanted(path) && !paths.hidden(path));
  let files = pick(tree.files);
  let ignored = tree.ignored.filter((path) => !paths.hidden(path));
  if (files.length === 0 && orIgnored) {
    const meant = new Set(ignored.filter((path) => wanted(path.replace(/\/$/, ''))));
    const filesOf = (path: string) => (path.endsWith('/') ? walkForModel(paths, path).files : [path]);
    // An ignored entry may be a link, and a link is judged by its target.
    const allowed = (path: string) => paths.resolve(path, 'read').ok;
    files = pick([...meant].filter(allowed).flatMap(filesOf));
    ignored = ignored.filter((path) => !meant.has(path));
  }
  const unreadable = tree.unreadable.filter((path) => !paths.hidden(path)).map((path) => `${path || '.'}/`);
  const gaps = unreadable.length > 0 ? [`Could not be listed: ${someOf(unreadable)}.`] : [];
  if (tree.truncated) gaps.push(`Listing stopped after ${formatCount(MAX_ENTRIES)} entries; name a folder.`);
  const passedOver = ignored.length > 0 ? ` Ignored, so left out unless named: ${someOf(ignored)}.` : '';
  return { files, links: pick(tree.links), gaps, passedOver };
}

function matcher(glob: string): (path: string) => boolean {
  if (glob.startsWith('!')) {
    const excluded = pathMatcher([glob.slice(1)]);
    return (path) => !excluded(path);
  }
  if (!WILDCARD.test(glob)) return pathMatcher([glob]);
  const expression = globToRegExp(glob.endsWith('/') ? `${glob}**` : glob);
  return (path) => expression.test(path);
}

/** The glob's leading folders are resolved like any path, so it cannot leave the workspace, and only they are walked. */
export function selectFiles(paths: Paths, glob: string): Result<Selection> {
  if (glob.length > MAX_GLOB_CHARS)
    return fail('bad-pattern', `The glob is longer than ${plural(MAX_GLOB_CHARS, 'character')}. Use a shorter one.`);
  const parts = glob.split('/');
  for (let kept = parts.length; ; kept--) {
    const lead = parts.slice(0, kept).join('/') || (kept > 0 && glob ? '/' : '.');
    const place = paths.resolve(lead, 'read');
    if (!place.ok && WILDCARD.test(lead)) continue;
    if (!place.ok) return place;
    const { absolute, path } = place.value;
    const stats = statOf(absolute);
    const rest = parts.slice(kept).join('/');
    if (stats && !stats.isDirectory() && !rest) return ok({ files: [path], links: [], gaps: [], passedOver: '' });
    if (!stats?.isDirectory() && kept > 0) continue;
    const anyDepth = parts.length === 1 && WILDCARD.test(rest) && !rest.startsWith('!');
    const matches = rest ? matcher(anyDepth ? `**/${rest}` : rest) : () => true;
    const skip = path ? path.length + 1 : 0;
    return ok(selectFrom(paths, walkForModel(paths, path), (file) => matches(file.slice(skip)), glob !== ''));
  }
}
