/** Reads the `usage` object of chat completions and of Responses, wherever a server puts each figure. */
import { dig } from './core-json.ts';
import type { Usage } from './core-model.ts';
import { amount } from './model-wire.ts';

/** Where each count may stand. The first that is there counts. */
const PATHS = {
  prompt: [['prompt_tokens'], ['input_tokens']],
  completion: [['completion_tokens'], ['output_tokens']],
  total: [['total_tokens']],
  cached: [
    ['prompt_tokens_details', 'cached_tokens'],
    ['input_tokens_details', 'cached_tokens'],
    ['prompt_cache_hit_tokens'],
    ['cache_read_input_tokens'],
  ],
  cacheWrites: [
    ['prompt_tokens_details', 'cache_write_tokens'],
    ['input_tokens_details', 'cache_write_tokens'],
    ['cache_creation_input_tokens'],
  ],
  thinking: [
    ['completion_tokens_details', 'reasoning_tokens'],
    ['output_tokens_details', 'reasoning_tokens'],
    ['reasoning_tokens'],
  ],
};

function countOf(usage: unknown, name: keyof typeof PATHS): number | undefined {
  return PATHS[name].map((path) => amount(dig(usage, ...path))).find((count) => count !== undefined);
}

/**
 * What the request cost in all, or `null` if the server leaves out a part of that. With the user's own upstream key, a
 * router's `cost` is only its fee. Without one, `cost` already includes the upstream's share.
 */
export function statedCost(usage: unknown): number | null {
  const cost = amount(dig(usage, 'cost'));
  if (dig(usage, 'is_byok') !== true) return cost ?? null;
  const detail = (name: string): number => amount(dig(usage, 'cost_details', name)) ?? 0;
  const parts = detail('upstream_inference_prompt_cost') + detail('upstream_inference_completions_cost');
  const upstream = detail('upstream_inference_cost') || parts;
  return upstream > 0 ? (cost ?? 0) + upstream : null;
}

/** Thinking is billed as output, but some servers count it only in the total, or beside the completion. */
function outputTokens(usage: unknown, promptTokens: number): number {
  const completion = countOf(usage, 'completion') ?? 0;
  const thinking = countOf(usage, 'thinking') ?? 0;
  const withThinking = thinking > completion ? completion + thinking : completion;
  const restOfTotal = promptTokens > 0 ? (countOf(usage, 'total') ?? 0) - promptTokens : 0;
  return Math.max(withThinking, restOfTotal);
}

export function readUsage(usage: unknown): Usage | undefined {
  const prompt = countOf(usage, 'prompt') ?? 0;
  const costUsd = statedCost(usage);
  if (prompt === 0 && costUsd === null) return undefined;
  const cachedTokens = countOf(usage, 'cached') ?? null;
  const cacheWriteTokens = countOf(usage, 'cacheWrites') ?? 0;
  const throughCache = (cachedTokens ?? 0) + cacheWriteTokens;
  // More tokens through the cache than in the prompt means that this server counts the two apart.
  const promptTokens = throughCache > prompt ? prompt + throughCache : prompt;
  return {
    promptTokens,
    completionTokens: outputTokens(usage, promptTokens),
    cachedTokens,
    ...(cacheWriteTokens > 0 && { cacheWriteTokens }),
    costUsd,
    estimated: false,
  };
}
