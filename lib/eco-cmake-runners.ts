/** Reads CMake's build, CTest's results, and the GoogleTest cases inside each of those. */
import { availableParallelism } from 'node:os';
import { join, relative, resolve } from 'node:path';
import type { TestStatus } from './core-check.ts';
import { MAX_NAMES, readReportFile } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally, TestRow } from './eco-types-runner.ts';
import { within } from './sys-path.ts';

/** What one program that CTest started printed as GoogleTest. */
interface GoogleRun {
  cases: Map<string, TestStatus>;
  isFinished: boolean;
  /** CTest has a test of its own for each case. */
  isOneCase: boolean;
}

const RESULT = /^ *\d+\/\d+ +Test +#\d+: (.*?) \.*(?: {3}|\*{3})(\w.*?) +[\d.]+ sec$/;
const COMPILE_ERROR = /^(\S[^:]*):\d+:(?:\d+:)? (?:fatal )?error: /;
const LINK_ERROR = /^(?:\S*: error: (?:ld returned|linker command failed))/;
const GOOGLE_RESULT = /\[ +(RUN|OK|FAILED|SKIPPED|DISABLED) +\] ([\w/]+\.[\w/]+)/g;
const GOOGLE_STATUSES: Readonly<Record<string, TestStatus>> = { OK: 'passed', SKIPPED: 'skipped', DISABLED: 'skipped' };

function readBuild(tally: Tally, { cwd, direct }: ReadContext): ReportReader {
  if (!direct.startsWith('cmake --build')) return { rules: [] };
  const brokenFiles = new Set<string>();

  function end(exitCode: number): void {
    if (exitCode === 0 || brokenFiles.size === 0) return;
    for (const file of brokenFiles) tally.add(file, 'unloaded');
    tally.close();
  }

  return {
    rules: [
      { pattern: COMPILE_ERROR, read: (path) => brokenFiles.add(relative(cwd, resolve(cwd, path))) },
      { pattern: LINK_ERROR, read: () => brokenFiles.add('linking') },
    ],
    end,
  };
}

function googleRunIn(section: string): GoogleRun {
  const cases = new Map<string, TestStatus>();
  // A case that has started has failed until it says otherwise.
  for (const [, word = '', name = ''] of section.matchAll(GOOGLE_RESULT))
    cases.set(name, GOOGLE_STATUSES[word] ?? 'failed');
  return {
    cases,
    isFinished: /^\[=+\] \d+ tests? from .* ran\./m.test(section),
    isOneCase: /^Command: .*"--gtest_filter=[^*:"]+"/m.test(section),
  };
}

/** CTest shows nothing of a test that passed, but keeps all output in a log. The keys are CTest's names. */
function googleRuns(buildFolder: string): Map<string, GoogleRun> {
  const log = readReportFile(join(buildFolder, 'Testing/Temporary/LastTest.log'));
  const sections = log.split(/^\d+\/\d+ Test: /m).filter((section) => /^\[=+\] Running \d+ tests? /m.test(section));
  return new Map(sections.map((section) => [section.slice(0, section.indexOf('\n')), googleRunIn(section)]));
}

function statusOfResult(word: string): TestRow['status'] {
  if (word === 'Passed') return 'passed';
  if (word === 'Skipped' || word.includes('Disabled')) return 'skipped';
  // Its program was not built.
  return word === 'Not Run' ? 'unloaded' : 'failed';
}

function rowsOf(result: TestRow, { cases, isOneCase }: GoogleRun): TestRow[] {
  const statuses = [...cases.values()];
  const ranNothing = statuses.every((status) => status === 'skipped');
  if (isOneCase || cases.size === 0)
    return [result.status === 'passed' && ranNothing ? { ...result, status: 'skipped' } : result];
  // CTest may have been told that the program is meant to fail.
  if (result.status === 'passed' && statuses.includes('failed')) return [result];
  const rows = [...cases].map(([name, status]) => ({ name: `${result.name} > ${name}`, status }));
  return result.status === 'failed' && !statuses.includes('failed') ? [...rows, result] : rows;
}

function readCtest(tally: Tally, { root }: ReadContext): ReportReader {
  let buildFolder = '';
  let results: TestRow[] = [];
  let hasSummary = false;

  function readBanner(folder: string): void {
    if (tally.ownsOutput) return;
    endRun();
    buildFolder = folder;
    tally.begun = true;
    // What a failing test printed may be in any other runner's format.
    tally.ownsOutput = true;
  }

  function readResult(name: string, word: string): void {
    if (tally.begun && results.length < MAX_NAMES) results.push({ name, status: statusOfResult(word) });
  }

  function readSummary(): void {
    hasSummary = true;
    tally.ownsOutput = false;
  }

  /** The log is complete only once CTest has ended. */
  function endRun(): void {
    if (!tally.begun) return;
    const runs = within(root, buildFolder) === undefined ? undefined : googleRuns(buildFolder);
    let isFinished = hasSummary;
    for (const result of results) {
      const run = runs?.get(result.name);
      if (run && !run.isFinished && result.status === 'passed') isFinished = false;
      else for (const { name, status } of run ? rowsOf(result, run) : [result]) tally.add(name, status);
    }
    if (isFinished) tally.close();
    else tally.abandon();
    results = [];
    hasSummary = false;
  }

  return {
    rules: [
      { pattern: /^Test project ((?:\w:)?\/.*)/, read: readBanner },
      { pattern: RESULT, read: readResult },
      { pattern: /^(?:\d+% tests passed\b.* out of \d+|No tests were found!!!)$/, read: readSummary },
    ],
    end: endRun,
  };
}

/** `buildFolder` is the name of the one that the suite's command uses. */
export function runners(buildFolder: string): Runner[] {
  function prepare({ argv, direct, env }: CheckCommand): Additions | undefined {
    if (!/^(?:cmake|ctest) /.test(direct) || !argv.includes(buildFolder)) return undefined;
    const jobs = env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
    return { env: { CMAKE_BUILD_PARALLEL_LEVEL: jobs }, workFolder: buildFolder };
  }

  /** No tests of its own. It builds in a folder that is removed afterwards. */
  const cmake: Runner = {
    name: 'cmake',
    prepare,
    read: readBuild,
    progress: [/^\[ *\d+%\] (?:Building|Linking|Built target) .*\n/gm],
    obstacles: [
      { missing: 'program', pattern: /^ {2}No CMAKE_(\w+_COMPILER) could be found/ },
      { missing: 'program', pattern: /^ {2}Could NOT find (\w+)/ },
      { missing: 'program', pattern: /^ {2}Could not find a package configuration file provided by "([\w-]+)"/ },
      { missing: 'program', pattern: /^ {2}(CMake [\d.]+) or higher is required/ },
      { missing: 'download', pattern: /^ {2}(?:Failed to clone repository|Each download failed)/ },
    ],
  };
  /** CTest, and the GoogleTest cases in each of its tests. Another framework's program is one test. */
  const ctest: Runner = { name: 'ctest', read: readCtest, progress: [/^ +Start +\d+: .*\n/gm] };
  return [cmake, ctest];
}
