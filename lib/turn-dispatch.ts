/** Runs one reply's calls. Every call gets a result, whatever happens, so the conversation is always valid. */
import type { Effect, EventOf, Log, Stop } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import { inLanes } from './core-lanes.ts';
import type { ToolCall } from './core-model.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { MAX_CALLS_AT_ONCE, type ToolOutput } from './core-tool.ts';
import { meantCall } from './model-use-tool.ts';
import { readCall } from './turn-arguments.ts';
import type { Toolbox } from './turn-toolbox.ts';

/** A call whose tool has been looked up and whose arguments have been read. */
interface PreparedCall {
  /** What its `tool-start` and `tool-result` events have in common. */
  label: { callId: string; tool: string; title: string; effect: Effect };
  /** There for a call that may only read, though its tool can do more. */
  onlyReads?(): Promise<boolean> | undefined;
  /** Runs the tool, or gives the reason why it is not run. */
  run(): Result<ToolOutput> | Promise<Result<ToolOutput>>;
}

const CUT_OFF =
  'Not run: your reply was cut off at the length limit. Send smaller pieces: write a short first part of a file, then add to it with edit_file.';
const SKIPPED = fail('skipped', 'Not run: the turn ended before this call.');

function withNote(result: Result<ToolOutput>, note: string | undefined): Result<ToolOutput> {
  if (!note) return result;
  if (result.ok) return ok({ ...result.value, text: `${result.value.text}\n${note}` });
  return { ...result, message: `${result.message}\n${note}` };
}

function prepare(call: ToolCall, toolbox: Toolbox): PreparedCall {
  const found = toolbox.find(call.name);
  const name = found.ok ? found.value.name : oneLine(call.name, 60);
  const effect = found.ok ? found.value.effect : 'control';
  const label: PreparedCall['label'] = { callId: call.id, tool: name, title: name, effect };
  const refuse = (kind: string, message: string): PreparedCall => ({ label, run: () => fail(kind, message) });
  if (call.fault?.kind === 'cut-off') return refuse('cut-off', CUT_OFF);
  if (!found.ok) return refuse(found.kind, found.message);
  if (call.fault) {
    const why = `its arguments are not a JSON object (${call.fault.detail})`;
    return refuse('invalid', `${name} was not run: ${why}. Send them again.`);
  }

  const tool = found.value;
  const parsed = parseJson(call.arguments);
  const given = isObject(parsed) ? parsed : {};
  const args = readCall(tool, given);
  if (args.ok) label.title = oneLine(tool.title(args.value.values), 200);
  const barred = toolbox.barred(tool);
  if (barred) return refuse('barred', `${name} was not run: ${barred}`);
  if (!args.ok) return refuse('invalid', `${name} was not run: ${args.message}`);
  const { values, note } = args.value;
  return { label, onlyReads: () => tool.onlyReads?.(values), run: async () => withNote(await tool.run(values), note) };
}

async function execute({ label, run }: PreparedCall, log: Log): Promise<Result<ToolOutput>> {
  log.add({ type: 'tool-start', ...label });
  try {
    return await run();
  } catch (error) {
    return fail('crashed', `${label.tool} failed unexpectedly: ${errorMessage(error)}`);
  }
}

function resultEvent({ label }: PreparedCall, result: Result<ToolOutput>): EventOf<'tool-result'> {
  if (!result.ok)
    return { type: 'tool-result', ...label, status: 'refused', kind: result.kind, text: result.message, summary: '' };
  const { text, summary, detail, failed } = result.value;
  return { type: 'tool-result', ...label, status: failed ? 'failed' : 'ok', text, summary, detail };
}

/** Not every server takes a picture in a tool's result, and none takes a message between two results. */
function pictureEvent({ label }: PreparedCall, picture: string): EventOf<'user'> {
  return { type: 'user', from: 'acuvo', quiet: true, text: `The picture from ${label.title}:`, images: [picture] };
}

/** Neighbouring reads go together; everything else goes alone, in order. */
async function nextGroupSize(calls: readonly PreparedCall[]): Promise<number> {
  let reads = 0;
  for (const { label, onlyReads } of calls) {
    if (label.effect !== 'read' && !(await onlyReads?.())) break;
    reads++;
  }
  return Math.max(1, reads);
}

/** Gives the stop that a tool asked for, if one did. */
export async function dispatch(
  sent: readonly ToolCall[],
  toolbox: Toolbox,
  log: Log,
  signal: AbortSignal,
): Promise<Stop | undefined> {
  const calls = sent.map(meantCall);
  await toolbox.openFor(calls.filter((call) => !call.fault).map((call) => call.name));
  const prepared = calls.map((call) => prepare(call, toolbox));
  let stop: Stop | undefined;
  const pictures: EventOf<'user'>[] = [];
  const runUnlessEnded = async (call: PreparedCall): Promise<Result<ToolOutput>> =>
    stop || signal.aborted ? SKIPPED : execute(call, log);
  while (prepared.length > 0) {
    const group = prepared.splice(0, await nextGroupSize(prepared));
    const results = await inLanes(group, MAX_CALLS_AT_ONCE, runUnlessEnded);
    for (const [index, result] of results.entries()) {
      const call = group[index] as PreparedCall;
      log.add(resultEvent(call, result));
      if (result.ok && result.value.picture) pictures.push(pictureEvent(call, result.value.picture));
      if (result.ok) stop ??= result.value.stop;
    }
  }
  for (const event of pictures) log.add(event);
  return stop;
}
