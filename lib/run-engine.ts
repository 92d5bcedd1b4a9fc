/** The engine: all that a front end needs to do a task, judge a change or hold a conversation. It prints nothing. */
import type { Setup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import type { Stop } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import type { Person } from './core-person.ts';
import type { Result } from './core-result.ts';
import type { NamedBase } from './git-base.ts';
import type { Conversation } from './run-conversation.ts';
import type { Recheck } from './run-public.ts';
import type { ClaimChoice } from './run-recheck.ts';
import { EngineState, type Host } from './run-state.ts';
import type { TaskRequest } from './run-task.ts';
import type { Review } from './verdict-review.ts';

/** It does one thing at a time. For runs side by side, open an engine for each. */
export interface Engine {
  /** The settings, read on first use. */
  setup(): Promise<Result<Setup>>;
  reloadSetup(): Promise<Result<Setup>>;
  /** Works a task to its end. Every ending is an outcome, bad settings too. */
  run(request: TaskRequest): Promise<Outcome>;
  /**
   * Judges the working tree against a git ref or a base that was read already. `onFailure` is given the output of a
   * check that failed, and `onReview` the change with its findings in place, if it was examined to the end.
   */
  verify(
    base: string | NamedBase,
    onFailure?: (output: string) => void,
    onReview?: (review: Review) => void,
  ): Promise<Outcome>;
  /** Runs the checks of past runs again. Gives an outcome if it cannot start or is stopped. */
  recheck(choice: ClaimChoice): Promise<Recheck | Outcome>;
  /** Goes on with the session that the options name, or begins one. */
  converse(person: Person): Promise<Result<Conversation>>;
  /** For a crash or a second signal: closes the record of the run under way without waiting for it. */
  stopNow(stop: Stop): Outcome;
  /** Ends every process, folder and connection of this engine. Stop what is under way, and wait for it, first. */
  close(): Promise<void>;
}

export function openEngine(options: Flags, host: Host): Engine {
  const state = new EngineState(options, host);
  return {
    setup: () => state.setup(),
    reloadSetup: () => state.reloadSetup(),
    async run(request) {
      const { runTask } = await import('./run-task.ts');
      return runTask(state, request);
    },
    async verify(base, onFailure, onReview) {
      const { verifyAgainst } = await import('./run-verify.ts');
      return verifyAgainst(state, base, onFailure, onReview);
    },
    async recheck(choice) {
      const { recheckClaims } = await import('./run-recheck.ts');
      return recheckClaims(state, choice);
    },
    async converse(person) {
      const { openConversation } = await import('./run-conversation.ts');
      return openConversation(state, person);
    },
    stopNow: (stop) => state.stopNow(stop),
    close: () => state.close(),
  };
}
