import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startProcess } from '../lib/sys-process.ts';
import { openScope } from '../lib/sys-scope.ts';
import { findProgram } from '../lib/sys-which.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const env = { PATH: process.env.PATH };
const linux = needs('setsid true', 'test -d /proc/self');

/** `ready` settles at the first output. */
function shell(script, options = {}) {
  const { promise: ready, resolve } = withResolvers();
  let output = '';
  const onOutput = (chunk) => {
    output += chunk;
    resolve();
  };
  const running = startProcess({ argv: ['/bin/sh', '-c', script], cwd: folder(), env, onOutput, ...options });
  return { ...running, ready, output: () => output };
}

function withResolvers() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

async function assertGone(output) {
  const pids = output.match(/\d+/g);
  const alive = () =>
    /^\s*[^Z\s]/m.test(spawnSync('ps', ['-o', 'stat=', '-p', pids.join()], { encoding: 'utf8' }).stdout);
  for (let tries = 0; tries < 100 && alive(); tries++) await sleep(50);
  assert.ok(!alive(), `still running: ${pids}`);
}

test('exit codes are as a shell gives them, and stdin is empty', async () => {
  for (const [script, exitCode] of [
    ['exit 3', 3],
    ['kill -s SEGV $$', 139],
    ['read line', 1],
  ])
    assert.deepEqual(await shell(script).done, { ended: 'exited', exitCode });
});

test('what cannot start says why', async () => {
  for (const [argv, error] of [
    [['/no/such'], /does not exist/],
    [[folder()], /not executable/],
    [['a\0'], /null bytes/],
  ]) {
    const exit = await startProcess({ argv, cwd: folder(), env }).done;
    assert.deepEqual([exit.ended, exit.exitCode], ['not-started', 127]);
    assert.match(exit.error, error);
  }
});

test('an aborted signal starts nothing', async () => {
  const cwd = folder();
  assert.equal((await shell('touch ran', { cwd, signal: AbortSignal.abort() }).done).ended, 'aborted');
  assert.ok(!existsSync(join(cwd, 'ran')));
});

test('a child that holds the pipe open neither delays the result nor survives', async () => {
  const running = shell('sleep 600 & echo $!');
  assert.deepEqual(await running.done, { ended: 'exited', exitCode: 0 });
  await assertGone(running.output());
});

test('a timeout ends a whole pipeline and keeps its output', async () => {
  const running = shell('sleep 600 | sleep 600 & echo $$ $!; wait', { timeoutMs: 500 });
  assert.deepEqual(await running.done, { ended: 'timeout', exitCode: 143 });
  await assertGone(running.output());
});

test('SIGTERM comes first, and a graceful exit is still no success', async () => {
  const controller = new AbortController();
  const running = shell('trap "echo bye; exit 0" TERM; echo up; while :; do sleep 1 & wait; done', {
    signal: controller.signal,
  });
  await running.ready;
  controller.abort();
  assert.deepEqual(await running.done, { ended: 'aborted', exitCode: 143 });
  assert.match(running.output(), /bye/);
});

test('SIGKILL follows for a program that ignores SIGTERM', async () => {
  const running = shell('trap "" TERM; echo $$; sleep 600');
  await running.ready;
  assert.deepEqual(await running.stop(), { ended: 'aborted', exitCode: 137 });
});

test('a descendant that left the group ends too, found by its mark or by its parent', linux, async () => {
  const orphan = shell(
    `setsid sh -c 'echo $$ > pid; exec sleep 600' & until test -s pid; do sleep 0.01; done; cat pid`,
  );
  await orphan.done;
  await assertGone(orphan.output());
  const unmarked = shell(`env -i setsid /bin/sh -c 'echo $$; exec sleep 600' & wait`);
  await unmarked.ready;
  await unmarked.stop();
  await assertGone(unmarked.output());
});

const library = (name) => JSON.stringify(new URL(`../lib/${name}.ts`, import.meta.url));

/** Runs `body` as a program that uses the library, and gives what it printed. */
async function hostProgram(body) {
  const source = `
    import { startProcess } from ${library('sys-process')};
    import { openScope } from ${library('sys-scope')};
    const start = (script, options) => startProcess({ argv: ['/bin/sh', '-c', script], cwd: '/', env: process.env, ...options });
    ${body}`;
  const register = new URL('support/register.js', import.meta.url).href;
  const host = spawn(process.execPath, ['--import', register, '--input-type=module', '-e', source], { env });
  const [output] = await Promise.all([text(host.stdout), once(host, 'exit')]);
  return output;
}

for (const ending of ['process.exit()', 'process.kill(process.pid, "SIGKILL")'])
  test(`children end when we do, by ${ending}, also after an earlier scope has closed`, linux, async () => {
    const output = await hostProgram(`
      const earlier = openScope();
      await start('true').done;
      await earlier.close();
      const onOutput = (chunk) => process.stdout.write(chunk, () => setTimeout(() => ${ending}, 200));
      start('setsid sleep 600 & echo $$ $!; wait', { onOutput });`);
    await assertGone(output);
  });

/** The ids of this process's watchdogs, those that have ended and not been awaited included. */
function watchdogs() {
  const table = spawnSync('ps', ['-o', 'pid=,args=', '--ppid', `${process.pid}`], { encoding: 'utf8' }).stdout;
  return table.match(/^ *\d+(?= (?:\/bin\/sh -c while read|\[sh\] <defunct>))/gm) ?? [];
}

test('the last scope to close leaves no child process and no exit listener', linux, async () => {
  folder();
  const listeners = process.listenerCount('exit');
  for (const round of [1, 2]) {
    const first = openScope();
    const second = openScope();
    const running = shell('echo up; sleep 600');
    await running.ready;
    assert.equal(process.listenerCount('exit'), listeners + 1);
    await running.stop();
    await first.close();
    assert.equal(watchdogs().length, 1, `round ${round}`);
    await second.close();
    assert.deepEqual([watchdogs(), process.listenerCount('exit')], [[], listeners]);
  }
});

test('a program that belongs to no scope outlasts the last one, and is watched until it ends', linux, async () => {
  const running = shell('echo up; sleep 600');
  await running.ready;
  await openScope().close();
  const [watchdog] = watchdogs();
  assert.ok(watchdog);
  assert.equal((await running.stop()).ended, 'aborted');
  await assertGone(watchdog);
});

test('a relative PATH entry supplies no program', () => {
  assert.equal(findProgram('sh', { PATH: '/bin' }), '/bin/sh');
  assert.equal(findProgram('sh', { PATH: `${'../'.repeat(20)}bin` }), undefined);
});
