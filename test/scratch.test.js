import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { makeScratch } from '../lib/checkpoint-scratch.ts';
import { planCommand } from '../lib/command-plan.ts';
import { runStep } from '../lib/command-run.ts';
import { treeOf } from './support/acuvo.js';
import { project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';
import { git, needs } from './support/programs.js';
import { go, rust, toolchainEnv } from './support/projects.js';

const { signal } = new AbortController();
const file = (text, mode = 0o644) => ({ kind: 'file', mode, read: () => ({ ok: true, value: Buffer.from(text) }) });
const sh = (cwd, ...argv) => execFileSync(argv[0], argv.slice(1), { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

function attempt({ policy }, overrides = {}, stop = signal, options = {}) {
  const versions = Object.entries(overrides).map(([path, it]) => [path, typeof it === 'string' ? file(it) : it]);
  return makeScratch(policy, new Map(versions), stop, options);
}

async function copyOf(live, overrides, scratchOptions) {
  const made = await attempt(live, overrides, signal, scratchOptions);
  assert.ok(made.ok, made.message);
  const { policy, root } = made.value;
  const run = async (text) => {
    const plan = planCommand(text, policy);
    assert.ok(plan.ok, plan.message);
    const options = { policy, signal, timeoutMs: 120_000, secrets: [], maxChars: 20_000, spillFile: () => undefined };
    return runStep(plan.value.steps[0], options);
  };
  return { ...made.value, run, read: (path) => fs.readFileSync(join(root, path), 'utf8') };
}

/** The command fails in a plain copy and passes in one with `fix`, and nothing under `top` changes. */
async function assertFixes(live, command, fix, top = live.root) {
  const before = treeOf(top);
  const [plain, fixed] = [await copyOf(live), await copyOf(live, fix)];
  const [red, green] = await Promise.all([plain.run(command), fixed.run(command)]);
  assert.equal(green.exitCode, 0, green.head);
  assert.notEqual(red.exitCode, 0, red.head);
  assert.deepEqual(fixed.doubts, []);
  plain.remove();
  fixed.remove();
  assert.deepEqual(treeOf(top), before);
  return green.head;
}

test('overrides replace, remove and swap files, folders and links, never through a link', async () => {
  const outside = folder({ 'x.txt': 'outside' });
  const live = project({ 'a.txt': 'new', gone: '', 'dir/x': '', flat: '', 'run.sh': '#!/bin/sh\n' });
  fs.utimesSync(join(live.root, 'run.sh'), 1000, 1000);
  for (const name of ['out', 'away']) fs.symlinkSync(outside, join(live.root, name));
  fs.symlinkSync(join(live.root, 'a.txt'), join(live.root, 'absolute'));
  const before = treeOf(live.root);
  const copy = await copyOf(live, {
    'a.txt': file('old', 0o600),
    gone: null,
    dir: 'file',
    'dir/x': null,
    'flat/y': 'deep',
    flat: null,
    'out/x.txt': 'inside',
    'away/x.txt': null,
    link: { kind: 'link', target: join(live.root, 'dir') },
  });
  const { 'flat/': _flat, 'out/': _out, ...tree } = treeOf(copy.root);
  assert.deepEqual(tree, {
    'a.txt': '600 old',
    absolute: `-> ${copy.root}/a.txt`,
    away: `-> ${outside}`,
    dir: '644 file',
    'flat/y': '644 deep',
    link: `-> ${copy.root}/dir`,
    'out/x.txt': '644 inside',
    'run.sh': '755 #!/bin/sh\n',
  });
  assert.equal(fs.statSync(join(copy.root, 'run.sh')).mtimeMs, 1_000_000);
  copy.remove();
  copy.remove();
  assert.ok(!fs.existsSync(copy.root));
  assert.deepEqual(treeOf(live.root), before);
  assert.equal(fs.readFileSync(join(outside, 'x.txt'), 'utf8'), 'outside');
});

test('small ignored files are copied, and what cannot be ensured is a doubt', async () => {
  const files = { '.gitignore': 'dist\ndata\nvendor\n.env\n', 'dist/a.js': 'built', 'data/x': '', 'vendor/p/x': '' };
  const live = project(files);
  writeFiles(live.root, { '.env': `DB=${live.root}/db\n` });
  for (const big of ['data/x', 'vendor/p/x']) fs.truncateSync(join(live.root, big), 300e6);
  const copy = await copyOf(live);
  assert.equal(copy.read('dist/a.js'), 'built');
  assert.ok(!fs.existsSync(join(copy.root, 'data')));
  assert.equal(fs.realpathSync(join(copy.root, 'vendor/p')), join(live.root, 'vendor/p'));
  assert.match(copy.doubts.join('\n'), /data .*left out.*\n.*vendor .*linked.*\n.*\.env names the live tree.*$/);
});

test('a copy that cannot be made says why and leaves nothing', async () => {
  const TMPDIR = folder();
  const live = project({ big: '' }, { env: { TMPDIR } });
  const lost = { kind: 'file', mode: 0o644, read: () => ({ ok: false, kind: 'damaged', message: 'hash differs' }) };
  assert.match((await attempt(live, { a: lost })).message, /`a`: hash differs/);
  assert.equal((await attempt(live, { '../a': '' })).kind, 'bad-path');
  assert.equal((await attempt(live, {}, AbortSignal.abort())).kind, 'aborted');
  assert.equal((await attempt({ policy: { ...live.policy, env: { TMPDIR: live.root } } })).kind, 'bad-path');
  fs.truncateSync(join(live.root, 'big'), 3e9);
  assert.equal((await attempt(live)).kind, 'too-large');
  assert.deepEqual(fs.readdirSync(TMPDIR), []);
});

test('only old copies of dead processes are swept', async () => {
  const dead = spawnSync('true').pid;
  const names = [`${dead}-oldold`, `${dead}-recent`, `${process.pid}-living`].map((end) => `acuvo-scratch-${end}`);
  const TMPDIR = folder(Object.fromEntries(names.map((name) => [`${name}/x`, ''])));
  for (const name of [names[0], names[2]]) fs.utimesSync(join(TMPDIR, name), 1000, 1000);
  (await copyOf(project({}, { env: { TMPDIR } }))).remove();
  assert.deepEqual(fs.readdirSync(TMPDIR).sort(), names.slice(1).sort());
});

test('path rules carry over, and a linked package can be run and overridden but not written', async () => {
  const files = { 'secret/a': '', 'node_modules/p/i.js': 'console.log(1)', 'node_modules/@s/q/i.js': 'live' };
  const live = project({ ...files, 'node_modules/.cache/x': '' }, { denyPaths: ['secret'] });
  const copy = await copyOf(live, { 'node_modules/@s/q/i.js': 'old' });
  assert.equal(copy.policy.paths.resolve('secret/a', 'read').kind, 'denied');
  assert.equal(copy.policy.paths.resolve('node_modules/p/i.js', 'write').kind, 'outside');
  assert.equal((await copy.run('node node_modules/p/i.js')).head.trim(), '1');
  assert.equal(copy.read('node_modules/@s/q/i.js'), 'old');
  assert.equal(fs.readFileSync(join(live.root, 'node_modules/@s/q/i.js'), 'utf8'), 'live');
  assert.ok(!fs.existsSync(join(copy.root, 'node_modules/.cache')));
});

test("git works in the copy without reaching the user's repository", needs('git --version'), async () => {
  const live = project({ a: 'one' });
  for (const command of ['init', 'add .', 'commit -m one', 'remote add origin .'])
    git(live.root, ...command.split(' '));
  const before = treeOf(live.root);
  const copy = await copyOf(live, { a: 'two' });
  git(copy.root, 'commit', '-am', 'two');
  assert.equal(git(copy.root, 'log', '--format=%s') + git(copy.root, 'remote'), 'two\none\n');
  assert.deepEqual(treeOf(live.root), before);
});

test('a repository that ignores the workspace is not copied', async () => {
  const live = project({ '.git/HEAD': '', '.gitignore': 'app\n', other: '', 'app/a': 'a' }, { dir: 'app' });
  const copy = await copyOf(live);
  assert.equal(copy.read('a'), 'a');
  assert.deepEqual(fs.readdirSync(join(copy.root, '..')), ['app']);
});

test('npm workspaces load the copy, from the root and from one package', needs('npm --version'), async () => {
  const files = {
    'package.json': { workspaces: ['packages/*'] },
    'packages/sum/package.json': { name: '@x/sum', version: '1.0.0', bin: { check: 'check.js' } },
    'packages/sum/index.js': 'module.exports = 4;',
    'packages/sum/check.js': '#!/usr/bin/env node\nprocess.exit(require("@x/sum") - require("five"));',
    'packages/app/package.json': { name: 'app', version: '1.0.0', scripts: { test: 'check' } },
  };
  const [whole, part] = [project(files), project(files, { dir: 'packages/sum' })];
  for (const top of [whole.root, join(part.root, '../..')]) {
    sh(top, 'npm', 'install', '--offline', '--no-audit');
    writeFiles(top, { 'node_modules/five/index.js': 'module.exports = 5;' });
  }
  await assertFixes(whole, 'npm test -w app', { 'packages/sum/index.js': 'module.exports = 5;' });
  await assertFixes(part, 'node check.js', { 'index.js': 'module.exports = 5;' }, join(part.root, '../..'));
  writeFiles(whole.root, { 'node_modules/five/package.json': { name: 'five', peerDependencies: { '@x/sum': '*' } } });
  assert.deepEqual((await copyOf(whole)).doubts, ['The installed package five loads @x/sum from the live tree.']);
});

test("Plug'n'Play still finds yarn's shared cache", async () => {
  const places = ['./p/', '../cache/a.zip/', './.yarn/__virtual__/b-virtual-1/2/cache/b.zip/'];
  const live = project({ '.pnp.cjs': places.map((place) => ({ packageLocation: place })) });
  const copy = await copyOf(live);
  const [own, shared, virtual] = JSON.parse(copy.read('.pnp.cjs')).map((each) => each.packageLocation);
  const [, steps, rest] = /b-virtual-1\/(\d+)\/(.*)/.exec(virtual);
  assert.equal(own, './p/');
  assert.equal(join(copy.root, shared), join(live.root, '../cache/a.zip/'));
  assert.equal(join(copy.root, '.yarn', '../'.repeat(steps), rest), join(live.root, '../cache/b.zip/'));
});

const FINDER = (src) => `import sys
from importlib.machinery import PathFinder
class Finder:
    find_spec = staticmethod(lambda name, *rest: PathFinder.find_spec(name, ['${src}']))
sys.meta_path.append(Finder)
`;
const EDITABLES = {
  'a .pth file': (src) => ({ 'calc.pth': `${src}\n` }),
  'a finder': (src) => ({ 'calc.pth': 'import __editable___calc\n', '__editable___calc.py': FINDER(src) }),
};

for (const [kind, install] of Object.entries(EDITABLES))
  for (const place of ['inside', 'outside'])
    test(`an editable install by ${kind}, ${place} the project`, needs('python3 -m venv --help'), async () => {
      const outside = folder();
      const env = { PATH: `${outside}/bin:${process.env.PATH}` };
      const live = project({ 'pyproject.toml': '', 'src/calc.py': 'N = 4\n', 'src/extra.py': '' }, { env });
      const venv = place === 'inside' ? join(live.root, '.venv') : outside;
      sh(live.root, 'python3', '-m', 'venv', '--without-pip', venv);
      const site = sh(venv, 'bin/python', '-c', 'import site; print(site.getsitepackages()[0])');
      writeFiles(site, { ...install(join(live.root, 'src')), 'five/__init__.py': 'N = 5\n' });
      const body = `import calc, five, importlib.util as u\nassert calc.N == five.N and not u.find_spec('extra')\n`;
      fs.writeFileSync(join(venv, 'bin/pytest'), `#!${venv}/bin/python\n${body}`, { mode: 0o755 });
      await assertFixes(live, 'pytest', { 'src/calc.py': 'N = 5\n', 'src/extra.py': null });
    });

test('go tests a module of a go.work', needs(go.probe), async () => {
  const files = Object.fromEntries(Object.entries(go.files).map(([path, text]) => [`calc/${path}`, text]));
  const live = project({ ...files, 'go.work': 'go 1.19\nuse ./calc\n' }, { dir: 'calc', env: toolchainEnv });
  await assertFixes(live, go.command, { 'calc.go': go.files['calc.go'].replace('a - b', 'a + b') });
});

test('copies for `go test` take turns at one path, and share no result', needs(go.probe), async () => {
  const viaProgram = `package calc
import ("os/exec"; "testing")
func TestScript(t *testing.T) { if exec.Command("sh", "answer.sh").Run() != nil { t.Fail() } }
`;
  const files = { 'go.mod': go.files['go.mod'], 'calc_test.go': viaProgram, 'answer.sh': 'exit 0\n' };
  const live = project(files, { env: toolchainEnv });
  const options = { onlyCommand: 'go test ./...' };
  const first = await copyOf(live, {}, options);
  const meanwhile = await copyOf(live, {}, options);
  assert.notEqual(meanwhile.root, first.root);
  assert.equal((await first.run('go test ./...')).exitCode, 0);
  first.remove();

  const second = await copyOf(live, { 'answer.sh': 'exit 1\n' }, options);
  first.remove();
  assert.equal(second.root, first.root);
  assert.match((await second.run('go test ./...')).head, /FAIL: TestScript/);
});

test("cargo rebuilds the project's crates and no dependency", needs(rust.probe), async () => {
  const vendor = folder({
    'dep/Cargo.toml': '[package]\nname = "dep"\nversion = "1.0.0"\n',
    'dep/build.rs': 'fn main() {}',
    'dep/src/lib.rs': '',
    'dep/.cargo-checksum.json': { files: {} },
  });
  const files = {
    ...rust.files,
    'Cargo.toml': `${rust.files['Cargo.toml']}[dependencies]\ndep = "1"\n`,
    '.cargo/config.toml': `[source.crates-io]\nreplace-with = "v"\n[source.v]\ndirectory = "${vendor}"\n`,
  };
  const live = project(files, { env: toolchainEnv });
  assert.match((await live.run(rust.command)).head, /Compiling dep/);
  assert.match((await (await copyOf(live)).run(rust.command)).head, /Compiling calc/);
  const fix = { 'src/lib.rs': rust.files['src/lib.rs'].replace('a - b', 'a + b') };
  assert.doesNotMatch(await assertFixes(live, rust.command, fix), /Compiling dep/);
});
