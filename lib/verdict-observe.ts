/** Runs one step and learns what it shows: its tests' results, its warnings, and the code that it reached. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { scriptsFor, textOf } from './command-package.ts';
import type { CommandStep } from './command-plan.ts';
import { type RunOptions, runStep, type StepResult } from './command-run.ts';
import type { TestReport } from './core-check.ts';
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

export async function observe(step: CommandStep, options: RunOptions): Promise<Observation> {
  const { policy } = options;
  if (step.kind === 'look')
    return { step, result: await runStep(step, options), report: null, warnings: 0, obstacle: null, trace: undefined };
  const folder = mkdtempSync(join(tmpdir(), 'acuvo-run-'));
  try {
    const reader = readResults(step, policy, mkdtempSync(join(folder, 'results-')));
    const probe = probeReach(step, policy, mkdtempSync(join(folder, 'reach-')));
    const onOutput = (text: string): void => {
      reader.feed(text);
      options.onOutput?.(text);
    };
    const raw = await runStep(reader.step, { ...options, env: probe.env, writable: [folder], onOutput });
    const reading = reader.finish(raw.exitCode);
    // npm's banner is not the program's own output.
    const printed = raw.head.replace(/^> .*/gm, '').trim() !== '';
    const result = {
      ...raw,
      head: raw.omittedBytes > 0 ? raw.head : withoutNoise(raw.head),
      tail: withoutNoise(raw.tail),
    };
    const report = realTests(step, policy.paths.root, reading.report);
    return { ...reading, report, step, result, trace: probe.finish({ printed, changedFiles: false }) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
