/** What the commands of one run have in common. */

import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import type { Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';

export interface CommandSettings {
  policy: CommandPolicy;
  log: Log;
  signal: AbortSignal;
  timeoutMs: number;
  secrets: readonly Secret[];
  maxChars(): number;
  spillFile(): string | undefined;
  /** Runs the command so that what it changes is known and can be undone, or refuses to. */
  around<Value>(command: () => Promise<Value>): Promise<Result<Value>>;
  /** Holds `readOnlyPaths` against a process that outlasts its call. Gives what to call once that has ended. */
  guardProcess?(): Promise<() => void>;
}
