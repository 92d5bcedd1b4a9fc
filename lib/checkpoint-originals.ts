/** What earlier runs changed, from their stored checkpoints. */

import { join } from 'node:path';
import { netSteps } from './checkpoint-net.ts';
import { isPlainPath, settleAll } from './checkpoint-settle.ts';
import { DEFAULT_FILE_MODE, versionsOf } from './checkpoint-state.ts';
import { checkpointIds, openBlobs, readJournal } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { fail } from './core-result.ts';
import { type Scope, sharedScope } from './sys-scope.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/**
 * Each file that those runs net-changed, as it was before the first of them. A run with no checkpoint adds nothing.
 * The contents can be read until `scope` closes.
 */
export async function storedOriginals(
  paths: Paths,
  env: Env,
  runs: readonly string[],
  scope: Scope = sharedScope(),
): Promise<FileVersions> {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return new Map();
  await settleAll(paths, env, store.value);
  const journals = checkpointIds(store.value)
    .filter((id) => runs.includes(id))
    .map((id) => readJournal(join(store.value, id)))
    .flatMap((journal) => (journal.ok ? [journal.value] : []));
  const changes = [...netSteps(journals)].filter(([path]) => isPlainPath(path));
  const blobs = openBlobs(store.value, journals);
  scope.defer(blobs.close);
  return versionsOf(changes, blobs.read);
}

function lostVersion(path: string): FileVersion {
  const read = () => fail('missing', `The earlier contents of \`${path}\` are in no checkpoint.`);
  return { kind: 'file', mode: DEFAULT_FILE_MODE, read };
}

/** The paths that a run's checkpoint knows of. None, if it is gone or was never kept. */
function journalledPaths(paths: Paths, run: string): Set<string> {
  const folder = storePath(paths, `checkpoints/${run}`);
  const journal = folder.ok ? readJournal(folder.value) : folder;
  return new Set(journal.ok ? journal.value.changes.flatMap(({ steps }) => steps.map(({ path }) => path)) : []);
}

/** As `storedOriginals`. What the session's `past` says was changed, and no checkpoint has, is there and cannot be read. */
export async function carriedOriginals(
  paths: Paths,
  env: Env,
  past: readonly RunEvent[],
  runs: readonly string[],
): Promise<FileVersions> {
  const originals = new Map(await storedOriginals(paths, env, runs));
  const changedEarlier = new Set<string>();
  for (const events of splitRuns(past)) {
    const run = lastOf(events, 'run');
    if (!run || run.dryRun || !runs.includes(run.id)) continue;
    const journalled = journalledPaths(paths, run.id);
    for (const { path, kind } of netChanges(events)) {
      const isLost = !journalled.has(path) && !changedEarlier.has(path);
      if (isLost) originals.set(path, kind === 'created' ? null : lostVersion(path));
      changedEarlier.add(path);
    }
  }
  return originals;
}
