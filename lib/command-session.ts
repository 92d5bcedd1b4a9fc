/** Runs validated commands for one run: logs each step, and words its result. */
import { relative } from 'node:path';
import { failureExcerpt } from './command-excerpt.ts';
import { type CommandStep, planCommand } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import { runStep, type StepResult } from './command-run.ts';
import type { Log } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { formatBytes, formatSeconds } from './core-text.ts';
import { readBytes } from './sys-file.ts';

export interface CommandSettings {
  policy: CommandPolicy;
  log: Log;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly string[];
  maxChars(): number;
  spillFile(): string | undefined;
  /** Runs the command so that what it changes is known and can be undone, or refuses to. */
  around<Value>(command: () => Promise<Value>): Promise<Result<Value>>;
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
  if (result.ended === 'aborted') return 'interrupted; it may have run in part';
  return result.ended === 'not-started' ? 'did not start' : `exit ${result.exitCode}`;
}

function hiddenFailures({ spill, head, omittedBytes, exitCode }: StepResult, maxChars: number): string {
  const bytes = spill && exitCode !== 0 ? readBytes(spill, Number.POSITIVE_INFINITY) : undefined;
  if (!bytes?.ok) return '';
  const start = Buffer.byteLength(head);
  const excerpt = failureExcerpt(
    bytes.value.toString('utf8', start, start + omittedBytes),
    head.split('\n').length,
    maxChars,
  );
  return excerpt && `${excerpt}[… the end of the output:]\n`;
}

function outputOf(result: StepResult, { policy, maxChars }: CommandSettings): string {
  if (result.omittedBytes === 0) return `${result.head}${result.tail}`.trimEnd();
  const where = result.spill
    ? `; ${result.spillComplete ? 'all of it' : 'the first part'} is in ${relative(policy.paths.root, result.spill)}, for read_file or search_text`
    : '';
  return `${result.head.trimEnd()}\n[… ${formatBytes(result.omittedBytes)} left out${where} …]\n${hiddenFailures(result, maxChars() / 4)}${result.tail.trimEnd()}`;
}

async function runLogged(
  step: CommandStep,
  request: CommandRequest,
  settings: CommandSettings,
): Promise<Result<StepResult>> {
  const { log } = settings;
  const onOutput = (text: string): void => log.show({ type: 'output', text });
  const ran = await settings.around(() => runStep(step, { ...settings, maxChars: settings.maxChars(), onOutput }));
  if (!ran.ok) return ran;
  const result = ran.value;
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
  return ran;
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
    const ran = await runLogged(step, request, settings);
    if (!ran.ok) return { ...ran, message: [...parts, ran.message].join('\n') };
    const result = ran.value;
    passed = result.ended === 'exited' && result.exitCode === 0;
    last = ending(result, settings.timeoutMs);
    elapsed += result.durationMs;
    const lines = [steps.length > 1 ? `$ ${step.text}` : '', outputOf(result, settings), `[${last}]`];
    parts.push(lines.filter(Boolean).join('\n'));
  }
  return ok({ passed, text: parts.join('\n'), summary: `${last} · ${formatSeconds(elapsed)}` });
}
