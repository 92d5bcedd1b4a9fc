/** The few lines that close a run: files, verdict, cost. */

import { UNPROVEN_KINDS } from './core-check.ts';
import type { Change, Stop, StopReason } from './core-event.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, formatSeconds, listed, oneLine, plural, shownName } from './core-text.ts';
import { batchText } from './session-auto.ts';
import { effortLines } from './session-effort.ts';
import type { Outcome } from './session-outcome.ts';
import { plainText, type Screen, type Span } from './term-output.ts';

type LineWriter = Pick<Screen, 'line'> & Partial<Pick<Screen, 'isTerminal'>>;

const MAX_FILES = 20;
/** On a terminal, a longer proof is shown a part to a line. */
const MAX_PROOF_CHARS = 100;
const MAX_SURVIVORS = 10;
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
    // A binary file has no lines to count.
    if (added + removed === 0) screen.line(`  ${LETTERS[kind]} ${path}`);
    else screen.line(`  ${LETTERS[kind]} ${path.padEnd(width)}  `, ['green', `+${added}`], ' ', ['red', `−${removed}`]);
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

/** Says whether the change is shown to do something, or only to break nothing. */
function describeEvidence({ proof, checks, compared }: Outcome['verification']): string {
  const { failsWithout, missingName } = proof;
  const strong = failsWithout.filter((name) => !missingName.includes(name));
  if (strong.length > 0) return `proved by ${listed(strong)}${compared ? ' · broke none' : ''}`;
  if (missingName.length > 0) return `weakly proved by ${listed(missingName)}: without the change, a name is missing`;
  return checks.some(({ kind }) => kind === 'test')
    ? 'shows only that nothing broke: no test fails without the change'
    : 'shows only that nothing broke: no test ran';
}

function describeProof({ verification, changes }: Outcome, onTerminal: boolean): string {
  const parts = verification.checks.filter(({ passed }) => passed).map(describePass);
  const hasWork = changes.length > 0 || verification.compared;
  if (hasWork) parts.push(describeEvidence(verification));
  const inOneLine = parts.join(' · ');
  return onTerminal && inOneLine.length > MAX_PROOF_CHARS ? parts.join('\n  ') : inOneLine;
}

function mutantLines({ mutants }: Outcome['verification']): string[] {
  if (!mutants) return [];
  const { killed, survived, untried, durationMs } = mutants;
  const counts = `${killed} killed, ${survived.length} survived${untried > 0 ? `, ${untried} not tried` : ''}`;
  const lines = survived
    .slice(0, MAX_SURVIVORS)
    .map(({ path, line, change }) => `  ${shownName(path)}:${line}  ${change}`);
  return [`Mutants: ${counts}, in ${formatSeconds(durationMs)}`, ...lines];
}

/** The flag that would let the work through, if one would. */
function waysOut({ verdict, verification: { reasons } }: Outcome): string[] {
  if (verdict === 'failed')
    return reasons.every(({ acceptedBy }) => acceptedBy)
      ? [`If those failures are not this work's to fix, ${reasons[0]?.acceptedBy} passes it.`]
      : [];
  const waivable = reasons.filter(({ kind }) => UNPROVEN_KINDS.some((each) => each === kind));
  const flags = new Set(waivable.map(({ kind, acceptedBy }) => acceptedBy ?? `--waive ${kind}`));
  return flags.size > 0 ? [`If the change is right, ${[...flags].join(' ')} accepts it.`] : [];
}

function whyUnchecked({ dryRun, changes }: Outcome): string {
  if (dryRun) return 'dry run: nothing was written or run';
  return changes.length > 0 ? 'no test ran on these changes' : 'nothing was changed';
}

/** What was proved, or why nothing was. The evidence comes first, since the text may be cut. */
export function proofText(outcome: Outcome): string {
  const { verdict, verification, error } = outcome;
  if (verdict !== 'verified') return verification.reasons[0]?.detail ?? error ?? whyUnchecked(outcome);
  const passes = verification.checks.filter(({ passed }) => passed).map(describePass);
  return [describeEvidence(verification), ...passes].join(' · ');
}

function verdictLine(outcome: Outcome, onTerminal: boolean): Span[] {
  const { verdict, verification, stoppedBecause, error } = outcome;
  const reasons = verification.reasons.map(({ kind, detail }) =>
    kind === 'blocked' ? `The model is blocked: ${detail}` : detail,
  );
  const why = reasons.join('\n').replaceAll('\n', '\n  ');
  if (verdict === 'verified') return [['green', '✔ VERIFIED'], `  ${describeProof(outcome, onTerminal)}`];
  if (verdict === 'failed') return [['red', '✘ FAILED'], `  ${why}`];
  if (verdict === 'unproven') return [['yellow', '? UNPROVEN'], `  ${why}`];
  if (stoppedBecause === 'not-set-up') return [['yellow', '■ NOT SET UP'], `  ${error}`];
  if (stoppedBecause === 'usage') return [['yellow', '■ USAGE'], `  ${error}`];
  if (verdict === null) return [['yellow', `■ ${stoppedBecause?.toUpperCase()}`]];
  return [['yellow', '○ UNCHECKED'], `  ${why || whyUnchecked(outcome)}`];
}

/** What the verdict does not cover, and what the user can do about it. */
function caveats(outcome: Outcome): string[] {
  const { verdict, verification, acceptance, refutation, note, auto } = outcome;
  const { changedTests, untested, flaky, knownFailures, notes, reasons, fixed, preexisting, waived } = verification;
  const lines: string[] = [];
  if (verdict === 'unproven' && note && !auto) lines.push(`The model says: ${oneLine(note, 400)}`);
  lines.push(...waysOut(outcome));
  for (const { kind, detail } of waived) lines.push(`Waived (${kind}): ${detail}`);
  // The first two are left out where the verdict's own line has named them.
  const lists = {
    Fixed: verdict === 'verified' ? [] : fixed,
    'Changed tests': reasons.some(({ kind }) => kind === 'tests-weakened') ? [] : changedTests,
    'Never ran': untested,
    Flaky: flaky,
    'Known failures': knownFailures,
    'Failing as before': verdict === 'failed' ? [] : preexisting,
  };
  for (const [label, names] of Object.entries(lists)) {
    if (names.length > 0) lines.push(`${label}: ${listed(names, 8)}`);
  }
  lines.push(...mutantLines(verification), ...notes.filter(Boolean).map((text) => text.replaceAll('\n', '\n    ')));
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
  screen.line(...verdictLine(outcome, screen.isTerminal?.() ?? false));
  for (const line of verification.testDiff?.split('\n') ?? []) screen.line(diffLine(line));
  for (const line of caveats(outcome)) screen.line(`  ${line}`);
  for (const line of effortLines(outcome)) screen.line(`  ${line}`);
}

/** The verdict and its caveats, for another program to show. */
export function verdictAsText(outcome: Outcome): string {
  return [plainText(verdictLine(outcome, false)), ...caveats(outcome)].join('\n  ');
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
