/** Anthropic's Messages wire format. */
import { createHash } from 'node:crypto';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest, ToolCall } from './core-model.ts';
import { callId, type Format, keptItems, lessons, NO_REPLY, promptOf, toJson } from './model-native.ts';
import {
  amount,
  type Draft,
  type Endpoint,
  endpointUrl,
  imagesOf,
  keyHeaders,
  listOf,
  messagesOf,
  type Prompt,
  type RawCall,
  textOf,
  type Wire,
} from './model-wire.ts';

const FORMAT: Format = { name: 'messages', call: 'tool_use', textOf: ({ text }) => textOf(text) };
const OPTIONAL = { cache: /cache_control/, thinking: /thinking/i };
const STALE = /bound to a different conversation|invalid.{0,20}(?:signature|`data`)|thinking.{0,80}cannot be modified/i;
const FINISHES = new Map<unknown, Draft['finish']>([
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'filtered'],
]);

type Lessons = ReturnType<typeof lessons<keyof typeof OPTIONAL>>;

/** A blank text block is refused. */
const textBlocks = (text: string): JsonObject[] => (text.trim() ? [{ type: 'text', text }] : []);

function userBlocks(message: Exclude<Message, AssistantMessage>): JsonObject[] {
  const { content } = message;
  if (message.role === 'tool') return [{ type: 'tool_result', tool_use_id: callId(message.callId), content }];
  const pictures = imagesOf(message).map((url) => ({
    type: 'image',
    source: { type: 'base64', media_type: url.slice(5, url.indexOf(';')), data: url.slice(url.indexOf(',') + 1) },
  }));
  return [...pictures, ...textBlocks(content.trim() || pictures.length > 0 ? content : '(empty)')];
}

/** `x-` keywords are refused, but a property may have such a name. */
function withoutExtensions(schema: unknown, named = false): unknown {
  if (Array.isArray(schema)) return schema.map((each) => withoutExtensions(each));
  if (!isObject(schema)) return schema;
  const kept = Object.entries(schema).filter(([key]) => named || !key.startsWith('x-'));
  return Object.fromEntries(kept.map(([key, each]) => [key, withoutExtensions(each, !named && key === 'properties')]));
}

function toolUse({ id, name, arguments: input }: ToolCall): JsonObject {
  return { type: 'tool_use', id: callId(id), name, input: parseJson(input) };
}

function assistantBlocks(message: AssistantMessage, kept: JsonObject[] | undefined): JsonObject[] {
  const calls = message.calls.map(toolUse);
  if (!message.content.trim() && calls.length === 0) return textBlocks(NO_REPLY);
  if (!kept) return [...textBlocks(message.content), ...calls];
  return kept.flatMap((block) => {
    if (block.type === 'tool_use') return calls.splice(0, 1);
    if (block.type === 'text') return textBlocks(textOf(block.text));
    // Thinking that was cut short has no signature, and is refused without one.
    return block.signature || block.type === 'redacted_thinking' ? [block] : [];
  });
}

/**
 * Thinking is valid only after the very system prompt, tools and messages that it first followed. Each reply is stored
 * with a digest of those, so that after a compaction, a new tool group or a resume just the valid thinking goes back.
 */
function encode(request: ModelRequest, model: string, { sends, stale }: Lessons): Prompt {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: withoutExtensions(parameters),
  }));
  const prefix = createHash('sha256').update(toJson([request.system, tools]));
  const digest = (): string => prefix.copy().digest('base64url');
  const messages: { role: string; content: JsonObject[] }[] = [];
  for (const message of messagesOf(request)) {
    const replied = message.role === 'assistant';
    const valid = replied && !stale.has(message) && dig(message.carry, 'native', 'after') === digest();
    const content = replied
      ? assistantBlocks(message, valid ? keptItems(message, model, FORMAT) : undefined)
      : userBlocks(message);
    const [role, last] = [replied ? 'assistant' : 'user', messages.at(-1)];
    prefix.update(toJson([role, content]));
    if (last?.role === role) last.content.push(...content);
    else messages.push({ role, content });
  }
  // One mark follows the conversation. The other keeps the tools and the system prompt cached across a compaction.
  const mark = sends('cache') && { cache_control: { type: 'ephemeral' } };
  const fields = {
    model,
    stream: true,
    ...mark,
    ...(sends('thinking') && { thinking: { type: 'adaptive', display: 'summarized' } }),
    ...(tools.length > 0 && { tools }),
    ...(request.system.trim() && { system: [{ type: 'text', text: request.system, ...mark }] }),
    messages,
  };
  return { ...promptOf(request, fields, 'max_tokens'), digest: digest() };
}

/** Counts are cumulative, and a later event leaves out or nulls those that it does not restate. */
function addUsage(draft: Draft, counts: Map<string, number>, usage: unknown): void {
  if (!isObject(usage)) return;
  for (const [name, value] of Object.entries(usage)) if (amount(value) !== undefined) counts.set(name, Number(value));
  const cachedTokens = counts.get('cache_read_input_tokens') ?? null;
  draft.cacheWrites = counts.get('cache_creation_input_tokens') ?? 0;
  const promptTokens = (counts.get('input_tokens') ?? 0) + (cachedTokens ?? 0) + draft.cacheWrites;
  const completionTokens = counts.get('output_tokens') ?? 0;
  if (promptTokens > 0) draft.usage = { promptTokens, completionTokens, cachedTokens, costUsd: null, estimated: false };
}

const decode: Wire['decode'] = (draft, onText, { digest }) => {
  const items: JsonObject[] = [];
  const blocks = new Map<unknown, JsonObject>();
  const calls = new Map<unknown, RawCall>();
  const counts = new Map<string, number>();
  draft.carry.native = { format: FORMAT.name, after: digest, items };
  const start = (index: unknown, block: unknown): void => {
    if (!isObject(block)) return;
    const { type, id, name, input } = block;
    items.push(type === 'tool_use' ? { type } : block);
    blocks.set(index, block);
    onText('text', textOf(block.text));
    onText('reasoning', textOf(block.thinking));
    if (type !== 'tool_use') return;
    const call = { id: textOf(id), name: textOf(name), arguments: JSON.stringify(input ?? {}).replace(/^\{\}$/, '') };
    draft.calls.push(call);
    calls.set(index, call);
  };
  const extend = (index: unknown, delta: JsonObject): void => {
    const [block = {}, call] = [blocks.get(index), calls.get(index)];
    if (call) call.arguments += textOf(delta.partial_json);
    for (const field of ['text', 'thinking', 'signature'])
      if (field in delta) block[field] = textOf(block[field]) + textOf(delta[field]);
    onText('text', textOf(delta.text));
    onText('reasoning', textOf(delta.thinking));
  };
  return (event) => {
    if (!isObject(event)) return;
    const { type, index, delta } = event;
    if (event.error) draft.error = event;
    else if (type === 'content_block_start') start(index, event.content_block);
    else if (type === 'content_block_delta' && isObject(delta)) extend(index, delta);
    else if (type === 'message') for (const [at, block] of listOf(event.content).entries()) start(at, block);
    addUsage(draft, counts, event.usage ?? dig(event, 'message', 'usage'));
    const reason = event.stop_reason ?? dig(delta, 'stop_reason');
    if (reason) draft.finish = FINISHES.get(reason) ?? 'stop';
  };
};

export function messagesWire(endpoint: Endpoint, model: string): Wire {
  const learned = lessons(OPTIONAL, STALE);
  return {
    url: endpointUrl(endpoint, 'messages'),
    headers: () => ({ 'content-type': 'application/json', ...keyHeaders(endpoint) }),
    encode: (request) => encode(request, model, learned),
    decode,
    adapt: learned.adapt,
  };
}
