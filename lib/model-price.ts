/** The default model and what it costs, for when the catalogue cannot say. */
import type { Price } from './core-model.ts';

export const DEFAULT_MODEL = 'deepseek/deepseek-v4-flash-0731';

/** For pictures on OpenRouter, when the run's own model takes none. */
export const VISION_MODEL = 'anthropic/claude-haiku-5.5';

/** Not every host discounts cached input, so none is assumed. */
export const DEFAULT_MODEL_PRICE: Price = { input: 0.06e-6, cachedInput: 0.06e-6, output: 0.18e-6 };

export const FREE: Price = { input: 0, cachedInput: 0, output: 0 };
