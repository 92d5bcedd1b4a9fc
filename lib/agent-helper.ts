/** Work in a fresh context on a run's behalf: it has a log of its own, and the run pays for it and shows its steps. */
import type { Job } from './agent-tools.ts';
import type { Meter } from './budget-meter.ts';
import { stepSummary } from './check-history.ts';
import type { Scratch } from './checkpoint-scratch.ts';
import { lastAnswer } from './core-answer.ts';
import { allOf, createLog, type LiveEvent, type Log, lastOf, type RunEvent, type Stop } from './core-event.ts';
import type { ModelRequest } from './core-model.ts';
import { compactionHook } from './hook-compact.ts';
import { fleetStop } from './hook-fleet.ts';
import { budgetHook, roundsHook } from './hook-limits.ts';
import { repeatHook } from './hook-repeat.ts';
import { rulesHook } from './hook-rules.ts';
import { followConversation } from './session-history.ts';
import { type Hook, runTurn } from './turn-loop.ts';
import type { Toolbox } from './turn-toolbox.ts';

export interface HelperRequest {
  /** The whole system prompt. */
  system: string;
  /** The one message that the helper gets. */
  task: string;
  toolbox: Toolbox;
  /** Charges the helper's own log. */
  meter: Meter;
  maxRounds: number;
  /** Asked after those that every helper has. */
  hooks?: readonly Hook[];
}

/** The line that the run shows for a helper's event, if it shows one. */
function progressLineOf(event: RunEvent | LiveEvent): string | undefined {
  if (event.type === 'tool-result')
    return `${event.title}  ${event.status === 'refused' ? `refused: ${event.text}` : event.summary}`;
  if (event.type === 'command' && event.by === 'acuvo') return `check ${event.command}  ${stepSummary(event)}`;
  return event.type === 'aside' ? `· ${event.text}` : undefined;
}

/** Passes on to the run what it shows, pays for or must tell the user. */
function relay(event: RunEvent | LiveEvent, parent: Log, label: string): void {
  const line = progressLineOf(event);
  if (line) parent.show({ type: 'aside', text: label + line });
  if (event.type === 'round') parent.show({ type: 'progress', text: '    thinking…' });
  if (event.type === 'progress') parent.show({ type: 'progress', text: `    ${label}${event.text.trim()}` });
  if (event.type === 'spend') parent.add({ ...event, aside: true });
  if (event.type === 'notice') {
    const alreadyTold = allOf(parent.events, 'notice').some(({ text }) => text === event.text);
    if (!alreadyTold) parent.add(event);
  }
}

/**
 * With a `scratch`, the helper works in that copy, asks nobody, and leaves no record of its own. A `label` goes before
 * each of its lines, to tell them from those of others that work at the same time.
 */
export function helperJob(parent: Job, name: string, scratch?: Scratch, label = ''): Job {
  const id = `${parent.id}-${name}`;
  const log = createLog();
  const run = lastOf(parent.log.events, 'run');
  if (run) log.add({ ...run, id, session: id });
  log.listen((event) => relay(event, parent.log, label));
  // A mode's own tools act on the parent's log and the live tree.
  const job = {
    ...parent,
    id,
    log,
    parent: parent.parent ?? parent,
    tools: undefined,
    pendingCalls: undefined,
    earlierOriginals: undefined,
  };
  if (!scratch) return job;
  const { policy } = scratch;
  const keeps = { session: false, audit: false, checkpoint: false };
  return { ...job, setup: { ...parent.setup, paths: policy.paths, policy, keeps }, person: undefined };
}

/** One turn under `job`, which comes from `helperJob`. `answer` is the text of the last reply. */
export async function runHelper(job: Job, spec: HelperRequest): Promise<{ stop: Stop; answer: string }> {
  const { id, setup, log, signal } = job;
  const { toolbox, meter, maxRounds } = spec;
  const { model } = meter;
  log.add({ type: 'system', text: spec.system, terms: [] });
  log.add({ type: 'user', from: 'user', text: spec.task });
  const conversation = followConversation(log);
  const request = (): ModelRequest => ({
    ...conversation,
    sessionId: id,
    tools: toolbox.offered(),
    otherTools: () => toolbox.names,
    maxTokens: setup.limits.maxTokens,
    effort: setup.limits.effort,
  });
  const hooks = [
    roundsHook(log, maxRounds),
    budgetHook(meter, request),
    { beforeRound: () => fleetStop(setup, (job.parent ?? job).log, meter.projected(request())) },
    rulesHook({ paths: setup.paths, log, secrets: setup.secrets, window: model.info().window, conversation: request }),
    compactionHook({ model, log, signal, request, affordable: () => false, pinned: () => [] }),
    repeatHook(log),
    ...(spec.hooks ?? []),
  ];
  const stop = await runTurn({ model, log, toolbox, hooks, signal, request });
  log.add({ type: 'stop', ...stop });
  return { stop, answer: lastAnswer(log.events)?.trim() ?? '' };
}
