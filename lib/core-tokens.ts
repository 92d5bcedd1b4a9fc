/** Estimates the size of a request. Sizes are remembered, so a long history is not measured again every round. */
import type { Message, ModelRequest, ToolSpec } from './core-model.ts';
import { estimateTokens } from './core-text.ts';

/** Servers scale a picture down, so its cost does not follow its bytes. */
export const PICTURE_TOKENS = 1600;

const sizes = new WeakMap<Message | ToolSpec, number>();

export function estimatePart(part: Message | ToolSpec): number {
  const images = ('images' in part && part.images?.length) || 0;
  const size =
    sizes.get(part) ?? estimateTokens(JSON.stringify(images ? { ...part, images } : part)) + images * PICTURE_TOKENS;
  sizes.set(part, size);
  return size;
}

export function estimateRequest({
  system,
  tools,
  messages,
}: Pick<ModelRequest, 'system' | 'tools' | 'messages'>): number {
  return [...tools, ...messages].reduce((sum, part) => sum + estimatePart(part), estimateTokens(system));
}
