/** `--until-done`: climbs from one attempt, to a fresh context, to best-of, for as long as the work fails and money lasts. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import { shareMeter, spentUsd } from './budget-meter.ts';
import { failingOutputs } from './check-history.ts';
import { TIERS } from './config-flags.ts';
import { allOf, netChanges, type Stop, type StopReason, stopOf, userWords } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import { ok, type Result } from './core-result.ts';
import { clip, listed } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { runBestOf, withoutChecks } from './mode-best-of.ts';
import type { Connection } from './model-connect.ts';
import { outcomeIfStopped } from './session-outcome.ts';
import type { Examination } from './verdict-conclude.ts';

type Tier = (typeof TIERS)[number];

/** What lasts from rung to rung. */
interface Climb {
  agent: Agent;
  /** The most attempts that the best-of rung may make. */
  maxAttempts: number;
  /** How many of them may be under way at once. */
  lanes: number;
  /** How the last rung that worked on the live tree stopped. */
  stop: Stop;
  /** The stamp with which the run left each file that it changed. */
  stamps: Map<string, string | undefined>;
}

/** One try at the task: a tier, on a model, with a part of the budget. */
interface Rung {
  tier: Tier;
  /** The model's id, as the user named it. */
  model: string;
  connection: Connection;
  usd: number;
}

interface RungEnd {
  stop: Stop;
  /** The work passes, or a further rung would be of no use. */
  isLast: boolean;
}

/** What is left of the budget is divided in these proportions among the tiers that are left. */
const BUDGET_WEIGHTS: Record<Tier, number> = { solo: 1, fresh: 1.4, 'best-of': 3 };
const FEWEST_ATTEMPTS = 2;
const USUAL_ATTEMPTS = 3;
/** After any other ending of best-of the tree, and so its verdict, is as the rung before left it. */
const DECISIVE_BEST_OF_STOPS: readonly StopReason[] = ['done', 'not-applied', 'provider-error'];

/** What the checks say of the tree as the last rung left it. Nothing that the model said is part of it. */
async function examineFailure({ agent, stop }: Climb): Promise<{ examination: Examination; lesson: string }> {
  const { log } = agent.job;
  const examination = await agent.examine();
  const { findings, objection } = examination;
  const withoutMessages = log.events.filter(({ type }) => type !== 'user');
  const output = objection?.output ?? failingOutputs(withoutMessages).join('\n');
  const reasons = findings.reasons.map(({ detail }) => detail).filter((detail) => !output.includes(detail));
  const evidence = [...reasons, findings.diff, output].filter(Boolean).join('\n');
  const ended = stop.reason === 'done' ? 'did not pass' : `stopped short (${stop.reason})`;
  const lesson = `An earlier attempt at this task ${ended}.\n${evidence}`.trim();
  return { examination, lesson: clip(lesson, agent.equipment.context.maxResultChars() / 2) };
}

/** Keeps the log and the tree, so that whatever an earlier rung did to the tests is still compared with the originals. */
function restartConversation({ job: { log }, request }: Agent, lesson: string): void {
  const changed = netChanges(log.events).map(({ path }) => path);
  const state = changed.length > 0 ? `Its changes to ${listed(changed, 20)} are still there, and may be wrong.` : '';
  const text = [...userWords(log), lesson, `${state} Look for yourself, and finish the task.`.trim()].join('\n\n');
  const now = request();
  log.add({
    type: 'compaction',
    stubs: [],
    summary: { replaces: now.messages.length, text },
    before: estimateRequest(now),
    after: estimateRequest({ ...now, messages: [{ role: 'user', content: text }] }),
    restart: true,
  });
}

/** The solo and fresh rungs, which work on the live tree. */
async function runInPlace(climb: Climb, { tier, connection, usd }: Rung): Promise<RungEnd> {
  const { agent } = climb;
  const { log } = agent.job;
  const failure = tier === 'fresh' ? await examineFailure(climb) : undefined;
  if (failure) restartConversation(agent, failure.lesson);
  const meter = shareMeter(connection.model, log, usd, log);
  const stop = await agent.run({ meter, known: failure?.examination });
  climb.stop = stop;
  return { stop, isLast: meter.hopeless() || outcomeIfStopped(log, stop).exitCode === 0 };
}

/** Each attempt starts from the tree as the run found it, so it can neither inherit a wrong turn nor pass on weakened tests. */
async function runInCopies(climb: Climb, { connection, usd }: Rung, attemptUsd: number | undefined): Promise<RungEnd> {
  const { agent, stamps, maxAttempts, lanes } = climb;
  const attempts = attemptUsd ? Math.min(maxAttempts, Math.floor(usd / attemptUsd)) : maxAttempts;
  const failure = await examineFailure(climb);
  const lesson = `${failure.lesson}\n\nNone of its changes are in these files.`;
  const originals = await agent.equipment.originals();
  const stop = await runBestOf(agent, { attempts, lanes, connection, usd, undone: { originals, stamps }, lesson });
  if (DECISIVE_BEST_OF_STOPS.includes(stop.reason)) climb.stop = stop;
  return { stop, isLast: true };
}

/** Runs a rung and logs it, unless what its model last cost says that it cannot finish. */
async function runRung(climb: Climb, rung: Rung): Promise<{ isLast: boolean }> {
  const { log } = climb.agent.job;
  const { tier, model, usd } = rung;
  const lastCostUsd = allOf(log.events, 'rung').findLast((each) => each.model === model && !each.skipped)?.costUsd;
  const fewestAttempts = tier === 'best-of' ? FEWEST_ATTEMPTS : 1;
  const projectedUsd = lastCostUsd === undefined ? null : roundUsd(lastCostUsd * fewestAttempts);
  const sliceUsd = Number.isFinite(usd) ? usd : null;
  const event = { type: 'rung', tier, model, sliceUsd, projectedUsd } as const;
  if (usd === 0 || (projectedUsd ?? 0) > usd) {
    log.add({ ...event, skipped: 'unaffordable', costUsd: 0, verdict: null, stoppedBecause: null });
    return { isLast: false };
  }

  const upTo = sliceUsd === null ? '' : `, with up to ${formatUsd(sliceUsd)}`;
  if (tier !== 'solo') log.add({ type: 'notice', text: `Not done yet. Climbing to ${tier}, on ${model}${upTo}.` });
  const spentBefore = spentUsd(log.events);
  const { stop, isLast } =
    tier === 'best-of' ? await runInCopies(climb, rung, lastCostUsd) : await runInPlace(climb, rung);
  const { verdict } = outcomeIfStopped(log, stop);
  const costUsd = roundUsd(spentUsd(log.events) - spentBefore);
  log.add({ ...event, skipped: null, costUsd, verdict, stoppedBecause: stop.reason });
  if (tier === 'best-of' && stop.reason === 'not-set-up') log.add({ type: 'notice', text: stop.detail });
  return { isLast };
}

function sliceOf(remainingUsd: number, tier: Tier, tiersLeft: readonly Tier[]): number {
  const totalWeight = tiersLeft.reduce((sum, each) => sum + BUDGET_WEIGHTS[each], 0);
  return roundUsd((Math.max(0, remainingUsd) * BUDGET_WEIGHTS[tier]) / totalWeight);
}

function beginClimb(agent: Agent, maxAttempts: number, lanes: number): Climb {
  const { log, setup } = agent.job;
  const stamps: Climb['stamps'] = new Map();
  log.record((event) => {
    if (event.type !== 'change') return;
    const place = setup.paths.resolve(event.path, 'inside', { keepLink: true });
    if (place.ok) stamps.set(place.value.path, agent.equipment.context.workspace.state(place.value)?.stamp);
  });
  // This stop stands only if every rung is skipped.
  return { agent, maxAttempts, lanes, stamps, stop: { reason: 'budget', detail: 'Nothing is left of the budget.' } };
}

export function untilDone(lanes: number, maxTier: Tier = 'best-of', maxAttempts = USUAL_ATTEMPTS): Attempt {
  return async (job, connection, instruction) => {
    const { log, setup, signal } = job;
    const tiers = TIERS.slice(0, TIERS.indexOf(maxTier) + 1);
    const ownModel = connection.model.info().id;
    const models = setup.model.env.ACUVO_MODEL_TIERS?.match(/[^\s,]+/g) ?? [];
    const modelAt = (at: number): string => models[at] ?? models.at(-1) ?? ownModel;
    const connect = async (model: string): Promise<Result<Connection>> =>
      model === ownModel ? ok(connection) : connection.another(model);
    const ladder = tiers.map((tier, at) => `${tier} on ${modelAt(at)}`).join(', ');
    if (models.length > 0) log.add({ type: 'notice', text: `ACUVO_MODEL_TIERS sets the models: ${ladder}.` });

    const first = await connect(modelAt(0));
    const agent = createAgent(job, first.ok ? first.value : connection, instruction);
    const unable = withoutChecks(job, '--until-done');
    if (unable) return { agent, stop: unable };
    const climb = beginClimb(agent, maxAttempts, lanes);
    for (const [at, tier] of tiers.entries()) {
      if (signal.aborted) break;
      const model = modelAt(at);
      const connected = at === 0 ? first : await connect(model);
      if (!connected.ok) {
        const detail = `ACUVO_MODEL_TIERS names ${model}, which cannot be used: ${connected.message}`;
        return { agent, stop: { reason: at === 0 ? 'not-set-up' : 'provider-error', detail } };
      }
      const usd = sliceOf(agent.meter.remaining(), tier, tiers.slice(at));
      const { isLast } = await runRung(climb, { tier, model, connection: connected.value, usd });
      if (isLast) break;
    }
    return { agent, stop: signal.aborted ? stopOf(signal) : climb.stop };
  };
}
