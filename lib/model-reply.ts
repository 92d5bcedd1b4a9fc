/** Turns what a model sent into a reply that is safe to run, to store and to send back. */
import { dig, isObject, parseJson } from './core-json.ts';
import type { ModelRequest, Reply, ToolCall, Usage } from './core-model.ts';
import { estimateTokens } from './core-text.ts';
import { bareName } from './core-tool.ts';
import { normalizeArguments } from './model-arguments.ts';
import { type Draft, portableId, type RawCall } from './model-wire.ts';

/** What has been learned about how one model writes. */
export interface ReplyHabits {
  /** Its template opens the reasoning, so that only the closing tag is sent. */
  beginsInThought: boolean;
}

/** What a reply holds, once its text has been read. */
interface Parts {
  content: string;
  reasoning: string;
  calls: RawCall[];
  isDoubtful?: boolean;
  beganInThought?: boolean;
}

/** Text with none of these holds neither tags nor a call, and the code that reads those need not be loaded. */
const MAY_HOLD_MARKUP = /[<{◁]|\w\(|\[[A-Z_/]+\]/;

function toolNames({ tools, otherTools }: ModelRequest): string[] {
  return tools.length > 0 ? [...tools.map(({ name }) => name), ...(otherTools?.() ?? [])] : [];
}

async function partText(draft: Draft, { request, habits }: ReplyContext): Promise<Parts> {
  const calls = draft.calls.filter((call) => call.name || call.arguments);
  let parts: Parts = { content: draft.text, reasoning: draft.reasoning, calls };
  if (MAY_HOLD_MARKUP.test(draft.text)) {
    const { partThought } = await import('./model-text-thought.ts');
    const { answer, reasoning, beganInThought } = partThought(draft.text, toolNames(request));
    parts = { content: answer, reasoning: draft.reasoning + reasoning, calls, beganInThought };
    habits.beginsInThought ||= beganInThought;
  }
  const neverLeftThought = habits.beginsInThought && draft.finish === 'length' && parts.content === draft.text;
  return neverLeftThought && !draft.reasoning ? { content: '', reasoning: draft.text, calls } : parts;
}

/** Adds the calls that the model wrote out, in its text or at the end of its reasoning. */
async function withWrittenCalls(parts: Parts, draft: Draft, request: ModelRequest): Promise<Parts> {
  const { content, reasoning, calls } = parts;
  const tools = toolNames(request);
  if (tools.length === 0 || !MAY_HOLD_MARKUP.test(content + reasoning)) return parts;
  const { callsEndingThought, recoverCalls } = await import('./model-text-calls.ts');
  const written = recoverCalls(content, tools, request.messages);
  // A server that parsed the calls may also have left them in the text.
  if (calls.length > 0) return { ...parts, content: written.rest };
  if (written.calls.length > 0) return { ...parts, content: written.rest, calls: written.calls };
  if (written.isDoubtful || draft.finish === 'length') return { ...parts, isDoubtful: written.isDoubtful };
  const thought = callsEndingThought(reasoning, tools, request.messages);
  return { ...parts, calls: thought.calls, isDoubtful: thought.isDoubtful };
}

/** Markup has only text for values, so one that the tool's schema wants as something else is read as JSON. */
function typedArguments(text: string, schema: unknown): string {
  const given = parseJson(text);
  if (!isObject(given)) return text;
  const entries = Object.entries(given).map(([key, value]) => {
    const types = [dig(schema, 'properties', key, 'type') ?? 'string'].flat();
    const isMistyped = typeof value === 'string' && !types.includes('string');
    return [key, isMistyped ? (parseJson(value) ?? value) : value];
  });
  return JSON.stringify(Object.fromEntries(entries));
}

/** A tool's name loses what a template put around it, so that the model is not taught its own slip. */
function repairedCall(raw: RawCall, request: ModelRequest): RawCall {
  const bare = bareName(raw.name);
  const name = bare !== raw.name && toolNames(request).includes(bare) ? bare : raw.name;
  const schema = request.tools.find((tool) => tool.name === name)?.parameters;
  return { ...raw, name, arguments: raw.isFromText ? typedArguments(raw.arguments, schema) : raw.arguments };
}

/** The id that the model sent, or a new one if that is empty or taken. */
function unusedId(raw: RawCall, usedIds: ReadonlySet<string>): string {
  let id = raw.id;
  for (let salt = usedIds.size; id === '' || usedIds.has(id); salt++) id = portableId(`${salt} ${raw.name}`);
  return id;
}

function settleCall(raw: RawCall, { id, cutOff }: { id: string; cutOff: boolean }): ToolCall {
  const call = { id, name: raw.name.trim() || 'unnamed', arguments: '{}', ...(raw.carry && { carry: raw.carry }) };
  if (cutOff) return { ...call, fault: { kind: 'cut-off', detail: 'the reply reached its token limit' } };
  const parsed = normalizeArguments(raw.arguments);
  if (parsed.ok) return { ...call, arguments: parsed.value };
  return { ...call, fault: { kind: parsed.kind, detail: parsed.message } };
}

function settleUsage(draft: Draft, promptTokens: number): Usage {
  if (draft.usage?.promptTokens) return draft.usage;
  const written = draft.reasoning + draft.text + draft.calls.map((call) => call.name + call.arguments).join('');
  const costUsd = draft.usage?.costUsd ?? null;
  return { promptTokens, completionTokens: estimateTokens(written), cachedTokens: null, costUsd, estimated: true };
}

export interface ReplyContext {
  model: string;
  request: ModelRequest;
  /** Our own estimate, for a server that counts nothing. */
  promptTokens: number;
  /** Every call id of the session, those that compaction has taken out of the history included. */
  usedIds: Set<string>;
  habits: ReplyHabits;
}

export async function settleReply(draft: Draft, context: ReplyContext): Promise<Reply> {
  const { model, request, promptTokens, usedIds } = context;
  const cutOff = draft.finish === 'length';
  const found = await withWrittenCalls(await partText(draft, context), draft, request);
  for (const message of request.messages) {
    if (message.role !== 'assistant') continue;
    for (const call of message.calls) usedIds.add(call.id);
  }
  const calls: ToolCall[] = [];
  for (const raw of found.calls) {
    const id = unusedId(raw, usedIds);
    usedIds.add(id);
    calls.push(settleCall(repairedCall(raw, request), { id, cutOff }));
  }
  const carry = Object.keys(draft.carry).length > 0 && { carry: draft.carry };
  return {
    message: { role: 'assistant', content: found.content.trim() ? found.content : '', calls, model, ...carry },
    reasoning: found.reasoning,
    cutOff,
    ...(found.isDoubtful && { doubtfulCall: true }),
    ...(found.beganInThought && { beganInThought: true }),
    usage: settleUsage(draft, promptTokens),
    servedBy: draft.servedBy,
  };
}
