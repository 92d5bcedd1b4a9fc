/** Folds a stored session into the steps that a replay shows, and finds where two runs part. */
import type { Effect, RunEvent } from './core-event.ts';
import { isObject, parseJson } from './core-json.ts';
import { compareText } from './core-text.ts';

export interface Step {
  run: string;
  round: number;
  kind: 'user' | 'note' | 'reasoning' | 'reply' | 'call' | 'check' | 'compaction' | 'notice' | 'stop';
  text: string;
  call?: {
    tool: string;
    arguments: unknown;
    effect: Effect | null;
    /** The last two are calls that a killed run left without a result. */
    status: 'ok' | 'failed' | 'refused' | 'cut-short' | 'not-run';
    result: string | null;
  };
}

const didAny = (step: Step, effects: Effect[]): boolean =>
  effects.includes(step.call?.effect as Effect) && step.call?.status !== 'refused';

export const FILTERS = {
  refusals: (step: Step) => step.call?.status === 'refused',
  writes: (step: Step) => didAny(step, ['write']),
  runs: (step: Step) => step.kind === 'check' || didAny(step, ['exec']),
  effects: (step: Step) => step.kind === 'check' || didAny(step, ['write', 'exec', 'network']),
  reasoning: (step: Step) => step.kind === 'reasoning' || step.kind === 'reply',
};

function plainSteps(event: RunEvent): [Step['kind'], string][] {
  switch (event.type) {
    case 'user':
      return [[event.from === 'user' ? 'user' : 'note', event.text]];
    case 'reply':
      return [
        ['reasoning', event.reasoning],
        ['reply', event.message.content],
      ];
    case 'command':
      return event.by === 'model' ? [] : [['check', `${event.command}  exit ${event.exitCode}`]];
    case 'compaction':
      return [['compaction', `about ${event.before} tokens to about ${event.after}`]];
    case 'notice':
      return [['notice', event.text]];
    case 'stop':
      return [['stop', event.detail ? `${event.reason}: ${event.detail}` : event.reason]];
    default:
      return [];
  }
}

export function stepsOf(events: readonly RunEvent[]): Step[] {
  const steps: Step[] = [];
  const calls = new Map<string, Step>();
  const at = { run: '', round: 0 };
  for (const event of events) {
    if (event.type === 'run') Object.assign(at, { run: event.id, round: 0 });
    if (event.type === 'round') at.round = event.number;
    for (const [kind, text] of plainSteps(event)) if (text) steps.push({ ...at, kind, text });
    for (const { id, name, arguments: given } of event.type === 'reply' ? event.message.calls : []) {
      const step: Step = {
        ...at,
        kind: 'call',
        text: name,
        call: { tool: name, arguments: parseJson(given), effect: null, status: 'not-run', result: null },
      };
      calls.set(id, step);
      steps.push(step);
    }
    if (event.type !== 'tool-start' && event.type !== 'tool-result') continue;
    const step = calls.get(event.callId);
    if (!step?.call) continue;
    step.text = event.title;
    const ending =
      event.type === 'tool-result' ? { status: event.status, result: event.text } : { status: 'cut-short' };
    Object.assign(step.call, { tool: event.tool, effect: event.effect }, ending);
  }
  return steps;
}

export interface Parting {
  /** Counted from 1, over calls, checks and the stop. */
  step: number;
  differs: 'action' | 'arguments' | 'outcome';
  a: Step | null;
  b: Step | null;
}

const sorted = (value: unknown): string =>
  JSON.stringify(isObject(value) ? Object.entries(value).sort(([a], [b]) => compareText(a, b)) : value);
/** Two runs of one command never take the same time, or use the same output file. */
const steady = (text: string | null | undefined): string =>
  (text ?? '').replace(/\d+(?:\.\d+)? ?m?s\b|(?<=duration_ms:? )[\d.]+|\d{8}-\d{6}-\w{4}/g, '');

function difference(a: Step | undefined, b: Step | undefined): Parting['differs'] | undefined {
  if (a?.kind !== b?.kind || a?.call?.tool !== b?.call?.tool) return 'action';
  if (!a?.call) return a?.text === b?.text ? undefined : 'outcome';
  if (sorted(a.call.arguments) !== sorted(b?.call?.arguments)) return 'arguments';
  return a.call.status === b?.call?.status && steady(a.call.result) === steady(b.call.result) ? undefined : 'outcome';
}

/** Compares what two runs did. Their prose is left out, since it always differs. */
export function partingOf(first: readonly Step[], second: readonly Step[]): Parting | null {
  const deeds = (steps: readonly Step[]): Step[] =>
    steps.filter(({ kind }) => kind === 'call' || kind === 'check' || kind === 'stop');
  const [a, b] = [deeds(first), deeds(second)];
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const differs = difference(a[at], b[at]);
    if (differs) return { step: at + 1, differs, a: a[at] ?? null, b: b[at] ?? null };
  }
  return null;
}
