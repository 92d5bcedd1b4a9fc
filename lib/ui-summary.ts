/** The few lines that close a run: files, verdict, cost. */
import type { Change } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, oneLine, plural } from './core-text.ts';
import type { Outcome } from './session-outcome.ts';
import type { Screen, Span } from './term-output.ts';

const MAX_FILES = 20;
const LETTERS = { created: 'A', modified: 'M', deleted: 'D' };

export function showChanges(screen: Screen, changes: readonly Change[]): void {
  const shown = changes.slice(0, MAX_FILES).map((change) => ({ ...change, path: oneLine(change.path, 200) }));
  const width = Math.min(60, Math.max(0, ...shown.map(({ path }) => path.length)));
  for (const { kind, path, added, removed } of shown) {
    screen.line(`  ${LETTERS[kind]} ${path.padEnd(width)}  `, ['green', `+${added}`], ' ', ['red', `−${removed}`]);
  }
  if (changes.length > MAX_FILES) screen.line(['dim', `  and ${plural(changes.length - MAX_FILES, 'more file')}`]);
}

function verdictLine({ verdict, verification, changes, dryRun, stoppedBecause }: Outcome): Span[] {
  const why = verification.reasons
    .map((reason) => (reason.kind === 'blocked' ? `The model is blocked: ${reason.detail}` : reason.detail))
    .join('\n  ');
  if (verdict === 'verified')
    return [['green', '✔ VERIFIED'], `  ${verification.checks.map((check) => check.command).join(' · ')} passed`];
  if (verdict === 'failed') return [['red', '✘ FAILED'], `  ${why}`];
  if (verdict === null) return [['yellow', `■ ${stoppedBecause?.toUpperCase()}`]];
  const plain = dryRun
    ? 'dry run: nothing was written or run'
    : changes.length > 0
      ? 'no check ran on these changes'
      : 'nothing was changed';
  return [['yellow', '○ UNCHECKED'], `  ${why || plain}`];
}

function costLine({ budget, costUsd, rounds, tokens, cache, model }: Outcome): string {
  const spent = `${budget.estimated ? 'about ' : ''}${formatUsd(budget.spentUsd)}${budget.estimated ? (costUsd === null ? ' (a guess)' : ' (estimated)') : ''}`;
  const parts = [
    budget.limitUsd === null ? `${spent}, no ceiling` : `${spent} of ${formatUsd(budget.limitUsd)}`,
    plural(rounds, 'round'),
    tokens > 0 && `${formatCount(tokens)} tokens${cache ? `, ${Math.round(cache.hitRate * 100)}% cached` : ''}`,
    model,
  ];
  return parts.filter(Boolean).join(' · ');
}

export function showSummary(screen: Screen, outcome: Outcome): void {
  screen.line();
  if (outcome.dryRun && outcome.changes.length > 0) screen.line('Would change:');
  showChanges(screen, outcome.changes);
  screen.line(...verdictLine(outcome));
  if (outcome.checkpoint)
    screen.line(['dim', `Checkpoint ${outcome.checkpoint} · undo with: acuvo rewind ${outcome.checkpoint}`]);
  screen.line(['dim', costLine(outcome)]);
}
