/** What the commands of one run have in common. */

import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import type { Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import type { Listener } from './sys-process-ports.ts';

export interface CommandSettings {
  policy: CommandPolicy;
  log: Log;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly Secret[];
  maxChars(): number;
  spillFile(): string | undefined;
  /** A person is there to grant a command more than the seal allows. */
  canAsk?: boolean;
  /** The ports of the run's own servers. */
  servers?(): Promise<Listener[]>;
  /** Is given the output of tests that failed. Says whether it has freed a port for them, so that they can run again. */
  freePort?: ((testOutput: string) => Promise<boolean>) | undefined;
  /**
   * Runs the command so that what it changes is known and can be undone, or refuses to. The command can ask for the
   * root-relative paths of which no copy is kept.
   */
  around<Value>(command: (unsaved: () => string[]) => Promise<Value>): Promise<Result<Value>>;
  /** Holds `readOnlyPaths` against a process that outlasts its call. Gives what to call once that has ended. */
  guardProcess?(): Promise<() => void>;
}
