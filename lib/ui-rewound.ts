/** Lists what a rewind restored and what it skipped. */

import { type Item, SKIPS } from './checkpoint-rewind.ts';
import { ABSENT, isFolder } from './checkpoint-state.ts';
import type { Rewound } from './checkpoint-undo.ts';
import { shownName } from './core-text.ts';
import type { Screen } from './term-output.ts';

/** These two are also the fields of `acuvo rewind --json`. */
interface Restored {
  path: string;
  action: 'deleted' | 'restored';
  forced: boolean;
  /** The change was noticed after a command, so something else may have made it. */
  duringCommand: boolean;
}

interface Skipped {
  path: string;
  kind: keyof typeof SKIPS | 'io';
  reason: string;
}

const DRY_RUN_VERBS = { deleted: 'would delete', restored: 'would restore' };

/** A folder's path ends in a slash. */
function shownPath({ path, now, target }: Item): string {
  return isFolder(target === ABSENT ? now : target) ? `${path}/` : path;
}

function restoredBy({ changedDuringCommands, plan }: Rewound): Restored[] {
  return plan
    .filter(({ skip, error }) => !skip && !error)
    .map((item) => ({
      path: shownPath(item),
      action: item.target === ABSENT ? 'deleted' : 'restored',
      forced: item.forced,
      duringCommand: changedDuringCommands.has(item.path),
    }));
}

function skippedBy({ plan }: Rewound): Skipped[] {
  return plan.flatMap((item) => {
    const reason = item.skip ? SKIPS[item.skip] : item.error;
    return reason ? [{ path: shownPath(item), kind: item.skip ?? 'io', reason }] : [];
  });
}

export function showRewound(
  screen: Screen,
  rewound: Rewound,
  dryRun = false,
): { restored: Restored[]; skipped: Skipped[] } {
  const restored = restoredBy(rewound);
  const skipped = skippedBy(rewound);
  for (const text of rewound.warnings) screen.line(['yellow', text]);
  for (const { path, action, forced, duringCommand } of restored) {
    const verb = dryRun ? DRY_RUN_VERBS[action] : action;
    screen.line(
      ['green', `  ${verb.padEnd(8)} `],
      shownName(path),
      ['red', forced ? '  FORCED' : ''],
      ['dim', duringCommand ? '  (changed while a command ran)' : ''],
    );
  }
  for (const { path, reason } of skipped) screen.line(['yellow', '  skipped  '], `${shownName(path)}: ${reason}`);
  return { restored, skipped };
}
