/** Reads what `deno test` prints. */
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from './core-result.ts';
import { countsIn, statusOf } from './eco-report.ts';
import type { ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const RESULT = /^((?: {2})*)(\S.*) \.\.\. (ok|FAILED|ignored|cancelled)( \(due to .*?\))?(?: \([\dms]+\))?$/;
const STEP_INDENT = 2;
/** A command that is certain to give this report. */
const RUNS_TESTS = /\bdeno test\b(?!.* --(?:reporter|no-run))/;

function read(tally: Tally, { cwd, kind, fullText }: ReadContext): ReportReader {
  let file = '';
  /** The tests and steps that have started, outermost first. */
  let open: string[] = [];
  /** The names that have steps under them. Such a test counts only when it fails by itself. */
  let parents = new Set<string>();
  let isTestOutput = false;
  let hasReported = false;
  let isCompileError = false;
  const uncompiled = new Set<string>();

  function readFile(path: string): void {
    if (isTestOutput) return;
    file = path;
    tally.begun = true;
  }

  function readStart(indent: string, name: string): void {
    if (!isTestOutput) open = [...open.slice(0, indent.length / STEP_INDENT), name];
  }

  /** Under --parallel, each line has its file, and a step has the names of what holds it. */
  function partsOf(depth: number, text: string): string[] {
    const [, path, names = ''] = /^\.\/(\S+) => (.*)/.exec(text) ?? [];
    if (path) return [path, ...names.split(' ... ')];
    return file ? [file, ...open.slice(0, depth), text] : [];
  }

  function readResult(indent: string, text: string, word: string, failedSteps: string): void {
    const parts = isTestOutput ? [] : partsOf(indent.length / STEP_INDENT, text);
    if (parts.length === 0) return;
    const name = parts.join(' > ');
    const status = statusOf(word);
    const standsForSteps = parents.has(name) && (status !== 'failed' || failedSteps !== '');
    if (!standsForSteps) tally.add(name, status);
    parents.add(parts.slice(0, -1).join(' > '));
    tally.begun = true;
  }

  function readUncaught(path: string): void {
    const hasResults = tally.rows.some(({ name }) => name.startsWith(`${path} > `));
    tally.add(path, hasResults ? 'failed' : 'unloaded');
  }

  /** The totals count parents as well as their steps, so only the failures are held against the names. */
  function readSummary(totals: string): void {
    if (isTestOutput) return;
    tally.close(countsIn(totals), { allNamed: tally.rows.length > 0 });
    hasReported = true;
    file = '';
    parents = new Set();
  }

  function setTestOutput(value: boolean): void {
    isTestOutput = value;
    tally.ownsOutput = value;
  }

  function readCompileError(): void {
    isCompileError = true;
  }

  function readPlace(url: string): void {
    if (isCompileError) attempt(() => uncompiled.add(relative(cwd, fileURLToPath(url))));
    isCompileError = false;
  }

  function end(exitCode: number): void {
    if (hasReported || tally.begun || kind !== 'test' || !RUNS_TESTS.test(fullText)) return;
    // An exit while the first file loads leaves no word at all.
    tally.begun = exitCode === 0;
    if (exitCode === 0 || uncompiled.size === 0) return;
    for (const path of uncompiled) tally.add(path, 'unloaded');
    tally.close();
  }

  return {
    rules: [
      { pattern: /^running \d+ tests? from (?:\.\/)?(\S.*)/, read: readFile },
      { pattern: /^-{7} (?:\S+ )?output -{7}$/, read: () => setTestOutput(true) },
      { pattern: /-{5} (?:\S+ )?output end -{5}$/, read: () => setTestOutput(false) },
      { pattern: RESULT, read: readResult },
      { pattern: /^((?: {2})*)(\S.*) \.\.\.$/, read: readStart },
      { pattern: /^Uncaught error from (?:\.\/)?(\S.*) FAILED$/, read: readUncaught },
      { pattern: /^(?:ok|FAILED) \| (\d+ passed.* \| \d+ failed.*)/, read: readSummary },
      { pattern: /^error: No test modules found/, read: () => readSummary('') },
      { pattern: /^(?:(?:error: )?TS\d+ \[ERROR\]|error: (?:SyntaxError|Module not found))/, read: readCompileError },
      { pattern: /^ +at (file:\/\/\S+?):\d+:\d+$/, read: readPlace },
    ],
    end,
  };
}

/** `deno test`. Its `dot` reporter names nothing. */
export const denoTest: Runner = {
  name: 'deno',
  read,
  obstacles: [
    {
      missing: 'download',
      pattern:
        /^error: (?:JSR package manifest for .* failed to load|Failed loading https?:|Import 'https?:.*' failed)/,
    },
  ],
};
