/** Models that are consulted with no tools, such as the architect and the council, and charged to the run. */
import type { Agent } from './agent.ts';
import { createMeter } from './budget-meter.ts';
import type { AdviserSettings } from './config-advisers.ts';
import { createLog, type Stop } from './core-event.ts';
import type { Model, ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { type Connection, connectModel } from './model-connect.ts';
import { showDelays } from './model-wait.ts';
import { isLoopback } from './sys-proxy.ts';

export interface Adviser {
  /** The model's id. */
  name: string;
  model: Model;
  /** Its server's port, if that is on this machine. Such a server answers one request at a time. */
  localPort: string | undefined;
}

export interface Question {
  adviser: Adviser;
  system: string;
  text: string;
}

/** Asks for that much more money, and says whether it was given. */
export type Afford = (usd: number) => Promise<boolean>;

/** The stop for advice that could not be had. `what` says what that means for the user. */
export const stopOver = ({ kind, message }: Failure, what: string): Stop => ({
  reason: kind === 'budget' ? 'budget' : 'provider-error',
  detail: `${what}: ${message}`,
});

export function adviserOn({ model, baseUrl }: Connection): Adviser {
  const url = new URL(baseUrl);
  return { name: model.info().id, model, localPort: isLoopback(url) ? url.port : undefined };
}

/** An adviser with an address of its own gets only the key that it names. */
export async function connectAdviser(
  { job }: Agent,
  connection: Connection,
  adviserSettings: AdviserSettings,
): Promise<Result<Adviser>> {
  const { model: settings } = job.setup;
  const key = adviserSettings.apiKeyEnv && settings.env[adviserSettings.apiKeyEnv];
  if (adviserSettings.apiKeyEnv && !key)
    return fail('setup', `${adviserSettings.model} wants its key in ${adviserSettings.apiKeyEnv}, which is not set.`);
  const env = { ...settings.env, ACUVO_API_KEY: key, ACUVO_FALLBACK_MODELS: 'none', ACUVO_PROVIDER_ORDER: '' };
  const io = { signal: job.signal, notice() {}, progress() {}, confirm: async () => false };
  const reached = adviserSettings.baseUrl
    ? await connectModel(
        { ...settings, env, flags: { baseUrl: adviserSettings.baseUrl, model: adviserSettings.model } },
        io,
      )
    : await connection.another(adviserSettings.model);
  return reached.ok ? ok(adviserOn(reached.value)) : reached;
}

function requestFor({ job }: Agent, { system, text }: Question): ModelRequest {
  const messages = [{ role: 'user' as const, content: text }];
  const { maxTokens, effort } = job.setup.limits;
  return { sessionId: `${job.id}-advice`, system, messages, tools: [], maxTokens, effort };
}

async function ask(agent: Agent, question: Question, shareUsd: number): Promise<Result<string>> {
  const { log, signal } = agent.job;
  const adviserLog = createLog();
  adviserLog.record((event) => {
    if (event.type === 'spend') log.add({ ...event, aside: true });
  });
  const { model } = createMeter(question.adviser.model, adviserLog, shareUsd);
  const reply = await model.complete(requestFor(agent, question), showDelays(log, 'thinking…'), signal);
  if (!reply.ok) return reply;
  if (reply.value.cutOff) return fail('cut-off', 'its answer was cut off by --max-tokens or by the budget.');
  const text = reply.value.message.content.trim();
  return text ? ok(text) : fail('empty', 'it gave no answer.');
}

function projectedUsd(agent: Agent, question: Question): number {
  const meter = createMeter(question.adviser.model, createLog(), 0);
  return meter.projected(requestFor(agent, question));
}

/** A question's part of the money that is left, in proportion to what it is expected to cost. */
function shareOf(leftUsd: number, costUsd: number, totalUsd: number): number {
  if (totalUsd === 0) return leftUsd;
  return costUsd === 0 ? 0 : (leftUsd * costUsd) / totalUsd;
}

/** Puts the questions together, except that those for one local server take turns. None is put unless all are affordable. */
export async function consult(
  agent: Agent,
  questions: readonly Question[],
  afford: Afford,
): Promise<Result<Result<string>[], 'budget'>> {
  const costs = questions.map((question) => projectedUsd(agent, question));
  const total = costs.reduce((sum, cost) => sum + cost, 0);
  if (total > agent.meter.remaining()) {
    const granted = await afford(total);
    if (!granted) return fail('budget', `that would cost about ${formatUsd(total)}, which the budget does not cover.`);
  }
  const left = agent.meter.remaining();
  const lastAnswerByPort = new Map<string, Promise<unknown>>();
  const answers: Promise<Result<string>>[] = [];
  for (const [at, question] of questions.entries()) {
    const { localPort } = question.adviser;
    const share = shareOf(left, costs[at] ?? 0, total);
    const earlier = localPort === undefined ? undefined : lastAnswerByPort.get(localPort);
    const answer = Promise.resolve(earlier).then(() => ask(agent, question, share));
    if (localPort !== undefined) lastAnswerByPort.set(localPort, answer);
    answers.push(answer);
  }
  return ok(await Promise.all(answers));
}

export async function consultOne(agent: Agent, question: Question, afford: Afford): Promise<Result<string>> {
  const answers = await consult(agent, [question], afford);
  return answers.ok ? (answers.value[0] as Result<string>) : answers;
}
