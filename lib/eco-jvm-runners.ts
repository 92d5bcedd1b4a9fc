/** Reads Surefire's totals, and the JUnit files that Maven and Gradle leave in the project. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { junitCases, noCounts, readReportFile } from './eco-report.ts';
import type { Counts, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const REPORT_FILES = ['**/target/*-reports/TEST-*.xml', '**/build/test-results/*/TEST-*.xml'];
const TOTALS = /^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$/;

function read(tally: Tally, { cwd, fullText, glob }: ReadContext): ReportReader {
  const startedAt = Date.now();
  /** The sum over the modules that have reported. */
  let totals: Counts | undefined;

  function readTotals(run: string, failures: string, errors: string, skips: string): void {
    const failed = Number(failures) + Number(errors);
    totals ??= noCounts();
    totals.passed += Number(run) - failed - Number(skips);
    totals.failed += failed;
    totals.skipped += Number(skips);
  }

  function readNoTests(): void {
    totals ??= noCounts();
  }

  function readBanner(): void {
    tally.begun = true;
  }

  function end(): void {
    if (!totals && !/\b(?:mvn|gradle)w?\b/.test(fullText)) return;
    const files = REPORT_FILES.flatMap((pattern) => glob(pattern, cwd)).map((path) => join(cwd, path));
    for (const file of files) {
      const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (writtenAt < startedAt) continue;
      const cases = junitCases(readReportFile(file));
      for (const { className, name, status } of cases) tally.add(`${className} > ${name}`, status);
    }
    if (totals) tally.close(totals);
    else if (tally.rows.length > 0 && !tally.begun) tally.close();
  }

  return {
    rules: [
      { pattern: TOTALS, read: readTotals },
      { pattern: /^\[INFO\] No tests to run\.$/, read: readNoTests },
      { pattern: /^\[INFO\] {2}T E S T S$/, read: readBanner },
    ],
    end,
  };
}

export const surefire: Runner = {
  name: 'surefire',
  read,
  warnings: [/^\[WARNING\] (?!Tests run)\S/],
  obstacles: [{ missing: 'download', pattern: /^\[ERROR\] .*(?:Could not transfer artifact|in offline mode)/ }],
};
