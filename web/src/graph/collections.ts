export function addTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}

export function groupBy<K, V>(values: Iterable<V>, keyOf: (value: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const value of values) addTo(groups, keyOf(value), value);
  return groups;
}

/** What `next` reaches from `start`, nearest first, without `start`. */
export function reach(start: string, next: (name: string) => readonly string[], maxDepth = Infinity): string[] {
  const depths = new Map([[start, 0]]);
  for (const [name, depth] of depths) {
    if (depth >= maxDepth) break;
    for (const other of next(name)) if (!depths.has(other)) depths.set(other, depth + 1);
  }
  return [...depths.keys()].slice(1);
}
