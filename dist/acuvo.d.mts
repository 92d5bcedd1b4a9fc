// The types of acuvo.mjs. They are built from the source by `npm run bundle`.

/** Does a task, and gives the object that `acuvo --json` prints. */
export function run(options: RunOptions): Promise<Outcome>;

/** Judges the working tree against a git ref, and gives the object that `acuvo verify --base REF --json` prints. */
export function verify(options: VerifyOptions): Promise<Outcome>;
/** Runs the checks of a past run again. Gives an `Outcome` if there is none to check, or if it is stopped. */
export function verify(options?: RecheckOptions): Promise<Recheck | Outcome>;

export interface RunOptions extends CallOptions {
  /** May be left out with `continue`, `resume` or `issue`. */
  task?: string;
  /** `--dir`: work in this folder instead of the current one */
  dir?: string | undefined;
  /** `--model`: the model; with --local also a GGUF file or a Hugging Face name */
  model?: string | undefined;
  /** `--base-url`: any OpenAI-compatible server */
  baseUrl?: string | undefined;
  /** `--provider`: openrouter, anthropic, openai, gemini, deepseek, acuvo or local */
  provider?: string | undefined;
  /** `--local`: use Ollama, LM Studio or llama.cpp on this machine */
  local?: boolean | undefined;
  /** `--effort`: how hard to think: none, minimal, low, medium, high, xhigh or max */
  effort?: 'none' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh' | 'max' | undefined;
  /** `--budget`: spending ceiling: 0.50, 25c, '$2' or none */
  budget?: number | string | undefined;
  /** `--max-rounds`: model calls, 1 to 10,000; 1 writes and runs nothing */
  maxRounds?: number | undefined;
  /** `--max-tokens`: the longest reply, if the model allows it */
  maxTokens?: number | undefined;
  /** `--timeout`: how long the model may stay silent */
  timeout?: number | undefined;
  /** `--command-timeout`: how long a command may run */
  commandTimeout?: number | undefined;
  /** `--check`: a command that must pass; may be repeated */
  check?: string | readonly (string)[] | undefined;
  /** `--allow-test-changes`: accept tests that were rewritten, skipped or removed */
  allowTestChanges?: boolean | undefined;
  /** `--suite`: the project's tests, in place of the detected ones */
  suite?: string | readonly (string)[] | undefined;
  /** `--require`: exit 0 only with this evidence: verified, proof or mutants */
  require?: 'verified' | 'proof' | 'mutants' | undefined;
  /** `--mutate`: put small faults into the changed lines, and see if the tests notice */
  mutate?: boolean | undefined;
  /** `--mutate-timeout`: how long all mutants together may take */
  mutateTimeout?: number | undefined;
  /** `--allow-old-failures`: pass work that broke nothing, though some tests failed before it */
  allowOldFailures?: boolean | undefined;
  /** `--waive`: lift one kind of finding, on record; may be repeated */
  waive?: 'hollow-tests' | 'tests-not-run' | 'tests-weakened' | 'fewer-tests' | 'tests-changed' | 'test-aware-code' | 'not-compared' | 'evidence-lost' | 'page-still-broken' | 'tree-changed' | 'unmerged' | 'no-tests' | 'suite-cannot-run' | 'check-cannot-run' | 'check-blocked' | 'check-stale' | 'not-loaded' | 'inert' | 'entry-not-started' | 'no-proof' | 'special-cased' | 'not-entered' | 'not-installed' | 'checks-weakened' | 'no-suite' | readonly ('hollow-tests' | 'tests-not-run' | 'tests-weakened' | 'fewer-tests' | 'tests-changed' | 'test-aware-code' | 'not-compared' | 'evidence-lost' | 'page-still-broken' | 'tree-changed' | 'unmerged' | 'no-tests' | 'suite-cannot-run' | 'check-cannot-run' | 'check-blocked' | 'check-stale' | 'not-loaded' | 'inert' | 'entry-not-started' | 'no-proof' | 'special-cased' | 'not-entered' | 'not-installed' | 'checks-weakened' | 'no-suite')[] | undefined;
  /** `--issue`: fix this GitHub issue on a new local branch; a task is optional */
  issue?: number | undefined;
  /** `--plan`: plan without writing or running anything, then ask before carrying it out */
  plan?: boolean | undefined;
  /** `--auto`: work unattended through a task list, testing every batch of edits */
  auto?: boolean | undefined;
  /** `--refute`: have a second agent try to show that the work is wrong */
  refute?: boolean | undefined;
  /** `--concurrency`: how many at once, 1 to 4: by default 2 with --parallel or --best-of, else 1 */
  concurrency?: number | undefined;
  /** `--lease`: hold this file or folder from the start */
  lease?: string | readonly (string)[] | undefined;
  /** `--holder`: the name under which leases and claims are held */
  holder?: string | undefined;
  /** `--no-auto-lease`: take no lease on the files that are written */
  noAutoLease?: boolean | undefined;
  /** `--fleet-budget`: ceiling for all runs in this folder today */
  fleetBudget?: number | string | undefined;
  /** `--budget-window`: with --fleet-budget: 24h, 7d, 2w or a date */
  budgetWindow?: string | undefined;
  /** `--unattended`: exit 3 when a budget or a lease keeps the run from starting */
  unattended?: boolean | undefined;
  /** `--best-of`: up to N tries (2 to 5) in copies; apply one that verifies */
  bestOf?: number | undefined;
  /** `--until-done`: try harder while the checks fail; needs --budget */
  untilDone?: boolean | undefined;
  /** `--max-tier`: with --until-done: stop at solo, fresh or best-of */
  maxTier?: 'solo' | 'fresh' | 'best-of' | undefined;
  /** `--dry-run`: print what would be written; touch and run nothing */
  dryRun?: boolean | undefined;
  /** `--no-run`: edit files, but start no command */
  noRun?: boolean | undefined;
  /** `--shell`: run every command in a shell, without the validator or the seal */
  shell?: boolean | undefined;
  /** `--no-shell`: run only the commands that the validator admits */
  noShell?: boolean | undefined;
  /** `--sandbox`: auto, on, offline or off */
  sandbox?: 'off' | 'auto' | 'on' | 'offline' | undefined;
  /** `--pass-env`: hand this variable to commands, and keep its value from the model */
  passEnv?: string | readonly (string)[] | undefined;
  /** `--strict`: fail an idle run (on in CI), and refuse work with weak evidence */
  strict?: boolean | undefined;
  /** `--yes`: answer yes to questions, such as a plan or a model download */
  yes?: boolean | undefined;
  /** `--engine`: an engine from acuvo engines */
  engine?: 'acuvo-image' | 'acuvo-image-ultra' | 'acuvo-video' | 'acuvo-video-ultra' | 'acuvo-voice' | 'acuvo-face' | readonly ('acuvo-image' | 'acuvo-image-ultra' | 'acuvo-video' | 'acuvo-video-ultra' | 'acuvo-voice' | 'acuvo-face')[] | undefined;
  /** `--output-schema`: the answer must fit this JSON Schema; stdout gets only that JSON */
  outputSchema?: string | undefined;
  /** `--continue`: go on with the latest session; a task is optional */
  continue?: boolean | undefined;
  /** `--resume`: go on with that session */
  resume?: string | undefined;
  /** `--no-session`: save no session */
  noSession?: boolean | undefined;
  /** `--no-audit`: write no audit line */
  noAudit?: boolean | undefined;
  /** `--no-checkpoint`: keep no backups; the run cannot be rewound */
  noCheckpoint?: boolean | undefined;
}

export interface VerifyOptions extends CallOptions {
  /** `--dir`: work in this folder instead of the current one */
  dir?: string | undefined;
  /** `--command-timeout`: how long a command may run */
  commandTimeout?: number | undefined;
  /** `--check`: a command that must pass; may be repeated */
  check?: string | readonly (string)[] | undefined;
  /** `--allow-test-changes`: accept tests that were rewritten, skipped or removed */
  allowTestChanges?: boolean | undefined;
  /** `--suite`: the project's tests, in place of the detected ones */
  suite?: string | readonly (string)[] | undefined;
  /** `--require`: exit 0 only with this evidence: verified, proof or mutants */
  require?: 'verified' | 'proof' | 'mutants' | undefined;
  /** `--mutate`: put small faults into the changed lines, and see if the tests notice */
  mutate?: boolean | undefined;
  /** `--mutate-timeout`: how long all mutants together may take */
  mutateTimeout?: number | undefined;
  /** `--allow-old-failures`: pass work that broke nothing, though some tests failed before it */
  allowOldFailures?: boolean | undefined;
  /** `--waive`: lift one kind of finding, on record; may be repeated */
  waive?: 'hollow-tests' | 'tests-not-run' | 'tests-weakened' | 'fewer-tests' | 'tests-changed' | 'test-aware-code' | 'not-compared' | 'evidence-lost' | 'page-still-broken' | 'tree-changed' | 'unmerged' | 'no-tests' | 'suite-cannot-run' | 'check-cannot-run' | 'check-blocked' | 'check-stale' | 'not-loaded' | 'inert' | 'entry-not-started' | 'no-proof' | 'special-cased' | 'not-entered' | 'not-installed' | 'checks-weakened' | 'no-suite' | readonly ('hollow-tests' | 'tests-not-run' | 'tests-weakened' | 'fewer-tests' | 'tests-changed' | 'test-aware-code' | 'not-compared' | 'evidence-lost' | 'page-still-broken' | 'tree-changed' | 'unmerged' | 'no-tests' | 'suite-cannot-run' | 'check-cannot-run' | 'check-blocked' | 'check-stale' | 'not-loaded' | 'inert' | 'entry-not-started' | 'no-proof' | 'special-cased' | 'not-entered' | 'not-installed' | 'checks-weakened' | 'no-suite')[] | undefined;
  /** `--shell`: run every command in a shell, without the validator or the seal */
  shell?: boolean | undefined;
  /** `--no-shell`: run only the commands that the validator admits */
  noShell?: boolean | undefined;
  /** `--sandbox`: auto, on, offline or off */
  sandbox?: 'off' | 'auto' | 'on' | 'offline' | undefined;
  /** `--pass-env`: hand this variable to commands, and keep its value from the model */
  passEnv?: string | readonly (string)[] | undefined;
  /** `--strict`: fail an idle run (on in CI), and refuse work with weak evidence */
  strict?: boolean | undefined;
  /** `--no-session`: save no session */
  noSession?: boolean | undefined;
  /** `--no-audit`: write no audit line */
  noAudit?: boolean | undefined;
  /** `--no-checkpoint`: keep no backups; the run cannot be rewound */
  noCheckpoint?: boolean | undefined;
  /** `--base`: with verify: judge the working tree against this git ref */
  base: string;
}

export interface RecheckOptions extends CallOptions {
  /** A run's id. The default is the latest verified run. */
  id?: string;
  /** `--dir`: work in this folder instead of the current one */
  dir?: string | undefined;
  /** `--command-timeout`: how long a command may run */
  commandTimeout?: number | undefined;
  /** `--shell`: run every command in a shell, without the validator or the seal */
  shell?: boolean | undefined;
  /** `--no-shell`: run only the commands that the validator admits */
  noShell?: boolean | undefined;
  /** `--sandbox`: auto, on, offline or off */
  sandbox?: 'off' | 'auto' | 'on' | 'offline' | undefined;
  /** `--pass-env`: hand this variable to commands, and keep its value from the model */
  passEnv?: string | readonly (string)[] | undefined;
  /** `--no-session`: save no session */
  noSession?: boolean | undefined;
  /** `--no-audit`: write no audit line */
  noAudit?: boolean | undefined;
  /** `--no-checkpoint`: keep no backups; the run cannot be rewound */
  noCheckpoint?: boolean | undefined;
  /** `--all`: with verify: every claim on record; with --doctor or status: every line */
  all?: boolean | undefined;
}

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

/** What every call of the library takes besides the flags' options. */
export interface CallOptions {
  /** Is given each event that `--events` would print. If it throws, the work stops and the call rejects with that. */
  onEvent?: ((event: PublicEvent) => void) | undefined;
  /** Stops the work as Ctrl-C does. The result then has exit code 130. */
  signal?: AbortSignal | undefined;
  /** The variables to read and to give to commands, in place of the process's own. */
  env?: Env | undefined;
}

/**
 * - `verified`: every check passed after the last change
 * - `unchecked`: no check was needed, existed or was allowed
 * - `unproven`: a check exists and proved nothing
 * - `failed`: a check fails, the work was refuted or objected to, or the run stopped short
 */
export type Verdict = 'verified' | 'unchecked' | 'failed' | 'unproven';

/** Why a run stopped. Only `done` can end in a pass. */
export type StopReason =
  /** The model finished its work. */
  | 'done'
  /** The model reported that it cannot go on, or a Stop hook of the user's objects. */
  | 'blocked'
  /** The run was making no progress. */
  | 'stuck'
  /** Under `--best-of`: no attempt verified. */
  | 'none-verified'
  /** An attempt verified in its copy, and was not applied to the workspace. */
  | 'not-applied'
  /** Under `--output-schema`: the model gave no answer that fits. */
  | 'output-unfit'
  /** The limit on model calls was reached. */
  | 'round-cap'
  /** The spending ceiling was reached. */
  | 'budget'
  /** Under `--auto`: its time ran out. */
  | 'time-limit'
  /** Under `--auto`: its limit on turns was reached. */
  | 'iteration-cap'
  /** Under `--auto`: the task list is not done, and no step is left to try. */
  | 'unfinished'
  /** Text that the model read was trying to instruct it. */
  | 'injection'
  /** Another run holds or has changed what this one needs. */
  | 'collision'
  /** The conversation no longer fits the model's window. */
  | 'context-full'
  /** The model's server failed or refused. */
  | 'provider-error'
  /** By SIGINT, or by the user. */
  | 'interrupted'
  /** By SIGTERM or SIGHUP. */
  | 'terminated'
  /** Whoever was reading standard output closed it. */
  | 'output-closed'
  /** There is no model, a config file is bad, or a required sandbox does not work. */
  | 'not-set-up'
  /** There was nothing to work on, or the work was declined. */
  | 'nothing-to-do'
  /** A stored record that the run needs cannot be read. */
  | 'damaged'
  /** The flags or options are wrong. */
  | 'usage'
  /** A fault of our own. */
  | 'internal-error';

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

/** How a file differs from what it was when the run began. */
export interface Change {
  /** Relative to the workspace, with `/`. */
  path: string;
  /** What became of it. */
  kind: 'created' | 'modified' | 'deleted';
  /** Lines added. */
  added: number;
  /** Lines removed. */
  removed: number;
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

/** Another run's lease on a path got in this run's way. */
export interface Conflict {
  /** The path that this run wanted. */
  path: string;
  /** The name under which the other run holds it. */
  holder: string;
  /** The lease `refused` a write, or a command of this run has `overwritten` the path in spite of it. */
  kind: 'refused' | 'overwritten';
}

/** The GitHub issue of `--issue`, and what was made for it. */
export interface IssueRecord {
  /** The issue's number. */
  number: number;
  /** As `owner/name`. */
  repository: string;
  /** The issue's title. */
  title: string;
  /** The local branch made for the fix. A dry run has none. */
  branch: string | null;
  /** The commit that holds the fix, once there is one. */
  commit: string | null;
  /** The commands that publish that commit. */
  next: string[];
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

/** A line of `--events`. The types `text`, `reasoning`, `output`, `progress`, `aside` and `discard` are never stored. */
export type PublicEvent = { v: 1 } & (RunEvent | StreamEvent);

export type Env = Readonly<Record<string, string | undefined>>;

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

export interface TestProof {
  /** Tests that pass now, and fail on the original code. */
  failsWithout: string[];
  /** Those of `failsWithout` that fail there only because a name is missing, which is weaker proof. */
  missingName: string[];
  /** New and changed tests that pass on the original code too. */
  passesAnyway: string[];
  /** The new and changed tests, if none of them can fail. */
  hollow: string[];
}

export interface MutantReport {
  /** How many faults made a test fail. */
  killed: number;
  /** The faults that no test noticed. `change` shows the line before and after. */
  survived: { path: string; line: number; change: string }[];
  /** How many were not tried, for want of time or of a copy in which the tests pass. */
  untried: number;
  /** How long they all took. */
  durationMs: number;
}

/** One item of the model's task list. */
export interface PlanStepRecord {
  /** What is to be done. */
  text: string;
  /** How far it has got. */
  state: 'todo' | 'doing' | 'done' | 'blocked' | 'skipped';
  /** A remark on it, such as why it is blocked. */
  note?: string | undefined;
}

/** Under `--auto`: what became of one turn's edits. */
export interface BatchRecord {
  /** `untested` edits are left in place. */
  outcome: 'kept' | 'rewound' | 'untested';
  /** The files that the turn changed. */
  paths: string[];
  /** Why it was rewound. */
  why: string | null;
  /** Tests that failed before it and pass after it. */
  fixed: string[];
  /** Tests that newly fail after it. */
  broke: string[];
  /** Tests that fail after it. */
  failing: string[];
  /** What a rewind left as it was, and why. */
  skipped: { path: string; why: string }[];
  /** The folder with a copy of every file that a rewind replaced or removed. */
  keptIn?: string | undefined;
}

/** One try of `--best-of`, as it was judged in its own copy of the workspace. */
export interface AttemptRecord {
  /** Counted from 1. */
  number: number;
  /** The model that made it. */
  model: string;
  /** Its verdict in the copy. */
  verdict: string | null;
  /** Why it stopped. */
  stoppedBecause: StopReason;
  /** Why it did not pass, in a sentence. */
  why: string | null;
  /** Its changes were applied to the workspace. */
  applied: boolean;
  /** Its model calls. */
  rounds: number;
  /** What it cost. */
  costUsd: number;
  /** What it changed in the copy. */
  changes: Change[];
  /** Its last reply. */
  note: string | null;
  /** Ways in which the copy may differ from the workspace. */
  doubts: string[];
}

/** One level of effort that `--until-done` tried, or could not afford. */
export interface RungRecord {
  /** `solo`, `fresh` or `best-of`. */
  tier: string;
  /** The model that it used, or would have. */
  model: string;
  /** Why it was not tried; `null` if it was. */
  skipped: 'unaffordable' | null;
  /** The verdict after it; `null` if it was skipped. */
  verdict: string | null;
  /** Why it stopped; `null` if it was skipped. */
  stoppedBecause: StopReason | null;
  /** Its share of the budget; `null` with no ceiling. */
  sliceUsd: number | null;
  /** What it was expected to cost; `null` for a model that has no cost on record yet. */
  projectedUsd: number | null;
  /** What it did cost. */
  costUsd: number;
}

/** An event that is stored. */
export type RunEvent = { [Type in EventType]: { type: Type } & EventFields[Type] }[EventType];

/** Text as it streams in, and its withdrawal. */
export type StreamEvent =
  | {
      /**
       * - `text`: the next piece of the model's reply
       * - `reasoning`: the next piece of its reasoning
       * - `output`: the next piece of a command's output
       * - `progress`: what the run is waiting for
       * - `aside`: a line about work beside the conversation, such as a helper's step
       */
      type: 'text' | 'reasoning' | 'output' | 'progress' | 'aside';
      text: string;
    }
  /** Withdraws the text streamed since the round began, because the reply failed or the text `wasReasoning`. */
  | { type: 'discard'; wasReasoning?: true };

/** How many of one command's tests ended in each way. */
export interface TestCounts {
  /** How many passed. */
  passed: number;
  /** How many failed, or could not be loaded. */
  failed: number;
  /** How many were skipped. */
  skipped: number;
}

/**
 * `test`, `build` and `lint` (type checks too) are safe to run again. `script` runs project code and may have side
 * effects. `look` only inspects, so its exit code says nothing about the work.
 */
export type CommandKind = 'test' | 'build' | 'lint' | 'script' | 'look';

export type EventType = keyof EventFields;

/** The fields of each type of event. They are stored in sessions, so none may be renamed or removed. */
export interface EventFields {
  /** The first event of every run. */
  run: {
    /** The run's id. Ids sort by the time at which their runs began. */
    id: string;
    /** The id of the session's first run. */
    session: string;
    /** What was asked for. */
    task: string;
    /** When it began, as an ISO time. */
    at: string;
    /** Names the process, so that a reader can tell whether the run is still going. */
    process: string;
    /** Nothing is written or run. */
    dryRun: boolean;
    /** A run that does nothing fails. */
    strict: boolean;
    /** The level that is the condition of exit 0. */
    require?: Level | undefined;
    /** It begins by acting on the reply that the run before was given. */
    takesUp?: true | undefined;
    /** It worked in a copy, so its changes are on a branch or in a patch. */
    inCopy?: true | undefined;
  };
  /** A model was chosen, and the run's limits are known. */
  model: {
    /** The model's id. */
    model: string;
    /** The server, as the user is told of it. */
    server: string;
    /** The context window, in tokens. */
    window: number;
    /** The hosts that a router was asked to use, best first. */
    pin: string[];
    /** It has no fallback, and gets none by default when the session is resumed. */
    alone?: true;
    /** The spending ceiling; `null` with none. */
    limitUsd: number | null;
    /** The limit on model calls. */
    maxRounds: number;
  };
  /** The system prompt. */
  system: {
    /** Empty in a resumed run, which keeps the session's first prompt. */
    text: string;
    /** The parts that depend on this run's flags and rules, as they now stand. */
    terms: string[];
  };
  /** A group of tools is offered to the model from now on. */
  group: { name: string };
  /** A message that reaches the model in the user's role. */
  user: {
    text: string;
    /** `acuvo` marks a note of ours. */
    from: 'user' | 'acuvo';
    /** The user typed it while a turn was going on. */
    steer?: true;
    /** It is not shown on the screen. */
    quiet?: true;
    /** It holds a skill that the user started. */
    skill?: true;
    /** Pictures sent with it, as data URLs. */
    images?: readonly string[] | undefined;
  };
  /** A model call is about to be made. `number` counts from 1. */
  round: { number: number };
  /** The model's whole answer to one call. */
  reply: {
    /** Its text and its tool calls. */
    message: AssistantMessage;
    /** Its reasoning, as text for people. */
    reasoning: string;
    /** It reached the limit on a reply's length. */
    cutOff: boolean;
    /** Its reasoning came as text with no opening tag. */
    beganInThought?: true;
    /** The host to which a router sent the request. */
    servedBy: string | null;
  };
  /** Something was paid for. */
  spend: {
    /** The model that was called. */
    model: string;
    /** The tokens that the call took. */
    usage: Usage;
    /** What was counted against the budget. */
    usd: number;
    /** Where `usd` comes from. `guessed` means that neither a price nor a token count was known. */
    basis: 'reported' | 'free' | 'estimated' | 'guessed';
    /** The call is no part of the conversation. */
    aside?: true;
  };
  /** A tool is about to run. */
  'tool-start': {
    /** The id of the model's call. */
    callId: string;
    /** The tool's name. */
    tool: string;
    /** The call in a few words, for the screen. */
    title: string;
    /** The most that the tool can do. */
    effect: Effect;
  };
  /** A tool call has ended. */
  'tool-result': EventFields['tool-start'] & {
    /** `failed` ran and went badly, like a red test; `refused` did nothing. */
    status: 'ok' | 'failed' | 'refused';
    /** The kind of refusal. */
    kind?: string;
    /** What the model is told. */
    text: string;
    /** A few words for the screen. */
    summary: string;
    /** Lines to show under the summary. */
    detail?: string | undefined;
  };
  /** The model has seen a file. `stamp` differs whenever the file has changed since. */
  seen: { path: string; stamp: string };
  /** A path's net change since the run began. */
  change: Omit<Change, 'kind'> & {
    /** `reverted` once it is as it was. */
    kind: Change['kind'] | 'reverted';
    /** What made the latest change to it. */
    source: 'tool' | 'command';
  };
  /** Somebody else changed these files since the run last looked, as `git stash` in another terminal does. */
  outside: { paths: string[] };
  /** Another run's lease got in this run's way. */
  conflict: Conflict;
  /** There is now something to undo. `id` is what `acuvo rewind` takes. */
  checkpoint: { id: string };
  /** A command was run in the workspace. */
  command: {
    /** Its text. */
    command: string;
    /** What it is for, as far as the verdict cares. */
    kind: CommandKind;
    /** Who chose to run it. */
    by: 'model' | 'acuvo';
    /** Whether it ran to its own end. */
    ended: 'exited' | 'timeout' | 'aborted' | 'not-started';
    /** As a shell reports it. */
    exitCode: number;
    /** How long it ran. */
    durationMs: number;
    /** The model said beforehand that it should fail. */
    expectFailure: boolean;
    /** The project file that it runs, if it names one. */
    entry?: string | undefined;
    /** Absent when no test runner was recognised. */
    tests?: TestCounts | undefined;
    /** How many warnings it printed. */
    warnings?: number;
    /** Where tests failed or were skipped: the variables that the project reads, and that it did not get. */
    withheld?: string[] | undefined;
  };
  /** The model looked at a page, and saw either that it works or that it does not. */
  page: {
    /** A workspace file, or a URL from its path on. */
    page: string;
    /** Absent for a file. Only a server that this run started has a `command`. */
    server?: { port: number; command?: string | undefined };
    /** The steps that were taken, up to the one that broke it. */
    steps: string[];
    /** What was wrong; `null` if nothing was. */
    fault: string | null;
  };
  /** One of the user's hooks ran. */
  hook: {
    /** What it is hooked to, such as `Stop`. */
    event: string;
    command: string;
    exitCode: number;
  };
  /** The user's Stop hooks ran. `objection` is what they hold against the work. */
  gate: { objection: string | null };
  /** A command was run in a scratch copy. */
  trial: {
    command: string;
    /** What the copy held, in words. */
    tree: string;
    exitCode: number;
    durationMs: number;
  };
  /** Commands that must pass. */
  criteria: {
    /** Where they come from. Those guessed from the `task` are only reported. */
    by: 'flag' | 'file' | 'model' | 'task';
    commands: string[];
  };
  /** The work was examined. A later change or command makes this out of date. */
  findings: Findings;
  /** Under `--issue`: once when the branch is made, and again with the commit. */
  issue: { issue: IssueRecord };
  /** A command changed files in `readOnlyPaths`. */
  'read-only': {
    /** The files that it changed. */
    paths: string[];
    /** Those that could not be put back. */
    lost: string[];
    /** The same, in a sentence. */
    text: string;
  };
  /** Under `--refute`: what the second agent found. */
  refutation: {
    /** What it says is wrong. */
    claim: string | null;
    /** There only for a claim that was checked and held. */
    evidence: string | null;
    /** Why it could not finish. */
    unfinished: string | null;
    /** What it cost. */
    costUsd: number;
  };
  /** One try of `--best-of` has ended. `of` is the most that may be made. */
  attempt: AttemptRecord & { of: number };
  /** One level of `--until-done` has ended, or was skipped. */
  rung: RungRecord;
  /** The model's whole task list as it now stands, and the `task` for which it was written. */
  plan: { task: string; steps: PlanStepRecord[] };
  /** The conversation was shortened. */
  compaction: {
    /** Pairs of a message's index and the text that replaces its content. They are applied first. */
    stubs: [index: number, text: string][];
    /** Its `text` then replaces that many leading messages. */
    summary?: { replaces: number; text: string } | undefined;
    /** The estimated size beforehand, in tokens. */
    before: number;
    /** The estimated size afterwards, in tokens. */
    after: number;
    /** The conversation was dropped on purpose, not because it was too long. */
    restart?: true;
  };
  /** What the session's earlier runs left unproved. */
  carried: {
    /** The ids of those runs. */
    runs: string[];
    /** The paths that they changed. */
    paths: string[];
    /** The checks that were not passing. */
    checks: EventFields['command'][];
  };
  /** Stored between runs, by /undo and /redo. */
  undo: {
    /** The ids of the runs concerned. */
    runs: string[];
    /** `true` if they were taken back, `false` if they were brought back. */
    undone: boolean;
  };
  /** An `--auto` run has chosen its checks. */
  auto: {
    /** The commands that test each batch of edits. */
    checks: string[];
    /** The commands that are run when the task list is done. */
    finalChecks: string[];
    /** The commands of `--suite`, which a resumed run keeps. */
    suite?: string[] | undefined;
  };
  /** Under `--auto`: a turn begins. `number` counts from 1. */
  iteration: { number: number };
  /** Under `--auto`: a turn's edits were judged. */
  batch: BatchRecord;
  /** Text that the model read tries to instruct it. */
  injection: {
    /** Where the text came from. */
    source: string;
    /** The signs are clear enough to stop an unattended run. */
    strong: boolean;
    /** The words in question. */
    excerpt: string;
  };
  /** Under `--output-schema`: the final answer, which fits. */
  'output-value': { value: unknown };
  /** Something that the user should know. The model is not told. */
  notice: { text: string };
  /** The work has stopped. */
  stop: Stop & {
    /** Since the run began. */
    durationMs?: number;
  };
  /** The last event of a run: its outcome as it was judged at the time. A run that was killed has none. */
  end: { verdict: string | null; exitCode: number };
}

/** What `--require` can make the condition of exit 0. */
export type Level = 'verified' | 'proof' | 'mutants';

export interface AssistantMessage {
  role: 'assistant';
  content: string;
  calls: ToolCall[];
  /** The model that wrote it. `carry` is sent back only to the same model. */
  model: string;
  /** Wire fields that the provider wants back with this message, such as its reasoning. */
  carry?: JsonObject;
}

export interface Usage {
  /** The whole prompt, cached tokens included. */
  promptTokens: number;
  /** The whole reply, thinking included. */
  completionTokens: number;
  /** `null` when the server did not say. */
  cachedTokens: number | null;
  /** How much of the prompt was written to the cache, which has a rate of its own. */
  cacheWriteTokens?: number;
  /** The server's own figure, or `null` when it gave none. */
  costUsd: number | null;
  /** The server gave no token counts, so these come from the text's length. */
  estimated: boolean;
}

/** The most that a tool can do. A `control` tool changes only the run itself, such as its plan. */
export type Effect = 'read' | 'write' | 'exec' | 'network' | 'control';

/** What an examination of the work found. Tests go by their runner's names. */
export interface Findings {
  reasons: Reason[];
  /** The commands that count, and those of them whose pass is evidence. */
  checks: string[];
  proof: string[];
  unmet: { command: string; why: string }[];
  /** Whether the tests were set beside the start of the run. */
  compared: boolean;
  fixed: string[];
  broke: string[];
  /** Failing now, and before the run too. Those in `knownFailures` are under `known` instead. */
  preexisting: string[];
  known: string[];
  flaky: string[];
  changedTests: string[];
  untested: string[];
  notes: string[];
  /** The lines of the tests and their set-up that changed, when that is in question. */
  diff: string;
  testProof?: TestProof | undefined;
  mutants?: MutantReport | undefined;
  /** The reasons that `--waive` lifted. */
  waived?: Reason[] | undefined;
}

export interface Stop {
  reason: StopReason;
  /** A sentence for the user. Empty when the work was simply done. */
  detail: string;
}

export interface ToolCall {
  /** Unique within the session. */
  id: string;
  name: string;
  /** Always the text of a JSON object, so that any server accepts it back. */
  arguments: string;
  /** Set when what the model sent could not be used, and `arguments` is `{}` in its place. Such a call never runs. */
  fault?: { kind: 'cut-off' | 'not-json'; detail: string };
  /** Wire fields that the provider wants back with this call. */
  carry?: JsonObject;
}

export type JsonObject = Record<string, unknown>;

export interface Reason extends Whereabouts {
  kind: FailedKind | UnprovenKind | UnmetKind | IdleKind | StopReason;
  detail: string;
  verdict: 'failed' | 'unproven';
  /** The flag with which the user can accept it. */
  acceptedBy?: string;
}

/** What a reason is about, for the reports that show it in place. Tests go by their runner's names. */
export interface Whereabouts {
  spots?: Spot[];
  tests?: string[];
}

/** What fails work, besides a stop that is not `done`. */
export type FailedKind =
  /**
   * A check's latest result is a failure. A reported failure counts even beside exit 0. `--allow-old-failures` accepts
   * tests that failed in the same way before.
   */
  | 'check-failed'
  /** A declared criterion fails or cannot run. */
  | 'criterion-unmet'
  /** One of `finalChecks` fails. */
  | 'final-check-failed'
  /** A changed or served page does not work in a browser, or the model saw one broken and no later look was clean. */
  | 'page-broken'
  /** Under `--branch`: the work needs a file that cannot be committed, such as an ignored one. */
  | 'left-out'
  /** `--refute` produced evidence. */
  | 'refuted'
  /** Another run's lease refused a write that was not made later. */
  | 'leased'
  /** The disk refused a write that was not made later. */
  | 'write-failed';

export type UnprovenKind =
  | 'hollow-tests'
  | 'tests-not-run'
  | 'tests-weakened'
  | 'fewer-tests'
  | 'tests-changed'
  | 'test-aware-code'
  | 'not-compared'
  | 'evidence-lost'
  | 'page-still-broken'
  | 'tree-changed'
  | 'unmerged'
  | 'no-tests'
  | 'suite-cannot-run'
  | 'check-cannot-run'
  | 'check-blocked'
  | 'check-stale'
  | 'not-loaded'
  | 'inert'
  | 'entry-not-started'
  | 'no-proof'
  | 'special-cased'
  | 'not-entered'
  | 'not-installed'
  | 'checks-weakened'
  | 'no-suite';

export type UnmetKind =
  /** The evidence is short of `--require`. It cannot be waived. */
  'level-unmet';

export type IdleKind =
  /** Under `--strict`, or when `CI` is set: the run wrote nothing and ran nothing. */
  'nothing-done';

/** The path is root-relative, and the line counts from 1. With no line, the file's first change is meant. */
export interface Spot {
  path: string;
  line?: number | undefined;
}
