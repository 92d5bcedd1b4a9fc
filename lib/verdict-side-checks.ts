/** Tells a linter or a type check that the model only tried, and that was failing already, from one that it was to make pass. */
import { basename } from 'node:path';
import type { Observation } from './check-observe.ts';
import { allOf, lastOf, wholeSession } from './core-event.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { folderStepOf } from './core-text.ts';
import type { Case } from './verdict-case.ts';
import { hasNoNewComplaint } from './verdict-failure-text.ts';
import type { Entry } from './verdict-settle.ts';
import { outputOf } from './verdict-standing.ts';

/** A task with one of these words may be about that very check. */
const ABOUT_CHECKS =
  /\b(?:lint\w*|annotations?|type-?check\w*|typ(?:e|ing) (?:error|check)\w*|warnings?|formatter|CI|(?:all|the) checks|green)\b/i;
const COMMON_WORDS = ['run', 'check', 'make', 'src', 'lib', 'test', 'tests'];

/** What a program prints when it breaks down, in place of its findings. */
const CRASH_SIGNS = [
  /^\s+at .*:\d+\)?$/m, // a stack trace of Node or Java
  /^Traceback \(most recent call last\):/m,
  /^panic: |^thread '.*' .*panicked at /m,
  /^Oops! Something went wrong/m, // ESLint
];

export const isSideCheck = ({ role, now }: Entry): boolean => role === 'model' && now?.step.kind === 'lint';

function isAskedFor({ step }: Observation, { settings: { log } }: Case): boolean {
  const said = allOf(wholeSession(log), 'user').flatMap(({ from, text }) => (from === 'user' ? text : []));
  const task = [lastOf(log.events, 'run')?.task ?? '', ...said].join('\n');
  // The program, and the subcommand or script after it.
  const words = step.text.slice(folderStepOf(step.text).length).split(' ', 3);
  const names = words
    .map((word) => basename(word))
    .filter((word) => /^[a-z][\w:-]{2,}$/.test(word) && !COMMON_WORDS.includes(word));
  const isNamed = names.some((name) => new RegExp(`(?<![\\w/-])${escapeRegExp(name)}(?![\\w/-])`, 'i').test(task));
  return isNamed || ABOUT_CHECKS.test(task);
}

/** With no tests, a check that ran before the first change was how the model saw the problem. */
function ranBeforeEditing({ step }: Observation, { settings: { log } }: Case): boolean {
  const firstEdit = log.events.findIndex((event) => event.type === 'change' && event.source === 'tool');
  const earlier = allOf(firstEdit === -1 ? log.events : log.events.slice(0, firstEdit), 'command');
  return earlier.some(({ command }) => command === step.text);
}

/** Whether the failure is none of this run's business. `before` is the same step on the original tree. */
export function isUnrelatedToWork(
  entry: Entry,
  before: Observation | undefined,
  work: Case,
  hasPassingTests: boolean,
): boolean {
  const { now, standing } = entry;
  if (!now || !before || standing !== 'failed' || !isSideCheck(entry)) return false;
  return hasNoNewComplaint(now, before) && !isAskedFor(now, work) && (hasPassingTests || !ranBeforeEditing(now, work));
}

/** Tells the user why such a failure does not count. */
export function unrelatedFailureNote({ command, now }: Entry): string {
  if (now && matchesAny(outputOf(now), CRASH_SIGNS))
    return `\`${command}\` crashes, as it did before this run. It has checked nothing, and does not count.`;
  return `\`${command}\` fails, and failed before this run. It finds nothing new, so it does not count.`;
}
