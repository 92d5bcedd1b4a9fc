/** Reads the output of pytest, unittest, go test, cargo test, RSpec and Surefire. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expandGlob } from './command-paths.ts';
import type { TestStatus } from './core-check.ts';
import { countsIn, type Format, MAX_NAMES, statusOf, takeFile } from './verdict-read-tally.ts';

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };
const PYTEST_TOTALS =
  /^(?:=+ |(?!\d+ [ew]))(no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)(?:, [\w ,]+)?) in \d+\.\d\ds\b/;

function junitCases(xml: string): [owner: string, name: string, status: TestStatus][] {
  const [, ...cases] = xml.replace(/<!\[CDATA\[.*?(?:\]\]>|$)/gs, '').split('<testcase');
  return cases.map((text) => {
    const value = (key: RegExp) => key.exec(text)?.[1]?.replace(/&(\w+);/g, (all, id) => ENTITIES[id] ?? all) ?? '';
    const outcome = /<(failure|error)\b/.exec(text) ?? /<(skipped)\b/.exec(text);
    return [value(/ classname="([^"]*)"/), value(/ name="([^"]*)"/), statusOf(outcome?.[1] ?? 'ok')];
  });
}

export const pytest: Format = (tally, context) => {
  let [depth, failing, totals] = [0, false, ''];
  // `tests.test_cart.TestTax` is pytest's own `tests/test_cart.py::TestTax`.
  const parts = (dotted: string): string[] => dotted.split(/\.(?=(?:_*[A-Z]\w*(?:\.|$))+$)/);
  const idOf = (dotted: string): string =>
    parts(dotted)
      .join('::')
      .replaceAll('.', '/')
      .replace(/(?=::|$)/, '.py');
  tally.end = () => {
    const xml = takeFile(join(context.folder, 'acuvo-pytest.xml'));
    if (xml) tally.rows = [];
    for (const [owner, name, status] of junitCases(xml))
      tally.add(owner ? `${idOf(owner)}::${name}` : idOf(name), owner || status !== 'failed' ? status : 'unloaded');
    if (xml || totals) tally.close(countsIn(totals), xml !== '');
    [depth, failing, totals] = [0, false, ''];
  };
  const summary = (text: string): void => {
    // A session inside a session, or a pass in the middle of the failures, is something that a test printed.
    if (depth-- > 1 || (failing && countsIn(text).failed === 0)) return;
    totals = text;
    if (context.expects !== 'pytest') tally.end();
  };
  const failure = (file: string, test: string): unknown =>
    depth > 1 || tally.rows.at(-1)?.[0] === file + test || tally.add(file + test, test ? 'failed' : 'unloaded');
  return [
    [/^=+ test session starts =+$/, () => ([depth, tally.begun, tally.owns] = [Math.max(depth, 0) + 1, true, true])],
    [/^=+ (?:FAILURES|ERRORS) =+$/, () => (failing ||= depth < 2)],
    [/^(?:FAILED|ERROR|SUBFAIL\w*[[(].*?[\])]) (\S+\.py)(::[^[ ]+(?:\[.*?\])?)?(?: - |$)/, failure],
    [PYTEST_TOTALS, summary],
  ];
};

export const unittest: Format = (tally, context) => {
  let ran = -1;
  const idOf = (method: string, owner: string): string => (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`);
  const started = (method: string, owner: string, rest: string): void => {
    tally.add(idOf(method, owner), /^ \.\.\. (?:skipped |expected failure)/.test(rest) ? 'skipped' : 'passed');
    tally.begun ||= rest.startsWith(' ... ') && context.step.kind === 'test';
    // Before Python 3.11, a test whose subtest failed leaves its line open for the next.
    const [, next, within = '', more = ''] = /^ \.\.\. (test\w*) \(([\w.]+)\)(.*)/.exec(rest) ?? [];
    if (next) started(next, within, more);
  };
  const failure = (method: string, owner: string): void => {
    if (!context.previousLine.endsWith('='.repeat(70))) return;
    const row = tally.rows.findLast(([name]) => name === idOf(method, owner));
    if (owner.includes('._FailedTest')) tally.add(`${method.replaceAll('.', '/')}.py`, 'unloaded');
    else if (row) row[1] = 'failed';
    else tally.add(idOf(method, owner), 'failed');
  };
  const summary = (text: string): void => {
    // Its totals count each failing subtest, but its number of tests does not.
    const [said, failed] = [countsIn(text), tally.rows.filter(([, status]) => /failed|unloaded/.test(status)).length];
    if (ran >= 0) tally.close({ ...said, passed: Math.max(0, ran - said.skipped - failed) });
    ran = -1;
  };
  return [
    [/^(test\w*|runTest) \((?!\S*_FailedTest)(\w+(?:\.[\w<>]+)+)\)(.*)/, started],
    [/^(?:(?!setUp)\S.* \.\.\. )?(?:skipped ['"].*|expected failure)$/, () => tally.rows.at(-1)?.fill('skipped', 1)],
    [/^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.<>]+)\)/, failure],
    [/^Ran (\d+) tests? in \d+\.\d{3}s$/, (count) => (ran = Number(count))],
    [/^(?:OK|FAILED|NO TESTS RAN)( \(.*\))?$/, summary],
  ];
};

export const goTest: Format = (tally, { direct }) => {
  const tests = new Map<string, TestStatus | undefined>();
  let [running, nested] = ['', false];
  const enter = (name: string): unknown => ([running, nested, tally.owns] = [name, false, name !== '']);
  const event = (word: string, name: string): void => {
    // Top-level tests start one at a time, so one that starts inside another is that test's own output.
    if (word === 'RUN' && running && name.split('/')[0] !== running) nested = true;
    else if ((word === 'RUN' || !tally.begun || tests.has(name)) && tests.get(name) !== 'failed')
      if (tests.size < MAX_NAMES) tests.set(name, /RUN|PAUSE/.test(word) ? undefined : statusOf(word));
    if (word === 'RUN' ? !running && !name.includes('/') : name === running) enter(word === 'RUN' ? name : '');
    tally.begun ||= word === 'RUN';
  };
  const finished = (word: string, name: string, note: string): unknown => {
    if (nested) return enter(running);
    if (running && word === 'FAIL') tests.set(running, 'failed');
    const failed = [...tests.keys()].filter((test) => tests.get(test) === 'failed');
    const above = (test: string) => [...test.matchAll(/\//g)].map(({ index }) => test.slice(0, index));
    const [parents, explained] = [new Set([...tests.keys()].flatMap(above)), new Set(failed.flatMap(above))];
    for (const [test, status] of tests)
      if (status && !(status === 'failed' ? explained : parents).has(test)) tally.add(`${name} > ${test}`, status);
    if (word === 'FAIL' && failed.length === 0) tally.add(name, /failed\]/.test(note) ? 'unloaded' : 'failed');
    // Without -v the tests that passed are neither named nor counted, so a package stands for them.
    const unnamed = !tally.begun && !note.includes('[') && !/^go test(?!.* -(?:\S*v=false|bench|fuzz))/.test(direct);
    tally.report.complete &&= !unnamed && tests.size < MAX_NAMES;
    if (word !== 'FAIL' && [...tests.values()].includes(undefined)) tally.abandon();
    else tally.close(unnamed && word === 'ok' ? countsIn('1 passed') : undefined);
    tests.clear();
    return enter('');
  };
  tally.end = () => tally.begun && finished('?', '', '');
  return [
    [/^=== (RUN|PAUSE) +(\S+)$/, event],
    [/--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d\ds\)$/, event],
    [/^(ok|FAIL|\?) *\t(\S+)(\s(?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)/, finished],
  ];
};

export const cargoTest: Format = (tally, { step, mentions }) => {
  let [depth, listing, cargo] = [0, false, /\bcargo\b/.test(mentions)];
  const started = () => ([depth, listing, tally.begun, tally.owns] = [cargo ? depth + 1 : 1, true, cargo, cargo]);
  const row = (name: string, word: string): unknown => depth === 1 && listing && tally.add(name, statusOf(word));
  const summary = (text: string): void => {
    if (depth > 0 && --depth > 0) return;
    // The doc-tests of one item differ only by line, so that order decides their suffixes.
    const lineOf = (name: string): number => Number(/ \(line (\d+)\)/.exec(name)?.[1] ?? 0);
    tally.rows.sort(([a], [b]) => lineOf(a) - lineOf(b));
    for (const each of tally.rows) each[0] = each[0].replace(/ \(line \d+\)/, '');
    tally.close(countsIn(text));
  };
  return [
    [/^ +Running .*\/deps\/\S+-[\da-f]{16}\)$/, () => (cargo = true)],
    [/^running \d+ tests?$/, started],
    [/^test result: \w+\. (\d+ passed; \d+ failed; .*)/, summary],
    [/^(?:test )?(.+?)(?: - should panic)? (?:\.\.\.|---) (ok|FAILED|ignored)(?:$|, )/, row],
    [/^(?:failures|successes):$/, () => (listing &&= depth > 1)],
    [/^error: could not compile `(\S+)`/, (name) => step.kind === 'test' && tally.add(name, 'unloaded').close()],
  ];
};

export const rspec: Format = (tally, { folder }) => {
  const summary = (total: string, text: string, outside: string): void => {
    for (const [, word = '', name = ''] of takeFile(join(folder, 'acuvo-rspec.log')).matchAll(/^(\w+) \.?\/?(.*)/gm))
      tally.add(name.replace(/example at \S+$/, '').trim(), statusOf(word));
    tally.close({ ...countsIn(text, Number(total)), failed: countsIn(text + outside).failed });
  };
  return [
    [/^An error occurred while loading (?:\.\/)?(.*)\.$/, (file) => tally.add(file, 'unloaded')],
    [/^(\d+) examples?, (\d+ failures?(?:, \d+ pending)?)(, \d+ errors? .*)?$/, summary],
  ];
};

export const surefire: Format = (tally, { step, mentions }) => {
  let [started, total, failed, skipped] = [Date.now(), -1, 0, 0];
  const summary = (...counts: string[]): void => {
    const [run = 0, failures = 0, errors = 0, skips = 0] = counts.map(Number);
    [total, failed, skipped] = [Math.max(total, 0) + run, failed + failures + errors, skipped + skips];
  };
  tally.end = () => {
    if (total < 0 && !/\b(?:mvn|gradle)w?\b/.test(mentions)) return;
    for (const glob of ['**/target/*-reports/TEST-*.xml', '**/build/test-results/*/TEST-*.xml']) {
      const found = expandGlob(glob, step.cwd);
      for (const file of found.ok ? found.value.map((name) => join(step.cwd, name)) : [])
        if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= started)
          for (const [suite, name, state] of junitCases(takeFile(file, false))) tally.add(`${suite} > ${name}`, state);
    }
    if (total >= 0) tally.close({ passed: total - failed - skipped, failed, skipped });
    else if (tally.rows.length > 0 && !tally.begun) tally.close();
  };
  return [
    [/^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$/, summary],
    [/^\[INFO\] No tests to run\.$/, summary],
    [/^\[INFO\] {2}T E S T S$/, () => (tally.begun = true)],
  ];
};
