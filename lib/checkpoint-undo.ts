/** Undoes stored checkpoints as one step, which is itself a checkpoint. */

import { join } from 'node:path';
import type { Journals } from './checkpoint-net.ts';
import { type Item, isAtOrUnder, planRewind, restore } from './checkpoint-rewind.ts';
import { carriedOut, isLive, settleAll } from './checkpoint-settle.ts';
import type { BlobReader } from './checkpoint-state.ts';
import { Checkpoint, type Journal, openBlobs, prune, readJournal, statOf } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { attempt, errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { newRunId } from './core-run-id.ts';
import { listed, oneLine, shownName } from './core-text.ts';
import { rivalFor } from './lease-paths.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

export interface Rewound {
  /** What was done to each path, or under `dryRun` what would be. */
  plan: Item[];
  /** The paths that were seen to change while a command ran. The change may have been somebody else's. */
  changedDuringCommands: Set<string>;
  /** What was damaged or never saved, and so is not undone. */
  warnings: string[];
  /** The checkpoint that undoes this, if anything was changed. */
  undo: string | undefined;
}

export interface RewindOptions {
  /** Also restores what somebody else has changed since. */
  force?: boolean | undefined;
  /** Plans, and changes nothing. */
  dryRun?: boolean | undefined;
  /** Root-relative files and folders. Everything else is left as it is. */
  only?: readonly string[] | undefined;
  /** The paths to leave as they are. */
  spares?: ((path: string) => boolean) | undefined;
}

const rewindTask = (id: string): string => `rewind ${id}`;

const PARTIAL_REWIND = 'rewind, for some paths, ';

function readJournals(store: string, ids: readonly string[]): Result<{ journals: Journal[]; warnings: string[] }> {
  const journals: Journal[] = [];
  const damage: string[] = [];
  for (const id of ids) {
    const read = readJournal(join(store, id));
    // Passing over a later run is safe: what it changed is then taken for the user's work.
    if (!read.ok && (id === ids[0] || read.kind === 'newer')) return read;
    if (isLive(join(store, id))) return fail('live', `Run ${id} is still at work. Let it end, or stop it.`);
    if (!read.ok) {
      damage.push(read.message);
      continue;
    }
    journals.push(read.value);
    for (const line of read.value.damaged) damage.push(`Line ${line} of ${id}'s journal is damaged.`);
  }
  const warnings = damage.map((text) => `${text} What it recorded is not undone.`);
  const unsaved = [...new Set(journals.flatMap((journal) => journal.unsaved))];
  if (unsaved.length > 0) warnings.push(`Not brought back, since git ignores it: ${listed(unsaved, 20)}.`);
  return ok({ journals, warnings });
}

/** Half a rewind is of no use, so one leased path refuses all of it. */
function leaseRefusal(paths: Paths, plan: readonly Item[]): Failure | undefined {
  if (!statOf(paths.root, '.acuvo', 'leases')) return undefined;
  for (const { path, skip } of plan) {
    const rival = skip ? undefined : rivalFor(paths, '', path);
    if (!rival) continue;
    const lease = `${shownName(path)} is leased to "${oneLine(rival.holder, 80)}"`;
    return fail('leased', `${lease}, so nothing was rewound. Let that run end, or stop it.`);
  }
  return undefined;
}

/** What `last` means: the newest checkpoint or, if that is a rewind that was cut short, the one that it was undoing. */
export function lastToRewind(store: string, ids: readonly string[]): string | undefined {
  const newest = ids.at(-1);
  if (newest === undefined) return undefined;
  const journal = readJournal(join(store, newest));
  if (!journal.ok || !journal.value.cutShort) return newest;
  return ids.find((id) => journal.value.task === rewindTask(id)) ?? newest;
}

/** What `last` means before paths. It passes over rewinds of paths, so that one path after another can be taken back. */
export function lastToRewindInPart(store: string, ids: readonly string[]): string | undefined {
  const newest = ids.findLastIndex((id) => {
    const journal = readJournal(join(store, id));
    return !journal.ok || !journal.value.task.startsWith(PARTIAL_REWIND);
  });
  return lastToRewind(store, ids.slice(0, newest + 1));
}

/** A path that none of the runs changed is likely a slip, so it refuses the whole rewind. */
function untouchedRefusal(journals: readonly Journal[], only: readonly string[]): Failure | undefined {
  const changed = journals.flatMap(({ changes }) => changes).flatMap(({ steps }) => steps.map(({ path }) => path));
  const untouched = only.filter((chosen) => !changed.some((path) => isAtOrUnder(path, chosen)));
  if (untouched.length === 0) return undefined;
  const known = listed([...new Set(changed)], 8);
  return fail(
    'none',
    `Nothing was rewound: no change to ${listed(untouched, 8)} is on record from ${journals[0]?.id} on. Changed: ${known}.`,
  );
}

/** Throws, with nothing changed, if the rewind cannot be recorded. Closes `checkpoint`. */
function restoreOnRecord(paths: Paths, plan: readonly Item[], readBlob: BlobReader, checkpoint: Checkpoint): void {
  const intent = plan
    .filter(({ skip }) => !skip)
    .map(({ path, now, target }) => ({ path, before: now, after: target }));
  try {
    checkpoint.intend(paths.root, intent);
    restore(paths, plan, readBlob);
    attempt(() => checkpoint.append({ type: 'changes', at: Date.now(), steps: carriedOut(paths.root, intent) }));
  } finally {
    attempt(() => checkpoint.close());
  }
}

function without(journals: readonly Journal[], spares: RewindOptions['spares']): Journals {
  return journals.map(({ changes }) => ({
    changes: changes.map((action) => ({ ...action, steps: action.steps.filter(({ path }) => !spares?.(path)) })),
  }));
}

/** Throws what the system throws. */
function rewindSettled(paths: Paths, store: string, ids: readonly string[], options: RewindOptions): Result<Rewound> {
  const read = readJournals(store, ids);
  if (!read.ok) return read;
  const { journals, warnings } = read.value;
  const { only } = options;
  const untouched = only && untouchedRefusal(journals, only);
  if (untouched) return untouched;
  const inferredSteps = journals
    .flatMap(({ changes }) => changes)
    .flatMap(({ inferred, steps }) => (inferred ? steps : []));
  const blobs = openBlobs(store, journals);
  try {
    const plan = planRewind(paths.root, without(journals, options.spares), blobs.read, options.force ?? false, only);
    const refusal = leaseRefusal(paths, plan);
    if (refusal) return refusal;
    const rewound: Rewound = {
      plan,
      changedDuringCommands: new Set(inferredSteps.map(({ path }) => path)),
      warnings,
      undo: undefined,
    };
    if (options.dryRun || plan.every(({ skip }) => skip)) return ok(rewound);
    const id = newRunId(new Date());
    const task = only ? `${PARTIAL_REWIND}${ids[0]}` : rewindTask(ids[0] as string);
    restoreOnRecord(paths, plan, blobs.read, new Checkpoint(join(store, id), task));
    attempt(() => prune(store));
    if (plan.some(({ skip, error }) => !skip && !error)) rewound.undo = id;
    return ok(rewound);
  } finally {
    blobs.close();
  }
}

/** `ids` go from the oldest. With none, nothing is touched. */
export async function rewindCheckpoints(
  paths: Paths,
  env: Env,
  ids: readonly string[],
  options: RewindOptions = {},
): Promise<Result<Rewound>> {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return store;
  try {
    if (ids.length > 0) await settleAll(paths, env, store.value);
    return rewindSettled(paths, store.value, ids, options);
  } catch (error) {
    return fail('io', `Nothing was rewound, because no record could be kept: ${errorMessage(error)}.`);
  }
}
