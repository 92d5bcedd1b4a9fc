/** The copy in which one task works: the repository at the task's base, with the task's edits so far. */

import { join, relative } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import type { Env } from './core-env.ts';
import { type Change, createLog, type RunEvent } from './core-event.ts';
import type { FileVersion, FileVersions } from './core-file-version.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { countChanges } from './edit-diff.ts';
import { readBase } from './git-base.ts';
import { versionAt } from './list-edits.ts';
import { repositoryRoot } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { changedPaths, kindOfChange } from './verdict-changes.ts';
import { logCriteria } from './verdict-criteria.ts';
import { diskWorkspace } from './workspace-files.ts';

export interface CopyRequest {
  /** The settings of the user's checkout. */
  live: Setup;
  env: Env;
  signal: AbortSignal;
  base: string;
}

export interface TaskCopy {
  scratch: Scratch;
  /** The files that it was given edits of, as they are at the base. */
  originals: FileVersions;
}

/** All of the repository is put back to the base, since a subfolder's tests may load what lies beside it. */
async function copyAtBase({ live, env, signal, base }: CopyRequest): Promise<Result<Scratch>> {
  const { root } = live.paths;
  const top = repositoryRoot(root) ?? root;
  const clean = await readBase(top, env, base);
  if (!clean.ok) return clean;
  const own = new Map<string, FileVersion>();
  const beside = new Map<string, FileVersion>();
  for (const [fromTop, version] of clean.value.originals) {
    const absolute = join(top, fromTop);
    const inside = within(root, absolute);
    if (inside) own.set(inside, version);
    else beside.set(withSlashes(relative(root, absolute)), version);
  }
  return makeScratch(live.policy, own, signal, { beside });
}

export async function openCopy(request: CopyRequest, edits: FileVersions): Promise<Result<TaskCopy>> {
  const made = await copyAtBase(request);
  if (!made.ok) return made;
  const scratch = made.value;
  try {
    const originals = new Map([...edits.keys()].map((path) => [path, versionAt(scratch.root, path)]));
    for (const [path, version] of edits) scratch.replace(path, version);
    return ok({ scratch, originals });
  } catch (error) {
    scratch.remove();
    return fail('io', `The edits so far could not be brought back: ${errorMessage(error)}`);
  }
}

/** The session and the spend are kept in the user's checkout. A checkpoint would go with the copy. */
export function setupInCopy(live: Setup, { policy, doubts }: Scratch): Setup {
  const keeps = { ...live.keeps, checkpoint: false };
  return { ...live, paths: policy.paths, policy, keeps, inCopy: true, notices: [...live.notices, ...doubts] };
}

/** How the files that the copy was given edits of now differ from the base. */
export function editedFiles({ scratch, originals }: TaskCopy): Change[] {
  return changedPaths(scratch.root, originals).map((each) => ({
    path: each.path,
    kind: kindOfChange(each),
    ...countChanges(each.before, each.after),
  }));
}

/** The changes of a task's last run, as changes of the whole task. */
export function sinceBase(copy: TaskCopy, changes: readonly Change[]): Change[] {
  const fresh = changes.filter(({ path }) => !copy.originals.has(path));
  return [...fresh, ...editedFiles(copy)].sort((a, b) => compareText(a.path, b.path));
}

/** A new copy's files hold what the model saw, and would still be taken for changed by their stamps. */
export function restamped(events: readonly RunEvent[], { root }: Scratch): RunEvent[] {
  const disk = diskWorkspace();
  return events.map((event) => {
    if (event.type !== 'seen') return event;
    const { path } = event;
    return { ...event, stamp: disk.state({ path, absolute: join(root, path) })?.stamp ?? '' };
  });
}

/** Judges `edits` alone on the base, as `verify --base` would. Gives what stands against them, if anything does. */
export async function objectionTo(request: CopyRequest, edits: FileVersions): Promise<string | undefined> {
  const copy = await openCopy(request, edits);
  if (!copy.ok) return copy.message;
  const { scratch, originals } = copy.value;
  try {
    const { createExaminer } = await import('./verdict-examiner.ts');
    const setup = setupInCopy(request.live, scratch);
    const log = createLog();
    logCriteria(log, setup.rules, '');
    for (const change of editedFiles(copy.value)) log.add({ type: 'change', ...change, source: 'tool' });
    const examine = createExaminer(
      bareCommands({ setup, log, signal: request.signal }),
      setup.rules,
      async () => originals,
    );
    const { findings } = await examine();
    return findings.reasons[0]?.detail;
  } finally {
    scratch.remove();
  }
}
