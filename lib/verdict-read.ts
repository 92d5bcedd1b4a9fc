/** Reads a command's output as it streams, and says what any test runner in it reported. */
import { basename } from 'node:path';
import { foldersAbove } from './command-paths.ts';
import type { CommandStep } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { TestReport } from './core-check.ts';
import { jest, mocha, nodeSpec, tap, vitest } from './verdict-read-js.ts';
import { NOT_INSTALLED, naming, type Obstacle, obstacleFinder } from './verdict-read-obstacle.ts';
import { cargoTest, goTest, pytest, rspec, surefire, unittest } from './verdict-read-other.ts';
import { prepare } from './verdict-read-setup.ts';
import { addUp, type Rule, Tally } from './verdict-read-tally.ts';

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
  /** Cleaned output of both streams, in chunks of any size. */
  feed(text: string): void;
  finish(exitCode: number): Reading;
}

const FORMATS = {
  tap,
  'node:test': nodeSpec,
  mocha,
  jest,
  vitest,
  pytest,
  unittest,
  'go test': goTest,
  'cargo test': cargoTest,
  rspec,
  surefire,
};
const MAX_LINE_CHARS = 2000;
/** One warning, or in a group, a tool's count of the warnings that it shows in no such form. */
const WARNING =
  /^(?:warning(?:\[\w+\])?: (?!.* generated \d+ warning)|\S+ (?:\w*W|w)arning(?: \w+)?: |\(node:\d+\) \[\w+\] \w*Warning: |\[WARNING\] (?!Tests run)\S| +\d+:\d+ +warning |Found (\d+) warnings?\b|(?:=+ )?(?:\d+ \w+, )*(\d+) warnings?(?:, [\w ,]+)? in [\d.]+s)/;
const NOISE = [
  /^=== RUN +(\S+)\n(?: {4}.*\n)*--- (?:PASS|SKIP): \1 .*\n/gm,
  /^(?:=== (?:RUN|PAUSE|CONT|NAME) .*| *--- (?:PASS|SKIP): \S+ \([\d.]+s\)|PASS(?=\nok {2}\t))\n/gm,
  /^test\w* \([\w.]+\)(?:\n(?!test\w* \().*)? \.\.\. ok\n/gm,
  /^(?:-+ generated xml file:|Test results written to:|JSON report written to) .*\/acuvo-\w+\.(?:xml|json).*\n?/gm,
  / (?:--json|--reporter=default --reporter=json) \S*outputFile.*\/acuvo-results\.json\S*/g,
];

/** The output without the lines that only the reader's additions cause. */
export function withoutNoise(output: string): string {
  return NOISE.reduce((text, pattern) => text.replace(pattern, ''), output);
}

function apply(rules: readonly Rule[], line: string): void {
  for (const [pattern, act] of rules) {
    const match = pattern.exec(line);
    if (match) return void act(...match.slice(1).map((group) => group ?? ''));
  }
}

/** `folder` is empty and private, and takes the runners' report files. */
export function readResults(planned: CommandStep, policy: CommandPolicy, folder: string): ResultReader {
  const context = { ...prepare(planned, policy, folder), root: policy.paths.root, folder, previous: '' };
  const readers = Object.entries(FORMATS).map(([runner, format]) => {
    const tally = new Tally(runner);
    return { tally, ...format(tally, context) };
  });
  const obstacleIn = obstacleFinder(foldersAbove({ policy, cwd: planned.cwd }));
  let obstacle: Obstacle | null = null;
  let [held, warnings, silent] = ['', 0, true];
  const read = (line: string): void => {
    const owner = readers.find(({ tally }) => tally.owns);
    for (const { rules } of owner ? [owner] : readers) apply(rules, line);
    const warning = WARNING.exec(line);
    if (warning) warnings += Number(warning[1] ?? warning[2] ?? 1);
    obstacle ??= obstacleIn(line);
    context.previous = line;
  };
  return {
    step: context.step,
    feed(text) {
      silent &&= text === '';
      text.split('\n').forEach((piece, at) => {
        if (at > 0) read(held.replace(/\r$/, ''));
        held = ((at > 0 ? '' : held) + piece.slice(0, MAX_LINE_CHARS)).slice(0, MAX_LINE_CHARS);
      });
    },
    finish(exitCode) {
      if (held) read(held);
      for (const { tally, end } of readers) {
        end?.(exitCode);
        // A runner that was certainly started, and that claims success without a word, was cut short.
        tally.begun ||= tally.runner === context.expects && tally.runs.length === 0 && exitCode === 0;
        tally.abandon();
      }
      const report = addUp(readers.map(({ tally }) => tally));
      if (silent && exitCode === 127) obstacle = naming(NOT_INSTALLED, basename(planned.argv[0] ?? ''));
      // A test that ran and failed is a failure, whatever else is missing and whatever it printed.
      const failed = Object.entries(report?.tests ?? {}).some(
        ([name, status]) => status === 'failed' && !name.startsWith('file:'),
      );
      return { report, warnings, obstacle: exitCode === 0 || failed ? null : obstacle };
    },
  };
}
