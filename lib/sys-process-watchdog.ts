/** A small shell process that ends our programs if we are killed outright, when no code of ours can run. */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { type Scope, sharedScope } from './sys-scope.ts';

export interface Watchdog {
  /**
   * Call this before starting a program, and put the variable that it names in the program's environment. Until
   * `watch` is called, that mark is all that the watchdog can find the program by.
   */
  announce(): string;
  /** The program that was announced did not start. */
  cancel(): void;
  watch(group: number): void;
  forget(group: number): void;
}

interface Shell {
  send(line: string): void;
  /** Settles once the shell has gone. It ends no program on its way. */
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

/** If the shell fails, programs still end with us unless we are killed outright. So its errors are ignored. */
function startShell(markPrefix: string): Shell {
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'acuvo-watchdog', markPrefix], {
    cwd: '/',
    env: { PATH: '/usr/bin:/bin' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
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
  // On Windows, Node's own job object ends our children with us.
  const shell = process.platform === 'win32' ? undefined : startShell(markPrefix);
  const groups = new Set<number>();
  let markCount = 0;
  let scopeClosed = false;

  function sendGroups(...extraWords: string[]): void {
    shell?.send([...groups, ...extraWords].join(' '));
  }

  /** A program that was started outside any scope may outlast the shared one, and is watched until it ends. */
  async function stopIfUnneeded(): Promise<void> {
    if (scopeClosed && groups.size === 0) await shell?.stop();
  }

  scope.defer(() => {
    scopeClosed = true;
    return stopIfUnneeded();
  });
  return {
    announce() {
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
