/** What every runner's output is read into, and how its runs add up to one report. */
import type { TestReport } from './core-check.ts';
import { MAX_NAMES, noCounts } from './eco-report.ts';
import type { Counts, Tally, TestRow } from './eco-types-runner.ts';
import { withSlashes } from './sys-platform-paths.ts';

const MAX_NAME_CHARS = 500;

export class RunnerTally implements Tally {
  runner: string;
  rows: TestRow[] = [];
  begun = false;
  ownsOutput = false;
  /** The check's report, which the tallies of all runners add to. */
  readonly #report: TestReport;
  /** The workspace's absolute path, with a final slash. */
  readonly #rootPrefix: string;
  readonly #timesNamed = new Map<string, number>();
  #rowCount = 0;

  constructor(runner: string, report: TestReport, root: string) {
    this.runner = runner;
    this.#report = report;
    this.#rootPrefix = `${withSlashes(root)}/`;
  }

  add(name: string, status: TestRow['status']): void {
    const limit = status === 'failed' ? MAX_NAMES * 2 : MAX_NAMES;
    if (this.rows.length >= limit) return;
    // A test made from each file in a folder is often named by the file's absolute path, which differs in a copy.
    const portable = withSlashes(name).replaceAll(this.#rootPrefix, '');
    // The name is copied, because a slice would keep its whole chunk of output alive.
    this.rows.push({ name: Buffer.from(portable.slice(0, MAX_NAME_CHARS)).toString(), status });
  }

  /** Tests that share a name are numbered. */
  #record({ name, status }: TestRow): void {
    const { tests, unloaded } = this.#report;
    const earlier = this.#timesNamed.get(name) ?? Number(Object.hasOwn(tests, name));
    this.#timesNamed.set(name, earlier + 1);
    if (status !== 'unloaded') tests[earlier > 0 ? `${name} #${earlier + 1}` : name] = status;
    else if (earlier === 0) unloaded.push(name);
  }

  close(totals?: Counts, options?: { allNamed: boolean }): void {
    const report = this.#report;
    const named = noCounts();
    for (const row of this.rows) {
      named[row.status === 'unloaded' ? 'failed' : row.status]++;
      this.#rowCount++;
      if (this.#rowCount <= MAX_NAMES) this.#record(row);
    }
    const claimed = totals ?? named;
    const allNamed = options?.allNamed || (named.passed >= claimed.passed && named.skipped >= claimed.skipped);
    const counts = allNamed ? named : claimed;
    // Totals count subtests and parents too, so named failures stand for them; but none may go missing.
    const failed = allNamed && named.failed > 0 ? named.failed : Math.max(named.failed, claimed.failed);
    report.passed += counts.passed;
    report.skipped += counts.skipped;
    report.failed += failed;
    if (!allNamed || failed !== named.failed || this.#rowCount >= MAX_NAMES) this.markIncomplete();
    const runners = new Set([...report.runner.split(' + '), this.runner]);
    report.runner = [...runners].filter(Boolean).join(' + ');
    this.rows = [];
    this.begun = false;
    this.ownsOutput = false;
  }

  abandon(): void {
    if (this.begun) {
      this.#report.unfinished = true;
      this.markIncomplete();
      this.close();
    }
    this.rows = [];
  }

  markIncomplete(): void {
    this.#report.complete = false;
  }
}
