/** `--best-of`: independent attempts in scratch copies, one after another, until one verifies and is applied. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import { helperJob } from './agent-helper.ts';
import { shareMeter, spentUsd } from './budget-meter.ts';
import { runCommand } from './check-run.ts';
import type { Scratch } from './checkpoint-scratch.ts';
import { adopt } from './checkpoint-scratch-adopt.ts';
import { gateOf } from './command-gate.ts';
import { allOf, type EventOf, type Log, lastOf, type Stop, stopOf, userWords } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, plural } from './core-text.ts';
import type { Tool } from './core-tool.ts';
import { steerHook } from './hook-steer.ts';
import type { Connection } from './model-connect.ts';
import { outcomeOf } from './session-outcome.ts';
import { inScratch } from './verdict-trial.ts';
import type { FileOp } from './workspace-files.ts';

export interface Contest {
  attempts: number;
  connection: Connection;
  /** What all of the attempts may spend between them. */
  usd: number;
  /** Work of this run's that the attempts start without, and the stamp with which it left each file. */
  undone?: { originals: FileVersions; stamps: ReadonlyMap<string, string | undefined> };
  /** What is known of earlier failures. */
  lesson?: string;
}

interface Tried {
  record: Omit<EventOf<'attempt'>, 'type' | 'applied'>;
  /** Set when another attempt would stop in the same way. */
  final: Stop | undefined;
  /** For one that verified: its changes, and the commands that proved them. */
  win: { ops: Result<FileOp[]>; proof: string[]; criteria: EventOf<'criteria'>[] } | undefined;
}

const HISTORY = ['remember', 'forget', 'git_commit', 'git_branch', 'git_push'];

const modelCriteria = (log: Log) => allOf(log.events, 'criteria').filter(({ by }) => by === 'model');

/** For a mode that goes by checks alone. */
export function withoutChecks({ setup }: Agent['job'], flag: string): Stop | undefined {
  const why = setup.noCommands ?? "the administrator's policy";
  const detail = `${flag} goes by what the checks say, and none can run under ${why}.`;
  return setup.runsChecks ? undefined : { reason: 'not-set-up', detail };
}

async function attemptIn(scratch: Scratch, { job }: Agent, contest: Contest, number: number): Promise<Result<Tried>> {
  const { connection, usd, undone, lesson } = contest;
  const gate = await gateOf(job.setup.policy);
  const [leak] = gate.sandbox === 'off' ? scratch.leaks : [];
  if (leak)
    return fail(
      'leak',
      `${leak} With no sandbox, an attempt could change your files. Correct that, or use --sandbox on.`,
    );
  const own = helperJob(job, `attempt${number}`, scratch);
  const { log } = own;
  for (const doubt of scratch.doubts)
    log.add({ type: 'notice', text: `An attempt's result may not hold here: ${doubt}` });
  for (const criteria of modelCriteria(job.log)) log.add(criteria);
  // What the user says to one attempt holds for the later ones.
  log.record((event) => event.type === 'user' && event.steer && job.log.add(event));
  const bars = (tool: Tool) =>
    HISTORY.includes(tool.name) ? 'this is a throw-away copy, and only its files are kept.' : job.bars?.(tool);
  const setup = { ...own.setup, limits: { ...own.setup.limits, budgetUsd: usd } };
  const task = [...userWords(job.log), ...(lesson ? [lesson] : [])].join('\n\n');
  const agent = createAgent({ ...own, setup, bars }, connection, task);
  const meter = shareMeter(connection.model, log, usd, job.log);
  const stop = await agent.run({ meter, hooks: [steerHook(job.setup.paths, log)] });

  const { verdict, verification, rounds, note, changes } = outcomeOf([...log.events, { type: 'stop', ...stop }]);
  const stamps = new Map([...(undone?.originals.keys() ?? [])].map((path) => [path, undone?.stamps.get(path)]));
  const ops = verdict === 'verified' && adopt(scratch, job.setup.paths, await agent.equipment.originals(), stamps);
  log.add({ type: 'stop', ...stop });
  const why = verdict === 'unchecked' ? 'No check ran on it. Name one with --check.' : verification.reasons[0]?.detail;
  return ok({
    record: {
      number,
      of: contest.attempts,
      model: connection.model.info().id,
      verdict,
      stoppedBecause: stop.reason,
      why: why ? clip(why, 1000) : null,
      rounds,
      costUsd: spentUsd(log.events),
      changes,
      note,
      doubts: scratch.doubts,
    },
    final: stop.reason === 'budget' || meter.hopeless() ? stop : undefined,
    win: ops ? { ops, proof: lastOf(log.events, 'findings')?.proof ?? [], criteria: modelCriteria(log) } : undefined,
  });
}

/** The attempt's verdict only chose it. The run's own comes from the same checks, run again here. */
async function prove({ job: { log }, equipment, examine }: Agent, { proof, criteria }: NonNullable<Tried['win']>) {
  log.add({
    type: 'user',
    from: 'acuvo',
    quiet: true,
    text: 'A separate attempt did this task, and its changes are now in the files.',
  });
  for (const event of criteria) if (!log.events.includes(event)) log.add(event);
  for (const command of proof) await runCommand(command, { by: 'acuvo' }, equipment.commands);
  await examine();
}

/** Stops with `done` only if an attempt was applied. */
export async function runContest(parent: Agent, contest: Contest): Promise<Stop> {
  const { job, equipment } = parent;
  const { log, signal } = job;
  const limit = spentUsd(log.events) + contest.usd;
  for (let number = 1; number <= contest.attempts; number++) {
    log.show({ type: 'aside', text: `attempt ${number} of ${contest.attempts}, in a copy` });
    const left = { ...contest, usd: limit - spentUsd(log.events) };
    const made = await inScratch(equipment.commands, contest.undone?.originals ?? new Map(), (scratch) =>
      attemptIn(scratch, parent, left, number),
    );
    const tried = made.ok ? made.value : made;
    if (!tried.ok)
      return signal.aborted
        ? stopOf(signal)
        : { reason: 'not-set-up', detail: `Attempt ${number} was not started: ${tried.message}` };
    const { record, final, win } = tried.value;
    const applied = win?.ops.ok && !signal.aborted ? await equipment.context.workspace.apply(win.ops.value) : win?.ops;
    log.add({ type: 'attempt', ...record, applied: !signal.aborted && applied?.ok === true });
    if (signal.aborted) return stopOf(signal);
    if (applied?.ok === false)
      return {
        reason: 'not-applied',
        detail: `Attempt ${number} verified, and none of it was applied: ${applied.kind === 'declined' ? 'you declined it.' : applied.message}`,
      };
    if (win) {
      log.show({ type: 'text', text: `${record.note ?? ''}\n` });
      await prove(parent, win);
      return { reason: 'done', detail: '' };
    }
    if (final) return final;
  }
  return {
    reason: 'none-verified',
    detail: `None of ${plural(contest.attempts, 'attempt')} verified, so nothing was applied.`,
  };
}

export function bestOf(attempts: number): Attempt {
  return async (job, connection, instruction) => {
    const agent = createAgent(job, connection, instruction);
    const contest = { attempts, connection, usd: agent.meter.remaining() };
    return { agent, stop: withoutChecks(job, '--best-of') ?? (await runContest(agent, contest)) };
  };
}
