/** The `prices` key of the user's config, which is written in USD per million tokens. */
import { isObject } from './core-json.ts';
import type { Price } from './core-model.ts';
import { type Field, optional, readSettings, strayKey, type Values } from './core-schema.ts';

/** USD per token, with the rate for a prompt that is written to the cache. */
export type Tariff = Price & { cacheWrite: number };
export type Prices = Record<string, Values<typeof RATES>>;

const CACHE_WRITE_MARKUP = 1.25;

const rate: Field<number> = {
  json: { type: 'number' },
  expects: 'a number',
  read: (value) => (typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined),
};
const RATES = { input: rate, output: rate, cachedInput: optional(rate), cacheWrite: optional(rate) };

export const prices: Field<Prices> = {
  json: { type: 'object' },
  expects:
    'like {"MODEL": {"input": 3, "output": 15}}, in USD per million tokens, "cachedInput" and "cacheWrite" optional',
  stray: (value) =>
    Object.values(isObject(value) ? value : {})
      .map((rates) => strayKey(RATES, rates))
      .find(Boolean),
  read: (value) =>
    isObject(value) && Object.values(value).every((rates) => readSettings(RATES, rates).ok)
      ? (value as Prices)
      : undefined,
};

export function tariffOf(given: Prices | undefined, id: string): Tariff | undefined {
  const rates = given && Object.hasOwn(given, id) ? given[id] : undefined;
  if (!rates) return undefined;
  return {
    input: rates.input / 1e6,
    output: rates.output / 1e6,
    cachedInput: (rates.cachedInput ?? rates.input) / 1e6,
    cacheWrite: (rates.cacheWrite ?? rates.input * CACHE_WRITE_MARKUP) / 1e6,
  };
}
