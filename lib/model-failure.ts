/** Reads a server's refusal: what kind it is, what it teaches, and what the user can do about it. */
import { dig, parseJson } from './core-json.ts';
import type { ModelFailureKind } from './core-model.ts';
import { type Failure, fail } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { amount, type Endpoint, isRouted, textOf } from './model-wire.ts';
import type { HttpHead } from './sys-http.ts';

export interface Fault extends Failure<ModelFailureKind> {
  /** All that the server said, for learning from. Not for showing. */
  reason?: string;
  retryAfterMs?: number | undefined;
  /** Trying again cannot help. */
  final?: boolean;
}

const OVERFLOW =
  /context_length_exceeded|exceed_context_size|maximum (?:context|prompt|model) length|exceeds? (?:the |this )?(?:model's )?(?:available |maximum )?context|(?:prompt|input) is too long|greater than the context length|context length of only|input token count.{0,40}exceeds|max_new_tokens` must be <=/i;
const NO_CREDIT =
  /insufficient[_ ](?:quota|credits?|balance|funds)|credit.balance.(?:is too low|exhausted)|key limit exceeded|(?:spend|usage)_limit_(?:reached|exceeded)/i;
const BAD_KEY = /invalid.api.key|api.key.(?:not valid|invalid)|incorrect api key|authentication_error/i;
const NO_MODEL =
  /model_not_found|not a valid model|(?:invalid|unknown|no such) model|model.{0,100}(?:not found|not exist)/i;

export function redact(text: string, { key }: Endpoint): string {
  // Local servers take placeholders such as `x`, which are no secret and would blank out ordinary words.
  return key && key.length >= 6 ? text.replaceAll(key, '[key]') : text;
}

/** The innermost error object: gateways wrap one in another, and Gemini wraps it in a list. */
function errorOf(body: unknown): unknown {
  const inner = dig(body, 'error') ?? dig(body, 0, 'error');
  return inner && typeof inner === 'object' ? errorOf(inner) : body;
}

function wording(body: unknown): string {
  const error = errorOf(body);
  if (typeof error === 'string') return /<title>([^<]*)/i.exec(error)?.[1] ?? error;
  const said = dig(error, 'message') ?? dig(error, 'error') ?? dig(error, 'detail') ?? error;
  const text = typeof said === 'string' ? said : (JSON.stringify(said) ?? '');
  const upstream = textOf(dig(error, 'metadata', 'raw'));
  return upstream ? `${text}: ${wording(parseJson(upstream) ?? upstream)}` : text;
}

function kindOf(status: number, reason: string, endpoint: Endpoint): ModelFailureKind {
  if (status === 402 && reason.includes('openrouter_in_flight_budget')) return 'rate-limit';
  if (status === 401) return 'auth';
  if (status === 402 || NO_CREDIT.test(reason)) return 'credit';
  if (status === 429) return 'rate-limit';
  if (status === 413 || OVERFLOW.test(reason)) return 'overflow';
  // OpenRouter's 403 is a guardrail or moderation, and a key that it passes on a complaint about is not the user's.
  if (!isRouted(endpoint) && (status === 403 || BAD_KEY.test(reason))) return 'auth';
  if (status === 404 || (status < 500 && NO_MODEL.test(reason))) return 'unknown-model';
  if (status < 300 && /rate.limit/i.test(reason)) return 'rate-limit';
  return status < 300 || status === 408 || status >= 500 ? 'unavailable' : 'rejected';
}

export function keyFix({ provider, key, keyName }: Endpoint): string {
  if (provider === 'openrouter') return `Make a key at https://openrouter.ai/keys and put it in ${keyName}.`;
  if (provider === 'acuvo') return `Run acuvo --login, or check the token in ${keyName}.`;
  if (provider === 'local') return `Name this server with --base-url, and put its key in ${keyName}.`;
  return key ? `Check the key in ${keyName}.` : `Put this server's key in ${keyName}.`;
}

export function creditFix({ provider }: Endpoint): string {
  if (provider !== 'openrouter') return 'Add credit to that account, or use --local.';
  return "Add credit at https://openrouter.ai/credits or raise the key's limit, or use --local.";
}

function fixFor(kind: ModelFailureKind, reason: string, endpoint: Endpoint): string {
  if (kind === 'auth') return keyFix(endpoint);
  if (kind === 'credit') return creditFix(endpoint);
  if (kind !== 'unknown-model') return '';
  if (endpoint.strictPin) return 'Check --model, and that a host in ACUVO_PROVIDER_ORDER serves it: the pin is strict.';
  if (isRouted(endpoint) || NO_MODEL.test(reason)) return 'Name another model with --model.';
  return `Check --model, and the base URL ${endpoint.base.origin}${endpoint.base.pathname} (most end in /v1).`;
}

function retryAfter({ headers }: HttpHead): number | undefined {
  const value = headers['retry-after'] ?? '';
  const seconds = amount(value);
  return (
    amount(headers['retry-after-ms']) ?? amount(seconds === undefined ? Date.parse(value) - Date.now() : seconds * 1000)
  );
}

/** `body` is parsed JSON, or text when it was not JSON. An error inside a 200 is judged by the code it carries. */
export function serverFault(head: HttpHead, body: unknown, endpoint: Endpoint): Fault {
  const { host } = endpoint.base;
  if (head.status >= 300 && head.status < 400) {
    const target = oneLine(redact(head.headers.location ?? 'another address', endpoint), 200);
    const text = `${host} redirects to ${target}. Redirects are not followed, so that a key stays with its own service. If you trust that address, give it as --base-url.`;
    return { ...fail('unreachable', text), final: true };
  }
  const code = amount(dig(errorOf(body), 'code')) ?? 0;
  const status = head.status < 300 && code >= 400 && code < 600 ? code : head.status;
  const said = redact(wording(body), endpoint);
  const reason = `${said.slice(0, 4000)} ${JSON.stringify(body).slice(0, 4000)}`;
  const kind = kindOf(status, reason, endpoint);
  const quoted = oneLine(said === '{}' ? '' : said, 500).replace(/\.$/, '');
  const text = `${host} ${status < 300 ? 'sent an error' : `answered ${status}`}${quoted && `: ${quoted}`}.`;
  return { ...fail(kind, `${text} ${fixFor(kind, reason, endpoint)}`.trim()), reason, retryAfterMs: retryAfter(head) };
}
