/** Jest and Vitest. In text they name only their failures, so they are asked for JSON, which both write in one form. */
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { moduleListReporter, REPORTER_FILE } from './eco-node-reach-vitest.ts';
import { countsIn, statusOf, takeReportFile, textsIn } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';
import { withSlashes } from './sys-platform-paths.ts';

const RESULTS_FILE = 'acuvo-results.json';
const UNHANDLED = 'unhandled errors';
/** The user has chosen the output or the settings, or runs no tests. */
const LEAVE_ALONE = / (?:--(?:json|output\S*|reporters?|config|root|list\w*)|-[cr]|--|bench|list)(?:[ =.]|$)/;
/** It hands its arguments to Jest. */
const REACT_SCRIPTS = /^(?:cross-env )?(?:\w+=\S* )*react-scripts test(?! .*--(?:help|version))(?: |$)/;
const VITE_CONFIGS = ['js', 'ts', 'mjs', 'mts', 'cjs', 'cts'].flatMap((extension) => [
  `vite.config.${extension}`,
  `vitest.config.${extension}`,
]);

function prepareJest({ program, kind, direct, reportFolder }: CheckCommand): Additions | undefined {
  const startsJest = program === 'jest' || (kind === 'test' && REACT_SCRIPTS.test(direct));
  if (!startsJest || LEAVE_ALONE.test(direct)) return undefined;
  return { args: ['--json', `--outputFile=${reportFolder}/${RESULTS_FILE}`] };
}

function prepareVitest({ program, direct, reportFolder, folders }: CheckCommand): Additions | undefined {
  if (program !== 'vitest' || LEAVE_ALONE.test(direct)) return undefined;
  if (textsIn(folders, VITE_CONFIGS).some((text) => /reporters|outputFile/.test(text))) return undefined;
  const reporter = `${withSlashes(reportFolder)}/${REPORTER_FILE}`;
  writeFileSync(reporter, moduleListReporter(reportFolder));
  const reporters = ['default', 'json', reporter].map((name) => `--reporter=${name}`);
  return { args: [...reporters, `--outputFile.json=${reportFolder}/${RESULTS_FILE}`] };
}

const asList = (value: unknown): unknown[] => [value ?? []].flat();

function addFileResults(tally: Tally, result: unknown, cwd: string): void {
  const file = relative(cwd, String(dig(result, 'name')));
  const tests = asList(dig(result, 'assertionResults'));
  for (const test of tests) {
    const name = [file, dig(test, 'ancestorTitles'), dig(test, 'title')].flat().join(' > ');
    tally.add(name, statusOf(String(dig(test, 'status'))));
  }
  const hasFailed = (each: unknown): boolean => dig(each, 'status') === 'failed';
  if (hasFailed(result) && !tests.some(hasFailed)) tally.add(file, tests.length > 0 ? 'failed' : 'unloaded');
}

function readJestOrVitest(tally: Tally, context: ReadContext): ReportReader {
  /** The file whose failures Jest is describing, or empty. */
  let failingFile = '';
  let totals = '';

  /** Both print a failure more than once. */
  function addOnce(name: string, status: 'failed' | 'unloaded'): void {
    if (!tally.rows.slice(-1000).some((row) => row.name === name)) tally.add(name, status);
  }

  function endRun(): void {
    const json = parseJson(takeReportFile(join(context.reportFolder, RESULTS_FILE)));
    const results = dig(json, 'testResults');
    // The JSON takes the place of what the text said, but leaves out errors that belong to no test.
    if (results) tally.rows = tally.rows.filter(({ name }) => name === UNHANDLED);
    for (const result of asList(results)) addFileResults(tally, result, context.cwd);
    if (results || totals) tally.close(countsIn(totals), { allNamed: Boolean(results) });
    failingFile = '';
    totals = '';
  }

  function takeTotals(text: string, runner: string): void {
    totals = text;
    tally.runner = runner;
    // The JSON that we asked for is written after the totals.
    if (context.expectedRunner !== 'jest' && context.expectedRunner !== 'vitest') endRun();
  }

  /** Only Vitest indents this line. */
  function readTotals(indent: string, text: string): void {
    if (/^ ?Test [SF]/.test(context.previousLine)) takeTotals(text, indent ? 'vitest' : 'jest');
  }

  function readJestFile(result: string, file: string): void {
    failingFile = result === 'FAIL' ? file : '';
    tally.begun = context.fullText.includes('jest');
  }

  function readJestUnloaded(): void {
    if (failingFile) addOnce(failingFile, 'unloaded');
  }

  function readJestFailure(name: string): void {
    if (failingFile) addOnce(`${failingFile} > ${name.replaceAll(' › ', ' > ')}`, 'failed');
  }

  function readVitestBanner(): void {
    tally.begun = true;
    tally.ownsOutput = true;
    tally.runner = 'vitest';
  }

  return {
    rules: [
      { pattern: /^(PASS|FAIL) (?:\S+ )?(?:\.\/)?(\S+\.\w+)(?: \(.*\))?$/, read: readJestFile },
      { pattern: /^ {2}● Test suite failed to run$/, read: readJestUnloaded },
      { pattern: /^ {2}● (?!Console$| )(.*)/, read: readJestFailure },
      { pattern: /^ (?:RUN|DEV) {2}v\d+\.\d+\.\S+ (?:\/|\w:[\\/])/, read: readVitestBanner },
      { pattern: /^ FAIL {2}(?:\|.*?\| )?(\S+ > .*)/, read: (name) => addOnce(name, 'failed') },
      { pattern: /^ FAIL {2}(?:\|.*?\| )?(\S+) \[ .* \]$/, read: (file) => addOnce(file, 'unloaded') },
      { pattern: /^Vitest caught \d+ unhandled errors? during/, read: () => addOnce(UNHANDLED, 'failed') },
      { pattern: /^( *)Tests:? +(.*)/, read: readTotals },
      { pattern: /^No tests found, exiting with code \d$/, read: () => takeTotals('none', 'jest') },
      { pattern: /^No test files found, exiting with code \d$/, read: () => takeTotals('none', 'vitest') },
    ],
    end: endRun,
  };
}

// In each list of noise, the second row is our arguments in npm's banner.

/** Jest. In a script of several commands, it names only its failures. */
export const jest: Runner = {
  name: 'jest',
  prepare: prepareJest,
  read: readJestOrVitest,
  usualReport: {
    start: /^jest(?:\.js)?(?: |$)/,
    otherOutput: /reporters| --(?:json|clearCache)| -[chv]\b/,
    files: ['js', 'ts', 'mjs', 'mts', 'cjs', 'cts', 'json'].map((end) => `jest.config.${end}`),
    packageKey: 'jest',
  },
  noise: [
    /^Test results written to: .*[\\/]acuvo-results\.json.*\n?/gm,
    / --json \S*outputFile.*[\\/]acuvo-results\.json\S*/g,
  ],
};

// Jest's reader reads it too, since there is one file of results to take.
/** Vitest. In a script of several commands, it names only its failures. */
export const vitest: Runner = {
  name: 'vitest',
  prepare: prepareVitest,
  usualReport: { start: /^vitest(?: (?!bench|list)|$)/, otherOutput: /reporter| -[chrv]\b/, files: VITE_CONFIGS },
  noise: [
    /^JSON report written to .*[\\/]acuvo-results\.json.*\n?/gm,
    / --reporter=default --reporter=json(?: --reporter=\S+)? \S*outputFile.*[\\/]acuvo-results\.json\S*/g,
  ],
};
