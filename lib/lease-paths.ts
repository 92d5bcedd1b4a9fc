/** A run's leases on paths, in `.acuvo/leases/`. A lease on a folder covers all that is in it. */
import { createHash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { type Log, lastOf } from './core-event.ts';
import { attempt, errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type Held, type Holding, holdingOf, standing, take } from './lease-lock.ts';
import { namesIn } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import { type FileOp, touchedBy } from './workspace-files.ts';
import type { Paths } from './workspace-path.ts';
import { dropIfEmpty, storeFolder, storePath } from './workspace-store.ts';

/** The part of a run's settings that leases go by. `fleet.paths` is the shared checkout, and `paths` may be a copy of it. */
export interface LeaseSetup {
  paths: Paths;
  fleet: { paths: Paths; holder: string | undefined; autoLease: boolean };
  keeps: { session: boolean; audit: boolean; checkpoint: boolean };
}

const lockOf = (store: string, path: string): string =>
  join(store, createHash('sha256').update(path).digest('hex').slice(0, 32));
const locksIn = (store: string): string[] =>
  namesIn(store).flatMap((name) => (/^[0-9a-f]{32}$/.test(name) ? [join(store, name)] : []));

/** Every lease on record, lapsed ones too. Throws if one cannot be read. */
export const leasesIn = (store: string): Holding[] => locksIn(store).flatMap((lock) => holdingOf(lock) ?? []);

/** The lease of another run than `run` that covers `path`, or that lies in it if it is a folder. A broken store has none. */
export function rivalFor(paths: Paths, run: string, path: string): Holding | undefined {
  const store = storePath(paths, 'leases');
  if (!store.ok) return undefined;
  try {
    const covering = ['', ...parentsOf(path), path].map((each) => holdingOf(lockOf(store.value, each)));
    const isFolder = lstatSync(join(paths.root, path), { throwIfNoEntry: false })?.isDirectory();
    const inside = isFolder ? leasesIn(store.value).filter((it) => !path || it.path?.startsWith(`${path}/`)) : [];
    return [...covering, ...inside].find((lease) => lease?.state === 'held' && lease.run !== run);
  } catch {
    return undefined;
  }
}

const byRun = new WeakMap<Log, { own: Map<string, Held>; warned: boolean }>();

function stateOf({ fleet: { paths }, keeps }: LeaseSetup, log: Log) {
  const known = byRun.get(log);
  if (known) return known;
  const state = { own: new Map<string, Held>(), warned: false };
  byRun.set(log, state);
  log.record(({ type }) => {
    if (type !== 'stop') return;
    for (const held of state.own.values()) attempt(() => held.release());
    if (!Object.values(keeps).includes(true)) attempt(() => dropIfEmpty(paths, 'leases'));
  });
  const store = storePath(paths, 'leases');
  // Clears away what killed runs left.
  if (store.ok) for (const lock of locksIn(store.value)) attempt(() => standing(lock));
  return state;
}

/** Takes all of `wanted` or none. With `onlyAsk`, takes nothing. Only a lease that stands refuses; a broken store warns once. */
export function lease(setup: LeaseSetup, log: Log, wanted: readonly string[], onlyAsk = false): Result<void, 'leased'> {
  const { paths, holder } = setup.fleet;
  const run = lastOf(log.events, 'run')?.id ?? '';
  const state = stateOf(setup, log);
  const taken: Held[] = [];

  function takeOne(path: string): Holding | undefined {
    try {
      if (state.own.get(path)?.beat()) return undefined;
      const store = storeFolder(paths, 'leases');
      if (!store.ok) throw new Error(store.message.replace(/\.$/, ''));
      const claim = { holder: holder ?? `run ${run}`, path, run, journaled: setup.keeps.checkpoint };
      const got = take(lockOf(store.value, path), claim);
      if ('holder' in got) return got.run === run ? undefined : got;
      state.own.set(path, got);
      taken.push(got);
    } catch (error) {
      const text = `Going on without leases, so another terminal could overwrite this run's files: ${errorMessage(error)}.`;
      if (!state.warned) log.add({ type: 'notice', text });
      state.warned = true;
    }
    return undefined;
  }

  for (const path of wanted) {
    // Taken first and compared second, so that of a folder and a file in it, at least one sees the other.
    const rival = (onlyAsk ? undefined : takeOne(path)) ?? rivalFor(paths, run, path);
    if (!rival) continue;
    for (const held of taken) attempt(() => held.release());
    log.add({ type: 'conflict', path, holder: rival.holder, kind: 'refused' });
    const through = rival.path === path ? '' : ` through \`${rival.path || '.'}\``;
    return fail(
      'leased',
      `\`${path || '.'}\` is leased to "${oneLine(rival.holder, 80)}"${through}, so nothing was changed. Leave it alone until that run ends.`,
    );
  }
  return ok(undefined);
}

/** Comes before every write. One in a copy of the checkout is nobody else's concern. */
export function leaseWrites(setup: LeaseSetup, log: Log, ops: readonly FileOp[]): Result<void, 'leased'> {
  if (setup.paths.root !== setup.fleet.paths.root) return ok(undefined);
  const wanted = touchedBy(ops).map(({ path }) => path);
  return lease(setup, log, wanted, !setup.fleet.autoLease);
}
