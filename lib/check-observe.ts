/** Runs one step and learns what it shows: its tests' results, its warnings, and the code that it reached. */

import { join } from 'node:path';
import { OutputCapture } from './command-output.ts';
import { scriptsFor } from './command-package.ts';
import type { CommandStep } from './command-plan.ts';
import { type RunOptions, runStep, type StepResult } from './command-run.ts';
import type { TestReport } from './core-check.ts';
import { textOf } from './sys-file.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { probeReach, type Trace } from './verdict-reach-probe.ts';
import { type Reading, readResults, withoutNoise } from './verdict-read.ts';

export interface Observation extends Reading {
  step: CommandStep;
  result: StepResult;
  trace: Trace | undefined;
}

const NO_TESTS: TestReport = {
  runner: 'none',
  passed: 0,
  failed: 0,
  skipped: 0,
  tests: {},
  complete: true,
  unloaded: [],
};
const BATCH_CHARS = 32_000;
const DOES_NOTHING = /^(?:\s*(?:echo\b[^&|;]*|true|:|exit 0)\s*(?:&&|;|$))+$/;
const ASSERTS = /\b(?:assert|expect|throw|exit(?:Code)?|should)\b/;

/** Drops passes that stand for no test: a script that only echoes, and a test file that is empty or left early. */
function realTests(step: CommandStep, root: string, report: TestReport | null): TestReport | null {
  if (!report) {
    const name = /^(?:npm|pnpm|yarn|bun) (?:run )?(\S+)/.exec(step.argv.join(' '))?.[1] ?? '';
    const scripts = step.kind === 'test' ? scriptsFor(step.cwd, name, []) : [];
    return scripts.length > 0 && scripts.every(({ body }) => DOES_NOTHING.test(body)) ? NO_TESTS : null;
  }
  const isHollow = ([name, status]: [string, string]): boolean => {
    if (status !== 'passed' || !name.startsWith('file:')) return false;
    const path = name.slice('file:'.length).trim();
    const text = textOf(join(step.cwd, path)) || textOf(join(root, path));
    return !ASSERTS.test(text) || /['"]node:test['"]/.test(text);
  };
  const tests = Object.entries(report.tests);
  const real = tests.filter((test) => !isHollow(test));
  return { ...report, tests: Object.fromEntries(real), passed: report.passed - (tests.length - real.length) };
}

/** Noise would crowd out the failures, so it goes before the output is cut. It spans lines, hence the batches. */
function captureWithoutNoise({ maxChars, spillFile }: RunOptions) {
  const capture = new OutputCapture(maxChars, spillFile);
  let held = '';
  const release = (length: number): void => {
    capture.add(withoutNoise(held.slice(0, length)));
    held = held.slice(length);
  };
  return {
    add(text: string): void {
      held += text;
      if (held.length > BATCH_CHARS) release(held.lastIndexOf('\n') + 1 || held.length);
    },
    finish() {
      release(held.length);
      return capture.finish();
    },
  };
}

export async function observe(step: CommandStep, options: RunOptions): Promise<Observation> {
  const { policy } = options;
  if (step.kind === 'look')
    return { step, result: await runStep(step, options), report: null, warnings: 0, obstacle: null, trace: undefined };
  const folder = makeTemp('run');
  try {
    const reader = readResults(step, policy, folder);
    const probe = probeReach(step, policy, folder);
    const output = captureWithoutNoise(options);
    const onOutput = (text: string): void => {
      reader.feed(text);
      output.add(text);
      options.onOutput?.(text);
    };
    const own = { env: probe.env, writable: [folder], spillFile: () => undefined, onOutput };
    const raw = await runStep(reader.step, { ...options, ...own });
    const reading = reader.finish(raw.exitCode);
    // npm's banner is not the program's own output.
    const printed = raw.head.replace(/^> .*/gm, '').trim() !== '';
    const result = raw.ended === 'not-started' ? raw : { ...raw, ...output.finish() };
    const report = realTests(step, policy.paths.root, reading.report);
    return { ...reading, report, step, result, trace: probe.finish({ printed, changedFiles: false }) };
  } finally {
    removeTemp(folder);
  }
}
