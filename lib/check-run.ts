/** Runs the commands of one run, and logs each step. */

import { stepSummary } from './check-history.ts';
import { logStep } from './check-log.ts';
import { type Observation, type ObserveOptions, observe } from './check-observe.ts';
import { describeWithheld } from './check-withheld-text.ts';
import { wordResult } from './check-wording.ts';
import { gateOf } from './command-gate.ts';
import { blockedBy, sandboxOf } from './command-launch.ts';
import { markModelCode } from './command-model-code.ts';
import type { Grant } from './command-policy.ts';
import { validatorAt } from './command-program.ts';
import type { RunOptions } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import type { TakeOver } from './command-shell.ts';
import type { CommandStep } from './command-step.ts';
import { allOf } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Installer } from './eco-types-commands.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export interface CommandRequest {
  by: 'model' | 'acuvo';
  expectFailure?: boolean;
  /** In place of the run's limit for a command. */
  timeoutMs?: number | undefined;
  /** What a person has allowed this command. */
  grant?: Grant | undefined;
}

export interface CommandReport {
  passed: boolean;
  /** The output and the ending, for the model. */
  text: string;
  summary: string;
}

/** A shell outlasts the time limit of a check in it by this much, to pass on what the check had printed. */
const SHELL_GRACE_MS = 1500;
/** As a shell reports a program that is not there. */
const NOT_FOUND = 127;
const HOW_TO_ASK = 'If it is needed, ask the user: send it again with `access` and a `reason`.';
/** A shell reports a program that a signal ended with a code above this. */
const SIGNALLED = 128;
const CRASHED_SEALED =
  'It ran sealed, with no network and with ignored files read-only. A program that expects either may crash.';
const MAY_BE_SLOW = 'If it is only slow, run it again with a larger `timeout`, in seconds.';
const NOTHING_OUTLIVES = 'What a command starts ends with it. Use start_process for what is to keep running.';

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

/** The time limits that the model has raised, by command. They hold when the verdict runs that command again. */
const noRaisedLimits = (): Map<string, number> => new Map();

function timeLimitFor(
  { text }: CommandStep,
  { timeoutMs: asked }: CommandRequest,
  { policy, timeoutMs }: CommandSettings,
): number {
  const raised = policy.scope.once(noRaisedLimits);
  if (asked !== undefined && asked > timeoutMs) raised.set(text, asked);
  return asked ?? raised.get(text) ?? timeoutMs;
}

/** One step that has run. */
interface Ran {
  seen: Observation;
  timeoutMs: number;
  /** What the model should know of the checks in it, and of the guards that it ran into. */
  remarks: string[];
  /** It exited with 0, and so did the last run of each check in it. */
  passed: boolean;
  /** Of the check in it that failed, or else of its last. */
  summary: string;
}

const summaryOf = ({ result, report }: Observation, durationMs = result.durationMs): string =>
  stepSummary({ ...result, durationMs, tests: report ?? undefined });
const exitedWell = ({ result }: Observation): boolean => result.ended === 'exited' && result.exitCode === 0;

/** A shell's checks are logged on their own, so what it prints is never read as a report. */
function asLogged(step: CommandStep): CommandStep {
  return step.handsBack && step.kind !== 'script' ? { ...step, kind: 'look' } : step;
}

async function observeRecorded(
  step: CommandStep,
  options: ObserveOptions,
  settings: CommandSettings,
): Promise<Result<Observation>> {
  const recorded = await settings.around(async (unsaved) => {
    if (step.installer) return runInstall(step, step.installer, options);
    const ready = step.access ? { ...step, unsaved: unsaved() } : step;
    const seen = await observe(ready, options);
    const hasFailedTests = step.kind === 'test' && !exitedWell(seen);
    const hasFreedPort = hasFailedTests && (await settings.freePort?.(seen.result.head + seen.result.tail));
    return ok(hasFreedPort ? await observe(ready, options) : seen);
  });
  return recorded.ok ? recorded.value : recorded;
}

/** Whether the step is left out of the run's checks. This cannot excuse a command that is already one of them. */
function isExcused(
  { step, result, report, obstacle }: Observation,
  request: CommandRequest,
  wasBlocked: boolean,
  { timeoutMs }: CommandSettings,
): boolean {
  if (request.by !== 'model') return false;
  const wasCutShort = result.ended === 'timeout' && (request.timeoutMs ?? timeoutMs) < timeoutMs - SHELL_GRACE_MS;
  if (wasCutShort && !report?.failed) return true;
  // Tests that ran are evidence, whatever the command is called and whatever the model expected of it.
  if (report) return false;
  const couldNotStart = wasBlocked || obstacle !== null || result.exitCode === NOT_FOUND;
  return (couldNotStart && step.access === 'sealed') || (request.expectFailure === true && step.kind !== 'test');
}

/** Gives what runs the checks that this shell hands back, and the last run of each. */
async function checksIn(
  shell: CommandStep,
  request: CommandRequest,
  timeoutMs: number,
  settings: CommandSettings,
): Promise<{ takeOver: TakeOver; latest: Map<string, Ran> }> {
  const { takingOver } = await import('./check-handed-back.ts');
  const latest = new Map<string, Ran>();
  const gate = await gateOf(settings.policy);
  const takeOver = takingOver(shell, gate, Date.now() + timeoutMs, async (step, run) => {
    const signal = AbortSignal.any([settings.signal, run.signal]);
    const ran = await runLogged(step, { ...request, timeoutMs: run.timeoutMs }, { ...settings, signal }, run.onOutput);
    if (!ran.ok) return ran;
    latest.set(step.text, ran.value);
    return ok(ran.value.seen);
  });
  return { takeOver, latest };
}

async function runLogged(
  planned: CommandStep,
  request: CommandRequest,
  settings: CommandSettings,
  onOutput: RunOptions['onOutput'] = (text) => settings.log.show({ type: 'output', text }),
): Promise<Result<Ran>> {
  const { log, policy } = settings;
  const logged = log.events.length;
  const step = markModelCode(asLogged(planned), policy.paths.root, log);
  const timeoutMs = timeLimitFor(step, request, settings);
  const checks = step.handsBack?.programs.length ? await checksIn(step, request, timeoutMs, settings) : undefined;
  const options = {
    ...settings,
    maxChars: settings.maxChars(),
    onOutput,
    changed: [...new Set(allOf(log.events, 'change').map(({ path }) => path))],
    timeoutMs: timeoutMs + (checks ? SHELL_GRACE_MS : 0),
    takeOver: checks?.takeOver,
  };
  // What cannot write needs no look at the tree.
  const needsNoScan = step.readsOnly && request.by === 'model';
  const observed = needsNoScan ? ok(await observe(step, options)) : await observeRecorded(step, options, settings);
  if (!observed.ok) return observed;
  const seen = step.handsBack ? { ...observed.value, report: null } : observed.value;
  const { result, trace } = seen;
  if (trace && allOf(log.events.slice(logged), 'change').length > 0) trace.quiet = false;
  const inner = [...(checks?.latest.values() ?? [])];
  const failed = result.exitCode !== 0;
  // A failing check's output is not the shell's, and says nothing of the seal around the shell.
  const hint = inner.every(({ passed }) => passed)
    ? await blockedBy({ step, output: result.head + result.tail, failed }, policy)
    : undefined;
  const { withheld } = logStep(
    seen,
    request.by,
    isExcused(seen, request, hint !== undefined && failed, settings),
    settings,
  );
  if (hint && !step.access) log.add({ type: 'notice', text: hint });
  const hasCrashed = result.ended === 'exited' && result.exitCode > SIGNALLED;
  const remarks = [
    ...inner.flatMap((check) => [`[\`${check.seen.step.text}\`: ${summaryOf(check.seen)}]`, ...check.remarks]),
    ...allOf(log.events.slice(logged), 'read-only').map(({ text }) => text),
    ...(withheld ? [describeWithheld(withheld)] : []),
    ...(hint ? [step.access === 'sealed' && settings.canAsk ? `${hint} ${HOW_TO_ASK}` : hint] : []),
    ...(result.ended === 'timeout' ? [MAY_BE_SLOW] : []),
    ...(hasCrashed && !hint && step.access === 'sealed' ? [CRASHED_SEALED] : []),
  ];
  const telling = (inner.find((check) => !check.passed) ?? (failed ? undefined : inner.at(-1)))?.seen ?? seen;
  const passed = exitedWell(seen) && inner.every((check) => check.passed);
  return ok({
    seen,
    timeoutMs,
    remarks: [...new Set(remarks)],
    passed,
    summary: summaryOf(telling, result.durationMs),
  });
}

export async function runCommand(
  text: string,
  request: CommandRequest,
  settings: CommandSettings,
): Promise<Result<CommandReport>> {
  const gate = await gateOf(settings.policy);
  const plan = gate.plan(text, request.grant);
  if (!plan.ok) return plan;
  const { steps } = plan.value;
  const parts: string[] = [];
  let goesOn = true;
  let passed = true;
  let summary = '';
  for (const step of steps) {
    const heading = steps.length > 1 ? `$ ${step.text}\n` : '';
    if (!goesOn) {
      parts.push(`${heading}[not run]`);
      continue;
    }
    if (request.by !== 'model') settings.log.show({ type: 'progress', text: `check ${step.text}…` });
    const ran = await runLogged(step, request, settings);
    if (!ran.ok) return { ...ran, message: [...parts, ran.message].join('\n') };
    const { seen, timeoutMs, remarks } = ran.value;
    goesOn = exitedWell(seen);
    passed &&= ran.value.passed;
    summary = ran.value.summary;
    parts.push([heading + wordResult(seen, { ...settings, timeoutMs }), ...remarks].join('\n'));
  }
  if (/(?<![&\\])&$/.test(text.trim())) parts.push(NOTHING_OUTLIVES);
  return ok({ passed, text: parts.join('\n'), summary });
}
