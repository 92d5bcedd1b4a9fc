/** Runs the user's hook commands: JSON in, an exit code out, and their changes recorded like any command's. */
import { launch } from './command-launch.ts';
import { createCleaner, OutputCapture } from './command-output.ts';
import type { CommandSettings } from './command-settings.ts';
import type { UserHook } from './config-hooks.ts';
import { lastOf, netChanges } from './core-event.ts';
import { dig, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, formatSeconds, listed, oneLine } from './core-text.ts';
import type { Tool, ToolOutput } from './core-tool.ts';
import { startProcess } from './sys-process.ts';

/** `objects` is the hook's own answer; `broken` means that it gave none. The message follows the hook's name. */
type Answer = Result<void, 'objects' | 'broken'>;

const MAX_SAID_CHARS = 4000;
const MAX_CAPTURED_CHARS = 1_000_000;

/** Hooks run one at a time: reading tools run together, but the record of changes can follow only one command. */
const hookQueue = (): { last: Promise<unknown> } => ({ last: Promise.resolve() });

const nameOf = ({ event, command }: UserHook): string => `The ${event} hook \`${oneLine(command, 80)}\``;
const said = (text: string): string => (text.trim() ? `: ${clip(text.trim(), MAX_SAID_CHARS)}` : '.');

/** Hooks written for other agents may exit 0 and print their refusal. */
function printedAnswer(stdout: string): Answer {
  const json = parseJson(stdout) ?? parseJson(stdout.trim().split('\n').at(-1) ?? '');
  const specific = dig(json, 'hookSpecificOutput');
  const decisions = [dig(json, 'decision'), dig(specific, 'permissionDecision')];
  if (dig(json, 'continue') !== false && !decisions.some((each) => /^(?:block|deny|ask)$/.test(String(each))))
    return ok(undefined);
  const reason = dig(json, 'reason') ?? dig(specific, 'permissionDecisionReason') ?? dig(json, 'stopReason');
  return fail('objects', `objects${said(String(reason ?? ''))}`);
}

async function start(hook: UserHook, settings: CommandSettings, input: JsonObject): Promise<Answer> {
  const { policy, log, signal, secrets, around } = settings;
  const { event, command, timeoutMs, root, trusted } = hook;
  const cwd = policy.paths.root;
  const step = { argv: ['/bin/sh', '-c', command], cwd, env: { ACUVO_PROJECT_DIR: root } };
  const consent = trusted?.();
  const spec = !consent
    ? ok({ ...step, env: { ...policy.env, ...step.env } })
    : consent.ok
      ? await launch(step, policy)
      : consent;
  if (!spec.ok) return fail('broken', `could not start${said(spec.message)}`);
  const stream = () => ({
    clean: createCleaner(secrets),
    text: new OutputCapture(MAX_CAPTURED_CHARS, () => undefined),
  });
  const streams = { stdout: stream(), stderr: stream() };
  const onOutput = (chunk: Buffer, name: keyof typeof streams): void =>
    streams[name].text.add(streams[name].clean(chunk));
  const session_id = lastOf(log.events, 'run')?.session;
  log.show({ type: 'progress', text: `${event} hook…` });
  const ran = await around(() => {
    const child = startProcess({ ...spec.value, signal, timeoutMs, onOutput, input: true });
    child.input?.end(`${JSON.stringify({ v: 1, hook_event_name: event, session_id, cwd, ...input })}\n`);
    return child.done;
  });
  if (!ran.ok) return fail('broken', `could not start${said(ran.message)}`);
  const { ended, exitCode, error } = ran.value;
  log.add({ type: 'hook', event, command, exitCode });
  const [stdout = '', stderr = ''] = Object.values(streams).map(({ clean, text }) => text.finish().head + clean());
  if (ended === 'timeout') return fail('broken', `gave no answer in ${formatSeconds(timeoutMs)}.`);
  if (ended !== 'exited') return fail('broken', error ? `could not start: ${error}.` : 'was interrupted.');
  if (exitCode === 0) return printedAnswer(stdout);
  const output = said(`${stderr}\n${stdout}`);
  return exitCode === 2 ? fail('objects', `objects${output}`) : fail('broken', `failed with exit ${exitCode}${output}`);
}

/** Whatever becomes of its answer, the user hears of a hook that is broken. */
async function ask(hook: UserHook, settings: CommandSettings, input: JsonObject): Promise<Answer> {
  const { log, signal } = settings;
  const next = (): Promise<Answer> => start(hook, settings, input);
  const queue = settings.policy.scope.once(hookQueue);
  const turn = queue.last.then(next, next);
  queue.last = turn;
  const answer = await turn;
  if (answer.ok) return answer;
  const message = `${nameOf(hook)} ${answer.message}`;
  if (answer.kind === 'broken' && !signal.aborted) log.add({ type: 'notice', text: oneLine(message, 400) });
  return fail(answer.kind, message);
}

export async function runTool(
  hooks: readonly UserHook[],
  settings: CommandSettings,
  tool: Tool,
  args: JsonObject,
): Promise<Result<ToolOutput>> {
  const input = { tool_name: tool.name, tool_effect: tool.effect, tool_input: args };
  for (const hook of hooks.filter(({ event }) => event === 'PreToolUse')) {
    const answer = await ask(hook, settings, input);
    if (!answer.ok) return fail('hook', `${tool.name} was not run. ${answer.message}`);
  }
  const result = await tool.run(args);
  if (!result.ok) return result;
  const { text, summary, failed = false } = result.value;
  const logged = settings.log.events.length;
  const remarks: string[] = [];
  for (const hook of hooks.filter(({ event }) => event === 'PostToolUse')) {
    const answer = await ask(hook, settings, { ...input, tool_response: { text, failed } });
    if (!answer.ok) remarks.push(answer.message);
  }
  const changed = netChanges(settings.log.events.slice(logged)).map(({ path }) => path);
  if (changed.length > 0) remarks.push(`A hook then changed ${listed(changed, 10)}.`);
  const shown = [summary, ...remarks.map((each) => oneLine(each, 160))].filter(Boolean).join(' · ');
  return ok({ ...result.value, text: [text, ...remarks].join('\n'), summary: shown });
}

/** Gives the objections, if there are any. The verdict reads them from the log, whatever a mode makes of the turn. */
export async function runStop(
  hooks: readonly UserHook[],
  settings: CommandSettings,
  reason: string,
  again: boolean,
): Promise<string | undefined> {
  const last_assistant_message = lastOf(settings.log.events, 'reply')?.message.content ?? '';
  const objections: string[] = [];
  for (const hook of hooks) {
    const answer = await ask(hook, settings, { reason, stop_hook_active: again, last_assistant_message });
    if (!answer.ok && answer.kind === 'objects') objections.push(answer.message);
  }
  const objection = objections.join('\n') || undefined;
  settings.log.add({ type: 'gate', objection: objection ?? null });
  return objection;
}
