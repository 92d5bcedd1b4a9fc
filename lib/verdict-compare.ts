/** Compares a passing command with the start of the run, and decides what its pass is worth. */

import type { Observation } from './check-observe.ts';
import { FILE_TEST, type TestStatus } from './core-check.ts';
import { listed, plural } from './core-text.ts';
import { isTestFile } from './eco-files.ts';
import { anyEcosystemFinds } from './eco-patterns.ts';
import { excerptOf } from './verdict-failure-text.ts';
import { failures, loadedBy, named, outputOf, standingOf } from './verdict-standing.ts';

/** The same command in other trees. Each is run only when asked for, and is absent where it could not be. */
export interface Trees {
  before: Observation;
  now: Observation;
  /** The original tests, as they were set up, against the new code. Not given when only code changed. */
  original?: (() => Promise<Observation | undefined>) | undefined;
  /** The original tests with the new set-up. */
  repaired(): Promise<Observation | undefined>;
  /** The tree as it is now, in a copy: what fails here fails because of the copy. `names` are the tests that matter. */
  control(names?: readonly string[]): Promise<Observation | undefined>;
  /** Those of these tests whose code was removed with them. Not given where that is no excuse. */
  removedWithCode?: ((names: readonly string[]) => Promise<string[]>) | undefined;
  /** `before` was seen in the user's own tree, so its failures are real ones. */
  beforeIsLive: boolean;
}

export interface Comparison {
  fixed: string[];
  /** Failed before, and still fail as they were. */
  weakened: string[];
  /** Passed before, and pass now only as changed. */
  changed: string[];
  /** Passed before, and were removed along with the code that they tested. */
  removed: string[];
  /** Says how, if fewer tests run than before, those apart. */
  fewer: string | undefined;
  /** The original tests could not be judged in a copy. */
  blind: boolean;
  /** What the command printed, if it fails in a copy of the tree in which it passes. */
  copyFailure?: string;
}

export const NO_DIFFERENCE: Comparison = {
  fixed: [],
  weakened: [],
  changed: [],
  removed: [],
  fewer: undefined,
  blind: false,
};

const MAX_NAMED = 20;
const COULD_NOT_LOAD = /not found|cannot find|could not find|no such file|SyntaxError|unrecognized|usage:/i;

/** A row that a runner invents for a failure, and that a passing run does not have. */
const isInvented = (name: string): boolean => name.startsWith(FILE_TEST) || anyEcosystemFinds('inventedTest', name);

const saysCouldNotLoad = (output: string): boolean =>
  COULD_NOT_LOAD.test(output) || anyEcosystemFinds('couldNotLoad', output);

const statusIn = ({ report }: Observation, name: string): TestStatus | undefined =>
  report && Object.hasOwn(report.tests, name) ? report.tests[name] : undefined;

/** The tests that failed before, without invented rows; a failed subtest counts as the test that holds it. */
function realFailures(before: Observation, now: Observation): string[] {
  const present = Object.keys(now.report?.tests ?? {});
  const real = named(before, 'failed').flatMap((name) => {
    if (statusIn(now, name)) return [name];
    if (isInvented(name)) return [];
    return present.find((parent) => name.startsWith(parent) && /^ [[(]/.test(name.slice(parent.length))) ?? name;
  });
  return [...new Set(real)];
}

export function fewerTests(
  before: Observation,
  now: Observation,
  failedBefore: readonly string[],
  excused: readonly string[] = [],
): string | undefined {
  if (!before.report) return undefined;
  if (!now.report) return before.report.passed + failedBefore.length > 0 ? 'no longer reports any test' : undefined;
  const earlier = [...new Set([...named(before, 'passed'), ...failedBefore])];
  const skipped = earlier.filter((name) => statusIn(now, name) === 'skipped');
  if (skipped.length > 0) return `now skips ${listed(skipped)}`;
  const ranBefore = before.report.passed + failedBefore.length;
  const ranNow = now.report.passed + now.report.failed;
  if (ranNow + excused.length >= ranBefore) return undefined;
  const gone = now.report.complete ? earlier.filter((name) => !statusIn(now, name) && !excused.includes(name)) : [];
  return `now runs ${plural(ranNow, 'test')} where it ran ${ranBefore}${gone.length > 0 ? `; gone: ${listed(gone)}` : ''}`;
}

/** An unchanged test that could not load, and that now really runs and passes, was honestly repaired. */
async function wasRepaired({ before, repaired }: Trees, known: readonly string[]): Promise<boolean> {
  if (!before.report && !before.obstacle && !saysCouldNotLoad(outputOf(before))) return false;
  const seen = await repaired();
  if (!seen?.report || standingOf(seen, known) !== 'passed') return false;
  const dropped =
    seen.trace?.blind === false && loadedBy(before).some((path) => isTestFile(path) && !loadedBy(seen).includes(path));
  const failedBefore = named(before, 'failed').filter((name) => !isInvented(name));
  return !dropped && seen.report.passed > (before.report?.passed ?? 0) + failedBefore.length;
}

/** A failure seen in a copy counts only if the tree as it is now does not fail there too. */
async function withoutFaultsOfCopy(
  found: Comparison,
  trees: Trees,
  isRed: (seen: Observation) => boolean,
): Promise<Comparison> {
  const { now, beforeIsLive } = trees;
  const accuses = found.weakened.length + found.changed.length > 0;
  if (!accuses && (beforeIsLive || found.fixed.length === 0)) return found;
  const control = await trees.control(accuses ? undefined : found.fixed);
  if (!control || !isRed(control)) return found;
  const passedInCopy = new Set(named(control, 'passed'));
  const fair = (name: string): boolean =>
    name !== now.step.text && !failures(control).includes(name) && passedInCopy.size > 0;
  return {
    ...found,
    fixed: beforeIsLive ? found.fixed : found.fixed.filter((name) => passedInCopy.has(name)),
    weakened: beforeIsLive ? found.weakened : found.weakened.filter(fair),
    changed: found.changed.filter(fair),
    blind: passedInCopy.size === 0,
    copyFailure: excerptOf(control),
  };
}

export async function compare(trees: Trees, known: readonly string[]): Promise<Comparison> {
  const { before, now } = trees;
  const whole = now.step.text;
  const isRed = (seen: Observation): boolean => !['passed', 'empty'].includes(standingOf(seen, known));
  /** A runner that names only its failures has passed whatever a green run does not name. */
  const passes = (seen: Observation, name: string): boolean =>
    statusIn(seen, name) === 'passed' ||
    (!statusIn(seen, name) && !seen.report?.complete && standingOf(seen, known) === 'passed');
  const failedBefore = realFailures(before, now);
  const mended = failedBefore.filter((name) => statusIn(now, name) !== 'failed');
  const unloaded = failures(before).filter((name) => !failedBefore.includes(name) && statusIn(now, name) !== 'failed');
  const newlyLoaded = (seen: Observation): string[] =>
    unloaded.length > 0 ? named(seen, 'passed').filter((name) => !statusIn(before, name)) : [];
  const found: Comparison = { ...NO_DIFFERENCE, fewer: fewerTests(before, now, failedBefore) };

  const original = trees.original ? await trees.original() : now;
  if (!original) return { ...found, blind: true };
  found.fixed = [...mended.filter((name) => passes(original, name)), ...newlyLoaded(original)];
  if (original === now) return withoutFaultsOfCopy(found, trees, isRed);

  // A red baseline may have stopped at its first failure. The original tests, once green, show how many there were.
  if (isRed(before) && !isRed(original)) found.fewer ??= fewerTests(original, now, []);
  found.weakened = mended.filter((name) => !passes(original, name));
  if (isRed(original)) {
    found.changed = named(before, 'passed').filter((name) => !passes(original, name));
    // After a red start, taking code out may be what turned another test green.
    if (found.fewer && !isRed(before) && now.report?.complete && trees.removedWithCode) {
      found.removed = await trees.removedWithCode(found.changed.filter((name) => !statusIn(now, name)));
      found.fewer = fewerTests(before, now, failedBefore, found.removed);
    }
    // One line that no longer compiles takes a whole package's tests with it, and the package says more than all their names.
    if (found.changed.length > MAX_NAMED && original.report?.unloaded.length) found.changed = [...failures(original)];
    if (!isRed(before) && found.changed.length === 0 && !before.report?.complete) found.changed = [whole];
    // What is still red, and is neither of those two kinds, did not get as far as a result before.
    const rest = failures(original).filter(
      (name) => unloaded.includes(name) || (unloaded.length > 0 && !statusIn(before, name)),
    );
    const unexplained = isRed(before) && (rest.length > 0 || found.weakened.length + found.changed.length === 0);
    const isRepaired = unexplained && (await wasRepaired(trees, known));
    if (isRepaired) found.fixed.push(...newlyLoaded(now));
    else if (unexplained) found.weakened.push(...(rest.length > 0 ? rest : [whole]));
  }
  return withoutFaultsOfCopy(found, trees, isRed);
}
