/** What the chain needs from a wire format, and the endpoint that a format speaks to. */
import type { Env } from './core-env.ts';
import type { JsonObject } from './core-json.ts';
import type { ModelRequest, Usage } from './core-model.ts';

export interface Endpoint {
  provider: 'openrouter' | 'compatible' | 'local';
  base: URL;
  key: string | undefined;
  /** The variable that holds the key, or would. */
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
  servedBy: string | null;
}

export interface Prompt {
  /** The size of all that the server will count, and of the conversation's own text within that. */
  bytes: number;
  textBytes: number;
  body(maxTokens: number): Buffer;
}

/** One model's side of a conversation. */
export interface Wire {
  url: URL;
  headers(request: ModelRequest): Record<string, string>;
  encode(request: ModelRequest): Prompt;
  /** Returns the reader of one reply's events, or of a whole reply that was not streamed. */
  decode(draft: Draft, onText: (type: 'text' | 'reasoning', text: string) => void): (event: unknown) => void;
  /** Learns from the server's reason for refusing `request`. True when sending it again may now work. */
  adapt(reason: string, request: ModelRequest): boolean;
}

export function endpointUrl({ base }: Endpoint, path: string): URL {
  const url = new URL(base);
  url.pathname = `${base.pathname.replace(/\/$/, '')}/${path}`;
  return url;
}

export function bearer({ key }: Endpoint): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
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
