/** Reads the output of JavaScript's test runners: TAP, node:test, Mocha, Jest and Vitest. */
import { join, relative, resolve } from 'node:path';
import { textOf } from './command-package.ts';
import type { TestStatus } from './core-check.ts';
import { dig, parseJson } from './core-json.ts';
import { REPORTS } from './verdict-read-setup.ts';
import { type Context, countsIn, type Format, statusOf, type Tally, takeFile } from './verdict-read-tally.ts';

/** Suites open before their tests and report after them. One counts only when it fails and nothing in it did. */
function nesting(tally: Tally, { step, root, mentions }: Context) {
  const path: string[] = [];
  let [lastDepth, failedDepth] = [0, -1];
  const result = (depth: number, name: string, status: TestStatus): boolean => {
    const [parent, explained] = [lastDepth > depth, failedDepth > depth];
    path.length = lastDepth = depth;
    failedDepth = status === 'failed' ? depth : Math.min(failedDepth, depth);
    if (parent && (status !== 'failed' || explained)) return false;
    const isFile =
      depth === 0 &&
      /\.[cm]?[jt]s$/.test(name) &&
      (/^\/|^(?=\S+$).*(?:test|spec)/.test(name) || mentions.includes(name));
    const file = isFile && !parent ? resolve(step.cwd, name) : '';
    if (file && status === 'failed' && textOf(file).includes('node:test')) tally.add(relative(root, file), 'unloaded');
    else tally.add(file ? `file:${relative(root, file)}` : [...path, name].filter(Boolean).join(' > '), status);
    return true;
  };
  return { path, result };
}

export const tap: Format = (tally, context) => {
  const { path, result } = nesting(tally, context);
  let [plan, points, failed, group, yaml, leaf] = [-1, 0, 0, '', '', false];
  const end = (): void => {
    if (plan >= 0 && points >= plan && (tally.begun || points > 0))
      tally.close({ passed: 1, failed, skipped: 0 }, true);
    else tally.begun ||= plan > 0 && points > 0;
    tally.abandon();
    [plan, points, failed, group, tally.rows, tally.unloaded] = [-1, 0, 0, '', [], []];
  };
  const point = (indent: string, word: string, text: string): void => {
    const [name = '', directive = ''] = text.split(/(?:^| )# (?=skip|todo|time=)/i);
    const status = /^(?:skip|todo)/i.test(directive) ? 'skipped' : statusOf(word);
    leaf = result(indent.length >> 2, `${group}${name.replace(/\\([#\\])/g, '$1')}`, status);
    if (indent === '') points++;
  };
  const comment = (indent: string, text: string): void => {
    const failures = plan >= 0 && points >= plan && /^(?:fail|cancelled) +(\d+)$/.exec(text);
    if (failures) failed += Number(failures[1]);
    if (/^duration_ms /.test(text)) tally.runner = 'node:test';
    // Tape names a test in a plain comment. The others announce each one as a subtest.
    group = text.startsWith('Subtest') || indent || path.length > 0 ? '' : `${text} > `;
    if (text.startsWith('Subtest: ')) path[indent.length >> 2] = text.slice(9).replace(/\\([#\\])/g, '$1');
  };
  const line = (text: string): void => {
    if (yaml) {
      if (text === `${yaml}type: 'suite'` && leaf && tally.rows.at(-1)?.[1] !== 'failed') tally.rows.pop();
      if (text === `${yaml}...`) [yaml, tally.owns] = ['', false];
      return;
    }
    const [, indent = '', rest = ''] = /^( *)(.*)/.exec(text) ?? [];
    const [, word, name = ''] = /^(ok|not ok)(?: \d+|(?= -)|$)(?: -)?(?: (.*))?$/.exec(rest) ?? [];
    if (word && indent.length % 4 === 0) point(indent, word, name);
    else if (rest.startsWith('# ')) comment(indent, rest.slice(2));
    else if (rest === '---' && /^ *(?:not )?ok\b/.test(context.previous)) [yaml, tally.owns] = [indent, indent !== ''];
    else if (/^(?:TAP version \d+$|1\.\.\d+(?: #|$))/.test(text)) {
      if (text[0] === 'T' || plan >= 0) end();
      if (text[0] === 'T') tally.begun = true;
      else plan = Number.parseInt(text.slice(3), 10);
    }
  };
  return { rules: [[/^( *(?:ok|not ok|# |---$|\.\.\.$|type: |TAP |1\.\.).*)/, line]], end };
};

export const nodeSpec: Format = (tally, context) => {
  const { path, result } = nesting(tally, context);
  // Such a runner outlives its tests, so its last summary and its exit code are its own, whatever they printed.
  const alone = /^node (?!.*isolation)(?:\S+ )*--test(?: |$)/.test(context.direct);
  let [totals, last] = ['', ''];
  const entry = (indent: string, mark: string, text: string): void => {
    const depth = indent.length / 2;
    const [, name = text, time, note] = /^(.*) \(([\d.]+)ms\)( # .*)?$/.exec(text) ?? [];
    if (depth > path.length || context.previous.startsWith('test at ')) return;
    if (mark === '▶' && !time) path.splice(depth, path.length, name);
    else if (time) result(depth, name, note ? 'skipped' : mark === '✖' ? 'failed' : 'passed');
    tally.begun ||= context.step.kind === 'test' && /\.\d{4}/.test(time ?? '');
  };
  const total = (word: string, count: string): void => {
    totals = `${word === 'tests' ? '' : totals.slice(-200)} ${count} ${word.replace('cancelled', 'fail')}`;
    if (word === 'duration_ms' && alone) last = totals;
    else if (word === 'duration_ms') tally.close(countsIn(totals), true);
  };
  return {
    rules: [
      [/^((?: {2})*)([▶✔✖﹣⚠]) (.*)/, entry],
      [/^ℹ (tests|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$/, total],
    ],
    end(exitCode) {
      if (last && exitCode === 0) tally.rows = tally.rows.filter(([, status]) => status !== 'failed');
      if (last) tally.close(countsIn(last), true);
    },
  };
};

export const mocha: Format = (tally, context) => {
  const expected = /\b_?mocha\b/.test(context.mentions);
  let path: string[] = [];
  let [blanks, recap, totals, logging] = [0, 0, '', false];
  const settle = (): void => {
    if (totals) tally.close(countsIn(totals));
    if (totals) [recap, totals, path] = [countsIn(totals).failed, '', []];
  };
  const entry = (indent: string, mark: string, name: string): void => {
    const depth = indent.length / 2 - 1;
    if (recap > 0 && depth === 0 && /\d/.test(mark)) recap--;
    if (recap > 0 || (depth === 0 && /\d/.test(mark) && tally.runs.length > 0 && blanks > 0 && !tally.begun)) return;
    // Two blank lines open a run. What came before them was some other program's.
    if (depth === 0 && blanks > 1) [path, tally.rows, tally.begun, logging] = [[], [], expected, false];
    if (logging || depth > path.length) return;
    if (!mark) path = [...path.slice(0, depth), name];
    else if (depth === path.length)
      tally.add(
        [...path, name.replace(/ \(\d+ms\)$/, '')].join(' > '),
        /\d/.test(mark) ? 'failed' : mark === '- ' ? 'skipped' : 'passed',
      );
  };
  const line = (text: string): void => {
    const [, indent, mark = '', name = ''] = /^((?: {2})+)([✔✓-] |\d+\) )?(?!at .*:\d+\)?$)(\S.*)/.exec(text) ?? [];
    if (/^ {2}\d+ passing \(\d+\w+\)$/.test(text) || (totals && /^ {2}\d+ (?:pending|failing)$/.test(text)))
      totals = totals.slice(-99) + text;
    else if (totals) settle();
    else if (indent) entry(indent, mark, name);
    else if (text.startsWith(' Exception during run:')) tally.unload('test files');
    else if (/^\S/.test(text)) logging = /[{[]$/.test(text);
    blanks = text === '' ? blanks + 1 : 0;
  };
  return { rules: [[/^(.*)/, line]], end: settle };
};

/** Jest and Vitest write the same JSON. It replaces what the text said of the last run, unless that was worse. */
function readJson(tally: Tally, { folder, step }: Context): void {
  const files = dig(parseJson(takeFile(join(folder, REPORTS.js))), 'testResults');
  if (!Array.isArray(files)) return;
  const printed = tally.runs.pop();
  [tally.rows, tally.unloaded] = [printed?.rows.filter(([name]) => name === UNHANDLED) ?? [], []];
  for (const file of files) {
    const name = relative(step.cwd, String(dig(file, 'name')));
    const tests = [dig(file, 'assertionResults') ?? []].flat();
    for (const test of tests)
      tally.add(
        [name, dig(test, 'ancestorTitles'), dig(test, 'title')].flat().filter(Boolean).join(' > '),
        statusOf(String(dig(test, 'status'))),
      );
    if (dig(file, 'status') === 'failed' && !tests.some((test) => dig(test, 'status') === 'failed'))
      tally.add(name, tests.length > 0 ? 'failed' : 'unloaded');
  }
  tally.close(printed?.summary, true);
}

const UNHANDLED = 'errors outside any test';

export const jest: Format = (tally, context) => {
  let [file, recap] = ['', false];
  const started = (word: string, name: string): void => {
    file = word === 'FAIL' && !recap ? name : '';
    tally.begun ||= /\bjest\b/.test(context.mentions);
  };
  const failure = (name: string): void => {
    const full = `${file} > ${name.replaceAll(' › ', ' > ')}`;
    if (name === 'Test suite failed to run') tally.add(file, 'unloaded');
    else if (tally.rows.at(-1)?.[0] !== full) tally.add(full, 'failed');
  };
  const summary = (text: string): void => {
    if (context.previous.startsWith('Test Suites: ')) tally.close(countsIn(text));
    [file, recap] = ['', false];
  };
  return {
    rules: [
      [/^(PASS|FAIL) (?:\S+ )?(?:\.\/)?(\S+\.\w+)(?: \(.*\))?$/, started],
      [/^ {2}● (?!Console$|Cannot log after| process\.exit)(.*)/, (name) => file && failure(name)],
      [/^Summary of all failing tests$/, () => ([file, recap] = ['', true])],
      [/^Tests: +(.*\d total)$/, summary],
      [/^No tests found, exiting with code \d$/, () => tally.close()],
    ],
    end: () => context.expects === 'jest' && readJson(tally, context),
  };
};

export const vitest: Format = (tally, context) => ({
  rules: [
    [/^ (?:RUN|DEV) {2}v\d+\.\d+\.\S+ \//, () => (tally.begun = true)],
    [/^ FAIL {2}(?:\|.*?\| )?(\S+) \[ .* \]$/, (file) => tally.add(file, 'unloaded')],
    [/^ FAIL {2}(?:\|.*?\| )?(\S+ > .*)/, (name) => tally.rows.at(-1)?.[0] === name || tally.add(name, 'failed')],
    [/^Vitest caught \d+ unhandled errors? during/, () => tally.add(UNHANDLED, 'failed')],
    [/^ {6}Tests {2}(.*)/, (text) => context.previous.startsWith(' Test Files  ') && tally.close(countsIn(text))],
    [/^No test files found, exiting with code \d$/, () => tally.close()],
  ],
  end: () => context.expects === 'vitest' && readJson(tally, context),
});
