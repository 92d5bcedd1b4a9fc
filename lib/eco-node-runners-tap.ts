/** Reads TAP and the `spec` format: the two in which node:test reports, and the first of which tape and tap use too. */
import { isAbsolute, join, relative, resolve } from 'node:path';
import { FILE_TEST, type TestReport, type TestStatus } from './core-check.ts';
import { countsIn, noCounts, statusOf } from './eco-report.ts';
import type { CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';
import { textOf } from './sys-file.ts';

/** Its groups are the result, the name and a skip directive. */
const TAP_POINT = /^(ok|not ok)(?: \d+|(?= -))(?: -)? ?(.*?)(?: ?(?<!\\)# (?:(skip|todo)|time=).*)?$/i;
/** How bats says what a test took. */
const BATS_TIME = / (?:# )?in \d+ ?ms$/;
const TAP_INDENT = 4;
const SPEC_INDENT = 2;
const SUBTEST = '# Subtest: ';
const ASSERTS = /\b(?:assert|expect|throw|exit(?:Code)?|should)\b/;

interface Nesting {
  /** The names of the open suites, outermost first. */
  suites: string[];
  /** Takes one result, and says whether it became a row. */
  report(depth: number, name: string, status: TestStatus): boolean;
}

/** Suites open before their tests and report after them. One counts only when it fails and nothing in it did. */
function trackNesting(tally: Tally, { cwd, root, fullText }: ReadContext): Nesting {
  const suites: string[] = [];
  let lastDepth = 0;
  let failedDepth = -1;

  function namesAFile(name: string): boolean {
    const looksStarted = isAbsolute(name) || /^(?=\S+$).*(?:test|spec)/.test(name) || fullText.includes(name);
    return looksStarted && /\.[cm]?[jt]s$/.test(name);
  }

  function addFile(name: string, status: TestStatus): void {
    const file = resolve(cwd, name);
    const path = relative(root, file);
    // A file that uses node:test is reported as a whole only when it failed before its tests ran.
    if (status === 'failed' && textOf(file).includes('node:test')) tally.add(path, 'unloaded');
    else tally.add(FILE_TEST + path, status);
  }

  function report(depth: number, name: string, status: TestStatus): boolean {
    const isSuite = lastDepth > depth;
    const failedInside = failedDepth > depth;
    suites.length = depth;
    lastDepth = depth;
    failedDepth = status === 'failed' ? depth : Math.min(failedDepth, depth);
    if (isSuite && (status !== 'failed' || failedInside)) return false;
    if (depth === 0 && !isSuite && namesAFile(name)) addFile(name, status);
    else tally.add([...suites, name].filter(Boolean).join(' > '), status);
    return true;
  }

  return { suites, report };
}

const unescapeName = (name: string): string => name.replace(/\\([#\\])/g, '$1');

function readTap(tally: Tally, context: ReadContext): ReportReader {
  const { suites, report } = trackNesting(tally, context);
  /** The number of top-level results that `1..N` announced. */
  let planned: number | undefined;
  let topLevelResults = 0;
  let failedInSummary = 0;
  let namePrefix = '';
  /** The indent of the YAML block that is open, or empty. */
  let yamlIndent = '';
  let lastResultIsRow = false;

  const isPlanMet = (): boolean => planned !== undefined && topLevelResults >= planned;

  /** Tape gives a version first and its plan last. Bats gives its plan first, and Perl no version. */
  const isLikeTape = (): boolean => tally.begun && planned === undefined;
  const withoutTime = (name: string): string => (planned === undefined ? name : name.replace(BATS_TIME, ''));

  function endRun(): void {
    if (isPlanMet() && (tally.begun || topLevelResults > 0)) tally.close({ ...noCounts(), failed: failedInSummary });
    else if (planned && topLevelResults > 0) tally.begun = true;
    tally.abandon();
    planned = undefined;
    topLevelResults = 0;
    failedInSummary = 0;
    namePrefix = '';
    yamlIndent = '';
    suites.length = 0;
  }

  function readVersion(): void {
    endRun();
    tally.begun = true;
  }

  function readPlan(count: string): void {
    if (planned !== undefined) endRun();
    planned = Number(count);
  }

  function readFailedCount(count: string): void {
    if (isPlanMet()) failedInSummary += Number(count);
  }

  function readNodeFooter(): void {
    tally.runner = 'node:test';
    endRun();
  }

  function readYaml(text: string): void {
    // An empty suite was taken for a test.
    if (text === "type: 'suite'" && lastResultIsRow && tally.rows.at(-1)?.status !== 'failed') tally.rows.pop();
    if (text === '...') yamlIndent = '';
  }

  function readBody(indent: string, text: string): void {
    const [, result, name = '', directive] = TAP_POINT.exec(text) ?? [];
    if (yamlIndent) {
      if (indent === yamlIndent) readYaml(text);
    } else if (result && indent.length % TAP_INDENT === 0) {
      const status = statusOf(directive ?? result);
      lastResultIsRow = report(indent.length / TAP_INDENT, namePrefix + unescapeName(withoutTime(name)), status);
      if (indent === '') topLevelResults++;
    } else if (text === '---' && /^ *(?:not )?ok\b/.test(context.previousLine)) {
      yamlIndent = indent;
    } else if (text.startsWith(SUBTEST)) {
      suites[Math.floor(indent.length / TAP_INDENT)] = unescapeName(text.slice(SUBTEST.length));
      namePrefix = '';
    } else if (text.startsWith('#') && indent === '' && suites.length === 0 && isLikeTape()) {
      // Tape names a test in a plain comment. For the others, a comment describes a failure.
      namePrefix = `${text.slice('# '.length)} > `;
    }
    tally.ownsOutput = yamlIndent !== '';
  }

  return {
    rules: [
      { pattern: /^TAP version \d+$/, read: readVersion },
      { pattern: /^1\.\.(\d+)(?: #|$)/, read: readPlan },
      { pattern: /^# (?:fail|cancelled) +(\d+)$/, read: readFailedCount },
      { pattern: /^# duration_ms [\d.]+$/, read: readNodeFooter },
      { pattern: /^( *)((?:ok|not ok|# |---$|\.\.\.$|type: ).*)/, read: readBody },
    ],
    end: endRun,
  };
}

function readSpec(tally: Tally, context: ReadContext): ReportReader {
  const { suites, report } = trackNesting(tally, context);
  // Such a runner outlives its tests, so its last summary and its exit code are its own, whatever they printed.
  const runsTestsInChildren = /^node (?!.*isolation)(?:\S+ )*--test(?: |$)/.test(context.direct);
  let totals = '';

  function readEntry(indent: string, mark: string, name: string, milliseconds: string, directive: string): void {
    const depth = indent.length / SPEC_INDENT;
    // The list of failures at the end repeats their lines, each after a `test at`.
    if (depth > suites.length || context.previousLine.startsWith('test at ')) return;
    if (milliseconds) report(depth, name, directive ? 'skipped' : statusOf(mark));
    else if (mark === '▶') suites.splice(depth, suites.length, name);
    // Other programs print ticks too, but not with times this exact.
    if (context.kind === 'test' && /\.\d{4}/.test(milliseconds)) tally.begun = true;
  }

  function endRun(exitCode?: number): void {
    if (!totals.includes('duration')) return;
    // An empty suite looks like a test that passed.
    if (totals.includes(' 0 pass')) tally.rows = tally.rows.filter(({ status }) => status !== 'passed');
    if (exitCode === 0) tally.rows = tally.rows.filter(({ status }) => status !== 'failed');
    tally.close(countsIn(totals), { allNamed: true });
    totals = '';
  }

  function readTotal(word: string, count: string): void {
    const earlier = word === 'tests' ? '' : totals.slice(-200);
    totals = `${earlier} ${count} ${word}`;
    if (!runsTestsInChildren) endRun();
  }

  return {
    rules: [
      { pattern: /^((?: {2})*)([▶✔✖﹣⚠]) (.*?)(?: \(([\d.]+)ms\)( # .*)?)?$/, read: readEntry },
      { pattern: /^ℹ (tests|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$/, read: readTotal },
    ],
    end: endRun,
  };
}

/** A file that exits 0 is reported as one pass, even if it asserts nothing, or left before its own tests ran. */
function dropHollowFiles(report: TestReport | null, { cwd, root }: CheckCommand): TestReport | null {
  if (!report) return null;
  const isHollow = (name: string, status: TestStatus): boolean => {
    if (status !== 'passed' || !name.startsWith(FILE_TEST)) return false;
    const path = name.slice(FILE_TEST.length).trim();
    const text = textOf(join(cwd, path)) || textOf(join(root, path));
    return !ASSERTS.test(text) || /['"]node:test['"]/.test(text);
  };
  const all = Object.entries(report.tests);
  const real = all.filter(([name, status]) => !isHollow(name, status));
  return { ...report, tests: Object.fromEntries(real), passed: report.passed - (all.length - real.length) };
}

/**
 * TAP in any command's output, as from tape, tap, `prove -v` or `bats --tap`. A run that ends before its plan is met
 * is unfinished.
 */
export const tap: Runner = {
  name: 'tap',
  usualReport: { start: /^tape /, otherOutput: / -h\b/, files: [] },
  read: readTap,
};
/** Node's own `node --test`. */
export const nodeTest: Runner = { name: 'node:test', read: readSpec, correct: dropHollowFiles };
