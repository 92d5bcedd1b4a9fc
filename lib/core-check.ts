/** What a command is for, as far as the verdict cares. */
import type { StopReason } from './core-event.ts';

/**
 * `test`, `build` and `lint` (type checks too) are safe to run again. `script` runs project code and may have side
 * effects. `look` only inspects, so its exit code says nothing about the work.
 */
export type CommandKind = 'test' | 'build' | 'lint' | 'script' | 'look';

export type TestStatus = 'passed' | 'failed' | 'skipped';

/** Starts the name of a row that stands for a whole file, as when it has no tests or does not load. */
export const FILE_TEST = 'file:';

/** What a test runner said of one run. */
export interface TestReport {
  runner: string;
  passed: number;
  failed: number;
  skipped: number;
  /** Each test that the runner named. A name is the same from run to run, and in a copy of the project. */
  tests: Record<string, TestStatus>;
  /** Whether `tests` holds every test. Some runners name only their failures. */
  complete: boolean;
  /** Files or packages whose tests never ran because they could not be loaded or compiled. Counted in `failed`. */
  unloaded: string[];
  /** The runner began and never reached its summary, as when a test ends the process. */
  unfinished?: true;
}

/** What can leave work unproven. `--waive` lifts any of them. */
export const UNPROVEN_KINDS = [
  /** None of the new and changed tests can fail. `--allow-test-changes` accepts it, unless one is new. */
  'hollow-tests',
  /** No check runs any of the new and changed tests. `--allow-test-changes` accepts it, unless one is new. */
  'tests-not-run',
  /**
   * A test failed before, and in its original form still fails against the new code. `--allow-test-changes` accepts
   * it.
   */
  'tests-weakened',
  /**
   * Fewer tests run, one is newly skipped, or the suite is gone. A test that was removed with its code counts only under
   * `--strict`. `--allow-test-changes` accepts it.
   */
  'fewer-tests',
  /**
   * Under `--strict`, or with a copy that may load the live tree: a test passed before, and had to be changed to pass
   * now. `--allow-test-changes` accepts it.
   */
  'tests-changed',
  /**
   * New code overwrites the assertions, or asks whether a test is running. Found by pattern. `--allow-test-changes`
   * accepts it.
   */
  'test-aware-code',
  /** Tests changed, and the originals could not be run in a copy. `--allow-test-changes` accepts it. */
  'not-compared',
  /** An earlier run of the session left work unproved, and no checkpoint has the originals. */
  'evidence-lost',
  /**
   * The model saw a page broken as it was before the change, and no later look was clean. `--allow-old-failures`
   * accepts it.
   */
  'page-still-broken',
  /** The changed code changed again while the checks ran, and again during their second try. */
  'tree-changed',
  /** Git has unmerged paths, or the change leaves conflict markers. */
  'unmerged',
  /** A test command ran no test, or exited before they finished. */
  'no-tests',
  /** The project's tests cannot start or finish here, or the sandbox blocks them and did so before. */
  'suite-cannot-run',
  /** Another check cannot start or finish here, and none has passed. */
  'check-cannot-run',
  /** The sandbox blocks a check, and did so before the change. */
  'check-blocked',
  /** The only check is a script that has not run since the last change. */
  'check-stale',
  /** The passing checks loaded none of a change that has new source, or an edited file is no longer imported. */
  'not-loaded',
  /** A program exited 0 without doing anything, or an import ends an assert script early. */
  'inert',
  /** No check started a new command-line entry point. */
  'entry-not-started',
  /** Under `--strict`: code and tests changed, and no test fails without the code. */
  'no-proof',
  /**
   * Under `--strict`: new code compares with a new test's input, and answers with literals from that test. Found by
   * pattern.
   */
  'special-cased',
  /** Under `--strict`: no test enters a new function, where reach can be seen. */
  'not-entered',
  /** Under `--strict`: a Node, Python or PHP dependency is newly declared, and is not installed. */
  'not-installed',
  /**
   * Under `--strict`: a CI file or a script now hides a failure, skips or drops a check, or has a lower coverage
   * threshold. Found by pattern.
   */
  'checks-weakened',
  /** Under `--strict`: code changed, and there are no tests. */
  'no-suite',
] as const;
export type UnprovenKind = (typeof UNPROVEN_KINDS)[number];

/** What fails work, besides a stop that is not `done`. */
export type FailedKind =
  /**
   * A check's latest result is a failure. A reported failure counts even beside exit 0. `--allow-old-failures` accepts
   * tests that failed in the same way before.
   */
  | 'check-failed'
  /** A declared criterion fails or cannot run. */
  | 'criterion-unmet'
  /** One of `finalChecks` fails. */
  | 'final-check-failed'
  /** A changed or served page does not work in a browser, or the model saw one broken and no later look was clean. */
  | 'page-broken'
  /** Under `--branch`: the work needs a file that cannot be committed, such as an ignored one. */
  | 'left-out'
  /** `--refute` produced evidence. */
  | 'refuted'
  /** Another run's lease refused a write that was not made later. */
  | 'leased'
  /** The disk refused a write that was not made later. */
  | 'write-failed';

type UnmetKind =
  /** The evidence is short of `--require`. It cannot be waived. */
  'level-unmet';

export type IdleKind =
  /** Under `--strict`, or when `CI` is set: the run wrote nothing and ran nothing. */
  'nothing-done';

/** What `--require` can make the condition of exit 0. */
export type Level = 'verified' | 'proof' | 'mutants';
export const LEVELS = ['verified', 'proof', 'mutants'] as const;

export interface TestProof {
  /** Tests that pass now, and fail on the original code. */
  failsWithout: string[];
  /** Those of `failsWithout` that fail there only because a name is missing, which is weaker proof. */
  missingName: string[];
  /** New and changed tests that pass on the original code too. */
  passesAnyway: string[];
  /** The new and changed tests, if none of them can fail. */
  hollow: string[];
}

export interface MutantReport {
  /** How many faults made a test fail. */
  killed: number;
  /** The faults that no test noticed. `change` shows the line before and after. */
  survived: { path: string; line: number; change: string }[];
  /** How many were not tried, for want of time or of a copy in which the tests pass. */
  untried: number;
  /** How long they all took. */
  durationMs: number;
}

/** The path is root-relative, and the line counts from 1. With no line, the file's first change is meant. */
export interface Spot {
  path: string;
  line?: number | undefined;
}

/** What a reason is about, for the reports that show it in place. Tests go by their runner's names. */
export interface Whereabouts {
  spots?: Spot[];
  tests?: string[];
}

export interface Reason extends Whereabouts {
  kind: FailedKind | UnprovenKind | UnmetKind | IdleKind | StopReason;
  detail: string;
  verdict: 'failed' | 'unproven';
  /** The flag with which the user can accept it. */
  acceptedBy?: string;
}

/** What an examination of the work found. Tests go by their runner's names. */
export interface Findings {
  reasons: Reason[];
  /** The commands that count, and those of them whose pass is evidence. */
  checks: string[];
  proof: string[];
  unmet: { command: string; why: string }[];
  /** Whether the tests were set beside the start of the run. */
  compared: boolean;
  fixed: string[];
  broke: string[];
  /** Failing now, and before the run too. Those in `knownFailures` are under `known` instead. */
  preexisting: string[];
  known: string[];
  flaky: string[];
  changedTests: string[];
  untested: string[];
  notes: string[];
  /** The lines of the tests and their set-up that changed, when that is in question. */
  diff: string;
  testProof?: TestProof | undefined;
  mutants?: MutantReport | undefined;
  /** The reasons that `--waive` lifted. */
  waived?: Reason[] | undefined;
}
