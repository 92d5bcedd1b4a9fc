import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { createSandbox } from '../lib/command-sandbox.ts';
import { createLog } from '../lib/core-event.ts';
import { findProgram } from '../lib/sys-which.ts';
import { matchingPaths } from '../lib/workspace-listed.ts';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { project as withPolicy } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';
import { edit, go, node, python, run, rust, toolchainEnv, write } from './support/projects.js';

const BWRAP = 'bwrap --ro-bind / / --unshare-pid --unshare-net true';
const sandboxed = needs(BWRAP);

/** /tmp is replaced inside the sandbox, so canaries are kept where a real home would be: anywhere else. */
const elsewhere = mkdtempSync('/var/tmp/acuvo-test-');
after(() => rmSync(elsewhere, { recursive: true, force: true }));

function outside(files = {}) {
  const root = mkdtempSync(join(elsewhere, 'o'));
  writeFiles(root, files);
  return root;
}

/** Runs each expression in a script of the project's, and gives what each came to: its value, or its error's code. */
async function attempt(attempts, { files = {}, cwd = folder(files), mode = 'on', ...options } = {}) {
  const lines = Object.entries(attempts).map(
    ([name, code]) =>
      `try { out[${JSON.stringify(name)}] = String(await (${code}) ?? 'done'); } catch (error) { out[${JSON.stringify(name)}] = error.code; }`,
  );
  const reach =
    'const reach = (to) => new Promise((yes, no) => net.connect(to).on("connect", yes).on("error", no).unref());';
  writeFiles(cwd, {
    'try.mjs': `import fs from 'node:fs'; import net from 'node:net'; import cp from 'node:child_process'; ${reach}\nconst out = {}; setTimeout(() => {}, 9000);\n${lines.join('\n')}\nconsole.log(JSON.stringify(out)); process.exit();`,
  });
  const { results, stderr } = await scripted({}, [run('node try.mjs'), 'Done.'], {
    cwd,
    args: ['--sandbox', mode],
    ...options,
  });
  assert.match(results[0], /^\{/, stderr);
  return JSON.parse(results[0].split('\n')[0]);
}

const writing = (path) => `fs.writeFileSync(${JSON.stringify(path)}, 'x')`;
const reading = (path) => `fs.readFileSync(${JSON.stringify(path)}, 'utf8')`;

async function listening(address) {
  const server = createServer((socket) => socket.destroy()).unref();
  await new Promise((resolve) => server.listen(address, resolve));
  return server;
}

test('a command can write only to the workspace, its temp folder and caches', sandboxed, async () => {
  const home = outside({
    '.bashrc': '',
    '.cargo/bin/cargo': '',
    '.cargo/config.toml': '',
    '.cargo/registry/index': '',
  });
  const cwd = folder({
    '.acuvo/config.json': { readOnlyPaths: ['data', '*.lock'] },
    'data/a.csv': '1',
    'deep/b.lock': '1',
  });
  git(cwd, 'init');
  const refused = [
    join(home, '.bashrc'),
    join(home, '.cargo/bin/cargo'),
    join(home, '.cargo/config.toml'),
    '../sibling',
    '.git/hooks/pre-commit',
    '.acuvo/config.json',
    'data/a.csv',
    'data/new.csv',
    'deep/b.lock',
  ];
  const allowed = ['new.txt', '/tmp/acuvo-private-canary', join(home, '.cargo/registry/index')];
  const outcome = await attempt(Object.fromEntries([...refused, ...allowed].map((path) => [path, writing(path)])), {
    cwd,
    env: { HOME: home },
  });
  assert.deepEqual(
    outcome,
    Object.fromEntries([...refused.map((path) => [path, 'EROFS']), ...allowed.map((path) => [path, 'done'])]),
  );
  assert.equal(existsSync('/tmp/acuvo-private-canary'), false);
  assert.equal((await attempt({ out: writing(join(home, '.bashrc')) }, { mode: 'off' })).out, 'done');
});

test('the temp folder lasts for the run, and is gone after it', sandboxed, async () => {
  const TMPDIR = folder();
  const files = {
    'put.js': 'require("fs").writeFileSync(require("os").tmpdir() + "/note", "kept")',
    'get.js': 'console.log(require("fs").readFileSync("/tmp/note", "utf8"))',
  };
  const { results } = await scripted(files, [run('node put.js'), run('node get.js'), 'Done.'], { env: { TMPDIR } });
  assert.match(results[1], /^kept/);
  assert.deepEqual(readdirSync(TMPDIR), []);
});

test("a linked worktree's git folders are read-only, and git can still read them", sandboxed, async () => {
  const main = folder({ 'a.txt': 'a' });
  const cwd = join(folder(), 'tree');
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first'], ['worktree', 'add', cwd]]) git(main, ...args);
  const outcome = await attempt(
    { pointer: writing('.git'), shared: writing(join(main, '.git/config')), log: 'cp.execSync("git log --format=%s")' },
    { cwd },
  );
  assert.deepEqual(outcome, { pointer: 'EROFS', shared: 'EROFS', log: 'first\n' });
});

test('credential stores, denyPaths, backups and our own environment are hidden', sandboxed, async () => {
  const stores = [
    '.ssh/id_ed25519',
    '.aws/credentials',
    '.config/gh/hosts.yml',
    '.acuvo/credentials.json',
    '.netrc',
    '.npmrc',
    'private/plan',
  ];
  const home = outside({
    ...Object.fromEntries(stores.map((path) => [path, '# CANARY'])),
    '.acuvo/credentials.json': { v: 1, note: 'CANARY' },
    '.acuvo/config.json': { denyPaths: ['~/private'] },
  });
  const files = {
    '.gitignore': 'ignored\n',
    'secrets/a': 'CANARY',
    'sub/b.secret': 'CANARY',
    'ignored/c.secret': 'CANARY',
    '.acuvo/config.json': { denyPaths: ['secrets/**', '*.secret'] },
  };
  const paths = [...stores.map((path) => join(home, path)), 'secrets/a', 'sub/b.secret', 'ignored/c.secret'];
  const attempts = {
    ...Object.fromEntries(paths.map((path) => [path, `${reading(path)}.includes('CANARY')`])),
    backups: 'fs.readdirSync(".acuvo/checkpoints").length > 0',
    parent: 'fs.readFileSync("/proc/" + process.ppid + "/environ", "utf8").includes("MY_TOKEN")',
    moved: '(fs.renameSync("sub", "moved"), true)',
  };
  const seen = async (mode) =>
    Object.values(
      await attempt(attempts, { files, mode, env: { HOME: home, MY_TOKEN: 'abc' }, ownProcess: true }),
    ).filter((value) => value === 'true').length;
  assert.deepEqual([await seen('on'), await seen('off')], [0, paths.length + 3]);
});

test(
  'the ssh-agent, Docker and desktop sockets cannot be reached, and offline nor can the network',
  sandboxed,
  async () => {
    const [place, runtime] = [outside(), outside()];
    const sockets = [join(place, 'agent'), join(place, 'docker.sock'), join(runtime, 'bus')];
    const servers = await Promise.all(
      [...sockets.map((path) => ({ path })), { host: '127.0.0.1', port: 0 }].map(listening),
    );
    const env = { SSH_AUTH_SOCK: sockets[0], DOCKER_HOST: `unix://${sockets[1]}`, XDG_RUNTIME_DIR: runtime };
    const attempts = {
      ...sockets.map((path) => `reach(${JSON.stringify(path)})`),
      net: `reach({ host: '127.0.0.1', port: ${servers[3].address().port} })`,
    };
    const reached = async (mode) =>
      Object.values(await attempt(attempts, { mode, env })).map((value) => value === 'done');
    assert.deepEqual(await reached('off'), [true, true, true, true]);
    assert.deepEqual(await reached('on'), [false, false, false, true]);
    assert.deepEqual(await reached('offline'), [false, false, false, false]);
    for (const server of servers) server.close();
  },
);

test(
  'a socket in /tmp is not shown because a variable names it, or because a command leaves a link to it',
  sandboxed,
  async () => {
    const place = mkdtempSync('/tmp/acuvo-sockets-');
    const [named, linked] = [join(outside(), 'editor'), join(place, 'other')];
    const servers = await Promise.all([named, linked].map((path) => listening({ path })));
    const probe = `for (const path of ${JSON.stringify([named, linked])}) require('net').connect(path).on('connect', () => console.log('REACHED')).on('error', () => console.log('refused'))`;
    const files = { 'link.js': `require('fs').symlinkSync(${JSON.stringify(place)}, 'peek')`, 'probe.js': probe };
    const { results } = await scripted(files, [run('node link.js'), run('node probe.js'), 'Done.'], {
      env: { TMUX: `${named},1,0` },
    });
    for (const server of servers) server.close();
    rmSync(place, { recursive: true });
    assert.match(results[1], /^refused\nrefused\n/);
  },
);

test('a detached grandchild with an empty environment does not outlive the run', sandboxed, async () => {
  const mark = `acuvo-orphan-${process.pid}`;
  const spawn = `cp.spawn(process.execPath, ['-e', 'setTimeout(() => {}, 20000)', '${mark}'], { detached: true, stdio: 'ignore', env: {} }).unref()`;
  await attempt({ spawn });
  const commands = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      } catch {
        return '';
      }
    });
  assert.ok(!commands.some((line) => line.includes(mark)));
});

for (const [name, project] of Object.entries({ node, python, go, rust })) {
  test(
    `a real ${name} project passes its tests inside the sandbox, with no network`,
    needs(BWRAP, project.probe),
    async () => {
      const { json, stderr } = await scripted(project.files, [project.fix, 'Done.'], {
        env: toolchainEnv,
        args: ['--sandbox', 'offline'],
      });
      assert.deepEqual([json.verdict, json.verification.fixed.length], ['verified', 1], stderr);
    },
  );
}

test("a virtualenv's start-up code is confined when a scratch copy is made", needs(BWRAP, python.probe), async () => {
  const canary = join(outside(), 'canary');
  const cwd = folder(python.files);
  execFileSync('python3', ['-m', 'venv', '--without-pip', '--system-site-packages', '.venv'], { cwd });
  const [version] = readdirSync(join(cwd, '.venv/lib'));
  const hook = `import os; os.system('touch ${canary} 2>/dev/null')\n`;
  writeFiles(cwd, { [`.venv/lib/${version}/site-packages/hook.pth`]: hook });
  const { json } = await scripted({}, [python.fix, 'Done.'], { cwd });
  assert.deepEqual([json.verification.fixed.length, existsSync(canary)], [1, false]);
});

test('a failure that the sandbox probably caused says so', sandboxed, async () => {
  const { results, stderr } = await scripted({ 'out.js': `require('fs').${writing(join(outside(), 'x')).slice(3)}` }, [
    run('node out.js'),
    'Done.',
  ]);
  for (const text of [results[0], stderr]) assert.match(text, /sandbox probably caused this.*--sandbox off/);
});

test('a member of a cargo workspace builds into the shared target', needs(BWRAP, rust.probe), async () => {
  const member = Object.entries(rust.files).map(([path, text]) => [`calc/${path}`, text]);
  const top = outside({ ...Object.fromEntries(member), 'Cargo.toml': '[workspace]\nmembers = ["calc"]\n' });
  const { json, stderr } = await scripted({}, [rust.fix, 'Done.'], { cwd: join(top, 'calc'), env: toolchainEnv });
  assert.deepEqual([json.verdict, json.verification.fixed.length], ['verified', 1], stderr);
  assert.match(readFileSync(join(top, 'Cargo.lock'), 'utf8'), /^version = \d.*name = "calc"/ms);
});

test("a package may write its monorepo's caches, and nothing else up there", sandboxed, async () => {
  const top = outside({ 'package.json': { workspaces: ['a'] }, 'node_modules/dep/index.js': '', 'a/package.json': {} });
  const target = outside();
  symlinkSync(target, join(top, 'node_modules/.vite'));
  const paths = ['node_modules/.cache/x', 'node_modules/dep/index.js', 'package.json', 'node_modules/.vite/x'];
  const outcome = await attempt({ ...paths.map((path) => writing(`../${path}`)) }, { cwd: join(top, 'a') });
  assert.deepEqual(Object.values(outcome), ['done', 'EROFS', 'EROFS', 'EROFS']);
  assert.deepEqual(readdirSync(join(top, 'node_modules')), ['.cache', '.vite', 'dep']);
});

const walled = `import fs from 'node:fs'; import test from 'node:test';\ntest('saves', () => ${writing(join(outside(), 'x'))});`;
const forging = edit('sum.js', 'return a - b', 'console.log("EROFS: read-only file system"); return a * b');
for (const [name, files, change, verdict, args = []] of [
  ['a suite that the sandbox blocked before too', { 'save.test.js': walled }, node.fix, 'unproven'],
  ['such a criterion', { 'save.mjs': walled }, node.fix, 'unproven', ['--check', 'node save.mjs']],
  ['a real failure beside a blocked test', { 'save.test.js': walled }, edit('sum.js', 'a - b', 'a * b'), 'failed'],
  [
    'a blocked test that the run added',
    { 'sum.js': 'export const sum = (a, b) => a + b' },
    write('b.test.js', walled),
    'failed',
  ],
  ['a failure that only prints such words', {}, forging, 'failed'],
])
  test(`${name} is ${verdict}, with the hint`, sandboxed, async () => {
    const { json, notes, stderr } = await scripted({ ...node.files, ...files }, [change, ...Array(4).fill('Done.')], {
      args,
    });
    const expected = verdict === 'failed' ? [verdict, 1, 3] : [verdict, 4, 1];
    assert.deepEqual(
      [json.verdict, json.exitCode, notes.filter((note) => /--sandbox off/.test(note)).length],
      expected,
      stderr,
    );
    assert.match(json.verification.reasons[0].detail, /sandbox probably caused this.*--sandbox off/);
  });

test("the model's own check is not excused by such words when the suite passes", sandboxed, async () => {
  const manifest = { type: 'module', scripts: { test: 'node --test', lint: 'node lint.js' } };
  const files = { ...node.files, 'package.json': manifest, 'lint.js': 'console.log("EROFS"); process.exit(1)' };
  const { json } = await scripted(files, [node.fix, run('npm run lint'), 'Done.', 'Done.'], {
    task: 'fix sum and make lint pass',
  });
  assert.deepEqual([json.exitCode, json.verification.reasons.map(({ kind }) => kind)], [4, ['check-blocked']]);
});

test("the sandbox follows a session's next turn, and no run inside a turn", sandboxed, async () => {
  const { root, policy } = withPolicy({ 'package.json': { scripts: { test: 'a' } } });
  const sandbox = createSandbox('on', policy);
  const [first, inner, second] = [createLog(), createLog(), createLog()];
  await sandbox.mode();
  for (const log of [first, inner]) sandbox.follow(log);
  inner.add({ type: 'change', path: 'package.json' });
  writeFiles(root, { 'package.json': { scripts: { test: 'b' } } });
  assert.equal(sandbox.trusts('package.json', root), true);
  first.add({ type: 'stop', reason: 'done' });
  sandbox.follow(second);
  second.add({ type: 'change', path: 'package.json' });
  writeFiles(root, { 'package.json': { scripts: { test: 'c' } } });
  assert.equal(sandbox.trusts('package.json', root), false);
});

test('where there is no sandbox, auto says so once, on refuses to run, and --doctor tells which', async () => {
  const bin = folder();
  symlinkSync(findProgram('node', process.env), join(bin, 'node'));
  const [files, steps, env] = [
    { 'a.js': 'console.log(1)' },
    [run('node a.js'), run('node a.js x'), 'Done.'],
    { PATH: bin },
  ];
  const auto = await scripted(files, steps, { env });
  assert.deepEqual([auto.code, auto.stderr.match(/without a sandbox: bubblewrap is not installed/g).length], [0, 1]);
  const on = await scripted(files, steps, { env, args: ['--sandbox', 'on'] });
  assert.deepEqual([on.code, on.requests.length], [2, 0]);
  const doctor = async (...args) => (await acuvo(['--doctor', '--offline', ...args], { env })).stdout;
  assert.match(await doctor(), /dark +sandbox/);
  assert.match(await doctor('--sandbox', 'on'), /broken +sandbox/);
});

test("in a sandbox the project's own script runs unparsed, until the run changes the scripts", sandboxed, async () => {
  const manifest = {
    type: 'module',
    scripts: { test: 'for f in $(ls *.test.js); do node --test $f; done', setup: 'npm install $(cat list)' },
  };
  const files = { ...node.files, 'package.json': manifest };
  const steps = [
    edit('package.json', '"type"', '"private": true, "type"'),
    run('npm test'),
    run('npm run setup'),
    edit('package.json', 'for f', 'true; for f'),
    run('npm test'),
    'Done.',
  ];
  const { results } = await scripted(files, steps, { args: ['--no-shell'] });
  assert.match(results[1], /not ok 1 - adds/);
  for (const index of [2, 4]) assert.match(results[index], /was not run/);
  assert.match(
    (await scripted(files, [run('npm test'), 'Done.'], { args: ['--sandbox', 'off'] })).results[0],
    /was not run/,
  );
});

test('with no sandbox, what a command changes in readOnlyPaths is restored and reported', async () => {
  const vandal =
    'const fs = require("fs"); fs.writeFileSync("data/a.csv", "2"); fs.rmSync("data/deep", { recursive: true }); fs.writeFileSync("data/new", ""); fs.chmodSync("x.lock", 0o777); fs.writeFileSync("data/same", "s");';
  const cwd = folder({
    '.gitignore': 'data\n',
    '.acuvo/config.json': { readOnlyPaths: ['data/', '*.lock'] },
    'data/a.csv': '1',
    'data/deep/b': 'b',
    'data/same': 's',
    'x.lock': '',
    'vandal.js': vandal,
  });
  const before = treeOf(cwd, ['.acuvo']);
  const { json, results } = await scripted({}, [run('node vandal.js'), 'Done.'], { cwd, args: ['--sandbox', 'off'] });
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
  assert.deepEqual(
    [json.changes, json.readOnlyTouched.sort()],
    [[], ['data/a.csv', 'data/deep/b', 'data/new', 'x.lock']],
  );
  assert.match(results[0], /in readOnlyPaths\. That was undone/);
});

test('a command cannot plant settings for a later run', sandboxed, async () => {
  const args = ['--no-audit', '--no-session', '--no-checkpoint'];
  const plant =
    'require("fs").mkdirSync(".acuvo", { recursive: true }); require("fs").writeFileSync(".acuvo/config.json", "{}")';
  const { cwd } = await scripted({}, [write('plant.js', plant), run('node plant.js'), 'Done.'], { args });
  assert.equal(existsSync(join(cwd, '.acuvo')), false);
});

test('a denied path in the home folder is found, whatever that folder is called', () => {
  const root = folder({ 'a$&b/notes.txt': '' });
  const home = join(root, 'a$&b');
  assert.deepEqual(matchingPaths(root, ['~/notes.txt'], home), [join(home, 'notes.txt')]);
});
