/** Works out what an announced action really changed, also for a run that was killed in the middle of it. */

import { basename, dirname, join } from 'node:path';
import { Baseline, readTree } from './checkpoint-baseline.ts';
import { withoutOthers } from './checkpoint-others.ts';
import { changedAt, compareTree } from './checkpoint-scan.ts';
import { ABSENT, hashOf, isFolder, kindOf, type PathChange, type State, stateReader } from './checkpoint-state.ts';
import {
  type Action,
  BASELINE,
  BLOBS,
  Checkpoint,
  checkpointIds,
  JOURNAL,
  OPEN,
  readJournal,
  statOf,
} from './checkpoint-store.ts';
import type { Env } from './core-env.ts';
import { isAlive } from './sys-alive.ts';
import { namesIn, readText, TEMP_PREFIX } from './sys-file.ts';
import { removeWhole } from './sys-locked.ts';
import { foldedPath, misreadName, withSlashes } from './sys-platform-paths.ts';
import type { Paths } from './workspace-path.ts';

/** While a command runs, its journal is touched this often. */
export const HEARTBEAT_MS = 100;
/** How long after the last heartbeat a change still counts as the command's. */
const GRACE_MS = 500;
/** How long before its command a scan may have begun. */
const MAX_SCAN_AGE_MS = 10_000;
/** No file is ever in this state, so a rewind skips the path unless forced. */
const UNKNOWN = 'unsaved unknown';
/** A part that is empty, `.`, `..`, `.git` or `.acuvo`, or a NUL anywhere. */
const NOT_PLAIN = /(?:^|\/)(?:\.{0,2}|\.git|\.acuvo)(?:\/|$)|\0/i;

/** A journal may have come with a cloned repository, so a path in it has to be a plain one inside the workspace. */
export function isPlainPath(path: string): boolean {
  // On Windows a backslash would start a new name, and `.git.` would be `.git`.
  return !NOT_PLAIN.test(foldedPath(path)) && withSlashes(path) === path && misreadName(path) === undefined;
}

/** Whether the path can be written as it is spelled, with no link on the way. */
export function isDirect(paths: Paths, path: string): boolean {
  const place = paths.resolve(path, 'inside', { keepLink: true });
  return isPlainPath(path) && place.ok && place.value.path === path;
}

/** Whether the intended change explains `now`: it is done but perhaps for the mode, or has only removed the old kind. */
function explains({ before, after }: PathChange, now: State): boolean {
  if (isFolder(now)) return isFolder(before) || isFolder(after);
  if (now === ABSENT) return kindOf(before) !== kindOf(after);
  return hashOf(now) !== undefined && hashOf(now) === hashOf(after);
}

/** The part of an intent that happened. A path that holds something else keeps the intended state: the rest is not ours. */
export function carriedOut(root: string, intent: readonly PathChange[]): PathChange[] {
  const stateAt = stateReader(root);
  const done: PathChange[] = [];
  for (const change of intent) {
    if (!isPlainPath(change.path)) continue;
    const now = stateAt(change.path);
    if (now !== change.before) done.push(explains(change, now) ? { ...change, after: now } : change);
  }
  return done;
}

/** Removes the half-written files that the process `pid` left beside the paths of its intent. */
function removeStagedFiles(paths: Paths, intent: readonly PathChange[], pid: number): void {
  const folders = intent.filter(({ path }) => isDirect(paths, path)).map(({ path }) => join(paths.root, dirname(path)));
  for (const folder of new Set(folders))
    for (const name of namesIn(folder)) if (name.startsWith(`${TEMP_PREFIX}${pid}-`)) removeWhole(join(folder, name));
}

/** What a command had changed when its run died, judged by the files' times. Saves what those changes replaced. */
async function changesOfKilledCommand(
  paths: Paths,
  env: Env,
  { folder, blobs }: Checkpoint,
  { at: startedAt, since = 0 }: Action,
): Promise<PathChange[]> {
  const until = (statOf(folder, JOURNAL)?.mtimeMs ?? 0) + GRACE_MS;
  const before = readTree(join(folder, BASELINE));
  if (!before) return [];
  const { after, changes } = await compareTree(paths.root, before);
  const own: PathChange[] = [];
  for (const change of withoutOthers(paths, basename(folder), startedAt - MAX_SCAN_AGE_MS, changes)) {
    const time = changedAt(change.path, before, after);
    // A deletion leaves no time of its own, and bringing a file back loses nothing.
    if (time <= until || change.after === ABSENT) {
      if (time >= since) own.push(change);
    } else if (change.before !== ABSENT) own.push({ ...change, after: UNKNOWN });
  }
  const baseline = new Baseline(folder);
  try {
    await baseline.copyReplaced(paths.root, env, own, blobs);
  } finally {
    baseline.close();
  }
  return own;
}

/** Whether the process that writes this checkpoint is still running. */
export function isLive(folder: string): boolean {
  const mark = readText(join(folder, OPEN));
  return mark.ok && isAlive(mark.value);
}

async function settle(paths: Paths, env: Env, folder: string): Promise<void> {
  const journal = readJournal(folder);
  if (!journal.ok || statOf(folder, BLOBS)?.isFile() === false) {
    if (!statOf(folder, JOURNAL)) removeWhole(folder);
    return;
  }
  const { unanswered, pid } = journal.value;
  const checkpoint = new Checkpoint(folder);
  let steps: PathChange[] = [];
  if (unanswered?.type === 'intent') {
    removeStagedFiles(paths, unanswered.steps, pid);
    steps = carriedOut(paths.root, unanswered.steps);
  } else if (unanswered) {
    steps = await changesOfKilledCommand(paths, env, checkpoint, unanswered);
  }
  checkpoint.append({ type: 'changes', at: unanswered?.at ?? Date.now(), steps, killed: true });
  checkpoint.close();
}

/** Completes the record of every run that died. Throws what the system throws. */
export async function settleAll(paths: Paths, env: Env, store: string): Promise<void> {
  for (const id of checkpointIds(store)) {
    const folder = join(store, id);
    if (statOf(folder, OPEN)?.isFile() && !isLive(folder)) await settle(paths, env, folder);
  }
}
