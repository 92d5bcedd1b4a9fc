/** What a command is for, as far as the verdict cares. */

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
  'hollow-tests',
  'tests-not-run',
  'tests-weakened',
  'fewer-tests',
  'tests-changed',
  'test-aware-code',
  'not-compared',
  'evidence-lost',
  'page-still-broken',
  'tree-changed',
  'unmerged',
  'no-tests',
  'suite-cannot-run',
  'check-cannot-run',
  'check-blocked',
  'check-stale',
  'not-loaded',
  'inert',
  'entry-not-started',
  'no-proof',
  'special-cased',
  'not-entered',
  'not-installed',
  'checks-weakened',
  'no-suite',
] as const;
export type UnprovenKind = (typeof UNPROVEN_KINDS)[number];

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
  kind: string;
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
