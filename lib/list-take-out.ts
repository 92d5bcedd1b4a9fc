/** Takes a board task's edits out of the user's tree, and keeps them as a patch. It throws what the system throws. */
import { storedOriginals } from './checkpoint-originals.ts';
import { isFolder } from './checkpoint-state.ts';
import { checkpointIds } from './checkpoint-store.ts';
import { rewindCheckpoints } from './checkpoint-undo.ts';
import type { Env } from './core-env.ts';
import { allOf, type RunEvent } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { patchBetween } from './git-patch.ts';
import { versionAt } from './list-edits.ts';
import { callsUnderWay, storedSession } from './list-resume.ts';
import type { ListStore, TaskRecord } from './list-store.ts';
import { writeAtomic } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { parentsOf, within } from './sys-path.ts';
import { openScope } from './sys-scope.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

export interface Checkout {
  paths: Paths;
  env: Env;
  store: ListStore;
}

export interface TakenOut {
  patchFile: string | null;
  /** The checkpoint that brings the edits back. */
  takenOut: string | null;
  /** The files that somebody else has changed too, or may have, and that stay as they are. */
  left: string[];
}

/** The paths that the task's tools wrote, or that changed while one of its scripts ran. */
function pathsMeant(events: readonly RunEvent[]): Set<string> {
  const meant = new Set<string>();
  let duringCommand: string[] = [];
  for (const event of events) {
    if (event.type === 'change' && event.source === 'tool') meant.add(event.path);
    if (event.type === 'change' && event.source === 'command') duringCommand.push(event.path);
    if (event.type !== 'command' && event.type !== 'tool-result') continue;
    if (event.type === 'tool-result' || event.kind === 'script') for (const path of duringCommand) meant.add(path);
    duringCommand = [];
  }
  return meant;
}

/** What changed only while a test or a build ran is more likely the user's save than the task's work. */
function sparedPaths(events: readonly RunEvent[] | undefined): (path: string) => boolean {
  if (!events) return () => false;
  const meant = pathsMeant(events);
  const own = new Set([...meant].flatMap((path) => [path, ...parentsOf(path)]));
  const logged = new Set(allOf(events, 'change').map(({ path }) => path));
  // The changes of a call that was killed are in the checkpoint alone.
  const diedInCall = callsUnderWay(events).length > 0;
  return (path) => !own.has(path) && (logged.has(path) || !diedInCall);
}

function prefixOf({ root }: Paths): string {
  return within(repositoryRoot(root) ?? root, root) ?? '';
}

export async function takeOutEdits({ paths, env, store }: Checkout, record: TaskRecord): Promise<Result<TakenOut>> {
  const checkpoints = storePath(paths, 'checkpoints');
  if (!checkpoints.ok) return checkpoints;
  const scope = openScope();
  try {
    const originals = await storedOriginals(paths, env, record.runs, scope);
    const ids = checkpointIds(checkpoints.value).filter((id) => record.runs.includes(id));
    const spares = sparedPaths(storedSession(paths, record.session)?.events);
    const planned = await rewindCheckpoints(paths, env, ids, { spares, dryRun: true });
    if (!planned.ok) return planned;
    const files = planned.value.plan.filter(({ path, skip }) => !skip && originals.has(path)).map(({ path }) => path);
    const before = new Map(files.map((path) => [path, originals.get(path) ?? null]));
    const after = new Map(files.map((path) => [path, versionAt(paths.root, path)]));
    const patch = files.length > 0 ? await patchBetween(before, after, prefixOf(paths), env) : undefined;
    const patchFile = patch ? store.place(`${record.number}-${record.runs.at(-1)?.slice(-4)}.patch`) : null;
    if (patch && patchFile) writeAtomic(patchFile, patch, { durable: true, mode: 0o600 });

    const rewound = await rewindCheckpoints(paths, env, ids, { spares });
    if (!rewound.ok) return rewound;
    const stuck = rewound.value.plan.filter(({ skip, error, now }) => (skip || error) && !isFolder(now));
    const left = [...stuck.map(({ path }) => path), ...[...originals.keys()].filter(spares)];
    return ok({ patchFile, takenOut: rewound.value.undo ?? null, left });
  } finally {
    await scope.close();
  }
}
