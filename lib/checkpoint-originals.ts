/** What earlier runs changed, from their stored checkpoints. */
import { join } from 'node:path';
import { netSteps, openBlobs } from './checkpoint-rewind.ts';
import { isPlainPath, settleAll } from './checkpoint-settle.ts';
import { versionsOf } from './checkpoint-state.ts';
import { checkpointIds, readJournal } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import type { FileVersions } from './core-file-version.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** Each file that those runs net-changed, as it was before the first of them. A run with no checkpoint adds nothing. */
export async function storedOriginals(paths: Paths, env: Env, runs: readonly string[]): Promise<FileVersions> {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return new Map();
  await settleAll(paths, env, store.value);
  const journals = checkpointIds(store.value).flatMap((id) => {
    const journal = runs.includes(id) ? readJournal(join(store.value, id)) : undefined;
    return journal?.ok ? [journal.value] : [];
  });
  const steps = [...netSteps(journals)]
    .filter(([path]) => isPlainPath(path))
    .map(([path, { first, last }]): [string, [string, string]] => [path, [first, last]]);
  return versionsOf(steps, openBlobs(store.value, journals));
}
