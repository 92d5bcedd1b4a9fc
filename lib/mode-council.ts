/** `/council`: members answer alone, rank each other's unsigned answers, and a chairman writes one recommendation. */
import type { Agent } from './agent.ts';
import type { Council } from './config-advisers.ts';
import { allOf, DONE, type RunEvent, type Stop } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, oneLine } from './core-text.ts';
import { type Adviser, type Afford, adviserOn, connectAdviser, consult, consultOne, stopOver } from './mode-advice.ts';
import type { Connection } from './model-connect.ts';
import { exchanges } from './session-history.ts';

export interface CouncilRequest {
  council: Council;
  question: string;
  afford: Afford;
  /** Shows the user one answer, review or result. */
  show(title: string, text: string): void;
}

/** A member's answer, or a member's review of the answers. */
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
const TOO_FEW = fail('few', 'fewer than two members answered.');

/** The answers are known as A, B, C and so on. */
const letter = (at: number): string => String.fromCharCode(65 + at);

/** The question that a bare /council puts. */
export function reviewQuestion(events: readonly RunEvent[]): string | undefined {
  const said = exchanges(events);
  const at = said.findLastIndex(({ who }) => who === 'Agent');
  const asked = said.slice(0, at).findLast(({ who }) => who === 'User')?.text ?? allOf(events, 'run')[0]?.task;
  const answer = said[at]?.text;
  if (!answer) return undefined;
  return [
    'Is this answer right, and what does it miss?',
    `The request:\n${clip(asked ?? '', 2000)}`,
    `The answer:\n${clip(answer, MAX_ANSWER_CHARS)}`,
  ].join('\n\n');
}

/** The letters that follow the last "RANKING" of a review, best first. */
function rankingIn(review: string): string[] {
  const heading = [...review.matchAll(/ranking/gi)].at(-1);
  if (!heading) return [];
  const rest = review.slice(heading.index + heading[0].length);
  return [...new Set(rest.match(/\b[A-Z]\b/g))];
}

/** A line for each answer with the places that the reviews gave it, the best placed first. */
function placings(opinions: readonly Opinion[], reviews: readonly Opinion[]): string {
  const rankings = reviews.map(({ text }) => rankingIn(text));
  const rows = opinions.map(({ adviser }, at) => {
    const places = rankings.map((ranking) => ranking.indexOf(letter(at)) + 1).filter((place) => place > 0);
    const sum = places.reduce((total, place) => total + place, 0);
    const meanPlace = places.length > 0 ? sum / places.length : Infinity;
    return { at, meanPlace, line: `- ${letter(at)}, ${adviser.name}: placed ${places.join(', ') || 'by nobody'}` };
  });
  const sorted = rows.toSorted((a, b) => a.meanPlace - b.meanPlace || a.at - b.at);
  return sorted.map(({ line }) => line).join('\n');
}

/** Puts the same text to every adviser. One that gives no answer is left out, with a notice. */
async function askAll(
  agent: Agent,
  advisers: readonly Adviser[],
  { system, text, afford }: { system: string; text: string; afford: Afford },
): Promise<Result<Opinion[]>> {
  const questions = advisers.map((adviser) => ({ adviser, system, text }));
  const answers = await consult(agent, questions, afford);
  if (!answers.ok) return answers;
  if (agent.job.signal.aborted) return fail('aborted', 'Interrupted.');
  const opinions: Opinion[] = [];
  for (const [at, answer] of answers.value.entries()) {
    const adviser = advisers[at] as Adviser;
    if (answer.ok) opinions.push({ adviser, text: answer.value });
    else agent.job.log.add({ type: 'notice', text: `${adviser.name} is left out: ${answer.message}` });
  }
  return ok(opinions);
}

async function connectMembers(agent: Agent, connection: Connection, council: Council): Promise<Adviser[]> {
  const members: Adviser[] = [];
  for (const adviserSettings of council.members) {
    const member = await connectAdviser(agent, connection, adviserSettings);
    if (member.ok) members.push(member.value);
    else agent.job.log.add({ type: 'notice', text: `${adviserSettings.model} is left out: ${member.message}` });
  }
  return members;
}

/** The question, after the start of each of the conversation's last messages. */
function inContext(question: string, past: readonly RunEvent[]): string {
  const lines = exchanges(past).map(({ who, text }) => `${who}: ${oneLine(text, DIGEST_CHARS)}`);
  const digest = lines.length > 0 ? `# The conversation so far\n${lines.slice(-DIGEST_MESSAGES).join('\n')}\n\n` : '';
  return `${digest}# The question\n${question}`;
}

/** Takes the members' names out of a text. A very short name is left, since it may be part of an ordinary word. */
function anonymous(text: string, members: readonly Adviser[]): string {
  const names = members.map(({ name }) => name).filter((name) => name.length > 3);
  return names.reduce((rest, name) => rest.replaceAll(name, 'an adviser'), text);
}

async function deliberate(agent: Agent, connection: Connection, request: CouncilRequest): Promise<Result<string>> {
  const { council, afford, show } = request;
  const { log } = agent.job;
  const chair = council.chairman
    ? await connectAdviser(agent, connection, council.chairman)
    : ok(adviserOn(connection));
  if (!chair.ok) return chair;
  const members = await connectMembers(agent, connection, council);
  const question = inContext(request.question, log.past);

  log.show({ type: 'progress', text: 'the council is answering…' });
  if (members.length < 2) return TOO_FEW;
  const answers = await askAll(agent, members, { system: ANSWER, text: question, afford });
  if (!answers.ok) return answers;
  for (const [at, { adviser, text }] of answers.value.entries()) show(`Answer ${letter(at)}, by ${adviser.name}`, text);
  if (answers.value.length < 2) return TOO_FEW;
  const answerSections = answers.value.map(
    ({ text }, at) => `# Answer ${letter(at)}\n${clip(anonymous(text, members), MAX_ANSWER_CHARS)}`,
  );
  const toReview = [question, ...answerSections].join('\n\n');

  log.show({ type: 'progress', text: 'the council is ranking the answers…' });
  const reviewers = answers.value.map(({ adviser }) => adviser);
  const reviews = await askAll(agent, reviewers, { system: RANK, text: toReview, afford });
  if (!reviews.ok) return reviews;
  for (const { adviser, text } of reviews.value) show(`Review by ${adviser.name}`, text);
  show('Standing', placings(answers.value, reviews.value));

  log.show({ type: 'progress', text: `${chair.value.name} is summing up…` });
  const reviewSections = reviews.value.map(
    ({ text }, at) => `# Review ${at + 1}\n${clip(anonymous(text, members), MAX_ANSWER_CHARS / 2)}`,
  );
  const text = [toReview, ...reviewSections].join('\n\n');
  const advice = await consultOne(agent, { adviser: chair.value, system: CHAIR, text }, afford);
  if (advice.ok) show(`Recommendation, by ${chair.value.name}`, advice.value);
  return advice;
}

export async function convene(agent: Agent, connection: Connection, request: CouncilRequest): Promise<Stop> {
  const advice = await deliberate(agent, connection, request);
  if (!advice.ok) return stopOver(advice, 'The council made no recommendation');
  const text = `The council recommends, as advice and not as an order:\n${advice.value}`;
  agent.job.log.add({ type: 'user', from: 'acuvo', quiet: true, text });
  return DONE;
}
