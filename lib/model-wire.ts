/** What the chain needs from a wire format, and the endpoint that a format speaks to. */
import { type HeaderValues, spellingsOfHeader } from './config-headers.ts';
import type { Provider } from './config-providers.ts';
import type { Env } from './core-env.ts';
import type { JsonObject } from './core-json.ts';
import type { Message, ModelRequest, Usage } from './core-model.ts';
import { BYTES_PER_TOKEN } from './core-text.ts';
import { PICTURE_TOKENS } from './core-tokens.ts';

/** One server, with all that a request to it needs. */
export interface Endpoint {
  /** Its row in the table of providers. */
  providerRow: Provider;
  base: URL;
  key: string | undefined;
  /** The variable or the file that holds the key, or would. */
  keyName: string;
  /** The user's own headers, where this is the server that they are for. */
  ownHeaders?: HeaderValues | undefined;
  /** The hosts that a router should prefer, the best first. */
  pin: string[];
  /** A router may use no other hosts than those of `pin`. */
  strictPin: boolean;
  /** Read for proxy settings and for the user's home. */
  env: Env;
}

/** A call as the model sent it, before any repair. */
export interface RawCall {
  id: string;
  name: string;
  arguments: string;
  /** It was written as text, where a number may not be told from a string. */
  isFromText?: true;
  /** Wire fields that the server wants back with this call. */
  carry?: JsonObject;
}

/** A reply so far. A wire format fills it in as events arrive. */
export interface Draft {
  text: string;
  reasoning: string;
  calls: RawCall[];
  /** Wire fields that the server wants back with this message. */
  carry: JsonObject;
  /** How much has come of parts that join the draft only once they are whole. */
  pendingChars?: number;
  /** Why the reply ended, or `null` while the server has not said. */
  finish: 'stop' | 'length' | 'filtered' | 'unknown' | null;
  /** The server's own words for a `filtered` or an `unknown` finish. */
  finishDetail?: string;
  /** The body of an error that arrived in place of a reply. */
  error?: unknown;
  usage?: Usage;
  /** The host that a router sent the request to. */
  servedBy: string | null;
}

/** A request in its wire format, lacking only the limit on the reply. */
export interface Prompt {
  /** The size of all that the server will count. */
  bytes: number;
  /** The size of the conversation's own text within that. */
  textBytes: number;
  /** Identifies what was sent, for a format whose reasoning is valid only after exactly that. */
  digest?: string;
  body(maxTokens: number): Buffer;
}

/** Speaks one format to one model, and remembers what that model's server has refused. */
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

/** What a message adds to the sizes of a `Prompt`. */
export interface MessageSize {
  textBytes: number;
  /** The correction to the size of its encoding: a picture costs a fixed amount, however many bytes it has. */
  extraBytes: number;
}

/** Stands in for a reply with nothing in it, which no server takes back. */
export const NO_REPLY = '(no reply)';

/** An endpoint with no key and no pin. */
export function plainEndpoint(providerRow: Provider, base: URL, env: Env): Endpoint {
  return {
    providerRow,
    base,
    key: undefined,
    keyName: providerRow.keyVariable,
    pin: [],
    strictPin: false,
    env,
  };
}

/** The server is known to take OpenRouter's model ids and routing fields. */
export function isRouted({ providerRow }: Endpoint): boolean {
  return providerRow.routing === 'yes';
}

/** The server takes them, or may. */
export function mayRoute({ providerRow }: Endpoint): boolean {
  return providerRow.routing === 'yes' || providerRow.routing === 'maybe';
}

export function imagesOf(message: Message): readonly string[] {
  return message.role === 'user' ? (message.images ?? []) : [];
}

/** The messages to send: the conversation, and last the request's own picture. */
export function messagesOf({ messages, picture }: ModelRequest): readonly Message[] {
  return picture ? [...messages, { role: 'user', content: picture.question, images: [picture.url] }] : messages;
}

export function measure(message: Message): MessageSize {
  return {
    // A run of one character costs almost no tokens. Counted in full, it would look like text that the server dropped.
    textBytes: message.content.replace(/(.)\1{3,200}/gs, '$1').length,
    extraBytes: imagesOf(message).reduce((sum, url) => sum + PICTURE_TOKENS * BYTES_PER_TOKEN - url.length, 0),
  };
}

/** Half of a surrogate pair makes some servers refuse the whole request; UTF-8 has no way to hold one. */
export const wellFormed = (text: string): string => Buffer.from(text).toString();

/** Nine letters and digits, which every server accepts, and always the same for the same `seed`. */
export function portableId(seed: string): string {
  // FNV-1a, which spares every run the loading of node:crypto.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(seed)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36).padStart(9, '0').slice(-9);
}

/** A name that every server takes back in a call, whatever the model sent. */
export function legalCallName(name: string): string {
  const legal = name.replace(/[^\w-]/g, '_').replace(/^(?![a-z_])/i, '_');
  return legal.slice(0, 64);
}

export function endpointUrl({ base }: Pick<Endpoint, 'base'>, path: string): URL {
  const url = new URL(base);
  url.pathname = `${base.pathname.replace(/\/$/, '')}/${path}`;
  return url;
}

export function bearer({ key }: Pick<Endpoint, 'key'>): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

/** The provider's own headers, the key in the header in which the provider wants it, and the user's headers. */
export function requestHeaders({ providerRow, key, env, ownHeaders }: Endpoint): Record<string, string> {
  const { headers, keyHeader, accountHeader } = providerRow;
  const account = accountHeader && env[accountHeader.variable]?.trim();
  return {
    ...headers,
    ...(keyHeader && key ? { [keyHeader]: key } : bearer({ key })),
    ...(account && { [accountHeader.name]: account }),
    ...ownHeaders,
  };
}

/** What a server was sent that must not be shown if it echoes it. */
export function privateValues({ key, ownHeaders = {} }: Endpoint): string[] {
  const values = [key ?? '', ...Object.values(ownHeaders).flatMap(spellingsOfHeader)];
  // Local servers take placeholders such as `x`, which are no secret and would blank out ordinary words.
  return values.filter((value) => value.length >= 6);
}

/** What to do when `reason` is that the server misses the header that says which account is to pay. */
export function accountHeaderFix({ providerRow: { accountHeader } }: Endpoint, reason: string): string | undefined {
  if (!accountHeader || !reason.includes(accountHeader.name)) return undefined;
  return `Put ${accountHeader.holds} in ${accountHeader.variable}.`;
}

/** A count or an amount from a server, which may have sent it as text. */
export function amount(value: unknown): number | undefined {
  const number = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) && number >= 0 ? number : undefined;
}
