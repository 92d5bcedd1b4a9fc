/** Reads what `bun test` prints. */
import { countsIn, statusOf } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

/** What a test printed with no line break may stand before it. */
const RESULT = /\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?$/;

/** Where a variable says that an agent is reading, Bun leaves out the tests that pass. This one outranks the others. */
function prepare({ presets, fullText }: CheckCommand): Additions | undefined {
  return presets.includes('bun') || /\bbun\b/.test(fullText) ? { env: { AGENT: '0' } } : undefined;
}

function read(tally: Tally, context: ReadContext): ReportReader {
  /** The file whose tests are running, or empty. */
  let file = '';
  let fileHasResults = false;
  let totals: string[] = [];

  function readBanner(): void {
    tally.abandon();
    tally.begun = true;
    file = '';
    totals = [];
  }

  function readFile(path: string): void {
    if (context.previousLine !== '') return;
    file = path;
    fileHasResults = false;
  }

  function readResult(word: string, name: string): void {
    if (!tally.begun || !file) return;
    tally.add(`${file} > ${name}`, statusOf(word));
    fileHasResults = true;
  }

  function readStrayError(): void {
    if (tally.begun && file) tally.add(file, fileHasResults ? 'failed' : 'unloaded');
  }

  /** After a long run, the tests that did not pass are listed again. */
  function readRecap(): void {
    file = '';
  }

  function readTotal(total: string): void {
    totals = [...totals.slice(-3), total];
  }

  function readSummary(): void {
    if (tally.begun) tally.close(countsIn(totals.join(', ')));
  }

  return {
    rules: [
      { pattern: /^bun test v\d/, read: readBanner },
      { pattern: /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/, read: readFile },
      { pattern: RESULT, read: readResult },
      { pattern: /^# Unhandled error between tests$/, read: readStrayError },
      { pattern: /^\d+ tests? (?:skipped|todo|failed):$/, read: readRecap },
      { pattern: /^ +(\d+ (?:pass|skip|todo|fail))$/, read: readTotal },
      { pattern: /^Ran \d+ tests? across \d+ files?\./, read: readSummary },
      {
        pattern: /^(?:No tests found!|error: 0 test files matching|The following filters did not match)/,
        read: readSummary,
      },
    ],
  };
}

/** `bun test`. */
export const bun: Runner = { name: 'bun', prepare, read };
