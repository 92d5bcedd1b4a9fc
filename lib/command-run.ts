/** Runs one planned step and gathers what it printed. */
import { commandEnv, locateProgram } from './command-env.ts';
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

function missingProgram(name: string): string {
  const asModule = /^(?:pytest|mypy|ruff|black|flake8|isort|pylint|coverage)$/.test(name);
  const advice = asModule ? `Try \`python3 -m ${name}\`` : 'Use another way to check the work';
  return `\`${name}\` is not installed, or not on PATH. ${advice}, or tell the user that it is missing.`;
}

export async function runStep(planned: CommandStep, options: RunOptions): Promise<StepResult> {
  const fresh = planned.globbed ? planCommand(planned.text, options.policy) : undefined;
  if (fresh && !fresh.ok) return notStarted(fresh.message);
  const step = fresh?.value.steps[0] ?? planned;
  const env = { ...commandEnv(options.policy, step.cwd), ...step.env, ...options.env };
  const [name = '', ...args] = step.argv;
  const program = locateProgram(name, env);
  if (!program) return notStarted(missingProgram(name));

  const capture = new OutputCapture(options.maxChars, options.spillFile);
  const cleaners = { stdout: createCleaner(options.secrets), stderr: createCleaner(options.secrets) };
  const take = (text: string): void => {
    if (text === '') return;
    capture.add(text);
    options.onOutput?.(text);
  };
  const started = Date.now();
  const { ended, exitCode, error } = await startProcess({
    argv: [program, ...args],
    cwd: step.cwd,
    env,
    signal: options.signal,
    timeoutMs: options.timeoutMs,
    onOutput: (chunk, stream) => take(cleaners[stream](chunk)),
  }).done;
  if (ended === 'not-started') return notStarted(`\`${name}\` could not be started: ${error}.`);
  take(cleaners.stdout() + cleaners.stderr());
  return { ended, exitCode, durationMs: Date.now() - started, ...capture.finish() };
}
