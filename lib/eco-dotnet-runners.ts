/** `dotnet test` names only the tests that do not pass, so it is asked for its TRX report, one for each project. */
import { basename, join, relative, resolve } from 'node:path';
import type { TestStatus } from './core-check.ts';
import { attributesIn, countsIn, noCounts, readReportFile, textsIn } from './eco-report.ts';
import type { Additions, CheckCommand, Counts, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';
import { namesIn } from './sys-file.ts';

const RESULTS_FOLDER = 'acuvo-trx';
/** The user has chosen where results go, or what follows is not for `dotnet test` itself. */
const LEAVE_ALONE = / (?:--results-directory|--|-t|--list-tests)(?:[ =:]|$)/;
const STATUSES: Readonly<Record<string, TestStatus>> = {
  Passed: 'passed',
  NotExecuted: 'skipped',
  Inconclusive: 'skipped',
};
const COMPILE_ERROR = /^(\S.*?)\(\d+,\d+(?:,\d+,\d+)?\): error (?:CS|FS|BC)\d+: /;

function prepare({ program, direct, folders, reportFolder }: CheckCommand): Additions | undefined {
  if (program !== 'dotnet' || LEAVE_ALONE.test(direct)) return undefined;
  // That platform refuses options which the project has no extension for.
  if (textsIn(folders, ['global.json']).some((text) => text.includes('Microsoft.Testing.Platform'))) return undefined;
  return { args: ['--logger', 'trx', '--results-directory', join(reportFolder, RESULTS_FOLDER)] };
}

const elementsIn = (xml: string, tag: string): string[] => xml.split(new RegExp(`<${tag}(?=\\s)`)).slice(1);

/** xUnit gives a test its full name. NUnit and MSTest leave out the class, which the test's definition has. */
function addResults(tally: Tally, xml: string): void {
  const methods = new Map<string | undefined, Record<string, string>>();
  for (const test of elementsIn(xml, 'UnitTest'))
    methods.set(attributesIn(test).id, attributesIn(elementsIn(test, 'TestMethod')[0] ?? ''));
  for (const result of elementsIn(xml, 'UnitTestResult').map(attributesIn)) {
    const { testId, testName = '', outcome = '' } = result;
    const { className = '', codeBase = '' } = methods.get(testId) ?? {};
    const [type = ''] = className.split(',');
    const name = testName.startsWith(type) ? testName : `${type}.${testName}`;
    tally.add(`${basename(codeBase, '.dll')} > ${name}`, STATUSES[outcome] ?? 'failed');
  }
}

function read(tally: Tally, { cwd, reportFolder, fullText, kind }: ReadContext): ReportReader {
  /** The sum over the projects that have reported. */
  let totals: Counts | undefined;
  let isCutShort = false;
  const uncompiled = new Set<string>();

  function addTotals(text: string): void {
    const counts = countsIn(text.replace('succeeded', 'passed'));
    totals ??= noCounts();
    totals.passed += counts.passed;
    totals.failed += counts.failed;
    totals.skipped += counts.skipped;
  }

  function readPlatformTotal(text: string): void {
    if (totals) addTotals(text);
  }

  function readCrash(): void {
    isCutShort = true;
  }

  function end(exitCode: number): void {
    const folder = join(reportFolder, RESULTS_FOLDER);
    const reports = namesIn(folder).filter((name) => name.endsWith('.trx'));
    for (const name of reports) addResults(tally, readReportFile(join(folder, name)));
    const brokeBuild = exitCode !== 0 && kind === 'test' && /\bdotnet\b/.test(fullText);
    for (const file of brokeBuild ? uncompiled : []) tally.add(file, 'unloaded');
    if (isCutShort) tally.begun = true;
    else if (totals || reports.length > 0 || tally.rows.length > 0) tally.close(totals);
  }

  return {
    rules: [
      {
        pattern: /^(?:Passed|Failed|Skipped)! +- (Failed: +\d+, Passed: +\d+, Skipped: +\d+),/,
        read: (text) => addTotals(text.replace(/ +/g, ' ')),
      },
      // Microsoft.Testing.Platform has a line for each total.
      { pattern: /^Test run summary: /, read: () => addTotals('') },
      { pattern: /^ {2}((?:failed|succeeded|skipped): \d+)$/, read: readPlatformTotal },
      { pattern: /^(?:The active test run was aborted|Test Run Aborted)/, read: readCrash },
      { pattern: COMPILE_ERROR, read: (path) => uncompiled.add(relative(cwd, resolve(cwd, path))) },
    ],
    end,
  };
}

/** VSTest, which runs xUnit, NUnit and MSTest. Microsoft.Testing.Platform is only counted. */
export const dotnetTest: Runner = {
  name: 'dotnet',
  prepare,
  read,
  noise: [/^Results File: .*[\\/]acuvo-trx[\\/].*\n/gm],
  warnings: [/^\S.*\(\d+,\d+\): warning \w+\d+: /],
  obstacles: [
    { missing: 'download', pattern: /: error NU(?:1301|1100): / },
    { missing: 'program', pattern: /: error NETSDK1045: .* does not support targeting (\.NET [\d.]*\d)/ },
    { missing: 'program', pattern: /^A compatible (\.NET SDK) was not found/ },
    { missing: 'program', pattern: /You must install or update (\.NET) to run this application/ },
  ],
};
