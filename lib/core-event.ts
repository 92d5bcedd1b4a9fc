/** The append-only record of a run. Messages, spend, the verdict and `--json` are all folds over it. */
import type { CommandKind, Findings, Level } from './core-check.ts';
import type { AssistantMessage, Usage } from './core-model.ts';
import { compareText } from './core-text.ts';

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

export interface Stop {
  reason: StopReason;
  /** A sentence for the user. Empty when the work was simply done. */
  detail: string;
}

export const DONE: Stop = { reason: 'done', detail: '' };
export const INTERRUPTED: Stop = { reason: 'interrupted', detail: 'Interrupted.' };

/** The most that a tool can do. A `control` tool changes only the run itself, such as its plan. */
export type Effect = 'read' | 'write' | 'exec' | 'network' | 'control';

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

/** A file's bytes on either side of an edit; `null` where it does not exist. */
export interface FileEdit {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

/** How many of one command's tests ended in each way. */
export interface TestCounts {
  /** How many passed. */
  passed: number;
  /** How many failed, or could not be loaded. */
  failed: number;
  /** How many were skipped. */
  skipped: number;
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

/** The fields of each type of event. They are stored in sessions, so none may be renamed or removed. */
interface EventFields {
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

export type EventType = keyof EventFields;
/** An event that is stored. */
export type RunEvent = { [Type in EventType]: { type: Type } & EventFields[Type] }[EventType];
export type EventOf<Type extends EventType> = Extract<RunEvent, { type: Type }>;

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

/** An event that is shown as it happens, and never stored. `edit` holds the files on either side of a tool's edit. */
export type LiveEvent = StreamEvent | { type: 'edit'; edits: readonly FileEdit[] };

export interface Log {
  /** The earlier runs of a resumed session. */
  readonly past: readonly RunEvent[];
  /** This run's events so far. */
  readonly events: readonly RunEvent[];
  /** Appends an event, and tells every listener before it returns. */
  add(event: RunEvent): void;
  /** Tells the listeners of an event without keeping it. */
  show(event: LiveEvent): void;
  /** Has `listener` told of every event from now on. */
  listen(listener: (event: RunEvent | LiveEvent) => void): void;
  /** Like `listen`, without the live events. */
  record(recorder: (event: RunEvent) => void): void;
}

export function createLog(past: readonly RunEvent[] = []): Log {
  const events: RunEvent[] = [];
  const listeners: ((event: RunEvent | LiveEvent) => void)[] = [];
  const recorders: ((event: RunEvent) => void)[] = [];
  return {
    past,
    events,
    add(event) {
      events.push(event);
      for (const listener of recorders) listener(event);
    },
    show(event) {
      for (const listener of listeners) listener(event);
    },
    listen(listener) {
      listeners.push(listener);
      recorders.push(listener);
    },
    record(recorder) {
      recorders.push(recorder);
    },
  };
}

/** A session's events, one list for each run. */
export function splitRuns(events: readonly RunEvent[]): RunEvent[][] {
  const runs: RunEvent[][] = [];
  for (const event of events) {
    if (event.type === 'run') runs.push([]);
    runs.at(-1)?.push(event);
  }
  return runs;
}

export function wholeSession(log: Log): readonly RunEvent[] {
  return log.past.length > 0 ? [...log.past, ...log.events] : log.events;
}

/** Everything that the user has said in the session. */
export function userWords(log: Log): string[] {
  return allOf(wholeSession(log), 'user').flatMap(({ from, text }) => (from === 'user' ? [text] : []));
}

export function allOf<Type extends EventType>(events: readonly RunEvent[], type: Type): EventOf<Type>[] {
  return events.filter((event) => event.type === type) as EventOf<Type>[];
}

export function lastOf<Type extends EventType>(events: readonly RunEvent[], type: Type): EventOf<Type> | undefined {
  return events.findLast((event) => event.type === type) as EventOf<Type> | undefined;
}

/** The events after the latest one of `type`; all of them if there is none. */
export function since(events: readonly RunEvent[], type: EventType): RunEvent[] {
  return events.slice(events.findLastIndex((event) => event.type === type) + 1);
}

/** A conversation hears each such notice only once. */
export function addNoticeOnce(log: Log, text: string): void {
  const isRepeat = allOf(wholeSession(log), 'notice').some((notice) => notice.text === text);
  if (!isRepeat) log.add({ type: 'notice', text });
}

/** Whether a tool's result or a message has given the model this text already. */
export function modelWasTold(log: Log, text: string): boolean {
  return wholeSession(log).some(
    (event) => (event.type === 'tool-result' || event.type === 'user') && event.text.includes(text),
  );
}

/** Each path's net change, in the order of their names. */
export function netChanges(events: readonly RunEvent[]): Change[] {
  const latest = new Map(allOf(events, 'change').map((event) => [event.path, event]));
  return [...latest.values()]
    .sort((a, b) => compareText(a.path, b.path))
    .flatMap(({ path, kind, added, removed }) => (kind === 'reverted' ? [] : [{ path, kind, added, removed }]));
}

/** The stop that an aborted signal stands for. Whoever aborts a run passes a `Stop` as the reason. */
export function stopOf(signal: AbortSignal): Stop {
  return signal.reason as Stop;
}
