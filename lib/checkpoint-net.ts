/** Folds the journals of one or more runs into what they did, together, to each path. */
import { hashOf, type NetChange, type PathChange, type State } from './checkpoint-state.ts';
import type { Action } from './checkpoint-store.ts';

export interface JournalledChange extends NetChange {
  /** Someone else changed the path between two of the recorded changes. */
  interrupted: boolean;
  /** Tools changed its contents and nothing else, so it is still the same file, with the same hard links. */
  editedOnly: boolean;
}

export type Journals = readonly { changes: readonly Action[] }[];

/** A change, and the stretch of time in which it happened. */
interface Sighting extends PathChange {
  from: number;
  until: number;
  inferred: boolean;
}

/** Each path's sightings, in the order in which their stretches began. */
function sightingsByPath(journals: Journals): Map<string, Sighting[]> {
  const byPath = new Map<string, Sighting[]>();
  const actions = journals.flatMap(({ changes }) => changes);
  actions.sort((a, b) => (a.startedAt ?? a.at) - (b.startedAt ?? b.at));
  for (const { steps, at, startedAt = at, inferred = false } of actions) {
    for (const step of steps) {
      const sightings = byPath.get(step.path) ?? [];
      sightings.push({ ...step, from: startedAt, until: at, inferred });
      byPath.set(step.path, sightings);
    }
  }
  return byPath;
}

/** Commands of different runs that overlap in time each see the same changes, in whole or in part. */
function overlappingGroups(sightings: readonly Sighting[]): Sighting[][] {
  const groups: Sighting[][] = [];
  let groupEnd = Number.NEGATIVE_INFINITY;
  for (const sighting of sightings) {
    if (sighting.from >= groupEnd) groups.push([]);
    groups.at(-1)?.push(sighting);
    groupEnd = Math.max(groupEnd, sighting.until);
  }
  return groups;
}

/** A group begins in the earliest state that none of it led to, and ends in the latest that none of it led from. */
function endsOf(group: readonly Sighting[]): NetChange {
  const befores = group.map(({ before }) => before);
  const afters = group.toSorted((a, b) => b.until - a.until).map(({ after }) => after);
  const first = befores.find((state) => !afters.includes(state)) ?? (befores[0] as State);
  const last = afters.find((state) => !befores.includes(state)) ?? (afters[0] as State);
  return { first, last };
}

const isToolEdit = ({ inferred, before, after }: Sighting): boolean =>
  !inferred && hashOf(before) !== undefined && hashOf(after) !== undefined;

/** A path that only these runs changed, and changed back, is left out. */
export function netSteps(journals: Journals): Map<string, JournalledChange> {
  const net = new Map<string, JournalledChange>();
  for (const [path, sightings] of sightingsByPath(journals)) {
    const changes = overlappingGroups(sightings).map(endsOf);
    const { first } = changes[0] as NetChange;
    const { last } = changes.at(-1) as NetChange;
    const interrupted = changes.slice(1).some((change, index) => change.first !== changes[index]?.last);
    if (first !== last || interrupted)
      net.set(path, { first, last, interrupted, editedOnly: sightings.every(isToolEdit) });
  }
  return net;
}
