/** Runs validated commands for one run: logs each step, and words its result. */

import { relative } from 'node:path';
import { failureExcerpt } from './check-excerpt.ts';
import { stepSummary } from './check-history.ts';
import { type Observation, observe } from './check-observe.ts';
import { withheldFrom } from './check-withheld.ts';
import { describeWithheld } from './check-withheld-text.ts';
import { gateOf } from './command-gate.ts';
import { blockedBy, sandboxOf } from './command-launch.ts';
import type { CommandStep } from './command-plan.ts';
import { validatorAt } from './command-program.ts';
import type { RunOptions, StepResult } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { allOf, type EventOf, lastOf } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, formatSeconds } from './core-text.ts';
import type { Installer } from './eco-types-commands.ts';
import { readBytes } from './sys-file.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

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

/** Full results are too large for the log, so they are kept beside it for as long as their events are. */
const noObservations = (): WeakMap<EventOf<'command'>, Observation> => new WeakMap();

export function observationOf(event: EventOf<'command'>, { policy }: CommandSettings): Observation | undefined {
  return policy.scope.once(noObservations).get(event);
}

export function wordResult({ result }: Observation, settings: CommandSettings): string {
  return [outputOf(result, settings), `[${ending(result, settings.timeoutMs)}]`].filter(Boolean).join('\n');
}

/** Adds what it saved to the output. */
async function runInstall(step: CommandStep, installer: Installer, options: RunOptions): Promise<Result<Observation>> {
  const { policy } = options;
  const sandbox = await sandboxOf(policy);
  const validator = validatorAt({ policy, cwd: step.cwd, script: false, sandboxed: sandbox !== 'off' });
  // An earlier step of the same command may have changed the project since it was planned.
  const refusal =
    sandbox === 'offline'
      ? 'the sandbox is offline. Tell the user what is missing'
      : installer.projectRefusal(validator);
  if (refusal) return fail('refused', `\`${step.text}\` was not run: ${refusal}.`);
  const describeSaved = installer.watch(validator);
  const folder = makeTemp('install');
  try {
    const env = installer.environment(policy.env, folder);
    const observed = await observe(step, { ...options, env, writable: [folder] });
    if (observed.result.exitCode === 0) observed.result.tail += describeSaved();
    return ok(observed);
  } finally {
    removeTemp(folder);
  }
}

async function runLogged(
  step: CommandStep,
  request: CommandRequest,
  settings: CommandSettings,
): Promise<Result<Observation>> {
  const { log } = settings;
  const logged = log.events.length;
  const onOutput = (text: string): void => log.show({ type: 'output', text });
  const changed = [...new Set(allOf(log.events, 'change').map(({ path }) => path))];
  const options = { ...settings, maxChars: settings.maxChars(), onOutput, changed };
  const recorded = await settings.around(async () =>
    step.installer ? runInstall(step, step.installer, options) : ok(await observe(step, options)),
  );
  const ran = recorded.ok ? recorded.value : recorded;
  if (!ran.ok) return ran;
  const { result, report, warnings, trace } = ran.value;
  if (trace && allOf(log.events.slice(logged), 'change').length > 0) trace.quiet = false;
  // Tests that ran are evidence, whatever the command is called and whatever the model expected of it.
  const expectFailure = (request.expectFailure ?? false) && step.kind !== 'test' && !report;
  const { ended, exitCode, durationMs } = result;
  const tests = report ? { passed: report.passed, failed: report.failed, skipped: report.skipped } : undefined;
  const { text: command, kind, entry } = step;
  const withheld = withheldFrom(ran.value, settings.policy);
  const event = {
    type: 'command' as const,
    command,
    kind,
    by: request.by,
    ended,
    exitCode,
    durationMs,
    expectFailure,
    entry,
    tests,
    warnings,
    withheld: withheld.length > 0 ? withheld : undefined,
  };
  settings.policy.scope.once(noObservations).set(event, ran.value);
  log.add(event);
  return ran;
}

/** What the model and the user should know of the guards that a command ran into. */
async function remarks(
  { exitCode, head, tail }: StepResult,
  logged: number,
  { log, policy }: CommandSettings,
): Promise<string[]> {
  const hint = exitCode !== 0 && (await blockedBy(head + tail, policy));
  if (hint) log.add({ type: 'notice', text: hint });
  const withheld = lastOf(log.events.slice(logged), 'command')?.withheld;
  const hints = [...(hint ? [hint] : []), ...(withheld ? [describeWithheld(withheld)] : [])];
  return [...allOf(log.events.slice(logged), 'read-only').map(({ text }) => text), ...hints];
}

export async function runCommand(
  text: string,
  request: CommandRequest,
  settings: CommandSettings,
): Promise<Result<CommandReport>> {
  const gate = await gateOf(settings.policy);
  const plan = gate.plan(text);
  if (!plan.ok) return plan;
  const { steps } = plan.value;
  const parts: string[] = [];
  let passed = true;
  let summary = '';
  for (const step of steps) {
    const heading = steps.length > 1 ? `$ ${step.text}\n` : '';
    if (!passed) {
      parts.push(`${heading}[not run]`);
      continue;
    }
    const logged = settings.log.events.length;
    const ran = await runLogged(step, request, settings);
    if (!ran.ok) return { ...ran, message: [...parts, ran.message].join('\n') };
    const { result, report } = ran.value;
    passed = result.ended === 'exited' && result.exitCode === 0;
    summary = stepSummary({ ...result, tests: report ?? undefined });
    const notes = await remarks(result, logged, settings);
    parts.push([heading + wordResult(ran.value, settings), ...notes].join('\n'));
  }
  return ok({ passed, text: parts.join('\n'), summary });
}
