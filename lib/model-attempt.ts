/** One request to one model. A reply counts only when it ended properly. */
import type { Tariff } from './config-prices.ts';
import { parseJson } from './core-json.ts';
import type { ModelProgress, Reply } from './core-model.ts';
import { errorMessage, fail, ok } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { EventStream } from './model-events.ts';
import { type Fault, redact, serverFault } from './model-failure.ts';
import { costByTariff } from './model-price.ts';
import { type ReplyContext, settleReply, TextFlow } from './model-reply.ts';
import type { Draft, Endpoint, Prompt, Wire } from './model-wire.ts';
import { streamHttp } from './sys-http.ts';

export interface Attempt extends ReplyContext {
  endpoint: Endpoint;
  wire: Wire;
  prompt: Prompt;
  maxTokens: number;
  tariff: Tariff | undefined;
  silenceMs: number;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

export type Attempted = { ok: true; value: Reply } | Fault;

/** Keep-alive pings show that a server is working, but not for ever: this many timeouts of nothing else end the try. */
const PING_PATIENCE = 5;
/** How long usage may trail the end of a reply. */
const TRAILER_MS = 3000;
const ERROR_BODY_LIMIT = 100_000;

async function receive(attempt: Attempt, draft: Draft, flow: TextFlow): Promise<Fault | undefined> {
  const { endpoint, wire, prompt, maxTokens, silenceMs, signal } = attempt;
  const { host } = endpoint.base;
  const decode = wire.decode(draft, (type, text) => flow.add(type, text), { ...prompt, maxTokens });
  let lastEvent = performance.now();
  let stalled = false;
  let refusal = '';
  let trailer: NodeJS.Timeout | undefined;
  const events = new EventStream((event) => {
    lastEvent = performance.now();
    decode(event);
  });
  const body = prompt.body(maxTokens);
  const spec = { url: wire.url, env: endpoint.env, headers: wire.headers(attempt.request), body, signal, silenceMs };
  const head = await streamHttp(spec, (text, { status }, stop) => {
    if (status >= 300) refusal += text;
    else events.push(text);
    stalled = performance.now() - lastEvent > silenceMs * PING_PATIENCE;
    if (events.done || draft.error || stalled || refusal.length > ERROR_BODY_LIMIT) stop();
    else if (draft.finish) trailer = trailer?.refresh() ?? setTimeout(stop, TRAILER_MS);
  });
  clearTimeout(trailer);
  if (head.ok && head.value.status >= 300) return serverFault(head.value, parseJson(refusal) ?? refusal, endpoint);
  if (!head.ok && head.kind === 'blocked') return { ...fail('unreachable', head.message), final: true };
  if (!head.ok && head.kind !== 'blocked' && (head.kind === 'aborted' || !draft.finish)) {
    return fail(head.kind, head.kind === 'silence' ? `${head.message} --timeout allows longer.` : head.message);
  }
  events.end();
  const whole = draft.finish ? undefined : parseJson(events.stray);
  if (whole !== undefined) decode(whole);
  if (draft.error) return serverFault(head.ok ? head.value : { status: 200, headers: {} }, draft.error, endpoint);
  if (events.damaged) return fail('incomplete', `${host} sent a damaged piece of the reply.`);
  if (draft.finish || events.done || (whole !== undefined && (draft.text || draft.calls.length > 0))) return undefined;
  if (stalled) return fail('silence', `${host} kept the connection open, but sent no reply. --timeout allows longer.`);
  if (!events.stray) return fail('incomplete', `${host} closed the connection before the reply was finished.`);
  const sent = oneLine(redact(events.stray, endpoint), 120);
  return fail('incomplete', `${host} sent something other than a model's reply: ${sent}`);
}

function judge(reply: Reply, draft: Draft, host: string): Attempted {
  const { content, calls } = reply.message;
  if (draft.finish === 'filtered') return fail('rejected', `A content filter at ${host} stopped the reply.`);
  if (!content && calls.length === 0 && !reply.cutOff) return fail('incomplete', `${host} sent an empty reply.`);
  // With no finish reason, a broken call is the only sign that a gateway lost the rest.
  if (!draft.finish && calls.some((call) => call.fault)) return fail('incomplete', `${host} sent half a tool call.`);
  return ok(reply);
}

export async function attemptReply(attempt: Attempt): Promise<Attempted> {
  const draft: Draft = { text: '', reasoning: '', calls: [], carry: {}, finish: null, servedBy: null };
  const flow = new TextFlow(draft, attempt.onProgress);
  const { host } = attempt.endpoint.base;
  let result: Attempted;
  try {
    const fault = await receive(attempt, draft, flow);
    flow.end();
    if (draft.usage && attempt.tariff)
      draft.usage.costUsd ??= costByTariff(attempt.tariff, draft.usage, draft.cacheWrites);
    result = fault ?? judge(settleReply(draft, attempt), draft, host);
  } catch (error) {
    // JSON can be nested more deeply than it can be written out again.
    result = fail('incomplete', `What ${host} sent could not be read: ${errorMessage(error)}.`);
  }
  if (result.ok) flow.release(result.value.message.content);
  else if (flow.shown || draft.reasoning || draft.usage) {
    attempt.onProgress({ type: 'discard', model: attempt.model, ...(draft.usage && { usage: draft.usage }) });
  }
  return result;
}
