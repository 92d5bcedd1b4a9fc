/** The conversation and the `Model` interface, in terms that belong to no wire format. */
import type { JsonObject } from './core-json.ts';
import type { Failure } from './core-result.ts';

export interface ToolCall {
  /** Unique within the session. */
  id: string;
  name: string;
  /** Always the text of a JSON object, so that any server accepts it back. */
  arguments: string;
  /** Set when what the model sent could not be used, and `arguments` is `{}` in its place. Such a call never runs. */
  fault?: { kind: 'cut-off' | 'not-json'; detail: string };
  /** Wire fields that the provider wants back with this call. */
  carry?: JsonObject;
}

export interface AssistantMessage {
  role: 'assistant';
  content: string;
  calls: ToolCall[];
  /** The model that wrote it. `carry` is sent back only to the same model. */
  model: string;
  /** Wire fields that the provider wants back with this message, such as its reasoning. */
  carry?: JsonObject;
}

export interface UserMessage {
  role: 'user';
  content: string;
  /** Data URLs. */
  images?: readonly string[] | undefined;
}

export type Message = UserMessage | AssistantMessage | { role: 'tool'; callId: string; content: string };

export interface ToolSpec {
  name: string;
  description: string;
  parameters: JsonObject;
  /** Somebody else wrote its schema, so a server may refuse it. */
  foreign?: true;
}

/** How hard a model is asked to think, from the least to the most. */
export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export interface ModelRequest {
  sessionId: string;
  system: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  /** Names that work without being offered. They are not sent; a call to one written as text is still recovered. */
  otherTools?: () => readonly string[];
  /** Sent last, as the user's. `url` is a data URL. */
  picture?: { url: string; question: string };
  /** An upper bound; it is lowered to what the window leaves. */
  maxTokens: number;
  /** The longest reply that is left to pay for at `price`. Asked before each try, since a failed one may be billed. */
  affordable?: (price: Price | null) => number;
  /** Without it, the server decides. */
  effort?: Effort | undefined;
}

export interface Usage {
  /** The whole prompt, cached tokens included. */
  promptTokens: number;
  /** The whole reply, thinking included. */
  completionTokens: number;
  /** `null` when the server did not say. */
  cachedTokens: number | null;
  /** How much of the prompt was written to the cache, which has a rate of its own. */
  cacheWriteTokens?: number;
  /** The server's own figure, or `null` when it gave none. */
  costUsd: number | null;
  /** The server gave no token counts, so these come from the text's length. */
  estimated: boolean;
}

export interface Reply {
  message: AssistantMessage;
  /** Reasoning as text for people. */
  reasoning: string;
  /** The reply hit `maxTokens`. Every call in it then carries a `cut-off` fault. */
  cutOff: boolean;
  /** The text holds what may be a call, which was not run. Such a reply is no answer. */
  doubtfulCall?: true;
  /** Its reasoning came as text with no opening tag, as this model's always does. */
  beganInThought?: true;
  usage: Usage;
  /** Where a router such as OpenRouter sent the request. */
  servedBy: string | null;
}

export type ModelFailureKind =
  | 'auth'
  | 'credit'
  | 'unknown-model'
  | 'rate-limit'
  | 'overflow'
  | 'rejected'
  | 'overloaded'
  | 'unavailable'
  | 'unreachable'
  | 'silence'
  | 'incomplete'
  | 'empty'
  | 'aborted';

export type Completion = { ok: true; value: Reply } | Failure<ModelFailureKind>;

/** What a model reports while it works. */
export type ModelProgress =
  | { type: 'text' | 'reasoning'; text: string }
  /** The text streamed so far in this call was dropped. `usage` is present when the server billed for it. */
  | { type: 'discard'; model: string; usage?: Usage; wasReasoning?: true }
  /** The server is being waited for. Comes every second, and last with 0. */
  | { type: 'wait'; leftMs: number }
  | { type: 'notice'; text: string };

/** USD per token. */
export interface Price {
  input: number;
  cachedInput: number;
  output: number;
  /** For a prompt that is written to the cache, where that costs more than `input`. */
  cacheWrite?: number;
  /** The rates for the whole of a request whose prompt has more tokens than `above`. The lowest comes first. */
  tiers?: readonly (Price & { above: number })[];
}

export interface ModelInfo {
  id: string;
  /** Context window, in tokens. */
  window: number;
  /** `null` when unknown. All zero on a loopback server. */
  price: Price | null;
}

export interface Model {
  /** The model that the next call goes to; in a chain this changes after a fallback. */
  info(): ModelInfo;
  /** Never throws for anything a server or the network does. */
  complete(
    request: ModelRequest,
    onProgress: (progress: ModelProgress) => void,
    signal: AbortSignal,
  ): Promise<Completion>;
}
