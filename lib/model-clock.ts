/** The time that retries and logins go by. It is a value so that a test can pass one that does not really wait. */

export interface Clock {
  /** Milliseconds from some fixed moment. It never goes back. */
  now(): number;
  /** Ends early, and without an error, when `signal` aborts. */
  pause(ms: number, signal: AbortSignal): Promise<void>;
}

export const REAL_CLOCK: Clock = {
  // The first use of `performance.now` would cost a millisecond of start-up.
  now: () => process.uptime() * 1000,
  pause(ms, signal) {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', done);
        resolve();
      };
      const timer = setTimeout(done, signal.aborted ? 0 : Math.ceil(ms));
      signal.addEventListener('abort', done);
    });
  },
};
