/** Waits out an outage of hours, for work that nobody is waiting for. The chain's own patience ends after minutes. */
import type { Model, ModelFailureKind, ModelProgress } from './core-model.ts';
import type { Result } from './core-result.ts';
import type { Clock } from './model-clock.ts';
import { countDown, formatWait, type Waiter } from './model-wait.ts';

export interface OutageWatch {
  /** Whether the server is known to exist. A mistyped address is no outage. */
  hasAnswered(): boolean;
  /** Is told how each call that was given up on failed. */
  onFailure(kind: ModelFailureKind): void;
}

export const OUTAGE_PATIENCE_MS = 6 * 3_600_000;
const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 120_000;
const OUTAGES: readonly string[] = ['unreachable', 'unavailable', 'overloaded', 'rate-limit', 'silence', 'incomplete'];
/** A reply that breaks off is billed as far as it came, so only this many are allowed in one call. */
const MAX_BROKEN_REPLIES = 6;

/** Repeats `attempt` while it fails in a way that `passes`. */
export async function outlast<Value, Kind extends string>(
  attempt: () => Promise<Result<Value, Kind>>,
  passes: (kind: Kind) => boolean,
  clock: Clock,
  waiter: Waiter,
): Promise<Result<Value, Kind>> {
  const giveUpAt = clock.now() + OUTAGE_PATIENCE_MS;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const result = await attempt();
    if (result.ok || !passes(result.kind) || clock.now() >= giveUpAt || waiter.signal.aborted) return result;
    if (pauseMs === FIRST_PAUSE_MS) {
      const text = `${result.message} Waiting for the server, for up to ${formatWait(OUTAGE_PATIENCE_MS)}.`;
      waiter.onProgress({ type: 'notice', text });
    }
    await countDown(clock, clock.now() + pauseMs, waiter);
  }
}

export function patientModel(model: Model, watch: OutageWatch, clock: Clock): Model {
  const complete: Model['complete'] = async (request, report, signal) => {
    let brokenReplies = 0;
    const told = new Set<string>();
    function onProgress(progress: ModelProgress): void {
      if (progress.type === 'discard' && !progress.wasReasoning) brokenReplies++;
      if (progress.type === 'notice' && told.has(progress.text)) return;
      if (progress.type === 'notice') told.add(progress.text);
      report(progress);
    }
    function passes(kind: ModelFailureKind): boolean {
      if (kind === 'unreachable' && !watch.hasAnswered()) return false;
      return OUTAGES.includes(kind) && brokenReplies < MAX_BROKEN_REPLIES;
    }
    const completion = await outlast(() => model.complete(request, onProgress, signal), passes, clock, {
      onProgress,
      signal,
    });
    if (!completion.ok) watch.onFailure(completion.kind);
    return completion;
  };
  return { info: () => model.info(), complete };
}
