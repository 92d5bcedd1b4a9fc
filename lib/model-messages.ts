/** Anthropic's Messages wire format. */
import { createHash } from 'node:crypto';
import { dig, isObject, type JsonObject, listOf, parseJson, textOf } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest, ToolCall } from './core-model.ts';
import { noteFinish } from './model-finish.ts';
import { callId, type ItemFormat, keptItems, promptOf, ServerQuirks, toJson } from './model-native.ts';
import {
  amount,
  type Draft,
  type Endpoint,
  endpointUrl,
  imagesOf,
  legalCallName,
  messagesOf,
  NO_REPLY,
  type Prompt,
  type RawCall,
  requestHeaders,
  type Wire,
} from './model-wire.ts';

const FORMAT: ItemFormat = { name: 'messages', call: 'tool_use', textOf: ({ text }) => textOf(text) };
/** How the server refuses each optional feature. */
const FEATURE_REFUSALS = { cache: /cache_control/, thinking: /thinking/i };
/** How the server refuses reasoning that is sent back. */
const STALE_REASONING =
  /bound to a different conversation|invalid.{0,20}(?:signature|`data`)|thinking.{0,80}cannot be modified/i;

/** This format has no level below `low`. */
const EFFORT_NAMES: Record<string, string> = { none: 'low', minimal: 'low' };

type Quirks = ServerQuirks<keyof typeof FEATURE_REFUSALS>;

/** A blank text block is refused. */
const textBlocks = (text: string): JsonObject[] => (text.trim() ? [{ type: 'text', text }] : []);

function imageBlock(dataUrl: string): JsonObject {
  const mediaType = dataUrl.slice('data:'.length, dataUrl.indexOf(';'));
  const data = dataUrl.slice(dataUrl.indexOf(',') + 1);
  return { type: 'image', source: { type: 'base64', media_type: mediaType, data } };
}

function userBlocks(message: Exclude<Message, AssistantMessage>): JsonObject[] {
  const { content } = message;
  if (message.role === 'tool') return [{ type: 'tool_result', tool_use_id: callId(message.callId), content }];
  const blocks = [...imagesOf(message).map(imageBlock), ...textBlocks(content)];
  return blocks.length > 0 ? blocks : textBlocks('(empty)');
}

/** `x-` keywords are refused. The keys of `properties` are names and not keywords, so there they stay. */
function withoutExtensions(schema: unknown, { keysAreNames } = { keysAreNames: false }): unknown {
  if (Array.isArray(schema)) return schema.map((each) => withoutExtensions(each));
  if (!isObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([key]) => keysAreNames || !key.startsWith('x-'));
  return Object.fromEntries(
    kept.map(([key, each]) => [key, withoutExtensions(each, { keysAreNames: !keysAreNames && key === 'properties' })]),
  );
}

function toolUse({ id, name, arguments: input }: ToolCall): JsonObject {
  return { type: 'tool_use', id: callId(id), name: legalCallName(name), input: parseJson(input) };
}

function assistantBlocks(message: AssistantMessage, kept: JsonObject[] | undefined): JsonObject[] {
  const calls = message.calls.map(toolUse);
  if (!message.content.trim() && calls.length === 0) return textBlocks(NO_REPLY);
  if (!kept) return [...textBlocks(message.content), ...calls];
  const blocks: JsonObject[] = [];
  for (const block of kept) {
    if (block.type === 'tool_use') {
      const call = calls.shift();
      if (call) blocks.push(call);
    } else if (block.type === 'text') {
      blocks.push(...textBlocks(textOf(block.text)));
    } else if (block.signature || block.type === 'redacted_thinking') {
      // Thinking that was cut short has no signature, and would be refused.
      blocks.push(block);
    }
  }
  return blocks;
}

/**
 * Thinking is valid only after the very system prompt, tools and messages that it first followed. Each reply is stored
 * with a digest of those, so that after a compaction, a new tool group or a resume just the valid thinking goes back.
 */
function encode(request: ModelRequest, model: string, quirks: Quirks): Prompt {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: withoutExtensions(parameters),
  }));
  const prefix = createHash('sha256').update(toJson([request.system, tools]));
  const digest = (): string => prefix.copy().digest('base64url');
  function blocksOf(message: Message): JsonObject[] {
    if (message.role !== 'assistant') return userBlocks(message);
    const thinkingIsValid = quirks.acceptsReasoningOf(message) && dig(message.carry, 'native', 'after') === digest();
    return assistantBlocks(message, thinkingIsValid ? keptItems(message, model, FORMAT) : undefined);
  }
  const messages: { role: string; content: JsonObject[] }[] = [];
  for (const message of messagesOf(request)) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = blocksOf(message);
    const last = messages.at(-1);
    prefix.update(toJson([role, content]));
    if (last?.role === role) last.content.push(...content);
    else messages.push({ role, content });
  }
  // One mark follows the conversation. The other keeps the tools and the system prompt cached across a compaction.
  const mark = quirks.accepts('cache') && { cache_control: { type: 'ephemeral' } };
  const fields = {
    model,
    stream: true,
    ...mark,
    ...(quirks.accepts('thinking') && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(request.effort && { output_config: { effort: EFFORT_NAMES[request.effort] ?? request.effort } }),
    ...(tools.length > 0 && { tools }),
    ...(request.system.trim() && { system: [{ type: 'text', text: request.system, ...mark }] }),
    messages,
  };
  return { ...promptOf(request, fields, 'max_tokens'), digest: digest() };
}

/** Counts are cumulative, and a later event leaves out or nulls those that it does not restate. */
function addUsage(draft: Draft, counts: Map<string, number>, usage: unknown): void {
  if (!isObject(usage)) return;
  for (const [name, value] of Object.entries(usage)) {
    const count = amount(value);
    if (count !== undefined) counts.set(name, count);
  }
  const cachedTokens = counts.get('cache_read_input_tokens') ?? null;
  const cacheWriteTokens = counts.get('cache_creation_input_tokens') ?? 0;
  const promptTokens = (counts.get('input_tokens') ?? 0) + (cachedTokens ?? 0) + cacheWriteTokens;
  const completionTokens = counts.get('output_tokens') ?? 0;
  if (promptTokens === 0) return;
  draft.usage = { promptTokens, completionTokens, cachedTokens, costUsd: null, estimated: false };
  if (cacheWriteTokens > 0) draft.usage.cacheWriteTokens = cacheWriteTokens;
}

/** The category of a refusal and its explanation, either of which may be missing. */
function refusalDetail(details: unknown): string | undefined {
  const parts = [dig(details, 'category'), dig(details, 'explanation')].map(textOf);
  return parts.filter(Boolean).join(': ') || undefined;
}

const decode: Wire['decode'] = (draft, onText, { digest }) => {
  const items: JsonObject[] = [];
  const blocks = new Map<unknown, JsonObject>();
  const calls = new Map<unknown, RawCall>();
  const counts = new Map<string, number>();
  draft.carry.native = { format: FORMAT.name, after: digest, items };
  const startBlock = (index: unknown, block: unknown): void => {
    if (!isObject(block)) return;
    const { type, id, name, input } = block;
    items.push(type === 'tool_use' ? { type } : block);
    blocks.set(index, block);
    onText('text', textOf(block.text));
    onText('reasoning', textOf(block.thinking));
    if (type !== 'tool_use') return;
    // A streamed call opens with an empty input, and its real one follows in pieces.
    const inputText = JSON.stringify(input ?? {});
    const call = { id: textOf(id), name: textOf(name), arguments: inputText === '{}' ? '' : inputText };
    draft.calls.push(call);
    calls.set(index, call);
  };
  const extendBlock = (index: unknown, delta: JsonObject): void => {
    const block = blocks.get(index) ?? {};
    const call = calls.get(index);
    if (call) call.arguments += textOf(delta.partial_json);
    for (const field of ['text', 'thinking', 'signature']) {
      if (field in delta) block[field] = textOf(block[field]) + textOf(delta[field]);
    }
    onText('text', textOf(delta.text));
    onText('reasoning', textOf(delta.thinking));
  };
  return (event) => {
    if (!isObject(event)) return;
    const { type, index, delta } = event;
    if (event.error) draft.error = event;
    else if (type === 'content_block_start') startBlock(index, event.content_block);
    else if (type === 'content_block_delta' && isObject(delta)) extendBlock(index, delta);
    else if (type === 'message') {
      // A reply that was not streamed.
      for (const [place, block] of listOf(event.content).entries()) startBlock(place, block);
    }
    addUsage(draft, counts, event.usage ?? dig(event, 'message', 'usage'));
    const ending = event.stop_reason ? event : delta;
    noteFinish(draft, dig(ending, 'stop_reason'), refusalDetail(dig(ending, 'stop_details')));
  };
};

export function messagesWire(endpoint: Endpoint, model: string): Wire {
  const quirks = new ServerQuirks(FEATURE_REFUSALS, STALE_REASONING);
  return {
    url: endpointUrl(endpoint, 'messages'),
    headers: () => ({ 'content-type': 'application/json', ...requestHeaders(endpoint) }),
    encode: (request) => encode(request, model, quirks),
    decode,
    adapt: (reason, request) => quirks.adapt(reason, request),
  };
}
