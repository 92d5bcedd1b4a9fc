/** The object that `--json` prints and that `run()` gives. Fields may be added, never renamed or removed. */
import type { CommandKind, MutantReport, TestProof } from './core-check.ts';
import type {
  AttemptRecord,
  BatchRecord,
  Change,
  Conflict,
  IssueRecord,
  PlanStepRecord,
  RungRecord,
  StopReason,
  TestCounts,
} from './core-event.ts';

/**
 * - `verified`: every check passed after the last change
 * - `unchecked`: no check was needed, existed or was allowed
 * - `unproven`: a check exists and proved nothing
 * - `failed`: a check fails, the work was refuted or objected to, or the run stopped short
 */
export type Verdict = 'verified' | 'unchecked' | 'failed' | 'unproven';

export interface Outcome {
  /** The format of this object, which is 1. */
  v: number;
  /** The run's id. */
  id: string | null;
  /** The exit code is 0. */
  ok: boolean;
  /** The exit code is not 0. */
  failed: boolean;
  /** 0 passed or unchecked, 1 failed, 2 not set up, 3 nothing to do, 4 unproven, 64 bad usage, 130 or 143 a signal. */
  exitCode: number;
  /** `null` when the run never began, or was ended by a signal. */
  verdict: Verdict | null;
  /** Why the run stopped; `null` if it was killed before it could say. */
  stoppedBecause: StopReason | null;
  /** What was asked for. */
  task: string | null;
  /** The model that wrote the last reply or the applied attempt, or else the one that was chosen. */
  model: string | null;
  /** How many replies the model gave, in all attempts. */
  rounds: number;
  /** How long the run took; `null` if it was killed before it could say. */
  durationMs: number | null;
  /** The model's last reply. */
  note: string | null;
  /** Under `--output-schema`: the answer, which fits. `null` without the flag, or if no answer did. */
  output: unknown;
  /** Why the run stopped short, in a sentence. */
  error: string | null;
  /** The checks, and what they showed. */
  verification: Verification;
  /** The commands that had to pass; `null` if there were none. */
  acceptance: Acceptance | null;
  /** Each file's net change, by tools and by commands. */
  changes: Change[];
  /** The tool calls that were refused. */
  refusals: Refusal[];
  /** What the run cost; `null` when that is not known. */
  costUsd: number | null;
  /** Prompt and completion tokens together. */
  tokens: number;
  /** The spending ceiling, and how much of it was used. */
  budget: BudgetReport;
  /** `null` when the server said nothing of its prompt cache. */
  cache: CacheReport | null;
  /** The hosts to which a router sent the requests. */
  providers: ProviderReport;
  /** How often the conversation was shortened to fit the model's window. */
  compactions: number;
  /** `null` unless `--refute` ran. */
  refutation: Refutation | null;
  /** `null` unless `--auto` began its work. */
  auto: AutoReport | null;
  /** `null` unless attempts were made in copies, as under `--best-of`. */
  bestOf: BestOfReport | null;
  /** `null` unless `--until-done` ran. */
  escalation: EscalationReport | null;
  /** Nothing was written or run. */
  dryRun: boolean;
  /** The files in `readOnlyPaths` that a command changed. */
  readOnlyTouched: string[];
  /** The paths that another run held. */
  conflicts: Conflict[];
  /** The issue and branch of `--issue`, or `null`. */
  issue: IssueRecord | null;
  /** The id of the session's first run. */
  session: string | null;
  /** The id to give to `acuvo rewind`; `null` when there is nothing to undo. */
  checkpoint: string | null;
}

export interface Verification {
  /** At least one check ran. */
  ran: boolean;
  /** The verdict is `verified`. */
  passed: boolean;
  /** The deciding check: the last that fails, or else the last test command, or else the last check. */
  command: string | null;
  /** The deciding check's exit code. */
  exitCode: number | null;
  /** How often the deciding check ran. */
  attempts: number;
  /** Every check that counts, as it last ran. */
  checks: CheckReport[];
  /** Why the verdict is not a pass. */
  reasons: VerdictReason[];
  /** The reasons that `--waive` lifted. */
  waived: VerdictReason[];
  /** Which tests show that the change does something. */
  proof: TestProof;
  /** `null` unless `--mutate` ran. */
  mutants: MutantReport | null;
  /** The tests were compared with how they stood at the start of the run. */
  compared: boolean;
  /** Tests that failed before the run and pass now. */
  fixed: string[];
  /** Tests that newly fail. */
  broke: string[];
  /** Tests that fail now and failed before the run too. */
  preexisting: string[];
  /** Failing tests that the setting `knownFailures` excuses. */
  knownFailures: string[];
  /** Tests that both passed and failed on the same code. */
  flaky: string[];
  /** Tests that the run changed. */
  changedTests: string[];
  /** The changes to the tests and their set-up, when those are in question. */
  testDiff: string | null;
  /** Changed files, functions and lines that no check ran. */
  untested: string[];
  /** Variables that the project reads, and that were kept from tests that fail or skip. `--pass-env` hands them on. */
  withheldEnv: string[];
  /** Caveats, as sentences. */
  notes: string[];
}

export interface CheckReport {
  /** The command's text. */
  command: string;
  /** Its exit code when it last ran. */
  exitCode: number;
  /** How often it ran. */
  attempts: number;
  /** `null` when no test runner was recognised. */
  tests: TestCounts | null;
  /** What the command is for. */
  kind: CommandKind;
  /** It counts as passing. */
  passed: boolean;
  /** How long it took when it last ran. */
  durationMs: number;
  /** How many warnings it printed. */
  warnings: number;
}

export interface VerdictReason {
  /** A fixed name to branch on, such as `check-failed`. */
  kind: string;
  /** A sentence for people. */
  detail: string;
  /** The flag with which the user can accept it, if there is one. */
  acceptedBy?: string | undefined;
}

export interface Acceptance {
  /** The commands were `declared` by a flag, a file or the model, or `derived` from the task's words. */
  source: 'declared' | 'derived';
  /** They decide the exit code. Derived commands never do. */
  gating: boolean;
  /** `unchecked` when none fails and one was not run after the last change. */
  verdict: 'verified' | 'failed' | 'unchecked';
  /** The commands that had to pass. */
  commands: string[];
  /** Those that did not, and why. */
  unmet: { command: string; why: string }[];
}

export interface Refusal {
  /** The tool's name. */
  tool: string;
  /** What the model was told. */
  error: string;
}

export interface BudgetReport {
  /** The ceiling; `null` with none. */
  limitUsd: number | null;
  /** What was counted against it. */
  spentUsd: number;
  /** What is left, and never less than 0; `null` with no ceiling. */
  remainingUsd: number | null;
  /** Some of `spentUsd` is our estimate, not the server's figure. */
  estimated: boolean;
}

export interface CacheReport {
  /** All prompt tokens, cached ones included. */
  promptTokens: number;
  /** Those that the server read from its cache. */
  cachedTokens: number;
  /** Their share, from 0 to 1. */
  hitRate: number;
}

export interface ProviderReport {
  /** The hosts that the user pinned, best first; `null` with no pin. */
  pin: string[] | null;
  /** How many replies came from each host. */
  served: Record<string, number>;
  /** Replies from the first host of the pin. */
  pinTook: number;
  /** Replies from a later host of the pin. */
  pinFellBack: number;
  /** Replies from a host outside the pin. */
  pinMissed: number;
}

export interface Refutation {
  /** The second agent showed that the work is wrong. */
  refuted: boolean;
  /** What it says is wrong. */
  claim: string | null;
  /** There only for a claim that was checked and held. */
  evidence: string | null;
  /** Why it could not finish. */
  unfinished: string | null;
  /** What it cost. */
  costUsd: number;
}

export interface AutoReport {
  /** As the run's own, except that giving up on proving a finished list is `stuck`. */
  stoppedBecause: StopReason | null;
  /** The commands that tested each batch of edits. */
  checks: string[];
  /** How many turns were taken. */
  iterations: number;
  /** The task list as it was left. */
  steps: PlanStepRecord[];
  /** How many batches were kept. */
  kept: number;
  /** How many batches were rewound. */
  rewound: number;
  /** What became of each turn's edits. */
  batches: BatchRecord[];
  /** `passed` is `null` for a command that was not run after the last change. */
  finalChecks: { command: string; passed: boolean | null; warnings: number }[];
  /** The text that stopped the run by trying to instruct the model, and where it came from. */
  injection: { source: string; excerpt: string } | null;
}

export interface BestOfReport {
  /** The most attempts that could be made. */
  of: number;
  /** The number of the attempt that was applied. */
  winner: number | null;
  /** Those that were made. */
  attempts: AttemptRecord[];
}

export interface EscalationReport {
  /** The last tier that was tried. */
  reached: string | null;
  /** The tiers that the budget did not allow. */
  skipped: string[];
  /** Each tier, in order. */
  rungs: RungRecord[];
}
