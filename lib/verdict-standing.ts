/** What one observed command amounts to. */

import type { Observation } from './check-observe.ts';
import { FILE_TEST, type TestStatus } from './core-check.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { oneLine, plural } from './core-text.ts';
import { anyEcosystemFinds, TEST_SUPPORTS } from './eco-patterns.ts';

/** `empty` ran no test. `blocked` could not start on this machine. */
export type Standing = 'passed' | 'failed' | 'empty' | 'blocked' | 'timeout';

export function named({ report }: Observation, status: TestStatus): string[] {
  return Object.entries(report?.tests ?? {}).flatMap(([name, each]) => (each === status ? [name] : []));
}

export const testNamesOf = (seen: Observation | undefined): string[] => Object.keys(seen?.report?.tests ?? {});

export function failures(seen: Observation): string[] {
  return [...named(seen, 'failed'), ...(seen.report?.unloaded ?? [])];
}

/** A test's name without its file and its suites. */
export const titleOf = (name: string): string => name.split(/ > |: ?/).at(-1) || name;

/** Whether a test ran and failed that does not fail in `control`. Some runners only count their failures. */
export function hasNewFailure(seen: Observation, control: Observation): boolean {
  const count = ({ report }: Observation): number => (report ? report.failed - report.unloaded.length : 0);
  return count(seen) > count(control) || named(seen, 'failed').some((name) => !failures(control).includes(name));
}

export function outputOf({ result }: Observation): string {
  return `${result.head}${result.tail}`;
}

/** An entry names a test, or the suite or file that holds it. It matches whole parts only: `add` is not `adds`. */
export function isKnown(name: string, knownFailures: readonly string[]): boolean {
  return knownFailures.some((entry) =>
    new RegExp(`(?:^|: ?| > |[./(])${escapeRegExp(entry.trim())}(?:$|::| > |[./[)]| \\()`).test(name),
  );
}

function saysNoTests(seen: Observation): boolean {
  const byExitCode = TEST_SUPPORTS.some(({ noTestsExitCodes }) => noTestsExitCodes?.includes(seen.result.exitCode));
  return byExitCode || anyEcosystemFinds('noTests', outputOf(seen));
}

export function standingOf(seen: Observation, knownFailures: readonly string[]): Standing {
  const { result, report, obstacle } = seen;
  if (result.ended === 'timeout') return 'timeout';
  if (result.ended !== 'exited' || obstacle) return 'blocked';
  if (!report) return result.exitCode === 0 ? 'passed' : 'failed';
  const failing = failures(seen);
  const excused =
    failing.length >= report.failed && !report.unfinished && failing.every((name) => isKnown(name, knownFailures));
  if (report.failed > 0 && !excused) return 'failed';
  const noneFound = report.passed === 0 && saysNoTests(seen);
  if (result.exitCode !== 0 && report.failed === 0 && !noneFound) return 'failed';
  return report.passed === 0 || report.unfinished ? 'empty' : 'passed';
}

/** Why it is no pass, to follow the command's name. */
export function explain(seen: Observation, standing: Standing): string {
  const { result, report, obstacle } = seen;
  if (standing === 'timeout')
    return 'did not finish in time. If it is only slow, run it with a larger `timeout`, or raise --command-timeout.';
  if (standing === 'blocked')
    return `cannot run here: ${obstacle ? `${obstacle.reason}. ${obstacle.fix}.` : oneLine(outputOf(seen), 300)}`;
  if (standing === 'empty')
    return report?.unfinished
      ? 'exited before its tests had finished.'
      : `ran no test${report?.skipped ? ` (${report.skipped} skipped)` : ''}.`;
  if (!report?.failed) return `fails with exit ${result.exitCode}.`;
  if (report.unloaded.length === report.failed) return 'fails: its code or its tests do not build or load.';
  return `has ${plural(report.failed, 'failure')}${result.exitCode === 0 ? ', although it exits 0' : ''}.`;
}

/** How any program says that the command named something that is not there. */
const MISTYPED = [
  /not found|no such file|could not find|does not exist/i,
  /unrecognized|unknown (?:option|argument|flag)|unexpected argument|usage:/i,
];

const looksMistyped = (output: string): boolean =>
  matchesAny(output, MISTYPED) || anyEcosystemFinds('mistyped', output);

export function loadedBy({ trace }: Observation): string[] {
  return trace?.runs.flatMap(({ loads }) => loads.map(({ path }) => path)) ?? [];
}

/** Whether passing runs already answer for this test command, as when it is another spelling of one of them. */
export function isCovered(
  seen: Observation,
  greens: readonly Observation[],
  exists: (path: string) => boolean,
): boolean {
  const { step, report, result } = seen;
  if (step.kind !== 'test' || greens.length === 0) return false;
  const passed = new Set(greens.flatMap((green) => named(green, 'passed')));
  const loaded = new Set(greens.flatMap(loadedBy));
  const hasRun = (file: string): boolean =>
    loaded.has(file) || !exists(file) || [...passed].some((name) => name.startsWith(file));
  if (!report) return step.entry ? hasRun(step.entry) : result.exitCode !== 0 && looksMistyped(outputOf(seen));
  const ran = [...named(seen, 'passed'), ...named(seen, 'failed')];
  const files = report.unloaded.map((name) => name.replace(/^file: ?/, ''));
  // A second runner, which names the same tests differently, is simply run again.
  const explained = report.complete && (result.exitCode === 0 || report.failed > 0 || report.passed === 0);
  return (
    explained &&
    files.every((file) => /\.\w+$|^\.\//.test(file) && hasRun(file)) &&
    ran.every((name) => passed.has(name) || (name.startsWith(FILE_TEST) && hasRun(name.slice(FILE_TEST.length))))
  );
}
