/** What a reviewer needs to know first. The page and the step summary both say it. */
import type { CheckReport, Outcome } from './core-outcome.ts';
import { formatCount, plural } from './core-text.ts';
import type { Review } from './verdict-review.ts';
import type { LineMark, ReviewedFile } from './verdict-review-diff.ts';

export interface Answer {
  tone: 'good' | 'doubt' | 'bad';
  /** The verdict, or what stands for it. */
  word: string;
  sentence: string;
}

/** `name` is the project's text, and `remark` is ours. */
export interface FactItem {
  name?: string;
  remark?: string;
}

export interface Fact {
  label: string;
  items: FactItem[];
}

export const MARK_WORDS: Readonly<Record<LineMark, string>> = {
  pinned: 'pinned',
  'only-run': 'only run',
  'never-run': 'never run',
  'not-watched': 'not watched',
};
export const MARKS = Object.keys(MARK_WORDS) as LineMark[];

export function countMarked(files: readonly ReviewedFile[], wanted: LineMark): number {
  return files.reduce((sum, { lines }) => sum + lines.filter(({ mark }) => mark === wanted).length, 0);
}

function answerIfVerified({ verification }: Outcome, review: Review | undefined): Answer {
  const { proof, waived, mutants, changedTests, untested } = verification;
  const doubt = (sentence: string): Answer => ({ tone: 'doubt', word: 'verified', sentence });
  if (waived.length > 0) return doubt(`The checks pass, with ${plural(waived.length, 'objection')} waived.`);
  if (changedTests.length > 0)
    return doubt(`The checks pass, but ${plural(changedTests.length, 'test')} had to be changed. Read why first.`);
  if (proof.failsWithout.length === 0) return doubt('Nothing broke, but no test shows that the change does anything.');
  const isWeak = proof.failsWithout.length === proof.missingName.length;
  if (isWeak && !mutants?.killed) return doubt('Nothing broke, but the tests show only that a new name exists.');
  const gaps = review?.findings.length || untested.length;
  if (gaps > 0) return doubt(`Nothing broke and the change is tested, with ${plural(gaps, 'gap')} to read.`);
  return { tone: 'good', word: 'verified', sentence: 'Nothing broke, and the tests prove the change.' };
}

/** To the question "can I merge this?". */
export function answerOf(outcome: Outcome, review: Review | undefined): Answer {
  const { verdict, stoppedBecause } = outcome;
  if (verdict === 'verified') return answerIfVerified(outcome, review);
  if (verdict === 'failed') return { tone: 'bad', word: verdict, sentence: 'Do not merge this yet.' };
  if (verdict === 'unproven')
    return { tone: 'bad', word: verdict, sentence: 'Not yet: the checks do not prove this change.' };
  if (verdict === 'unchecked') return { tone: 'doubt', word: verdict, sentence: 'No check ran on this change.' };
  if (stoppedBecause === 'nothing-to-do') return { tone: 'doubt', word: 'unchanged', sentence: 'There is no change.' };
  return { tone: 'bad', word: 'not judged', sentence: 'The gate did not finish, so nothing is known.' };
}

/** Why the verdict is no pass. */
export function reasonsOf({ verdict, verification, error }: Outcome): string[] {
  return verdict === null && error ? [error] : verification.reasons.map(({ detail }) => detail);
}

function checkItem({ command, tests, passed, exitCode }: CheckReport): FactItem {
  if (!tests) return { name: command, remark: passed ? 'passed' : `failed with exit ${exitCode}` };
  const counts = [`${formatCount(tests.passed)} passed`];
  if (tests.failed) counts.push(`${formatCount(tests.failed)} failed`);
  else if (!passed) counts.push(`exit ${exitCode}`);
  if (tests.skipped) counts.push(`${formatCount(tests.skipped)} skipped`);
  return { name: command, remark: counts.join(', ') };
}

function proofItems({ verdict, verification: { proof, ran } }: Outcome): FactItem[] {
  const { failsWithout, missingName } = proof;
  if (failsWithout.length === 0) return ran && verdict !== 'failed' ? [{ remark: 'none' }] : [];
  return failsWithout.map((name) =>
    missingName.includes(name) ? { name, remark: 'only because a name is missing' } : { name },
  );
}

function lineItems(files: readonly ReviewedFile[]): FactItem[] {
  const counts = MARKS.map((mark) => ({ mark, count: countMarked(files, mark) })).filter(({ count }) => count > 0);
  if (counts.length === 0) return [];
  return [{ remark: counts.map(({ mark, count }) => `${formatCount(count)} ${MARK_WORDS[mark]}`).join(', ') }];
}

function mutantItems({ verification: { mutants } }: Outcome): FactItem[] {
  if (!mutants) return [];
  const { killed, survived, untried } = mutants;
  if (killed + survived.length + untried === 0) return [];
  return [{ remark: `${killed} killed, ${survived.length} survived${untried > 0 ? `, ${untried} not tried` : ''}` }];
}

function sizeItems({ changes }: Outcome): FactItem[] {
  if (changes.length === 0) return [];
  const total = (side: 'added' | 'removed'): string => formatCount(changes.reduce((sum, each) => sum + each[side], 0));
  return [{ remark: `${plural(changes.length, 'file')}, +${total('added')} −${total('removed')}` }];
}

/** Only those that have something to say. */
export function factsOf(outcome: Outcome, review: Review | undefined): Fact[] {
  const { verification } = outcome;
  const { hollow, passesAnyway } = verification.proof;
  const named = (names: readonly string[]): FactItem[] => names.map((name) => ({ name }));
  const facts: Record<string, FactItem[]> = {
    Checks: verification.checks.map(checkItem),
    'Newly failing': named(verification.broke),
    'Failing as before': named(verification.preexisting),
    'Fail without the change': proofItems(outcome),
    'Cannot fail': named(hollow),
    'Pass without it too': named(passesAnyway.filter((name) => !hollow.includes(name))),
    'Tests that had to change': named(verification.changedTests),
    'Known failures': named(verification.knownFailures),
    Flaky: named(verification.flaky),
    Waived: verification.waived.map(({ kind }) => ({ name: kind })),
    'Changed lines': lineItems(review?.files ?? []),
    'Never ran': named(verification.untested),
    Mutants: mutantItems(outcome),
    'Pages seen': named(review?.screenshots.map(({ page }) => page) ?? []),
    Size: sizeItems(outcome),
  };
  return Object.entries(facts).flatMap(([label, items]) => (items.length > 0 ? { label, items } : []));
}
