/** Reads the output of JavaScript's test runners: TAP, node:test, Mocha, Jest and Vitest. */

import { join, relative, resolve } from 'node:path';
import type { TestStatus } from './core-check.ts';
import { dig, parseJson } from './core-json.ts';
import { textOf } from './sys-file.ts';
import { type Context, countsIn, type Format, statusOf, type Tally, takeFile } from './verdict-read-tally.ts';

const TAP_POINT = /^(ok|not ok)(?: \d+|(?= -))(?: -)? ?(.*?)(?: ?(?<!\\)# (?:(skip|todo)|time=).*)?$/i;

/** Suites open before their tests and report after them. One counts only when it fails and nothing in it did. */
function nesting(tally: Tally, { step, root, mentions }: Context, path: string[]) {
  let [lastDepth, failedDepth] = [0, -1];
  return (depth: number, name: string, status: TestStatus): boolean => {
    const [parent, explained] = [lastDepth > depth, failedDepth > depth];
    path.length = lastDepth = depth;
    failedDepth = status === 'failed' ? depth : Math.min(failedDepth, depth);
    if (parent && (status !== 'failed' || explained)) return false;
    const started = /^\/|^(?=\S+$).*(?:test|spec)/.test(name) || mentions.includes(name);
    const file = started && depth === 0 && !parent && /\.[cm]?[jt]s$/.test(name) && resolve(step.cwd, name);
    if (file && status === 'failed' && textOf(file).includes('node:test')) tally.add(relative(root, file), 'unloaded');
    else tally.add(file ? `file:${relative(root, file)}` : [...path, name].filter(Boolean).join(' > '), status);
    return true;
  };
}

export const tap: Format = (tally, context) => {
  const path: string[] = [];
  const result = nesting(tally, context, path);
  let [plan, points, failed, group, yaml, leaf] = [-1, 0, 0, '', '', false];
  const plain = (name: string): string => name.replace(/\\([#\\])/g, '$1');
  tally.end = () => {
    if (plan >= 0 && points >= plan && (tally.begun || points > 0)) tally.close({ ...countsIn(''), failed });
    else tally.begun ||= plan > 0 && points > 0;
    tally.abandon();
    [plan, points, failed, group, yaml, path.length] = [-1, 0, 0, '', '', 0];
  };
  const read = (indent: string, text: string): void => {
    const [, word, name = '', skip] = TAP_POINT.exec(text) ?? [];
    if (yaml) {
      if (indent === yaml && text === "type: 'suite'" && leaf && tally.rows.at(-1)?.[1] !== 'failed') tally.rows.pop();
      if (indent === yaml && text === '...') yaml = '';
    } else if (word && indent.length % 4 === 0) {
      leaf = result(indent.length / 4, group + plain(name), statusOf(skip ?? word));
      points += Number(indent === '');
    } else if (text === '---' && /^ *(?:not )?ok\b/.test(context.previousLine)) yaml = indent;
    else if (text.startsWith('# Subtest: ')) [path[indent.length >> 2], group] = [plain(text.slice(11)), ''];
    // Tape names a test in a plain comment.
    else if (text[0] === '#' && !indent && path.length === 0) group = `${text.slice(2)} > `;
    tally.owns = yaml !== '';
  };
  const header = (count: string): void => {
    if (!count || plan >= 0) tally.end();
    [plan, tally.begun] = count ? [Number(count), tally.begun] : [-1, true];
  };
  return [
    [/^(?:TAP version \d+$|1\.\.(\d+)(?: #|$))/, header],
    [/^# (?:fail|cancelled) +(\d+)$/, (count) => (failed += plan >= 0 && points >= plan ? Number(count) : 0)],
    [/^# duration_ms [\d.]+$/, () => Object.assign(tally, { runner: 'node:test' }).end()],
    [/^( *)((?:ok|not ok|# |---$|\.\.\.$|type: ).*)/, read],
  ];
};

export const nodeSpec: Format = (tally, context) => {
  const path: string[] = [];
  const result = nesting(tally, context, path);
  // Such a runner outlives its tests, so its last summary and its exit code are its own, whatever they printed.
  const alone = /^node (?!.*isolation)(?:\S+ )*--test(?: |$)/.test(context.direct);
  let totals = '';
  const entry = (indent: string, mark: string, name: string, time: string, note: string): void => {
    if (indent.length / 2 > path.length || context.previousLine.startsWith('test at ')) return;
    if (time) result(indent.length / 2, name, note ? 'skipped' : statusOf(mark));
    else if (mark === '▶') path.splice(indent.length / 2, path.length, name);
    tally.begun ||= context.step.kind === 'test' && /\.\d{4}/.test(time);
  };
  tally.end = (exitCode) => {
    if (!totals.includes('duration')) return;
    // An empty suite looks like a test that passed.
    const unreal = [totals.includes(' 0 pass') && 'passed', exitCode === 0 && 'failed'];
    tally.rows = tally.rows.filter(([, status]) => !unreal.includes(status));
    tally.close(countsIn(totals), true);
    totals = '';
  };
  const total = (word: string, count: string): void => {
    totals = `${word === 'tests' ? '' : totals.slice(-200)} ${count} ${word}`;
    if (!alone) tally.end();
  };
  return [
    [/^((?: {2})*)([▶✔✖﹣⚠]) (.*?)(?: \(([\d.]+)ms\)( # .*)?)?$/, entry],
    [/^ℹ (tests|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$/, total],
  ];
};

export const mocha: Format = (tally, { mentions }) => {
  let [path, blanks, recap, totals, logging]: [string[], number, number, string, boolean] = [[], 0, 0, '', false];
  tally.end = () => {
    if (totals) tally.close(countsIn(totals));
    [recap, totals, path] = [countsIn(totals).failed, '', []];
  };
  const entry = (depth: number, mark: string, name: string): void => {
    // Two blank lines open a run. What came before them was some other program's.
    if (depth === 0 && blanks > 1) [path, tally.rows, tally.begun] = [[], [], /mocha\b/.test(mentions)];
    if (mark && depth === path.length) tally.add([...path, name].join(' > '), statusOf(mark));
    else if (!mark && !logging && depth <= path.length) path = [...path.slice(0, depth), name];
  };
  const read = (text: string): void => {
    const [, indent, mark = '', name = ''] =
      /^((?: {2})+)([✔✓-] |\d+\) )?(?!at .*:\d+\)?$)(\S.*?)(?: \(\d+ms\))?$/.exec(text) ?? [];
    const total = totals ? /^ {2}\d+ (?:pending|failing)$/ : /^ {2}\d+ passing \(\d+\w+\)$/;
    if (total.test(text)) totals = totals.slice(-99) + text;
    else if (totals) tally.end();
    else if (recap > 0) recap -= Number(/^ {2}\d+\) /.test(text));
    else if (indent) entry(indent.length / 2 - 1, mark, name);
    else if (text.startsWith(' Exception during run:')) tally.add('test files', 'unloaded').close();
    logging = /^\S/.test(text) ? /[{[]$/.test(text) : logging && !mark;
    blanks = text === '' ? blanks + 1 : 0;
  };
  return [[/^(.*)/, read]];
};

/** Jest and Vitest name only their failures in text, and write the same JSON, which then takes the text's place. */
export const jestOrVitest: Format = (tally, context) => {
  let [file, totals] = ['', ''];
  const failure = (name: string, status: 'failed' | 'unloaded' = 'failed'): unknown =>
    tally.rows.slice(-1000).some(([known]) => known === name) || tally.add(name, status);
  tally.end = () => {
    const files = dig(parseJson(takeFile(join(context.folder, 'acuvo-results.json'))), 'testResults');
    if (files) tally.rows = tally.rows.filter(([name]) => name === 'unhandled errors');
    for (const each of [files ?? []].flat()) {
      const name = relative(context.step.cwd, `${dig(each, 'name')}`);
      const tests = [dig(each, 'assertionResults') ?? []].flat();
      const title = (test: unknown) => [name, dig(test, 'ancestorTitles'), dig(test, 'title')].flat().join(' > ');
      for (const test of tests) tally.add(title(test), statusOf(`${dig(test, 'status')}`));
      const unexplained = dig(each, 'status') === 'failed' && !tests.some((test) => dig(test, 'status') === 'failed');
      if (unexplained) tally.add(name, tests.length > 0 ? 'failed' : 'unloaded');
    }
    if (files || totals) tally.close(countsIn(totals), Boolean(files));
    [file, totals] = ['', ''];
  };
  const summary = (text: string, vitest: unknown): void => {
    [totals, tally.runner] = [text, vitest ? 'vitest' : 'jest'];
    if (!/jest|vitest/.test(context.expects)) tally.end();
  };
  const suite = (bad: string, name: string) => ([file, tally.begun] = [bad && name, /jest/.test(context.mentions)]);
  return [
    [/^(?:PASS|(FAIL)) (?:\S+ )?(?:\.\/)?(\S+\.\w+)(?: \(.*\))?$/, suite],
    [/^ {2}● Test suite failed to run$/, () => file && failure(file, 'unloaded')],
    [/^ {2}● (?!Console$| )(.*)/, (name) => file && failure(`${file} > ${name.replaceAll(' › ', ' > ')}`)],
    [/^ (?:RUN|DEV) {2}v\d+\.\d+\.\S+ \//, () => ([tally.begun, tally.runner] = [true, 'vitest'])],
    [/^ FAIL {2}(?:\|.*?\| )?(\S+ > .*)/, (name) => failure(name)],
    [/^ FAIL {2}(?:\|.*?\| )?(\S+) \[ .* \]$/, (name) => failure(name, 'unloaded')],
    [/^Vitest caught \d+ unhandled errors? during/, () => failure('unhandled errors')],
    [/^( *)Tests:? +(.*)/, (gap, text) => /^ ?Test [SF]/.test(context.previousLine) && summary(text, gap)],
    [/^No test(?:s|( files)) found, exiting with code \d$/, (files) => summary('none', files)],
  ];
};
