/** Reads what is piped in beside a task. A pipe may be open only because the caller left it so, and then never ends. */
import { fstatSync } from 'node:fs';

export interface Piped {
  bytes: Buffer;
  /** Why the reading stopped before the input's end, if it did. */
  cutShort?: 'silent' | 'too-long';
}

/** How long to wait for the first byte, and for each later one. */
export const PATIENCE_MS = { first: 3000, later: 10_000 };
/** Programs give their children a socket unasked, and write to it at once if they mean to. */
const SOCKET_FIRST_MS = 100;
export const MAX_PIPED_BYTES = 50_000_000;

/** `undefined` when nothing was meant as input. `onLate` is called if something comes after all. */
export function readPiped(signal: AbortSignal, onLate: () => void): Promise<Piped | undefined> {
  const stats = fstatSync(0);
  if (!stats.isFIFO() && !stats.isSocket() && !stats.isFile()) return Promise.resolve(undefined);
  const { stdin } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  let timer: NodeJS.Timeout | undefined;
  return new Promise((resolve) => {
    function finish(cutShort?: Piped['cutShort']): void {
      clearTimeout(timer);
      stdin.off('data', take);
      const isUnmeant = size === 0 && (!cutShort || stats.isSocket());
      if (isUnmeant) stdin.once('data', onLate);
      else stdin.pause();
      if (!stats.isFile()) stdin.unref();
      resolve(isUnmeant ? undefined : { bytes: Buffer.concat(chunks), ...(cutShort && { cutShort }) });
    }
    function waitFor(ms: number): void {
      clearTimeout(timer);
      const sizeBefore = size;
      // On a busy machine the timer may fire before input that has already come is read.
      function finishIfSilent(): void {
        if (size === sizeBefore) finish('silent');
      }
      timer = setTimeout(() => setImmediate(finishIfSilent), ms);
    }
    function take(chunk: Buffer): void {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_PIPED_BYTES) finish('too-long');
      else waitFor(PATIENCE_MS.later);
    }
    stdin.on('data', take);
    stdin.once('end', () => finish());
    stdin.once('error', () => finish('silent'));
    signal.addEventListener('abort', () => finish());
    waitFor(stats.isSocket() ? SOCKET_FIRST_MS : PATIENCE_MS.first);
  });
}
