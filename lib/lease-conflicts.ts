/** What a run's log says of the paths that other runs held. */
import type { Reason } from './core-check.ts';
import { allOf, type RunEvent } from './core-event.ts';

/** One for each path and kind. */
export function conflictsOf(events: readonly RunEvent[]) {
  const rows = allOf(events, 'conflict').map(({ path, holder, kind }) => ({ path, holder, kind }));
  return [...new Map(rows.map((row) => [`${row.kind} ${row.path}`, row])).values()];
}

/** Writes that a lease refused and that no tool made later. */
export function leasedWrites(events: readonly RunEvent[]): Reason[] {
  const open = new Map<string, string>();
  for (const event of events) {
    if (event.type === 'conflict' && event.kind === 'refused') open.set(event.path, event.holder);
    if (event.type === 'change' && event.source === 'tool') open.delete(event.path);
  }
  return [...open].map(([path, holder]) => ({
    kind: 'leased',
    verdict: 'failed',
    detail: `\`${path}\` was not changed: it was leased to "${holder}".`,
  }));
}
