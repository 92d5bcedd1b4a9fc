/** Folds the attempts of `--best-of` and the rungs of `--until-done` into the outcome, and words them for the summary. */
import { type AttemptRecord, allOf, type RunEvent, type RungRecord } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import type { BestOfReport, EscalationReport, Outcome } from './core-outcome.ts';
import { oneLine, plural } from './core-text.ts';

type Effort = Pick<Outcome, 'bestOf' | 'escalation'>;

function bestOfReport(events: readonly RunEvent[]): BestOfReport | null {
  const tried = allOf(events, 'attempt');
  const first = tried[0];
  if (!first) return null;
  const attempts = tried.map(({ type: _type, of: _of, ...attempt }) => attempt).sort((a, b) => a.number - b.number);
  const winner = attempts.find(({ applied }) => applied)?.number ?? null;
  return { of: first.of, winner, attempts };
}

function escalationReport(events: readonly RunEvent[]): EscalationReport | null {
  const rungs = allOf(events, 'rung').map(({ type: _type, ...rung }) => rung);
  if (rungs.length === 0) return null;
  const reached = rungs.findLast((rung) => !rung.skipped)?.tier ?? null;
  const skipped = rungs.filter((rung) => rung.skipped).map((rung) => rung.tier);
  return { reached, skipped, rungs };
}

export function effortOf(events: readonly RunEvent[]): Effort {
  return { bestOf: bestOfReport(events), escalation: escalationReport(events) };
}

function rungLine(rung: RungRecord): string {
  const heading = `Rung ${rung.tier}, on ${rung.model}`;
  if (rung.skipped) {
    const needs = rung.projectedUsd === null ? '' : `it needs about ${formatUsd(rung.projectedUsd)}, and `;
    return `${heading}: skipped as unaffordable: ${needs}its slice is ${formatUsd(rung.sliceUsd ?? 0)}`;
  }
  const stoppedShort = rung.stoppedBecause === 'done' ? '' : ` (${rung.stoppedBecause})`;
  return `${heading}: ${rung.verdict ?? 'stopped'}${stoppedShort} · ${formatUsd(rung.costUsd)}`;
}

function attemptLine(attempt: AttemptRecord, of: number): string {
  const applied = attempt.applied ? ' in its copy, and applied' : '';
  const parts = [
    `${attempt.verdict ?? 'stopped'}${applied}`,
    plural(attempt.rounds, 'round'),
    formatUsd(attempt.costUsd),
  ];
  if (attempt.why) parts.push(oneLine(attempt.why, 160));
  return `Attempt ${attempt.number} of ${of}: ${parts.join(' · ')}`;
}

export function effortLines({ bestOf, escalation }: Effort): string[] {
  const rungs = escalation?.rungs.map(rungLine) ?? [];
  const attempts = bestOf?.attempts.map((attempt) => attemptLine(attempt, bestOf.of)) ?? [];
  return [...rungs, ...attempts];
}
