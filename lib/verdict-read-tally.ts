/** What every runner's format is read into, and how its runs add up to one report. */
import { rmSync } from 'node:fs';
import type { TestReport, TestStatus } from './core-check.ts';
import { readText } from './sys-file.ts';
import type { Prepared } from './verdict-read-setup.ts';

export type Row = [name: string, status: TestStatus];
type Counts = Record<TestStatus, number>;
/** The first rule of a format that matches a line is given its groups. */
export type Rule = [RegExp, (...groups: string[]) => unknown];
export type Format = (tally: Tally, context: Context) => { rules: Rule[]; end?(exitCode: number): void };

export interface Context extends Prepared {
  root: string;
  folder: string;
  /** The line before the one being read. */
  previous: string;
}

interface Run {
  rows: Row[];
  unloaded: string[];
  /** The runner's own totals, where it gives them. */
  summary?: Counts | undefined;
  /** The rows are known to be every test, whatever the summary counts besides. */
  whole?: boolean;
}

/** Past this many names only failures are kept, as many again, so that memory is bounded. */
export const MAX_NAMES = 200_000;

export function reportText(path: string): string {
  const text = readText(path, 100_000_000);
  return text.ok ? text.value : '';
}

/** A report file of ours, removed so that a later run in the same command is not read from it. */
export function takeFile(path: string): string {
  const text = reportText(path);
  if (text) rmSync(path, { force: true });
  return text;
}

export function statusOf(word: string): TestStatus {
  if (/^(?:skip|pend|todo|xfail|ignor|expected|disabled)/i.test(word)) return 'skipped';
  return /^(?:x?pass|ok)/i.test(word) ? 'passed' : 'failed';
}

/** Reads totals such as `1 failed, 4 passed` or `failures=1`. What is left of a given total has passed. */
export function countsIn(text: string, total?: string): Counts {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  const words = /(\d+) (x?pass|x?fail|error|skip|pend|todo|ignor|expected)/g;
  for (const [, count, word = ''] of text
    .replace(/(\w[a-z ]*)[=:] ?(\d+)/gi, '$2 $1')
    .toLowerCase()
    .matchAll(words))
    counts[statusOf(word)] += Number(count);
  return total ? { ...counts, passed: Math.max(0, Number(total) - counts.failed - counts.skipped) } : counts;
}

/** One runner's runs. Rows count only once their run is closed or known to have begun: any program may print a tick. */
export class Tally {
  runner: string;
  runs: Run[] = [];
  rows: Row[] = [];
  unloaded: string[] = [];
  begun = false;
  /** A test is running, so lines in any other runner's format are that test's own output. */
  owns = false;
  unfinished = false;
  partial = false;
  #kept = 0;

  constructor(runner: string) {
    this.runner = runner;
  }

  #fits(failed: boolean): boolean {
    const fits = this.#kept + this.rows.length + this.unloaded.length < MAX_NAMES * (failed ? 2 : 1);
    this.partial ||= !fits;
    return fits;
  }

  add(name: string, status: TestStatus | 'unloaded'): void {
    if (!this.#fits(status === 'failed' || status === 'unloaded')) return;
    // A copy, because a slice would keep its whole chunk of output alive.
    const own = Buffer.from(name.slice(0, 500)).toString();
    if (status === 'unloaded') this.unloaded.push(own);
    else this.rows.push([own, status]);
  }

  close(summary?: Counts, whole = false): void {
    const { rows, unloaded } = this;
    Object.assign(this, { rows: [], unloaded: [], begun: false, owns: false });
    if (!this.#fits(unloaded.length > 0 || !!summary?.failed || rows.some((row) => row[1] === 'failed'))) return;
    this.#kept += 1 + rows.length + unloaded.length;
    this.runs.push({ rows, unloaded, summary, whole });
  }

  /** A run that ended before any test could load. */
  unload(name: string): void {
    this.add(name, 'unloaded');
    this.close();
  }

  /** Ends a run that began and gave no summary. */
  abandon(): void {
    this.unfinished ||= this.begun;
    if (this.begun) this.close();
  }
}

function addRun(report: TestReport, { rows, unloaded, summary, whole }: Run, twins: Map<string, number>): void {
  const named = { passed: 0, failed: unloaded.length, skipped: 0 };
  for (const [name, status] of rows) {
    // An empty suite can look like a test that passed.
    if (status === 'passed' && summary?.passed === 0 && summary.failed === 0) continue;
    named[status]++;
    twins.set(name, (twins.get(name) ?? 0) + 1);
    const unique = twins.get(name) === 1 ? name : `${name} #${twins.get(name)}`;
    Object.defineProperty(report.tests, unique, {
      value: status,
      enumerable: true,
      writable: true,
      configurable: true,
    });
  }
  const said = summary ?? named;
  const all = whole || (named.passed >= said.passed && named.skipped >= said.skipped);
  // A summary counts subtests and parents too, so named failures stand for it; but none may go missing.
  const failed = all && named.failed > 0 ? named.failed : Math.max(named.failed, said.failed);
  report.passed += all ? named.passed : said.passed;
  report.skipped += all ? named.skipped : said.skipped;
  report.failed += failed;
  report.complete &&= all && failed === named.failed;
  for (const name of unloaded) report.unloaded.push(name);
}

export function addUp(all: readonly Tally[]): TestReport | null {
  const tallies = all.filter(({ runs }) => runs.length > 0);
  if (tallies.length === 0) return null;
  const runner = [...new Set(tallies.map((tally) => tally.runner))].join(' + ');
  const complete = !tallies.some((tally) => tally.partial || tally.unfinished);
  const report: TestReport = { runner, passed: 0, failed: 0, skipped: 0, tests: {}, complete, unloaded: [] };
  const twins = new Map<string, number>();
  for (const run of tallies.flatMap(({ runs }) => runs)) addRun(report, run, twins);
  return tallies.some((tally) => tally.unfinished) ? { ...report, unfinished: true } : report;
}
