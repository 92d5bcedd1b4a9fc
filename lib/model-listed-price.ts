/** Reads the `pricing` of an entry in a server's list of models. */
import { dig, type JsonObject, listOf } from './core-json.ts';
import type { Price } from './core-model.ts';
import { amount } from './model-wire.ts';

/** No model costs $1,000 a million tokens, so a higher figure is a price per million and not per token. */
const HIGHEST_USD_PER_TOKEN = 0.001;

/** What `pricing` leaves out is taken from `base`. Each figure is for `tokens` tokens. */
function readRates(pricing: unknown, tokens: number, base?: Price): Price | undefined {
  const rate = (...names: string[]): number | undefined => {
    const stated = names.map((name) => amount(dig(pricing, name))).find((usd) => usd !== undefined);
    return stated === undefined ? undefined : stated / tokens;
  };
  const input = rate('prompt', 'input') ?? base?.input;
  const output = rate('completion', 'output') ?? base?.output;
  if (input === undefined || output === undefined) return undefined;
  const cachedInput = rate('input_cache_read') ?? base?.cachedInput ?? input;
  const cacheWrite = rate('input_cache_write') ?? base?.cacheWrite ?? 0;
  // Some list a fee for storage here, which is below the plain rate and does not replace it.
  return { input, cachedInput, output, ...(cacheWrite > input && { cacheWrite }) };
}

export function readListedPrice(pricing: unknown): Price | undefined {
  const stated = readRates(pricing, 1);
  if (!stated) return undefined;
  const tokens = Math.max(stated.input, stated.output) > HIGHEST_USD_PER_TOKEN ? 1e6 : 1;
  const base = readRates(pricing, tokens) as Price;
  const tiers = listOf(dig(pricing, 'overrides')).flatMap((override) => {
    const above = amount(dig(override, 'min_prompt_tokens'));
    return above === undefined ? [] : [{ above, ...(readRates(override, tokens, base) as Price) }];
  });
  tiers.sort((a, b) => a.above - b.above);
  return { ...base, ...(tiers.length > 0 && { tiers }) };
}

/** The form that `readListedPrice` reads back. */
export function asListedPrice({ input, cachedInput, cacheWrite, output, tiers }: Price): JsonObject {
  return {
    input,
    output,
    input_cache_read: cachedInput,
    input_cache_write: cacheWrite,
    overrides: tiers?.map((tier) => ({ min_prompt_tokens: tier.above, ...asListedPrice(tier) })),
  };
}
