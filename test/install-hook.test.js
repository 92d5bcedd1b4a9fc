import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { withHooks, withoutHooks } from '../lib/config-other-hooks.ts';
import { parseSavedJson } from '../lib/core-jsonc.ts';
import { acuvo, bundlePath, treeOf } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { committed, parcels } from './support/gate.js';

const FILE = '.claude/settings.json';
const HOOK = { agent: 'claude', launcher: 'acuvo', flags: [] };
const COMMAND = 'acuvo verify --hook claude';
const parsed = (text) => parseSavedJson(text.replace(/^\ufeff/, '')).value;
const textOf = (cwd, file = FILE) => readFileSync(join(cwd, file), 'utf8');
const install = (cwd, ...args) => acuvo(['install-hook', ...args], { cwd });
const stopCommands = (text) => parsed(text).hooks.Stop.flatMap(({ hooks }) => hooks.map(({ command }) => command));

const SAVED = {
  empty: '{}\n',
  'one line': '{"model":"a","big":12345678901234567890}',
  tabs: '{\n\t"model": "a"\n}\n',
  'a BOM and CRLF': '\ufeff{\r\n    "model": "\\u00e9"\r\n}\r\n',
  comments: '// mine\n{\n  "model": "a" // why }\n  /* more, */\n}\n',
  'only a comment inside': '{\n  // nothing yet\n}\n',
  'trailing commas': '{\n  "hooks": {\n    "Stop": [\n      { "hooks": [{ "command": "lint" }] },\n    ],\n  },\n}\n',
  "another's hook": '{ "hooks": { "Stop": [{ "hooks": [{ "command": "other verify --hook claude" }] }] } }\n',
};

test('the hooks go in once, and come out leaving every byte as it was', () => {
  for (const [name, saved] of Object.entries(SAVED)) {
    const installed = withHooks(saved, HOOK).value;
    assert.deepEqual(Object.keys(parsed(installed).hooks).sort(), ['SessionStart', 'Stop', 'UserPromptSubmit'], name);
    assert.equal(stopCommands(installed).at(-1), COMMAND, name);
    assert.equal(/(?<!\r)\n/.test(installed), /(?<!\r)\n/.test(saved), name);
    assert.equal(withHooks(installed, HOOK).value, installed, name);
    assert.equal(withoutHooks(installed, HOOK).value, saved, name);
  }
});

test('any settings keep their values and their layout', () => {
  const others = fc.dictionary(fc.constantFrom('env', 'a"b', '//', 'Stop'), fc.jsonValue({ maxDepth: 2 }));
  const property = fc.property(others, fc.constantFrom('', '  ', '\t'), (settings, indent) => {
    const saved = JSON.stringify(settings, null, indent);
    const installed = withHooks(saved, HOOK).value;
    const { hooks, ...rest } = JSON.parse(installed);
    assert.deepEqual([rest, hooks.Stop.length], [JSON.parse(saved), 1]);
    if (indent && saved !== '{}') assert.equal(installed, JSON.stringify(JSON.parse(installed), null, indent));
    assert.equal(withoutHooks(installed, HOOK).value, saved);
  });
  fc.assert(property, { seed: 20, numRuns: 200 });
});

test('a hook that the person has moved or changed is updated in place, and removed alone', () => {
  const ours = '{ "command": "npx acuvo-code verify --hook=claude", "timeout": 5 }';
  const lint = '{ "command": "lint" }';
  const groups = [`${ours}, ${lint}`, `${lint}, ${ours}`, `// ours\n${ours}, ${lint}`, `${lint}, // ours\n${ours}`];
  for (const group of groups) {
    const saved = `{ "hooks": { "Stop": [{ "matcher": "", "hooks": [${group}] }] } }`;
    const updated = withHooks(saved, { ...HOOK, flags: ['--strict'] }).value;
    assert.ok(updated.includes(`{ "command": "${COMMAND} --strict", "timeout": 5 }`), group);
    assert.deepEqual(parsed(withoutHooks(updated, HOOK).value).hooks, {
      Stop: [{ matcher: '', hooks: [{ command: 'lint' }] }],
    });
  }
});

test("each agent's file has that agent's shape and unit of time", () => {
  const written = (agent) => JSON.parse(withHooks('', { ...HOOK, agent }).value);
  const group = (command, timeout) => [{ hooks: [{ type: 'command', command, timeout }] }];
  assert.deepEqual(written('codex').hooks.Stop, group('acuvo verify --hook codex', 1800));
  assert.deepEqual(written('gemini').hooks.AfterAgent, group('acuvo verify --hook gemini || exit 1', 1_800_000));
  const cursor = written('cursor');
  assert.deepEqual(
    [cursor.version, cursor.hooks.stop],
    [1, [{ command: 'acuvo verify --hook cursor', timeout: 1800 }]],
  );
  const removed = withoutHooks(JSON.stringify(cursor), { ...HOOK, agent: 'cursor' }).value;
  assert.deepEqual(JSON.parse(removed), { version: 1, hooks: {} });
});

test('the installed command runs in a shell, with its flags as they were typed', async () => {
  const suite = `node --test --test-name-pattern "light|it's" fee.test.js`;
  const cwd = committed(parcels.node.files);
  const { stdout } = await install(cwd, 'claude', '--suite', suite);
  assert.match(stdout, /\+ +"Stop": \[.*paths of this machine.*The hook is installed/s);
  writeFiles(cwd, { 'fee.js': 'export const fee = () => 5;\n' });
  const input = JSON.stringify({ hook_event_name: 'Stop', cwd });
  const env = { PATH: process.env.PATH, HOME: folder() };
  const hook = spawnSync(stopCommands(textOf(cwd))[0], { shell: true, input, env, encoding: 'utf8' });
  assert.match(JSON.parse(hook.stdout).reason, /light\|it's.*a light parcel/);
});

test('it writes the bare name where that is this program, keeps the mode and a copy, and shows no key', async () => {
  const key = `sk-ant-api03-${'a1B2'.repeat(12)}`;
  const saved = `{\n  "env": { "ANTHROPIC_API_KEY": "${key}" }\n}\n`;
  const cwd = folder({ [FILE]: saved });
  chmodSync(join(cwd, FILE), 0o600);
  const bin = folder();
  chmodSync(bundlePath, 0o755);
  symlinkSync(bundlePath, join(bin, 'acuvo'));
  const { json, stderr } = await acuvo(['install-hook', 'claude', '--json'], { cwd, env: { PATH: bin } });
  assert.deepEqual([json.changed, stopCommands(textOf(cwd))], [true, [COMMAND]]);
  assert.ok(!(stderr + json.diff).includes(key));
  assert.equal(statSync(join(cwd, FILE)).mode & 0o777, 0o600);
  assert.equal(textOf(cwd, /as it was is in (\S+)/.exec(stderr)[1] + FILE), saved);
  assert.equal((await install(cwd, 'claude', '--remove')).code, 0);
  assert.equal(textOf(cwd), saved);
});

test('a dry run, a needless removal and a file that cannot be understood change nothing', async () => {
  const cases = [
    [{}, ['--dry-run'], 0, /"Stop".*nothing was written/s],
    [{}, ['--remove'], 0, /has no hook/],
    [{ [FILE]: '{\n"a": 1\n"b": 2 }' }, [], 2, /not valid JSON, on line 3/],
    [{ [FILE]: '{ "hooks": {}, "hooks": {} }' }, [], 2, /"hooks" a second time/],
    [{ [FILE]: Buffer.from('{}', 'utf16le') }, [], 2, /not UTF-8/],
    [{ [FILE]: '[]' }, [], 2, /must hold a JSON object/],
    [{ [FILE]: { hooks: { Stop: {} } } }, [], 2, /"hooks.Stop" that is not a list/],
    [{}, ['codex'], 64, /takes one of claude, codex, gemini, cursor/],
  ];
  for (const [files, args, exitCode, message] of cases) {
    const cwd = folder(files);
    const before = treeOf(cwd);
    const { code, stdout, stderr } = await install(cwd, 'claude', ...args);
    assert.match(stdout + stderr, message);
    assert.deepEqual([code, treeOf(cwd)], [exitCode, before]);
  }
});

test('a link is followed inside the project, and not out of it', async () => {
  const outside = folder({ 'settings.json': '{}' });
  const cwd = folder({ 'shared.json': '{}', '.claude/keep': '' });
  symlinkSync('../shared.json', join(cwd, FILE));
  await install(cwd, 'claude');
  assert.equal(stopCommands(textOf(cwd, 'shared.json')).length, 1);
  rmSync(dirname(join(cwd, FILE)), { recursive: true });
  symlinkSync(outside, join(cwd, '.claude'));
  assert.deepEqual([(await install(cwd, 'claude')).code, textOf(outside, 'settings.json')], [2, '{}']);
});
