/** The append-only record of a run. Messages, spend, the verdict and `--json` are all folds over it. */
import type { CommandKind, Findings } from './core-check.ts';
import type { AssistantMessage, Usage } from './core-model.ts';
import { compareText } from './core-text.ts';

export type StopReason =
  | 'done'
  | 'blocked'
  | 'stuck'
  | 'none-verified'
  | 'not-applied'
  | 'round-cap'
  | 'budget'
  | 'time-limit'
  | 'iteration-cap'
  | 'unfinished'
  | 'injection'
  | 'collision'
  | 'context-full'
  | 'provider-error'
  | 'interrupted'
  | 'terminated'
  | 'output-closed'
  | 'not-set-up'
  | 'nothing-to-do'
  | 'damaged'
  | 'usage'
  | 'internal-error';

export interface Stop {
  reason: StopReason;
  /** A sentence for the user. Empty when the work was simply done. */
  detail: string;
}

export const DONE: Stop = { reason: 'done', detail: '' };
export const INTERRUPTED: Stop = { reason: 'interrupted', detail: 'Interrupted.' };

export type Effect = 'read' | 'write' | 'exec' | 'network' | 'control';

export interface Change {
  path: string;
  kind: 'created' | 'modified' | 'deleted';
  added: number;
  removed: number;
}

/** A file's bytes on either side of an edit; `null` where it does not exist. */
export interface FileEdit {
  path: string;
  before: Buffer | null;
  after: Buffer | null;
}

interface Records {
  /** `session` is the id of the session's first run. `process` tells whether this one is still going. */
  run: { id: string; session: string; task: string; at: string; process: string; dryRun: boolean; strict: boolean };
  /** `limitUsd` is `null` with no ceiling. */
  model: { model: string; server: string; window: number; pin: string[]; limitUsd: number | null; maxRounds: number };
  /** `terms` are the parts that depend on this run's flags and rules, as they now stand. A resumed run's `text` is empty. */
  system: { text: string; terms: string[] };
  group: { name: string };
  /** `from: 'acuvo'` is a note of ours that reaches the model in the user's role. */
  user: { text: string; from: 'user' | 'acuvo'; steer?: true; quiet?: true; images?: readonly string[] | undefined };
  round: { number: number };
  reply: { message: AssistantMessage; reasoning: string; cutOff: boolean; servedBy: string | null };
  /** `guessed` means that neither a price nor a token count was known. An `aside` is no part of the conversation. */
  spend: {
    model: string;
    usage: Usage;
    usd: number;
    basis: 'reported' | 'free' | 'estimated' | 'guessed';
    aside?: true;
  };
  'tool-start': { callId: string; tool: string; title: string; effect: Effect };
  'tool-result': {
    callId: string;
    tool: string;
    title: string;
    effect: Effect;
    /** `failed` ran and went badly, like a red test; `refused` did nothing. */
    status: 'ok' | 'failed' | 'refused';
    /** The kind of refusal. */
    kind?: string;
    /** For the model. */
    text: string;
    /** For the screen: a few words, then any lines to show under them. */
    summary: string;
    detail?: string | undefined;
  };
  /** The state in which the model last saw a file. */
  seen: { path: string; stamp: string };
  /** A path's net change since the run began; `reverted` once it is as it was. */
  change: Omit<Change, 'kind'> & { kind: Change['kind'] | 'reverted'; source: 'tool' | 'command' };
  /** Another run's lease refused a write, or a command of this run changed the path in spite of it. */
  conflict: { path: string; holder: string; kind: 'refused' | 'overwritten' };
  /** There is now something to undo. */
  checkpoint: { id: string };
  command: {
    command: string;
    kind: CommandKind;
    by: 'model' | 'acuvo';
    ended: 'exited' | 'timeout' | 'aborted' | 'not-started';
    exitCode: number;
    durationMs: number;
    expectFailure: boolean;
    /** The project file that it runs, if it names one. */
    entry?: string | undefined;
    /** Absent when no test runner was recognised. */
    tests?: { passed: number; failed: number; skipped: number } | undefined;
    warnings?: number;
  };
  /** One of the user's hooks ran. */
  hook: { event: string; command: string; exitCode: number };
  /** What the user's Stop hooks last held against the work. */
  gate: { objection: string | null };
  /** A command run in a scratch copy. `tree` says which, in words. */
  trial: { command: string; tree: string; exitCode: number; durationMs: number };
  /** Commands that must pass. Those guessed from the `task` are only reported. */
  criteria: { by: 'flag' | 'file' | 'model' | 'task'; commands: string[] };
  findings: Findings;
  /** Under `--issue`. A dry run has no `branch`. `next` holds the commands that publish `commit`. */
  issue: {
    issue: {
      number: number;
      repository: string;
      title: string;
      branch: string | null;
      commit: string | null;
      next: string[];
    };
  };
  /** A command changed these files in `readOnlyPaths`. Those under `lost` could not be put back. */
  'read-only': { paths: string[]; lost: string[]; text: string };
  /** `evidence` is there only for a claim that was checked and held. */
  refutation: { claim: string | null; evidence: string | null; unfinished: string | null; costUsd: number };
  /** One try of `--best-of`, as it was judged in its own copy. */
  attempt: {
    number: number;
    of: number;
    model: string;
    verdict: string | null;
    stoppedBecause: StopReason;
    why: string | null;
    applied: boolean;
    rounds: number;
    costUsd: number;
    changes: Change[];
    note: string | null;
    doubts: string[];
  };
  /** One step of `--until-done`. `projectedUsd` is `null` for a model that has no cost on record yet. */
  rung: {
    tier: string;
    model: string;
    skipped: 'unaffordable' | null;
    verdict: string | null;
    stoppedBecause: StopReason | null;
    sliceUsd: number | null;
    projectedUsd: number | null;
    costUsd: number;
  };
  plan: {
    task: string;
    steps: { text: string; state: 'todo' | 'doing' | 'done' | 'blocked' | 'skipped'; note?: string | undefined }[];
  };
  /**
   * Each stub replaces the content of the message at its index. Then `summary`, if there is one, replaces that many
   * leading messages. `before` and `after` are estimates, in tokens.
   */
  compaction: {
    stubs: [number, string][];
    summary?: { replaces: number; text: string } | undefined;
    before: number;
    after: number;
    /** The conversation was dropped on purpose, not for want of room. */
    restart?: true;
  };
  /** What the session's earlier runs left unproved: the paths that they changed, and the checks that were not passing. */
  carried: { runs: string[]; paths: string[]; checks: Records['command'][] };
  /** Stands between runs. Those named were taken back with /undo, or brought back with /redo. */
  undo: { runs: string[]; undone: boolean };
  /** Under `--auto`: the commands that test each batch, and the steps of the final checks. */
  auto: { checks: string[]; finalChecks: string[] };
  iteration: { number: number };
  /** What became of one turn's edits. `skipped` holds what a rewind left as it was. */
  batch: {
    outcome: 'kept' | 'rewound' | 'untested';
    paths: string[];
    why: string | null;
    fixed: string[];
    broke: string[];
    failing: string[];
    skipped: { path: string; why: string }[];
  };
  /** Text from `source` that tries to instruct the model. */
  injection: { source: string; strong: boolean; excerpt: string };
  notice: { text: string };
  stop: Stop;
  /** The outcome as it was judged at the time. A run that was killed has none. */
  end: { verdict: string | null; exitCode: number };
}

export type EventType = keyof Records;
export type RunEvent = { [Type in EventType]: { type: Type } & Records[Type] }[EventType];
export type EventOf<Type extends EventType> = Extract<RunEvent, { type: Type }>;

/** Shown as it happens and never stored. `discard` withdraws the text streamed since the round began. */
export type LiveEvent =
  | { type: 'text' | 'reasoning' | 'output' | 'progress' | 'aside'; text: string }
  | { type: 'edit'; edits: readonly FileEdit[] }
  | { type: 'discard' };

export interface Log {
  /** The earlier runs of a resumed session. */
  readonly past: readonly RunEvent[];
  readonly events: readonly RunEvent[];
  add(event: RunEvent): void;
  show(event: LiveEvent): void;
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
    record: (recorder) => void recorders.push(recorder),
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
