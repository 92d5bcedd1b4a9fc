/** What the chain needs from a wire format, and the endpoint that a format speaks to. */
import type { Env } from './core-env.ts';
import type { JsonObject } from './core-json.ts';
import type { Message, ModelRequest, Usage } from './core-model.ts';
import { BYTES_PER_TOKEN } from './core-text.ts';
import { PICTURE_TOKENS } from './core-tokens.ts';

export interface Endpoint {
  provider: 'openrouter' | 'acuvo' | 'anthropic' | 'openai' | 'compatible' | 'local';
  base: URL;
  key: string | undefined;
  /** The variable or the file that holds the key, or would. */
  keyName: string;
  pin: string[];
  strictPin: boolean;
  env: Env;
}

/** A call as the model sent it, before any repair. */
export interface RawCall {
  id: string;
  name: string;
  arguments: string;
  carry?: JsonObject;
}

/** A reply so far. A wire format fills it in as events arrive. */
export interface Draft {
  text: string;
  reasoning: string;
  calls: RawCall[];
  carry: JsonObject;
  finish: 'stop' | 'length' | 'filtered' | null;
  /** The body of an error that arrived in place of a reply. */
  error?: unknown;
  usage?: Usage;
  /** How much of the prompt was written to the cache, which has a rate of its own. */
  cacheWrites?: number;
  servedBy: string | null;
}

export interface Prompt {
  /** The size of all that the server will count, and of the conversation's own text within that. */
  bytes: number;
  textBytes: number;
  /** Identifies what was sent, for a format whose reasoning is valid only after exactly that. */
  digest?: string;
  body(maxTokens: number): Buffer;
}

/** One model's side of a conversation. */
export interface Wire {
  url: URL;
  headers(request: ModelRequest): Record<string, string>;
  encode(request: ModelRequest): Prompt;
  /** Returns the reader of one reply's events, or of a whole reply that was not streamed. */
  decode(
    draft: Draft,
    onText: (type: 'text' | 'reasoning', text: string) => void,
    sent: Pick<Prompt, 'digest'> & { maxTokens: number },
  ): (event: unknown) => void;
  /** Learns from the server's reason for refusing `request`. True when sending it again may now work. */
  adapt(reason: string, request: ModelRequest): boolean;
}

/** The Acuvo gateway takes OpenRouter's requests and model ids. */
export const isRouted = (endpoint: Endpoint | null): boolean =>
  endpoint?.provider === 'openrouter' || endpoint?.provider === 'acuvo';

/** A maker's own API, in its own wire format. */
export const isNative = (endpoint: Endpoint | null): boolean =>
  endpoint?.provider === 'anthropic' || endpoint?.provider === 'openai';

export const imagesOf = (message: Message): readonly string[] => (message.role === 'user' && message.images) || [];

export function messagesOf({ messages, picture }: ModelRequest): readonly Message[] {
  return picture ? [...messages, { role: 'user', content: picture.question, images: [picture.url] }] : messages;
}

/** What a message adds to `Prompt.textBytes`, and to `Prompt.bytes` beyond its encoding: a picture costs a fixed amount. */
export function measure(message: Message): { textBytes: number; extraBytes: number } {
  return {
    // Runs of blanks and rules cost almost no tokens, and would pass for text that the server had dropped.
    textBytes: message.content.replace(/(.)\1{3,200}/gs, '$1').length,
    extraBytes: imagesOf(message).reduce((sum, url) => sum + PICTURE_TOKENS * BYTES_PER_TOKEN - url.length, 0),
  };
}

/** Half of a surrogate pair makes some servers refuse the whole request; UTF-8 has no way to hold one. */
export const wellFormed = (text: string): string => Buffer.from(text).toString();

export function endpointUrl({ base }: Pick<Endpoint, 'base'>, path: string): URL {
  const url = new URL(base);
  url.pathname = `${base.pathname.replace(/\/$/, '')}/${path}`;
  return url;
}

export function bearer({ key }: Pick<Endpoint, 'key'>): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

export function keyHeaders({ provider, key }: Endpoint): Record<string, string> {
  if (provider !== 'anthropic') return bearer({ key });
  return { 'anthropic-version': '2026-10-21', ...(key && { 'x-api-key': key }) };
}

/** A count or an amount from a server, which may have sent it as text. */
export function amount(value: unknown): number | undefined {
  const number = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) && number >= 0 ? number : undefined;
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
