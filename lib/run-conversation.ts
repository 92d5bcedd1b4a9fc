/** A conversation with a person, on any front end. Each turn is a run, with its own verdict, checkpoint and audit line. */
import { type Agent, allowance, createAgent, type TurnSpec } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { createMeter, spentUsd } from './budget-meter.ts';
import type { KeptProcesses } from './command-background-kept.ts';
import { allOf, type Log, lastOf, type RunEvent, type Stop } from './core-event.ts';
import { formatUsd, roundUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import type { Person } from './core-person.ts';
import { ok, type Result } from './core-result.ts';
import { plural } from './core-text.ts';
import type { Connection } from './model-connect.ts';
import { earlierRuns } from './run-resume.ts';
import type { ConnectRequest, EngineState } from './run-state.ts';
import { sessionSize } from './session-store.ts';
import type { Hook } from './turn-loop.ts';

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

/** A turn that was taken back, with the checkpoint that its undoing made. */
interface UndoneTurn {
  events: RunEvent[];
  checkpoint: string | undefined;
}

/** Work that a slash command does, with no message from the person. */
export function commandWork(command: string, run: (agent: Agent) => Promise<Stop>): Work {
  return { task: command, job: { note: `The user ran ${command}.` }, run };
}

async function attachMentions(agent: Agent, connection: Connection, message: string): Promise<void> {
  if (!/@|\.\w/.test(message)) return;
  const { withPicturesMentioned } = await import('./agent-attach-pictures.ts');
  const mentioning = withPicturesMentioned(message, agent.job.setup.paths.root);
  if (!mentioning.includes('@')) return;
  const { attach } = await import('./agent-attach.ts');
  await attach(agent, connection, mentioning);
}

export class Conversation {
  setup: Setup;
  readonly person: Person;
  /** To the model in use now. */
  connection: Connection | undefined;
  /** None until the first turn. */
  id: string | undefined;
  /** Its runs, without those that were undone. */
  events: RunEvent[] = [];
  /** The last line of the stored session was damaged, and was left out. */
  torn = false;
  /** The size of its file when we last wrote to it. */
  storedSize = 0;
  /** The turns that /redo can bring back, the latest last. */
  undone: UndoneTurn[] = [];
  /** What the model is to hear before the next message. */
  notes: string[] = [];
  /** Typed during a turn, and not yet passed on. */
  readonly typed: string[] = [];
  /** Since the engine opened, whatever has been cleared or undone. */
  readonly spends: RunEvent[] = [];
  /** The person is asked before the spends pass this. */
  ceilingUsd = 0;
  /** What had been spent when the sum that is under `ceilingUsd` began: 0 for a session's budget. */
  #countedFromUsd = 0;
  /** Without it, a background process ends with its turn. */
  kept: KeptProcesses | undefined;
  /** Of the turn under way, or the last one. */
  agent: Agent | undefined;
  readonly #engine: EngineState;

  constructor(engine: EngineState, setup: Setup, person: Person) {
    this.#engine = engine;
    this.setup = setup;
    this.person = person;
  }

  /** Goes on with a stored session, or with none. */
  switchTo(id: string | undefined, events: RunEvent[], torn = false): void {
    this.id = id;
    this.events = events;
    this.torn = torn;
    this.undone = [];
    this.notes = [];
    this.storedSize = sessionSize(this.setup.paths, id);
  }

  /** After a failure, the next call tries again. */
  async connect(request: Omit<ConnectRequest, 'past'>): Promise<Result<Connection>> {
    if (this.connection) return ok(this.connection);
    const connected = await this.#engine.connect(this.setup, { ...request, past: this.events });
    if (connected.ok) this.connection = connected.value;
    return connected;
  }

  async takeTurn(connection: Connection, work: Work, signal: AbortSignal): Promise<Outcome> {
    const wasContinued = await this.#readTurnsMadeElsewhere();
    const earlier = { id: this.id, events: this.events };
    let turnEvents: readonly RunEvent[] = [];
    const outcome = await this.#engine.record({ task: work.task, signal, earlier, attended: true }, (id, log) => {
      turnEvents = log.events;
      if (wasContinued) {
        const text = 'This session was continued elsewhere. Those turns are now part of the conversation.';
        log.add({ type: 'notice', text });
      }
      return this.#work(connection, work, { id, log, signal });
    });
    this.switchTo(outcome.session ?? undefined, [...this.events, ...turnEvents]);
    return outcome;
  }

  /** Asks for at least `neededUsd` more, and raises the run's ceiling if it is given. A project's or a policy's cap holds. */
  async askForBudget(agent: Agent, { model }: Connection, neededUsd: number): Promise<boolean> {
    const { log } = agent.job;
    const { limits } = this.setup;
    const leftUnderCapUsd = limits.budgetCapUsd - spentUsd(log.events);
    const twiceNeededUsd = Math.ceil(neededUsd * 200) / 100;
    const moreUsd = Math.min(leftUnderCapUsd, Math.max(allowance(limits, model.info()), twiceNeededUsd));
    if (moreUsd < neededUsd) return false;
    const spent = spentUsd(this.spends);
    const counted = (usd: number): string => formatUsd(roundUsd(usd - this.#countedFromUsd));
    const scope = limits.budgetUsd === undefined ? ' on this message' : '';
    const situation = `${counted(spent)} of ${counted(this.ceilingUsd)} is spent${scope}, and the next step would cross that.`;
    if (!(await this.#mayGoOn(`${situation} Go on for up to ${formatUsd(moreUsd)} more?`))) return false;
    this.ceilingUsd = roundUsd(spent + moreUsd);
    agent.meter = createMeter(model, log, roundUsd(spentUsd(log.events) + moreUsd));
    const modelEvent = lastOf(log.events, 'model');
    if (modelEvent) log.add({ ...modelEvent, limitUsd: agent.meter.limitUsd });
    return true;
  }

  async #mayGoOn(question: string): Promise<boolean> {
    const { choice } = await this.person.approve({ about: 'limit', question });
    return choice !== 'no';
  }

  /** How many more rounds the person grants, which may be none. */
  async #askForRounds({ job }: Agent): Promise<number> {
    const { maxRounds, roundsCap } = this.setup.limits;
    const rounds = allOf(job.log.events, 'reply').length;
    const more = maxRounds === 1 ? 0 : Math.min(maxRounds, roundsCap - rounds);
    if (more <= 0) return 0;
    const question = `The work is not finished after ${plural(rounds, 'round')}. Go on for up to ${more} more?`;
    return (await this.#mayGoOn(question)) ? more : 0;
  }

  /** Another terminal may have gone on with the same session since our last turn. Says whether one had. */
  async #readTurnsMadeElsewhere(): Promise<boolean> {
    const { id, setup, storedSize, notes } = this;
    if (id === undefined || sessionSize(setup.paths, id) <= storedSize) return false;
    const { findSession } = await import('./session-read.ts');
    const found = findSession(setup.paths, id);
    if (!found.ok) return false;
    this.switchTo(id, found.value.activeEvents);
    this.notes = notes;
    return true;
  }

  /** Passes on what the person types during a turn, and keeps the turn from ending with any of it unread. */
  #typedTextHook(agent: Agent, connection: Connection): Hook {
    const { typed } = this;
    return {
      async beforeRound() {
        for (const text of typed.splice(0)) {
          agent.job.log.add({ type: 'user', from: 'user', text, steer: true });
          await attachMentions(agent, connection, text);
        }
        return undefined;
      },
      beforeFinish: () => (typed.length > 0 ? '' : undefined),
    };
  }

  /** Makes the agent's turns take what is typed meanwhile, and ask before they stop at a limit. */
  #involvePerson(agent: Agent, connection: Connection): void {
    const runUnattended = agent.run;
    agent.run = async (given: TurnSpec = {}) => {
      const spec = { ...given, hooks: [this.#typedTextHook(agent, connection), ...(given.hooks ?? [])] };
      for (;;) {
        const stop = await runUnattended(spec);
        if (stop.reason === 'round-cap') {
          spec.maxRounds = await this.#askForRounds(agent);
          if (spec.maxRounds === 0) return stop;
          continue;
        }
        if (stop.reason !== 'budget') return stop;
        const neededUsd = agent.meter.projected(agent.request());
        // With the run's own money still there, it was some other ceiling that stopped it.
        if (neededUsd <= agent.meter.remaining()) return stop;
        if (!(await this.askForBudget(agent, connection, neededUsd))) return stop;
      }
    };
  }

  /** Sets a ceiling for the whole session, or with `undefined` goes back to the default for each message. */
  setBudget(budgetUsd: number | undefined): void {
    this.setup.limits.budgetUsd = budgetUsd;
    this.ceilingUsd = 0;
  }

  /** The ceiling on the whole session. There is none while each message has a budget of its own. */
  sessionCeilingUsd(): number | undefined {
    const { budgetUsd, budgetCapUsd } = this.setup.limits;
    return budgetUsd === undefined ? undefined : Math.max(this.ceilingUsd, Math.min(budgetUsd, budgetCapUsd));
  }

  /** The settings of one turn, whose budget is the default, or what is left of the session's. */
  #turnSetup(connection: Connection): Setup {
    const { setup } = this;
    const sessionUsd = this.sessionCeilingUsd();
    this.#countedFromUsd = sessionUsd === undefined ? spentUsd(this.spends) : 0;
    this.ceilingUsd = sessionUsd ?? this.#countedFromUsd + allowance(setup.limits, connection.model.info());
    const budgetUsd = Math.max(0, roundUsd(this.ceilingUsd - spentUsd(this.spends)));
    return { ...setup, limits: { ...setup.limits, budgetUsd } };
  }

  /** Under a session's budget, a turn's first round is expected to cost what this model's last one did. */
  #expectLastCost(agent: Agent, { model }: Connection): void {
    if (this.sessionCeilingUsd() === undefined) return;
    const last = allOf(this.spends, 'spend').findLast((spend) => !spend.aside && spend.model === model.info().id);
    if (last) agent.meter = createMeter(model, agent.job.log, agent.meter.limitUsd, { at: 0, usd: last.usd });
  }

  #countSpends(log: Log): void {
    log.record((event) => {
      if (event.type === 'spend') this.spends.push(event);
    });
  }

  /** They may have ended since the model last looked, or have been started in turns that are cleared or undone. */
  #tellOfProcesses(log: Log): void {
    const text = this.kept?.describe();
    if (!text) return;
    const opening = text.slice(0, text.indexOf(':'));
    const lastTold = allOf(this.events, 'user').findLast(
      (event) => event.from === 'acuvo' && event.text.startsWith(opening),
    );
    if (lastTold?.text === text) return;
    log.add({ type: 'group', name: 'process' });
    log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  }

  async #work(connection: Connection, work: Work, run: Pick<Job, 'id' | 'log' | 'signal'>): Promise<Stop> {
    const { task, message } = work;
    this.#countSpends(run.log);
    const job = {
      ...run,
      task,
      setup: this.#turnSetup(connection),
      person: this.person,
      inSession: true,
      keeper: this.kept,
      ...work.job,
    };
    this.#tellOfProcesses(job.log);
    for (const text of this.notes.splice(0)) job.log.add({ type: 'user', from: 'acuvo', quiet: true, text });
    const agent = createAgent(job, connection, message);
    this.agent = agent;
    this.#expectLastCost(agent, connection);
    this.#involvePerson(agent, connection);
    if (message) await attachMentions(agent, connection, message);
    await this.kept?.beginTurn(agent.equipment.background);
    const stop = await (work.run ? work.run(agent) : agent.run());
    await this.kept?.resume();
    return stop;
  }
}

export async function openConversation(engine: EngineState, person: Person): Promise<Result<Conversation>> {
  const setup = await engine.setup();
  if (!setup.ok) return setup;
  const earlier = await earlierRuns(engine.options, setup.value.paths);
  if (!earlier.ok) return earlier;
  const conversation = new Conversation(engine, setup.value, person);
  conversation.switchTo(earlier.value.id, earlier.value.events, earlier.value.torn);
  return ok(conversation);
}
