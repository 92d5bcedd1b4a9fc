/** Weighs a merge that is not finished. The tests may well pass while it is, since they need not read every file. */
import type { Spot } from './core-check.ts';
import { listed } from './core-text.ts';
import { isTestFile } from './eco-files.ts';
import { unmergedPaths } from './git-objects.ts';
import { type Evidence, unproven, type Weighing } from './verdict-case.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';

/** What git writes around a conflict. One that is shown in a block of code, as a manual may, is not left over. */
const hasMarkers = (bytes: Buffer | null): boolean =>
  bytes?.includes('<<<<<<< ') === true &&
  /^<{7} .*\n(?:.*\n)*?={7}\r?\n(?:.*\n)*?>{7} /m.test(
    textIn(bytes)
      .replaceAll('\r', '')
      .replace(/^```[\s\S]*?^```/gm, ''),
  );

function firstMarker({ path, after }: ChangedPath): Spot {
  const lines = textIn(after).split('\n');
  return { path, line: lines.findIndex((line) => line.startsWith('<<<<<<< ')) + 1 };
}

export async function weighMerge({ settings: { policy }, changed, found, hasWork }: Evidence): Promise<Weighing> {
  if (!hasWork && changed.length + found.proof.length === 0) return {};
  const unmerged = await unmergedPaths(policy.paths.root, policy.env);
  if (unmerged.length > 0) {
    const detail = `git still has ${listed(unmerged)} as unmerged. Resolve each conflict, then commit the merge or stage the file with \`git add\`.`;
    return { reasons: [unproven('unmerged', detail, { spots: unmerged.map((path) => ({ path })) })] };
  }
  const marked = changed.filter(
    ({ path, before, after }) => !isTestFile(path) && hasMarkers(after) && !hasMarkers(before),
  );
  if (marked.length === 0) return {};
  const detail = `Conflict markers are left in ${listed(marked.map(({ path }) => path))}.`;
  return { reasons: [unproven('unmerged', detail, { spots: marked.map(firstMarker) })] };
}
