/** The one door to other programs. Each runs with no stdin and no terminal, and all that it started ends with it. */
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Env } from './core-env.ts';
import { errorCode, errorMessage } from './core-result.ts';
import { SYSTEM, withOneSpelling } from './sys-platform.ts';
import { invocationOf } from './sys-platform-start.ts';
import { endWithUs, type ProcessTree, signalTree } from './sys-process-tree.ts';
import { sharedWatchdog } from './sys-process-watchdog.ts';
import { DISK } from './sys-which.ts';

export interface ProcessSpec {
  /** The program, and then its arguments. */
  argv: readonly string[];
  cwd: string;
  /** The whole environment: nothing of ours is inherited. */
  env: Env;
  /** Ends the program, with SIGTERM and then SIGKILL. */
  signal?: AbortSignal | undefined;
  /** Ends it likewise after this long. Absent or 0 for no limit. */
  timeoutMs?: number | undefined;
  onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void;
  /** The descriptors of two open files, which take its output and its errors in place of `onOutput`. */
  printsTo?: readonly [number, number] | undefined;
  /** Opens a two-way pipe on its descriptor 3. */
  channel?: boolean;
  /** Opens `channel` and a pipe on descriptor 4 for its replies. We do not stay alive for its sake. */
  servant?: boolean;
  /** Opens a pipe to its standard input. We do not stay alive for its sake. */
  input?: boolean;
  /** If it exits by itself, what it has started is left running. */
  leavesChildren?: boolean;
}

export interface ProcessExit {
  ended: 'exited' | 'timeout' | 'aborted' | 'not-started';
  /**
   * As a shell reports it: 128 plus the signal for a killed process, 127 for one that did not start. Never 0 for one
   * that was cut short, however gracefully it left.
   */
  exitCode: number;
  /** Why it did not start. */
  error?: string;
}

export interface RunningProcess {
  /** Settles once the whole tree has ended. Never rejects. */
  done: Promise<ProcessExit>;
  /** Ends the tree, and gives `done`. */
  stop(): Promise<ProcessExit>;
  /** Absent for a program that did not start. */
  tree?: ProcessTree;
  /** Its descriptor 3, if `channel` or `servant` asked for it. */
  channel?: Duplex | undefined;
  /** Its descriptor 4, if `servant` asked for it. */
  replies?: Duplex | undefined;
  /** Its standard input, if `input` asked for it. */
  input?: Duplex | undefined;
}

/** Why we end a program before it is done. */
type Cut = 'timeout' | 'aborted';

/** Between SIGTERM and SIGKILL. */
const GRACE_MS = 1000;
/** How long output may still arrive once its writer should be gone. */
const DRAIN_MS = 100;
/** A longer delay would overflow and fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** A shell reports a killed process as this plus the signal's number. */
const SIGNAL_BASE = 128;
const TERMINATED = SIGNAL_BASE + 15;
const NOT_STARTED = 127;

const START_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'the program, its interpreter or its folder does not exist',
  EACCES: 'it is not executable',
  E2BIG: 'its arguments are too long',
};

function notStarted(error: unknown): ProcessExit {
  const why = START_FAILURES[errorCode(error) ?? ''] ?? errorMessage(error);
  return { ended: 'not-started', exitCode: NOT_STARTED, error: why };
}

/** Waits for `event`, but for no more than `ms` and one last look at the pipes. */
function atMost(ms: number, event: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => setImmediate(resolve), ms);
    void event.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

async function shellCode({ exitCode, signalCode }: ChildProcess): Promise<number> {
  if (exitCode !== null) return exitCode;
  const { constants } = await import('node:os');
  return SIGNAL_BASE + constants.signals[signalCode ?? 'SIGKILL'];
}

/** Waits until the program exits or is cut short, and then ends whatever is left of its tree. */
async function supervise(
  child: ChildProcess,
  tree: ProcessTree,
  cut: Promise<Cut>,
  leavesChildren = false,
): Promise<ProcessExit> {
  const exited = new Promise<'exited'>((resolve) => child.once('exit', () => resolve('exited')));
  const closed = new Promise((resolve) => child.once('close', resolve));
  const ended = await Promise.race([exited, cut]);
  if (ended !== 'exited') signalTree(tree, 'SIGTERM');
  await atMost(ended === 'exited' ? DRAIN_MS : GRACE_MS, closed);
  if (ended !== 'exited' || !leavesChildren) signalTree(tree, 'SIGKILL');
  // Where there are no process groups, this is all that works.
  child.kill('SIGKILL');
  await atMost(GRACE_MS, exited);
  // A descendant that could not be found may hold the pipes open for ever.
  await atMost(DRAIN_MS, closed);
  for (const pipe of child.stdio) pipe?.destroy();
  child.unref();
  const exitCode = await shellCode(child);
  return { ended, exitCode: ended === 'exited' ? exitCode : exitCode || TERMINATED };
}

function settled(exit: ProcessExit | Promise<ProcessExit>): RunningProcess {
  const done = Promise.resolve(exit);
  return { done, stop: () => done };
}

/** Throws, as `spawn` does, for some of the programs that cannot start. The others have no `pid`. */
function spawnMarked(spec: ProcessSpec, mark: string): ChildProcess {
  const stdio: StdioOptions = [spec.input ? 'pipe' : 'ignore', ...(spec.printsTo ?? (['pipe', 'pipe'] as const))];
  stdio.push(spec.channel || spec.servant ? 'pipe' : 'ignore');
  if (spec.servant) stdio.push('pipe');
  const { argv, verbatim = false } = invocationOf(spec, DISK);
  const [program = '', ...args] = argv;
  return spawn(program, args, {
    cwd: spec.cwd,
    env: withOneSpelling({ ...spec.env, [mark]: '1' }),
    stdio,
    // Detached, a Windows program would get a console window of its own and outlive us.
    detached: SYSTEM.hasSignals,
    windowsHide: true,
    windowsVerbatimArguments: verbatim,
  });
}

/** A write to a program that has ended fails, and `done` says why. So the pipe's own errors are ignored. */
function pipeAt(child: ChildProcess, descriptor: number): Duplex | undefined {
  const pipe = (child.stdio[descriptor] ?? undefined) as Duplex | undefined;
  pipe?.on('error', () => {});
  return pipe;
}

export function startProcess(spec: ProcessSpec): RunningProcess {
  if (spec.signal?.aborted) return settled({ ended: 'aborted', exitCode: TERMINATED });
  const watchdog = sharedWatchdog();
  const mark = watchdog.announce(spec.env);
  const startedAt = Date.now();
  let child: ChildProcess;
  try {
    child = spawnMarked(spec, mark);
  } catch (error) {
    watchdog.cancel();
    return settled(notStarted(error));
  }
  if (child.pid === undefined) {
    watchdog.cancel();
    const failure = new Promise((resolve) => child.once('error', resolve));
    return settled(failure.then(notStarted));
  }

  const tree: ProcessTree = { pid: child.pid, mark, env: spec.env, startedAt, strays: new Set() };
  const release = endWithUs(tree, watchdog);
  child.once('exit', () => {
    tree.exited = true;
  });
  child.once('close', () => {
    tree.closed = true;
  });
  child.stdout?.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stdout'));
  child.stderr?.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stderr'));
  if (spec.servant || spec.input) {
    child.unref();
    for (const pipe of child.stdio) (pipe as Socket | null)?.unref();
  }

  let cutShort: (why: Cut) => void;
  const cut = new Promise<Cut>((resolve) => {
    cutShort = resolve;
  });
  const abort = (): void => cutShort('aborted');
  const timeoutMs = Math.min(spec.timeoutMs ?? 0, MAX_TIMER_MS);
  const timer = timeoutMs ? setTimeout(() => cutShort('timeout'), timeoutMs) : undefined;
  spec.signal?.addEventListener('abort', abort);
  const done = supervise(child, tree, cut, spec.leavesChildren).finally(() => {
    release();
    clearTimeout(timer);
    spec.signal?.removeEventListener('abort', abort);
  });
  return {
    done,
    tree,
    input: pipeAt(child, 0),
    channel: pipeAt(child, 3),
    replies: pipeAt(child, 4),
    stop() {
      abort();
      return done;
    },
  };
}

/** Runs a program that prints little to its end, and gives all that it printed. */
export async function runProgram(spec: ProcessSpec): Promise<ProcessExit & { stdout: string; stderr: string }> {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const exit = await startProcess({ ...spec, onOutput: (chunk, stream) => chunks[stream].push(chunk) }).done;
  return { ...exit, stdout: Buffer.concat(chunks.stdout).toString(), stderr: Buffer.concat(chunks.stderr).toString() };
}
