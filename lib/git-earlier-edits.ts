/** Finds the files that had uncommitted changes before the run changed them, since a commit takes those along. */
import { type FileVersions, savedBytes } from './core-file-version.ts';
import type { Repository } from './git-run.ts';

/** Each costs a call of git. */
const MAX_FILES_COMPARED = 50;

const comparable = (text: string): string => text.replaceAll('\r\n', '\n').trimEnd();

/** Of the `files` in the commit that was made on `parent`. */
export async function withEarlierEdits(
  repo: Repository,
  parent: string,
  files: readonly string[],
  originals: FileVersions,
): Promise<string[]> {
  const found: string[] = [];
  for (const path of files.filter((each) => originals.get(each)).slice(0, MAX_FILES_COMPARED)) {
    const original = savedBytes(originals.get(path));
    if (!original || original.includes(0)) continue;
    const committed = await repo.ask('cat-file', 'blob', `${parent}:${repo.prefix}${path}`);
    if (comparable(committed) !== comparable(original.toString())) found.push(path);
  }
  return found;
}
