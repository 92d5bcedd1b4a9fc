/** OpenAI's Responses wire format, with nothing stored on the server. */
import { dig, isObject, type JsonObject } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest } from './core-model.ts';
import { callId, type Format, keptItems, lessons, NO_REPLY, promptOf } from './model-native.ts';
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
  textOf,
  type Wire,
} from './model-wire.ts';

const partsText = (parts: unknown): string =>
  listOf(parts)
    .map((part) => textOf(dig(part, 'text') ?? dig(part, 'refusal')))
    .join('');

const FORMAT: Format = {
  name: 'responses',
  call: 'function_call',
  textOf: ({ type, content }) => (type === 'message' ? partsText(content) : ''),
};
/** Models that do not reason refuse both, and an organisation that is not verified is refused summaries. */
const OPTIONAL = { include: /encrypted.content|\binclude\b/i, summary: /reasoning/i };
const STALE = /invalid_encrypted_content|could not be (?:verified|decrypted)|without its required/i;
const DELTAS = new Map<unknown, 'text' | 'reasoning'>([
  ['response.output_text.delta', 'text'],
  ['response.refusal.delta', 'text'],
  ['response.reasoning_summary_text.delta', 'reasoning'],
  ['response.reasoning_text.delta', 'reasoning'],
]);

type Lessons = ReturnType<typeof lessons<keyof typeof OPTIONAL>>;

function userItem(message: Exclude<Message, AssistantMessage>): JsonObject {
  const { content: text } = message;
  if (message.role === 'tool') return { type: 'function_call_output', call_id: callId(message.callId), output: text };
  const pictures = imagesOf(message).map((image_url) => ({ type: 'input_image', image_url, detail: 'auto' }));
  return { role: 'user', content: pictures.length > 0 ? [{ type: 'input_text', text }, ...pictures] : text };
}

const said = (content: string, phase?: unknown): JsonObject => ({ type: 'message', role: 'assistant', content, phase });

function assistantItems(message: AssistantMessage, model: string, { stale }: Lessons): JsonObject[] {
  const calls = message.calls.map(({ id, name, arguments: text }) => ({
    type: 'function_call',
    call_id: callId(id),
    name,
    arguments: text,
  }));
  if (!message.content && calls.length === 0) return [said(NO_REPLY)];
  const kept = keptItems(message, model, FORMAT);
  if (!kept) return [...(message.content ? [said(message.content)] : []), ...calls];
  // An item's id ties it to its reasoning, so ids go back only when all of the reasoning can.
  const usable = (item: JsonObject) => item.encrypted_content || partsText(item.content);
  const whole = !stale.has(message) && kept.every((item) => item.type !== 'reasoning' || usable(item));
  // Reasoning is refused when nothing follows it.
  return kept.slice(0, kept.findLastIndex(({ type }) => type !== 'reasoning') + 1).flatMap((item) => {
    if (item.type === 'function_call') return [{ ...(whole && item), ...calls.shift() }];
    return whole ? [item] : item.type === 'message' ? [said(FORMAT.textOf(item), item.phase)] : [];
  });
}

function encode(request: ModelRequest, model: string, learned: Lessons): Prompt {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    name,
    description,
    parameters,
    strict: false,
  }));
  const fields = {
    model,
    stream: true,
    store: false,
    prompt_cache_key: request.sessionId,
    ...(learned.sends('include') && { include: ['reasoning.encrypted_content'] }),
    ...(learned.sends('summary') && { reasoning: { summary: 'auto' } }),
    ...(tools.length > 0 && { tools }),
    instructions: request.system,
    input: messagesOf(request).flatMap((message) =>
      message.role === 'assistant' ? assistantItems(message, model, learned) : [userItem(message)],
    ),
  };
  return promptOf(request, fields, 'max_output_tokens');
}

function finish(draft: Draft, response: JsonObject, maxTokens: number): void {
  const count = (...path: string[]) => amount(dig(response.usage, ...path));
  const [promptTokens, completionTokens = 0] = [count('input_tokens'), count('output_tokens')];
  const cachedTokens = count('input_tokens_details', 'cached_tokens') ?? null;
  if (promptTokens) draft.usage = { promptTokens, completionTokens, cachedTokens, costUsd: null, estimated: false };
  draft.cacheWrites = count('input_tokens_details', 'cache_write_tokens') ?? 0;
  if (response.status === 'failed') draft.error = response.error ?? { message: 'the reply failed' };
  // llama.cpp calls a reply completed even when the limit ended it.
  else if (response.status !== 'incomplete') draft.finish = completionTokens === maxTokens ? 'length' : 'stop';
  else draft.finish = dig(response, 'incomplete_details', 'reason') === 'content_filter' ? 'filtered' : 'length';
}

const decode: Wire['decode'] = (draft, onText, { maxTokens }) => {
  const items: JsonObject[] = [];
  const streamed = new Set<string>();
  draft.carry.native = { format: FORMAT.name, items };
  const take = (item: unknown): void => {
    if (!isObject(item)) return;
    const { call_id: id, name, arguments: text, ...rest } = item;
    if (item.type === 'function_call')
      draft.calls.push({ id: textOf(id), name: textOf(name), arguments: textOf(text) });
    items.push(item.type === 'function_call' ? rest : item);
    if (!streamed.has('text')) onText('text', FORMAT.textOf(item));
    if (!streamed.has('reasoning')) onText('reasoning', partsText(item.summary));
  };
  return (event) => {
    if (!isObject(event)) return;
    const { type } = event;
    const kind = DELTAS.get(type);
    const last = /^response\.(?:completed|incomplete|failed)$/.test(textOf(type));
    const response = last ? event.response : event.object === 'response' && event;
    if (kind) {
      streamed.add(kind);
      onText(kind, textOf(event.delta));
    } else if (type === 'response.reasoning_summary_part.added' && draft.reasoning) onText('reasoning', '\n\n');
    else if (type === 'response.output_item.done') take(event.item);
    else if (isObject(response)) {
      for (const item of listOf(response.output).slice(items.length)) take(item);
      finish(draft, response, maxTokens);
    } else if (type === 'error' || event.error) draft.error = event;
  };
};

export function responsesWire(endpoint: Endpoint, model: string): Wire {
  const learned = lessons(OPTIONAL, STALE);
  return {
    url: endpointUrl(endpoint, 'responses'),
    headers: () => ({ 'content-type': 'application/json', ...keyHeaders(endpoint) }),
    encode: (request) => encode(request, model, learned),
    decode,
    adapt: learned.adapt,
  };
}
