/** What a run's log says of the paths that other runs held. */

import type { Reason } from './core-check.ts';
import { allOf, type Conflict, type RunEvent } from './core-event.ts';
import { shownName } from './core-text.ts';

/** One for each path and kind. */
export function conflictsOf(events: readonly RunEvent[]): Conflict[] {
  const latest = new Map<string, Conflict>();
  for (const { path, holder, kind } of allOf(events, 'conflict')) latest.set(`${kind} ${path}`, { path, holder, kind });
  return [...latest.values()];
}

/** Writes that a lease refused and that no tool made later. */
export function leasedWrites(events: readonly RunEvent[]): Reason[] {
  const holderByPath = new Map<string, string>();
  for (const event of events) {
    if (event.type === 'conflict' && event.kind === 'refused') holderByPath.set(event.path, event.holder);
    if (event.type === 'change' && event.source === 'tool') holderByPath.delete(event.path);
  }
  return [...holderByPath].map(([path, holder]) => ({
    kind: 'leased',
    verdict: 'failed',
    detail: `\`${shownName(path)}\` was not changed: it was leased to "${holder}".`,
  }));
}
