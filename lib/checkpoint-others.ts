/** Takes out of what a command seemed to change the part that was the doing of other runs in the same checkout. */

import { join } from 'node:path';
import { hashOf, isFolder, type PathChange, type State } from './checkpoint-state.ts';
import { checkpointIds, JOURNAL, type Journal, OPEN, readJournal, statOf } from './checkpoint-store.ts';
import type { Log } from './core-event.ts';
import { shownName } from './core-text.ts';
import { rivalFor } from './lease-paths.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** Some file systems keep times to two seconds. */
const COARSE_CLOCK_MS = 2000;

/** A state without its mode, since an intent only guesses the mode of a new file. */
function contentOf(state: State): string {
  if (isFolder(state)) return 'folder';
  return hashOf(state) ?? state;
}

/** The journals of the runs other than `run` that are open, or were written since `from`. */
function otherJournals(paths: Paths, run: string, from: number): Journal[] {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return [];
  const journals: Journal[] = [];
  for (const id of checkpointIds(store.value)) {
    if (id === run) continue;
    const writtenAt = statOf(store.value, id, JOURNAL)?.mtimeMs ?? 0;
    if (writtenAt < from - COARSE_CLOCK_MS && !statOf(store.value, id, OPEN)) continue;
    const read = readJournal(join(store.value, id));
    if (read.ok) journals.push(read.value);
  }
  return journals;
}

/** Takes the tools' writes, newest first, off the end of a change. `undefined` when they explain all of it. */
function unexplainedPart(change: PathChange, toolWrites: readonly PathChange[]): PathChange | undefined {
  let { after } = change;
  for (const write of toolWrites) {
    if (contentOf(write.after) !== contentOf(after)) continue;
    after = write.before;
    if (contentOf(after) === contentOf(change.before)) return undefined;
  }
  return { ...change, after };
}

/** A tool's write is in its run's journal before it is on the disk, so whatever a scan saw of one is found here. */
function withoutToolWrites(journals: readonly Journal[], from: number, seen: readonly PathChange[]): PathChange[] {
  const newestFirst = journals
    .flatMap(({ changes }) => changes)
    .filter(({ inferred, type, at }) => !inferred && (at >= from || type === 'intent'))
    .sort((a, b) => b.at - a.at)
    .flatMap(({ steps }) => steps);
  const writesByPath = new Map<string, PathChange[]>();
  for (const write of newestFirst) {
    const newer = writesByPath.get(write.path) ?? [];
    writesByPath.set(write.path, [...newer, write]);
  }
  return seen.flatMap((change) => unexplainedPart(change, writesByPath.get(change.path) ?? []) ?? []);
}

/** Whether a command of that run is under way, or was seen to change the path since `from`. */
function commandMayHaveChanged({ unanswered, changes }: Journal, path: string, from: number): boolean {
  if (unanswered?.type === 'command') return true;
  return changes.some(({ inferred, at, steps }) => inferred && at >= from && steps.some((step) => step.path === path));
}

/** The changes that `run` has seen since `from`, less what other runs' tools wrote. */
export function withoutOthers(paths: Paths, run: string, from: number, seen: readonly PathChange[]): PathChange[] {
  return withoutToolWrites(otherJournals(paths, run, from), from, seen);
}

/** As `withoutOthers`, and less what the holder of a lease may have done unseen. Other changes of a leased path are logged. */
export function ownChanges(
  paths: Paths,
  log: Log,
  run: string,
  from: number,
  seen: readonly PathChange[],
): PathChange[] {
  const journals = otherJournals(paths, run, from);
  const anyLeases = statOf(paths.root, '.acuvo', 'leases')?.isDirectory();
  const own: PathChange[] = [];
  for (const change of withoutToolWrites(journals, from, seen)) {
    const { path, after } = change;
    const rival = anyLeases && !isFolder(after) ? rivalFor(paths, run, path) : undefined;
    if (rival) {
      const theirJournal = journals.find(({ id }) => id === rival.run);
      if (!rival.journaled || (theirJournal && commandMayHaveChanged(theirJournal, path, from))) continue;
      log.add({ type: 'conflict', path, holder: rival.holder, kind: 'overwritten' });
      log.add({
        type: 'notice',
        text: `A command changed \`${shownName(path)}\`, which is leased to "${rival.holder}".`,
      });
    }
    own.push(change);
  }
  return own;
}
