/** Adds up the audit log by day and by model. Days are UTC, like the log's file names. */
import type { AuditLine, ModelSpend } from './audit-write.ts';
import { roundUsd } from './core-money.ts';
import { compareText } from './core-text.ts';

const HOUR_MS = 3_600_000;
const UNIT_MS = { h: HOUR_MS, d: 24 * HOUR_MS, w: 7 * 24 * HOUR_MS };

/** The start of `24h`, `7d`, `2w` or `2026-12-01`; `undefined` for anything else, and for a date to come. */
export function periodStart(typed: string, now: Date): Date | undefined {
  const [, count, unit] = /^([1-9]\d{0,4})([hdw])$/.exec(typed.trim().toLowerCase()) ?? [];
  if (unit) return new Date(now.getTime() - Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS]);
  const date = new Date(`${typed.trim()}T00:00:00Z`);
  // The round trip refuses a day such as 30 February, which Date would roll over.
  return date <= now && date.toISOString().slice(0, 10) === typed.trim() ? date : undefined;
}

export interface Total {
  /** What is known. Runs of unknown cost add nothing here and are counted in `unknownRuns`. */
  usd: number;
  /** The part of `usd` that is our estimate, not a server's figure. */
  estimatedUsd: number;
  /** How many runs there were. */
  runs: number;
  /** The runs that made a call of unknown cost. */
  unknownRuns: number;
}

export interface SpendReport {
  /** The start of the period, as an ISO time; `null` for all time. */
  since: string | null;
  /** When the oldest run that was read began. */
  logReachesBackTo: string | null;
  /** Over the whole period. */
  total: Total;
  /** The runs that are still going, or were killed. */
  unfinishedRuns: number;
  /** The latest first. */
  byDay: (Total & { day: string })[];
  /** The dearest first. */
  byModel: (Total & { model: string })[];
}

/** What one run spent, or the part of that which is being added up. */
type RunSpend = readonly ModelSpend[];

function sumUsd(parts: RunSpend): number {
  return roundUsd(parts.reduce((sum, { usd }) => sum + usd, 0));
}

function totalOf(runs: readonly RunSpend[]): Total {
  const parts = runs.flat();
  return {
    usd: sumUsd(parts),
    estimatedUsd: sumUsd(parts.filter(({ estimated }) => estimated)),
    runs: runs.length,
    unknownRuns: runs.filter((run) => run.some(({ unknownCalls }) => unknownCalls > 0)).length,
  };
}

function addToGroup(groups: Map<string, RunSpend[]>, key: string, spend: RunSpend): void {
  const group = groups.get(key) ?? [];
  group.push(spend);
  groups.set(key, group);
}

/** `all` must be newest first. */
export function spendReport(all: readonly AuditLine[], since: Date | undefined): SpendReport {
  const lines = all.filter(({ at }) => !since || new Date(at) >= since);
  const runsByDay = new Map<string, RunSpend[]>();
  const runsByModel = new Map<string, RunSpend[]>();
  for (const { at, spend } of lines) {
    addToGroup(runsByDay, at.slice(0, 10), spend);
    for (const part of spend) addToGroup(runsByModel, part.model, [part]);
  }
  const byDay = [...runsByDay].map(([day, runs]) => ({ day, ...totalOf(runs) }));
  const byModel = [...runsByModel].map(([model, runs]) => ({ model, ...totalOf(runs) }));
  return {
    since: since?.toISOString() ?? null,
    logReachesBackTo: all.at(-1)?.at ?? null,
    total: totalOf(lines.map(({ spend }) => spend)),
    unfinishedRuns: lines.filter(({ exitCode }) => exitCode === null).length,
    byDay: byDay.toSorted((a, b) => compareText(b.day, a.day)),
    byModel: byModel.toSorted((a, b) => b.usd - a.usd),
  };
}
