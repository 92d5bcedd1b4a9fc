/** The one listener for the end of the process. It is there only while something is left to clean up. */
import { attempt } from './core-result.ts';

const pending = new Set<() => void>();

function runPending(): void {
  for (const cleanUp of [...pending].reverse()) attempt(cleanUp);
}

/**
 * Has `cleanUp` run if the process ends first, the latest first. It cannot wait for anything. Call the function that
 * this gives once the clean-up is no longer needed.
 */
export function atExit(cleanUp: () => void): () => void {
  const entry = (): void => cleanUp();
  if (pending.size === 0) process.on('exit', runPending);
  pending.add(entry);
  return () => {
    pending.delete(entry);
    if (pending.size === 0) process.off('exit', runPending);
  };
}
