/** `--best-of`: independent attempts in scratch copies, side by side, of which one that verifies is applied. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import { helperJob } from './agent-helper.ts';
import type { Job } from './agent-tools.ts';
import { shareMeter, spentUsd } from './budget-meter.ts';
import { poolShare } from './budget-pool.ts';
import { runCommand } from './check-run.ts';
import type { Scratch } from './checkpoint-scratch.ts';
import { adopt } from './checkpoint-scratch-adopt.ts';
import { gateOf } from './command-gate.ts';
import { allOf, DONE, type EventOf, type Log, lastOf, type Stop, stopOf, userWords } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { inLanes } from './core-lanes.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed, plural } from './core-text.ts';
import type { Tool } from './core-tool.ts';
import { steerHook } from './hook-steer.ts';
import { type Entrant, Race } from './mode-best-of-race.ts';
import type { Connection } from './model-connect.ts';
import { outcomeIfStopped } from './session-outcome.ts';
import type { Hook } from './turn-loop.ts';
import { inScratch } from './verdict-trial.ts';
import { setAside } from './workspace-aside.ts';
import type { FileOp } from './workspace-files.ts';

export interface BestOfSpec {
  /** The most attempts to make. */
  attempts: number;
  /** The most to have under way at once. */
  lanes: number;
  connection: Connection;
  /** What all of the attempts may spend between them. */
  usd: number;
  /** Earlier work of this run's that the attempts start without. */
  undone?: {
    /** The files that it changed, as they were before. */
    originals: FileVersions;
    /** The stamp with which it left each file, so that a later edit by the user is not overwritten. */
    stamps: ReadonlyMap<string, string | undefined>;
  };
  /** What the attempts are told of earlier failures. */
  lesson?: string;
}

/** What the attempts have in common while they work. */
interface Contest extends BestOfSpec {
  race: Race;
  /** What is left of `usd`. */
  unspent(): number;
}

interface VerifiedWork {
  /** Brings its changes to the live tree. A failure if that has changed in their way. */
  ops: Result<FileOp[]>;
  /** The commands that proved it. */
  proof: string[];
  /** The acceptance commands that the model declared. */
  criteria: EventOf<'criteria'>[];
}

interface FinishedAttempt {
  record: Omit<EventOf<'attempt'>, 'type' | 'applied'>;
  /** Set when another attempt would stop in the same way. */
  finalStop: Stop | undefined;
  /** Only the winner has it. */
  verified: VerifiedWork | undefined;
}

function modelCriteria(log: Log): EventOf<'criteria'>[] {
  return allOf(log.events, 'criteria').filter(({ by }) => by === 'model');
}

/** For a mode that goes by checks alone: the stop for a run in which none can be run. */
export function withoutChecks({ setup }: Job, flag: string): Stop | undefined {
  if (setup.runsChecks) return undefined;
  const why = setup.noCommands ?? "the administrator's policy";
  return { reason: 'not-set-up', detail: `${flag} goes by what the checks say, and none can run under ${why}.` };
}

function barredInCopy({ capability }: Tool): string | undefined {
  const lasting = capability === 'memory' || capability === 'git-history';
  return lasting ? 'this is a throw-away copy, and only its files are kept.' : undefined;
}

function createAttemptAgent(parent: Job, scratch: Scratch, spec: Contest, { number, signal }: Entrant): Agent {
  const job = helperJob(parent, `attempt${number}`, scratch, spec.lanes > 1 ? `[${number}] ` : '');
  const { log } = job;
  for (const doubt of scratch.doubts)
    log.add({ type: 'notice', text: `An attempt's result may not hold here: ${doubt}` });
  for (const criteria of modelCriteria(parent.log)) log.add(criteria);
  log.record((event) => {
    // What the user says to one attempt holds for the others.
    if (event.type === 'user' && event.steer && !parent.log.events.includes(event)) parent.log.add(event);
  });
  const bars: Job['bars'] = (tool) => barredInCopy(tool) ?? parent.bars?.(tool);
  const setup = { ...job.setup, limits: { ...job.setup.limits, budgetUsd: spec.unspent() } };
  const task = [...userWords(parent.log), ...(spec.lesson ? [spec.lesson] : [])].join('\n\n');
  return createAgent({ ...job, setup, bars, signal }, spec.connection, task);
}

/** Passes on what the user says, from now on, to the other attempts. */
function sharedSteeringHook(parent: Log, log: Log): Hook {
  const from = parent.events.length;
  const unheard = (): EventOf<'user'>[] =>
    allOf(parent.events.slice(from), 'user').filter((event) => event.steer && !log.events.includes(event));
  return {
    beforeRound() {
      for (const event of unheard()) log.add(event);
      return undefined;
    },
    beforeFinish: () => (unheard().length > 0 ? '' : undefined),
  };
}

async function collectWork(
  attempt: Agent,
  scratch: Scratch,
  parent: Job,
  { undone }: BestOfSpec,
): Promise<VerifiedWork> {
  const { log } = attempt.job;
  const stamps = new Map<string, string | undefined>();
  for (const path of undone?.originals.keys() ?? []) stamps.set(path, undone?.stamps.get(path));
  const originals = await attempt.equipment.originals();
  return {
    ops: adopt(scratch, parent.setup.paths, originals, stamps),
    proof: lastOf(log.events, 'findings')?.proof ?? [],
    criteria: modelCriteria(log),
  };
}

async function attemptIn(
  scratch: Scratch,
  parent: Job,
  spec: Contest,
  entrant: Entrant,
): Promise<Result<FinishedAttempt>> {
  const { number } = entrant;
  const gate = await gateOf(parent.setup.policy);
  const [leak] = scratch.leaks;
  if (leak && gate.sandbox === 'off') {
    const risk = 'With no sandbox, an attempt could change your files. Correct that, or use --sandbox on.';
    return fail('leak', `${leak} ${risk}`);
  }
  const { model } = spec.connection;
  const agent = createAttemptAgent(parent, scratch, spec, entrant);
  const { log } = agent.job;
  const pool = poolShare(parent.setup.scope, spec.unspent, spec.lanes);
  const meter = shareMeter(model, log, spec.unspent(), parent.log, pool);
  const hooks = [sharedSteeringHook(parent.log, log), steerHook(parent.setup.paths, log)];
  const stop = await agent.run({ meter, hooks });

  const { verdict, verification, rounds, note, changes } = outcomeIfStopped(log, stop);
  const finalStop = stop.reason === 'budget' || meter.hopeless() ? stop : undefined;
  entrant.finish(verdict === 'verified');
  // The work is compared with the live tree after the wait, so that what the user saves meanwhile is seen.
  const hasWon = verdict === 'verified' && (await spec.race.isWonBy(number));
  // The stop event closes the attempt's record of changes, so the work is collected first.
  const verified = hasWon ? await collectWork(agent, scratch, parent, spec) : undefined;
  log.add({ type: 'stop', ...stop });
  const why = verdict === 'unchecked' ? 'No check ran on it. Name one with --check.' : verification.reasons[0]?.detail;
  return ok({
    record: {
      number,
      of: spec.attempts,
      model: model.info().id,
      verdict,
      stoppedBecause: stop.reason,
      why: why ? clip(why, 1000) : null,
      rounds,
      costUsd: spentUsd(log.events),
      changes,
      note,
      doubts: scratch.doubts,
    },
    finalStop,
    verified,
  });
}

/** Nothing, if the attempt was not needed or was called off before it began. */
async function attemptInCopy(
  { job, equipment }: Agent,
  spec: Contest,
  number: number,
): Promise<Result<FinishedAttempt> | undefined> {
  const entrant = spec.race.enter(number);
  if (!entrant) return undefined;
  job.log.show({ type: 'aside', text: `attempt ${number} of ${spec.attempts}, in a copy` });
  const overrides = spec.undone?.originals ?? new Map();
  const settings = { ...equipment.commands, signal: entrant.signal };
  try {
    const ran = await inScratch(settings, overrides, (scratch) => attemptIn(scratch, job, spec, entrant));
    const attempt = ran.ok ? ran.value : ran;
    if (!attempt.ok || attempt.value.finalStop) spec.race.close();
    if (attempt.ok) return attempt;
    return entrant.signal.aborted
      ? undefined
      : fail(attempt.kind, `Attempt ${number} was not started: ${attempt.message}`);
  } finally {
    entrant.finish(false);
  }
}

/** The attempt's verdict only chose it. The run's own comes from the same checks, run again on the live tree. */
async function proveAgain(
  { job: { log }, equipment, examine }: Agent,
  { proof, criteria }: VerifiedWork,
): Promise<void> {
  const text = 'A separate attempt did this task, and its changes are now in the files.';
  log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  for (const event of criteria) if (!log.events.includes(event)) log.add(event);
  for (const command of proof) await runCommand(command, { by: 'acuvo' }, equipment.commands);
  await examine();
}

/** What an earlier rung left in these files may hold what the user saved while one of its commands ran. */
async function replaceEarlierWork({ job, equipment }: Agent, ops: readonly FileOp[]): Promise<Result<void>> {
  const changed = allOf(job.log.events, 'change').filter(({ source }) => source === 'command');
  const mixed = ops.map(({ place }) => place.path).filter((path) => changed.some((change) => change.path === path));
  const kept = setAside(job.setup.paths, mixed);
  if (!kept.ok) return kept;
  if (kept.value) job.log.add({ type: 'notice', text: `The earlier ${listed(mixed)} is kept in ${kept.value}.` });
  return equipment.context.workspace.apply(ops);
}

async function applyWinner(parent: Agent, record: FinishedAttempt['record'], work: VerifiedWork): Promise<Stop> {
  const { log, signal } = parent.job;
  const applied = work.ops.ok ? await replaceEarlierWork(parent, work.ops.value) : work.ops;
  log.add({ type: 'attempt', ...record, applied: applied.ok && !signal.aborted });
  if (signal.aborted) return stopOf(signal);
  if (!applied.ok) {
    const why = applied.kind === 'declined' ? 'you declined it.' : applied.message;
    return { reason: 'not-applied', detail: `Attempt ${record.number} verified, and none of it was applied: ${why}` };
  }
  log.show({ type: 'text', text: `${record.note ?? ''}\n` });
  await proveAgain(parent, work);
  return DONE;
}

/** Stops with `done` only if an attempt was applied. */
export async function runBestOf(parent: Agent, spec: BestOfSpec): Promise<Stop> {
  const { log, signal } = parent.job;
  const limitUsd = spentUsd(log.events) + spec.usd;
  const contest: Contest = {
    ...spec,
    lanes: Math.min(spec.lanes, spec.attempts),
    race: new Race(signal),
    unspent: () => limitUsd - spentUsd(log.events),
  };
  const numbers = Array.from({ length: spec.attempts }, (_, index) => index + 1);
  const results = await inLanes(numbers, contest.lanes, (number) => attemptInCopy(parent, contest, number));
  const finished = results.flatMap((result) => (result?.ok ? [result.value] : []));
  const winner = signal.aborted ? undefined : finished.find(({ verified }) => verified);
  for (const attempt of finished)
    if (attempt !== winner) log.add({ type: 'attempt', ...attempt.record, applied: false });
  if (winner?.verified) return applyWinner(parent, winner.record, winner.verified);
  if (signal.aborted) return stopOf(signal);
  const unstarted = results.find((result) => result?.ok === false);
  if (unstarted?.ok === false) return { reason: 'not-set-up', detail: unstarted.message };
  const finalStop = finished.find((attempt) => attempt.finalStop)?.finalStop;
  if (finalStop) return finalStop;
  const detail = `None of ${plural(spec.attempts, 'attempt')} verified, so nothing was applied.`;
  return { reason: 'none-verified', detail };
}

export function bestOf(attempts: number, lanes: number): Attempt {
  return async (job, connection, instruction) => {
    const agent = createAgent(job, connection, instruction);
    const unable = withoutChecks(job, '--best-of');
    if (unable) return { agent, stop: unable };
    const stop = await runBestOf(agent, { attempts, lanes, connection, usd: agent.meter.remaining() });
    return { agent, stop };
  };
}
