/** Calls that cost money outside the conversation: refused when unaffordable, and charged when made. */
import { type JsonObject, parseJson } from './core-json.ts';
import { formatUsd } from './core-money.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import type { MediaContext } from './media-context.ts';
import { withoutKey } from './model-failure.ts';
import { statedCost } from './model-usage.ts';
import { type Endpoint, endpointUrl, requestHeaders } from './model-wire.ts';
import { type HttpRequest, streamHttp } from './sys-http.ts';
import { announce, replyOf, SERVICE_MS } from './sys-service.ts';

interface Download {
  bytes: Buffer;
  type: string;
  /** Empty unless the reply was JSON. */
  json: JsonObject;
}

export function unaffordable({ remainingUsd }: MediaContext, model: string, usd: number): Failure | undefined {
  const left = Math.max(0, remainingUsd());
  const sums = `it would cost about ${formatUsd(usd)}, and ${formatUsd(left)} is left`;
  return usd > left ? fail('budget', `${model} was not called: ${sums}. Raise --budget.`) : undefined;
}

/** A reply that may be binary. One that is JSON, or has a bad status, is judged as a service's reply. */
export async function download(request: Omit<HttpRequest, 'silenceMs'>, key?: string): Promise<Result<Download>> {
  const pieces: Buffer[] = [];
  const head = await streamHttp(
    { ...request, encoding: 'latin1', silenceMs: SERVICE_MS, totalMs: SERVICE_MS },
    (text) => pieces.push(Buffer.from(text, 'latin1')),
  );
  if (!head.ok) return head;
  const { status, headers } = head.value;
  const bytes = Buffer.concat(pieces);
  const json = parseJson(bytes.toString());
  const reply = status < 300 && json === undefined ? ok({}) : replyOf(request.url, status, json, key);
  return reply.ok ? ok({ bytes, type: headers['content-type'] ?? '', json: reply.value }) : reply;
}

/** `estimateUsd` is what must be left, and what is charged if OpenRouter names no cost. */
export async function callRouter(
  mediaContext: MediaContext,
  { router, model }: { router: Endpoint; model: string },
  call: { path: string; what: string; estimateUsd: number; fields: JsonObject },
): Promise<Result<Download>> {
  const { env, signal, log } = mediaContext;
  const url = endpointUrl(router, call.path);
  const refused =
    unaffordable(mediaContext, model, call.estimateUsd) ?? announce(mediaContext, `${call.what} for ${model}`, url);
  if (refused) return refused;
  const headers = { 'content-type': 'application/json', ...requestHeaders(router) };
  const body = Buffer.from(JSON.stringify({ model, ...call.fields }));
  const reply = await download({ url, env, signal, headers, body }, router.key);
  if (!reply.ok) return fail(reply.kind, withoutKey(reply.message, router));
  const costUsd = statedCost(reply.value.json.usage);
  const usage = { promptTokens: 0, completionTokens: 0, cachedTokens: null, costUsd, estimated: false };
  const basis = costUsd === null ? 'estimated' : 'reported';
  log.add({ type: 'spend', model, usage, usd: costUsd ?? call.estimateUsd, basis, aside: true });
  return reply;
}
