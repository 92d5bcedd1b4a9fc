/** The loop: call the model, run its calls, and ask the hooks whether it may stop. It names no feature. */
import { allOf, DONE, type Log, type Stop, stopOf } from './core-event.ts';
import type { Completion, Model, ModelProgress, ModelRequest } from './core-model.ts';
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
}

const CUT_OFF = 'Your reply was cut off at the length limit. Go on from there, more briefly.';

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
  const relay = (progress: ModelProgress): void => {
    if (progress.type === 'notice') log.add({ type: 'notice', text: progress.text });
    else log.show(progress.type === 'discard' ? { type: 'discard' } : progress);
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

async function runRound(turn: Turn): Promise<Stop | undefined> {
  const { hooks, log, signal } = turn;
  const limit = await firstOf(hooks, (hook) => hook.limit?.());
  if (limit) return limit;
  const refusal = await firstOf(hooks, (hook) => hook.beforeRound?.());
  if (refusal) return refusal;

  log.add({ type: 'round', number: allOf(log.events, 'reply').length + 1 });
  const completion = await callModel(turn);
  if (!completion.ok) {
    if (completion.kind !== 'overflow') return { reason: 'provider-error', detail: completion.message };
    const madeRoom = await firstOf(hooks, (hook) => hook.onOverflow?.());
    return madeRoom ? undefined : { reason: 'context-full', detail: completion.message };
  }
  const { message, reasoning, cutOff, servedBy } = completion.value;
  log.add({ type: 'reply', message, reasoning, cutOff, servedBy });

  if (message.calls.length === 0 && !cutOff) return finish(turn);
  if (message.calls.length === 0) log.add({ type: 'user', from: 'acuvo', text: CUT_OFF });
  const stop = await dispatch(message.calls, turn.toolbox, log, signal);
  return stop ?? firstOf(hooks, (hook) => hook.afterRound?.());
}

export async function runTurn(turn: Turn): Promise<Stop> {
  let stop: Stop | undefined;
  await turn.toolbox.restore();
  while (!stop && !turn.signal.aborted) stop = await runRound(turn);
  for (const hook of turn.hooks) {
    if (!stop || turn.signal.aborted) break;
    stop = (await hook.beforeStop?.(stop)) ?? stop;
  }
  for (const hook of turn.hooks) hook.afterTurn?.();
  return stop && !turn.signal.aborted ? stop : stopOf(turn.signal);
}
