/** Counts what a run spends, and projects what the next round will cost. */
import { type Forecast, forecast, type PastCall } from './budget-forecast.ts';
import type { PoolShare } from './budget-pool.ts';
import { allOf, type EventOf, type Log, type RunEvent } from './core-event.ts';
import type { Model, ModelFailureKind, ModelProgress, ModelRequest, Price, Usage } from './core-model.ts';
import { roundUsd } from './core-money.ts';
import { estimateTokens } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { costAt, DEFAULT_MODEL_PRICE } from './model-price.ts';

/** For a model that is of no known maker, and whose server lists no price: $1 and $4 per million tokens. */
export const ASSUMED_PRICE: Price = { input: 1e-6, cachedInput: 0.25e-6, output: 4e-6 };

const MAX_SCALED_USD = 5;
const TYPICAL_REPLY_TOKENS = 500;
const TYPICAL_ROUND = { promptTokens: 20_000, cachedTokens: 10_000, completionTokens: TYPICAL_REPLY_TOKENS };
const TREND_ROUNDS = 4;
const WOULD_REPEAT: ModelFailureKind[] = ['auth', 'credit', 'unknown-model'];

/** The ceiling that buys as many typical rounds of this model as `baseUsd` buys of the default one. */
export function scaleBudget(baseUsd: number, price: Price | null): number {
  const scaled = (baseUsd * costAt(price ?? ASSUMED_PRICE, TYPICAL_ROUND)) / costAt(DEFAULT_MODEL_PRICE, TYPICAL_ROUND);
  return Math.min(MAX_SCALED_USD, Math.max(baseUsd, Math.round(scaled * 100) / 100));
}

export function spentUsd(events: readonly RunEvent[]): number {
  return roundUsd(allOf(events, 'spend').reduce((sum, event) => sum + event.usd, 0));
}

export function charge(model: string, usage: Usage, price: Price | null): EventOf<'spend'> {
  if (usage.costUsd !== null) return { type: 'spend', model, usage, usd: usage.costUsd, basis: 'reported' };
  const usd = costAt(price ?? ASSUMED_PRICE, usage);
  const isFree = price?.input === 0 && price.output === 0;
  if (isFree) return { type: 'spend', model, usage, usd, basis: 'free' };
  return { type: 'spend', model, usage, usd, basis: !price && usage.estimated ? 'guessed' : 'estimated' };
}

/** A reply that broke off is billed as far as it came, though its server had no chance to count it. */
function droppedUsage(
  stated: Usage | undefined,
  request: ModelRequest,
  streamed: string,
  price: Price | null,
): Usage | undefined {
  if (!price?.output) return stated;
  const completionTokens = estimateTokens(streamed);
  if (stated) return { ...stated, completionTokens: Math.max(stated.completionTokens, completionTokens) };
  return {
    promptTokens: estimateRequest(request),
    completionTokens,
    cachedTokens: null,
    costUsd: null,
    estimated: true,
  };
}

export interface Meter {
  /** The model, with every call charged to the log. */
  model: Model;
  /** The model without the charging, for a helper that has a meter of its own. */
  inner: Model;
  limitUsd: number;
  remaining(): number;
  projected(request: ModelRequest): number;
  /** Whether the last call failed in a way that every later one would. */
  hopeless(): boolean;
  /** There when other contexts spend from the same sum at the same time. */
  pool?: PoolShare | undefined;
}

/** The trend is that of the calls logged from `start.at` on. Before the first, a round costs at least `start.usd`. */
export function createMeter(
  inner: Model,
  log: Log,
  limitUsd: number,
  start = { at: 0, usd: 0 },
  pool?: PoolShare,
): Meter {
  let lastCall: PastCall | undefined;
  let hopeless = false;
  const remaining = (): number => roundUsd(Math.min(limitUsd - spentUsd(log.events), pool?.unspent() ?? Infinity));

  function forecastAt(price: Price | null, request: ModelRequest): Forecast {
    const last = lastCall?.model === inner.info().id ? lastCall : undefined;
    // A gateway on this machine counts as free only until it states a cost.
    const isPriced = price && (price.output > 0 || !last?.usage.costUsd);
    return forecast(request, isPriced ? price : ASSUMED_PRICE, last);
  }

  function trend(): number {
    const recent = allOf(log.events.slice(start.at), 'spend')
      .filter((event) => !event.aside)
      .slice(-TREND_ROUNDS)
      .map((event) => event.usd);
    const first = recent[0];
    const last = recent.at(-1);
    if (first === undefined || last === undefined) return start.usd;
    return last + Math.max(0, (last - first) / Math.max(1, recent.length - 1));
  }

  /** The trend cannot know of a large result that has just joined the prompt, of a dearer tier or of a cold cache. */
  function projected(request: ModelRequest): number {
    const { promptUsd, usdPerReplyToken } = forecastAt(inner.info().price, request);
    const replyTokens = Math.min(TYPICAL_REPLY_TOKENS, request.maxTokens, lastCall?.usage.completionTokens ?? Infinity);
    return roundUsd(Math.max(trend(), promptUsd + replyTokens * usdPerReplyToken));
  }

  /** One long reply could cross the ceiling by itself, so the model is allowed no more than is left to pay for. */
  function affordableTokens(price: Price | null, request: ModelRequest): number {
    const { promptUsd, usdPerReplyToken, markup } = forecastAt(price, request);
    if (usdPerReplyToken === 0) return request.maxTokens;
    const paidFor = Math.floor(((pool?.reserved() ?? remaining()) / markup - promptUsd) / usdPerReplyToken);
    return Math.min(request.maxTokens, Math.max(TYPICAL_REPLY_TOKENS, paidFor));
  }

  const complete: Model['complete'] = async (request, onProgress, signal) => {
    const sent = { system: request.system, tools: [...request.tools], messages: [...request.messages] };
    if (pool) await pool.reserve(() => projected(request));
    const sentAt = Date.now();
    let streamed = '';
    const watch = (progress: ModelProgress): void => {
      if (progress.type === 'text' || progress.type === 'reasoning') streamed += progress.text;
      // Text that turns out to be reasoning is dropped too, but its reply goes on and is charged at its end.
      if (progress.type === 'discard' && !progress.wasReasoning) {
        const { price } = inner.info();
        const usage = droppedUsage(progress.usage, request, streamed, price);
        if (usage) log.add(charge(progress.model, usage, price));
        streamed = '';
      }
      onProgress(progress);
    };
    const affordable = (price: Price | null): number => affordableTokens(price, request);
    const completion = await inner.complete({ ...request, affordable }, watch, signal);
    if (completion.ok) {
      const { message, usage } = completion.value;
      log.add(charge(message.model, usage, inner.info().price));
      lastCall = { ...sent, sentAt, model: message.model, usage };
    } else if (pool && signal.aborted) {
      // The run goes on after one of its contexts was called off, and that call is billed all the same.
      const { id, price } = inner.info();
      const usage = droppedUsage(undefined, request, streamed, price);
      if (usage) log.add(charge(id, usage, price));
    }
    pool?.release();
    hopeless = !completion.ok && WOULD_REPEAT.includes(completion.kind);
    return completion;
  };

  return {
    model: { info: () => inner.info(), complete },
    inner,
    limitUsd,
    remaining,
    projected,
    hopeless: () => hopeless,
    pool,
  };
}

/** A meter for a fresh context that may spend `usd` more. What the same model's first round cost in `run` is its first guess. */
export function shareMeter(inner: Model, log: Log, usd: number, run: Log, pool?: PoolShare): Meter {
  const first = allOf(run.events, 'spend').find(({ model }) => model === inner.info().id);
  const limitUsd = Math.max(0, usd);
  const start = { at: log.events.length, usd: first?.usd ?? 0 };
  return { ...createMeter(inner, log, spentUsd(log.events) + limitUsd, start, pool), limitUsd };
}
