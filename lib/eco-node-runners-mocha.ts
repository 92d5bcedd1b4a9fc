/** Reads Mocha's default report, whose only structure is its indentation. */
import { countsIn, statusOf } from './eco-report.ts';
import type { ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

/** A suite or a test, but no line of a stack trace. Its groups are the indent, the mark and the name. */
const ENTRY = /^((?: {2})+)([✔✓√-] |\d+\) )?(?!at .*:\d+\)?$)(\S.*?)(?: \(\d+ms\))?$/;
const FIRST_TOTAL = /^ {2}\d+ passing \(\d+\w+\)$/;
const LATER_TOTAL = /^ {2}\d+ (?:pending|failing)$/;
const FAILURE_HEADING = /^ {2}\d+\) /;

function readMocha(tally: Tally, { fullText }: ReadContext): ReportReader {
  let suites: string[] = [];
  let blankLines = 0;
  let totals = '';
  /** After the totals, each failure is described again. */
  let failuresToRepeat = 0;
  /** A test is printing an object, whose indented lines look like suites. */
  let insideLoggedObject = false;

  function endRun(): void {
    const counts = countsIn(totals);
    if (totals) tally.close(counts);
    failuresToRepeat = counts.failed;
    totals = '';
    suites = [];
  }

  function readEntry(depth: number, mark: string, name: string): void {
    // Two blank lines open a run. What came before them was some other program's.
    if (depth === 0 && blankLines > 1) {
      suites = [];
      tally.rows = [];
      tally.begun = /mocha\b/.test(fullText);
    }
    if (mark && depth === suites.length) tally.add([...suites, name].join(' > '), statusOf(mark));
    else if (!mark && !insideLoggedObject && depth <= suites.length) suites = [...suites.slice(0, depth), name];
  }

  function readLine(line: string): void {
    if (line === '' || line.startsWith(' ') || line.startsWith('\t')) readReportLine(line);
    else {
      if (totals) endRun();
      insideLoggedObject = line.endsWith('{') || line.endsWith('[');
    }
    blankLines = line === '' ? blankLines + 1 : 0;
  }

  function readReportLine(line: string): void {
    const [, indent, mark = '', name = ''] = ENTRY.exec(line) ?? [];
    const nextTotal = totals ? LATER_TOTAL : FIRST_TOTAL;
    if (nextTotal.test(line)) {
      totals = totals.slice(-99) + line;
    } else if (totals) {
      endRun();
    } else if (failuresToRepeat > 0) {
      if (FAILURE_HEADING.test(line)) failuresToRepeat--;
    } else if (indent) {
      readEntry(indent.length / 2 - 1, mark, name);
    } else if (line.startsWith(' Exception during run:')) {
      tally.add('test files', 'unloaded');
      tally.close();
    }
    if (mark) insideLoggedObject = false;
  }

  return { rules: [], readLine, end: endRun };
}

/** Mocha. */
export const mocha: Runner = {
  name: 'mocha',
  read: readMocha,
  usualReport: {
    start: /^_?mocha(?:\.js)?(?: |$)/,
    otherOutput: /(?:\breporter(?![\w-])| -R)(?!\W*(?:spec|dot|list|tap)(?![\w./-]))| -[hV]\b/,
    files: [...['js', 'cjs', 'mjs', 'json', 'jsonc', 'yml', 'yaml'].map((end) => `.mocharc.${end}`), 'test/mocha.opts'],
    packageKey: 'mocha',
    variable: 'MOCHA_OPTIONS',
  },
};
