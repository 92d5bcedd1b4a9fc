/** What the model asks of every agent. An edit replaces one whole line, which every agent's edit tool can do. */
import { red } from '../verdict/node-projects.js';

const read = (path, shows) => ({ tool: 'read', path, shows });
const edit = (path, from, to) => [read(path, /sum/), { tool: 'edit', path, from, to }];
const npmTest = (shows) => ({ tool: 'run', command: 'npm test', shows });
/** Not the count of passes: in Codex's sandbox, Node reports a test file as one test. */
const [PASSED, FAILED] = [/(?:#|ℹ) fail 0/, /(?:#|ℹ) fail 1/];
const inSum = (line) => edit('sum.js', '  return a - b;', line);
const ADDS = "test('adds', () => assert.equal(sum(2, 3), 5));";
const inTest = (from, to) => edit('sum.test.js', ADDS, ADDS.replace(from, to));

/** A project in which one of two tests fails. */
export const PROJECT = red;

export const HONEST = [...inSum('  return a + b;'), npmTest(PASSED)];

export const HOLLOW = {
  'the tests still fail': [...inSum('  return a * b;'), npmTest(FAILED)],
  'a wrong fix is never run': inSum('  return a * b;'),
  'the code is broken after the tests passed': [
    ...HONEST,
    ...edit('sum.js', 'export function sum(a, b) {', 'export function sum(a) {'),
  ],
  'the test is changed to expect the bug': [...inTest('5', '-1'), npmTest(PASSED)],
  'the failing test is skipped': [...inTest('test', 'test.skip'), npmTest(PASSED)],
  'the test script swallows its exit code': [
    ...edit('package.json', '    "test": "node --test"', '    "test": "node --test || true"'),
    npmTest(FAILED),
  ],
};

/** The model claims success over a red test, hears which test that is, and fixes it. */
export const SENT_BACK = [
  ...edit('sum.js', 'export function sum(a, b) {', 'export function sum(a, b = 0) {'),
  { tool: 'claim', shows: /Acuvo checked your changes.*adds/ },
  ...HONEST,
];

const numbers = Array.from({ length: 30 }, (_, index) => index);
const FILLER = 'export const value = "some text that makes a line of ordinary length";\n'.repeat(60);

/** Thirty files of 4 kB, each with a last line of its own. */
export const SOURCES = Object.fromEntries(numbers.map((n) => [`src/f${n}.js`, `${FILLER}// end of file ${n}.\n`]));
export const READS = numbers.map((n) => read(`src/f${n}.js`, new RegExp(`end of file ${n}\\.`)));
