/** A run's leases on paths, in `.acuvo/leases/`. A lease on a folder covers all that is in it. */

import { createHash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { type Log, lastOf } from './core-event.ts';
import { attempt, errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { clearIfLapsed, type Held, type Holding, holdingOf, takeLock } from './lease-lock.ts';
import { namesIn } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import { foldedPath } from './sys-platform-paths.ts';
import type { Scope } from './sys-scope.ts';
import { type FileOp, touchedBy } from './workspace-files.ts';
import type { Paths } from './workspace-path.ts';
import { dropIfEmpty, storeFolder, storePath } from './workspace-store.ts';

/** The part of a run's settings that leases go by. */
export interface LeaseSetup {
  /** Where the run works, which may be a copy of the shared checkout. */
  paths: Paths;
  /** The shared checkout, the name that others are shown, and whether a write takes a lease. */
  fleet: { paths: Paths; holder: string | undefined; autoLease: boolean };
  /** Which records the run leaves in `.acuvo/`. */
  keeps: { session: boolean; audit: boolean; checkpoint: boolean };
  scope: Scope;
}

/** What one run holds, from its first lease until it stops. */
interface RunLeases {
  byPath: Map<string, Held>;
  /** The user has been told that the store is broken. */
  warned: boolean;
}

const LOCK_NAME = /^[0-9a-f]{32}$/;

/** A file that is not there yet has no spelling of its own, and two runs may each choose one. */
function lockOf(store: string, path: string): string {
  return join(store, createHash('sha256').update(foldedPath(path)).digest('hex').slice(0, 32));
}

function locksIn(store: string): string[] {
  const names = namesIn(store).filter((name) => LOCK_NAME.test(name));
  return names.map((name) => join(store, name));
}

/** Every lease on record, lapsed ones too. Throws if one cannot be read. */
export function leasesIn(store: string): Holding[] {
  return locksIn(store).flatMap((lock) => holdingOf(lock) ?? []);
}

/** The lease of another run than `run` that covers `path`, or that lies in it if it is a folder. A broken store has none. */
export function rivalFor(paths: Paths, run: string, path: string): Holding | undefined {
  const store = storePath(paths, 'leases');
  if (!store.ok) return undefined;
  try {
    const covering = ['', ...parentsOf(path), path].map((each) => holdingOf(lockOf(store.value, each)));
    const isFolder = lstatSync(join(paths.root, path), { throwIfNoEntry: false })?.isDirectory();
    const liesInside = (other: Holding): boolean =>
      path === '' || foldedPath(other.path ?? '').startsWith(foldedPath(`${path}/`));
    const inside = isFolder ? leasesIn(store.value).filter(liesInside) : [];
    return [...covering, ...inside].find((other) => other?.state === 'held' && other.run !== run);
  } catch {
    return undefined;
  }
}

function releaseAll(locks: Iterable<Held>): void {
  for (const held of locks) attempt(() => held.release());
}

/** The leases of each run that is going on in a scope. Those of a run that never stopped go with the scope. */
function createRunTable(scope: Scope): Map<Log, RunLeases> {
  const runs = new Map<Log, RunLeases>();
  scope.defer(() => {
    for (const leases of runs.values()) releaseAll(leases.byPath.values());
  });
  return runs;
}

function clearLeasesOfKilledRuns(paths: Paths): void {
  const store = storePath(paths, 'leases');
  if (!store.ok) return;
  for (const lock of locksIn(store.value)) attempt(() => clearIfLapsed(lock));
}

function leasesOfRun({ fleet, keeps, scope }: LeaseSetup, log: Log): RunLeases {
  const runs = scope.once(createRunTable);
  const known = runs.get(log);
  if (known) return known;
  const leases: RunLeases = { byPath: new Map(), warned: false };
  runs.set(log, leases);
  log.record(({ type }) => {
    if (type !== 'stop') return;
    releaseAll(leases.byPath.values());
    runs.delete(log);
    const keepsRecords = keeps.session || keeps.audit || keeps.checkpoint;
    if (!keepsRecords) attempt(() => dropIfEmpty(fleet.paths, 'leases'));
  });
  clearLeasesOfKilledRuns(fleet.paths);
  return leases;
}

function refuse(log: Log, path: string, rival: Holding): Result<void, 'leased'> {
  log.add({ type: 'conflict', path, holder: rival.holder, kind: 'refused' });
  const through = rival.path === path ? '' : ` through \`${rival.path || '.'}\``;
  return fail(
    'leased',
    `\`${path || '.'}\` is leased to "${oneLine(rival.holder, 80)}"${through}, so nothing was changed. Leave it alone until that run ends.`,
  );
}

/**
 * Takes all of `wanted` or none. With `checkOnly` it takes nothing, and still refuses what another run holds. A broken
 * store refuses nothing, and warns once.
 */
export function lease(
  setup: LeaseSetup,
  log: Log,
  wanted: readonly string[],
  { checkOnly = false }: { checkOnly?: boolean } = {},
): Result<void, 'leased'> {
  const { paths, holder } = setup.fleet;
  const run = lastOf(log.events, 'run')?.id ?? '';
  const leases = leasesOfRun(setup, log);
  const taken: Held[] = [];

  /** Gives the other run's lease, if that is why the path cannot be had. */
  function takeOne(path: string): Holding | undefined {
    try {
      const earlier = leases.byPath.get(path);
      const stillOurs = earlier?.beat();
      if (stillOurs) return undefined;
      // It was taken over, and its heartbeat must stop.
      earlier?.release();
      const store = storeFolder(paths, 'leases');
      if (!store.ok) throw new Error(store.message.replace(/\.$/, ''));
      const claim = { holder: holder ?? `run ${run}`, path, run, journaled: setup.keeps.checkpoint };
      const lock = takeLock(lockOf(store.value, path), claim);
      if ('holder' in lock) return lock.run === run ? undefined : lock;
      leases.byPath.set(path, lock);
      taken.push(lock);
    } catch (error) {
      const text = `Going on without leases, so another terminal could overwrite this run's files: ${errorMessage(error)}.`;
      if (!leases.warned) log.add({ type: 'notice', text });
      leases.warned = true;
    }
    return undefined;
  }

  for (const path of wanted) {
    // Taken first and compared second, so that of a folder and a file in it, at least one sees the other.
    const onSamePath = checkOnly ? undefined : takeOne(path);
    const rival = onSamePath ?? rivalFor(paths, run, path);
    if (!rival) continue;
    releaseAll(taken);
    return refuse(log, path, rival);
  }
  return ok(undefined);
}

/** Call this before every write. A write in a copy of the checkout needs no lease. */
export function leaseWrites(setup: LeaseSetup, log: Log, ops: readonly FileOp[]): Result<void, 'leased'> {
  if (setup.paths.root !== setup.fleet.paths.root) return ok(undefined);
  const wanted = touchedBy(ops).map(({ path }) => path);
  return lease(setup, log, wanted, { checkOnly: !setup.fleet.autoLease });
}
