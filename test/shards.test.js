import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { readShard, readTasks } from '../lib/config-tasks.ts';
import { projectRoot } from '../scripts/bundle.js';
import { acuvo, bundlePath, start, treeOf, until } from './support/acuvo.js';
import { costs, gate, modelByTask, withTasks } from './support/fleet.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git, needs, toolPath } from './support/programs.js';
import { edit, node, run, write } from './support/projects.js';

const example = (name) => readFileSync(join(projectRoot, 'examples', name), 'utf8');
const resultIn = (results, name) => JSON.parse(readFileSync(join(results, `${name}.json`), 'utf8'));
const GIT = needs('git --version');

function repository(files) {
  const root = folder(files);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(root, ...args);
  return root;
}

function cloneOf(origin) {
  const root = folder();
  git(root, 'clone', origin, '.');
  return root;
}

const shell = (line, cwd, env) =>
  new Promise((resolve) => {
    const options = { cwd, env: { PATH: process.env.PATH, HOME: folder(), CI: 'true', ...env } };
    execFile('sh', ['-c', line], options, (error, out, err) => resolve({ code: error?.code ?? 0, said: out + err }));
  });

test("a second list keeps the first one's patches, and says where", GIT, async () => {
  const cwd = repository({ 'one.txt': 'ALPHA', 'two.txt': 'BETA' });
  const server = await modelByTask({ ALPHA: [write('a.md', 'paid for'), 'Done.'], BETA: ['Done.'] });
  const env = { ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'm' };
  await acuvo(['--tasks', 'one.txt'], { cwd, env });
  const { stdout } = await acuvo(['--tasks', 'two.txt'], { cwd, env });
  server.close();
  const kept = /earlier result 1 is now in (.+)/.exec(stdout)[1];
  assert.match(readFileSync(join(kept, '0001.patch'), 'utf8'), /paid for/);
  assert.equal(resultIn(kept, '0001').task, 'ALPHA');
});

test('a list reads the same as people save it, and a bad one is named', () => {
  const read = (name, content) => readTasks(join(folder({ [name]: content }), name));
  for (const [name, content] of [
    ['plain.txt', 'one\n#2 is open'],
    ['windows.txt', '\ufeffone \r\n\r\n#2 is open\r\n\r\n'],
    ['list.md', '# Tasks\n- [ ] one\n- [x] done\n---\n2. #2 is open\n'],
    ['loose.txt', '[\n  "one", // first\n  "#2 is open",\n]'],
    ['list.json', '\ufeff["one", "#2 is open"]\r\n'],
  ])
    assert.deepEqual(read(name, content).value, ['one', '#2 is open'], name);
  for (const [name, content, said] of [
    ['empty.txt', '# none\n', /holds no task/],
    ['torn.json', '["one", ', /JSON list of strings/],
    ['objects.txt', '[{"task": "one"}]', /JSON list of strings/],
    ['wide.txt', Buffer.from('\ufeffone', 'utf16le'), /UTF-8/],
  ])
    assert.match(read(name, content).message, said);
});

test('an index counts from 1, and that of an Indexed Job from 0', () => {
  const index = (typed, JOB_COMPLETION_INDEX) => readShard(typed, { JOB_COMPLETION_INDEX }).value?.index;
  assert.deepEqual([index('2/3'), index('3', '0'), index('3', '2'), index('1/3', '2')], [2, 1, 3, 1]);
  for (const bad of [['0/3'], ['4/3'], ['1/0'], ['x'], ['3'], ['3', '3']]) assert.equal(index(...bad), undefined);
});

test('--tasks needs a readable list and a commit', async () => {
  const cwd = folder({ 'tasks.txt': 'one' });
  assert.equal((await acuvo(['--tasks', 'none.txt'], { cwd })).code, 64);
  assert.equal((await acuvo(['--shard', '1/2', 'a task'], { cwd })).code, 64);
  const { code, stderr } = await withTasks(cwd, {}, ['--tasks', 'tasks.txt']);
  assert.deepEqual([code, /needs a git repository/.test(stderr)], [2, true]);
});

test('each task starts from HEAD and leaves a patch that gives its exact files', GIT, async () => {
  const generate = `const fs = require('fs');
fs.writeFileSync('ü b.bin', Buffer.from([0, 255, 10]), { mode: 0o755 });
fs.writeFileSync('latin.txt', Buffer.from([233, 13, 10]));
fs.writeFileSync('dirty.txt', fs.readFileSync('a.txt') + fs.existsSync('loose.txt'));
fs.rmSync('gone.txt');`;
  const files = { 'a.txt': 'base ', 'gone.txt': 'x', '.gitignore': '*.tmp\n', 'gen.cjs': generate };
  const origin = repository(Object.fromEntries(Object.entries(files).map(([path, text]) => [`pkg/${path}`, text])));
  const cwd = join(cloneOf(origin), 'pkg');
  writeFiles(cwd, { 'a.txt': 'base uncommitted', 'loose.txt': 'x', 'tasks.txt': 'ALPHA\nBETA\nGAMMA' });
  const before = treeOf(cwd);
  const scripts = {
    ALPHA: [edit('a.txt', 'base', 'alpha'), write('x.tmp', 'x'), costs(0.001)],
    BETA: [run('node gen.cjs'), 'Done.'],
    GAMMA: ['Nothing to do.'],
  };
  const { code, stderr } = await withTasks(cwd, scripts, ['--tasks', 'tasks.txt']);
  assert.equal(code, 0, stderr);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
  const results = join(cwd, '.acuvo/results');
  assert.deepEqual(readdirSync(results), ['0001.json', '0001.patch', '0002.json', '0002.patch', '0003.json']);
  assert.deepEqual([resultIn(results, '0001').leftOut, resultIn(results, '0003').patch], [['x.tmp'], null]);
  for (const name of ['0001', '0002']) git(origin, 'apply', join(results, `${name}.patch`));
  const tree = treeOf(join(origin, 'pkg'));
  assert.deepEqual(
    ['a.txt', 'dirty.txt', 'latin.txt', 'gone.txt'].map((path) => tree[path]?.slice(4)),
    ['alpha ', 'base false', '\xe9\r\n', undefined],
  );
  assert.match(tree['ü b.bin'], /^7\d\d \0\xff\n$/);
  assert.equal((await acuvo(['spend', '--json'], { cwd })).json.total.usd, 0.001);
});

test('a retried shard skips what is finished, unless the task or the commit has changed', GIT, async () => {
  const cwd = repository({ 'tasks.txt': 'ALPHA\nBETA\nGAMMA\n' });
  const [pause, args] = [gate(), ['--tasks', 'tasks.txt']];
  const server = await modelByTask({ ALPHA: ['Done.'], BETA: [pause.step] });
  const killed = start(['--base-url', server.url, '--model', 'scripted', ...args], { cwd, env: { TMPDIR: folder() } });
  await until(() => pause.reached);
  killed.child.kill('SIGKILL');
  await killed.done;
  server.close();
  const retry = async (scripts = {}) => {
    const all = { ALPHA: ['Done.'], BETA: [call('report_blocked', { reason: 'no' })], GAMMA: ['Done.'], ...scripts };
    const { code, json, requests } = await withTasks(cwd, all, args);
    return [code, json.tasks.filter(({ skipped }) => !skipped).map(({ number }) => number), requests.length];
  };
  const refused = await modelServer([(_, res) => void res.writeHead(401).end('{}')]);
  await acuvo(['--base-url', refused.url, '--model', 'scripted', ...args], { cwd });
  refused.close();
  assert.deepEqual([refused.requests.length, resultIn(join(cwd, '.acuvo/results'), '0002').finished], [1, false]);
  assert.deepEqual(await retry(), [1, [2, 3], 2]);
  assert.deepEqual(await retry(), [1, [], 0]);
  writeFiles(cwd, { 'tasks.txt': 'ALPHA\nGAMMA again\nGAMMA\n' });
  assert.deepEqual(await retry(), [0, [2], 1]);
  git(cwd, 'commit', '-am', 'next');
  assert.deepEqual(await retry(), [0, [1, 2, 3], 3]);
});

const actionlint = toolPath('conda/bin/actionlint');

test('the example workflow passes actionlint', needs(`"${actionlint}" -version`), () => {
  const lint = (input) => spawnSync(actionlint, ['-'], { input, cwd: folder(), encoding: 'utf8' });
  const { status, stdout } = lint(example('github-shards.yml'));
  assert.equal(status, 0, stdout);
  assert.equal(lint(example('github-shards.yml').replace('needs: shard', 'needs: none')).status, 1);
});

test("the examples' shards run on separate clones, and their script gathers them", needs('jq --version'), async () => {
  const origin = repository({
    ...node.files,
    'sum.js': node.files['sum.js'].replace('a - b', 'a + b'),
    'tasks.txt': 'ALPHA\nBETA\nGAMMA\nDELTA\n',
    'tools/acuvo.mjs': readFileSync(bundlePath),
    'tools/collect.sh': example('collect.sh'),
  });
  const feature = (name, value) => [
    write(`${name}.js`, `export const value = ${value};\n`),
    write(
      `${name}.test.js`,
      `import assert from 'node:assert';\nimport test from 'node:test';\nimport { value } from './${name}.js';\n\ntest('${name}', () => assert.equal(value, 1));\n`,
    ),
    'Done.',
  ];
  const scripts = { ALPHA: feature('a', 1), BETA: feature('b', 1), GAMMA: feature('c', 2), DELTA: feature('d', 1) };
  const server = await modelByTask(scripts);
  const RUNNER_TEMP = folder();
  const [results, env] = [join(RUNNER_TEMP, 'results'), { RUNNER_TEMP, ACUVO_BASE_URL: server.url, ACUVO_MODEL: 'm' }];
  const [matrix, gather] = example('github-shards.yml').match(/(?<=run: ).*tools\/.*/g);
  const pod = JSON.parse(/command: (.*)/.exec(example('kubernetes-shards.yml'))[1]).join(' ');
  const shards = await Promise.all([
    shell(matrix, cloneOf(origin), { ...env, SHARD: '1' }),
    shell(pod.replace('/results', results), cloneOf(origin), { ...env, JOB_COMPLETION_INDEX: '1' }),
    shell(matrix, cloneOf(origin), { ...env, SHARD: '3' }),
  ]);
  server.close();
  assert.deepEqual(
    shards.map(({ code, said }) => [code, said.match(/^\[\d\] (?:VERIFIED|FAILED) +[A-Z]+$/gm).map((line) => line[1])]),
    [
      [0, ['1', '4']],
      [0, ['2']],
      [1, ['3']],
    ],
  );
  const last = cloneOf(origin);
  const gathered = await shell(gather, last, { RUNNER_TEMP });
  assert.deepEqual([gathered.code, /VERIFIED/.test(gathered.said)], [0, true], gathered.said);
  assert.deepEqual(
    [...'abcd'].map((name) => existsSync(join(last, `${name}.js`))),
    [true, true, false, true],
  );
  assert.match(readFileSync(join(results, 'all.diff'), 'utf8'), /d\.test\.js/);

  rmSync(join(results, '0003.json'));
  writeFiles(results, { '0002.patch': readFileSync(join(results, '0001.patch')) });
  const short = await shell(gather, cloneOf(origin), { RUNNER_TEMP });
  assert.equal(short.code, 1);
  assert.match(short.said, /Not every task has a finished result.*0002\.patch conflicts/s);
});
