/** The `prices` key of the user's config, which is written in USD per million tokens. */
import { isObject } from './core-json.ts';
import type { Price } from './core-model.ts';
import { type Field, integer, list, optional, readSettings, strayKey, type Values } from './core-schema.ts';

/** A price with the rate for a prompt that is written to the cache. */
export type Tariff = Price & { cacheWrite: number };
export type Prices = Record<string, Values<typeof MODEL_RATES>>;

const CACHE_WRITE_MARKUP = 1.25;

const rate: Field<number> = {
  json: { type: 'number' },
  expects: 'a number',
  read: (value) => (typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined),
};
const RATES = { input: rate, output: rate, cachedInput: optional(rate), cacheWrite: optional(rate) };
const TIER = { above: integer(1), ...RATES };

const tier: Field<Values<typeof TIER>> = {
  json: { type: 'object' },
  expects: 'the rates for a long prompt',
  read(value) {
    const read = readSettings(TIER, value);
    return read.ok ? read.value : undefined;
  },
};
const MODEL_RATES = { ...RATES, tiers: optional(list(tier)) };

export const prices: Field<Prices> = {
  json: { type: 'object' },
  expects:
    'like {"MODEL": {"input": 3, "output": 15}}, in USD per million tokens, with "cachedInput", "cacheWrite" and ' +
    '"tiers": [{"above": 200000, "input": 6, "output": 30}] optional',
  stray: (value) =>
    Object.values(isObject(value) ? value : {})
      .map((rates) => strayKey(MODEL_RATES, rates))
      .find(Boolean),
  read(value) {
    if (!isObject(value)) return undefined;
    const entries: [string, Prices[string]][] = [];
    for (const [id, given] of Object.entries(value)) {
      const rates = readSettings(MODEL_RATES, given);
      if (!rates.ok) return undefined;
      entries.push([id, rates.value]);
    }
    return Object.fromEntries(entries);
  },
};

function perToken({ input, output, cachedInput, cacheWrite }: Values<typeof RATES>): Tariff {
  return {
    input: input / 1e6,
    output: output / 1e6,
    cachedInput: (cachedInput ?? input) / 1e6,
    cacheWrite: (cacheWrite ?? input * CACHE_WRITE_MARKUP) / 1e6,
  };
}

/** `perMillion` is one model's entry under `prices`. */
export function tariffFrom(perMillion: Prices[string]): Tariff {
  const tiers = (perMillion.tiers ?? []).map((each) => ({ above: each.above, ...perToken(each) }));
  tiers.sort((a, b) => a.above - b.above);
  return { ...perToken(perMillion), ...(tiers.length > 0 && { tiers }) };
}

export function tariffOf(given: Prices | undefined, id: string): Tariff | undefined {
  const rates = given && Object.hasOwn(given, id) ? given[id] : undefined;
  return rates && tariffFrom(rates);
}
