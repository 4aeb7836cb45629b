/** A number in [0, 1) that depends on its keys alone, so that neither timing nor a crash can change a draw. */
export function chance(...keys: ReadonlyArray<string | number>): number {
  let hash = 0x811c9dc5;
  for (const char of JSON.stringify(keys)) hash = mix(hash ^ (char.codePointAt(0) ?? 0));
  return (hash >>> 0) / 2 ** 32;
}

/** `count` of the items, in their own order. With the same keys, a larger sample holds every smaller one. */
export function sample<T extends string>(items: readonly T[], count: number, ...keys: Array<string | number>): T[] {
  const drawn = items.toSorted((a, b) => chance(...keys, a) - chance(...keys, b)).slice(0, count);
  return items.filter((item) => drawn.includes(item));
}

/** MurmurHash3's finaliser. */
function mix(value: number): number {
  const first = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
