/** `--auto`: works through a task list, turn after turn and with no questions, until it is done and verified. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { type CommandGate, gateOf } from './command-gate.ts';
import { allOf, type Log, type Stop, stopOf } from './core-event.ts';
import { plural } from './core-text.ts';
import type { Tool } from './core-tool.ts';
import { steerHook } from './hook-steer.ts';
import { type Batches, openBatches } from './mode-auto-batch.ts';
import { trouble } from './mode-auto-weigh.ts';
import { type Batch, batchText } from './session-auto.ts';
import { nextStep, type Plan, planOf, planText } from './session-plan.ts';
import { PLAN_GROUP } from './tool-plan.ts';
import type { Hook } from './turn-loop.ts';
import { detectTestCommands } from './verdict-detect.ts';
import { judge } from './verdict-judge.ts';

const MAX_FRUITLESS = 3;
const DONE: Stop = { reason: 'done', detail: '' };
const REWOUND = 'its edits were rewound';
const WRITE_LIST = 'There is no task list yet. Write one with plan_start, then do its first step.';
const BRIEF = `This run is unattended: nobody can answer a question. Keep a task list. Do one step at a time, mark it with plan_step, then reply briefly with no tool call. That ends a batch of edits, which is then tested. A batch stays if the check passes, or if it fixed a test and broke none; otherwise it is rewound.`;
const NO_CHECK =
  '--auto tests every batch of edits, and found no check to do it with. Give --check CMD, or set "check" in .acuvo/config.json.';

/** What an unattended run does without, by the name of a tool or of its group. */
const BARRED: [RegExp, string][] = [
  [/^(?:process|js)$/, 'starts no background process, REPL or snippet. Use run_command'],
  [/^git_(?:commit|push|branch)$/, 'leaves commits, branches and pushes to the user. Go on without it'],
  [/^mcp__/, 'uses no MCP tool. Go on without it'],
  [/^(?:remember|forget)$/, 'does not change the memory. Go on without it'],
  [/^ask_user$/, 'asks no questions. Decide, or mark the step blocked'],
];

export function autoBars({ name, group }: Pick<Tool, 'name' | 'group'>): string | undefined {
  const rule = BARRED.find(([pattern]) => pattern.test(name) || pattern.test(group?.name ?? ''));
  return rule && `--auto ${rule[1]}.`;
}

/** No shell, and nothing that a person approved while watching. As a command, git would commit and push all the same. */
function narrowed(setup: Setup): Setup {
  const allowed = setup.policy.allowed.filter((program) => !/(?:^|\/)(?:git|gh)$/.test(program));
  return { ...setup, policy: { ...setup.policy, shell: false, approved: undefined, allowed } };
}

/** The same job with fewer rights, and a signal that the time limit and the injection guard also abort. */
function confine(job: Job): Job {
  const { setup, log, signal } = job;
  const { maxDurationSecs } = setup.limits.auto;
  const controller = new AbortController();
  const abort = (stop: Stop): void => controller.abort(stop);
  if (signal.aborted) abort(stopOf(signal));
  const relay = (): void => abort(stopOf(signal));
  signal.addEventListener('abort', relay);
  const detail = `The time limit of ${plural(maxDurationSecs, 'second')} was reached. Raise auto.maxDurationSecs.`;
  const timer = setTimeout(() => abort({ reason: 'time-limit', detail }), maxDurationSecs * 1000).unref();
  // Both last to the end of the run, and not only of this attempt, since a review under --refute may follow it.
  log.record(({ type }) => {
    if (type !== 'stop') return;
    clearTimeout(timer);
    signal.removeEventListener('abort', relay);
  });
  log.record((event) => {
    if (event.type !== 'injection' || !event.strong) return;
    const found = `Text in ${event.source} tries to instruct the model: "${event.excerpt}"`;
    abort({
      reason: 'injection',
      detail: `${found}\nNothing was changed or run after it. Review it, or run without --auto.`,
    });
  });
  if (setup.policy.shell) log.add({ type: 'notice', text: 'The shell is off under --auto.' });
  return {
    ...job,
    setup: narrowed(setup),
    signal: controller.signal,
    person: undefined,
    bars: (tool) => autoBars(tool) ?? job.bars?.(tool),
  };
}

/** The project's tests. Criteria say when the whole goal is met, so they judge a batch only where nothing else can. */
function checksFor({ rules: { check, criteria }, policy }: Setup, gate: CommandGate): string[] {
  if (check.length > 0) return check;
  const found = detectTestCommands(policy, []).map((command) =>
    /\bnpm test$/.test(command) && !gate.plan(command).ok ? `${command} --ignore-scripts` : command,
  );
  return found.length > 0 ? found : [...criteria.flag, ...criteria.file];
}

const quoted = (commands: readonly string[]): string => `\`${commands.join('`, `')}\``;
const notSetUp = (detail: string): Stop => ({ reason: 'not-set-up', detail });

/** Why the run cannot start, as far as that is known before a model is chosen or a check is run. */
export async function autoObstacle(given: Setup): Promise<Stop | undefined> {
  const setup = narrowed(given);
  if (!setup.runsChecks)
    return notSetUp(`--auto has to run a check, which ${setup.noCommands ?? 'the policy'} does not allow.`);
  const gate = await gateOf(setup.policy);
  return checksFor(setup, gate).length === 0 ? notSetUp(NO_CHECK) : undefined;
}

/** Says which check will be used and runs it once, or says why the run cannot start. */
async function begin(agent: Agent): Promise<Batches | Stop> {
  const { setup, log, signal } = agent.job;
  const { policy, rules } = setup;
  const gate = await gateOf(policy);
  const checks = checksFor(setup, gate);
  const finalChecks = rules.finalChecks.flatMap((command) => {
    const plan = gate.plan(command);
    return plan.ok ? plan.value.steps.map(({ text }) => text) : [command];
  });
  log.add({ type: 'auto', checks, finalChecks });
  const more = [...rules.criteria.flag, ...rules.criteria.file, ...rules.finalChecks].filter(
    (each) => !checks.includes(each),
  );
  const atEnd = more.length > 0 ? ` At the end, ${quoted(more)} must pass too.` : '';
  log.add({ type: 'notice', text: `Every batch of edits will be tested with ${quoted(checks)}.${atEnd}` });
  const batches = await openBatches(agent, checks);
  if (signal.aborted) return stopOf(signal);
  const unusable = batches.start.find(({ standing }) => standing === 'refused' || standing === 'blocked');
  return unusable ? notSetUp(`--auto has no check that it can use. ${trouble(unusable)}`) : batches;
}

const countDone = (plan: Plan | undefined): number => plan?.steps.filter(({ state }) => state === 'done').length ?? 0;

const isFinished = (plan: Plan | undefined): boolean =>
  countDone(plan) > 0 && plan?.steps.every(({ state }) => state === 'done' || state === 'skipped') === true;

/** A step whose edits were rewound is not done. It gets one more try, and is then left for the steps after it. */
function amendPlan(log: Log, before: Plan | undefined, turn: Stop, batch: Batch | undefined, tried: Set<string>): void {
  const plan = planOf(log);
  const rewound = batch?.outcome === 'rewound';
  if (!plan || !(rewound || turn.reason === 'blocked')) return;
  const wasDone = new Set(before?.steps.map(({ text, state }) => state === 'done' && text));
  const ticked = rewound ? plan.steps.filter(({ text, state }) => state === 'done' && !wasDone.has(text)) : [];
  const lost = ticked.length > 0 ? ticked : [plan.steps[nextStep(plan)]];
  const steps = plan.steps.map((step): Plan['steps'][number] => {
    if (!lost.includes(step)) return step;
    const again = turn.reason !== 'blocked' && !tried.has(step.text);
    tried.add(step.text);
    return { text: step.text, state: again ? 'todo' : 'blocked', note: rewound ? REWOUND : 'reported as blocked' };
  });
  log.add({ type: 'plan', task: plan.task, steps });
}

/** What the next turn is asked to do, or why there is none. */
async function nextOrder({ job: { log }, examine }: Agent): Promise<string | Stop> {
  const plan = planOf(log);
  if (!plan) return WRITE_LIST;
  if (nextStep(plan) >= 0)
    return `Go on with step ${nextStep(plan) + 1}. Mark it, then reply with no tool call.\n${planText(plan)}`;
  if (!isFinished(plan))
    return { reason: 'unfinished', detail: 'No step of the task list is left to try, and it is not done.' };
  const { objection } = await examine();
  if (verdictOf(log) === 'verified') return DONE;
  return `The task list is done, but the work is not verified.\n${objection?.text ?? 'Make the check pass.'}`;
}

const verdictOf = (log: Log) => judge([...log.events, { type: 'stop', ...DONE }]).verdict;

/** A finished list with work that is only unproven gets that verdict, as any run would. */
function stalled(log: Log, { detail }: Stop): Stop {
  const reason = isFinished(planOf(log)) && verdictOf(log) === 'unproven' ? 'done' : 'stuck';
  return { reason, detail: `Three turns in a row failed or changed nothing. ${detail}`.trim() };
}

async function iterate(agent: Agent, batches: Batches): Promise<Stop> {
  const { setup, log, signal } = agent.job;
  const { maxIterations } = setup.limits.auto;
  const { roundsCap } = setup.limits;
  // Steering that arrives while a batch is being tested would otherwise be dropped at the end of the turn.
  const lateSteering: Hook = { beforeFinish: () => steerHook(setup.paths, log).beforeFinish?.() };
  const tried = new Set<string>();
  let [fruitless, mostDone] = [0, 0];
  let text = `${BRIEF}\n${batches.output(batches.start)}${WRITE_LIST}`;
  for (let number = 1; number <= maxIterations; number++) {
    const maxRounds = Math.min(setup.limits.maxRounds, roundsCap - allOf(log.events, 'reply').length);
    if (maxRounds < 1) return { reason: 'round-cap', detail: `The policy allows ${plural(roundsCap, 'round')}.` };
    log.add({ type: 'iteration', number });
    log.add({ type: 'user', from: 'acuvo', text });
    const before = planOf(log);
    const turn = await agent.run({ maxRounds, hooks: [batches.hook(), lateSteering], unexamined: true });
    const batch = await batches.settle();
    if (signal.aborted) return stopOf(signal);
    amendPlan(log, before, turn, batch, tried);
    const order = await nextOrder(agent);
    if (order === DONE) return DONE;
    if (turn.reason === 'budget') return turn;
    if (typeof order !== 'string') return order;
    const done = countDone(planOf(log));
    fruitless = batch?.outcome === 'kept' || done > mostDone ? 0 : fruitless + 1;
    mostDone = Math.max(mostDone, done);
    if (fruitless >= MAX_FRUITLESS) return stalled(log, turn.reason === 'blocked' ? DONE : turn);
    const advice =
      batch?.outcome === 'rewound' ? ' Read those files again before you edit them, and try another way.' : '';
    text = batch ? `${batchText(batch)}${advice}\n${order}` : order;
  }
  const detail = `The work was not finished in ${plural(maxIterations, 'turn')}. Raise auto.maxIterations.`;
  return { reason: 'iteration-cap', detail };
}

export const autoAttempt: Attempt = async (given, connection, instruction) => {
  const job = confine(given);
  const { log, signal } = job;
  log.add({ type: 'group', name: PLAN_GROUP.name });
  const agent = createAgent(job, connection, instruction);
  const begun = await begin(agent);
  if ('reason' in begun) return { agent, stop: begun };
  const stop = await iterate(agent, begun);
  // However it stopped, the verdict is on the tree as it is left.
  if (!signal.aborted && stop.reason !== 'done') await agent.examine();
  return { agent, stop: signal.aborted ? stopOf(signal) : stop };
};
