import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { createLog } from '../lib/core-event.ts';
import { leasesIn, leaseWrites } from '../lib/lease-paths.ts';
import { closeRun, openRun } from '../lib/session-run.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, scripted, until } from './support/acuvo.js';
import { gate, paused } from './support/fleet.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { run, write } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux } from './support/terminal.js';

const row = ({ path, holder, state }) => [path, holder, state];
/** The leases as `acuvo leases` lists them, and as they are on the disk. */
const listed = async (cwd) => (await acuvo(['leases', '--json'], { cwd })).json.leases.map(row);
const held = (cwd) => leasesIn(join(cwd, '.acuvo/leases')).map(row).sort();
const writing = (cwd, path, args = []) => scripted({}, [write(path, 'second'), 'Done.'], { cwd, args });
const recordIn = (cwd) => leasesIn(join(cwd, '.acuvo/leases'))[0].file;
const age = (file, seconds) => utimesSync(file, Date.now() / 1000 - seconds, Date.now() / 1000 - seconds);
const paths = ({ changes }) => changes.map(({ path }) => path);

/** A folder with a lease on `a.txt` that nobody renews. `rewrite` turns a real record's fields into its text. */
function leasedFolder(rewrite) {
  const { cwd, startRun } = sharedFolder();
  const owner = startRun();
  owner.write();
  const record = recordIn(cwd);
  const fields = JSON.parse(readFileSync(record, 'utf8'));
  owner.stop();
  mkdirSync(dirname(record));
  writeFileSync(record, rewrite(fields));
  return { cwd, record };
}

test('a write takes a lease, which refuses another terminal by name until the run ends', async () => {
  const cwd = folder();
  const first = await paused(cwd, [write('a.txt', 'first')], ['--holder', 'ann']);
  assert.match((await acuvo(['leases'], { cwd })).stdout, /^a\.txt {2}ann {2}since /);
  const steps = [call('delete_file', { path: './a.txt' }), write('b.txt', 'b'), 'Done.'];
  const second = await scripted({}, steps, { cwd });
  assert.match(second.results[0], /`a\.txt` is leased to "ann"/);
  assert.deepEqual([second.code, second.read('a.txt'), paths(second.json)], [1, 'first', ['b.txt']]);
  assert.deepEqual(second.json.conflicts, [{ path: 'a.txt', holder: 'ann', kind: 'refused' }]);
  assert.equal(second.json.verification.reasons[0].kind, 'leased');
  assert.equal((await first.finish()).code, 0);
  assert.deepEqual(readdirSync(join(cwd, '.acuvo/leases')), []);
  assert.equal((await scripted({}, steps.toSpliced(1, 1), { cwd })).code, 0);
});

test('a refused write that is made later does not fail the run', async () => {
  const cwd = folder();
  const first = await paused(cwd, [], ['--lease', 'a.txt']);
  const second = await paused(cwd, [write('a.txt', 'second')]);
  await first.finish();
  const { code, json } = await second.finish(write('a.txt', 'second'));
  assert.deepEqual([code, paths(json), json.conflicts.length], [0, ['a.txt'], 1]);
});

test('--lease holds a folder from the start, against writes, moves and other leases', async () => {
  const cwd = folder({ 'src/a.txt': 'a', 'b.txt': 'b' });
  const first = await paused(cwd, [], ['--lease', 'src/', '--holder', 'ann']);
  const steps = [write('src/new/c.txt', 'c'), call('move_file', { from: 'b.txt', to: 'src/b.txt' })];
  const second = await paused(cwd, [...steps, write('src2/d.txt', 'd')], ['--holder', 'bob']);
  assert.deepEqual(await listed(cwd), [
    ['src', 'ann', 'held'],
    ['src2/d.txt', 'bob', 'held'],
  ]);
  const { json } = await second.finish();
  assert.match(json.refusals[0].error, /leased to "ann" through `src`/);
  assert.deepEqual(paths(json), ['src2/d.txt']);
  for (const [args, code] of [
    [['--lease', 'src/a.txt'], 1],
    [['--lease', '.'], 1],
    [['--lease', 'src', '--unattended'], 3],
    [['--lease', '../elsewhere'], 64],
  ]) {
    const late = await scripted({}, ['Done.'], { cwd, args });
    assert.deepEqual([late.code, late.requests.length], [code, 0], late.stderr);
    assert.match(late.stderr, code === 64 ? /--lease/ : /"ann"/);
  }
  assert.equal((await first.finish(write('src/own.txt', 'own'))).code, 0);
});

test('--no-auto-lease takes none, and still respects those of others', async () => {
  const cwd = folder();
  const first = await paused(cwd, [write('a.txt', 'a')], ['--no-auto-lease', '--lease', 'b.txt', '--holder', 'ann']);
  assert.deepEqual(held(cwd), [['b.txt', 'ann', 'held']]);
  assert.equal((await writing(cwd, 'b.txt', ['--no-auto-lease'])).code, 1);
  await first.finish();
});

test('a signal releases a lease, and that of a killed holder is taken at once', async () => {
  const cwd = folder();
  await (await paused(cwd, [], ['--lease', 'a.txt'])).kill('SIGTERM');
  assert.deepEqual(held(cwd), []);
  await (await paused(cwd, [], ['--lease', 'a.txt', '--holder', 'ann'])).kill();
  assert.deepEqual(await listed(cwd), [['a.txt', 'ann', 'dead']]);
  const next = await writing(cwd, 'a.txt');
  assert.deepEqual([next.code, next.read('a.txt'), held(cwd)], [0, 'second', []]);
});

test('a lease outlasts its time by a grace period, and is then lost to a silent holder', async () => {
  const cwd = folder();
  const first = await paused(cwd, [], ['--lease', 'a.txt', '--holder', 'ann']);
  const record = recordIn(cwd);
  first.child.kill('SIGSTOP');
  age(record, 61);
  assert.equal((await writing(cwd, 'a.txt')).code, 1);
  age(record, 91);
  const second = await paused(cwd, [write('a.txt', 'second')], ['--holder', 'bob']);
  first.child.kill('SIGCONT');
  const woken = await first.finish(write('a.txt', 'first'));
  assert.deepEqual([woken.code, woken.json.stoppedBecause, paths(woken.json)], [1, 'collision', []]);
  assert.deepEqual(held(cwd), [['a.txt', 'bob', 'held']]);
  assert.equal((await second.finish()).code, 0);
});

test('a holder in another container is judged by its heartbeat, not by its process id', async () => {
  const endedProcess = `${spawnSync('true').pid}-1`;
  const { cwd, record } = leasedFolder((fields) =>
    JSON.stringify({ ...fields, process: endedProcess, place: 'elsewhere' }),
  );
  assert.equal((await writing(cwd, 'a.txt')).code, 1);
  age(record, 91);
  assert.equal((await writing(cwd, 'a.txt')).code, 0);
});

test('a broken store, a torn record and a newer format refuse no write', async () => {
  const broken = await scripted({ '.acuvo/leases': 'a file' }, [write('a.txt', 'a'), write('b.txt', 'b'), 'Done.']);
  assert.deepEqual([broken.code, paths(broken.json)], [0, ['a.txt', 'b.txt']]);
  assert.equal(broken.stderr.match(/Going on without leases/g).length, 1);
  for (const text of ['{"v":1,"hol', '{"v":2,"holder":"ann"}']) {
    const { cwd } = leasedFolder(() => text);
    const next = await writing(cwd, 'a.txt');
    assert.deepEqual([next.code, /format 2/.test(next.stderr)], [0, text.includes('2')]);
  }
});

test('a command that changed a held path is reported with the holder', async () => {
  const cwd = folder({ 'a.txt': 'a', 'gen.cjs': 'require("fs").writeFileSync("a.txt", "generated");' });
  const first = await paused(cwd, [], ['--lease', 'a.txt', '--holder', 'ann']);
  const second = await scripted({}, [run('node gen.cjs'), 'Done.'], { cwd });
  assert.match(second.stderr, /A command changed `a\.txt`, which is leased to "ann"/);
  assert.deepEqual(second.json.conflicts, [{ path: 'a.txt', holder: 'ann', kind: 'overwritten' }]);
  assert.deepEqual(paths(second.json), ['a.txt']);
  await first.finish();
});

const WAITS = `const fs = require('fs');
fs.writeFileSync('own.txt', 'own');
const timer = setInterval(() => fs.existsSync('last.txt') && clearInterval(timer), 20);`;

for (const [name, args, ends] of [
  ['has ended', [], true],
  ['goes on', [], false],
  ['keeps no checkpoint', ['--no-checkpoint'], false],
]) {
  test(`what another terminal that ${name} writes during a command is in neither this run's changes nor its checkpoint`, async () => {
    const cwd = folder({ 'wait.cjs': WAITS, 'old.txt': 'old' });
    const mine = scripted({}, [run('node wait.cjs'), 'Done.'], { cwd });
    await until(() => existsSync(join(cwd, 'own.txt')));
    const other = await paused(cwd, [write('new/b.txt', 'b'), call('delete_file', { path: 'old.txt' })], args);
    if (ends) await other.finish();
    const last = await paused(cwd, [write('last.txt', 'last')]);
    const { json } = await mine;
    await Promise.all([other.finish(), last.finish()]);
    assert.deepEqual([paths(json), json.conflicts], [['own.txt'], []]);
    const { checkpoints } = (await acuvo(['rewind', '--json'], { cwd })).json;
    assert.equal(checkpoints.find(({ id }) => id === json.id).files, 1);
  });
}

/** Runs in this process that all want to write `a.txt` in one folder. */
function sharedFolder() {
  const paths = createPaths(folder());
  const setup = { paths, fleet: { paths, autoLease: true }, keeps: { checkpoint: true }, scope: openScope() };
  const ops = [{ action: 'write', place: paths.resolve('a.txt', 'write').value, bytes: Buffer.from('a') }];
  function startRun() {
    const log = createLog();
    openRun(log, { task: 'write', dryRun: false, strict: false });
    return { write: () => leaseWrites(setup, log, ops), stop: () => closeRun(log, { reason: 'done', detail: '' }) };
  }
  return { cwd: paths.root, scope: setup.scope, startRun };
}

test('among the runs of one process, a lease refuses as "leased" and ends with its run', async () => {
  const { scope, startRun } = sharedFolder();
  const first = startRun();
  const second = startRun();
  assert.equal(first.write().ok, true);
  assert.equal(second.write().kind, 'leased');
  first.stop();
  assert.equal(second.write().ok, true);
  second.stop();
  await scope.close();
});

test('a lease is renewed while it is held, and leaves no timer or listener once its scope closes', async (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] });
  const { cwd, scope, startRun } = sharedFolder();
  const listeners = process.listenerCount('exit');
  const run = startRun();
  run.write();
  const takenOver = recordIn(cwd);
  rmSync(takenOver);
  run.write();
  const record = recordIn(cwd);
  const isRenewed = (file) => {
    age(file, 1000);
    t.mock.timers.tick(5000);
    return Date.now() - statSync(file).mtimeMs < 500_000;
  };
  assert.equal(isRenewed(record), true);
  await scope.close();
  assert.deepEqual([readdirSync(join(cwd, '.acuvo/leases')), process.listenerCount('exit')], [[], listeners]);
  mkdirSync(dirname(record));
  for (const file of [record, takenOver]) {
    writeFileSync(file, '');
    assert.equal(isRenewed(file), false);
  }
});

test("a run that is killed during a command is not given another terminal's write afterwards", async () => {
  const cwd = folder({ 'wait.cjs': WAITS, 'old.txt': 'old' });
  const mine = await paused(cwd, []);
  void mine.finish(run('node wait.cjs'));
  await until(() => existsSync(join(cwd, 'own.txt')));
  const other = await scripted({}, [call('delete_file', { path: 'old.txt' }), 'Done.'], { cwd });
  await mine.kill();
  await writing(cwd, 'last.txt');
  const { checkpoints } = (await acuvo(['rewind', '--json'], { cwd })).json;
  assert.deepEqual([paths(other.json), checkpoints.map(({ files }) => files)], [['old.txt'], [1, 1, 1]]);
});

test('in a conversation, leases last for the turn', needsTmux, async (t) => {
  const pause = gate();
  const term = await session(t, {}, [write('a.txt', 'a'), pause.step], { args: ['--lease', 'src', '--holder', 'ann'] });
  await term.enter('write a');
  await until(() => pause.reached);
  assert.deepEqual(held(term.cwd), [
    ['a.txt', 'ann', 'held'],
    ['src', 'ann', 'held'],
  ]);
  pause.open('Done.');
  await until(() => leasesIn(join(term.cwd, '.acuvo/leases')).length === 0);
  await term.say('/help', 'Ctrl-D');
});
