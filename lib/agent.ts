/** Assembles a run: which model, prompt and hooks, in which order. */
import { brief } from './agent-brief.ts';
import type { Limits } from './agent-setup.ts';
import { type Equipment, equip, type Job } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import { ASSUMED_PRICE, createMeter, type Meter, scaleBudget } from './budget-meter.ts';
import { failingOutputs } from './check-history.ts';
import { FLAGS } from './config-flags.ts';
import { type Log, lastOf, type Stop } from './core-event.ts';
import type { ModelInfo, ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { type CompactionParts, compactionHook } from './hook-compact.ts';
import { injectionGuard } from './hook-injection.ts';
import { budgetHook, roundsHook, singleRoundHook } from './hook-limits.ts';
import { newProjectHook } from './hook-new-project.ts';
import { repeatHook } from './hook-repeat.ts';
import { rulesHook } from './hook-rules.ts';
import { steerHook } from './hook-steer.ts';
import { stopHook } from './hook-user.ts';
import { type Standing, verifyHook } from './hook-verify.ts';
import type { Connection } from './model-connect.ts';
import { followConversation } from './session-history.ts';
import { planOf, planText } from './session-plan.ts';
import { saveSession } from './session-store.ts';
import { delegateTool } from './tool-delegate.ts';
import { type Hook, runTurn } from './turn-loop.ts';
import type { Examination } from './verdict-conclude.ts';

/** How one turn differs from the run's own settings. */
export interface TurnSpec {
  /** Already charged to the run's log, as `meter.model` is. */
  meter?: Meter;
  maxRounds?: number;
  /** Asked after the limits and before the verdict. */
  hooks?: readonly Hook[];
  /** Leaves the judging of finished work to the caller. */
  unexamined?: true;
  /** It ends in a plan, so the user's Stop hooks are not asked. */
  planning?: true;
  /** How the work stood when the turn began, if that is still to be answered for. */
  known?: Standing | undefined;
}

/** A run that is ready for its turn, and the parts that a mode may build on. */
export interface Agent {
  job: Job;
  meter: Meter;
  equipment: Equipment;
  /** The request that the next round would send. */
  request(): ModelRequest;
  /** Runs the checks that are due, and logs the findings. */
  examine(): Promise<Examination>;
  /** One turn. After another `user` event it may be called again, with a fresh count of rounds. */
  run(spec?: TurnSpec): Promise<Stop>;
}

/** Works a task to a stop. Every mode is one, made of others. */
export type Attempt = (
  job: Job,
  connection: Connection,
  instruction: string | undefined,
) => Promise<{ agent: Agent; stop: Stop }>;

/** What one run may spend on this model. */
export function allowance({ budgetUsd, budgetCapUsd }: Limits, { price }: ModelInfo): number {
  return Math.min(budgetUsd ?? scaleBudget(FLAGS.budget.default, price), budgetCapUsd);
}

/** The run's ceiling. Says so if it is above the default without the user having asked. */
function announcedCeiling({ setup, log }: Job, info: ModelInfo): number {
  const { id, price } = info;
  const limit = allowance(setup.limits, info);
  if (setup.limits.budgetUsd === undefined && limit > FLAGS.budget.default) {
    const basis = price
      ? `the price of ${id}`
      : `an assumed ${formatUsd(ASSUMED_PRICE.input * 1e6)} per million prompt tokens`;
    log.add({ type: 'notice', text: `Budget ${formatUsd(limit)}, scaled to ${basis}. Set your own with --budget.` });
  }
  return limit;
}

function lazyExaminer({ setup }: Job, { commands, originals }: Equipment): () => Promise<Examination> {
  let examine: (() => Promise<Examination>) | undefined;
  return async () => {
    const { createExaminer } = await import('./verdict-examiner.ts');
    examine ??= createExaminer(commands, setup.rules, originals);
    return examine();
  };
}

/** What a summary of the conversation must keep word for word. */
function pinned(log: Log): string[] {
  const plan = planOf(log);
  return [...(plan ? [planText(plan)] : []), ...failingOutputs(log.events)];
}

export function compactionParts({ job: { log, signal }, request }: Agent, meter: Meter): CompactionParts {
  const affordable = (extra: ModelRequest): boolean =>
    meter.projected(extra) + meter.projected(request()) <= meter.remaining();
  return { model: meter.model, log, signal, request, affordable, pinned: () => pinned(log) };
}

function fleetHook({ job, request }: Agent, meter: Meter): Hook {
  return {
    async beforeRound() {
      const { fleetStop } = await import('./hook-fleet.ts');
      return fleetStop(job.setup, (job.parent ?? job).log, meter.projected(request()));
    },
  };
}

function hooksOf(agent: Agent, spec: TurnSpec): Hook[] {
  const { setup, log, inSession = false } = agent.job;
  const { meter = agent.meter, maxRounds = setup.limits.maxRounds } = spec;
  return [
    roundsHook(log, maxRounds),
    budgetHook(meter, agent.request),
    (setup.fleet.budgetUsd !== undefined || setup.fleet.leases.length > 0) && fleetHook(agent, meter),
    !setup.dryRun && steerHook(setup.paths, log),
    ...(spec.hooks ?? []),
    rulesHook({
      paths: setup.paths,
      log,
      secrets: setup.secrets,
      window: meter.model.info().window,
      conversation: agent.request,
    }),
    compactionHook(compactionParts(agent, meter)),
    setup.limits.maxRounds === 1 ? singleRoundHook(log) : repeatHook(log),
    setup.hooks.length > 0 && !spec.planning && stopHook(setup.hooks, agent.equipment.commands),
    setup.runsChecks && !spec.unexamined && verifyHook(log, setup.rules, agent.examine, inSession, spec.known),
    !setup.dryRun && newProjectHook(setup.paths, log),
  ].filter((hook) => hook !== false);
}

/** Adds what the task calls for: an MCP server's prompt, the files that it mentions, and piped input. */
async function attachToTask(agent: Agent, connection: Connection, instruction = ''): Promise<Stop | undefined> {
  if (instruction.startsWith('/mcp__')) {
    const { attachPrompt } = await import('./agent-attach-mcp.ts');
    const refusal = await attachPrompt(agent, connection, instruction);
    if (refusal) return refusal;
  }
  const { mentionsIn = '', piped = '' } = agent.job.attachments ?? {};
  if (!mentionsIn.includes('@') && !piped.trim()) return undefined;
  const { attach, attachPiped } = await import('./agent-attach.ts');
  await attach(agent, connection, mentionsIn);
  if (piped.trim()) await attachPiped(agent, piped);
  return undefined;
}

export function createAgent(given: Job, connection: Connection, instruction: string | undefined): Agent {
  const job = {
    ...given,
    hosted: connection.hosted,
    sees: connection.sees,
    guardLog: given.guardLog ?? injectionGuard(given.log),
  };
  const { id, setup, log, signal } = job;
  const { live, limits, keeps } = setup;
  const info = connection.model.info();
  const meter = createMeter(connection.model, log, announcedCeiling(job, info));
  const limitUsd = Number.isFinite(meter.limitUsd) ? meter.limitUsd : null;
  log.add({
    type: 'model',
    model: info.id,
    window: info.window,
    server: connection.baseUrl,
    pin: connection.pin,
    ...(connection.alone && { alone: true }),
    limitUsd,
    maxRounds: limits.maxRounds,
  });

  let turnMeter = meter;
  const delegation = delegateTool(setup.live, {
    async run(request) {
      const { delegate } = await import('./agent-delegate.ts');
      return delegate({ ...agent, meter: turnMeter }, connection, request);
    },
    async onlyReads(request) {
      const { onlyReads } = await import('./agent-delegate.ts');
      return onlyReads(agent, request);
    },
  });
  const tools = [...(job.tools ?? []), delegation];
  const equipment = equip({ ...job, tools, visionModel: connection.visionModel }, () => connection.model.info().window);
  const { toolbox } = equipment;
  const sessionId = lastOf(log.events, 'run')?.session ?? id;
  brief(job, equipment, info, instruction);
  if (keeps.session) saveSession(live, log, sessionId);
  if (keeps.audit) keepAudit(live, log, id, setup.secrets);

  const conversation = followConversation(log);
  const request = (): ModelRequest => ({
    ...conversation,
    sessionId,
    tools: toolbox.offered(),
    otherTools: () => toolbox.names,
    maxTokens: limits.maxTokens,
    effort: limits.effort,
  });
  let hasBegun = false;
  let { pendingCalls } = job;
  const agent: Agent = {
    job,
    meter,
    equipment,
    request,
    examine: lazyExaminer(job, equipment),
    async run(spec = {}) {
      if (!hasBegun) {
        hasBegun = true;
        const refusal = await attachToTask(agent, connection, instruction);
        if (refusal) return refusal;
      }
      turnMeter = spec.meter ?? agent.meter;
      const turn = { model: turnMeter.model, log, toolbox, signal, request, pendingCalls };
      pendingCalls = undefined;
      return runTurn({ ...turn, hooks: hooksOf(agent, spec) }).finally(equipment.stopBackground);
    },
  };
  return agent;
}

export const plainAttempt: Attempt = async (job, connection, instruction) => {
  const agent = createAgent(job, connection, instruction);
  return { agent, stop: await agent.run() };
};
