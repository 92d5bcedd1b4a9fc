/** Counts what a run spends, and projects what the next round will cost. */
import { allOf, type EventOf, type Log, type RunEvent } from './core-event.ts';
import type { Model, ModelFailureKind, ModelProgress, ModelRequest, Price, Usage } from './core-model.ts';
import { roundUsd } from './core-money.ts';
import { estimateRequest } from './core-tokens.ts';
import { DEFAULT_MODEL_PRICE } from './model-price.ts';

/** Stands in for a price that the server does not state: $1 and $4 per million tokens, a mid-priced model. */
export const ASSUMED_PRICE: Price = { input: 1e-6, cachedInput: 0.25e-6, output: 4e-6 };

const MAX_SCALED_USD = 5;
const TYPICAL_REPLY_TOKENS = 500;
const TREND_ROUNDS = 4;
const WOULD_REPEAT: ModelFailureKind[] = ['auth', 'credit', 'unknown-model'];

function costAt(price: Price, promptTokens: number, cachedTokens: number, completionTokens: number): number {
  return (
    (promptTokens - cachedTokens) * price.input + cachedTokens * price.cachedInput + completionTokens * price.output
  );
}

/** The ceiling that buys as many typical rounds of this model as `baseUsd` buys of the default one. */
export function scaleBudget(baseUsd: number, price: Price | null): number {
  const typical = (at: Price): number => costAt(at, 20_000, 10_000, TYPICAL_REPLY_TOKENS);
  const scaled = (baseUsd * typical(price ?? ASSUMED_PRICE)) / typical(DEFAULT_MODEL_PRICE);
  return Math.min(MAX_SCALED_USD, Math.max(baseUsd, Math.round(scaled * 100) / 100));
}

export function spentUsd(events: readonly RunEvent[]): number {
  return roundUsd(allOf(events, 'spend').reduce((sum, event) => sum + event.usd, 0));
}

export function charge(model: string, usage: Usage, price: Price | null): EventOf<'spend'> {
  if (usage.costUsd !== null) return { type: 'spend', model, usage, usd: usage.costUsd, basis: 'reported' };
  const cached = Math.min(usage.cachedTokens ?? 0, usage.promptTokens);
  const usd = costAt(price ?? ASSUMED_PRICE, usage.promptTokens, cached, usage.completionTokens);
  const isFree = price?.input === 0 && price.output === 0;
  if (isFree) return { type: 'spend', model, usage, usd, basis: 'free' };
  return { type: 'spend', model, usage, usd, basis: !price && usage.estimated ? 'guessed' : 'estimated' };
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
}

/** The trend is that of the calls logged from `start.at` on. Before the first, a round costs at least `start.usd`. */
export function createMeter(inner: Model, log: Log, limitUsd: number, start = { at: 0, usd: 0 }): Meter {
  let sentTokens = 0;
  let hopeless = false;
  const remaining = (): number => roundUsd(limitUsd - spentUsd(log.events));

  function projected(request: ModelRequest): number {
    const price = inner.info().price ?? ASSUMED_PRICE;
    const recent = allOf(log.events.slice(start.at), 'spend')
      .filter((event) => !event.aside)
      .slice(-TREND_ROUNDS)
      .map((event) => event.usd);
    const first = recent[0];
    const last = recent.at(-1);
    if (first === undefined || last === undefined)
      return Math.max(
        start.usd,
        costAt(price, estimateRequest(request), 0, Math.min(TYPICAL_REPLY_TOKENS, request.maxTokens)),
      );
    const slope = (last - first) / Math.max(1, recent.length - 1);
    // The trend cannot know of a large result that has just joined the prompt.
    const growth = last > 0 && inner.info().price ? (estimateRequest(request) - sentTokens) * price.input : 0;
    return roundUsd(last + Math.max(0, slope, growth));
  }

  const complete: Model['complete'] = async (request, onProgress, signal) => {
    const { price } = inner.info();
    // One long reply could cross the ceiling by itself, so the model is allowed no more than is left to pay for.
    const affordable = price?.output
      ? TYPICAL_REPLY_TOKENS + Math.floor(Math.max(0, remaining() - projected(request)) / price.output)
      : request.maxTokens;
    sentTokens = estimateRequest(request);
    const watch = (progress: ModelProgress): void => {
      if (progress.type === 'discard' && progress.usage)
        log.add(charge(progress.model, progress.usage, inner.info().price));
      onProgress(progress);
    };
    const completion = await inner.complete(
      { ...request, maxTokens: Math.min(request.maxTokens, affordable) },
      watch,
      signal,
    );
    if (completion.ok) log.add(charge(completion.value.message.model, completion.value.usage, inner.info().price));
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
  };
}

/** A meter for a fresh context that may spend `usd` more. What the same model's first round cost in `run` is its first guess. */
export function shareMeter(inner: Model, log: Log, usd: number, run: Log): Meter {
  const first = allOf(run.events, 'spend').find(({ model }) => model === inner.info().id);
  const limitUsd = Math.max(0, usd);
  const start = { at: log.events.length, usd: first?.usd ?? 0 };
  return { ...createMeter(inner, log, spentUsd(log.events) + limitUsd, start), limitUsd };
}
