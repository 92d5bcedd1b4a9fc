/** The one door to other programs. Each runs with no stdin and no terminal, and all that it started ends with it. */
import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Env } from './core-env.ts';
import { errorCode, errorMessage } from './core-result.ts';
import { textOf } from './sys-file.ts';
import { type Invocation, invocationOf } from './sys-platform.ts';
import { nextMark, type ProcessTree, releaseTree, signalTree, trackTree } from './sys-process-tree.ts';
import { isExecutable } from './sys-which.ts';

export interface ProcessSpec extends Invocation {
  cwd: string;
  env: Env;
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
  onOutput?: (chunk: Buffer, stream: 'stdout' | 'stderr') => void;
  /** Opens a two-way pipe on its descriptor 3. */
  channel?: boolean;
  /** Opens `channel` and a pipe on descriptor 4 for its replies. We do not stay alive for its sake. */
  servant?: boolean;
  /** Opens a pipe to its standard input. We do not stay alive for its sake. */
  input?: boolean;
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
  stop(): Promise<ProcessExit>;
  /** Absent for a program that did not start. */
  tree?: ProcessTree;
  channel?: Duplex | undefined;
  replies?: Duplex | undefined;
  input?: Duplex | undefined;
}

/** Between SIGTERM and SIGKILL. */
const GRACE_MS = 1000;
/** How long output may still arrive once its writer should be gone. */
const DRAIN_MS = 100;
/** A longer delay would overflow and fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const TERMINATED = 143;

const START_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'the program, its interpreter or its folder does not exist',
  EACCES: 'it is not executable',
  E2BIG: 'its arguments are too long',
};

function notStarted(error: unknown): ProcessExit {
  return { ended: 'not-started', exitCode: 127, error: START_FAILURES[errorCode(error) ?? ''] ?? errorMessage(error) };
}

/** Waits for `event`, but for no more than `ms` and one last look at the pipes. */
function atMost(ms: number, event: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => setImmediate(resolve), ms);
    void event.then(() => resolve(clearTimeout(timer)));
  });
}

async function shellCode({ exitCode, signalCode }: ChildProcess): Promise<number> {
  if (exitCode !== null) return exitCode;
  const { constants } = await import('node:os');
  return 128 + constants.signals[signalCode ?? 'SIGKILL'];
}

async function supervise(
  child: ChildProcess,
  tree: ProcessTree,
  cut: Promise<'timeout' | 'aborted'>,
): Promise<ProcessExit> {
  const exited = new Promise<'exited'>((resolve) => child.once('exit', () => resolve('exited')));
  const closed = new Promise((resolve) => child.once('close', resolve));
  const ended = await Promise.race([exited, cut]);
  if (ended !== 'exited') signalTree(tree, 'SIGTERM');
  await atMost(ended === 'exited' ? DRAIN_MS : GRACE_MS, closed);
  signalTree(tree, 'SIGKILL');
  // Where there are no process groups, this is all that works.
  child.kill('SIGKILL');
  await atMost(GRACE_MS, exited);
  // A descendant that could not be found may hold the pipes open for ever.
  await atMost(DRAIN_MS, closed);
  for (const pipe of child.stdio) pipe?.destroy();
  child.unref();
  releaseTree(tree);
  const exitCode = await shellCode(child);
  return { ended, exitCode: ended === 'exited' ? exitCode : exitCode || TERMINATED };
}

function settled(exit: ProcessExit | Promise<ProcessExit>): RunningProcess {
  const done = Promise.resolve(exit);
  return { done, stop: () => done };
}

export function startProcess(spec: ProcessSpec): RunningProcess {
  if (spec.signal?.aborted) return settled({ ended: 'aborted', exitCode: TERMINATED });
  const mark = nextMark();
  let child: ChildProcess;
  try {
    const env = { ...spec.env, [mark]: '1' };
    const stdio: StdioOptions = [spec.input ? 'pipe' : 'ignore', 'pipe', 'pipe', spec.channel ? 'pipe' : 'ignore'];
    if (spec.servant) stdio.splice(3, 1, 'pipe', 'pipe');
    const { argv, verbatim = false } = invocationOf(spec, process.platform, { isProgram: isExecutable, textOf });
    const [program = '', ...args] = argv;
    // Detached, a Windows program would get a console window of its own and outlive us.
    const how = { detached: process.platform !== 'win32', windowsHide: true, windowsVerbatimArguments: verbatim };
    child = spawn(program, args, { cwd: spec.cwd, env, stdio, ...how });
  } catch (error) {
    return settled(notStarted(error));
  }
  if (child.pid === undefined) return settled(new Promise((resolve) => child.once('error', resolve)).then(notStarted));

  let cutShort: (why: 'timeout' | 'aborted') => void;
  const cut = new Promise<'timeout' | 'aborted'>((resolve) => {
    cutShort = resolve;
  });
  const abort = (): void => cutShort('aborted');
  const timeoutMs = Math.min(spec.timeoutMs ?? 0, MAX_TIMER_MS);
  const timer = timeoutMs ? setTimeout(() => cutShort('timeout'), timeoutMs) : undefined;
  spec.signal?.addEventListener('abort', abort);
  child.stdout?.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stdout'));
  child.stderr?.on('data', (chunk: Buffer) => spec.onOutput?.(chunk, 'stderr'));
  if (spec.servant || spec.input) for (const handle of [child, ...child.stdio]) (handle as Socket | null)?.unref();
  const tree = trackTree(child.pid, mark, spec.env);
  child.once('exit', () => Object.assign(tree, { exited: true }));
  const done = supervise(child, tree, cut).finally(() => {
    clearTimeout(timer);
    spec.signal?.removeEventListener('abort', abort);
  });
  return {
    done,
    tree,
    // A write to a program that has ended fails, and `done` says why.
    channel: (child.stdio[3] as Duplex | null)?.on('error', () => {}),
    replies: (child.stdio[4] as Duplex | undefined)?.on('error', () => {}),
    input: (child.stdin as Duplex | null)?.on('error', () => {}),
    stop: () => {
      abort();
      return done;
    },
  };
}
