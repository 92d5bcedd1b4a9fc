import assert from 'node:assert/strict';
import { test } from 'node:test';
import { commandChecks } from '../lib/command-doctor.ts';
import { describePolicy, loadCommandPolicy } from '../lib/command-policy.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';

test("a project's marker turns its preset on", () => {
  const markers = {
    'pyproject.toml': 'python',
    'calc.py': 'python',
    'go.mod': 'go',
    'Cargo.toml': 'rust',
    Gemfile: 'ruby',
    Makefile: 'make',
    'package.json': 'node-bin',
    'pnpm-lock.yaml': 'pnpm',
    'yarn.lock': 'yarn',
    'bun.lock': 'bun',
    'pom.xml': 'maven',
    'build.gradle.kts': 'gradle',
  };
  for (const [name, preset] of Object.entries(markers))
    assert.deepEqual(project({ [name]: '' }).policy.presets, [preset]);
});

test("a package inherits its repository's markers", () => {
  const files = { '.git/HEAD': '', 'pnpm-lock.yaml': '', 'tool.py': '', 'app/a.js': '' };
  assert.deepEqual(project(files, { dir: 'app' }).policy.presets, ['pnpm']);
});

test('a Makefile written after the start turns nothing on', () => {
  const { root, refusal } = project();
  writeFiles(root, { Makefile: '' });
  assert.match(refusal('make test'), /^`make test` was not run: the make preset is off.*\.acuvo\/commands\.json/);
});

test('commands.json replaces the markers', () => {
  const { policy } = project({ 'go.mod': '', '.acuvo/commands.json': '\ufeff{\r\n"presets": ["rust"]\r\n}' });
  assert.deepEqual(policy.presets, ['rust']);
  assert.match(describePolicy(policy), /node, npm, npx, tsc, cargo/);
});

test('a bad commands.json is named with its fault', () => {
  const cases = [
    [{ preset: [] }, /"preset".*"presets"/],
    [{ presets: ['pyhton'] }, /"pyhton".*"python"/],
    [{ presets: ['cargo'] }, /"cargo".*"rust"/],
    [{ presets: 'go' }, /list of names/],
    ['[]', /not a JSON object/],
    ['{', /not valid JSON, on line 1/],
    [Buffer.from('\ufeff{}', 'utf16le'), /Save it as UTF-8/],
  ];
  for (const [content, message] of cases) {
    const loaded = loadCommandPolicy(createPaths(folder({ '.acuvo/commands.json': content })), {}, false, openScope());
    assert.match(loaded.message, /^\.acuvo\/commands\.json/);
    assert.match(loaded.message, message);
  }
});

test('ACUVO_ALLOW_COMMANDS admits programs, but no shell or launcher', () => {
  const env = { ACUVO_ALLOW_COMMANDS: 'ls,bash, /bin/sh env xargs find git python3' };
  const { steps, refusal, policy } = project({}, { env });
  assert.equal(steps('ls && ls').length, 2);
  assert.equal(steps('git log -p && git commit -m "a; b"').length, 2);
  const refused = ['ls; touch x', 'bash x', '/bin/sh x', 'env ls', 'xargs ls', 'find . -exec ls {} +', 'python3 -c 1'];
  for (const text of [...refused, 'git -c core.pager=x log', 'git config alias.x y', 'git rebase -x ls']) refusal(text);
  assert.match(commandChecks(policy).at(-1).detail, /ignores bash, \/bin\/sh, env, xargs/);
});

test('the doctor names the fix for a preset whose program is missing', () => {
  const checks = commandChecks(project({ 'go.mod': '' }, { env: { PATH: folder() } }).policy);
  const { state, fix } = checks.find((check) => check.id === 'preset-go');
  assert.equal(state, 'dark');
  assert.match(fix, /Install go/);
});
