/** pytest and unittest, and what Python says when a suite cannot start. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from './core-text.ts';
import { countsIn, junitCases, programNotFound, takeReportFile, textsIn } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const JUNIT_FILE = 'acuvo-pytest.xml';
const PYTEST_CONFIGS = [
  'pytest.ini',
  '.pytest.ini',
  'pytest.toml',
  'pyproject.toml',
  'tox.ini',
  'setup.cfg',
  'Makefile',
];
const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'Pipfile', 'requirements.txt', 'requirements-dev.txt'];
const PYTEST_COUNTS = String.raw`\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)(?:, [\w ,]+)?`;
/** Under -q it has no rule of `=` before it. A bare count of errors or warnings could then be any program's. */
const PYTEST_TOTALS = new RegExp(String.raw`^(?:=+ |(?!\d+ [ew]))(no tests ran|${PYTEST_COUNTS}) in \d+\.\d\ds\b`);
/** Its groups are the file and the `::test` in it. */
const PYTEST_FAILURE = /^(?:FAILED|ERROR|SUBFAIL\w*[[(].*?[\])]) (\S+\.py)(::[^[ ]+(?:\[.*?\])?)?(?: - |$)/;
/** Before each failure that unittest describes. */
const UNITTEST_RULE = '='.repeat(70);

function preparePytest({ program, fullText, env, folders, reportFolder }: CheckCommand): Additions | undefined {
  const theirs = env.PYTEST_ADDOPTS ?? '';
  const settings = [fullText, theirs, ...textsIn(folders, PYTEST_CONFIGS)];
  if (settings.some((text) => /junit-?xml/.test(text))) return undefined;
  // In the newer family, a test that records a property causes a warning, which a project may treat as an error.
  const ours = `-o junit_family=xunit1 ${quote(`--junitxml=${reportFolder}/${JUNIT_FILE}`)}`;
  const additions = { env: { PYTEST_ADDOPTS: `${ours} ${theirs}`.trim() } };
  return program === 'pytest' ? { ...additions, args: [] } : additions;
}

/** JUnit's `tests.test_cart.TestTax` is pytest's own `tests/test_cart.py::TestTax`. */
function pytestId(dotted: string): string {
  const [module = '', ...classes] = dotted.split(/\.(?=(?:_*[A-Z]\w*(?:\.|$))+$)/);
  return [`${module.replaceAll('.', '/')}.py`, ...classes].join('::');
}

function readPytest(tally: Tally, context: ReadContext): ReportReader {
  /** More than one when a test runs pytest itself. */
  let openSessions = 0;
  let describingFailures = false;
  let totals = '';

  function endRun(): void {
    const xml = takeReportFile(join(context.reportFolder, JUNIT_FILE));
    if (xml) tally.rows = [];
    for (const { className, name, status } of junitCases(xml)) {
      // A case with no class is a whole file.
      if (className) tally.add(`${pytestId(className)}::${name}`, status);
      else tally.add(pytestId(name), status === 'failed' ? 'unloaded' : status);
    }
    if (xml || totals) tally.close(countsIn(totals), { allNamed: xml !== '' });
    openSessions = 0;
    describingFailures = false;
    totals = '';
  }

  function readSessionStart(): void {
    openSessions++;
    tally.begun = true;
    tally.ownsOutput = true;
  }

  function readFailuresHeading(): void {
    if (openSessions <= 1) describingFailures = true;
  }

  function readFailure(file: string, test: string): void {
    if (openSessions > 1 || tally.rows.at(-1)?.name === file + test) return;
    tally.add(file + test, test ? 'failed' : 'unloaded');
  }

  function readTotals(text: string): void {
    const isNested = openSessions > 1;
    openSessions = Math.max(0, openSessions - 1);
    // A session inside a session, or a pass in the middle of the failures, is something that a test printed.
    if (isNested || (describingFailures && countsIn(text).failed === 0)) return;
    totals = text;
    if (context.expectedRunner !== 'pytest') endRun();
  }

  return {
    rules: [
      { pattern: /^=+ test session starts =+$/, read: readSessionStart },
      { pattern: /^=+ (?:FAILURES|ERRORS) =+$/, read: readFailuresHeading },
      { pattern: PYTEST_FAILURE, read: readFailure },
      { pattern: PYTEST_TOTALS, read: readTotals },
    ],
    end: endRun,
  };
}

function prepareUnittest({ program, direct }: CheckCommand): Additions | undefined {
  if (program !== 'unittest') return undefined;
  const choosesOutput = / (?:-[a-z]*[vq]|--verbose|--quiet|--)(?: |$)/.test(direct);
  return { args: choosesOutput ? [] : ['-v'] };
}

/** Since Python 3.11 the owner, in parentheses, ends with the method. */
function unittestId(method: string, owner: string): string {
  return owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`;
}

function readUnittest(tally: Tally, context: ReadContext): ReportReader {
  let testsRun: number | undefined;

  /** A test counts as passed until a failure names it. */
  function readStart(method: string, owner: string, rest: string): void {
    const isSkipped = /^ \.\.\. (?:skipped |expected failure)/.test(rest);
    tally.add(unittestId(method, owner), isSkipped ? 'skipped' : 'passed');
    if (rest.startsWith(' ... ') && context.kind === 'test') tally.begun = true;
    // Before Python 3.11, a test whose subtest failed leaves its line open for the next.
    const [, nextMethod, nextOwner = '', nextRest = ''] = /^ \.\.\. (test\w*) \(([\w.]+)\)(.*)/.exec(rest) ?? [];
    if (nextMethod) readStart(nextMethod, nextOwner, nextRest);
  }

  /** A docstring, or what the test printed, moves the result to a later line. */
  function readLateSkip(): void {
    const last = tally.rows.at(-1);
    if (last) last.status = 'skipped';
  }

  function readFailure(method: string, owner: string): void {
    if (!context.previousLine.endsWith(UNITTEST_RULE)) return;
    const id = unittestId(method, owner);
    const row = tally.rows.findLast(({ name }) => name === id);
    if (owner.includes('._FailedTest')) tally.add(`${method.replaceAll('.', '/')}.py`, 'unloaded');
    else if (row) row.status = 'failed';
    else tally.add(id, 'failed');
  }

  function readTestsRun(count: string): void {
    testsRun = Number(count);
  }

  function readTotals(text: string): void {
    if (testsRun === undefined) return;
    // Its totals count each failing subtest, but its number of tests does not.
    const totals = countsIn(text);
    const failed = tally.rows.filter(({ status }) => status === 'failed' || status === 'unloaded').length;
    tally.close({ ...totals, passed: Math.max(0, testsRun - totals.skipped - failed) });
    testsRun = undefined;
  }

  return {
    rules: [
      { pattern: /^(test\w*|runTest) \((?!\S*_FailedTest)(\w+(?:\.[\w<>]+)+)\)(.*)/, read: readStart },
      { pattern: /^(?:(?!setUp)\S.* \.\.\. )?(?:skipped ['"].*|expected failure)$/, read: readLateSkip },
      { pattern: /^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.<>]+)\)/, read: readFailure },
      { pattern: /^Ran (\d+) tests? in \d+\.\d{3}s$/, read: readTestsRun },
      { pattern: /^(?:OK|FAILED|NO TESTS RAN)( \(.*\))?$/, read: readTotals },
    ],
  };
}

function isDeclaredButMissing(name: string, folders: readonly string[]): boolean {
  const ownPaths = [name, `${name}.py`, `src/${name}`];
  if (folders.some((folder) => ownPaths.some((path) => existsSync(join(folder, path))))) return false;
  if (name === 'pytest') return true;
  // At the start of a line or in quotes, but not as the project's own name; then a version or the end.
  const start = `(?:^\\s*|(?<!name ?= ?)["'])`;
  const distribution = `(?:py|python-)?${name.replaceAll('_', '[-_]')}`;
  const end = `\\s*(?:[<>=~![;"']|$)`;
  return new RegExp(start + distribution + end, 'im').test(textsIn(folders, MANIFESTS).join('\n'));
}

/** pytest. */
const pytest: Runner = {
  name: 'pytest',
  prepare: preparePytest,
  read: readPytest,
  noise: [/^-+ generated xml file: .*[\\/]acuvo-pytest\.xml.*\n?/gm],
  warnings: [/^(?:=+ )?(?:\d+ \w+, )*(\d+) warnings?[\w ,]* in [\d.]+s/],
  obstacles: [
    programNotFound(/pyenv/),
    { missing: 'program', pattern: /^\S*python[\d.]*: No module named (pytest|coverage|tox|mypy|ruff)$/ },
    { missing: 'module', pattern: /ModuleNotFoundError: No module named '(\w+)'/, isDeclaredButMissing },
  ],
};

/** Python's own unittest. */
const unittest: Runner = {
  name: 'unittest',
  prepare: prepareUnittest,
  read: readUnittest,
  noise: [/^test\w* \([\w.]+\)(?:\n(?!test\w* \().*)? \.\.\. ok\n/gm],
};

export const runners: readonly Runner[] = [pytest, unittest];
