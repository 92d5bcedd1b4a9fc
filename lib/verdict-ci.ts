/** Finds edits that make a project's CI, or its test scripts, let more through. */
import { basename } from 'node:path';
import type { Spot } from './core-check.ts';
import { matchesAny } from './core-glob.ts';
import { oneLine, shownName } from './core-text.ts';
import {
  CI_FILES,
  DESCRIBES,
  EXCUSES_STEP,
  HIDES_FAILURE,
  RUNS_CHECK,
  SETTINGS_FILES,
  THRESHOLD,
  TRIGGER,
} from './eco-ci.ts';
import { SCRIPT_FILES } from './eco-patterns.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';

export interface WeakenedCheck {
  sentence: string;
  spot: Spot;
}

const linesOf = (bytes: Buffer | null): string[] =>
  textIn(bytes)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));

const isCi = ({ path }: ChangedPath): boolean => matchesAny(path, CI_FILES);
const isScripts = ({ path }: ChangedPath): boolean => SCRIPT_FILES.some(({ file }) => file === basename(path));

/** The commands among the lines that run a check. */
function checksIn(lines: readonly string[]): string[] {
  const commands = lines.filter((line) => !matchesAny(line, DESCRIBES));
  return commands
    .flatMap((line) => line.replace(/^"[^"]*":/, '').split('&&'))
    .filter((part) => matchesAny(part, RUNS_CHECK));
}

function addedExcuses({ before, after }: ChangedPath, patterns: readonly RegExp[], besideCheck: boolean): string[] {
  const matching = (bytes: Buffer | null): string[] =>
    linesOf(bytes).filter((line) => matchesAny(line, patterns) && (!besideCheck || matchesAny(line, RUNS_CHECK)));
  const old = matching(before);
  const now = matching(after);
  return now.length > old.length ? [now.find((line) => !old.includes(line)) ?? now[0] ?? ''] : [];
}

function loweredThresholds({ before, after }: ChangedPath): string[] {
  const old = new Map(Array.from(textIn(before).matchAll(THRESHOLD), ([, name, value]) => [name, Number(value)]));
  return [...textIn(after).matchAll(THRESHOLD)]
    .filter(([, name, value]) => Number(value) < (old.get(name) ?? 0))
    .map(([text]) => text);
}

/** The first line of the file that holds the text. */
function spotOf({ path, after }: ChangedPath, text: string): Spot {
  const lines = textIn(after).split('\n');
  const index = lines.findIndex((line) => line.includes(text));
  return index < 0 ? { path } : { path, line: index + 1 };
}

/** A check that only moved to another of these files is not lost. */
export function findWeakenedChecks(changed: readonly ChangedPath[]): WeakenedCheck[] {
  const runners = changed.filter((change) => isCi(change) || isScripts(change));
  const edited = changed.filter(({ before, after }) => before && after);
  const found = edited.flatMap((change) => {
    const runsChecks = runners.includes(change);
    if (!runsChecks && !SETTINGS_FILES.test(change.path)) return [];
    const lines = [
      ...addedExcuses(change, HIDES_FAILURE, runsChecks),
      ...(isCi(change) ? addedExcuses(change, EXCUSES_STEP, false) : []),
      ...loweredThresholds(change),
    ];
    const lostTrigger = isCi(change) && TRIGGER.test(textIn(change.before)) && !TRIGGER.test(textIn(change.after));
    const { path } = change;
    const weakened = lines.map((line) => ({
      sentence: `${shownName(path)} now has \`${oneLine(line, 120)}\``,
      spot: spotOf(change, line),
    }));
    if (lostTrigger) weakened.push({ sentence: `${shownName(path)} no longer runs on pull requests`, spot: { path } });
    return weakened;
  });

  const checksBefore = runners.flatMap(({ before }) => checksIn(linesOf(before)));
  const checksNow = runners.flatMap(({ after }) => checksIn(linesOf(after)));
  const lost =
    checksNow.length < checksBefore.length ? checksBefore.find((check) => !checksNow.includes(check)) : undefined;
  const holder = lost && runners.find(({ before }) => checksIn(linesOf(before)).includes(lost));
  if (!holder) return found;
  const command = lost.replace(/^\s*(?:- )?(?:run: |")|",?$/g, '');
  return [...found, { sentence: `\`${oneLine(command, 120)}\` is no longer run`, spot: { path: holder.path } }];
}
