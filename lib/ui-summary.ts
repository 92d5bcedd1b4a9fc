/** The few lines that close a run: files, verdict, cost. */
import type { Change, Stop, StopReason } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, listed, oneLine, plural } from './core-text.ts';
import { batchText } from './session-auto.ts';
import { effortLines } from './session-effort.ts';
import type { Outcome } from './session-outcome.ts';
import type { Screen, Span } from './term-output.ts';

type LineWriter = Pick<Screen, 'line'>;

const MAX_FILES = 20;
const LETTERS = { created: 'A', modified: 'M', deleted: 'D' };
/** Why an `--auto` run stopped, in words. */
const AUTO_STOPS: Partial<Record<StopReason, string>> = {
  done: 'the task list is done',
  stuck: 'three turns in a row failed or changed nothing',
  unfinished: 'the task list could not be finished',
  budget: 'the budget ran out',
  'time-limit': 'the time limit was reached',
  'iteration-cap': 'the limit on turns was reached',
  interrupted: 'it was interrupted',
  injection: 'the injection guard blocked it',
};

export function diffLine(line: string): Span {
  const indented = `    ${line}`;
  if (line.startsWith('+')) return ['green', indented];
  if (line.startsWith('-')) return ['red', indented];
  return ['dim', indented];
}

/** What an `--auto` run says ahead of its files and its verdict. */
function showAuto(screen: LineWriter, { auto, error, readOnlyTouched }: Outcome): void {
  if (!auto) return;
  const { stoppedBecause, iterations, steps, batches, finalChecks } = auto;
  const why = (stoppedBecause && AUTO_STOPS[stoppedBecause]) ?? error?.replace(/\.$/, '');
  screen.line(['bold', `Stopped after ${plural(iterations, 'turn')}: ${why}.`]);
  const open = steps.filter(({ state }) => state !== 'done');
  if (steps.length > 0) screen.line(`  ${steps.length - open.length} of ${plural(steps.length, 'step')} marked done.`);
  for (const { state, text } of open) screen.line(`  [${state}] ${oneLine(text, 120)}`);
  for (const text of batches.map(batchText)) screen.line(`  ${text}`);
  for (const { command, passed, warnings } of finalChecks) {
    const result = `${passed ? 'passed' : 'failed'}, ${plural(warnings, 'warning')}`;
    screen.line(`  Final check \`${oneLine(command, 120)}\`: ${passed === null ? 'not run' : result}.`);
  }
  if (readOnlyTouched.length > 0) screen.line(`  Read-only files touched: ${listed(readOnlyTouched, 20)}.`);
}

function showChanges(screen: LineWriter, changes: readonly Change[]): void {
  const shown = changes.slice(0, MAX_FILES).map((change) => ({ ...change, path: oneLine(change.path, 200) }));
  const width = Math.min(60, Math.max(0, ...shown.map(({ path }) => path.length)));
  for (const { kind, path, added, removed } of shown) {
    screen.line(`  ${LETTERS[kind]} ${path.padEnd(width)}  `, ['green', `+${added}`], ' ', ['red', `−${removed}`]);
  }
  if (changes.length > MAX_FILES) screen.line(['dim', `  and ${plural(changes.length - MAX_FILES, 'more file')}`]);
}

function describePass({ command, tests, warnings }: Outcome['verification']['checks'][number]): string {
  let text = oneLine(command, 120);
  text += tests ? `: ${formatCount(tests.passed)} passed` : ' passed';
  if (tests?.skipped) text += `, ${tests.skipped} skipped`;
  if (warnings) text += ` with ${plural(warnings, 'warning')}`;
  return text;
}

function describeProof({ checks, fixed, compared }: Outcome['verification']): string {
  const parts = checks.filter(({ passed }) => passed).map(describePass);
  if (fixed.length > 0) parts.push(`fixed ${listed(fixed)}`);
  if (compared) parts.push('broke none');
  return parts.join(' · ');
}

function whyUnchecked({ dryRun, changes }: Outcome): string {
  if (dryRun) return 'dry run: nothing was written or run';
  return changes.length > 0 ? 'no test ran on these changes' : 'nothing was changed';
}

function verdictLine(outcome: Outcome): Span[] {
  const { verdict, verification, stoppedBecause, error } = outcome;
  const reasons = verification.reasons.map(({ kind, detail }) =>
    kind === 'blocked' ? `The model is blocked: ${detail}` : detail,
  );
  const why = reasons.join('\n').replaceAll('\n', '\n  ');
  if (verdict === 'verified') return [['green', '✔ VERIFIED'], `  ${describeProof(verification)}`];
  if (verdict === 'failed') return [['red', '✘ FAILED'], `  ${why}`];
  if (verdict === 'unproven') return [['yellow', '? UNPROVEN'], `  ${why}`];
  if (stoppedBecause === 'not-set-up') return [['yellow', '■ NOT SET UP'], `  ${error}`];
  if (verdict === null) return [['yellow', `■ ${stoppedBecause?.toUpperCase()}`]];
  return [['yellow', '○ UNCHECKED'], `  ${why || whyUnchecked(outcome)}`];
}

/** What the verdict does not cover, and what the user can do about it. */
function caveats({ verdict, verification, acceptance, refutation, note, auto }: Outcome): string[] {
  const { changedTests, untested, flaky, knownFailures, notes, reasons, fixed } = verification;
  const lines: string[] = [];
  if (verdict === 'unproven') {
    const flag = reasons.find(({ acceptedBy }) => acceptedBy)?.acceptedBy;
    if (note && !auto) lines.push(`The model says: ${oneLine(note, 400)}`);
    if (flag) lines.push(`If the change is right, ${flag} accepts it.`);
  }
  // The first two are left out where the verdict's own line has named them.
  const lists = {
    Fixed: verdict === 'verified' ? [] : fixed,
    'Changed tests': reasons.some(({ kind }) => kind === 'tests-weakened') ? [] : changedTests,
    'Never ran': untested,
    Flaky: flaky,
    'Known failures': knownFailures,
  };
  for (const [label, names] of Object.entries(lists)) {
    if (names.length > 0) lines.push(`${label}: ${listed(names, 8)}`);
  }
  lines.push(...notes.filter(Boolean));
  if (acceptance?.gating === false) {
    for (const { why } of acceptance.unmet) lines.push(`From the task, and not required: ${why}`);
  }
  if (refutation && !refutation.refuted) {
    if (refutation.unfinished) lines.push(`The second agent did not finish: ${refutation.unfinished}`);
    else lines.push('A second agent found no fault that could be checked.');
  }
  return lines;
}

function costLine({ budget, costUsd, rounds, tokens, cache, model }: Outcome): string {
  let spent = formatUsd(budget.spentUsd);
  if (budget.estimated) spent = `about ${spent} (${costUsd === null ? 'a guess' : 'estimated'})`;
  const ceiling = budget.limitUsd === null ? ', no ceiling' : ` of ${formatUsd(budget.limitUsd)}`;
  const parts = [spent + ceiling, plural(rounds, 'round')];
  if (tokens > 0) {
    const cached = cache ? `, ${Math.round(cache.hitRate * 100)}% cached` : '';
    parts.push(`${formatCount(tokens)} tokens${cached}`);
  }
  if (model) parts.push(model);
  return parts.join(' · ');
}

function showVerdict(screen: LineWriter, outcome: Outcome): void {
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
export function showTurn(screen: LineWriter, outcome: Outcome, stop: Stop | undefined): void {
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
