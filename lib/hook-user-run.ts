/** Runs the user's hook commands: JSON in, an exit code out, and their changes recorded like any command's. */

import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { launch } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { CommandSettings } from './command-settings.ts';
import type { UserHook } from './config-hooks.ts';
import { lastAnswer } from './core-answer.ts';
import { lastOf, netChanges, type StopReason } from './core-event.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { clip, formatSeconds, listed, oneLine } from './core-text.ts';
import type { Tool, ToolOutput } from './core-tool.ts';
import { withFile } from './sys-file.ts';
import { shellCommand } from './sys-platform-start.ts';
import { type ProcessSpec, startProcess } from './sys-process.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { findShell } from './sys-which.ts';

/**
 * A success holds what the hook wants the model to know, if anything. `objects` is the hook's own answer; `broken`
 * means that it gave none. The message follows the hook's name.
 */
type Answer = Result<string, 'objects' | 'broken'>;

/** What a hook is told of its event. */
interface EventInput {
  /** Before and after a tool: its name. */
  tool_name?: string;
  /** Its effect. */
  tool_effect?: string;
  /** Its arguments. */
  tool_input?: object;
  /** After a tool: its result. A call that was refused has no such event. */
  tool_response?: { text: string; failed: boolean };
  /** At a stop: why. */
  reason?: StopReason;
  /** The work was already handed back. */
  stop_hook_active?: boolean;
  /** The model's last reply. */
  last_assistant_message?: string;
}

/** The line of JSON on a hook's stdin. */
interface HookInput extends EventInput {
  /** The format of this object. */
  v: 1;
  /** `PreToolUse`, `PostToolUse` or `Stop`. */
  hook_event_name: string;
  /** The session's id. */
  session_id: string | undefined;
  /** The folder in which the work is done. */
  cwd: string;
}

const OBJECTION_EXIT_CODE = 2;
/** The printed decisions that stop a call. Nobody can be asked on a hook's behalf, so `ask` is one. */
const REFUSALS = ['block', 'deny', 'ask'];
const MAX_QUOTED_CHARS = 4000;
const MAX_CONTEXT_CHARS = 10_000;
const MAX_CAPTURED_CHARS = 1_000_000;

/** Hooks run one at a time: reading tools run together, but the record of changes can follow only one command. */
const hookQueue = (): { last: Promise<unknown> } => ({ last: Promise.resolve() });

const nameOf = ({ event, command }: UserHook): string => `The ${event} hook \`${oneLine(command, 80)}\``;

/** Ends a sentence with what a hook printed, or with a full stop if that is nothing. */
const endWith = (text: string): string => (text.trim() ? `: ${clip(text.trim(), MAX_QUOTED_CHARS)}` : '.');

/** Hooks written for other agents may exit 0 and print their refusal, as all of their output or as its last line. */
function printedAnswer(stdout: string): Answer {
  const json = parseJson(stdout) ?? parseJson(stdout.trim().split('\n').at(-1) ?? '');
  const specific = dig(json, 'hookSpecificOutput');
  const decisions = [dig(json, 'decision'), dig(specific, 'permissionDecision')];
  const refuses = dig(json, 'continue') === false || decisions.some((each) => REFUSALS.includes(String(each)));
  const context = dig(specific, 'additionalContext') ?? dig(json, 'additionalContext');
  const added = typeof context === 'string' ? clip(context.trim(), MAX_CONTEXT_CHARS) : '';
  if (!refuses) return ok(added);
  const reason = dig(json, 'reason') ?? dig(specific, 'permissionDecisionReason') ?? dig(json, 'stopReason');
  return fail('objects', `objects${endWith(`${reason ?? ''}\n${added}`)}`);
}

/** The user's own hook runs with the user's rights. A repository's must still be trusted, and is confined like its code. */
async function processSpecOf(
  { command, root, trusted }: UserHook,
  policy: CommandPolicy,
): Promise<Result<Pick<ProcessSpec, 'argv' | 'cwd' | 'env'>>> {
  const argv = shellCommand(command, findShell('sh', policy.env), policy.env);
  const step = { argv, cwd: policy.paths.root, env: { ACUVO_PROJECT_DIR: root } };
  if (!trusted) return ok({ ...step, env: { ...policy.env, ...step.env } });
  const consent = trusted();
  return consent.ok ? launch(step, policy) : consent;
}

function openOutputFiles(folder: string): [number, number] {
  return [openSync(join(folder, 'stdout'), 'a'), openSync(join(folder, 'stderr'), 'a')];
}

function startOf(file: string): Buffer {
  const bytes = Buffer.alloc(Math.min(MAX_CAPTURED_CHARS, statSync(file, { throwIfNoEntry: false })?.size ?? 0));
  withFile(file, (fd) => ok(readSync(fd, bytes)));
  return bytes;
}

/** Gathers one stream of a hook's output, with no secret left in it. */
function collector(secrets: readonly Secret[]): { add(chunk: Buffer): void; finish(): string } {
  const clean = createCleaner(secrets);
  const capture = new OutputCapture(MAX_CAPTURED_CHARS, () => undefined);
  return { add: (chunk) => capture.add(clean(chunk)), finish: () => capture.finish().head + clean() };
}

async function runHook(hook: UserHook, settings: CommandSettings, input: EventInput): Promise<Answer> {
  const { policy, log, signal, secrets, around } = settings;
  const { event, command, timeoutMs } = hook;
  const spec = await processSpecOf(hook, policy);
  if (!spec.ok) return fail('broken', `could not start${endWith(spec.message)}`);
  const streams = { stdout: collector(secrets), stderr: collector(secrets) };
  const onOutput = (chunk: Buffer, name: keyof typeof streams): void => streams[name].add(chunk);
  const session = lastOf(log.events, 'run')?.session;
  const message: HookInput = { v: 1, hook_event_name: event, session_id: session, cwd: policy.paths.root, ...input };
  log.show({ type: 'progress', text: `${event} hook…` });
  // The user's own hook prints to files. What it leaves running would die of its next write to a closed pipe.
  const folder = hook.trusted ? undefined : makeTemp('hook', policy.scope);
  const ran = await around(() => {
    const printsTo = folder ? openOutputFiles(folder) : undefined;
    const child = startProcess({
      ...spec.value,
      printsTo,
      leavesChildren: !hook.trusted,
      signal,
      timeoutMs,
      onOutput,
      input: true,
    });
    for (const descriptor of printsTo ?? []) closeSync(descriptor);
    child.input?.end(`${JSON.stringify(message)}\n`);
    return child.done;
  });
  if (!ran.ok) return fail('broken', `could not start${endWith(ran.message)}`);
  const { ended, exitCode, error } = ran.value;
  log.add({ type: 'hook', event, command, exitCode });
  if (folder) {
    for (const name of ['stdout', 'stderr'] as const) onOutput(startOf(join(folder, name)), name);
    removeTemp(folder);
  }
  const stdout = streams.stdout.finish();
  const stderr = streams.stderr.finish();
  if (ended === 'timeout') return fail('broken', `gave no answer in ${formatSeconds(timeoutMs)}.`);
  if (ended !== 'exited') return fail('broken', error ? `could not start: ${error}.` : 'was interrupted.');
  if (exitCode === 0) return printedAnswer(stdout);
  const output = endWith(`${stderr}\n${stdout}`);
  if (exitCode === OBJECTION_EXIT_CODE) return fail('objects', `objects${output}`);
  return fail('broken', `failed with exit ${exitCode}${output}`);
}

/** Whatever becomes of its answer, the user hears of a hook that is broken. */
async function ask(hook: UserHook, settings: CommandSettings, input: EventInput): Promise<Answer> {
  const { log, signal } = settings;
  const next = (): Promise<Answer> => runHook(hook, settings, input);
  const queue = settings.policy.scope.once(hookQueue);
  const queued = queue.last.then(next, next);
  queue.last = queued;
  const answer = await queued;
  if (answer.ok) return ok(answer.value && `A ${hook.event} hook adds: ${answer.value}`);
  const message = `${nameOf(hook)} ${answer.message}`;
  if (answer.kind === 'broken' && !signal.aborted) log.add({ type: 'notice', text: oneLine(message, 400) });
  return fail(answer.kind, message);
}

/** Runs a tool between its PreToolUse and PostToolUse hooks. */
export async function runTool(
  hooks: readonly UserHook[],
  settings: CommandSettings,
  tool: Tool,
  args: JsonObject,
): Promise<Result<ToolOutput>> {
  const input = { tool_name: tool.name, tool_effect: tool.effect, tool_input: args };
  const remarks: string[] = [];
  for (const hook of hooks.filter(({ event }) => event === 'PreToolUse')) {
    const answer = await ask(hook, settings, input);
    if (!answer.ok) return fail('hook', `${tool.name} was not run. ${answer.message}`);
    if (answer.value) remarks.push(answer.value);
  }
  const result = await tool.run(args);
  if (!result.ok) return { ...result, message: [result.message, ...remarks].join('\n') };
  const { text, summary, failed = false } = result.value;
  const eventsBefore = settings.log.events.length;
  for (const hook of hooks.filter(({ event }) => event === 'PostToolUse')) {
    const answer = await ask(hook, settings, { ...input, tool_response: { text, failed } });
    if (!answer.ok) remarks.push(answer.message);
    else if (answer.value) remarks.push(answer.value);
  }
  const changed = netChanges(settings.log.events.slice(eventsBefore)).map(({ path }) => path);
  if (changed.length > 0) remarks.push(`A hook then changed ${listed(changed, 10)}.`);
  const shown = [summary, ...remarks.map((each) => oneLine(each, 160))].filter(Boolean).join(' · ');
  return ok({ ...result.value, text: [text, ...remarks].join('\n'), summary: shown });
}

/** Gives the objections and the remarks, if there are any. The verdict reads the first from the log, whatever a mode makes of the turn. */
export async function runStop(
  hooks: readonly UserHook[],
  settings: CommandSettings,
  { reason, handedBack }: { reason: StopReason; handedBack: boolean },
): Promise<Record<'objection' | 'remark', string | undefined>> {
  const lastReply = lastAnswer(settings.log.events) ?? '';
  const input = { reason, stop_hook_active: handedBack, last_assistant_message: lastReply };
  const objections: string[] = [];
  const remarks: string[] = [];
  for (const hook of hooks) {
    const answer = await ask(hook, settings, input);
    if (!answer.ok && answer.kind === 'objects') objections.push(answer.message);
    if (answer.ok && answer.value) remarks.push(answer.value);
  }
  const objection = objections.join('\n') || undefined;
  settings.log.add({ type: 'gate', objection: objection ?? null });
  return { objection, remark: remarks.join('\n') || undefined };
}
