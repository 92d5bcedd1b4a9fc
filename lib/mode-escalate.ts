/** `--until-done`: climbs from one attempt, to a fresh context, to best-of, for as long as the work fails and money lasts. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import { shareMeter, spentUsd } from './budget-meter.ts';
import { failingOutputs } from './check-history.ts';
import { TIERS } from './config-flags.ts';
import { allOf, type Log, netChanges, type Stop, stopOf, userWords } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import { ok } from './core-result.ts';
import { clip, listed } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { runContest, withoutChecks } from './mode-best-of.ts';
import type { Connection } from './model-connect.ts';
import { judge } from './verdict-judge.ts';

type Tier = (typeof TIERS)[number];

interface Climb {
  agent: Agent;
  /** How the last rung that worked on the live tree stopped. */
  stop: Stop;
  /** The stamp with which the run left each file that it changed. */
  stamps: Map<string, string | undefined>;
}

const WEIGHTS: Record<Tier, number> = { solo: 1, fresh: 1.4, 'best-of': 3 };
const FEWEST_ATTEMPTS = 2;

const judged = (log: Log, stop: Stop) => judge([...log.events, { type: 'stop', ...stop }]);

/** What the checks say of the tree as the last rung left it. Nothing that the model said is part of it. */
async function failureOf({ agent, stop }: Climb) {
  const { log } = agent.job;
  const examination = await agent.examine();
  const { findings, objection } = examination;
  const output = objection?.output ?? failingOutputs(log.events.filter(({ type }) => type !== 'user')).join('\n');
  const reasons = findings.reasons.flatMap(({ detail }) => (output.includes(detail) ? [] : [detail]));
  const told = [...reasons, findings.diff, output].filter(Boolean).join('\n');
  const ended = stop.reason === 'done' ? 'did not pass' : `stopped short (${stop.reason})`;
  const lesson = clip(`An earlier attempt at this task ${ended}.\n${told}`.trim(), agent.equipment.context.room() / 2);
  return { examination, lesson };
}

/** The same log and tree, so that whatever an earlier rung did to the tests is still set beside the originals. */
function startAfresh({ job: { log }, request }: Agent, lesson: string): void {
  const changed = netChanges(log.events).map(({ path }) => path);
  const state = changed.length > 0 ? `Its changes to ${listed(changed, 20)} are still there, and may be wrong.` : '';
  const text = [...userWords(log), lesson, `${state} Look for yourself, and finish the task.`.trim()].join('\n\n');
  const now = request();
  const [before, after] = [
    estimateRequest(now),
    estimateRequest({ ...now, messages: [{ role: 'user', content: text }] }),
  ];
  log.add({
    type: 'compaction',
    stubs: [],
    summary: { replaces: now.messages.length, text },
    before,
    after,
    restart: true,
  });
}

/** `last` is set when climbing further would be of no use. */
async function runRung(climb: Climb, tier: Tier, connection: Connection, usd: number, attempts: number) {
  const { agent, stamps } = climb;
  const { log } = agent.job;
  const failure = tier === 'solo' ? undefined : await failureOf(climb);
  if (tier === 'best-of') {
    // From the tree as the run found it: there, an attempt can neither inherit a wrong turn nor pass on weakened tests.
    const undone = { originals: await agent.equipment.originals(), stamps };
    const lesson = `${failure?.lesson}\n\nNone of its changes are in these files.`;
    return { stop: await runContest(agent, { attempts, connection, usd, undone, lesson }), last: true };
  }
  if (failure) startAfresh(agent, failure.lesson);
  const meter = shareMeter(connection.model, log, usd, log);
  const stop = await agent.run({ meter, known: failure?.examination });
  return { stop, last: meter.hopeless() || judged(log, stop).exitCode === 0 };
}

/** Runs the first of `tiers` on its share of what is left, unless what this model last cost says that it cannot finish. */
async function step(
  climb: Climb,
  tiers: Tier[],
  model: string,
  connection: Connection,
  most: number,
): Promise<boolean> {
  const { job, meter } = climb.agent;
  const { log } = job;
  const [tier = 'solo'] = tiers;
  const usd = roundUsd(
    (Math.max(0, meter.remaining()) * WEIGHTS[tier]) / tiers.reduce((sum, each) => sum + WEIGHTS[each], 0),
  );
  const cost = allOf(log.events, 'rung').findLast((rung) => rung.model === model && !rung.skipped)?.costUsd;
  const projectedUsd = cost === undefined ? null : roundUsd(cost * (tier === 'best-of' ? FEWEST_ATTEMPTS : 1));
  const rung = { type: 'rung', tier, model, sliceUsd: Number.isFinite(usd) ? usd : null, projectedUsd } as const;
  if (usd === 0 || (projectedUsd ?? 0) > usd) {
    log.add({ ...rung, skipped: 'unaffordable', costUsd: 0, verdict: null, stoppedBecause: null });
    return true;
  }
  const slice = rung.sliceUsd === null ? '' : `, with up to ${formatUsd(usd)}`;
  if (tier !== 'solo') log.add({ type: 'notice', text: `Not done yet. Climbing to ${tier}, on ${model}${slice}.` });
  const spent = spentUsd(log.events);
  const { stop, last } = await runRung(
    climb,
    tier,
    connection,
    usd,
    Math.min(most, cost ? Math.floor(usd / cost) : most),
  );
  const { verdict } = judged(log, stop);
  log.add({
    ...rung,
    skipped: null,
    costUsd: roundUsd(spentUsd(log.events) - spent),
    verdict,
    stoppedBecause: stop.reason,
  });
  // Attempts that came to nothing leave the tree, and so its verdict, as they were.
  if (tier !== 'best-of' || ['done', 'not-applied', 'provider-error'].includes(stop.reason)) climb.stop = stop;
  else if (stop.reason === 'not-set-up') log.add({ type: 'notice', text: stop.detail });
  return !last;
}

function beginClimb(agent: Agent): Climb {
  const { log, setup } = agent.job;
  const stamps: Climb['stamps'] = new Map();
  log.record((event) => {
    const place = event.type === 'change' ? setup.paths.resolve(event.path, 'inside', { keepLink: true }) : undefined;
    if (place?.ok) stamps.set(place.value.path, agent.equipment.context.workspace.state(place.value)?.stamp);
  });
  return { agent, stamps, stop: { reason: 'budget', detail: 'Nothing is left of the budget.' } };
}

export function untilDone(maxTier: Tier = 'best-of', attempts = 3): Attempt {
  return async (job, connection, instruction) => {
    const { log, setup, signal } = job;
    const tiers = TIERS.slice(0, TIERS.indexOf(maxTier) + 1);
    const own = connection.model.info().id;
    const models = setup.model.env.ACUVO_MODEL_TIERS?.match(/[^\s,]+/g) ?? [];
    const modelOf = (at: number): string => models[at] ?? models.at(-1) ?? own;
    const reach = async (at: number) => (modelOf(at) === own ? ok(connection) : connection.another(modelOf(at)));
    const ladder = tiers.map((tier, at) => `${tier} on ${modelOf(at)}`).join(', ');
    if (models.length > 0) log.add({ type: 'notice', text: `ACUVO_MODEL_TIERS sets the models: ${ladder}.` });

    const first = await reach(0);
    const agent = createAgent(job, first.ok ? first.value : connection, instruction);
    const unable = withoutChecks(job, '--until-done');
    if (unable) return { agent, stop: unable };
    const climb = beginClimb(agent);
    for (let at = 0; at < tiers.length && !signal.aborted; at++) {
      const reached = at === 0 ? first : await reach(at);
      if (!reached.ok) {
        const detail = `ACUVO_MODEL_TIERS names ${modelOf(at)}, which cannot be used: ${reached.message}`;
        return { agent, stop: { reason: at === 0 ? 'not-set-up' : 'provider-error', detail } };
      }
      if (!(await step(climb, tiers.slice(at), modelOf(at), reached.value, attempts))) break;
    }
    return { agent, stop: signal.aborted ? stopOf(signal) : climb.stop };
  };
}
