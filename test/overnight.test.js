import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { addTask } from '../lib/lease-board.ts';
import { OUTAGE_PATIENCE_MS, patientModel } from '../lib/model-outage.ts';
import { plainText, screenOn } from '../lib/term-output.ts';
import { withProgressLine } from '../lib/ui-list-progress.ts';
import { statusRows } from '../lib/ui-status.ts';
import { acuvo, start, treeOf, until } from './support/acuvo.js';
import { costs, gate, modelByTask, withTasks } from './support/fleet.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { branchesIn, feature, killedList, repository, SHOP, verdictOfBranch } from './support/overnight.js';
import { git, needs } from './support/programs.js';
import { edit, read, run, write } from './support/projects.js';

const GIT = needs('git --version');
const NOTES = { 'notes.txt': 'old\n' };
const gaveUp = call('report_blocked', { reason: 'no way' });
const ask = (root, ...args) => git(root, ...args).trim();
const listOf = (text) => join(folder({ list: text }), 'list');
const textIn = (root, path) => readFileSync(join(root, path), 'utf8');
const statusIn = async (cwd) => (await acuvo(['status', '--json'], { cwd })).json.tasks;

async function secondTaskFinished(cwd) {
  for (let tries = 0; (await statusIn(cwd))[1]?.state !== 'finished'; tries++) assert.ok(tries < 300);
}

/** Starts a command, and resolves once it is waiting at `pause`. */
async function waitingAt(pause, cwd, scripts, args, env) {
  const server = await modelByTask(scripts);
  const { child, done } = start(['--base-url', server.url, '--model', 'scripted', '--json', ...args], { cwd, env });
  void done.then(server.close);
  await until(() => pause.reached);
  const kill = () => {
    child.kill('SIGKILL');
    return done;
  };
  return { done, kill };
}

function boardIn(cwd, ...tasks) {
  writeFiles(cwd, { '.acuvo/board/.keep': '' });
  for (const task of tasks) addTask(join(cwd, '.acuvo/board'), task);
  return cwd;
}

test(
  'a list that is killed at seeded times ends each task once, and asks for no reply twice but those in flight',
  GIT,
  async () => {
    const night = await killedList({ count: 4, kills: 3, lanes: 2, seed: 5, maxDelayMs: 200 });
    assert.deepEqual([night.code, night.kills, night.leftovers, night.replies.length], [0, 3, [], 8], night.stderr);
    assert.ok(night.mostRepeats <= 2);
    const names = [1, 2, 3, 4].map((number) => `acuvo/add-job${number}`);
    assert.deepEqual(
      night.json.tasks.map(({ branch }) => branch),
      names,
    );
    assert.deepEqual(branchesIn(night.cwd), names);
    for (const { changes } of night.json.tasks)
      assert.deepEqual(
        changes.map(({ added }) => added),
        [1, 1],
      );
    assert.equal(await verdictOfBranch(night.cwd, names[1]), 'verified');
  },
);

test('a branch is one commit on HEAD, whatever the tree, the index, the hooks and the config hold', GIT, async () => {
  const generate = `const fs = require('fs');
fs.writeFileSync('saw.txt', fs.readFileSync('notes.txt') + fs.readFileSync('../beside.txt'));
fs.writeFileSync('.env.local', 'TOKEN=1');`;
  const top = repository({ 'pkg/notes.txt': 'old\n', 'pkg/gen.cjs': generate, 'beside.txt': 'committed' });
  const cwd = join(top, 'pkg');
  git(top, 'checkout', '--detach');
  git(top, 'branch', 'acuvo/unverified-alpha');
  git(top, 'config', 'commit.gpgSign', 'true');
  for (const hook of ['pre-commit', 'reference-transaction'])
    writeFileSync(join(top, '.git/hooks', hook), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  writeFiles(top, { 'pkg/notes.txt': 'staged\n', 'beside.txt': 'dirty' });
  git(top, 'add', 'pkg/notes.txt');
  const state = () => treeOf(top, ['pkg/.acuvo', '.git/objects', '.git/refs', '.git/logs']);
  const before = state();
  const scripts = { ALPHA: [run('node gen.cjs'), costs(0.002, gaveUp)], BETA: ['Nothing to do.'] };
  const { json, stderr } = await withTasks(cwd, scripts, [
    '--branch',
    '--sandbox',
    'off',
    '--parallel',
    'ALPHA',
    'BETA',
  ]);
  assert.deepEqual(state(), before);
  assert.match(stderr, /start from the detached HEAD.*not committed: "notes.txt"/s);
  const [{ branch, session }, idle] = json.tasks;
  assert.deepEqual([branch, idle.branch], ['acuvo/unverified-alpha-2', null]);
  assert.equal(ask(top, 'diff', '--name-only', 'HEAD', branch), 'pkg/saw.txt');
  assert.equal(ask(top, 'show', `${branch}:pkg/saw.txt`), 'old\ncommitted');
  assert.match(
    ask(top, 'log', '--format=%an %B', `HEAD..${branch}`),
    /^Acuvo Code \[unverified\] ALPHA\n\nAcuvo-Verdict: failed\n/,
  );
  assert.ok(existsSync(join(cwd, `.acuvo/sessions/${session}.jsonl`)));
  const over = await withTasks(cwd, scripts, ['--branch', '--fleet-budget', '0.002', 'BETA']);
  assert.deepEqual([over.json.stoppedBecause, over.requests.length], ['budget', 0]);
});

test('work that passes only with a file that git ignores is not verified', GIT, async () => {
  const cwd = repository({ ...SHOP, '.gitignore': 'local.js\n' });
  const imports = edit('cart.js', 'export const count', "import './local.js';\nexport const count");
  const steps = [write('local.js', 'export {};\n'), imports, feature('tax'), 'Done.'];
  const { json } = await withTasks(cwd, { tax: steps }, ['--branch', 'add tax']);
  assert.deepEqual([json.verdict, json.branch, json.leftOut], ['failed', 'acuvo/unverified-add-tax', ['local.js']]);
  assert.equal(json.verification.reasons[0].kind, 'left-out');
});

test('--branch needs a repository with a commit', GIT, async () => {
  const cwd = folder();
  const outside = await acuvo(['--branch', 'a task'], { cwd });
  git(cwd, 'init');
  const unborn = await acuvo(['--branch', 'a task'], { cwd });
  assert.deepEqual([outside.code, unborn.code], [2, 2]);
  assert.match(unborn.stderr, /Commit your files first/);
});

test('a half-done task goes on from its edits, session and base, and what was spent still counts', GIT, async () => {
  const cwd = repository(NOTES);
  const base = ask(cwd, 'rev-parse', 'HEAD');
  const list = listOf('ALPHA\nBETA\nGAMMA\n');
  const args = ['--tasks', list, '--branch', '--budget', '1'];
  const pause = gate();
  const begun = [costs(0.1, read('notes.txt')), costs(0.1, write('b.txt', 'half\n'))];
  const first = await waitingAt(
    pause,
    cwd,
    { ALPHA: [write('a.txt', 'a'), costs(0.3)], BETA: [...begun, pause.step] },
    args,
  );
  assert.deepEqual(
    (await statusIn(cwd)).map(({ state, costUsd }) => `${state} ${costUsd}`),
    ['finished 0.3', 'running 0.2', 'waiting 0'],
  );
  await first.kill();
  git(cwd, 'merge', 'acuvo/unverified-alpha');
  // After a reboot, the lock's process cannot be asked, and its heartbeat is all that there is to go by.
  const [store] = readdirSync(join(cwd, '.acuvo/tasks')).map((name) => join(cwd, '.acuvo/tasks', name));
  const lock = join(
    store,
    readdirSync(store).find((name) => name.endsWith('.lock')),
  );
  const holding = join(lock, readdirSync(lock)[0]);
  writeFileSync(holding, JSON.stringify({ ...JSON.parse(readFileSync(holding)), place: 'an earlier boot' }));
  utimesSync(holding, new Date(Date.now() - 89_000), new Date(Date.now() - 89_000));

  writeFileSync(list, 'BETA\nALPHA\n');
  const BETA = [...begun, costs(0.1, write('notes.txt', 'new\n')), costs(0.4)];
  const second = await withTasks(cwd, { BETA }, args);
  const [beta, alpha] = second.json.tasks;
  assert.deepEqual([second.requests.length, alpha.skipped, beta.refusals, beta.totalCostUsd], [2, true, [], 0.7]);
  assert.equal(ask(cwd, 'diff', '--name-only', base, beta.branch), 'b.txt\nnotes.txt');
  assert.deepEqual(
    (await statusIn(cwd)).map(({ merged, costUsd }) => [merged, costUsd]),
    [
      [false, 0.7],
      [true, 0.3],
    ],
  );

  writeFileSync(list, 'BETA\nALPHA\nGAMMA\n');
  const third = await withTasks(cwd, {}, args);
  assert.deepEqual([third.json.stoppedBecause, third.requests.length], ['budget', 0]);
});

test('two commands share a list, a finished list is left alone, and --again redoes what failed', GIT, async () => {
  const cwd = repository(NOTES);
  const args = ['--tasks', listOf('ALPHA\nBETA\n'), '--branch'];
  const pause = gate();
  const first = await waitingAt(pause, cwd, { ALPHA: [pause.step] }, args);
  const second = withTasks(cwd, { BETA: [gaveUp] }, args);
  await secondTaskFinished(cwd);
  pause.open('Done.');
  const skippedBy = async (command) => (await command).json.tasks.map(({ skipped }) => skipped);
  assert.deepEqual(await skippedBy(first.done), [undefined, true]);
  assert.deepEqual(await skippedBy(second), [true, undefined]);
  assert.equal((await second).requests.length, 1);
  const idle = await withTasks(cwd, {}, args);
  assert.deepEqual([idle.code, idle.requests.length], [1, 0]);
  const again = await withTasks(cwd, { BETA: ['Done.'] }, [...args, '--again']);
  assert.deepEqual([again.code, again.requests.length], [0, 1]);
});

test('two commands on one list have one budget', GIT, async () => {
  const cwd = repository(NOTES);
  const args = ['--tasks', listOf('ALPHA\nBETA\n'), '--branch', '--budget', '1'];
  const pause = gate();
  const first = await waitingAt(pause, cwd, { ALPHA: [pause.step, costs(0.1)] }, args);
  const second = withTasks(cwd, { BETA: [costs(0.9)] }, args);
  await secondTaskFinished(cwd);
  pause.open(costs(0.1, read('notes.txt')));
  const { json } = await first.done;
  assert.equal((await second).requests.length, 1);
  assert.deepEqual([json.stoppedBecause, json.costUsd, json.budget.remainingUsd], ['budget', 0.1, 0]);
});

test('a task that uses up its share of the budget goes on when the others have ended', GIT, async () => {
  const cwd = repository(NOTES);
  const ALPHA = [costs(0.3, write('a.txt', 'a')), costs(0.3)];
  const args = ['--claim', '--holder', 'ann', '--branch', '--concurrency', '2', '--budget', '1'];
  const { code, json, requests } = await withTasks(boardIn(cwd, 'ALPHA', 'BETA'), { ALPHA, BETA: [costs(0.01)] }, args);
  assert.deepEqual([code, json.costUsd, requests.length, branchesIn(cwd)], [0, 0.61, 3, ['acuvo/unverified-alpha']]);
});

test('a request that the server refuses holds up no other task', GIT, async () => {
  const refuse = (response) => void response.writeHead(400).end('{"error":{"code":"content_filter"}}');
  const server = await modelServer([
    (body, response) => (JSON.stringify(body).includes('ALPHA') ? refuse(response) : 'Done.'),
  ]);
  const args = ['--base-url', server.url, '--model', 'm', '--json', '--tasks', listOf('ALPHA\nBETA\n')];
  const { json } = await acuvo(args, { cwd: repository(NOTES) });
  server.close();
  assert.deepEqual(
    json.tasks.map(({ finished }) => finished),
    [false, true],
  );
});

test("a failed board task's edits become a patch, and the user's stay", GIT, async () => {
  const top = repository({ 'pkg/notes.txt': 'old\n', 'pkg/gone.txt': 'x', 'pkg/both.txt': 'old' });
  const cwd = boardIn(join(top, 'pkg'), 'ALPHA');
  writeFiles(cwd, { 'notes.txt': 'old\nmine\n' });
  const userSaves = () => {
    writeFiles(cwd, { 'mine.txt': 'mine', 'both.txt': 'mine' });
    return gaveUp;
  };
  const edits = [
    edit('notes.txt', 'old', 'new'),
    edit('both.txt', 'old', 'new'),
    write('sub/new.txt', 'new'),
    call('delete_file', { path: 'gone.txt' }),
  ];
  const { stderr } = await withTasks(cwd, { ALPHA: [...edits, userSaves] }, ['--claim', '--holder', 'ann']);
  assert.deepEqual(readdirSync(cwd).sort(), ['.acuvo', 'both.txt', 'gone.txt', 'mine.txt', 'notes.txt']);
  assert.deepEqual([textIn(cwd, 'notes.txt'), textIn(cwd, 'both.txt')], ['old\nmine\n', 'mine']);
  assert.match(stderr, /Not taken out with task 1.*both\.txt/);
  git(cwd, ...(await statusIn(cwd))[0].next.split(' ').slice(1));
  assert.deepEqual(
    [textIn(cwd, 'notes.txt'), textIn(cwd, 'sub/new.txt'), existsSync(join(cwd, 'gone.txt'))],
    ['new\nmine\n', 'new', false],
  );
});

test("a killed worker's tasks go on one at a time, each with only its own edits, and a failed one is not paid for again", async () => {
  const cwd = boardIn(folder(), 'ZERO', 'ALPHA', 'BETA');
  const args = ['--claim', '--holder', 'ann'];
  const alphaWaits = gate();
  const betaWaits = gate();
  const before = {
    ZERO: [gaveUp],
    ALPHA: [write('a.txt', 'a'), alphaWaits.step],
    BETA: [write('b.txt', 'b'), betaWaits.step],
  };
  const first = await waitingAt(betaWaits, cwd, before, [...args, '--concurrency', '2']);
  await until(() => alphaWaits.reached);
  await first.kill();
  const seen = [];
  const looks = (step) => () => {
    seen.push(readdirSync(cwd).filter((name) => name !== '.acuvo'));
    return step;
  };
  const { requests } = await withTasks(cwd, { ALPHA: [null, looks(gaveUp)], BETA: [null, looks('Done.')] }, args);
  assert.deepEqual([requests.length, seen, readdirSync(cwd)], [2, [['a.txt'], ['b.txt']], ['.acuvo', 'b.txt']]);
});

test('an outage is waited out for hours, and a wrong address or key is not', async () => {
  async function outcome(kind, lastsMs, hasAnswered = true) {
    let now = 0;
    const clock = { now: () => now, pause: async (ms) => (now += ms) };
    const model = { complete: async () => (now < lastsMs ? { ok: false, kind, message: 'Down.' } : { ok: true }) };
    const patient = patientModel(model, { hasAnswered: () => hasAnswered, onFailure() {} }, clock);
    const { ok } = await patient.complete({}, () => {}, new AbortController().signal);
    return [ok, Math.floor(now / 3_600_000)];
  }
  for (const kind of ['unreachable', 'unavailable', 'overloaded'])
    assert.deepEqual(await outcome(kind, 3_600_000), [true, 1]);
  assert.deepEqual(await outcome('unavailable', 2 * OUTAGE_PATIENCE_MS), [false, 6]);
  assert.deepEqual(await outcome('unreachable', 3_600_000, false), [false, 0]);
  assert.deepEqual(await outcome('auth', 3_600_000), [false, 0]);
});

test('200 tasks fit one screen of 80 columns, with every kind in sight and whole commands', () => {
  const proof = { failsWithout: ['a test'], missingName: [] };
  const tasks = Array.from({ length: 200 }, (_, at) => {
    const verdict = at < 100 ? 'failed' : 'verified';
    const branch = `acuvo/${'x'.repeat(31)}-2`;
    const task = { number: at + 1, task: '宽 '.repeat(200), costUsd: 0.0123 };
    if (at === 199) return { ...task, state: 'running' };
    const result = { verdict, verification: { proof, broke: [], checks: [] } };
    return { ...task, state: 'finished', result, branch, next: `git merge ${branch}` };
  });
  const rows = statusRows([{ title: 'list', costUsd: 2.46, tasks }], { columns: 80, rows: 23 }).map(plainText);
  assert.ok(rows.length <= 23 && rows.every((row) => row.replaceAll('宽', '..').length <= 80), rows.join('\n'));
  assert.equal(rows[1], '1 running, 100 failed, 99 verified');
  assert.match(
    rows.join('\n'),
    /200 running.*1 failed.*101 verified +\$0.0123 proved +git merge acuvo\/x{31}-2\n.*and \d+ more/s,
  );
});

test('the progress makes way for a line on either screen, and comes back', () => {
  let shown = '';
  const terminal = { isTTY: true, columns: 80, on: () => terminal, write: (text) => (shown += text) };
  const open = () => screenOn(() => terminal, { NO_COLOR: '1' });
  const { screen, stderr } = withProgressLine({ screen: open(), stderr: open() }, () => '$0.10 spent');
  screen.line('a line');
  stderr.line('a note');
  screen.status('thinking');
  const left = shown.split('\n').map((row) => row.split('\r\x1b[2K').at(-1));
  assert.deepEqual(left, ['a line', 'a note', '$0.10 spent · thinking']);
});

test("a task's session and claim are not taken for this tree's, unless they are named", GIT, async () => {
  const cwd = repository(SHOP);
  const [task] = (await withTasks(cwd, { ALPHA: [feature('job1'), 'Done.'] }, ['--branch', 'ALPHA'])).json.tasks;
  assert.equal(task.verdict, 'verified');
  assert.equal((await acuvo(['verify'], { cwd })).code, 3);
  assert.equal((await withTasks(cwd, {}, ['--continue'])).code, 3);
  const resumed = await withTasks(cwd, { ALPHA: ['Done.', 'Done.', 'Done.'] }, ['--resume', task.session]);
  assert.match(resumed.stderr, /worked in a copy/);
  git(cwd, 'merge', task.branch);
  assert.equal((await acuvo(['verify', task.id], { cwd })).code, 0);
});

test('under --auto, a refused key leaves the task to be gone on with, and spares the rest', GIT, async () => {
  const args = ['--tasks', listOf('ALPHA\nBETA\n'), '--branch', '--auto'];
  const refused = (_, res) => void res.writeHead(401).end('{"error":{"message":"Bad key"}}');
  const { json } = await withTasks(repository(SHOP), { ALPHA: [read('cart.js'), refused] }, args);
  assert.deepEqual(
    json.tasks.map(({ stoppedBecause, finished }) => [stoppedBecause, finished]),
    [['provider-error', false]],
  );
});
