import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { bundle, projectRoot } from '../scripts/bundle.js';
import { bundlePath } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { git } from './support/programs.js';

const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json')));
const exec = (program, args, cwd) =>
  execFileSync(program, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: folder() },
    encoding: 'utf8',
    stdio: 'pipe',
  });

function clone() {
  const root = folder();
  mkdirSync(join(root, 'dist'));
  for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(projectRoot, name), join(root, name));
  copyFileSync(bundlePath, join(root, manifest.bin.acuvo));
  return root;
}

function installedVersion(source) {
  const prefix = folder();
  exec('npm', ['install', '--global', '--offline', '--prefix', prefix, source], prefix);
  return exec(join(prefix, 'bin/acuvo'), ['--version'], prefix).trim();
}

test('the package has no run-time dependencies', () => assert.equal(manifest.dependencies, undefined));

test('a packed tarball installs offline', () => {
  const root = clone();
  assert.equal(installedVersion(join(root, exec('npm', ['pack', '--silent'], root).trim())), manifest.version);
});

test('a git URL installs offline', () => {
  const root = clone();
  git(root, 'init');
  git(root, 'add', '.');
  git(root, 'commit', '-m', 'release');
  assert.equal(installedVersion(`git+file://${root}`), manifest.version);
});

test('a test run that finds no tests fails', () => {
  assert.throws(() => exec(process.execPath, ['scripts/test.js', 'no-such-test'], projectRoot), { status: 1 });
});

test('a part keeps its text, whatever it holds and whatever line endings the file is given', async () => {
  const text = '*/ **// *\\/ *\\\\/ %é 😀 \n\u2028\n// a line\nexport const a = void 0; import("node:fs")';
  const root = folder({
    'bin/acuvo.ts': "void import('../lib/a.ts').then(({ text }) => process.stdout.write(text));\n",
    'lib/a.ts': `/** Holds text. */\nexport const text: string = ${JSON.stringify(text)};\n`,
  });
  const file = await bundle(root);
  for (const ending of ['\n', '\r\n'])
    assert.equal(exec(process.execPath, ['a.mjs'], folder({ 'a.mjs': file.replaceAll('\n', ending) })), text);
});
