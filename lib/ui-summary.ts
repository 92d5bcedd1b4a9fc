/** The few lines that close a run: files, verdict, cost. */
import type { Change, Stop } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, listed, oneLine, plural } from './core-text.ts';
import { effortLines } from './session-effort.ts';
import type { Outcome } from './session-outcome.ts';
import type { Screen, Span } from './term-output.ts';
import { showAuto } from './ui-auto.ts';

type Lines = Pick<Screen, 'line'>;

const MAX_FILES = 20;
const LETTERS = { created: 'A', modified: 'M', deleted: 'D' };

export function diffLine(line: string): Span {
  return [line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim', `    ${line}`];
}

function showChanges(screen: Lines, changes: readonly Change[]): void {
  const shown = changes.slice(0, MAX_FILES).map((change) => ({ ...change, path: oneLine(change.path, 200) }));
  const width = Math.min(60, Math.max(0, ...shown.map(({ path }) => path.length)));
  for (const { kind, path, added, removed } of shown) {
    screen.line(`  ${LETTERS[kind]} ${path.padEnd(width)}  `, ['green', `+${added}`], ' ', ['red', `−${removed}`]);
  }
  if (changes.length > MAX_FILES) screen.line(['dim', `  and ${plural(changes.length - MAX_FILES, 'more file')}`]);
}

function proved({ checks, fixed, compared }: Outcome['verification']): string {
  const passes = checks
    .filter(({ passed }) => passed)
    .map(({ command, tests, warnings }) => {
      const counts = tests
        ? `: ${formatCount(tests.passed)} passed${tests.skipped ? `, ${tests.skipped} skipped` : ''}`
        : ' passed';
      return `${oneLine(command, 120)}${counts}${warnings ? ` with ${plural(warnings, 'warning')}` : ''}`;
    });
  return [...passes, fixed.length > 0 && `fixed ${listed(fixed)}`, compared && 'broke none']
    .filter(Boolean)
    .join(' · ');
}

function verdictLine({ verdict, verification, changes, dryRun, stoppedBecause, error }: Outcome): Span[] {
  const reasons = verification.reasons.map(({ kind, detail }) =>
    kind === 'blocked' ? `The model is blocked: ${detail}` : detail,
  );
  const why = reasons.join('\n').replaceAll('\n', '\n  ');
  if (verdict === 'verified') return [['green', '✔ VERIFIED'], `  ${proved(verification)}`];
  if (verdict === 'failed') return [['red', '✘ FAILED'], `  ${why}`];
  if (verdict === 'unproven') return [['yellow', '? UNPROVEN'], `  ${why}`];
  if (stoppedBecause === 'not-set-up') return [['yellow', '■ NOT SET UP'], `  ${error}`];
  if (verdict === null) return [['yellow', `■ ${stoppedBecause?.toUpperCase()}`]];
  const plain = dryRun
    ? 'dry run: nothing was written or run'
    : changes.length > 0
      ? 'no test ran on these changes'
      : 'nothing was changed';
  return [['yellow', '○ UNCHECKED'], `  ${why || plain}`];
}

/** What the verdict does not cover, and what the user can do about it. */
function caveats({ verdict, verification, acceptance, refutation, note, auto }: Outcome): string[] {
  const { changedTests, untested, flaky, knownFailures, notes, reasons, fixed } = verification;
  const flag = reasons.find(({ acceptedBy }) => acceptedBy)?.acceptedBy;
  const lists = {
    Fixed: verdict === 'verified' ? [] : fixed,
    'Changed tests': reasons.some(({ kind }) => kind === 'tests-weakened') ? [] : changedTests,
    'Never ran': untested,
    Flaky: flaky,
    'Known failures': knownFailures,
  };
  return [
    verdict === 'unproven' && note && !auto && `The model says: ${oneLine(note, 400)}`,
    verdict === 'unproven' && flag && `If the change is right, ${flag} accepts it.`,
    ...Object.entries(lists).map(([label, names]) => names.length > 0 && `${label}: ${listed(names, 8)}`),
    ...notes,
    ...(acceptance?.gating === false
      ? acceptance.unmet.map(({ why }) => `From the task, and not required: ${why}`)
      : []),
    refutation &&
      !refutation.refuted &&
      (refutation.unfinished
        ? `The second agent did not finish: ${refutation.unfinished}`
        : 'A second agent found no fault that could be checked.'),
  ].filter((line) => typeof line === 'string' && line !== '') as string[];
}

function costLine({ budget, costUsd, rounds, tokens, cache, model }: Outcome): string {
  const spent = budget.estimated
    ? `about ${formatUsd(budget.spentUsd)} (${costUsd === null ? 'a guess' : 'estimated'})`
    : formatUsd(budget.spentUsd);
  const parts = [
    budget.limitUsd === null ? `${spent}, no ceiling` : `${spent} of ${formatUsd(budget.limitUsd)}`,
    plural(rounds, 'round'),
    tokens > 0 && `${formatCount(tokens)} tokens${cache ? `, ${Math.round(cache.hitRate * 100)}% cached` : ''}`,
    model,
  ];
  return parts.filter(Boolean).join(' · ');
}

function showVerdict(screen: Lines, outcome: Outcome): void {
  const { dryRun, changes, verification } = outcome;
  screen.line();
  showAuto(screen, outcome);
  if (dryRun && changes.length > 0) screen.line('Would change:');
  showChanges(screen, changes);
  screen.line(...verdictLine(outcome));
  for (const line of verification.testDiff?.split('\n') ?? []) screen.line(diffLine(line));
  for (const line of caveats(outcome)) screen.line(`  ${line}`);
  for (const line of effortLines(outcome)) screen.line(`  ${line}`);
}

/** In a conversation, a turn that only answered gets no verdict. */
export function showTurn(screen: Lines, outcome: Outcome, stop: Stop | undefined): void {
  const { changes, verification, verdict } = outcome;
  const judged = verdict !== null && (verification.ran || (verdict !== 'unchecked' && stop?.reason === 'done'));
  if (judged || changes.length > 0) showVerdict(screen, outcome);
  else if (stop?.detail) screen.line(['yellow', stop.detail]);
}

export function showSummary(screen: Screen, outcome: Outcome): void {
  const { checkpoint } = outcome;
  showVerdict(screen, outcome);
  if (checkpoint) screen.line(['dim', `Checkpoint ${checkpoint} · undo with: acuvo rewind ${checkpoint}`]);
  if (outcome.model) screen.line(['dim', costLine(outcome)]);
}
