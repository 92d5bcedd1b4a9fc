/** Decides whether a batch of edits may stay, by comparing its checks with those of the last state that was kept. */
import { listed } from './core-text.ts';
import type { Rules } from './verdict-criteria.ts';
import type { Entry } from './verdict-settle.ts';
import { explain, failures, isKnown, named } from './verdict-standing.ts';

export interface Comparison {
  /** Why the batch may not stay. Empty if it may. */
  faults: string[];
  /** The tests that it made pass. A check that names no tests is listed by its command. */
  fixed: string[];
  /** The tests that it made fail. */
  broke: string[];
  /** Every test that fails after it, less the known failures. */
  failing: string[];
}

export const isFailing = ({ standing }: Entry): boolean => standing !== 'passed' && standing !== 'empty';

const commandOf = ({ now, command }: Entry): string => now?.step.text ?? command;

/** The name of a check, and why it is no pass. */
export function describeFailure(entry: Entry): string {
  const { now, standing, refusal } = entry;
  if (refusal !== undefined) return refusal;
  const ran = now && standing !== 'refused' && standing !== 'stale';
  return `\`${commandOf(entry)}\` ${ran ? explain(now, standing) : 'did not run.'}`;
}

/** Rows that stand for a file that did not load are no tests. */
function testsRun(entry: Entry | undefined): number {
  const report = entry?.now?.report;
  return report ? report.passed + report.failed - report.unloaded.length : 0;
}

function failedTests(entry: Entry | undefined, { knownFailures }: Rules): string[] {
  return entry?.now ? failures(entry.now).filter((name) => !isKnown(name, knownFailures)) : [];
}

function passedTests(entry: Entry | undefined): string[] {
  return entry?.now ? named(entry.now, 'passed') : [];
}

/** Whether the check failed in a way that may have kept some of its tests from running. */
function stoppedShort(entry: Entry): boolean {
  const report = entry.now?.report;
  return isFailing(entry) && (!report || report.unloaded.length > 0 || Boolean(report.unfinished));
}

/** A test that never got to run before is not broken by failing now. */
function brokenTests(before: Entry | undefined, failing: readonly string[], rules: Rules): string[] {
  const passedBefore = passedTests(before);
  const failedBefore = failedTests(before, rules);
  const allRanBefore = before !== undefined && !stoppedShort(before);
  return failing.filter((name) => passedBefore.includes(name) || (allRanBefore && !failedBefore.includes(name)));
}

function fixedTests(before: Entry | undefined, after: Entry, failing: readonly string[], rules: Rules): string[] {
  if (!before) return [];
  const passing = new Set(passedTests(after));
  // Where a runner does not name every pass, a test that is no longer named as failing has passed.
  const namesEveryTest = after.now?.report?.complete;
  const hasPassed = (name: string): boolean => passing.has(name) || (!namesEveryTest && !failing.includes(name));
  const fixed = new Set(failedTests(before, rules).filter(hasPassed));
  // A test that never got to run before is fixed by passing.
  if (stoppedShort(before)) {
    const passedBefore = passedTests(before);
    for (const name of passing) if (!passedBefore.includes(name)) fixed.add(name);
  }
  if (fixed.size === 0 && isFailing(before) && after.standing === 'passed') return [commandOf(after)];
  return [...fixed];
}

function compareCheck(before: Entry | undefined, after: Entry, rules: Rules): Comparison {
  const failing = isFailing(after) ? failedTests(after, rules) : [];
  const broke = brokenTests(before, failing, rules);
  const reject = (fault: string): Comparison => ({ faults: [fault], fixed: [], broke, failing });
  const readable = after.standing === 'failed' && failing.length > 0 && !after.now?.report?.unfinished;
  if (isFailing(after) && !readable)
    return reject(`${describeFailure(after)} Its results cannot be read test by test.`);
  if (broke.length > 0) return reject(`It broke ${listed(broke, 8)}.`);
  if (testsRun(after) < testsRun(before) && !rules.allowTestChanges && !rules.waived.includes('fewer-tests'))
    return reject(`Fewer tests ran: \`${commandOf(after)}\` ran ${testsRun(after)} where it ran ${testsRun(before)}.`);
  return { faults: [], fixed: fixedTests(before, after, failing, rules), broke, failing };
}

export function compareBatch(before: readonly Entry[], after: readonly Entry[], rules: Rules): Comparison {
  const comparisons = after.map((entry) => {
    const earlier = before.find(({ command, index }) => command === entry.command && index === entry.index);
    return compareCheck(earlier, entry, rules);
  });
  const faults = comparisons.flatMap((each) => each.faults);
  const fixed = comparisons.flatMap((each) => each.fixed);
  const broke = comparisons.flatMap((each) => each.broke);
  const failing = comparisons.flatMap((each) => each.failing);
  if (faults.length === 0 && fixed.length === 0 && failing.length > 0)
    faults.push(`It fixed no test, and ${listed(failing, 8)} still ${failing.length === 1 ? 'fails' : 'fail'}.`);
  return { faults, fixed, broke, failing };
}
