/** Works out what an announced action really changed, also for a run that was killed in the middle of it. */
import { rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Baseline, readTree } from './checkpoint-baseline.ts';
import { REUSED_MS, withoutOthers } from './checkpoint-others.ts';
import { changedAt, compareTree } from './checkpoint-scan.ts';
import { ABSENT, hashOf, isFolder, kindOf, type Step, stateReader } from './checkpoint-state.ts';
import { BASELINE, BLOBS, Checkpoint, checkpointIds, JOURNAL, OPEN, readJournal, statOf } from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { isAlive } from './sys-alive.ts';
import { namesIn, readText, TEMP_PREFIX } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';

/** While a command runs, its journal is touched this often. */
export const HEARTBEAT_MS = 100;
/** How long after the last heartbeat a change still counts as the command's. */
const LAST_BREATH_MS = 500;
/** No file is ever in this state, so a rewind skips the path unless forced. */
const UNKNOWN = 'unsaved unknown';

/** A journal may have come with a cloned repository, so a path in it has to be a plain one inside the workspace. */
export function isPlainPath(path: string): boolean {
  return !/(?:^|\/)(?:\.{0,2}|\.git|\.acuvo)(?:\/|$)|\0/i.test(path);
}

/** Whether the path can be written as it is spelled, with no link on the way. */
export function isDirect(paths: Paths, path: string): boolean {
  const place = paths.resolve(path, 'inside', { keepLink: true });
  return isPlainPath(path) && place.ok && place.value.path === path;
}

/** The part of an intent that happened. A path that holds something else keeps the intended state: the rest is not ours. */
export function carriedOut(root: string, intent: readonly Step[]): Step[] {
  const stateAt = stateReader(root);
  return intent.flatMap(([path, before, after]): Step[] => {
    const now = isPlainPath(path) ? stateAt(path) : before;
    const arrived = isFolder(now) ? [before, after].some(isFolder) : hashOf(now) && hashOf(now) === hashOf(after);
    const halfway = now === ABSENT && kindOf(before) !== kindOf(after);
    return now === before ? [] : [[path, before, arrived || halfway ? now : after]];
  });
}

function sweep(paths: Paths, intent: readonly Step[], pid: number): void {
  for (const folder of new Set(intent.filter(([path]) => isDirect(paths, path)).map(([path]) => dirname(path)))) {
    const absolute = join(paths.root, folder);
    for (const name of namesIn(absolute))
      if (name.startsWith(`${TEMP_PREFIX}${pid}-`)) rmSync(join(absolute, name), { force: true });
  }
}

async function cutOff(paths: Paths, env: Env, { folder, blobs }: Checkpoint, from: number, began: number) {
  const { root } = paths;
  const until = (statOf(folder, JOURNAL)?.mtimeMs ?? 0) + LAST_BREATH_MS;
  const before = readTree(join(folder, BASELINE));
  if (!before) return [];
  const { after, steps } = await compareTree(root, before);
  const own = withoutOthers(paths, basename(folder), began - REUSED_MS, steps).flatMap(([path, was, now]): Step[] => {
    const at = changedAt(path, before, after);
    // A deletion leaves no time of its own, and bringing a file back loses nothing.
    if (at <= until || now === ABSENT) return at < from ? [] : [[path, was, now]];
    return was === ABSENT ? [] : [[path, was, UNKNOWN]];
  });
  const baseline = new Baseline(folder);
  await baseline.rescue(root, env, own, blobs).finally(() => baseline.close());
  return own;
}

export function isLive(folder: string): boolean {
  const mark = readText(join(folder, OPEN));
  return mark.ok && isAlive(mark.value);
}

/** Completes the record of every run that died. Throws what the system throws. */
export async function settleAll(paths: Paths, env: Env, store: string): Promise<void> {
  for (const id of checkpointIds(store)) {
    const folder = join(store, id);
    if (!statOf(folder, OPEN)?.isFile() || isLive(folder)) continue;
    const journal = readJournal(folder);
    if (!journal.ok || statOf(folder, BLOBS)?.isFile() === false) {
      if (!statOf(folder, JOURNAL)) rmSync(folder, { recursive: true, force: true });
      continue;
    }
    const { unanswered, pid } = journal.value;
    const checkpoint = new Checkpoint(folder);
    if (unanswered) {
      const { type, at, steps, since = 0 } = unanswered;
      sweep(paths, steps, pid);
      const done = type === 'intent' ? carriedOut(paths.root, steps) : await cutOff(paths, env, checkpoint, since, at);
      checkpoint.append({ type: 'changes', at, steps: done });
    }
    checkpoint.close();
  }
}
