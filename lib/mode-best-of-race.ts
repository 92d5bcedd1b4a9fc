/** Decides among attempts that work side by side. The winner is the lowest number that verifies, whichever ends first. */
import { type Stop, stopOf } from './core-event.ts';

/** One attempt's place in the race. */
export interface Entrant {
  number: number;
  /** Aborted with the run, and once this attempt can no longer win. */
  signal: AbortSignal;
  /** Says that its work is over. Only the first call counts. */
  finish(verified: boolean): void;
}

interface Running {
  controller: AbortController;
  finished: Promise<void>;
}

export class Race {
  readonly #runSignal: AbortSignal;
  readonly #running = new Map<number, Running>();
  /** The lowest number that has verified so far. */
  #leader: number | undefined;
  #isClosed = false;

  constructor(runSignal: AbortSignal) {
    this.#runSignal = runSignal;
  }

  /** No further attempt starts. Those under way go on. */
  close(): void {
    this.#isClosed = true;
  }

  #takeLead(number: number): void {
    this.close();
    this.#leader = Math.min(number, this.#leader ?? number);
    const stop: Stop = { reason: 'interrupted', detail: `Not needed, since attempt ${this.#leader} verified.` };
    for (const [other, { controller }] of this.#running) if (other > number) controller.abort(stop);
  }

  /** Nothing, if the race is closed. */
  enter(number: number): Entrant | undefined {
    const runSignal = this.#runSignal;
    if (this.#isClosed || runSignal.aborted) return undefined;
    const controller = new AbortController();
    const passOnStop = (): void => controller.abort(stopOf(runSignal));
    runSignal.addEventListener('abort', passOnStop);
    let announceEnd = (): void => {};
    const finished = new Promise<void>((resolve) => {
      announceEnd = resolve;
    });
    this.#running.set(number, { controller, finished });
    const finish = (verified: boolean): void => {
      if (!this.#running.delete(number)) return;
      runSignal.removeEventListener('abort', passOnStop);
      if (verified) this.#takeLead(number);
      announceEnd();
    };
    return { number, signal: controller.signal, finish };
  }

  /** For an attempt that has finished and verified. Waits for all the others. */
  async isWonBy(number: number): Promise<boolean> {
    await Promise.all([...this.#running.values()].map(({ finished }) => finished));
    return this.#leader === number;
  }
}
