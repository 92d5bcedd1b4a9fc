/** PHPUnit, and Pest, which runs on it. In text they name only their failures, so they are asked for JUnit XML. */
import { join, relative, resolve } from 'node:path';
import { countsIn, type JunitCase, junitCases, noCounts, takeReportFile } from './eco-report.ts';
import type { Additions, CheckCommand, Counts, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const REPORT_FILE = 'acuvo-phpunit.xml';
/** The user has chosen the report, or runs no tests. */
const LEAVE_ALONE = / --(?:log-junit|no-logging|list-\S+)?(?:[ =]|$)/;
const FATAL_ERROR = /^(?:PHP )?(?:Parse|Fatal) error: .* in ((?:\w:)?[\\/].*?)(?: on line |:)\d+$/;

function prepare({ program, direct, reportFolder }: CheckCommand): Additions | undefined {
  if ((program !== 'phpunit' && program !== 'pest') || LEAVE_ALONE.test(direct)) return undefined;
  return { args: [`--log-junit=${reportFolder}/${REPORT_FILE}`] };
}

function read(tally: Tally, { cwd, reportFolder, expectedRunner }: ReadContext): ReportReader {
  let totals: Counts | undefined;
  /** The file that kept the tests from loading, if any did. */
  let brokenFile = '';
  let listsFailures = false;

  function addCase({ className, name, status, problem }: JunitCase): void {
    // PHPUnit's own remark on a class that holds no test.
    if (name === 'Warning') return;
    // A test that asserts nothing is logged as an error, although the run passes.
    const result = problem.includes('Risky') ? 'skipped' : status;
    // A .phpt test is named by its absolute path.
    const title = name.endsWith('.phpt') ? relative(cwd, resolve(cwd, name)) : name;
    const suite = name.endsWith('.phpt') ? '' : className.replaceAll('.', '\\');
    tally.add([suite, title].filter(Boolean).join('::'), result);
  }

  function readBanner(): void {
    if (totals) endRun();
    tally.begun = true;
  }

  function readSuccess(count: string): void {
    totals = { ...noCounts(), passed: Number(count) };
  }

  function readTotals(count: string, rest: string): void {
    totals = countsIn(rest.replace(/Incomplete|Risky/g, 'Skipped'), Number(count));
  }

  function readHeading(kind: string): void {
    listsFailures = kind === 'error' || kind === 'failure';
  }

  function readFailure(name: string): void {
    if (listsFailures) tally.add(name, 'failed');
  }

  function readBrokenFile(path: string): void {
    brokenFile ||= relative(cwd, resolve(cwd, path));
  }

  function endRun(exitCode = 0): void {
    const xml = takeReportFile(join(reportFolder, REPORT_FILE));
    const cases = junitCases(xml);
    const hasStarted = tally.begun || expectedRunner === 'phpunit';
    // The XML takes the place of what the text said.
    if (cases.length > 0) tally.rows = [];
    for (const each of cases) addCase(each);
    if (cases.length > 0) tally.close();
    else if (totals && hasStarted) tally.close(totals);
    else if (brokenFile && hasStarted && exitCode !== 0) {
      tally.add(brokenFile, 'unloaded');
      tally.close();
    }
    totals = undefined;
  }

  return {
    rules: [
      { pattern: /^PHPUnit \S+ by Sebastian Bergmann/, read: readBanner },
      { pattern: /^OK \((\d+) tests?, \d+ assertions?\)$/, read: readSuccess },
      { pattern: /^No tests executed!$/, read: () => readSuccess('0') },
      { pattern: /^Tests: (\d+), Assertions: \d+(.*)\.$/, read: readTotals },
      { pattern: /^There (?:was|were) \d+ (.*?)s?:$/, read: readHeading },
      { pattern: /^\d+\) ([\w\\]+::\w+(?: with data set (?:#\d+|"[^"]*"))?)/, read: readFailure },
      { pattern: FATAL_ERROR, read: readBrokenFile },
      // Since PHPUnit 10, under "An error occurred inside PHPUnit".
      { pattern: /^Location: ((?:\w:)?[\\/].*):\d+$/, read: readBrokenFile },
    ],
    end: endRun,
  };
}

/**
 * PHPUnit and Pest. Behind make or a script of several commands, PHPUnit names only its failures, and Pest nothing. A
 * test that PHPUnit 9 calls risky counts as skipped.
 */
export const phpunit: Runner = {
  name: 'phpunit',
  prepare,
  read,
  noise: [/ '?--log-junit=\S*\/acuvo-phpunit\.xml'?/g],
  obstacles: [
    { missing: 'script', pattern: /^ +(?:Command|Script) "([\w:-]+)" is not defined(?:\.| in this package) *$/ },
    {
      missing: 'program',
      pattern: /(?:Cannot open (?:file|bootstrap script)|Failed opening required) .*(vendor\/autoload\.php)/,
    },
    { missing: 'program', pattern: /^Could not open input file: (\S*vendor\/bin\/\w+)/ },
    { missing: 'program', pattern: /^This version of PHPUnit requires (PHP >= [\d.]+\d)/ },
  ],
};
