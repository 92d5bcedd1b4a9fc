/** The loop: call the model, run its calls, and ask the hooks whether it may stop. It names no feature. */

import { isUnfinishedAnswer } from './core-answer.ts';
import { allOf, DONE, type Log, netChanges, type Stop, stopOf } from './core-event.ts';
import type { Completion, Model, ModelProgress, ModelRequest, ToolCall } from './core-model.ts';
import { DOUBTFUL_CALL } from './core-tool.ts';
import { showDelays } from './model-wait.ts';
import { dispatch } from './turn-dispatch.ts';
import type { Toolbox } from './turn-toolbox.ts';

export interface Hook {
  /** Why another round cannot be had. Changes nothing, since it is also asked before a round that is optional. */
  limit?(): Stop | undefined;
  /** A `Stop` ends the turn in place of the round. */
  beforeRound?(): Stop | undefined | Promise<Stop | undefined>;
  /** Follows a round that did not try to finish. A `Stop` ends the turn. */
  afterRound?(): Stop | undefined;
  /** Something that the model must hear before it may finish. An empty string asks only for another round. */
  beforeFinish?(): string | undefined | Promise<string | undefined>;
  /** The prompt did not fit. `true` once room has been made. */
  onOverflow?(): Promise<true | undefined>;
  /** The turn is over, and not by a signal. A hook may give another ending. */
  beforeStop?(stop: Stop): Promise<Stop | undefined>;
  /** Always called, however the turn ended. */
  afterTurn?(): void;
}

export interface Turn {
  model: Model;
  log: Log;
  toolbox: Toolbox;
  /** Asked in this order. The first to answer decides. */
  hooks: readonly Hook[];
  signal: AbortSignal;
  /** The request that the next round would send. */
  request(): ModelRequest;
  /** The calls that are left of a reply which was not acted on. With none, that reply said that the work is done. */
  pendingCalls?: readonly ToolCall[] | undefined;
}

const CUT_OFF =
  'Your reply was cut off at the length limit. Go on from exactly where it stopped, repeating nothing, and be brief.';
const EMPTY = 'Your reply was empty. Go on with the task, or say what you did.';
/** How many replies in a row may hold a call as text. */
const MAX_DOUBTFUL_REPLIES = 3;
const KEEPS_WRITING_CALLS: Stop = {
  reason: 'stuck',
  detail:
    "The model kept writing tool calls as text that could not be run. Check the server's tool-call parser and chat template, or use another model.",
};

/** How many replies in a row have been of each unusable kind. */
interface Streaks {
  empty: number;
  doubtful: number;
}

async function firstOf<Answer>(
  hooks: readonly Hook[],
  ask: (hook: Hook) => Answer | undefined | Promise<Answer | undefined>,
): Promise<Answer | undefined> {
  for (const hook of hooks) {
    const answer = await ask(hook);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

function callModel({ model, log, signal, request }: Turn): Promise<Completion> {
  const showDelay = showDelays(log, 'thinking…');
  const relay = (progress: ModelProgress): void => {
    if (progress.type === 'notice' || progress.type === 'wait') showDelay(progress);
    else if (progress.type === 'discard')
      log.show({ type: 'discard', ...(progress.wasReasoning && { wasReasoning: true }) });
    else log.show(progress);
  };
  return model.complete(request(), relay, signal);
}

/** The work is done unless a hook has more to say and there is a round left to say it in. */
async function finish({ hooks, log }: Turn): Promise<Stop | undefined> {
  const objection = await firstOf(hooks, (hook) => hook.beforeFinish?.());
  if (objection === undefined) return DONE;
  const limit = await firstOf(hooks, (hook) => hook.limit?.());
  if (limit) return DONE;
  if (objection) log.add({ type: 'user', from: 'acuvo', text: objection });
  return undefined;
}

/** A model may have nothing to add to its work. It is asked once to go on, and then the work is judged as it stands. */
async function afterEmptyReply(turn: Turn, streaks: Streaks, failure: Stop): Promise<Stop | undefined> {
  const { hooks, log, model } = turn;
  const results = allOf(log.events, 'tool-result');
  const hasWritten = results.some(({ effect, status }) => effect === 'write' && status === 'ok');
  const hasWork = hasWritten || netChanges(log.events).length > 0 || allOf(log.events, 'carried').length > 0;
  const isFirst = streaks.empty === 0;
  if (!hasWork && (!isFirst || results.length === 0)) return failure;
  streaks.empty++;
  const message = { role: 'assistant' as const, content: '', calls: [], model: model.info().id };
  log.add({ type: 'reply', message, reasoning: '', cutOff: false, servedBy: null });
  const limit = await firstOf(hooks, (hook) => hook.limit?.());
  if (isFirst && !limit) {
    log.add({ type: 'user', from: 'acuvo', text: EMPTY });
    return undefined;
  }
  if (!hasWork) return failure;
  log.add({ type: 'notice', text: 'The model gave no closing words, so its work is judged as it stands.' });
  return finish(turn);
}

function afterDoubtfulCall(log: Log, streaks: Streaks): Stop | undefined {
  if (streaks.doubtful === MAX_DOUBTFUL_REPLIES) return KEEPS_WRITING_CALLS;
  log.add({ type: 'user', from: 'acuvo', text: DOUBTFUL_CALL });
  return undefined;
}

async function runCalls({ toolbox, log, signal, hooks }: Turn, calls: readonly ToolCall[]): Promise<Stop | undefined> {
  const stop = await dispatch(calls, toolbox, log, signal);
  return stop ?? firstOf(hooks, (hook) => hook.afterRound?.());
}

async function runRound(turn: Turn, streaks: Streaks): Promise<Stop | undefined> {
  const { hooks, log } = turn;
  const limit = await firstOf(hooks, (hook) => hook.limit?.());
  if (limit) return limit;
  const refusal = await firstOf(hooks, (hook) => hook.beforeRound?.());
  if (refusal) return refusal;

  log.add({ type: 'round', number: allOf(log.events, 'reply').length + 1 });
  const completion = await callModel(turn);
  if (!completion.ok) {
    const failure: Stop = { reason: 'provider-error', detail: completion.message };
    if (completion.kind === 'empty') return afterEmptyReply(turn, streaks, failure);
    if (completion.kind !== 'overflow') return failure;
    const madeRoom = await firstOf(hooks, (hook) => hook.onOverflow?.());
    return madeRoom ? undefined : { reason: 'context-full', detail: completion.message };
  }
  const { message, reasoning, cutOff, servedBy, beganInThought, doubtfulCall } = completion.value;
  log.add({ type: 'reply', message, reasoning, cutOff, servedBy, ...(beganInThought && { beganInThought }) });
  streaks.empty = 0;
  streaks.doubtful = doubtfulCall ? streaks.doubtful + 1 : 0;

  if (doubtfulCall) return afterDoubtfulCall(log, streaks);
  if (message.calls.length === 0 && !cutOff) return finish(turn);
  if (isUnfinishedAnswer(completion.value)) log.add({ type: 'user', from: 'acuvo', text: CUT_OFF, quiet: true });
  return runCalls(turn, message.calls);
}

export async function runTurn(turn: Turn): Promise<Stop> {
  let stop: Stop | undefined;
  const streaks: Streaks = { empty: 0, doubtful: 0 };
  await turn.toolbox.restore();
  const { pendingCalls } = turn;
  try {
    if (pendingCalls) stop = pendingCalls.length > 0 ? await runCalls(turn, pendingCalls) : await finish(turn);
    while (!stop && !turn.signal.aborted) stop = await runRound(turn, streaks);
    for (const hook of turn.hooks) {
      if (!stop || turn.signal.aborted) break;
      stop = (await hook.beforeStop?.(stop)) ?? stop;
    }
  } finally {
    for (const hook of turn.hooks) hook.afterTurn?.();
  }
  return stop && !turn.signal.aborted ? stop : stopOf(turn.signal);
}
