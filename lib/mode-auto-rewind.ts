/** Takes back one batch of a run, through the run's own write path, so that its checkpoint and any leases hold. */

import { readdirSync } from 'node:fs';
import type { Recorder } from './checkpoint-recorder.ts';
import { type Item, planRewind } from './checkpoint-rewind.ts';
import { isDirect } from './checkpoint-settle.ts';
import { ABSENT, asFile, hashOf, isFolder, kindOf, modeOf, targetOf } from './checkpoint-state.ts';
import type { BatchRecord } from './core-event.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import type { ToolContext } from './tool-context.ts';
import { setAside } from './workspace-aside.ts';
import type { FileOp } from './workspace-files.ts';
import type { Place } from './workspace-path.ts';

const SKIP_REASONS: Record<NonNullable<Item['skip']>, string> = {
  changed: 'someone else changed it too',
  'no-undo': 'it is too large or unreadable to be saved',
  'not-saved': 'it was too large or unreadable to be saved',
  'not-empty': 'the folder holds other files',
  damaged: 'its saved copy is missing',
  blocked: 'a file or a link stands where its folder was',
  respelled: 'a name that differs only in case is in its way',
  unsafe: 'it lies under .git or .acuvo',
};

/** Each path that differs from when the recorder had `actionCount` actions, and what it was then. */
export function batchSince(root: string, recorder: Recorder, actionCount: number): Item[] {
  const changes = recorder.actions.slice(actionCount);
  return planRewind(root, [{ changes }], (hash) => recorder.saved(hash), false);
}

/** Makes the operation for one path, or says why there is none. */
type Planner = (place: Place, item: Item, recorder: Recorder) => Result<FileOp>;

const planRemoval: Planner = (place, { now }) => {
  // Deleting a folder takes its contents, and a file in it may just have been skipped.
  if (isFolder(now) && readdirSync(place.absolute).length > 0) return fail('skipped', SKIP_REASONS['not-empty']);
  return ok({ action: 'delete', place });
};

const planRestoration: Planner = (place, { target, editedOnly }, recorder) => {
  if (isFolder(target)) return ok({ action: 'folder', place, mode: modeOf(target) });
  if (kindOf(target) === 'link') return ok({ action: 'link', place, target: targetOf(target) });
  const bytes = recorder.saved(hashOf(target) ?? '');
  if (!bytes) return fail('skipped', SKIP_REASONS.damaged);
  return ok({ action: 'write', place, bytes, mode: modeOf(target), breakLinks: !editedOnly });
};

/** Goes path by path, so that one refusal costs one path. */
export async function rewindBatch(
  { paths, workspace, log }: ToolContext,
  recorder: Recorder,
  items: readonly Item[],
): Promise<Pick<BatchRecord, 'skipped' | 'keptIn'>> {
  const skipped = new Map<string, string>();
  for (const { path, skip } of items) if (skip) skipped.set(path, SKIP_REASONS[skip]);

  // What the user saved while a command ran is part of the batch too, and nothing can tell it apart.
  const replaced = items.filter(({ skip, now }) => !skip && asFile(now) !== ABSENT).map(({ path }) => path);
  const kept = setAside(paths, replaced);
  if (!kept.ok) return { skipped: items.map(({ path }) => ({ path, why: kept.message.replace(/\.$/, '') })) };
  if (kept.value) {
    const text = `Taking back ${listed(replaced, 20)}. If a change was yours, it is in ${kept.value}.`;
    log.add({ type: 'notice', text });
  }

  async function applyOne(item: Item, plan: Planner): Promise<Result<void>> {
    const place = paths.resolve(item.path, 'inside', { keepLink: true });
    if (!place.ok || !isDirect(paths, item.path)) return fail('skipped', SKIP_REASONS.blocked);
    const op = plan(place.value, item, recorder);
    return op.ok ? workspace.apply([op.value]) : op;
  }

  async function applyEach(list: readonly Item[], plan: Planner): Promise<void> {
    for (const item of list) {
      if (skipped.has(item.path)) continue;
      const applied = await applyOne(item, plan).catch((error) => fail('io', errorMessage(error)));
      if (applied.ok) continue;
      const why = applied.kind === 'leased' ? 'another terminal holds it' : applied.message.replace(/\.$/, '');
      skipped.set(item.path, why);
    }
  }

  const inTheWay = items.filter(({ now, target }) => now !== ABSENT && kindOf(now) !== kindOf(target));
  const wanted = items.filter(({ target }) => target !== ABSENT);
  // Backwards, so that a folder's contents go before it does.
  await applyEach(inTheWay.toReversed(), planRemoval);
  await applyEach(wanted, planRestoration);
  return { skipped: [...skipped].map(([path, why]) => ({ path, why })), keptIn: kept.value };
}
