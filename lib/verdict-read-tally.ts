/** What every runner's format is read into, and how its runs add up to one report. */
import { rmSync } from 'node:fs';
import type { TestReport, TestStatus } from './core-check.ts';
import { readText } from './sys-file.ts';
import type { Prepared } from './verdict-read-setup.ts';

/** The first rule of a format that matches a line is given its groups. */
export type Format = (tally: Tally, context: Context) => [RegExp, (...groups: string[]) => unknown][];
export type Context = Prepared & { root: string; folder: string; previousLine: string };

/** Past this many names, tests are only counted, so that memory is bounded. */
export const MAX_NAMES = 200_000;
const TOTAL = /(\d+) (x?pass|x?fail|error|cancel|skip|pend|todo|ignor|(?:un)?expected)/gi;

/** A report file. One of ours is removed, so that a later run in the same command is not read from it. */
export function takeFile(path: string, remove = true): string {
  const text = readText(path, 100_000_000);
  if (text.ok && remove) rmSync(path, { force: true });
  return text.ok ? text.value : '';
}

export function statusOf(word: string): TestStatus {
  if (/^(?:skip|pend|todo|xfail|ignor|expected|disabled|-)/i.test(word)) return 'skipped';
  return /^(?:x?pass|ok|[✔✓▶])/i.test(word) ? 'passed' : 'failed';
}

/** Reads totals such as `1 failed, 4 passed` or `failures=1`. What is left of a given total has passed. */
export function countsIn(text: string, total?: number): Record<TestStatus, number> {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const [, count, word = ''] of text.replace(/([a-z][a-z ]*)[=:] ?(\d+)/gi, '$2 $1').matchAll(TOTAL))
    counts[statusOf(word)] += Number(count);
  return total ? { ...counts, passed: Math.max(0, total - counts.failed - counts.skipped) } : counts;
}

/** One runner's current run. It counts only once it is closed or known to have begun: any program may print a tick. */
export class Tally {
  runner: string;
  rows: [name: string, status: TestStatus | 'unloaded'][] = [];
  begun = false;
  /** A test is running, so lines in any other runner's format are that test's own output. */
  owns = false;
  /** Settles what its format has read so far. At the end of the output it is given the exit code. */
  end: (exitCode?: number) => unknown = () => {};
  readonly report: TestReport;
  readonly #twins = new Map<string, number>();
  #names = 0;

  constructor(runner: string, report: TestReport) {
    [this.runner, this.report] = [runner, report];
  }

  /** The name is copied, because a slice would keep its whole chunk of output alive. */
  add(name: string, status: TestStatus | 'unloaded'): this {
    const room = MAX_NAMES * (status === 'failed' ? 2 : 1);
    if (this.rows.length < room) this.rows.push([Buffer.from(name.slice(0, 500)).toString(), status]);
    return this;
  }

  /** `whole` says that the rows are every test, whatever else the runner's own totals count. */
  close(totals?: Record<TestStatus, number>, whole = false): void {
    const { report, rows } = this;
    const named = countsIn('');
    for (const [name, status] of rows) {
      named[status === 'unloaded' ? 'failed' : status]++;
      if (++this.#names > MAX_NAMES) continue;
      const twin = (this.#twins.get(name) ?? Number(Object.hasOwn(report.tests, name))) + 1;
      this.#twins.set(name, twin);
      if (status !== 'unloaded') report.tests[twin > 1 ? `${name} #${twin}` : name] = status;
      else if (twin === 1) report.unloaded.push(name);
    }
    const said = totals ?? named;
    const all = whole || (named.passed >= said.passed && named.skipped >= said.skipped);
    // Totals count subtests and parents too, so named failures stand for them; but none may go missing.
    const failed = all && named.failed > 0 ? named.failed : Math.max(named.failed, said.failed);
    for (const status of ['passed', 'skipped'] as const) report[status] += (all ? named : said)[status];
    report.failed += failed;
    report.complete &&= all && failed === named.failed && this.#names < MAX_NAMES;
    if (!report.runner.split(' + ').includes(this.runner)) report.runner += (report.runner && ' + ') + this.runner;
    [this.rows, this.begun, this.owns] = [[], false, false];
  }

  /** Ends a run that gave no summary. */
  abandon(): void {
    if (this.begun) Object.assign(this.report, { unfinished: true, complete: false });
    if (this.begun) this.close();
    this.rows = [];
  }
}
