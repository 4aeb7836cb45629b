/** Splits `items`, in order. A batch ends with the item that takes its size to `limit`. */
export function* batchesOf<Item>(
  items: readonly Item[],
  limit: number,
  sizeOf: (item: Item) => number,
): Generator<Item[]> {
  let batch: Item[] = [];
  let size = 0;
  for (const item of items) {
    batch.push(item);
    size += sizeOf(item);
    if (size < limit) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  if (batch.length) yield batch;
}
