import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { createCleaner } from '../lib/command-output.ts';
import { installed, project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';

const CANARY = '#!/bin/sh\ntouch canary\n';

test('a child sees no secret and nothing left by an outer run, and keeps its toolchain settings', async () => {
  const dropped = {
    OPENROUTER_API_KEY: 'k',
    DATABASE_URL: 'postgres://u:p@db/x',
    NODE_OPTIONS: '--require ./missing.js',
    NODE_TEST_CONTEXT: 'child-v8',
    npm_lifecycle_event: 'test',
    FORCE_COLOR: '1',
  };
  const kept = { HTTPS_PROXY: 'http://proxy:3128', GOFLAGS: '-mod=mod', JAVA_HOME: '/opt/java' };
  const { run } = project({ 'a.js': 'console.log(JSON.stringify(process.env))' }, { env: { ...dropped, ...kept } });
  const seen = JSON.parse((await run('A="b c" node a.js', { env: { OURS: '1' } })).head);
  for (const name of Object.keys(dropped)) assert.equal(seen[name], undefined, name);
  for (const [name, value] of Object.entries({ ...kept, A: 'b c', OURS: '1', NO_COLOR: '1' }))
    assert.equal(seen[name], value);
});

test('npm runs a script, and no program that .npmrc names', async () => {
  const { root, run } = project({
    'package.json': { scripts: { test: 'node a.js && node --test' } },
    'a.js': 'console.log("options:", process.env.NODE_OPTIONS)',
    'a.test.js': 'require("node:test")("fails", () => { throw new Error("red") })',
    'pre.js': 'require("fs").writeFileSync("canary", "")',
    'shell.sh': CANARY,
    '.npmrc': 'script-shell=./shell.sh\nnode-options=--require ./pre.js --no-warnings\n',
  });
  const { exitCode, head } = await run('npm test');
  assert.equal(exitCode, 1);
  assert.match(head, /options: --no-warnings\n.*red/s);
  assert.doesNotMatch(head, /npm warn/);
  assert.ok(!existsSync(join(root, 'canary')));
});

test('git starts no editor, hook or monitor', needs('git --version'), async () => {
  const env = { ACUVO_ALLOW_COMMANDS: 'git', EDITOR: 'vim', HOME: folder() };
  const { root, run } = project({ 'hooks/pre-commit': CANARY }, { env });
  git(root, 'init');
  git(root, 'add', '.');
  const settings = {
    'core.hooksPath': 'hooks',
    'core.fsmonitor': 'hooks/pre-commit',
    'user.name': 'T',
    'user.email': 't@example.com',
  };
  for (const [key, value] of Object.entries(settings)) git(root, 'config', key, value);
  const { ended, exitCode, head } = await run('git status && git commit');
  assert.deepEqual([ended, exitCode], ['exited', 1]);
  assert.match(head, /editor/);
  assert.ok(!existsSync(join(root, 'canary')));
});

test('steps run in their folder, and a glob sees what an earlier step made', async () => {
  const { run } = project({ 'sub/make.js': 'require("fs").writeFileSync("new.txt", "")', ...installed('show') });
  assert.equal((await run('cd sub && node make.js && npx show *.txt')).head, 'new.txt\n');
});

test('a shell gives pipes and redirection', async () => {
  const { run } = project({}, { shell: true });
  assert.equal((await run('echo abc > f; cat f | tr a-c x-z')).head, 'xyz\n');
});

test('a missing program is named; python is found under either name', async () => {
  for (const name of ['python', 'python3']) {
    const bin = project({ [name]: '#!/bin/sh\necho found\n' }).root;
    const { run } = project({ 'a.py': '', 'go.mod': '' }, { env: { PATH: bin } });
    assert.equal((await run('python a.py')).exitCode, 0);
    const { ended, exitCode, head } = await run('golangci-lint run');
    assert.deepEqual([ended, exitCode], ['not-started', 127]);
    assert.match(head, /`golangci-lint` is not installed/);
  }
});

test(
  'python runs in the virtualenv, and sees an edit made in the same second',
  needs('python3 -m venv -h'),
  async () => {
    const { root, run } = project({ 'a.py': 'import sys, b\nprint(sys.prefix, b.x)', 'b.py': '' });
    execFileSync('python3', ['-m', 'venv', '--without-pip', '.venv'], { cwd: root });
    for (const value of [1, 2]) {
      writeFiles(root, { 'b.py': `x = ${value}` });
      utimesSync(join(root, 'b.py'), 1e9, 1e9);
      assert.equal((await run('python a.py')).head, `${root}/.venv ${value}\n`);
    }
  },
);

test('the Python that was named, activated or found is the one that runs', needs('python3 -m venv -h'), async () => {
  const make = (path) => execFileSync('python3', ['-m', 'venv', '--without-pip', path]) && path;
  const files = { 'a.py': 'import os, sys\nprint(sys.prefix, os.environ["VIRTUAL_ENV"] == sys.prefix)' };
  const uses = async ({ run }, python, prefix) => assert.equal((await run(`${python} a.py`)).head, `${prefix} True\n`);
  const own = project(files);
  await uses(own, 'python', make(join(own.root, '.venv311')));
  await uses(own, 'python', make(join(own.root, '.venv')));
  await uses(own, 'env/bin/python', make(join(own.root, 'env')));
  await uses(own, '.venv311/bin/python', join(own.root, '.venv311'));
  assert.equal(own.steps('env/bin/python -m pytest')[0].kind, 'test');
  assert.match(own.refusal('env/bin/python -m pip install x'), /pip/);
  assert.match(own.refusal('venv/bin/python a.py'), /does not exist/);
  assert.match(own.refusal('source env/bin/activate && python a.py'), /Run `env\/bin\/python`/);
  const VIRTUAL_ENV = make(join(folder(), 'outer'));
  const activated = project(files, { env: { VIRTUAL_ENV } });
  make(join(activated.root, '.venv'));
  for (const python of ['python', `${VIRTUAL_ENV}/bin/python`]) await uses(activated, python, VIRTUAL_ENV);
});

test('the refusal of git names the tools for it', () => {
  assert.match(project().refusal('git status'), /Use git_status/);
});

test('long output keeps whole lines at both ends, and all of it, redacted, in a file', async () => {
  const { root, run } = project({ 'a.js': 'for (let i = 0; i < 5000; i++) console.log("line", i, "é s3cr3t-value")' });
  const whole = Array.from({ length: 5000 }, (_, i) => `line ${i} é [redacted]\n`).join('');
  let live = '';
  const options = { maxChars: 600, secrets: ['s3cr3t-value'], spillFile: () => join(root, 'out/1.log') };
  const { head, tail, omittedBytes, spill, spillComplete } = await run('node a.js', {
    ...options,
    onOutput: (text) => {
      live += text;
    },
  });
  assert.match(head, /^line 0 .*\n$/s);
  assert.match(tail, /^line .*line 4999 é \[redacted\]\n$/s);
  assert.ok(head.length + tail.length <= 600);
  assert.equal(Buffer.byteLength(head + tail) + omittedBytes, Buffer.byteLength(whole));
  assert.deepEqual([readFileSync(spill, 'utf8'), live, spillComplete], [whole, whole, true]);
});

test('short output asks for no file', async () => {
  const result = await project({ 'a.js': 'console.error("hi")' }).run('node a.js', { spillFile: assert.fail });
  assert.deepEqual([result.head, result.tail, result.omittedBytes, result.spill], ['hi\n', '', 0, null]);
});

test('a flood of output fills neither memory nor the disk', async () => {
  const flood =
    'const b = Buffer.alloc(1e6, "x"); for (let i = 0; i < 400; i++) require("fs").writeSync(1, b); console.log("end")';
  const { root, run } = project({ 'a.js': flood });
  const before = process.resourceUsage().maxRSS;
  const { tail, spill, spillComplete } = await run('node a.js', { spillFile: () => join(root, 'out.log') });
  assert.ok(tail.endsWith('xend\n'));
  assert.deepEqual([statSync(spill).size, spillComplete], [10_000_000, false]);
  assert.ok(process.resourceUsage().maxRSS - before < 150_000);
});

test('secrets and escape codes go, wherever the chunks are cut', () => {
  const secrets = ['abab', 'ababcd', 'pä$$\nword'];
  const pieces = [...secrets, 'ab', 'cd', 'pä', '東', '\n', '\x1b[31m', '\x1b]0;title\x07', '\x1b]8;;x\x1b\\'];
  const property = fc.property(fc.array(fc.constantFrom(...pieces)), fc.integer({ min: 1, max: 9 }), (parts, size) => {
    const bytes = Buffer.from(parts.join(''));
    const clean = createCleaner(secrets);
    let text = '';
    for (let at = 0; at < bytes.length; at += size) text += clean(bytes.subarray(at, at + size));
    const visible = parts.filter((part) => !part.startsWith('\x1b')).join('');
    assert.equal(text + clean(), visible.replace(/ababcd|abab|pä\$\$\nword/g, '[redacted]'));
  });
  fc.assert(property, { seed: 20_261, numRuns: 3000 });
});
