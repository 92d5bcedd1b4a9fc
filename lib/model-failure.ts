/** Reads a server's refusal: what kind it is, what it teaches, and what the user can do about it. */
import { dig, parseJson } from './core-json.ts';
import type { ModelFailureKind } from './core-model.ts';
import { type Failure, fail } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { isAboutEffort } from './model-effort.ts';
import { accountHeaderFix, amount, type Endpoint, isRouted, privateValues, textOf } from './model-wire.ts';
import type { HttpHead } from './sys-http.ts';

export interface Fault extends Failure<ModelFailureKind> {
  /** All that the server said, for learning from. Not for showing. */
  reason?: string;
  /** How long the server asked us to wait. */
  retryAfterMs?: number | undefined;
  /** Trying again cannot help. */
  final?: boolean;
}

/** The wordings and codes by which servers say that the prompt does not fit the window. */
const OVERFLOW = [
  /context_length_exceeded/i,
  /exceed_context_size/i,
  /maximum (?:context|prompt|model) length/i,
  /exceeds? (?:the |this )?(?:model's )?(?:available |maximum )?context/i,
  /(?:prompt|input) is too long/i,
  /greater than the context length/i,
  /context length of only/i,
  /input token count.{0,40}exceeds/i,
  /max_new_tokens` must be <=/i,
];
/** That the account, or the key, has nothing left to spend. */
const NO_CREDIT = [
  /insufficient[_ ](?:quota|credits?|balance|funds)/i,
  /credit.balance.(?:is too low|exhausted)/i,
  /key limit exceeded/i,
  /(?:spend|usage)_limit_(?:reached|exceeded)/i,
];
/** That the key is wrong. */
const BAD_KEY = [/invalid.api.key|incorrect api key/i, /api.key.(?:not valid|invalid)/i, /authentication_error/i];
/** That there is no such model. */
const NO_MODEL = [
  /model_not_found/i,
  /(?:not a valid|invalid|unknown|no such) model/i,
  /model.{0,100}(?:not found|not exist)/i,
];

function says(reason: string, wordings: readonly RegExp[]): boolean {
  return wordings.some((wording) => wording.test(reason));
}

/** Blanks out the key and the user's own headers, which a server may echo. */
export function redact(text: string, endpoint: Endpoint): string {
  return privateValues(endpoint).reduce((rest, value) => rest.replaceAll(value, '[key]'), text);
}

/** The innermost error object: gateways wrap one in another, and Gemini wraps it in a list. */
function errorOf(body: unknown): unknown {
  const inner = dig(body, 'error') ?? dig(body, 0, 'error');
  return inner && typeof inner === 'object' ? errorOf(inner) : body;
}

/** The server's own words, from JSON or from the title of an error page. */
function messageIn(body: unknown): string {
  const error = errorOf(body);
  if (typeof error === 'string') return /<title>([^<]*)/i.exec(error)?.[1] ?? error;
  const said = dig(error, 'message') ?? dig(error, 'error') ?? dig(error, 'detail') ?? error;
  const text = typeof said === 'string' ? said : (JSON.stringify(said) ?? '');
  const upstream = textOf(dig(error, 'metadata', 'raw'));
  return upstream ? `${text}: ${messageIn(parseJson(upstream) ?? upstream)}` : text;
}

function kindOf(status: number, reason: string, endpoint: Endpoint): ModelFailureKind {
  // This 402 passes once the account's other requests have ended.
  if (status === 402 && reason.includes('openrouter_in_flight_budget')) return 'rate-limit';
  if (status === 401) return 'auth';
  if (status === 402 || says(reason, NO_CREDIT)) return 'credit';
  if (status === 429) return 'rate-limit';
  if (status === 413 || says(reason, OVERFLOW)) return 'overflow';
  // From a router, a 403 is a guardrail or moderation, and a complaint about a key is about the router's own.
  if (!isRouted(endpoint) && (status === 403 || says(reason, BAD_KEY))) return 'auth';
  if (status === 404 || (status < 500 && says(reason, NO_MODEL))) return 'unknown-model';
  // A chat template that lacks a level of effort makes its server answer 500.
  if (status === 500 && isAboutEffort(reason)) return 'rejected';
  if (status < 300 && /rate.limit/i.test(reason)) return 'rate-limit';
  return status < 300 || status === 408 || status >= 500 ? 'unavailable' : 'rejected';
}

export function keyFix({ providerRow: { keyPage, access }, key, keyName }: Endpoint): string {
  if (keyPage) return `Make a key at ${keyPage} and put it in ${keyName}.`;
  if (access === 'account') return `Run acuvo --login, or check the token in ${keyName}.`;
  if (access === 'found') return `Name this server with --base-url, and put its key in ${keyName}.`;
  return key ? `Check the key in ${keyName}.` : `Put this server's key in ${keyName}.`;
}

export function creditFix({ providerRow: { creditPage } }: Endpoint): string {
  if (creditPage) return `Add credit at ${creditPage} or raise the key's limit, or use --local.`;
  return 'Add credit to that account, or use --local.';
}

function fixFor(kind: ModelFailureKind, reason: string, endpoint: Endpoint): string {
  const accountFix = accountHeaderFix(endpoint, reason);
  if (accountFix) return accountFix;
  if (kind === 'auth') return keyFix(endpoint);
  if (kind === 'credit') return creditFix(endpoint);
  if (kind !== 'unknown-model') return '';
  if (endpoint.strictPin) return 'Check --model, and that a host in ACUVO_PROVIDER_ORDER serves it: the pin is strict.';
  if (isRouted(endpoint) || says(reason, NO_MODEL)) return 'Name another model with --model.';
  return `Check --model, and the base URL ${endpoint.base.origin}${endpoint.base.pathname} (most end in /v1).`;
}

/** `Retry-After` holds seconds or a date. */
function retryAfterMs({ headers }: HttpHead): number | undefined {
  const exact = amount(headers['retry-after-ms']);
  if (exact !== undefined) return exact;
  const value = headers['retry-after'] ?? '';
  const seconds = amount(value);
  return amount(seconds === undefined ? Date.parse(value) - Date.now() : seconds * 1000);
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
  const said = redact(messageIn(body), endpoint);
  const reason = `${said.slice(0, 4000)} ${JSON.stringify(body).slice(0, 4000)}`;
  const kind = kindOf(status, reason, endpoint);
  const quoted = oneLine(said === '{}' ? '' : said, 500).replace(/\.$/, '');
  const what = status < 300 ? 'sent an error' : `answered ${status}`;
  const message = `${host} ${what}${quoted && `: ${quoted}`}. ${fixFor(kind, reason, endpoint)}`.trim();
  return { ...fail(kind, message), reason, retryAfterMs: retryAfterMs(head) };
}
