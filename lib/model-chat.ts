/** The chat-completions wire format: requests that extend one another byte for byte. */
import type { JsonObject } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest } from './core-model.ts';
import { decodeChat } from './model-chat-reply.ts';
import {
  type Endpoint,
  endpointUrl,
  imagesOf,
  isRouted,
  legalCallName,
  type MessageSize,
  measure,
  messagesOf,
  NO_REPLY,
  type Prompt,
  portableId,
  requestHeaders,
  type Wire,
  wellFormed,
} from './model-wire.ts';

/** Ways in which a server departs from the common format, each known by how the server complains. The first new one applies. */
const QUIRKS = {
  /** The reply's limit must be called `max_completion_tokens`. */
  completionTokens: /(?:unsupported|not supported).*max_completion_tokens/is,
  /** `stream_options` is refused. */
  noStreamOptions: /stream_options|include_usage/,
  /** The cache marker is refused. */
  noCacheControl: /cache_control/,
  /** `reasoning_effort` must be `none`. */
  noEffort: /reasoning_effort/,
  /** A call's id must have nine characters. */
  shortIds: /tool.call.id.*length of 9/is,
  /** Every call needs a signature, even one that another model made. */
  signCalls: /missing.*thought.signature/is,
  /** Every reply needs `reasoning_content`, even if it is empty. */
  blankReasoning: /reasoning_content.*(?:missing|must be passed)|missing.*reasoning_content/is,
  /** Reasoning that is sent back is refused. */
  noReasoning:
    /^(?=.*(?:reasoning|thinking))(?=.*(?:unsupported|not (?:permitted|allowed)|unknown|unrecognized|extra_forbidden))/is,
};
/** How a server refuses reasoning that it wrote for a prompt that has since changed. */
const STALE_REASONING = /bound to a different conversation|invalid.{0,20}signature|corrupted thought signature/i;
/** Gemini takes this in place of a real signature. */
const PLACEHOLDER_SIGNATURE = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };
const BODY_END = Buffer.from(']}');

type Quirk = keyof typeof QUIRKS;

interface EncodedMessage extends MessageSize {
  /** The message's JSON, with the comma that goes before it. */
  json: Buffer;
}

/** What has been learned about one model on one server. */
interface Dialect {
  endpoint: Endpoint;
  model: string;
  quirks: Set<Quirk>;
  /** Messages whose reasoning the server no longer accepts. */
  stale: WeakSet<Message>;
  /** Each message is encoded once, until a new quirk changes how. */
  encoded: WeakMap<Message, EncodedMessage>;
}

function contentOf(message: Message): string | JsonObject[] {
  const text = wellFormed(message.content);
  const pictures = imagesOf(message).map((url) => ({ type: 'image_url', image_url: { url } }));
  return pictures.length > 0 ? [...(text ? [{ type: 'text', text }] : []), ...pictures] : text;
}

/** A message's reasoning, in the field or the part of the content that it came in. */
function reasoningFields({ carry, content }: AssistantMessage): JsonObject {
  const { native: _, thinkingPart, ...fields } = carry ?? {};
  if (!thinkingPart) return fields;
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: thinkingPart }] };
  return { ...fields, content: [thinking, ...(content ? [{ type: 'text', text: wellFormed(content) }] : [])] };
}

function assistantFields(message: AssistantMessage, dialect: Dialect, callId: (id: string) => string): JsonObject {
  const { quirks } = dialect;
  const sendsCarry = message.model === dialect.model && !dialect.stale.has(message);
  const calls = message.calls.map((call) => ({
    id: callId(call.id),
    type: 'function',
    function: { name: legalCallName(call.name), arguments: call.arguments },
    ...(quirks.has('signCalls') && PLACEHOLDER_SIGNATURE),
    ...(sendsCarry && call.carry),
  }));
  return {
    role: 'assistant',
    content: wellFormed(message.content) || (calls.length > 0 ? null : NO_REPLY),
    ...(quirks.has('blankReasoning') && { reasoning_content: '' }),
    ...(sendsCarry && !quirks.has('noReasoning') && reasoningFields(message)),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

/** `author` is the model that wrote `message`, or that made the call which it answers. */
function encodeMessage(message: Message, dialect: Dialect, author: string): EncodedMessage {
  const keepsIds = author === dialect.model && !dialect.quirks.has('shortIds');
  const callId = (id: string): string => (keepsIds ? id : portableId(id));
  const fields =
    message.role === 'assistant'
      ? assistantFields(message, dialect, callId)
      : {
          role: message.role,
          tool_call_id: message.role === 'tool' ? callId(message.callId) : undefined,
          content: contentOf(message),
        };
  return { json: Buffer.from(`,${JSON.stringify(fields)}`), ...measure(message) };
}

/** The fields of the body that are no part of the prompt. */
function settingFields({ endpoint, model, quirks }: Dialect, request: ModelRequest, maxTokens: number): JsonObject {
  const routed = isRouted(endpoint);
  const marksCache = /^~?anthropic\//.test(model) && !quirks.has('noCacheControl');
  return {
    model,
    stream: true,
    ...(!routed && !quirks.has('noStreamOptions') && { stream_options: { include_usage: true } }),
    ...(routed && { session_id: request.sessionId }),
    ...(endpoint.pin.length > 0 && { provider: { order: endpoint.pin, allow_fallbacks: !endpoint.strictPin } }),
    ...(marksCache && { cache_control: { type: 'ephemeral' } }),
    ...(request.effort && (routed ? { reasoning: { effort: request.effort } } : { reasoning_effort: request.effort })),
    ...(quirks.has('noEffort') && { reasoning_effort: 'none' }),
    [quirks.has('completionTokens') ? 'max_completion_tokens' : 'max_tokens']: maxTokens,
  };
}

/** Builds the body from pieces of JSON text: the settings, the tools and the system prompt, then each message. */
function encode(dialect: Dialect, request: ModelRequest): Prompt {
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  const fixed = {
    tools: tools.length > 0 ? tools : undefined,
    messages: [{ role: 'system', content: wellFormed(request.system) }],
  };
  // Without its outer brackets, so that the settings can go before it and the other messages after it.
  const opening = JSON.stringify(fixed).slice(1, -BODY_END.length);
  const parts: Buffer[] = [Buffer.from(`,${opening}`)];
  let textBytes = request.system.length;
  let extraBytes = 0;
  let author = dialect.model;
  for (const message of messagesOf(request)) {
    if (message.role === 'assistant') author = message.model;
    let entry = dialect.encoded.get(message);
    if (!entry) {
      entry = encodeMessage(message, dialect, author);
      dialect.encoded.set(message, entry);
    }
    parts.push(entry.json);
    textBytes += entry.textBytes;
    extraBytes += entry.extraBytes;
  }
  const bytes = parts.reduce((sum, part) => sum + part.length, extraBytes);
  const body = (maxTokens: number): Buffer => {
    const unclosedSettings = JSON.stringify(settingFields(dialect, request, maxTokens)).slice(0, -1);
    return Buffer.concat([Buffer.from(unclosedSettings), ...parts, BODY_END]);
  };
  return { bytes, textBytes, body };
}

function adapt(dialect: Dialect, reason: string, request: ModelRequest): boolean {
  const quirk = (Object.keys(QUIRKS) as Quirk[]).find((name) => !dialect.quirks.has(name) && QUIRKS[name].test(reason));
  const stale = STALE_REASONING.test(reason) ? request.messages.filter((message) => !dialect.stale.has(message)) : [];
  if (!quirk && stale.length === 0) return false;
  if (quirk) dialect.quirks.add(quirk);
  for (const message of stale) dialect.stale.add(message);
  dialect.encoded = new WeakMap();
  return true;
}

export function chatWire(endpoint: Endpoint, model: string): Wire {
  const dialect: Dialect = { endpoint, model, quirks: new Set(), stale: new WeakSet(), encoded: new WeakMap() };
  return {
    url: endpointUrl(endpoint, 'chat/completions'),
    headers: (request) => ({
      'content-type': 'application/json',
      'x-session-id': request.sessionId,
      ...requestHeaders(endpoint),
    }),
    encode: (request) => encode(dialect, request),
    decode: decodeChat,
    adapt: (reason, request) => adapt(dialect, reason, request),
  };
}
