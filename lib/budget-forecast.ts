/** What the next request will cost before the model writes a word, and so how long a reply is left to pay for. */
import type { ModelRequest, Price, Usage } from './core-model.ts';
import { estimateRequest } from './core-tokens.ts';
import { costAt, ratesFor } from './model-price.ts';

/** Allows for a tokenizer that makes more of the text than our estimate does. */
const UNCOUNTED_MARGIN = 1.25;
/** The shortest time for which the makers keep a prompt cached. */
const CACHE_LIFE_MS = 5 * 60_000;

/** A call that was answered. */
export interface PastCall extends Pick<ModelRequest, 'system' | 'tools' | 'messages'> {
  model: string;
  usage: Usage;
  /** By `Date.now()`, which goes on while the machine sleeps. */
  sentAt: number;
}

export interface Forecast {
  promptUsd: number;
  usdPerReplyToken: number;
  /** How many times its price the last call really cost. A router lists its cheapest host, and may use another. */
  markup: number;
}

function findsCacheWarm(request: ModelRequest, last: PastCall): boolean {
  const wasCached = Boolean(last.usage.cachedTokens || last.usage.cacheWriteTokens);
  const extendsLast =
    request.system === last.system &&
    request.tools.length === last.tools.length &&
    last.messages.every((message, index) => message === request.messages[index]);
  return wasCached && extendsLast && Date.now() - last.sentAt < CACHE_LIFE_MS;
}

/** The server's last count, plus an estimate of what has been added since. */
function promptTokensOf(request: ModelRequest, last: PastCall | undefined): number {
  const estimate = estimateRequest(request);
  if (!last || last.usage.estimated) return estimate * UNCOUNTED_MARGIN;
  const lastEstimate = estimateRequest(last);
  if (estimate < lastEstimate) return (last.usage.promptTokens * estimate) / lastEstimate;
  return last.usage.promptTokens + (estimate - lastEstimate) * UNCOUNTED_MARGIN;
}

function markupOf(price: Price, last: PastCall | undefined): number {
  if (!last?.usage.costUsd || last.usage.estimated) return 1;
  const atPrice = costAt(price, last.usage);
  return atPrice > 0 ? Math.max(1, last.usage.costUsd / atPrice) : 1;
}

/** `last` is the latest call to the same model. */
export function forecast(request: ModelRequest, price: Price, last: PastCall | undefined): Forecast {
  const promptTokens = promptTokensOf(request, last);
  const cachedTokens = last && findsCacheWarm(request, last) ? Math.min(last.usage.promptTokens, promptTokens) : 0;
  const cacheWriteTokens = promptTokens - cachedTokens;
  return {
    promptUsd: costAt(price, { promptTokens, cachedTokens, cacheWriteTokens, completionTokens: 0 }),
    usdPerReplyToken: ratesFor(price, promptTokens).output,
    markup: markupOf(price, last),
  };
}
