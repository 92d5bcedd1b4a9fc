/** The default model, and what a model costs when its server does not say. */
import type { Tariff } from './config-prices.ts';
import { ROUTER_MODELS } from './config-providers.ts';
import type { Price, Usage } from './core-model.ts';

export const DEFAULT_MODEL = ROUTER_MODELS.main;

/** For pictures on OpenRouter, when the run's own model takes none. */
export const VISION_MODEL = ROUTER_MODELS.vision;

/** Not every host discounts cached input, so none is assumed. */
export const DEFAULT_MODEL_PRICE: Price = { input: 0.06e-6, cachedInput: 0.06e-6, output: 0.18e-6 };

export const FREE: Price = { input: 0, cachedInput: 0, output: 0 };

export function costByTariff(
  tariff: Tariff,
  { promptTokens, cachedTokens, completionTokens }: Usage,
  cacheWrites = 0,
): number {
  const cacheReads = cachedTokens ?? 0;
  const uncached = Math.max(0, promptTokens - cacheReads - cacheWrites);
  return (
    uncached * tariff.input +
    cacheReads * tariff.cachedInput +
    cacheWrites * tariff.cacheWrite +
    completionTokens * tariff.output
  );
}
