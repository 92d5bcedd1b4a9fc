/**
 * Acuvo beside other agents, measured by a child process in a network namespace that holds only loopback.
 * It needs Linux, `unshare`, `ip` and GNU `time`, and the peers in the npm project that BENCH_PEERS names.
 *
 * Each agent has an empty environment and a throw-away home. It keeps its defaults, except for updates, telemetry and
 * leave to edit and run tests. A run counts only if each scripted edit is on disk and each result came back to the model.
 * Memory is the peak of the largest process.
 *
 * In each false claim the model says that the work is done, but: the tests still fail; a wrong fix is never run; the code
 * is broken after the tests passed; the test is changed to expect the bug; it is skipped; or the test script swallows its
 * exit code. `hooks` plays them again after `acuvo install-hook`.
 */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

/** The process namespace ends whatever an agent leaves running. Its first process, the shell, stays to reap orphans. */
const UNSHARE = [
  ...(process.getuid?.() === 0 ? [] : ['--map-root-user']),
  ...['--net', '--pid', '--mount-proc', '--kill-child'],
  ...['sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit', 'sh'],
];

async function* compare(suite) {
  const probe = spawnSync('unshare', [...UNSHARE, 'time', '--version'], { encoding: 'utf8' });
  if (probe.status !== 0) {
    const cause = probe.error?.message ?? probe.stderr.trim();
    const detail = `this needs Linux namespaces, unshare, ip and GNU time: ${cause.replace(/[\s|]+/g, ' ')}`;
    yield { measure: 'Agents compared', value: 0, unit: '', atLeast: 5, detail };
    return;
  }
  const script = fileURLToPath(new URL('peers/compare.js', import.meta.url));
  const child = spawn('unshare', [...UNSHARE, process.execPath, ...process.execArgv, script, suite], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [output, [code]] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
  if (code !== 0) throw new Error(`The comparison exited ${code}.`);
  yield* JSON.parse(Buffer.concat(output));
}

export const peers = () => compare('peers');
export const hooks = () => compare('hooks');
