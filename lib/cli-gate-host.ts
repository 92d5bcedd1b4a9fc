/** Hosts one verification for another program. Standard output belongs to that program, so progress goes to stderr. */
import type { Cli } from './cli-io.ts';
import type { Flags } from './config-flags.ts';
import type { Log } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { fail } from './core-result.ts';
import type { NamedBase } from './git-base.ts';
import { type Engine, openEngine } from './run-engine.ts';
import { type Handback, handbackFor } from './run-gate-words.ts';
import { showProgress } from './ui-progress.ts';
import { verdictAsText } from './ui-summary.ts';

export interface GateRequest {
  flags: Flags;
  signal: AbortSignal;
  onRun?(log: Log): void;
}

export interface GateResult {
  outcome: Outcome;
  /** For the model, if it has something to put right. */
  handback: Handback | undefined;
  /** For a person: the verdict, or why there is none. */
  notice: string;
}

export function openUnattendedEngine({ env, stderr }: Cli, { flags, signal, onRun }: GateRequest): Engine {
  return openEngine(flags, {
    env,
    signal,
    onRun(log) {
      showProgress(log, stderr, stderr);
      onRun?.(log);
    },
    findPerson: async (need) => fail('setup', `${need}, and there is nobody to ask.`),
    confirm: async () => false,
  });
}

export async function verifyUnattended(cli: Cli, request: GateRequest, base: string | NamedBase): Promise<GateResult> {
  const engine = openUnattendedEngine(cli, request);
  let output = '';
  try {
    const outcome = await engine.verify(base, (failure) => {
      output = failure;
    });
    const notice =
      outcome.stoppedBecause === 'done' ? verdictAsText(outcome) : `Nothing was verified. ${outcome.error}`;
    return { outcome, handback: handbackFor(outcome, output), notice };
  } finally {
    await engine.close();
  }
}
