/** Takes back one batch of a run, through the run's own write path, so that its checkpoint and any leases hold. */
import { readdirSync } from 'node:fs';
import type { Recorder } from './checkpoint-recorder.ts';
import { type Item, planRewind } from './checkpoint-rewind.ts';
import { isDirect } from './checkpoint-settle.ts';
import { ABSENT, hashOf, isFolder, kindOf, modeOf, targetOf } from './checkpoint-state.ts';
import { errorMessage, fail, type Result } from './core-result.ts';
import type { ToolContext } from './tool-context.ts';
import type { FileOp } from './workspace-files.ts';
import type { Place } from './workspace-path.ts';

const WHY: Record<NonNullable<Item['skip']>, string> = {
  changed: 'someone else changed it too',
  'no-undo': 'it is too large or unreadable to be saved',
  'not-saved': 'it was too large or unreadable to be saved',
  'not-empty': 'the folder holds other files',
  damaged: 'its saved copy is missing',
  blocked: 'a file or a link stands where its folder was',
  unsafe: 'it lies under .git or .acuvo',
};

/** Each path that differs from when the recorder had `mark` steps, and what it was then. */
export function batchSince(root: string, recorder: Recorder, mark: number): Item[] {
  const changes = [{ type: 'changes' as const, at: 0, steps: recorder.steps.slice(mark) }];
  return planRewind(root, [{ changes }], (hash) => recorder.saved(hash), false);
}

function removal(place: Place, { now }: Item): FileOp | string {
  // Deleting a folder takes its contents, and a file in it may just have been skipped.
  return isFolder(now) && readdirSync(place.absolute).length > 0 ? WHY['not-empty'] : { action: 'delete', place };
}

function restoration(place: Place, { target }: Item, recorder: Recorder): FileOp | string {
  if (isFolder(target)) return { action: 'folder', place, mode: modeOf(target) };
  if (kindOf(target) === 'link') return { action: 'link', place, target: targetOf(target) };
  const bytes = recorder.saved(hashOf(target) ?? '');
  return bytes ? { action: 'write', place, bytes, mode: modeOf(target) } : WHY.damaged;
}

/** Goes path by path, so that one refusal costs one path. Gives those that were left, and why. */
export async function rewindBatch(
  { paths, workspace }: ToolContext,
  recorder: Recorder,
  items: readonly Item[],
): Promise<{ path: string; why: string }[]> {
  const skipped = new Map(items.flatMap(({ path, skip }) => (skip ? [[path, WHY[skip]] as const] : [])));

  async function carryOut(item: Item, opFor: typeof restoration): Promise<Result<void>> {
    const place = paths.resolve(item.path, 'inside', { keepLink: true });
    const op = place.ok && isDirect(paths, item.path) ? opFor(place.value, item, recorder) : WHY.blocked;
    return typeof op === 'string' ? fail('skipped', op) : workspace.apply([op]);
  }

  const inTheWay = items.filter(({ now, target }) => now !== ABSENT && kindOf(now) !== kindOf(target)).reverse();
  const wanted = items.filter(({ target }) => target !== ABSENT);
  for (const [list, opFor] of [[inTheWay, removal] as const, [wanted, restoration] as const]) {
    for (const item of list.filter(({ path }) => !skipped.has(path))) {
      const done = await carryOut(item, opFor).catch((error) => fail('io', errorMessage(error)));
      if (!done.ok)
        skipped.set(item.path, done.kind === 'leased' ? 'another terminal holds it' : done.message.replace(/\.$/, ''));
    }
  }
  return [...skipped].map(([path, why]) => ({ path, why }));
}
