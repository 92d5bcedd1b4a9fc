/** What the terminal code reads, writes and tells the time by. A test hands in a device of its own. */

export interface Clock {
  /** Milliseconds since some fixed moment. */
  now(): number;
  /** Calls `run` once, and gives the function that cancels the call. */
  after(ms: number, run: () => void): () => void;
  /** Calls `run` until it is cancelled, without keeping the process alive. */
  every(ms: number, run: () => void): () => void;
}

/** The half of a terminal that shows things. */
export interface Display {
  output: NodeJS.WriteStream;
  clock: Clock;
}

export interface Device extends Display {
  input: NodeJS.ReadStream;
}

const SYSTEM_CLOCK: Clock = {
  now: () => performance.now(),
  after(ms, run) {
    const timeout = setTimeout(run, ms);
    return () => clearTimeout(timeout);
  },
  every(ms, run) {
    const interval = setInterval(run, ms).unref();
    return () => clearInterval(interval);
  },
};

export function processDisplay(): Display {
  return { output: process.stdout, clock: SYSTEM_CLOCK };
}

export function processDevice(): Device {
  return { ...processDisplay(), input: process.stdin };
}

/** At most one pending call: starting it again drops the call before. */
export class Timer {
  readonly #clock: Clock;
  #cancel: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get running(): boolean {
    return this.#cancel !== undefined;
  }

  start(ms: number, run: () => void): void {
    this.stop();
    this.#cancel = this.#clock.after(ms, () => {
      this.#cancel = undefined;
      run();
    });
  }

  stop(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
