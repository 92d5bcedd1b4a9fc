/** One whole run: works out what is asked, opens the record, connects, and has the chosen mode do the work. */
import { type Agent, type Attempt, plainAttempt } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import { type Attachments, findSecrets, type Job, mediaContextOf } from './agent-tools.ts';
import { keepAudit } from './audit-write.ts';
import type { Flags } from './config-flags.ts';
import { needsTaskText } from './config-usage.ts';
import { allOf, createLog, type Log, lastOf, type RunEvent, type Stop, since, stopOf } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import type { Person } from './core-person.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import type { Connection } from './model-connect.ts';
import { rulesMayHoldKey } from './prompt-system.ts';
import type { IssueWork } from './run-issue.ts';
import { type EarlierRuns, earlierRuns, type Resumption, resumedSettings } from './run-resume.ts';
import type { EngineState } from './run-state.ts';
import { outcomeOfFailure, outcomeOfStop, stopFor } from './run-stop.ts';

const ATTEMPTS_AT_ONCE = 2;

export interface Dictation {
  /** A failure is a recording that could not be heard, or that the user turned down. */
  task: Result<string>;
  /** What the transcript cost. It goes on record whether or not the task goes ahead. */
  spent: readonly RunEvent[];
}

export interface TaskRequest {
  /** May be empty when the options name a session or an issue, or when it is dictated. */
  task: string;
  attachments?: Attachments | undefined;
  /** Takes the task from a recording, once all else is known to be in order. */
  dictate?: ((setup: Setup) => Promise<Dictation>) | undefined;
  /** Gives the settings for this run, such as those of a scratch copy, from the engine's own. */
  adjustSetup?: ((setup: Setup) => Setup) | undefined;
  /** Goes on with `task` from there. */
  resume?: Resumption | undefined;
  /** Called when a model has worked and the record is about to close, so that what it spends still counts. */
  beforeClose?: ((job: Job, stop: Stop) => Promise<void>) | undefined;
}

/** All that is settled before the record opens. */
interface Assignment {
  /** The engine's, and those of an `--auto` run that is resumed. */
  options: Flags;
  setup: Setup;
  /** What the run is listed as. */
  title: string;
  /** Nothing, when a session is resumed with nothing new to say. */
  instruction: Result<string | undefined>;
  spent: readonly RunEvent[];
  /** There only if something has to be approved. */
  person: Person | undefined;
  issue: IssueWork | undefined;
  earlier: EarlierRuns;
}

async function personFor({ host }: EngineState, options: Flags, setup: Setup): Promise<Result<Person | undefined>> {
  if (options.auto && setup.approvals.edits)
    return fail(
      'setup',
      'ACUVO_APPROVE=always asks before each edit, and --auto asks nothing. Add --yes to go ahead unasked.',
    );
  if (options.plan && !options.yes) return host.findPerson('--plan asks before it carries out the plan');
  if (setup.approvals.edits) return host.findPerson('ACUVO_APPROVE=always asks before each edit');
  return ok(undefined);
}

async function mediaEngineRefusal({ options, host }: EngineState, setup: Setup): Promise<Failure | undefined> {
  if (!options.engine) return undefined;
  const { engineRefusal } = await import('./media-engines.ts');
  return engineRefusal(mediaContextOf({ setup, log: createLog(), signal: host.signal }), options.engine);
}

async function issueFor(state: EngineState, setup: Setup, task: string): Promise<Result<IssueWork | undefined>> {
  const { options, host } = state;
  if (!options.issue) return ok(undefined);
  const { openIssue } = await import('./run-issue.ts');
  return openIssue(host, setup, options.issue, task);
}

async function assignmentOf(state: EngineState, request: TaskRequest): Promise<Result<Assignment>> {
  const typed = request.task.trim();
  if (!typed && needsTaskText(state.options)) return fail('usage', 'Give a task, as in: "fix the failing test".');
  const loaded = await state.setup();
  if (!loaded.ok) return loaded;
  const adjusted = request.adjustSetup?.(loaded.value) ?? loaded.value;
  const given = request.resume?.earlier;
  const earlier = given ? ok(given) : await earlierRuns(state.options, adjusted.paths);
  if (!earlier.ok) return earlier;
  const resumed = resumedSettings({ options: state.options, setup: adjusted }, earlier.value);
  if (!resumed.ok) return resumed;
  const { options, setup } = resumed.value;
  const person = await personFor(state, options, setup);
  if (!person.ok) return person;
  if (earlier.value.id && earlier.value.events.length === 0 && !typed)
    return fail('none', `Every turn of session ${earlier.value.id} was undone. Give a task.`);
  const refusal = await mediaEngineRefusal(state, setup);
  if (refusal) return refusal;
  const issue = await issueFor(state, setup, typed);
  if (!issue.ok) return issue;

  const dictation = await request.dictate?.(setup);
  const instruction = dictation?.task ?? ok(given ? undefined : typed || undefined);
  const said = instruction.ok ? instruction.value : undefined;
  return ok({
    options,
    setup,
    title: issue.value?.task ?? said ?? lastOf(earlier.value.events, 'run')?.task ?? '',
    instruction,
    spent: dictation?.spent ?? [],
    person: person.value,
    issue: issue.value,
    earlier: earlier.value,
  });
}

const WORKED_IN_COPY =
  'That session worked in a copy. Its edits are here only if you merged its branch or applied its patch.';
const RUNS_SEALED = 'is not a command known to be safe, so it will run sealed: with no network and no env file.';

/** The run may yet make a criterion runnable, as by writing its script. If not, the user can stop before paying. */
async function warnOfCriteria({ rules: { criteria }, policy, runsChecks }: Setup, log: Log): Promise<void> {
  if (!runsChecks && criteria.flag.length > 0)
    log.add({ type: 'notice', text: 'This run may start no command, so --check will fail it.' });
  policy.sandbox?.follow(log);
  const commands = [...criteria.flag, ...criteria.file];
  if (!runsChecks || commands.length === 0) return;
  const { gateOf, runsUnsealed } = await import('./command-gate.ts');
  const gate = await gateOf(policy);
  for (const command of commands) {
    const plan = gate.plan(command);
    if (!plan.ok) log.add({ type: 'notice', text: `As things stand, a criterion will fail this run: ${plan.message}` });
    else if (!runsUnsealed(gate, command)) log.add({ type: 'notice', text: `\`${command}\` ${RUNS_SEALED}` });
  }
}

async function attemptFor(options: Flags, person: Person | undefined): Promise<Attempt> {
  if (options.auto) {
    const { autoAttempt } = await import('./mode-auto.ts');
    return autoAttempt(options.suite);
  }
  if (options.plan) {
    const { planAttempt } = await import('./mode-plan.ts');
    return planAttempt(person);
  }
  const lanes = options.concurrency ?? ATTEMPTS_AT_ONCE;
  if (options['until-done']) {
    const { untilDone } = await import('./mode-escalate.ts');
    return untilDone(lanes, options['max-tier'], options['best-of']);
  }
  if (options['best-of']) {
    const { bestOf } = await import('./mode-best-of.ts');
    return bestOf(options['best-of'], lanes);
  }
  return plainAttempt;
}

/** For work that goes on after the verdict, long enough for somebody else to change the tree. */
async function examineAgainIfChanged({ job: { log }, equipment, examine }: Agent): Promise<void> {
  if (!lastOf(log.events, 'findings')) return;
  const recorder = await equipment.recorder();
  await recorder.catchUp();
  if (lastOf(since(log.events, 'findings'), 'outside')) await examine();
}

/** Nothing is asked again unless the work is done. */
async function withFittingAnswer(options: Flags, agent: Agent, stop: Stop): Promise<Stop> {
  const { setup, log, signal } = agent.job;
  if (!setup.outputSchema || stop.reason !== 'done' || signal.aborted) return stop;
  const { obtainOutput } = await import('./mode-output.ts');
  const { maxRounds, roundsCap } = setup.limits;
  const countsEachTurn = options.auto || options.plan || options['until-done'];
  const earlierRounds = countsEachTurn ? allOf(log.events, 'reply').length : 0;
  return obtainOutput(agent, setup.outputSchema, stop, Math.min(roundsCap, earlierRounds + maxRounds));
}

async function work(job: Job, connection: Connection, assignment: Assignment): Promise<Stop> {
  const { options, issue, person } = assignment;
  const instruction = issue ? await issue.begin(job.log) : assignment.instruction;
  if (!instruction.ok) return stopFor(instruction);
  // The rules go with the first request, and with one round so do the files that the task names.
  const startsSkill = instruction.value?.startsWith('/');
  if (job.setup.limits.maxRounds === 1 || startsSkill || rulesMayHoldKey(job.setup.paths)) await findSecrets(job);
  const attempt = await attemptFor(options, person);
  const { agent, stop: workStop } = await attempt(job, connection, instruction.value);
  const stop = await withFittingAnswer(options, agent, workStop);
  if (options.refute && !job.setup.noCommands) {
    const { refute } = await import('./mode-refute.ts');
    await refute(agent, stop);
    await examineAgainIfChanged(agent);
  }
  const lastStop = agent.job.signal.aborted ? stopOf(agent.job.signal) : stop;
  await issue?.finish(agent.equipment.commands, lastStop);
  return lastStop;
}

async function connectAndWork(state: EngineState, job: Job, assignment: Assignment): Promise<Stop> {
  const { setup, log, signal } = job;
  if (!assignment.instruction.ok) return stopFor(assignment.instruction);
  if (assignment.options.auto) {
    const { autoObstacle } = await import('./mode-auto.ts');
    const obstacle = await autoObstacle(setup);
    if (obstacle) return obstacle;
  }
  const connection = await state.connect(setup, {
    past: log.past,
    signal,
    notice: (text) => log.add({ type: 'notice', text }),
    progress: (text) => log.show({ type: 'progress', text }),
  });
  if (!connection.ok) return stopFor(connection);
  try {
    return await work(job, connection.value, assignment);
  } finally {
    await state.disconnect();
  }
}

async function workInFleet(state: EngineState, job: Job, assignment: Assignment): Promise<Stop> {
  const { options } = state;
  const start = (): Promise<Stop> => connectAndWork(state, job, assignment);
  if (!options.lease && !options['fleet-budget'] && !options.unattended) return start();
  const { inFleet } = await import('./hook-fleet.ts');
  return inFleet(job.setup, job.log, start);
}

export async function runTask(state: EngineState, request: TaskRequest): Promise<Outcome> {
  const { signal } = state.host;
  const assignment = await assignmentOf(state, request);
  if (signal.aborted) return outcomeOfStop(stopOf(signal));
  if (!assignment.ok) return outcomeOfFailure(assignment);
  const { setup, title, earlier, spent, person } = assignment.value;
  const { pendingCalls, edits } = request.resume ?? {};

  const start = { task: title, signal, earlier, takesUp: pendingCalls && (true as const), inCopy: setup.inCopy };
  return state.record(start, async (id, log) => {
    // A host may stop a run at its first event, as when it cannot write its report.
    if (signal.aborted) return stopOf(signal);
    for (const text of setup.notices) log.add({ type: 'notice', text });
    if (earlier.torn) {
      const text = `The last line of session ${earlier.id} is damaged; it goes on from the line before.`;
      log.add({ type: 'notice', text });
    }
    if (lastOf(earlier.events, 'run')?.inCopy && !setup.inCopy) log.add({ type: 'notice', text: WORKED_IN_COPY });
    await warnOfCriteria(setup, log);
    for (const spend of spent) log.add(spend);
    for (const change of edits?.changes ?? []) log.add({ type: 'change', ...change, source: 'tool' });
    const { attachments } = request;
    const job: Job = {
      id,
      task: title,
      setup,
      log,
      signal,
      attachments,
      pendingCalls,
      earlierOriginals: edits?.originals,
      person: setup.approvals.edits ? person : undefined,
    };
    const stop = await workInFleet(state, job, assignment.value);

    if (lastOf(log.events, 'model')) await request.beforeClose?.(job, stop);
    // A transcript that was paid for is on record even if no model worked on it.
    else if (spent.length > 0 && setup.keeps.audit) keepAudit(setup.paths, log, id, setup.secrets);
    return stop;
  });
}
