/** Playwright takes one more reporter from a variable, beside the project's own, wherever in a script it starts. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readRowLogs } from './eco-report-rows.ts';
import type { Additions, CheckCommand, Runner } from './eco-types-runner.ts';

const REPORTER_FILE = 'acuvo-playwright.cjs';
const LOG_SUFFIX = '.playwright-rows';
/** A test for which no browser is installed gets no row, so that the missing browser is what is reported. */
const REPORTER = String.raw`const { writeFileSync } = require('node:fs');
const { join, relative } = require('node:path');
const { env, pid } = require('node:process');

const log = join(__dirname, pid + '-' + Date.now() + '${LOG_SUFFIX}');
const save = (lines) => writeFileSync(log, ['playwright', ...lines].map((line) => line.replace(/[\r\n]/g, ' ')).join('\n'));
const lacksBrowser = ({ results }) => results.some(({ error }) => /Executable doesn't exist at/.test(error?.message));
const lostWorker = ({ results }) => results.some(({ error }) => /worker process exited unexpectedly/i.test(error?.message));
const isTestFile = (path) => /[.](?:spec|test)[.]\w+$/.test(path);

function statusOf(test) {
  if (test.outcome() === 'unexpected') return 'failed';
  return test.outcome() === 'skipped' || test.expectedStatus !== 'passed' ? 'skipped' : 'passed';
}

function nameOf(test) {
  const [, project, file, ...titles] = test.titlePath();
  let suite = test.parent;
  while (suite.parent?.location) suite = suite.parent;
  const path = suite.location ? relative('.', suite.location.file) : file;
  return [path, project, ...titles].filter(Boolean).join(' > ');
}

module.exports = class {
  tests = [];
  errors = [];
  constructor() {
    // What the tests start is not the suite.
    delete env.PW_TEST_REPORTER;
    save([]);
  }
  printsToStdio() {
    return false;
  }
  onBegin(config, suite) {
    this.tests = suite.allTests();
  }
  onError(error) {
    if (!/No tests found/.test(error.message)) this.errors.push(error);
  }
  onEnd({ status }) {
    const rows = this.tests.filter((test) => !lacksBrowser(test)).map((test) => statusOf(test) + ' ' + nameOf(test));
    for (const { location, stack = '' } of this.errors) {
      const files = [...(stack.match(/\/[^\s():]+/g) ?? []).filter(isTestFile), location?.file].filter(Boolean);
      const name = files[0] ? relative('.', files[0]) : 'errors outside the tests';
      rows.push((this.tests.length > 0 ? 'failed ' : 'unloaded ') + name);
    }
    const isCutShort = status === 'interrupted' || status === 'timedout' || this.tests.some(lostWorker);
    save(isCutShort ? rows : [...rows, 'end']);
  }
};
`;

function prepare({ kind, presets, fullText, reportFolder, env }: CheckCommand): Additions | undefined {
  const mayStart = presets.includes('node-bin') || fullText.includes('playwright');
  if (kind !== 'test' || !mayStart || env.PW_TEST_REPORTER) return undefined;
  const reporter = join(reportFolder, REPORTER_FILE);
  writeFileSync(reporter, REPORTER);
  return { env: { PW_TEST_REPORTER: reporter } };
}

/** Playwright Test. */
export const playwright: Runner = {
  name: 'playwright',
  usualReport: {
    start: /^playwright test(?: |$)/,
    otherOutput: /reporter| -[ch]\b/,
    files: ['js', 'ts', 'mjs', 'mts', 'cjs', 'cts'].map((end) => `playwright.config.${end}`),
    variable: 'PW_TEST_REPORTER',
  },
  prepare,
  read: (tally, { reportFolder }) => ({ rules: [], end: () => readRowLogs(tally, reportFolder, LOG_SUFFIX) }),
  obstacles: [{ missing: 'program', pattern: /Executable doesn't exist at \S*\/([\w.-]+)$/ }],
};
