/** Runs a program with a minimal environment, and measures the CPU time of all that it starts. */
import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Enough for a toolchain to find itself and its caches. */
const KEPT = /^(?:PATH|HOME|TMPDIR|LANG|(?:CARGO|RUSTUP|JAVA)_HOME|PYENV_ROOT|GO(?:ROOT|PATH|CACHE|MODCACHE))$/;
const TIME_LIMIT_MS = 300_000;
const JOIN_AND_RUN = 'echo $$ > "$0/cgroup.procs" && exec "$@"';

export const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => KEPT.test(name)));
export const stop = new AbortController();

/**
 * A new cgroup (version 2) under our own, or nothing if we may not make one. A parent's rusage would not do: it lacks
 * the processes that nobody waited for, as in a sandbox's own pid namespace.
 */
function makeCgroup() {
  try {
    const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync('/proc/self/mounts', 'utf8'))[1];
    const own = /^0::(.*)/m.exec(readFileSync('/proc/self/cgroup', 'utf8'))[1];
    return mkdtempSync(join(mount, own, 'acuvo-commits-'));
  } catch {
    return undefined;
  }
}

const cpuSecondsOf = (cgroup) => /^usage_usec (\d+)/m.exec(readFileSync(join(cgroup, 'cpu.stat'), 'utf8'))[1] / 1e6;

/** Ends what the program left running, since a cgroup must be empty to be removed. */
async function removeCgroup(cgroup) {
  const isInUse = () => readFileSync(join(cgroup, 'cgroup.procs'), 'utf8') !== '';
  if (isInUse() && existsSync(join(cgroup, 'cgroup.kill'))) writeFileSync(join(cgroup, 'cgroup.kill'), '1');
  for (let tries = 0; tries < 50 && isInUse(); tries++) await sleep(100);
  if (!isInUse()) rmdirSync(cgroup);
}

function endGroup(child) {
  try {
    process.kill(-child.pid);
  } catch {
    // It has ended already.
  }
}

function waitFor(child) {
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8');
    child[name].on('data', (text) => {
      output[name] += text;
    });
  }
  return new Promise((done, fail) => {
    child.on('error', fail);
    child.on('close', (exitCode) => done({ exitCode, ...output }));
  });
}

/** Gives { exitCode, stdout, stderr, seconds, cpu }. `cpu` is user and system seconds, or null without a cgroup. */
export async function run(command, cwd, extraEnv = {}) {
  stop.signal.throwIfAborted();
  const cgroup = makeCgroup();
  const [program, ...args] = cgroup ? ['sh', '-c', JOIN_AND_RUN, cgroup, ...command] : command;
  const started = performance.now();
  const options = { cwd, env: { ...env, ...extraEnv }, stdio: ['ignore', 'pipe', 'pipe'], detached: true };
  const child = spawn(program, args, options);
  const timer = setTimeout(() => endGroup(child), TIME_LIMIT_MS);
  stop.signal.onabort = () => endGroup(child);
  try {
    const result = await waitFor(child);
    stop.signal.throwIfAborted();
    return { ...result, seconds: (performance.now() - started) / 1000, cpu: cgroup ? cpuSecondsOf(cgroup) : null };
  } finally {
    clearTimeout(timer);
    stop.signal.onabort = null;
    if (cgroup) await removeCgroup(cgroup);
  }
}
