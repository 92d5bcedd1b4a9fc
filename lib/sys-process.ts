/** The one door to other programs. Each runs in a process group of its own, which ends with it. */
import { spawn } from 'node:child_process';
import type { Env } from './core-env.ts';
import { errorMessage } from './core-result.ts';

export interface ProcessSpec {
  argv: readonly string[];
  cwd: string;
  env: Env;
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
  onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void;
}

export interface ProcessExit {
  ended: 'exited' | 'timeout' | 'aborted' | 'not-started';
  /** As a shell reports it: 128 plus the signal for a killed process, 127 for one that did not start. */
  exitCode: number;
  /** Why it did not start. */
  error?: string;
}

export interface RunningProcess {
  /** Settles once the whole tree has ended. Never rejects. */
  done: Promise<ProcessExit>;
  stop(): Promise<ProcessExit>;
}

const groups = new Set<number>();

function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // The group has already ended.
  }
}

process.on('exit', () => groups.forEach(killGroup));

export function startProcess(spec: ProcessSpec): RunningProcess {
  const [program = '', ...args] = spec.argv;
  const child = spawn(program, args, {
    cwd: spec.cwd,
    env: spec.env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const { pid } = child;
  let ended: ProcessExit['ended'] = 'exited';
  const end = (why: ProcessExit['ended']): void => {
    ended = why;
    if (pid) killGroup(pid);
  };
  if (pid) groups.add(pid);
  const timer = spec.timeoutMs ? setTimeout(end, spec.timeoutMs, 'timeout') : undefined;
  const abort = (): void => end('aborted');
  spec.signal?.addEventListener('abort', abort);
  child.stdout.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stdout'));
  child.stderr.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stderr'));
  child.on('exit', () => end(ended));
  const done = new Promise<ProcessExit>((resolve) => {
    child.on('error', (error) => resolve({ ended: 'not-started', exitCode: 127, error: errorMessage(error) }));
    child.on('close', (code) => resolve({ ended, exitCode: code ?? 137 }));
  }).finally(() => {
    clearTimeout(timer);
    spec.signal?.removeEventListener('abort', abort);
    if (pid) groups.delete(pid);
  });
  return {
    done,
    stop: () => {
      abort();
      return done;
    },
  };
}
