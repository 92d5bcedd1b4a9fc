/** What is done after each kind of failure: how often a model is tried, after what pause, and whether another may help. */
import type { ModelFailureKind } from './core-model.ts';
import type { Fault } from './model-failure.ts';

interface Recovery {
  /** On one model, before the next has its turn. */
  tries: number;
  /** The pause after the first try. Each later one is twice as long. */
  pauseMs?: number;
  /** Another model on the same server could do better. */
  fallBack: boolean;
  /** It passes by itself, so it is waited out once no other model answers. */
  passes?: true;
}

export const RECOVERY: Record<ModelFailureKind, Recovery> = {
  auth: { tries: 1, fallBack: false },
  credit: { tries: 1, fallBack: false },
  overflow: { tries: 1, fallBack: false },
  aborted: { tries: 1, fallBack: false },
  unreachable: { tries: 3, pauseMs: 500, fallBack: false },
  'unknown-model': { tries: 1, fallBack: true },
  rejected: { tries: 1, fallBack: true },
  'rate-limit': { tries: 3, pauseMs: 2000, fallBack: true, passes: true },
  overloaded: { tries: 3, pauseMs: 1000, fallBack: true, passes: true },
  unavailable: { tries: 3, pauseMs: 750, fallBack: true },
  incomplete: { tries: 3, pauseMs: 250, fallBack: true },
  empty: { tries: 2, pauseMs: 250, fallBack: true },
  silence: { tries: 2, fallBack: true },
};

/** The longest wait for one model while another has yet to be tried. */
export const BRIEF_WAIT_MS = 15_000;
/** How long one request waits for an outage to pass. */
export const PATIENCE_MS = 600_000;
const LONGEST_BACK_OFF_MS = 25_000;

export function willPass({ kind, retryAfterMs }: Fault): boolean {
  const { passes, tries } = RECOVERY[kind];
  return passes ?? (tries > 1 && retryAfterMs !== undefined);
}

/** The pause after a model's try number `tried`. */
export function pauseAfter({ kind, retryAfterMs }: Fault, tried: number): number {
  const { pauseMs = 0, tries } = RECOVERY[kind];
  // Up to a quarter is added at random, so that several runs do not all come back at once.
  const backOffMs = Math.min(pauseMs * 2 ** (tried - 1), LONGEST_BACK_OFF_MS) * (1 + Math.random() / 4);
  if (retryAfterMs === undefined) return backOffMs;
  // A server that keeps naming too short a wait is given longer.
  return tried < tries ? retryAfterMs : Math.max(retryAfterMs, backOffMs);
}
