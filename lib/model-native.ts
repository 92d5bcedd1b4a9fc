/** What the makers' own wire formats share: a reply is a list of items, which goes back in the order it came. */
import { dig, isObject, type JsonObject } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest } from './core-model.ts';
import { portableId } from './model-chat.ts';
import { listOf, measure, messagesOf, type Prompt, type Wire, wellFormed } from './model-wire.ts';

/** Stands in for a reply with nothing in it, which no server takes back. */
export const NO_REPLY = '(no reply)';

/** Another server's id is kept where both makers would accept it. */
export const callId = (id: string): string => (/^[\w-]{1,64}$/.test(id) ? id : portableId(id));

export interface Format {
  name: 'messages' | 'responses';
  /** The `type` of an item that is a call. It is stored without its arguments, which the message holds. */
  call: string;
  textOf(item: JsonObject): string;
}

/** The items that `message` came as, unless another model wrote it or it has since been repaired or shortened. */
export function keptItems(message: AssistantMessage, model: string, format: Format): JsonObject[] | undefined {
  if (message.model !== model || dig(message.carry, 'native', 'format') !== format.name) return undefined;
  const items = listOf(dig(message.carry, 'native', 'items')).filter(isObject);
  const calls = items.filter(({ type }) => type === format.call);
  const sameText = items.map(format.textOf).join('').trim() === message.content.trim();
  return sameText && calls.length === message.calls.length ? items : undefined;
}

/** Learns from refusals which of `optional` to leave out, and whose reasoning the server will not take back. */
export function lessons<Name extends string>(optional: Record<Name, RegExp>, staleReasoning: RegExp) {
  const dropped = new Set<Name>();
  const stale = new WeakSet<Message>();
  const adapt: Wire['adapt'] = (reason, { messages }) => {
    if (staleReasoning.test(reason)) {
      const fresh = messages.filter((message) => message.role === 'assistant' && !stale.has(message));
      for (const message of fresh) stale.add(message);
      return fresh.length > 0;
    }
    const name = (Object.keys(optional) as Name[]).find((each) => !dropped.has(each) && optional[each].test(reason));
    if (name) dropped.add(name);
    return name !== undefined;
  };
  return { sends: (name: Name): boolean => !dropped.has(name), stale, adapt };
}

export const toJson = (value: unknown): string =>
  JSON.stringify(value, (_key, each) => (typeof each === 'string' ? wellFormed(each) : each));

/** `limit` names the field that bounds the reply. */
export function promptOf(request: ModelRequest, fields: JsonObject, limit: string): Prompt {
  const rest = Buffer.from(toJson(fields).slice(1));
  const sizes = messagesOf(request).map(measure);
  return {
    bytes: sizes.reduce((sum, { extraBytes }) => sum + extraBytes, rest.length),
    textBytes: sizes.reduce((sum, { textBytes }) => sum + textBytes, request.system.length),
    body: (maxTokens) => Buffer.concat([Buffer.from(`{"${limit}":${maxTokens},`), rest]),
  };
}
