/** A program that may outlast the call that started it, with its output so far. It ends with its run, or is kept. */
import { setTimeout as sleep } from 'node:timers/promises';
import { launch, sandboxOf } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import type { Launch } from './command-policy.ts';
import type { CommandSettings } from './command-settings.ts';
import type { CommandStep } from './command-step.ts';
import { ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { type ProcessExit, type RunningProcess, startProcess } from './sys-process.ts';
import { signalTree } from './sys-process-tree.ts';
import type { Relay } from './sys-relay.ts';

export interface Child extends RunningProcess {
  exit?: ProcessExit;
  /** It is the session's, and outlives the run. */
  kept: boolean;
  /** Present for a sealed program, whose ports are reached through it. */
  relay?: Relay | undefined;
  /** The end of its output, read or not. */
  recent: string;
  /** What it has printed since the last time. */
  read(): string;
}

/** A program that the model started and knows by its `id`. */
export interface NamedProcess {
  id: string;
  command: string;
  step: CommandStep;
  child: Child;
  /** The ports that have answered HTTP. */
  httpPorts: Set<number>;
}

/** Holds the processes of a session from turn to turn. */
export interface ProcessKeeper {
  readonly processes: NamedProcess[];
  /** Is told of each process that has started and still runs. */
  watch(kept: NamedProcess): void;
  /** Stops what holds the port that these failed tests wanted. Says whether anything did. */
  freePort(testOutput: string): Promise<boolean>;
  /** Stops whatever has been in the tests' way before. */
  standAside(): Promise<void>;
  /** Starts again what was stopped for the tests. */
  resume(): Promise<void>;
}

/** What one run has started, the ended included. */
export interface Background {
  commands: CommandSettings;
  children: Child[];
  /** With a `keeper`, these are its list. */
  processes: NamedProcess[];
  keeper?: ProcessKeeper | undefined;
  /** `eventsSeen` is how much of the log had been written at its last reply. */
  repl?: { child: Child; eventsSeen: number } | undefined;
}

const RECENT_CHARS = 100_000;
const MAX_WAIT_MS = 30_000;

export const waitLimitMs = ({ commands }: Background): number => Math.min(commands.timeoutMs, MAX_WAIT_MS);

/** Keeps the start and the end of what was added since the last `read`. */
export function boundedText({ commands }: Background): { add(text: string): void; read(): string } {
  const fresh = () => new OutputCapture(commands.maxChars(), () => undefined);
  let capture = fresh();
  function read(): string {
    const { head, tail, omittedBytes } = capture.finish();
    capture = fresh();
    const start = omittedBytes > 0 ? `${head.trimEnd()}\n[… ${formatBytes(omittedBytes)} left out …]\n` : head;
    return (start + tail).trimEnd();
  }
  return { add: (text) => capture.add(text), read };
}

/** Waits for the condition, for as long as the program lives and no more than `ms`. */
export async function until(child: Child, ms: number, condition: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const start = Date.now(); !child.exit && Date.now() - start < ms; ) {
    if (await condition()) return true;
    await sleep(Math.min(100, 5 + (Date.now() - start) / 5));
  }
  return condition();
}

export async function startChild(
  run: Background,
  step: Launch,
  { channel = false, kept = false } = {},
): Promise<Result<Child>> {
  const { policy, secrets, log } = run.commands;
  const signal = kept ? undefined : run.commands.signal;
  const spec = await launch(step, policy);
  if (!spec.ok) return spec;
  const sandbox = await sandboxOf(policy);
  const release = sandbox === 'off' ? await run.commands.guardProcess?.() : undefined;
  const unread = boundedText(run);
  const clean = { stdout: createCleaner(secrets), stderr: createCleaner(secrets) };
  const add = (text: string): void => {
    unread.add(text);
    child.recent = (child.recent + text).slice(-RECENT_CHARS);
  };
  const running = startProcess({ ...spec.value, channel, signal, onOutput: (chunk, from) => add(clean[from](chunk)) });
  const child: Child = { ...running, kept, recent: '', read: unread.read };
  void child.done.then((exit) => {
    add(clean.stdout() + clean.stderr() + (exit.error ? `It could not be started: ${exit.error}.` : ''));
    child.exit = exit;
    release?.();
  });
  log.record(({ type }) => {
    if (type !== 'stop' || child.exit) return;
    if (child.tree && !kept) signalTree(child.tree, 'SIGKILL');
    release?.();
  });
  run.children.push(child);
  return ok(child);
}

/** Does the work so that its changes can be undone, and logs that something ran, as a look, which is never a check. */
export async function recorded<T>(
  run: Background,
  command: string,
  work: (unsaved: () => string[]) => Promise<Result<T>>,
): Promise<Result<T>> {
  const started = Date.now();
  const ran = await run.commands.around(work);
  const ending = { ended: 'exited', exitCode: 0, durationMs: Date.now() - started, expectFailure: false } as const;
  if (ran.ok && ran.value.ok) run.commands.log.add({ type: 'command', command, kind: 'look', by: 'model', ...ending });
  return ran.ok ? ran.value : ran;
}
