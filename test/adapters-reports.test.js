import assert from 'node:assert/strict';
import test from 'node:test';
import { readResults } from '../lib/check-read.ts';
import { loadRunners } from '../lib/eco-patterns.ts';
import { standingOf } from '../lib/verdict-standing.ts';
import { namesIn, sandboxed } from './support/adapters.js';
import { installed, project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';
import { needs } from './support/programs.js';

const runners = await loadRunners();
const SANDBOX = 'bwrap --version';
const PASSING = `<?xml version="1.0"?>
<testsuite name="all">
  <testcase classname='cart' name='adds &#233; &amp; more'/>
  <!-- <testcase name="commented"/> -->
  <testcase name="later"><skipped/></testcase>
  <system-err><![CDATA[<testcase name="printed"/>]]></system-err>
</testsuite>
`;
const NAMES = ['+cart > adds é & more', '~later'];

/** The result of `make test`, where the recipe has `made.txt` to copy its report from. */
function handOver(recipe, files = {}) {
  return sandboxed({ Makefile: `test:\n\t@${recipe}\n`, 'made.txt': PASSING, ...files }).run();
}

test('JUnit XML counts from the named folder, and from a usual place', needs(SANDBOX), async () => {
  assert.deepEqual(namesIn(await handOver('cp made.txt "$$ACUVO_JUNIT_DIR/a.xml"')), NAMES);
  assert.deepEqual(namesIn(await handOver('mkdir -p build/test-results; cp made.txt build/test-results/a.xml')), NAMES);
  assert.deepEqual(namesIn(await handOver('cp made.txt junit.xml', { 'junit.xml': PASSING })), NAMES);
});

test('a report that the command did not write does not count', needs(SANDBOX), async () => {
  assert.equal((await handOver('true', { 'junit.xml': PASSING, 'reports/a.xml': PASSING })).report, null);
  assert.equal((await handOver('touch -d 2020-01-01 made.txt; cp -p made.txt junit.xml')).report, null);
});

test(
  'a report never outranks an exit code, a failure does, and half a report is unfinished',
  needs(SANDBOX),
  async () => {
    assert.equal(standingOf(await handOver('cp made.txt junit.xml; exit 1'), []), 'failed');
    const failing = { 'made.txt': PASSING.replace('<skipped/>', '<failure message="no"/>') };
    assert.equal(standingOf(await handOver('cp made.txt junit.xml', failing), []), 'failed');
    assert.equal((await handOver('head -4 made.txt > junit.xml')).report.unfinished, true);
  },
);

test('bats is read as TAP, and its JUnit file is not counted again', needs(SANDBOX, 'bats --version'), async () => {
  const files = { 'a.bats': '@test "adds" { true; }\n@test "totals" { false; }\n@test "later" { skip; }\n' };
  const seen = await handOver('bats --tap --report-formatter junit a.bats', files);
  assert.deepEqual(namesIn(seen), ['+adds', '-totals', '~later']);
});

test('prove -v is read as TAP', needs(SANDBOX, 'prove --version'), async () => {
  const files = {
    't/a.t': "use Test::More; ok(1, 'adds'); ok(0, 'totals'); done_testing;\n",
    't/b.t': "use Test::More tests => 1; ok(1, 'rounds');\n",
  };
  assert.deepEqual(namesIn(await handOver('prove -v', files)), ['+adds', '+rounds', '-totals']);
});

/** Plans the command, and reads `output` and the report `files` as if it had made them. */
function read(files, command, { output = '', reports = {}, exitCode = 0 } = {}) {
  const { policy, steps } = project(files);
  const reportFolder = folder();
  const reader = readResults(steps(command)[0], policy, reportFolder, runners);
  writeFiles(reportFolder, reports);
  reader.feed(output);
  return { ...reader.finish(exitCode), argv: reader.step.argv, result: { head: output } };
}

test("a TRX report's short names get their class, as NUnit's and MSTest's need", () => {
  const trx = `<TestRun><Results>
<UnitTestResult testId="1" testName="Adds(2,&quot;a&quot;)" outcome="Passed" />
<UnitTestResult testId="2" testName="Waits" outcome="Timeout"><Output /></UnitTestResult>
</Results><TestDefinitions>
<UnitTest id="1"><TestMethod codeBase="/a/Shop.Tests.dll" className="Shop.Cart" name="Adds" /></UnitTest>
<UnitTest id="2"><TestMethod codeBase="/a/Shop.Tests.dll" className="Shop.Till, Shop.Tests" name="Waits" /></UnitTest>
</TestDefinitions></TestRun>`;
  const seen = read({ 'A.sln': '' }, 'dotnet test', { reports: { 'acuvo-trx/a.trx': trx }, exitCode: 1 });
  assert.deepEqual(namesIn(seen), ['+Shop.Tests > Shop.Cart.Adds(2,"a")', '-Shop.Tests > Shop.Till.Waits']);
});

test('Microsoft.Testing.Platform gets no option, and is counted', () => {
  const files = { 'global.json': { test: { runner: 'Microsoft.Testing.Platform' } } };
  const output = 'Test run summary: Failed!\n  total: 4\n  failed: 1\n  succeeded: 2\n  skipped: 1\n';
  const { argv, report } = read(files, 'dotnet test', { output, exitCode: 2 });
  assert.deepEqual([argv, report.passed, report.failed, report.skipped], [['dotnet', 'test'], 2, 1, 1]);
});

test('a runner behind pnpm or Bun is asked for its names, as it is behind npm', () => {
  const files = {
    ...installed('jest'),
    'package.json': { scripts: { test: 'jest' } },
    'pnpm-lock.yaml': '',
    'bun.lock': '',
  };
  for (const command of ['pnpm test', 'bun run test'])
    assert.deepEqual(read(files, command).argv.slice(-3, -1), ['test', '--json']);
});

test("a name that holds the workspace's path is the same in a copy", () => {
  const { root, policy, steps } = project({ Makefile: '' });
  const reader = readResults(steps('make test')[0], policy, folder(), runners);
  reader.feed(`1..1\nok 1 reads ${root}/data/a.txt\n`);
  assert.deepEqual(reader.finish(0).report.tests, { 'reads data/a.txt': 'passed' });
});
