/** Runs one reply's calls. Every call gets a result, whatever happens, so the conversation is always valid. */
import type { Effect, EventOf, Log, Stop } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import type { ToolCall } from './core-model.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { readArguments } from './core-schema.ts';
import { oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import type { Toolbox } from './turn-toolbox.ts';

interface Prepared {
  head: { callId: string; tool: string; title: string; effect: Effect };
  run(): Result<ToolOutput> | Promise<Result<ToolOutput>>;
}

const CUT_OFF =
  'Not run: your reply was cut off at the length limit. Send smaller pieces: write a short first part of a file, then add to it with edit_file.';

function prepare(call: ToolCall, toolbox: Toolbox): Prepared {
  const found = toolbox.find(call.name);
  const name = found.ok ? found.value.name : oneLine(call.name, 60);
  const head = {
    callId: call.id,
    tool: name,
    title: name,
    effect: found.ok ? found.value.effect : ('control' as const),
  };
  const refuse = (kind: string, message: string): Prepared => ({ head, run: () => fail(kind, message) });
  if (call.fault?.kind === 'cut-off') return refuse('cut-off', CUT_OFF);
  if (!found.ok) return refuse(found.kind, found.message);
  if (call.fault)
    return refuse(
      'invalid',
      `${name} was not run: its arguments are not a JSON object (${call.fault.detail}). Send them again.`,
    );

  const tool = found.value;
  const parsed = parseJson(call.arguments);
  const given = isObject(parsed) ? parsed : {};
  const args = tool.schema ? ok(given) : readArguments(tool.fields, tool.adapt?.(given) ?? given);
  if (args.ok) head.title = oneLine(tool.title(args.value), 200);
  const barred = toolbox.barred(tool);
  if (barred) return refuse('barred', `${name} was not run: ${barred}`);
  if (!args.ok)
    return refuse('invalid', `${name} was not run: ${args.message}. It takes ${Object.keys(tool.fields).join(', ')}.`);
  return { head, run: () => tool.run(args.value) };
}

async function execute({ head, run }: Prepared, log: Log): Promise<Result<ToolOutput>> {
  log.add({ type: 'tool-start', ...head });
  try {
    return await run();
  } catch (error) {
    return fail('crashed', `${head.tool} failed unexpectedly: ${errorMessage(error)}`);
  }
}

function resultEvent({ head }: Prepared, result: Result<ToolOutput>): EventOf<'tool-result'> {
  if (!result.ok)
    return { type: 'tool-result', ...head, status: 'refused', kind: result.kind, text: result.message, summary: '' };
  const { text, summary, detail, failed } = result.value;
  return { type: 'tool-result', ...head, status: failed ? 'failed' : 'ok', text, summary, detail };
}

/** Neighbouring reads go together; everything else goes alone, in order. */
function batches(calls: Prepared[]): Prepared[][] {
  const groups: Prepared[][] = [];
  for (const call of calls) {
    const last = groups.at(-1);
    if (last?.[0]?.head.effect === 'read' && call.head.effect === 'read') last.push(call);
    else groups.push([call]);
  }
  return groups;
}

export async function dispatch(
  calls: readonly ToolCall[],
  toolbox: Toolbox,
  log: Log,
  signal: AbortSignal,
): Promise<Stop | undefined> {
  let stop: Stop | undefined;
  await toolbox.openFor(calls.flatMap((call) => (call.fault ? [] : [call.name])));
  for (const batch of batches(calls.map((call) => prepare(call, toolbox)))) {
    const skipped = stop || signal.aborted ? fail('skipped', 'Not run: the turn ended before this call.') : undefined;
    const results = await Promise.all(batch.map((call) => skipped ?? execute(call, log)));
    for (const [index, result] of results.entries()) {
      log.add(resultEvent(batch[index] as Prepared, result));
      if (result.ok) stop ??= result.value.stop;
    }
  }
  return stop;
}
