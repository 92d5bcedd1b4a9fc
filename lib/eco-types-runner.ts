/** A program that runs tests: how to make it name every one, and how to read what it reports. */
import type { CommandKind, TestReport, TestStatus } from './core-check.ts';
import type { Env } from './core-env.ts';
import type { Glob } from './eco-types-tests.ts';

export interface Runner {
  /** As reports show it. */
  name: string;
  /** How to start a check so that it ends, where it may have been told to watch for changes. */
  runOnce?(check: CheckCommand): SingleRun | undefined;
  /** What to add to a check so that this runner, should it start, names every test. It must not change which tests run. */
  prepare?(check: CheckCommand): Additions | undefined;
  /** Starts reading one check's output, which may well be another program's. */
  read?(tally: Tally, context: ReadContext): ReportReader;
  /** For a runner that cannot succeed without a report, unless it is told to give another. */
  usualReport?: UsualReport;
  /** The last word on a finished check's report, which is `null` when no runner reported. */
  correct?(report: TestReport | null, check: CheckCommand): TestReport | null;
  /** The output that `prepare` causes, which is hidden from the model. Each needs the `g` flag. */
  noise?: readonly RegExp[];
  /** A program's own reports of its progress, which are hidden from the model too, unless it sends them into a pipe. */
  progress?: readonly RegExp[];
  /** A line that is one warning or, with a group, gives a number of warnings that are not shown as such lines. */
  warnings?: readonly RegExp[];
  obstacles?: readonly ObstacleSign[];
}

export interface UsualReport {
  /** A command, past any launcher, that has it run tests. */
  start: RegExp;
  /** In its arguments or its settings: it may print something else, or nothing. */
  otherOutput: RegExp;
  /** Where its settings are: files in the command's folder or above, a key of package.json, and a variable. */
  files: string[];
  packageKey?: string;
  variable?: string;
}

/** One step of a command that is about to run. */
export interface CheckCommand {
  argv: readonly string[];
  kind: CommandKind;
  /** Absolute, as are the other paths. */
  cwd: string;
  root: string;
  /** `cwd` and its parents up to the repository's root, nearest first. */
  folders: readonly string[];
  /** Private to this step and removed after it: the place for report files. */
  reportFolder: string;
  /** The user's variables and the step's own. */
  env: Env;
  /** The groups of programs that the user admits. */
  presets: readonly string[];
  /** The command line that added arguments would reach, seen through a project's script. Empty if there is none. */
  direct: string;
  /** The bare name of the program that `direct` starts, past any launcher. Empty unless the step runs tests. */
  program: string;
  /** The command together with every script behind it. */
  fullText: string;
  glob: Glob;
}

export interface SingleRun {
  /** In place of the step's own. */
  argv: readonly string[];
  env?: Record<string, string>;
}

export interface Additions {
  env?: Record<string, string>;
  /** Only for when `program` is this runner. Even an empty list says that it is certain to report, and only once. */
  args?: readonly string[];
  /** The name of a folder in `cwd` that the command fills and later steps need. It is ignored, and removed after the run. */
  workFolder?: string;
}

export interface ReadContext extends CheckCommand {
  /** The name of the runner that is certain to report, or empty. */
  expectedRunner: string;
  /** The line before the one being read. */
  previousLine: string;
}

export interface ReportReader {
  /**
   * Each line goes to the first rule that matches it. The patterns are also joined into one, so none has a flag or a
   * back-reference, and a leading `^` holds for all of its choices.
   */
  rules: readonly LineRule[];
  /** For a report that no pattern tells from other output. It gets every line, so it has to be quick. */
  readLine?(line: string): void;
  /** Called when the output has ended. */
  end?(exitCode: number): void;
  /** Called after that, and only when no runner has reported, so that no test is counted twice. */
  lastResort?(): void;
}

export interface LineRule {
  pattern: RegExp;
  /** Gets the pattern's groups. One that took no part is empty. */
  read(...groups: string[]): void;
}

export type Counts = Record<TestStatus, number>;

export interface TestRow {
  /** The same from run to run, and in a copy of the project. */
  name: string;
  /** `unloaded` is a file or package whose tests never ran because it could not be loaded or compiled. */
  status: TestStatus | 'unloaded';
}

/** One runner's current run. It counts only once it is closed or known to have begun: any program may print a tick. */
export interface Tally {
  /** The name under which the run is reported. */
  runner: string;
  rows: TestRow[];
  /** The runner has certainly started, so output that ends before `close` is an unfinished run. */
  begun: boolean;
  /** A test is running, so lines in any other runner's format are that test's own output. */
  ownsOutput: boolean;
  add(name: string, status: TestRow['status']): void;
  /**
   * Adds the run to the check's report and starts afresh. `totals` are the runner's own. `allNamed` says that the rows are
   * every test, whatever else those totals count.
   */
  close(totals?: Counts, options?: { allNamed: boolean }): void;
  /** Ends a run that gave no summary. */
  abandon(): void;
  /** Records that some tests ran which no row names. */
  markIncomplete(): void;
}

/** A line which says that the suite cannot start on this machine. The pattern's first group names what is missing. */
export type ObstacleSign =
  | { missing: 'program' | 'script' | 'download'; pattern: RegExp }
  | {
      missing: 'module';
      pattern: RegExp;
      /** Whether the project asks for the module and lacks it. One that it never asked for is its own fault. */
      isDeclaredButMissing(name: string, folders: readonly string[]): boolean;
    };
