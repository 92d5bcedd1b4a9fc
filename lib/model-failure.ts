/** Reads a server's refusal: what kind it is, what it teaches, and what the user can do about it. */
import { matchesAny } from './core-glob.ts';
import { dig, parseJson, textOf } from './core-json.ts';
import type { ModelFailureKind } from './core-model.ts';
import { type Failure, fail } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { isAboutEffort } from './model-effort.ts';
import { saysOverflow, tokenAllowance } from './model-overflow.ts';
import { ABOUT_TURNS } from './model-roles.ts';
import { statedWaitMs } from './model-stated-wait.ts';
import { accountHeaderFix, amount, type Endpoint, isRouted, privateValues } from './model-wire.ts';
import type { HttpHead } from './sys-http.ts';

export interface Fault extends Failure<ModelFailureKind> {
  /** All that the server said, for learning from. Not for showing. */
  reason?: string;
  /** How long the server asked us to wait. */
  retryAfterMs?: number | undefined;
  /** Trying again cannot help. */
  final?: boolean;
}

// The tables hold the wordings and codes by which servers say each thing.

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
/** That there is too much demand just now. */
export const OVERLOAD = [/overload|capacity|\bbusy\b|high demand|insufficient_system_resource/i];
/** That requests are coming too fast. */
const RATE_LIMIT = [/rate.?limit|too many requests|slow_down|throttl|resource.exhausted/i];
/** That the request itself is at fault, whatever the status: by a policy, by its form, or for the chat template. */
const BAD_REQUEST = [
  /"(?:code|type)":"(?:invalid_prompt|data_residency_mismatch|\w+_policy(?:_violation)?|content_filter)"/,
  /"code":"(?:invalid_(?:base64_)?image|image_|unsupported_image|empty_image|failed_to_download_image)/,
  /schema conversion failed|failed to (?:parse|compile) grammar/i,
  ABOUT_TURNS,
];
/** That the model wrote a call which the server could not use. Another try may go better. */
const BAD_GENERATION = [/tool_use_failed|output_parse_failed/];
/** A gateway found nobody behind it, or the server is full. */
const OUTAGE_STATUSES = [502, 503, 504, 520, 521, 522, 523, 524, 529];

/** What a server refused with. */
interface Refusal {
  status: number;
  /** Its message, code and type. */
  words: string;
  /** Its message and its whole body. */
  reason: string;
  /** The host whose refusal a router is passing on, and whether the user's own key for that host was used. */
  relayed: { host: string; ownKey: boolean } | undefined;
}

/** Blanks out the key and the user's own headers, which a server may echo. */
export function withoutKey(text: string, endpoint: Endpoint): string {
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
  const upstream = textOf(dig(error, 'metadata', 'raw') ?? dig(error, 'misalignment', 'detailed_explanation'));
  return upstream ? `${text}: ${messageIn(parseJson(upstream) ?? upstream)}` : text;
}

function relayedIn(error: unknown): Refusal['relayed'] {
  const host = oneLine(textOf(dig(error, 'metadata', 'provider_name')), 60);
  return host ? { host, ownKey: dig(error, 'metadata', 'is_byok') === true } : undefined;
}

function isAboutAccount({ status, reason }: Refusal): boolean {
  return status === 401 || status === 402 || matchesAny(reason, NO_CREDIT);
}

/** The request alone takes more than a rate limit allows, so no wait would let it through. */
function canNeverFit({ words }: Refusal): boolean {
  const allowance = tokenAllowance(words);
  if (allowance?.requested) return allowance.requested > allowance.limit;
  return /request too large|maximum context/i.test(words);
}

function kindOf(refusal: Refusal, endpoint: Endpoint): ModelFailureKind {
  const { status, words, reason, relayed } = refusal;
  // This 402 passes once the account's other requests have ended.
  if (status === 402 && reason.includes('openrouter_in_flight_budget')) return 'rate-limit';
  if (isAboutAccount(refusal)) {
    // The router may well choose another host for the next try.
    if (relayed && !relayed.ownKey) return 'unavailable';
    return status === 401 ? 'auth' : 'credit';
  }
  if (status === 429) return canNeverFit(refusal) ? 'overflow' : 'rate-limit';
  if (status === 413 || saysOverflow(words)) return 'overflow';
  if (matchesAny(reason, BAD_GENERATION)) return 'incomplete';
  if (matchesAny(reason, BAD_REQUEST)) return 'rejected';
  if (status < 500 && matchesAny(reason, NO_MODEL)) return 'unknown-model';
  // From a router, a 403 is a guardrail or moderation, and a complaint about a key is about the router's own.
  if (!isRouted(endpoint) && (status === 403 || matchesAny(reason, BAD_KEY))) return 'auth';
  // A chat template that lacks a level of effort makes its server answer 500.
  if (status === 500 && isAboutEffort(reason)) return 'rejected';
  if (status === 404) return 'unknown-model';
  if (status >= 400 && status < 500 && status !== 408) return 'rejected';
  if (matchesAny(reason, RATE_LIMIT)) return 'rate-limit';
  if (OUTAGE_STATUSES.includes(status) || matchesAny(words, OVERLOAD)) return 'overloaded';
  return status < 300 && words.includes('invalid_request_error') ? 'rejected' : 'unavailable';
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

function fixFor(kind: ModelFailureKind, refusal: Refusal, endpoint: Endpoint): string {
  const { reason, relayed } = refusal;
  if (relayed && isAboutAccount(refusal)) {
    if (relayed.ownKey) return `That is about your own key for ${relayed.host}: see to your account there.`;
    return `That is about the router's account with ${relayed.host}, not about yours.`;
  }
  const accountFix = accountHeaderFix(endpoint, reason);
  if (accountFix) return accountFix;
  if (kind === 'auth') return keyFix(endpoint);
  if (kind === 'credit') return creditFix(endpoint);
  if (kind !== 'unknown-model') return '';
  if (endpoint.strictPin) return 'Check --model, and that a host in ACUVO_PROVIDER_ORDER serves it: the pin is strict.';
  if (isRouted(endpoint) || matchesAny(reason, NO_MODEL)) return 'Name another model with --model.';
  return `Check --model, and the base URL ${endpoint.base.origin}${endpoint.base.pathname} (most end in /v1).`;
}

/** `body` is parsed JSON, or text when it was not JSON. An error inside a 200 is judged by the code it carries. */
export function serverFault(head: HttpHead, body: unknown, endpoint: Endpoint): Fault {
  const { host } = endpoint.base;
  if (head.status >= 300 && head.status < 400) {
    const target = oneLine(withoutKey(head.headers.location ?? 'another address', endpoint), 200);
    const text = `${host} redirects to ${target}. Redirects are not followed, so that a key stays with its own service. If you trust that address, give it as --base-url.`;
    return { ...fail('unreachable', text), final: true };
  }
  const code = amount(dig(errorOf(body), 'code')) ?? 0;
  const status = head.status < 300 && code >= 400 && code < 600 ? code : head.status;
  const said = withoutKey(messageIn(body), endpoint);
  const reason = `${said.slice(0, 4000)} ${JSON.stringify(body).slice(0, 4000)}`;
  const error = errorOf(body);
  const labels = [dig(error, 'code'), dig(error, 'type'), dig(error, 'metadata', 'error_type')].map(textOf);
  const words = [said.slice(0, 4000), ...labels].join('; ');
  const refusal = { status, words, reason, relayed: relayedIn(error) };
  const kind = kindOf(refusal, endpoint);
  const quoted = oneLine(said === '{}' ? '' : said, 500).replace(/\.$/, '');
  const what = status < 300 ? 'sent an error' : `answered ${status}`;
  const message = `${host} ${what}${quoted && `: ${quoted}`}. ${fixFor(kind, refusal, endpoint)}`.trim();
  return { ...fail(kind, message), reason, retryAfterMs: statedWaitMs(head, reason) };
}
