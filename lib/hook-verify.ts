/** Examines the work before a run may finish, and hands back what fails or is not proved, a bounded number of times. */
import { type Log, type RunEvent, since } from './core-event.ts';
import { changesMemory } from './core-tool.ts';
import type { Hook } from './turn-loop.ts';
import { wordsCallForTests } from './verdict-claims.ts';
import type { Examination } from './verdict-conclude.ts';
import type { Rules } from './verdict-criteria.ts';

const MAX_HANDBACKS = 3;

function needsExamining(event: RunEvent): boolean {
  if (event.type === 'tool-result')
    return event.effect === 'write' && event.kind !== 'declined' && !changesMemory(event.tool);
  // Criteria that were guessed from the task are only reported.
  if (event.type === 'criteria') return event.by !== 'task';
  return ['change', 'command', 'carried'].includes(event.type);
}

/** In a session, a question is only answered: what is carried or required waits for a turn that does some work. */
const isWork = (event: RunEvent): boolean =>
  needsExamining(event) && event.type !== 'carried' && (event.type !== 'criteria' || event.by === 'model');

/** What an examination holds against the work. */
export type Standing = Pick<Examination, 'objection' | 'advice'>;

/** `known` is how the work stood when the turn began, if that is still to be answered for. */
export function verifyHook(
  log: Log,
  rules: Rules,
  examine: () => Promise<Examination>,
  inSession: boolean,
  known?: Standing,
): Hook {
  const handbacksLeft = {
    failure: MAX_HANDBACKS,
    'final-check': rules.finalCheckRetries,
    'old-failure': 1,
    unproven: 1,
    'passes-anyway': 1,
    survivors: 1,
    withheld: 1,
    page: 1,
  };
  let latest = known;

  return {
    async beforeFinish() {
      // After a pass, another hook has asked for more rounds, in which somebody else may have changed the tree.
      const hadPassed = latest !== known && !latest?.objection;
      const hasNews = since(log.events, 'findings').some(inSession ? isWork : needsExamining);
      // A look at a page may clear what was held against the work, or add to it.
      const hasLooked = latest !== undefined && since(log.events, 'findings').some(({ type }) => type === 'page');
      if (hadPassed || hasNews || hasLooked || (!latest && wordsCallForTests(log))) latest = await examine();
      const objections = latest?.objection ? [latest.objection] : (latest?.advice ?? []);
      const objection = objections.find(({ kind }) => handbacksLeft[kind] > 0);
      if (!objection) return undefined;
      handbacksLeft[objection.kind]--;
      return objection.text;
    },
  };
}
