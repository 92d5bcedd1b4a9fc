/** What a server's reason for ending a reply means. One that is not listed here is not taken for a finished reply. */
import type { Draft } from './model-wire.ts';

const REASONS = {
  stop: 'stop end end_turn eos eos_token stop_sequence complete completed finished tool_calls tool_call tool_use function_call',
  // A reply that was paused goes on in the next request, as one that was cut off does.
  length: 'length max_tokens max_output_tokens model_length model_context_window_exceeded pause_turn',
  filtered: 'content_filter refusal safety sensitive recitation prohibited_content blocklist spii guardrail_intervened',
};
const KINDS = Object.keys(REASONS) as (keyof typeof REASONS)[];

/** A later event may repeat the reason, but cannot take back a bad one. */
export function noteFinish(draft: Draft, reason: unknown, detail = String(reason)): void {
  if (!reason || (draft.finish && draft.finish !== 'stop')) return;
  const word = String(reason).toLowerCase().replace(/:.*/s, '');
  draft.finish = KINDS.find((kind) => REASONS[kind].split(' ').includes(word)) ?? 'unknown';
  draft.finishDetail = detail;
}
