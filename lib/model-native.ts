/** What the makers' own wire formats share: a reply is a list of items, which goes back in the order it came. */
import { dig, isObject, type JsonObject, listOf } from './core-json.ts';
import type { AssistantMessage, Message, ModelRequest } from './core-model.ts';
import { measure, messagesOf, type Prompt, portableId, wellFormed } from './model-wire.ts';

/** Another server's id is kept where both makers would accept it. */
export const callId = (id: string): string => (/^[\w-]{1,64}$/.test(id) ? id : portableId(id));

export interface ItemFormat {
  /** Stored with a reply's items, so that they are sent back only in the same format. */
  name: 'messages' | 'responses';
  /** The `type` of an item that is a call. It is stored without its arguments, which the message holds. */
  call: string;
  /** The text that an item shows to the user. */
  textOf(item: JsonObject): string;
}

/** The items that `message` came as, unless another model wrote it or it has since been repaired or shortened. */
export function keptItems(message: AssistantMessage, model: string, format: ItemFormat): JsonObject[] | undefined {
  if (message.model !== model || dig(message.carry, 'native', 'format') !== format.name) return undefined;
  const items = listOf(dig(message.carry, 'native', 'items')).filter(isObject);
  const calls = items.filter(({ type }) => type === format.call);
  const sameText = items.map(format.textOf).join('').trim() === message.content.trim();
  return sameText && calls.length === message.calls.length ? items : undefined;
}

/** Learns from a server's refusals which optional features to leave out, and whose reasoning it will not take back. */
export class ServerQuirks<Feature extends string> {
  readonly #featureRefusals: Record<Feature, RegExp>;
  readonly #staleRefusal: RegExp;
  readonly #refusedFeatures = new Set<Feature>();
  readonly #staleMessages = new WeakSet<Message>();

  /** The patterns are how the server refuses each feature, and how it refuses reasoning that is sent back. */
  constructor(featureRefusals: Record<Feature, RegExp>, staleRefusal: RegExp) {
    this.#featureRefusals = featureRefusals;
    this.#staleRefusal = staleRefusal;
  }

  accepts(feature: Feature): boolean {
    return !this.#refusedFeatures.has(feature);
  }

  acceptsReasoningOf(message: Message): boolean {
    return !this.#staleMessages.has(message);
  }

  /** As `Wire.adapt`. */
  adapt(reason: string, { messages }: ModelRequest): boolean {
    if (this.#staleRefusal.test(reason)) {
      const replies = messages.filter((message) => message.role === 'assistant' && this.acceptsReasoningOf(message));
      for (const message of replies) this.#staleMessages.add(message);
      return replies.length > 0;
    }
    const features = Object.keys(this.#featureRefusals) as Feature[];
    const refused = features.find((feature) => this.accepts(feature) && this.#featureRefusals[feature].test(reason));
    if (refused === undefined) return false;
    this.#refusedFeatures.add(refused);
    return true;
  }
}

/** JSON in which every string is well formed. */
export const toJson = (value: unknown): string =>
  JSON.stringify(value, (_key, each) => (typeof each === 'string' ? wellFormed(each) : each));

/** `limitField` names the field that bounds the reply. */
export function promptOf(request: ModelRequest, fields: JsonObject, limitField: string): Prompt {
  const afterOpeningBrace = Buffer.from(toJson(fields).slice(1));
  const sizes = messagesOf(request).map(measure);
  return {
    bytes: sizes.reduce((sum, { extraBytes }) => sum + extraBytes, afterOpeningBrace.length),
    textBytes: sizes.reduce((sum, { textBytes }) => sum + textBytes, request.system.length),
    body: (maxTokens) => Buffer.concat([Buffer.from(`{"${limitField}":${maxTokens},`), afterOpeningBrace]),
  };
}
