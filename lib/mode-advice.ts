/** Models that are consulted with no tools, such as the architect and the council, and charged to the run. */
import type { Agent } from './agent.ts';
import { createMeter } from './budget-meter.ts';
import type { Seat } from './config-seat.ts';
import { createLog, type Stop } from './core-event.ts';
import type { Model, ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { type Connection, connectModel } from './model-connect.ts';
import { isLoopback } from './sys-proxy.ts';

export interface Adviser {
  name: string;
  model: Model;
  /** Its server, if that is on this machine and so can think of one thing at a time. */
  local: string | undefined;
}

export interface Question {
  adviser: Adviser;
  system: string;
  text: string;
}

/** Asks for that much more money, and says whether it was given. */
export type Afford = (usd: number) => Promise<boolean>;

export const stopOver = ({ kind, message }: Failure, what: string): Stop => ({
  reason: kind === 'budget' ? 'budget' : 'provider-error',
  detail: `${what}: ${message}`,
});

export const adviserOn = ({ model, baseUrl }: Connection): Adviser => ({
  name: model.info().id,
  model,
  local: isLoopback(new URL(baseUrl)) ? new URL(baseUrl).port : undefined,
});

/** A seat with an address of its own gets only the key that it names. */
export async function seatAdviser({ job }: Agent, connection: Connection, seat: Seat): Promise<Result<Adviser>> {
  const { model: settings } = job.setup;
  const key = seat.apiKeyEnv && settings.env[seat.apiKeyEnv];
  if (seat.apiKeyEnv && !key)
    return fail('setup', `${seat.model} wants its key in ${seat.apiKeyEnv}, which is not set.`);
  const env = { ...settings.env, ACUVO_API_KEY: key, ACUVO_FALLBACK_MODELS: 'none', ACUVO_PROVIDER_ORDER: '' };
  const io = { signal: job.signal, notice() {}, progress() {}, confirm: async () => false };
  const reached = seat.baseUrl
    ? await connectModel({ ...settings, env, flags: { baseUrl: seat.baseUrl, model: seat.model } }, io)
    : await connection.another(seat.model);
  return reached.ok ? ok(adviserOn(reached.value)) : reached;
}

function requestFor({ job }: Agent, { system, text }: Question): ModelRequest {
  const messages = [{ role: 'user' as const, content: text }];
  return { sessionId: `${job.id}-advice`, system, messages, tools: [], maxTokens: job.setup.limits.maxTokens };
}

async function answer(agent: Agent, question: Question, shareUsd: number): Promise<Result<string>> {
  const { log, signal } = agent.job;
  const own = createLog();
  own.record((event) => event.type === 'spend' && log.add({ ...event, aside: true }));
  const { model } = createMeter(question.adviser.model, own, shareUsd);
  const reply = await model.complete(requestFor(agent, question), () => {}, signal);
  if (!reply.ok) return reply;
  if (reply.value.cutOff) return fail('cut-off', 'its answer was cut off by --max-tokens or by the budget.');
  const text = reply.value.message.content.trim();
  return text ? ok(text) : fail('empty', 'it gave no answer.');
}

/** Puts the questions together, except that those for one local server take turns. None is put unless all are affordable. */
export async function consult(
  agent: Agent,
  questions: readonly Question[],
  afford: Afford,
): Promise<Result<Result<string>[], 'budget'>> {
  const costs = questions.map((each) =>
    createMeter(each.adviser.model, createLog(), 0).projected(requestFor(agent, each)),
  );
  const total = costs.reduce((sum, cost) => sum + cost, 0);
  if (total > agent.meter.remaining() && !(await afford(total)))
    return fail('budget', `that would cost about ${formatUsd(total)}, which the budget does not cover.`);
  const left = agent.meter.remaining();
  const queues = new Map<string | undefined, Promise<unknown>>();
  const answers = questions.map((question, at) => {
    const { local } = question.adviser;
    const share = total > 0 ? (left * (costs[at] as number)) / total || 0 : left;
    const turn = Promise.resolve(local === undefined || queues.get(local)).then(() => answer(agent, question, share));
    queues.set(local, turn);
    return turn;
  });
  return ok(await Promise.all(answers));
}

export async function consultOne(agent: Agent, question: Question, afford: Afford): Promise<Result<string>> {
  const answers = await consult(agent, [question], afford);
  return answers.ok ? (answers.value[0] as Result<string>) : answers;
}
