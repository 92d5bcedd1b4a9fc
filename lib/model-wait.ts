/** Waits for a server, with a count-down that the user sees. */
import type { Log } from './core-event.ts';
import type { ModelProgress } from './core-model.ts';
import type { Clock } from './model-clock.ts';

const TICK_MS = 1000;

export function formatWait(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

export interface Waiter {
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

/** Waits until the clock reads `end`, and reports what is left every second. */
export async function countDown(clock: Clock, end: number, { onProgress, signal }: Waiter): Promise<void> {
  const isShown = end - clock.now() >= TICK_MS;
  while (clock.now() < end && !signal.aborted) {
    const leftMs = end - clock.now();
    if (isShown) onProgress({ type: 'wait', leftMs });
    await clock.pause(Math.min(leftMs, TICK_MS), signal);
  }
  if (isShown) onProgress({ type: 'wait', leftMs: 0 });
}

/** Tells the user of a model's notices and waits. `activity` is what the screen says once a wait is over. */
export function showDelays(log: Log, activity: string): (progress: ModelProgress) => void {
  return (progress) => {
    if (progress.type === 'notice') log.add({ type: 'notice', text: progress.text });
    if (progress.type !== 'wait') return;
    const text = progress.leftMs > 0 ? `the server is busy; trying again in ${formatWait(progress.leftMs)}` : activity;
    log.show({ type: 'progress', text });
  };
}
