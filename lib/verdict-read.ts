/** Reads a command's output as it streams, and says what any test runner in it reported. */
import { basename } from 'node:path';
import { foldersAbove } from './command-paths.ts';
import type { CommandStep } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { TestReport } from './core-check.ts';
import { jestOrVitest as jest, mocha, nodeSpec, tap } from './verdict-read-js.ts';
import { notInstalled, type Obstacle, obstacleIn } from './verdict-read-obstacle.ts';
import { cargoTest as cargo, goTest as go, pytest, rspec, surefire, unittest } from './verdict-read-other.ts';
import { prepare } from './verdict-read-setup.ts';
import { countsIn, Tally } from './verdict-read-tally.ts';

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
  feed(text: string): void;
  finish(exitCode: number): Reading;
}

const FORMATS = { tap, 'node:test': nodeSpec, mocha, jest, pytest, unittest, go, cargo, rspec, surefire };
const MAX_LINE_CHARS = 2000;
/** One warning, or in a group, a tool's count of the warnings that it shows in no such form. */
const WARNING =
  /^(?:warning(?:\[\w+\])?: (?!.* generated \d+ warning)|(?!testing:)\S+ (?:\[\w+\] )?(?:\w*W|w)arning: |\[WARNING\] (?!Tests run)\S| +\d+:\d+ +warning |Found (\d+) warnings?\b|(?:=+ )?(?:\d+ \w+, )*(\d+) warnings?[\w ,]* in [\d.]+s)/;
const NOISE = [
  /^=== RUN +(\S+)\n(?: {4}.*\n)*--- (?:PASS|SKIP): \1 .*\n/gm,
  /^(?:=== (?:RUN|PAUSE|CONT|NAME) .*| *--- (?:PASS|SKIP): \S+ \([\d.]+s\)|PASS(?=\nok {2}\t))\n/gm,
  /^test\w* \([\w.]+\)(?:\n(?!test\w* \().*)? \.\.\. ok\n/gm,
  /^(?:-+ generated xml file:|Test results written to:|JSON report written to) .*\/acuvo-\w+\.(?:xml|json).*\n?/gm,
  / (?:--json|--reporter=default --reporter=json(?: --reporter=\S+)?) \S*outputFile.*\/acuvo-results\.json\S*/g,
];

/** The output without the lines that the reader's additions cause. */
export const withoutNoise = (output: string): string => NOISE.reduce((text, noise) => text.replace(noise, ''), output);

/** `folder` is empty and private, and takes the runners' report files. */
export function readResults(planned: CommandStep, policy: CommandPolicy, folder: string): ResultReader {
  const context = { ...prepare(planned, policy, folder), root: policy.paths.root, folder, previousLine: '' };
  const report: TestReport = { runner: '', ...countsIn(''), tests: {}, complete: true, unloaded: [] };
  const readers = Object.entries(FORMATS).map(([runner, format]) => {
    const tally = new Tally(runner, report);
    return { tally, rules: format(tally, context) };
  });
  const [folders, asked] = [foldersAbove({ policy, cwd: planned.cwd }), new Set<string>()];
  let [held, warnings, silent, obstacle]: [string, number, boolean, Obstacle | null] = ['', 0, true, null];
  const read = (line: string): void => {
    const owner = readers.find(({ tally }) => tally.owns);
    for (const { rules } of owner ? [owner] : readers) {
      const [pattern, act] = rules.find(([each]) => each.test(line)) ?? [];
      act?.(...Array.from(pattern?.exec(line) ?? [], (group) => group ?? '').slice(1));
    }
    const warning = WARNING.exec(line);
    if (warning) warnings += Number(warning[1] ?? warning[2] ?? 1);
    obstacle ??= obstacleIn(line, folders, asked);
    [context.previousLine, silent] = [line, false];
  };
  const feed = (text: string): void => {
    for (const [at, piece] of text.split('\n').entries()) {
      if (at > 0) read(held.replace(/\r$/, ''));
      held = ((at > 0 ? '' : held) + piece.slice(0, MAX_LINE_CHARS)).slice(0, MAX_LINE_CHARS);
    }
  };
  const finish = (exitCode: number): Reading => {
    if (held) read(held);
    for (const { tally } of readers) tally.end(exitCode);
    for (const { tally } of readers) tally.abandon();
    // A runner that was certainly started, and that claims success without a word, was cut short.
    if (context.expects && exitCode === 0 && !report.runner)
      Object.assign(report, { runner: context.expects, unfinished: true, complete: false });
    if (silent && exitCode === 127) obstacle = notInstalled(basename(planned.argv[0] ?? ''));
    // A test that ran and failed is a failure, whatever else is missing and whatever it printed.
    const failed = Object.keys(report.tests).some((name) => report.tests[name] === 'failed' && !/^file:/.test(name));
    return { report: report.runner ? report : null, warnings, obstacle: exitCode === 0 || failed ? null : obstacle };
  };
  return { step: context.step, feed, finish };
}
