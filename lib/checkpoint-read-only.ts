/** Holds `readOnlyPaths` against a command: whatever it changed there is put back. Paths are root-relative. */

import { dirname, join } from 'node:path';
import { Pack } from './checkpoint-pack.ts';
import { hashOf, kindOf, look, modeOf, type StampedState, type State, targetOf } from './checkpoint-state.ts';
import { BLOBS, saveContents, statOf } from './checkpoint-store.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import { attempt, ok } from './core-result.ts';
import { listed } from './core-text.ts';
import { namesIn, writeAtomic } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { makeLink } from './sys-link.ts';
import { removeWhole } from './sys-locked.ts';
import { makeFolders } from './sys-owner.ts';
import { within } from './sys-path.ts';
import type { Scope } from './sys-scope.ts';
import { storedPath } from './sys-spelling.ts';
import { makeTemp } from './sys-temp.ts';
import { setAside } from './workspace-aside.ts';
import { matchingPaths } from './workspace-listed.ts';
import type { Paths } from './workspace-path.ts';

interface Guard {
  /** How the files were when the first of the commands and processes that are now running began. */
  before: Map<string, StampedState>;
  commands: number;
  processes: number;
}

const MAX_SAVED_BYTES = 1_000_000_000;

const noGuards = (): Map<CommandPolicy, Guard> => new Map();

function openPack(scope: Scope): Pack {
  const pack = new Pack(join(makeTemp('kept', scope), BLOBS), 'write');
  scope.defer(() => pack.close());
  return pack;
}

/** The files and links that `readOnlyPaths` covers now. */
function guardedPaths({ paths, env }: CommandPolicy): Set<string> {
  const found = new Set<string>();
  const visit = (path: string): void => {
    const stats = statOf(paths.root, path);
    if (stats?.isFile() || stats?.isSymbolicLink()) found.add(path);
    if (stats?.isDirectory()) for (const name of namesIn(join(paths.root, path))) visit(`${path}/${name}`);
  };
  for (const absolute of matchingPaths(paths.root, paths.settings.readOnlyPaths ?? [], userHome(env))) {
    const path = within(paths.root, absolute);
    if (path) visit(storedPath(paths.root, path));
  }
  return found;
}

/** A file whose stamp is in `known` is not read again. */
function saveAll(policy: CommandPolicy, known: Guard['before'] | undefined): Guard['before'] {
  const { root } = policy.paths;
  const pack = policy.scope.once(openPack);
  const saved: Guard['before'] = new Map();
  let bytesLeft = MAX_SAVED_BYTES;
  for (const path of guardedPaths(policy)) {
    const entry = look(join(root, path), known?.get(path), bytesLeft);
    // What cannot be saved is named if it changes.
    attempt(() => saveContents(pack, root, path, entry.state, MAX_SAVED_BYTES));
    if (hashOf(entry.state)) bytesLeft -= entry.size;
    saved.set(path, entry);
  }
  return saved;
}

function hasChanged(absolute: string, before: StampedState): boolean {
  const maxBytes = hashOf(before.state) ? before.size : 0;
  return look(absolute, before, maxBytes).state !== before.state;
}

/** Says whether it worked. */
function restore(paths: Paths, path: string, state: State, pack: Pack): boolean {
  const absolute = join(paths.root, path);
  const place = paths.resolve(absolute, 'inside', { keepLink: true });
  // If a link now stands where one of its folders was, writing through it would land somewhere else.
  if (!place.ok || place.value.absolute !== absolute) return false;
  const bytes = pack.get(hashOf(state) ?? '');
  if (!bytes && kindOf(state) !== 'link') return false;
  // A file that is replaced hands its owner and group on.
  if (!bytes || !statOf(absolute)?.isFile()) removeWhole(absolute);
  makeFolders(dirname(absolute));
  if (bytes) writeAtomic(absolute, bytes, { mode: modeOf(state) });
  else makeLink(targetOf(state), absolute);
  return true;
}

/** Removes what was added and restores what was changed. Gives the paths that could not be restored. */
function undo(policy: CommandPolicy, added: readonly string[], changed: readonly [string, StampedState][]): string[] {
  const lost = new Set([...added, ...changed.map(([path]) => path)]);
  for (const path of added) {
    attempt(() => {
      removeWhole(join(policy.paths.root, path));
      lost.delete(path);
    });
  }
  for (const [path, { state }] of changed) {
    attempt(() => {
      const isBack = restore(policy.paths, path, state, policy.scope.once(openPack));
      if (isBack) lost.delete(path);
    });
  }
  return [...lost];
}

function putBack({ before }: Guard, policy: CommandPolicy, log: Log, suspect: 'command' | 'process'): void {
  const { root } = policy.paths;
  const present = guardedPaths(policy);
  const added = [...present].filter((path) => !before.has(path));
  const changed = [...before].filter(([path, entry]) => !present.has(path) || hasChanged(join(root, path), entry));
  const paths = [...added, ...changed.map(([path]) => path)];
  if (paths.length === 0) return;

  // The user's own edit in that time looks the same as the command's. Nobody edits a scratch copy.
  const kept = policy.scratch ? ok(undefined) : setAside(policy.paths, paths);
  const lost = kept.ok ? undo(policy, added, changed) : paths;
  const who = suspect === 'process' ? 'A background process' : 'The command';
  const sentences = [
    `${who} changed ${listed(paths)}, in readOnlyPaths.`,
    lost.length > 0 ? `${listed(lost)} could not be put back.` : 'That was undone.',
  ];
  if (!kept.ok) sentences.push(kept.message);
  else if (kept.value) sentences.push(`If the change was yours, it is in ${kept.value}.`);
  log.add({ type: 'read-only', paths, lost, text: sentences.join(' ') });
}

function guardOf(policy: CommandPolicy): Guard {
  const guards = policy.scope.once(noGuards);
  const latest = guards.get(policy);
  if (latest && latest.commands + latest.processes > 0) return latest;
  const guard = { before: saveAll(policy, latest?.before), commands: 0, processes: 0 };
  guards.set(policy, guard);
  return guard;
}

/** It is needed under a sandbox too, since a command can still move the folder above a read-only file. */
export async function guardCommand<Value>(
  policy: CommandPolicy,
  log: Log,
  command: () => Promise<Value>,
): Promise<Value> {
  const guard = guardOf(policy);
  if (guard.processes > 0) putBack(guard, policy, log, 'process');
  guard.commands++;
  try {
    return await command();
  } finally {
    guard.commands--;
    putBack(guard, policy, log, 'command');
  }
}

/** Keeps the guard up between calls for a process that outlasts its own. Gives what to call once that has ended. */
export function guardProcess(policy: CommandPolicy, log: Log): () => void {
  const guard = guardOf(policy);
  let isRunning = true;
  const inspect = (): void => {
    if (guard.commands === 0) attempt(() => putBack(guard, policy, log, 'process'));
  };
  guard.processes++;
  // A reply comes before every tool call and every examination of the work.
  log.record(({ type }) => {
    if (type === 'reply' && isRunning) inspect();
  });
  return () => {
    if (!isRunning) return;
    isRunning = false;
    guard.processes--;
    inspect();
  };
}
