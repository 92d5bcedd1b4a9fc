/** Reads what `cargo test` prints. */
import { countsIn, statusOf } from './eco-report.ts';
import type { ReadContext, ReportReader, Runner, Tally, TestRow } from './eco-types-runner.ts';

/** In the name of a doc-test. */
const LINE_NUMBER = / \(line (\d+)\)/;

const lineOf = ({ name }: TestRow): number => Number(LINE_NUMBER.exec(name)?.[1] ?? 0);

function read(tally: Tally, { kind, fullText }: ReadContext): ReportReader {
  /** Any program may print `running 3 tests`, so that counts only once cargo is known to be there. */
  let isCargo = /\bcargo\b/.test(fullText);
  /** More than one when a test prints the output of another run. */
  let openRuns = 0;
  /** Results are being listed, and what the tests printed has not begun. */
  let listingResults = false;

  function readBinaryStart(): void {
    isCargo = true;
  }

  function readRunStart(): void {
    openRuns = isCargo ? openRuns + 1 : 1;
    listingResults = true;
    tally.begun = isCargo;
    tally.ownsOutput = isCargo;
  }

  function readResult(name: string, word: string): void {
    if (openRuns === 1 && listingResults) tally.add(name, statusOf(word));
  }

  function readOutputHeading(): void {
    if (openRuns <= 1) listingResults = false;
  }

  function readTotals(text: string): void {
    openRuns = Math.max(0, openRuns - 1);
    if (openRuns > 0) return;
    // The doc-tests of one item differ only by line, which an edit moves. Their order tells them apart instead.
    tally.rows.sort((a, b) => lineOf(a) - lineOf(b));
    for (const row of tally.rows) row.name = row.name.replace(LINE_NUMBER, '');
    tally.close(countsIn(text));
  }

  function readCompileError(crate: string): void {
    if (kind !== 'test') return;
    tally.add(crate, 'unloaded');
    tally.close();
  }

  return {
    rules: [
      { pattern: /^ +Running .*[\\/]deps[\\/]\S+-[\da-f]{16}(?:\.exe)?\)$/, read: readBinaryStart },
      { pattern: /^running \d+ tests?$/, read: readRunStart },
      { pattern: /^test result: \w+\. (\d+ passed; \d+ failed; .*)/, read: readTotals },
      { pattern: /^(?:test )?(.+?)(?: - should panic)? (?:\.\.\.|---) (ok|FAILED|ignored)(?:$|, )/, read: readResult },
      { pattern: /^(?:failures|successes):$/, read: readOutputHeading },
      { pattern: /^error: could not compile `(\S+)`/, read: readCompileError },
    ],
  };
}

/** `cargo test`. */
export const cargoTest: Runner = {
  name: 'cargo',
  read,
  obstacles: [
    { missing: 'program', pattern: /^error: linker `(\S+)` not found/ },
    { missing: 'download', pattern: /^(?:error:| ) failed to (?:download|fetch)/ },
    { missing: 'download', pattern: /\byou're using offline mode/ },
  ],
};
