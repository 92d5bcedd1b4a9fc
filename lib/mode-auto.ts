/** `--auto`: works through a task list, turn after turn and with no questions, until it is done and verified. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { type CommandGate, gateOf, runsUnsealed } from './command-gate.ts';
import { allOf, DONE, type Log, lastOf, type Stop, stopOf } from './core-event.ts';
import { plural } from './core-text.ts';
import { steerHook } from './hook-steer.ts';
import { type Batches, openBatches } from './mode-auto-batch.ts';
import { describeFailure, isFailing } from './mode-auto-compare.ts';
import { confineJob, confineSetup } from './mode-auto-confine.ts';
import { type Batch, batchText, unfinishedAuto } from './session-auto.ts';
import { outcomeIfStopped } from './session-outcome.ts';
import { nextStep, type Plan, planOf, planProgress, planText } from './session-plan.ts';
import { PLAN_GROUP } from './tool-plan.ts';
import type { Hook } from './turn-loop.ts';
import { detectTestCommands } from './verdict-detect.ts';

type PlanStep = Plan['steps'][number];

const MAX_FRUITLESS_TURNS = 3;
const WRITE_LIST = 'There is no task list yet. Write one with plan_start, then do its first step.';
const REVIEW_LIST =
  'No step of the task list is left, and the last run did not pass. If work remains, write a new list with plan_start.';
const BRIEF = `This run is unattended: nobody can answer a question. Keep a task list. Do one step at a time, mark it with plan_step, then reply briefly with no tool call. That ends a batch of edits, which is then tested. A batch stays if the check passes, or if it fixed a test and broke none; otherwise it is rewound.`;
const NO_CHECK =
  '--auto tests every batch of edits, and found no check to do it with. Give --check CMD, or set "check" in .acuvo/config.json.';

const quoted = (commands: readonly string[]): string => `\`${commands.join('`, `')}\``;
const notSetUp = (detail: string): Stop => ({ reason: 'not-set-up', detail });

/** A package's test script may be allowed where the scripts that run before and after it are not. */
function runnableForm(command: string, gate: CommandGate): string {
  return /\bnpm test$/.test(command) &&
    !runsUnsealed(gate, command) &&
    runsUnsealed(gate, `${command} --ignore-scripts`)
    ? `${command} --ignore-scripts`
    : command;
}

/** The project's tests. Criteria say when the whole goal is met, so they judge a batch only where nothing else can. */
function batchChecks({ rules: { check, criteria }, policy }: Setup, gate: CommandGate): string[] {
  if (check.length > 0) return check;
  const found = detectTestCommands(policy, []).map((command) => runnableForm(command, gate));
  return found.length > 0 ? found : [...criteria.flag, ...criteria.file];
}

/** Why the run cannot start, as far as that is known before a model is chosen or a check is run. */
export async function autoObstacle(given: Setup): Promise<Stop | undefined> {
  const setup = confineSetup(given);
  if (!setup.runsChecks)
    return notSetUp(`--auto has to run a check, which ${setup.noCommands ?? 'the policy'} does not allow.`);
  const gate = await gateOf(setup.policy);
  return batchChecks(setup, gate).length === 0 ? notSetUp(NO_CHECK) : undefined;
}

/** Logs which checks will test each batch, and which must also pass at the end. Gives the former. */
async function announceChecks({ setup, log }: Job, suite: string[] | undefined): Promise<string[]> {
  const { criteria, finalChecks } = setup.rules;
  const gate = await gateOf(setup.policy);
  const checks = batchChecks(setup, gate);
  const finalSteps = finalChecks.flatMap((command) => {
    const plan = gate.plan(command);
    return plan.ok ? plan.value.steps.map(({ text }) => text) : [command];
  });
  log.add({ type: 'auto', checks, finalChecks: finalSteps, suite });
  const others = [...criteria.flag, ...criteria.file, ...finalChecks].filter((each) => !checks.includes(each));
  const atEnd = others.length > 0 ? ` At the end, ${quoted(others)} must pass too.` : '';
  log.add({ type: 'notice', text: `Every batch of edits will be tested with ${quoted(checks)}.${atEnd}` });
  return checks;
}

const doneSteps = (plan: Plan | undefined): PlanStep[] => plan?.steps.filter(({ state }) => state === 'done') ?? [];

function isFinished(plan: Plan | undefined): boolean {
  if (!plan || doneSteps(plan).length === 0) return false;
  return plan.steps.every(({ state }) => state === 'done' || state === 'skipped');
}

/** The verdict that the run would get if it ended here. */
const verdictSoFar = (log: Log): string | null => outcomeIfStopped(log, DONE).verdict;

interface EndedTurn {
  /** The task list as it was when the turn began. */
  planBefore: Plan | undefined;
  stop: Stop;
  batch: Batch | undefined;
}

/**
 * A step whose edits were rewound is not done. It gets one more try, and is then left for the steps after it, as is one
 * that the model reported as blocked. `setBack` holds the text of each step to which this has happened.
 */
function amendPlan(log: Log, { planBefore, stop, batch }: EndedTurn, setBack: Set<string>): void {
  const plan = planOf(log);
  const rewound = batch?.outcome === 'rewound';
  const blocked = stop.reason === 'blocked';
  if (!plan || !(rewound || blocked)) return;
  const doneBefore = new Set(doneSteps(planBefore).map(({ text }) => text));
  const newlyDone = doneSteps(plan).filter(({ text }) => !doneBefore.has(text));
  const failed = rewound && newlyDone.length > 0 ? newlyDone : [plan.steps[nextStep(plan)]];
  const note = rewound ? 'its edits were rewound' : 'reported as blocked';
  const steps = [...plan.steps];
  for (const [at, step] of plan.steps.entries()) {
    if (!failed.includes(step)) continue;
    steps[at] = { text: step.text, state: blocked || setBack.has(step.text) ? 'blocked' : 'todo', note };
    setBack.add(step.text);
  }
  log.add({ type: 'plan', task: plan.task, steps });
}

/** What the next turn is asked to do, or why there is none. */
async function nextInstruction({ job: { log }, examine }: Agent): Promise<string | Stop> {
  const plan = planOf(log);
  if (!plan) return WRITE_LIST;
  if (nextStep(plan) >= 0)
    return `Go on with step ${nextStep(plan) + 1}. Mark it, then reply with no tool call.\n${planText(plan)}`;
  if (!isFinished(plan))
    return { reason: 'unfinished', detail: 'No step of the task list is left to try, and it is not done.' };
  const { objection } = await examine();
  if (verdictSoFar(log) === 'verified') return DONE;
  return `The task list is done, but the work is not verified.\n${objection?.text ?? 'Make the check pass.'}`;
}

/** A finished list with work that is only unproven gets that verdict, as any run would. */
function stalledStop(log: Log, lastTurn: Stop): Stop {
  const reason = isFinished(planOf(log)) && verdictSoFar(log) === 'unproven' ? 'done' : 'stuck';
  // What a blocked turn says is the model's own account, not a cause.
  const cause = lastTurn.reason === 'blocked' ? '' : lastTurn.detail;
  return { reason, detail: `Three turns in a row failed or changed nothing. ${cause}`.trim() };
}

/** Tells the model what became of its last batch. */
function batchNews(batch: Batch | undefined): string {
  if (!batch) return '';
  const advice =
    batch.outcome === 'rewound' ? ' Read those files again before you edit them, and try another way.' : '';
  return `${batchText(batch)}${advice}\n`;
}

/** The steps that were ticked off in a turn which was cut short before its edits were judged. */
function untestedSteps(log: Log, plan: Plan): PlanStep[] {
  const turnStart = log.past.findLastIndex(({ type }) => type === 'iteration');
  const batch = lastOf(log.past.slice(turnStart), 'batch');
  if (turnStart < 0 || (batch && batch.outcome !== 'untested')) return [];
  const doneBefore = doneSteps(lastOf(log.past.slice(0, turnStart), 'plan')).map(({ text }) => text);
  return doneSteps(plan).filter(({ text }) => !doneBefore.includes(text));
}

/** A blocked step is tried again, since the user may have cleared its way. So is an untested one, if the check fails. */
function reopenPlan(log: Log, plan: Plan, checkFails: boolean): void {
  const doubtful = checkFails ? untestedSteps(log, plan) : [];
  const steps = plan.steps.map((step): PlanStep => {
    if (doubtful.includes(step))
      return { ...step, state: 'doing', note: 'its edits are in place, and the check fails' };
    return step.state === 'blocked' ? { ...step, state: 'todo' } : step;
  });
  log.add({ type: 'plan', task: plan.task, steps });
  log.add({ type: 'notice', text: `Going on under --auto: ${planProgress({ ...plan, steps })}.` });
}

/** A resumed run goes on from its task list. `DONE`, if only the last check was missing. */
async function firstInstruction(agent: Agent, { atStart }: Batches): Promise<string | Stop> {
  const { log } = agent.job;
  const plan = planOf(log);
  const earlier = unfinishedAuto(log.past);
  if (!plan || (!earlier && nextStep(plan) < 0)) return WRITE_LIST;
  reopenPlan(log, plan, atStart.some(isFailing));
  const hasNewWords = allOf(log.events, 'user').some(({ from }) => from === 'user');
  if (hasNewWords)
    return `If the user's last message changes the task list, write it again with plan_start. Then do its next step.\n${planText(planOf(log) ?? plan)}`;
  const next = await nextInstruction(agent);
  if (typeof next === 'string') return next;
  const wasCutShort = lastOf(earlier ?? [], 'stop')?.reason !== 'done';
  return next === DONE && wasCutShort ? DONE : REVIEW_LIST;
}

async function runTurns(agent: Agent, batches: Batches): Promise<Stop> {
  const { setup, log, signal } = agent.job;
  const { maxIterations } = setup.limits.auto;
  const { roundsCap } = setup.limits;
  // Steering that arrives while a batch is being tested would otherwise be dropped at the end of the turn.
  const lateSteering: Hook = { beforeFinish: () => steerHook(setup.paths, log).beforeFinish?.() };
  const setBack = new Set<string>();
  let fruitlessTurns = 0;
  const first = await firstInstruction(agent, batches);
  if (typeof first !== 'string') return first;
  let mostStepsDone = first === WRITE_LIST ? 0 : doneSteps(planOf(log)).length;
  let text = `${BRIEF}\n${batches.failureOutput(batches.atStart)}${first}`;
  for (let number = 1; number <= maxIterations; number++) {
    const maxRounds = Math.min(setup.limits.maxRounds, roundsCap - allOf(log.events, 'reply').length);
    if (maxRounds < 1) return { reason: 'round-cap', detail: `The policy allows ${plural(roundsCap, 'round')}.` };
    log.add({ type: 'iteration', number });
    log.add({ type: 'user', from: 'acuvo', text });
    const planBefore = planOf(log);
    const stop = await agent.run({ maxRounds, hooks: [batches.hook(), lateSteering], unexamined: true });
    const batch = await batches.settle();
    if (signal.aborted) return stopOf(signal);
    amendPlan(log, { planBefore, stop, batch }, setBack);

    const next = await nextInstruction(agent);
    if (next === DONE) return DONE;
    if (stop.reason === 'budget') return stop;
    // A list has waited for the server already, and must know to go on with this task later.
    if (stop.reason === 'provider-error' && setup.model.outage) return stop;
    if (typeof next !== 'string') return next;

    const stepsDone = doneSteps(planOf(log)).length;
    const progressed = batch?.outcome === 'kept' || stepsDone > mostStepsDone;
    fruitlessTurns = progressed ? 0 : fruitlessTurns + 1;
    mostStepsDone = Math.max(mostStepsDone, stepsDone);
    if (fruitlessTurns >= MAX_FRUITLESS_TURNS) return stalledStop(log, stop);
    text = batchNews(batch) + next;
  }
  const detail = `The work was not finished in ${plural(maxIterations, 'turn')}. Raise auto.maxIterations.`;
  return { reason: 'iteration-cap', detail };
}

async function workUnattended(agent: Agent, suite: string[] | undefined): Promise<Stop> {
  const { signal } = agent.job;
  const checks = await announceChecks(agent.job, suite);
  const batches = await openBatches(agent, checks);
  if (signal.aborted) return stopOf(signal);
  const unusable = batches.atStart.find(({ standing }) => standing === 'refused' || standing === 'blocked');
  if (unusable) return notSetUp(`--auto has no check that it can use. ${describeFailure(unusable)}`);
  const stop = await runTurns(agent, batches);
  // However it stopped, the verdict is on the tree as it is left.
  if (!signal.aborted && stop.reason !== 'done') await agent.examine();
  return signal.aborted ? stopOf(signal) : stop;
}

/** `suite` is that of `--suite`. */
export function autoAttempt(suite: string[] | undefined): Attempt {
  return async (given, connection, instruction) => {
    const job = confineJob(given);
    job.log.add({ type: 'group', name: PLAN_GROUP.name });
    const agent = createAgent(job, connection, instruction);
    const stop = await workUnattended(agent, suite);
    return { agent, stop };
  };
}
