/** One request to one model. A reply counts only when it ended properly. */
import type { Tariff } from './config-prices.ts';
import { matchesAny } from './core-glob.ts';
import { isObject, parseJson } from './core-json.ts';
import type { ModelProgress, Reply } from './core-model.ts';
import { errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { EventStream } from './model-events.ts';
import { type Fault, OVERLOAD, serverFault, withoutKey } from './model-failure.ts';
import { costAt } from './model-price.ts';
import { type ReplyContext, settleReply } from './model-reply.ts';
import { TextFlow } from './model-text-flow.ts';
import type { Draft, Endpoint, Prompt, Wire } from './model-wire.ts';
import { type HttpFailure, type HttpHead, streamHttp } from './sys-http.ts';

export interface ReplyAttempt extends ReplyContext {
  endpoint: Endpoint;
  wire: Wire;
  prompt: Prompt;
  maxTokens: number;
  /** The user's own prices for the model, if any. */
  tariff: Tariff | undefined;
  /** How long the server may send nothing. */
  silenceMs: number;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

export type AttemptResult = { ok: true; value: Reply } | Fault;

interface StreamedResponse {
  head: Result<HttpHead, HttpFailure>;
  /** The body that came with an error status. */
  errorBody: string;
  /** The server sent only keep-alive pings or empty pieces for too long. */
  stalled: boolean;
}

/** Keep-alive pings show that a server is working, but not for ever: this many timeouts of nothing else end the try. */
const MAX_TIMEOUTS_OF_PINGS = 5;
/** How long usage may trail the end of a reply. */
const TRAILER_MS = 3000;
const ERROR_BODY_LIMIT = 100_000;

function sizeOf({ text, reasoning, calls, pendingChars = 0 }: Draft): number {
  const callChars = calls.reduce((sum, call) => sum + call.name.length + call.arguments.length, 0);
  return text.length + reasoning.length + callChars + pendingChars;
}

/** Sends the request and feeds `events`, whose reader fills in `draft`, until nothing more is worth waiting for. */
async function streamResponse(attempt: ReplyAttempt, events: EventStream, draft: Draft): Promise<StreamedResponse> {
  const { endpoint, wire, prompt, maxTokens, silenceMs, signal } = attempt;
  const body = prompt.body(maxTokens);
  const spec = { url: wire.url, env: endpoint.env, headers: wire.headers(attempt.request), body, signal, silenceMs };
  let lastGrewAt = performance.now();
  let stalled = false;
  let errorBody = '';
  let trailerTimer: NodeJS.Timeout | undefined;
  const head = await streamHttp(spec, (text, { status }, stop) => {
    const sizeBefore = sizeOf(draft);
    if (status >= 300) errorBody += text;
    else events.push(text);
    if (sizeOf(draft) > sizeBefore) lastGrewAt = performance.now();
    stalled = performance.now() - lastGrewAt > silenceMs * MAX_TIMEOUTS_OF_PINGS;
    if (events.done || draft.error || stalled || errorBody.length > ERROR_BODY_LIMIT) {
      stop();
    } else if (draft.finish) {
      clearTimeout(trailerTimer);
      trailerTimer = setTimeout(stop, TRAILER_MS);
    }
  });
  clearTimeout(trailerTimer);
  return { head, errorBody, stalled };
}

function connectionFault({ kind, message }: Failure<HttpFailure>, draft: Draft): Fault | undefined {
  if (kind === 'blocked') return { ...fail('unreachable', message), final: true };
  // A connection that is lost once the reply has finished costs only the usage figures.
  if (draft.finish && kind !== 'aborted') return undefined;
  return fail(kind, kind === 'silence' ? `${message} --timeout allows longer.` : message);
}

/** Fills in `draft`. Gives a fault unless a whole reply arrived. */
async function receive(attempt: ReplyAttempt, draft: Draft, flow: TextFlow): Promise<Fault | undefined> {
  const { endpoint, wire, prompt, maxTokens } = attempt;
  const { host } = endpoint.base;
  const decode = wire.decode(draft, (type, text) => flow.add(type, text), { ...prompt, maxTokens });
  const events = new EventStream(decode);
  const { head, errorBody, stalled } = await streamResponse(attempt, events, draft);
  if (head.ok && head.value.status >= 300) return serverFault(head.value, parseJson(errorBody) ?? errorBody, endpoint);
  const lost = head.ok ? undefined : connectionFault(head, draft);
  if (lost) return lost;

  events.end();
  const unstreamed = draft.finish ? undefined : parseJson(events.stray);
  if (unstreamed !== undefined) decode(unstreamed);
  if (draft.error) return serverFault(head.ok ? head.value : { status: 200, headers: {} }, draft.error, endpoint);
  if (events.damaged) return fail('incomplete', `${host} sent a damaged piece of the reply.`);
  const cameUnstreamed = unstreamed !== undefined && (draft.text !== '' || draft.calls.length > 0);
  if (draft.finish || events.done || cameUnstreamed) return undefined;
  if (stalled) return fail('silence', `${host} kept the connection open, but sent no reply. --timeout allows longer.`);
  if (!events.stray) return fail('incomplete', `${host} closed the connection before the reply was finished.`);
  const sent = oneLine(withoutKey(events.stray, endpoint), 120);
  return fail('incomplete', `${host} sent something other than a model's reply: ${sent}`);
}

/** Why a reply that arrived whole is of no use, by the reason that the server gave for its end. */
function finishFault({ message, doubtfulCall }: Reply, draft: Draft, endpoint: Endpoint): Fault | undefined {
  const { host } = endpoint.base;
  const detail = oneLine(withoutKey(draft.finishDetail ?? '', endpoint), 500).replace(/\.$/, '');
  if (draft.finish === 'filtered')
    return fail('rejected', `A content filter at ${host} stopped the reply (${detail}).`);
  const lostItsCall = /^(?:tool|function)_/.test(detail) && message.calls.length === 0 && !doubtfulCall;
  if (draft.finish === 'stop' && lostItsCall)
    return fail('incomplete', `${host} announced a tool call, and sent none.`);
  if (draft.finish !== 'unknown') return undefined;
  // Whole calls are no answer, and their results will be followed by another reply. A failure voids even those.
  const hasWholeCalls = draft.calls.length > 0 && draft.calls.every((call) => isObject(parseJson(call.arguments)));
  if (hasWholeCalls && !/fail|error|malformed|abort|cancel/i.test(detail)) return undefined;
  const kind = matchesAny(detail, OVERLOAD) ? 'overloaded' : 'incomplete';
  return fail(kind, `${host} ended the reply for the reason "${detail}", so it may not be whole.`);
}

function acceptReply(reply: Reply, draft: Draft, endpoint: Endpoint): AttemptResult {
  const { host } = endpoint.base;
  const { content, calls } = reply.message;
  const fault = finishFault(reply, draft, endpoint);
  if (fault) return fault;
  if (!content && calls.length === 0 && !reply.cutOff && !reply.doubtfulCall)
    return fail('empty', `${host} sent an empty reply.`);
  // Some servers cut the prompt to the window, and so leave no room for a single token.
  const hadNoRoom = reply.cutOff && sizeOf(draft) === 0 && draft.usage?.completionTokens === 0;
  if (hadNoRoom) return fail('overflow', `${host} had no room left for a reply.`);
  // With no finish reason, a broken call is the only sign that a gateway lost the rest.
  if (!draft.finish && calls.some((call) => call.fault)) return fail('incomplete', `${host} sent half a tool call.`);
  return ok(reply);
}

export async function attemptReply(attempt: ReplyAttempt): Promise<AttemptResult> {
  const draft: Draft = { text: '', reasoning: '', calls: [], carry: {}, finish: null, servedBy: null };
  const flow = new TextFlow(draft, attempt.onProgress, attempt.habits);
  const { host } = attempt.endpoint.base;
  let result: AttemptResult;
  try {
    const fault = await receive(attempt, draft, flow);
    if (draft.usage && attempt.tariff) {
      draft.usage.costUsd ??= costAt(attempt.tariff, draft.usage);
    }
    result = fault ?? acceptReply(await settleReply(draft, attempt), draft, attempt.endpoint);
  } catch (error) {
    // JSON can be nested more deeply than it can be written out again.
    result = fail('incomplete', `What ${host} sent could not be read: ${errorMessage(error)}.`);
  }
  if (result.ok) {
    flow.release(result.value);
  } else if (flow.hasShown || draft.usage) {
    attempt.onProgress({ type: 'discard', model: attempt.model, ...(draft.usage && { usage: draft.usage }) });
  }
  return result;
}
