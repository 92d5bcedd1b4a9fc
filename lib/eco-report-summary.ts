/** The last resort for a home-made test program, which may count its failures and exit 0 all the same. */
import { noCounts } from './eco-report.ts';
import type { ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

/** Earlier lines may be what a test printed on purpose. */
const LAST_LINES = 6;
const MAX_LINE_CHARS = 200;
const FAILURE_COUNTS = [
  /^\W*(?:(?:total|number of) )?(?:(?:tests?|checks?|cases?|assertions?) )?(?:failed|failures)(?: tests)? *[:=] *(\d+)\b/i,
  /\bpassed *[:=] *\d+\W+failed *[:=] *(\d+)\b/i,
  /^\W*(\d+)(?: (?:of|out of) \d+|\/\d+)? (?:tests?|checks?|cases?|assertions?) failed\W*$/i,
  /\b\d+ (?:tests? )?passed\W+(\d+) (?:tests? )?failed\b/i,
];

/** Text can be forged, so this reads only failures, and never makes a pass. */
function read(tally: Tally, { kind }: ReadContext): ReportReader {
  const lines: string[] = [];
  let hasExitedWell = false;
  return {
    rules: [],
    readLine(line) {
      if (line === '' || line.length > MAX_LINE_CHARS) return;
      lines.push(line);
      if (lines.length > LAST_LINES) lines.shift();
    },
    end(exitCode) {
      hasExitedWell = exitCode === 0;
    },
    lastResort() {
      const counts = lines.flatMap((line) => FAILURE_COUNTS.flatMap((pattern) => pattern.exec(line)?.[1] ?? []));
      const failed = Number(counts.at(-1) ?? 0);
      if (kind === 'test' && hasExitedWell && failed > 0) tally.close({ ...noCounts(), failed });
    },
  };
}

/** A count of failures in the last lines of a home-made test program, where no runner has reported. */
export const printedSummary: Runner = { name: 'summary', read };
