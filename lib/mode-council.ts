/** `/council`: members answer alone, rank each other's unsigned answers, and a chairman writes one recommendation. */
import type { Agent } from './agent.ts';
import type { Council } from './config-seat.ts';
import { allOf, DONE, type RunEvent, type Stop } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, oneLine } from './core-text.ts';
import { type Adviser, type Afford, adviserOn, consult, consultOne, seatAdviser, stopOver } from './mode-advice.ts';
import type { Connection } from './model-connect.ts';
import { exchanges } from './session-history.ts';

export interface Sitting {
  council: Council;
  question: string;
  afford: Afford;
  show(title: string, text: string): void;
}

interface Opinion {
  adviser: Adviser;
  text: string;
}

const ANSWER =
  'You advise a programmer. You have no tools, and know only what is below. Answer on your own, concretely and briefly, and say what you are unsure of. Do not say which model you are.';
const RANK =
  'Several advisers answered a question. Weigh each answer in a sentence or two, for correctness first. End with one line that lists them from best to worst, as in: RANKING: B, A';
const CHAIR =
  'You chair a council that advises a programmer. From the answers and the reviews, write one recommendation that stands on its own: what to do, why, and where the council disagreed. Be brief.';
const DIGEST_MESSAGES = 6;
const DIGEST_CHARS = 400;
const MAX_ANSWER_CHARS = 6000;

const letter = (at: number): string => String.fromCharCode(65 + at);

/** The question that a bare /council puts. */
export function reviewQuestion(events: readonly RunEvent[]): string | undefined {
  const said = exchanges(events);
  const at = said.findLastIndex(({ who }) => who === 'Agent');
  const asked = said.slice(0, at).findLast(({ who }) => who === 'User')?.text ?? allOf(events, 'run')[0]?.task;
  const answer = said[at]?.text;
  return (
    answer &&
    `Is this answer right, and what does it miss?\n\nThe request:\n${clip(asked ?? '', 2000)}\n\nThe answer:\n${clip(answer, MAX_ANSWER_CHARS)}`
  );
}

/** The places that each answer was given, by the reviews whose last ranking can be read. */
function standings(opinions: readonly Opinion[], reviews: readonly Opinion[]): string {
  const rankings = reviews.map(({ text }) => {
    const tail = text.slice(text.toUpperCase().lastIndexOf('RANKING') + 1).slice('ANKING'.length);
    return /ranking/i.test(text) ? [...new Set(tail.match(/\b[A-Z]\b/g))] : [];
  });
  const rows = opinions.map(({ adviser }, at) => {
    const places = rankings.flatMap((order) => (order.includes(letter(at)) ? [order.indexOf(letter(at)) + 1] : []));
    return { places, mean: places.reduce((sum, place) => sum + place, 0) / places.length || Infinity, adviser, at };
  });
  return rows
    .sort((a, b) => a.mean - b.mean || a.at - b.at)
    .map(({ at, adviser, places }) => `- ${letter(at)}, ${adviser.name}: placed ${places.join(', ') || 'by nobody'}`)
    .join('\n');
}

async function round(
  agent: Agent,
  advisers: readonly Adviser[],
  { system, text, afford }: { system: string; text: string; afford: Afford },
): Promise<Result<Opinion[]>> {
  const questions = advisers.map((adviser) => ({ adviser, system, text }));
  const answers = await consult(agent, questions, afford);
  if (!answers.ok) return answers;
  if (agent.job.signal.aborted) return fail('aborted', 'Interrupted.');
  return ok(
    answers.value.flatMap((answer, at) => {
      const adviser = advisers[at] as Adviser;
      if (!answer.ok) agent.job.log.add({ type: 'notice', text: `${adviser.name} is left out: ${answer.message}` });
      return answer.ok ? [{ adviser, text: answer.value }] : [];
    }),
  );
}

async function deliberate(agent: Agent, connection: Connection, sitting: Sitting): Promise<Result<string>> {
  const { council, question, afford, show } = sitting;
  const { log } = agent.job;
  const chair = council.chairman ? await seatAdviser(agent, connection, council.chairman) : ok(adviserOn(connection));
  if (!chair.ok) return chair;
  const members: Adviser[] = [];
  for (const seat of council.members) {
    const seated = await seatAdviser(agent, connection, seat);
    if (seated.ok) members.push(seated.value);
    else log.add({ type: 'notice', text: `${seat.model} is left out: ${seated.message}` });
  }
  const lines = exchanges(log.past).map(({ who, text }) => `${who}: ${oneLine(text, DIGEST_CHARS)}`);
  const digest = lines.length > 0 ? `# The conversation so far\n${lines.slice(-DIGEST_MESSAGES).join('\n')}\n\n` : '';
  const asked = `${digest}# The question\n${question}`;

  log.show({ type: 'progress', text: 'the council is answering…' });
  const opinions = members.length > 1 ? await round(agent, members, { system: ANSWER, text: asked, afford }) : ok([]);
  if (!opinions.ok) return opinions;
  for (const [at, { adviser, text }] of opinions.value.entries())
    show(`Answer ${letter(at)}, by ${adviser.name}`, text);
  if (opinions.value.length < 2) return fail('few', 'fewer than two members answered.');
  const unsigned = (text: string): string =>
    members.reduce((rest, { name }) => (name.length > 3 ? rest.replaceAll(name, 'an adviser') : rest), text);
  const answers = opinions.value.map(
    ({ text }, at) => `# Answer ${letter(at)}\n${clip(unsigned(text), MAX_ANSWER_CHARS)}`,
  );
  const papers = [asked, ...answers].join('\n\n');

  log.show({ type: 'progress', text: 'the council is ranking the answers…' });
  const voters = opinions.value.map(({ adviser }) => adviser);
  const reviews = await round(agent, voters, { system: RANK, text: papers, afford });
  if (!reviews.ok) return reviews;
  for (const { adviser, text } of reviews.value) show(`Review by ${adviser.name}`, text);
  show('Standing', standings(opinions.value, reviews.value));

  log.show({ type: 'progress', text: `${chair.value.name} is summing up…` });
  const minutes = reviews.value.map(
    ({ text }, at) => `# Review ${at + 1}\n${clip(unsigned(text), MAX_ANSWER_CHARS / 2)}`,
  );
  const text = [papers, ...minutes].join('\n\n');
  const advice = await consultOne(agent, { adviser: chair.value, system: CHAIR, text }, afford);
  if (advice.ok) show(`Recommendation, by ${chair.value.name}`, advice.value);
  return advice;
}

export async function convene(agent: Agent, connection: Connection, sitting: Sitting): Promise<Stop> {
  const advice = await deliberate(agent, connection, sitting);
  if (!advice.ok) return stopOver(advice, 'The council made no recommendation');
  const text = `The council recommends, as advice and not as an order:\n${advice.value}`;
  agent.job.log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  return DONE;
}
