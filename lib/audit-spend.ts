/** Adds up the audit log by day and by model. Days are UTC, like the log's file names. */
import type { AuditLine } from './audit-write.ts';
import { roundUsd } from './core-money.ts';
import { compareText } from './core-text.ts';

const HOURS = { h: 1, d: 24, w: 168 };

/** The start of `24h`, `7d`, `2w` or `2026-12-01`; `undefined` for anything else, and for a date to come. */
export function periodStart(typed: string, now: Date): Date | undefined {
  const [, count, unit] = /^([1-9]\d{0,4})([hdw])$/.exec(typed.trim().toLowerCase()) ?? [];
  if (unit) return new Date(now.getTime() - Number(count) * HOURS[unit as keyof typeof HOURS] * 3_600_000);
  const date = new Date(`${typed.trim()}T00:00:00Z`);
  // The round trip refuses a day such as 30 February, which Date would roll over.
  return date <= now && date.toISOString().slice(0, 10) === typed.trim() ? date : undefined;
}

export interface Total {
  /** What is known. Runs of unknown cost add nothing here and are counted in `unknownRuns`. */
  usd: number;
  estimatedUsd: number;
  runs: number;
  unknownRuns: number;
}

function totalOf(runs: AuditLine['spend'][]): Total {
  const sum = (parts: AuditLine['spend']): number => roundUsd(parts.reduce((total, { usd }) => total + usd, 0));
  return {
    usd: sum(runs.flat()),
    estimatedUsd: sum(runs.flat().filter(({ estimated }) => estimated)),
    runs: runs.length,
    unknownRuns: runs.filter((parts) => parts.some(({ unknownCalls }) => unknownCalls > 0)).length,
  };
}

function grouped(entries: [string, AuditLine['spend']][]): [string, Total][] {
  const groups = new Map<string, AuditLine['spend'][]>();
  for (const [key, spend] of entries) groups.get(key)?.push(spend) ?? groups.set(key, [spend]);
  return [...groups].map(([key, runs]) => [key, totalOf(runs)]);
}

export function spendReport(all: readonly AuditLine[], since: Date | undefined) {
  const lines = all.filter(({ at }) => !since || new Date(at) >= since);
  const days = grouped(lines.map(({ at, spend }) => [at.slice(0, 10), spend]));
  const models = grouped(
    lines.flatMap(({ spend }) => spend.map((part): [string, AuditLine['spend']] => [part.model, [part]])),
  );
  return {
    since: since?.toISOString() ?? null,
    logReachesBackTo: all.at(-1)?.at ?? null,
    total: totalOf(lines.map(({ spend }) => spend)),
    unfinishedRuns: lines.filter(({ exitCode }) => exitCode === null).length,
    byDay: days.map(([day, total]) => ({ day, ...total })).sort((a, b) => compareText(b.day, a.day)),
    byModel: models.map(([model, total]) => ({ model, ...total })).sort((a, b) => b.usd - a.usd),
  };
}
