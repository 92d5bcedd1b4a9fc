/** Reads what Maven and Gradle print, and the JUnit files that they leave in the project. */
import { statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { junitCases, noCounts, readReportFile } from './eco-report.ts';
import type { Additions, CheckCommand, Counts, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const REPORT_FILES = ['**/target/*-reports/TEST-*.xml', '**/build/test-results/*/TEST-*.xml'];
const TOTALS = /^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$/;
const COMPILE_ERRORS = [
  /^\[ERROR\] (?:file:\/\/)?\/??((?:\w:)?[\\/](?!\w:).*?\.(?:java|kt|scala|groovy)): ?[[(\d]/, // through Maven
  /^((?:\w:)?[\\/].*?\.java):\d+: error: /,
  /^e: (?:file:\/\/)?\/??((?:\w:)?[\\/](?!\w:).*?\.kt):/,
];
const EXITED_EARLY = 'The test process exited before its tests had finished';
/** The process that ran the tests went away. */
const CUT_SHORT = [
  new RegExp(`^${EXITED_EARLY}`),
  /The forked VM terminated without properly saying goodbye/,
  /Process 'Gradle Test Executor \d+' finished with non-zero/,
  /Test process encountered an unexpected problem|Could not complete execution for Gradle Test Executor/,
];
const INIT_SCRIPT_FILE = 'acuvo.init.gradle';
/**
 * A test task that is up to date, or taken from the cache, runs no test and writes no report. And when a test exits with 0,
 * Gradle calls the build a success, and marks all that was still open as skipped.
 */
const INIT_SCRIPT = `class AcuvoListener implements TestListener, Serializable {
  void beforeSuite(TestDescriptor suite) {}
  void beforeTest(TestDescriptor test) {}
  void afterTest(TestDescriptor test, TestResult result) {}
  void afterSuite(TestDescriptor suite, TestResult result) {
    def isProcess = suite.name.startsWith('Gradle Test Executor')
    if (isProcess && result.resultType == TestResult.ResultType.SKIPPED) println '${EXITED_EARLY}'
    // In Surefire's words. These count the tests even where the reports are not in their usual place.
    def failures = result.failedTestCount
    def skips = result.skippedTestCount
    if (!suite.parent) println "Tests run: $result.testCount, Failures: $failures, Errors: 0, Skipped: $skips"
  }
}
allprojects {
  tasks.withType(AbstractTestTask).configureEach {
    outputs.upToDateWhen { false }
    outputs.doNotCacheIf('its tests have to run') { true }
    addTestListener(new AcuvoListener())
  }
}
`;

function prepareGradle({ program, reportFolder }: CheckCommand): Additions | undefined {
  if (program !== 'gradle' && program !== 'gradlew') return undefined;
  const script = join(reportFolder, INIT_SCRIPT_FILE);
  writeFileSync(script, INIT_SCRIPT);
  return { args: ['--init-script', script] };
}

function read(tally: Tally, { cwd, fullText, glob, kind, expectedRunner }: ReadContext): ReportReader {
  const startedAt = Date.now();
  /** The sum over the modules that have reported. */
  let totals: Counts | undefined;
  let isGradle = /\bgradlew?\b/.test(fullText);
  let isCutShort = false;
  const uncompiled = new Set<string>();

  function readTotals(run: string, failures: string, errors: string, skips: string): void {
    const failed = Number(failures) + Number(errors);
    totals ??= noCounts();
    totals.passed += Number(run) - failed - Number(skips);
    totals.failed += failed;
    totals.skipped += Number(skips);
    tally.begun = false;
  }

  function readNoTests(): void {
    totals ??= noCounts();
  }

  /** A command that asks for that is a build. */
  function readSkippedTests(): void {
    if (kind === 'test') readNoTests();
  }

  function readBanner(): void {
    tally.begun = true;
  }

  function readCutShort(): void {
    isCutShort = true;
  }

  function readGradleTask(): void {
    isGradle = true;
  }

  function addReports(): void {
    const files = REPORT_FILES.flatMap((pattern) => glob(pattern, cwd)).map((path) => join(cwd, path));
    for (const file of files) {
      const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (writtenAt < startedAt) continue;
      const cases = junitCases(readReportFile(file));
      for (const { className, name, status } of cases) tally.add(`${className} > ${name}`, status);
    }
  }

  function end(exitCode: number): void {
    if (!totals && !isGradle && !/\bmvnw?\b/.test(fullText)) return;
    if (isGradle) tally.runner = 'gradle';
    addReports();
    for (const file of exitCode !== 0 && kind === 'test' ? uncompiled : []) tally.add(file, 'unloaded');
    tally.begun ||= isCutShort;
    const foundNoTests = isGradle && exitCode === 0 && expectedRunner === 'gradle';
    if (!tally.begun && (totals || tally.rows.length > 0 || foundNoTests)) tally.close(totals);
  }

  return {
    rules: [
      { pattern: TOTALS, read: readTotals },
      { pattern: /^\[INFO\] No tests to run\.$/, read: readNoTests },
      { pattern: /^\[INFO\] Tests are skipped\.$/, read: readSkippedTests },
      { pattern: /^\[INFO\] {2}T E S T S$/, read: readBanner },
      { pattern: /^> Task :/, read: readGradleTask },
      ...CUT_SHORT.map((pattern) => ({ pattern, read: readCutShort })),
      ...COMPILE_ERRORS.map((pattern) => ({ pattern, read: (path: string) => uncompiled.add(relative(cwd, path)) })),
    ],
    end,
  };
}

/** Maven's Surefire. A `localRepository` in `settings.xml` is read-only in the sandbox. */
export const surefire: Runner = {
  name: 'surefire',
  read,
  progress: [/(?:Progress \(\d+\):[\d./ |kMB]*)+/g, /^(?:\[INFO\] )?Download(?:ing|ed) from \S+: .*\n/gm],
  warnings: [/^\[WARNING\] (?!Tests run)\S/],
  obstacles: [
    { missing: 'download', pattern: /^\[ERROR\] .*(?:Could not transfer artifact|in offline mode)/ },
    {
      missing: 'program',
      pattern: /^(?:ERROR: |The )(JAVA_HOME) (?:environment variable )?is (?:not|set to an invalid)/,
    },
  ],
};

// Surefire's reader reads it too, since both leave their reports in the project.
/** Gradle's test tasks, with no daemon. Behind make, a task that is up to date reports nothing. */
export const gradle: Runner = {
  name: 'gradle',
  prepare: prepareGradle,
  obstacles: [
    { missing: 'download', pattern: /^ *> (?:Could not (?:GET|HEAD) '|No cached version .* offline mode)/ },
    // The wrapper fetches Gradle itself.
    { missing: 'download', pattern: /^\tat org\.gradle\.wrapper\.Download\./ },
    { missing: 'program', pattern: /Cannot find a (Java) installation on your machine/ },
  ],
};
