import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { promisify } from 'node:util';
import { browserOf, sender } from '../lib/page-browser.ts';
import { findBrowser } from '../lib/page-find.ts';
import { withTab } from '../lib/page-tab.ts';
import { openScope } from '../lib/sys-scope.ts';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const env = { PATH: process.env.PATH, HOME: folder() };

/** A process that has ended but has not been collected yet has no command line. */
function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

/** Stands in for a browser: it never answers, and writes its TMPDIR beside itself. */
function silentBrowser() {
  const program = join(folder({ browser: '#!/bin/sh\necho "$TMPDIR" > "$0.tmp"\nexec sleep 60' }), 'browser');
  chmodSync(program, 0o755);
  return program;
}

test('closing the scope leaves no process and no folder', needs('chromium --version', 'ls /proc'), async () => {
  const scope = openScope();
  const spec = { scope, env, signal: new AbortController().signal };
  assert.ok((await withTab(spec, [], (tab) => tab.send('Runtime.evaluate', { expression: '1' }))).ok);
  const send = sender(browserOf(scope, findBrowser(env), env), []);
  const pids = (await send('SystemInfo.getProcessInfo')).processInfo.map(({ id }) => id);
  const [, profile] = /--user-data-dir=([^\0 ]+)/.exec(pids.map(commandLineOf).join('\0'));
  assert.ok(existsSync(profile));
  await scope.close();
  assert.deepEqual(pids.filter(commandLineOf), []);
  assert.deepEqual(
    readdirSync('/proc').filter((pid) => commandLineOf(pid).includes(profile)),
    [],
  );
  assert.equal(existsSync(profile), false);
});

test('each scope has its own browser, and one that has died is replaced', async () => {
  const program = silentBrowser();
  const first = openScope();
  const second = openScope();
  const browser = browserOf(first, program, env);
  const other = browserOf(second, program, env);
  assert.equal(browserOf(first, program, env), browser);
  await first.close();
  assert.deepEqual([browser.gone.aborted, other.gone.aborted], [true, false]);
  await second.close();

  const third = openScope();
  const dead = browserOf(third, 'false', env);
  await assert.rejects(sender(dead, [])('Browser.getVersion'), /ended with exit 1/);
  assert.notEqual(browserOf(third, program, env), dead);
  await third.close();
});

test('a crash leaves no folder, even where the socket needs a shorter one than the profile', async () => {
  const program = silentBrowser();
  const long = 'long'.repeat(15);
  const TMPDIR = join(folder({ [`${long}/kept`]: '' }), long);
  const script = `import { readFileSync } from 'node:fs';
    import { browserOf } from '${new URL('../lib/page-browser.ts', import.meta.url)}';
    import { openScope } from '${new URL('../lib/sys-scope.ts', import.meta.url)}';
    browserOf(openScope(), '${program}', process.env);
    setInterval(() => {
      let started = false;
      try { started = readFileSync('${program}.tmp').length > 0 } catch {}
      if (started) throw new Error('crashed');
    }, 10);`;
  const args = ['--import', new URL('support/register.js', import.meta.url).href, '--input-type=module', '-e', script];
  await assert.rejects(promisify(execFile)(process.execPath, args, { env: { ...env, TMPDIR } }), /Error: crashed/);
  const socketFolder = readFileSync(`${program}.tmp`, 'utf8').trim();
  assert.match(socketFolder, /^\/tmp\/acuvo-socket-/);
  assert.equal(existsSync(socketFolder), false);
  assert.deepEqual(
    readdirSync(TMPDIR).filter((name) => name.startsWith('acuvo-page-')),
    [],
  );
});
