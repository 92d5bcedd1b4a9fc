/** Reads a command's output as it streams, and says what any test runner in it reported. */

import { basename } from 'node:path';
import { mustReport } from './check-must-report.ts';
import { notInstalled, type Obstacle, obstacleFinder } from './check-obstacle.ts';
import { prepare } from './check-prepare.ts';
import { RunnerTally } from './check-tally.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { CommandStep } from './command-step.ts';
import { FILE_TEST, type TestReport } from './core-check.ts';
import { noCounts } from './eco-report.ts';
import type { CheckCommand, LineRule, Runner } from './eco-types-runner.ts';

export interface Reading {
  /** Null when no runner was recognised. */
  report: TestReport | null;
  warnings: number;
  /** Why the suite could not start on this machine. Code that does not compile or import is a failure instead. */
  obstacle: Obstacle | null;
}

export interface ResultReader {
  /** The step to run, with whatever makes its runner name its tests. */
  step: CommandStep;
  check: CheckCommand;
  feed(text: string): void;
  finish(exitCode: number): Reading;
}

const MAX_LINE_CHARS = 2000;
/** A suite that cannot start says so at once, or else as the last thing that it says. */
const OBSTACLE_LINES = 10_000;
const OBSTACLE_TAIL_CHARS = 100_000;
const NOT_FOUND_EXIT = 127;
/** How compilers and interpreters word a warning. The runners add their own. */
const COMMON_WARNINGS = [
  /^warning(?:\[\w+\])?: (?!.* generated \d+ warning)/,
  /^(?!testing:)\S+ (?:\[\w+\] )?(?:\w*W|w)arning: /,
];

const without = (output: string, patterns: readonly RegExp[]): string =>
  patterns.reduce((text, pattern) => text.replace(pattern, ''), output);

/** The output without the lines that the runners' additions cause. */
export function withoutAdditions(output: string, runners: readonly Runner[]): string {
  return without(
    output,
    runners.flatMap(({ noise }) => noise ?? []),
  );
}

/** The same, and without reports of progress. */
export function withoutNoise(output: string, runners: readonly Runner[]): string {
  return without(
    withoutAdditions(output, runners),
    runners.flatMap(({ progress }) => progress ?? []),
  );
}

function applyFirstRule(rules: readonly LineRule[], line: string): void {
  for (const { pattern, read } of rules) {
    const match = pattern.exec(line);
    if (!match) continue;
    read(...match.slice(1).map((group) => group ?? ''));
    return;
  }
}

/** Whether any of the patterns matches. Nearly every line of a long output matches none, which one pass can tell. */
function anyMatcher(patterns: readonly RegExp[]): (line: string) => boolean {
  const sources = patterns.map(({ source }) => source);
  const isAnchored = (source: string): boolean => source.startsWith('^');
  const atStart = new RegExp(sources.filter(isAnchored).join('|') || '(?!)', 'y');
  const anywhere = new RegExp(sources.filter((source) => !isAnchored(source)).join('|') || '(?!)');
  return (line) => {
    atStart.lastIndex = 0;
    return atStart.test(line) || anywhere.test(line);
  };
}

function warningsIn(line: string, patterns: readonly RegExp[]): number {
  for (const pattern of patterns) {
    const match = pattern.exec(line);
    if (match) return Number(match[1] ?? 1);
  }
  return 0;
}

/** Hands on each whole line, cut to a length that keeps memory and matching time bounded. */
function lineSplitter(onLine: (line: string) => void): { feed(text: string): void; end(): void } {
  let unfinished = '';
  return {
    feed(text) {
      let start = 0;
      for (let end = text.indexOf('\n'); end !== -1; end = text.indexOf('\n', start)) {
        const line = unfinished + text.slice(start, Math.min(end, start + MAX_LINE_CHARS - unfinished.length));
        onLine(line.endsWith('\r') ? line.slice(0, -1) : line);
        unfinished = '';
        start = end + 1;
      }
      unfinished += text.slice(start, start + MAX_LINE_CHARS - unfinished.length);
    },
    end() {
      if (unfinished) onLine(unfinished);
    },
  };
}

const hasFailedTest = ({ tests }: TestReport): boolean =>
  Object.keys(tests).some((name) => tests[name] === 'failed' && !name.startsWith(FILE_TEST));

/** `folder` is empty and private, and takes the runners' report files. */
export function readResults(
  planned: CommandStep,
  policy: CommandPolicy,
  folder: string,
  runners: readonly Runner[],
): ResultReader {
  const { step, check, expectedRunner } = prepare(planned, policy, folder, runners);
  const context = { ...check, expectedRunner, previousLine: '' };
  const report: TestReport = { runner: '', ...noCounts(), tests: {}, complete: true, unloaded: [] };
  const readers = runners.flatMap(({ name, read }) => {
    const tally = new RunnerTally(name, report, check.root);
    return read ? { tally, ...read(tally, context) } : [];
  });
  const warningPatterns = [...COMMON_WARNINGS, ...runners.flatMap((runner) => runner.warnings ?? [])];
  const obstacleIn = obstacleFinder(runners, check.folders);
  let warnings = 0;
  let obstacle: Obstacle | null = null;

  const rulePatterns = readers.flatMap(({ rules }) => rules.map(({ pattern }) => pattern));
  const matchesSomeRule = anyMatcher([...rulePatterns, ...warningPatterns]);
  const lineReaders = readers.filter(({ readLine }) => readLine);
  let owner: (typeof readers)[number] | undefined;
  let lineCount = 0;
  let tail = '';

  const lines = lineSplitter((line) => {
    if (matchesSomeRule(line)) {
      for (const { rules, readLine } of owner ? [owner] : readers) {
        applyFirstRule(rules, line);
        readLine?.(line);
      }
      owner = readers.find(({ tally }) => tally.ownsOutput);
      warnings += warningsIn(line, warningPatterns);
    } else {
      for (const reader of lineReaders) if (!owner || owner === reader) reader.readLine?.(line);
    }
    lineCount++;
    if (lineCount <= OBSTACLE_LINES) obstacle ??= obstacleIn(line);
    context.previousLine = line;
  });

  function feed(text: string): void {
    lines.feed(text);
    tail += text;
    if (tail.length > 4 * OBSTACLE_TAIL_CHARS) tail = tail.slice(-OBSTACLE_TAIL_CHARS);
  }

  function finish(exitCode: number): Reading {
    lines.end();
    if (exitCode !== 0 && lineCount > OBSTACLE_LINES)
      for (const line of tail.split(/\r?\n/)) obstacle ??= obstacleIn(line.slice(0, MAX_LINE_CHARS));
    for (const reader of readers) reader.end?.(exitCode);
    for (const { tally } of readers) tally.abandon();
    // A runner that was certainly started, and that claims success without a word, was cut short.
    if (expectedRunner && exitCode === 0 && !report.runner)
      Object.assign(report, { runner: expectedRunner, unfinished: true, complete: false });
    for (const reader of readers) if (!report.runner) reader.lastResort?.();
    if (exitCode === 0 && !report.runner)
      report.runner = runners.find(({ usualReport }) => usualReport && mustReport(usualReport, check))?.name ?? '';
    if (lineCount === 0 && exitCode === NOT_FOUND_EXIT) obstacle = notInstalled(basename(planned.argv[0] ?? ''));
    // A test that ran and failed is a failure, whatever else is missing and whatever it printed.
    const started = exitCode === 0 || hasFailedTest(report);
    return { report: report.runner ? report : null, warnings, obstacle: started ? null : obstacle };
  }

  return { step, check, feed, finish };
}
