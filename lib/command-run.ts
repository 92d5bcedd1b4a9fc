/** Runs one planned step and gathers what it printed. */
import { launch } from './command-launch.ts';
import { type CapturedOutput, createCleaner, OutputCapture } from './command-output.ts';
import { type CommandStep, planCommand } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import { type ProcessExit, startProcess } from './sys-process.ts';

export interface RunOptions {
  policy: CommandPolicy;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly string[];
  /** Head plus tail. */
  maxChars: number;
  /** Asked only when the output overflows: an absolute path that does not exist yet. */
  spillFile: () => string | undefined;
  /** The product's own additions to the environment. */
  env?: Record<string, string> | undefined;
  /** The product's own folders that the command has to write to. */
  writable?: readonly string[] | undefined;
  /** Live, redacted, and without escape codes. */
  onOutput?: ((text: string) => void) | undefined;
}

export interface StepResult extends CapturedOutput {
  ended: ProcessExit['ended'];
  exitCode: number;
  durationMs: number;
}

function notStarted(head: string): StepResult {
  const output = { head, tail: '', omittedBytes: 0, spill: null, spillComplete: true };
  return { ended: 'not-started', exitCode: 127, durationMs: 0, ...output };
}

export async function runStep(planned: CommandStep, options: RunOptions): Promise<StepResult> {
  const fresh = planned.globbed ? planCommand(planned.text, options.policy) : undefined;
  if (fresh && !fresh.ok) return notStarted(fresh.message);
  const step = fresh?.value.steps[0] ?? planned;
  const launched = await launch({ ...step, env: { ...step.env, ...options.env } }, options.policy, options.writable);
  if (!launched.ok) return notStarted(launched.message);

  const capture = new OutputCapture(options.maxChars, options.spillFile);
  const cleaners = { stdout: createCleaner(options.secrets), stderr: createCleaner(options.secrets) };
  const take = (text: string): void => {
    if (text === '') return;
    capture.add(text);
    options.onOutput?.(text);
  };
  const started = Date.now();
  const { ended, exitCode, error } = await startProcess({
    ...launched.value,
    signal: options.signal,
    timeoutMs: options.timeoutMs,
    onOutput: (chunk, stream) => take(cleaners[stream](chunk)),
  }).done;
  if (ended === 'not-started') return notStarted(`\`${step.argv[0]}\` could not be started: ${error}.`);
  take(cleaners.stdout() + cleaners.stderr());
  return { ended, exitCode, durationMs: Date.now() - started, ...capture.finish() };
}
