/** Acceptance criteria: commands that must pass. Declared ones gate the exit code; those guessed from the task never do. */

import { commandsOf, isGreen } from './check-history.ts';
import type { Findings, Level } from './core-check.ts';
import { allOf, type Log, lastOf, type RunEvent, splitRuns } from './core-event.ts';
import { escapeRegExp } from './core-glob.ts';
import { respell, TEST_SUPPORTS } from './eco-patterns.ts';

/** The settings that the verdict goes by. They are read before the run starts, so the run cannot edit its own gate. */
export interface Rules {
  /** The project's own tests. Detected when empty. */
  check: string[];
  /** From `--check`, and from `.acuvo/acceptance.json`. */
  criteria: { flag: string[]; file: string[] };
  finalChecks: string[];
  finalCheckRetries: number;
  knownFailures: string[];
  /** Routes of the app that are always looked at. */
  pages: string[];
  allowTestChanges: boolean;
  allowOldFailures: boolean;
  /** The kinds of reason that are lifted. */
  waived: readonly string[];
  /** `--strict` itself was given; `CI` does not set this. */
  strict: boolean;
  require: Level | undefined;
  /** How long mutants may take, or 0 for none. */
  mutateMs: number;
}

const MAX_TASK_CHARS = 10_000;

/** The commands that a task's text names. */
function commandsMentioned(task: string): string[] {
  const mentions = TEST_SUPPORTS.flatMap((support) => support.mentions ?? []);
  const withArguments = mentions.flatMap((each) => each.withArguments).map(escapeRegExp);
  const alone = mentions.flatMap((each) => each.alone ?? []).map(escapeRegExp);
  const inProse = mentions.flatMap((each) => each.inProse ?? []).map(({ source }) => source);
  const inBackticks = `\`((?:${withArguments.join('|')}) [^\`\\n]{1,200}|${alone.join('|')})\``;
  const mention = new RegExp(`${inBackticks}|\\b(${inProse.join('|')})(?![\\w-])`, 'g');
  return Array.from(task.slice(0, MAX_TASK_CHARS).matchAll(mention), (match) => match[1] ?? match[2] ?? '');
}

/** Logs this run's criteria. The model's own last for its session, and those of `--check` until their run has ended well. */
export function logCriteria(log: Log, { criteria }: Rules, task: string): void {
  const last = allOf(splitRuns(log.past).at(-1) ?? [], 'criteria');
  const kept = (by: string): string[] => last.flatMap((event) => (event.by === by ? event.commands : []));
  const lists = {
    flag: [...criteria.flag, ...(lastOf(log.events, 'carried') ? kept('flag') : [])],
    file: criteria.file,
    model: kept('model'),
    task: commandsMentioned(task),
  };
  for (const by of ['flag', 'file', 'model', 'task'] as const) {
    if (lists[by].length > 0) log.add({ type: 'criteria', by, commands: [...new Set(lists[by])] });
  }
}

export function declaredCriteria(events: readonly RunEvent[]): string[] {
  return [...new Set(allOf(events, 'criteria').flatMap(({ by, commands }) => (by === 'task' ? [] : commands)))];
}

function byLog(
  commands: readonly string[],
  events: readonly RunEvent[],
): { command: string; why: string; fails: boolean }[] {
  const checks = commandsOf(events);
  const plain = (text: string): string => respell('asLogged', text.replace(/\s+/g, ' '));
  return commands.flatMap((command) => {
    const check = checks.find(({ latest }) => latest.command === plain(command));
    const fresh = check !== undefined && !check.stale;
    return fresh && isGreen(check.latest)
      ? []
      : [{ command, fails: fresh, why: `\`${command}\` ${fresh ? 'fails' : 'was not run after the last change'}.` }];
  });
}

/** `findings` is absent when the run ended with no examination of its work. */
export function acceptanceOf(events: readonly RunEvent[], findings: Findings | undefined) {
  const declared = declaredCriteria(events);
  const gating = declared.length > 0;
  const commands = gating ? declared : allOf(events, 'criteria').flatMap((event) => event.commands);
  if (commands.length === 0) return null;
  const open = gating && findings ? findings.unmet.map((each) => ({ ...each, fails: true })) : byLog(commands, events);
  const unlessFailed = open.length > 0 ? 'unchecked' : 'verified';
  const verdict = open.some(({ fails }) => fails) ? 'failed' : unlessFailed;
  return {
    source: gating ? 'declared' : 'derived',
    gating,
    verdict,
    commands,
    unmet: open.map(({ command, why }) => ({ command, why })),
  };
}
