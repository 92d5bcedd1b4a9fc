/** Works through a list with a bounded number of items under way. */

/** Items start in order, and the results are in that order. If one throws, the others still end before that is passed on. */
export async function inLanes<Item, Value>(
  items: readonly Item[],
  lanes: number,
  work: (item: Item) => Promise<Value>,
): Promise<Value[]> {
  const results: Value[] = [];
  const queue = items.entries();
  async function runLane(): Promise<void> {
    for (const [index, item] of queue) results[index] = await work(item);
  }
  const endings = await Promise.allSettled(Array.from({ length: lanes }, runLane));
  for (const ending of endings) if (ending.status === 'rejected') throw ending.reason;
  return results;
}
