/** Acceptance criteria: commands that must pass. Declared ones gate the exit code; those guessed from the task never do. */

import { commandsOf, isGreen } from './check-history.ts';
import type { Findings } from './core-check.ts';
import { allOf, type Log, lastOf, type RunEvent, splitRuns } from './core-event.ts';

/** The settings that the verdict goes by. They are read before the run starts, so the run cannot edit its own gate. */
export interface Rules {
  /** The project's own tests. Detected when empty. */
  check: string[];
  /** From `--check`, and from `.acuvo/acceptance.json`. */
  criteria: { flag: string[]; file: string[] };
  finalChecks: string[];
  finalCheckRetries: number;
  knownFailures: string[];
  allowTestChanges: boolean;
  /** A test that had to be changed makes the verdict unproven. */
  strictTests: boolean;
}

const MENTION =
  /`((?:npm|pnpm|yarn|bun|npx|node|pytest|python3?|go|cargo|make|mvn|gradle|rspec|tsc) [^`\n]{1,200}|pytest|make|tsc)`|\b((?:npm|pnpm|yarn|cargo) test|npm run [\w:-]+|go test \.\/\.\.\.)(?![\w-])/g;

/** Logs this run's criteria. The model's own last for its session, and those of `--check` until their run has ended well. */
export function logCriteria(log: Log, { criteria }: Rules, task: string): void {
  const last = allOf(splitRuns(log.past).at(-1) ?? [], 'criteria');
  const kept = (by: string): string[] => last.flatMap((event) => (event.by === by ? event.commands : []));
  const lists = {
    flag: [...criteria.flag, ...(lastOf(log.events, 'carried') ? kept('flag') : [])],
    file: criteria.file,
    model: kept('model'),
    task: [...task.slice(0, 10_000).matchAll(MENTION)].map((match) => (match[1] ?? match[2]) as string),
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
  const plain = (text: string): string =>
    text
      .replace(/\s+/g, ' ')
      .replace(/^python /, 'python3 ')
      .replace(' run test', ' test');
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
  const verdict = open.some(({ fails }) => fails) ? 'failed' : open.length > 0 ? 'unchecked' : 'verified';
  return {
    source: gating ? 'declared' : 'derived',
    gating,
    verdict,
    commands,
    unmet: open.map(({ command, why }) => ({ command, why })),
  };
}
