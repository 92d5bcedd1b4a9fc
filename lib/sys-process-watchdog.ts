/** A small process that ends our programs if we are killed outright, when no code of ours can run. */
import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Env } from './core-env.ts';
import { attempt } from './core-result.ts';
import { SH, SYSTEM, systemVariables } from './sys-platform.ts';
import { descendantsIn, processListCommand } from './sys-platform-processes.ts';
import { invocationOf } from './sys-platform-start.ts';
import { type Scope, sharedScope } from './sys-scope.ts';
import { DISK } from './sys-which.ts';

export interface Watchdog {
  /**
   * Call this before starting a program, and put the variable that it names in the program's environment. Until
   * `watch` is called, that mark is all that the watchdog can find the program by. `env` is the program's.
   */
  announce(env: Env): string;
  /** The program that was announced did not start. */
  cancel(): void;
  watch(group: number): void;
  forget(group: number): void;
}

interface Watcher {
  send(line: string): void;
  /** Settles once the watcher has gone. It ends no program on its way. */
  stop(): Promise<void>;
}

/**
 * Keeps the last line that it was sent: the ids of process groups, and perhaps the word `starting`. Its input ends
 * when we do, however we end. It then kills those groups, and every process whose environment holds `$1`.
 */
const SCRIPT = `while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in \${groups%starting}; do kill -s KILL -- "-$group"; done
for file in $(grep -l "$1" /proc/[0-9]*/environ); do file=\${file#/proc/}; kill -s KILL "\${file%/*}"; done`;

/**
 * The same for Windows, in JavaScript. There the programs that we started end with us, and what they started does not.
 * Its arguments are the time of its start, and the command that lists processes.
 */
const windowsScript = (): string => `const [since, program, ...args] = process.argv.slice(1);
let ids = [];
const lines = require('node:readline').createInterface({ input: process.stdin });
lines.on('line', (line) => { ids = line.split(' ').map(Number).filter(Boolean); });
lines.on('close', () => {
  if (ids.length === 0) return;
  const listing = String(require('node:child_process').spawnSync(program, args, { windowsHide: true }).stdout);
  for (const id of ids.flatMap((root) => (${descendantsIn})(listing, root, Number(since)))) {
    try { process.kill(id); } catch {}
  }
});`;

function spawnWatcher(markPrefix: string, env: Env): ChildProcess {
  const options: SpawnOptions = { cwd: '/', detached: true, windowsHide: true, stdio: ['pipe', 'ignore', 'ignore'] };
  if (SYSTEM.hasSignals)
    return spawn(SH, ['-c', SCRIPT, 'acuvo-watchdog', markPrefix], { ...options, env: { PATH: '/usr/bin:/bin' } });
  const list = invocationOf({ argv: processListCommand(env), cwd: '/', env }, DISK);
  const args = ['-e', windowsScript(), '--', `${Date.now()}`, ...list.argv];
  return spawn(process.execPath, args, { ...options, env: systemVariables(env) });
}

/** If the watcher fails, programs still end with us unless we are killed outright. So its errors are ignored. */
function startWatcher(markPrefix: string, env: Env): Watcher {
  const child = spawnWatcher(markPrefix, env);
  const gone = new Promise<void>((resolve) => {
    child.on('close', () => resolve());
    child.on('error', () => resolve());
  });
  const input = child.stdin as Socket | null;
  input?.on('error', () => {});
  input?.unref();
  child.unref();
  return {
    send(line) {
      input?.write(`${line}\n`);
    },
    async stop() {
      if (child.pid === undefined) return;
      child.ref();
      child.kill('SIGKILL');
      await gone;
    },
  };
}

function startWatchdog(scope: Scope): Watchdog {
  // A mark is a variable's name, not its value, so that a run inside a run keeps both marks.
  const markPrefix = `ACUVO_TREE_${process.pid}_${process.hrtime.bigint()}_`;
  let watcher: Watcher | undefined;
  const groups = new Set<number>();
  let markCount = 0;
  let scopeClosed = false;

  function sendGroups(...extraWords: string[]): void {
    watcher?.send([...groups, ...extraWords].join(' '));
  }

  /** A program that was started outside any scope may outlast the shared one, and is watched until it ends. */
  async function stopIfUnneeded(): Promise<void> {
    if (scopeClosed && groups.size === 0) await watcher?.stop();
  }

  scope.defer(() => {
    scopeClosed = true;
    return stopIfUnneeded();
  });
  return {
    announce(env) {
      attempt(() => {
        watcher ??= startWatcher(markPrefix, env);
      });
      sendGroups('starting');
      markCount++;
      return `${markPrefix}${markCount}`;
    },
    cancel() {
      sendGroups();
    },
    watch(group) {
      groups.add(group);
      sendGroups();
    },
    forget(group) {
      groups.delete(group);
      sendGroups();
      void stopIfUnneeded();
    },
  };
}

/** One serves every engine in the process. It starts on first use, and ends when the last engine closes. */
export function sharedWatchdog(): Watchdog {
  return sharedScope().once(startWatchdog);
}
