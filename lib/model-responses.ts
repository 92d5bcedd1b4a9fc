/** OpenAI's Responses wire format, with nothing stored on the server. */
import { dig, isObject, type JsonObject, listOf, textOf } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest } from './core-model.ts';
import { noteFinish } from './model-finish.ts';
import { callId, type ItemFormat, keptItems, promptOf, ServerQuirks } from './model-native.ts';
import { readUsage } from './model-usage.ts';
import {
  type Draft,
  type Endpoint,
  endpointUrl,
  imagesOf,
  legalCallName,
  messagesOf,
  NO_REPLY,
  type Prompt,
  requestHeaders,
  type Wire,
} from './model-wire.ts';

const partsText = (parts: unknown): string =>
  listOf(parts)
    .map((part) => textOf(dig(part, 'text') ?? dig(part, 'refusal')))
    .join('');

const FORMAT: ItemFormat = {
  name: 'responses',
  call: 'function_call',
  textOf: ({ type, content }) => (type === 'message' ? partsText(content) : ''),
};
/** Models that do not reason refuse both, and an organisation that is not verified is refused summaries. */
const FEATURE_REFUSALS = { include: /encrypted.content|\binclude\b/i, summary: /reasoning/i };
/** How the server refuses reasoning that is sent back. */
const STALE_REASONING = /invalid_encrypted_content|could not be (?:verified|decrypted)|without its required/i;
const DELTAS = new Map<unknown, 'text' | 'reasoning'>([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_summary_text.delta', 'reasoning'],
  ['response.reasoning_text.delta', 'reasoning'],
]);

type Quirks = ServerQuirks<keyof typeof FEATURE_REFUSALS>;

function userItem(message: Exclude<Message, AssistantMessage>): JsonObject {
  const { content: text } = message;
  if (message.role === 'tool') return { type: 'function_call_output', call_id: callId(message.callId), output: text };
  const pictures = imagesOf(message).map((image_url) => ({ type: 'input_image', image_url, detail: 'auto' }));
  return { role: 'user', content: pictures.length > 0 ? [{ type: 'input_text', text }, ...pictures] : text };
}

function textItem(content: string, phase?: unknown): JsonObject {
  return { type: 'message', role: 'assistant', content, phase };
}

function reasoningTextOf({ type, content }: JsonObject): string {
  return type === 'reasoning' ? partsText(content) : '';
}

function hasReasoningBody(item: JsonObject): boolean {
  return Boolean(item.encrypted_content || partsText(item.content));
}

function assistantItems(message: AssistantMessage, model: string, quirks: Quirks): JsonObject[] {
  const calls = message.calls.map(({ id, name, arguments: text }) => ({
    type: 'function_call',
    call_id: callId(id),
    name: legalCallName(name),
    arguments: text,
  }));
  if (!message.content && calls.length === 0) return [textItem(NO_REPLY)];
  const kept = keptItems(message, model, FORMAT);
  if (!kept) return [...(message.content ? [textItem(message.content)] : []), ...calls];
  // An item's id ties it to its reasoning, so ids go back only when all of the reasoning can.
  const reasoning = kept.filter(({ type }) => type === 'reasoning');
  const sendsOriginals = quirks.acceptsReasoningOf(message) && reasoning.every(hasReasoningBody);
  // Reasoning is refused when nothing follows it.
  const end = kept.findLastIndex(({ type }) => type !== 'reasoning') + 1;
  const items: JsonObject[] = [];
  for (const item of kept.slice(0, end)) {
    if (item.type === 'function_call') {
      const call = calls.shift();
      items.push({ ...(sendsOriginals && item), ...call });
    } else if (sendsOriginals) {
      items.push(item);
    } else if (item.type === 'message') {
      items.push(textItem(FORMAT.textOf(item), item.phase));
    }
  }
  return items;
}

function encode(request: ModelRequest, model: string, quirks: Quirks): Prompt {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    name,
    description,
    parameters,
    strict: false,
  }));
  const reasoning = { effort: request.effort, summary: quirks.accepts('summary') ? 'auto' : undefined };
  const fields = {
    model,
    stream: true,
    store: false,
    prompt_cache_key: request.sessionId,
    ...(quirks.accepts('include') && { include: ['reasoning.encrypted_content'] }),
    ...((reasoning.effort || reasoning.summary) && { reasoning }),
    ...(tools.length > 0 && { tools }),
    instructions: request.system,
    input: messagesOf(request).flatMap((message) =>
      message.role === 'assistant' ? assistantItems(message, model, quirks) : [userItem(message)],
    ),
  };
  return promptOf(request, fields, 'max_output_tokens');
}

function readEnding(draft: Draft, response: JsonObject, maxTokens: number): void {
  draft.usage = readUsage(response.usage) ?? draft.usage;
  if (response.status === 'failed') {
    draft.error = response.error ?? { message: 'the reply failed' };
  } else if (response.status === 'incomplete') {
    const reason = textOf(dig(response, 'incomplete_details', 'reason')) || 'length';
    noteFinish(draft, reason);
  } else if (response.status && response.status !== 'completed') {
    noteFinish(draft, response.status);
  } else {
    // llama.cpp calls a reply completed even when the limit ended it.
    draft.finish = draft.usage?.completionTokens === maxTokens ? 'length' : 'stop';
  }
}

/** The whole response, which the last event of a stream holds, and which a reply that was not streamed is. */
function finalResponseIn(event: JsonObject): unknown {
  if (/^response\.(?:completed|incomplete|failed)$/.test(textOf(event.type))) return event.response;
  return event.object === 'response' ? event : undefined;
}

const decode: Wire['decode'] = (draft, onText, { maxTokens }) => {
  const items: JsonObject[] = [];
  const streamed = new Set<string>();
  draft.carry.native = { format: FORMAT.name, items };
  const addItem = (item: unknown): void => {
    if (!isObject(item)) return;
    const { call_id: id, name, arguments: text, ...rest } = item;
    if (item.type === 'function_call') {
      draft.calls.push({ id: textOf(id), name: textOf(name), arguments: textOf(text) });
      items.push(rest);
    } else {
      items.push(item);
    }
    if (!streamed.has('text')) onText('text', FORMAT.textOf(item));
    if (!streamed.has('reasoning')) onText('reasoning', partsText(item.summary) || reasoningTextOf(item));
  };
  return (event) => {
    if (!isObject(event)) return;
    const { type } = event;
    const kind = DELTAS.get(type);
    const response = finalResponseIn(event);
    if (kind) {
      streamed.add(kind);
      onText(kind, textOf(event.delta));
    } else if (type === 'response.reasoning_summary_part.added' && draft.reasoning) {
      onText('reasoning', '\n\n');
    } else if (type === 'response.output_item.done') {
      addItem(event.item);
    } else if (isObject(response)) {
      for (const item of listOf(response.output).slice(items.length)) addItem(item);
      readEnding(draft, response, maxTokens);
    } else if (type === 'error' || event.error) {
      draft.error = event;
    } else {
      draft.pendingChars = (draft.pendingChars ?? 0) + textOf(event.delta).length;
    }
  };
};

export function responsesWire(endpoint: Endpoint, model: string): Wire {
  const quirks = new ServerQuirks(FEATURE_REFUSALS, STALE_REASONING);
  return {
    url: endpointUrl(endpoint, 'responses'),
    headers: () => ({ 'content-type': 'application/json', ...requestHeaders(endpoint) }),
    encode: (request) => encode(request, model, quirks),
    decode,
    adapt: (reason, request) => quirks.adapt(reason, request),
  };
}
