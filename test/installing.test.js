import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { bundle, projectRoot } from '../scripts/bundle.js';
import { declarations } from '../scripts/declarations.js';
import { bundlePath } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { git } from './support/programs.js';

const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json')));
const exec = (program, args, cwd) =>
  execFileSync(program, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: folder() },
    encoding: 'utf8',
    stdio: 'pipe',
  });

const types = await declarations(projectRoot);

function clone() {
  const root = folder();
  mkdirSync(join(root, 'dist'));
  for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(projectRoot, name), join(root, name));
  copyFileSync(bundlePath, join(root, manifest.bin.acuvo));
  writeFileSync(join(root, manifest.types), types);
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

const CONSUMER = `import { type Outcome, type PublicEvent, run, verify } from 'acuvo-code';

const onEvent = (event: PublicEvent): string => (event.type === 'change' ? event.path : event.type);
const ran: Outcome = await run({ task: 'x', maxRounds: 3, budget: '25c', check: ['npm test'], dryRun: true, onEvent });
const judged = await verify({ base: 'main', strict: true, signal: AbortSignal.abort() });
const again = await verify({ all: true });
export const seen: [number, string[], boolean] = [ran.exitCode, judged.verification.broke, 'holds' in again && again.holds];
// @ts-expect-error
await run({ task: 'x', maxRound: 3 });
// @ts-expect-error
await run({ task: 'x', sandbox: 'loose' });
// @ts-expect-error
await verify({ base: 'main', refute: true });
`;

test('a program imports the installed package by name, with types that need no other package', () => {
  const root = clone();
  const tarball = join(root, exec('npm', ['pack', '--silent'], root).trim());
  const project = folder({ 'package.json': { type: 'module' } });
  exec('npm', ['install', '--offline', tarball], project);
  const compilerOptions = { module: 'nodenext', target: 'es2023', strict: true, noEmit: true, types: [] };
  writeFiles(project, { 'use.ts': CONSUMER, 'tsconfig.json': { compilerOptions } });
  assert.equal(exec(join(projectRoot, 'node_modules/.bin/tsc'), [], project), '');
  const script = "console.log(Object.keys(await import('acuvo-code')).join())";
  assert.equal(exec(process.execPath, ['--input-type=module', '-e', script], project), 'run,verify\n');
});

test('the shipped file has real lines, and a part under the name of each source file', () => {
  const lines = readFileSync(bundlePath, 'utf8').split('\n');
  assert.ok(lines.filter((line) => line.length > 200).length < lines.length / 100);
  for (const name of readdirSync(join(projectRoot, 'lib'))) {
    const holdsCode = /^export (?:async|class|const|function) /m.test(
      readFileSync(join(projectRoot, 'lib', name), 'utf8'),
    );
    if (holdsCode) assert.ok(lines.includes(`// ===== lib/${name} =====`), `${name} is not in the bundle`);
  }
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
