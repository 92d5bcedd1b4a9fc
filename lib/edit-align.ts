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

/** The fewest changes that turn `a` into `b`. Past the limits above the answer is still correct, but coarser. */
export function align(a: readonly string[], b: readonly string[]): Change[] {
  let head = 0;
  let endA = a.length;
  let endB = b.length;
  while (head < endA && head < endB && a[head] === b[head]) head++;
  while (head < endA && head < endB && a[endA - 1] === b[endB - 1]) {
    endA--;
    endB--;
  }
  const ids = new Map<string | undefined, number>();
  for (let i = head; i < endA; i++) ids.set(a[i], i);
  // An item that only one side has can pair with nothing, so the search need not see it.
  const right = pick(head, endB, (j) => ids.get(b[j]));
  const shared = new Set(right.ids);
  const left = pick(head, endA, (i) => (shared.has(ids.get(a[i]) as number) ? ids.get(a[i]) : undefined));

  const changes: Change[] = [];
  let from = head;
  let newFrom = head;
  const keep = (to: number, newTo: number) => {
    if (to > from || newTo > newFrom) changes.push({ from, to, newFrom, newTo });
    from = to + 1;
    newFrom = newTo + 1;
  };
  const budget = { steps: MAX_STEPS };
  for (let x = 0, y = 0; x < left.ids.length && y < right.ids.length && budget.steps > 0; ) {
    for (const run of search(left.ids.subarray(x), right.ids.subarray(y), budget)) {
      x += run.removed;
      y += run.added;
      for (let n = 0; n < run.same; n++) keep(left.places[x++] as number, right.places[y++] as number);
    }
  }
  keep(endA, endB);
  return changes;
}

function pick(from: number, to: number, idAt: (place: number) => number | undefined) {
  const ids = new Int32Array(to - from);
  const places = new Int32Array(to - from);
  let count = 0;
  for (let place = from; place < to; place++) {
    const id = idAt(place);
    if (id === undefined) continue;
    ids[count] = id;
    places[count++] = place;
  }
  return { ids: ids.subarray(0, count), places };
}

interface Run {
  removed: number;
  added: number;
  same: number;
}

/**
 * Myers's search. `rows[depth][added]` is how far into `a` a path gets with `depth` edits, `added` of them insertions.
 * When the limits stop it short, it returns the path that got furthest.
 */
function search(a: Int32Array, b: Int32Array, budget: { steps: number }): Run[] {
  const rows: Int32Array[] = [];
  const entry = (depth: number, added: number) => {
    const above = rows[depth - 1];
    if (!above) return 0;
    return Math.max(added > 0 ? (above[added - 1] as number) : 0, added < depth ? (above[added] as number) + 1 : 0);
  };
  let best = { depth: 0, added: 0, reach: -1 };
  for (let depth = 0; depth <= MAX_DEPTH && budget.steps > 0 && best.reach < a.length + b.length; depth++) {
    const row = new Int32Array(depth + 1);
    for (let added = 0; added <= depth; added++) {
      const start = entry(depth, added);
      const lead = 2 * added - depth;
      let x = start;
      while (x < a.length && x + lead < b.length && a[x] === b[x + lead]) x++;
      row[added] = x;
      budget.steps -= x - start + 1;
      const inside = x <= a.length && x + lead <= b.length;
      if (inside && 2 * x + lead > best.reach) best = { depth, added, reach: 2 * x + lead };
    }
    rows.push(row);
  }
  const runs: Run[] = [];
  for (let { depth, added } = best; depth >= 0; depth--) {
    const start = entry(depth, added);
    const inserted = rows[depth - 1]?.[added - 1] === start ? 1 : 0;
    runs.push({ removed: depth > 0 ? 1 - inserted : 0, added: inserted, same: (rows[depth]?.[added] ?? 0) - start });
    added -= inserted;
  }
  return runs.reverse();
}
