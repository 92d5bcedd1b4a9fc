/** `--output-schema`: once the work is done and checked, asks again until the answer fits. */
import type { Agent } from './agent.ts';
import type { OutputSchema } from './config-schema.ts';
import { lastAnswer } from './core-answer.ts';
import { allOf, type Log, lastOf, type Stop } from './core-event.ts';
import { clip, plural } from './core-text.ts';
import { readAnswer } from './mode-output-read.ts';

const MAX_REASKS = 3;
const MAX_NAMED_PROBLEMS = 12;
const ASK_AGAIN = 'Change no file for this. Reply with only the JSON value, whole, with no tool call.';

function problemList(problems: readonly string[]): string {
  const named = problems.slice(0, MAX_NAMED_PROBLEMS).map((problem) => `- ${clip(problem, 1000)}`);
  const others = problems.length - named.length;
  return [...named, ...(others > 0 ? [`- and ${others} more`] : [])].join('\n');
}

/** An applied attempt gave its answer in a conversation of its own. */
function attemptAnswer({ events }: Log): string | undefined {
  const last = events.findLast((event) => event.type === 'reply' || (event.type === 'attempt' && event.applied));
  return last?.type === 'attempt' ? (last.note ?? '') : undefined;
}

/** What was held against the work has been handed back already. It is examined again only if it changes. */
function askAgain(agent: Agent, text: string, maxRounds: number): Promise<Stop> {
  const { log } = agent.job;
  const findings = lastOf(log.events, 'findings');
  log.add({ type: 'user', from: 'acuvo', text });
  return agent.run({ maxRounds, known: findings && { advice: [] } });
}

/** `done` is how the work stopped. `maxRounds` is how many replies the whole run may have. */
export async function obtainOutput(agent: Agent, schema: OutputSchema, done: Stop, maxRounds: number): Promise<Stop> {
  const { log } = agent.job;
  for (let reasks = 0; ; reasks++) {
    const elsewhere = attemptAnswer(log);
    const reading = readAnswer(schema, elsewhere ?? lastAnswer(log.events) ?? '');
    if (reading.fits) {
      log.add({ type: 'output-value', value: reading.value });
      return done;
    }
    const problems = problemList(reading.problems);
    const roundsLeft = maxRounds - allOf(log.events, 'reply').length;
    if (reasks === MAX_REASKS || roundsLeft < 1) {
      const when = roundsLeft < 1 ? 'and no round is left' : `after ${plural(reasks + 1, 'try', 'tries')}`;
      return { reason: 'output-unfit', detail: `The answer does not fit --output-schema, ${when}:\n${problems}` };
    }
    const quoted = elsewhere ? `\nThe answer was:\n${elsewhere}` : '';
    const text = `The answer does not fit the JSON Schema.\n${problems}${quoted}\n${ASK_AGAIN}`;
    const stop = await askAgain(agent, text, roundsLeft);
    if (stop.reason !== 'done') return stop;
  }
}
