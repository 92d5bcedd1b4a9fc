/** Finds where two sequences differ, in bounded time and memory. */

/** Items `from` up to `to` of the old sequence became items `newFrom` up to `newTo` of the new one. */
export interface Change {
  from: number;
  to: number;
  newFrom: number;
  newTo: number;
}

const MAX_DEPTH = 1500;
const MAX_STEPS = 30_000_000;

/** The items of one side that the other side has too. */
interface Candidates {
  /** A number for each item, the same for equal items. */
  ids: Int32Array;
  /** The index of each in its sequence. */
  indexes: Int32Array;
}

/** One edit (none in a path's first stretch), and the number of equal items that follow it. */
interface Stretch {
  removed: number;
  added: number;
  same: number;
}

/** The fewest changes that turn `older` into `newer`. Past the limits above the answer is still correct, but coarser. */
export function align(older: readonly string[], newer: readonly string[]): Change[] {
  let start = 0;
  let oldEnd = older.length;
  let newEnd = newer.length;
  while (start < oldEnd && start < newEnd && older[start] === newer[start]) start++;
  while (start < oldEnd && start < newEnd && older[oldEnd - 1] === newer[newEnd - 1]) {
    oldEnd--;
    newEnd--;
  }
  const ids = new Map<string | undefined, number>();
  for (let index = start; index < oldEnd; index++) ids.set(older[index], index);
  // An item that only one side has can pair with nothing, so the search need not see it.
  const inNew = candidatesBetween(start, newEnd, (index) => ids.get(newer[index]));
  const sharedIds = new Set(inNew.ids);
  const inOld = candidatesBetween(start, oldEnd, (index) => {
    const id = ids.get(older[index]) as number;
    return sharedIds.has(id) ? id : undefined;
  });

  const changes: Change[] = [];
  let from = start;
  let newFrom = start;
  /** Whatever lies between this pair of equal items and the pair before is a change. */
  function pair(to: number, newTo: number): void {
    if (to > from || newTo > newFrom) changes.push({ from, to, newFrom, newTo });
    from = to + 1;
    newFrom = newTo + 1;
  }
  const budget = { steps: MAX_STEPS };
  let x = 0;
  let y = 0;
  while (x < inOld.ids.length && y < inNew.ids.length && budget.steps > 0) {
    for (const { removed, added, same } of search(inOld.ids.subarray(x), inNew.ids.subarray(y), budget)) {
      x += removed;
      y += added;
      for (let n = 0; n < same; n++) pair(inOld.indexes[x + n] as number, inNew.indexes[y + n] as number);
      x += same;
      y += same;
    }
  }
  pair(oldEnd, newEnd);
  return changes;
}

function candidatesBetween(from: number, to: number, idAt: (index: number) => number | undefined): Candidates {
  const ids = new Int32Array(to - from);
  const indexes = new Int32Array(to - from);
  let count = 0;
  for (let index = from; index < to; index++) {
    const id = idAt(index);
    if (id === undefined) continue;
    ids[count] = id;
    indexes[count] = index;
    count++;
  }
  return { ids: ids.subarray(0, count), indexes };
}

/**
 * Myers's search. `rows[depth][added]` is how far into `a` a path gets with `depth` edits, `added` of them insertions.
 * It takes its steps out of `budget`. When the limits stop it short, it returns the path that got furthest.
 */
function search(a: Int32Array, b: Int32Array, budget: { steps: number }): Stretch[] {
  const rows: Int32Array[] = [];
  /** How far into `a` the path is just after its last edit. */
  function afterEdit(depth: number, added: number): number {
    const above = rows[depth - 1];
    if (!above) return 0;
    const byInsertion = added > 0 ? (above[added - 1] as number) : 0;
    const byRemoval = added < depth ? (above[added] as number) + 1 : 0;
    return Math.max(byInsertion, byRemoval);
  }
  /** `covered` counts the items of both sides that the path has passed. */
  let best = { depth: 0, added: 0, covered: -1 };
  for (let depth = 0; depth <= MAX_DEPTH && budget.steps > 0 && best.covered < a.length + b.length; depth++) {
    const row = new Int32Array(depth + 1);
    for (let added = 0; added <= depth; added++) {
      const start = afterEdit(depth, added);
      const removed = depth - added;
      let x = start;
      let y = start + added - removed;
      while (x < a.length && y < b.length && a[x] === b[y]) {
        x++;
        y++;
      }
      row[added] = x;
      budget.steps -= x - start + 1;
      const isInside = x <= a.length && y <= b.length;
      if (isInside && x + y > best.covered) best = { depth, added, covered: x + y };
    }
    rows.push(row);
  }

  const path: Stretch[] = [];
  let added = best.added;
  for (let depth = best.depth; depth >= 0; depth--) {
    const start = afterEdit(depth, added);
    const isInsertion = rows[depth - 1]?.[added - 1] === start;
    const isRemoval = depth > 0 && !isInsertion;
    path.push({ removed: isRemoval ? 1 : 0, added: isInsertion ? 1 : 0, same: (rows[depth]?.[added] ?? 0) - start });
    if (isInsertion) added--;
  }
  return path.reverse();
}
