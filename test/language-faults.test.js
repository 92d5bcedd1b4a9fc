import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { syntaxError } from '../lib/lsp-syntax.ts';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, read, write } from './support/projects.js';

const SERVER = 'node_modules/.bin/pyright-langserver';
const check = call('check_types', { file: 'a.py' });
const spoil = edit('a.py', 'x = 1', 'x = BAD');

/** A Python project that brings its own server. `started` gives the ids of the processes that it has had. */
function project(manner, env = {}) {
  const cwd = folder({
    'a.py': 'x = 1\n',
    'node_modules/server.mjs': readFileSync(new URL('support/language-server.js', import.meta.url)),
    [SERVER]: `#!/bin/sh\n"${process.execPath}" node_modules/server.mjs ${manner} started\n`,
  });
  chmodSync(join(cwd, SERVER), 0o755);
  const notes = join(cwd, 'started');
  const started = () => (existsSync(notes) ? readFileSync(notes, 'utf8').trim().split('\n') : []);
  return { cwd, started, env: { PATH: folder(), ACUVO_EDIT_CHECK_MS: '60000', ...env } };
}

async function play(manner, steps, { args = [], env } = {}) {
  const { started, ...options } = project(manner, env);
  const run = await scripted({}, [...steps, 'Done.'], { ...options, args: ['--sandbox', 'off', ...args] });
  return { ...run, started: started() };
}

const offersCode = ({ requests }) => requests[0].raw.includes('code (definitions');

function gone(pid) {
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

test('the tools are offered only with both the language and its server, which waits for its first use', async () => {
  const reading = await play('pulling', [read('a.py'), write('notes.md', 'x')]);
  assert.ok(offersCode(reading));
  assert.ok(!reading.requests[0].raw.includes('find_definition'));
  assert.deepEqual(reading.started, []);
  const bin = join(project('pulling').cwd, 'node_modules/.bin');
  assert.ok(offersCode(await scripted({ 'a.py': '' }, ['Hi.'], { env: { PATH: bin } })));
  assert.ok(!offersCode(await scripted({ 'a.rb': '' }, ['Hi.'], { env: { PATH: bin } })));
  assert.ok(!offersCode(await scripted({ 'a.py': '' }, ['Hi.'], { env: { PATH: folder() } })));
});

for (const flag of ['--no-run', '--dry-run']) {
  test(`no server starts under ${flag}, and syntax is still checked`, async () => {
    const run = await play('pulling', [check, spoil, write('b.json', '{"a" 1}')], { args: [flag] });
    assert.deepEqual([run.started, offersCode(run)], [[], false]);
    assert.match(run.results[0], /no tool `check_types`/);
    assert.match(run.results[2], /brought a syntax error:\nb.json/);
  });
}

test("no server starts where the administrator's policy leaves out commands", async () => {
  const file = join(folder({ 'policy.json': { allowedTools: ['edit_file', 'check_types'] } }), 'policy.json');
  const run = await play('pulling', [spoil], { env: { ACUVO_POLICY_FILE: file } });
  assert.deepEqual([run.started, run.results], [[], ['Edited a.py at line 1.']]);
});

test("the project's own server is in the sandbox", needs('bwrap --ro-bind / / --unshare-pid true'), async () => {
  const { started, cwd } = project('pulling');
  const { results } = await scripted({}, [check, 'Done.'], { cwd, args: ['--sandbox', 'on'] });
  assert.match(results[0], /it did not start.*EROFS/);
  assert.deepEqual(started(), []);
});

for (const manner of ['pulling', 'pushing']) {
  test(`a ${manner} server's errors are passed on without its warnings, and it ends with the run`, async () => {
    const { results, started } = await play(manner, [spoil, check]);
    assert.deepEqual(results, [
      'Edited a.py at line 1.\nThis change brought 1 new error:\na.py:1:1 naïve x = BAD',
      'pyright-langserver finds 1 error in a.py.\na.py:1:1 naïve x = BAD',
    ]);
    assert.equal(started.length, 1);
    await until(() => gone(started[0]));
  });
}

test('a silent server holds up neither an edit nor the end of the run', async () => {
  const steps = [spoil, edit('a.py', 'BAD', '2')];
  const run = await play('silent', steps, { env: { ACUVO_EDIT_CHECK_MS: '300' } });
  assert.match(run.results[0], /^Edited a.py at line 1.\nNo answer .* types are unchecked: it took over/);
  assert.match(run.results[1], /types are unchecked: it is still busy/);
  assert.equal(run.read('a.py'), 'x = 2\n');
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  test(`${signal} during a question leaves no server behind`, async () => {
    const { started, ...options } = project('silent');
    const model = await modelServer([check]);
    const flags = ['--base-url', model.url, '--model', 'scripted', '--sandbox', 'off'];
    const { child, done } = start([...flags, 'look'], { ...options, env: { PATH: process.env.PATH } });
    await until(() => started()[0]);
    child.kill(signal);
    assert.notEqual((await done).code, 0);
    await until(() => gone(started()[0]));
    model.close();
  });
}

for (const [manner, why, starts] of [
  ['empty', /its reply was empty/, 1],
  ['crashing', /exit code 3, for the second time, and stays off/, 2],
  ['broken', /it did not start.*no licence file/, 1],
]) {
  test(`a server that is ${manner} leaves the file unchecked, and the edit made`, async () => {
    const run = await play(manner, [check, spoil]);
    assert.match(run.results[0], why);
    assert.match(run.results[0], /The file is unchecked/);
    assert.deepEqual([run.read('a.py'), run.started.length], ['x = BAD\n', starts]);
  });
}

test('--doctor names the server or how to get it, and starts none', async () => {
  const { started, ...options } = project('pulling');
  const doctor = async (where) => (await acuvo(['--doctor', '--offline', '--all'], where)).stdout;
  assert.match(await doctor(options), /Python +found, not started: \S+pyright-langserver/);
  assert.deepEqual(started(), []);
  const without = await doctor({ cwd: folder({ 'go.mod': '' }), env: options.env });
  assert.match(without, /Go +no server is installed[\s\S]*go install golang.org/);
});

test('the syntax check names the line, and keeps quiet where it cannot be sure', () => {
  const found = (path, after, before) =>
    syntaxError(path, before === undefined ? null : Buffer.from(before), Buffer.from(after))?.split('\n')[1];
  assert.match(found('a.js', "import a from 'a';\nexport const b = (1;\n"), /^a.js:2 /);
  assert.match(found('a.mjs', 'await go();\nlet a;\nlet a;\n', 'await go();\n'), /^a.mjs:3 /);
  assert.match(found('a.json', '{\n"a": 1\n"b": 2}'), /^a.json:3 /);
  assert.match(found('package.json', '{"a": 1,}'), /^package.json/);
  for (const [path, text, before] of [
    ['a.js', "#!/usr/bin/env node\nimport {\n a } from 'a';\nexport default await a(import.meta.url);\n"],
    ['a.js', 'const a = <div>hi</div>;\n'],
    ['a.js', 'throw new Error("never run");\n'],
    ['a.js', 'let b = (;', 'let a = (;'],
    ['tsconfig.json', '\ufeff{\r\n// note\r\n"a": "//",\r\n}\r\n\r\n'],
    ['lines.json', '{"a":1}\n{"a":2}\n'],
  ])
    assert.equal(found(path, text, before), undefined, text);
});
