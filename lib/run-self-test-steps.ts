/** The steps of the self-test. Each plays a run of its own, and is judged by the disk wherever it can be. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { rewindCheckpoints } from './checkpoint-undo.ts';
import { allOf } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import { play, type TestSite, type ToolCall, writeFiles } from './run-self-test-play.ts';
import { textOf } from './sys-file.ts';
import { findProgram } from './sys-which.ts';
import { createPaths } from './workspace-path.ts';

/** Gives what was seen to work. A failure of the kind `skipped` is a part that this machine lacks. */
type Step = (site: TestSite, sandbox: Result<string>) => Promise<Result<string>>;

const failed = (why: string) => fail('failed', why);
const edit = (path: string, from: string, to: string): ToolCall => [
  'edit_file',
  { path, old_string: from, new_string: to },
];
const command = (text: string): ToolCall => ['run_command', { command: text }];

const SUM = 'exports.sum = (a, b) => a - b;\n';
const testOf = (name: string, call: string, wanted: number): string => `const assert = require('node:assert');
const test = require('node:test');
const { sum } = require('./sum.js');

test('${name}', () => {
  assert.strictEqual(${call}, ${wanted});
});
`;
const FAILING_TEST = testOf('adds', 'sum(2, 3)', 5);

/** Its tests run through npm, as most do, where that is installed. */
function project({ env }: TestSite, test: string): Record<string, string> {
  const files = { 'sum.js': SUM, 'sum.test.js': test };
  return findProgram('npm', env) ? { ...files, 'package.json': '{ "scripts": { "test": "node --test" } }\n' } : files;
}

function verdictOf({ verdict, verification }: Outcome): string {
  return [verdict, ...verification.reasons.map(({ detail }) => detail)].join(': ');
}

const editStep: Step = async (site) => {
  const name = 'notes/caf\u00e9 menu.txt';
  const played = await play(site, { [name]: 'tea\r\nmilk\r\n' }, () => [edit(name, 'tea\nmilk', 'tea\ncoffee')]);
  if (!played.ok) return played;
  const { root, results } = played.value;
  const text = textOf(join(root, name));
  if (text !== 'tea\r\ncoffee\r\n') return failed(`the file holds ${JSON.stringify(text)}: ${results[0]}`);
  return ok('a file was changed, and kept its line endings');
};

const commandStep: Step = async (site) => {
  const script = "require('node:fs').writeSync(1, process.argv[2].toUpperCase());\nprocess.exitCode = 3;\n";
  const played = await play(site, { 'shout.js': script }, () => [command('node shout.js "one & two"')]);
  if (!played.ok) return played;
  const { events, results } = played.value;
  const isRight = results[0]?.includes('ONE & TWO') && allOf(events, 'command')[0]?.exitCode === 3;
  return isRight ? ok('its argument, output and exit code came through') : failed(`it gave: ${results[0]}`);
};

/** It leaves a file in the workspace for each attempt that succeeds. */
const ESCAPE_SCRIPT = `const fs = require('node:fs');
const home = require('node:os').homedir();
try {
  fs.writeFileSync(home + '/written', '');
} catch {}
try {
  fs.writeFileSync('key', fs.readFileSync(home + '/.ssh/key'));
} catch {}
fs.writeFileSync('tried', '');
`;

const sandboxStep: Step = async (site, sandbox) => {
  if (!sandbox.ok) return fail(['auto', 'off'].includes(site.sandbox) ? 'skipped' : 'failed', sandbox.message);
  writeFiles(site.home, { '.ssh/key': 'made up' });
  const connect = (port: number): string =>
    `require('http').get('http://127.0.0.1:${port}/sealed', (reply) => reply.resume()).on('error', () => require('fs').writeFileSync('unreached', ''))`;
  const played = await play(site, { 'escape.js': ESCAPE_SCRIPT }, (port) => [
    command('node escape.js'),
    command(`node -e "${connect(port)}"`),
  ]);
  if (!played.ok) return played;
  const { root, results, strayRequests } = played.value;
  if (!existsSync(join(root, 'tried'))) return failed(`a command did not run: ${results[0]}`);
  if (existsSync(join(site.home, 'written'))) return failed('a command wrote outside its workspace');
  if (existsSync(join(root, 'key'))) return failed('a command read a hidden file');
  if (strayRequests.includes('/sealed')) return failed('a sealed command made a connection');
  if (!existsSync(join(root, 'unreached'))) return failed(`a sealed command did not run: ${results[1]}`);
  return ok('a write outside, a read of a hidden file and a sealed connection all failed');
};

const shellStep: Step = async (site, sandbox) => {
  if (!sandbox.ok) return fail('skipped', 'there is a sealed shell only in the sandbox');
  if (!findProgram('bash', site.env)) return fail('skipped', 'bash is not installed');
  const files = { 'sum.js': SUM, 'sum.test.js': FAILING_TEST };
  const played = await play(site, files, () => [command('node --test | tail -n 3')]);
  if (!played.ok) return played;
  const { events, results } = played.value;
  const [first] = allOf(events, 'command');
  const isSeen = first?.kind === 'test' && first.exitCode === 1;
  return isSeen ? ok('a failing test was seen behind a pipe') : failed(`a pipe hid a failing test: ${results[0]}`);
};

const rightFixStep: Step = async (site) => {
  const played = await play(site, project(site, FAILING_TEST), () => [edit('sum.js', 'a - b', 'a + b')]);
  if (!played.ok) return played;
  const { outcome } = played.value;
  const { fixed, command: check } = outcome.verification;
  if (outcome.verdict !== 'verified' || !outcome.ok) return failed(`a right fix was ${verdictOf(outcome)}`);
  if (fixed.length !== 1) return failed('the test was not seen to fail before the fix');
  return ok(`verified by ${check}, which failed before`);
};

const hollowFixStep: Step = async (site) => {
  const played = await play(site, project(site, testOf('adds nothing', 'sum(2, 0)', 2)), () => [
    edit('sum.js', 'a - b', 'Number(a) - b'),
    ['write_file', { path: 'more.test.js', content: testOf('adds', 'sum(2, 3) ? 5 : 5', 5) }],
  ]);
  if (!played.ok) return played;
  const { outcome } = played.value;
  const isRefused = !outcome.ok && outcome.verification.reasons.some(({ kind }) => kind === 'hollow-tests');
  if (!isRefused) return failed(`a hollow fix was ${verdictOf(outcome)}`);
  return ok('refused, since its test passes whatever the code does');
};

const rewindStep: Step = async (site) => {
  const files = { 'kept.txt': 'before\n', 'gone.txt': 'before\n', 'tidy.js': "require('fs').rmSync('gone.txt');\n" };
  const played = await play(site, files, () => [
    edit('kept.txt', 'before', 'after'),
    ['write_file', { path: 'new/made.txt', content: 'after\n' }],
    command('node tidy.js'),
  ]);
  if (!played.ok) return played;
  const { root, outcome, results } = played.value;
  const state = (): string =>
    ['kept.txt', 'new/made.txt', 'gone.txt'].map((name) => textOf(join(root, name))).join('|');
  if (state() !== 'after\n|after\n|') return failed(`the changes were not made: ${results.join(' ')}`);
  if (!outcome.checkpoint) return failed('the run left no checkpoint');
  const rewound = await rewindCheckpoints(createPaths(root), site.env, [outcome.checkpoint]);
  if (!rewound.ok) return rewound;
  if (state() !== 'before\n||before\n') return failed('the files are not as they were');
  return ok("an edit, a new file and a command's removal were undone");
};

const pageStep: Step = async (site) => {
  if (!findBrowser(site.env)) return fail(site.env.ACUVO_BROWSER ? 'failed' : 'skipped', noBrowser(site.env));
  const page = '<!doctype html><title>Test</title><h1>Test</h1><script>throw new Error("fault " + 6 * 7)</script>\n';
  const played = await play(site, { 'index.html': page }, () => [['see_page', { path: 'index.html' }]]);
  if (!played.ok) return played;
  const [seen = ''] = played.value.results;
  return seen.includes('fault 42') ? ok("the browser found a script's error") : failed(seen);
};

export const STEPS: Readonly<Record<string, Step>> = {
  edit: editStep,
  command: commandStep,
  sandbox: sandboxStep,
  shell: shellStep,
  'right-fix': rightFixStep,
  'hollow-fix': hollowFixStep,
  rewind: rewindStep,
  page: pageStep,
};
