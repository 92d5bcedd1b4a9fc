/** Looks into submodules. Each is opened as a repository of its own, so that its programs are switched off too. */
import { join } from 'node:path';
import { ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import { SUBMODULE_MODE } from './git-objects.ts';
import { type ChangedFile, changedFiles, openRepository, type Repository } from './git-run.ts';
import { within } from './sys-path.ts';
import { isPresent } from './workspace-path.ts';

export interface Submodule {
  /** Relative to the workspace. */
  path: string;
  repo: Repository;
}

export type InnerChange = ChangedFile & { submodule: string };

/** Whether `path` is `folder` or lies in it. The empty folder is the workspace. */
export const isAtOrUnder = (folder: string, path: string): boolean => !folder || `${path}/`.startsWith(`${folder}/`);

async function gitlinksOf({ ask }: Repository): Promise<string[]> {
  const rows = (await ask('ls-files', '--stage', '-z')).split('\0');
  const links = rows.filter((row) => row.startsWith(SUBMODULE_MODE));
  return [...new Set(links.map((row) => row.slice(row.indexOf('\t') + 1)))];
}

/** Those in the workspace that are checked out, at any depth. Each comes before those that it holds. */
export async function submodulesOf(outer: Repository): Promise<Submodule[]> {
  const { settings } = outer;
  const { paths } = settings.policy;
  const found: Submodule[] = [];
  async function enter(repo: Repository, prefix: string): Promise<void> {
    for (const link of await gitlinksOf(repo)) {
      const path = prefix + link;
      const folder = join(paths.root, path);
      if (paths.hidden(path) || !isPresent(join(folder, '.git'))) continue;
      const opened = await openRepository(settings, folder);
      if (!opened.ok) continue;
      // Its `.git` may be a file that leads to some other repository of the user's.
      if ([outer.top, outer.commonDir].every((own) => within(own, opened.value.gitDir) === undefined)) continue;
      found.push({ path, repo: opened.value });
      await enter(opened.value, `${path}/`);
    }
  }
  await enter(outer, '');
  return found;
}

/** What differs from its own HEAD in each submodule. The paths are relative to the workspace. */
export async function changesInSubmodules(outer: Repository): Promise<Result<InnerChange[]>> {
  const changes: InnerChange[] = [];
  for (const { path: submodule, repo } of await submodulesOf(outer)) {
    const files = await changedFiles(repo);
    if (!files.ok) return { ...files, message: `In the submodule ${submodule}, ${files.message}` };
    for (const { state, path } of files.value) changes.push({ state, path: `${submodule}/${path}`, submodule });
  }
  return ok(changes);
}

/** Says that these are not part of a commit, and why. Empty when there are none. */
export function leftInSubmodules(changes: readonly InnerChange[]): string {
  if (changes.length === 0) return '';
  const files = changes.map(({ path }) => path);
  const submodules = [...new Set(changes.map(({ submodule }) => submodule))];
  const where = `inside the submodule${submodules.length > 1 ? 's' : ''} ${listed(submodules, 10)}`;
  return `Not committed, as the changes are ${where}: ${listed(files, 10)}. They need a commit there first, and then one of the submodule's path here.`;
}

/** The same, for those of these paths that have changed inside a submodule. */
export async function leftAmong(repo: Repository, paths: readonly string[]): Promise<string> {
  const changes = await changesInSubmodules(repo);
  return changes.ok ? leftInSubmodules(changes.value.filter(({ path }) => paths.includes(path))) : changes.message;
}
