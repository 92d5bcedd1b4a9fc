/** Reads from the task and the model's last reply whether the tests should run. Words can add a check, and are never evidence. */
import { lastAnswer } from './core-answer.ts';
import { type Log, lastOf } from './core-event.ts';
import { matchesAny } from './core-glob.ts';

const MAX_READ_CHARS = 10_000;
const ASKS_FOR_FIX = [
  /(?:^|[.!?:,\n] *|\b(?:please|you|and|then|now) )(?:fix|repair|mend|debug)\b/i,
  /\b(?:make|get) [^.?\n]{1,80} (?:pass(?:ing)?|green)\b/i,
];
const QUESTION = /^\s*(?:why|what|how|where|which|who|when|is|are|does|did|do|should|explain|describe|tell|show)\b/i;
const ABOUT_PROSE = /\b(?:readme|changelog|docs?|documentation|typos?|spelling|wording|links?)\b|\.md\b/i;
const DONE_WORDS =
  '(?:fixed|repaired|resolved|corrected|changed|updated|edited|added|removed|implemented|refactored|patched)';
const CLAIMS_CHANGE = [
  new RegExp(String.raw`\b(?:I|we)(?:.ve| have)?(?: now| just| also| successfully)? ${DONE_WORDS}\b`, 'i'),
  new RegExp(String.raw`^\W*(?:done\W+)?${DONE_WORDS}\b(?! (?:files|lines|at|in|by)\b)`, 'i'),
  /\b(?:is now|are now|has been|have been) (?:fixed|resolved|implemented)\b/i,
];
/** "The test passes a list to it" says nothing of the kind, so the clause has to end there. */
const CLAIMS_PASS =
  /(?<!\b(?:not|no|if|when|once|until|make|whether)\b[^.\n]{0,40})\b(?:tests?|suite|checks|build|everything)(?: (?:now|all|still|is|are))* (?:pass(?:es|ed|ing)?|green)(?: now| again| successfully)?(?:[.!,;)\n]|$)/i;

/** The last reply says that the tests pass, or that something was changed. */
export function claimsSuccess({ events }: Log): boolean {
  const reply = (lastAnswer(events) ?? '').slice(0, MAX_READ_CHARS);
  const task = lastOf(events, 'run')?.task ?? '';
  return (
    CLAIMS_PASS.test(reply) || (!QUESTION.test(task) && !ABOUT_PROSE.test(task) && matchesAny(reply, CLAIMS_CHANGE))
  );
}

export function asksForFix(log: Log): boolean {
  const task = (lastOf(log.events, 'run')?.task ?? '').slice(0, MAX_READ_CHARS);
  return !QUESTION.test(task) && !ABOUT_PROSE.test(task) && matchesAny(task, ASKS_FOR_FIX);
}

export const wordsCallForTests = (log: Log): boolean => asksForFix(log) || claimsSuccess(log);
