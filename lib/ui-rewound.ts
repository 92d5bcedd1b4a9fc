/** Lists what a rewind restored and what it skipped. */
import { type Item, SKIPS } from './checkpoint-rewind.ts';
import { ABSENT, isFolder } from './checkpoint-state.ts';
import type { Rewound } from './checkpoint-undo.ts';
import type { Screen } from './term-output.ts';

export function showRewound(screen: Screen, { journals, plan, warnings }: Rewound, dryRun = false) {
  for (const text of warnings) screen.line(['yellow', text]);
  const actions = journals.flatMap(({ changes }) => changes);
  const inferred = new Set(actions.flatMap(({ inferred, steps }) => (inferred ? steps.map(([path]) => path) : [])));
  const shown = ({ path, now, target }: Item) => (isFolder(target === ABSENT ? now : target) ? `${path}/` : path);
  const restored = plan
    .filter(({ skip, error }) => !skip && !error)
    .map((item) => ({
      path: shown(item),
      action: item.target === ABSENT ? 'deleted' : 'restored',
      forced: item.forced,
      duringCommand: inferred.has(item.path),
    }));
  const skipped = plan.flatMap((item) => {
    const reason = item.skip ? SKIPS[item.skip] : item.error;
    return reason ? [{ path: shown(item), kind: item.skip ?? 'io', reason }] : [];
  });
  for (const { path, action, forced, duringCommand } of restored) {
    const verb = dryRun ? `would ${action.slice(0, -1)}` : action;
    screen.line(
      ['green', `  ${verb.padEnd(8)} `],
      path,
      ['red', forced ? '  FORCED' : ''],
      ['dim', duringCommand ? '  (changed while a command ran)' : ''],
    );
  }
  for (const { path, reason } of skipped) screen.line(['yellow', '  skipped  '], `${path}: ${reason}`);
  return { restored, skipped };
}
