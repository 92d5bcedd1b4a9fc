import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { ownerOfPort, startBackground } from '../lib/command-background.ts';
import { createLog } from '../lib/core-event.ts';
import { ok } from '../lib/core-result.ts';
import { systemOf } from '../lib/sys-platform.ts';
import { listenersOf } from '../lib/sys-process-ports.ts';
import { acuvo, scripted, treeOf, until } from './support/acuvo.js';
import { project } from './support/commands.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';

const SERVER = `require('http').createServer(async (req, res) => {
  const body = Buffer.concat(await req.toArray());
  if (req.url.startsWith('/to/')) res.writeHead(302, { location: 'http://127.0.0.1:' + req.url.slice(4) });
  res.end(req.url === '/big' ? 'x'.repeat(3e6) : [req.method, req.url, req.headers['content-type'], body].join(' '));
}).listen(0, function () { console.log('listening on', this.address().port); });`;
/** Runs `action` when the test creates the ignored file `cue/go`, and answers with `cue/done`. */
const onCue = (action) => ({
  '.gitignore': 'cue/\n',
  'cue/keep': '',
  'worker.js': `const fs = require('fs'); console.log('up');
    setInterval(() => { if (fs.existsSync('cue/go') && !fs.existsSync('cue/done')) { ${action}; fs.writeFileSync('cue/done', ''); } }, 10);`,
});
const cue = (cwd, step) => async () => {
  writeFileSync(join(cwd, 'cue/go'), '');
  await until(() => existsSync(join(cwd, 'cue/done')));
  return step;
};
const begin = (command) => call('start_process', { command });
const get = (path, rest) => call('call_endpoint', { id: 'p1', path, ...rest });
const together = (...steps) => ({ calls: steps.flatMap(({ calls }) => calls) });
const portIn = (text) => Number(/listening on (\d+)/.exec(text)[1]);

async function bystander() {
  const server = createServer((socket) => socket.destroy(void seen.hits++)).listen(0, '127.0.0.1');
  await once(server.unref(), 'listening');
  const seen = { hits: 0, port: server.address().port };
  return seen;
}

test('a server is started, called, and gone when the run ends', async () => {
  const calls = together(begin('npm start'), get('a?b=1'), get('/c', { method: 'put', body: { n: 1 } }), get('/big'));
  const files = { 'server.js': SERVER, 'package.json': { scripts: { start: 'node server.js' } } };
  const steps = [calls, call('check_process', { id: 1, wait_for: 'LISTENING' })];
  const { results, json } = await scripted(files, steps, { args: ['--max-rounds', '3'] });
  assert.match(results[1], /^HTTP 200\nGET \/a\?b=1$/);
  assert.match(results[2], /PUT \/c application\/json \{"n":1\}/);
  assert.ok(results[3].length < 13_000);
  assert.match(results[4], /p1 is running\. Port \d+ answers HTTP\. "LISTENING" was printed/);
  assert.equal(json.stoppedBecause, 'round-cap');
  await assert.rejects(once(connect(portIn(results.join()), '127.0.0.1'), 'connect'), /ECONNREFUSED/);
});

test("somebody else's port is not reached, by announcement, address, redirect or proxy", async () => {
  const other = await bystander();
  const files = {
    'server.js': SERVER,
    'liar.js': `console.log('listening on http://localhost:${other.port}'); setInterval(() => {}, 99);`,
  };
  const calls = together(
    begin('node server.js'),
    get(`http://127.0.0.1:${other.port}/`),
    get(`//localhost:${other.port}/`),
    get(`/to/${other.port}`),
    begin('node liar.js'),
    get('/', { id: 'p2' }),
    get('/', { id: 'p3' }),
  );
  const env = { http_proxy: `http://127.0.0.1:${other.port}` };
  const { results } = await scripted(files, [calls, 'done'], { env, args: ['--command-timeout', '2'] });
  for (const result of results.slice(1, 3)) assert.match(result, /Only p1's own ports/);
  assert.match(results[3], /^HTTP 302\nlocation: /);
  assert.match(results[5], /p2 is not listening/);
  assert.match(results[6], /There is no process `p3`/);
  assert.equal(other.hits, 0);
});

test('a URL is ours, by /proc and by lsof, until the run stops', needs('lsof -v'), async (t) => {
  const { policy } = project({ 'server.js': SERVER });
  const around = async (work) => ok(await work());
  const commands = {
    policy,
    log: createLog(),
    signal: new AbortController().signal,
    secrets: [],
    timeoutMs: 9000,
    maxChars: () => 999,
    around,
  };
  const [run, other] = [{ commands, children: [], processes: [] }, await bystander()];
  await startBackground(run, 'node server.js');
  const [child] = run.children;
  t.after(child.stop);
  await until(() => child.recent.includes('listening'));
  const port = portIn(child.recent);
  const listed = await listenersOf(child.tree, systemOf('darwin'));
  const owned = await Promise.all([port, other.port].map((each) => ownerOfPort(run, each)));
  commands.log.add({ type: 'stop', reason: 'done', detail: '' });
  await until(() => child.exit);
  assert.deepEqual([owned, listed], [['node server.js', undefined], [{ host: '127.0.0.1', port }]]);
  assert.equal(await ownerOfPort(run, port), undefined);
});

test('the validator applies, checks and installs are refused, and four run at a time', async () => {
  const files = { 'server.js': SERVER, 'package.json': { scripts: { test: 'node server.js' } } };
  const refused = ['curl x', 'npm test', 'npm install x', 'node server.js && node server.js'].map(begin);
  const five = Array(5).fill(begin('node server.js'));
  const calls = together(...refused, ...five, call('stop_process', { id: 'p2' }), five[0]);
  const { results } = await scripted(files, [calls, call('report_blocked', { reason: 'enough' })], {
    args: ['--no-shell'],
    env: { ACUVO_ALLOW_INSTALL: '1' },
  });
  const expected = [
    /was not run/,
    /is a check/,
    /install never runs in the background/,
    /one program/,
    /p1 is/,
    /p2 is/,
    /p3 is/,
    /p4 is/,
    /4 processes may run/,
    /p2 was stopped/,
    /p5 is running/,
  ];
  for (const [at, pattern] of expected.entries()) assert.match(results[at], pattern);
});

test('output is bounded, cleaned and redacted, and a crash is no failed check', async () => {
  const files = {
    'loud.js': `console.log('line\\n'.repeat(1e5) + '\\x1b[31msk-' + 'very-secret-value'); process.exitCode = 3;`,
  };
  const steps = [begin('node loud.js'), call('check_process', { id: 'p1', wait_for: 'ready' }), 'done'];
  const { results, json } = await scripted(files, steps, { env: { ACUVO_API_KEY: 'sk-very-secret-value' } });
  assert.match(results[0], /left out …\]\n(?:line\n)+\[redacted\]\n\[p1 ended with exit 3\.\]$/);
  assert.ok(results[0].length < 13_000);
  assert.match(results[1], /"ready" was not printed/);
  assert.deepEqual([json.verdict, json.verification.checks], ['unchecked', []]);
});

test('a change made between actions makes a passed check stale, and is undone', async () => {
  const cwd = folder({
    ...onCue(`fs.writeFileSync('limit.json', '2')`),
    'limit.json': '1',
    'package.json': { scripts: { test: 'node --test a.test.js' } },
    'a.test.js': `require('node:test')('limit', () => require('assert').equal(require('./limit.json'), 1));`,
  });
  const before = treeOf(cwd, ['.acuvo', 'cue']);
  const first = together(
    begin('node worker.js'),
    call('write_file', { path: 'a.txt', content: 'a' }),
    call('run_command', { command: 'npm test' }),
  );
  const { json, stderr } = await scripted({}, [first, cue(cwd, 'done'), 'done'], { cwd });
  assert.deepEqual([json.verdict, json.changes.map(({ path }) => path)], ['failed', ['a.txt', 'limit.json']]);
  assert.equal(stderr.match(/your own edits included/g).length, 1);
  await acuvo(['rewind', 'last'], { cwd });
  assert.deepEqual(treeOf(cwd, ['.acuvo', 'cue']), before);
});

for (const [when, last] of [
  ['before the next call', [call('read_file', { path: 'data/a' }), 'done']],
  ['when the run ends', ['done']],
  ['when the run stops short', [call('report_blocked', { reason: 'enough' })]],
])
  test(`with no sandbox, a process's change to readOnlyPaths is put back ${when}`, async () => {
    const cwd = folder({
      ...onCue(`fs.writeFileSync('data/a', 'spoilt'); fs.writeFileSync('data/b', '')`),
      '.acuvo/config.json': { readOnlyPaths: ['data'] },
      'data/a': 'sound',
    });
    const before = treeOf(cwd, ['.acuvo', 'cue']);
    const steps = [begin('node worker.js'), cue(cwd, last[0]), ...last.slice(1)];
    const { json, stderr, results, read } = await scripted({}, steps, { cwd, args: ['--sandbox', 'off'] });
    assert.deepEqual(treeOf(cwd, ['.acuvo', 'cue']), before);
    assert.deepEqual([json.readOnlyTouched.sort(), json.changes], [['data/a', 'data/b'], []]);
    assert.doesNotMatch(results.join(), /spoilt/);
    assert.equal(read(`${/\.acuvo\/undone\/[\w-]+/.exec(stderr)[0]}/data/a`), 'spoilt');
  });

test('a late change is undone after a run that stopped short', async () => {
  const cwd = folder({ ...onCue(`fs.rmSync('a.txt'); fs.writeFileSync('b.txt', '')`), 'a.txt': 'a' });
  const before = treeOf(cwd, ['.acuvo', 'cue']);
  await scripted({}, [begin('node worker.js'), cue(cwd, call('report_blocked', { reason: 'enough' }))], { cwd });
  await acuvo(['rewind', 'last'], { cwd });
  assert.deepEqual(treeOf(cwd, ['.acuvo', 'cue']), before);
});

test("once the process has stopped, the user's edits are their own again", async () => {
  const cwd = folder({ 'server.js': SERVER });
  const edit = () => writeFileSync(join(cwd, 'mine.txt'), '') ?? 'done';
  const { json } = await scripted({}, [together(begin('node server.js'), call('stop_process', { id: 'p1' })), edit], {
    cwd,
  });
  assert.deepEqual(json.changes, []);
});

test(
  'an offline sandbox says that ports are out of reach',
  needs('bwrap --unshare-all --ro-bind / / true'),
  async () => {
    const steps = [together(begin('node server.js'), get('/')), 'done'];
    const { results } = await scripted({ 'server.js': SERVER }, steps, { args: ['--sandbox', 'offline'] });
    assert.deepEqual(
      results.map((result) => /sandbox is offline/.test(result)),
      [true, true],
    );
  },
);

for (const flag of ['--no-run', '--dry-run'])
  test(`${flag} neither offers nor runs the process and js tools`, async () => {
    const code = `require('fs').writeFileSync('canary', '')`;
    const calls = together(begin('node a.js'), call('evaluate', { source: code }), call('repl', { code }));
    const { results, requests, cwd } = await scripted({ 'a.js': code }, [calls, 'done'], { args: [flag] });
    assert.equal(results.filter((result) => result.includes(`nothing can be run under ${flag}`)).length, 3);
    assert.doesNotMatch(JSON.stringify(requests[0].body.tools), /process \(|js \(/);
    assert.ok(!existsSync(join(cwd, 'canary')));
  });

test('a program ends with us even when we are killed just after starting it', needs('test -d /proc/self'), async () => {
  const source = `import { startProcess } from ${JSON.stringify(new URL('../lib/sys-process.ts', import.meta.url))};
    console.log(startProcess({ argv: ['/bin/sleep', '40'], cwd: '.', env: {} }).tree.pid);
    process.kill(process.pid, 'SIGKILL');`;
  const register = new URL('support/register.js', import.meta.url).href;
  const pid = String(
    spawnSync(process.execPath, ['--import', register, '--input-type=module', '-e', source]).stdout,
  ).trim();
  assert.match(pid, /^\d+$/);
  await until(() => !existsSync(`/proc/${pid}/fd/0`));
});
