/** The built file as a module: `run` and `verify` inside another program. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { getEventListeners } from 'node:events';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { promisify } from 'node:util';
import { page } from '../bench/pages/shell.js';
import { acuvo, bundlePath } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { homeWith, testServer } from './support/mcp.js';
import { call, modelServer } from './support/model-server.js';
import { git, needs } from './support/programs.js';
import { edit, node, run as runCommand, write } from './support/projects.js';

const { run, verify } = await import(bundlePath);

const freshEnv = () => ({ PATH: process.env.PATH, HOME: folder(), ACUVO_EDIT_CHECK_MS: '0' });

async function scriptedOptions(t, files, steps) {
  const server = await modelServer(steps);
  t.after(server.close);
  return { task: 'fix it', dir: folder(files), baseUrl: server.url, model: 'scripted', env: freshEnv() };
}

function repository(files) {
  const dir = folder(files);
  for (const args of ['init', 'add .', 'commit -m base']) git(dir, ...args.split(' '));
  return dir;
}

const withoutTimes = (result) => JSON.parse(JSON.stringify(result), (key, value) => (key === 'durationMs' ? 0 : value));
const withoutIds = ({ id: _id, session: _session, checkpoint: _checkpoint, ...rest }) => withoutTimes(rest);

test('run gives what --json prints, and onEvent what --events prints', async (t) => {
  const events = [];
  const options = await scriptedOptions(t, node.files, [node.fix, 'Fixed.', node.fix, 'Fixed.']);
  const result = await run({ ...options, onEvent: (event) => events.push(event) });
  const args = ['--events', '--base-url', options.baseUrl, '--model', 'scripted', 'fix it'];
  const { stdout } = await acuvo(args, { cwd: folder(node.files) });
  const lines = stdout.trimEnd().split('\n').map(JSON.parse);
  assert.equal(result.verdict, 'verified');
  assert.deepEqual(withoutIds(result), withoutIds(lines.pop().result));
  const storedTypes = (list) => list.map(({ v, type }) => `${v} ${type}`).filter((type) => type !== '1 output');
  assert.deepEqual(storedTypes(events), storedTypes(lines));
  const again = await verify({ dir: options.dir, env: options.env });
  assert.deepEqual([again.holds, again.id, again.exitCode], [true, result.id, 0]);
});

test('verify gives what verify --base --json prints', needs('git --version'), async () => {
  const dir = repository(node.files);
  const env = freshEnv();
  assert.equal((await verify({ dir, base: 'HEAD', env })).exitCode, 3);
  writeFiles(dir, { 'sum.js': node.files['sum.js'].replace('a - b', 'a * b') });
  const result = await verify({ dir, base: 'HEAD', env });
  const { json } = await acuvo(['verify', '--base', 'HEAD', '--json'], { cwd: dir });
  assert.equal(result.exitCode, 1);
  assert.deepEqual(withoutIds(result), withoutIds(json));
});

test('bad options are a result with exit code 64 that names the cause', async () => {
  const env = freshEnv();
  const cases = [
    [run(), /Give an object/],
    [run('fix it'), /Give an object/],
    [run({ env }), /Give a task/],
    [run({ task: 7 }), /task must be a string/],
    [run({ task: 'x', maxRound: 2 }), /Unknown option maxRound\. The nearest is maxRounds/],
    [run({ task: 'x', json: true }), /Unknown option json/],
    [run({ task: 'x', maxRounds: 0 }), /maxRounds must be a whole number from 1 to 10000, not "0"/],
    [run({ task: 'x', dryRun: 'no' }), /dryRun must be true or false/],
    [run({ task: 'x', dir: '' }), /dir needs a value/],
    [run({ task: 'x', onEvent: 'log' }), /onEvent must be a function/],
    [run({ task: 'x', signal: new AbortController() }), /signal must be an AbortSignal/],
    [run({ task: 'x', env, dir: join(folder(), 'absent') }), /absent is not a folder/],
    [run({ task: 'x', auto: true, plan: true }), /--auto and --plan cannot be used together/],
    [run({ task: 'x', parallel: true }), /Unknown option parallel/],
    [verify({ base: 'HEAD', refute: true }), /Unknown option refute/],
    [verify({ base: 'HEAD', id: 'x' }), /id or base, not both/],
  ];
  for (const [pending, message] of cases) {
    const { exitCode, stoppedBecause, error } = await pending;
    assert.deepEqual([exitCode, stoppedBecause], [64, 'usage'], error);
    assert.match(error, message);
  }
});

test('with no model, or with nobody to approve a plan, the result is exit code 2', async (t) => {
  assert.equal((await run({ task: 'x', dir: folder(), env: freshEnv() })).exitCode, 2);
  const planned = await run({ ...(await scriptedOptions(t, {}, ['A plan.'])), plan: true });
  assert.deepEqual([planned.exitCode, planned.rounds], [2, 0]);
  assert.match(planned.error, /--plan asks.*nobody to ask/);
});

test('a signal stops the command under way, whatever its reason, and is let go of', async (t) => {
  const files = { 'wait.js': 'console.log("up"); setInterval(() => {}, 1000);\n' };
  const options = await scriptedOptions(t, files, [runCommand('node wait.js')]);
  const controller = new AbortController();
  const onEvent = ({ type }) => type === 'output' && controller.abort(new Error('enough'));
  const stopped = await run({ ...options, onEvent, signal: controller.signal });
  assert.deepEqual([stopped.exitCode, stopped.stoppedBecause, stopped.rounds], [130, 'interrupted', 1]);
  assert.deepEqual(getEventListeners(controller.signal, 'abort'), []);
  const unstarted = await run({ ...options, signal: controller.signal });
  assert.deepEqual([unstarted.exitCode, unstarted.rounds], [130, 0]);
});

test('an onEvent that throws stops the run, which is still saved, and one that alters events alters nothing', async (t) => {
  const options = await scriptedOptions(t, {}, [write('a.txt', 'a'), 'Done.']);
  const fault = new Error('mine');
  const onEvent = ({ type }) => {
    if (type === 'change') throw fault;
  };
  await assert.rejects(run({ ...options, onEvent }), fault);
  const meddle = (event) => event.type === 'reply' && Object.assign(event.message, { content: 'forged' });
  const resumed = await run({ ...options, task: undefined, continue: true, onEvent: meddle });
  assert.deepEqual([resumed.task, resumed.note], ['fix it', 'Done.']);
});

test('a stack trace names the source file, and the line in the built file', async (t) => {
  let stack;
  const onEvent = ({ type }) => {
    if (type === 'run') stack = new Error().stack;
  };
  await run({ ...(await scriptedOptions(t, {}, ['Hi.'])), onEvent });
  const [, line] = /at openRun \(acuvo\.mjs#lib\/session-run\.ts:(\d+):\d+\)/.exec(stack) ?? assert.fail(stack);
  assert.match(readFileSync(bundlePath, 'utf8').split('\n')[line - 1], /log\.add\(/);
});

test('two runs at once share no changes, events, budget or temp folder', async (t) => {
  const files = {
    ...node.files,
    'tmp.js':
      'import fs from "fs"; import os from "os";\nfs.writeFileSync(os.tmpdir() + "/" + process.argv[2], ""); console.log(fs.readdirSync(os.tmpdir()).filter((name) => name.startsWith("mark-of-")));\n',
  };
  const start = async (name, change, budget) => {
    const events = [];
    const options = await scriptedOptions(t, files, [runCommand(`node tmp.js mark-of-${name}`), change, 'Done.']);
    const env = { ...options.env, TMPDIR: folder() };
    const result = await run({ ...options, env, task: name, budget, onEvent: (event) => events.push(event) });
    return { result, heard: JSON.stringify(events) };
  };
  const [good, bad] = await Promise.all([start('ALPHA', node.fix, 1), start('BETA', edit('sum.js', 'a - b', '0'), 2)]);
  assert.deepEqual([good.result.verdict, good.result.budget.limitUsd], ['verified', 1]);
  assert.deepEqual([bad.result.verdict, bad.result.budget.limitUsd], ['failed', 2]);
  assert.notEqual(good.result.id, bad.result.id);
  assert.ok(good.heard.includes('mark-of-ALPHA') && !good.heard.includes('BETA'));
  assert.ok(bad.heard.includes('mark-of-BETA') && !bad.heard.includes('ALPHA'));
});

const HOST = `import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';

const listeners = () => process.eventNames().map((name) => \`\${String(name)} \${process.listenerCount(name)}\`);
const before = listeners();
const { run } = await import(process.argv[2]);
const results = await Promise.all(JSON.parse(process.argv[3]).map(run));
const after = listeners();
const children = execFileSync('ps', ['-o', 'comm=', '--ppid', String(process.pid)], { encoding: 'utf8' }).split('\\n');
const temp = readdirSync(process.env.TMPDIR).filter((name) => name !== 'node-compile-cache');
writeFileSync('seen.json', JSON.stringify({ before, after, results, children: children.filter(Boolean), temp }));
process.exitCode = 7;
`;

test(
  'a host is left no output, process, folder or listener, and keeps its exit code',
  needs('chromium --version'),
  async (t) => {
    const files = {
      ...node.files,
      'index.html': page('<p>Hello</p>'),
      'serve.js': 'import http from "http"; http.createServer(() => {}).listen(0, "127.0.0.1");\n',
      '.acuvo/config.json': { readOnlyPaths: ['serve.js'] },
    };
    const steps = [
      call('see_page', { path: 'index.html' }),
      call('start_process', { command: 'node serve.js' }),
      call('open_tools', { group: 'mcp__demo' }),
      node.fix,
      'Fixed.',
    ];
    const TMPDIR = folder();
    const env = { ...freshEnv(), HOME: homeWith({ demo: testServer().entry }), TMPDIR };
    const calls = [await scriptedOptions(t, files, steps), await scriptedOptions(t, files, steps)];
    const cwd = folder({ 'host.mjs': HOST });
    const args = ['host.mjs', bundlePath, JSON.stringify(calls.map((options) => ({ ...options, env })))];
    const ended = await promisify(execFile)(process.execPath, args, { cwd, env }).catch((error) => error);
    assert.deepEqual([ended.code, ended.stdout, ended.stderr], [7, '', '']);
    const { before, after, results, children, temp } = JSON.parse(readFileSync(join(cwd, 'seen.json')));
    for (const { verdict, refusals } of results) assert.deepEqual([verdict, refusals], ['verified', []]);
    assert.deepEqual([after, children, temp], [before, ['ps'], []]);
    for (const { dir } of calls) assert.deepEqual(readdirSync(join(dir, '.acuvo/leases')), []);
  },
);

test('the command line starts when the file is the program, through any links, and never on import', async () => {
  const cwd = folder({ 'use.mjs': `import ${JSON.stringify(bundlePath)};\n` });
  symlinkSync(bundlePath, join(cwd, 'first.mjs'));
  symlinkSync('first.mjs', join(cwd, 'acuvo'));
  const output = async (program, ...args) =>
    (await promisify(execFile)(program, args, { cwd, env: { PATH: `${cwd}:${process.env.PATH}` } })).stdout;
  assert.match(await output('acuvo', '--version'), /^\d+\.\d+\.\d+\n$/);
  assert.match(await output(process.execPath, '--preserve-symlinks-main', 'first.mjs', '--version'), /^\d/);
  assert.equal(await output(process.execPath, 'use.mjs', '--version'), '');
  assert.equal(await output(process.execPath, '-e', `import(${JSON.stringify(bundlePath)})`), '');
});
