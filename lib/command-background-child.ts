/** A program that may outlast the call that started it, with its output so far. It ends when the run does. */
import { setTimeout as sleep } from 'node:timers/promises';
import { launch } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import type { CommandStep } from './command-plan.ts';
import type { CommandSettings } from './command-session.ts';
import { ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { type ProcessExit, type ProcessSpec, type RunningProcess, startProcess } from './sys-process.ts';
import { signalTree } from './sys-process-tree.ts';

/** What one run has started. */
export interface Background {
  commands: CommandSettings;
  /** Every one, the ended included. */
  children: Child[];
}

const RECENT_CHARS = 100_000;
const MAX_WAIT_MS = 30_000;

export const patience = ({ commands }: Background): number => Math.min(commands.timeoutMs, MAX_WAIT_MS);

export function captureFor({ maxChars }: CommandSettings): OutputCapture {
  return new OutputCapture(maxChars(), () => undefined);
}

export function wordCapture(capture: OutputCapture): string {
  const { head, tail, omittedBytes } = capture.finish();
  return (
    omittedBytes > 0 ? `${head.trimEnd()}\n[… ${formatBytes(omittedBytes)} left out …]\n${tail}` : head + tail
  ).trimEnd();
}

export class Child {
  readonly process: RunningProcess;
  exit: ProcessExit | undefined;
  /** The end of its output, read or not. */
  recent = '';
  printedAt = Number.POSITIVE_INFINITY;
  readonly #commands: CommandSettings;
  #unread: OutputCapture;

  constructor(spec: ProcessSpec, commands: CommandSettings) {
    const { secrets, signal, log } = commands;
    const cleaners = { stdout: createCleaner(secrets), stderr: createCleaner(secrets) };
    this.#commands = commands;
    this.#unread = captureFor(commands);
    this.process = startProcess({ ...spec, signal, onOutput: (chunk, stream) => this.#add(cleaners[stream](chunk)) });
    void this.process.done.then((exit) => {
      this.#add(cleaners.stdout() + cleaners.stderr() + (exit.error ? `It could not be started: ${exit.error}.` : ''));
      this.exit = exit;
    });
    const { tree } = this.process;
    log.record(({ type }) => type === 'stop' && tree && !this.exit && signalTree(tree, 'SIGKILL'));
  }

  #add(text: string): void {
    this.#unread.add(text);
    this.recent = (this.recent + text).slice(-RECENT_CHARS);
    this.printedAt = Date.now();
  }

  /** What it has printed since the last time. */
  read(): string {
    const text = wordCapture(this.#unread);
    this.#unread = captureFor(this.#commands);
    return text;
  }

  /** Waits for the condition, for as long as the program lives and no more than `ms`. */
  async until(ms: number, condition: () => boolean | Promise<boolean>): Promise<boolean> {
    for (const start = Date.now(); !this.exit && Date.now() - start < ms; ) {
      if (await condition()) return true;
      await sleep(Math.min(100, 5 + (Date.now() - start) / 5));
    }
    return condition();
  }
}

export async function startChild(
  { commands, children }: Background,
  step: Pick<CommandStep, 'argv' | 'cwd' | 'env'>,
  channel = false,
): Promise<Result<Child>> {
  const spec = await launch(step, commands.policy);
  if (!spec.ok) return spec;
  const child = new Child({ ...spec.value, channel }, commands);
  children.push(child);
  return ok(child);
}

/** Does the work so that its changes can be undone, and logs that something ran, as a look, which is never a check. */
export async function recorded<Value>(
  { commands }: Background,
  command: string,
  work: () => Promise<Result<Value>>,
): Promise<Result<Value>> {
  const started = Date.now();
  const ran = await commands.around(work);
  if (!ran.ok) return ran;
  const ending = { ended: 'exited', exitCode: 0, durationMs: Date.now() - started, expectFailure: false } as const;
  if (ran.value.ok) commands.log.add({ type: 'command', command, kind: 'look', by: 'model', ...ending });
  return ran.value;
}
