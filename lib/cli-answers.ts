/** What each command that is not one run gives under `--json`. Fields may be added, never renamed or removed. */

import type { SpendReport } from './audit-spend.ts';
import type { DoctorCheck } from './core-doctor.ts';
import type { Verdict } from './core-outcome.ts';
import type { BoardTask } from './lease-board.ts';
import type { ListedTask } from './list-status.ts';
import type { Account } from './media-engines.ts';
import type { Login } from './model-login.ts';
import type { Recheck } from './run-public.ts';
import type { SessionSummary } from './session-read.ts';
import type { Parting, ReplayStep } from './session-replay.ts';

/** By command. Each object also has `v`, `ok` and `exitCode`. */
export interface Answers {
  verify: Recheck;
  'install-hook': HookInstallation;
  rewind: RewindAnswer;
  spend: SpendAnswer;
  status: StatusAnswer;
  board: BoardAnswer;
  leases: LeaseList;
  engines: Account;
  trust: TrustAnswer;
  mcp: McpAnswer;
  completion: CompletionAnswer;
  doctor: Diagnosis;
  'self-test': SelfTestReport;
  login: Login;
  logout: LogoutAnswer;
  whoami: WhoamiAnswer;
  design: DesignAnswer;
  sessions: SessionList;
  replay: ReplayAnswer;
}

/** A login or a logout that failed. */
export interface AccountFailure {
  /** A fixed name for the cause. */
  kind: string;
  /** The cause, in a sentence. */
  error: string;
}

interface HookInstallation {
  /** The agent's name. */
  agent: string | undefined;
  /** Its settings file. */
  file: string;
  /** The file was written. */
  changed: boolean;
  /** The change to it. */
  diff: string;
}

export interface RewindAnswer {
  /** Why nothing was done. */
  error?: string | null;
  /** In a list: the newest first. */
  checkpoints?: { id: string; at: string | null; task: string | null; files: number; error: string | null }[];
  /** The checkpoint that was rewound. */
  id?: string;
  /** Nothing was changed. */
  dryRun?: boolean;
  /** The checkpoint that undoes this rewind. */
  undo?: string | null;
  /** The paths that were put back. */
  restored?: { path: string; action: string; forced: boolean; duringCommand: boolean }[];
  /** The paths that were left. `kind` is a reason of a rewind, or `io` where the system refused the write. */
  skipped?: { path: string; kind: string; reason: string }[];
}

interface StatusAnswer {
  /** Each list, the latest first, with the command that goes on with it. Absent when one task was asked for. */
  lists?: { title: string; command: string; at: string; costUsd: number; taskCount: number }[];
  /** Their tasks. */
  tasks: ListedTask[];
  /** The live runs that belong to no list. */
  otherRuns?: { id: string; task: string; costUsd: number | null }[];
}

interface SpendAnswer extends SpendReport {
  /** What could not be read, as sentences. */
  problems: string[];
}

export interface BoardAnswer {
  /** In a list: the oldest first. */
  tasks?: BoardTask[];
  /** The task that was added, or marked as done. */
  id?: number;
  /** The text that was added. */
  task?: string;
}

export interface LeaseList {
  /** In the order of their paths. `state` is `held`, `dead` or `silent`. */
  leases: { path: string; holder: string; run: string | undefined; since: string; heartbeat: string; state: string }[];
}

interface TrustAnswer {
  /** The folder that consent is for. */
  root: string;
  /** It is now trusted. */
  trusted: boolean;
  /** What each file asks for, and whether that was trusted before. */
  requests: { file: string; asks: string[]; trusted: boolean }[];
}

interface McpAnswer {
  /** What people are shown. */
  lines: string[];
}

interface CompletionAnswer {
  /** The shell's name. */
  shell: string | undefined;
  /** Its completion script. */
  script: string;
}

export interface DoctorSection {
  /** A fixed name. */
  id: string;
  /** Its heading, for people. */
  title: string;
  /** Its lines. */
  checks: DoctorCheck[];
}

interface Diagnosis {
  /** No request was made. */
  offline: boolean;
  /** How many lines are in each state. */
  summary: { live: number; dark: number; broken: number };
  /** The lines, by topic. */
  sections: DoctorSection[];
}

interface SelfTestReport {
  /** Acuvo's version. */
  version: string;
  /** Node's version. */
  node: string;
  /** The system, its release and the processor's kind. */
  system: string;
  /** The program that confines commands. */
  sandbox: string | null;
  /** The browser that was found. */
  browser: string | null;
  /** How many steps are in each state. */
  summary: { pass: number; fail: number; skipped: number };
  /** What was tried, in order. */
  steps: StepReport[];
}

export interface StepReport {
  /** The part that was tried. */
  id: string;
  /** How it went. */
  state: 'pass' | 'fail' | 'skipped';
  /** What was seen, or why the step was skipped. */
  detail: string;
}

interface LogoutAnswer {
  /** The services whose saved keys were removed. */
  removed: string[];
  /** The variables that still hold a key. */
  stillSet: string[];
}

interface WhoamiAnswer {
  /** The Acuvo account, and where its token is. */
  account: { email: string | null; gateway: string; source: string } | null;
  /** The provider that a run would use. */
  provider: string | null;
  /** Its address. */
  server: string | null;
  /** Where its key is. */
  keySource: string | null;
  /** The model, if one is named. */
  model: string | null;
}

interface DesignAnswer {
  /** The page, as it was given. */
  path: string;
  /** The look was whole. */
  trustworthy: boolean;
  /** The defects. */
  findings: { kind: string; text: string }[];
  /** What kept the look from being whole. */
  limits: string[];
  /** Remarks that are no defects. */
  notes: string[];
  /** The views that were measured. */
  viewports: string[];
  /** The path of the picture. */
  screenshot: string | null;
}

interface SessionList {
  /** The newest first. */
  sessions: SessionSummary[];
}

interface ReplayAnswer {
  /** The run or session. */
  id: string;
  /** Nothing was run. */
  executed: false;
  /** The value of `--only`. */
  only?: string | null;
  /** Without `--diff`: what happened, in order. */
  steps?: ReplayStep[];
  /** With `--diff`: the other run. */
  against?: string;
  /** With `--diff`: the runs never part. */
  same?: boolean;
  /** With `--diff`: where they part. */
  parting?: Parting | null;
}

/** The data of the tool `verify` of `acuvo mcp serve`. */
export interface ServedVerdict {
  /** As in a run's result. */
  verdict: Verdict | null;
  /** That of `verify --base`. */
  exitCode: number;
  /** The verdict in words. */
  report: string;
  /** The kinds of its reasons. */
  reasons: string[];
  /** Tests that newly fail. */
  broke: string[];
  /** Tests that failed at the base and pass now. */
  fixed: string[];
  /** As `verification.proof`. */
  proof: object;
}

export interface BatchResult extends BatchFields {
  /** Each task's own result, with its `number`, and `skipped` if an earlier command made it. */
  tasks: object[];
}

/** What `--parallel`, `--claim` and `--tasks` add to the worst task's result, beside `tasks`. */
export interface BatchFields {
  /** With `--parallel`: the files that several tasks wrote, or tried to. */
  collisions?: { path: string; tasks: number[] }[];
  /** With `--tasks`: the slice, its commit and the folder of its results. */
  shard?: { index: number; count: number; base: string; results: string };
  /** In a list that was cut short: the numbers of the tasks that another command was working on. */
  runningElsewhere?: number[];
}

/** What `--branch` adds to each task's result. */
export interface BranchFields {
  /** The branch with the work; `null` with no change. */
  branch: string | null;
  /** The branch's one commit. */
  commit: string | null;
  /** The commit that the task started from. */
  base: string;
  /** Changed files that are not in the commit: ignored, env and credential files, and those in a submodule. */
  leftOut: string[];
  /** It ran to its end, and the same command skips it. */
  finished: boolean;
  /** What all its runs have cost. */
  totalCostUsd: number;
}

/** What `--tasks` adds to each task's result, in `tasks` and in the task's own file. */
export interface ShardFields {
  /** The commit that the patch applies to. */
  base: string;
  /** How many tasks the whole list has. */
  taskCount: number;
  /** The name of the patch's file; `null` with no change. */
  patch: string | null;
  /** It ran to its end, and a later command skips it. */
  finished: boolean;
  /** Changed files that git ignores, which are not in the patch. */
  leftOut: string[];
}
