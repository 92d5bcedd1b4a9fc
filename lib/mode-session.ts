/** A conversation with a person, on any front end. Each turn is a run, with its own verdict, checkpoint and audit line. */
import { type Agent, allowance, createAgent, type TurnSpec } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { createMeter, spentUsd } from './budget-meter.ts';
import { createLog, type Log, lastOf, type RunEvent, type Stop, stopOf } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import type { Person } from './core-person.ts';
import { errorMessage } from './core-result.ts';
import { plural } from './core-text.ts';
import type { Connection } from './model-connect.ts';
import type { Outcome } from './session-outcome.ts';
import { closeRun, openRun } from './session-run.ts';
import { sessionSize } from './session-store.ts';
import type { Hook } from './turn-loop.ts';

export interface Session {
  setup: Setup;
  person: Person;
  /** Shows a run from its first event. */
  watch(log: Log): void;
  /** None until the first turn. */
  id: string | undefined;
  /** The runs that stand: one that was undone is not among them. */
  events: RunEvent[];
  /** The size of its file when we last wrote to it. */
  storedSize: number;
  /** The turns that /redo can bring back, the latest last, each with the checkpoint of its undoing. */
  undone: { events: RunEvent[]; checkpoint: string | undefined }[];
  /** What the model is to hear before the next message. */
  notes: string[];
  /** Typed during a turn, and not yet passed on. */
  typed: string[];
  /** Since the program started, whatever has been cleared or undone. */
  spends: RunEvent[];
  ceilingUsd: number;
  /** The turn under way, or the last one. */
  agent?: Agent;
}

/** One turn's work. */
export interface Work {
  /** What the run is listed as. */
  task: string;
  /** The person's own words. Without them, `job.note` opens the turn. */
  message?: string;
  job?: Partial<Job>;
  /** In place of the usual rounds. */
  run?(agent: Agent): Promise<Stop>;
}

/** Work that a command does, with no message from the person. */
export const aside = (command: string, run: (agent: Agent) => Promise<Stop>): Work => ({
  task: command,
  job: { note: `The user ran ${command}.` },
  run,
});

export function newSession(front: Pick<Session, 'setup' | 'person' | 'watch'>): Session {
  const state = { id: undefined, events: [], storedSize: 0, undone: [], notes: [], typed: [], spends: [] };
  return { ...front, ...state, ceilingUsd: 0 };
}

/** Goes on with a stored conversation, or with none. */
export function switchTo(session: Session, id: string | undefined, events: RunEvent[]): void {
  Object.assign(session, { id, events, undone: [], notes: [], storedSize: sessionSize(session.setup.paths, id) });
}

async function attach(agent: Agent, connection: Connection, message: string): Promise<void> {
  if (message.includes('@')) await (await import('./agent-attach.ts')).attach(agent, connection, message);
}

function typedHook({ typed }: Session, agent: Agent, connection: Connection): Hook {
  return {
    async beforeRound() {
      for (const text of typed.splice(0)) {
        agent.job.log.add({ type: 'user', from: 'user', text, steer: true });
        await attach(agent, connection, text);
      }
      return undefined;
    },
    beforeFinish: () => (typed.length > 0 ? '' : undefined),
  };
}

/** Asks for at least `neededUsd` more, and raises the run's ceiling if it is given. A project's or a policy's cap holds. */
export async function moreBudget(session: Session, agent: Agent, model: Connection['model'], neededUsd: number) {
  const { log } = agent.job;
  const { limits } = session.setup;
  const room = limits.budgetCapUsd - spentUsd(log.events);
  const more = Math.min(room, Math.max(allowance(limits, model.info()), Math.ceil(neededUsd * 200) / 100));
  if (more < neededUsd) return false;
  const spent = spentUsd(session.spends);
  const question = `${formatUsd(spent)} of ${formatUsd(session.ceilingUsd)} is spent, and the next step would cross that. Go on for up to ${formatUsd(more)} more?`;
  if ((await session.person.approve({ about: 'limit', question })).choice === 'no') return false;
  session.ceilingUsd = roundUsd(spent + more);
  agent.meter = createMeter(model, log, roundUsd(spentUsd(log.events) + more));
  const settings = lastOf(log.events, 'model');
  if (settings) log.add({ ...settings, limitUsd: agent.meter.limitUsd });
  return true;
}

async function moreRounds({ person, setup: { limits } }: Session, { job }: Agent): Promise<number> {
  const rounds = job.log.events.filter(({ type }) => type === 'reply').length;
  const more = limits.maxRounds === 1 ? 0 : Math.min(limits.maxRounds, limits.roundsCap - rounds);
  const question = `The work is not finished after ${plural(rounds, 'round')}. Go on for up to ${more} more?`;
  return more > 0 && (await person.approve({ about: 'limit', question })).choice !== 'no' ? more : 0;
}

/** Makes the agent's turns take what is typed meanwhile, and ask before they stop at a limit. */
function attend(session: Session, agent: Agent, connection: Connection): void {
  const { run } = agent;
  agent.run = async (given: TurnSpec = {}) => {
    const spec = { ...given, hooks: [typedHook(session, agent, connection), ...(given.hooks ?? [])] };
    for (;;) {
      const stop = await run(spec);
      if (stop.reason === 'round-cap') {
        spec.maxRounds = await moreRounds(session, agent);
        if (spec.maxRounds === 0) return stop;
      } else if (stop.reason !== 'budget') return stop;
      else {
        const needed = agent.meter.projected(agent.request());
        // With the run's own money still there, it was some other ceiling that stopped it.
        if (needed <= agent.meter.remaining() || !(await moreBudget(session, agent, connection.model, needed)))
          return stop;
      }
    }
  };
}

/** Another terminal may have gone on with the same session since our last turn. */
async function catchUp(session: Session): Promise<string[]> {
  const { id, setup, storedSize, notes } = session;
  if (id === undefined || sessionSize(setup.paths, id) <= storedSize) return [];
  const found = (await import('./session-read.ts')).findSession(setup.paths, id);
  if (!found.ok) return [];
  switchTo(session, id, found.value.standing);
  session.notes = notes;
  return ['This session was continued elsewhere. Those turns are now part of the conversation.'];
}

async function begin(session: Session, connection: Connection, job: Job, { message, run }: Work): Promise<Stop> {
  for (const text of session.notes.splice(0)) job.log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  const agent = createAgent(job, connection, message);
  session.agent = agent;
  attend(session, agent, connection);
  if (message) await attach(agent, connection, message);
  return run ? run(agent) : agent.run();
}

export async function takeTurn(
  session: Session,
  connection: Connection,
  work: Work,
  signal: AbortSignal,
): Promise<Outcome> {
  const news = await catchUp(session);
  const { setup, person } = session;
  const log = createLog(session.events);
  log.record((event) => event.type === 'spend' && session.spends.push(event));
  session.watch(log);
  const id = openRun(log, { task: work.task, session: session.id, dryRun: setup.dryRun, strict: false });
  for (const text of news) log.add({ type: 'notice', text });
  session.ceilingUsd = Math.max(session.ceilingUsd, allowance(setup.limits, connection.model.info()));
  const limits = { ...setup.limits, budgetUsd: Math.max(0, roundUsd(session.ceilingUsd - spentUsd(session.spends))) };
  const job = { id, task: work.task, setup: { ...setup, limits }, log, signal, person, inSession: true, ...work.job };
  const stop = await begin(session, connection, job, work).catch(
    (error): Stop => ({
      reason: 'internal-error',
      detail: `Acuvo Code hit a fault of its own: ${errorMessage(error)}`,
    }),
  );
  const outcome = closeRun(log, signal.aborted ? stopOf(signal) : stop);
  switchTo(session, session.id ?? id, [...session.events, ...log.events]);
  return outcome;
}
