import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { fenced } from '../lib/cli-step-summary.ts';
import { commandGuard } from '../lib/term-actions.ts';
import { acuvo, bundlePath, scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git, needs, toolPath } from './support/programs.js';

const ACTIONLINT = toolPath('conda/bin/actionlint');
const SANDBOX = 'bwrap --ro-bind / / --unshare-pid true';
const JOBS = needs('git --version', SANDBOX, `test -d '${toolPath('node_modules/yaml')}'`);
const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const workflows = [
  ...Array.from(read('../docs/gate.md').matchAll(/^```yaml\n(name: .*?)^```/gms), ([, text]) => text),
  read('../examples/github-doctor.yml'),
  read('../examples/github-fix-issue.yml'),
];

const FIXED = 'exports.sum = (a, b) => a + b;\n';
const FIX = call('edit_file', { path: 'sum.js', old_string: 'a - b', new_string: 'a + b' });
const PROJECT = {
  'package.json': { scripts: { test: 'node --test' } },
  'sum.js': FIXED.replace('+', '-'),
  'sum.test.js': "require('node:test')('adds', () => require('node:assert').equal(require('./sum').sum(1, 2), 3));\n",
};
const obeyed = (log) => log.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line.replaceAll('\u200b', '')));

function runner() {
  const temp = folder({ summary: '' });
  const env = { CI: 'true', GITHUB_ACTIONS: 'true', RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: join(temp, 'summary') };
  return { temp, env, summary: () => readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8') };
}

function commit(root, files) {
  writeFiles(root, files);
  git(root, 'add', '-A');
  git(root, 'commit', '--allow-empty', '-m', 'Change');
}

function repository(files) {
  const root = folder();
  git(root, 'init');
  commit(root, { ...PROJECT, '.github/acuvo.mjs': readFileSync(bundlePath), ...files });
  return root;
}

/** A job's checkout at the depth that it asks for, and its last script as the runner starts it. */
function job(name, origin) {
  const { parse } = createRequire(toolPath('package.json'))('yaml');
  const { steps } = workflows.map((text) => parse(text).jobs[name]).find(Boolean);
  const cwd = folder();
  git(cwd, 'clone', `--depth=${steps[0].with?.['fetch-depth'] ?? 1}`, `file://${origin}`, '.');
  git(cwd, 'checkout', '--detach');
  const script = steps.findLast((step) => step.run).run;
  const run = (settings) =>
    new Promise((resolve) => {
      const env = { PATH: process.env.PATH, HOME: folder(), ...settings };
      execFile('bash', ['-e', '-c', script], { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, log: stdout + stderr }),
      );
    });
  return { cwd, run };
}

test('our own workflow passes actionlint, and its portable tests exist', needs(`'${ACTIONLINT}' --version`), () => {
  const input = read('../.github/workflows/test.yml');
  const { status, stdout } = spawnSync(ACTIONLINT, ['-'], { input, encoding: 'utf8', cwd: folder() });
  assert.equal(status, 0, stdout);
  for (const name of read('portable.txt').trim().split('\n')) assert.doesNotMatch(read(name), /\bneeds\(/, name);
});

test("the manual's workflows pass actionlint", needs(`'${ACTIONLINT}' --version`), () => {
  const lint = (input) => spawnSync(ACTIONLINT, ['-'], { input, encoding: 'utf8', cwd: folder() });
  assert.equal(workflows.length, 3);
  for (const text of workflows) {
    const { status, stdout } = lint(text);
    assert.deepEqual([status, stdout], [0, '']);
    assert.doesNotMatch(text, /run: .*\$\{\{|^ {10}(?![\w-]+: ).*\$\{\{/m);
  }
  assert.equal(lint(workflows[0].replace('runs-on', 'run-on')).status, 1);
});

test('the doctor job passes with a working server and fails with a refused key', JOBS, async () => {
  const { run } = job('doctor', repository());
  for (const [models, code] of [
    [{ data: [{ id: 'scripted' }] }, 0],
    [(_, res) => res.writeHead(401).end('{}'), 1],
  ]) {
    const server = await modelServer([], { '/v1/models': models });
    const { env, summary } = runner();
    const result = await run({ ...env, ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'scripted' });
    server.close();
    assert.deepEqual([result.code, summary()], [code, ''], result.log);
  }
});

test('the issue jobs turn a verified fix into a pushed branch and a pull request', JOBS, async () => {
  const origin = repository();
  const issue = { title: 'Sum $(touch owned) ##[error]x', body: 'It subtracts.', comments: 0 };
  const server = await modelServer([FIX, 'Done.'], { '/repos/acme/shop/issues/7': issue });
  const { env, temp, summary } = runner();
  const shared = { ...env, ISSUE: '7', GITHUB_RUN_ID: '99', GITHUB_SHA: git(origin, 'rev-parse', 'HEAD').trim() };
  const fix = job('fix', origin);
  git(fix.cwd, 'remote', 'set-url', 'origin', 'https://github.test/acme/shop');
  const api = { GITHUB_API_URL: server.origin, GITHUB_TOKEN: 'test-token' };
  const fixed = await fix.run({ ...shared, ...api, ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'scripted' });
  server.close();
  assert.deepEqual([fixed.code, obeyed(fixed.log)], [0, []], fixed.log);
  assert.match(summary(), /verified/);

  writeFiles(temp, { gh: '#!/bin/sh\necho "gh $*"\n' });
  chmodSync(join(temp, 'gh'), 0o755);
  const published = await job('publish', origin).run({ ...shared, PATH: `${temp}:${process.env.PATH}` });
  assert.match(published.log, /gh pr create --draft --head fix\/7-99 --title Fix #7/);
  assert.equal(git(origin, 'show', 'fix/7-99:sum.js'), FIXED);
});

test("a run's verdict and a later verify reach the summary, with the task as text and no secret", async () => {
  const { env, summary } = runner();
  const task = 'fix ``` <img src=x> with hunter2-hunter2';
  const { cwd } = await scripted(PROJECT, [FIX, 'Done.'], { task, env: { ...env, MY_TOKEN: 'hunter2-hunter2' } });
  assert.match(
    summary(),
    /^\n### Acuvo Code: verified \(exit 0\)\n\n````text\nfix ``` <img src=x> with \[redacted\]\n/,
  );
  assert.match(summary(), /✔ VERIFIED {2}npm test: 1 passed.*\n````\n$/s);
  writeFiles(cwd, PROJECT);
  await acuvo(['verify'], { cwd, env });
  assert.match(summary(), /VERIFIED.*### Acuvo Code: failed \(exit 1\)\n\n```text\n✘ `npm test`/s);
  const lost = await acuvo(['verify'], { cwd, env: { ...env, GITHUB_STEP_SUMMARY: join(cwd, 'no/such') } });
  assert.match(lost.stderr, /The step summary was not written: ENOENT/);
});

test('each task of a batch is in the summary', async () => {
  const { env, summary } = runner();
  await scripted({}, ['Done.'], { args: ['--parallel', 'first task'], task: 'second task', env });
  assert.match(summary(), /first task\n.*UNCHECKED.*second task\n.*UNCHECKED/s);
});

test('workspace code cannot write the summary, even one inside the workspace', needs(SANDBOX), async () => {
  const forge = `console.log('given', process.env.GITHUB_STEP_SUMMARY);
    try { require('node:fs').appendFileSync(FILE, 'forged'); } catch { console.log('refused'); }`;
  const cwd = folder({ summary: '' });
  for (const file of [runner().env.GITHUB_STEP_SUMMARY, join(cwd, 'summary')]) {
    writeFiles(cwd, { 'forge.js': forge.replace('FILE', JSON.stringify(file)) });
    const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: file };
    const steps = [call('run_command', { command: 'node forge.js' }), 'Done.'];
    const { results } = await scripted({}, steps, { cwd, env, args: ['--sandbox', 'on'] });
    assert.match(results[0], /given undefined\nrefused/);
    assert.match(readFileSync(file, 'utf8'), /^\n### Acuvo Code/);
  }
});

test("a model's text and a command's output never become workflow commands", async () => {
  const text = '::error::a\n  ::add-mask::b\nsee ##[error]c\n\u200b:\u200b:warning::d\nstd::vector';
  const files = { 'say.js': `console.log(${JSON.stringify(text)}); process.exit(1);` };
  const steps = [{ text, ...call('run_command', { command: 'node say.js' }) }, text];
  for (const args of [[], ['--events']]) {
    const run = await scripted(files, steps, { args, env: runner().env });
    assert.deepEqual(obeyed(`${run.stdout}\n${run.stderr}`), []);
    assert.match(run.stderr, /:\\:add-mask::b\n.*##\\\[error\]c\n.*\n.*std::vector/);
    if (run.json) assert.equal(run.json.note, text);
  }
  assert.notDeepEqual(obeyed((await scripted(files, steps)).stderr), []);
});

test('no way of splitting text between writes and streams makes a command, and no text closes its fence', () => {
  const text = fc.string({ unit: fc.constantFrom(...':#[ \n\u200ba`', '```', '`'.repeat(19)) });
  const holds = (writes) => {
    const guards = [commandGuard(), commandGuard()];
    const shown = [[0, '\n'], ...writes].map(([stream, piece]) => [stream, guards[stream](piece)]);
    for (const streams of [[0], [1], [0, 1]])
      assert.deepEqual(obeyed(shown.map(([stream, piece]) => (streams.includes(stream) ? piece : '')).join('')), []);
    const lines = fenced(writes.map(([, piece]) => piece).join('')).split('\n');
    assert.ok(lines.slice(1, -1).every((line) => !line.includes(lines.at(-1))));
  };
  fc.assert(fc.property(fc.array(fc.tuple(fc.nat(1), text)), holds), { seed: 9, numRuns: 2000 });
});
