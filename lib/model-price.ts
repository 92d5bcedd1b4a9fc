/** The default model, and what a model costs when its server does not say. */
import { type Tariff, tariffFrom } from './config-prices.ts';
import { ROUTER_MODELS } from './config-providers.ts';
import type { Price, Usage } from './core-model.ts';
import { PRICE_TABLE, type PriceRow, type Rates } from './model-price-table.ts';

/** What the table of prices says of one model. */
export interface KnownModel {
  window: number;
  replyLimit: number;
  price: Tariff;
}

export const DEFAULT_MODEL = ROUTER_MODELS.main;

/** For pictures on OpenRouter, when the run's own model takes none. */
export const VISION_MODEL = ROUTER_MODELS.vision;

export const FREE: Price = { input: 0, cachedInput: 0, output: 0 };

/** The families whose makers charge the most, wherever they are served. */
const DEAR_FAMILY = /^(?:claude-|gpt-\d|o\d(?:-|$)|gemini-)/;
const SNAPSHOT_DATE = /[-@](?:\d{8}|\d{4}-\d\d-\d\d)$/;

const named = ([input, output, cachedInput, cacheWrite]: Rates) => ({ input, output, cachedInput, cacheWrite });

function readRow([window, replyLimit, rates, ...tierRows]: PriceRow): KnownModel {
  const tiers = tierRows.map(([above, ...tierRates]) => ({ above, ...named(tierRates) }));
  return { window, replyLimit, price: tariffFrom({ ...named(rates), tiers }) };
}

/** The id as its maker spells it: without a gateway's prefix and suffix, and without the date of a snapshot. */
function makersId(id: string): string {
  const unrouted = id.toLowerCase().replace(/^.*\/|:.*$/g, '');
  const undated = unrouted.replace(SNAPSHOT_DATE, '');
  return undated.startsWith('claude-') ? undated.replaceAll('.', '-') : undated;
}

export function knownModel(id: string): KnownModel | undefined {
  const key = [id, makersId(id)].find((spelling) => Object.hasOwn(PRICE_TABLE, spelling));
  return key === undefined ? undefined : readRow(PRICE_TABLE[key] as PriceRow);
}

export const isOfDearFamily = (id: string): boolean => DEAR_FAMILY.test(makersId(id));

/** The price of the model in the table whose replies cost the most. */
export function highestPrice(): Price {
  const prices = Object.values(PRICE_TABLE).map((row) => readRow(row).price);
  return prices.reduce((highest, price) => (price.output > highest.output ? price : highest));
}

export const DEFAULT_MODEL_PRICE: Price = knownModel(DEFAULT_MODEL)?.price ?? highestPrice();

/** The rates for a request whose prompt has that many tokens. */
export function ratesFor(price: Price, promptTokens: number): Price {
  return price.tiers?.findLast(({ above }) => promptTokens > above) ?? price;
}

export function costAt(price: Price, usage: Omit<Usage, 'costUsd' | 'estimated'>): number {
  const { promptTokens, completionTokens, cachedTokens, cacheWriteTokens = 0 } = usage;
  const { input, cachedInput, cacheWrite = input, output } = ratesFor(price, promptTokens);
  const cacheReads = Math.min(cachedTokens ?? 0, promptTokens);
  const uncached = Math.max(0, promptTokens - cacheReads - cacheWriteTokens);
  return uncached * input + cacheReads * cachedInput + cacheWriteTokens * cacheWrite + completionTokens * output;
}
