/** What a command is for, as far as the verdict cares. */

/**
 * `test`, `build` and `lint` (type checks too) are safe to run again. `script` runs project code and may have side
 * effects. `look` only inspects, so its exit code says nothing about the work.
 */
export type CommandKind = 'test' | 'build' | 'lint' | 'script' | 'look';

export type TestStatus = 'passed' | 'failed' | 'skipped';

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
