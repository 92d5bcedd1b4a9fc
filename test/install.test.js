import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { scripted } from './support/acuvo.js';
import { project } from './support/commands.js';
import { folder } from './support/folder.js';

const env = { ACUVO_ALLOW_INSTALL: '1' };
const scripts = { postinstall: 'touch "$INIT_CWD/canary"' };
const allowed = (files) => project({ 'package.json': {}, ...files }, { env });
const run = (...commands) => [{ calls: commands.map((command) => ['run_command', { command }]) }, 'done'];

/** Serves one package, whose install script would write a canary. */
async function registry() {
  const manifest = { name: 'tiny', version: '1.2.3', scripts };
  const tarball = execFileSync('tar', ['-cz', 'package'], { cwd: folder({ 'package/package.json': manifest }) });
  const logins = [];
  const server = createServer((req, res) => {
    logins.push(req.headers.authorization);
    const versions = { '1.2.3': { ...manifest, dist: { tarball: `${url}tiny/-/tiny-1.2.3.tgz` } } };
    res.end(
      req.url.endsWith('.tgz') ? tarball : JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.2.3' }, versions }),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/`;
  return { url, logins };
}

test("an install uses the user's registry, is saved, runs no script and is no check", async () => {
  const { url } = await registry();
  const files = { 'package.json': { scripts }, '.npmrc': 'save=false\n' };
  const { results, json, cwd } = await scripted(files, run('npm i -D tiny', 'npm ci'), {
    env: { ...env, npm_config_registry: url },
  });
  assert.match(
    results[0],
    /Added to package\.json, devDependencies: "tiny": "\^1\.2\.3"\n.*native add-ons were not built/,
  );
  assert.match(results[1], /\[exit 0\]/);
  assert.deepEqual(
    ['node_modules/tiny', 'canary'].map((path) => existsSync(join(cwd, path))),
    [true, false],
  );
  assert.deepEqual(
    json.changes.map(({ path }) => path),
    ['package-lock.json', 'package.json'],
  );
  assert.deepEqual([json.verdict, json.verification.checks], ['unchecked', []]);
});

test("the registry and login in ~/.npmrc work, and the project's own programs do not get them", async () => {
  const { url, logins } = await registry();
  const HOME = folder({ '.npmrc': `registry=${url}\n${url.slice(5)}:_authToken=\${MY_TOKEN}\n` });
  const { root: cwd } = allowed({ '.venv/pyvenv.cfg': '', '.venv/bin/npm': '#!/bin/sh\ntouch canary\n' });
  const { results } = await scripted({}, run('npm install tiny@1.2.3'), {
    cwd,
    env: { ...env, HOME, MY_TOKEN: 'open-sesame' },
  });
  assert.match(results[0], /Added to package\.json/);
  assert.equal(logins[0], 'Bearer open-sesame');
  assert.ok(!existsSync(join(cwd, 'canary')));
});

test('an .npmrc written by an earlier step of the same command refuses the install', async () => {
  const [own, other] = [await registry(), await registry()];
  const files = { 'package.json': {}, 'a.js': `require('fs').writeFileSync('.npmrc', '@a:registry=${other.url}')` };
  const { results } = await scripted(files, run('node a.js && npm i @a/tiny'), {
    env: { ...env, npm_config_registry: own.url },
  });
  assert.match(results[0], /\.npmrc sets `@a:registry`/);
  assert.deepEqual(other.logins, []);
});

test('plain registry requests are admitted', () => {
  const { steps } = allowed({ '.npmrc': '# note\nsave-exact=true\r\nignore-scripts = true\n' });
  for (const command of ['npm install', 'npm ci', 'npm -s add a', 'npm i -D a@1 @b/c@^2.0.0-rc.1 d@next e.js'])
    assert.deepEqual(
      steps(command).map(({ kind, argv }) => [kind, argv.includes('--ignore-scripts')]),
      [['look', true]],
    );
});

test('anything else is refused', () => {
  const { refusal } = allowed();
  const specs = `a@* a@x a@ a@>=1 user/repo github:a/b https://a.test/b git+ssh://a.test/b file:a ./a .. a.tgz a@b.tgz a@npm:b a@b/c`;
  for (const spec of specs.split(' ')) assert.match(refusal(`npm install '${spec}'`), /not a registry name/);
  for (const flag of ['-g', '--no-save', '--ignore-scripts=false', '--registry=http://a.test', '--prefix=..'])
    assert.match(refusal(`npm install a ${flag}`), /not an allowed install option/);
  assert.match(refusal('npm i a b c d e'), /at most 4/);
  assert.match(refusal('npm ci a'), /takes no package/);
  assert.match(refusal('FOO=1 npm i a'), /variable/);
  for (const command of ['npm exec a', 'npm publish', 'pnpm add a']) assert.match(refusal(command), /was not run/);
});

test('a project that would redirect the install, or start a program, refuses it', () => {
  const settings = [
    'registry=http://a.test',
    '@a:registry=x',
    'ignore-scripts=false',
    'script-shell=./a',
    'git=./a',
    '"userconfig"=a',
    'fund=false\rproxy=x',
  ];
  for (const setting of settings) assert.match(allowed({ '.npmrc': setting }).refusal('npm ci'), /\.npmrc sets/);
  for (const a of ['a/b', '$a/b', 'file:../a', '..', 'https://a.test/a', 'npm:b@1', 'a.tgz'])
    for (const manifest of [{ dependencies: { a } }, { overrides: { b: { a } } }])
      assert.match(allowed({ 'package.json': manifest }).refusal('npm install'), /not a registry version/);
  const lock = { packages: { 'node_modules/a': { resolved: 'git+ssh://a.test/a' } } };
  assert.match(allowed({ 'package-lock.json': lock }).refusal('npm ci'), /lock file/);
  assert.match(project({}, { env }).refusal('npm i a'), /no package\.json/);
  assert.match(
    project({ 'package.json': {} }, { env, denyPaths: ['package.json'] }).refusal('npm i a'),
    /package\.json/,
  );
});

test('installs need the variable, and never run from a script', () => {
  assert.match(project({ 'package.json': {} }).refusal('npm install a'), /ACUVO_ALLOW_INSTALL=1/);
  assert.match(
    allowed({ 'package.json': { scripts: { setup: 'npm ci' } } }).refusal('npm run setup'),
    /never in a script/,
  );
});
