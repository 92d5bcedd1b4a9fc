/** Runs validated commands for one run: logs each step, and words its result. */
import { relative } from 'node:path';
import { type CommandStep, planCommand } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import { runStep, type StepResult } from './command-run.ts';
import type { Log } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { formatBytes, formatSeconds } from './core-text.ts';

export interface CommandSettings {
  policy: CommandPolicy;
  log: Log;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly string[];
  maxChars(): number;
  spillFile(): string | undefined;
}

export interface CommandRequest {
  by: 'model' | 'acuvo';
  expectFailure?: boolean;
}

export interface CommandReport {
  passed: boolean;
  /** The output and the ending, for the model. */
  text: string;
  summary: string;
}

function ending(result: StepResult, timeoutMs: number): string {
  if (result.ended === 'timeout') return `timed out after ${formatSeconds(timeoutMs)}`;
  if (result.ended === 'aborted') return 'interrupted';
  return result.ended === 'not-started' ? 'did not start' : `exit ${result.exitCode}`;
}

function outputOf(result: StepResult, root: string): string {
  if (result.omittedBytes === 0) return `${result.head}${result.tail}`.trimEnd();
  const where = result.spill
    ? `; ${result.spillComplete ? 'all of it' : 'the first part'} is in ${relative(root, result.spill)}, for read_file or search_text`
    : '';
  return `${result.head.trimEnd()}\n[… ${formatBytes(result.omittedBytes)} left out${where} …]\n${result.tail.trimEnd()}`;
}

async function runLogged(step: CommandStep, request: CommandRequest, settings: CommandSettings): Promise<StepResult> {
  const { log } = settings;
  const result = await runStep(step, {
    ...settings,
    maxChars: settings.maxChars(),
    onOutput: (text) => log.show({ type: 'output', text }),
  });
  const { ended, exitCode, durationMs } = result;
  // A test that fails is evidence whatever the model expected of it.
  const expectFailure = (request.expectFailure ?? false) && step.kind !== 'test';
  log.add({
    type: 'command',
    command: step.text,
    kind: step.kind,
    by: request.by,
    ended,
    exitCode,
    durationMs,
    expectFailure,
    entry: step.entry,
  });
  return result;
}

export async function runCommand(
  text: string,
  request: CommandRequest,
  settings: CommandSettings,
): Promise<Result<CommandReport>> {
  const plan = planCommand(text, settings.policy);
  if (!plan.ok) return plan;
  const { steps } = plan.value;
  const parts: string[] = [];
  let [passed, last, elapsed] = [true, '', 0];
  for (const step of steps) {
    if (!passed) {
      parts.push(`$ ${step.text}\n[not run]`);
      continue;
    }
    const result = await runLogged(step, request, settings);
    passed = result.ended === 'exited' && result.exitCode === 0;
    last = ending(result, settings.timeoutMs);
    elapsed += result.durationMs;
    const lines = [steps.length > 1 ? `$ ${step.text}` : '', outputOf(result, settings.policy.paths.root), `[${last}]`];
    parts.push(lines.filter(Boolean).join('\n'));
  }
  return ok({ passed, text: parts.join('\n'), summary: `${last} · ${formatSeconds(elapsed)}` });
}
