/** Holds a run to what it shares with other terminals: the paths that it leases, and the workspace's budget. */
import { readAudit } from './audit-read.ts';
import { periodStart } from './audit-spend.ts';
import { type AuditLine, checkAuditRoom } from './audit-write.ts';
import { spentUsd } from './budget-meter.ts';
import { type Log, lastOf, type Stop } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import { oneLine } from './core-text.ts';
import { type LeaseSetup, lease } from './lease-paths.ts';
import type { Paths } from './workspace-path.ts';

export interface Fleet {
  /** The checkout that is shared, also when the run works in a copy of it. */
  paths: Paths;
  /** The name under which this run holds leases, from --holder. */
  holder: string | undefined;
  /** The paths given with --lease, as they were typed. */
  leases: readonly string[];
  /** Whether each file is leased when it is first written. */
  autoLease: boolean;
  /** What all runs in the folder may spend between them, from --fleet-budget. */
  budgetUsd: number | undefined;
  /** The period that the budget covers, from --budget-window. By default it is today, in UTC. */
  window: string | undefined;
  /** A run that cannot start, for want of money or of a lease, has nothing to do and has not failed. */
  unattended: boolean;
}

type FleetSetup = LeaseSetup & { fleet: Fleet; dryRun: boolean };

const costOf = (lines: readonly AuditLine[]): number =>
  lines.flatMap(({ spend }) => spend).reduce((sum, { usd, guessedUsd = 0 }) => sum + usd + guessedUsd, 0);

const cannotKeep = (why: string): Stop => ({ reason: 'damaged', detail: `--fleet-budget cannot be kept: ${why}` });

/** Why a round that would cost `nextUsd` cannot be had. Runs under way count too: each rewrites its audit line as it spends. */
function overBudget({ paths, budgetUsd, window }: Fleet, log: Log, nextUsd: number): Stop | undefined {
  if (budgetUsd === undefined) return undefined;
  const now = new Date();
  const since = periodStart(window ?? now.toISOString().slice(0, 10), now);
  if (!since) {
    const detail = `--budget-window must be a period such as 24h, 7d or 2w, or a past date as YYYY-MM-DD, not "${oneLine(window ?? '', 40)}".`;
    return { reason: 'usage', detail };
  }
  const audit = readAudit(paths, since);
  if (!audit.ok) return cannotKeep(audit.message);
  // An attempt's id starts with that of its run, whose line already holds what the attempt has spent.
  const isOwn = ({ id }: AuditLine): boolean => lastOf(log.events, 'run')?.id.startsWith(id) ?? false;
  const others = audit.value.lines.filter((line) => !isOwn(line) && new Date(line.at) >= since);
  const recordedUsd = costOf(audit.value.lines.filter(isOwn));
  const isUnrecorded = lastOf(log.events, 'reply') && roundUsd(recordedUsd) < spentUsd(log.events);
  if (isUnrecorded) return cannotKeep("This run's spend could not be recorded.");
  const ownUsd = Math.max(recordedUsd, spentUsd(log.events));
  const spent = roundUsd(costOf(others) + ownUsd);
  if (spent < budgetUsd && roundUsd(spent + nextUsd) <= budgetUsd) return undefined;
  const period = window ? `since ${since.toISOString().slice(0, 16).replace('T', ' ')} UTC` : 'today (UTC)';
  const next = nextUsd > 0 ? `, and the next round would cost about ${formatUsd(nextUsd)}` : '';
  return {
    reason: 'budget',
    detail: `The runs in this folder have spent ${formatUsd(spent)} of ${formatUsd(budgetUsd)} ${period}${next}. Raise --fleet-budget, or wait.`,
  };
}

function takeLeases(setup: FleetSetup, log: Log): Stop | undefined {
  const { fleet, paths, dryRun } = setup;
  if (fleet.leases.length === 0 || dryRun || paths.root !== fleet.paths.root) return undefined;
  const wanted: string[] = [];
  for (const typed of fleet.leases) {
    const place = fleet.paths.resolve(typed, 'inside');
    if (!place.ok) return { reason: 'usage', detail: `--lease: ${place.message}` };
    wanted.push(place.value.path);
  }
  const taken = lease(setup, log, wanted);
  return taken.ok ? undefined : { reason: 'collision', detail: taken.message };
}

/** Asked before each round, since a stalled run can lose its leases. */
export function fleetStop(setup: FleetSetup, log: Log, nextUsd: number): Stop | undefined {
  const refusal = overBudget(setup.fleet, log, nextUsd);
  if (refusal) return refusal;
  return takeLeases(setup, log);
}

/** Lets `work` begin if the fleet has room for it. */
export async function inFleet(setup: FleetSetup, log: Log, work: () => Promise<Stop>): Promise<Stop> {
  const room = setup.fleet.budgetUsd === undefined ? undefined : checkAuditRoom(setup.fleet.paths);
  if (room?.ok === false) return cannotKeep(room.message);
  const stop = fleetStop(setup, log, 0) ?? (await work());
  const began = lastOf(log.events, 'round') ?? lastOf(log.events, 'spend');
  const turnedAway = !began && (stop.reason === 'budget' || stop.reason === 'collision');
  if (!setup.fleet.unattended || !turnedAway) return stop;
  // Once a model is chosen the summary is shown, which gives no reason for a run without a verdict.
  if (lastOf(log.events, 'model')) log.add({ type: 'notice', text: stop.detail });
  return { ...stop, reason: 'nothing-to-do' };
}
