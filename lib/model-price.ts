/** The default model, and what a model costs when its server does not say. */
import type { Tariff } from './config-prices.ts';
import type { Price, Usage } from './core-model.ts';

export const DEFAULT_MODEL = 'deepseek/deepseek-v4-flash-0731';

/** For pictures on OpenRouter, when the run's own model takes none. */
export const VISION_MODEL = 'anthropic/claude-haiku-5.5';

/** Not every host discounts cached input, so none is assumed. */
export const DEFAULT_MODEL_PRICE: Price = { input: 0.06e-6, cachedInput: 0.06e-6, output: 0.18e-6 };

export const FREE: Price = { input: 0, cachedInput: 0, output: 0 };

export function costByTariff(
  tariff: Tariff,
  { promptTokens, cachedTokens, completionTokens }: Usage,
  writes = 0,
): number {
  const reads = cachedTokens ?? 0;
  const plain = Math.max(0, promptTokens - reads - writes);
  return (
    plain * tariff.input + reads * tariff.cachedInput + writes * tariff.cacheWrite + completionTokens * tariff.output
  );
}
