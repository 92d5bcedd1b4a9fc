/** Folds a stored session into the steps that a replay shows, and finds where two runs part. */
import type { Effect, EventOf, RunEvent } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import type { ToolCall } from './core-model.ts';
import { compareText } from './core-text.ts';
import { meantCall } from './model-use-tool.ts';

interface ReplayedCall {
  /** The tool's name. */
  tool: string;
  /** As the model sent them. */
  arguments: unknown;
  /** `null` for a call that never started. */
  effect: Effect | null;
  /** The last two are calls that a killed run left without a result. */
  status: 'ok' | 'failed' | 'refused' | 'cut-short' | 'not-run';
  /** What the model was told. */
  result: string | null;
}

export interface ReplayStep {
  /** The id of its run. */
  run: string;
  /** 0 before the first model call. */
  round: number;
  /** A `note` is a message of ours to the model, and a `check` a command that we chose to run. */
  kind: 'user' | 'note' | 'reasoning' | 'reply' | 'call' | 'check' | 'compaction' | 'notice' | 'stop';
  /** For a call, its title. */
  text: string;
  /** Only for the kind `call`. */
  call?: ReplayedCall;
}

/** The first place at which two runs differ. */
export interface Parting {
  /** Counted from 1, over calls, checks and the stop. */
  step: number;
  /** They did something else, or the same with other arguments, or the same with another result. */
  differs: 'action' | 'arguments' | 'outcome';
  /** The first run's step; `null` if that run has no more. */
  a: ReplayStep | null;
  /** The second run's, likewise. */
  b: ReplayStep | null;
}

/** Two runs of one command never take the same time, or use the same output file. */
const VARYING_TEXT = [
  /\d+(?:\.\d+)? ?m?s\b/, // 12 ms, 0.5s
  /(?<=duration_ms:? )[\d.]+/, // a time in TAP
  /\d{8}-\d{6}-\w{4}/, // a run's id
];
const VARYING = new RegExp(VARYING_TEXT.map(({ source }) => source).join('|'), 'g');

function hadEffect({ call }: ReplayStep, effects: readonly Effect[]): boolean {
  if (!call?.effect || call.status === 'refused') return false;
  return effects.includes(call.effect);
}

/** The values of `--only`. */
export const FILTERS = {
  refusals: (step: ReplayStep): boolean => step.call?.status === 'refused',
  writes: (step: ReplayStep): boolean => hadEffect(step, ['write']),
  runs: (step: ReplayStep): boolean => step.kind === 'check' || hadEffect(step, ['exec']),
  effects: (step: ReplayStep): boolean => step.kind === 'check' || hadEffect(step, ['write', 'exec', 'network']),
  reasoning: (step: ReplayStep): boolean => step.kind === 'reasoning' || step.kind === 'reply',
};

/** The steps of an event, apart from its tool calls. */
function textSteps(event: RunEvent): Pick<ReplayStep, 'kind' | 'text'>[] {
  switch (event.type) {
    case 'user':
      return [{ kind: event.from === 'user' ? 'user' : 'note', text: event.text }];
    case 'reply':
      return [
        { kind: 'reasoning', text: event.reasoning },
        { kind: 'reply', text: event.message.content },
      ];
    case 'command':
      return event.by === 'model' ? [] : [{ kind: 'check', text: `${event.command}  exit ${event.exitCode}` }];
    case 'compaction':
      return [{ kind: 'compaction', text: `about ${event.before} tokens to about ${event.after}` }];
    case 'notice':
      return [{ kind: 'notice', text: event.text }];
    case 'stop':
      return [{ kind: 'stop', text: event.detail ? `${event.reason}: ${event.detail}` : event.reason }];
    default:
      return [];
  }
}

/** A call that has started counts as cut short until its result comes. */
function updateCall(step: ReplayStep | undefined, event: EventOf<'tool-start' | 'tool-result'>): void {
  if (!step?.call) return;
  step.text = event.title;
  step.call.tool = event.tool;
  step.call.effect = event.effect;
  step.call.status = event.type === 'tool-result' ? event.status : 'cut-short';
  if (event.type === 'tool-result') step.call.result = event.text;
}

export function stepsOf(events: readonly RunEvent[]): ReplayStep[] {
  const steps: ReplayStep[] = [];
  const stepsByCallId = new Map<string, ReplayStep>();
  let run = '';
  let round = 0;

  function addCall({ id, name, arguments: given }: ToolCall): void {
    const call: ReplayedCall = {
      tool: name,
      arguments: parseJson(given),
      effect: null,
      status: 'not-run',
      result: null,
    };
    const step: ReplayStep = { run, round, kind: 'call', text: name, call };
    stepsByCallId.set(id, step);
    steps.push(step);
  }

  for (const event of events) {
    for (const { kind, text } of textSteps(event)) {
      if (text) steps.push({ run, round, kind, text });
    }
    switch (event.type) {
      case 'run':
        run = event.id;
        round = 0;
        break;
      case 'round':
        round = event.number;
        break;
      case 'reply':
        for (const call of event.message.calls) addCall(meantCall(call));
        break;
      case 'tool-start':
      case 'tool-result':
        updateCall(stepsByCallId.get(event.callId), event);
    }
  }
  return steps;
}

/** The same for arguments that differ only in their order. */
function comparableArguments({ arguments: given }: ReplayedCall): string {
  return JSON.stringify(isObject(given) ? Object.entries(given).sort(([a], [b]) => compareText(a, b)) : given);
}

function comparableResult({ result }: ReplayedCall): string {
  return (result ?? '').replace(VARYING, '');
}

function difference(a: ReplayStep | undefined, b: ReplayStep | undefined): Parting['differs'] | undefined {
  if (a?.kind !== b?.kind || a?.call?.tool !== b?.call?.tool) return 'action';
  if (!a?.call || !b?.call) return a?.text === b?.text ? undefined : 'outcome';
  if (comparableArguments(a.call) !== comparableArguments(b.call)) return 'arguments';
  if (a.call.status !== b.call.status || comparableResult(a.call) !== comparableResult(b.call)) return 'outcome';
  return undefined;
}

function isAction({ kind }: ReplayStep): boolean {
  return kind === 'call' || kind === 'check' || kind === 'stop';
}

/** Compares what two runs did. Their prose is left out, since it always differs. */
export function partingOf(first: readonly ReplayStep[], second: readonly ReplayStep[]): Parting | null {
  const a = first.filter(isAction);
  const b = second.filter(isAction);
  for (let index = 0; index < Math.max(a.length, b.length); index++) {
    const differs = difference(a[index], b[index]);
    if (differs) return { step: index + 1, differs, a: a[index] ?? null, b: b[index] ?? null };
  }
  return null;
}
