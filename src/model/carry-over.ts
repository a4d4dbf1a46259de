/**
 * By item: where the same object stands in `earlier`, or -1. It reads no item, so a step can keep
 * what it knows of 10,000 names for far less than it costs to look at them.
 */
export function findEarlier<Item>(earlier: readonly Item[], items: readonly Item[]): Int32Array {
  const found = new Int32Array(items.length);
  let [start, end, earlierEnd] = [0, items.length, earlier.length];
  for (; start < end && start < earlierEnd && items[start] === earlier[start]; start++)
    found[start] = start;
  while (start < end && start < earlierEnd && items[end - 1] === earlier[earlierEnd - 1])
    found[--end] = --earlierEnd;
  const between = new Map<Item, number>();
  for (let at = start; at < earlierEnd; at++) between.set(earlier[at]!, at);
  for (let at = start; at < end; at++) found[at] = between.get(items[at]!) ?? -1;
  return found;
}

export function remember<Key, Value>(
  known: Pick<Map<Key, Value>, 'has' | 'get'> & { set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  if (!known.has(key)) known.set(key, make());
  return known.get(key)!;
}
