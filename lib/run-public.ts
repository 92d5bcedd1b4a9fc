/** What other programs see besides the outcome. scripts/declarations.js ships these types with the package. */
import type { Env } from './core-env.ts';
import type { LiveEvent, RunEvent, StreamEvent } from './core-event.ts';

/** A line of `--events`. The types `text`, `reasoning`, `output`, `progress`, `aside` and `discard` are never stored. */
export type PublicEvent = { v: 1 } & (RunEvent | StreamEvent);

/** What every call of the library takes besides the flags' options. */
export interface CallOptions {
  /** Is given each event that `--events` would print. If it throws, the work stops and the call rejects with that. */
  onEvent?: ((event: PublicEvent) => void) | undefined;
  /** Stops the work as Ctrl-C does. The result then has exit code 130. */
  signal?: AbortSignal | undefined;
  /** The variables to read and to give to commands, in place of the process's own. */
  env?: Env | undefined;
}

/** A check of a past run, run again. */
export interface RecheckedCommand {
  /** The command's text. */
  command: string;
  /** It passes now. */
  passed: boolean;
  /** `null` when it could not be run. */
  exitCode: number | null;
  /** Why it does not pass now. */
  why: string | null;
  /** The ids of the runs whose claims rest on it. */
  claims: string[];
}

/** What `acuvo verify --json` prints when it has run the checks of past runs again. */
export interface Recheck {
  v: 1;
  ok: boolean;
  exitCode: number;
  /** The run that was checked, or `null` when all were. */
  id: string | null;
  /** `verified` if every claim still holds. */
  verdict: 'verified' | 'failed';
  /** Whether every claim still holds. */
  holds: boolean;
  /** Each distinct command. */
  checks: RecheckedCommand[];
  /** Variables that the project reads, and that were kept from tests that fail or skip. */
  withheldEnv: string[];
  /** Each verified run's passing checks. */
  claims: { id: string; commands: string[]; holds: boolean }[];
}

/** Nothing for an edit's event, which holds whole files and is only for front ends. */
export function publicEvent(event: RunEvent | LiveEvent): PublicEvent | undefined {
  return event.type === 'edit' ? undefined : { v: 1, ...event };
}
