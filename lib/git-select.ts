/** Turns the paths that are named for a commit into the files that go in it. */
import { join } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { listed, plural } from './core-text.ts';
import { isBinary } from './edit-text.ts';
import { type ChangedFile, changedFiles, type Repository } from './git-run.ts';
import { changesInSubmodules, type InnerChange, isAtOrUnder } from './git-submodules.ts';
import { readBytes } from './sys-file.ts';
import { MAX_EDIT_BYTES } from './workspace-files.ts';

/** Paths are relative to the workspace. */
export interface Selection {
  files: string[];
  /** Those of them that git has as in conflict. */
  conflicted: string[];
  /** Those that are staged just as they are on the disk, named or not. */
  staged: string[];
  /** What was named and is unchanged, private or another repository. */
  leftOut: string[];
  /** What was named and lies in a submodule. */
  inner: InnerChange[];
}

const MAX_FILES = 2000;
/** The states in `git status` of a file with a conflict. */
const CONFLICTED = /U|AA|DD/;
/** Those in which both sides have the file. */
const ON_BOTH_SIDES = /UU|AA/;

/** Only in a text that both sides have does git mark a conflict, so that it can be seen whether it was resolved. */
function showsConflict(root: string, { state, path }: ChangedFile): boolean {
  const bytes = readBytes(join(root, path), MAX_EDIT_BYTES);
  return ON_BOTH_SIDES.test(state) && bytes.ok && !isBinary(bytes.value);
}

/** The changed files at or under the `given` paths. */
export async function selectFiles(repo: Repository, given: readonly string[]): Promise<Result<Selection>> {
  const { paths } = repo.settings.policy;
  const named: string[] = [];
  for (const each of given) {
    const place = paths.resolve(each, 'read', { keepLink: true });
    if (!place.ok) return place;
    named.push(place.value.path);
  }
  const [outer, inner] = await Promise.all([changedFiles(repo), changesInSubmodules(repo)]);
  if (!outer.ok) return outer;
  if (!inner.ok) return inner;
  const isNamed = ({ path }: ChangedFile): boolean => named.some((folder) => isAtOrUnder(folder, path));
  // Only a nested repository is listed as a folder.
  const isBarred = ({ path }: ChangedFile): boolean => paths.hidden(path) || path.endsWith('/');
  const under = outer.value.filter(isNamed);
  const taken = under.filter((file) => !isBarred(file));
  if (taken.length > MAX_FILES)
    return fail('too-many', `Those paths hold ${plural(taken.length, 'changed file')}; a commit takes ${MAX_FILES}.`);
  const conflicted = taken.filter(({ state }) => CONFLICTED.test(state));
  const unsure = conflicted.filter((file) => !named.includes(file.path) && !showsConflict(paths.root, file));
  if (unsure.length > 0) {
    const which = listed(pathsOf(unsure), 10);
    const why = 'is not marked in the file, as it is binary or one side deleted it';
    return fail('conflict', `The conflict in ${which} ${why}. Keep or delete each, and name it in paths.`);
  }
  const changed = [...outer.value, ...inner.value];
  const unchanged = named.filter((folder) => !changed.some(({ path }) => isAtOrUnder(folder, path)));
  return ok({
    files: pathsOf(taken),
    conflicted: pathsOf(conflicted),
    staged: pathsOf(outer.value.filter((file) => file.state.endsWith(' ') && !isBarred(file))),
    leftOut: [...unchanged.filter(Boolean), ...pathsOf(under.filter(isBarred))],
    inner: inner.value.filter(isNamed),
  });
}

function pathsOf(files: readonly ChangedFile[]): string[] {
  return [...new Set(files.map(({ path }) => path))];
}
