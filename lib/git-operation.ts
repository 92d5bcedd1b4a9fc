/** A merge, cherry-pick or revert that git has stopped in: what its commit needs, and what must be resolved first. */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { listed, plural } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { toLf } from './edit-text.ts';
import type { Repository } from './git-run.ts';
import { textOf } from './sys-file.ts';

export interface Operation {
  name: 'merge' | 'cherry-pick' | 'revert';
  /** The parents that its commit has beside HEAD. */
  otherParents: string[];
  /** The commits whose content it brings in. */
  sides: string[];
  /** Keeps the author of a picked commit. */
  author: Env;
}

/** What git leaves in `.git` while an operation is under way. A rebase may have any of the others as its step. */
const UNFINISHED = [
  { marker: 'rebase-apply/applying', name: 'am' },
  { marker: 'rebase-apply', name: 'rebase' },
  { marker: 'rebase-merge', name: 'rebase' },
  { marker: 'MERGE_HEAD', name: 'merge' },
  { marker: 'CHERRY_PICK_HEAD', name: 'cherry-pick' },
  { marker: 'REVERT_HEAD', name: 'revert' },
] as const;
const MARKER_LINE = /^(?:([<>|])\1{6,}(?: .*)?|={7})$/gm;
const UNDERLINED_TITLE = /^\w.{6}\n={7}$/gm;

export function unfinishedIn({ gitDir }: Repository): (typeof UNFINISHED)[number] | undefined {
  return UNFINISHED.find(({ marker }) => existsSync(join(gitDir, marker)));
}

/** The operation that a commit would finish. */
export async function operationIn(repo: Repository): Promise<Operation | undefined> {
  const unfinished = unfinishedIn(repo);
  if (!unfinished || unfinished.name === 'rebase' || unfinished.name === 'am') return undefined;
  const { name, marker } = unfinished;
  const commits: string[] = textOf(join(repo.gitDir, marker)).match(/^[\da-f]{40,}/gm) ?? [];
  if (name === 'merge') return { name, otherParents: commits, sides: commits, author: {} };
  if (name === 'revert') return { name, otherParents: [], sides: commits.map((id) => `${id}^`), author: {} };
  const shown = await repo.ask(
    'log',
    '-1',
    '--no-show-signature',
    '--date=raw',
    '--format=%an%n%ae%n%ad',
    ...commits,
    '--',
  );
  const [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE] = shown.split('\n');
  return { name, otherParents: [], sides: commits, author: { GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE } };
}

async function markerLines({ ask }: Repository, tree: string, path: string): Promise<string[]> {
  const text = toLf(await ask('cat-file', 'blob', `${tree}:${path}`));
  return (isProse(path) ? text.replace(UNDERLINED_TITLE, '') : text).match(MARKER_LINE) ?? [];
}

/** The paths, from the repository's top, in which `tree` is like none of the `sides`. */
export async function pathsUnlikeEverySide(
  { ask }: Repository,
  tree: string,
  sides: readonly string[],
): Promise<string[]> {
  const listings = await Promise.all(
    sides.map((side) => ask('diff-tree', '-r', '-z', '--name-only', side, tree, '--')),
  );
  const [first = [], ...others] = listings.map((listing) => new Set(listing.split('\0').slice(0, -1)));
  return [...first].filter((path) => others.every((paths) => paths.has(path)));
}

/** Names the files with conflict markers, if any. A line that a side has too, as a manual of git may, is none. */
export async function leftoverMarkers(
  repo: Repository,
  tree: string,
  sides: readonly string[],
  paths: readonly string[],
): Promise<string | undefined> {
  const marked: string[] = [];
  for (const path of paths) {
    const lines = await markerLines(repo, tree, path);
    if (lines.length === 0) continue;
    const known = await Promise.all(sides.map((side) => markerLines(repo, side, path)));
    if (lines.some((line) => !known.flat().includes(line))) marked.push(path);
  }
  return marked.length > 0 ? `Conflict markers are left in ${listed(marked, 10)}. Resolve them first.` : undefined;
}

async function closeMerge({ git, gitDir }: Repository): Promise<string> {
  const hasAutostash = existsSync(join(gitDir, 'MERGE_AUTOSTASH'));
  const closed = await git(['merge', '--quit']);
  if (!closed.ok) return closed.message;
  const stashed = hasAutostash ? ' The changes that git put aside for it are in the stash: `git stash pop`.' : '';
  return `The merge is finished.${stashed}`;
}

/** Clears git's marks once the commit is made, and says what is left to do. */
export async function closeOperation(repo: Repository, { name }: Operation): Promise<string> {
  if (name === 'merge') return closeMerge(repo);
  // The list starts with the commit that has just been made.
  const [, ...waiting] = textOf(join(repo.gitDir, 'sequencer/todo')).match(/^\w/gm) ?? [];
  const marker = unfinishedIn(repo)?.marker ?? '';
  const closed = await repo.git(waiting.length > 0 ? ['update-ref', '--no-deref', '-d', marker] : [name, '--quit']);
  if (!closed.ok) return closed.message;
  rmSync(join(repo.gitDir, 'MERGE_MSG'), { force: true });
  if (waiting.length === 0) return `The ${name} is finished.`;
  return `The ${name} has ${plural(waiting.length, 'more commit')} to go, with \`git ${name} --continue\`.`;
}
