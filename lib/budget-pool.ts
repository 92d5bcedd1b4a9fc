/** Lets contexts that work at once spend from one sum. Money is set aside for each call, so none is promised twice. */
import { roundUsd } from './core-money.ts';
import type { Scope } from './sys-scope.ts';

/** One context's access to the shared sum. */
export interface PoolShare {
  /** What nobody has spent yet. */
  unspent(): number;
  /** What is set aside for this context's next call, or `undefined` when nothing is. */
  reserved(): number | undefined;
  /** Sets aside the price of a call, after waiting for calls under way if they may need that money. */
  reserve(neededUsd: () => number): Promise<void>;
  release(): void;
}

interface Reservation {
  usd: number;
  released: Promise<void>;
}

const noReservations = (): Set<Reservation> => new Set();

/** `lanes` is how many contexts may call at once. Each call may cost their even part, or its expected price if that is more. */
export function poolShare(scope: Scope, unspent: () => number, lanes: number): PoolShare {
  const all = scope.once(noReservations);
  let own: Reservation | undefined;
  let announceRelease = (): void => {};
  const freeUsd = (): number => roundUsd([...all].reduce((free, { usd }) => free - usd, unspent()));

  return {
    unspent,
    reserved: () => own?.usd,
    async reserve(neededUsd) {
      if (own || !Number.isFinite(unspent())) return;
      while (all.size > 0 && neededUsd() > freeUsd()) await Promise.race([...all].map(({ released }) => released));
      const usd = Math.min(freeUsd(), Math.max(neededUsd(), unspent() / lanes));
      const released = new Promise<void>((resolve) => {
        announceRelease = resolve;
      });
      own = { usd: Math.max(0, usd), released };
      all.add(own);
    },
    release() {
      if (own) all.delete(own);
      own = undefined;
      announceRelease();
    },
  };
}
