/** Makes `go test` name every test, and reads what it prints. */
import type { TestStatus } from './core-check.ts';
import type { Env } from './core-env.ts';
import { MAX_NAMES, noCounts, statusOf } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';
import { textOf } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';
import { standardFolders } from './sys-platform.ts';

/** A command that our flag is certain to have made verbose. */
const VERBOSE_COMMAND = /^go test(?!.* -(?:\S*v=false|bench|fuzz))/;

/** What `go env -w` stored. */
function storedFlags(env: Env): string {
  // On macOS, Go passes over XDG_CONFIG_HOME.
  const homes = [standardFolders(env).config, `${env.HOME}/Library/Application Support`];
  const settings = homes.map((home) => textOf(env.GOENV ?? `${home}/go/env`)).join('\n');
  return /^GOFLAGS=(.*)/m.exec(settings)?.[1] ?? '';
}

/** The user's flags. Whoever sets the variable must carry them over, since it hides the stored ones. */
export const flagsOf = (env: Env): string => env.GOFLAGS || storedFlags(env);

function prepare({ fullText, env }: CheckCommand): Additions | undefined {
  if (/ -(?:bench|fuzz)\b/.test(fullText)) return undefined;
  // Only `go test` knows this spelling of -v.
  return { env: { GOFLAGS: `-test.v=true ${flagsOf(env)}`.trim() } };
}

function read(tally: Tally, { direct }: ReadContext): ReportReader {
  /** The tests of the package being read. A subtest's name is its parent's, a slash and its own. */
  const tests = new Map<string, TestStatus | 'running'>();
  /** The top-level test that is running, or empty. */
  let current = '';
  /** That test is printing the output of another `go test`. */
  let insideNestedRun = false;

  function setCurrent(name: string): void {
    current = name;
    insideNestedRun = false;
    tally.ownsOutput = name !== '';
  }

  function record(name: string, status: TestStatus | 'running'): void {
    if (tests.get(name) !== 'failed' && tests.size < MAX_NAMES) tests.set(name, status);
  }

  function readStart(name: string): void {
    // Top-level tests start one at a time, so one that starts inside another is that test's own output.
    if (current && name.split('/')[0] !== current) insideNestedRun = true;
    else record(name, 'running');
    if (!current && !name.includes('/')) setCurrent(name);
    tally.begun = true;
  }

  function readStop(name: string, status: TestStatus | 'running'): void {
    // Under -v, a result that had no start is something that a test printed.
    if (!tally.begun || tests.has(name)) record(name, status);
    if (name === current) setCurrent('');
  }

  /** A parent counts only when it fails and none of its subtests did. */
  function addTests(packageName: string, failed: readonly string[]): void {
    const parents = new Set([...tests.keys()].flatMap(parentsOf));
    const parentsOfFailures = new Set(failed.flatMap(parentsOf));
    for (const [name, status] of tests) {
      const standsForOthers = status === 'failed' ? parentsOfFailures.has(name) : parents.has(name);
      if (status !== 'running' && !standsForOthers) tally.add(`${packageName} > ${name}`, status);
    }
  }

  function readPackageEnd(result: string, packageName: string, remark: string): void {
    if (insideNestedRun) {
      setCurrent(current);
      return;
    }
    if (current && result === 'FAIL') tests.set(current, 'failed');
    const failed = [...tests.keys()].filter((name) => tests.get(name) === 'failed');
    addTests(packageName, failed);
    if (result === 'FAIL' && failed.length === 0)
      tally.add(packageName, remark.includes('failed]') ? 'unloaded' : 'failed');
    // Without -v the tests that passed are neither named nor counted, so a package stands for them.
    const passesUnnamed = !tally.begun && !remark.includes('[') && !VERBOSE_COMMAND.test(direct);
    if (passesUnnamed || tests.size >= MAX_NAMES) tally.markIncomplete();
    if (result !== 'FAIL' && [...tests.values()].includes('running')) tally.abandon();
    else if (passesUnnamed && result === 'ok') tally.close({ ...noCounts(), passed: 1 });
    else tally.close();
    tests.clear();
    setCurrent('');
  }

  return {
    rules: [
      { pattern: /^=== RUN +(\S+)$/, read: readStart },
      { pattern: /^=== PAUSE +(\S+)$/, read: (name) => readStop(name, 'running') },
      { pattern: /--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d\ds\)$/, read: (word, name) => readStop(name, statusOf(word)) },
      { pattern: /^(ok|FAIL|\?) *\t(\S+)(\s(?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)/, read: readPackageEnd },
    ],
    end() {
      if (tally.begun) readPackageEnd('?', '', '');
    },
  };
}

/** `go test`. */
export const goTest: Runner = {
  name: 'go',
  prepare,
  read,
  noise: [
    // A test that passed, with what it logged.
    /^=== RUN +(\S+)\n(?: {4}.*\n)*--- (?:PASS|SKIP): \1 .*\n/gm,
    // Before a test's messages, this line says whose they are.
    /^=== (?:RUN|PAUSE|CONT|NAME) .*\n(?! {4}\S+\.go:\d+:)/gm,
    /^ *--- (?:PASS|SKIP): \S+ \([\d.]+s\)\n/gm,
    /^PASS\n(?=ok {2}\t)/gm,
  ],
  obstacles: [
    {
      missing: 'download',
      pattern: /^(?:go|\S+\.go:\d+:\d+): .*(?:dial tcp|proxyconnect|lookup disabled|toolchain not available)/,
    },
  ],
};
