/** Reads the output of pytest, unittest, go test, cargo test, RSpec and Surefire. */
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expandGlob } from './command-paths.ts';
import type { TestStatus } from './core-check.ts';
import { REPORTS } from './verdict-read-setup.ts';
import { countsIn, type Format, MAX_NAMES, type Row, reportText, statusOf, takeFile } from './verdict-read-tally.ts';
import { walkTree } from './workspace-walk.ts';

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

function junitCases(xml: string): [owner: string, name: string, status: TestStatus][] {
  const cases = xml
    .replace(/<!\[CDATA\[.*?(?:\]\]>|$)/gs, '')
    .split('<testcase')
    .slice(1);
  return cases.map((text) => {
    const [owner = '', name = ''] = [/ classname="([^"]*)"/, / name="([^"]*)"/].map((attribute) =>
      attribute.exec(text)?.[1]?.replace(/&(\w+);/g, (all, entity) => ENTITIES[entity] ?? all),
    );
    return [owner, name, /<(?:failure|error)\b/.test(text) ? 'failed' : /<skipped\b/.test(text) ? 'skipped' : 'passed'];
  });
}

/** `tests.test_cart.TestTax` as pytest's own `tests/test_cart.py::TestTax`. */
function nodeId(dotted: string): string {
  const parts = dotted.split('.');
  const classes = parts.splice(Math.max(1, parts.findLastIndex((part) => !/^_*[A-Z]/.test(part)) + 1));
  return [`${parts.join('/')}.py`, ...classes].join('::');
}

export const pytest: Format = (tally, context) => {
  let [depth, failing, totals] = [0, false, ''];
  const settle = (): void => {
    const xml = takeFile(join(context.folder, REPORTS.pytest));
    if (!xml && !totals) return;
    if (xml) [tally.rows, tally.unloaded] = [[], []];
    for (const [owner, name, status] of junitCases(xml))
      tally.add(
        owner ? `${nodeId(owner)}::${name}` : nodeId(name),
        !owner && status === 'failed' ? 'unloaded' : status,
      );
    tally.close(totals ? countsIn(totals) : undefined, xml !== '');
    [depth, failing, totals] = [0, false, ''];
  };
  const summary = (text: string): void => {
    // A session inside a session, or a pass in the middle of the failures, is something that a test printed.
    if (depth-- > 1 || (failing && countsIn(text).failed === 0)) return;
    totals = text;
    if (context.expects !== 'pytest') settle();
  };
  const failure = (id: string): void => {
    if (depth < 2 && tally.rows.at(-1)?.[0] !== id) tally.add(id, id.includes('::') ? 'failed' : 'unloaded');
  };
  return {
    rules: [
      [/^=+ test session starts =+$/, () => ([depth, tally.begun, tally.owns] = [Math.max(depth, 0) + 1, true, true])],
      [/^=+ (?:FAILURES|ERRORS) =+$/, () => (failing ||= depth < 2)],
      [/^(?:FAILED|ERROR|SUBFAIL\w*[[(].*?[\])]) (\S+\.py(?:::[^[ ]+(?:\[.*?\])?)?)(?: - |$)/, failure],
      [
        /^(?:=+ )?(no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)(?:, [\w ,]+)?) in \d+\.\d\ds(?: \(.*\))?(?: =+)?$/,
        summary,
      ],
    ],
    end: settle,
  };
};

export const unittest: Format = (tally, context) => {
  let ran = '';
  const idOf = (method: string, owner: string): string => (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`);
  const skip = (): void => void tally.rows.at(-1)?.splice(1, 1, 'skipped');
  const started = (method: string, owner: string, rest: string): void => {
    if (owner.includes('._FailedTest')) return;
    tally.add(idOf(method, owner), /^ \.\.\. (?:skipped |expected failure)/.test(rest) ? 'skipped' : 'passed');
    tally.begun ||= rest.startsWith(' ... ') && context.step.kind === 'test' && /^test\w*$/.test(method);
  };
  const failure = (method: string, owner: string): void => {
    if (!context.previous.endsWith('='.repeat(70))) return;
    const row = tally.rows.findLast(([name]) => name === idOf(method, owner));
    if (owner.includes('._FailedTest')) tally.add(`${method.replaceAll('.', '/')}.py`, 'unloaded');
    else if (row) row[1] = 'failed';
    else tally.add(idOf(method, owner), 'failed');
  };
  const summary = (word: string, text: string): void => {
    const said = countsIn(text.replace('unexpected successes', 'failures'));
    // Each failing subtest is a failure of its own there, and a failing fixture is one that did not run.
    const named = tally.rows.filter(([name, status]) => status === 'failed' && !/\.(?:setUp|tearDown)\w+$/.test(name));
    const passed = Math.max(0, Number(ran) - said.skipped - named.length - tally.unloaded.length);
    tally.close({ ...said, passed, failed: Math.max(said.failed, word === 'FAILED' ? 1 : 0) });
    ran = '';
  };
  return {
    rules: [
      [/^(test\w*|runTest|setUpClass(?=.* skipped )) \((\w+(?:\.[\w<>]+)+)\)(.*)/, started],
      [/^(?:\S.* \.\.\. )?(?:skipped ['"].*|expected failure)$/, skip],
      [/^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.<>]+)\)/, failure],
      [/^Ran (\d+) tests? in \d+\.\d{3}s$/, (count) => (ran = count)],
      [/^(OK|FAILED|NO TESTS RAN)( \(.*\))?$/, (word, text) => ran && summary(word, text)],
    ],
  };
};

export const goTest: Format = (tally, context) => {
  const verbose = /^go test(?!.* -(?:(?:test\.)?v=false|bench|fuzz))/.test(context.direct);
  const tests = new Map<string, TestStatus | undefined>();
  let [running, nested] = ['', false];
  const enter = (name: string): void => {
    [running, nested, tally.owns] = [name, false, name !== ''];
  };
  const announced = (verb: string, name: string): void => {
    const top = name.split('/')[0] as string;
    // Top-level tests start one at a time, so one that starts inside another is that test's own output.
    if (verb === 'PAUSE' && name === running) enter('');
    else if (verb === 'RUN' && running && top !== running) nested = true;
    else if (verb === 'RUN' && tests.size < MAX_NAMES) tests.set(name, tests.get(name));
    if (verb === 'RUN' && !running && name === top) enter(name);
    tally.begun = true;
  };
  const ended = (word: string, name: string): void => {
    const known = tests.has(name) || (!tally.begun && tests.size < MAX_NAMES);
    if (known && tests.get(name) !== 'failed') tests.set(name, statusOf(word));
    if (name === running) enter('');
  };
  const finished = (word: string, name: string, note: string): void => {
    if (nested) return void enter(running);
    if (running && word === 'FAIL') tests.set(running, 'failed');
    const parents = (names: string[]) =>
      new Set(names.flatMap((test) => [...test.matchAll(/\//g)].map(({ index }) => test.slice(0, index))));
    const [all, failed] = [
      parents([...tests.keys()]),
      parents([...tests.keys()].filter((test) => tests.get(test) === 'failed')),
    ];
    for (const [test, status] of tests)
      if (status && !(status === 'failed' ? failed : all).has(test)) tally.add(`${name} > ${test}`, status);
    if (word === 'FAIL' && ![...tests.values()].includes('failed'))
      tally.add(name, /failed\]/.test(note) ? 'unloaded' : 'failed');
    tally.unfinished ||= word !== 'FAIL' && [...tests.values()].includes(undefined);
    // Without -v the tests that passed are neither named nor counted, so a package stands for them.
    const unnamed = !verbose && !tally.begun && !/\[(?:no test|\w+ failed)/.test(note);
    tally.close(unnamed ? { passed: word === 'ok' ? 1 : 0, failed: 0, skipped: 0 } : undefined);
    tally.partial ||= unnamed || tests.size >= MAX_NAMES;
    tests.clear();
    enter('');
  };
  return {
    rules: [
      [/^=== (RUN|PAUSE) +(\S+)$/, announced],
      [/--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d\ds\)$/, ended],
      [/^(ok|FAIL|\?) *\t(\S+)(\s(?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)/, finished],
    ],
    end: () => tally.begun && finished('?', '', ''),
  };
};

export const cargoTest: Format = (tally, context) => {
  const binaries: string[] = [];
  const seenBy: number[] = [];
  let [depth, listing] = [0, false];
  const started = (): void => {
    tally.begun = tally.owns = binaries.length > 0 || /\bcargo\b/.test(context.mentions);
    depth = tally.begun ? depth + 1 : 1;
    if (depth === 1) listing = true;
  };
  const summary = (text: string): void => {
    depth = Math.max(0, depth - 1);
    if (depth > 0) return;
    seenBy[tally.runs.length] = binaries.length - 1;
    tally.close(countsIn(text));
  };
  const lineOf = ([name]: Row): number => Number(/ \(line (\d+)\)/.exec(name)?.[1] ?? 0);
  const row = (name: string, word: string) => depth === 1 && listing && tally.add(name, statusOf(word));
  return {
    rules: [
      [
        /^ +Running (?:unittests )?(\S+) \(.*\/([^/]+)-[\da-f]{16}\)$/,
        (file, name) => binaries.length < MAX_NAMES && binaries.push(`${name} (${file}) > `),
      ],
      [/^ {3}Doc-tests \S+$/, () => binaries.length < MAX_NAMES && binaries.push('')],
      [/^running \d+ tests?$/, started],
      [/^test result: \w+\. (\d+ passed; \d+ failed; .*)/, summary],
      [/^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)/, row],
      [/^(\S+) --- (FAILED)$/, row],
      [/^(?:failures|successes):$/, () => (listing &&= depth > 1)],
      [
        /^error: could not compile `(\S+)`/,
        (name) => context.step.kind === 'test' && tally.runs.at(-1)?.unloaded[0] !== name && tally.unload(name),
      ],
    ],
    end() {
      seenBy[tally.runs.length] = binaries.length - 1;
      tally.abandon();
      // Binaries are announced on the other stream, so their order is surer than their place among the results.
      tally.runs.forEach(({ rows }, at) => {
        const binary = binaries[binaries.length === tally.runs.length ? at : (seenBy[at] ?? -1)] ?? '';
        for (const each of rows.sort((a, b) => lineOf(a) - lineOf(b)))
          each[0] = binary + each[0].replace(/ \(line \d+\)/, '');
      });
    },
  };
};

export const rspec: Format = (tally, context) => {
  const summary = (total: string, text: string): void => {
    for (const [, word = '', name = ''] of takeFile(join(context.folder, REPORTS.rspec)).matchAll(
      /^(\w+) (?:\.\/)?(.*)/gm,
    ))
      tally.add(name.replace(/example at \S+$/, '').trim(), statusOf(word));
    tally.close({ ...countsIn(text.replace(/\d+ errors? occ.*/, ''), total), failed: countsIn(text).failed });
  };
  return {
    rules: [
      [/^An error occurred while loading (?:\.\/)?(.*)\.$/, (file) => tally.add(file, 'unloaded')],
      [/^(\d+) examples?, (\d+ failures?(?:, \d+ .*)?)$/, summary],
    ],
  };
};

export const surefire: Format = (tally, { root, mentions }) => {
  const started = Date.now();
  let [total, totals] = [-1, ''];
  const summary = (count: string, text: string): void => {
    [total, totals] = [
      Math.max(total, 0) + Number(count),
      `${Object.entries(countsIn(totals)).map((pair) => pair.join('='))}, ${text}`,
    ];
  };
  return {
    rules: [
      [/^(?:\[\w+\] )?Tests run: (\d+), (Failures: \d+, Errors: \d+, Skipped: \d+)(?:, Flakes: \d+)?$/, summary],
      [/^\[INFO\] No tests to run\.$/, () => summary('0', '')],
      [/^(?:\[INFO\] )? T E S T S$/, () => (tally.begun = true)],
    ],
    end() {
      if (total < 0 && !/\b(?:mvn|gradle)w?\b/.test(mentions)) return;
      const modules = walkTree(root).files.filter((file) => /(?:^|\/)(?:pom\.xml|build\.gradle(?:\.kts)?)$/.test(file));
      for (const module of new Set(modules.map((file) => join(root, dirname(file)))))
        for (const glob of ['target/*-reports/TEST-*.xml', 'build/test-results/*/TEST-*.xml']) {
          const found = expandGlob(glob, module);
          for (const file of found.ok ? found.value.map((name) => join(module, name)) : [])
            if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= started)
              for (const [owner, name, status] of junitCases(reportText(file))) tally.add(`${owner} > ${name}`, status);
        }
      if (total >= 0 || (tally.rows.length > 0 && !tally.begun))
        tally.close(total < 0 ? undefined : countsIn(totals, String(total)));
    },
  };
};
