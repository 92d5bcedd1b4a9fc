/** Undoes stored checkpoints as one step, which is itself a checkpoint. */
import { join } from 'node:path';
import { carryOut, type Item, openBlobs, planRewind } from './checkpoint-rewind.ts';
import { isLive, settleAll } from './checkpoint-settle.ts';
import { Checkpoint, type Journal, prune, readJournal } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { attempt, errorMessage, fail, ok, type Result } from './core-result.ts';
import { newRunId } from './core-run-id.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

export interface Rewound {
  plan: Item[];
  journals: Journal[];
  /** What was damaged, and so not undone. */
  warnings: string[];
  /** The checkpoint that undoes this, if anything was changed. */
  undo: string | undefined;
}

function readAll(store: string, ids: readonly string[]): Result<Pick<Rewound, 'journals' | 'warnings'>> {
  const journals: Journal[] = [];
  const warnings: string[] = [];
  for (const id of ids) {
    const read = readJournal(join(store, id));
    // Passing over a later run is safe: what it changed is then taken for the user's work.
    if (!read.ok && (id === ids[0] || read.kind === 'newer')) return read;
    if (isLive(join(store, id))) return fail('live', `Run ${id} is still at work. Let it end, or stop it.`);
    if (read.ok) journals.push(read.value);
    const damaged = read.ok
      ? read.value.damaged.map((line) => `Line ${line} of ${id}'s journal is damaged.`)
      : [read.message];
    warnings.push(...damaged.map((text) => `${text} What it recorded is not undone.`));
  }
  return ok({ journals, warnings });
}

/** `ids` go from the oldest. With none, nothing is touched. */
export async function rewindCheckpoints(
  paths: Paths,
  env: Env,
  ids: readonly string[],
  { force = false, dryRun = false }: { force?: boolean | undefined; dryRun?: boolean | undefined } = {},
): Promise<Result<Rewound>> {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return store;
  try {
    if (ids.length > 0) await settleAll(paths, env, store.value);
    const read = readAll(store.value, ids);
    if (!read.ok) return read;
    const blobs = openBlobs(store.value, read.value.journals);
    const plan = planRewind(paths.root, read.value.journals, blobs, force);
    if (dryRun || plan.every(({ skip }) => skip)) return ok({ ...read.value, plan, undo: undefined });
    const undo = newRunId(new Date());
    const checkpoint = new Checkpoint(join(store.value, undo), `rewind ${ids[0]}`);
    try {
      carryOut(paths, plan, blobs, checkpoint);
    } finally {
      attempt(() => checkpoint.close());
    }
    attempt(() => prune(store.value));
    return ok({ ...read.value, plan, undo: plan.some(({ skip, error }) => !skip && !error) ? undo : undefined });
  } catch (error) {
    return fail('io', `Nothing was rewound, because no record could be kept: ${errorMessage(error)}.`);
  }
}
