/** Takes out of what a command seemed to change the part that was the doing of other runs in the same checkout. */
import { join } from 'node:path';
import { hashOf, isFolder, type State, type Step } from './checkpoint-state.ts';
import { checkpointIds, JOURNAL, type Journal, OPEN, readJournal, statOf } from './checkpoint-store.ts';
import type { Log } from './core-event.ts';
import { rivalFor } from './lease-paths.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** Some file systems keep times to two seconds. */
const COARSE_MS = 2000;

/** How much older than its command the scan of a huge tree may be. */
export const REUSED_MS = 10_000;

/** An intent only guesses a new file's mode. */
const contentOf = (state: State): string => hashOf(state) ?? (isFolder(state) ? 'folder' : state);

function journalsSince(paths: Paths, run: string, from: number): Journal[] {
  const store = storePath(paths, 'checkpoints');
  if (!store.ok) return [];
  return checkpointIds(store.value).flatMap((id) => {
    const recent = (statOf(store.value, id, JOURNAL)?.mtimeMs ?? 0) >= from - COARSE_MS;
    const read =
      id !== run && (recent || statOf(store.value, id, OPEN)) ? readJournal(join(store.value, id)) : undefined;
    return read?.ok ? [read.value] : [];
  });
}

/** A tool's write is in its run's journal before it is on the disk, so whatever a scan saw of one is found here. */
function lessToolWrites(journals: readonly Journal[], from: number, steps: readonly Step[]): Step[] {
  const actions = journals
    .flatMap(({ changes }) => changes)
    .filter(({ inferred, type, at }) => !inferred && (at >= from || type === 'intent'))
    .sort((a, b) => b.at - a.at);
  const newestFirst = new Map<string, Step[]>();
  for (const step of actions.flatMap((action) => action.steps))
    newestFirst.set(step[0], [...(newestFirst.get(step[0]) ?? []), step]);
  return steps.flatMap(([path, was, seen]): Step[] => {
    let now = seen;
    for (const [, before, after] of newestFirst.get(path) ?? []) {
      if (contentOf(after) !== contentOf(now)) continue;
      now = before;
      if (contentOf(now) === contentOf(was)) return [];
    }
    return [[path, was, now]];
  });
}

/** `steps`, seen since `from`, less what other runs' tools wrote. */
export function withoutOthers(paths: Paths, run: string, from: number, steps: readonly Step[]): Step[] {
  return lessToolWrites(journalsSince(paths, run, from), from, steps);
}

/** The same, less what a path's holder may have done unseen. What is left of a held path is reported. */
export function ownSteps(paths: Paths, log: Log, run: string, from: number, steps: readonly Step[]): Step[] {
  const journals = journalsSince(paths, run, from);
  const anyLeases = statOf(paths.root, '.acuvo', 'leases')?.isDirectory();
  return lessToolWrites(journals, from, steps).filter(([path, , now]) => {
    const rival = anyLeases && !isFolder(now) ? rivalFor(paths, run, path) : undefined;
    if (!rival) return true;
    const theirs = journals.find(({ id }) => id === rival.run);
    const byTheirCommand =
      theirs?.unanswered?.type === 'command' ||
      theirs?.changes.some(({ inferred, at, steps }) => inferred && at >= from && steps.some(([it]) => it === path));
    if (!rival.journaled || byTheirCommand) return false;
    log.add({ type: 'conflict', path, holder: rival.holder, kind: 'overwritten' });
    log.add({ type: 'notice', text: `A command changed \`${path}\`, which is leased to "${rival.holder}".` });
    return true;
  });
}
