/** Reads AVA's own report, which needs no option, and so is there in the middle of a longer script too. */
import { namesWithFiles } from './eco-node-runners-ava-names.ts';
import { countsIn, MAX_NAMES } from './eco-report.ts';
import type { Counts, ReadContext, ReportReader, Runner, Tally, TestRow } from './eco-types-runner.ts';

const DURATION = / \((?:[\d.]+(?:ms|s|m|h) ?)+\)$/;
const TOTAL = /^ {2}(\d+) (?:tests? (passed|failed|skipped|todo)|(known) failures?)$/;
const OTHER_TOTAL = /^ {2}\d+ (?:hooks? failed|uncaught exceptions?|unhandled rejections?|tests? remained pending.*)$/;
/** Each names a file whose process broke down. */
const BROKEN_FILE = [
  /^ {2}(?:Uncaught exception|Unhandled rejection) in (\S.*)$/,
  /^ {2}[✘✖] (\S+) exited (?:with a non-zero exit code|due to)/,
  /^ {2}[✘✖] No tests found in ([^,]+)/,
];
const CUT_SHORT = [
  /^ {2}[✘✖] Exiting due to (?:process\.exit\(\)|SIGINT)/,
  /^ {2}[✘✖] \d+ tests? remaining in /,
  /^ {2}[✘✖] Timed out while running tests/,
];

function read(tally: Tally, context: ReadContext): ReportReader {
  /** As printed: the name of a failure still has its message after it. */
  let results: TestRow[] = [];
  /** The lines below the rule, among which each failure's name stands alone. */
  let headings: string[] | undefined;
  let brokenFiles = new Set<string>();
  let totals: string[] = [];
  let isCutShort = false;

  function withoutMessage({ name, status }: TestRow): TestRow {
    if (status !== 'failed') return { name, status };
    const fitting = (headings ?? []).filter((heading) => `${name} `.startsWith(`${heading} `));
    return { name: fitting.sort((a, b) => b.length - a.length)[0] ?? name, status };
  }

  /** Any program may print a tick or a dash, so the last ones are taken, as many as AVA counted. */
  function ownResults({ passed, skipped }: Counts): TestRow[] {
    const passes = results.filter(({ status }) => status === 'passed');
    const skips = results.filter(({ status }) => status === 'skipped');
    // When a test fails, AVA does not count the passes.
    const foreignPasses = passed > 0 ? passes.slice(0, -passed) : [];
    const foreign = new Set([...foreignPasses, ...skips.slice(0, Math.max(0, skips.length - skipped))]);
    return results.filter((row) => !foreign.has(row)).map(withoutMessage);
  }

  function addRun(): void {
    const counts = countsIn(totals.join(', '));
    const rows = ownResults(counts);
    const printed = rows.map(({ name }) => name);
    const fullName = namesWithFiles(printed, [...brokenFiles], context);
    for (const { name, status } of rows) tally.add(fullName(name), status);
    for (const file of brokenFiles) {
      const hasResults = tally.rows.some(({ name }) => name.startsWith(`${file} > `));
      tally.add(file, hasResults ? 'failed' : 'unloaded');
    }
    tally.begun = true;
    if (isCutShort) tally.abandon();
    else tally.close(counts);
  }

  function endRun(): void {
    const isOwnSummary = headings !== undefined && (totals.length > 0 || brokenFiles.size > 0);
    if (isOwnSummary || isCutShort) addRun();
    results = [];
    headings = undefined;
    brokenFiles = new Set();
    totals = [];
    isCutShort = false;
  }

  function readResult(name: string, status: TestRow['status']): void {
    if (totals.length > 0) endRun();
    // Below the rule, such a line is part of a failure's description.
    if (!headings && results.length < MAX_NAMES) results.push({ name, status });
  }

  function readBrokenFile(file: string): void {
    if (totals.length > 0) endRun();
    brokenFiles.add(file);
  }

  function readRule(): void {
    headings ??= [];
  }

  function readTotal(count: string, word: string): void {
    if (headings) totals.push(`${count} ${word || 'expected'}`);
  }

  function readCutShort(): void {
    isCutShort = true;
  }

  function readLine(line: string): void {
    const mayBeHeading = context.previousLine === '' && /^ {2}\S/.test(line);
    if (headings && mayBeHeading && headings.length < MAX_NAMES) headings.push(line.trim());
  }

  return {
    rules: [
      { pattern: TOTAL, read: readTotal },
      { pattern: OTHER_TOTAL, read: () => readTotal('0', 'failed') },
      { pattern: /^ {2}─$/, read: readRule },
      ...BROKEN_FILE.map((pattern) => ({ pattern, read: readBrokenFile })),
      ...CUT_SHORT.map((pattern) => ({ pattern, read: readCutShort })),
      { pattern: /^ {2}[✘✖] Couldn.t find any (?:files to test|matching tests)/, read: () => tally.close() },
      { pattern: /^ {2}✔ \[expected fail\] (.*)/, read: (name) => readResult(name, 'skipped') },
      { pattern: /^ {2}✔ (.*)/, read: (name) => readResult(name.replace(DURATION, ''), 'passed') },
      { pattern: /^ {2}(?:✘ \[(?:fail|unexpected pass)\]:|✖) (.*)/, read: (name) => readResult(name, 'failed') },
      { pattern: /^ {2}- (?:\[(?:skip|todo)\] )?(.*)/, read: (name) => readResult(name, 'skipped') },
    ],
    readLine,
    end: endRun,
  };
}

/** AVA. Under `ava --tap`, names depend on which files run. */
export const ava: Runner = {
  name: 'ava',
  usualReport: { start: /^ava(?: (?!reset-cache)|$)/, otherOutput: / -h\b/, files: [] },
  read,
};
