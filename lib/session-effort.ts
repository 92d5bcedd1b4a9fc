/** Folds the attempts of `--best-of` and the rungs of `--until-done` into the outcome, and words them for the summary. */
import { allOf, type RunEvent } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { oneLine, plural } from './core-text.ts';

export function effortOf(events: readonly RunEvent[]) {
  const tried = allOf(events, 'attempt');
  const attempts = tried.map(({ type: _, of: __, ...attempt }) => attempt);
  const rungs = allOf(events, 'rung').map(({ type: _, ...rung }) => rung);
  const winner = attempts.find(({ applied }) => applied)?.number ?? null;
  const skipped = rungs.flatMap((rung) => (rung.skipped ? [rung.tier] : []));
  const reached = rungs.findLast((rung) => !rung.skipped)?.tier ?? null;
  return {
    bestOf: tried[0] ? { of: tried[0].of, winner, attempts } : null,
    escalation: rungs.length > 0 ? { reached, skipped, rungs } : null,
  };
}

export function effortLines({ bestOf, escalation }: ReturnType<typeof effortOf>): string[] {
  const rungs = (escalation?.rungs ?? []).map(
    ({ tier, model, skipped, projectedUsd, sliceUsd, verdict, stoppedBecause, costUsd }) => {
      const needs = projectedUsd === null ? '' : `it needs about ${formatUsd(projectedUsd)}, and `;
      const ending = `${verdict ?? 'stopped'}${stoppedBecause === 'done' ? '' : ` (${stoppedBecause})`} · ${formatUsd(costUsd)}`;
      return `Rung ${tier}, on ${model}: ${skipped ? `skipped as unaffordable: ${needs}its slice is ${formatUsd(sliceUsd ?? 0)}` : ending}`;
    },
  );
  const attempts = (bestOf?.attempts ?? []).map(({ number, verdict, applied, rounds, costUsd, why }) => {
    const parts = [
      `${verdict ?? 'stopped'}${applied ? ' in its copy, and applied' : ''}`,
      plural(rounds, 'round'),
      formatUsd(costUsd),
    ];
    return `Attempt ${number} of ${bestOf?.of}: ${[...parts, ...(why ? [oneLine(why, 160)] : [])].join(' · ')}`;
  });
  return [...rungs, ...attempts];
}
