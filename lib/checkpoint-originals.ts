/** What earlier runs changed, from their stored checkpoints. */
import { join } from 'node:path';
import { netSteps } from './checkpoint-rewind.ts';
import { isPlainPath, settleAll } from './checkpoint-settle.ts';
import { versionsOf } from './checkpoint-state.ts';
import { checkpointIds, openBlobs, readJournal } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import type { FileVersions } from './core-file-version.ts';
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
