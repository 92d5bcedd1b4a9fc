/** Runs one planned step and gathers what it printed. */

import type { Duplex } from 'node:stream';
import { gateOf } from './command-gate.ts';
import { launch } from './command-launch.ts';
import { type CapturedOutput, createCleaner, OutputCapture } from './command-output.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { TakeOver } from './command-shell.ts';
import type { CommandStep } from './command-step.ts';
import { ok, type Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { type ProcessExit, startProcess } from './sys-process.ts';
import type { Listener } from './sys-process-ports.ts';

export type OutputStream = 'stdout' | 'stderr';

export interface RunOptions {
  policy: CommandPolicy;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly Secret[];
  /** Head plus tail. */
  maxChars: number;
  /** Asked only when the output overflows: an absolute path that does not exist yet. */
  spillFile: () => string | undefined;
  /** The product's own additions to the environment. */
  env?: Record<string, string> | undefined;
  /** The product's own folders that the command has to write to. */
  writable?: readonly string[] | undefined;
  /** Live, redacted, and without escape codes. */
  onOutput?: ((text: string, stream: OutputStream) => void) | undefined;
  /** The ports of the run's own servers, which a sealed command may call. */
  servers?: (() => Promise<Listener[]>) | undefined;
  /** Runs the programs that a shell hands back. */
  takeOver?: TakeOver | undefined;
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

/** A step with globs is planned again as it starts, since an earlier step may have given them more to match. */
export async function withGlobsExpanded(step: CommandStep, policy: CommandPolicy): Promise<Result<CommandStep>> {
  if (!step.globbed) return ok(step);
  const gate = await gateOf(policy);
  const plan = gate.plan(step.text);
  if (!plan.ok) return plan;
  const { globbed: _, ...expanded } = plan.value.steps[0] ?? step;
  return ok(step.isModelCode ? { ...expanded, isModelCode: true } : expanded);
}

export async function runStep(planned: CommandStep, options: RunOptions): Promise<StepResult> {
  const expanded = await withGlobsExpanded(planned, options.policy);
  if (!expanded.ok) return notStarted(expanded.message);
  const step = expanded.value;
  const needsService = step.access === 'sealed' || step.access === 'network' || (step.handsBack && options.takeOver);
  if (!needsService) return runProcess(step, options);
  const { serveShell } = await import('./command-shell.ts');
  const servers = step.readsOnly ? [] : ((await options.servers?.()) ?? []);
  const service = await serveShell(step, options.policy, servers, options.takeOver);
  try {
    const result = await runProcess(service.step, options, service.onChannel);
    return lostMountPoint(result) ? await runProcess(service.step, options, service.onChannel) : result;
  } finally {
    await service.close();
  }
}

/** Another program's socket can go between being listed and being hidden. The sandbox then fails before anything has run. */
function lostMountPoint({ exitCode, head }: StepResult): boolean {
  return exitCode === 1 && /^bwrap: Can't (?:create file|mkdir parents)[^\n]*\n?$/.test(head);
}

async function runProcess(
  step: CommandStep,
  options: RunOptions,
  onChannel?: (channel: Duplex) => void,
): Promise<StepResult> {
  const launched = await launch({ ...step, env: { ...step.env, ...options.env } }, options.policy, options.writable);
  if (!launched.ok) return notStarted(launched.message);

  const capture = new OutputCapture(options.maxChars, options.spillFile);
  const cleaners = { stdout: createCleaner(options.secrets), stderr: createCleaner(options.secrets) };
  const take = (text: string, stream: OutputStream): void => {
    if (text === '') return;
    capture.add(text);
    options.onOutput?.(text, stream);
  };
  const started = Date.now();
  const running = startProcess({
    ...launched.value,
    signal: options.signal,
    timeoutMs: options.timeoutMs,
    channel: onChannel !== undefined,
    onOutput: (chunk, stream) => take(cleaners[stream](chunk), stream),
  });
  if (running.channel) onChannel?.(running.channel);
  const { ended, exitCode, error } = await running.done;
  if (ended === 'not-started') return notStarted(`\`${step.argv[0]}\` could not be started: ${error}.`);
  take(cleaners.stdout(), 'stdout');
  take(cleaners.stderr(), 'stderr');
  return { ended, exitCode, durationMs: Date.now() - started, ...capture.finish() };
}
